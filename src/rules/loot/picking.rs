//! One draw among a table's entries. It takes whole numbers only, so the dice follow the weights exactly.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rand::RngExt;

use super::Table;
use super::pity::{Lift, Pity};
use crate::rules::Dice;

/// The entries laid end to end, each as long as its weight.
#[derive(Debug)]
pub(super) struct Wheel {
    starts: Vec<i64>,
    length: i64,
    /// The indexes of the entries with pity, the longest wait first.
    pitied: Vec<usize>,
}

/// Pity's claim on a draw, for the entry with this index.
pub struct Claim {
    pub entry: usize,
    pub lift: Lift,
}

impl Table {
    fn wheel(&self) -> &Wheel {
        self.worked_out.wheel.get_or_init(|| {
            let mut wheel = Wheel { starts: Vec::new(), length: 0, pitied: Vec::new() };
            for (index, entry) in self.entries.iter().enumerate() {
                wheel.starts.push(wheel.length);
                wheel.length += entry.weight;
                wheel.pitied.extend(entry.pity.as_ref().map(|_| index));
            }
            wheel.pitied.sort_by_key(|index| Reverse(self.entries[*index].pity.as_ref().map(|it| it.certain_by)));
            wheel
        })
    }

    pub fn total_weight(&self) -> i64 {
        self.wheel().length
    }

    /// Each entry with pity, by its index.
    pub fn pitied(&self) -> impl Iterator<Item = (usize, &Pity)> {
        self.wheel().pitied.iter().filter_map(|index| Some((*index, self.entries[*index].pity.as_ref()?)))
    }

    /// In the order in which they are tried: those that are certain, and then the longest wait first.
    /// `misses_of` has `None` for an entry that this draw leaves out.
    pub fn claims(&self, misses_of: impl Fn(usize, &Pity) -> Option<i64>) -> Vec<Claim> {
        let mut claims = Vec::new();
        for (entry, pity) in self.pitied() {
            let lift = misses_of(entry, pity).map(|misses| pity.lift(misses));
            claims.extend(lift.filter(|lift| lift.steps > 0).map(|lift| Claim { entry, lift }));
        }
        claims.sort_by_key(|claim| !claim.lift.is_certain());
        claims
    }

    /// The index of the entry drawn. `left_out` does not hold them all.
    pub(super) fn pick(&self, claims: &[Claim], left_out: &BTreeSet<usize>, dice: &mut Dice) -> usize {
        for Claim { entry, lift } in claims {
            if dice.random_range(0..lift.of) < lift.steps {
                return *entry;
            }
        }
        let Wheel { starts, length, .. } = self.wheel();
        let gaps: i64 = left_out.iter().map(|index| self.entries[*index].weight).sum();
        let mut point = dice.random_range(0..length - gaps);
        for index in left_out {
            if point >= starts[*index] {
                point += self.entries[*index].weight;
            }
        }
        starts.partition_point(|start| *start <= point) - 1
    }
}
