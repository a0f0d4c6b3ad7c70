//! Connections and transactions, with a timeout on every round trip.

use std::ops::{Deref, DerefMut};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _};

use super::error::{Error, Result};

/// How to reach the database.
#[derive(Clone)]
pub struct Store(Arc<Options>);

struct Options {
    connect: PgConnectOptions,
    timeout: Duration,
    test_clock: bool,
}

impl Store {
    /// `timeout` bounds every round trip. With `test_clock`, time is what `SetClock` made it.
    pub fn new(url: &str, timeout: Duration, test_clock: bool) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(Error::Denied("it must begin with postgres://".to_owned()));
        }
        let connect = PgConnectOptions::from_str(url)?.application_name("tallykeep").disable_statement_logging();
        Ok(Self(Arc::new(Options { connect, timeout, test_clock })))
    }

    /// A connection of one task's own, opened on first use and again after it is lost.
    pub fn connection(&self) -> Connection {
        Connection { store: self.clone(), open: None }
    }

    /// Brings the schema up to date. Replicas that start together take turns under a lock.
    pub async fn migrate(&self) -> Result<()> {
        let mut connection = self.timed(self.0.connect.connect()).await?;
        let mut migrator = sqlx::migrate!();
        // During a rolling upgrade, an older replica may start against a newer schema.
        migrator.set_ignore_missing(true);
        migrator.run_direct(None, &mut connection, false).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::Execute(error) => error.into(),
            other => Error::Failed(other.to_string()),
        })?;
        Ok(connection.close().await?)
    }

    pub(super) fn connect_options(&self) -> PgConnectOptions {
        self.0.connect.clone()
    }

    /// sqlx sets no keepalive, so without this a dead peer would hang a lane for good.
    pub(super) async fn timed<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        let late = |_| Error::Away(format!("the database did not answer within {:?}", self.0.timeout));
        Ok(tokio::time::timeout(self.0.timeout, work).await.map_err(late)??)
    }

    async fn open(&self) -> sqlx::Result<PgConnection> {
        let mut connection = self.0.connect.connect().await?;
        // The server gives up on a statement before we give up on the server. The idle and TCP
        // timeouts take the locks away from a replica that has frozen. Every statement here is
        // index look-ups in a loop, which the planner, guessing at array sizes, often misses.
        let timeout_millis = self.0.timeout.as_millis();
        let settings = format!(
            "set statement_timeout = {}; set idle_in_transaction_session_timeout = {timeout_millis};
             set tcp_user_timeout = {timeout_millis}; set default_transaction_isolation = 'read committed';
             set plan_cache_mode = force_generic_plan; set jit = off; set enable_seqscan = off;
             set enable_bitmapscan = off; set enable_hashjoin = off; set enable_mergejoin = off;
             set enable_memoize = off; set enable_material = off;
             select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'",
            timeout_millis * 3 / 4
        );
        sqlx::raw_sql(AssertSqlSafe(settings)).execute(&mut connection).await?;
        Ok(connection)
    }
}

pub struct Connection {
    store: Store,
    open: Option<PgConnection>,
}

impl Connection {
    /// One round trip, within a transaction or of a statement that must not be repeated.
    ///
    /// The connection is kept only if that succeeds. So a failure, or a dropped future, closes it,
    /// and no transaction is ever left open for the next user.
    pub(super) async fn run<T>(&mut self, work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>) -> Result<T> {
        let mut connection = match self.open.take() {
            Some(connection) => connection,
            None => self.store.timed(self.store.open()).await?,
        };
        let value = self.store.timed(work(&mut connection)).await?;
        self.open = Some(connection);
        Ok(value)
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(super) fn obeys_test_clock(&self) -> bool {
        self.store.0.test_clock
    }

    /// Closes the connection if it has died while it sat idle, so that its next use opens another.
    pub(super) async fn close_if_dead(&mut self) {
        if self.is_open() {
            let _closed_on_failure = self.run(async |connection| connection.ping().await).await;
        }
    }

    async fn command(&mut self, sql: impl sqlx::SqlSafeStr) -> Result<()> {
        let sql = sqlx::raw_sql(sql);
        self.run(async |connection| sqlx::Executor::execute(connection, sql).await.map(drop)).await
    }

    /// Begins a transaction that waits at most `lock_timeout` for any one lock, or with `None` as
    /// long as a statement may take.
    pub async fn begin(&mut self, lock_timeout: Option<Duration>) -> Result<Transaction<'_>> {
        let sql = format!("begin; set local lock_timeout = {}", lock_timeout.unwrap_or_default().as_millis());
        // A connection that sat idle may have died unnoticed, and nothing is at stake yet.
        let was_open = self.is_open();
        match self.command(AssertSqlSafe(sql.as_str())).await {
            Err(Error::Away(_)) if was_open => self.command(AssertSqlSafe(sql)).await?,
            begun => begun?,
        }
        Ok(Transaction { connection: self, committed: false })
    }

    /// Begins a transaction in which every read sees the same instant.
    pub async fn begin_snapshot(&mut self) -> Result<Transaction<'_>> {
        self.command("begin isolation level repeatable read, read only").await?;
        Ok(Transaction { connection: self, committed: false })
    }
}

/// Dropping it uncommitted closes the connection, which rolls it back.
pub struct Transaction<'a> {
    connection: &'a mut Connection,
    committed: bool,
}

impl Transaction<'_> {
    pub async fn commit(mut self) -> Result<()> {
        self.connection.command("commit").await?;
        self.committed = true;
        Ok(())
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.committed {
            self.connection.open = None;
        }
    }
}
