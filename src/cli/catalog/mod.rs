//! `tallykeep catalog`

mod check;
mod odds;
mod publish;
mod pull;

use std::path::PathBuf;

use super::output::{say, table};
use super::remote::Remote;
use crate::rules::show_time;
use crate::v1::{self, admin_service_client::AdminServiceClient};
use publish::FileArgs;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Sum up what the files declare, or list their errors by cause. Needs no server
    Check {
        /// Files or folders: TOML, CSV, TSV, xlsx, or an Unreal DefaultGame.ini
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// List every finding, and every key of every entry as it was understood
        #[arg(long)]
        all: bool,
    },
    /// Show the odds of loot, of enhancing and of rolled stats
    Odds(odds::Args),
    /// Print a JSON Schema of the TOML files, for editors' completion
    Schema,
    /// Show what publishing the files would change
    Diff {
        #[command(flatten)]
        files: FileArgs,
        /// Give every change a line of its own, even one that is made to many entries
        #[arg(long)]
        all: bool,
    },
    /// Make the files the live catalog on every replica
    Publish(FileArgs),
    /// Write out the files from which a version was published
    Pull(pull::Args),
    /// List the published versions, newest first
    History(Remote),
    /// Publish an earlier version again. Items added since are kept, retired
    Rollback {
        /// The version to return to, from `catalog history`
        version: i64,
        #[command(flatten)]
        write: publish::WriteArgs,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Check { paths, all } => check::run(&paths, all),
        Command::Odds(args) => odds::run(args).await,
        Command::Schema => Ok(say(crate::catalog::SCHEMA)?),
        Command::Diff { files, all } => publish::diff(files, all).await,
        Command::Publish(files) => publish::publish(files).await,
        Command::Pull(args) => pull::run(args).await,
        Command::History(remote) => history(&remote).await,
        Command::Rollback { version, write } => publish::roll_back(version, write).await,
    }
}

async fn history(remote: &Remote) -> anyhow::Result<()> {
    let mut client = AdminServiceClient::new(remote.connect().await?);
    let (mut versions, mut page_token) = (Vec::new(), String::new());
    loop {
        let page = client
            .list_catalog_versions(v1::ListCatalogVersionsRequest { page_size: 1000, page_token })
            .await?
            .into_inner();
        versions.extend(page.versions);
        page_token = page.next_page_token;
        if page_token.is_empty() {
            break;
        }
    }
    let rows =
        versions.into_iter().map(|it| [it.version.to_string(), show_time(it.time_unix_millis), it.caller, it.reason]);
    Ok(table(["version", "published", "by", "reason"], rows)?)
}
