//! The `publish_requests` table, by which the retry of a publish is recognised.

use super::connection::Connection;
use super::error::Result;
use super::statement::Statement;
use crate::rules::RequestId;
use crate::rules::request::Fingerprint;

/// What an accepted publish asked for, and was told.
#[derive(sqlx::FromRow)]
pub struct PublishRecord {
    pub fingerprint: Fingerprint,
    pub version: i64,
    pub changes: Vec<String>,
}

impl Connection {
    pub async fn publish_record(&mut self, id: &RequestId) -> Result<Option<PublishRecord>> {
        let sql = "select fingerprint, version, changes from publish_requests where request_id = ?";
        Statement::new(sql).bind(id.as_str()).fetch_optional(self).await
    }

    pub async fn save_publish_record(&mut self, id: &RequestId, record: &PublishRecord) -> Result<()> {
        Statement::new("insert into publish_requests (request_id, fingerprint, version, changes) values (?, ?, ?, ?)")
            .bind(id.as_str())
            .bind(record.fingerprint)
            .bind(record.version)
            .bind(&record.changes)
            .execute(self)
            .await
    }
}
