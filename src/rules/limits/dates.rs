//! When a limit or an offer is open: between two dates, and during stretches that repeat.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::{NEVER, Period, Schedule, WEEKDAYS};
use crate::rules::{Reason, Refusal, show_time};

/// Stretches that overlap are followed this many times to find their end. Only ones that never close need more.
const MAX_JOINED: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dates {
    pub opens_millis: Option<i64>,
    pub closes_millis: Option<i64>,
    /// If there are any, it is open only during them.
    pub stretches: Vec<Stretch>,
    /// Of the stretches. `None` is UTC.
    pub zone: Option<String>,
}

/// Like "from Saturday 00:00 until Monday 00:00". Its two times differ, and have the same kind of period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub from: WallTime,
    pub until: WallTime,
}

/// A time that comes once in each day, week or month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WallTime {
    pub period: Period,
    pub minute_of_day: i16,
}

/// Whether something is open at an instant, and when that changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// It may close [`NEVER`].
    Open {
        closes_millis: i64,
    },
    Closed {
        opens_millis: i64,
        closes_millis: i64,
    },
    /// It will not open again.
    Over,
}

impl Opening {
    pub fn next_change_millis(self) -> i64 {
        match self {
            Self::Open { closes_millis } => closes_millis,
            Self::Closed { opens_millis, .. } => opens_millis,
            Self::Over => NEVER,
        }
    }
}

/// One time that a stretch is open.
struct Occurrence {
    from_millis: i64,
    until_millis: i64,
}

impl Dates {
    pub fn is_always_open(&self) -> bool {
        self.opens_millis.is_none() && self.closes_millis.is_none() && self.stretches.is_empty()
    }

    pub fn opening(&self, now_millis: i64) -> Opening {
        let Some(opens_millis) = self.open_from(now_millis) else { return Opening::Over };
        let closes_millis = self.end_of_stretches(opens_millis).min(self.closes_millis.unwrap_or(NEVER));
        if opens_millis == now_millis {
            Opening::Open { closes_millis }
        } else {
            Opening::Closed { opens_millis, closes_millis }
        }
    }

    /// The first instant at which it is open, from this one on.
    pub fn open_from(&self, at_millis: i64) -> Option<i64> {
        let at_millis = at_millis.max(self.opens_millis.unwrap_or(at_millis));
        let is_in_time = |millis: &i64| *millis < self.closes_millis.unwrap_or(NEVER);
        Some(at_millis).filter(is_in_time)?;
        let starts = self.stretches.iter().map(|stretch| self.occurrence(stretch, at_millis).from_millis);
        Some(at_millis.max(starts.min().unwrap_or(at_millis))).filter(is_in_time)
    }

    /// The refusal to give while it is closed.
    pub fn refusal(&self, subject: &impl Display, now_millis: i64) -> Option<Refusal> {
        let opens_millis = self.open_from(now_millis);
        let message = match opens_millis {
            Some(opens_millis) if opens_millis == now_millis => return None,
            Some(opens_millis) => format!("{subject} is closed until {}", show_time(opens_millis)),
            None => match self.closes_millis.filter(|closes_millis| *closes_millis <= now_millis) {
                Some(closes_millis) => format!("{subject} closed for good at {}", show_time(closes_millis)),
                None => format!("{subject} is closed, and will not open again"),
            },
        };
        Some(Refusal { retry_at_millis: opens_millis, ..Refusal::new(Reason::Closed, message).about(subject) })
    }

    /// When the stretches that are open at this instant, and any that join them, have all ended.
    fn end_of_stretches(&self, mut at_millis: i64) -> i64 {
        if self.stretches.is_empty() {
            return NEVER;
        }
        for _ in 0..MAX_JOINED {
            let occurrences = self.stretches.iter().map(|stretch| self.occurrence(stretch, at_millis));
            match occurrences.filter(|it| it.from_millis <= at_millis).map(|it| it.until_millis).max() {
                Some(until_millis) if until_millis > at_millis => at_millis = until_millis,
                _ => break,
            }
        }
        at_millis
    }

    /// The first that ends after this instant. Daylight saving or a short month may leave one with no time, which is passed over.
    fn occurrence(&self, stretch: &Stretch, at_millis: i64) -> Occurrence {
        let [starts, ends] = [stretch.from, stretch.until].map(|WallTime { period, minute_of_day }| {
            Schedule::Calendar { period, minute_of_day, zone: self.zone.clone() }
        });
        let ends_in_next_period = i64::from(stretch.until < stretch.from);
        let latest = starts.window(at_millis).key;
        for key in latest..latest + 4 {
            let (from_millis, until_millis) = (starts.start_millis(key), ends.start_millis(key + ends_in_next_period));
            if from_millis.max(at_millis) < until_millis {
                return Occurrence { from_millis, until_millis };
            }
        }
        Occurrence { from_millis: NEVER, until_millis: NEVER }
    }
}

/// As designers write it.
impl Display for WallTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.period {
            Period::Day => Ok(()),
            Period::Week(weekday) => write!(f, "{} ", WEEKDAYS[usize::from(weekday % 7)]),
            Period::Month(day) => write!(f, "day {day} "),
        }?;
        f.write_str(&super::show_time_of_day(self.minute_of_day))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::rules::testing::{Game, at, name, seeded};

    fn dates(toml: &str) -> Dates {
        Game::with_toml(&format!("[offers.dated]\n{toml}")).catalog.offers[&name("dated")].dates.clone()
    }

    #[test]
    fn it_opens_and_closes_by_the_wall_clock() {
        let weekend = "open_during = { from = 'saturday 00:00', until = 'monday 00:00' }\ntime_zone = 'Europe/Berlin'";
        let season = format!("{weekend}\nopens = 2026-03-08T12:00:00\ncloses = 2026-03-15");
        let joined = "open_during = [{ from = '22:00', until = '02:00' }, { from = '01:00', until = '05:00' }]";
        let skipped = "open_during = { from = '02:30', until = '03:00' }\ntime_zone = 'Europe/Berlin'";
        let month_end = "open_during = { from = 'day 30 00:00', until = 'day 31 00:00' }";
        for (toml, now, opens, closes) in [
            (weekend, "03-02T12:00", "03-06T23:00", "03-08T23:00"),
            (weekend, "03-06T23:00", "03-06T23:00", "03-08T23:00"),
            (weekend, "03-08T23:00", "03-13T23:00", "03-15T23:00"),
            // This weekend has 47 hours.
            (weekend, "03-28T12:00", "03-28T12:00", "03-29T22:00"),
            (&season, "03-02T12:00", "03-08T11:00", "03-08T23:00"),
            (&season, "03-09T12:00", "03-13T23:00", "03-14T23:00"),
            (joined, "03-02T12:00", "03-02T22:00", "03-03T05:00"),
            // 02:30 does not come on the 29th, and February has no day 30.
            (skipped, "03-28T12:00", "03-30T00:30", "03-30T01:00"),
            (month_end, "02-01T00:00", "03-30T00:00", "03-31T00:00"),
        ] {
            let [now_millis, opens_millis, closes_millis] = [now, opens, closes].map(|it| at(&format!("2026-{it}Z")));
            let expected = if now == opens {
                Opening::Open { closes_millis }
            } else {
                Opening::Closed { opens_millis, closes_millis }
            };
            assert_eq!(dates(toml).opening(now_millis), expected, "{toml} at {now}");
        }
        assert_eq!(dates(&season).opening(at("2026-03-14T23:00Z")), Opening::Over);
    }

    const HOUR: i64 = 3_600_000;
    const WEEK_HOURS: i64 = 168;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn it_agrees_with_a_look_at_every_hour(
            stretches in prop::collection::vec((0..WEEK_HOURS, 1..40i64), 1..4),
            (opens, length, now) in (0..300i64, 1..400i64, 0..600i64),
        ) {
            let monday = at("2026-03-02T00:00Z");
            let time = |hour: i64| WallTime { period: Period::Week((hour / 24 % 7) as u8), minute_of_day: (hour % 24 * 60) as i16 };
            let dates = Dates {
                opens_millis: Some(monday + opens * HOUR),
                closes_millis: Some(monday + (opens + length) * HOUR),
                stretches: stretches.iter().map(|(from, hours)| Stretch { from: time(*from), until: time(from + hours) }).collect(),
                zone: None,
            };
            let is_open = |hour: &i64| {
                (opens..opens + length).contains(hour)
                    && stretches.iter().any(|(from, hours)| (hour - from).rem_euclid(WEEK_HOURS) < *hours)
            };
            let expected = match (now..1000).find(is_open) {
                None => Opening::Over,
                Some(first) => {
                    let closes_millis = monday + (first..).find(|hour| !is_open(hour)).unwrap() * HOUR;
                    if first == now { Opening::Open { closes_millis } } else { Opening::Closed { opens_millis: monday + first * HOUR, closes_millis } }
                }
            };
            prop_assert_eq!(dates.opening(monday + now * HOUR), expected);
        }
    }
}
