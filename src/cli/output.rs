//! Writing to a terminal, where users' text must stay text.

use std::io::{self, Write};
use std::time::Duration;

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::calling::Status;
pub use crate::invisible::inert;

/// [`inert`], for text of several lines.
pub fn inert_lines(text: &str) -> String {
    text.lines().map(inert).collect::<Vec<_>>().join("\n")
}

/// JSON escapes the other control characters itself.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && c.is_control() {
            inert += &format!("\\u{:04x}", u32::from(c));
        } else {
            inert.push(c);
        }
    }
    inert
}

pub fn say(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", inert_lines(text.as_ref()))
}

/// Prints a table under its first heading, unless it has no rows.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> io::Result<()> {
    table_of_any_width(&headings, rows.into_iter().map(Vec::from))
}

pub fn table_of_any_width(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings.iter().map(|heading| heading.to_uppercase()));
    table.add_rows(rows.map(|row| Vec::from_iter(row.iter().map(|cell| inert(cell)))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    if table.is_empty() { Ok(()) } else { writeln!(io::stdout(), "{}\n", table.trim_fmt()) }
}

/// A progress bar on a terminal, and nothing elsewhere.
pub fn progress(what: &'static str, length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() { "{prefix} {wide_bar} {pos}/{len}" } else { "{prefix} {pos} {msg}" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_prefix(what)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// The progress of a long job: a bar on a terminal, and elsewhere a line at its start and every few seconds.
pub struct Steps {
    what: &'static str,
    total: usize,
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Steps {
    pub fn begin(what: &'static str, total: usize) -> Self {
        let bar = progress(what, Some(total as u64));
        if bar.is_hidden() && total > 0 {
            eprintln!("{what}: 0 of {total}");
        }
        Self { what, total, bar, last_line: Mutex::new(Instant::now()) }
    }

    pub fn advance(&self, steps: usize) {
        self.bar.inc(steps as u64);
        let mut last_line = self.last_line.lock();
        if self.bar.is_hidden() && last_line.elapsed() > Duration::from_secs(5) {
            eprintln!("{}: {} of {}", self.what, self.bar.position(), self.total);
            *last_line = Instant::now();
        }
    }
}

/// An error with its causes, and a server's status as its message alone.
pub fn explain(error: &anyhow::Error) -> String {
    let mut causes: Vec<_> = (error.chain())
        .map(|cause| {
            cause
                .downcast_ref::<Status>()
                .map_or_else(|| cause.to_string(), |status| format!("{} ({:?})", status.message(), status.code()))
        })
        .collect();
    causes.dedup();
    causes.join(": ")
}

pub fn joined<T: ToString>(all: impl IntoIterator<Item = T>) -> String {
    all.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}
