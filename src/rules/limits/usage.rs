//! A player's stored count against a limit, and what time makes of it.

use serde::{Deserialize, Serialize};

use super::bank::{Bank, Banking, OpenWindow};
use super::rates::Rates;
use super::refill::{Pace, Progress};
use super::{Limit, Renewal};
use crate::rules::catalog::is_default;

/// A usage row. It is never rewritten because time has passed: [`Usage::at`] works that out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The uses of this count that have not come back by a refill, a grant or a refund.
    pub used: i64,
    pub reset_key: i64,
    /// The end of the window in which the count began.
    pub window_end_millis: i64,
    /// Moves back only with a reset.
    pub last_used_millis: i64,
    pub epoch: i64,
    /// Differs for every count that this row has held, so that a refund finds its own. 0 before the first use.
    pub count_id: i64,
    /// The override, which may have ended.
    pub own_max: Option<Override>,
    pub extras: Extras,
}

/// What only grants, refills and banks need. It is stored as JSON, under these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    /// The uses above the maximum that grants have given this count.
    #[serde(skip_serializing_if = "is_default")]
    pub granted: i64,
    /// How many of `used` came out of the bank.
    #[serde(skip_serializing_if = "is_default")]
    pub drawn: i64,
    /// `None` while a refilling limit is full.
    #[serde(skip_serializing_if = "is_default")]
    pub progress: Option<Progress>,
    #[serde(skip_serializing_if = "is_default")]
    pub bank: Bank,
}

/// One player's own maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Override {
    pub max_uses: i64,
    pub until_millis: i64,
}

impl Usage {
    /// The row as it would be written at this instant. The cost does not grow with the time that has passed.
    pub(super) fn at(mut self, limit: &Limit, now_millis: i64) -> Self {
        match &limit.renewal {
            Renewal::Reset => {
                self.extras.bank = Bank::default();
                self.reset_if_due(limit, now_millis);
            }
            Renewal::CarryOver(rates) => {
                self.extras.bank = self.bank(limit);
                self.extras.bank.advance(rates, None, now_millis);
                self.reset_if_due(limit, now_millis);
            }
            Renewal::Refill(rates) => self.refill(limit, rates, now_millis),
            Renewal::RestBonus { rates, declared_in, .. } => {
                if self.extras.bank.declared_in != *declared_in {
                    self.extras.bank = Bank { window: None, declared_in: *declared_in, ..self.extras.bank };
                }
                self.rest(limit, rates, now_millis);
            }
        }
        self.epoch = limit.epoch;
        self
    }

    /// A count of which nothing is known but how high it stood at an instant.
    pub fn used_at(limit: &Limit, used: i64, time_millis: i64) -> Self {
        Self { used, last_used_millis: time_millis, ..Self::default().at(limit, time_millis) }
    }

    /// How far the count is below the maximum or, if negative, above it. The bank has no part in that.
    pub(super) fn shortage(&self) -> i64 {
        self.used - self.extras.drawn - self.extras.granted
    }

    pub(super) fn override_at(&self, now_millis: i64) -> Option<Override> {
        self.own_max.filter(|own_max| now_millis < own_max.until_millis)
    }

    pub(super) fn max_uses(&self, limit: &Limit, now_millis: i64) -> i64 {
        self.override_at(now_millis).map_or(limit.max_uses, |own_max| own_max.max_uses)
    }

    pub(super) fn end_count(&mut self) {
        self.used = 0;
        self.extras = Extras { bank: self.extras.bank, ..Extras::default() };
    }

    /// What `ResetUsage` does, and a reset for everybody.
    pub(super) fn start_again(&mut self, limit: &Limit, now_millis: i64) {
        self.end_count();
        // A last use that a wrong clock put in the future would hold the next count there too.
        self.last_used_millis = self.last_used_millis.min(now_millis);
        if limit.follows().is_some() {
            self.extras.bank.held = 0;
        }
    }

    /// A count stands until both the window in which it began and, under today's schedule, the
    /// window of its last use have ended. Comparing reset keys alone would hand out free uses
    /// whenever a clock steps back or a designer edits the interval.
    fn count_end_millis(&self, limit: &Limit) -> Option<i64> {
        let stands = (self.used > 0 || self.extras.granted > 0) && self.epoch >= limit.epoch;
        stands.then(|| self.window_end_millis.max(limit.schedule.window(self.last_used_millis).end_millis))
    }

    /// When a count that is [up to date](Self::at) returns to 0.
    pub(super) fn next_reset_millis(&self, limit: &Limit) -> i64 {
        self.count_end_millis(limit).unwrap_or(self.window_end_millis)
    }

    fn reset_if_due(&mut self, limit: &Limit, now_millis: i64) {
        if self.count_end_millis(limit).is_some_and(|end_millis| now_millis < end_millis) {
            return;
        }
        if self.epoch < limit.epoch {
            self.start_again(limit, now_millis);
        }
        self.end_count();
        let window = limit.schedule.window(now_millis.max(self.last_used_millis));
        (self.reset_key, self.window_end_millis) = (window.key, window.end_millis);
    }

    /// A row that was last used before its limit had carry-over banks from that use on.
    fn bank(&self, limit: &Limit) -> Bank {
        let mut bank = self.extras.bank;
        if bank.window.is_none() && self.count_id != 0 && matches!(limit.renewal, Renewal::CarryOver(_)) {
            let (spent, end_millis, latest_millis) = (self.used, self.window_end_millis, self.last_used_millis);
            bank.window = Some(OpenWindow { spent, end_millis, latest_millis });
        }
        bank
    }

    fn refill(&mut self, limit: &Limit, rates: &Rates<Pace>, now_millis: i64) {
        self.extras.bank = Bank::default();
        if self.epoch < limit.epoch {
            self.start_again(limit, now_millis);
        }
        let Some(mut progress) = self.progress(rates) else { return };
        let gained = progress.advance(rates, now_millis);
        if gained >= self.shortage() {
            self.end_count();
        } else {
            self.used -= gained;
            self.extras.progress = Some(progress);
        }
    }

    /// `None` if it is full. A count that has just fallen below that starts from its last use.
    pub(super) fn progress(&self, rates: &Rates<Pace>) -> Option<Progress> {
        let starting = || Progress::starting(rates, self.last_used_millis);
        (self.shortage() > 0).then(|| self.extras.progress.unwrap_or_else(starting))
    }

    fn rest(&mut self, limit: &Limit, rates: &Rates<Banking>, now_millis: i64) {
        if self.epoch < limit.epoch {
            self.start_again(limit, now_millis);
        }
        let held_before = self.extras.bank.held;
        if let Some(Override { max_uses, until_millis }) = self.own_max {
            self.extras.bank.advance(rates, Some(max_uses), now_millis.min(until_millis - 1));
        }
        self.extras.bank.advance(rates, None, now_millis);
        if self.extras.bank.held > held_before {
            self.leave_no_refund_above(self.max_uses(limit, now_millis));
        }
    }

    /// For a rest bonus that has gained uses: no refund may then take it above the maximum.
    pub(super) fn leave_no_refund_above(&mut self, max_uses: i64) {
        self.used = self.used.min((max_uses - self.extras.bank.held).max(0));
        self.extras.drawn = self.used;
    }

    /// The instants at which time alone changes what a watcher is shown: at least the nearest on each side
    /// of `around_millis`. Single refills are not among them, since a client can count those.
    pub fn turning_points(&self, limit: &Limit, around_millis: i64) -> Vec<i64> {
        let mut points = Vec::from_iter(self.own_max.map(|own_max| own_max.until_millis));
        match &limit.renewal {
            Renewal::Reset | Renewal::CarryOver(_) => points.extend(self.count_end_millis(limit)),
            Renewal::Refill(rates) => {
                points.extend(self.progress(rates).map(|progress| progress.when_gained(rates, self.shortage())));
            }
            Renewal::RestBonus { .. } => {}
        }
        if let Some(rates) = limit.banking()
            && let Some(stored) = self.bank(limit).window
        {
            let (first_end_millis, schedule) = (stored.live_end_millis(rates), &rates.live.schedule);
            points.push(first_end_millis);
            if first_end_millis <= around_millis {
                let window = schedule.window(around_millis);
                points.push(schedule.start_millis(window.key));
                let may_grow = self.at(limit, around_millis).extras.bank.held < rates.live.cap;
                points.extend((may_grow || self.override_at(around_millis).is_some()).then_some(window.end_millis));
            }
        }
        points
    }
}
