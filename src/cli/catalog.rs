//! `tallykeep catalog`

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::output::{joined, lines, say, table};
use super::remote::Remote;
use crate::catalog::{self, Severity};
use crate::rules::catalog::Catalog;
use crate::rules::pieces::StaticPieces;
use crate::rules::show_time;
use crate::v1::{self, admin_service_client::AdminServiceClient};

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
    /// List the published versions, newest first
    History(Remote),
    /// Publish an earlier version again. Items added since are kept, retired
    Rollback {
        /// The version to return to, from `catalog history`
        version: i64,
        /// Why, for the history
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        remote: Remote,
    },
}

#[derive(clap::Args)]
pub struct Files {
    /// The whole catalog: files or folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Start this limit's counts again for everybody. Give it once for each
    #[arg(long, value_name = "TAG")]
    reset: Vec<String>,
    /// Why, for the history of a publish
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Check { paths } => check(&paths),
        Command::Diff(files) => publish(files, Action::Compare).await,
        Command::Publish(files) => publish(files, Action::Publish).await,
        Command::History(remote) => history(&remote).await,
        Command::Rollback { version, reason, remote } => {
            let request =
                v1::RollbackCatalogRequest { version, reason: reason.unwrap_or_default(), validate_only: false };
            let reply = AdminServiceClient::new(remote.connect().await?).rollback_catalog(request).await?.into_inner();
            report(&reply.errors, &reply.changes, reply.version, Action::Publish)
        }
    }
}

fn check(paths: &[PathBuf]) -> anyhow::Result<()> {
    let report = catalog::check(&catalog::read(paths)?);
    report.findings.iter().for_each(|finding| eprintln!("{finding}"));
    match report.catalog {
        Some(catalog) => Ok(summarize(&catalog)?),
        None => bail!(
            "the catalog has {} error(s)",
            report.findings.iter().filter(|it| it.severity == Severity::Error).count()
        ),
    }
}

fn summarize(catalog: &Catalog) -> std::io::Result<()> {
    let Catalog { limits, currencies, containers, items, vendors, offers, pieces, .. } = catalog;
    let duration =
        |millis: i64| humantime::format_duration(std::time::Duration::from_millis(millis.unsigned_abs())).to_string();
    let rows = limits
        .values()
        .map(|it| [it.tag.to_string(), it.max_uses.to_string(), it.schedule.to_string(), it.scope.to_string()]);
    table(["limit", "max uses", "resets", "scope"], rows)?;
    let cap = |cap: i64| if cap == i64::MAX { "none".to_owned() } else { cap.to_string() };
    table(
        ["currency", "cap", "scope"],
        currencies.iter().map(|(id, it)| [id.to_string(), cap(it.cap), it.scope.to_string()]),
    )?;
    let rows = containers.iter().filter(|_| !items.is_empty());
    let rows = rows.map(|(id, it)| {
        [id.to_string(), it.capacity.to_string(), format!("{:?}", it.kind).to_lowercase(), it.scope.to_string()]
    });
    table(["container", "slots", "kind", "scope"], rows)?;
    let rows = items.iter().map(|(id, it)| {
        [id.to_string(), if it.retired { format!("{} (retired)", it.name) } else { it.name.clone() }, names(&it.pieces)]
    });
    table(["item", "name", "pieces"], rows)?;
    let rows = pieces.iter().map(|(id, it)| {
        let traits = [
            it.hidden.then(|| "hidden".to_owned()),
            it.temporary.then(|| "temporary".to_owned()),
            it.lasts_millis.map(duration),
        ];
        [id.to_string(), joined(it.fields.keys()), joined(traits.into_iter().flatten())]
    });
    table(["custom piece", "fields", "traits"], rows)?;
    table(["vendor", "buyback"], vendors.iter().map(|(id, it)| [id.to_string(), duration(it.buyback_millis)]))?;
    let rows =
        offers.iter().map(|(id, it)| [id.to_string(), it.cost.to_string(), it.grants.to_string(), joined(&it.limits)]);
    table(["offer", "costs", "grants", "limits"], rows)?;
    say(format!(
        "OK: {} limits, {} currencies, {} items, {} offers",
        limits.len(),
        currencies.len(),
        items.len(),
        offers.len()
    ))
}

/// A definition's pieces by name, with the maximum of those that have one.
fn names(pieces: &StaticPieces) -> String {
    let all = serde_json::json!(pieces);
    let present = all.as_object().into_iter().flatten().filter(|(name, piece)| !piece.is_null() && *name != "custom");
    let built_in =
        present.map(|(name, piece)| piece.get("max").map_or_else(|| name.clone(), |max| format!("{name} {max}")));
    joined(built_in.chain(pieces.custom.keys().map(ToString::to_string)))
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Compare,
    Publish,
}

async fn publish(files: Files, action: Action) -> anyhow::Result<()> {
    let sources = catalog::read(&files.paths)?;
    let request = v1::PublishCatalogRequest {
        files: sources.into_iter().map(|source| v1::CatalogFile { name: source.name, content: source.bytes }).collect(),
        reset_action_tags: files.reset,
        reason: files.reason.unwrap_or_default(),
        validate_only: action == Action::Compare,
    };
    let reply = AdminServiceClient::new(files.remote.connect().await?).publish_catalog(request).await?.into_inner();
    reply.warnings.iter().for_each(|warning| eprintln!("{}", lines(warning)));
    report(&reply.errors, &reply.changes, reply.version, action)
}

fn report(errors: &[String], changes: &[String], version: i64, action: Action) -> anyhow::Result<()> {
    ensure!(errors.is_empty(), "this catalog cannot go live, and version {version} stays:\n{}", errors.join("\n"));
    changes.iter().try_for_each(say)?;
    Ok(say(match action {
        _ if changes.is_empty() => format!("No changes from version {version}, which is live."),
        Action::Compare => format!("Compared with version {version}. Nothing was published."),
        Action::Publish => format!("Version {version} is live."),
    })?)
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
