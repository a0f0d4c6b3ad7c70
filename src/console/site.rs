//! What all of one replica's pages share.

use tokio::sync::Semaphore;
use url::Url;

use super::catalog_cache::CatalogCache;
use crate::grpc::auth::sessions::Sessions;

/// Each holds a catalog in memory several times over.
const UPLOADS_AT_ONCE: usize = 2;

pub struct Options {
    pub sessions: Sessions,
    /// Where people open the console, if that is by a name other than `localhost`.
    pub address: Option<Url>,
    /// Like "Staging". May be empty.
    pub environment: String,
    pub is_for_testing: bool,
    pub has_tls: bool,
}

pub struct Site {
    pub options: Options,
    pub catalogs: CatalogCache,
    pub uploads: Semaphore,
}

impl Site {
    pub fn new(options: Options) -> Self {
        Self { options, catalogs: CatalogCache::default(), uploads: Semaphore::new(UPLOADS_AT_ONCE) }
    }

    /// One with no name is taken to be live, unless its clock can be set.
    pub fn environment(&self) -> &str {
        match self.options.environment.as_str() {
            "" if self.options.is_for_testing => "Test",
            "" => "Live",
            name => name,
        }
    }

    /// Whether browsers come by HTTPS, to this replica or to a proxy.
    pub fn is_secure(&self) -> bool {
        self.options.has_tls || self.options.address.as_ref().is_some_and(|address| address.scheme() == "https")
    }
}
