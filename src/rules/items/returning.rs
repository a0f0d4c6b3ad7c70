//! Giving a player back the units that they lost or spent.

use super::granting::GRANTABLE;
use super::{Item, Units};
use crate::rules::kinds::Part;
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::pieces::Act;
use crate::rules::{Draft, Name, Player, Ruling};

/// Returns lost units to the player, each lot in a slot of its own.
pub fn return_to_slots(
    draft: &mut Draft,
    player: &Player,
    lost: Vec<Units>,
    container: &Name,
    cause: ItemCause,
) -> Ruling {
    let slots = draft.slots(player, container, GRANTABLE)?;
    for (units, place) in lost.into_iter().zip(slots.places()) {
        draft.permit(player, &units.stack, Act::Handle)?;
        draft.put_down(units, place, cause);
    }
    Ok(())
}

/// Refunds units onto the stack that they were spent from, and says whether that could still take them.
pub fn refund_onto_stack(draft: &mut Draft, player: &Player, spent: &ItemChange) -> Ruling<bool> {
    let Some(container) = spent.item.location.container().filter(|_| !spent.removed) else { return Ok(false) };
    draft.may_touch_item(&spent.item)?;
    let (units, max) = (-spent.delta, draft.statics(&spent.item)?.max_stack());
    let owner = draft.container_owner(player, container)?;
    draft.require(&owner.account, [Part::Stacks(spent.item.definition.clone())])?;
    let stack = draft.present_item(&owner.account, spent.item.id).and_then(|it| it.at(draft.now_millis));
    let is_there = |it: &Item| it.owner == owner && it.location.is_in(container) && !draft.was_rolled(it.id);
    let fits = |it: &Item| it.pieces == spent.item.pieces && units <= max - it.count;
    let Some(stack) = stack.filter(is_there).filter(fits) else { return Ok(false) };
    draft.gain(Item { count: stack.count + units, ..stack }, units, ItemCause::Refunded, None);
    Ok(true)
}
