//! `tallykeep audit`

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::output::{inert, progress, say};
use crate::engine::audit::{self, Event};
use crate::{Settings, server};

/// Where there is no terminal, progress is a line for this many accounts.
const ACCOUNTS_PER_LINE: u64 = 100_000;

#[derive(clap::Args)]
pub struct Args {
    /// The database, which may be a standby. It is only read
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// A TOML file of settings, for its database_url and database_schema
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let flags = Vec::from_iter(args.database_url.as_deref().map(|url| ("database_url", url)));
    let store = server::store_to_audit(&Settings::load(args.config.as_deref(), &flags)?)?;
    store.url_notices().iter().for_each(|notice| eprintln!("warning: database_url: {}", inert(notice)));
    let bar = progress("accounts checked:", None);
    let (mut total_entries, mut findings) = (0, 0u64);
    let audited = audit::run(&store, |event| match event {
        Event::Checked { accounts, entries } => {
            total_entries += entries;
            bar.inc(accounts);
            if bar.is_hidden() && accounts > 0 && bar.position().is_multiple_of(ACCOUNTS_PER_LINE) {
                eprintln!("accounts checked: {}", bar.position());
            }
        }
        Event::Skipped(what) => bar.suspend(|| eprintln!("not checked: {what}")),
        Event::Finding(finding) => {
            findings += 1;
            bar.suspend(|| drop(say(inert(&finding))));
        }
    });
    audited.await.context("the audit could not finish")?;
    let summary = format!("{} accounts and {total_entries} journal entries", bar.position());
    bar.finish_and_clear();
    ensure!(findings == 0, "{findings} finding(s) in {summary}");
    Ok(say(format!("No findings in {summary}."))?)
}
