//! The small messages that many others hold.

use crate::grpc::proto::v1;
use crate::rules::currency::Bundle;
use crate::rules::limits::{NEVER, Standing};
use crate::rules::view::OwnedNumber;
use crate::rules::{Holder, ItemId, Owner};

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
    v1::Usage {
        action_tag: standing.tag.as_str().into(),
        scope: scope.into(),
        used_count: standing.used,
        max_uses: standing.max_uses,
        remaining: standing.remaining(),
        reset_key: standing.reset_key,
        next_reset_unix_seconds: unless_never(standing.next_reset_millis) / 1000,
        display_text: format!("{} / {} remaining", standing.remaining(), standing.max_uses),
        owner: owner(&standing.owner),
        overridden: standing.override_until_millis.is_some(),
        override_expires_unix_millis: standing.override_until_millis.map_or(0, unless_never),
    }
}

pub fn balance(number: &OwnedNumber) -> v1::Balance {
    v1::Balance { currency_id: number.id.to_string(), amount: number.value, owner: owner(&number.owner) }
}

pub fn cooldown(number: &OwnedNumber) -> v1::Cooldown {
    v1::Cooldown {
        cooldown_group_id: number.id.to_string(),
        ready_unix_millis: number.value,
        owner: owner(&number.owner),
    }
}

pub fn quantities(bundle: &Bundle) -> Vec<v1::Quantity> {
    let quantity = |amount: &i64| v1::Quantity { amount: *amount, ..Default::default() };
    let currencies =
        bundle.currencies.iter().map(|(id, amount)| v1::Quantity { currency_id: id.to_string(), ..quantity(amount) });
    let items =
        bundle.items.iter().map(|(id, amount)| v1::Quantity { definition_id: id.to_string(), ..quantity(amount) });
    currencies.chain(items).collect()
}

/// An index, level or capacity, all of which stated limits keep far below 2^31.
pub fn small(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
