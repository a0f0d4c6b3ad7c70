//! Times as people type them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// A date or a time, in Unix milliseconds. One with no offset is UTC's.
pub fn parse_time(text: &str) -> Option<i64> {
    let in_utc = || text.parse::<DateTime>().and_then(|time| Offset::UTC.to_timestamp(time));
    Some(text.parse::<Timestamp>().or_else(|_| in_utc()).ok()?.as_millisecond())
}
