//! Tables of amounts, like `{ gold = 5, iron_ore = 2 }`: prices, costs, conditions and rewards.

use std::collections::BTreeMap;

use super::{Fields, Node, loot};
use crate::catalog::findings::Section;
use crate::rules::catalog::Catalog;
use crate::rules::conditions::Condition;
use crate::rules::costs::Cost;
use crate::rules::currency::Bundle;
use crate::rules::limits::Renewal;
use crate::rules::loot::Thing;
use crate::rules::rewards::Reward;
use crate::rules::{Name, Tag};

/// In currencies alone.
pub fn price(node: &Node, catalog: &Catalog) -> Bundle {
    let cost = cost(node, catalog);
    if cost.parts() > cost.fixed.currencies.len() {
        node.error("must be in currencies alone");
    }
    cost.fixed
}

pub fn cost(node: &Node, catalog: &Catalog) -> Cost {
    let mut cost = Cost::default();
    for (key, node) in node.named_entries() {
        if let Err(unknown) = cost.add(&key, amount(&key, &node), catalog) {
            report_unknown(&node, unknown, catalog, false);
        }
    }
    cost
}

/// An offer's cost or requirement.
pub fn goods_and_uses(node: &Node, catalog: &Catalog) -> Condition {
    with_uses(node, catalog, warn_if_too_many_uses)
}

/// The same for amounts that are spread over many players, and so may pass what one can hold.
pub fn allowance(node: &Node, catalog: &Catalog) -> Condition {
    with_uses(node, catalog, |_, _, _, _| {})
}

fn with_uses(node: &Node, catalog: &Catalog, check_uses: fn(&Name, i64, &Node, &Catalog)) -> Condition {
    let mut condition = Condition::default();
    for (key, node) in node.named_entries() {
        let amount = amount(&key, &node);
        let Err(unknown) = condition.goods.add(&key, amount, catalog) else { continue };
        check_uses(&key, amount, &node, catalog);
        match limit_named(&key, catalog) {
            Some(tag) => add_uses(&mut condition.uses, tag, amount, &node),
            None => report_unknown(&node, unknown, catalog, unknown == key.as_str()),
        }
    }
    condition
}

/// The keys `grants` and `loot` of an offer or a usable item.
pub fn reward(fields: &Fields, catalog: &Catalog) -> Reward {
    let mut reward = Reward::default();
    for (key, node) in fields.get("grants").iter().flat_map(Node::named_entries) {
        let amount = amount(&key, &node);
        match thing(&key, amount, &node, catalog) {
            Some(Thing::Currency(id)) => drop(reward.goods.currencies.insert(id, amount)),
            Some(Thing::Item(id)) => drop(reward.goods.items.insert(id, amount)),
            Some(Thing::Uses(tag)) => add_uses(&mut reward.uses, Tag::trusted(catalog.spelling(&tag)), amount, &node),
            None => {}
        }
    }
    Reward { loot: fields.get("loot").and_then(|node| loot::reference(&node, catalog)), ..reward }
}

/// What a key of a grant names. `None` after an error.
pub fn thing(key: &Name, amount: i64, node: &Node, catalog: &Catalog) -> Option<Thing> {
    if catalog.currencies.contains_key(key) {
        return Some(Thing::Currency(key.clone()));
    }
    if catalog.items.contains_key(key) {
        return Some(Thing::Item(key.clone()));
    }
    if Cost::default().add(key, amount, catalog).is_ok() {
        node.error("must name one thing: only a cost or a requirement can have alternatives or a tag");
    } else if let Some(tag) = limit_named(key, catalog) {
        warn_if_too_many_uses(key, amount, node, catalog);
        return Some(Thing::Uses(tag.key()));
    } else if catalog.loot.contains_key(key) && !node.may_lack_declarations() {
        node.error(format!("names a loot table, which goes beside the grants: loot = \"{key}\""));
    } else {
        report_unknown(node, key.as_str(), catalog, true);
    }
    None
}

pub fn must_not_be_a_table(key: &Name, node: &Node) {
    if node.value().looks_like_a_table() {
        node.error(format!("must be a whole number, not a table; an id with dots needs quotes, like \"{key}.B\" = 1"));
    }
}

fn amount(key: &Name, node: &Node) -> i64 {
    must_not_be_a_table(key, node);
    if node.as_text().is_ok_and(|text| text.contains("..")) {
        node.error("must be a whole number; only a loot table can have a range");
    }
    node.integer(1..=i64::MAX)
}

/// The limit's tag as the catalog spells it, if the key is one.
fn limit_named(key: &Name, catalog: &Catalog) -> Option<Tag> {
    catalog.limit(&Tag::trusted(key.as_str())).ok().map(|(_, limit)| limit.tag.clone())
}

fn warn_if_too_many_uses(key: &Name, amount: i64, node: &Node, catalog: &Catalog) {
    let Ok((_, limit)) = catalog.limit(&Tag::trusted(key.as_str())) else { return };
    let banked = if let Renewal::CarryOver(rates) = &limit.renewal { rates.live.cap } else { 0 };
    let most = limit.max_uses.saturating_add(limit.overfill).saturating_add(banked);
    if limit.max_uses > 0 && amount > most && !node.spot.is_incomplete(Section::TermsOfLimits) {
        node.warn(format!("is more than the {most} uses that the limit can hold without an override"));
    }
}

fn add_uses(uses: &mut BTreeMap<Tag, i64>, tag: Tag, amount: i64, node: &Node) {
    if uses.insert(tag, amount).is_some() {
        node.error("names a limit twice");
    }
}

fn report_unknown(node: &Node, text: &str, catalog: &Catalog, may_be_a_limit: bool) {
    let goods = catalog.currencies.keys().chain(catalog.items.keys()).map(Name::as_str);
    if let Some(tag) = text.strip_prefix('#') {
        node.unknown("item tag", tag, catalog.item_tags().iter().map(Name::as_str));
    } else if catalog.limit(&Tag::trusted(text)).is_ok() {
        node.error(format!("names the limit {text}, whose uses only an offer can cost, and not among alternatives"));
    } else if !may_be_a_limit {
        node.unknown("currency or item", text, goods);
    } else {
        let known = goods.chain(catalog.limits.values().map(|limit| limit.tag.as_str()));
        let looks_like_a_tag = text.contains('.');
        if !looks_like_a_tag {
            node.unknown("currency or item", text, known);
        } else if !node.spot.is_incomplete(Section::Limits) {
            node.unknown("currency, item or limit", text, known);
        }
    }
}
