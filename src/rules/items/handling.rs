//! How rules get hold of items.

use foldhash::{HashMap, HashSet};

use super::bounds::Work;
use super::labels::Labelled;
use super::{Item, Label, Occupancies, Piles};
use crate::rules::kinds::items::KnownItem;
use crate::rules::kinds::{Kind, Part};
use crate::rules::{AccountId, Draft, Holder, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling};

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

/// What a draft remembers of the items that it has handled.
#[derive(Default)]
pub struct Handling {
    pub(super) versions_before: HashMap<ItemId, i64>,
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
}
