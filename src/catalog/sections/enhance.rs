//! The levels of an item's `enhance`.

use super::{Fields, Node, amounts, equipment};
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::pieces::enhance::{Booster, CERTAIN, Failure, Level};

pub fn level(fields: &Fields, catalog: &Catalog) -> Level {
    let failures = [("stay", Failure::Stay), ("drop", Failure::Drop), ("destroy", Failure::Destroy)];
    let cost = |key| fields.get(key).map(|node| amounts::cost(&node, catalog));
    let boosters =
        |node: Node| node.named_entries().into_iter().map(|(id, node)| booster(id, &node, catalog)).collect();
    let level = Level {
        cost: cost("cost"),
        chance_ppm: fields.get("chance").map_or(CERTAIN, chance_ppm),
        bonus: equipment::stats(fields.get("bonus"), catalog),
        on_failure: fields.get("on_failure").map_or(Failure::Stay, |node| node.choice(&failures)),
        pity: fields.get("pity").map(|node| node.integer(1..=u32::MAX)),
        chance_per_failure_ppm: fields.get("chance_per_failure").map_or(0, chance_ppm),
        boosters: fields.get("boosters").map(boosters).unwrap_or_default(),
        protection: cost("protection"),
    };
    let is_harmless = level.on_failure == Failure::Stay && fields.get("on_failure").is_none_or(|node| node.is_sound());
    if let Some(node) = fields.get("protection").filter(|_| is_harmless) {
        node.error("protects from nothing: it needs on_failure = \"drop\" or \"destroy\"");
    }
    if let Some(node) = fields.get("chance_per_failure").filter(|_| !level.can_be_retried()) {
        node.warn("cannot add up: a failure drops or destroys the item, and the level has no protection");
    }
    level
}

fn chance_ppm(node: Node) -> u32 {
    node.expect(u32::try_from(node.scaled(6)).ok().filter(|ppm| *ppm <= CERTAIN), "from 0 to 1", 0)
}

fn booster(id: Name, node: &Node, catalog: &Catalog) -> (Name, Booster) {
    let booster = node.fields(|fields| Booster {
        chance_ppm: fields.require("chance").map_or(0, chance_ppm),
        max: fields.get("max").map_or(1, |node| node.integer(1..=i64::from(CERTAIN))),
    });
    if !catalog.currencies.contains_key(&id) && !catalog.items.contains_key(&id) {
        let goods = catalog.currencies.keys().chain(catalog.items.keys()).map(Name::as_str);
        node.unknown("currency or item", id.as_str(), goods);
    }
    (id, booster)
}
