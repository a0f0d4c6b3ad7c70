//! An offer as it stands for one player.

use super::common::{ShownOpening, opening, optional_id, quantities, usage, uses};
use super::refusals::refusal;
use crate::rules::Name;
use crate::rules::offers::{Availability, Offer};
use crate::v1;

pub fn offer(id: &Name, offer: &Offer, availability: &Availability, now_millis: i64) -> v1::Offer {
    let ShownOpening { closed, opens_unix_millis, closes_unix_millis } = opening(offer.dates.opening(now_millis));
    v1::Offer {
        offer_id: id.to_string(),
        group_id: optional_id(&offer.group),
        loot_id: optional_id(&offer.grants.loot),
        cost: quantities(&offer.cost.shown()),
        cost_uses: uses(&offer.cost_uses),
        pay_from: offer.pay_from.iter().map(Name::to_string).collect(),
        grants: quantities(&offer.grants.goods),
        granted_uses: uses(&offer.grants.uses),
        required_quantities: quantities(&offer.requires.goods.shown()),
        required_uses: uses(&offer.requires.uses),
        closed,
        opens_unix_millis,
        closes_unix_millis,
        usages: availability.usages.iter().map(usage).collect(),
        available: availability.refusals.is_empty(),
        refusals: availability.refusals.iter().map(refusal).collect(),
    }
}
