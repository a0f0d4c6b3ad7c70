//! The odds of one opening of a loot table, from those of the tables within it.
//!
//! A table's counters move only with its own draws, since the catalog's check lets no table reach one counter through
//! two. So its long run is the same whoever opens it, and averages can simply be multiplied.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::hands::Hands;
use super::{Intricate, Steps, at_least_once, either, pity_chain};
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::loot::{Entry, Prize, Table, Thing};

#[derive(Debug)]
pub struct TableOdds {
    /// How often each entry is drawn.
    pub picks: Vec<Average>,
    pub drops: BTreeMap<Thing, DropOdds>,
    /// The work that it took, without that of the tables within it.
    pub steps: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DropOdds {
    pub least: i64,
    /// Of any at all, without pity.
    pub chance: f64,
    pub average: Average,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Average {
    pub without_pity: f64,
    pub with_pity: f64,
}

impl Average {
    pub fn flat(number: f64) -> Self {
        Self { without_pity: number, with_pity: number }
    }

    pub fn times(self, other: Self) -> Self {
        Self { without_pity: self.without_pity * other.without_pity, with_pity: self.with_pity * other.with_pity }
    }

    fn add(&mut self, more: Self) {
        self.without_pity += more.without_pity;
        self.with_pity += more.with_pity;
    }
}

impl DropOdds {
    fn of(prize: &Prize) -> Self {
        let amounts = (prize.max - prize.min + 1) as f64;
        let chance = if prize.min == 0 { (amounts - 1.0) / amounts } else { 1.0 };
        Self { least: prize.min, chance, average: Average::flat((prize.min + prize.max) as f64 / 2.0) }
    }

    /// With another source of the same thing, which has no bearing on this one.
    fn add(&mut self, more: Self) {
        self.least = self.least.saturating_add(more.least);
        self.chance = either(self.chance, more.chance);
        self.average.add(more.average);
    }
}

/// How a table's entries are drawn, without pity.
enum Drawing {
    WithRepeats,
    Without(Hands),
}

impl Table {
    pub fn odds<'c>(&'c self, catalog: &'c Catalog) -> Result<&'c TableOdds, Intricate> {
        self.worked_out.odds.get_or_init(|| self.work_out_odds(catalog)).as_ref().map_err(|intricate| *intricate)
    }

    fn work_out_odds(&self, catalog: &Catalog) -> Result<TableOdds, Intricate> {
        let (mut steps, draws) = (Steps::default(), self.draws as f64);
        let weights = Vec::from_iter(self.entries.iter().map(|entry| entry.weight));
        let drawing = if self.repeats {
            Drawing::WithRepeats
        } else {
            Drawing::Without(Hands::deal(&weights, self.draws, &mut steps)?)
        };
        let plain = match &drawing {
            Drawing::WithRepeats => self.entries.iter().map(|entry| draws * self.share_of(entry)).collect(),
            Drawing::Without(hands) => hands.chances_of_entries(),
        };
        let mut picks = Vec::from_iter(plain.into_iter().map(Average::flat));
        if self.pities().next().is_some() {
            for (picks, share) in picks.iter_mut().zip(pity_chain::shares(self, &weights, &mut steps)?) {
                picks.with_pity = draws * share;
            }
        }

        let mut givers = BTreeMap::<Thing, BTreeMap<usize, DropOdds>>::new();
        for (index, entry) in self.entries.iter().enumerate() {
            for (thing, odds) in drops_of(&entry.grants, entry.loot.as_slice(), catalog, &mut steps)? {
                givers.entry(thing).or_default().insert(index, odds);
            }
        }
        let mut drops = drops_of(&self.always, &self.always_loot, catalog, &mut steps)?;
        for (thing, givers) in givers {
            let mut drawn = DropOdds { least: self.least_drawn(&givers), ..DropOdds::default() };
            givers.iter().for_each(|(index, odds)| drawn.average.add(picks[*index].times(odds.average)));
            let of_picks = || givers.iter().map(|(index, odds)| picks[*index].without_pity * odds.chance).sum::<f64>();
            drawn.chance = match &drawing {
                Drawing::WithRepeats => at_least_once(of_picks() / draws, draws),
                Drawing::Without(_) if givers.len() == 1 => of_picks(),
                Drawing::Without(hands) => hands
                    .chance_of_any(&givers.iter().map(|(index, odds)| (*index, odds.chance)).collect(), &mut steps)?,
            };
            drops.entry(thing).or_default().add(drawn);
        }
        Ok(TableOdds { picks, drops, steps: steps.0 })
    }

    fn share_of(&self, entry: &Entry) -> f64 {
        entry.weight as f64 / self.total_weight() as f64
    }

    fn least_drawn(&self, givers: &BTreeMap<usize, DropOdds>) -> i64 {
        let (amounts, blanks) = (givers.values().map(|odds| odds.least), self.entries.len() - givers.len());
        match self.repeats {
            true if blanks > 0 => 0,
            true => amounts.min().unwrap_or(0).saturating_mul(self.draws as i64),
            false => amounts.k_smallest(self.draws.saturating_sub(blanks)).fold(0, i64::saturating_add),
        }
    }

    /// An entry's chance on each draw from `rises_from` to `certain_by`, where nothing else has a say.
    pub fn rising_chances(&self, entry: &Entry) -> Vec<f64> {
        let Some(pity) = &entry.pity else { return Vec::new() };
        (pity.rises_from..=pity.certain_by)
            .map(|draw| either(pity.lift(draw - 1).chance(), self.share_of(entry)))
            .collect()
    }

    /// How often one opening opens each table within it.
    pub fn inner_openings<'c>(&'c self, catalog: &'c Catalog) -> Result<BTreeMap<&'c Name, Average>, Intricate> {
        let mut openings = BTreeMap::new();
        self.add_openings(Average::flat(1.0), &mut openings, catalog)?;
        for (id, table) in self.reach(catalog).inner_ids.iter().rev().filter_map(|id| catalog.loot.get_key_value(id)) {
            table.add_openings(openings.get(id).copied().unwrap_or_default(), &mut openings, catalog)?;
        }
        Ok(openings)
    }

    fn add_openings<'c>(
        &'c self,
        own: Average,
        openings: &mut BTreeMap<&'c Name, Average>,
        catalog: &Catalog,
    ) -> Result<(), Intricate> {
        for id in &self.always_loot {
            openings.entry(id).or_default().add(own);
        }
        for (entry, picks) in self.entries.iter().zip(&self.odds(catalog)?.picks) {
            if let Some(id) = &entry.loot {
                openings.entry(id).or_default().add(own.times(*picks));
            }
        }
        Ok(())
    }
}

/// Of getting these prizes and opening these tables.
fn drops_of(
    prizes: &[Prize],
    tables: &[Name],
    catalog: &Catalog,
    steps: &mut Steps,
) -> Result<BTreeMap<Thing, DropOdds>, Intricate> {
    let mut drops = BTreeMap::<Thing, DropOdds>::new();
    for prize in prizes {
        drops.entry(prize.thing.clone()).or_default().add(DropOdds::of(prize));
    }
    for inner in tables.iter().filter_map(|id| catalog.loot.get(id)) {
        let of_inner = &inner.odds(catalog)?.drops;
        steps.take(of_inner.len())?;
        for (thing, odds) in of_inner {
            drops.entry(thing.clone()).or_default().add(*odds);
        }
    }
    Ok(drops)
}
