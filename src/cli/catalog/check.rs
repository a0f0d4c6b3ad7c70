//! `tallykeep catalog check`

use std::path::PathBuf;

use anyhow::bail;
use itertools::Itertools;

use crate::catalog;
use crate::cli::output::{self, joined, say};
use crate::rules::catalog::Catalog;
use crate::rules::catalog_keys::sections;
use crate::rules::limits::{Limit, Renewal};
use crate::rules::pieces::StaticPieces;

/// A longer table shows only its first few rows.
const MOST_ROWS: usize = 40;
const FIRST_ROWS: usize = 5;

pub fn run(paths: &[PathBuf], lists_all: bool) -> anyhow::Result<()> {
    let report = catalog::read(paths)?.check();
    if lists_all {
        report.findings.iter().for_each(|finding| eprintln!("{finding}"));
    } else {
        report.warnings_by_cause().iter().chain(&report.errors_by_cause()).for_each(|line| eprintln!("{line}"));
    }
    let Some(catalog) = &report.catalog else {
        let (errors, causes) = (report.errors().count(), catalog::count_causes(report.errors()));
        if errors > causes && !lists_all {
            bail!("the catalog has {errors} error(s), of {causes} cause(s); --all lists each");
        }
        bail!("the catalog has {errors} error(s)");
    };
    if lists_all {
        list_keys(catalog)?
    } else {
        summarize(catalog)?
    }
    let Catalog { limits, currencies, items, offers, .. } = catalog;
    let (limits, currencies, items, offers) = (limits.len(), currencies.len(), items.len(), offers.len());
    Ok(say(format!("OK: {limits} limits, {currencies} currencies, {items} items, {offers} offers"))?)
}

fn list_keys(catalog: &Catalog) -> std::io::Result<()> {
    for section in sections(catalog) {
        for (id, entry) in &section.entries {
            let keys = String::from_iter(entry.keys(catalog).iter().map(|(key, value)| format!("{key} = {value}\n")));
            say(format!("[{}]\n{keys}\n", section.path_of(id)))?;
        }
    }
    Ok(())
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> std::io::Result<()> {
    let mut rows = Vec::from_iter(rows);
    if rows.len() > MOST_ROWS {
        let rest = format!("and {} more", rows.len() - FIRST_ROWS);
        rows.truncate(FIRST_ROWS);
        rows.push(std::array::from_fn(|column| if column == 0 { rest.clone() } else { String::new() }));
    }
    output::table(headings, rows)
}

fn summarize(catalog: &Catalog) -> std::io::Result<()> {
    let Catalog { limits, currencies, containers, items, vendors, offers, pieces, loot, .. } = catalog;
    let rows =
        limits.values().map(|it| [it.tag.to_string(), it.max_uses.to_string(), renewal(it), it.scope.to_string()]);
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
        [
            id.to_string(),
            if it.retired { format!("{} (retired)", it.name) } else { it.name.clone() },
            joined(names(&it.pieces).iter().map(with_maximum)),
        ]
    });
    table(["item", "name", "pieces"], rows)?;
    if items.len() > MOST_ROWS {
        let counts = items.values().flat_map(|it| names(&it.pieces)).map(|(name, _)| name).counts();
        table(["piece", "items"], counts.into_iter().sorted().map(|(name, count)| [name, count.to_string()]))?;
    }
    let counts = items.values().flat_map(|it| &it.tags).counts();
    table(["tag", "items"], counts.into_iter().sorted().map(|(tag, count)| [tag.to_string(), count.to_string()]))?;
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
    let rows = loot.iter().map(|(id, it)| {
        let counters = it.pities().map(|pity| format!("{} by {}", pity.counter, pity.certain_by));
        [id.to_string(), it.draws.to_string(), it.entries.len().to_string(), joined(counters)]
    });
    table(["loot", "draws", "entries", "pity"], rows)?;
    let rows = offers
        .iter()
        .map(|(id, it)| [id.to_string(), it.price().to_string(), it.grants.to_string(), joined(&it.limits)]);
    table(["offer", "costs", "grants", "limits"], rows)?;
    table(["switched off"], catalog.switched_off.iter().map(|switch| [switch.key().to_owned()]))
}

fn duration(millis: i64) -> String {
    humantime::format_duration(std::time::Duration::from_millis(millis.unsigned_abs())).to_string()
}

fn renewal(limit: &Limit) -> String {
    match &limit.renewal {
        Renewal::Reset => limit.schedule.to_string(),
        Renewal::CarryOver(rates) => format!("{}, banking up to {}", limit.schedule, rates.live.cap),
        Renewal::Refill(rates) => format!("refills {} every {}", rates.live.amount, duration(rates.live.every_millis)),
        Renewal::RestBonus { follows, rates, .. } => format!("refills {} for each unused {follows}", rates.live.amount),
    }
}

/// A definition's pieces by name, each with its maximum if it has one.
fn names(pieces: &StaticPieces) -> Vec<(String, Option<i64>)> {
    let all = serde_json::json!(pieces);
    let present = all.as_object().into_iter().flatten().filter(|(name, piece)| !piece.is_null() && *name != "custom");
    let built_in = present.map(|(name, piece)| (name.clone(), piece["max"].as_i64()));
    built_in.chain(pieces.custom.keys().map(|name| (name.to_string(), None))).collect()
}

fn with_maximum((name, max): &(String, Option<i64>)) -> String {
    max.map_or_else(|| name.clone(), |max| format!("{name} {max}"))
}
