//! `tallykeep catalog`

mod check;
mod publish;
mod pull;

use std::path::PathBuf;

use super::output::table;
use super::remote::Remote;
use crate::rules::show_time;
use crate::v1::{self, admin_service_client::AdminServiceClient};
use publish::{Action, Files};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what the files declare, or every error in them. Needs no server
    Check {
        /// Files or folders: TOML, or an Unreal DefaultGame.ini
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
    /// Show what publishing the files would change
    Diff(Files),
    /// Make the files the live catalog on every replica
    Publish(Files),
    /// Write out the files from which a version was published
    Pull(pull::Args),
    /// List the published versions, newest first
    History(Remote),
    /// Publish an earlier version again. Items added since are kept, retired
    Rollback {
        /// The version to return to, from `catalog history`
        version: i64,
        #[command(flatten)]
        write: publish::Write,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Check { paths } => check::run(&paths),
        Command::Diff(files) => publish::publish(files, Action::Compare).await,
        Command::Publish(files) => publish::publish(files, Action::Publish).await,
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
