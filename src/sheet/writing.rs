//! Writing CSV that a spreadsheet opens as it was meant: text stays text.

use crate::invisible::inert;
use crate::rules::show_time;

const MONTHS: &str = "january february march april may june july august september october november december";

pub enum Cell {
    Text(String),
    Number(i64),
    Flag(bool),
    /// In Unix milliseconds, or 0 for none.
    Time(i64),
}

impl Cell {
    pub fn plain(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Time(0) => String::new(),
            Self::Time(millis) => show_time(*millis),
        }
    }

    fn in_sheet(&self) -> String {
        match self {
            Self::Text(text) if looks_like_a_value(text) => format!("'{}", inert(text)),
            Self::Text(text) => inert_cell(text),
            other => other.plain(),
        }
    }
}

/// A spreadsheet would run a cell that begins like a formula.
pub fn inert_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{}", inert(text)) } else { inert(text) }
}

/// A spreadsheet would round a long id of digits, drop its leading zeros, or make a date of `1-2` or `mar1`.
fn looks_like_a_value(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| c.is_ascii_digit() || " .,:/+-%()$".contains(c)).filter(|it| !it.is_empty());
    let is_month = |word: &str| word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word));
    let is_numeric = words.all(|word| ["e", "am", "pm"].contains(&word) || is_month(word));
    (is_numeric && text.contains(|c: char| c.is_ascii_digit())) || text == "true" || text == "false"
}

pub fn to_csv(columns: &[&str], rows: &[Vec<Cell>]) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns)?;
    for row in rows {
        writer.write_record(row.iter().map(Cell::in_sheet))?;
    }
    let bytes = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
    // Without this mark, Excel reads the file in the system's code page.
    let byte_order_mark = if bytes.is_ascii() { "" } else { "\u{feff}" };
    Ok([byte_order_mark.as_bytes(), &bytes].concat())
}
