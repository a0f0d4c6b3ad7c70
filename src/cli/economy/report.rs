//! An answer's rows, as a table, CSV or JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::cli::output::{inert, inert_cell, inert_json, say, table_of_any_width};
use crate::rules::show_time;

const MONTHS: &str = "january february march april may june july august september october november december";
/// Longer than any id. A table cuts other text there.
const TABLE_CELL_CHARS: usize = 130;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    /// For spreadsheets. Text that one would take for a formula or a number begins with an apostrophe
    Csv,
    /// For programs. Text is exactly as it is stored
    Json,
}

pub enum Cell {
    Text(String),
    Number(i64),
    Flag(bool),
    /// In Unix milliseconds, or 0 for none.
    Time(i64),
}

impl Cell {
    fn plain(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Time(0) => String::new(),
            Self::Time(millis) => show_time(*millis),
        }
    }

    fn in_table(&self) -> String {
        let text = self.plain();
        match text.char_indices().nth(TABLE_CELL_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    fn in_sheet(&self) -> String {
        match self {
            Self::Text(text) if looks_like_a_value(text) => format!("'{}", inert(text)),
            Self::Text(text) => inert_cell(text),
            other => other.plain(),
        }
    }

    fn json(&self) -> Value {
        match self {
            Self::Number(number) => json!(number),
            Self::Flag(flag) => json!(flag),
            Self::Time(0) => Value::Null,
            Self::Text(_) | Self::Time(_) => json!(self.plain()),
        }
    }
}

/// A spreadsheet would round a long id of digits, drop its leading zeros, or make a date of `1-2` or `mar1`.
fn looks_like_a_value(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| c.is_ascii_digit() || " .,:/+-%()$".contains(c)).filter(|it| !it.is_empty());
    let is_month = |word: &str| word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word));
    let is_numeric = words.all(|word| ["e", "am", "pm"].contains(&word) || is_month(word));
    (is_numeric && text.contains(|c: char| c.is_ascii_digit())) || text == "true" || text == "false"
}

#[derive(Default)]
pub struct Report {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// The instant of the game's time up to which it is complete, or 0 if it has not been made yet.
    pub as_of_millis: Option<i64>,
    /// Whether `--limit` has left rows out.
    pub is_cut: bool,
}

impl Report {
    pub fn print(&self, format: Format) -> anyhow::Result<()> {
        match format {
            Format::Table => self.print_table()?,
            Format::Csv => self.print_csv()?,
            Format::Json => self.print_json()?,
        }
        if self.is_cut {
            eprintln!("These are the first {} rows; raise --limit for more.", self.rows.len());
        }
        Ok(())
    }

    fn age(&self) -> Option<String> {
        Some(match self.as_of_millis? {
            0 => "The first ranking is still being made.".to_owned(),
            millis => format!("As of {}.", show_time(millis)),
        })
    }

    fn print_table(&self) -> io::Result<()> {
        table_of_any_width(&self.columns, self.rows.iter().map(|row| row.iter().map(Cell::in_table).collect()))?;
        if self.rows.is_empty() {
            say("Nothing was found.")?;
        }
        self.age().map_or(Ok(()), say)
    }

    fn print_csv(&self) -> anyhow::Result<()> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&self.columns)?;
        for row in &self.rows {
            writer.write_record(row.iter().map(Cell::in_sheet))?;
        }
        let bytes = writer.into_inner()?;
        // Without this mark, Excel reads the file in the system's code page.
        let byte_order_mark = if bytes.is_ascii() { "" } else { "\u{feff}" };
        io::stdout().write_all(&[byte_order_mark.as_bytes(), &bytes].concat())?;
        if let Some(age) = self.age() {
            eprintln!("{age}");
        }
        Ok(())
    }

    fn print_json(&self) -> io::Result<()> {
        let object = |row: &Vec<Cell>| Value::from_iter(self.columns.iter().copied().zip(row.iter().map(Cell::json)));
        let mut report = json!({"rows": Vec::from_iter(self.rows.iter().map(object))});
        if let Some(millis) = self.as_of_millis {
            report["as_of"] = Cell::Time(millis).json();
        }
        writeln!(io::stdout(), "{}", inert_json(&report.to_string()))
    }
}
