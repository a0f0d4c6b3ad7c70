//! How a new catalog changes odds, in words for a diff.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{DIGITS, DropOdds, figure, percent};
use crate::rules::Name;
use crate::rules::catalog::Catalog;

/// Those of a table's drops, the greatest first. A table within it may be what was edited.
pub fn of_table(id: &Name, old: &Catalog, new: &Catalog) -> Vec<String> {
    let (Some(was), Some(is)) = (old.loot.get(id), new.loot.get(id)) else { return Vec::new() };
    if is.reach(new).inner_ids.iter().chain([id]).all(|id| old.loot.get(id) == new.loot.get(id)) {
        return Vec::new();
    }
    let (Ok(before), Ok(after)) = (was.odds(old), is.odds(new)) else { return Vec::new() };
    let mut changes = Vec::new();
    for thing in BTreeSet::from_iter(before.drops.keys().chain(after.drops.keys())) {
        let [was, is] = [before, after].map(|odds| odds.drops.get(thing).copied().unwrap_or_default());
        let ratio = is.average.with_pity / was.average.with_pity;
        changes.extend(
            of_drop(was, is).map(|change| (ratio.max(1.0 / ratio), format!("odds of {}: {change}", thing.id(new)))),
        );
    }
    changes.sort_by(|(factor, _), (other, _)| other.total_cmp(factor));
    changes.into_iter().map(|(_, change)| change).collect()
}

fn differ(was: f64, is: f64) -> bool {
    figure(was, DIGITS) != figure(is, DIGITS)
}

fn of_drop(was: DropOdds, is: DropOdds) -> Option<String> {
    let mut parts = Vec::new();
    if differ(was.chance, is.chance) {
        parts.push(format!("chance {} -> {}", percent(was.chance), percent(is.chance)));
    }
    let average = |name, was, is| differ(was, is).then(|| format!("{name} {} -> {}", figure(was, 6), figure(is, 6)));
    parts.extend(average("average", was.average.without_pity, is.average.without_pity));
    let has_pity = [was, is].iter().any(|it| differ(it.average.without_pity, it.average.with_pity));
    if has_pity {
        parts.extend(average("with pity", was.average.with_pity, is.average.with_pity));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// Those of the stats that an item rolls. The keys of its enhancement levels are chances already.
pub fn of_pool(id: &Name, old: &Catalog, new: &Catalog) -> Vec<String> {
    let [was, is] = [old, new].map(|catalog| catalog.items.get(id)?.pieces.equipment.as_ref());
    let Some((was, is)) = was.zip(is).filter(|(was, is)| (was.rolls, &was.pool) != (is.rolls, &is.pool)) else {
        return Vec::new();
    };
    let (Ok(before), Ok(after)) = (was.pool_chances(), is.pool_chances()) else { return Vec::new() };
    // A stat may be in a pool twice. Its entries are then matched in order.
    let mut before = was.pool.iter().map(|entry| &entry.stat).zip(before).into_group_map();
    before.values_mut().for_each(|chances| chances.reverse());
    let mut changes = Vec::new();
    for (entry, is) in is.pool.iter().zip(after) {
        let was = before.get_mut(&entry.stat).and_then(Vec::pop).copied().unwrap_or(0.0);
        if differ(was, *is) {
            changes.push(format!("odds of {}: chance {} -> {}", entry.stat, percent(was), percent(*is)));
        }
    }
    changes
}
