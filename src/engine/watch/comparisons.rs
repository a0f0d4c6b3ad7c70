//! What each publish changed, worked out by the first watch that asks and kept for the rest.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::engine::reads::Loaded;
use crate::engine::{Engine, Result, aside};
use crate::rules::catalog::CatalogId;
use crate::rules::catalog_change::CatalogChange;

const KEPT: usize = 4;

struct Comparison {
    old: CatalogId,
    new: CatalogId,
    change: Arc<CatalogChange>,
}

/// Newest first.
#[derive(Default)]
pub(in crate::engine) struct Comparisons(Mutex<VecDeque<Comparison>>);

impl Engine {
    /// How the catalog of `loaded` differs from `old`.
    pub(super) async fn catalog_change(&self, old: CatalogId, loaded: &Loaded) -> Result<Arc<CatalogChange>> {
        let new = loaded.state.catalog;
        let mut kept = self.comparisons.0.lock().await;
        if let Some(known) = kept.iter().find(|known| known.old == old && known.new == new) {
            return Ok(Arc::clone(&known.change));
        }
        let old_catalog = self.catalog(old).await?;
        let change = Arc::new(aside::throughout(async { CatalogChange::between(&old_catalog, &loaded.catalog) }).await);
        metrics::counter!("tallykeep_catalog_comparisons_total").increment(1);
        kept.push_front(Comparison { old, new, change: Arc::clone(&change) });
        kept.truncate(KEPT);
        Ok(change)
    }
}
