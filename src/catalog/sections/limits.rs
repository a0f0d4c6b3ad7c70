//! `[limits."Tag"]`

use jiff::civil::Time;
use jiff::tz::TimeZone;

use super::{Fields, Node, scope};
use crate::catalog::findings::Section;
use crate::catalog::parse_tag;
use crate::catalog::tree::Value;
use crate::rules::Tag;
use crate::rules::catalog::Catalog;
use crate::rules::limits::{Limit, Period, Schedule, WEEKDAYS};
use crate::sheet::Misread;

pub fn limit(tag: &str, node: &Node) -> Option<Limit> {
    if let Value::Table(table) = node.value()
        && !table.is_empty()
        && table.iter().all(|it| it.heading.is_none() && it.tree.value.looks_like_a_table())
    {
        node.error("holds tables; a tag with dots needs quotes, like [limits.\"A.B\"]");
        return None;
    }
    let tag = parse_tag(tag).map_err(|problem| node.spot.error(problem)).ok()?;
    node.fields(|fields| {
        let (max_uses, scope, schedule) = (fields.require("max_uses"), scope(fields, "scope"), schedule(fields));
        let max_uses = max_uses.map_or(1, |node| self::max_uses(&node));
        Some(Limit { tag, max_uses, scope, schedule, epoch: 0 })
    })
}

fn max_uses(node: &Node) -> i64 {
    let found = node.as_integer().and_then(|uses| if uses >= 0 { Ok(uses) } else { Err(Misread::Other) });
    node.expect_read(found, "a whole number of at least 0", 1)
}

/// A reference to a declared limit, in the catalog's spelling.
pub fn reference(node: &Node, catalog: &Catalog) -> Option<Tag> {
    let found = catalog.limit(&Tag::trusted(node.text())).ok().map(|(_, limit)| limit.tag.clone());
    if found.is_none() && !node.spot.is_incomplete(Section::Limits) {
        node.unknown("limit", node.text(), catalog.limits.values().map(|limit| limit.tag.as_str()));
    }
    found
}

/// What `reset` says.
#[derive(Clone, Copy, PartialEq)]
enum Reset {
    Daily,
    Weekly,
    Monthly,
    Never,
    Every { seconds: i64 },
}

/// `None` if it is wrong.
fn reset(node: &Node) -> Option<Reset> {
    let seconds = node.as_duration_millis().filter(|millis| millis % 1000 == 0).map(|millis| millis / 1000);
    let found = match node.as_text().ok().map(str::to_lowercase).as_deref() {
        Some("daily") => Some(Reset::Daily),
        Some("weekly") => Some(Reset::Weekly),
        Some("monthly") => Some(Reset::Monthly),
        Some("never") => Some(Reset::Never),
        _ => seconds.map(|seconds| Reset::Every { seconds }),
    };
    let expected =
        "\"daily\", \"weekly\", \"monthly\", \"never\" or an interval of whole seconds, in lower case, like \"30m\"";
    node.expect(found.map(Some), expected, None)
}

fn schedule(fields: &Fields) -> Schedule {
    let reset = fields.get("reset").map_or(Some(Reset::Daily), |node| reset(&node));
    // Where `reset` is wrong, nobody knows which of the other keys apply.
    let only = |key, resets: &[Reset], words: &str| {
        let node = fields.get(key)?;
        if reset.is_some_and(|reset| !resets.contains(&reset)) {
            node.error(format!("must be left out unless reset is {words}"));
        }
        Some(node)
    };
    let calendar = [Reset::Daily, Reset::Weekly, Reset::Monthly];
    let weekdays: Vec<_> = WEEKDAYS.into_iter().zip(0..).collect();
    let weekday = only("weekday", &[Reset::Weekly], "weekly").map_or(0, |node| node.choice(&weekdays));
    let day = only("day", &[Reset::Monthly], "monthly").map_or(1, |node| node.integer(1..=31));
    let minute_of_day = only("at", &calendar, "daily, weekly or monthly").map_or(0, |node| minute_of_day(&node));
    let zone = only("time_zone", &calendar, "daily, weekly or monthly").and_then(|node| zone(&node));
    let period = match reset {
        Some(Reset::Daily) => Period::Day,
        Some(Reset::Weekly) => Period::Week(weekday),
        Some(Reset::Monthly) => Period::Month(day),
        Some(Reset::Every { seconds }) => return Schedule::Every { seconds },
        Some(Reset::Never) | None => return Schedule::Never,
    };
    Schedule::Calendar { period, minute_of_day, zone }
}

fn minute_of_day(node: &Node) -> i16 {
    let text = if let Value::Time(text) = node.value() { text } else { node.as_text().unwrap_or_default() };
    let formats = ["%H:%M", "%H:%M:00", "%I:%M %p", "%I:%M:00 %p"];
    let time = formats.into_iter().find_map(|format| Time::strptime(format, text).ok());
    let time = node.expect(time, "a time of day, like \"04:30\"", Time::midnight());
    i16::from(time.hour()) * 60 + i16::from(time.minute())
}

fn zone(node: &Node) -> Option<String> {
    let name = TimeZone::get(node.text()).ok().and_then(|zone| zone.iana_name().map(str::to_owned));
    node.expect(name.map(Some), "an IANA time zone, like \"Europe/Berlin\"", None).filter(|name| name != "UTC")
}
