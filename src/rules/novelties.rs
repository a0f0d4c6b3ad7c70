//! What a replica of the first release would get wrong, and so must wait until the upgrade is finished.

use super::catalog::{Catalog, is_default};
use super::costs::Cost;
use super::items::{Definition, Stacking};
use super::limits::{AtCap, Limit, Renewal};
use super::offers::Offer;
use super::pieces::custom;
use super::pieces::fees::Fees;
use super::request::Request;
use super::verb::Verb;

impl Request {
    pub(super) fn novelty(&self) -> Option<&'static str> {
        if !self.groups.is_empty() {
            return Some("optional_groups");
        }
        self.operations.iter().find_map(|operation| of_verb(&operation.verb))
    }
}

fn of_verb(verb: &Verb) -> Option<&'static str> {
    Some(match verb {
        Verb::Import(_) => "ImportAccount",
        Verb::GrantUses { .. } => "GrantUses",
        Verb::Require(_) => "Require",
        Verb::Earn { at_cap: AtCap::Stop, .. } => "up_to_cap",
        Verb::Earn { .. } => "AdjustBalance's action_tag",
        Verb::Create { pieces: Some(_), .. } => "CreateItem's pieces",
        Verb::Create { label: Some(_), .. } => "CreateItem's label",
        Verb::Transfer { stacking: Stacking::TopUp, .. } => "top_up",
        Verb::Equip { qualities, .. } | Verb::Use { qualities, .. } if !qualities.attributes.is_empty() => {
            "character_attributes"
        }
        Verb::Redeem { expected_price: Some(price), .. } if !price.uses.is_empty() => "expected_uses",
        Verb::Redeem { payment, .. }
        | Verb::Repair { payment, .. }
        | Verb::Reforge { payment, .. }
        | Verb::Enhance { payment, .. }
            if payment.is_given() =>
        {
            "payment"
        }
        _ => return None,
    })
}

impl Catalog {
    /// Names one, if it has any.
    pub fn novelty(&self) -> Option<String> {
        for (id, declaration) in &self.pieces {
            if declaration.fields.values().any(|it| matches!(it, custom::Value::Decimal(_) | custom::Value::List(_))) {
                return Some(format!("a decimal or a list, as in pieces.{id}.fields,"));
            }
        }
        let items = self.items.iter().filter_map(|(id, it)| Some(format!("items.{id}.{}", of_item(it)?)));
        let limits = self.limits.values().filter_map(|it| Some(format!("limits.{}.{}", it.tag, of_limit(it)?)));
        let offers = self.offers.iter().filter_map(|(id, it)| Some(format!("offers.{id}.{}", of_offer(it)?)));
        let fees = has_choices(&self.fees).then(|| "fees, with alternatives or a tag,".to_owned());
        items.chain(limits).chain(offers).chain(fees).next()
    }
}

fn has_choices(fees: &Fees) -> bool {
    [&fees.repair_per_point, &fees.enhance, &fees.reforge].into_iter().any(is_a_choice)
}

fn is_a_choice(cost: &Option<Cost>) -> bool {
    cost.as_ref().is_some_and(|cost| !cost.choices.is_empty())
}

fn of_item(Definition { tags, pieces, .. }: &Definition) -> Option<&'static str> {
    Some(match &pieces.equipment {
        _ if !tags.is_empty() => "tags",
        _ if !pieces.requires.is_empty() => "requires",
        _ if pieces.usable.as_ref().is_some_and(|it| !is_default(&it.grants)) => "usable.grants",
        _ if pieces.expiring.as_ref().is_some_and(|it| it.at_millis.is_some()) => "expiring.at",
        _ if pieces.fees.as_ref().is_some_and(has_choices) => "fees, with alternatives or a tag,",
        _ if pieces.enhance.iter().flat_map(|it| &it.levels).any(|level| is_a_choice(&level.cost)) => {
            "enhance, with alternatives or a tag in a cost,"
        }
        Some(equipment) if !equipment.blocks.is_empty() => "equipment.blocks",
        Some(_) if pieces.stackable.is_some() => "equipment, on an item that stacks,",
        _ => return None,
    })
}

fn of_limit(limit: &Limit) -> Option<&'static str> {
    Some(match limit.renewal {
        Renewal::CarryOver(_) => "carry_over",
        Renewal::Refill(_) | Renewal::RestBonus { .. } => "refill",
        Renewal::Reset if limit.overfill > 0 => "overfill",
        Renewal::Reset if !limit.dates.is_always_open() => "opens, closes or open_during",
        Renewal::Reset => return None,
    })
}

fn of_offer(offer: &Offer) -> Option<&'static str> {
    let novelties = [
        (!offer.dates.is_always_open(), "opens, closes or open_during"),
        (offer.requires.parts() > 0, "requires"),
        (!offer.pay_from.is_empty(), "pay_from"),
        (!offer.cost.choices.is_empty(), "cost, with alternatives or a tag,"),
        (!offer.cost_uses.is_empty(), "cost, with uses,"),
        (!offer.grants.uses.is_empty(), "grants, with uses,"),
    ];
    novelties.into_iter().find(|(is_used, _)| *is_used).map(|(_, key)| key)
}
