//! What a player's count amounts to at an instant, and when there will be more.

use super::{Limit, NEVER, Opening, Pace, Renewal, Usage};
use crate::rules::{Owner, Tag};

/// Where an owner stands against a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub owner: Owner,
    pub tag: Tag,
    pub used: i64,
    pub max_uses: i64,
    pub remaining: i64,
    /// How many of the remaining uses are in the bank.
    pub banked: i64,
    /// How many of the used ones came out of what was carried over.
    pub drawn: i64,
    /// How many of the remaining uses grants have put above the maximum.
    pub granted: i64,
    pub reset_key: i64,
    pub next_reset_millis: i64,
    /// When the override in force ends, if there is one.
    pub override_until_millis: Option<i64>,
    /// `None` for a limit that resets.
    pub refilling: Option<Refilling>,
    pub opening: Opening,
}

/// What is to come if nothing more is spent. Its times are [`NEVER`] if nothing is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refilling {
    pub source: RefillSource,
    pub amount: i64,
    pub next_millis: i64,
    pub full_millis: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefillSource {
    Time { every_millis: i64 },
    UnusedUsesOf(Tag),
}

/// A usage row that is up to date, with all that it takes to read it.
#[derive(Clone, Copy)]
pub(super) struct Count<'a> {
    pub usage: Usage,
    pub limit: &'a Limit,
    pub now_millis: i64,
}

impl Usage {
    pub fn standing(&self, owner: &Owner, limit: &Limit, now_millis: i64) -> Standing {
        Count::new(*self, limit, now_millis).standing(owner)
    }
}

impl<'a> Count<'a> {
    pub fn new(stored: Usage, limit: &'a Limit, now_millis: i64) -> Self {
        Self { usage: stored.at(limit, now_millis), limit, now_millis }
    }

    pub fn max_uses(&self) -> i64 {
        self.usage.max_uses(self.limit, self.now_millis)
    }

    /// The uses that can be spent without the bank.
    pub fn own_uses(&self) -> i64 {
        if self.limit.follows().is_some() {
            return 0;
        }
        self.max_uses().saturating_sub(self.usage.shortage()).max(0)
    }

    /// A maximum of 0 allows nothing, whatever was banked or granted.
    pub fn remaining(&self) -> i64 {
        if self.max_uses() == 0 { 0 } else { self.own_uses().saturating_add(self.usage.extras.bank.held) }
    }

    /// How many uses a grant may add.
    pub fn room(&self) -> i64 {
        let shortage = match self.limit.renewal {
            Renewal::RestBonus { .. } => self.max_uses() - self.usage.extras.bank.held,
            _ => self.usage.shortage(),
        };
        shortage.saturating_add(self.limit.overfill).max(0)
    }

    /// When `uses` will remain, which is more than now do.
    pub fn when_remaining(&self, uses: i64) -> i64 {
        let (max_uses, bank) = (self.max_uses(), &self.usage.extras.bank);
        match &self.limit.renewal {
            _ if max_uses == 0 => NEVER,
            Renewal::RestBonus { rates, .. } => bank.when_holding(rates, uses, max_uses),
            Renewal::CarryOver(rates) if uses - bank.held > max_uses => {
                bank.when_holding(rates, uses - max_uses, rates.live.cap)
            }
            _ if uses - bank.held > max_uses => NEVER,
            Renewal::Reset | Renewal::CarryOver(_) => self.usage.next_reset_millis(self.limit),
            Renewal::Refill(rates) => {
                let lacking = self.usage.shortage() - (max_uses - uses);
                self.usage.progress(rates).map_or(NEVER, |progress| progress.when_gained(rates, lacking))
            }
        }
    }

    pub fn standing(&self, owner: &Owner) -> Standing {
        let Self { usage, limit, now_millis } = self;
        let (max_uses, banked) = (self.max_uses(), usage.extras.bank.held);
        let refilling = self.refilling();
        let (reset_key, next_reset_millis) = match &refilling {
            None => (usage.reset_key, usage.next_reset_millis(limit)),
            Some(Refilling { source: RefillSource::Time { .. }, full_millis, .. }) => (0, *full_millis),
            Some(_) => (0, NEVER),
        };
        let used = match limit.renewal {
            Renewal::RestBonus { .. } => (max_uses - banked).max(0),
            _ => usage.shortage().max(0) + usage.extras.drawn,
        };
        Standing {
            owner: owner.clone(),
            tag: limit.tag.clone(),
            used,
            max_uses,
            remaining: self.remaining(),
            banked,
            drawn: if limit.follows().is_some() { 0 } else { usage.extras.drawn },
            granted: (-usage.shortage()).max(0),
            reset_key,
            next_reset_millis,
            override_until_millis: usage.override_at(*now_millis).map(|own_max| own_max.until_millis),
            refilling,
            opening: limit.dates.opening(*now_millis),
        }
    }

    fn refilling(&self) -> Option<Refilling> {
        match &self.limit.renewal {
            Renewal::Reset | Renewal::CarryOver(_) => None,
            Renewal::Refill(rates) => {
                let Pace { amount, every_millis } = rates.after(self.now_millis);
                let progress = self.usage.progress(rates);
                let when_gained = |uses| progress.map_or(NEVER, |progress| progress.when_gained(rates, uses));
                let (next_millis, full_millis) = (when_gained(1), when_gained(self.usage.shortage()));
                Some(Refilling { source: RefillSource::Time { every_millis }, amount, next_millis, full_millis })
            }
            Renewal::RestBonus { follows, rates, .. } => {
                let (bank, max_uses) = (&self.usage.extras.bank, self.max_uses());
                let source = RefillSource::UnusedUsesOf(follows.clone());
                if bank.held >= max_uses {
                    return Some(Refilling { source, amount: 0, next_millis: NEVER, full_millis: NEVER });
                }
                let [next_millis, full_millis] = [bank.held + 1, max_uses].map(|uses| self.when_remaining(uses));
                Some(Refilling { source, amount: bank.next_amount(rates), next_millis, full_millis })
            }
        }
    }
}
