//! All that a decision rests on which is in no account: the time, and the `service` row.

use crate::rules::catalog::CatalogId;
use crate::rules::mail::broadcasts::BroadcastsStamp;
use crate::rules::state::State;

#[derive(Clone, Copy)]
pub struct Circumstances {
    /// The game's time.
    pub(super) now_millis: i64,
    pub(super) real_micros: i64,
    pub(super) clock_frozen_millis: Option<i64>,
    pub(super) clock_offset_millis: i64,
    pub(super) catalog: CatalogId,
    pub(super) broadcasts_stamp: BroadcastsStamp,
    pub(super) finished_release: i32,
    pub(super) upgrade_is_finished: bool,
}

impl Circumstances {
    /// What a load would find at another real time, if the row stayed as it is.
    pub(super) fn at(self, real_micros: i64, has_test_clock: bool) -> Self {
        let real_millis = real_micros / 1000;
        let test_millis = self.clock_frozen_millis.unwrap_or(real_millis.saturating_add(self.clock_offset_millis));
        Self { now_millis: if has_test_clock { test_millis } else { real_millis }, real_micros, ..self }
    }

    pub fn put_into(&self, state: &mut State) {
        state.now_millis = self.now_millis;
        state.catalog = self.catalog;
        state.broadcasts_stamp = self.broadcasts_stamp;
        state.upgrade_is_finished = self.upgrade_is_finished;
    }
}
