//! Taking items away: by id, by definition, or because their time is up.

use super::paying::Drawn;
use super::{ContainerKind, Item, Purse, Sort, Target};
use crate::rules::kinds::Part;
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::{Act, custom, sockets};
use crate::rules::{AccountId, Amount, Draft, Name, Player, Ruling};

/// The most items that one sweep of an account handles.
const SWEEP_ITEMS: usize = 500;

pub fn take(draft: &mut Draft, player: &Player, definition: &Name, count: Amount, container: &Name) -> Ruling {
    let purse = Purse::of_any_containers(player, std::slice::from_ref(container));
    for Drawn { stack, units } in purse.draw_all(draft, &Sort::Definition(definition.clone()), count.get(), 0)? {
        // Ammunition is spent where it is worn.
        if draft.statics(&stack)?.stackable.is_none() {
            draft.must_be_in(&stack, &[ContainerKind::Storage, ContainerKind::Overflow])?;
        }
        draft.lose(stack, units, ItemCause::Taken, None);
    }
    Ok(())
}

pub fn destroy(draft: &mut Draft, player: &Player, target: Target, count: Amount) -> Ruling {
    let item = draft.held(player, target)?;
    draft.permit(player, &item, Act::Handle)?;
    let count = item.enough(count)?;
    draft.lose(item, count, ItemCause::Destroyed, None);
    Ok(())
}

/// Returns how many items it handled.
pub fn sweep(draft: &mut Draft, account: &AccountId) -> Ruling<usize> {
    draft.require(account, [Part::DueItems])?;
    let now_millis = draft.now_millis;
    let is_due = |item: &&Item| item.pieces.due_millis().is_some_and(|due_millis| due_millis <= now_millis);
    let due: Vec<_> = draft.known_items(account).filter(is_due).take(SWEEP_ITEMS).cloned().collect();
    let swept = due.len();
    for item in due {
        if item.is_gone(now_millis) {
            remove_ended(draft, item);
        } else {
            drop_what_has_lapsed(draft, item);
        }
    }
    Ok(swept)
}

/// Records an item that has been out of every account for a while. If its time ran out meanwhile, it goes again.
pub fn bring_back(draft: &mut Draft, mut item: Item, cause: ItemCause) {
    item.pieces.drop_lapsed_custom(draft.now_millis);
    draft.gain(item.clone(), item.count, cause, None);
    if item.is_gone(draft.now_millis) {
        remove_ended(draft, item);
    }
}

fn remove_ended(draft: &mut Draft, item: Item) {
    let cause = if item.is_sold() { ItemCause::BuybackLapsed } else { ItemCause::Expired };
    draft.remove(item, cause);
}

fn drop_what_has_lapsed(draft: &mut Draft, mut item: Item) {
    let now_millis = draft.now_millis;
    sockets::expire_lapsed_gems(draft, &item.owner.account, item.id);
    item.pieces.drop_lapsed_gems(now_millis);
    custom::drop_where(draft, item, |_, piece| piece.has_lapsed(now_millis));
}
