//! Taking items away: by id, by definition, or because their time is up.

use super::piles::{PileKey, Stacks};
use super::{ContainerKind, Item, Target, bag};
use crate::rules::kinds::Part;
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::{Act, binding, custom};
use crate::rules::{AccountId, Amount, Draft, ItemId, Name, Player, Reason, Refusal, Ruling};

/// The most items that one sweep of an account handles.
const SWEEP_ITEMS: usize = 500;

/// So many units, out of this stack.
struct Drawn {
    stack: Item,
    units: i64,
}

impl Draft<'_> {
    /// Where `player` can get `count` units from. The item `spared` is left alone.
    fn draw(
        &self,
        player: &Player,
        container: &Name,
        definition: &Name,
        count: i64,
        spared: Option<ItemId>,
    ) -> Ruling<Vec<Drawn>> {
        self.catalog.definition(definition)?;
        self.allow_more_changes()?;
        let owner = self.container_owner(player, container)?;
        let pile = PileKey { owner, container: container.clone(), definition: definition.clone() };
        let too_few = |held: i64| {
            let message = format!("this takes {count} {definition}, and {container} holds {held}");
            Refusal::new(Reason::InsufficientItems, message).about(definition).missing(count - held)
        };
        if let Some(held) = self.units_if_unchanged(player, &pile)?.filter(|held| *held < count && spared.is_none()) {
            return Err(too_few(held).into());
        }
        let (mut drawn, mut left) = (Vec::new(), count);
        let mut stacks = self.stacks(&pile, Stacks::All)?;
        while left > 0 {
            let stack = stacks.next().ok_or_else(|| too_few(count - left))?;
            if Some(stack.id) != spared && stack.pieces.binding.as_ref().is_none_or(|it| binding::allows(it, player)) {
                let units = left.min(stack.count);
                left -= units;
                drawn.push((stack, units));
            }
        }
        let copy = |(stack, units): (&Item, i64)| Some(Drawn { stack: stack.at(self.now_millis)?, units });
        Ok(drawn.into_iter().filter_map(copy).collect())
    }
}

pub fn take(draft: &mut Draft, player: &Player, definition: &Name, count: Amount, container: &Name) -> Ruling {
    for Drawn { stack, units } in draft.draw(player, container, definition, count.get(), None)? {
        // Ammunition is spent where it is worn.
        if draft.statics(&stack)?.stackable.is_none() {
            draft.must_be_in(&stack, &[ContainerKind::Storage, ContainerKind::Overflow])?;
        }
        draft.lose(stack, units, ItemCause::Taken, None);
    }
    Ok(())
}

/// Takes materials out of the bag.
pub fn spend(draft: &mut Draft, player: &Player, definition: &Name, count: i64, spared: Option<ItemId>) -> Ruling {
    for Drawn { stack, units } in draft.draw(player, &bag(), definition, count, spared)? {
        draft.lose(stack, units, ItemCause::Spent, None);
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

pub fn sweep(draft: &mut Draft, account: &AccountId) -> Ruling {
    draft.require(account, [Part::DueItems])?;
    let now_millis = draft.now_millis;
    let is_due = |item: &&Item| item.pieces.due_millis().is_some_and(|due_millis| due_millis <= now_millis);
    let due: Vec<_> = draft.known_items(account).filter(is_due).take(SWEEP_ITEMS).cloned().collect();
    if due.is_empty() {
        return Err(Refusal::new(Reason::NothingToDo, "nothing is due").into());
    }
    for item in due {
        if !item.is_gone(now_millis) {
            custom::drop_where(draft, item, |_, piece| piece.has_lapsed(now_millis));
        } else if item.is_sold() {
            draft.remove(item, ItemCause::BuybackLapsed);
        } else {
            draft.remove(item, ItemCause::Expired);
        }
    }
    Ok(())
}
