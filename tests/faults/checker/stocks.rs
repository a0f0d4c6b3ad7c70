//! One character's energy, carry-over and rest bonus, folded from the journal's movements and their times.

use crate::game::{self, Limit};

#[derive(Clone, Copy, Default)]
pub struct Stocks {
    energy: Energy,
    runs: Windowed,
    rest: Windowed,
}

#[derive(Clone, Copy, Default)]
struct Energy {
    /// Negative above the maximum.
    lacking: i64,
    /// How many uses a refund could still return.
    outstanding: i64,
    next_refill_millis: Option<i64>,
    /// Of the writes so far. A clock that steps back starts no refill before it.
    latest_millis: i64,
}

/// What has been banked, and the runs of the window that is open.
#[derive(Clone, Copy, Default)]
struct Windowed {
    held: i64,
    /// `None` before the first run.
    window: Option<i64>,
    runs: i64,
}

impl Energy {
    fn at(mut self, now_millis: i64) -> Self {
        while let Some(next_millis) = self.next_refill_millis.filter(|next_millis| *next_millis <= now_millis) {
            self.next_refill_millis = Some(next_millis + game::ENERGY_EVERY_MILLIS);
            self.gain(1);
        }
        self
    }

    fn gain(&mut self, uses: i64) {
        self.lacking -= uses;
        self.outstanding -= uses;
        if self.lacking <= 0 {
            (self.outstanding, self.next_refill_millis) = (0, None);
        }
    }

    fn apply(&mut self, delta: i64, is_refund: bool, now_millis: i64) {
        *self = self.at(now_millis);
        self.latest_millis = self.latest_millis.max(now_millis);
        if delta < 0 && !is_refund {
            return self.gain(-delta);
        }
        self.lacking += delta;
        self.outstanding += delta;
        let next_millis = self.next_refill_millis.unwrap_or(self.latest_millis + game::ENERGY_EVERY_MILLIS);
        self.next_refill_millis = (self.lacking > 0).then_some(next_millis);
    }
}

impl Windowed {
    /// `bank` gives what is held after a window with so many runs.
    fn at(mut self, now_millis: i64, bank: fn(i64, i64) -> i64) -> Self {
        let (Some(window), now) = (self.window, Limit::Runs.window(now_millis)) else { return self };
        // Ten windows fill any bank of this game.
        for _ in window..now.min(window + 10) {
            self.held = bank(self.held, std::mem::take(&mut self.runs));
        }
        Self { window: Some(window.max(now)), ..self }
    }

    fn note_runs(&mut self, runs: i64, now_millis: i64) {
        self.window.get_or_insert(Limit::Runs.window(now_millis));
        self.runs += runs;
    }
}

fn carry_over(held: i64, runs: i64) -> i64 {
    game::CARRY_OVER.min(held + game::RUNS - runs)
}

fn rest(held: i64, runs: i64) -> i64 {
    held.max(game::STOCK.min(held + (game::RUNS - runs).max(0)))
}

impl Stocks {
    /// A `delta` of 0 is a write that changed nothing, and only fixed what time had brought.
    pub fn apply(&mut self, limit: Limit, delta: i64, is_refund: bool, now_millis: i64) {
        if limit == Limit::Energy {
            return self.energy.apply(delta, is_refund, now_millis);
        }
        self.rest = self.rest.at(now_millis, rest);
        if limit == Limit::Rest {
            self.rest.held -= delta;
        } else {
            self.runs = self.runs.at(now_millis, carry_over);
            self.runs.note_runs(delta, now_millis);
            self.rest.note_runs(delta, now_millis);
        }
    }

    /// Negative if more was spent than there was.
    pub fn remaining(&self, limit: Limit, now_millis: i64) -> i64 {
        match limit {
            Limit::Energy => game::STOCK - self.energy.at(now_millis).lacking,
            Limit::Rest => self.rest.at(now_millis, rest).held,
            _ => {
                let Windowed { held, runs, .. } = self.runs.at(now_millis, carry_over);
                game::RUNS + held - runs
            }
        }
    }

    pub fn used(&self, limit: Limit, now_millis: i64) -> i64 {
        match limit {
            Limit::Runs => self.runs.at(now_millis, carry_over).runs,
            _ => (game::STOCK - self.remaining(limit, now_millis)).max(0),
        }
    }

    /// How many uses a refund could return.
    pub fn outstanding(&self, limit: Limit, now_millis: i64) -> i64 {
        if limit == Limit::Energy { self.energy.at(now_millis).outstanding } else { self.used(limit, now_millis) }
    }

    /// Every instant at which energy may yet come back. Banks change on whole seconds.
    pub fn refills_millis(&self) -> impl Iterator<Item = i64> {
        let next_millis = self.energy.next_refill_millis;
        (0..game::STOCK).filter_map(move |refill| Some(next_millis? + refill * game::ENERGY_EVERY_MILLIS))
    }
}
