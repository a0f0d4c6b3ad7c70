//! The live catalog, which every page needs for its names. All roles may read it, so their pages share one copy.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::api::Api;
use super::problem::Problem;
use crate::calling::{CatalogJson, join_catalog};
use crate::rules::catalog::Catalog;
use crate::v1;

/// After a restore from backup, a version's number can come again with other content.
const MAX_AGE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct CatalogCache(Mutex<Option<Cached>>);

struct Cached {
    catalog: Arc<Catalog>,
    fetched: Instant,
}

impl CatalogCache {
    pub async fn get(&self, api: &Api, live_version: i64) -> Result<Arc<Catalog>, Problem> {
        let mut cached = self.0.lock().await;
        let is_current = |it: &&Cached| it.catalog.version == live_version && it.fetched.elapsed() < MAX_AGE;
        if let Some(current) = cached.as_ref().filter(is_current) {
            return Ok(Arc::clone(&current.catalog));
        }
        let catalog = Arc::new(fetch(api).await?);
        *cached = Some(Cached { catalog: Arc::clone(&catalog), fetched: Instant::now() });
        Ok(catalog)
    }
}

async fn fetch(api: &Api) -> Result<Catalog, Problem> {
    let parts = api.admin().get_catalog(v1::GetCatalogRequest {}).await?.into_inner();
    let CatalogJson { version, json } = join_catalog(parts).await?;
    let parsed = tokio::task::spawn_blocking(move || serde_json::from_slice::<Catalog>(&json)).await;
    Ok(Catalog { version, ..parsed.map_err(Problem::internal)?.map_err(Problem::internal)? })
}
