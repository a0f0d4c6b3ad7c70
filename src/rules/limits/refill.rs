//! Uses that come back with time, as energy does.

use serde::{Deserialize, Serialize};

use super::NEVER;
use super::rates::{Rate, Rates, Span};
use crate::rules::LATEST_MILLIS;

/// So many uses, so often.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    pub amount: i64,
    pub every_millis: i64,
}

impl Pace {
    /// What it gives in the time that it and `other` both divide, by which the two can be compared.
    fn against(self, other: Self) -> i128 {
        i128::from(self.amount) * i128::from(other.every_millis)
    }
}

impl Rate for Pace {
    fn lower(&self, live: &Self) -> Self {
        if live.against(*self) < self.against(*live) { *live } else { *self }
    }

    fn joined(&self, next: &Self) -> Self {
        self.lower(next)
    }
}

/// How far a player who lacks uses has got towards the next refill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Time up to here has been counted. It never moves back, so no time counts twice.
    pub counted_until_millis: i64,
    pub elapsed_millis: i64,
    /// The pace under which that time elapsed.
    pub pace: Pace,
}

impl Progress {
    pub(super) fn starting(rates: &Rates<Pace>, at_millis: i64) -> Self {
        Self { counted_until_millis: at_millis, elapsed_millis: 0, pace: rates.after(at_millis) }
    }

    /// Moves on to `now_millis`, and returns how many uses that brought.
    pub(super) fn advance(&mut self, rates: &Rates<Pace>, now_millis: i64) -> i64 {
        let mut gained = 0i64;
        for span in rates.spans(self.counted_until_millis, now_millis) {
            gained = gained.saturating_add(self.pass(&span));
        }
        self.change_pace(rates.after(self.counted_until_millis));
        gained
    }

    /// When this many uses will have come back.
    pub(super) fn when_gained(mut self, rates: &Rates<Pace>, mut uses: i64) -> i64 {
        for span in rates.spans(self.counted_until_millis, LATEST_MILLIS) {
            self.change_pace(span.rate);
            let refills = (uses - 1) / self.pace.amount + 1;
            let at_millis = refills.saturating_mul(self.pace.every_millis).saturating_add(span.from_millis);
            if at_millis - self.elapsed_millis <= span.to_millis {
                return at_millis - self.elapsed_millis;
            }
            uses -= self.pass(&span);
        }
        NEVER
    }

    fn pass(&mut self, span: &Span<Pace>) -> i64 {
        self.change_pace(span.rate);
        let elapsed_millis = self.elapsed_millis + (span.to_millis - span.from_millis);
        self.counted_until_millis = span.to_millis;
        self.elapsed_millis = elapsed_millis % self.pace.every_millis;
        (elapsed_millis / self.pace.every_millis).saturating_mul(self.pace.amount)
    }

    /// The elapsed time keeps its worth in uses under a faster pace, and never makes a whole refill at once.
    fn change_pace(&mut self, pace: Pace) {
        let (old, new) = (self.pace.against(pace), pace.against(self.pace));
        let worth_millis = i128::from(self.elapsed_millis) * old.min(new) / new;
        self.elapsed_millis = i64::try_from(worth_millis).unwrap_or(0).min(pace.every_millis - 1);
        self.pace = pace;
    }
}
