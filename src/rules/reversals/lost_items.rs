//! `RestoreItem`: bringing back what one stack lost in one step.

use super::{ReversalMark, Undone, is_payment, lost_units};
use crate::rules::items::{self, Item};
use crate::rules::journal::{Change, Entry, Step};
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::pieces::expiring;
use crate::rules::rewards::Reward;
use crate::rules::{Draft, ItemId, Mistake, Name, Player, Reason, Refusal, RequestId, Ruling, allowance};

/// What a caller wants back.
#[derive(Clone, Debug)]
pub struct LostItem {
    pub request: RequestId,
    pub id: ItemId,
    pub container: Name,
    pub expires_millis: Option<i64>,
    /// Whether it may be something that the player got the good of.
    pub as_grant: bool,
}

/// What history says of the units that come back. None if a loss of this kind cannot be undone.
fn cause_of_return(loss: ItemCause, as_grant: bool) -> Option<ItemCause> {
    match loss {
        ItemCause::Destroyed | ItemCause::Expired => Some(ItemCause::Restored),
        ItemCause::Taken | ItemCause::Spent | ItemCause::Used if as_grant => Some(ItemCause::GrantedAgain),
        _ => None,
    }
}

pub fn restore_item(draft: &mut Draft, player: &Player, lost: &LostItem) -> Ruling {
    let entry = draft.entry(&player.account, &lost.request)?;
    let message = if lost.as_grant {
        "that request did not destroy, take, spend or use this item, and the item did not expire in it"
    } else {
        "that request did not destroy this item, and the item did not expire in it"
    };
    let mut refusal = Refusal::new(Reason::NotReversible, message);
    for step in &entry.steps {
        let Some(loss) = loss_in(step, lost) else { continue };
        let Some(cause) = cause_of_return(loss.cause, lost.as_grant) else { continue };
        if is_already_back(draft, entry, step, &loss)? {
            refusal = Refusal::new(
                Reason::AlreadyReversed,
                "this loss was already restored, or its request refunded or reversed",
            );
            continue;
        }
        let mut units = lost_units(draft, &loss)?;
        renew_deadline(draft, &mut units.stack, lost.expires_millis)?;
        if cause == ItemCause::GrantedAgain {
            allowance::spend(draft, &as_reward(&units.stack))?;
        }
        items::return_to_slots(draft, player, vec![units], &lost.container, cause)?;
        return ReversalMark::new(entry, step, Undone::Item(lost.id)).set(draft);
    }
    Err(refusal.item(lost.id).into())
}

/// As one change, since two parts of a cost may have come out of one stack.
fn loss_in(step: &Step, lost: &LostItem) -> Option<ItemChange> {
    let can_return = |it: &&ItemChange| it.item.id == lost.id && cause_of_return(it.cause, lost.as_grant).is_some();
    let losses = step.changes.iter().filter_map(Change::item).filter(can_return).cloned();
    losses.reduce(|earlier, later| ItemChange { delta: earlier.delta + later.delta, ..later })
}

fn is_already_back(draft: &Draft, entry: &Entry, step: &Step, loss: &ItemChange) -> Ruling<bool> {
    Ok(ReversalMark::new(entry, step, Undone::Item(loss.item.id)).is_set(draft)?
        || (is_payment(loss) && ReversalMark::new(entry, step, Undone::Costs).is_set(draft)?))
}

/// The stack, and the gems in it.
fn as_reward(stack: &Item) -> Reward {
    let mut reward = Reward::default();
    reward.goods.items.insert(stack.definition.clone(), stack.count);
    for gem in stack.pieces.sockets.values() {
        *reward.goods.items.entry(gem.definition.clone()).or_default() += 1;
    }
    reward
}

/// Gives a restored item the deadline asked for or, if its own has passed, a fresh lifetime.
fn renew_deadline(draft: &Draft, item: &mut Item, expires_millis: Option<i64>) -> Result<(), Mistake> {
    if let Some(deadline_millis) = expires_millis {
        item.pieces.expiring = Some(expiring::until(deadline_millis, draft.now_millis)?);
    } else if item.is_gone(draft.now_millis) {
        let statics = draft.statics(item)?;
        let lifetime = statics.expiring.as_ref().filter(|_| statics.passed_expiry_millis(draft.now_millis).is_none());
        let Some(lifetime) = lifetime else {
            let problem = "is required: the item's deadline has passed, and its definition has no lifetime to give";
            return Err(Mistake::invalid("expires_unix_millis", problem));
        };
        item.pieces.expiring = Some(expiring::spawn(lifetime, draft.now_millis));
    }
    Ok(())
}
