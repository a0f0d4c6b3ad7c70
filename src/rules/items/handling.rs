//! How rules get hold of items and record what they do to them.

use foldhash::{HashMap, HashSet};

use super::bounds::Work;
use super::labels::Labelled;
use super::{Item, Label, Occupancies, Piles, Place};
use crate::rules::kinds::items::{ItemCause, ItemChange, KnownItem};
use crate::rules::kinds::{Effect, Kind, Part};
use crate::rules::pieces::sockets;
use crate::rules::{AccountId, Amount, Draft, Holder, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling};

/// An item that a caller names.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub item: ItemRef,
    /// Compared with the version that the item had when the request began.
    pub expected_version: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemRef {
    Id(ItemId),
    /// The stack that an earlier operation of the request made under this label.
    Label(Label),
}

impl Target {
    pub fn of(id: ItemId) -> Self {
        Self { item: ItemRef::Id(id), expected_version: None }
    }
}

/// Units on their way to a place, as a stack of their own.
pub struct Units {
    pub stack: Item,
    /// The stack that they were part of, unless they were all of it and so keep its id.
    pub origin: Option<ItemId>,
}

/// What a draft remembers of the items that it has handled.
#[derive(Default)]
pub struct Handling {
    versions_before: HashMap<ItemId, i64>,
    /// Items enhanced or reforged. Nothing later in the request may depend on how that went, or a
    /// refusal could be arranged to undo every bad roll. Each has the index of the operation that rolled it.
    rolled: HashMap<ItemId, usize>,
    pub(super) labels: HashMap<Label, Labelled>,
    /// Items that an import in this request has made, and whose stats it rolled.
    pub(super) rolled_by_import: HashSet<ItemId>,
    pub(in crate::rules) work: Work,
    /// Of the items that it has changed.
    pub(super) piles: Piles,
    pub(super) occupancies: Occupancies,
}

impl Draft<'_> {
    /// Every item of the account that is in memory, past its deadline or not.
    pub(super) fn known_items<'s>(&'s self, account: &AccountId) -> impl Iterator<Item = &'s Item> + use<'s> {
        let drafted = self.overlay.get(account).map(|rows| &rows.items);
        let loaded = self.base.accounts.get(account).into_iter().flat_map(|account| &account.rows.items);
        let unchanged = loaded.filter(move |(id, _)| !drafted.is_some_and(|items| items.contains_key(id)));
        unchanged.chain(drafted.into_iter().flatten()).filter_map(|(_, known)| known.present())
    }

    /// `None` if the item is not in memory.
    pub(super) fn known_item(&self, account: &AccountId, id: ItemId) -> Option<&KnownItem> {
        let drafted = self.overlay.get(account).and_then(|rows| rows.items.get(&id));
        drafted.or_else(|| self.base.accounts.get(account)?.rows.items.get(&id))
    }

    /// The item as it was last loaded or recorded. `None` if it is not in memory, or was removed.
    pub(in crate::rules) fn present_item(&self, account: &AccountId, id: ItemId) -> Option<&Item> {
        self.known_item(account, id)?.present()
    }

    pub(super) fn was_changed(&self, id: ItemId) -> bool {
        self.handling.versions_before.contains_key(&id)
    }

    pub(super) fn was_rolled(&self, id: ItemId) -> bool {
        self.handling.rolled.contains_key(&id)
    }

    fn must_not_be_rolled(&self, id: ItemId) -> Result<(), Mistake> {
        if self.was_rolled(id) {
            let problem = format!("touch item {id} after enhancing or reforging it; do that in a later request");
            return Err(Mistake::invalid("operations", problem));
        }
        Ok(())
    }

    pub(in crate::rules) fn mark_rolled(&mut self, id: ItemId) {
        self.handling.rolled.insert(id, self.operation_index());
    }

    /// For a group that fell.
    pub(in crate::rules) fn forget_rolls_from(&mut self, operation_index: usize) {
        self.handling.rolled.retain(|_, rolled_by| *rolled_by < operation_index);
    }

    /// Those that `is_wanted` picks of all that the player sees, whether sold or past their deadline.
    pub(in crate::rules) fn items_where(
        &mut self,
        player: &Player,
        is_wanted: impl Fn(&Item) -> bool,
    ) -> Ruling<Vec<Item>> {
        let viewer = player.viewer();
        self.may_touch_everything(&player.account)?;
        self.require(&player.account, [Part::All(Kind::Items, viewer.clone())])?;
        let (mut items, mut searched) = (Vec::new(), 0);
        for item in self.known_items(&player.account).filter(|item| viewer.sees(&item.owner.holder)) {
            self.must_not_be_rolled(item.id)?;
            searched += 1;
            if is_wanted(item) {
                items.push(item.clone());
            }
        }
        self.count_searched(searched)?;
        Ok(items)
    }

    /// The item named, which the player must hold.
    pub(in crate::rules) fn held(&self, player: &Player, target: Target) -> Ruling<Item> {
        let id = self.id_of(target)?;
        match self.own_item(player, id)? {
            Some(item) if !item.is_sold() => self.at_expected_version(item, target),
            _ => Err(Refusal::new(Reason::ItemNotHeld, "the player does not hold this item").item(id).into()),
        }
    }

    /// The item named, which a vendor must hold for the player.
    pub(in crate::rules) fn sold(&self, player: &Player, target: Target) -> Ruling<Item> {
        let id = self.id_of(target)?;
        match self.own_item(player, id)? {
            Some(item) if item.is_sold() => self.at_expected_version(item, target),
            _ => {
                let message = "no vendor holds this item for the player to buy back";
                Err(Refusal::new(Reason::ItemNotHeld, message).item(id).into())
            }
        }
    }

    pub(in crate::rules) fn id_of(&self, target: Target) -> Ruling<ItemId> {
        match target.item {
            ItemRef::Id(id) => Ok(id),
            ItemRef::Label(label) => self.labelled_id(label),
        }
    }

    /// The definitions of items that are known to be in the account. They follow no roll, so rolled items may be among them.
    pub(in crate::rules) fn definitions_of(&self, account: &AccountId, ids: &[ItemId]) -> Ruling<Vec<Name>> {
        self.require(
            account,
            ids.iter().filter(|id| self.known_item(account, **id).is_none()).map(|id| Part::Item(*id)),
        )?;
        let mut definitions = Vec::new();
        for id in ids {
            let item = self.present_item(account, *id);
            definitions.push(item.ok_or_else(|| Mistake::unknown("item", id))?.definition.clone());
        }
        Ok(definitions)
    }

    /// The item as it is now, if it belongs to the player's character or to their account.
    fn own_item(&self, player: &Player, id: ItemId) -> Ruling<Option<Item>> {
        self.allow_more_changes()?;
        self.must_not_be_rolled(id)?;
        let Some(known) = self.known_item(&player.account, id) else {
            self.require(&player.account, [Part::Item(id)])?;
            return Ok(None);
        };
        let is_own = |item: &&Item| item.owner.holder == Holder::Account || item.owner == player.as_owner();
        let item = known.present().filter(is_own).and_then(|item| item.at(self.now_millis));
        item.as_ref().map_or(Ok(()), |item| self.may_touch_item(item))?;
        Ok(item)
    }

    fn at_expected_version(&self, item: Item, target: Target) -> Ruling<Item> {
        let version = self.handling.versions_before.get(&item.id).copied().unwrap_or(item.version);
        if let Some(expected) = target.expected_version
            && expected != version
        {
            let predicate = format!("is at version {version}, not {expected}");
            return Err(item.refusal(Reason::VersionMismatch, &predicate).into());
        }
        Ok(item)
    }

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
