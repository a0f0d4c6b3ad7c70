//! `tallykeep catalog check`

use std::path::PathBuf;

use anyhow::bail;

use crate::catalog::{self, Severity};
use crate::cli::output::{joined, say, table};
use crate::rules::catalog::Catalog;
use crate::rules::pieces::StaticPieces;

pub fn run(paths: &[PathBuf]) -> anyhow::Result<()> {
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
