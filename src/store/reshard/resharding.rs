//! A `reshard` that has begun.

use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::{Layout, Shard};
use crate::store::session::Store;
use crate::store::statement::Statement;

/// No replica can serve until the new shards are in service. The former lose nothing before then, so it can always begin again.
pub struct Resharding {
    /// It holds the lock that keeps a second `reshard` out.
    pub(super) connection: Connection,
    /// Its layout is that of the former shards, in the schemas where they have been set aside.
    pub former: Store,
    pub new: Layout,
    pub(super) base_schema: String,
    pub(super) has_citus: bool,
}

/// Inserts the rows of one shard's table into another's. `rest` may filter them, and knows the rows there as `copied`.
pub(super) fn copy(table: &str, former: &Shard, new: &Shard, rest: &str) -> Statement {
    let (from, into) = (former.table(table), new.table(table));
    Statement::composed(format!("insert into {into} as copied select * from {from} {rest}"))
}

impl Resharding {
    pub(super) async fn run(&mut self, sql: String) -> Result<()> {
        self.connection.command(sqlx::AssertSqlSafe(sql)).await
    }
}
