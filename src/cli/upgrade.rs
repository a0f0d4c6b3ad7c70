//! `tallykeep upgrade`

use super::output::say;
use super::remote::Remote;
use crate::v1::{self, admin_service_client::AdminServiceClient};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether an older release may still use the database
    Status(Remote),
    /// Lock older releases out for good, and allow what they would get wrong. Stop their replicas first
    Finish {
        /// Why, for the staff log
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
        #[command(flatten)]
        remote: Remote,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let outcome = match command {
        Command::Status(remote) => status(&remote).await?,
        Command::Finish { reason, remote } => finish(&remote, reason).await?,
    };
    Ok(say(outcome)?)
}

async fn status(remote: &Remote) -> anyhow::Result<&'static str> {
    let mut client = AdminServiceClient::new(remote.connect().await?);
    if client.get_upgrade_status(v1::GetUpgradeStatusRequest {}).await?.get_ref().finished {
        return Ok("The upgrade is finished.");
    }
    Ok("The upgrade is not finished, so you can still return to the older release.\n\
        Once none of its replicas is left, run `tallykeep upgrade finish`.")
}

async fn finish(remote: &Remote, reason: String) -> anyhow::Result<&'static str> {
    let mut client = AdminServiceClient::new(remote.connect().await?);
    if client.finish_upgrade(v1::FinishUpgradeRequest { reason }).await?.get_ref().already_finished {
        return Ok("The upgrade was already finished.");
    }
    Ok("The upgrade is finished. Older releases can no longer use this database.")
}
