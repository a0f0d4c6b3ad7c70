//! The reply to `GetOdds`, which `tallykeep catalog odds` prints too.

use super::common::{optional_id, small};
use super::definitions::{level, stat_range};
use super::items::{Audience, Presenter};
use crate::rules::catalog::Catalog;
use crate::rules::loot::{Prize, Table, Thing};
use crate::rules::odds::items::from_ppm;
use crate::rules::odds::{self, Average, DropOdds, Intricate};
use crate::rules::{Mistake, Name};
use crate::v1;

fn figure(number: f64) -> String {
    odds::figure(number, odds::DIGITS)
}

pub fn odds_of_table(id: &Name, catalog: &Catalog) -> Result<v1::GetOddsResponse, Mistake> {
    let (_, table) = catalog.loot_table(id)?;
    all_tables(id, table, catalog)
        .map_err(|intricate| Mistake::invalid("loot_id", format!("names a table that {intricate}")))
}

pub fn odds_of_item(id: &Name, catalog: &Catalog) -> Result<v1::GetOddsResponse, Mistake> {
    let (pieces, presenter) = (&catalog.definition(id)?.pieces, Presenter { catalog, audience: Audience::STUDIO });
    let mut odds = match pieces.usable.as_ref().and_then(|usable| usable.grants.loot.as_ref()) {
        Some(table) => odds_of_table(table, catalog)?,
        None => v1::GetOddsResponse { catalog_version: catalog.version, ..Default::default() },
    };
    for (number, terms) in (1..).zip(pieces.enhance.iter().flat_map(|enhance| &enhance.levels)) {
        odds.enhance.push(v1::EnhanceOdds {
            level: number,
            terms: Some(level(presenter, pieces, terms)),
            chance: figure(from_ppm(terms.chance_ppm)),
            chance_with_pity: terms.chance_with_pity().map(figure).unwrap_or_default(),
            certain_by: terms.certain_after().map_or(0, |failures| i64::from(failures) + 1),
        });
    }
    if let Some(gear) = &pieces.equipment {
        let too_varied = |intricate| Mistake::invalid("definition_id", format!("names {id}, whose pool {intricate}"));
        for (entry, chance) in gear.pool.iter().zip(gear.pool_chances().map_err(too_varied)?) {
            odds.stats.push(v1::StatOdds { range: Some(stat_range(presenter, entry)), chance: figure(*chance) });
        }
    }
    Ok(odds)
}

fn all_tables(id: &Name, table: &Table, catalog: &Catalog) -> Result<v1::GetOddsResponse, Intricate> {
    let mut odds = v1::GetOddsResponse { catalog_version: catalog.version, ..Default::default() };
    let most = &table.reach(catalog).most;
    for (thing, DropOdds { least, chance, average }) in &table.odds(catalog)?.drops {
        let range = Prize { thing: thing.clone(), min: *least, max: most.get(thing).copied().unwrap_or(0) };
        odds.drops.push(v1::DropOdds {
            amount: Some(amount(&range, catalog)),
            chance: figure(*chance),
            average: figure(average.without_pity),
            average_with_pity: figure(average.with_pity),
        });
    }
    odds.tables.push(one_table(id, table, Average::flat(1.0), catalog)?);
    for (id, openings) in table.inner_openings(catalog)? {
        odds.tables.extend(catalog.loot.get(id).map(|inner| one_table(id, inner, openings, catalog)).transpose()?);
    }
    Ok(odds)
}

/// `openings` says how often it is opened, for one opening of the table that was asked about.
fn one_table(id: &Name, table: &Table, openings: Average, catalog: &Catalog) -> Result<v1::TableOdds, Intricate> {
    let amounts = |prizes: &[Prize]| prizes.iter().map(|prize| amount(prize, catalog)).collect();
    let mut entries = Vec::new();
    for (entry, picks) in table.entries.iter().zip(&table.odds(catalog)?.picks) {
        let (average, pity) = (openings.times(*picks), entry.pity.as_ref());
        entries.push(v1::EntryOdds {
            grants: amounts(&entry.grants),
            loot_id: optional_id(&entry.loot),
            weight: entry.weight,
            chance: figure(picks.without_pity / table.draws as f64),
            chance_with_pity: figure(picks.with_pity / table.draws as f64),
            average: figure(average.without_pity),
            average_with_pity: figure(average.with_pity),
            pity_id: pity.map(|it| it.counter.to_string()).unwrap_or_default(),
            certain_by: pity.map_or(0, |it| it.certain_by),
            rises_from: pity.map_or(0, |it| it.rises_from),
            rising_chances: table.rising_chances(entry).into_iter().map(figure).collect(),
        });
    }
    Ok(v1::TableOdds {
        loot_id: id.to_string(),
        always: amounts(&table.always),
        always_loot_ids: table.always_loot.iter().map(Name::to_string).collect(),
        draws: small(table.draws),
        repeats: table.repeats,
        entries,
    })
}

fn amount(Prize { thing, min, max }: &Prize, catalog: &Catalog) -> v1::AmountRange {
    let (id, range) = (thing.id(catalog).to_owned(), v1::AmountRange { min: *min, max: *max, ..Default::default() });
    match thing {
        Thing::Currency(_) => v1::AmountRange { currency_id: id, ..range },
        Thing::Item(_) => v1::AmountRange { definition_id: id, ..range },
        Thing::Uses(_) => v1::AmountRange { action_tag: id, ..range },
    }
}
