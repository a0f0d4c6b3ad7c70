//! Connections and transactions, with a timeout on every round trip.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sqlx::postgres::{PgConnection, PgDatabaseError, PgSeverity};
use sqlx::{AssertSqlSafe, Connection as _};

use super::error::{Error, Result, has_code};
use super::layout::Layout;
use super::session::{Store, within};

/// How many times the usual timeout a patient connection gives a round trip.
const PATIENCE: u32 = 8;
/// For statements that read whole tables, as some of an audit's do.
pub const SCAN_TIMEOUT: Duration = Duration::from_secs(3600);

/// The codes of errors that leave a session as good as it was: locks, cancellations, bad values, constraints, triggers.
const HARMLESS: [&str; 6] = ["55P03", "40", "57014", "22", "23", "P0"];
const DISK_FULL: &str = "53100";
/// Citus gives some failures of a node no code of their own, and so they have this one.
const UNCLASSIFIED: &str = "XX000";

impl Store {
    /// A connection of one task's own, opened on first use and again after it is lost.
    pub fn connection(&self) -> Connection {
        Connection { store: self.clone(), timeout: self.options().timeout, lock_timeout: None, session: None }
    }

    /// The same, where no statement waits longer than this for a lock, within a transaction or not.
    pub fn impatient_connection(&self, lock_timeout: Duration) -> Connection {
        Connection { lock_timeout: Some(lock_timeout), ..self.connection() }
    }

    /// The same, for statements that are large. A frozen replica loses its locks just as soon.
    pub fn patient_connection(&self) -> Connection {
        Connection { timeout: self.options().timeout * PATIENCE, ..self.connection() }
    }

    /// The same, for finding a silent worker before the calls that wait for it give up.
    pub fn probing_connection(&self) -> Connection {
        Connection { timeout: self.options().timeout / 2, ..self.connection() }
    }

    /// The same, for statements that read whole tables.
    pub fn scanning_connection(&self) -> Connection {
        Connection { timeout: SCAN_TIMEOUT, ..self.connection() }
    }
}

pub struct Connection {
    pub(super) store: Store,
    timeout: Duration,
    pub(super) lock_timeout: Option<Duration>,
    session: Option<Session>,
}

struct Session {
    driver: PgConnection,
    /// Whether it has passed [`Connection::check_commits_finish`].
    is_cleared_to_write: bool,
}

impl Connection {
    /// One round trip, within a transaction or of a statement that must not be repeated.
    ///
    /// The session is kept only if Postgres answers, with a result or a harmless error. So a dropped
    /// future closes it, and no half-read answer is ever left for the next user.
    pub(super) async fn run<T>(&mut self, work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>) -> Result<T> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => {
                Session { driver: self.store.open(self.timeout, self.lock_timeout).await?, is_cleared_to_write: false }
            }
        };
        let answer = within(self.timeout, async { Ok::<_, Error>(work(&mut session.driver).await) }).await?;
        let error = match answer {
            Ok(result) => {
                self.session = Some(session);
                return Ok(result);
            }
            Err(error) => error,
        };
        if has_code(&error, &[DISK_FULL]) {
            self.store.was_full().store(true, Relaxed);
        }
        let may_be_a_workers = self.store.layout().is_distributed() && leaves_session_alive(&error);
        if may_be_a_workers || has_code(&error, &HARMLESS) {
            self.session = Some(session);
        }
        if may_be_a_workers && has_code(&error, &[UNCLASSIFIED]) {
            tracing::warn!(%error, "Citus failed a statement");
            return Err(Error::WorkerAway { shard: None, why: error.to_string() });
        }
        Err(match error.into() {
            Error::Away(why) if may_be_a_workers => Error::WorkerAway { shard: None, why },
            other => other,
        })
    }

    pub fn layout(&self) -> Arc<Layout> {
        Arc::clone(self.store.layout())
    }

    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// Opens a session unless there is one that still lives. A failure shows again at the next use.
    pub async fn keep_open(&mut self) {
        self.close_if_dead().await;
        if !self.is_open() {
            let _shows_again = self.ping().await;
        }
    }

    /// To be asked after an outage. On Citus, that may have been the silence of a single worker.
    pub async fn is_all_away(&mut self) -> bool {
        !self.store.layout().is_distributed() || self.ping().await.is_err()
    }

    /// Closes the connection if it has died while it sat idle, so that its next use opens another.
    pub async fn close_if_dead(&mut self) {
        if self.is_open() {
            let _closed_on_failure = within(self.store.options().timeout, self.ping()).await;
        }
    }

    /// Runs a long computation on another thread, and pings meanwhile. Postgres would take a transaction
    /// that stays silent for that of a frozen replica, and end it.
    pub(super) async fn stay_alive_during<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut work = tokio::task::spawn_blocking(work);
        loop {
            match tokio::time::timeout(self.store.options().timeout / 4, &mut work).await {
                Ok(done) => return done.map_err(|error| Error::Failed(error.to_string()))?,
                Err(_) => self.ping().await?,
            }
        }
    }

    async fn ping(&mut self) -> Result<()> {
        self.run(async |driver| driver.ping().await).await
    }

    pub(super) async fn command(&mut self, sql: impl sqlx::SqlSafeStr) -> Result<()> {
        let sql = sqlx::raw_sql(sql);
        self.run(async |driver| sqlx::Executor::execute(driver, sql).await.map(drop)).await
    }

    /// Must come before anything that writes or locks a row. It costs a round trip once for each session.
    ///
    /// A commit that waits for an absent standby outlives its client, and cancelling it would show a
    /// write that the standby lacks. So it is left to wait, and no new session writes until it is done.
    /// Each connection therefore leaves at most one behind, however long the standby is away.
    pub(super) async fn check_commits_finish(&mut self) -> Result<()> {
        if self.session.as_ref().is_some_and(|session| session.is_cleared_to_write) {
            return Ok(());
        }
        let query = sqlx::query_scalar(
            "select exists (
                 select from pg_stat_activity
                 where datname = current_database() and wait_event = 'SyncRep' and query_start < clock_timestamp() - $1
             )",
        );
        let overdue = Duration::from_millis(self.store.options().timeout.as_millis() as u64 * 3 / 4);
        if self.run(async |driver| query.bind(overdue).fetch_one(driver).await).await? {
            return Err(Error::Away("commits are waiting for a synchronous standby".to_owned()));
        }
        if let Some(session) = &mut self.session {
            session.is_cleared_to_write = true;
        }
        Ok(())
    }

    /// Begins a transaction that waits at most `lock_timeout` for any one lock, or with `None` as
    /// long as a statement may take.
    pub async fn begin(&mut self, lock_timeout: Option<Duration>) -> Result<Transaction<'_>> {
        // A connection that sat idle may have died unnoticed, and nothing is at stake yet.
        let was_open = self.is_open();
        match self.try_to_begin(lock_timeout).await {
            Err(Error::Away(_)) if was_open && !self.is_open() => self.try_to_begin(lock_timeout).await?,
            begun => begun?,
        }
        Ok(Transaction { connection: self, ended: false })
    }

    async fn try_to_begin(&mut self, lock_timeout: Option<Duration>) -> Result<()> {
        let limit_waits = format!("set local lock_timeout = {}", lock_timeout.unwrap_or_default().as_millis());
        let messages = if self.store.layout().is_distributed() {
            // Only what is `set local` reaches the workers. Citus passes the whole message on, so that must hold no `begin`.
            vec!["begin".to_owned(), format!("{limit_waits}; set local synchronous_commit = on")]
        } else {
            vec![format!("begin; {limit_waits}")]
        };
        self.check_commits_finish().await?;
        for message in messages {
            // A failure may leave a transaction open, which nobody would end.
            self.command(AssertSqlSafe(message)).await.inspect_err(|_| self.session = None)?;
        }
        Ok(())
    }

    /// Begins a transaction in which every read sees the same instant.
    pub async fn begin_snapshot(&mut self) -> Result<Transaction<'_>> {
        self.command("begin isolation level repeatable read, read only").await?;
        Ok(Transaction { connection: self, ended: false })
    }
}

/// What ends a session is reported as fatal. So an outage that is a plain error is one that Citus passes on from a worker.
fn leaves_session_alive(error: &sqlx::Error) -> bool {
    let answer = error.as_database_error().and_then(|answer| answer.try_downcast_ref::<PgDatabaseError>());
    answer.is_some_and(|answer| answer.severity() == PgSeverity::Error)
}

/// Dropping it before its end closes the connection, which rolls it back.
pub struct Transaction<'a> {
    connection: &'a mut Connection,
    ended: bool,
}

impl Transaction<'_> {
    /// Commits if `outcome` is a success, and otherwise rolls back. Either way the connection is
    /// kept: Postgres may have no other to give.
    pub async fn end<T, E: From<Error>>(mut self, outcome: Result<T, E>) -> Result<T, E> {
        if outcome.is_err() {
            self.roll_back().await;
            return outcome;
        }
        match self.connection.command("commit").await {
            // Citus has no code of its own for a worker that fails in a commit.
            Err(Error::Failed(why)) if self.store.layout().is_distributed() => {
                return Err(Error::WorkerAway { shard: None, why }.into());
            }
            committed => committed?,
        }
        self.ended = true;
        outcome
    }

    pub async fn roll_back(mut self) {
        self.ended = self.connection.is_open() && self.connection.command("rollback").await.is_ok();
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
        if !self.ended {
            self.connection.session = None;
        }
    }
}
