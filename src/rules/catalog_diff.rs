//! What differs between two catalogs, in lines for people.

use std::collections::BTreeSet;

use serde_json::Value;

use super::catalog::Catalog;

/// What changes from `old` to `new`, a line for each: `+` added, `-` removed, `~` changed.
pub fn differences(old: &Catalog, new: &Catalog) -> Vec<String> {
    let tree = |catalog: &Catalog| {
        let mut tree = serde_json::json!(catalog);
        let limits = catalog.limits.values().map(|limit| {
            let fields = serde_json::json!({
                "max_uses": limit.max_uses,
                "scope": limit.scope,
                "reset": limit.schedule.to_string(),
                "reset_for_everybody_at_version": limit.epoch,
            });
            (limit.tag.to_string(), fields)
        });
        tree["limits"] = limits.collect();
        tree["kept"] = catalog.kept.iter().map(|subject| (subject, serde_json::json!({}))).collect();
        tree
    };
    let mut lines = Vec::new();
    compare("", &tree(old), &tree(new), &mut lines);
    lines
}

fn compare(path: &str, old: &Value, new: &Value, lines: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for key in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                compare(&path, &old[key], &new[key], lines);
            }
        }
        (Value::Null, Value::Object(_)) => lines.push(format!("+ {path}")),
        (Value::Null, _) => lines.push(format!("+ {path}: {new}")),
        (_, Value::Null) => lines.push(format!("- {path}")),
        _ => lines.push(format!("~ {path}: {old} -> {new}")),
    }
}
