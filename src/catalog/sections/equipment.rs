//! `[stats]`, and the `equipment` piece that gives them.

use super::{Fields, Node};
use crate::catalog::findings::Section;
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::pieces::equipment;

const MAX_DECIMALS: u8 = 6;

pub fn stat(node: &Node) -> equipment::Stat {
    let decimals = node.fields(|fields| fields.get("decimals").map_or(0, |node| node.integer(0..=MAX_DECIMALS)));
    // A stat that is wrong allows the most, so that its values get no errors of their own.
    equipment::Stat { decimals: if node.is_sound() { decimals } else { MAX_DECIMALS } }
}

fn decimals(node: &Node, stat: &Name, catalog: &Catalog) -> u8 {
    node.refer("stat", stat, &catalog.stats).map_or(MAX_DECIMALS, |stat| stat.decimals)
}

pub fn stats(node: Option<Node>, catalog: &Catalog) -> equipment::Stats {
    let entries = node.iter().flat_map(Node::named_entries);
    entries.map(|(stat, node)| (stat.clone(), node.scaled(decimals(&node, &stat, catalog)))).collect()
}

fn gear_slot(node: &Node, catalog: &Catalog) -> Name {
    let gear_slot = node.name();
    let declared = || catalog.containers.values().flat_map(|container| &container.gear_slots);
    if !declared().any(|it| *it == gear_slot) && !node.spot.is_incomplete(Section::Containers) {
        node.unknown("gear slot of the equipment container", gear_slot.as_str(), declared().map(Name::as_str));
    }
    gear_slot
}

pub fn piece(fields: &Fields, catalog: &Catalog) -> equipment::Static {
    let own_slot = fields.require("gear_slot").map(|node| gear_slot(&node, catalog));
    let blocks = fields.get("blocks").iter().flat_map(Node::list).map(|node| gear_slot(&node, catalog)).collect();
    let rolled = [fields.get("pool"), fields.get("rolls")].iter().any(Option::is_some);
    let entries = if rolled { fields.filled_list("pool") } else { Vec::new() };
    let pool: Vec<_> = entries.iter().map(|node| pool_entry(node, catalog)).collect();
    let rolls =
        fields.get("rolls").filter(|_| !pool.is_empty()).map_or(pool.len(), |node| node.integer(1..=pool.len()));
    equipment::Static {
        gear_slot: own_slot.unwrap_or_default(),
        blocks,
        stats: stats(fields.get("stats"), catalog),
        rolls,
        pool,
        ..equipment::Static::default()
    }
}

fn pool_entry(node: &Node, catalog: &Catalog) -> equipment::PoolEntry {
    node.fields(|fields| {
        let stat = fields.require("stat").map(|node| (node.name(), node));
        let decimals = stat.as_ref().map_or(MAX_DECIMALS, |(stat, node)| decimals(node, stat, catalog));
        let [min, max] = ["min", "max"].map(|key| fields.require(key).map(|node| node.scaled(decimals)));
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            node.error("has a min above its max");
        }
        let weight = fields.get("weight").map_or(1, |node| node.integer(1..=1_000_000_000));
        equipment::PoolEntry {
            stat: stat.map(|(stat, _)| stat).unwrap_or_default(),
            min: min.unwrap_or(0),
            max: max.unwrap_or(0),
            weight,
        }
    })
}
