//! `tallykeep import`
//!
//! It reads the files (`table`, `rows`, `exports`), makes a `plan` of each account and tries that on the
//! game's own rules, asks the `server` what stands in the way, sends what is left, and reads the `totals` back.

mod exports;
mod id_map;
mod importer;
mod line;
mod plan;
mod problems;
mod rows;
mod table;
mod tables;
mod totals;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use jiff::tz::TimeZone;

use super::output::say;
use super::remote::Remote;
use crate::rules::import::List;
use crate::rules::request::check_reason;
use crate::rules::{AccountId, quoted};
use exports::Exports;
use id_map::IdMap;
use importer::Importer;
use plan::{Mixing, Plan, Planner};
use problems::{InputFiles, Problems};
use tables::Tables;

/// Of the accounts that are not whole.
const MOST_NAMED: usize = 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("tables").multiple(true))]
#[command(group = clap::ArgGroup::new("input").multiple(true).required(true))]
pub struct Args {
    /// A table of account_id, character_id, definition_id, count, container_id, slot, external_id, enhance_level,
    /// enhance_failures, durability, durability_max, bound, expires, stat.ID, gem.N and custom.PIECE.FIELD
    #[arg(long, value_name = "FILE", groups = ["tables", "input"])]
    items: Option<PathBuf>,
    /// A table of account_id, character_id, currency_id and amount
    #[arg(long, value_name = "FILE", groups = ["tables", "input"])]
    balances: Option<PathBuf>,
    /// A table of account_id, character_id, action_tag and used_count
    #[arg(long, value_name = "FILE", groups = ["tables", "input"])]
    usages: Option<PathBuf>,
    /// A table of account_id, character_id, container_id and capacity, for enlarged containers
    #[arg(long, value_name = "FILE", groups = ["tables", "input"])]
    containers: Option<PathBuf>,
    /// What `tallykeep export` wrote
    #[arg(long, value_name = "FILE", group = "input", conflicts_with = "tables")]
    accounts: Option<PathBuf>,
    /// Import the one account of --accounts under this id
    #[arg(long = "as", value_name = "ACCOUNT", requires = "accounts", conflicts_with = "tables")]
    new_account: Option<String>,
    /// Write each item's external_id and new item_id to this CSV file
    #[arg(long, value_name = "FILE")]
    id_map: Option<PathBuf>,
    /// Check everything, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Add to characters that already have items, currency or counts
    #[arg(long)]
    merge: bool,
    /// Pass over a column of this name. Give it once for each
    #[arg(long, value_name = "NAME")]
    ignore_column: Vec<String>,
    /// For times that name no offset, like UTC or Europe/Berlin
    #[arg(long, value_name = "ZONE", value_parser = |name: &str| TimeZone::get(name))]
    time_zone: Option<TimeZone>,
    /// Why, for the journal
    #[arg(long, default_value = "import")]
    reason: String,
    /// List every error, and every account that is not whole
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Args {
    fn tables(&self) -> impl Iterator<Item = (List, &PathBuf)> {
        let paths = [&self.items, &self.balances, &self.usages, &self.containers];
        let lists = [List::Items, List::Balances, List::Usages, List::Containers];
        lists.into_iter().zip(paths).filter_map(|(list, path)| Some((list, path.as_ref()?)))
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    check_reason(&args.reason)?;
    let new_account = args.new_account.as_deref().map(|id| AccountId::parse("--as", id)).transpose()?;
    let inputs = Vec::from_iter(args.tables().map(|(_, path)| path).chain(&args.accounts));
    let id_map = args.id_map.as_deref().map(|path| IdMap::prepare(path, &inputs)).transpose()?;
    let mixing = if args.merge { Mixing::Merge } else { Mixing::Refuse };
    let importer = Importer::new(args.remote.connect().await?, &args.reason);
    let (catalog, now_millis) = importer.catalog_and_time().await?;

    let (planner, mut problems) = (Planner { catalog: &catalog, now_millis, mixing }, Problems::default());
    let (source, mut plans): (Box<dyn InputFiles>, _) = match &args.accounts {
        Some(path) => {
            let (exports, plans) = Exports::read(path, new_account, &planner, &mut problems)?;
            (Box::new(exports), plans)
        }
        None => {
            let tables = Tables::read(&args, &catalog, &mut problems)?;
            let plans = tables.plan(&planner, &mut problems);
            (Box::new(tables), plans)
        }
    };
    // An account with a wrong row has no plan, and the others can still be asked about.
    importer.survey(&mut plans, &*source, &mut problems).await.context("nothing was written")?;
    drop(source);
    problems.report(args.all)?;
    ensure!(!plans.is_empty(), "the files hold no rows to import");

    let (whole, begun) = (count(&plans, Plan::is_whole), count(&plans, Plan::is_half_done));
    say(format!(
        "Checked {} account(s): {whole} imported before, {begun} in part, {} new.",
        plans.len(),
        plans.len() - whole - begun
    ))?;
    if args.dry_run {
        name_accounts(plans.iter().filter(|plan| plan.is_half_done()), args.all)?;
        totals::show_files(&plans, now_millis)?;
        return Ok(say("Nothing was written, since this is a dry run.")?);
    }
    let sent = importer.send(&mut plans).await;
    if let Some(id_map) = id_map {
        id_map.write(&plans)?;
    }
    conclude(&importer, &plans, sent, args.all).await
}

fn count(plans: &[Plan], is_counted: fn(&Plan) -> bool) -> usize {
    plans.iter().filter(|plan| is_counted(plan)).count()
}

async fn conclude(
    importer: &Importer,
    plans: &[Plan],
    sent: anyhow::Result<()>,
    lists_all: bool,
) -> anyhow::Result<()> {
    let unfinished = plans.len() - count(plans, Plan::is_whole);
    // Those that were begun come first: their players would find only some of their things.
    let untouched = plans.iter().filter(|plan| !plan.is_whole() && !plan.is_half_done());
    name_accounts(plans.iter().filter(|plan| plan.is_half_done()).chain(untouched), lists_all)?;
    let advice = format!("{unfinished} account(s) are not whole; run this again with the same files to go on");
    sent.context(advice.clone())?;
    totals::read_back(importer, plans).await?;
    if unfinished > 0 {
        bail!(advice);
    }
    Ok(say(format!("All {} account(s) are whole.", plans.len()))?)
}

fn name_accounts<'a>(plans: impl Iterator<Item = &'a Plan>, lists_all: bool) -> std::io::Result<()> {
    let plans = Vec::from_iter(plans);
    let named = if lists_all { plans.len() } else { plans.len().min(MOST_NAMED) };
    for plan in &plans[..named] {
        let (account, done, parts) = (quoted(plan.account.as_str()), plan.parts_done(), plan.parts.len());
        let why = plan.failure.as_ref().map(|failure| format!(": {failure}")).unwrap_or_default();
        say(format!("Not whole: {account} has {done} of {parts} part(s){why}"))?;
    }
    if named < plans.len() {
        say(format!("and {} more, which --all lists", plans.len() - named))?;
    }
    Ok(())
}
