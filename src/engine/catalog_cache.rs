//! The catalogs that were used lately.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::RwLock;
use tokio::sync::Mutex;

use super::aside;
use crate::rules::catalog::{Catalog, CatalogId};
use crate::store::{Connection, Result};

/// The live catalog and one more are kept whatever their size. Older ones are kept only within these bounds.
const MAX_VERSIONS: usize = 8;
const MAX_STORED_BYTES: usize = 4 << 20;
/// Places in the cache.
const LIVE: usize = 0;
const BEHIND_LIVE: usize = 1;

#[derive(Clone)]
pub(super) struct Cached {
    pub id: CatalogId,
    pub catalog: Arc<Catalog>,
    pub stored_bytes: usize,
}

#[derive(Default)]
pub(super) struct CatalogCache {
    /// The first is the one last seen live.
    kept: RwLock<VecDeque<Cached>>,
    /// For each place, held while fetching for it, so that those who all find one catalog missing fetch it once.
    fetching: [Mutex<()>; 2],
}

impl CatalogCache {
    /// The one last seen live, which may be stale.
    pub fn latest(&self) -> Arc<Catalog> {
        let kept = self.kept.read();
        kept.front().map(|cached| Arc::clone(&cached.catalog)).unwrap_or_default()
    }

    /// The catalog that a load has just named as live, unless it must be fetched.
    pub fn cached_live(&self, id: CatalogId) -> Option<Arc<Catalog>> {
        self.move_up(id, LIVE)
    }

    pub fn cached_past(&self, id: CatalogId) -> Option<Arc<Catalog>> {
        self.move_up(id, BEHIND_LIVE)
    }

    /// The catalog that a load has just named as live.
    pub async fn live(&self, id: CatalogId, connection: &mut Connection) -> Result<Arc<Catalog>> {
        match self.cached_live(id) {
            Some(catalog) => Ok(catalog),
            // Boxed, or every read's future would have room for it.
            None => Box::pin(self.fetch(id, LIVE, connection)).await,
        }
    }

    /// A catalog that may no longer be live.
    pub async fn past(&self, id: CatalogId, connection: &mut Connection) -> Result<Arc<Catalog>> {
        self.fetch(id, BEHIND_LIVE, connection).await
    }

    /// Saves this replica fetching a catalog that it is about to publish.
    pub fn add_unpublished(&self, cached: Cached) {
        self.insert(cached, BEHIND_LIVE);
    }

    async fn fetch(&self, id: CatalogId, place: usize, connection: &mut Connection) -> Result<Arc<Catalog>> {
        let _fetching = self.fetching[place].lock().await;
        if let Some(catalog) = self.move_up(id, place) {
            return Ok(catalog);
        }
        let mut cached = Cached { id, catalog: Arc::default(), stored_bytes: 0 };
        if id != CatalogId::EMPTY {
            let stored = connection.catalog(id).await?;
            cached.catalog = Arc::new(aside::throughout(async { stored.read() }).await?);
            cached.stored_bytes = stored.bytes();
        }
        self.insert(cached.clone(), place);
        Ok(cached.catalog)
    }

    /// The catalog if it is cached, which it then is at `place` or before.
    fn move_up(&self, id: CatalogId, place: usize) -> Option<Arc<Catalog>> {
        let kept = self.kept.read();
        let (found_at, cached) = kept.iter().enumerate().find(|(_, cached)| cached.id == id)?;
        let cached = cached.clone();
        drop(kept);
        if found_at > place {
            self.insert(cached.clone(), place);
        }
        Some(cached.catalog)
    }

    fn insert(&self, cached: Cached, place: usize) {
        let mut kept = self.kept.write();
        kept.retain(|other| other.id != cached.id);
        let place = place.min(kept.len());
        kept.insert(place, cached);
        let mut evicted = Vec::new();
        let bytes = |kept: &VecDeque<Cached>| kept.iter().map(|cached| cached.stored_bytes).sum::<usize>();
        while kept.len() > MAX_VERSIONS || (kept.len() > BEHIND_LIVE + 1 && bytes(&kept) > MAX_STORED_BYTES) {
            evicted.extend(kept.pop_back());
        }
        // Freeing a large catalog takes a while, which nobody should spend waiting for the lock.
        drop(kept);
    }
}
