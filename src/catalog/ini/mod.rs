//! Action limits from the ModularInventoryPlus section of an Unreal `DefaultGame.ini`.

mod lines;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{BTreeMap, HashMap};

use super::findings::{Findings, Severity, Spot};
use super::parse_tag;
use crate::rules::Scope;
use crate::rules::limits::{Limit, Period, Schedule};
use lines::Operator;
use value::{Body, Problem, Value};

const SECTION: &str = "/Script/ModularInventoryPlus.MIPActionLimitSettings";
const KEY: &str = "DefaultActionLimitConfigs";
const FIELDS: [&str; 6] = ["MaxUses", "ResetType", "IntervalHours", "IntervalMinutes", "IntervalSeconds", "Scope"];
const RESET_TYPES: [&str; 5] = ["DailyUTC", "WeeklyUTC", "EveryNHoursUTC", "EveryNMinutesUTC", "EveryNSecondsUTC"];
const SCOPES: [&str; 2] = ["Character", "Account"];

pub(super) fn read<'a>(name: &'a str, text: &str, findings: &'a Findings) -> Vec<(Spot<'a>, Limit)> {
    let file = findings.at(name, 0);
    let Some(assignments) = lines::assignments(text, SECTION, KEY) else {
        file.report(Severity::Notice, format!("the section [{SECTION}] is absent, so this file declares no limits"));
        return Vec::new();
    };
    if assignments.is_empty() {
        file.report(
            Severity::Notice,
            format!("the section [{SECTION}] does not set {KEY}, so this file declares no limits"),
        );
    }
    let mut list = List::default();
    for assignment in assignments {
        if matches!(assignment.operator, Operator::Replace | Operator::Clear) {
            list = List::default();
        }
        if assignment.unclosed_brace {
            file.on_line(assignment.line).error("unclosed brace");
        } else if assignment.operator != Operator::Clear {
            match value::parse(&assignment.value, assignment.line) {
                Ok(value) => pairs(&value).iter().for_each(|pair| list.apply(assignment.operator, pair, file)),
                Err((line, problem)) => file.on_line(line).error(problem),
            }
        }
    }
    let mut first = BTreeMap::new();
    for (spot, limit) in list.entries.into_iter().flatten() {
        match first.get(&limit.tag.key()) {
            Some((kept, _)) => spot.report(
                Severity::Warning,
                format!("{} repeats a tag from {kept}; the first wins, as in the engine", limit.tag),
            ),
            None => drop(first.insert(limit.tag.key(), (spot, limit))),
        }
    }
    first.into_values().collect()
}

/// The key's entries as the operators leave them.
#[derive(Default)]
struct List<'a> {
    entries: Vec<Option<(Spot<'a>, Limit)>>,
    by_spelling: HashMap<String, Vec<usize>>,
}

impl<'a> List<'a> {
    fn apply(&mut self, operator: Operator, pair: &Value, file: Spot<'a>) {
        let twins = self.by_spelling.entry(pair.to_string()).or_default();
        match operator {
            Operator::Remove => drop(twins.pop().map(|index| self.entries[index].take())),
            Operator::AddIfAbsent if !twins.is_empty() => {}
            _ => {
                twins.push(self.entries.len());
                self.entries.push(limit(pair, file).map(|limit| (file.on_line(pair.line), limit)));
            }
        }
    }
}

/// A value is one `(tag, config)` pair, as the plugin's manual writes it, or the editor's whole map.
fn pairs<'v, 'a>(value: &'v Value<'a>) -> &'v [Value<'a>] {
    let is_pair = |value: &Value| matches!(&value.body, Body::Group(inner) if inner.iter().all(|it| it.name.is_none()));
    match &value.body {
        Body::Word("") => &[],
        Body::Group(values) if values.first().is_none_or(is_pair) => values,
        _ => std::slice::from_ref(value),
    }
}

fn limit(pair: &Value, file: Spot) -> Option<Limit> {
    let report = |(line, problem): Problem| file.on_line(line).error(problem);
    let (tag, fields) = split(pair).map_err(report).ok()?;
    let tag = parse_tag(tag).map_err(|problem| report((pair.line, problem))).ok();
    // In the order of `FIELDS`, starting at the plugin's defaults.
    let mut numbers = [0, 0, 1, 1, 1, 0];
    let mut sound = true;
    for field in fields {
        let name = field.name.unwrap_or_default();
        let spot = file.on_line(field.line);
        let number = match (FIELDS.iter().position(|known| known.eq_ignore_ascii_case(name)), &field.body) {
            (Some(index), Body::Word(word)) => number(FIELDS[index], word, spot).map(|number| numbers[index] = number),
            (None, _) if !name.is_empty() => spot.misspelt(&format!("unknown field `{name}`"), name, FIELDS).and(None),
            _ => {
                spot.error("expected a field and its value, like MaxUses=3");
                None
            }
        };
        sound &= number.is_some();
    }
    let [max_uses, reset_type, hours, minutes, seconds, scope] = numbers;
    let (field, interval, unit_seconds) = match reset_type {
        2 => ("IntervalHours", hours, 3600),
        3 => ("IntervalMinutes", minutes, 60),
        4 => ("IntervalSeconds", seconds, 1),
        _ => ("", 1, 0),
    };
    for (field, value, least) in [("MaxUses", max_uses, 0), (field, interval, 1)] {
        if value < least {
            report((pair.line, format!("{field} must be at least {least}, not {value}")));
            sound = false;
        }
    }
    let schedule = match reset_type {
        0 => Schedule::utc(Period::Day),
        1 => Schedule::utc(Period::Week(0)),
        _ => Schedule::Every { seconds: interval * unit_seconds },
    };
    let scope = if scope == 0 { Scope::Character } else { Scope::Account };
    tag.filter(|_| sound).map(|tag| Limit { tag, max_uses, scope, schedule, epoch: 0 })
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

/// A field's value as a number; an enum's is its position.
fn number(field: &str, word: &str, spot: Spot) -> Option<i64> {
    let names: &[&str] = match field {
        "ResetType" => &RESET_TYPES,
        "Scope" => &SCOPES,
        _ => {
            let problem = format!("{field} must be a whole number that fits the plugin's 32 bits, not `{word}`");
            return word.parse::<i32>().map_err(|_| spot.error(problem)).ok().map(i64::from);
        }
    };
    let short = word.rsplit("::").next().unwrap_or(word);
    let found = (0..).zip(names).find(|(index, name)| name.eq_ignore_ascii_case(short) || short.parse() == Ok(*index));
    if found.is_none() {
        spot.error(format!("the plugin has no {field} `{word}`; it has {}", names.join(", ")));
    }
    found.map(|(index, _)| index)
}
