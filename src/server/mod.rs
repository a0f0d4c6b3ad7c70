//! One replica, from settings to a serving socket and back.

mod catalog_files;
mod database;
mod metrics_page;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::Settings;
use crate::catalog;
use crate::console;
use crate::engine::{self, Engine};
use crate::grpc::auth::sessions::Sessions;
use crate::grpc::auth::{Access, Capacity, Provider, Shares, Throttle, Tokens};
use crate::grpc::serve::{Listener, Tls};
use crate::grpc::{self, Api};
use crate::rules::Name;

pub(crate) use catalog_files::{CheckedFiles, RunMode};
pub(crate) use database::{store_to_audit, store_to_reshard};

/// How many connections may wait to be accepted. With tokio's 128, a burst makes others try again a second later.
const BACKLOG: i32 = 4096;

/// A running replica. Dropping it stops it at once; [`Server::stop`] drains it first.
///
/// ```no_run
/// # async fn example() -> anyhow::Result<()> {
/// let settings = tallykeep::Settings::load(None, &[("database_url", "postgres://localhost/game")])?;
/// let server = tallykeep::Server::start(settings).await?;
/// println!("listening on {}", server.address());
/// server.stop().await
/// # }
/// ```
pub struct Server {
    address: SocketAddr,
    pub(crate) metrics_address: Option<SocketAddr>,
    pub(crate) console_address: Option<String>,
    pub(crate) engine: Arc<Engine>,
    serving: JoinHandle<()>,
    stopping: CancellationToken,
    drain_timeout: Duration,
    tasks: JoinSet<()>,
}

impl Server {
    /// Waits for the database, brings its schema up to date, publishes the `catalog` files if they
    /// are new, and begins to serve.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let read = || CheckedFiles::new(catalog::read(&settings.catalog)?);
        let files = (!settings.catalog.is_empty()).then(read).transpose()?;
        Self::start_on(bind(&settings).await?, settings, files, RunMode::Serve).await
    }

    pub(crate) async fn start_on(
        socket: TcpListener,
        settings: Settings,
        files: Option<CheckedFiles>,
        run_mode: RunMode,
    ) -> anyhow::Result<Self> {
        let tls = settings.has_tls().then(|| Tls::from_files(&settings.tls_certificate, &settings.tls_key));
        let tls = tls.transpose().map_err(|error| anyhow!("TLS cannot be set up: {error}"))?;
        let max_connections = max_connections(&settings)?;
        let (engine, mut tasks) = Engine::start(database::migrated_store(&settings).await?, engine_options(&settings));
        let metrics_address = metrics_page::start(&settings, &mut tasks).await?;
        prepare(&engine, files, run_mode).await?;

        let stopping = CancellationToken::new();
        let access = access(&settings, max_connections)?;
        tasks.spawn(forget_idle_players(Arc::clone(&access)));
        let api = Api {
            engine: Arc::clone(&engine),
            access,
            test_clock: settings.test_clock,
            stopping: stopping.clone(),
            publishing: Arc::default(),
        };
        let allowed_origins = settings.allowed_origins.iter().map(|it| it.parse()).collect::<Result<_, _>>();
        let allowed_origins = allowed_origins.context("allowed_origins")?;
        let console = settings.console.then(|| console_pages(&settings, &api)).transpose()?;
        let options = grpc::serve::Options { allowed_origins, request_timeout: settings.request_timeout, console };
        let address = socket.local_addr()?;
        let console_address = settings.console.then(|| console_address(&settings, address)).transpose()?;
        let listener = Listener { socket, tls, max_connections, idle_timeout: settings.idle_timeout };
        let serving = tokio::spawn(grpc::serve::serve(api, listener, options).map_err(|error| anyhow!(error))?);
        let drain_timeout = settings.drain_timeout;
        Ok(Self { address, metrics_address, console_address, engine, serving, stopping, drain_timeout, tasks })
    }

    /// Where it listens, which matters when the port asked for was 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Takes no more calls, ends the streams, and waits up to `drain_timeout` for the calls in flight.
    pub async fn stop(mut self) -> anyhow::Result<()> {
        self.stopping.cancel();
        match timeout(self.drain_timeout, &mut self.serving).await {
            Ok(served) => served?,
            Err(_) => tracing::warn!("some connections did not drain in time"),
        }
        Ok(())
    }

    /// Completes if the listener or one of the engine's tasks ends, which none should. A replica without one of its
    /// lanes is worse than one that restarts.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        tokio::select! {
            ended = self.tasks.join_next() => anyhow!("an internal task ended: {ended:?}"),
            ended = &mut self.serving => anyhow!("the listener ended: {ended:?}"),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.cancel();
        self.serving.abort();
    }
}

/// Sees to the upgrade and the catalog.
async fn prepare(engine: &Engine, files: Option<CheckedFiles>, run_mode: RunMode) -> anyhow::Result<()> {
    if !engine.upgrade_is_finished().await.context("cannot use the database")? {
        match run_mode {
            RunMode::Dev => drop(engine.finish_upgrade("dev", "").await?),
            RunMode::Serve => tracing::info!(
                "an older release may still use this database; once none of its replicas is left, run `tallykeep upgrade finish`"
            ),
        }
    }
    match files {
        Some(files) => files.publish(engine, run_mode).await?,
        None if engine.live_version().await?.is_none() => {
            tracing::warn!("no catalog has been published yet; use --catalog or `tallykeep catalog publish`");
        }
        None => {}
    }
    Ok(())
}

pub(crate) async fn bind(settings: &Settings) -> anyhow::Result<TcpListener> {
    let listen = &settings.listen;
    let addresses: Vec<_> = tokio::net::lookup_host(listen)
        .await
        .with_context(|| format!("listen: {listen:?} is not an address like 127.0.0.1:50051"))?
        .collect();
    ensure!(
        addresses.iter().all(|it| it.ip().is_loopback()) || !settings.keys.is_empty() || settings.allow_unauthenticated,
        "refusing to listen on {listen}, which is not loopback, with no keys: anybody who reached it could grant themselves \
         anything. Add a key to the settings, or pass --allow-unauthenticated"
    );
    let socket = TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {listen}"))?;
    socket2::SockRef::from(&socket).listen(BACKLOG)?;
    Ok(socket)
}

/// As many as the settings allow, and as leave enough open files for all else: the database above all.
fn max_connections(settings: &Settings) -> anyhow::Result<usize> {
    const OTHER_FILES: usize = 64;
    const FEWEST: usize = 16;
    let (files, _) = rlimit::Resource::NOFILE.get().context("cannot read the limit on open files")?;
    let reserved = engine::database_connections(settings.lanes) + grpc::serve::METRICS_CONNECTIONS + OTHER_FILES;
    let room = usize::try_from(files).unwrap_or(usize::MAX).saturating_sub(reserved);
    ensure!(room >= FEWEST, "the limit on open files is {files}, and must be at least {}", reserved + FEWEST);
    if room < settings.max_connections {
        tracing::info!(
            "the limit of {files} open files leaves room for {room} connections, fewer than max_connections"
        );
    }
    Ok(room.min(settings.max_connections))
}

fn engine_options(settings: &Settings) -> engine::Options {
    let unless_zero = |duration: Duration| Some(duration).filter(|it| !it.is_zero());
    engine::Options {
        lanes: settings.lanes,
        queue_length: settings.queue_length,
        remembered_bytes: settings.remembered_mib.saturating_mul(1 << 20),
        heartbeat: settings.heartbeat,
        sweep_interval: unless_zero(settings.sweep_interval),
        journal_retention: unless_zero(settings.journal_retention),
        retention_interval: settings.retention_interval,
        ranking_interval: settings.ranking_interval,
        test_dice_seed: Some(settings.test_dice_seed).filter(|seed| *seed != 0),
    }
}

fn access(settings: &Settings, connections: usize) -> anyhow::Result<Arc<Access>> {
    let keys = settings.keys.iter().map(|(name, key)| (Name::trusted(name), key.secret.as_str(), key.role));
    let tokens =
        Tokens::new(&Vec::from_iter(settings.token_secrets.iter().map(String::as_str))).context("token_secrets")?;
    let reads_at_once = settings.queue_length.div_ceil(4);
    let throttle = Throttle::new(settings.player_requests_per_second, settings.player_streams, reads_at_once);
    let shares = Shares::new(&Capacity { calls: settings.max_in_flight, streams: settings.max_streams, connections });
    Ok(Arc::new(Access::new(keys, tokens, throttle, shares)))
}

fn console_pages(settings: &Settings, api: &Api) -> anyhow::Result<axum::Router> {
    let provider = settings.provider_settings(console::SIGN_IN_CALLBACK)?.map(Provider::new).transpose();
    let provider = provider.context("single sign-on cannot be set up")?;
    Ok(console::pages(console::Options {
        sessions: Sessions::new(Arc::clone(&api.access), Arc::clone(&api.engine), provider),
        address: settings.console_address()?,
        environment: settings.environment.clone(),
        is_for_testing: settings.test_clock,
        has_tls: settings.has_tls(),
    }))
}

fn console_address(settings: &Settings, listening: SocketAddr) -> anyhow::Result<String> {
    let scheme = if settings.has_tls() { "https" } else { "http" };
    let host =
        if listening.ip().is_unspecified() { format!("localhost:{}", listening.port()) } else { listening.to_string() };
    Ok(settings.console_address()?.map_or_else(|| format!("{scheme}://{host}/console"), String::from))
}

async fn forget_idle_players(access: Arc<Access>) {
    loop {
        sleep(Duration::from_secs(10)).await;
        access.throttle.forget_idle_players();
    }
}
