//! The JSON Schema, held against the reader.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::tests::{outcome, spoiled};
use super::*;

fn schema() -> Value {
    serde_json::from_str(SCHEMA).unwrap()
}

/// What the reader says of a file with `value` at `path`. A step `[]` is into a list.
fn reader_on(path: &[&str], value: Value) -> String {
    let nest = |inner: Value, step: &&str| if *step == "[]" { json!([inner]) } else { json!({*step: inner}) };
    let file = ::toml::to_string(&path.iter().rev().fold(value, nest)).unwrap();
    outcome("a.toml", format!("{file}\n").as_bytes()).join("\n")
}

/// Has the reader list the keys and words that it takes at `path` and below. Returns how many lists were compared.
fn compare(root: &Value, node: &Value, path: &[&str]) -> usize {
    let node = node["$ref"].as_str().map_or(node, |pointer| root.pointer(&pointer[1..]).unwrap());
    let below = |step, node| compare(root, node, &[path, &[step]].concat());
    if let Some(words) = node["enum"].as_array() {
        let listed = Vec::from_iter(words.iter().map(Value::to_string)).join(", ");
        let said = match path {
            [limit @ .., "weekday"] => reader_on(limit, json!({"reset": "weekly", "weekday": "?"})),
            _ => reader_on(path, json!("?")),
        };
        assert!(said.contains(&format!("must be one of {listed}, not")), "{path:?}: {said}");
        return 1;
    }
    if let Some(properties) = node["properties"].as_object() {
        let mut taken = BTreeSet::new();
        // Which keys a container takes depends on its kind.
        for probe in [json!({"zzz": 1}), json!({"zzz": 1, "kind": "equipment"})] {
            let said = reader_on(path, probe);
            let line = said.lines().find(|line| line.contains("unknown key `zzz`"));
            let line = line.unwrap_or_else(|| panic!("{path:?}: {said}"));
            taken.extend(line.split_once("which takes ").unwrap().1.split(", ").map(str::to_owned));
        }
        assert_eq!(taken, BTreeSet::from_iter(properties.keys().cloned()), "{path:?}");
        return 1 + properties.iter().map(|(key, node)| below(key, node)).sum::<usize>();
    }
    match (&node["additionalProperties"], &node["items"]) {
        (entry @ Value::Object(_), _) => below("a", entry),
        (_, item @ Value::Object(_)) => below("[]", item),
        _ => 0,
    }
}

#[test]
fn the_schema_has_exactly_the_keys_and_words_that_the_reader_takes() {
    assert!(compare(&schema(), &schema(), &[]) > 25);
}

#[test]
fn the_schema_accepts_the_sample_and_rejects_a_value_only_if_the_reader_does() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("catalog.json", schema()).unwrap();
    let compiled = compiler.compile("catalog.json", &mut schemas).unwrap();
    let accepts = |tree: &::toml::Value| schemas.validate(&json!(tree), compiled).is_ok();
    let nested_list = ::toml::Value::from(vec![vec![1]]);
    for (index, source) in sample().iter().enumerate().filter(|(_, source)| source.name.ends_with(".toml")) {
        let tree = ::toml::from_slice(&source.bytes).unwrap();
        assert!(accepts(&tree), "{}", source.name);
        assert!(!spoiled(&tree, &nested_list).iter().any(accepts), "no key takes a list of lists");
        for wrong in [::toml::Value::from(0), 1.5.into(), "x".into()] {
            for tree in spoiled(&tree, &wrong).iter().filter(|tree| !accepts(tree)) {
                let mut sources = sample();
                sources[index].bytes = ::toml::to_string(tree).unwrap().into();
                assert!(check(&sources).catalog.is_none(), "only the schema rejects {tree}");
            }
        }
    }
}
