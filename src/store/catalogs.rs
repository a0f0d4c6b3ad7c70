//! The `catalogs` table: every version ever published, since journal entries are shown under theirs.

use super::connection::Connection;
use super::error::{Error, Result};
use super::json;
use super::statement::Statement;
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

/// A catalog in its stored form. Making and reading a large one takes long, so neither is part of a statement.
pub struct StoredCatalog {
    pub version: i64,
    body: String,
}

impl StoredCatalog {
    pub fn of(catalog: &Catalog) -> Result<Self> {
        Ok(Self { version: catalog.version, body: json::to_json(catalog)? })
    }

    pub fn read(&self) -> Result<Catalog> {
        let catalog = json::from_json(&self.body, &format_args!("catalog version {}", self.version))?;
        Ok(Catalog { version: self.version, ..catalog })
    }

    pub fn bytes(&self) -> usize {
        self.body.len()
    }
}

pub struct Publication<'a> {
    pub id: CatalogId,
    pub catalog: &'a StoredCatalog,
    pub time_millis: i64,
    pub caller: &'a str,
    pub reason: &'a str,
}

impl Connection {
    pub async fn catalog(&mut self, id: CatalogId) -> Result<StoredCatalog> {
        let mut statement = Statement::new("select version, body::text from catalogs where catalog_id = ?");
        let row = statement.bind(id.0).fetch_optional(self).await?;
        let why = format!("catalog {} is missing", id.0);
        match row {
            Some((version, body)) => Ok(StoredCatalog { version, body }),
            // A publish reaches the nodes one by one, so a shard's worker may name a catalog that this node has yet to commit.
            None if self.layout().is_distributed() => Err(Error::WorkerAway { shard: None, why }),
            None => Err(Error::Failed(why)),
        }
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

    pub async fn publish(&mut self, publication: Publication<'_>) -> Result<()> {
        Statement::new(
            "insert into catalogs (version, catalog_id, time_millis, caller, reason, body)
             values (?, ?, ?, ?, ?, ?::text::json)",
        )
        .bind(publication.catalog.version)
        .bind(publication.id.0)
        .bind(publication.time_millis)
        .bind(publication.caller)
        .bind(publication.reason)
        .bind(&publication.catalog.body)
        .execute(self)
        .await?;
        Statement::new("update service set catalog_id = ?").bind(publication.id.0).execute(self).await
    }
}
