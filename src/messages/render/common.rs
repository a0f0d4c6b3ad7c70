//! The small messages that many others hold.

use std::collections::BTreeMap;

use crate::rules::currency::Bundle;
use crate::rules::limits::{NEVER, Opening, RefillSource, Standing};
use crate::rules::view::OwnedNumber;
use crate::rules::{Holder, ItemId, Name, Owner, Tag};
use crate::v1;

pub fn owner(owner: &Owner) -> Option<v1::Player> {
    Some(v1::Player {
        account_id: owner.account.as_str().into(),
        character_id: owner.holder.character_id().into(),
        claim: 0,
    })
}

/// Empty for an item that a preview would create.
pub fn item_id(id: ItemId) -> String {
    if id.is_placeholder() { String::new() } else { id.to_string() }
}

fn unless_never(millis: i64) -> i64 {
    if millis == NEVER { 0 } else { millis }
}

pub fn usage(standing: &Standing) -> v1::Usage {
    let scope = if standing.owner.holder == Holder::Account { v1::Scope::Account } else { v1::Scope::Character };
    let ShownOpening { closed, opens_unix_millis, closes_unix_millis } = opening(standing.opening);
    let mut usage = v1::Usage {
        action_tag: standing.tag.as_str().into(),
        scope: scope.into(),
        used_count: standing.used,
        max_uses: standing.max_uses,
        remaining: standing.remaining,
        reset_key: standing.reset_key,
        next_reset_unix_seconds: (unless_never(standing.next_reset_millis) + 999) / 1000,
        display_text: format!("{} / {} remaining", standing.remaining, standing.max_uses),
        owner: owner(&standing.owner),
        overridden: standing.override_until_millis.is_some(),
        override_expires_unix_millis: standing.override_until_millis.map_or(0, unless_never),
        banked_count: standing.banked,
        used_from_bank_count: standing.drawn,
        granted_count: standing.granted,
        closed,
        opens_unix_millis,
        closes_unix_millis,
        ..Default::default()
    };
    if let Some(refilling) = &standing.refilling {
        usage.refill_amount = refilling.amount;
        usage.next_refill_unix_millis = unless_never(refilling.next_millis);
        usage.full_unix_millis = unless_never(refilling.full_millis);
        match &refilling.source {
            RefillSource::Time { every_millis } => usage.refill_every_millis = *every_millis,
            RefillSource::UnusedUsesOf(tag) => usage.for_each_unused = tag.to_string(),
        }
    }
    usage
}

/// The fields that limits and offers share.
pub struct ShownOpening {
    pub closed: bool,
    pub opens_unix_millis: i64,
    pub closes_unix_millis: i64,
}

pub fn opening(opening: Opening) -> ShownOpening {
    let (closed, opens_millis, closes_millis) = match opening {
        Opening::Open { closes_millis } => (false, NEVER, closes_millis),
        Opening::Closed { opens_millis, closes_millis } => (true, opens_millis, closes_millis),
        Opening::Over => (true, NEVER, NEVER),
    };
    ShownOpening {
        closed,
        opens_unix_millis: unless_never(opens_millis),
        closes_unix_millis: unless_never(closes_millis),
    }
}

pub fn uses(uses: &BTreeMap<Tag, i64>) -> Vec<v1::Uses> {
    uses.iter().map(|(tag, amount)| v1::Uses { action_tag: tag.to_string(), amount: *amount }).collect()
}

pub fn balance(number: &OwnedNumber) -> v1::Balance {
    v1::Balance { currency_id: number.id.to_string(), amount: number.value, owner: owner(&number.owner) }
}

pub fn pity(number: &OwnedNumber) -> v1::Pity {
    v1::Pity { pity_id: number.id.to_string(), misses: number.value, owner: owner(&number.owner) }
}

pub fn cooldown(number: &OwnedNumber) -> v1::Cooldown {
    v1::Cooldown {
        cooldown_group_id: number.id.to_string(),
        ready_unix_millis: number.value,
        owner: owner(&number.owner),
    }
}

pub fn quantities(bundle: &Bundle) -> Vec<v1::Quantity> {
    let items = bundle.items.iter().map(|(id, amount)| v1::Quantity {
        definition_id: id.to_string(),
        amount: *amount,
        ..Default::default()
    });
    currency_quantities(&bundle.currencies).chain(items).collect()
}

pub fn currency_quantities(amounts: &BTreeMap<Name, i64>) -> impl Iterator<Item = v1::Quantity> {
    amounts.iter().map(|(id, amount)| v1::Quantity {
        currency_id: id.to_string(),
        amount: *amount,
        ..Default::default()
    })
}

/// Empty for none.
pub fn optional_id(id: &Option<Name>) -> String {
    id.as_ref().map(Name::to_string).unwrap_or_default()
}

/// An index, level or capacity, all of which stated limits keep far below 2^31.
pub fn small(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
