//! The layout as the database has it.

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::{Layout, LayoutId, shard_schemas};
use super::session::Store;
use super::statement::Statement;

/// The audit also reads a database that only the first release has used, which lacks these columns.
const STORED_LAYOUT: &str = "
    select (select nspname::text from pg_class join pg_namespace on pg_namespace.oid = relnamespace
            where pg_class.oid = 'service'::regclass) as base_schema,
           exists (select from pg_extension where extname = 'citus') as has_citus,
           coalesce(($1::text::json ->> 'shards')::integer, 1) as shards,
           coalesce(($1::text::json ->> 'layout_id')::bigint, 0) as layout_id,
           ($1::text::json ->> 'resharding_to')::integer as resharding_to";

#[derive(sqlx::FromRow)]
pub(super) struct StoredLayout {
    pub base_schema: String,
    pub has_citus: bool,
    /// While a `reshard` is under way, the number that there were before it.
    #[sqlx(try_from = "i32")]
    pub shards: usize,
    pub layout_id: i64,
    pub resharding_to: Option<i32>,
}

impl Connection {
    pub(super) async fn stored_layout(&mut self) -> Result<StoredLayout> {
        let service: Option<(String,)> =
            Statement::new("select to_json(service)::text from service").fetch_optional(self).await?;
        let (service,) = service.ok_or_else(|| Error::Failed("the service table has lost its row".to_owned()))?;
        let stored = Statement::new(STORED_LAYOUT).bind(service).fetch_optional::<StoredLayout>(self).await?;
        stored.filter(|it| it.shards > 0).ok_or_else(|| Error::Failed("the service table names no shard".to_owned()))
    }

    /// Whether Citus has the table. Citus must be there.
    pub(super) async fn is_distributed(&mut self, table: &str) -> Result<bool> {
        let mut statement = Statement::new("select from pg_dist_partition where logicalrelid = ?::text::regclass");
        statement.bind(table).finds_any(self).await
    }

    pub(super) async fn layout_of(&mut self, stored: &StoredLayout) -> Result<Layout> {
        let id = LayoutId(stored.layout_id);
        if stored.shards == 1 {
            return Ok(Layout::unsharded(id));
        }
        let is_distributed = stored.has_citus && self.is_distributed("service").await?;
        Ok(Layout::in_schemas(id, &shard_schemas(&stored.base_schema, stored.shards), is_distributed))
    }
}

impl Store {
    /// The same store, knowing where the accounts are.
    pub async fn find_layout(&self) -> Result<Self> {
        let mut connection = self.connection();
        let stored = connection.stored_layout().await?;
        if stored.resharding_to.is_some() {
            return Err(Error::Denied(
                "the database is being resharded; if `tallykeep reshard` has stopped, run it again to finish"
                    .to_owned(),
            ));
        }
        Ok(self.with_layout(connection.layout_of(&stored).await?))
    }
}
