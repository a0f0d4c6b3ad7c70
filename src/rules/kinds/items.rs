//! Items as stored state. Their rules are in `items` and `pieces`.

use super::{Effect, KindRules, Rows, Topic};
use crate::rules::audit::{Comparison, CountChange};
use crate::rules::items::{self, Item};
use crate::rules::journal::Change;
use crate::rules::state::Account;
use crate::rules::view::{Context, LastOfEach, RemovedItem, View};
use crate::rules::{Draft, Holder, ItemId, Name, Owner, Ruling, Viewer};

#[derive(Clone, Debug)]
pub enum KnownItem {
    Present(Box<Item>),
    /// It was removed in memory, so a later load must not bring it back.
    Removed,
}

impl KnownItem {
    pub fn present(&self) -> Option<&Item> {
        match self {
            Self::Present(item) => Some(item),
            Self::Removed => None,
        }
    }
}

/// One holder's container.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContainerKey {
    pub holder: Holder,
    pub container: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TakenSlot {
    pub slot: i32,
    pub item: ItemId,
}

/// A page of a listing: the first `size` items after `after` that match the filters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ItemPage {
    pub viewer: Viewer,
    pub whereabouts: Whereabouts,
    pub definition: Option<Name>,
    pub after: Option<ItemId>,
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Whereabouts {
    AnyContainer,
    Container(Name),
    AnyVendor,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ItemChange {
    /// The item afterwards or, if it was removed, as it last stood.
    pub item: Item,
    pub removed: bool,
    /// How many units this owner gained or lost in this stack.
    pub delta: i64,
    pub cause: ItemCause,
    /// The stack that the units came from or went to. For a socket's gem its host, and for the host that gem.
    pub related: Option<ItemId>,
    /// Whether it changed only pieces that players never see.
    pub only_hidden: bool,
}

/// Units that an owner gained or lost, whether loose or in a socket.
pub struct Movement<'a> {
    pub item: ItemId,
    pub definition: &'a Name,
    pub delta: i64,
    pub related: Option<ItemId>,
}

impl ItemChange {
    /// The item's own, and then those of the gems that came or went with it.
    pub fn movements(&self) -> impl Iterator<Item = Movement<'_>> {
        let Self { item, related, .. } = self;
        let stays_with_owner = matches!(self.cause, ItemCause::Socketed | ItemCause::Unsocketed);
        let delta = if stays_with_owner { 0 } else { self.delta };
        let own = Movement { item: item.id, definition: &item.definition, delta, related: *related };
        let takes_gems_along = delta != 0 || self.cause == ItemCause::BoughtBack;
        let gems = item.pieces.sockets.values().filter(move |_| takes_gems_along);
        std::iter::once(own).chain(gems.map(move |gem| Movement {
            item: gem.id,
            definition: &gem.definition,
            delta,
            related: Some(item.id),
        }))
    }

    /// Whether it is a change to this item, or to the host that holds it.
    pub fn concerns(&self, id: ItemId) -> bool {
        self.item.id == id || self.item.pieces.sockets.values().any(|gem| gem.id == id)
    }
}

/// Why an item changed. The protos describe each, under the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemCause {
    Updated,
    Created,
    Split,
    Merged,
    Moved,
    Transferred,
    Sold,
    BoughtBack,
    Used,
    Taken,
    Spent,
    Destroyed,
    Expired,
    Shattered,
    BuybackLapsed,
    Restored,
    Refunded,
    CharacterDeleted,
    Socketed,
    Unsocketed,
    Mailed,
    Claimed,
    Reversed,
    GrantedAgain,
}

pub(super) struct Items;

impl KindRules for Items {
    fn topic(&self) -> Topic {
        Topic::Inventory
    }

    fn apply(&self, change: &Change, rows: &mut Rows) {
        if let Effect::Item(change) = &change.effect {
            let known =
                if change.removed { KnownItem::Removed } else { KnownItem::Present(change.item.clone().into()) };
            rows.items.insert(change.item.id, known);
        }
    }

    fn effect_that_undoes(&self, change: &Change, layers: &[&Rows]) -> Option<Effect> {
        let change = change.item()?;
        let before = layers.iter().find_map(|rows| rows.items.get(&change.item.id)).and_then(KnownItem::present);
        let (item, removed) = (before.unwrap_or(&change.item).clone(), before.is_none());
        Some(Effect::Item(Box::new(ItemChange { item, removed, delta: -change.delta, ..*change })))
    }

    fn show_changes(&self, changes: &[&Change], _: &Context, view: &mut View) {
        // A sale shows twice: the stack leaves the player, and arrives at the vendor.
        let mut last = LastOfEach::default();
        for change in changes.iter().filter_map(|change| change.item()) {
            last.insert((change.item.id, change.item.is_sold()), change);
        }
        for ItemChange { item, removed, cause, .. } in last.into_values() {
            if !removed {
                show(item.clone(), view);
            } else if !item.is_sold() {
                view.removed_items.push(RemovedItem { item: item.clone(), cause: *cause });
            }
        }
    }

    fn show_all(&self, rows: &Rows, viewer: &Viewer, context: &Context, view: &mut View) {
        for item in items::visible(rows, viewer, context.time_millis) {
            show(item, view);
        }
    }

    fn delete_character(&self, draft: &mut Draft, _: &Rows, character: &Owner) -> Ruling {
        for item in draft.items_where(&character.as_player(), |item| item.owner == *character)? {
            draft.remove(item, ItemCause::CharacterDeleted);
        }
        Ok(())
    }

    fn audit_change<'a>(&self, change: &'a Change, before: &Rows) -> Option<CountChange<'a>> {
        let ItemChange { item, removed, delta, .. } = change.item()?;
        let before = before.items.get(&item.id).map(|known| known.present().map_or(0, |item| item.count));
        Some(CountChange { subject: &item.id, before, delta: *delta, after: if *removed { 0 } else { item.count } })
    }

    fn audit_rows(&self, replayed: &Rows, stored: &Account, comparison: &mut Comparison) {
        let expected = replayed.items.iter().map(|(id, known)| (id, known.present()));
        comparison.compare(expected, stored.rows.items.iter().filter_map(|(id, known)| Some((id, known.present()?))));
    }
}

fn show(item: Item, view: &mut View) {
    if item.is_sold() {
        view.sold_items.push(item);
    } else {
        view.items.push(item);
    }
}
