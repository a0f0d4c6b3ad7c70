//! A private Postgres, for the tests that need more of the store or the engine than the API reaches.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::session::{Duty, Options, Store};
use crate::cli::postgres::Postgres;

pub struct TestDatabase {
    pub store: Store,
    _postgres: Postgres,
    _folder: TempDir,
}

impl TestDatabase {
    pub async fn start() -> Self {
        Self::with_timeout(Duration::from_secs(600)).await
    }

    pub async fn with_timeout(timeout: Duration) -> Self {
        let folder = tempfile::Builder::new().prefix("tallykeep-test-").tempdir_in("/tmp").unwrap();
        // Postgres may run as another user.
        set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
        let binaries = std::env::var_os("PG_BINDIR");
        let postgres = Postgres::start(folder.path(), binaries.as_deref().map(Path::new), &[]).unwrap();
        let options = Options { schema: None, timeout, test_clock: true, duty: Duty::Serving };
        let store = Store::new(&postgres.url("postgres"), options).unwrap();
        store.migrate().await.unwrap();
        Self { store, _postgres: postgres, _folder: folder }
    }
}
