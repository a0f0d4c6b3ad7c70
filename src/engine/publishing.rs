//! Publishing a catalog, and listing those that were published.

use std::sync::Arc;

use super::{Engine, Result};
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::catalog_diff::differences;
use crate::rules::succession::{IfMissing, next_catalog};
use crate::rules::{Mistake, Tag};
use crate::store::Connection;
use crate::store::catalogs::{Publication, Version};

pub struct Proposal<'a> {
    pub catalog: Catalog,
    pub missing: IfMissing,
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
    /// The version that is live now, or 0 if none is.
    pub version: i64,
    pub judgement: Judgement,
}

pub enum Judgement {
    Accepted {
        changes: Vec<String>,
    },
    /// The catalog cannot follow the live one.
    Rejected {
        problems: Vec<String>,
    },
}

impl Engine {
    /// Up to `limit` versions, from `newest` down.
    pub async fn catalog_versions(&self, newest: i64, limit: usize) -> Result<Vec<Version>> {
        Ok(self.pool.get().await?.catalog_versions(newest, limit).await?)
    }

    /// `None` before the first catalog is published.
    pub async fn live_version(&self) -> Result<Option<i64>> {
        Ok(self.pool.get().await?.live_version().await?.map(|live| live.version))
    }

    pub async fn catalog_of_version(&self, version: i64) -> Result<Arc<Catalog>> {
        let found = self.catalog_versions(version, 1).await?.pop().filter(|found| found.version == version);
        self.catalog(found.ok_or_else(|| Mistake::unknown("catalog version", &version))?.id).await
    }

    pub async fn publish(&self, proposal: Proposal<'_>) -> Result<Published> {
        let is_files = proposal.mode == Mode::Files;
        let digest = is_files.then(|| blake3::hash(serde_json::json!(proposal.catalog).to_string().as_bytes()));
        let files_digest = digest.as_ref().map(|digest| digest.as_slice());
        let mut connection = self.pool.get().await?;
        let mut transaction = connection.begin(None).await?;
        let published = self.publish_within(&mut transaction, proposal, files_digest).await?;
        transaction.commit().await?;
        Ok(published)
    }

    async fn publish_within(
        &self,
        transaction: &mut Connection,
        proposal: Proposal<'_>,
        files_digest: Option<&[u8]>,
    ) -> Result<Published> {
        let Proposal { catalog, missing, resets, caller, reason, mode } = proposal;
        transaction.lock_catalogs().await?;
        let (mut version, live_id) = match transaction.live_version().await? {
            Some(live) => (live.version, live.id),
            None => (0, CatalogId::EMPTY),
        };
        if files_digest.is_some() && transaction.last_files_digest().await?.as_deref() == files_digest {
            return Ok(Published { version, judgement: Judgement::Accepted { changes: Vec::new() } });
        }
        let live = self.shared.catalogs.live(live_id, transaction).await?;
        let next = match next_catalog(&live, catalog, version + 1, missing, resets) {
            Ok(next) => next,
            Err(problems) => return Ok(Published { version, judgement: Judgement::Rejected { problems } }),
        };
        let changes = differences(&live, &next);
        if mode != Mode::Preview && next != *live {
            version += 1;
            let id = CatalogId(rand::random_range(1..=i64::MAX));
            transaction.publish(Publication { version, id, catalog: &next, caller, reason, files_digest }).await?;
        } else if let Some(digest) = files_digest {
            transaction.set_files_digest(version, digest).await?;
        }
        Ok(Published { version, judgement: Judgement::Accepted { changes } })
    }
}
