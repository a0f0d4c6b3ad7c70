//! What pity makes of a table's draws in the long run.
//!
//! A draw depends only on the counters and on what its opening has drawn already. That makes a Markov chain, and each
//! entry's share follows from how much time the chain spends in each state.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::hands::{ClassKey, Classes, Hand, with};
use super::steady_state::steady_state;
use super::{Intricate, Steps};
use crate::rules::loot::Table;

/// Making a state and looking it up is this much work.
const STEPS_PER_STATE: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
struct ChainState {
    /// By the index of the entry. A count stops where the entry is certain.
    misses: BTreeMap<usize, i64>,
    /// Empty where entries repeat.
    hand: Hand,
}

struct Chain<'t> {
    table: &'t Table,
    classes: Classes,
}

/// For each entry, its share of the table's draws.
pub fn shares(table: &Table, weights: &[i64], steps: &mut Steps) -> Result<Vec<f64>, Intricate> {
    let key_of = |index: usize| match table.entries[index].pity {
        Some(_) => ClassKey::Alone(index),
        None if table.repeats => ClassKey::Repeatable,
        None => ClassKey::Weight(weights[index]),
    };
    let chain = Chain { table, classes: Classes::new(weights, key_of) };
    let first = ChainState { misses: table.pitied().map(|(index, _)| (index, 0)).collect(), hand: Hand::new() };

    let (mut states, mut moves, mut picks) = (IndexSet::from([first]), Vec::new(), Vec::new());
    while let Some(state) = states.get_index(moves.len()).cloned() {
        let chances = chain.chances_of_classes(&state, steps)?;
        let mut onward = BTreeMap::new();
        for (class, chance) in chances.iter().enumerate().filter(|(_, chance)| **chance > 0.0) {
            steps.take(STEPS_PER_STATE)?;
            *onward.entry(states.insert_full(chain.after(&state, class)).0).or_default() += chance;
        }
        moves.push(onward);
        picks.push(chances);
    }

    let mut of_classes = vec![0.0; chain.classes.all.len()];
    for (time, chances) in steady_state(moves, steps)?.into_iter().zip(picks) {
        of_classes.iter_mut().zip(chances).for_each(|(share, chance)| *share += time * chance);
    }
    let share = |(class, weight): (&usize, &i64)| {
        of_classes[*class] * *weight as f64 / chain.classes.all[*class].total_weight as f64
    };
    Ok(chain.classes.of_entry.iter().zip(weights).map(share).collect())
}

impl Chain<'_> {
    fn is_left_out(&self, state: &ChainState, entry: usize) -> bool {
        state.hand.contains(&self.classes.of_entry[entry])
    }

    fn chances_of_classes(&self, state: &ChainState, steps: &mut Steps) -> Result<Vec<f64>, Intricate> {
        let (mut chances, mut unclaimed) = (vec![0.0; self.classes.all.len()], 1.0);
        let misses_of = |entry, _: &_| state.misses.get(&entry).copied().filter(|_| !self.is_left_out(state, entry));
        for claim in self.table.claims(misses_of) {
            chances[self.classes.of_entry[claim.entry]] = unclaimed * claim.lift.chance();
            unclaimed *= 1.0 - claim.lift.chance();
        }
        let by_weight = self.classes.next_chances(&state.hand, steps)?;
        Ok(chances.into_iter().zip(by_weight).map(|(claimed, by_weight)| claimed + unclaimed * by_weight).collect())
    }

    fn after(&self, state: &ChainState, class: usize) -> ChainState {
        let mut misses = state.misses.clone();
        for (entry, pity) in self.table.pitied().filter(|(entry, _)| !self.is_left_out(state, *entry)) {
            let count = misses.entry(entry).or_default();
            *count = if self.classes.of_entry[entry] == class { 0 } else { (*count + 1).min(pity.certain_by - 1) };
        }
        let goes_on = !self.table.repeats && state.hand.len() + 1 < self.table.draws;
        ChainState { misses, hand: if goes_on { with(&state.hand, class) } else { Hand::new() } }
    }
}
