//! Banking unused uses at the end of each window: a limit's own for carry-over, and another's for a rest bonus.

use serde::{Deserialize, Serialize};

use super::rates::{EarlierRate, Rate, Rates};
use super::{NEVER, Schedule};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Banking {
    /// Of the limit whose uses may go unused.
    pub schedule: Schedule,
    /// The catalog's maximum for that limit. No override has a say.
    pub uses_per_window: i64,
    /// How many are banked for each that goes unused.
    pub amount: i64,
    pub cap: i64,
}

impl Banking {
    /// What a window banks, if this many uses were spent in it.
    fn for_window(&self, spent: i64) -> i64 {
        self.uses_per_window.saturating_sub(spent).max(0).saturating_mul(self.amount)
    }
}

impl Rate for Banking {
    /// Only the amount is a rate. A limit that allows none for an hour must not take back what earlier windows banked.
    fn lower(&self, live: &Self) -> Self {
        Self { amount: self.amount.min(live.amount), ..self.clone() }
    }

    fn joined(&self, next: &Self) -> Self {
        let has_longer_windows = next.schedule.usual_seconds() > self.schedule.usual_seconds();
        Self {
            schedule: if has_longer_windows { &next.schedule } else { &self.schedule }.clone(),
            uses_per_window: self.uses_per_window.min(next.uses_per_window),
            amount: self.amount.min(next.amount),
            cap: self.cap.min(next.cap),
        }
    }
}

impl Rates<Banking> {
    /// Has the windows that have ended so far bank nothing.
    pub(super) fn begin_at(&mut self, now_millis: i64) {
        self.earlier = vec![EarlierRate { rate: Banking { amount: 0, ..self.live.clone() }, until_millis: now_millis }];
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bank {
    pub held: i64,
    /// `None` before the first use, until which nothing is banked.
    pub window: Option<OpenWindow>,
    /// Of a rest bonus: the catalog version that had declared it when this was written.
    pub declared_in: i64,
}

/// The window that will be banked next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenWindow {
    /// Uses, less refunds and grants, and not counting those out of this bank. A reset does not lower it.
    pub spent: i64,
    pub end_millis: i64,
    /// Of its last use or, with none, of the write that opened it.
    pub latest_millis: i64,
}

impl OpenWindow {
    fn around(rates: &Rates<Banking>, at_millis: i64) -> Self {
        Self { spent: 0, end_millis: rates.live.schedule.window(at_millis).end_millis, latest_millis: at_millis }
    }

    /// As with a count, an edit of the schedule never brings it forward.
    pub(super) fn live_end_millis(self, rates: &Rates<Banking>) -> i64 {
        let since = rates.spans(self.latest_millis, NEVER);
        since.map(|span| span.rate.schedule.window(self.latest_millis).end_millis).fold(self.end_millis, i64::max)
    }
}

impl Bank {
    /// Banks every window that has ended by `now_millis`. `own_cap` replaces the catalog's.
    pub(super) fn advance(&mut self, rates: &Rates<Banking>, own_cap: Option<i64>, now_millis: i64) {
        let Some(window) = self.window else { return };
        let end_millis = window.live_end_millis(rates);
        if now_millis < end_millis {
            self.window = Some(OpenWindow { end_millis, ..window });
            return;
        }
        // An edit that puts the end off must not bring the window under a higher rate.
        let rate = rates.after(window.end_millis - 1);
        self.add(rate.for_window(window.spent), own_cap.unwrap_or(rate.cap));
        for span in rates.spans(end_millis, now_millis) {
            let [first, last] = [span.from_millis, span.to_millis].map(|at| span.rate.schedule.window(at).key);
            self.add(span.rate.for_window(0).saturating_mul(last - first), own_cap.unwrap_or(span.rate.cap));
        }
        self.window = Some(OpenWindow::around(rates, now_millis));
    }

    /// What it holds above the cap stays.
    fn add(&mut self, uses: i64, cap: i64) {
        self.held = self.held.max(self.held.saturating_add(uses).min(cap));
    }

    /// Opens the first window, in which this many uses have been spent already.
    pub(super) fn begin(&mut self, rates: &Rates<Banking>, spent: i64, now_millis: i64) {
        self.window.get_or_insert_with(|| OpenWindow { spent, ..OpenWindow::around(rates, now_millis) });
    }

    /// Notes uses or, if negative, uses that were given.
    pub(super) fn note(&mut self, uses: i64, now_millis: i64) {
        if let Some(window) = &mut self.window {
            window.spent = window.spent.saturating_add(uses);
            window.latest_millis = window.latest_millis.max(now_millis);
        }
    }

    /// When it will hold this many, if nothing more is spent and `cap` allows them.
    pub(super) fn when_holding(&self, rates: &Rates<Banking>, uses: i64, cap: i64) -> i64 {
        let Some(window) = self.window.filter(|it| uses <= cap && it.end_millis != NEVER) else { return NEVER };
        let lacking = (uses - self.held).saturating_sub(rates.live.for_window(window.spent));
        if lacking <= 0 {
            return window.end_millis;
        }
        let Some(further_windows) = (lacking - 1).checked_div(rates.live.for_window(0)) else { return NEVER };
        let schedule = &rates.live.schedule;
        schedule.start_millis(schedule.window(window.end_millis).key.saturating_add(further_windows + 1))
    }

    /// How many the next window that banks any will bank, if nothing more is spent.
    pub(super) fn next_amount(&self, rates: &Rates<Banking>) -> i64 {
        let Some(window) = self.window else { return 0 };
        match rates.live.for_window(window.spent) {
            0 => rates.live.for_window(0),
            uses => uses,
        }
    }
}
