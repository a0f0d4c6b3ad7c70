//! `tallykeep serve`, and the parts of it that `dev` shares.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Context;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing_subscriber::EnvFilter;

use super::output::say;
use crate::{Server, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// Like postgres://user:password@host/database
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// Obey AdminService.SetClock. For QA, never for a live game
    #[arg(long)]
    test_clock: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Common {
    /// Where to listen [default: 127.0.0.1:50051]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A catalog file or folder. Give it once for each
    #[arg(long, value_name = "PATH")]
    catalog: Vec<PathBuf>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Serve Prometheus metrics here
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// With no keys, listen beyond loopback all the same
    #[arg(long)]
    allow_unauthenticated: bool,
}

impl Common {
    /// Loads the settings, and prepares the process by them.
    pub fn set_up(self, database_url: Option<&str>, test_clock: bool) -> anyhow::Result<Settings> {
        let flags = [
            ("database_url", database_url),
            ("listen", self.listen.as_deref()),
            ("metrics_listen", self.metrics_listen.as_deref()),
            ("test_clock", test_clock.then_some("true")),
            ("allow_unauthenticated", self.allow_unauthenticated.then_some("true")),
        ];
        let flags: Vec<_> = flags.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let mut settings = Settings::load(self.config.as_deref(), &flags)?;
        if !self.catalog.is_empty() {
            settings.catalog = self.catalog;
        }
        prepare_process(&settings)?;
        Ok(settings)
    }
}

/// Starts logging, and raises the limit on open files.
fn prepare_process(settings: &Settings) -> anyhow::Result<()> {
    // The driver's own notices repeat what the store reports, or say nothing that an operator needs.
    let filter = EnvFilter::try_new(format!("sqlx=error,{}", settings.log)).context("a setting is wrong: log")?;
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
    match settings.log_format.as_str() {
        "json" => logs.json().flatten_event(true).init(),
        _ => logs.with_ansi(std::io::stderr().is_terminal()).init(),
    }
    settings.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    // Each connection is a file, and the usual limit of 1,024 is one that a program may raise for itself.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "the limit on open files could not be raised");
    }
    Ok(())
}

/// SIGTERM and Ctrl-C.
pub struct Signals(Signal, Signal);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    pub async fn received(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

pub fn announce_console(server: &Server) -> std::io::Result<()> {
    server.console_address.as_ref().map_or(Ok(()), |address| say(format!("The console is at {address}")))
}

pub fn announce(server: &Server) -> std::io::Result<()> {
    if let Some(address) = server.metrics_address {
        say(format!("Metrics are at http://{address}/metrics"))?;
    }
    say(format!("Tallykeep is listening on {}", server.address()))
}

/// Serves until a signal, and then drains.
pub async fn until_stopped(mut server: Server, signals: &mut Signals) -> anyhow::Result<()> {
    tokio::select! {
        () = signals.received() => tracing::info!("draining"),
        error = server.failure() => return Err(error),
    }
    server.stop().await
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let settings = args.common.set_up(args.database_url.as_deref(), args.test_clock)?;
    let mut signals = Signals::listen()?;
    let server = tokio::select! {
        server = Server::start(settings) => server?,
        () = signals.received() => return Ok(()),
    };
    announce_console(&server)?;
    announce(&server)?;
    until_stopped(server, &mut signals).await
}
