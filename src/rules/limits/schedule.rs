//! Reset schedules: which window an instant falls in, and when that window ends.

use std::fmt;

use jiff::civil::{Date, Time, date};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::rules::{DAY_MILLIS, LATEST_MILLIS};

/// The end of a window that has none.
pub const NEVER: i64 = i64::MAX;
pub const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

const EPOCH: Date = date(1970, 1, 1);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// Windows of one length, counted from the Unix epoch.
    Every {
        seconds: i64,
    },
    /// Windows that begin at a wall-clock time, in an IANA zone or else in UTC.
    Calendar {
        period: Period,
        minute_of_day: i16,
        zone: Option<String>,
    },
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Day,
    /// From this weekday; Monday is 0.
    Week(u8),
    /// From this day of the month, or from the last day of a shorter month.
    Month(i8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// Rises by one from each window to the next.
    pub key: i64,
    pub end_millis: i64,
}

impl Schedule {
    pub const fn utc(period: Period) -> Self {
        Self::Calendar { period, minute_of_day: 0, zone: None }
    }

    pub fn window(&self, at_millis: i64) -> Window {
        let endless = Window { key: 0, end_millis: NEVER };
        match self {
            Self::Every { seconds } => fixed(at_millis, seconds.saturating_mul(1000), 0),
            Self::Calendar { period: Period::Day, minute_of_day, zone: None } => {
                fixed(at_millis, DAY_MILLIS, i64::from(*minute_of_day) * 60_000)
            }
            // Only an instant beyond the calendar's last year has no window there.
            Self::Calendar { period, minute_of_day, zone } => {
                let calendar = Calendar::new(*period, *minute_of_day, zone.as_deref());
                calendar.and_then(|calendar| calendar.window(at_millis)).unwrap_or(endless)
            }
            Self::Never => endless,
        }
    }

    /// When the window with this key begins. [`NEVER`] for one that no clock can reach.
    pub fn start_millis(&self, key: i64) -> i64 {
        let start_millis = match self {
            Self::Every { seconds } => seconds.saturating_mul(1000).checked_mul(key),
            // The bound keeps a key's weeks within 64 bits.
            Self::Calendar { period, minute_of_day, zone } if key < LATEST_MILLIS => {
                let calendar = Calendar::new(*period, *minute_of_day, zone.as_deref());
                calendar.and_then(|calendar| calendar.start_millis(key)).ok()
            }
            _ => None,
        };
        start_millis.filter(|millis| *millis <= LATEST_MILLIS).unwrap_or(NEVER)
    }

    /// About how long a window is.
    pub(super) fn usual_seconds(&self) -> i64 {
        match self {
            Self::Every { seconds } => *seconds,
            Self::Calendar { period: Period::Day, .. } => DAY_MILLIS / 1000,
            Self::Calendar { period: Period::Week(_), .. } => 7 * DAY_MILLIS / 1000,
            Self::Calendar { period: Period::Month(_), .. } => 30 * DAY_MILLIS / 1000,
            Self::Never => i64::MAX,
        }
    }
}

fn fixed(at_millis: i64, length_millis: i64, offset_millis: i64) -> Window {
    let key = (at_millis - offset_millis).div_euclid(length_millis);
    Window { key, end_millis: (key + 1).saturating_mul(length_millis).saturating_add(offset_millis) }
}

struct Calendar {
    period: Period,
    time: Time,
    zone: TimeZone,
}

impl Calendar {
    fn new(period: Period, minute_of_day: i16, zone: Option<&str>) -> Result<Self, jiff::Error> {
        let time = Time::midnight().checked_add(Span::new().minutes(minute_of_day))?;
        Ok(Self { period, time, zone: zone.map_or(Ok(TimeZone::UTC), TimeZone::get)? })
    }

    /// Each key has exactly one starting instant: a time that daylight saving skips moves forward by
    /// the gap, and one that it repeats counts the first time. So every reset fires once.
    fn start_millis(&self, key: i64) -> Result<i64, jiff::Error> {
        let start = self.period.first_day(key)?.to_datetime(self.time);
        self.zone.to_timestamp(start).map(Timestamp::as_millisecond)
    }

    fn window(&self, at_millis: i64) -> Result<Window, jiff::Error> {
        let mut key = self.period.key_near(self.zone.to_datetime(Timestamp::from_millisecond(at_millis)?).date());
        while self.start_millis(key)? > at_millis {
            key -= 1;
        }
        loop {
            let end_millis = self.start_millis(key + 1)?;
            if end_millis > at_millis {
                return Ok(Window { key, end_millis });
            }
            key += 1;
        }
    }
}

impl Period {
    fn key_near(self, day: Date) -> i64 {
        let days = day.duration_since(EPOCH).as_hours() / 24;
        match self {
            Self::Day => days,
            Self::Week(_) => (days + 3).div_euclid(7),
            Self::Month(_) => (i64::from(day.year()) - 1970) * 12 + i64::from(day.month()) - 1,
        }
    }

    fn first_day(self, key: i64) -> Result<Date, jiff::Error> {
        match self {
            Self::Day => EPOCH.checked_add(Span::new().try_days(key)?),
            // The epoch was a Thursday, three days into week 0.
            Self::Week(weekday) => EPOCH.checked_add(Span::new().try_days(key * 7 - 3 + i64::from(weekday))?),
            Self::Month(day) => {
                let month = EPOCH.checked_add(Span::new().try_months(key)?)?;
                month.with().day(day.min(month.days_in_month())).build()
            }
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Never => f.write_str("never"),
            Self::Every { seconds } => {
                let units = [(3600, "hour"), (60, "minute")];
                let (size, unit) = units.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((1, "second"));
                match seconds / size {
                    1 => write!(f, "every {unit}"),
                    count => write!(f, "every {count} {unit}s"),
                }
            }
            Self::Calendar { period, minute_of_day, zone } => {
                match period {
                    Period::Day => f.write_str("daily"),
                    Period::Week(weekday) => write!(f, "weekly on {}", WEEKDAYS[usize::from(weekday % 7)]),
                    Period::Month(day) => write!(f, "monthly on day {day}"),
                }?;
                let zone = zone.as_deref().unwrap_or("UTC");
                write!(f, " at {} {zone}", show_time_of_day(*minute_of_day))
            }
        }
    }
}

/// Like "04:30".
pub fn show_time_of_day(minute_of_day: i16) -> String {
    format!("{:02}:{:02}", minute_of_day / 60, minute_of_day % 60)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::rules::testing::{at, seeded};

    fn zoned(period: Period, minute_of_day: i16, zone: &str) -> Schedule {
        Schedule::Calendar { period, minute_of_day, zone: Some(zone.to_owned()) }
    }

    #[test]
    fn windows_end_where_the_schedule_says() {
        let berlin = zoned(Period::Day, 150, "Europe/Berlin");
        for (schedule, now, end) in [
            (Schedule::utc(Period::Day), "2026-03-29T23:59:59.999Z", "2026-03-30T00:00:00Z"),
            (Schedule::utc(Period::Day), "2026-03-30T00:00:00Z", "2026-03-31T00:00:00Z"),
            (Schedule::utc(Period::Week(0)), "2026-03-29T12:00:00Z", "2026-03-30T00:00:00Z"),
            (Schedule::utc(Period::Week(2)), "2026-03-30T12:00:00Z", "2026-04-01T00:00:00Z"),
            (Schedule::utc(Period::Month(31)), "2028-02-01T00:00:00Z", "2028-02-29T00:00:00Z"),
            (Schedule::Every { seconds: 1800 }, "2026-03-29T12:30:00Z", "2026-03-29T13:00:00Z"),
            // 02:30 does not exist on this day, so the reset comes at 03:30 summer time.
            (berlin.clone(), "2026-03-28T12:00:00Z", "2026-03-29T01:30:00Z"),
            (berlin.clone(), "2026-03-29T01:30:00Z", "2026-03-30T00:30:00Z"),
            // 02:30 comes twice on this day, and only the first resets.
            (berlin.clone(), "2026-10-24T12:00:00Z", "2026-10-25T00:30:00Z"),
            (berlin, "2026-10-25T01:15:00Z", "2026-10-26T01:30:00Z"),
            // Samoa skipped 30 December 2011 altogether.
            (zoned(Period::Day, 0, "Pacific/Apia"), "2011-12-30T09:00:00Z", "2011-12-30T10:00:00Z"),
        ] {
            assert_eq!(schedule.window(at(now)).end_millis, at(end), "{schedule} at {now}");
        }
    }

    fn any_schedule() -> impl Strategy<Value = Schedule> {
        let period =
            prop_oneof![Just(Period::Day), (0..7u8).prop_map(Period::Week), (1..=31i8).prop_map(Period::Month)];
        let zone =
            prop::option::of(prop::sample::select(vec!["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe"]));
        prop_oneof![
            (1..1_000_000i64).prop_map(|seconds| Schedule::Every { seconds }),
            (period, 0..1440i16, zone).prop_map(|(period, minute_of_day, zone)| {
                Schedule::Calendar { period, minute_of_day, zone: zone.map(str::to_owned) }
            }),
        ]
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn windows_tile_time(schedule in any_schedule(), now in 0..4_000_000_000_000i64) {
            let window = schedule.window(now);
            prop_assert!(window.end_millis > now);
            prop_assert_eq!(schedule.start_millis(window.key + 1), window.end_millis);
            prop_assert_eq!(schedule.window(window.end_millis - 1), window);
            prop_assert_eq!(schedule.window(window.end_millis).key, window.key + 1);
        }

        #[test]
        fn utc_keys_are_plain_divisions(now in 0..LATEST_MILLIS, seconds in 1..1_000_000i64) {
            let days = now / 1000 / 86_400;
            prop_assert_eq!(Schedule::utc(Period::Day).window(now).key, days);
            prop_assert_eq!(Schedule::utc(Period::Week(0)).window(now).key, (days + 3) / 7);
            prop_assert_eq!(Schedule::Every { seconds }.window(now).key, now / 1000 / seconds);
        }
    }
}
