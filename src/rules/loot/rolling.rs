//! Keeping a request's promises. It has been allowed on their worst case, so nothing here can be refused.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;

use super::reach::add;
use super::{Prize, Promise, Table, Thing, pity};
use crate::rules::catalog::Catalog;
use crate::rules::kinds::tallies::Tally;
use crate::rules::rewards::{self, Reward};
use crate::rules::{Dice, Draft, Name, Ruling, items};

/// One operation's openings, as they go.
pub struct Roll<'r> {
    pub catalog: &'r Catalog,
    pub dice: &'r mut Dice,
    /// By pity counter.
    pub misses: BTreeMap<Name, i64>,
    pub drops: BTreeMap<Thing, i64>,
}

impl Roll<'_> {
    pub fn open(&mut self, table: &Table) {
        self.take(&table.always, &table.always_loot);
        let mut left_out = BTreeSet::new();
        for _ in 0..table.draws {
            let index = self.draw(table, &left_out);
            if !table.repeats {
                left_out.insert(index);
            }
            self.take(&table.entries[index].grants, table.entries[index].loot.as_slice());
        }
    }

    /// Picks an entry, and counts a miss for each other entry with pity that could have come.
    fn draw(&mut self, table: &Table, left_out: &BTreeSet<usize>) -> usize {
        let misses_of = |counter: &Name| self.misses.get(counter).copied().unwrap_or(0);
        let claims = table.claims(|index, pity| (!left_out.contains(&index)).then(|| misses_of(&pity.counter)));
        let picked = table.pick(&claims, left_out, self.dice);
        for (index, pity) in table.pitied().filter(|(index, _)| !left_out.contains(index)) {
            let misses = self.misses.entry(pity.counter.clone()).or_default();
            *misses = if index == picked { 0 } else { misses.saturating_add(1) };
        }
        picked
    }

    fn take(&mut self, prizes: &[Prize], tables: &[Name]) {
        for Prize { thing, min, max } in prizes {
            add(&mut self.drops, thing, self.dice.random_range(*min..=*max), 1);
        }
        for inner in tables.iter().filter_map(|id| self.catalog.loot.get(id)) {
            self.open(inner);
        }
    }
}

/// Each promise's changes go to the operation that made it. A preview has no dice, and gets nothing.
pub fn roll_all(draft: &mut Draft) -> Ruling {
    let promises = std::mem::take(&mut draft.promises);
    if promises.is_empty() {
        return Ok(());
    }
    for promise in promises {
        draft.begin_operation(promise.operation_index);
        keep(draft, promise)?;
    }
    // A stack that was topped up may have been waiting for its slot.
    Ok(items::give_out_slots(draft)?)
}

fn keep(draft: &mut Draft, promise: Promise) -> Ruling {
    let Promise { player, table, reach, times, beside, when_full, .. } = promise;
    let catalog = draft.catalog;
    let mut misses = BTreeMap::new();
    for counter in &reach.counters {
        let owner = pity::owner(catalog, &player, counter)?;
        misses.insert(counter.clone(), draft.tally(&owner, &Tally::Pity(counter.clone()))?);
    }
    let Some(dice) = draft.dice() else { return Ok(()) };
    let mut roll = Roll { catalog, dice, misses: misses.clone(), drops: beside };
    for _ in 0..times {
        roll.open(table);
    }

    let Roll { misses: misses_after, drops, .. } = roll;
    for (counter, after) in misses_after {
        if misses.get(&counter) != Some(&after) {
            draft.set_tally(&pity::owner(catalog, &player, &counter)?, Tally::Pity(counter), after)?;
        }
    }
    rewards::give_now(draft, &player, &Reward::of_things(drops), when_full)
}
