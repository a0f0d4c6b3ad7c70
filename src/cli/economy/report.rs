//! An answer's rows, as a table, CSV or JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::cli::output::{inert_json, say, table_of_any_width};
use crate::rules::show_time;
use crate::sheet::writing::{Cell, to_csv};

/// Longer than any id. A table cuts other text there.
const TABLE_CELL_CHARS: usize = 130;

#[derive(Clone, Copy)]
pub enum Format {
    Table,
    Csv,
    Json,
}

fn in_table(cell: &Cell) -> String {
    let text = cell.plain();
    match text.char_indices().nth(TABLE_CELL_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn in_json(cell: &Cell) -> Value {
    match cell {
        Cell::Number(number) => json!(number),
        Cell::Flag(flag) => json!(flag),
        Cell::Time(0) => Value::Null,
        Cell::Text(_) | Cell::Time(_) => json!(cell.plain()),
    }
}

#[derive(Default)]
pub struct Report {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// The instant of the game's time up to which it is complete, or 0 if it has not been made yet.
    pub as_of_millis: Option<i64>,
    /// Whether `--rows` has left rows out.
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
            eprintln!("These are the first {} rows; raise --rows for more.", self.rows.len());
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
        table_of_any_width(&self.columns, self.rows.iter().map(|row| row.iter().map(in_table).collect()))?;
        if self.rows.is_empty() {
            say("Nothing was found.")?;
        }
        self.age().map_or(Ok(()), say)
    }

    fn print_csv(&self) -> anyhow::Result<()> {
        io::stdout().write_all(&to_csv(&self.columns, &self.rows)?)?;
        if let Some(age) = self.age() {
            eprintln!("{age}");
        }
        Ok(())
    }

    fn print_json(&self) -> io::Result<()> {
        let object = |row: &Vec<Cell>| Value::from_iter(self.columns.iter().copied().zip(row.iter().map(in_json)));
        let mut report = json!({"rows": Vec::from_iter(self.rows.iter().map(object))});
        if let Some(millis) = self.as_of_millis {
            report["as_of"] = in_json(&Cell::Time(millis));
        }
        writeln!(io::stdout(), "{}", inert_json(&report.to_string()))
    }
}
