//! One limit in the ini: a tag, and the plugin's settings for it.

use super::value::{Body, Problem, Value};
use crate::catalog::findings::Spot;
use crate::catalog::parse_tag;
use crate::rules::Scope;
use crate::rules::limits::{Limit, Period, Schedule};

const FIELDS: [&str; 6] = ["MaxUses", "ResetType", "IntervalHours", "IntervalMinutes", "IntervalSeconds", "Scope"];

/// The cases of the plugin's enums. They are in its order, because a file may give one by its number.
pub(super) const RESET_TYPES: [(&str, ResetType); 5] = [
    ("DailyUTC", ResetType::Daily),
    ("WeeklyUTC", ResetType::Weekly),
    ("EveryNHoursUTC", ResetType::EveryNHours),
    ("EveryNMinutesUTC", ResetType::EveryNMinutes),
    ("EveryNSecondsUTC", ResetType::EveryNSeconds),
];
const SCOPES: [(&str, Scope); 2] = [("Character", Scope::Character), ("Account", Scope::Account)];

#[derive(Clone, Copy)]
pub(super) enum ResetType {
    Daily,
    Weekly,
    EveryNHours,
    EveryNMinutes,
    EveryNSeconds,
}

struct Settings {
    max_uses: i64,
    reset_type: ResetType,
    interval_hours: i64,
    interval_minutes: i64,
    interval_seconds: i64,
    scope: Scope,
}

const PLUGIN_DEFAULTS: Settings = Settings {
    max_uses: 0,
    reset_type: ResetType::Daily,
    interval_hours: 1,
    interval_minutes: 1,
    interval_seconds: 1,
    scope: Scope::Character,
};

/// Reports everything that is wrong with the pair, and returns its limit if nothing is.
pub(super) fn read(pair: &Value, file: Spot) -> Option<Limit> {
    let (tag, fields) = split(pair).map_err(|(line, problem)| file.on_line(line).error(problem)).ok()?;
    let spot = file.on_line(pair.line);
    let tag = parse_tag(tag).map_err(|problem| spot.error(problem)).ok();
    let mut settings = PLUGIN_DEFAULTS;
    let mut fields_are_sound = true;
    for field in fields {
        fields_are_sound &= settings.set(field, file.on_line(field.line)).is_some();
    }
    let max_uses = at_least(0, "MaxUses", settings.max_uses, spot);
    let schedule = settings.schedule(spot);
    if !fields_are_sound {
        return None;
    }
    Some(Limit::resetting(tag?, max_uses?, settings.scope, schedule?))
}

impl Settings {
    /// `None` after reporting what is wrong with the field.
    fn set(&mut self, field: &Value, spot: Spot) -> Option<()> {
        let spelt = field.name.unwrap_or_default();
        let name = FIELDS.into_iter().find(|name| name.eq_ignore_ascii_case(spelt));
        match (name, &field.body) {
            (Some(name @ "MaxUses"), Body::Word(word)) => self.max_uses = number(name, word, spot)?,
            (Some(name @ "ResetType"), Body::Word(word)) => self.reset_type = case(name, word, &RESET_TYPES, spot)?,
            (Some(name @ "IntervalHours"), Body::Word(word)) => self.interval_hours = number(name, word, spot)?,
            (Some(name @ "IntervalMinutes"), Body::Word(word)) => self.interval_minutes = number(name, word, spot)?,
            (Some(name @ "IntervalSeconds"), Body::Word(word)) => self.interval_seconds = number(name, word, spot)?,
            (Some(name @ "Scope"), Body::Word(word)) => self.scope = case(name, word, &SCOPES, spot)?,
            (None, _) if !spelt.is_empty() => {
                spot.misspelt("unknown field of a limit", &format!("unknown field `{spelt}`"), spelt, FIELDS);
                return None;
            }
            _ => {
                spot.error("expected a field and its value, like MaxUses=3");
                return None;
            }
        }
        Some(())
    }

    fn schedule(&self, spot: Spot) -> Option<Schedule> {
        let seconds = match self.reset_type {
            ResetType::Daily => return Some(Schedule::utc(Period::Day)),
            ResetType::Weekly => return Some(Schedule::utc(Period::Week(0))),
            ResetType::EveryNHours => at_least(1, "IntervalHours", self.interval_hours, spot)? * 3600,
            ResetType::EveryNMinutes => at_least(1, "IntervalMinutes", self.interval_minutes, spot)? * 60,
            ResetType::EveryNSeconds => at_least(1, "IntervalSeconds", self.interval_seconds, spot)?,
        };
        Some(Schedule::Every { seconds })
    }
}

fn at_least(least: i64, field: &str, value: i64, spot: Spot) -> Option<i64> {
    if value < least {
        spot.error(format!("{field} must be at least {least}, not {value}"));
        return None;
    }
    Some(value)
}

fn split<'v, 'a>(pair: &'v Value<'a>) -> Result<(&'a str, &'v [Value<'a>]), Problem> {
    let misshapen = || (pair.line, "expected a tag and its settings, like ((TagName=\"A.B\"),(MaxUses=3))".to_owned());
    let Body::Group(halves) = &pair.body else { return Err(misshapen()) };
    let [tag, Value { body: Body::Group(fields), .. }] = halves.as_slice() else { return Err(misshapen()) };
    match &tag.body {
        Body::Word(tag) => Ok((tag, fields)),
        Body::Group(inner) => match inner.as_slice() {
            [Value { name: Some(name), body: Body::Word(tag), .. }] if name.eq_ignore_ascii_case("TagName") => {
                Ok((tag, fields))
            }
            _ => Err(misshapen()),
        },
    }
}

fn number(field: &str, word: &str, spot: Spot) -> Option<i64> {
    let problem = format!("{field} must be a whole number that fits the plugin's 32 bits, not `{word}`");
    word.parse::<i32>().map_err(|_| spot.error(problem)).ok().map(i64::from)
}

/// An enum's case by its name, which may follow the enum's own and `::`, or by its number.
fn case<T: Copy>(field: &str, word: &str, cases: &[(&str, T)], spot: Spot) -> Option<T> {
    let short = word.rsplit("::").next().unwrap_or(word);
    for (number, (name, case)) in (0i64..).zip(cases) {
        if name.eq_ignore_ascii_case(short) || short.parse() == Ok(number) {
            return Some(*case);
        }
    }
    let names: Vec<_> = cases.iter().map(|(name, _)| *name).collect();
    spot.error(format!("the plugin has no {field} `{word}`; it has {}", names.join(", ")));
    None
}
