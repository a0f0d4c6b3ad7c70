//! One replica, from settings to a serving socket and back.

mod catalog_files;
mod metrics_page;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use crate::Settings;
use crate::catalog;
use crate::engine::{self, Engine};
use crate::grpc::auth::{Access, Throttle, Tokens};
use crate::grpc::{self, Api, serve::Tls};
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::succession::IfMissing;
use crate::store::{self, Store};

pub(crate) use catalog_files::{checked, publish_files};

/// A running replica. Dropping it stops it at once; [`Server::stop`] drains it first.
pub struct Server {
    address: SocketAddr,
    pub(crate) metrics_address: Option<SocketAddr>,
    pub(crate) engine: Arc<Engine>,
    serving: JoinHandle<Result<(), BoxError>>,
    stopping: CancellationToken,
    drain_timeout: Duration,
    tasks: JoinSet<()>,
}

impl Server {
    /// Waits for the database, brings its schema up to date, publishes the `catalog` files if they
    /// have changed, and begins to serve.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let catalog =
            (!settings.catalog.is_empty()).then(|| checked(&catalog::read(&settings.catalog)?)).transpose()?;
        Self::start_on(bind(&settings).await?, settings, catalog, IfMissing::Refuse).await
    }

    pub(crate) async fn start_on(
        listener: TcpListener,
        settings: Settings,
        catalog: Option<Catalog>,
        missing: IfMissing,
    ) -> anyhow::Result<Self> {
        let tls = (!settings.tls_key.as_os_str().is_empty())
            .then(|| Tls::from_files(&settings.tls_certificate, &settings.tls_key));
        let tls = tls.transpose().map_err(|error| anyhow!("TLS cannot be set up: {error}"))?;
        let (engine, mut tasks) = Engine::start(migrated_store(&settings).await?, engine_options(&settings));
        let metrics_address = metrics_page::start(&settings.metrics_listen, &mut tasks).await?;
        match catalog {
            Some(catalog) => publish_files(&engine, catalog, missing).await?,
            None if engine.live_version().await?.is_none() => {
                tracing::warn!("no catalog has been published yet; use --catalog or `tallykeep catalog publish`");
            }
            None => {}
        }

        let stopping = CancellationToken::new();
        let access = access(&settings)?;
        tasks.spawn(forget_idle_players(Arc::clone(&access)));
        let api =
            Api { engine: Arc::clone(&engine), access, test_clock: settings.test_clock, stopping: stopping.clone() };
        let options = grpc::serve::Options {
            allowed_origins: settings
                .allowed_origins
                .iter()
                .map(|it| it.parse())
                .collect::<Result<_, _>>()
                .context("allowed_origins")?,
            max_in_flight: settings.max_in_flight,
            request_timeout: settings.request_timeout,
        };
        let address = listener.local_addr()?;
        let serving = tokio::spawn(grpc::serve::serve(api, listener, tls, options).map_err(|error| anyhow!(error))?);
        Ok(Self { address, metrics_address, engine, serving, stopping, drain_timeout: settings.drain_timeout, tasks })
    }

    /// Where it listens, which matters when the port asked for was 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Takes no more calls, ends the streams, and waits up to `drain_timeout` for the calls in flight.
    pub async fn stop(mut self) -> anyhow::Result<()> {
        self.stopping.cancel();
        match timeout(self.drain_timeout, &mut self.serving).await {
            Ok(served) => served?.map_err(|error| anyhow!(error))?,
            Err(_) => tracing::warn!("some connections did not drain in time"),
        }
        Ok(())
    }

    /// Completes if one of the engine's tasks ends, which none should. A replica without one of its
    /// lanes is worse than one that restarts.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        anyhow!("an internal task ended: {:?}", self.tasks.join_next().await)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.cancel();
        self.serving.abort();
    }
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
    TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {listen}"))
}

pub(crate) fn store(settings: &Settings, timeout: Duration) -> anyhow::Result<Store> {
    ensure!(!settings.database_url.is_empty(), "no database is set; pass --database-url, or set database_url");
    Store::new(&settings.database_url, timeout, settings.test_clock).context("database_url is wrong")
}

async fn migrated_store(settings: &Settings) -> anyhow::Result<Store> {
    let store = store(settings, settings.database_timeout)?;
    let (deadline, mut told) = (Instant::now() + settings.database_wait, false);
    loop {
        match store.migrate().await {
            Ok(()) => return Ok(store),
            Err(store::Error::Away(error)) if Instant::now() < deadline => {
                if !std::mem::replace(&mut told, true) {
                    tracing::info!(error, "waiting up to {:?} for the database", settings.database_wait);
                }
                sleep(Duration::from_millis(200)).await;
            }
            Err(error) => return Err(error).context("cannot use the database"),
        }
    }
}

fn engine_options(settings: &Settings) -> engine::Options {
    let unless_zero = |duration: Duration| Some(duration).filter(|it| !it.is_zero());
    engine::Options {
        lanes: settings.lanes,
        queue_length: settings.queue_length,
        heartbeat: settings.heartbeat,
        sweep_interval: unless_zero(settings.sweep_interval),
        journal_retention: unless_zero(settings.journal_retention),
        retention_interval: settings.retention_interval,
        test_dice_seed: Some(settings.test_dice_seed).filter(|seed| *seed != 0),
    }
}

fn access(settings: &Settings) -> anyhow::Result<Arc<Access>> {
    let keys = settings.keys.iter().map(|(name, key)| (Name::trusted(name), key.secret.as_str(), key.role));
    let tokens =
        Tokens::new(&Vec::from_iter(settings.token_secrets.iter().map(String::as_str))).context("token_secrets")?;
    let rate = settings.player_requests_per_second.try_into().context("player_requests_per_second")?;
    Ok(Arc::new(Access::new(keys, tokens, Throttle::new(rate, settings.player_streams))))
}

async fn forget_idle_players(access: Arc<Access>) {
    loop {
        sleep(Duration::from_secs(10)).await;
        access.throttle.forget_idle_players();
    }
}
