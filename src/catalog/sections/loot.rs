//! `[loot]`, and the `[pity]` counters that its entries refer to.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Fields, Node, amounts, scope};
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::loot::pity::{Counter, Pity};
use crate::rules::loot::{Entry, MAX_AMOUNT, Prize, Table};

const MAX_WEIGHT: i64 = 1_000_000_000;
const MAX_DRAWS_PER_OPENING: usize = 100;
const MAX_CERTAIN_BY: i64 = 10_000;
/// `GetOdds` lists the chance on each of these draws.
const MAX_RISING_DRAWS: i64 = 1000;

pub fn counter(node: &Node) -> Counter {
    node.fields(|fields| Counter { scope: scope(fields, "scope") })
}

/// The key `loot` of an offer, a usable item or an entry. The catalog has the ids of all tables.
pub fn reference(node: &Node, catalog: &Catalog) -> Option<Name> {
    let id = node.name();
    node.refer("loot table", &id, &catalog.loot).map(|_| id)
}

pub fn table(id: &Name, node: &Node, catalog: &Catalog) -> Table {
    let table = node.fields(|fields| {
        let always = fields.get("always").map(|node| prizes(&node, catalog)).unwrap_or_default();
        let always_loot = fields.get("always_loot").iter().flat_map(Node::list).collect_vec();
        let (draws, repeats) = (fields.get("draws"), fields.get("repeats"));
        let entries =
            if draws.is_some() || repeats.is_some() { fields.require("entries") } else { fields.get("entries") };
        let entries = entries.iter().flat_map(Node::list).collect_vec();
        let draws = draws.map_or(1, |node| node.integer(1..=MAX_DRAWS_PER_OPENING));
        Table {
            always,
            always_loot: always_loot.iter().filter_map(|node| reference(node, catalog)).collect(),
            draws: if entries.is_empty() { 0 } else { draws },
            repeats: repeats.is_none_or(|node| node.flag()),
            entries: entries.iter().map(|node| node.fields(|fields| entry(id, fields, catalog))).collect(),
            ..Table::default()
        }
    });
    if table.prizes().next().is_none() && table.inner_ids().next().is_none() {
        node.error("is empty: it has nothing in `always`, and no entry that grants anything");
    }
    if !table.repeats && table.draws > table.entries.len() {
        node.error(format!("makes {} draws without repeats, and has {} entries", table.draws, table.entries.len()));
    }
    if let Some(counter) = table.pities().map(|pity| &pity.counter).duplicates().next() {
        node.error(format!(
            "has two entries on the pity counter {counter}; declare [pity.NAME], and give one of them pity = \"NAME\""
        ));
    }
    let pitied = table.pities().count() as i64;
    if let Some(Pity { certain_by, .. }) = table.pities().find(|pity| pity.certain_by < pitied) {
        node.error(format!("has {pitied} entries with pity, so none can be certain by draw {certain_by}"));
    }
    table
}

fn entry(table: &Name, fields: &Fields, catalog: &Catalog) -> Entry {
    Entry {
        weight: fields.get("weight").map_or(1, |node| node.integer(1..=MAX_WEIGHT)),
        grants: fields.get("grants").map(|node| prizes(&node, catalog)).unwrap_or_default(),
        loot: fields.get("loot").and_then(|node| reference(&node, catalog)),
        pity: pity(table, fields, catalog),
    }
}

fn pity(table: &Name, fields: &Fields, catalog: &Catalog) -> Option<Pity> {
    let (certain_by, rises_from, named) = (fields.get("certain_by"), fields.get("rises_from"), fields.get("pity"));
    if rises_from.is_some() || named.is_some() {
        fields.require("certain_by");
    }
    let certain_by = certain_by?;
    let draw = certain_by.integer_or(1..=MAX_CERTAIN_BY, MAX_CERTAIN_BY);
    let earliest = (draw - MAX_RISING_DRAWS + 1).max(1);
    let rises_from = rises_from.filter(|_| certain_by.is_sound()).map_or(draw, |node| node.integer(earliest..=draw));
    let counter = named.as_ref().map_or_else(|| table.clone(), Node::name);
    if let Some(node) = named.filter(|_| !catalog.loot.contains_key(&counter)) {
        node.refer("pity counter", &counter, &catalog.pity);
    }
    Some(Pity { counter, certain_by: draw, rises_from })
}

/// A counter that has a table's id needs no declaration.
pub fn add_undeclared_counters(tables: &BTreeMap<Name, Table>, counters: &mut BTreeMap<Name, Counter>) {
    for pity in tables.values().flat_map(Table::pities) {
        counters.entry(pity.counter.clone()).or_default();
    }
}

fn prizes(node: &Node, catalog: &Catalog) -> Vec<Prize> {
    let mut prizes = Vec::new();
    for (key, node) in node.named_entries() {
        let (min, max) = range(&key, &node).into_inner();
        prizes.extend(amounts::thing(&key, max, &node, catalog).map(|thing| Prize { thing, min, max }));
    }
    if !prizes.iter().map(|prize| &prize.thing).all_unique() {
        node.error("names a limit twice");
    }
    prizes
}

/// Like `3` or `"1..3"`.
fn range(key: &Name, node: &Node) -> std::ops::RangeInclusive<i64> {
    amounts::must_not_be_a_table(key, node);
    let bounds = match node.as_text().ok().and_then(|text| text.split_once("..")) {
        Some((min, max)) => min.trim().parse().ok().zip(max.trim().parse().ok()),
        None => node.as_integer().ok().map(|amount| (amount, amount)),
    };
    let range = bounds.map(|(min, max)| min..=max);
    let range = range.filter(|it| !it.is_empty() && *it.start() >= 0 && (1..=MAX_AMOUNT).contains(it.end()));
    node.expect(range, format_args!("a whole number from 1 to {MAX_AMOUNT}, or a range like \"1..3\""), 1..=1)
}
