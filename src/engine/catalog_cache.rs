//! The catalogs that were used lately.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, RwLock};

use crate::rules::catalog::{Catalog, CatalogId};
use crate::store::{Connection, Result};

const CACHED_VERSIONS: usize = 8;
/// Places in the cache.
const LIVE: usize = 0;
const BEHIND_LIVE: usize = 1;

struct Cached {
    id: CatalogId,
    catalog: Arc<Catalog>,
}

/// The first is the one last seen live.
#[derive(Default)]
pub(super) struct CatalogCache(RwLock<VecDeque<Cached>>);

impl CatalogCache {
    /// The one last seen live, which may be stale.
    pub fn latest(&self) -> Arc<Catalog> {
        let cache = self.0.read().unwrap_or_else(PoisonError::into_inner);
        cache.front().map(|cached| Arc::clone(&cached.catalog)).unwrap_or_default()
    }

    pub fn cached(&self, id: CatalogId) -> Option<Arc<Catalog>> {
        self.among_first(CACHED_VERSIONS, id)
    }

    /// The catalog that a load has just named as live.
    pub async fn live(&self, id: CatalogId, connection: &mut Connection) -> Result<Arc<Catalog>> {
        self.get(id, LIVE, connection).await
    }

    /// A catalog that may no longer be live.
    pub async fn past(&self, id: CatalogId, connection: &mut Connection) -> Result<Arc<Catalog>> {
        self.get(id, BEHIND_LIVE, connection).await
    }

    fn among_first(&self, count: usize, id: CatalogId) -> Option<Arc<Catalog>> {
        let cache = self.0.read().unwrap_or_else(PoisonError::into_inner);
        cache.iter().take(count).find(|cached| cached.id == id).map(|cached| Arc::clone(&cached.catalog))
    }

    /// Fetches the catalog unless it is cached, and moves it up to `place`.
    async fn get(&self, id: CatalogId, place: usize, connection: &mut Connection) -> Result<Arc<Catalog>> {
        if let Some(catalog) = self.among_first(place + 1, id) {
            return Ok(catalog);
        }
        let catalog = match self.cached(id) {
            Some(catalog) => catalog,
            None if id == CatalogId::EMPTY => Arc::default(),
            None => Arc::new(connection.catalog(id).await?),
        };
        let mut cache = self.0.write().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|cached| cached.id != id);
        let place = place.min(cache.len());
        cache.insert(place, Cached { id, catalog: Arc::clone(&catalog) });
        cache.truncate(CACHED_VERSIONS);
        Ok(catalog)
    }
}
