//! `tallykeep upgrade`

use super::output::say;
use super::remote::Remote;
use crate::v1::{self, admin_service_client::AdminServiceClient};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether an older release may still use the database
    Status(Remote),
    /// Lock older releases out for good, and allow what they would get wrong. Stop their replicas first
    Finish(Remote),
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (Command::Status(remote) | Command::Finish(remote)) = &command;
    let mut client = AdminServiceClient::new(remote.connect().await?);
    let outcome = match command {
        Command::Status(_) if client.get_upgrade_status(v1::GetUpgradeStatusRequest {}).await?.get_ref().finished => {
            "The upgrade is finished."
        }
        Command::Status(_) => {
            "The upgrade is not finished, so you can still return to the older release.\n\
             Once none of its replicas is left, run `tallykeep upgrade finish`."
        }
        Command::Finish(_) if client.finish_upgrade(v1::FinishUpgradeRequest {}).await?.get_ref().already_finished => {
            "The upgrade was already finished."
        }
        Command::Finish(_) => "The upgrade is finished. Older releases can no longer use this database.",
    };
    Ok(say(outcome)?)
}
