//! The `catalogs` table: every version ever published, since journal entries are shown under theirs.

use super::connection::Connection;
use super::error::{Error, Result};
use super::statement::Statement;
use super::{json, service};
use crate::rules::catalog::{Catalog, CatalogId};

#[derive(sqlx::FromRow)]
pub struct Version {
    pub version: i64,
    #[sqlx(rename = "catalog_id", try_from = "i64")]
    pub id: CatalogId,
    pub time_millis: i64,
    pub caller: String,
    pub reason: String,
}

pub struct Publication<'a> {
    pub version: i64,
    pub id: CatalogId,
    pub catalog: &'a Catalog,
    pub caller: &'a str,
    pub reason: &'a str,
    pub files_digest: Option<&'a [u8]>,
}

impl Connection {
    pub async fn catalog(&mut self, id: CatalogId) -> Result<Catalog> {
        let rows =
            Statement::new("select body::text from catalogs where catalog_id = ?").bind(id.0).fetch(self).await?.pop();
        let (body,): (String,) = rows.ok_or_else(|| Error::Failed(format!("catalog {} is missing", id.0)))?;
        json::from_json(&body, &format_args!("catalog {}", id.0))
    }

    /// Up to `limit` versions, from `newest` down.
    pub async fn catalog_versions(&mut self, newest: i64, limit: usize) -> Result<Vec<Version>> {
        Statement::new(
            "select version, catalog_id, time_millis, caller, reason from catalogs
             where version <= ? order by version desc limit ?",
        )
        .bind(newest)
        .bind(limit as i64)
        .fetch(self)
        .await
    }

    /// `None` before the first catalog is published.
    pub async fn live_version(&mut self) -> Result<Option<Version>> {
        Ok(self.catalog_versions(i64::MAX, 1).await?.pop())
    }

    /// Makes other publishers wait for this transaction. Players' writes do not.
    pub async fn lock_catalogs(&mut self) -> Result<()> {
        Statement::new("select from service for update").execute(self).await
    }

    /// The digest of the files that a replica last published at its start.
    pub async fn last_files_digest(&mut self) -> Result<Option<Vec<u8>>> {
        let sql = "select files_digest from catalogs where files_digest is not null order by version desc limit 1";
        Ok(Statement::new(sql).fetch(self).await?.pop().map(|(digest,)| digest))
    }

    /// Notes that these files amount to the version that is live already.
    pub async fn set_files_digest(&mut self, version: i64, digest: &[u8]) -> Result<()> {
        Statement::new("update catalogs set files_digest = ? where version = ?")
            .bind(digest)
            .bind(version)
            .execute(self)
            .await
    }

    pub async fn publish(&mut self, publication: Publication<'_>) -> Result<()> {
        service::clock(self)
            .sql(
                ", published as (
                     insert into catalogs (version, catalog_id, time_millis, caller, reason, files_digest, body)
                     select ?, ?, now_millis, ?, ?, ?, ?::text::json from clock returning catalog_id
                 )
                 update service set catalog_id = (table published)",
            )
            .bind(publication.version)
            .bind(publication.id.0)
            .bind(publication.caller)
            .bind(publication.reason)
            .bind(publication.files_digest)
            .bind(json::to_json(publication.catalog)?)
            .execute(self)
            .await
    }
}
