//! `tallykeep dev`: `serve` for a developer's machine, by default on a private Postgres.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::OptionFuture;
use tokio::time::sleep;

use super::demo;
use super::output::{explain, joined, say};
use super::postgres::Postgres;
use super::serve::{Common, Signals, announce, announce_console, until_stopped};
use crate::Settings;
use crate::catalog::{self, Files};
use crate::engine::Engine;
use crate::grpc::auth::Role;
use crate::rules::show_time;
use crate::server::{self, CheckedFiles, RunMode, Server};

const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// Where Postgres keeps its data [default: ~/.local/share/tallykeep, or /var/lib/tallykeep for root]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The folder that holds initdb and postgres, if they are not found
    #[arg(long, value_name = "DIR", env = "PG_BINDIR")]
    postgres_bin_dir: Option<PathBuf>,
    /// Use this database instead of a private Postgres. Never a live game's: dev moves its clock and retires its items
    #[arg(long, value_name = "URL", conflicts_with = "data_dir")]
    database_url: Option<String>,
    /// Play some days of the sample game first, if there are no players yet
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    common: Common,
}

/// Postgres runs as another user under root, and that user cannot enter root's home.
fn default_data_dir() -> Option<PathBuf> {
    if nix::unistd::geteuid().is_root() {
        return Some("/var/lib/tallykeep".into());
    }
    let chosen = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?.join("tallykeep"))
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut settings = args.common.set_up(args.database_url.as_deref(), true)?;
    settings.console = true;
    if settings.environment.is_empty() {
        settings.environment = "Development".to_owned();
    }
    let demo_key = args.demo.then(|| prepare_for_demo(&mut settings)).transpose()?;
    let header = if settings.keys.is_empty() { "" } else { r#" -H "authorization: Bearer $TALLYKEEP_KEY""# };
    let mut signals = Signals::listen()?;
    let paths = settings.catalog.clone();
    let sources = if paths.is_empty() { Files::from(catalog::sample()) } else { catalog::read(&paths)? };
    let files = CheckedFiles::new(sources.clone())?;
    let listener = server::bind(&settings).await?;

    let mut private = match args.database_url {
        Some(_) => None,
        None => Some(PrivatePostgres::start(args.data_dir, args.postgres_bin_dir.as_deref())?),
    };
    if let Some(private) = &private {
        settings.database_url = private.url();
    }
    if settings.token_secrets.is_empty() {
        settings.token_secrets.push(blake3::Hash::from(rand::random::<[u8; 32]>()).to_string());
    }
    let server = tokio::select! {
        server = Server::start_on(listener, settings, Some(files), RunMode::Dev) => server,
        () = signals.received() => return Ok(()),
    };
    let server = match &private {
        Some(private) => server.with_context(|| {
            format!("cannot start on the data in {} (another --data-dir starts afresh)", private.data_dir.display())
        })?,
        None => server?,
    };
    announce_console(&server)?;
    if let Some(key) = demo_key {
        let played = demo::play(&server.address().to_string(), key.as_deref()).await;
        played.context("the demo could not be played; it needs the sample catalog")?;
    }
    if let Some(private) = &private {
        say(format!("Postgres keeps its data in {}, and is at {}", private.data_dir.display(), private.url()))?;
    }
    let (now_millis, kept) = server.engine.read(|state, catalog| Ok((state.now_millis, catalog.kept.clone()))).await?;
    say(format!("The game's time is {}", show_time(now_millis)))?;
    if !kept.is_empty() {
        say(format!("Kept from earlier catalogs, until you delete that data: {}", joined(kept)))?;
    }
    announce(&server)?;
    let request = r#"{"player": {"account_id": "ada", "character_id": "ranger"}}"#;
    say(format!(
        "Try:\n  grpcurl -plaintext{header} -d '{request}' {} tallykeep.v1.ActionLimitService/ListUsage",
        server.address()
    ))?;

    let engine = server.engine.clone();
    tokio::select! {
        stopped = until_stopped(server, &mut signals) => stopped,
        Some(error) = OptionFuture::from(private.as_mut().map(PrivatePostgres::supervise)) => Err(error),
        // The sample is built in, and has no files to watch.
        never = publish_when_saved(&engine, &paths, sources), if !paths.is_empty() => match never {},
    }
}

/// Returns the secret of the key to play with, if there are keys.
fn prepare_for_demo(settings: &mut Settings) -> anyhow::Result<Option<String>> {
    ensure!(!settings.has_tls(), "--demo cannot be played over TLS");
    let key = settings.keys.values().find(|key| key.role == Role::Admin).map(|key| key.secret.clone());
    ensure!(key.is_some() || settings.keys.is_empty(), "--demo needs a key with the role admin, or no keys");
    // So that the top lists are there at the first look.
    settings.ranking_interval = settings.ranking_interval.min(Duration::from_secs(1));
    Ok(key)
}

struct PrivatePostgres {
    postgres: Postgres,
    data_dir: PathBuf,
}

impl PrivatePostgres {
    fn start(data_dir: Option<PathBuf>, bin_dir: Option<&Path>) -> anyhow::Result<Self> {
        let data_dir = data_dir.or_else(default_data_dir).context("there is no home folder; pass --data-dir")?;
        Ok(Self { postgres: Postgres::start(&data_dir, bin_dir, &[])?, data_dir })
    }

    fn url(&self) -> String {
        self.postgres.url("postgres")
    }

    /// Keeps it running, and returns only if that fails.
    async fn supervise(&mut self) -> anyhow::Error {
        loop {
            sleep(POLL).await;
            if self.postgres.has_exited() {
                tracing::warn!("Postgres has stopped; starting it again");
                if let Err(error) = tokio::task::block_in_place(|| self.postgres.restart()) {
                    return error;
                }
            }
        }
    }
}

async fn publish_when_saved(engine: &Engine, paths: &[PathBuf], mut published: Files) -> Infallible {
    let mut seen = Files::default();
    let mut last_read_error = String::new();
    loop {
        sleep(POLL).await;
        let files = match catalog::read(paths) {
            Ok(files) => files,
            Err(error) => {
                if error.to_string() != last_read_error {
                    tracing::error!("the live catalog stays as it is, because {error}");
                }
                last_read_error = error.to_string();
                continue;
            }
        };
        last_read_error.clear();
        // An editor may be halfway through saving, so the files must hold still for one poll.
        let before = std::mem::replace(&mut seen, files);
        if seen != before || seen == published {
            continue;
        }
        published = before;
        let publish = async { CheckedFiles::new(published.clone())?.publish(engine, RunMode::Dev).await };
        if let Err(error) = publish.await {
            tracing::error!("the live catalog stays as it is, because {}", explain(&error));
        }
    }
}
