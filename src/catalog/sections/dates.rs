//! Times of day, time zones and dates: `opens`, `closes`, `open_during` and the like.

use std::mem::discriminant;

use jiff::civil::Time;
use jiff::tz::TimeZone;

use super::{Fields, Node};
use crate::catalog::tree::Value;
use crate::rules::LATEST_MILLIS;
use crate::rules::limits::{Dates, Period, Stretch, WEEKDAYS, WallTime};
use crate::sheet::{self, Misread};

pub const KEYS: [&str; 3] = ["opens", "closes", "open_during"];
const MAX_STRETCHES: usize = 16;
const ZONE_ADVICE: &str = "set time_zone beside it";

/// `zone` is what the entry's `time_zone` says.
pub fn dates(fields: &Fields, zone: Option<&TimeZone>) -> Dates {
    let [opens, closes, open_during] = KEYS.map(|key| fields.get(key));
    let [opens_millis, closes_millis] = [&opens, &closes].map(|node| instant(node.as_ref()?, zone));
    let stretches = open_during.as_ref().map(stretches).unwrap_or_default();
    let zone = zone.filter(|_| !stretches.is_empty()).and_then(name_unless_utc);
    let dates = Dates { opens_millis, closes_millis, stretches, zone };
    if let Some((opens_millis, closes_millis)) = opens_millis.zip(closes_millis) {
        if let Some(node) = closes.filter(|_| closes_millis <= opens_millis) {
            node.error("must come after opens");
        } else if let Some(node) = open_during.filter(|_| dates.open_from(opens_millis).is_none()) {
            node.error("never comes between opens and closes");
        }
    }
    dates
}

/// `None` if it is wrong.
pub fn instant(node: &Node, zone: Option<&TimeZone>) -> Option<i64> {
    let found = match node.value() {
        Value::Time(text) | Value::Text(text) => sheet::instant(text, zone, ZONE_ADVICE),
        Value::Cell(cell) => cell.instant(zone, ZONE_ADVICE),
        _ => Err(Misread::Other),
    };
    let found =
        found.and_then(|millis| Some(millis).filter(|it| (1..=LATEST_MILLIS).contains(it)).ok_or(Misread::Other));
    node.expect_read(found.map(Some), "a date and time from 1970 to 8999, like 2027-03-01T10:00:00Z", None)
}

fn stretches(node: &Node) -> Vec<Stretch> {
    let entries = if node.value().looks_like_a_table() { vec![node.clone()] } else { node.list() };
    if !(1..=MAX_STRETCHES).contains(&entries.len()) {
        node.error(format!("must hold 1 to {MAX_STRETCHES} stretches, not {}", entries.len()));
        return Vec::new();
    }
    entries.iter().filter_map(stretch).collect()
}

fn stretch(node: &Node) -> Option<Stretch> {
    let [from, until] = node.fields(|fields| ["from", "until"].map(|key| wall_time(&fields.require(key)?)));
    let (from, until) = from.zip(until)?;
    if discriminant(&from.period) != discriminant(&until.period) {
        node.error("must name a weekday in both from and until, a day of the month in both, or neither");
    } else if from == until {
        node.error("begins and ends at the same time");
    }
    node.is_sound().then_some(Stretch { from, until })
}

fn wall_time(node: &Node) -> Option<WallTime> {
    let text = time_text(node).to_lowercase();
    let words = Vec::from_iter(text.split_whitespace());
    let weekday = words.first().and_then(|word| (0..).zip(WEEKDAYS).find(|(_, weekday)| weekday == word));
    let (period, time) = match (&words[..], weekday) {
        ([_, time @ ..], Some((weekday, _))) => (Some(Period::Week(weekday)), time),
        (["day", day, time @ ..], _) => {
            (day.parse().ok().filter(|day| (1..=31).contains(day)).map(Period::Month), time)
        }
        (time, _) => (Some(Period::Day), time),
    };
    let found = period.zip(parse_minute_of_day(&time.join(" ")));
    let found = found.map(|(period, minute_of_day)| WallTime { period, minute_of_day });
    node.expect(
        found.map(Some),
        "a time from 00:00 to 23:59, like \"18:00\", \"saturday 00:00\" or \"day 1 04:00\"",
        None,
    )
}

fn time_text<'n>(node: &'n Node) -> &'n str {
    if let Value::Time(text) = node.value() { text } else { node.as_text().unwrap_or_default() }
}

fn parse_minute_of_day(text: &str) -> Option<i16> {
    let formats = ["%H:%M", "%H:%M:00", "%I:%M %p", "%I:%M:00 %p"];
    let time = formats.into_iter().find_map(|format| Time::strptime(format, text).ok())?;
    Some(i16::from(time.hour()) * 60 + i16::from(time.minute()))
}

pub fn minute_of_day(node: &Node) -> i16 {
    node.expect(parse_minute_of_day(time_text(node)), "a time of day, like \"04:30\"", 0)
}

pub fn zone(node: &Node) -> TimeZone {
    let zone = TimeZone::get(node.text()).ok().filter(|zone| zone.iana_name().is_some());
    node.expect(zone, "an IANA time zone, like \"Europe/Berlin\"", TimeZone::UTC)
}

/// The `time_zone` of a table, where it has a say only in these other keys.
pub fn zone_for(fields: &Fields, keys: &[&'static str]) -> Option<TimeZone> {
    let is_needed = keys.iter().filter_map(|key| fields.get(key)).count() > 0;
    let node = fields.get("time_zone")?;
    let zone = zone(&node);
    if !is_needed {
        node.error(format!("must be left out unless there is one of {}", keys.join(", ")));
    }
    Some(zone)
}

pub fn name_unless_utc(zone: &TimeZone) -> Option<String> {
    zone.iana_name().filter(|name| *name != "UTC").map(str::to_owned)
}
