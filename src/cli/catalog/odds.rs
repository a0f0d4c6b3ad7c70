//! `tallykeep catalog odds`

use std::io;
use std::path::PathBuf;

use anyhow::bail;

use super::pull;
use crate::catalog;
use crate::cli::output::{self, joined, say};
use crate::cli::remote::Remote;
use crate::messages::render::{odds_of_item, odds_of_table};
use crate::rules::catalog::Catalog;
use crate::rules::odds::{figure, percent};
use crate::rules::{Decimal, Name};
use crate::sheet::writing::inert_cell;
use crate::v1;

#[derive(clap::Args)]
pub struct Args {
    /// The catalog's files or folders. With none, it asks the server, which takes a designer or admin key
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this loot table. Give it once for each
    #[arg(long, value_name = "ID")]
    loot: Vec<String>,
    /// Only this item. Give it once for each
    #[arg(long, value_name = "ID")]
    item: Vec<String>,
    /// A published version, from `catalog history` [default: the live one]
    #[arg(long, conflicts_with = "paths")]
    version: Option<i64>,
    /// Print CSV, with chances from 0 to 1 and all of their digits
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    remote: Remote,
}

const HEADINGS: [&str; 9] =
    ["id", "part", "what", "amount", "chance", "chance_with_pity", "average", "average_with_pity", "notes"];

/// A loot table or an item.
struct Subject {
    /// Like `loot.boss`.
    id: String,
    odds: v1::GetOddsResponse,
}

/// Its figures are as `GetOdds` has them, and empty where they do not apply.
#[derive(Default)]
struct Row {
    part: String,
    what: String,
    amount: String,
    chance: String,
    chance_with_pity: String,
    average: String,
    average_with_pity: String,
    notes: String,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let report = if args.paths.is_empty() {
        catalog::check(&pull::fetch(&args.remote, args.version).await?.1)
    } else {
        catalog::read(&args.paths)?.check()
    };
    let Some(catalog) = &report.catalog else {
        bail!("the catalog has errors:\n{}", report.errors_by_cause().join("\n"))
    };
    let subjects = subjects(&args, catalog)?;
    if args.csv { print_csv(&subjects) } else { print_tables(&subjects) }
}

fn print_csv(subjects: &[Subject]) -> anyhow::Result<()> {
    let mut csv = csv::Writer::from_writer(io::stdout());
    csv.write_record(HEADINGS)?;
    for Subject { id, odds } in subjects {
        for row in rows(odds) {
            csv.write_record(row.for_csv(id))?;
        }
    }
    Ok(csv.flush()?)
}

fn print_tables(subjects: &[Subject]) -> anyhow::Result<()> {
    if subjects.is_empty() {
        say("Nothing in this catalog is left to chance.")?;
    }
    for Subject { id, odds } in subjects {
        output::table(HEADINGS, rows(odds).into_iter().map(|row| row.for_people(id)))?;
    }
    Ok(())
}

fn subjects(args: &Args, catalog: &Catalog) -> anyhow::Result<Vec<Subject>> {
    let named = |ids: &[String]| Vec::from_iter(ids.iter().map(|id| Name::trusted(id)));
    let (mut tables, mut items) = (named(&args.loot), named(&args.item));
    if tables.is_empty() && items.is_empty() {
        tables.extend(catalog.loot.keys().cloned());
        let rolled = catalog.items.iter().filter(|(_, it)| it.pieces.enhance.is_some() || it.pieces.has_rolls());
        items.extend(rolled.map(|(id, _)| id.clone()));
    }
    let mut subjects = Vec::new();
    for id in tables {
        subjects.push(Subject { id: format!("loot.{id}"), odds: odds_of_table(&id, catalog)? });
    }
    for id in items {
        subjects.push(Subject { id: format!("items.{id}"), odds: odds_of_item(&id, catalog)? });
    }
    Ok(subjects)
}

fn rows(odds: &v1::GetOddsResponse) -> Vec<Row> {
    let mut rows = Vec::from_iter(odds.drops.iter().map(of_drop));
    for table in &odds.tables {
        for (number, entry) in (1..).zip(&table.entries) {
            add_entry(&mut rows, format!("{} entry {number}", table.loot_id), entry);
        }
    }
    rows.extend(odds.enhance.iter().map(of_level));
    rows.extend(odds.stats.iter().map(of_stat));
    rows
}

fn id_of(range: &v1::AmountRange) -> String {
    format!("{}{}{}", range.currency_id, range.definition_id, range.action_tag)
}

fn span<T: PartialEq + ToString>(min: T, max: T) -> String {
    if min == max { min.to_string() } else { format!("{}..{}", min.to_string(), max.to_string()) }
}

fn of_drop(odds: &v1::DropOdds) -> Row {
    let v1::DropOdds { amount, chance, average, average_with_pity } = odds.clone();
    let range = amount.unwrap_or_default();
    let (what, amount) = (id_of(&range), span(range.min, range.max));
    Row { part: "drop".into(), what, amount, chance, average, average_with_pity, ..Row::default() }
}

/// With a row for each draw on which its chance is raised.
fn add_entry(rows: &mut Vec<Row>, part: String, entry: &v1::EntryOdds) {
    let v1::EntryOdds { chance, chance_with_pity, average, average_with_pity, .. } = entry.clone();
    let mut gives = Vec::from_iter(entry.grants.iter().map(|it| format!("{} {}", span(it.min, it.max), id_of(it))));
    gives.extend((!entry.loot_id.is_empty()).then(|| format!("loot {}", entry.loot_id)));
    let what = if gives.is_empty() { "nothing".to_owned() } else { gives.join(" + ") };
    let notes = if entry.certain_by > 0 { format!("certain by draw {}", entry.certain_by) } else { String::new() };
    rows.push(Row {
        part: part.clone(),
        what: what.clone(),
        chance,
        chance_with_pity,
        average,
        average_with_pity,
        notes,
        ..Row::default()
    });
    for (draw, chance) in (entry.rises_from..entry.certain_by).zip(&entry.rising_chances) {
        let (chance_with_pity, notes) = (chance.clone(), format!("on draw {draw}"));
        rows.push(Row { part: part.clone(), what: what.clone(), chance_with_pity, notes, ..Row::default() });
    }
}

fn of_level(odds: &v1::EnhanceOdds) -> Row {
    let v1::EnhanceOdds { level, terms, chance, chance_with_pity, certain_by } = odds.clone();
    let (terms, mut notes) = (terms.unwrap_or_default(), Vec::new());
    let ppm = |ppm: i32| format!("{}%", Decimal::new(ppm.into(), 4));
    match terms.on_failure() {
        v1::EnhanceOutcome::Dropped => notes.push("a failure drops a level".to_owned()),
        v1::EnhanceOutcome::Destroyed => notes.push("a failure destroys it".to_owned()),
        _ => {}
    }
    if terms.protectable {
        notes.push("can be protected".to_owned());
    }
    if terms.chance_per_failure_ppm > 0 {
        notes.push(format!("{} more for each failure", ppm(terms.chance_per_failure_ppm)));
    }
    if certain_by > 1 {
        notes.push(format!("certain by attempt {certain_by}"));
    }
    for v1::Booster { most, chance_ppm } in terms.boosters {
        let v1::Quantity { currency_id, definition_id, amount } = most.unwrap_or_default();
        notes.push(format!("{} more for each of up to {amount} {currency_id}{definition_id}", ppm(chance_ppm)));
    }
    Row {
        part: "enhance".into(),
        what: format!("level {level}"),
        chance,
        chance_with_pity,
        notes: joined(notes),
        ..Row::default()
    }
}

fn of_stat(odds: &v1::StatOdds) -> Row {
    let v1::StatRange { stat_id, min, max, decimals, .. } = odds.range.clone().unwrap_or_default();
    let [min, max] = [min, max].map(|value| Decimal::new(value, decimals.unsigned_abs()));
    Row { part: "stat".into(), what: stat_id, amount: span(min, max), chance: odds.chance.clone(), ..Row::default() }
}

impl Row {
    fn for_csv(self, id: &str) -> [String; 9] {
        let Self { part, what, amount, chance, chance_with_pity, average, average_with_pity, notes } = self;
        let [id, part, what, amount, notes] = [id, &part, &what, &amount, &notes].map(inert_cell);
        [id, part, what, amount, chance, chance_with_pity, average, average_with_pity, notes]
    }

    fn for_people(self, id: &str) -> [String; 9] {
        let Self { part, what, amount, chance, chance_with_pity, average, average_with_pity, notes } = self;
        let [chance, chance_with_pity] =
            [chance, chance_with_pity].map(|it| it.parse().map(percent).unwrap_or_default());
        let short = |number: String| number.parse().map(|number| figure(number, 6)).unwrap_or_default();
        [id.to_owned(), part, what, amount, chance, chance_with_pity, short(average), short(average_with_pity), notes]
    }
}
