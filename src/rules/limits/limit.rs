//! A limit as the catalog declares it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bank::Banking;
use super::rates::Rates;
use super::refill::Pace;
use super::{Dates, Schedule};
use crate::rules::catalog::is_default;
use crate::rules::{Scope, Tag, TagKey};

/// The most that a refill may add at a time, or for each unused use.
pub const MAX_REFILL_AMOUNT: i64 = 1_000_000_000;
/// Each use of a limit also writes the rest bonuses that follow it.
pub const MAX_REST_BONUSES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub tag: Tag,
    pub max_uses: i64,
    pub scope: Scope,
    /// `Never` for a limit that refills.
    pub schedule: Schedule,
    /// The catalog version that last reset this limit for everybody. Older counts are void.
    #[serde(default)]
    pub epoch: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub renewal: Renewal,
    /// How far above `max_uses` a grant may go.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overfill: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dates: Dates,
    /// The limits that refill for each unused use of this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rest_bonuses: Vec<TagKey>,
}

/// How a player comes by more uses with time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Renewal {
    /// The count returns to 0, by the limit's schedule.
    #[default]
    Reset,
    /// The same, and unused uses are banked.
    CarryOver(Rates<Banking>),
    /// Spent uses come back, a few at a time.
    Refill(Rates<Pace>),
    /// It has no uses but those that it banks, for what another limit leaves unused.
    RestBonus {
        follows: Tag,
        rates: Rates<Banking>,
        /// The catalog version since which it has been there without a break. Nobody counted uses for it before.
        declared_in: i64,
    },
}

/// Two versions of a limit cannot share players' counts.
pub struct RenewalDiffers;

impl Limit {
    pub fn resetting(tag: Tag, max_uses: i64, scope: Scope, schedule: Schedule) -> Self {
        Self {
            tag,
            max_uses,
            scope,
            schedule,
            epoch: 0,
            renewal: Renewal::Reset,
            overfill: 0,
            dates: Dates::default(),
            rest_bonuses: Vec::new(),
        }
    }

    /// The limit that it follows, if it is a rest bonus.
    pub fn follows(&self) -> Option<&Tag> {
        match &self.renewal {
            Renewal::RestBonus { follows, .. } => Some(follows),
            _ => None,
        }
    }

    pub(super) fn banking(&self) -> Option<&Rates<Banking>> {
        match &self.renewal {
            Renewal::CarryOver(rates) | Renewal::RestBonus { rates, .. } => Some(rates),
            Renewal::Reset | Renewal::Refill(_) => None,
        }
    }

    /// Takes over what must be remembered of `old`, the same limit in the catalog that is live until `now_millis`.
    pub fn take_over_from(&mut self, old: &Self, now_millis: i64) -> Result<(), RenewalDiffers> {
        self.epoch = old.epoch;
        match (&old.renewal, &mut self.renewal) {
            (Renewal::Reset | Renewal::CarryOver(_), Renewal::Reset) => {}
            (Renewal::Reset, Renewal::CarryOver(rates)) => rates.begin_at(now_millis),
            (Renewal::CarryOver(old), Renewal::CarryOver(rates)) => rates.replace(old, now_millis),
            (
                Renewal::RestBonus { rates: old, declared_in: since, .. },
                Renewal::RestBonus { rates, declared_in, .. },
            ) => {
                rates.replace(old, now_millis);
                *declared_in = *since;
            }
            (Renewal::Refill(old), Renewal::Refill(rates)) => rates.replace(old, now_millis),
            _ => return Err(RenewalDiffers),
        }
        Ok(())
    }

    /// For a limit that the catalog before `version` lacks. A rollback may bring one that remembers other times.
    pub fn introduce_in(&mut self, version: i64) {
        if let Renewal::RestBonus { rates, declared_in, .. } = &mut self.renewal {
            rates.earlier.clear();
            *declared_in = version;
        }
    }

    /// Has the catalog `version` start everybody's count again.
    pub fn reset_for_everybody(&mut self, version: i64, now_millis: i64) {
        self.epoch = version;
        if let Renewal::RestBonus { rates, .. } = &mut self.renewal {
            rates.begin_at(now_millis);
        }
    }
}

/// Tells each rest bonus the terms of the limit that it follows, and that limit about its bonuses.
pub fn link_rest_bonuses(limits: &mut BTreeMap<TagKey, Limit>) {
    let mut links = Vec::new();
    for (key, limit) in limits.iter_mut() {
        limit.rest_bonuses.clear();
        links.extend(limit.follows().map(|followed| (key.clone(), followed.key())));
    }
    for (bonus, followed) in links {
        let Some(scope) = limits.get(&bonus).map(|bonus| bonus.scope) else { continue };
        let (mut uses_per_window, mut schedule) = (0, Schedule::Never);
        if let Some(followed) = limits.get_mut(&followed).filter(|followed| followed.scope == scope) {
            followed.rest_bonuses.push(bonus.clone());
            (uses_per_window, schedule) = (followed.max_uses, followed.schedule.clone());
        }
        if let Some(Renewal::RestBonus { rates, .. }) = limits.get_mut(&bonus).map(|bonus| &mut bonus.renewal) {
            rates.live = Banking { uses_per_window, schedule, ..rates.live };
        }
    }
}
