//! When things happened. A client never learns the instant at which the server acted, only that it
//! lay between the call's start and its end. So the checker works with spans.

use std::ops::RangeInclusive;
use std::time::{SystemTime, UNIX_EPOCH};

/// An instant of real time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    unix_micros: i64,
}

impl Moment {
    pub const BEFORE_THE_RUN: Self = Self { unix_micros: 0 };
    pub const AFTER_THE_RUN: Self = Self { unix_micros: i64::MAX };

    #[expect(clippy::disallowed_methods, reason = "Postgres runs the game's time from this same clock")]
    pub fn now() -> Self {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        Self { unix_micros: since_epoch.as_micros().try_into().unwrap() }
    }

    fn unix_millis(self) -> i64 {
        self.unix_micros / 1000
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub began: Moment,
    pub ended: Moment,
}

impl Span {
    pub fn since(began: Moment) -> Self {
        Self { began, ended: Moment::now() }
    }
}

/// A new catalog or clock setting. It came into force at some instant of `during`.
#[derive(Clone)]
pub struct Change<T> {
    pub during: Span,
    pub value: T,
}

/// The values that may have been in force at some instant of `span`. `changes` are oldest first.
pub fn possibly_in_force<T>(changes: &[Change<T>], span: Span) -> Vec<&T> {
    let mut values = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let was_replaced = changes.get(index + 1).is_some_and(|next| next.during.ended < span.began);
        if change.during.began <= span.ended && !was_replaced {
            values.push(&change.value);
        }
    }
    values
}

/// How the game's time follows from real time.
#[derive(Clone, Copy)]
pub enum Clock {
    /// It is ahead of real time by an offset that lies between these two.
    Running {
        least_offset_millis: i64,
        most_offset_millis: i64,
    },
    Frozen {
        at_millis: i64,
    },
}

impl Clock {
    /// The clock that was set to `unix_millis` at some instant of `during`, and runs on from there.
    pub fn running_from(unix_millis: i64, during: Span) -> Self {
        Self::Running {
            least_offset_millis: unix_millis - during.ended.unix_millis(),
            most_offset_millis: unix_millis - during.began.unix_millis(),
        }
    }

    /// What it may have shown during `span`, with a millisecond on each side for rounding.
    pub fn readings_millis(self, span: Span) -> RangeInclusive<i64> {
        match self {
            Self::Running { least_offset_millis, most_offset_millis } => {
                let earliest = span.began.unix_millis() + least_offset_millis - 1;
                let latest = span.ended.unix_millis() + most_offset_millis + 1;
                earliest..=latest
            }
            Self::Frozen { at_millis } => at_millis..=at_millis,
        }
    }
}
