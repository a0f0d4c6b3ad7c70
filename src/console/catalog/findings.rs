//! The API's errors and warnings, like `items.csv:12, cell C12: error: …`, as a table.

use maud::{Markup, html};

use crate::console::widgets::Column::Text;
use crate::console::widgets::table;

/// A file's name, and the cell or the line in it.
fn place(text: &str) -> (&str, String) {
    let (line, cell) = text.rsplit_once(", cell ").unwrap_or((text, ""));
    match (line.rsplit_once(':').filter(|(_, number)| number.parse::<usize>().is_ok()), cell) {
        (Some((file, number)), "") => (file, format!("Line {number}")),
        (Some((file, _)), cell) => (file, format!("Cell {cell}")),
        (None, _) => (text, String::new()),
    }
}

fn row(line: &str) -> Markup {
    let found = [": error: ", ": warning: "].into_iter().find_map(|severity| line.split_once(severity));
    let (at, problem) = found.unwrap_or(("", line));
    let (file, spot) = place(at);
    html! { tr { td { (file) } td.unbroken { strong { (spot) } } td { (problem.trim()) } } }
}

pub fn table_of(lines: &[String]) -> Markup {
    table(&[Text("File"), Text("Where"), Text("Problem")], lines.iter().map(|line| row(line)), "")
}
