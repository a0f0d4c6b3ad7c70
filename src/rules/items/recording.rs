//! How rules record what they do to items.

use super::{Item, Place};
use crate::rules::kinds::Effect;
use crate::rules::kinds::items::{ItemCause, ItemChange, KnownItem};
use crate::rules::pieces::sockets;
use crate::rules::{AccountId, Amount, Draft, ItemId, Mistake, Name, Reason, Ruling};

/// Units on their way to a place, as a stack of their own.
pub struct Units {
    pub stack: Item,
    /// The stack that they were part of, unless they were all of it and so keep its id.
    pub origin: Option<ItemId>,
}

impl Draft<'_> {
    /// The version that the item has once this request has changed it.
    pub(in crate::rules) fn next_version(&mut self, item: &Item) -> i64 {
        *self.handling.versions_before.entry(item.id).or_insert(item.version) + 1
    }

    /// No gem leaves its host unrecorded. One that lapsed in there expires before the change. One that arrives
    /// lapsed, as in a restored host, expires after it.
    fn record_item(&mut self, mut change: ItemChange) {
        let (account, id) = (change.item.owner.account.clone(), change.item.id);
        if self.present_item(&account, id).is_some() {
            sockets::expire_lapsed_gems(self, &account, id);
            change.item.pieces.drop_lapsed_gems(self.now_millis);
            self.record_as_it_is(change);
        } else {
            self.record_as_it_is(change);
            sockets::expire_lapsed_gems(self, &account, id);
        }
    }

    /// Leaves lapsed gems where they are.
    pub(in crate::rules) fn record_as_it_is(&mut self, mut change: ItemChange) {
        change.item.version = self.next_version(&change.item);
        self.handling.work.piece_bytes += change.item.pieces.custom_bytes();
        let owner = change.item.owner.clone();
        self.follow_change(&owner.account, &change);
        self.record(&owner, Effect::Item(Box::new(change)));
    }

    /// Keeps the draft's piles and slots in step with a change that is about to be made.
    pub(in crate::rules) fn follow_change(&mut self, account: &AccountId, change: &ItemChange) {
        let known = self.present_item(account, change.item.id).cloned();
        self.follow(known.as_ref(), Some(&change.item).filter(|_| !change.removed));
    }

    fn follow(&mut self, before: Option<&Item>, after: Option<&Item>) {
        self.handling.piles.follow(before, after, self.catalog, self.now_millis);
        self.follow_move(before, after);
    }

    /// Records that the item's pieces changed.
    pub(in crate::rules) fn update(&mut self, item: Item) {
        self.gain(item, 0, ItemCause::Updated, None);
    }

    /// Records that these custom pieces of the item changed, and nothing else of it.
    pub(in crate::rules) fn update_custom<'n>(&mut self, item: Item, pieces: impl IntoIterator<Item = &'n Name>) {
        let only_hidden = pieces.into_iter().all(|name| self.catalog.pieces.get(name).is_some_and(|it| it.hidden));
        let cause = ItemCause::Updated;
        self.record_item(ItemChange { item, removed: false, delta: 0, cause, related: None, only_hidden });
    }

    /// Records that the item, as it now is, gained `delta` units.
    pub(in crate::rules) fn gain(&mut self, item: Item, delta: i64, cause: ItemCause, related: Option<ItemId>) {
        self.record_item(ItemChange { item, removed: false, delta, cause, related, only_hidden: false });
    }

    /// Takes `count` of the item's units away, and with the last of them the item.
    pub(in crate::rules) fn lose(&mut self, mut item: Item, count: i64, cause: ItemCause, related: Option<ItemId>) {
        let removed = count == item.count;
        if !removed {
            item.count -= count;
        }
        self.record_item(ItemChange { item, removed, delta: -count, cause, related, only_hidden: false });
    }

    pub(in crate::rules) fn remove(&mut self, item: Item, cause: ItemCause) {
        let count = item.count;
        self.lose(item, count, cause, None);
    }

    /// Removes an item that a roll destroyed, but keeps its slot taken for the rest of the request.
    pub(in crate::rules) fn shatter(&mut self, item: Item) {
        self.remove(item.clone(), ItemCause::Shattered);
        self.follow(None, Some(&item));
        self.overlay
            .entry(item.owner.account.clone())
            .or_default()
            .items
            .insert(item.id, KnownItem::Present(item.into()));
    }

    /// Puts the item in another place. Across owners that is a loss and a gain, since each owner
    /// may have watchers who cannot see the other.
    pub(in crate::rules) fn relocate(&mut self, item: Item, to: Place, cause: ItemCause) {
        let changes_hands = item.owner != to.owner;
        if changes_hands {
            self.remove(item.clone(), cause);
        }
        let delta = if changes_hands { item.count } else { 0 };
        self.gain(to.put(item), delta, cause, None);
    }

    /// Takes `count` units off the item, to be put somewhere with [`Self::put_down`].
    pub(in crate::rules) fn detach(&mut self, item: Item, count: Amount, cause: ItemCause) -> Ruling<Units> {
        let count = item.enough(count)?;
        if count == item.count {
            self.remove(item.clone(), cause);
            return Ok(Units { stack: item, origin: None });
        }
        let units = self.part_of(&item, count)?;
        self.lose(item, count, cause, Some(units.stack.id));
        Ok(units)
    }

    /// `count` units like the item's, under a new id. It records nothing.
    pub(in crate::rules) fn part_of(&mut self, item: &Item, count: i64) -> Result<Units, Mistake> {
        let stack = Item { id: self.new_item_id()?, version: 0, count, ..item.clone() };
        Ok(Units { stack, origin: Some(item.id) })
    }

    pub(in crate::rules) fn put_down(&mut self, units: Units, place: Place, cause: ItemCause) {
        let count = units.stack.count;
        self.gain(place.put(units.stack), count, cause, units.origin);
    }
}

impl Item {
    /// `count`, if the stack has that many.
    pub(in crate::rules) fn enough(&self, count: Amount) -> Ruling<i64> {
        let count = count.get();
        if count > self.count {
            let predicate = format!("has {} in this stack, and this takes {count}", self.count);
            return Err(self.refusal(Reason::InsufficientItems, &predicate).missing(count - self.count).into());
        }
        Ok(count)
    }
}
