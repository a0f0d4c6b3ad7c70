//! `[mail]`, `[support]` and `[switches]`

use std::collections::BTreeSet;

use strum::VariantArray;

use super::{Node, amounts};
use crate::rules::allowance::Allowance;
use crate::rules::catalog::Catalog;
use crate::rules::conditions::Condition;
use crate::rules::mail::{MAX_LETTERS, Settings};
use crate::rules::stops::Switch;

const MAX_ALLOWANCE_PARTS: usize = 1000;

pub fn mail(node: &Node) -> Settings {
    let usual = Settings::default();
    node.fields(|fields| Settings {
        capacity: fields.get("capacity").map_or(usual.capacity, |node| node.integer(1..=MAX_LETTERS)),
        lasts_millis: fields.get("lasts").map_or(usual.lasts_millis, |node| node.duration_millis()),
    })
}

pub fn support(node: &Node, catalog: &Catalog) -> Allowance {
    node.fields(|fields| {
        let Some(node) = fields.get("daily_allowance") else { return Allowance::default() };
        let Condition { goods, uses } = amounts::allowance(&node, catalog);
        let parts = goods.parts() + uses.len();
        if parts > MAX_ALLOWANCE_PARTS {
            node.error(format!("has {parts} entries; the limit is {MAX_ALLOWANCE_PARTS}"));
        }
        Allowance { goods, uses }
    })
}

/// Those that are off.
pub fn switches(node: &Node) -> BTreeSet<Switch> {
    node.fields(|fields| {
        let is_off = |switch: &Switch| fields.get(switch.key()).is_some_and(|node| !node.flag());
        Switch::VARIANTS.iter().copied().filter(is_off).collect()
    })
}
