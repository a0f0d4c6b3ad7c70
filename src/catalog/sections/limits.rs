//! `[limits."Tag"]`

use jiff::tz::TimeZone;

use super::{Fields, Node, dates, refills, scope};
use crate::catalog::findings::Section;
use crate::catalog::parse_tag;
use crate::catalog::tree::Value;
use crate::rules::Tag;
use crate::rules::catalog::Catalog;
use crate::rules::limits::{Limit, Period, Schedule, WEEKDAYS};
use crate::sheet::Misread;

const TABLE_KEYS: [&str; 2] = ["refill", "open_during"];

pub fn limit(tag: &str, node: &Node) -> Option<Limit> {
    if let Value::Table(table) = node.value()
        && !table.is_empty()
        && table
            .iter()
            .all(|it| it.heading.is_none() && it.tree.value.looks_like_a_table() && !TABLE_KEYS.contains(&&*it.key))
    {
        node.error("holds tables; a tag with dots needs quotes, like [limits.\"A.B\"]");
        return None;
    }
    let tag = parse_tag(tag).map_err(|problem| node.spot.error(problem)).ok()?;
    node.fields(|fields| {
        let max_uses = fields.require("max_uses").map_or(1, |node| max_uses(&node));
        let scope = scope(fields, "scope");
        let zone = fields.get("time_zone").map(|node| dates::zone(&node));
        let schedule = schedule(fields, zone.as_ref());
        Some(Limit {
            renewal: refills::renewal(fields, max_uses, &schedule),
            overfill: fields.get("overfill").map_or(0, |node| node.integer(0..=i64::MAX)),
            dates: dates::dates(fields, zone.as_ref()),
            ..Limit::resetting(tag, max_uses, scope, schedule)
        })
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

fn schedule(fields: &Fields, zone: Option<&TimeZone>) -> Schedule {
    let unless_given = if fields.get("refill").is_some() { Reset::Never } else { Reset::Daily };
    let reset = fields.get("reset").map_or(Some(unless_given), |node| reset(&node));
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
    let minute_of_day = only("at", &calendar, "daily, weekly or monthly").map_or(0, |node| dates::minute_of_day(&node));
    if dates::KEYS.iter().all(|key| fields.get(key).is_none()) {
        only("time_zone", &calendar, "daily, weekly or monthly, or the limit has dates");
    }
    let period = match reset {
        Some(Reset::Daily) => Period::Day,
        Some(Reset::Weekly) => Period::Week(weekday),
        Some(Reset::Monthly) => Period::Month(day),
        Some(Reset::Every { seconds }) => return Schedule::Every { seconds },
        Some(Reset::Never) | None => return Schedule::Never,
    };
    Schedule::Calendar { period, minute_of_day, zone: zone.and_then(dates::name_unless_utc) }
}
