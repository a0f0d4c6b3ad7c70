//! Which catalog may follow which, given that players own things under the live one.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use super::items::{ContainerKind, Definition};
use super::limits::link_rest_bonuses;
use super::loot::{Table, Thing};
use super::{Name, Tag};

/// What to do about items, currencies, containers, stats and custom pieces that a new catalog lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfMissing {
    Refuse,
    /// Carry them over, with item definitions retired.
    Retire,
}

/// Makes `next` fit to follow `live` as `version`, or says everything that prevents it. The limits
/// in `resets` start again for everybody. `now_millis` is the game's time.
pub fn next_catalog(
    live: &Catalog,
    mut next: Catalog,
    version: i64,
    missing: IfMissing,
    resets: &[Tag],
    now_millis: i64,
) -> Result<Catalog, Vec<String>> {
    let mut problems = Vec::new();
    next.version = version;
    let mut carry = Carry { missing, kept_before: &live.kept, kept: &mut next.kept, problems: &mut problems };
    let retired = |old: &Definition| Definition { retired: true, ..old.clone() };
    carry.over("item", &live.items, &mut next.items, retired, "players may own it; keep it, with `retired = true`");
    carry.over("currency", &live.currencies, &mut next.currencies, Clone::clone, "players may hold it");
    carry.over("container", &live.containers, &mut next.containers, Clone::clone, "it may hold items");
    carry.over("stat", &live.stats, &mut next.stats, Clone::clone, "items may have rolled it");
    carry.over("custom piece", &live.pieces, &mut next.pieces, Clone::clone, "items may carry it");

    for (id, item) in next.items.iter_mut().filter(|(_, it)| it.retired && it.pieces == Default::default()) {
        // A bare `retired = true` must not strip the copies that players own.
        if let Some(old) = live.items.get(id) {
            *item = retired(old);
        }
    }
    carry_loot_of_items(live, &mut next);
    carry_limits_of_items(live, &mut next);
    for clash in clashes(&next).difference(&clashes(live)) {
        problems.push(format!("{clash}; the one that your files lack is kept from an earlier version"));
    }

    let mut refuse = |changed: bool, subject: String, change: &str| {
        if changed {
            problems.push(format!("{subject} cannot {change}; declare a new one instead"));
        }
    };
    let rescope = "change scope, which would strand what is stored under the old one";
    for (key, new) in &mut next.limits {
        if let Some(old) = live.limits.get(key) {
            refuse(old.scope != new.scope, format!("limit {}", new.tag), rescope);
            refuse(
                new.take_over_from(old, now_millis).is_err(),
                format!("limit {}", new.tag),
                "change between resetting, refilling and being a rest bonus",
            );
        } else {
            new.introduce_in(version);
        }
    }
    for (id, old, new) in both(&live.currencies, &next.currencies) {
        refuse(old.scope != new.scope, format!("currency {id}"), rescope);
    }
    for (id, old, new) in both(&live.pity, &next.pity) {
        refuse(old.scope != new.scope, format!("pity counter {id}"), rescope);
    }
    for (id, old, new) in both(&live.containers, &next.containers) {
        refuse(old.scope != new.scope, format!("container {id}"), rescope);
        refuse(old.kind != new.kind, format!("container {id}"), "change kind while it may hold items");
        let reordered = old.gear_slots.iter().zip(&new.gear_slots).any(|(old, new)| old != new);
        refuse(reordered, format!("container {id}"), "reorder its gear slots, which items are stored by");
    }
    for (id, old, new) in both(&live.stats, &next.stats) {
        refuse(old.decimals != new.decimals, format!("stat {id}"), "change decimals, which would rescale every roll");
    }
    for (id, old, new) in both(&live.pieces, &next.pieces) {
        let retyped = both(&old.fields, &new.fields).any(|(_, old, new)| old.type_name() != new.type_name());
        refuse(retyped, format!("custom piece {id}"), "change the type of a field that items may hold");
    }
    for (id, old, new) in both(&live.items, &next.items) {
        let unstacked = old.pieces.stackable.is_some() && new.pieces.stackable.is_none();
        let single = old.pieces.is_one_of_a_kind() && new.pieces.stackable.is_some();
        refuse(
            unstacked || single,
            format!("item {id}"),
            "switch between stacks and single items while players may own it",
        );
    }
    for tag in resets {
        match next.limits.get_mut(&tag.key()) {
            Some(limit) => limit.reset_for_everybody(version, now_millis),
            None => problems.push(format!("limit {tag} cannot be reset, because the catalog has no such limit")),
        }
    }
    if problems.is_empty() { Ok(next) } else { Err(problems) }
}

/// What no files can declare together, but carrying over can bring together.
fn clashes(catalog: &Catalog) -> BTreeSet<String> {
    let mut clashes = BTreeSet::new();
    for kind in [ContainerKind::Equipment, ContainerKind::Overflow] {
        let ids = Vec::from_iter(catalog.containers.iter().filter(|(_, it)| it.kind == kind).map(|(id, _)| id));
        if let [first, second, ..] = ids[..] {
            clashes.insert(format!(
                "containers {first} and {second} are of one kind, of which a catalog can have only one"
            ));
        }
    }
    for id in catalog.items.keys().filter(|id| catalog.currencies.contains_key(*id)) {
        clashes.insert(format!("{id} cannot be both an item and a currency"));
    }
    clashes
}

/// A box that was carried over still needs its tables, and they their counters.
fn carry_loot_of_items(live: &Catalog, next: &mut Catalog) {
    let usables = next.items.values().filter_map(|item| item.pieces.usable.as_ref());
    let mut wanted = Vec::from_iter(usables.filter_map(|usable| usable.grants.loot.as_ref()));
    while let Some(id) = wanted.pop() {
        let Some(table) = live.loot.get(id).filter(|_| !next.loot.contains_key(id)) else { continue };
        wanted.extend(table.inner_ids());
        for (id, counter) in table.pities().filter_map(|pity| live.pity.get_key_value(&pity.counter)) {
            next.pity.entry(id.clone()).or_insert_with(|| counter.clone());
        }
        next.loot.insert(id.clone(), table.clone());
    }
}

/// An item or a table that was carried over still needs the limits that it consumes and grants.
fn carry_limits_of_items(live: &Catalog, next: &mut Catalog) {
    let usables = next.items.values().filter_map(|item| item.pieces.usable.as_ref());
    let mut wanted = Vec::from_iter(usables.flat_map(|it| it.limit.iter().chain(it.grants.uses.keys())).map(Tag::key));
    for prize in next.loot.values().flat_map(Table::prizes) {
        if let Thing::Uses(key) = &prize.thing {
            wanted.push(key.clone());
        }
    }
    for (key, limit) in wanted.iter().filter_map(|key| live.limits.get_key_value(key)) {
        next.limits.entry(key.clone()).or_insert_with(|| limit.clone());
    }
    link_rest_bonuses(&mut next.limits);
}

struct Carry<'a> {
    missing: IfMissing,
    kept_before: &'a BTreeSet<String>,
    kept: &'a mut BTreeSet<String>,
    problems: &'a mut Vec<String>,
}

impl Carry<'_> {
    fn over<T>(
        &mut self,
        kind: &str,
        live: &BTreeMap<Name, T>,
        next: &mut BTreeMap<Name, T>,
        kept: impl Fn(&T) -> T,
        why: &str,
    ) {
        for (id, old) in live {
            let subject = format!("{kind} {id}");
            if next.contains_key(id) {
                continue;
            } else if self.missing == IfMissing::Retire || self.kept_before.contains(&subject) {
                next.insert(id.clone(), kept(old));
                self.kept.insert(subject);
            } else {
                self.problems.push(format!("{subject} cannot be removed, because {why}"));
            }
        }
    }
}

fn both<'a, T>(
    old: &'a BTreeMap<Name, T>,
    new: &'a BTreeMap<Name, T>,
) -> impl Iterator<Item = (&'a Name, &'a T, &'a T)> {
    old.iter().filter_map(|(id, old)| Some((id, old, new.get(id)?)))
}
