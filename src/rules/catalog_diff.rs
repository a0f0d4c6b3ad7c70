//! What differs between two catalogs, in lines for people.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::catalog::Catalog;
use super::{Name, shorten};

const MAX_LINES: usize = 1000;

/// What changes from `old` to `new`, a line for each: `+` added, `-` removed, `~` changed.
#[deny(unused_variables, reason = "a section that is not compared would change unseen")]
pub fn differences(old: &Catalog, new: &Catalog) -> Vec<String> {
    let Catalog { version: _, containers, currencies, fees, items, kept, limits: _, offers, pieces, stats, vendors } =
        old;
    let kept_tree = |kept: &BTreeSet<String>| kept.iter().map(|subject| (subject, json!({}))).collect::<Value>();
    let mut lines = Vec::new();
    compare_section("containers", containers, &new.containers, &mut lines);
    compare_section("currencies", currencies, &new.currencies, &mut lines);
    compare("fees", &json!(fees), &json!(new.fees), &mut lines);
    compare_section("items", items, &new.items, &mut lines);
    compare("kept", &kept_tree(kept), &kept_tree(&new.kept), &mut lines);
    compare("limits", &limits_tree(old), &limits_tree(new), &mut lines);
    compare_section("offers", offers, &new.offers, &mut lines);
    compare_section("pieces", pieces, &new.pieces, &mut lines);
    compare_section("stats", stats, &new.stats, &mut lines);
    compare_section("vendors", vendors, &new.vendors, &mut lines);
    lines
}

/// The lines that fit a reply, and then how many more there were.
pub fn shortened(mut lines: Vec<String>) -> Vec<String> {
    let rest = lines.len().saturating_sub(MAX_LINES);
    lines.truncate(MAX_LINES);
    lines.iter_mut().for_each(shorten);
    if rest > 0 {
        lines.push(format!("and {rest} more"));
    }
    lines
}

fn limits_tree(catalog: &Catalog) -> Value {
    let limits = catalog.limits.values().map(|limit| {
        let fields = json!({
            "max_uses": limit.max_uses,
            "scope": limit.scope,
            "reset": limit.schedule.to_string(),
            "reset_for_everybody_at_version": limit.epoch,
        });
        (limit.tag.to_string(), fields)
    });
    limits.collect()
}

/// Only the entries that differ are made into trees. Those of a whole catalog would take many times its memory.
fn compare_section<T: PartialEq + Serialize>(
    section: &str,
    old: &BTreeMap<Name, T>,
    new: &BTreeMap<Name, T>,
    lines: &mut Vec<String>,
) {
    for id in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        match (old.get(id), new.get(id)) {
            (None, _) => lines.push(format!("+ {section}.{id}")),
            (_, None) => lines.push(format!("- {section}.{id}")),
            (old, new) if old != new => compare(&format!("{section}.{id}"), &json!(old), &json!(new), lines),
            _ => {}
        }
    }
}

fn compare(path: &str, old: &Value, new: &Value, lines: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for key in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
                compare(&format!("{path}.{key}"), &old[key], &new[key], lines);
            }
        }
        (Value::Null, Value::Object(_)) => lines.push(format!("+ {path}")),
        (Value::Null, _) => lines.push(format!("+ {path}: {new}")),
        (_, Value::Null) => lines.push(format!("- {path}")),
        _ => lines.push(format!("~ {path}: {old} -> {new}")),
    }
}
