//! What a load would find of the time and the `service` row, worked out from earlier loads.
//!
//! A batch that loads nothing must still be decided at a time between its calls' arrival and its commit. So the forecast
//! is never behind the database's clock, and the write checks that it is not ahead.

use std::time::Duration;

use tokio::time::Instant;

use super::circumstances::Circumstances;

/// The database's clock is taken to gain on ours by at most one part in this many.
const DRIFT_DIVISOR: u32 = 5000;

/// A load's circumstances. The database read its clock at some instant between the two.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub found: Circumstances,
    pub sent: Instant,
    pub received: Instant,
}

/// At `instant`, the database's clock showed no more than `real_micros`.
#[derive(Clone, Copy)]
struct Ceiling {
    instant: Instant,
    real_micros: i64,
}

impl Ceiling {
    fn at(self, instant: Instant) -> i64 {
        let elapsed = instant.saturating_duration_since(self.instant);
        self.real_micros.saturating_add(micros(elapsed + elapsed / DRIFT_DIVISOR))
    }

    /// The lower of this and what a newer reading shows, unless that shows the clock to have leapt over this.
    fn after(self, sent: Instant, received: Instant, real_micros: i64) -> Self {
        let still_holds = real_micros <= self.at(received);
        if still_holds && self.at(sent) < real_micros { self } else { Self { instant: sent, real_micros } }
    }
}

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

#[derive(Clone, Copy)]
pub(super) struct Forecast {
    newest: Reading,
    /// The lowest so far. A load that was held up on its way would put the forecast ahead by as much.
    ceiling: Ceiling,
}

impl Forecast {
    pub fn from_one(reading: Reading) -> Self {
        Self { newest: reading, ceiling: Ceiling { instant: reading.sent, real_micros: reading.found.real_micros } }
    }

    pub fn learn(&mut self, reading: Reading) {
        if reading.sent >= self.newest.sent {
            self.ceiling = self.ceiling.after(reading.sent, reading.received, reading.found.real_micros);
            self.newest = reading;
        }
    }

    pub fn now(&self, has_test_clock: bool) -> Circumstances {
        self.newest.found.at(self.ceiling.at(Instant::now()), has_test_clock)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ceiling_is_the_tightest_reading_and_follows_a_step_either_way() {
        let start = Instant::now();
        let at = |micros: u64| start + Duration::from_micros(micros);
        // The true clock is 1,000,000 ahead of ours, and the first load took 300 to reach it.
        let first = Ceiling { instant: at(0), real_micros: 1_000_300 };
        for (what, real_micros, expected_at_3000) in [
            ("a quicker load", 1_001_100, 1_003_100),
            ("a slower load", 1_001_900, 1_003_300),
            ("a step forward", 6_001_100, 6_003_100),
            ("a step back", 501_100, 503_100),
        ] {
            assert_eq!(first.after(at(1000), at(2000), real_micros).at(at(3000)), expected_at_3000, "{what}");
        }
        assert_eq!(first.at(at(10_000_000)), 11_002_300, "it allows for drift");
    }
}
