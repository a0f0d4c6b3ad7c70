//! The most that one opening of a table can give, whatever the dice say.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Prize, Table, Thing};
use crate::rules::Name;
use crate::rules::catalog::Catalog;

/// Sums stop at `i64::MAX`.
#[derive(Debug)]
pub struct Reach {
    /// Each thing by itself: no one opening need give the most of two.
    pub most: BTreeMap<Thing, i64>,
    pub counters: BTreeSet<Name>,
    /// Every table within it, each after those that it opens.
    pub inner_ids: Vec<Name>,
    /// Of it and of those tables.
    pub size: usize,
    /// With one for each opening.
    pub draws: i64,
}

/// Adds `times` × `amount` to a sum.
pub(super) fn add(sums: &mut BTreeMap<Thing, i64>, thing: &Thing, amount: i64, times: i64) {
    let sum = sums.entry(thing.clone()).or_default();
    *sum = sum.saturating_add(amount.saturating_mul(times));
}

pub(super) fn total(amounts: impl IntoIterator<Item = i64>) -> i64 {
    amounts.into_iter().fold(0, i64::saturating_add)
}

impl Table {
    pub fn reach<'c>(&'c self, catalog: &'c Catalog) -> &'c Reach {
        self.worked_out.reach.get_or_init(|| {
            let mut inner_ids = Vec::new();
            for (id, inner) in self.inner_ids().unique().filter_map(|id| catalog.loot.get_key_value(id)) {
                inner_ids.extend(inner.reach(catalog).inner_ids.iter().chain([id]));
            }
            let inner_ids = Vec::from_iter(inner_ids.into_iter().unique().cloned());
            let all = || inner_ids.iter().filter_map(|id| catalog.loot.get(id)).chain([self]);
            let draws_within = |id: &Name| catalog.loot.get(id).map_or(0, |inner| inner.reach(catalog).draws);
            Reach {
                most: self.most_of_each(catalog),
                counters: all().flat_map(Table::pities).map(|pity| pity.counter.clone()).collect(),
                size: all().map(Table::size).sum(),
                draws: self.highest_sum(|_| 0, draws_within).saturating_add(1 + self.draws as i64),
                inner_ids,
            }
        })
    }

    fn most_of_each(&self, catalog: &Catalog) -> BTreeMap<Thing, i64> {
        let mut by_entries = BTreeMap::<Thing, Vec<i64>>::new();
        for entry in &self.entries {
            for (thing, most) in most_of(&entry.grants, entry.loot.as_slice(), catalog) {
                by_entries.entry(thing).or_default().push(most);
            }
        }
        let mut most = most_of(&self.always, &self.always_loot, catalog);
        for (thing, amounts) in by_entries {
            add(&mut most, &thing, self.highest_of_draws(amounts), 1);
        }
        most
    }

    /// The most that an opening can add up to, where each prize and each table within it counts for so much.
    pub(super) fn highest_sum(&self, of_prize: impl Fn(&Prize) -> i64, of_inner: impl Fn(&Name) -> i64) -> i64 {
        let sum = |prizes: &[Prize], ids: &[Name]| total(prizes.iter().map(&of_prize).chain(ids.iter().map(&of_inner)));
        let of_entries = self.entries.iter().map(|entry| sum(&entry.grants, entry.loot.as_slice())).collect();
        sum(&self.always, &self.always_loot).saturating_add(self.highest_of_draws(of_entries))
    }

    /// `amounts` has one for each entry, or at least for each that counts.
    fn highest_of_draws(&self, amounts: Vec<i64>) -> i64 {
        if self.repeats {
            return amounts.into_iter().max().unwrap_or(0).saturating_mul(self.draws as i64);
        }
        total(amounts.into_iter().k_largest(self.draws))
    }
}

/// Of getting these prizes and opening these tables.
fn most_of(prizes: &[Prize], tables: &[Name], catalog: &Catalog) -> BTreeMap<Thing, i64> {
    let mut most = BTreeMap::new();
    for prize in prizes {
        add(&mut most, &prize.thing, prize.max, 1);
    }
    for inner in tables.iter().filter_map(|id| catalog.loot.get(id)) {
        for (thing, amount) in &inner.reach(catalog).most {
            add(&mut most, thing, *amount, 1);
        }
    }
    most
}
