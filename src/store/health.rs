//! Asking the database whether it takes writes, and whether it is set up as the guarantees assume.

use std::sync::atomic::Ordering::Relaxed;

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::{SHARED_TABLES, Shard, shard_tables};
use super::statement::Statement;

/// Each row is a warning for the operator.
const WARNINGS: &str = "
    select 'fsync is off, so a crash of the machine can lose acknowledged writes'
    where not current_setting('fsync')::boolean
    union all
    select 'the database''s encoding is ' || encoding || ', not UTF8, so writes of other characters will fail'
    from current_setting('server_encoding') encoding where encoding not in ('UTF8', 'SQL_ASCII')
    union all
    select 'the table ' || relname || ' is unlogged, so a crash or a failover empties it'
    from pg_class where relpersistence = 'u' and oid in (select to_regclass(name) from unnest(?::text[]) name)
    union all
    select 'the role ' || rolname || ' may use the tables, and data APIs such as Supabase''s give it to the public; '
           || 'revoke that, or use the setting database_schema'
    from pg_roles
    where rolname in ('anon', 'authenticated') and has_table_privilege(oid, 'service', 'select, insert, update, delete')";

impl Connection {
    pub async fn warnings(&mut self) -> Result<Vec<String>> {
        let mut tables = Vec::from(SHARED_TABLES.map(String::from));
        for shard in self.layout().shards() {
            tables.extend(shard_tables().map(|name| shard.table(name)));
        }
        let rows: Vec<(String,)> = Statement::new(WARNINGS).bind(tables).fetch(self).await?;
        let mut warnings = Vec::from_iter(rows.into_iter().map(|(warning,)| warning));
        if self.layout().is_distributed() {
            warnings.extend(self.warnings_of_citus().await?);
        }
        Ok(warnings)
    }

    /// One shard that takes writes is enough. A replica that stood down for the sake of one worker would fail all calls.
    pub async fn probe_writes(&mut self) -> Result<()> {
        self.check_commits_finish().await?;
        let mut probed = Ok(());
        for shard in self.layout().shards() {
            probed = self.probe_writes_to(shard).await;
            if !matches!(probed, Err(Error::WorkerAway { .. })) {
                break;
            }
        }
        probed
    }

    /// Commits the least that Postgres must log and a synchronous standby confirm: a lock on a row.
    async fn probe_writes_to(&mut self, shard: &Shard) -> Result<()> {
        if self.store.was_full().load(Relaxed) {
            self.probe_space(shard).await?;
            self.store.was_full().store(false, Relaxed);
        }
        Statement::on(shard, "select from shard.feed_ends for key share skip locked").execute(self).await
    }

    /// A lock needs no new space. This adds a megabyte to the journal, under an id that no account can have, and takes it back.
    async fn probe_space(&mut self, shard: &Shard) -> Result<()> {
        let mut transaction = self.begin(None).await?;
        let mut filler = Statement::on(
            shard,
            "insert into shard.journal (account_id, sequence, stamp, request_id, time_millis, body)
             select e'\\n' || pg_backend_pid(), number, 0, number, 0, repeat('x', 1000)::bytea
             from generate_series(1, 1000) number",
        );
        let fitted = filler.execute(&mut transaction).await;
        transaction.roll_back().await;
        fitted
    }

    /// How many transactions have begun since the oldest snapshot that keeps Postgres from clearing dead rows.
    pub async fn oldest_snapshot_age(&mut self) -> Result<i32> {
        let mut statement = Statement::new(
            "select coalesce(max(age(oldest)), 0) from (
                 select unnest(array[backend_xmin, backend_xid]) from pg_stat_activity
                 where datname = current_database() or datname is null
                 union all select xmin from pg_replication_slots
                 union all select transaction from pg_prepared_xacts where database = current_database()
             ) holders (oldest)",
        );
        Ok(statement.fetch_optional(self).await?.map_or(0, |(age,)| age))
    }
}
