//! The one statement that holds all the queries of a write.

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::Shard;
use super::statement::Statement;

/// The condition that each query of a [`Write`] has.
const IF_MAY_WRITE: &str = "exists (table may_write)";
/// What takes its place on Citus in a write that has nothing to check. See [`Statement`].
const KEEP_TO_THE_WORKER: &str = "exists (select from shard.feed_ends)";

/// A statement of several inserts, updates and deletes in one shard. None may depend on whether it sees what those before
/// it do: on Citus it does, and elsewhere it does not.
pub struct Write {
    /// It begins with the table `may_write`, which has one row or none.
    statement: Statement,
    condition: &'static str,
    is_guarded: bool,
    /// One that would write whatever the guard said.
    unguarded_query: Option<&'static str>,
}

impl Write {
    pub fn unconditional(shard: &Shard) -> Self {
        let statement = Statement::on(shard, "with may_write as (select)");
        let condition = if shard.is_distributed { KEEP_TO_THE_WORKER } else { IF_MAY_WRITE };
        Self { statement, condition, is_guarded: false, unguarded_query: None }
    }

    /// A write that happens whole or not at all. `guard` defines `may_write`.
    pub fn guarded_by(guard: Statement) -> Self {
        Self { statement: guard, condition: IF_MAY_WRITE, is_guarded: true, unguarded_query: None }
    }

    /// Adds a query under a name of its own. The caller binds its parameters.
    pub fn query(&mut self, name: &'static str, sql: &'static str) -> &mut Statement {
        self.statement.sql(", ").sql(name).sql(" as (");
        if let Some((before, after)) = sql.split_once(IF_MAY_WRITE) {
            return self.statement.sql(before).sql(self.condition).sql(after).sql(")");
        }
        if self.is_guarded {
            self.unguarded_query = Some(name);
        }
        self.statement.sql(sql).sql(")")
    }

    /// Adds the insert of one row. Citus can evaluate a column's default only for a row that has no condition.
    pub fn insert_row(&mut self, name: &'static str, insert: &'static str, values: &'static str) -> &mut Statement {
        let statement = self.statement.sql(", ").sql(name).sql(" as (").sql(insert);
        if self.is_guarded {
            statement.sql(" select ").sql(values).sql(" where ").sql(IF_MAY_WRITE).sql(")")
        } else {
            statement.sql(" values (").sql(values).sql("))")
        }
    }

    /// Returns whether it happened.
    pub async fn run(mut self, connection: &mut Connection) -> Result<bool> {
        if let Some(name) = self.unguarded_query {
            return Err(Error::Failed(format!("the query {name} passes over may_write")));
        }
        self.statement.sql(" select from may_write").finds_any(connection).await
    }
}
