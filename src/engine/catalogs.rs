//! Published catalogs: a cache of them, and publishing the next.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use super::{Engine, Result};
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::succession::{Missing, differences, succeed};
use crate::rules::{Mistake, Tag};
use crate::store::catalogs::Publication;
pub use crate::store::catalogs::Version;
use crate::store::{self, Connection};

const CACHED_VERSIONS: usize = 8;

/// The catalogs used lately. The first is the one last seen live.
#[derive(Default)]
pub(super) struct Catalogs(RwLock<VecDeque<(CatalogId, Arc<Catalog>)>>);

impl Catalogs {
    pub fn latest(&self) -> Arc<Catalog> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .front()
            .map(|(_, catalog)| Arc::clone(catalog))
            .unwrap_or_default()
    }

    fn cached(&self, id: CatalogId) -> Option<(usize, Arc<Catalog>)> {
        let cache = self.0.read().unwrap_or_else(PoisonError::into_inner);
        cache
            .iter()
            .enumerate()
            .find(|(_, (cached, _))| *cached == id)
            .map(|(place, (_, catalog))| (place, Arc::clone(catalog)))
    }

    /// The catalog that a load has just named as live.
    pub async fn live(&self, id: CatalogId, connection: &mut Connection) -> store::Result<Arc<Catalog>> {
        self.get(id, 0, connection).await
    }

    /// Fetches the catalog unless it is cached, and moves it up to `place` in the cache.
    async fn get(&self, id: CatalogId, place: usize, connection: &mut Connection) -> store::Result<Arc<Catalog>> {
        let catalog = match self.cached(id) {
            Some((found, catalog)) if found <= place => return Ok(catalog),
            Some((_, catalog)) => catalog,
            None if id == CatalogId::default() => Arc::default(),
            None => Arc::new(connection.catalog(id).await?),
        };
        let mut cache = self.0.write().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|(cached, _)| *cached != id);
        let place = place.min(cache.len());
        cache.insert(place, (id, Arc::clone(&catalog)));
        cache.truncate(CACHED_VERSIONS);
        Ok(catalog)
    }
}

pub struct Proposal<'a> {
    pub catalog: Catalog,
    pub missing: Missing,
    pub resets: &'a [Tag],
    pub caller: &'a str,
    pub reason: &'a str,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Preview,
    Publish,
    /// Publish only if it differs from the files last published this way, so that a restart does
    /// not undo a live change.
    Files,
}

pub struct Published {
    /// The version that is live now.
    pub version: i64,
    /// The changes, or else why the catalog cannot follow the live one.
    pub outcome: Result<Vec<String>, Vec<String>>,
}

impl Engine {
    /// The catalog that a journal entry was written under.
    pub async fn catalog(&self, id: CatalogId) -> Result<Arc<Catalog>> {
        match self.shared.catalogs.cached(id) {
            Some((_, catalog)) => Ok(catalog),
            // Boxed, or every write's future would have room for opening a connection.
            None => {
                Box::pin(async { Ok(self.shared.catalogs.get(id, 1, &mut self.occasional().await?.1).await?) }).await
            }
        }
    }

    pub async fn catalog_versions(&self, newest: i64, limit: usize) -> Result<Vec<Version>> {
        Ok(self.occasional().await?.1.catalog_versions(newest, limit).await?)
    }

    pub async fn catalog_of_version(&self, version: i64) -> Result<Arc<Catalog>> {
        let found = self.catalog_versions(version, 1).await?.pop().filter(|found| found.version == version);
        self.catalog(found.ok_or_else(|| Mistake::unknown("catalog version", &version))?.id).await
    }

    pub async fn publish(&self, proposal: Proposal<'_>) -> Result<Published> {
        let Proposal { catalog, missing, resets, caller, reason, mode } = proposal;
        let digest = (mode == Mode::Files).then(|| blake3::hash(serde_json::json!(catalog).to_string().as_bytes()));
        let files_digest = digest.as_ref().map(|digest| digest.as_bytes().as_slice());

        let (_turn, mut connection) = self.occasional().await?;
        connection.begin(Duration::ZERO).await?;
        connection.lock_catalogs().await?;
        let (version, id) =
            connection.catalog_versions(i64::MAX, 1).await?.pop().map(|it| (it.version, it.id)).unwrap_or_default();
        if files_digest.is_some() && connection.last_files_digest().await?.as_deref() == files_digest {
            return Ok(Published { version, outcome: Ok(Vec::new()) });
        }
        let live = self.shared.catalogs.live(id, &mut connection).await?;
        let next = match succeed(&live, catalog, version + 1, missing, resets) {
            Ok(next) => next,
            Err(problems) => return Ok(Published { version, outcome: Err(problems) }),
        };
        let changes = differences(&live, &next);
        let mut published = Published { version, outcome: Ok(changes) };
        if mode != Mode::Preview && next != *live {
            published.version += 1;
            let id = CatalogId(rand::random_range(1..=i64::MAX));
            connection
                .publish(Publication { version: published.version, id, catalog: &next, caller, reason, files_digest })
                .await?;
        } else if let Some(digest) = files_digest {
            connection.set_files_digest(version, digest).await?;
        }
        connection.commit().await?;
        Ok(published)
    }
}
