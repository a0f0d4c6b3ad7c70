//! Keeps the console's sessions in the database, where every replica finds them.

use super::{Engine, Result};
pub use crate::store::sign_ins::{SessionDigest, SignInRecord};

impl Engine {
    pub async fn sign_in_record(&self, digest: &SessionDigest) -> Result<Option<SignInRecord>> {
        Ok(self.pool.get().await?.sign_in_record(digest).await?)
    }

    /// `now_millis` is real time.
    pub async fn save_sign_in(&self, digest: &SessionDigest, record: &SignInRecord, now_millis: i64) -> Result<()> {
        let mut connection = self.pool.get().await?;
        connection.prune_sign_ins(&record.name, now_millis).await?;
        Ok(connection.save_sign_in(digest, record).await?)
    }

    pub async fn delete_sign_in(&self, digest: &SessionDigest) -> Result<()> {
        Ok(self.pool.get().await?.delete_sign_in(digest).await?)
    }
}
