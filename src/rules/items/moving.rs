//! Moving items between slots, containers and players.

use super::containers::shelf_parts;
use super::{Destination, Item, Kind, Place, Target};
use crate::rules::journal::Cause;
use crate::rules::pieces::Act;
use crate::rules::{Amount, Draft, Mistake, Name, Player, Reason, Ruling};

pub fn move_item(draft: &mut Draft, player: &Player, target: Target, to: &Destination) -> Ruling {
    let item = draft.held(player, target)?;
    draft.must_be_in(&item, &[Kind::Storage, Kind::Overflow])?;
    draft.permit(player, &item, Act::Handle)?;
    if item.container == to.container && to.slot.is_none_or(|slot| slot == item.slot) {
        return Err(item.refusal(Reason::NothingToDo, "is already there").into());
    }
    let shelf = draft.shelf(player, &to.container, &[Kind::Storage])?;
    let place = match to.slot {
        Some(slot) if item.container == to.container => shelf.vacancy(slot)?,
        slot => shelf.choose(slot)?,
    };
    draft.relocate(item, place, Cause::Moved);
    Ok(())
}

pub fn swap(draft: &mut Draft, player: &Player, target: Target, other: Target) -> Ruling {
    if target.id == other.id {
        return Err(Mistake::invalid("other_item_id", "must differ from item_id").into());
    }
    let stored = |target| -> Ruling<Item> {
        let item = draft.held(player, target)?;
        draft.must_be_in(&item, &[Kind::Storage])?;
        draft.permit(player, &item, Act::Handle)?;
        Ok(item)
    };
    let (first, second) = (stored(target)?, stored(other)?);
    let (first_place, second_place) = (Place::of(&first), Place::of(&second));
    draft.relocate(first, second_place, Cause::Moved);
    draft.relocate(second, first_place, Cause::Moved);
    Ok(())
}

/// The units arrive as a stack of their own, so that they keep their id and pieces.
pub fn transfer(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    count: Amount,
    recipient: &Player,
    container: &Name,
) -> Ruling {
    // Asked for first, the recipient's slots are loaded together with the item.
    let slots = draft.require(&recipient.account, shelf_parts(&draft.keeper(recipient, container)?, container));
    draft.carry_on(slots)?;
    let item = draft.held(player, target)?;
    draft.must_be_in(&item, &[Kind::Storage])?;
    draft.permit(player, &item, Act::Give(recipient))?;
    let place = draft.shelf(recipient, container, &[Kind::Storage])?.choose(None)?;
    let (part, origin) = draft.detach(item, count, Cause::Transferred)?;
    draft.gain(place.put(part), count.get(), Cause::Transferred, origin);
    Ok(())
}
