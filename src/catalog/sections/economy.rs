//! `[currencies]`, `[containers]`, `[vendors]`, `[fees]` and `[offers]`

use std::collections::{BTreeMap, BTreeSet};

use super::{Node, limits, scope};
use crate::catalog::findings::Section;
use crate::rules::catalog::Catalog;
use crate::rules::currency::{Bundle, Currency};
use crate::rules::items::{Container, ContainerKind, MAX_SLOTS, bag};
use crate::rules::offers::Offer;
use crate::rules::pieces::vendor::Vendor;
use crate::rules::pieces::{self, fees::Fees};
use crate::rules::{Name, Scope};

const DEFAULT_BAG_SLOTS: i32 = 100;
/// Of limits, costs and grants, so that an offer fits a reply with a refusal for each.
const MAX_OFFER_SIZE: usize = 1000;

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

/// `{ gold = 5, iron_ore = 2 }`
pub fn bundle(node: &Node, catalog: &Catalog) -> Bundle {
    let mut bundle = Bundle::default();
    for (id, node) in node.named_entries() {
        let quantity = node.integer(1..=i64::MAX);
        if catalog.currencies.contains_key(&id) {
            bundle.currencies.insert(id, quantity);
        } else if catalog.items.contains_key(&id) {
            bundle.items.insert(id, quantity);
        } else {
            node.unknown(
                "currency or item",
                id.as_str(),
                catalog.currencies.keys().chain(catalog.items.keys()).map(Name::as_str),
            );
        }
    }
    bundle
}

pub fn fees(node: &Node, catalog: &Catalog) -> Fees {
    node.fields(|fields| {
        let fee = |key| fields.get(key).map(|node| bundle(&node, catalog));
        let fees = Fees {
            repair_per_point: fee("repair_per_point"),
            enhance: fee("enhance"),
            reforge: fee("reforge"),
            sell_price: fee("sell_price"),
        };
        if let Some(node) =
            fields.get("sell_price").filter(|_| fees.sell_price.iter().any(|price| !price.items.is_empty()))
        {
            node.error("must be in currencies alone");
        }
        fees
    })
}

pub fn offer(node: &Node, catalog: &Catalog) -> Offer {
    let offer = node.fields(|fields| Offer {
        group: fields.get("group").map(|node| node.name()),
        limits: fields
            .get("limits")
            .iter()
            .flat_map(|node| node.list())
            .filter_map(|node| limits::reference(&node, catalog))
            .collect(),
        cost: fields.get("cost").map(|node| bundle(&node, catalog)).unwrap_or_default(),
        grants: fields.get("grants").map(|node| bundle(&node, catalog)).unwrap_or_default(),
    });
    for id in offer.grants.items.keys().filter(|id| catalog.items[*id].retired) {
        node.error(format!("grants {id}, which is retired"));
    }
    if offer.size() > MAX_OFFER_SIZE {
        node.error(format!("has {} limits, costs and grants; the limit is {MAX_OFFER_SIZE}", offer.size()));
    }
    if BTreeSet::from_iter(&offer.limits).len() < offer.limits.len() {
        node.error("names a limit twice");
    }
    for (id, _) in offer.grants.currencies.iter().filter(|(id, amount)| **amount > catalog.currencies[*id].cap) {
        node.warn(format!("grants more {id} than its cap"));
    }
    let has_no_limit = offer.limits.is_empty() && !node.spot.is_incomplete(Section::Limits);
    if has_no_limit && !catalog.vendors.is_empty() && resells_at_a_profit(&offer, catalog) {
        node.warn("has no limit, and its items sell for more than it costs");
    }
    offer
}

fn resells_at_a_profit(offer: &Offer, catalog: &Catalog) -> bool {
    let mut profit: BTreeMap<_, _> = offer.cost.currencies.iter().map(|(id, cost)| (id.clone(), -cost)).collect();
    for (id, count) in &offer.grants.items {
        for (currency, price) in pieces::fees::of(catalog, &catalog.items[id].pieces, |it| &it.sell_price).currencies {
            let sum = profit.entry(currency).or_default();
            *sum = sum.saturating_add(price.saturating_mul(*count));
        }
    }
    offer.cost.items.is_empty() && profit.values().all(|sum| *sum >= 0) && profit.values().any(|sum| *sum > 0)
}
