//! Which slots of a container hold an item.
//!
//! That is worked out once for the loaded state. A draft copies only a bit for each slot, and follows its own moves on that.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::{Item, Location};
use crate::rules::kinds::items::{KnownItem, TakenSlot};
use crate::rules::state::Account;
use crate::rules::{AccountId, Draft, ItemId, Name, Owner};

/// A set of slot numbers.
#[derive(Clone, Debug, Default)]
pub struct SlotSet(FixedBitSet);

impl SlotSet {
    pub fn insert(&mut self, slot: i32) {
        self.0.grow_and_insert(slot.unsigned_abs() as usize);
    }

    fn remove(&mut self, slot: i32) {
        if self.contains(slot) {
            self.0.remove(slot.unsigned_abs() as usize);
        }
    }

    pub fn contains(&self, slot: i32) -> bool {
        self.0.contains(slot.unsigned_abs() as usize)
    }

    pub fn count(&self) -> usize {
        self.0.count_ones(..)
    }

    pub fn highest(&self) -> Option<i32> {
        self.0.maximum().map(|slot| slot as i32)
    }

    /// The slots that are not in the set, from 1 and without end.
    pub fn others(&self) -> impl Iterator<Item = i32> {
        self.0.zeroes().chain(self.0.len()..).skip(1).map(|slot| slot as i32)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    pub taken: SlotSet,
    /// In a draft's, only the items that it has placed. Two share a slot in the middle of a swap.
    occupants: BTreeSet<TakenSlot>,
    pub awaiting: BTreeSet<ItemId>,
    /// Loaded items that have passed their deadline, and still take a slot.
    pub expired: Vec<ItemId>,
}

impl Occupancy {
    fn occupant(&self, slot: i32) -> Option<ItemId> {
        let first = self.occupants.range(TakenSlot { slot, item: ItemId::default() }..).next()?;
        (first.slot == slot).then_some(first.item)
    }

    fn enter(&mut self, item: ItemId, slot: Option<i32>) {
        let Some(slot) = slot else {
            self.awaiting.insert(item);
            return;
        };
        self.occupants.insert(TakenSlot { slot, item });
        self.taken.insert(slot);
    }

    fn leave(&mut self, item: ItemId, slot: Option<i32>) {
        let Some(slot) = slot else {
            self.awaiting.remove(&item);
            return;
        };
        self.occupants.remove(&TakenSlot { slot, item });
        if self.occupant(slot).is_none() {
            self.taken.remove(slot);
        }
    }
}

/// By owner and container.
pub type Occupancies = HashMap<(Owner, Name), Occupancy>;

fn of_loaded(id: &AccountId, account: &Account, now_millis: i64) -> Occupancies {
    let mut all = Occupancies::default();
    for (key, slots) in &account.rows.slots {
        let occupancy = all.entry((Owner::new(id, &key.holder), key.container.clone())).or_default();
        for TakenSlot { slot, item } in slots.iter().filter(|it| !account.rows.items.contains_key(&it.item)) {
            occupancy.enter(*item, Some(*slot));
        }
    }
    for item in account.rows.items.values().filter_map(KnownItem::present) {
        if let Location::Slot { container, slot } = &item.location {
            let occupancy = all.entry((item.owner.clone(), container.clone())).or_default();
            occupancy.enter(item.id, Some(*slot));
            if item.is_gone(now_millis) {
                occupancy.expired.push(item.id);
            }
        }
    }
    all
}

impl<'a> Draft<'a> {
    pub(super) fn loaded_occupancy(&self, owner: &Owner, container: &Name) -> Option<&'a Occupancy> {
        let account = self.base.accounts.get(&owner.account)?;
        let all = account.indexes.occupancies.get_or_init(|| of_loaded(&owner.account, account, self.now_millis));
        all.get(&(owner.clone(), container.clone()))
    }

    /// The container as the draft has it.
    pub(super) fn occupancy(&mut self, owner: &Owner, container: &Name) -> &mut Occupancy {
        let loaded = self.loaded_occupancy(owner, container);
        let copy =
            || Occupancy { taken: loaded.map(|it| it.taken.clone()).unwrap_or_default(), ..Occupancy::default() };
        self.handling.occupancies.entry((owner.clone(), container.clone())).or_insert_with(copy)
    }

    /// The item in a slot that the draft has as taken.
    pub(super) fn occupant_of_taken(&self, owner: &Owner, container: &Name, slot: i32) -> Option<ItemId> {
        let drafted = self.handling.occupancies.get(&(owner.clone(), container.clone()));
        drafted.and_then(|it| it.occupant(slot)).or_else(|| self.loaded_occupancy(owner, container)?.occupant(slot))
    }

    /// Follows an item's change from `before` to `after`.
    pub(super) fn follow_move(&mut self, before: Option<&Item>, after: Option<&Item>) {
        if before.map(|it| (&it.owner, &it.location)) == after.map(|it| (&it.owner, &it.location)) {
            return;
        }
        if let Some(item) = before
            && let Some(container) = item.location.container()
        {
            self.occupancy(&item.owner, container).leave(item.id, item.location.slot());
        }
        if let Some(item) = after
            && let Some(container) = item.location.container()
        {
            self.occupancy(&item.owner, container).enter(item.id, item.location.slot());
        }
    }
}
