//! Times as people read them. All are in UTC, so that two people looking at one ticket see the same.

use itertools::Itertools;
use jiff::Timestamp;

fn formatted(unix_millis: i64, format: &str) -> String {
    let time = Timestamp::from_millisecond(unix_millis);
    time.map_or_else(|_| "the far future".to_owned(), |time| time.strftime(format).to_string())
}

/// Like "7 Jan 2030, 18:00".
pub fn instant(unix_millis: i64) -> String {
    formatted(unix_millis, "%-d %b %Y, %H:%M")
}

/// Like "Monday 7 January 2030".
pub fn date(unix_millis: i64) -> String {
    formatted(unix_millis, "%A %-d %B %Y")
}

/// Like "7 Jan".
pub fn day(unix_millis: i64) -> String {
    formatted(unix_millis, "%-d %b")
}

/// Like "18:00:07". Two requests within a few seconds may well be one that was sent twice.
pub fn of_day_to_the_second(unix_millis: i64) -> String {
    formatted(unix_millis, "%H:%M:%S")
}

pub fn of_day(unix_millis: i64) -> String {
    formatted(unix_millis, "%H:%M")
}

/// As a `datetime-local` input holds it.
pub fn for_input(unix_millis: i64) -> String {
    formatted(unix_millis, "%Y-%m-%dT%H:%M")
}

/// Its two largest units, like "2h 30m". The script's countdowns do the same.
pub fn span(millis: i64) -> String {
    let seconds = millis.max(0).saturating_add(999) / 1000;
    let units = [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let largest = units.iter().skip_while(|(count, _)| *count == 0).take(2).filter(|(count, _)| *count > 0);
    let text = largest.map(|(count, unit)| format!("{count}{unit}")).join(" ");
    if text.is_empty() { "0s".to_owned() } else { text }
}
