//! Taking items away: by id, by definition, or because their time is up.

use super::{ContainerKind, Item, Target, bag};
use crate::rules::kinds::Part;
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::Act;
use crate::rules::{AccountId, Amount, Draft, ItemId, Name, Owner, Player, Reason, Refusal, Ruling};

/// The most items that one sweep of an account handles.
const SWEEP_ITEMS: usize = 500;

/// So many units, out of this stack.
struct Drawn {
    stack: Item,
    units: i64,
}

impl Draft<'_> {
    /// The stacks of a definition in one container, soonest to expire first, then by slot.
    pub(super) fn stacks(&self, owner: &Owner, container: &Name, definition: &Name) -> Ruling<Vec<Item>> {
        self.require(&owner.account, [Part::Stacks(definition.clone())])?;
        let mut stacks: Vec<_> = (self.known_items(&owner.account))
            .filter(|item| item.definition == *definition && item.owner == *owner && item.location.is_in(container))
            .filter(|item| !self.was_rolled(item.id))
            .filter_map(|item| item.at(self.now_millis))
            .collect();
        stacks.sort_by_key(|item| (item.pieces.end_millis().unwrap_or(i64::MAX), item.location.slot()));
        Ok(stacks)
    }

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
        let owner = self.container_owner(player, container)?;
        let (mut drawn, mut left) = (Vec::new(), count);
        for stack in self.stacks(&owner, container, definition)? {
            if left > 0 && Some(stack.id) != spared && self.permit(player, &stack, Act::Handle).is_ok() {
                let units = left.min(stack.count);
                left -= units;
                drawn.push(Drawn { stack, units });
            }
        }
        if left > 0 {
            let message = format!("this takes {count} {definition}, and {container} holds {}", count - left);
            return Err(Refusal::new(Reason::InsufficientItems, message).about(definition).missing(left).into());
        }
        Ok(drawn)
    }
}

pub fn take(draft: &mut Draft, player: &Player, definition: &Name, count: Amount, container: &Name) -> Ruling {
    for Drawn { stack, units } in draft.draw(player, container, definition, count.get(), None)? {
        draft.must_be_in(&stack, &[ContainerKind::Storage, ContainerKind::Overflow])?;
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
        match item.at(now_millis) {
            Some(item) => draft.update(item),
            None if item.is_sold() => draft.remove(item, ItemCause::BuybackLapsed),
            None => draft.remove(item, ItemCause::Expired),
        }
    }
    Ok(())
}
