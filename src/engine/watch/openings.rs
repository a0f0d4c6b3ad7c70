//! Limits open and close whether or not a player has used them. This keeps a watch from asking each of them at every look.

use super::cursor::ShownTimes;
use crate::engine::reads::Loaded;
use crate::rules::TagKey;
use crate::rules::catalog::CatalogId;
use crate::rules::limits::{Limit, NEVER};

/// A time within which no limit of one catalog opens or closes.
#[derive(Clone, Copy)]
pub(super) struct SteadyOpenings {
    /// `None` before the first look.
    catalog: Option<CatalogId>,
    pub from_millis: i64,
    pub until_millis: i64,
}

impl Default for SteadyOpenings {
    fn default() -> Self {
        Self { catalog: None, from_millis: i64::MIN, until_millis: NEVER }
    }
}

impl SteadyOpenings {
    /// Makes it cover the time and the catalog of `loaded`.
    pub fn move_to(&mut self, loaded: &Loaded) {
        let now_millis = loaded.state.now_millis;
        if self.covers(ShownTimes::at(now_millis), loaded) {
            return;
        }
        *self = Self { catalog: Some(loaded.state.catalog), ..Self::default() };
        for limit in loaded.catalog.limits.values().filter(|limit| !limit.dates.is_always_open()) {
            self.from_millis = now_millis;
            self.until_millis = self.until_millis.min(limit.dates.opening(now_millis).next_change_millis());
        }
    }

    /// The limits that open or close within `span`.
    pub fn changed_within<'a>(
        &self,
        span: ShownTimes,
        loaded: &'a Loaded,
    ) -> impl Iterator<Item = (&'a TagKey, &'a Limit)> {
        let limits = (!self.covers(span, loaded)).then_some(&loaded.catalog.limits).into_iter().flatten();
        limits.filter(move |(_, limit)| {
            limit.dates.opening(span.earliest_millis).next_change_millis() <= span.latest_millis
        })
    }

    fn covers(&self, span: ShownTimes, loaded: &Loaded) -> bool {
        self.catalog == Some(loaded.state.catalog)
            && self.from_millis <= span.earliest_millis
            && span.latest_millis < self.until_millis
    }
}
