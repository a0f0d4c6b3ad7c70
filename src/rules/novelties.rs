//! What a replica of the first release would get wrong, and so must wait until the upgrade is finished.

use super::catalog::{Catalog, is_default};
use super::costs::Cost;
use super::items::{Definition, Stacking, WhenFull};
use super::limits::{AtCap, Limit, Renewal};
use super::offers::Offer;
use super::pieces::fees::Fees;
use super::pieces::{custom, enhance};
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
        Verb::DrawLoot { .. } => "DrawLoot",
        Verb::SendMail(_) | Verb::GrantByMail(_) | Verb::ClaimMail { .. } => "mail",
        Verb::ReadMail(_) | Verb::ReturnMail(_) | Verb::DeleteMail(_) => "mail",
        Verb::ReversePurchase { .. } => "ReversePurchase",
        Verb::RestoreCharacter { .. } => "RestoreCharacter",
        Verb::RestoreItem(lost) if lost.as_grant => "RestoreItem's as_grant",
        Verb::Freeze | Verb::Unfreeze => "freezing",
        Verb::Socket { .. } => "SocketGem",
        Verb::Unsocket { .. } => "UnsocketGem",
        Verb::Enhance { aids, .. } if *aids != enhance::Aids::default() => "EnhanceItem's boosters and protect",
        Verb::Use { when_full: WhenFull::Overflow, .. } => "UseItem's when_full",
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
        let settings = first_used([
            (!is_default(&self.mail), "[mail]"),
            (!self.switched_off.is_empty(), "[switches]"),
            (!is_default(&self.allowance), "support.daily_allowance"),
        ]);
        let others = of_fees(&self.fees).or(settings).map(str::to_owned);
        let loot = self.loot.keys().map(|id| format!("loot.{id}"));
        let pity = self.pity.keys().map(|id| format!("pity.{id}"));
        items.chain(limits).chain(offers).chain(others).chain(loot).chain(pity).next()
    }
}

fn of_fees(fees: &Fees) -> Option<&'static str> {
    if [&fees.repair_per_point, &fees.enhance, &fees.reforge].into_iter().any(is_a_choice) {
        return Some("fees, with alternatives or a tag,");
    }
    fees.unsocket.as_ref().map(|_| "fees.unsocket")
}

fn of_level(level: &enhance::Level) -> Option<&'static str> {
    first_used([
        (is_a_choice(&level.cost), "enhance, with alternatives or a tag in a cost,"),
        (level.chance_per_failure_ppm > 0, "enhance, with chance_per_failure,"),
        (!level.boosters.is_empty(), "enhance, with boosters,"),
        (level.protection.is_some(), "enhance, with protection,"),
    ])
}

fn first_used<const N: usize>(novelties: [(bool, &'static str); N]) -> Option<&'static str> {
    novelties.into_iter().find(|(is_used, _)| *is_used).map(|(_, key)| key)
}

fn is_a_choice(cost: &Option<Cost>) -> bool {
    cost.as_ref().is_some_and(|cost| !cost.choices.is_empty())
}

fn of_item(Definition { tags, pieces, .. }: &Definition) -> Option<&'static str> {
    let own = first_used([
        (!tags.is_empty(), "tags"),
        (!pieces.requires.is_empty(), "requires"),
        (pieces.usable.as_ref().is_some_and(|it| !is_default(&it.grants)), "usable, with grants or loot,"),
        (pieces.expiring.as_ref().is_some_and(|it| it.at_millis.is_some()), "expiring.at"),
        (pieces.equipment.as_ref().is_some_and(|it| !it.blocks.is_empty()), "equipment.blocks"),
        (pieces.equipment.is_some() && pieces.stackable.is_some(), "equipment, on an item that stacks,"),
        (pieces.sockets.is_some(), "sockets"),
        (pieces.gem.is_some(), "gem"),
    ]);
    let of_levels = || pieces.enhance.iter().flat_map(|it| &it.levels).find_map(of_level);
    own.or_else(of_levels).or_else(|| of_fees(pieces.fees.as_ref()?))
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
    first_used([
        (!offer.dates.is_always_open(), "opens, closes or open_during"),
        (offer.requires.parts() > 0, "requires"),
        (!offer.pay_from.is_empty(), "pay_from"),
        (!offer.cost.choices.is_empty(), "cost, with alternatives or a tag,"),
        (!offer.cost_uses.is_empty(), "cost, with uses,"),
        (!offer.grants.uses.is_empty(), "grants, with uses,"),
    ])
}
