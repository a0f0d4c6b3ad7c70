//! Pity: an entry that has not come for long gets likelier, and then certain. Its counter is a tally.

use serde::{Deserialize, Serialize};

use crate::rules::catalog::Catalog;
use crate::rules::kinds::Rows;
use crate::rules::kinds::tallies::Tally;
use crate::rules::view::Numbers;
use crate::rules::{Mistake, Name, Owner, Player, Scope, Viewer};

/// Counts the draws since an entry last came. Entries of several tables may share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    pub scope: Scope,
}

/// Draws count from 1, after the one on which the entry last came.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pity {
    pub counter: Name,
    pub certain_by: i64,
    /// The first draw with a raised chance. Where that only jumps, it is `certain_by`.
    pub rises_from: i64,
}

/// The chance that pity takes a draw before the weights have a say: `steps` in `of`.
#[derive(Clone, Copy, Debug)]
pub struct Lift {
    pub steps: i64,
    pub of: i64,
}

impl Pity {
    /// On the draw after so many misses. It grows by even steps.
    pub fn lift(&self, misses: i64) -> Lift {
        let of = self.certain_by - self.rises_from + 1;
        let draw = misses.saturating_add(1).min(self.certain_by);
        Lift { steps: (draw - self.rises_from + 1).max(0), of }
    }
}

impl Lift {
    pub fn is_certain(self) -> bool {
        self.steps == self.of
    }

    pub fn chance(self) -> f64 {
        self.steps as f64 / self.of as f64
    }
}

pub(in crate::rules) fn owner(catalog: &Catalog, player: &Player, counter: &Name) -> Result<Owner, Mistake> {
    player.owner(catalog.pity_counter(counter)?.scope, &format_args!("the pity counter {counter}"))
}

/// The counters above 0 that `viewer` sees, even those that the catalog has dropped.
pub fn running(rows: &Rows, viewer: &Viewer) -> Numbers {
    let mut running = Numbers::default();
    for (key, misses) in &rows.tallies {
        if let Tally::Pity(id) = &key.tally
            && viewer.sees(&key.holder)
            && *misses > 0
        {
            running.set(id, &key.holder, *misses);
        }
    }
    running
}

/// The same, with the viewer's other counters at 0.
pub fn all(rows: &Rows, viewer: &Viewer, catalog: &Catalog) -> Numbers {
    let mut all = running(rows, viewer);
    for (id, counter) in &catalog.pity {
        if let Some(holder) = viewer.holder_in(counter.scope) {
            all.set_if_absent(id, &holder, 0);
        }
    }
    all
}
