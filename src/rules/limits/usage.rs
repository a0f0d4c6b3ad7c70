//! A limit, a player's stored count against it, and what that count amounts to at an instant.

use serde::{Deserialize, Serialize};

use super::Schedule;
use crate::rules::{Owner, Scope, Tag};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub tag: Tag,
    pub max_uses: i64,
    pub scope: Scope,
    pub schedule: Schedule,
    /// The catalog version that last reset this limit for everybody. Older counts are void.
    #[serde(default)]
    pub epoch: i64,
}

/// A usage row. It is never rewritten because time has passed: [`Usage::standing`] judges it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub used: i64,
    pub reset_key: i64,
    /// The end of the window in which the count began.
    pub window_end_millis: i64,
    /// Moves back only with a reset.
    pub last_used_millis: i64,
    pub epoch: i64,
    /// Differs for every count that this row has held, so that a refund finds its own.
    pub count_id: i64,
    /// The override, which may have ended.
    pub own_max: Option<Override>,
}

/// One player's own maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Override {
    pub max_uses: i64,
    pub until_millis: i64,
}

/// Where an owner stands against a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub owner: Owner,
    pub tag: Tag,
    pub used: i64,
    pub max_uses: i64,
    pub reset_key: i64,
    pub next_reset_millis: i64,
    /// When the override in force ends, if there is one.
    pub override_until_millis: Option<i64>,
}

impl Standing {
    pub fn remaining(&self) -> i64 {
        (self.max_uses - self.used).max(0)
    }
}

impl Usage {
    /// Now or, if the clock has stepped back, the last use that no reset for everybody has voided.
    pub(super) fn latest_millis(&self, limit: &Limit, now_millis: i64) -> i64 {
        if self.epoch >= limit.epoch { now_millis.max(self.last_used_millis) } else { now_millis }
    }

    /// A count stands until both the window in which it began and, under today's schedule, the
    /// window of its last use have ended. Comparing reset keys alone would hand out free uses
    /// whenever a clock steps back or a designer edits the interval.
    fn end_millis(&self, limit: &Limit) -> Option<i64> {
        (self.used > 0 && self.epoch >= limit.epoch)
            .then(|| self.window_end_millis.max(limit.schedule.window(self.last_used_millis).end_millis))
    }

    /// The instants at which time alone changes the count or the maximum.
    pub fn turning_points(&self, limit: &Limit) -> impl Iterator<Item = i64> + use<> {
        self.end_millis(limit).into_iter().chain(self.own_max.map(|own_max| own_max.until_millis))
    }

    pub fn standing(&self, owner: &Owner, limit: &Limit, now_millis: i64) -> Standing {
        let end_millis = self.end_millis(limit).filter(|end_millis| now_millis < *end_millis);
        let (used, reset_key, next_reset_millis) = match end_millis {
            Some(end_millis) => (self.used, self.reset_key, end_millis),
            None => {
                let window = limit.schedule.window(self.latest_millis(limit, now_millis));
                (0, window.key, window.end_millis)
            }
        };
        let own_max = self.own_max.filter(|own_max| now_millis < own_max.until_millis);
        Standing {
            owner: owner.clone(),
            tag: limit.tag.clone(),
            used,
            max_uses: own_max.map_or(limit.max_uses, |own_max| own_max.max_uses),
            reset_key,
            next_reset_millis,
            override_until_millis: own_max.map(|own_max| own_max.until_millis),
        }
    }
}
