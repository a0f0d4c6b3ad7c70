//! The values of custom pieces' fields, from TOML and from cells.

use super::toml;
use super::tree::{Position, Value as Written};
use crate::rules::pieces::custom::Value;
use crate::sheet::{Cell, Misread};

/// What a field like `declared` takes, for "must be …".
pub fn expected(declared: Option<&Value>) -> &'static str {
    match declared {
        None => "a number, text, true, false or a list of those",
        Some(Value::Flag(_)) => "true or false",
        Some(Value::Integer(_)) => "a whole number",
        Some(Value::Decimal(_)) => "a number of at most 18 digits",
        Some(Value::Text(_)) => "text",
        Some(Value::List(_)) => "a list of numbers, texts or flags, like [\"a\", \"b\"]",
    }
}

pub(super) fn read(written: &Written, declared: Option<&Value>) -> Result<Value, Misread> {
    match written {
        Written::Cell(cell) => of_cell(*cell, declared),
        Written::List(list) => Ok(Value::List(list.iter().map(|item| scalar(&item.value)).collect::<Result<_, _>>()?)),
        other => scalar(other),
    }
}

fn scalar(written: &Written) -> Result<Value, Misread> {
    match written {
        Written::Flag(flag) => Ok(Value::Flag(*flag)),
        Written::Integer(integer) => Ok(Value::Integer(*integer)),
        Written::Text(text) => Ok(Value::Text(text.to_string())),
        Written::Number(text) => text.parse().map(Value::Decimal).map_err(|_| Misread::Other),
        Written::Time(_) | Written::Cell(_) | Written::List(_) | Written::Table(_) => Err(Misread::Other),
    }
}

/// By the type of `declared`. A cell that declares a field is read as the first that it can be: TOML, a number, a flag
/// as a spreadsheet writes it, or text.
pub fn of_cell(cell: Cell, declared: Option<&Value>) -> Result<Value, Misread> {
    let as_toml = || read(&toml::read_cell(cell, Position::default())?, None);
    let as_text = || Ok(Value::Text(cell.text()?.to_owned()));
    match declared {
        Some(Value::Flag(_)) => cell.flag().map(Value::Flag),
        Some(Value::Integer(_)) => cell.whole().map(Value::Integer),
        Some(Value::Decimal(_)) => cell.decimal().map(Value::Decimal),
        Some(Value::Text(_)) => as_text(),
        Some(Value::List(_)) if cell.raw().starts_with('[') => as_toml(),
        Some(Value::List(_)) => cell.text().and(Err(Misread::Other)),
        None => as_toml()
            .or_else(|_| cell.decimal().map(Value::Decimal))
            .or_else(
                |_| if is_spreadsheets_word(cell.raw()) { cell.flag().map(Value::Flag) } else { Err(Misread::Other) },
            )
            .or_else(|_| as_text()),
    }
}

/// Like `TRUE` or `FAUX`. Other flags, such as `no` or Danish `sand`, may well be meant as text.
fn is_spreadsheets_word(text: &str) -> bool {
    text.len() > 3 && text == text.to_uppercase()
}
