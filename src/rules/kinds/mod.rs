//! The kinds of state that an account has, and what the rest of the program needs of each.
//!
//! CONTRIBUTING.md walks through adding one.

pub mod items;
pub mod mail;
pub mod tallies;
pub mod usages;

use std::collections::BTreeMap;

use strum::VariantArray;

use super::audit::{Comparison, CountChange};
use super::journal::Change;
use super::limits::Usage;
use super::mail::{LetterKey, MailId, Outline};
use super::state::Account;
use super::view::{Context, View};
use super::{Draft, Holder, ItemId, Name, Owner, RequestId, Ruling, Viewer};
use items::{ContainerKey, ItemChange, ItemPage, KnownItem, TakenSlot};
use mail::{KnownLetter, MailChange};
use tallies::{TallyChange, TallyKey};
use usages::{UsageChange, UsageKey};

/// The most used come first, which keeps their statements short: see `tables_up_to` in `store/tables`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Kind {
    Usages,
    Tallies,
    Items,
    Mail,
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn rules(self) -> &'static dyn KindRules {
        match self {
            Self::Usages => &usages::Usages,
            Self::Tallies => &tallies::Tallies,
            Self::Items => &items::Items,
            Self::Mail => &mail::Mail,
        }
    }
}

/// What every kind of state must say of itself. No method has a default, so none can be forgotten.
/// A method that is given changes passes over those of other kinds.
pub trait KindRules {
    /// Which watches follow it.
    fn topic(&self) -> Topic;

    /// Makes the change to `rows`.
    fn apply(&self, change: &Change, rows: &mut Rows);

    /// What would take back a change that is yet to be made. The first of `layers` that knows a row has it as it is now.
    fn effect_that_undoes(&self, change: &Change, layers: &[&Rows]) -> Option<Effect>;

    /// Adds where `changes` left things, for replies, history and frames.
    fn show_changes(&self, changes: &[&Change], context: &Context, view: &mut View);

    /// Adds all that `viewer` sees, for snapshots and exports.
    fn show_all(&self, rows: &Rows, viewer: &Viewer, context: &Context, view: &mut View);

    /// Records the removal of `rows`, which are all that `character` has.
    fn delete_character(&self, draft: &mut Draft, rows: &Rows, character: &Owner) -> Ruling;

    /// The number that the change moves, so that `audit` can check its arithmetic against `before`.
    fn audit_change<'a>(&self, change: &'a Change, before: &Rows) -> Option<CountChange<'a>>;

    /// Compares the rows that the journal leads to with those that are stored.
    fn audit_rows(&self, replayed: &Rows, stored: &Account, comparison: &mut Comparison);
}

/// `WatchUsage` follows the first, `WatchInventory` the second, and `WatchPlayers` both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Limits,
    Inventory,
}

/// Some or all of one account's state.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub usages: BTreeMap<UsageKey, Usage>,
    pub tallies: BTreeMap<TallyKey, i64>,
    pub items: BTreeMap<ItemId, KnownItem>,
    /// Slots as they were loaded. Where `items` knows an item, `items` is right.
    pub slots: BTreeMap<ContainerKey, Vec<TakenSlot>>,
    pub letters: BTreeMap<LetterKey, KnownLetter>,
    /// Letters as they were loaded. Where `letters` knows one, `letters` is right.
    pub outlines: BTreeMap<LetterKey, Outline>,
}

impl Rows {
    pub fn apply(&mut self, change: &Change) {
        if let Some(kind) = change.effect.kind() {
            kind.rules().apply(change, self);
        }
    }

    /// A copy of the rows whose holders `is_wanted` picks.
    #[deny(unused_variables)]
    pub fn held_by(&self, is_wanted: impl Fn(&Holder) -> bool) -> Self {
        let Self { usages, tallies, items, slots: _, letters, outlines: _ } = self;
        Self {
            usages: copy_where(usages, |key, _| is_wanted(&key.holder)),
            tallies: copy_where(tallies, |key, _| is_wanted(&key.holder)),
            items: copy_where(items, |_, known| known.present().is_some_and(|item| is_wanted(&item.owner.holder))),
            slots: BTreeMap::new(),
            letters: copy_where(letters, |_, known| known.present().is_some_and(|letter| is_wanted(&letter.holder))),
            outlines: BTreeMap::new(),
        }
    }

    #[deny(unused_variables)]
    pub fn remove_held_by(&mut self, is_unwanted: impl Fn(&Holder) -> bool) {
        let Self { usages, tallies, items, slots: _, letters, outlines: _ } = self;
        usages.retain(|key, _| !is_unwanted(&key.holder));
        tallies.retain(|key, _| !is_unwanted(&key.holder));
        items.retain(|_, known| !known.present().is_some_and(|item| is_unwanted(&item.owner.holder)));
        letters.retain(|_, known| !known.present().is_some_and(|letter| is_unwanted(&letter.holder)));
    }
}

fn copy_where<K: Ord + Clone, V: Clone>(all: &BTreeMap<K, V>, is_wanted: impl Fn(&K, &V) -> bool) -> BTreeMap<K, V> {
    all.iter().filter(|(key, value)| is_wanted(key, value)).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// What a change does: a new absolute value, with the difference that led to it.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Usage(UsageChange),
    Tally(TallyChange),
    Item(Box<ItemChange>),
    Mail(Box<MailChange>),
    /// Everything else that the account had, its journal included, is gone.
    Erased,
}

impl Effect {
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Usage(_) => Some(Kind::Usages),
            Self::Tally(_) => Some(Kind::Tallies),
            Self::Item(_) => Some(Kind::Items),
            Self::Mail(_) => Some(Kind::Mail),
            Self::Erased => None,
        }
    }
}

/// A part of one account that can be loaded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Only the account's position, which comes with every other part too.
    Head,
    /// The journal entry of a request.
    Entry(RequestId),
    /// The journal entry with this sequence, and a bounded run of those after it.
    EntriesFrom(i64),
    /// Every row of a kind that the viewer sees.
    All(Kind, Viewer),
    Usage(UsageKey),
    Tally(TallyKey),
    Item(ItemId),
    /// Every item of a definition.
    Stacks(Name),
    /// Which item is in which slot of a container, without the items themselves.
    Slots(ContainerKey),
    /// Every item with a deadline that has passed.
    DueItems,
    ItemPage(Box<ItemPage>),
    /// The rows at both ends of a letter, as far as the account has them.
    Letter(MailId),
    /// Every letter, without its words and contents.
    Outlines,
    /// Every letter that is due to be swept.
    DueLetters,
    /// The open broadcasts, which are the same for every account.
    Broadcasts,
}

impl Part {
    pub fn all_seen_by(viewer: Viewer) -> impl Iterator<Item = Self> {
        Kind::all().map(move |kind| Self::All(kind, viewer.clone()))
    }

    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Head | Self::Entry(_) | Self::EntriesFrom(_) => None,
            Self::All(kind, _) => Some(*kind),
            Self::Usage(_) => Some(Kind::Usages),
            Self::Tally(_) => Some(Kind::Tallies),
            Self::Item(_) | Self::Stacks(_) | Self::Slots(_) | Self::DueItems | Self::ItemPage(_) => Some(Kind::Items),
            Self::Letter(_) | Self::Outlines | Self::DueLetters | Self::Broadcasts => Some(Kind::Mail),
        }
    }
}
