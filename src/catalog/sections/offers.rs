//! `[offers]`

use itertools::Itertools;

use super::resale::Resale;
use super::{Node, amounts, dates, limits};
use crate::catalog::findings::Section;
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::conditions::Condition;
use crate::rules::items::{ContainerKind, MAX_PAYING_CONTAINERS};
use crate::rules::odds::figure;
use crate::rules::offers::Offer;

/// Of limits, requirements, costs and grants, so that an offer fits a reply with a refusal for each.
const MAX_OFFER_SIZE: usize = 1000;

pub fn offer(node: &Node, catalog: &Catalog, resale: &Resale) -> Offer {
    let offer = node.fields(|fields| {
        let group = fields.get("group").map(|node| node.name());
        let limits = fields.get("limits").map(|node| node.list()).unwrap_or_default();
        let goods_and_uses =
            |key| fields.get(key).map(|node| amounts::goods_and_uses(&node, catalog)).unwrap_or_default();
        let Condition { goods: cost, uses: cost_uses } = goods_and_uses("cost");
        Offer {
            group,
            limits: limits.iter().filter_map(|node| limits::reference(node, catalog)).collect(),
            cost,
            cost_uses,
            grants: amounts::reward(fields, catalog),
            pay_from: fields.get("pay_from").map(|node| pay_from(&node, catalog)).unwrap_or_default(),
            requires: goods_and_uses("requires"),
            dates: dates::dates(fields, dates::zone_for(fields, &dates::KEYS).as_ref()),
        }
    });
    let grants = &offer.grants.goods;
    for id in grants.items.keys().filter(|id| catalog.items[*id].retired) {
        node.error(format!("grants {id}, which is retired"));
    }
    if offer.size() > MAX_OFFER_SIZE {
        node.error(format!("has {} limits, costs and grants; the limit is {MAX_OFFER_SIZE}", offer.size()));
    }
    if !offer.spent_uses().map(|(tag, _)| tag).all_unique() {
        node.error("names a limit twice");
    }
    for (id, _) in grants.currencies.iter().filter(|(id, amount)| **amount > catalog.currencies[*id].cap) {
        node.warn(format!("grants more {id} than its cap"));
    }
    let has_no_limit = offer.spent_uses().next().is_none() && !node.spot.is_incomplete(Section::Limits);
    if has_no_limit && let Some(worth) = resale.profitable_worth(&offer) {
        let worth = worth.iter().map(|(currency, amount)| format!("{} {currency}", figure(*amount, 6))).join(" + ");
        node.warn(format!(
            "has no limit, and its items sell for more than it costs: {worth} on average, against {}",
            offer.cost
        ));
    }
    offer
}

fn pay_from(node: &Node, catalog: &Catalog) -> Vec<Name> {
    let mut containers = Vec::new();
    let entries = node.list();
    if !(1..=MAX_PAYING_CONTAINERS).contains(&entries.len()) {
        node.error(format!("must hold 1 to {MAX_PAYING_CONTAINERS} containers, not {}", entries.len()));
        return containers;
    }
    for node in entries {
        let id = node.name();
        if node.refer("container", &id, &catalog.containers).is_some_and(|it| it.kind != ContainerKind::Storage) {
            node.error(format!("names {id}, and only a container of the kind \"storage\" can pay"));
        } else if containers.contains(&id) {
            node.error(format!("names {id} twice"));
        }
        containers.push(id);
    }
    containers
}
