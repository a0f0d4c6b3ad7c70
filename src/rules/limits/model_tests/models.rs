//! Counts that live through every second, and share no code with the rules.

use super::steps::Step;

#[derive(Clone, Copy)]
struct Override {
    max_uses: i64,
    until_second: i64,
}

/// The catalog's maximum, and the player's own if one was ever set.
#[derive(Clone, Copy)]
struct Maximum {
    usual: i64,
    own: Option<Override>,
}

impl Maximum {
    fn of(usual: i64) -> Self {
        Self { usual, own: None }
    }

    fn set_override(&mut self, max_uses: i64, until_second: i64) {
        self.own = Some(Override { max_uses, until_second });
    }

    fn at(self, second: i64) -> i64 {
        match self.own {
            Some(own) if second < own.until_second => own.max_uses,
            _ => self.usual,
        }
    }
}

/// What energy and a window's own uses have in common.
#[derive(Default)]
struct Pool {
    /// Below the maximum or, if negative, above it.
    lacking: i64,
    /// How many uses a refund could still return.
    refundable: i64,
    last_spend: Option<i64>,
}

impl Pool {
    fn spend(&mut self, uses: i64) {
        self.lacking += uses;
        self.refundable += uses;
        self.last_spend = Some(uses);
    }

    fn gain(&mut self, uses: i64) {
        self.lacking -= uses;
        self.refundable = if self.lacking <= 0 { 0 } else { self.refundable - uses };
    }
}

pub struct EnergyModel {
    maximum: Maximum,
    amount: i64,
    every: i64,
    overfill: i64,
    pool: Pool,
    waited: i64,
}

impl EnergyModel {
    pub fn new(max_uses: i64, amount: i64, every: i64, overfill: i64) -> Self {
        Self { maximum: Maximum::of(max_uses), amount, every, overfill, pool: Pool::default(), waited: 0 }
    }

    pub fn remaining(&self, now: i64) -> i64 {
        if self.maximum.at(now) == 0 { 0 } else { (self.maximum.at(now) - self.pool.lacking).max(0) }
    }

    fn tick(&mut self) {
        if self.pool.lacking > 0 {
            self.waited += 1;
            if self.waited == self.every {
                self.waited = 0;
                self.pool.gain(self.amount.min(self.pool.lacking));
            }
        }
    }

    pub fn take(&mut self, step: Step, now: i64) -> bool {
        if self.pool.lacking <= 0 {
            self.waited = 0;
        }
        match step {
            Step::Wait(seconds) => (0..seconds).for_each(|_| self.tick()),
            Step::Spend(uses) if uses <= self.remaining(now) => self.pool.spend(uses),
            Step::Grant(uses) if uses - self.pool.lacking <= self.overfill => self.pool.gain(uses),
            Step::RefundLast => {
                let uses = self.pool.last_spend.take().unwrap_or(0).min(self.pool.refundable);
                self.pool.lacking -= uses;
                self.pool.refundable -= uses;
                return uses > 0;
            }
            Step::Reset | Step::ResetEverybody => self.pool = Pool::default(),
            Step::Override(max, seconds) => self.maximum.set_override(max, now + seconds),
            _ => return false,
        }
        true
    }
}

/// A limit with carry-over, and a rest bonus that follows it.
pub struct DungeonModel {
    maximum: Maximum,
    window: i64,
    overfill: i64,
    carry_over: i64,
    /// Of the window's own uses.
    pool: Pool,
    bank: i64,
    drawn: i64,
    /// In this window, whatever resets there were. `None` before the first use.
    spent: Option<i64>,
    /// How many of those came out of the bank.
    spent_from_bank: i64,
    rest_maximum: Maximum,
    rest_amount: i64,
    rest: i64,
}

pub const REST_OVERFILL: i64 = 5;

impl DungeonModel {
    pub fn new(max_uses: i64, window: i64, carry_over: i64, overfill: i64, rest_max: i64, rest_amount: i64) -> Self {
        Self {
            maximum: Maximum::of(max_uses),
            window,
            overfill,
            carry_over,
            pool: Pool::default(),
            bank: 0,
            drawn: 0,
            spent: None,
            spent_from_bank: 0,
            rest_maximum: Maximum::of(rest_max),
            rest_amount,
            rest: 0,
        }
    }

    fn own_uses(&self, now: i64) -> i64 {
        (self.maximum.at(now) - self.pool.lacking).max(0)
    }

    pub fn remaining(&self, now: i64) -> i64 {
        if self.maximum.at(now) == 0 { 0 } else { self.own_uses(now) + self.bank }
    }

    pub fn rest_remaining(&self, now: i64) -> i64 {
        if self.rest_maximum.at(now) == 0 { 0 } else { self.rest }
    }

    fn end_count(&mut self) {
        (self.pool, self.drawn) = (Pool::default(), 0);
    }

    fn tick(&mut self, now: i64) {
        if now % self.window != 0 {
            return;
        }
        self.end_count();
        let Some(spent) = &mut self.spent else { return };
        for _ in *spent - std::mem::take(&mut self.spent_from_bank)..self.maximum.usual {
            self.bank = self.carry_over.min(self.bank + 1);
        }
        for _ in std::mem::take(spent)..self.maximum.usual {
            self.rest = self.rest.max(self.rest_maximum.at(now).min(self.rest + self.rest_amount));
        }
    }

    fn note(&mut self, uses: i64) {
        self.spent = self.spent.map(|spent| spent + uses);
    }

    pub fn take(&mut self, step: Step, now: i64) -> bool {
        match step {
            Step::Wait(seconds) => (1..=seconds).for_each(|second| self.tick(now + second)),
            Step::Spend(uses) if uses <= self.remaining(now) => {
                self.spent.get_or_insert(self.pool.lacking);
                self.note(uses);
                let from_bank = (uses - self.own_uses(now)).max(0);
                self.pool.spend(uses - from_bank);
                self.pool.last_spend = Some(uses);
                self.bank -= from_bank;
                self.drawn += from_bank;
                self.spent_from_bank += from_bank;
            }
            Step::Grant(uses) if uses - self.pool.lacking <= self.overfill => {
                self.note(-uses);
                self.pool.gain(uses);
            }
            Step::RefundLast => {
                let uses = self.pool.last_spend.take().unwrap_or(0).min(self.pool.refundable + self.drawn);
                let to_bank = uses.min(self.drawn);
                self.note(-uses);
                self.bank += to_bank;
                self.drawn -= to_bank;
                self.spent_from_bank -= to_bank;
                self.pool.lacking -= uses - to_bank;
                self.pool.refundable -= uses - to_bank;
                return uses > 0;
            }
            Step::Reset | Step::ResetEverybody => self.end_count(),
            Step::Override(max, seconds) => self.maximum.set_override(max, now + seconds),
            Step::SpendRest(uses) if uses <= self.rest_remaining(now) => self.rest -= uses,
            Step::GrantRest(uses) if self.rest + uses <= self.rest_maximum.at(now) + REST_OVERFILL => self.rest += uses,
            Step::OverrideRest(max, seconds) => self.rest_maximum.set_override(max, now + seconds),
            _ => return false,
        }
        true
    }
}
