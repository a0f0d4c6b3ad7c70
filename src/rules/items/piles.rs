//! A pile is one holder's stacks of one definition in one container, kept in the order in which costs take them.
//!
//! The loaded items are sorted into piles once, for every draft on that state. A draft keeps piles of
//! its own for the items that it has changed. So a cost or a grant looks only at the stacks that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use itertools::Itertools;

use super::Item;
use crate::rules::catalog::Catalog;
use crate::rules::kinds::items::KnownItem;
use crate::rules::pieces::Pieces;
use crate::rules::pieces::binding::{self, Bound};
use crate::rules::state::Account;
use crate::rules::{AccountId, Draft, ItemId, Name, Owner, Player};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PileKey {
    pub owner: Owner,
    pub container: Name,
    pub definition: Name,
}

impl PileKey {
    /// `None` for an item in no container.
    fn of(item: &Item) -> Option<Self> {
        let container = item.location.container()?.clone();
        Some(Self { owner: item.owner.clone(), container, definition: item.definition.clone() })
    }
}

/// The soonest to expire comes first, and then the plainest: the one with the least put into it.
/// Rolled stats have no say, or a refusal could depend on a roll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct PayingOrder {
    end_millis: i64,
    gems: usize,
    enhance_level: usize,
    enhance_failures: u32,
    own_custom_pieces: usize,
    slot: Option<i32>,
    id: ItemId,
}

impl PayingOrder {
    fn of(item: &Item, now_millis: i64) -> Self {
        let enhancement = item.pieces.enhance.unwrap_or_default();
        Self {
            end_millis: item.pieces.end_millis().unwrap_or(i64::MAX),
            gems: item.pieces.sockets.values().filter(|gem| !gem.is_gone(now_millis)).count(),
            enhance_level: enhancement.level,
            enhance_failures: enhancement.failures,
            own_custom_pieces: item.pieces.custom.values().filter(|piece| !piece.has_lapsed(now_millis)).count(),
            slot: item.location.slot(),
            id: item.id,
        }
    }

    /// The part of it that says how much the player would miss the item.
    fn worth(&self) -> impl Ord + use<> {
        (self.end_millis, self.gems, self.enhance_level, self.enhance_failures, self.own_custom_pieces)
    }
}

/// A hash that is equal for stacks that could merge, and seldom for others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Likeness(u64);

impl Likeness {
    pub fn of(pieces: &Pieces, now_millis: i64) -> Self {
        let custom = Vec::from_iter(pieces.custom.iter().filter(|(_, piece)| !piece.has_lapsed(now_millis)));
        Self(FixedState::default().hash_one((pieces.end_millis(), &pieces.binding, custom)))
    }
}

#[derive(Clone, Copy)]
pub enum Stacks {
    All,
    WithRoom(Likeness),
}

#[derive(Clone, Debug, Default)]
struct Pile {
    all: BTreeSet<PayingOrder>,
    with_room: HashMap<Likeness, BTreeSet<PayingOrder>>,
    /// Kept only for the piles of loaded items.
    units_by_bond: BTreeMap<Option<Bound>, i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Piles(HashMap<PileKey, Pile>);

impl Piles {
    fn of_loaded(account: &Account, catalog: &Catalog, now_millis: i64) -> Self {
        let mut piles = Self::default();
        for item in account.rows.items.values().filter_map(KnownItem::present) {
            if let Some(pile) = piles.add(item, catalog, now_millis) {
                let units = pile.units_by_bond.entry(item.pieces.bond_at(now_millis).cloned()).or_default();
                *units = units.saturating_add(item.count);
            }
        }
        piles
    }

    fn add(&mut self, item: &Item, catalog: &Catalog, now_millis: i64) -> Option<&mut Pile> {
        if item.is_gone(now_millis) {
            return None;
        }
        let pile = self.0.entry(PileKey::of(item)?).or_default();
        let rank = PayingOrder::of(item, now_millis);
        pile.all.insert(rank);
        if catalog.items.get(&item.definition).is_some_and(|it| item.count < it.pieces.max_stack()) {
            pile.with_room.entry(Likeness::of(&item.pieces, now_millis)).or_default().insert(rank);
        }
        Some(pile)
    }

    /// Follows a change from `before` to `after`. Both piles get an entry, which marks them as changed.
    pub(super) fn follow(&mut self, before: Option<&Item>, after: Option<&Item>, catalog: &Catalog, now_millis: i64) {
        if let Some(item) = before
            && let Some(key) = PileKey::of(item)
        {
            let (pile, rank) = (self.0.entry(key).or_default(), PayingOrder::of(item, now_millis));
            pile.all.remove(&rank);
            if let Some(alike) = pile.with_room.get_mut(&Likeness::of(&item.pieces, now_millis)) {
                alike.remove(&rank);
            }
        }
        if let Some(item) = after {
            self.add(item, catalog, now_millis);
        }
    }

    fn ranks(&self, key: &PileKey, which: Stacks) -> impl Iterator<Item = &PayingOrder> + use<'_> {
        let ranks = self.0.get(key).and_then(|pile| match which {
            Stacks::All => Some(&pile.all),
            Stacks::WithRoom(likeness) => pile.with_room.get(&likeness),
        });
        ranks.into_iter().flatten()
    }
}

/// These know only what is loaded. The caller requires the stacks that it asks about.
impl<'a> Draft<'a> {
    fn loaded_piles(&self, account: &AccountId) -> Option<&'a Piles> {
        let account = self.base.accounts.get(account)?;
        Some(account.indexes.piles.get_or_init(|| Piles::of_loaded(account, self.catalog, self.now_millis)))
    }

    /// The account's piles, some of them twice, and those that the draft has changed in other accounts.
    pub(super) fn known_piles<'s>(&'s self, account: &AccountId) -> impl Iterator<Item = &'s PileKey> + use<'s, 'a> {
        self.loaded_piles(account).into_iter().chain([&self.handling.piles]).flat_map(|piles| piles.0.keys())
    }

    /// Those that the request has rolled are left out.
    fn ranks<'s>(&'s self, key: &'s PileKey, which: Stacks) -> impl Iterator<Item = &'s PayingOrder> + use<'s, 'a> {
        let loaded = self.loaded_piles(&key.owner.account).into_iter().flat_map(move |piles| piles.ranks(key, which));
        let unchanged = loaded.filter(|rank| !self.was_changed(rank.id));
        unchanged.merge(self.handling.piles.ranks(key, which)).filter(|rank| !self.was_rolled(rank.id))
    }

    /// The pile's stacks in order, as the draft has them, lapsed pieces included.
    pub(super) fn stacks<'s>(
        &'s self,
        key: &'s PileKey,
        which: Stacks,
    ) -> impl Iterator<Item = &'s Item> + use<'s, 'a> {
        self.ranks(key, which).filter_map(|rank| self.known_item(&key.owner.account, rank.id)?.present())
    }

    /// The same for several piles. Among stacks of equal worth, those in an earlier one of `containers` come first.
    pub(super) fn stacks_of_piles<'s>(
        &'s self,
        keys: &'s [PileKey],
        containers: &'s [Name],
    ) -> impl Iterator<Item = &'s Item> + use<'s, 'a> {
        let ranked = keys.iter().map(|key| {
            let place = containers.iter().position(|container| *container == key.container);
            self.ranks(key, Stacks::All).map(move |rank| ((rank.worth(), place, rank), &key.owner.account))
        });
        ranked.kmerge().filter_map(|((.., rank), account)| self.known_item(account, rank.id)?.present())
    }

    /// How many of the piles' units the player may spend. `None` if the draft has changed a pile, which must then be counted.
    pub(super) fn units_if_unchanged(&self, player: &Player, keys: &[PileKey]) -> Option<i64> {
        if keys.iter().any(|key| self.handling.piles.0.contains_key(key)) {
            return None;
        }
        let (loaded, mut total) = (self.loaded_piles(&player.account)?, 0i64);
        for (bond, units) in keys.iter().filter_map(|key| loaded.0.get(key)).flat_map(|pile| &pile.units_by_bond) {
            if bond.as_ref().is_none_or(|bond| binding::allows(bond, player)) {
                total = total.saturating_add(*units);
            }
        }
        Some(total)
    }
}
