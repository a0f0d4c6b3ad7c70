//! What can be said of loot tables only once all are read: how they nest, and whether their odds can be worked out.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Node;
use crate::rules::catalog::Catalog;
use crate::rules::items::{ContainerKind, bag};
use crate::rules::loot::{MAX_DRAWS, Table, Thing, most_stacks_of};
use crate::rules::{Name, odds, show_time};

const MAX_DEPTH: usize = 32;
/// Of a table with those within it, so that its odds fit a reply.
const MAX_SIZE: usize = 5000;
const MAX_COUNTERS: usize = 16;
/// For all tables, where one that is within several counts for each. It bounds the check's time and memory.
const MAX_TOTAL_SIZE: usize = 1_000_000;
const MAX_TOTAL_STEPS: usize = 10 * odds::MAX_STEPS;

/// Says whether every table is sound, so that its reach and its odds may be asked for.
pub fn check(nodes: &BTreeMap<Name, Node>, catalog: &Catalog) -> bool {
    let mut walk = Walk { nodes, catalog, path: Vec::new(), depths: BTreeMap::new(), in_order: Vec::new() };
    if !catalog.loot.keys().all(|id| walk.depth_of(id).is_some()) || !nodes.values().all(Node::is_sound) {
        return false;
    }
    let (mut total_size, mut total_steps) = (0, 0);
    for id in walk.in_order {
        let (table, node) = (&catalog.loot[id], &nodes[id]);
        check_reach(table, node, catalog);
        if node.is_sound() {
            total_size += table.reach(catalog).size;
            total_steps += table.odds(catalog).map_err(|intricate| node.error(intricate)).map_or(0, |odds| odds.steps);
        }
        if total_size > MAX_TOTAL_SIZE || total_steps > MAX_TOTAL_STEPS {
            node.error(format!(
                "passes the limit for all loot: {MAX_TOTAL_SIZE} entries and grants, counted again for each table \
                 that reaches them, and {MAX_TOTAL_STEPS} steps to work out their odds"
            ));
        }
        // The tables that open it would only repeat the error, at great cost.
        if !node.is_sound() {
            return false;
        }
    }
    for (id, table) in &catalog.loot {
        check_prizes(table, &nodes[id], catalog);
        check_caps(table, &nodes[id], catalog);
        check_room(id, &nodes[id], catalog);
    }
    true
}

struct Walk<'w, 'a> {
    nodes: &'w BTreeMap<Name, Node<'a>>,
    catalog: &'w Catalog,
    /// The tables that lead to the current one.
    path: Vec<&'w Name>,
    depths: BTreeMap<&'w Name, usize>,
    /// Each after those within it.
    in_order: Vec<&'w Name>,
}

impl<'w> Walk<'w, '_> {
    /// `None` after an error.
    fn depth_of(&mut self, id: &'w Name) -> Option<usize> {
        if let Some(start) = self.path.iter().position(|outer| *outer == id) {
            self.nodes[id].error(format!("leads in a circle: {} -> {id}", self.path[start..].iter().join(" -> ")));
            return None;
        }
        let known = self.depths.get(id).copied();
        if self.path.len() + known.unwrap_or(1) > MAX_DEPTH {
            self.nodes[*self.path.first()?].error(format!("nests tables more than {MAX_DEPTH} deep"));
            return None;
        }
        if known.is_some() {
            return known;
        }
        self.path.push(id);
        let mut depth = 1;
        for inner in self.catalog.loot[id].inner_ids() {
            depth = depth.max(1 + self.depth_of(inner)?);
        }
        self.path.pop();
        self.depths.insert(id, depth);
        self.in_order.push(id);
        Some(depth)
    }
}

fn check_reach(table: &Table, node: &Node, catalog: &Catalog) {
    if table.size() > MAX_SIZE {
        return node.error(format!("has {} entries and grants; the limit is {MAX_SIZE}", table.size()));
    }
    let reach = table.reach(catalog);
    if reach.size > MAX_SIZE {
        node.error(format!(
            "has {} entries and grants, with the tables within it; the limit is {MAX_SIZE}",
            reach.size
        ));
    }
    if reach.draws > MAX_DRAWS {
        node.error(format!("could make {} draws, with the tables within it; the limit is {MAX_DRAWS}", reach.draws));
    }
    if reach.counters.len() > MAX_COUNTERS {
        node.error(format!("reaches {} pity counters; the limit is {MAX_COUNTERS}", reach.counters.len()));
    }
    let all = reach.inner_ids.iter().map(|id| &catalog.loot[id]).chain([table]);
    if let Some(counter) = all.flat_map(Table::pities).map(|pity| &pity.counter).duplicates().next() {
        node.error(format!("reaches the pity counter {counter} in two tables, which may share it only if neither opens the other and no table opens both"));
    }
}

fn check_prizes(table: &Table, node: &Node, catalog: &Catalog) {
    let expiry_millis = |thing: &Thing| catalog.items[thing.as_item()?].pieces.expiring.as_ref()?.at_millis;
    for thing in table.prizes().map(|prize| &prize.thing).unique() {
        let Some(id) = thing.as_item() else { continue };
        if catalog.items[id].retired {
            node.error(format!("grants {id}, which is retired"));
        }
        // A table that is all of one season is meant to end with it.
        if let Some(at_millis) = expiry_millis(thing)
            && table.reach(catalog).most.keys().any(|other| expiry_millis(other) != Some(at_millis))
        {
            node.warn(format!(
                "grants {id}, which expires at {}; from then every draw is refused",
                show_time(at_millis)
            ));
        }
    }
}

fn check_caps(table: &Table, node: &Node, catalog: &Catalog) {
    for (thing, most) in &table.reach(catalog).most {
        if let Thing::Currency(id) = thing
            && *most > catalog.currencies[id].cap
        {
            node.warn(format!("could grant more {id} than its cap, so every draw would be refused"));
        }
    }
}

/// Warns if the worst case would not fit into an empty bag and its overflow.
fn check_room(id: &Name, node: &Node, catalog: &Catalog) {
    let takes_drops = catalog.containers.iter().filter(|(id, it)| **id == bag() || it.kind == ContainerKind::Overflow);
    let slots: i64 = takes_drops.map(|(_, container)| i64::from(container.capacity)).sum();
    let stacks = most_stacks_of(id, 1, catalog);
    if stacks > slots {
        node.warn(format!(
            "could give {stacks} stacks, and a player has {slots} slots for them, so draws would be refused"
        ));
    }
}
