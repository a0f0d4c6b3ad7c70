//! `tallykeep export`

use std::io::{self, Write};

use anyhow::ensure;

use super::output::inert_json;
use super::remote::Remote;
use crate::calling::{self, Connection, IntoRequest};
use crate::rules::quoted;
use crate::v1::{self, support_service_client::SupportServiceClient};

#[derive(clap::Args)]
pub struct Args {
    /// The accounts' ids. Each gets a line of JSON on standard output
    #[arg(value_name = "ACCOUNT", required = true)]
    accounts: Vec<String>,
    /// Add each account's history, as for a data request. An import passes over it
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let connection = args.remote.connect().await?;
    for account in &args.accounts {
        // What items only show of their definitions is the catalog's, not the player's.
        let request = calling::without_static_data(v1::ExportAccountRequest { account_id: account.clone() });
        let mut export = fetch(&connection, request, if args.history { usize::MAX } else { 0 }).await?.account;
        // The first release leaves it out.
        export.account_id = account.clone();
        ensure!(export.sequence > 0, "nothing was ever written to the account {}", quoted(account));
        let json = calling::to_json("ExportAccountResponse", &export)?;
        writeln!(io::stdout(), "{}", inert_json(&json.to_string()))?;
    }
    Ok(())
}

/// An account's state with up to this many of its latest transactions, as one message.
pub async fn fetch(
    connection: &Connection,
    request: impl IntoRequest<v1::ExportAccountRequest>,
    transactions: usize,
) -> anyhow::Result<calling::Export> {
    let mut client = SupportServiceClient::new(connection.clone()).max_decoding_message_size(usize::MAX);
    Ok(calling::join_export(client.export_account(request).await?.into_inner(), transactions).await?)
}
