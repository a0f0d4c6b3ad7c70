//! The command line, a file to a subcommand.

#[cfg(feature = "server")]
mod audit;
mod bench;
mod catalog;
#[cfg(feature = "server")]
mod demo;
#[cfg(feature = "server")]
mod dev;
mod economy;
mod export;
mod feed;
mod health;
mod import;
mod init;
mod inspect;
mod output;
#[cfg(feature = "server")]
pub(crate) mod postgres;
mod remote;
#[cfg(feature = "server")]
mod reshard;
#[cfg(feature = "server")]
mod serve;
mod upgrade;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Action limits, items and currency for game servers, on Postgres.
#[derive(Parser)]
#[command(name = "tallykeep", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run on a private Postgres, with the test clock on
    #[cfg(feature = "server")]
    Dev(dev::Args),
    /// Run on your Postgres
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// Write the sample catalog and settings, to start from
    Init(init::Args),
    /// Check catalog files, or change the live catalog
    #[command(subcommand)]
    Catalog(catalog::Command),
    /// Bring players in, from tables or from an export. Needs a server or admin key
    Import(import::Args),
    /// Write accounts out as JSON, which `import --accounts` reads. Needs a support or admin key
    Export(export::Args),
    /// Finish an upgrade from an older release. Needs an admin key
    #[command(subcommand)]
    Upgrade(upgrade::Command),
    /// Show a player's limits, items, balances and latest history. Needs a support or admin key
    Inspect(inspect::Args),
    /// Show supply, sources and sinks, top accounts and the staff log. Needs an analyst, support or admin key
    Economy(economy::Args),
    /// Write every movement of every account as JSON Lines. Needs an analyst, support or admin key
    Feed(feed::Args),
    /// Check a live database's state against its journal
    #[cfg(feature = "server")]
    Audit(audit::Args),
    /// Spread a database's accounts over another number of shards. Stop the replicas first
    #[cfg(feature = "server")]
    Reshard(reshard::Args),
    /// Measure a server over real gRPC. This writes to accounts named bench-*
    Bench(bench::Args),
    /// Print an OpenAPI description of the HTTP/JSON interface. Needs no server
    Openapi,
    /// Exit with 0 if a server is ready: its database is up, and takes writes
    Health(remote::Remote),
}

/// The `tallykeep` program. It is not part of the library's interface.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let must_run_to_its_end = matches!(command, Command::Import(_) | Command::Bench(_));
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output has seen enough.
        Err(error) if is_broken_pipe(&error) && !must_run_to_its_end => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", output::inert_lines(&output::explain(&error)));
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe)
}

fn run(command: Command) -> anyhow::Result<()> {
    // The other commands are clients. On one thread, `bench` leaves more of the machine to the server.
    let mut runtime = match command {
        #[cfg(feature = "server")]
        Command::Dev(_) | Command::Serve(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    runtime.enable_all().build()?.block_on(async {
        match command {
            #[cfg(feature = "server")]
            Command::Dev(args) => dev::run(args).await,
            #[cfg(feature = "server")]
            Command::Serve(args) => serve::run(args).await,
            Command::Init(args) => init::run(&args),
            Command::Catalog(command) => catalog::run(command).await,
            Command::Import(args) => import::run(args).await,
            Command::Export(args) => export::run(args).await,
            Command::Upgrade(command) => upgrade::run(command).await,
            Command::Inspect(args) => inspect::run(args).await,
            Command::Economy(args) => economy::run(args).await,
            Command::Feed(args) => feed::run(args).await,
            #[cfg(feature = "server")]
            Command::Audit(args) => audit::run(args).await,
            #[cfg(feature = "server")]
            Command::Reshard(args) => reshard::run(args).await,
            Command::Bench(args) => bench::run(args).await,
            Command::Openapi => Ok(output::say(format!("{:#}", crate::proto::openapi::document()?))?),
            Command::Health(remote) => health::run(&remote).await,
        }
    })
}
