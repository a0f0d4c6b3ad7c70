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
use crate::rules::kinds::Part;
use crate::rules::kinds::items::KnownItem;
use crate::rules::pieces::Pieces;
use crate::rules::pieces::binding::{self, Bound};
use crate::rules::state::Account;
use crate::rules::{Draft, ItemId, Name, Owner, Player, Ruling};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PileKey {
    pub owner: Owner,
    pub container: Name,
    pub definition: Name,
}

impl PileKey {
    /// `None` for an item that a vendor holds.
    fn of(item: &Item) -> Option<Self> {
        let container = item.location.container()?.clone();
        Some(Self { owner: item.owner.clone(), container, definition: item.definition.clone() })
    }
}

/// The soonest to expire comes first, and then the plainest: the one with the least put into it.
/// Rolled stats have no say, or a refusal could depend on a roll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    end_millis: i64,
    enhance_level: usize,
    enhance_failures: u32,
    own_custom_pieces: usize,
    slot: Option<i32>,
    id: ItemId,
}

impl Rank {
    fn of(item: &Item, now_millis: i64) -> Self {
        let enhancement = item.pieces.enhance.unwrap_or_default();
        Self {
            end_millis: item.pieces.end_millis().unwrap_or(i64::MAX),
            enhance_level: enhancement.level,
            enhance_failures: enhancement.failures,
            own_custom_pieces: item.pieces.custom.values().filter(|piece| !piece.has_lapsed(now_millis)).count(),
            slot: item.location.slot(),
            id: item.id,
        }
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
    all: BTreeSet<Rank>,
    with_room: HashMap<Likeness, BTreeSet<Rank>>,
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
                let units = pile.units_by_bond.entry(item.pieces.binding.clone()).or_default();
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
        let rank = Rank::of(item, now_millis);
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
            let (pile, rank) = (self.0.entry(key).or_default(), Rank::of(item, now_millis));
            pile.all.remove(&rank);
            if let Some(alike) = pile.with_room.get_mut(&Likeness::of(&item.pieces, now_millis)) {
                alike.remove(&rank);
            }
        }
        if let Some(item) = after {
            self.add(item, catalog, now_millis);
        }
    }

    fn ranks(&self, key: &PileKey, which: Stacks) -> impl Iterator<Item = &Rank> + use<'_> {
        let ranks = self.0.get(key).and_then(|pile| match which {
            Stacks::All => Some(&pile.all),
            Stacks::WithRoom(likeness) => pile.with_room.get(&likeness),
        });
        ranks.into_iter().flatten()
    }
}

impl<'a> Draft<'a> {
    fn loaded_piles(&self, key: &PileKey) -> Ruling<&'a Piles> {
        let account = self.require(&key.owner.account, [Part::Stacks(key.definition.clone())])?;
        Ok(account.indexes.piles.get_or_init(|| Piles::of_loaded(account, self.catalog, self.now_millis)))
    }

    /// The pile's stacks in order, as the draft has them, lapsed pieces included. Those that the request has rolled are left out.
    pub(super) fn stacks(&self, key: &PileKey, which: Stacks) -> Ruling<impl Iterator<Item = &Item>> {
        let unchanged = self.loaded_piles(key)?.ranks(key, which).filter(|rank| !self.was_changed(rank.id));
        let ranks = unchanged.merge(self.handling.piles.ranks(key, which)).filter(|rank| !self.was_rolled(rank.id));
        Ok(ranks.filter_map(|rank| self.known_item(&key.owner.account, rank.id)?.present()))
    }

    /// How many of the pile's units the player may spend. `None` if the draft has changed the pile, which must then be counted.
    pub(super) fn units_if_unchanged(&self, player: &Player, key: &PileKey) -> Ruling<Option<i64>> {
        if self.handling.piles.0.contains_key(key) {
            return Ok(None);
        }
        let mut total = 0i64;
        for (bond, units) in self.loaded_piles(key)?.0.get(key).into_iter().flat_map(|pile| &pile.units_by_bond) {
            if bond.as_ref().is_none_or(|bond| binding::allows(bond, player)) {
                total = total.saturating_add(*units);
            }
        }
        Ok(Some(total))
    }
}
