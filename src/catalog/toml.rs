//! TOML, as a file or within a cell, into a tree.

use toml::de::{DeTable, DeValue};

use super::findings::Spot;
use super::tree::{Position, TableEntry, Tree, Value};
use crate::sheet::{Cell, Misread};

/// `None` after an error in its syntax.
pub fn read_file(text: &str, file: Spot) -> Option<Tree<'static>> {
    let (root, errors) = DeTable::parse_recoverable(text);
    let line_starts = Vec::from_iter(std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)));
    let position_of =
        |offset: usize| Position { line: line_starts.partition_point(|start| *start <= offset), column: None };
    for error in &errors {
        error.span().map_or(file, |span| file.at(position_of(span.start))).error(explained(error, text));
    }
    let value = errors.is_empty().then(|| convert(DeValue::Table(root.into_inner()), &position_of))?;
    Some(Tree { position: Position::default(), value })
}

/// A cell's inline list or table. All of it is at `position`.
pub fn read_cell(cell: Cell, position: Position) -> Result<Value<'static>, Misread> {
    let text = cell.text()?;
    match DeValue::parse(text) {
        Ok(value) => Ok(convert(value.into_inner(), &|_| position)),
        Err(error) => {
            let hint = if text.contains(['“', '”', '„', '‘', '’']) {
                "; its curly quotes must be straight"
            } else {
                ""
            };
            Err(Misread::Fault(format!("is not TOML: {}{hint}", explained(&error, text))))
        }
    }
}

/// The texts in a file's `sheets`. What is wrong with the file is for the check to say.
pub fn named_sheets(text: &str) -> Vec<String> {
    if !text.contains("sheets") {
        return Vec::new();
    }
    let root = DeTable::parse_recoverable(text).0.into_inner();
    let names = root.get("sheets").and_then(|sheets| sheets.get_ref().as_array());
    names.into_iter().flatten().filter_map(|name| Some(name.get_ref().as_str()?.to_owned())).collect()
}

fn explained(error: &toml::de::Error, text: &str) -> String {
    let culprit = error.span().and_then(|span| text.get(span)).filter(|it| (1..100).contains(&it.len()));
    format!("{}{}", error.message(), culprit.map(|it| format!(", at {it:?}")).unwrap_or_default())
}

fn convert(value: DeValue, position_of: &dyn Fn(usize) -> Position) -> Value<'static> {
    match value {
        DeValue::String(text) => Value::Text(text.into()),
        DeValue::Integer(number) => match i64::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => Value::Integer(number),
            Err(_) => Value::Number(number.to_string().into()),
        },
        DeValue::Float(number) => Value::Number(number.as_str().into()),
        DeValue::Boolean(flag) => Value::Flag(flag),
        DeValue::Datetime(time) => Value::Time(time.to_string().into()),
        DeValue::Array(list) => {
            let tree = |item: toml::Spanned<DeValue>| Tree {
                position: position_of(item.span().start),
                value: convert(item.into_inner(), position_of),
            };
            Value::List(list.into_iter().map(tree).collect())
        }
        DeValue::Table(table) => {
            let mut entries = Vec::with_capacity(table.len());
            for (key, value) in table {
                let tree =
                    Tree { position: position_of(key.span().start), value: convert(value.into_inner(), position_of) };
                entries.push(TableEntry { key: key.into_inner().into(), heading: None, tree });
            }
            Value::Table(entries.into())
        }
    }
}
