//! Moving items between slots, containers and players.

use super::granting::{TopUp, top_ups};
use super::slots::slot_parts;
use super::{ContainerKind, Destination, Item, Place, Target};
use crate::rules::kinds::Part;
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::Act;
use crate::rules::{Amount, Draft, Mistake, Name, Player, Reason, Ruling, stops};

pub fn move_item(draft: &mut Draft, player: &Player, target: Target, to: &Destination) -> Ruling {
    let item = draft.held(player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Storage, ContainerKind::Overflow])?;
    draft.permit(player, &item, Act::Handle)?;
    let same_container = item.location.is_in(&to.container);
    if same_container && (to.slot.is_none() || to.slot == item.location.slot()) {
        return Err(item.refusal(Reason::NothingToDo, "is already there").into());
    }
    let slots = draft.slots(player, &to.container, &[ContainerKind::Storage])?;
    let place = match to.slot {
        Some(slot) if same_container => slots.vacancy(draft, slot)?,
        slot => slots.choose(draft, slot)?,
    };
    draft.relocate(item, place, ItemCause::Moved);
    Ok(())
}

pub fn swap(draft: &mut Draft, player: &Player, target: Target, other: Target) -> Ruling {
    if target.item == other.item {
        return Err(Mistake::invalid("other_item_id", "must differ from item_id").into());
    }
    let stored = |target| -> Ruling<Item> {
        let item = draft.held(player, target)?;
        draft.must_be_in(&item, &[ContainerKind::Storage])?;
        draft.permit(player, &item, Act::Handle)?;
        Ok(item)
    };
    let (first, second) = (stored(target)?, stored(other)?);
    let (first_place, second_place) = (Place::of(&first), Place::of(&second));
    draft.relocate(first, second_place, ItemCause::Moved);
    draft.relocate(second, first_place, ItemCause::Moved);
    Ok(())
}

/// How transferred units arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stacking {
    /// As a stack of their own, so that they keep their id.
    Apart,
    /// Onto the recipient's equal stacks, as far as those have room.
    TopUp,
}

pub fn transfer(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    count: Amount,
    recipient: &Player,
    container: &Name,
    stacking: Stacking,
) -> Ruling {
    stops::check_trade(draft, player, recipient)?;
    // Asked for first, the recipient's slots are loaded together with the item.
    let loaded =
        draft.require(&recipient.account, slot_parts(&draft.container_owner(recipient, container)?, container));
    draft.keep_going(loaded)?;
    let mut item = draft.held(player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Storage])?;
    draft.permit(player, &item, Act::Give(recipient))?;
    let slots = draft.slots(recipient, container, &[ContainerKind::Storage])?;
    let mut left = item.enough(count)?;
    if stacking == Stacking::TopUp && draft.statics(&item)?.stackable.is_some() {
        draft.require(&recipient.account, [Part::Stacks(item.definition.clone())])?;
        for TopUp { stack, units } in top_ups(draft, &slots, &item.definition, &item.pieces, left, Some(item.id)) {
            draft.lose(item.clone(), units, ItemCause::Transferred, Some(stack.id));
            draft.gain(Item { count: stack.count + units, ..stack }, units, ItemCause::Transferred, Some(item.id));
            item.count -= units;
            left -= units;
        }
    }
    if left > 0 {
        let units = draft.detach(item, Amount::parse("count", left)?, ItemCause::Transferred)?;
        draft.put_down(units, slots.next_place(), ItemCause::Transferred);
    }
    Ok(())
}
