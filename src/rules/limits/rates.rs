//! The rate at which a limit gains uses, and the rates that it had before.
//!
//! A player's row may be older than an edit. Without this memory, a raised rate would apply to all of their time away.

use serde::{Deserialize, Serialize};

use super::NEVER;

/// Beyond this many, the two oldest are joined.
const MAX_EARLIER_RATES: usize = 64;

pub trait Rate: Clone + PartialEq {
    /// The rate for time that passed under `self`, while `live` is in force.
    fn lower(&self, live: &Self) -> Self;

    /// One rate for the times of two, which gives no more than either.
    fn joined(&self, next: &Self) -> Self;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates<R> {
    pub live: R,
    /// Oldest first, and as they really were, so that undoing a cut undoes all of it.
    pub(super) earlier: Vec<EarlierRate<R>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct EarlierRate<R> {
    pub rate: R,
    pub until_millis: i64,
}

/// The time after `from_millis`, up to and including `to_millis`.
pub(super) struct Span<R> {
    pub rate: R,
    pub from_millis: i64,
    pub to_millis: i64,
}

impl<R: Rate> Rates<R> {
    pub fn new(live: R) -> Self {
        Self { live, earlier: Vec::new() }
    }

    /// Makes these rates follow `old`, whose live rate ends at `now_millis`.
    pub(super) fn replace(&mut self, old: &Self, now_millis: i64) {
        self.earlier.clone_from(&old.earlier);
        if self.live == old.live {
            return;
        }
        // Otherwise the old rate was live for no time, or the clock has stepped back since.
        if self.earlier.last().is_none_or(|last| last.until_millis < now_millis) {
            self.earlier.push(EarlierRate { rate: old.live.clone(), until_millis: now_millis });
        }
        self.earlier.pop_if(|last| last.rate == self.live);
        if self.earlier.len() > MAX_EARLIER_RATES {
            let oldest = self.earlier.remove(0);
            self.earlier[0].rate = oldest.rate.joined(&self.earlier[0].rate);
        }
    }

    /// The rate of the time that follows this instant.
    pub(super) fn after(&self, at_millis: i64) -> R {
        let earlier = self.earlier.iter().find(|it| at_millis < it.until_millis);
        earlier.map_or(&self.live, |it| &it.rate).lower(&self.live)
    }

    /// Cuts the time between two instants where the rate changes.
    pub(super) fn spans(&self, mut from_millis: i64, to_millis: i64) -> impl Iterator<Item = Span<R>> {
        let earlier = self.earlier.iter().map(|it| (&it.rate, it.until_millis));
        earlier.chain([(&self.live, NEVER)]).filter_map(move |(rate, until_millis)| {
            let (start_millis, to_millis) = (from_millis, to_millis.min(until_millis));
            from_millis = from_millis.max(to_millis);
            (start_millis < to_millis).then(|| Span {
                rate: rate.lower(&self.live),
                from_millis: start_millis,
                to_millis,
            })
        })
    }
}
