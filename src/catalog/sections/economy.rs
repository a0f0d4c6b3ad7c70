//! `[currencies]`, `[containers]`, `[vendors]` and `[fees]`

use std::collections::BTreeMap;

use super::{Node, amounts, scope};
use crate::catalog::findings::Section;
use crate::rules::catalog::Catalog;
use crate::rules::currency::Currency;
use crate::rules::items::{Container, ContainerKind, MAX_SLOTS, bag};
use crate::rules::pieces::fees::Fees;
use crate::rules::pieces::vendor::Vendor;
use crate::rules::{Name, Scope};

const DEFAULT_BAG_SLOTS: i32 = 100;

pub fn currency(node: &Node) -> Currency {
    node.fields(|fields| Currency {
        scope: scope(fields, "scope"),
        cap: fields.get("cap").map_or(i64::MAX, |node| node.integer_or(1..=i64::MAX, i64::MAX)),
    })
}

pub fn vendor(node: &Node) -> Vendor {
    node.fields(|fields| Vendor { buyback_millis: fields.get("buyback").map_or(0, |node| node.duration_millis()) })
}

pub fn containers(declared: &BTreeMap<Name, Node>) -> BTreeMap<Name, Container> {
    let mut containers = BTreeMap::from_iter(declared.iter().map(|(id, node)| (id.clone(), container(id, node))));
    if let Some(node) = declared.values().find(|node| !node.is_sound()) {
        node.spot.mark_incomplete(Section::Containers);
    }
    for kind in [ContainerKind::Equipment, ContainerKind::Overflow] {
        let mut of_kind = containers.iter().filter(|(_, container)| container.kind == kind).map(|(id, _)| id);
        if let Some(first) = of_kind.next() {
            of_kind.for_each(|id| {
                declared[id].error(format!("is of the same kind as {first}, and there can be only one"))
            });
        }
    }
    let standard = Container {
        scope: Scope::Character,
        kind: ContainerKind::Storage,
        capacity: DEFAULT_BAG_SLOTS,
        gear_slots: Vec::new(),
    };
    containers.entry(bag()).or_insert(standard);
    containers
}

fn container(id: &Name, node: &Node) -> Container {
    node.fields(|fields| {
        let kinds = [
            ("storage", ContainerKind::Storage),
            ("equipment", ContainerKind::Equipment),
            ("overflow", ContainerKind::Overflow),
        ];
        let (kind, scope) =
            (fields.get("kind").map_or(ContainerKind::Storage, |node| node.choice(&kinds)), scope(fields, "scope"));
        if fields.get("kind").is_some_and(|node| !node.is_sound()) {
            // Nobody knows which of these it should have.
            let _either = [fields.get("capacity"), fields.get("gear_slots")];
            return Container { scope, kind, capacity: 1, gear_slots: Vec::new() };
        }
        if *id == bag() && kind != ContainerKind::Storage {
            node.error("must be of the kind \"storage\"");
        }
        if *id != bag() && id.as_str().eq_ignore_ascii_case(bag().as_str()) {
            node.warn("is not the container `bag`, which operations use by default: ids are case-sensitive");
        }
        if kind != ContainerKind::Equipment {
            let capacity = fields.require("capacity").map_or(1, |node| node.integer(1..=MAX_SLOTS));
            return Container { scope, kind, capacity, gear_slots: Vec::new() };
        }
        let gear_slots: Vec<_> =
            fields.require("gear_slots").iter().flat_map(|node| node.list()).map(|node| node.name()).collect();
        let capacity = i32::try_from(gear_slots.len()).unwrap_or(i32::MAX);
        if capacity > MAX_SLOTS {
            node.error(format!("must be no larger than {MAX_SLOTS} slots, not {capacity}"));
        }
        Container { scope, kind, capacity, gear_slots }
    })
}

pub fn fees(node: &Node, catalog: &Catalog) -> Fees {
    node.fields(|fields| {
        let fee = |key| fields.get(key).map(|node| amounts::cost(&node, catalog));
        Fees {
            repair_per_point: fee("repair_per_point"),
            enhance: fee("enhance"),
            reforge: fee("reforge"),
            sell_price: fields.get("sell_price").map(|node| amounts::price(&node, catalog)),
            unsocket: fee("unsocket"),
        }
    })
}
