//! Action limits from the ModularInventoryPlus section of an Unreal `DefaultGame.ini`.

mod limit;
mod lines;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{BTreeMap, HashMap};

use super::findings::{Findings, Severity, Spot};
use crate::rules::limits::Limit;
use lines::Operator;
use value::{Body, Value};

const SECTION: &str = "/Script/ModularInventoryPlus.MIPActionLimitSettings";
const KEY: &str = "DefaultActionLimitConfigs";

pub(super) fn read<'a>(name: &'a str, text: &str, findings: &'a Findings) -> Vec<(Spot<'a>, Limit)> {
    let file = findings.in_file(name);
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
        let Ok(text) = &assignment.value else {
            file.on_line(assignment.line).error("unclosed brace");
            continue;
        };
        if assignment.operator != Operator::Clear {
            match value::parse(text, assignment.line) {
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
                self.entries.push(limit::read(pair, file).map(|limit| (file.on_line(pair.line), limit)));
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
