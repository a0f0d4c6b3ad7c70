//! `tallykeep reshard`

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::RangedU64ValueParser;

use super::output::{Steps, inert, say};
use crate::engine::reshard::{self, Event, MAX_SHARDS, Outcome, Request};
use crate::{Settings, server};

#[derive(clap::Args)]
pub struct Args {
    /// How many shards it should have, from 1 to 128
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_SHARDS as u64))]
    shards: usize,
    /// The database, as the user that the replicas are. On Citus, the coordinator
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// A TOML file of settings, for its database_url and database_schema
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Go on though replicas are connected. Those that use this schema stop serving
    #[arg(long)]
    ignore_replicas: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let flags = Vec::from_iter(args.database_url.as_deref().map(|url| ("database_url", url)));
    let store = server::store_to_reshard(&Settings::load(args.config.as_deref(), &flags)?).await?;
    store.url_notices().iter().for_each(|notice| eprintln!("warning: database_url: {}", inert(notice)));
    let request = Request { shards: args.shards, ignores_replicas: args.ignore_replicas };
    let mut progress = None;
    let resharded = reshard::run(&store, request, |event| match event {
        Event::Began { what, steps } => progress = Some(Steps::begin(what, steps)),
        Event::Advanced { steps } => progress.iter().for_each(|progress| progress.advance(steps)),
    });
    let Outcome { accounts_moved, is_on_citus } = resharded.await.context("the reshard could not finish")?;
    drop(progress);
    let layout = format!("{} shard(s){}", args.shards, if is_on_citus { " on Citus" } else { "" });
    Ok(say(match accounts_moved {
        Some(accounts) => format!("Moved and verified {accounts} accounts. The database has {layout}."),
        None => format!("The database already has {layout}."),
    })?)
}
