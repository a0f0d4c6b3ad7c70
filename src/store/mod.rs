//! The only SQL, a file to a table. `load` and `write` each join those files' parts into one
//! statement, so that a batch costs the same few round trips whatever it holds.

mod accounts;
pub mod catalogs;
mod encoding;
pub mod hints;
mod items;
pub mod journal;
mod load;
mod service;
mod statement;
mod tallies;
mod usages;
mod write;

use std::future::Future;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The connection is lost or was never made. If this came at a commit, its outcome is unknown.
    #[error("{0}")]
    Away(String),
    /// The database answered, and will not have us: a wrong password, no such database.
    #[error("{0}")]
    Denied(String),
    #[error("timed out waiting for a lock")]
    Locked,
    /// One statement failed, or a row made no sense. Other work may well succeed.
    #[error("{0}")]
    Failed(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code());
        match (&error, code.as_deref()) {
            (_, Some("55P03" | "40P01")) => Self::Locked,
            (_, Some("28000" | "28P01" | "3D000")) | (sqlx::Error::Configuration(_), _) => {
                Self::Denied(error.to_string())
            }
            // Lost connections, exhausted resources, shutdowns, a standby, and an idle transaction cut off.
            (_, Some(code)) if ["08", "53", "57P", "25006", "25P03"].iter().any(|class| code.starts_with(class)) => {
                Self::Away(error.to_string())
            }
            (sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::PoolTimedOut, _) => {
                Self::Away(error.to_string())
            }
            _ => Self::Failed(error.to_string()),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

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

    /// sqlx sets no keepalive, so without this a dead peer would hang a lane for good.
    async fn timed<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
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
    async fn run<T>(&mut self, work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>) -> Result<T> {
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

    /// Ends any transaction, by closing the connection.
    pub fn abandon(&mut self) {
        self.open = None;
    }

    async fn command(&mut self, sql: impl sqlx::SqlSafeStr) -> Result<()> {
        let sql = sqlx::raw_sql(sql);
        self.run(async |connection| sqlx::Executor::execute(connection, sql).await.map(drop)).await
    }

    /// Begins a transaction that waits at most `lock_timeout` for any one lock.
    pub async fn begin(&mut self, lock_timeout: Duration) -> Result<()> {
        self.command(AssertSqlSafe(format!("begin; set local lock_timeout = {}", lock_timeout.as_millis()))).await
    }

    /// Begins a transaction in which every read sees the same instant.
    pub async fn begin_snapshot(&mut self) -> Result<()> {
        self.command("begin isolation level repeatable read, read only").await
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.command("commit").await
    }
}
