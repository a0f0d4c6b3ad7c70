//! `tallykeep catalog diff`, `publish` and `rollback`

use std::path::PathBuf;

use anyhow::{Context, ensure};

use crate::calling::{Code, Connection, Status, as_publish_reply, leaves_doubt};
use crate::catalog;
use crate::cli::output::{inert_lines, say};
use crate::cli::remote::Remote;
use crate::client::new_request_id;
use crate::v1::{self, admin_service_client::AdminServiceClient};

#[derive(clap::Args)]
pub struct FileArgs {
    /// The whole catalog: files or folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Start this limit's counts again for everybody. Give it once for each
    #[arg(long, value_name = "TAG")]
    reset: Vec<String>,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(clap::Args)]
pub struct WriteArgs {
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    /// Change nothing unless this version is live
    #[arg(long, value_name = "VERSION")]
    expected_version: Option<i64>,
    /// Makes it safe to run again: a repeat publishes and resets nothing [default: a new one]
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl WriteArgs {
    /// Empty while a replica of the first release, which would ignore it, may get the request.
    async fn request_id(&self, client: &mut AdminServiceClient<Connection>) -> anyhow::Result<String> {
        if let Some(given) = &self.request_id {
            return Ok(given.clone());
        }
        match client.get_upgrade_status(v1::GetUpgradeStatusRequest {}).await {
            Ok(status) if status.get_ref().finished => return Ok(new_request_id()),
            Err(status) if status.code() != Code::Unimplemented => return Err(status.into()),
            _ => {}
        }
        eprintln!(
            "notice: until `tallykeep upgrade finish`, a publish has no request id; if it fails, look at `tallykeep catalog history` before you repeat it"
        );
        Ok(String::new())
    }
}

impl FileArgs {
    fn request(&self) -> anyhow::Result<v1::PublishCatalogRequest> {
        let files = catalog::read(&self.paths)?;
        catalog::by_cause(&files.notices()).iter().for_each(|notice| eprintln!("{notice}"));
        Ok(v1::PublishCatalogRequest {
            files: files.sources.into_iter().map(|it| v1::CatalogFile { name: it.name, content: it.bytes }).collect(),
            reset_action_tags: self.reset.clone(),
            reason: self.write.reason.clone().unwrap_or_default(),
            expected_version: self.write.expected_version.unwrap_or(0),
            ..Default::default()
        })
    }
}

pub async fn diff(files: FileArgs, ungrouped: bool) -> anyhow::Result<()> {
    let mut request = v1::PublishCatalogRequest { validate_only: true, ungrouped, ..files.request()? };
    let mut client = AdminServiceClient::new(files.write.remote.connect().await?);
    let mut all = client.publish_catalog(request.clone()).await?.into_inner();
    while !all.next_page_token.is_empty() {
        request.page_token = all.next_page_token;
        let page = client.publish_catalog(request.clone()).await?.into_inner();
        ensure!(page.version == all.version, "version {} was published meanwhile; run this again", page.version);
        // The last line only said how many were left.
        all.changes.pop();
        all.changes.extend(page.changes);
        all.next_page_token = page.next_page_token;
    }
    report(&all, &format!("Compared with version {}. Nothing was published.", all.version))
}

pub async fn publish(files: FileArgs) -> anyhow::Result<()> {
    let request = files.request()?;
    let mut client = AdminServiceClient::new(files.write.remote.connect().await?);
    let request_id = files.write.request_id(&mut client).await?;
    let request = v1::PublishCatalogRequest { request_id: request_id.clone(), ..request };
    let reply = with_advice(client.publish_catalog(request).await, &request_id)?.into_inner();
    report(&reply, &format!("Version {} is live.", reply.version))
}

pub async fn roll_back(version: i64, write: WriteArgs) -> anyhow::Result<()> {
    let mut client = AdminServiceClient::new(write.remote.connect().await?);
    let request_id = write.request_id(&mut client).await?;
    let request = v1::RollbackCatalogRequest {
        version,
        reason: write.reason.unwrap_or_default(),
        validate_only: false,
        request_id: request_id.clone(),
        expected_version: write.expected_version.unwrap_or(0),
    };
    let reply = as_publish_reply(with_advice(client.rollback_catalog(request).await, &request_id)?.into_inner());
    report(&reply, &format!("Version {} is live.", reply.version))
}

fn with_advice<T>(reply: Result<T, Status>, request_id: &str) -> anyhow::Result<T> {
    match reply {
        Err(status) if leaves_doubt(&status) && !request_id.is_empty() => Err(status).with_context(|| {
            format!("it may or may not be live; to be sure, run this again with --request-id {request_id}")
        }),
        reply => Ok(reply?),
    }
}

/// `conclusion` is for a reply that has changes.
fn report(reply: &v1::PublishCatalogResponse, conclusion: &str) -> anyhow::Result<()> {
    let v1::PublishCatalogResponse { version, errors, changes, warnings, .. } = reply;
    warnings.iter().for_each(|warning| eprintln!("{}", inert_lines(warning)));
    ensure!(errors.is_empty(), "this catalog cannot go live, and version {version} stays:\n{}", errors.join("\n"));
    changes.iter().try_for_each(say)?;
    if reply.replayed {
        say(format!("This request was made before, and left version {version} live. Nothing was done now."))?;
    } else if changes.is_empty() {
        say(format!("No changes from version {version}, which is live."))?;
    } else {
        say(conclusion)?;
    }
    Ok(())
}
