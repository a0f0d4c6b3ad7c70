//! The rate at which a limit gains uses, and the lower rates that it had before.
//!
//! A player's row may be older than an edit. Without this memory, a raised rate would apply to all of their time away.

use serde::{Deserialize, Serialize};

use super::NEVER;

/// Beyond this many, the two oldest are joined.
const MAX_EARLIER_RATES: usize = 8;

pub trait Rate: Clone + PartialEq {
    /// The rate for time that passed under `self`, now that an edit has brought `newer`.
    fn lower(&self, newer: &Self) -> Self;

    /// One rate for the times of two, which gives no more than either.
    fn joined(&self, next: &Self) -> Self;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates<R> {
    pub live: R,
    /// Oldest first.
    pub(super) earlier: Vec<EarlierRate<R>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct EarlierRate<R> {
    pub rate: R,
    pub until_millis: i64,
}

/// The time after `from_millis`, up to and including `to_millis`.
pub(super) struct Span<'a, R> {
    pub rate: &'a R,
    pub from_millis: i64,
    pub to_millis: i64,
}

impl<R: Rate> Rates<R> {
    pub fn new(live: R) -> Self {
        Self { live, earlier: Vec::new() }
    }

    /// Makes these rates follow `old`, whose live rate ends at `now_millis`.
    pub(super) fn replace(&mut self, old: &Self, now_millis: i64) {
        if self.live == old.live {
            self.earlier.clone_from(&old.earlier);
            return;
        }
        self.earlier.clear();
        let ending = EarlierRate { rate: old.live.clone(), until_millis: now_millis };
        for EarlierRate { rate, until_millis } in old.earlier.iter().chain([&ending]) {
            let rate = rate.lower(&self.live);
            match self.earlier.last_mut() {
                Some(last) if last.rate == rate => last.until_millis = last.until_millis.max(*until_millis),
                // It was live for no time, or the clock has stepped back since.
                Some(last) if last.until_millis >= *until_millis => {}
                _ => self.earlier.push(EarlierRate { rate, until_millis: *until_millis }),
            }
        }
        self.earlier.pop_if(|last| last.rate == self.live);
        if self.earlier.len() > MAX_EARLIER_RATES {
            let oldest = self.earlier.remove(0);
            self.earlier[0].rate = oldest.rate.joined(&self.earlier[0].rate);
        }
    }

    /// The rate of the time that follows this instant.
    pub(super) fn after(&self, at_millis: i64) -> &R {
        self.earlier.iter().find(|it| at_millis < it.until_millis).map_or(&self.live, |it| &it.rate)
    }

    /// Cuts the time between two instants where the rate changes.
    pub(super) fn spans(&self, mut from_millis: i64, to_millis: i64) -> impl Iterator<Item = Span<'_, R>> {
        let earlier = self.earlier.iter().map(|it| (&it.rate, it.until_millis));
        earlier.chain([(&self.live, NEVER)]).filter_map(move |(rate, until_millis)| {
            let span = Span { rate, from_millis, to_millis: to_millis.min(until_millis) };
            from_millis = from_millis.max(span.to_millis);
            (span.from_millis < span.to_millis).then_some(span)
        })
    }
}
