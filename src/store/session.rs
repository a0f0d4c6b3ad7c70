//! Finding a server that is fit to use, and setting a session up on it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, ConnectOptions, Row};
use tokio_rustls::rustls;

use super::circumstances::Circumstances;
use super::error::{Error, Result};
use super::forecast::{Forecast, Reading};
use super::layout::{Layout, LayoutId, Shard, quoted};
use super::url::{DatabaseUrl, Wanted};

const OLDEST_POSTGRES: u32 = 15;
/// How many statements a connection keeps prepared. Each shard has texts of its own.
const PREPARED_PER_SHARD: usize = 100;

/// PgBouncer gives every refusal the code of a lost connection. These are the ones that will not pass.
const LASTING_REFUSALS: [&str; 5] =
    ["unsupported startup parameter", "no such database", "no such user", "authentication failed", "SSL required"];

pub struct Options {
    /// The schema that holds the tables. With `None`, the database's search path decides.
    pub schema: Option<String>,
    /// Bounds every round trip.
    pub timeout: Duration,
    /// Whether time is what `SetClock` made it.
    pub test_clock: bool,
    pub duty: Duty,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Only a primary will do: a read from a standby could miss an acknowledged write.
    Serving,
    /// It only reads, from any server, and the schema may be that of an older release.
    Auditing,
}

/// How to reach the database.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    layout: Arc<Layout>,
}

struct Shared {
    url: DatabaseUrl,
    options: Options,
    /// The host that was last found fit. It is tried first, so that a dead one costs one wait, not one each time.
    last_host: AtomicUsize,
    /// Whether a write has found the disk full, and no probe has found room since.
    was_full: AtomicBool,
    /// `None` before the first load.
    forecast: Mutex<Option<Forecast>>,
    /// Those whose worker did not answer when it was last asked.
    shards_away: Mutex<BTreeSet<usize>>,
}

impl Store {
    /// It takes the database to have one shard, until [`Store::find_layout`] has looked.
    pub fn new(url: &str, options: Options) -> Result<Self> {
        let url = DatabaseUrl::parse(url).map_err(Error::Denied)?;
        if options.duty == Duty::Serving && matches!(url.wanted, Wanted::Standby | Wanted::ReadOnly) {
            return Err(Error::Denied("target_session_attrs asks for a server that takes no writes".to_owned()));
        }
        let (last_host, was_full, forecast, shards_away) = Default::default();
        let shared = Arc::new(Shared { url, options, last_host, was_full, forecast, shards_away });
        Ok(Self { shared, layout: Arc::new(Layout::unsharded(LayoutId::default())) })
    }

    pub(super) fn with_layout(&self, layout: Layout) -> Self {
        Self { shared: Arc::clone(&self.shared), layout: Arc::new(layout) }
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Statements about these shards fail at once from now on, so that a silent worker holds up no lane.
    pub fn set_shards_away(&self, numbers: BTreeSet<usize>) {
        *self.shared.shards_away.lock() = numbers;
    }

    pub fn check_worker_of(&self, shard: &Shard) -> Result<()> {
        let away = || self.shared.shards_away.lock();
        if shard.is_distributed && away().contains(&shard.number) {
            let why = format!("the worker of shard {} is away", shard.number);
            return Err(Error::WorkerAway { shard: Some(shard.number), why });
        }
        Ok(())
    }

    /// Where the URL means something else here than to psql.
    pub fn url_notices(&self) -> &[String] {
        &self.shared.url.notices
    }

    pub(super) fn url(&self) -> &DatabaseUrl {
        &self.shared.url
    }

    pub(super) fn options(&self) -> &Options {
        &self.shared.options
    }

    pub(super) fn was_full(&self) -> &AtomicBool {
        &self.shared.was_full
    }

    /// What a load would find now, unless the `service` row has changed or the clock has stepped.
    pub fn forecast(&self) -> Option<Circumstances> {
        let forecast = *self.shared.forecast.lock();
        Some(forecast?.now(self.shared.options.test_clock))
    }

    pub(super) fn learn(&self, reading: Reading) {
        let mut forecast = self.shared.forecast.lock();
        forecast.get_or_insert(Forecast::from_one(reading)).learn(reading);
    }

    pub(super) fn last_host(&self) -> &PgConnectOptions {
        &self.shared.url.hosts[self.shared.last_host.load(Relaxed)]
    }

    /// A session on the first host that is fit. Postgres gives each statement three quarters of `timeout`.
    pub(super) async fn open(&self, timeout: Duration, lock_timeout: Option<Duration>) -> Result<PgConnection> {
        let Shared { url, options, last_host, .. } = &*self.shared;
        let setup = self.setup(timeout, lock_timeout);
        let first = last_host.load(Relaxed);
        let mut failures = Vec::new();
        for index in (first..url.hosts.len()).chain(0..first) {
            let host = &url.hosts[index];
            match within(url.connect_timeout.unwrap_or(options.timeout), self.open_on(host, &setup)).await {
                Ok(session) => {
                    last_host.store(index, Relaxed);
                    return Ok(session);
                }
                Err(Error::Away(why)) => failures.push(format!("{}: {why}", address(host))),
                Err(error) => return Err(error),
            }
        }
        Err(Error::Away(failures.join("; ")))
    }

    async fn open_on(&self, host: &PgConnectOptions, setup: &str) -> Result<PgConnection> {
        let host = match self.layout.shards().len() {
            1 => host.clone(),
            shards => host.clone().statement_cache_capacity(shards * PREPARED_PER_SHARD),
        };
        let mut session = host.connect().await.map_err(why_not_connected)?;
        if let Some(major @ ..OLDEST_POSTGRES) = session.server_version_num().map(|number| number / 10_000) {
            return Err(Error::Denied(format!(
                "this is Postgres {major}, and Tallykeep needs {OLDEST_POSTGRES} or later"
            )));
        }
        let role = sqlx::raw_sql(AssertSqlSafe(setup)).fetch_all(&mut session).await?.pop();
        let role = role.ok_or_else(|| Error::Away("it did not say whether it is a primary".to_owned()))?;
        let (is_standby, is_read_only): (bool, bool) = (role.try_get("is_standby")?, role.try_get("is_read_only")?);
        let unfit = match self.shared.url.wanted {
            _ if is_standby && self.shared.options.duty == Duty::Serving => "it is a standby, not the primary",
            Wanted::Primary if is_standby => "it is a standby, not the primary",
            Wanted::ReadWrite if is_read_only => "it is read-only",
            Wanted::Standby if !is_standby => "it is not a standby",
            Wanted::ReadOnly if !is_read_only => "it is not read-only",
            _ => return Ok(session),
        };
        Err(Error::Away(unfit.to_owned()))
    }

    /// The session's settings, and a last row that says what kind of server it is.
    ///
    /// - Postgres gives up on a statement before we give up on Postgres.
    /// - The idle and TCP timeouts take the locks away from a replica that has frozen.
    /// - Every statement is index look-ups in a loop, which the planner, guessing at array sizes, often misses.
    /// - A commit waits for the disk, and for any synchronous standby's, whatever the server's default is or becomes.
    /// - Citus must see a statement's values to plan it. Of all these settings, it passes on to workers only what is `set local`.
    fn setup(&self, timeout: Duration, lock_timeout: Option<Duration>) -> String {
        let statement_millis = (timeout.as_millis() * 3 / 4).min(i32::MAX.unsigned_abs().into());
        let idle_millis = self.shared.options.timeout.as_millis();
        let search_path = match &self.shared.options.schema {
            Some(schema) => format!("set search_path = {};", quoted(schema)),
            None => String::new(),
        };
        let lock_timeout = lock_timeout.map(|it| format!("set lock_timeout = {};", it.as_millis())).unwrap_or_default();
        let planning = if self.layout.is_distributed() {
            format!(
                "set plan_cache_mode = auto; set citus.propagate_set_commands = local;
                 set citus.max_intermediate_result_size = -1; set citus.node_connection_timeout = {};",
                (statement_millis / 2).clamp(10, 30_000)
            )
        } else {
            "set plan_cache_mode = force_generic_plan;".to_owned()
        };
        format!(
            "{search_path} {lock_timeout} {planning}
             set statement_timeout = {statement_millis}; set default_transaction_isolation = 'read committed';
             set idle_in_transaction_session_timeout = {idle_millis}; set tcp_user_timeout = {idle_millis};
             set jit = off; set enable_seqscan = off;
             set enable_bitmapscan = off; set enable_hashjoin = off; set enable_mergejoin = off;
             set enable_memoize = off; set enable_material = off;
             select set_config('synchronous_commit',
                        case current_setting('synchronous_commit') when 'remote_apply' then 'remote_apply' else 'on' end, false),
                    pg_is_in_recovery() as is_standby,
                    current_setting('transaction_read_only')::boolean as is_read_only"
        )
    }
}

/// sqlx sets no keepalive, so without this a dead peer would hang a lane for good.
pub(super) async fn within<T, E: Into<Error>>(
    timeout: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    match tokio::time::timeout(timeout, work).await {
        Ok(outcome) => outcome.map_err(Into::into),
        Err(_) => Err(Error::Away(format!("the database did not answer within {timeout:?}"))),
    }
}

fn address(host: &PgConnectOptions) -> String {
    match host.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => format!("{}:{}", host.get_host(), host.get_port()),
    }
}

/// Tells a refusal that will last from an outage.
fn why_not_connected(error: sqlx::Error) -> Error {
    let tls_error = match &error {
        sqlx::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()),
        _ => None,
    };
    if let Some(cause) = tls_error {
        let remedy = if cause.to_string().contains("UnsupportedCertVersion") {
            "its certificate is X.509 version 1, which psql accepts and Tallykeep cannot. Give Postgres a version 3 \
             certificate or, on a network that you trust, add sslmode=disable to the URL"
        } else {
            "check the URL's host, sslmode and sslrootcert against the server's certificate"
        };
        return Error::Denied(format!("TLS with the database failed ({cause}): {remedy}"));
    }
    let is_lasting = matches!(error, sqlx::Error::Tls(_));
    match error.into() {
        Error::Away(why) if is_lasting || LASTING_REFUSALS.iter().any(|it| why.contains(it)) => Error::Denied(why),
        other => other,
    }
}
