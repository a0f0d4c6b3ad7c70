//! What the files that a replica starts with are recognised by, so that they are published only once.

use crate::rules::catalog::{Catalog, Source};
use crate::store::catalog_files::{Digest, Seen};
use crate::store::{self, Connection};

pub struct StartupDigests {
    /// It stays the same, whatever a later build makes of the files.
    of_bytes: Digest,
    /// It stays the same through new comments and line endings, and is the only one that the first release kept.
    /// It takes far longer to make, so there is none if these bytes were the last seen.
    of_catalog: Option<Digest>,
}

impl StartupDigests {
    pub async fn of(connection: &mut Connection, files: &[Source], catalog: &Catalog) -> store::Result<Self> {
        let mut of_each: Vec<Digest> = files.iter().map(|file| blake3::hash(&file.bytes).into()).collect();
        of_each.sort_unstable();
        let of_bytes = blake3::hash(of_each.as_flattened()).into();
        let has_new_bytes = connection.startup_files_seen(&[of_bytes]).await? != Seen::Last;
        let of_catalog = has_new_bytes.then(|| blake3::hash(serde_json::json!(catalog).to_string().as_bytes()).into());
        Ok(Self { of_bytes, of_catalog })
    }

    /// Whether other bytes were the last seen.
    pub fn has_new_bytes(&self) -> bool {
        self.of_catalog.is_some()
    }

    pub fn all(&self) -> Vec<Digest> {
        [self.of_bytes].into_iter().chain(self.of_catalog).collect()
    }
}
