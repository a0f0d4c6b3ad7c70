//! The rules' types as messages. Live replies, replays, history and streams all pass through here.

mod definitions;
mod frames;
mod items;
mod results;

pub use definitions::definition;
pub use frames::frames;
pub use items::Lens;
pub use results::{results, sequences, transaction};

use super::v1;
use crate::rules::currency::Bundle;
use crate::rules::limits::{NEVER, Standing};
use crate::rules::view::Held;
use crate::rules::{Player, Refusal};

/// Converts between two enums whose variants have the same names.
macro_rules! same_variant {
    ($value:expr, $from:ty => $to:ty: $($variant:ident)*) => {
        match $value { $(<$from>::$variant => <$to>::$variant,)* }
    };
}
use same_variant;

pub fn player(player: &Player) -> Option<v1::Player> {
    Some(v1::Player {
        account_id: player.account.as_str().into(),
        character_id: player.character.as_str().into(),
        claim: 0,
    })
}

fn unless_never(millis: i64) -> i64 {
    if millis == NEVER { 0 } else { millis }
}

pub fn usage(standing: &Standing) -> v1::Usage {
    let scope = if standing.owner.character.is_account() { v1::Scope::Account } else { v1::Scope::Character };
    v1::Usage {
        action_tag: standing.tag.as_str().into(),
        scope: scope.into(),
        used_count: standing.used,
        max_uses: standing.max_uses,
        remaining: standing.remaining(),
        reset_key: standing.reset_key,
        next_reset_unix_seconds: unless_never(standing.next_reset_millis) / 1000,
        display_text: format!("{} / {} remaining", standing.remaining(), standing.max_uses),
        owner: player(&standing.owner),
        overridden: standing.override_until_millis.is_some(),
        override_expires_unix_millis: standing.override_until_millis.map_or(0, unless_never),
    }
}

pub fn balance(held: &Held) -> v1::Balance {
    v1::Balance { currency_id: held.id.to_string(), amount: held.value, owner: player(&held.owner) }
}

pub fn cooldown(held: &Held) -> v1::Cooldown {
    v1::Cooldown { cooldown_group_id: held.id.to_string(), ready_unix_millis: held.value, owner: player(&held.owner) }
}

pub fn quantities(bundle: &Bundle) -> Vec<v1::Quantity> {
    let quantity = |amount: &i64| v1::Quantity { amount: *amount, ..Default::default() };
    let currencies =
        bundle.currencies.iter().map(|(id, amount)| v1::Quantity { currency_id: id.to_string(), ..quantity(amount) });
    let items =
        bundle.items.iter().map(|(id, amount)| v1::Quantity { definition_id: id.to_string(), ..quantity(amount) });
    currencies.chain(items).collect()
}

pub fn refusal(refusal: &Refusal) -> v1::Refusal {
    let reason = same_variant!(refusal.reason, crate::rules::Reason => v1::RefusalReason:
        LimitReached InsufficientBalance BalanceCapExceeded InsufficientItems AmountTooLarge ItemNotHeld VersionMismatch
        ContainerFull SlotOccupied WrongContainer NotApplicable StacksDiffer StackFull ItemBroken ItemEquipped ItemBound
        ClassNotAllowed OnCooldown MaxLevel DefinitionRetired PriceChanged StaleClaim NothingToDo AlreadyReversed
        CountEnded NotReversible RequestVoided AccountErased);
    v1::Refusal {
        reason: reason.into(),
        operation_index: small(refusal.operation_index),
        message: refusal.message.clone(),
        player: refusal.player.as_ref().and_then(player),
        subject_id: refusal.subject.clone(),
        item_id: refusal.item.map(items::id).unwrap_or_default(),
        missing: refusal.missing,
        retry_at_unix_millis: refusal.retry_at_millis,
        usage: refusal.usage.as_ref().map(usage),
    }
}

/// An index, level or capacity, all of which stated limits keep far below 2^31.
fn small(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
