//! The API's lines of changes, like `~ offers.apple.cost.gold: 5 -> 50 (×10)`, as a table.

use itertools::Itertools;
use maud::{Markup, html};

use super::files::SWITCHES;
use crate::console::widgets::Column::Text;
use crate::console::widgets::{Tone, badge, table};
use crate::console::words::{Words, capitalised, catalog_keys, listed, title};
use crate::rules::catalog_keys::{DeclaredSection, sections};

/// The most striking come first, so it is the least that are left out.
const MOST_ROWS: usize = 500;

/// The section in which the server notes what it carried over from earlier versions. It is nobody's edit.
pub const KEPT: &str = "kept";

struct Change<'a> {
    sign: &'a str,
    section: &'a str,
    /// Empty for many entries, and for a section that has no ids.
    id: String,
    /// Empty for a whole entry.
    key: &'a str,
    /// What follows the colon.
    values: &'a str,
    /// Like `25,000 entries: a, b, c, and 24,997 more`.
    many: &'a str,
}

impl<'a> Change<'a> {
    /// `None` for a line that is only words.
    fn parse(line: &'a str, live: &[DeclaredSection]) -> Option<Self> {
        let (sign, rest) = line.split_once(' ').filter(|(sign, _)| ["+", "-", "~"].contains(sign))?;
        let (section, rest) = rest.split_at(rest.find(['.', ':']).unwrap_or(rest.len()));
        let has_ids = !live.iter().find(|it| it.name == section)?.entries.contains_key("");
        let (mut id, mut rest, mut many) = (String::new(), rest, "");
        if let Some(of_many) = rest.strip_prefix(".*") {
            (rest, many) = of_many.strip_suffix(')')?.rsplit_once(" (")?;
        } else if has_ids {
            (id, rest) = split_id(rest.strip_prefix('.')?)?;
        }
        let (key, values) = rest.split_once(": ").unwrap_or((rest, ""));
        Some(Self { sign, section, id, key: key.trim_start_matches('.'), values, many })
    }

    fn entry(&self, words: &Words) -> String {
        if self.many.is_empty() { words.entry(self.section, &self.id) } else { capitalised(self.many) }
    }

    fn row(&self, words: &Words) -> Markup {
        let kind = match (self.sign, self.key) {
            _ if self.section == SWITCHES => badge(Tone::Warning, "Switch"),
            ("+", "") => badge(Tone::Good, "New"),
            ("+", _) => badge(Tone::Plain, "Added"),
            ("-", _) => badge(Tone::Bad, "Removed"),
            _ => badge(Tone::Plain, "Changed"),
        };
        html! {
            tr {
                td { (kind) }
                td { strong { (self.entry(words)) } @if !(self.id.is_empty() && self.many.is_empty()) { small.line { (title(self.section)) } } }
                td { (words.key(self.key)) }
                td { (self.effect(words)) }
            }
        }
    }

    fn effect(&self, words: &Words) -> Markup {
        let value = |toml: &str| match (self.section, toml) {
            (SWITCHES, "true") => "On".to_owned(),
            (SWITCHES, "false") => "Off".to_owned(),
            _ => catalog_keys::value(toml),
        };
        match (self.sign, self.key, self.values.split_once(" -> ")) {
            ("+", "", _) => html! { span.muted { (outline(words, self.values)) } },
            (_, "", _) => html! { (capitalised(&self.values.replace(" -> ", " → ").replace('_', " "))) },
            ("+", "cost", _) if self.values == "{}" => badge(Tone::Warning, "Now free"),
            ("+", ..) => html! { ins { (value(self.values)) } },
            ("~", _, Some((old, new))) => {
                let factor = new.rsplit_once(" (").filter(|(_, remark)| remark.starts_with(['×', '÷']));
                html! {
                    del { (value(old)) } " → " ins { (value(factor.map_or(new, |(new, _)| new))) }
                    @if let Some((_, remark)) = factor { " " (badge(Tone::Warning, remark.trim_end_matches(')'))) }
                }
            }
            _ => html! { del { (value(self.values)) } },
        }
    }
}

/// The id at the start of `text`, which is bare or in quotes, and what follows it.
fn split_id(text: &str) -> Option<(String, &str)> {
    if !text.starts_with('"') {
        let (id, rest) = text.split_at(text.find(['.', ':']).unwrap_or(text.len()));
        return Some((id.to_owned(), rest));
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let id = strings.next()?.ok()?;
    Some((id, &text[strings.byte_offset()..]))
}

/// A new entry's first keys, which come as `name = "Axe", stackable.max = 5`.
fn outline(words: &Words, text: &str) -> String {
    let mut terms = Vec::new();
    let mut stretches = text.split(" = ");
    let mut key = stretches.next().unwrap_or_default();
    for (position, stretch) in stretches.with_position() {
        let is_last = matches!(position, itertools::Position::Last | itertools::Position::Only);
        let (value, next_key) = stretch.rsplit_once(", ").filter(|_| !is_last).unwrap_or((stretch, ""));
        terms.push(words.term(key, value));
        key = next_key;
    }
    terms.join(" · ")
}

pub fn table_of(words: &Words, lines: &[String]) -> Markup {
    let live = sections(&words.catalog);
    let parsed = lines.iter().map(|line| Change::parse(line, &live).ok_or(line));
    let mut changes = parsed.filter(|change| !matches!(change, Ok(change) if change.section == KEPT)).collect_vec();
    // A rollback or an old file can turn a switch back on.
    changes.sort_by_key(|change| !matches!(change, Ok(change) if change.section == SWITCHES));
    let row = |change: &Result<Change, &String>| match change {
        Ok(change) => change.row(words),
        Err(line) => html! { tr { td colspan="4" { (capitalised(line)) } } },
    };
    let columns = [Text("Change"), Text("Entry"), Text("Term"), Text("Value")];
    html! {
        (table(&columns, changes.iter().take(MOST_ROWS).map(row), "Nothing in the game differs."))
        @if changes.len() > MOST_ROWS { p.padded { "And " (changes.len() - MOST_ROWS) " more changes." } }
    }
}

/// The staff log's details of a publish, as its version and the entries that it changed.
pub fn gist(words: &Words, details: &str) -> String {
    let (version, lines) = details.split_once(": ").unwrap_or((details, ""));
    if details.ends_with('…') {
        return format!("{}: many changes", capitalised(version));
    }
    let live = sections(&words.catalog);
    let entries =
        lines.split("; ").filter_map(|line| Change::parse(line, &live)).filter(|change| change.section != KEPT);
    let entries = entries.map(|change| change.entry(words));
    match entries.unique().collect_vec() {
        entries if entries.is_empty() => capitalised(version),
        entries => format!("{}: {}", capitalised(version), listed(entries)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::catalog::Catalog;

    #[test]
    fn a_line_is_read_whatever_the_live_catalog_holds() {
        let catalog = Catalog::default();
        for (line, id, key, values, many) in [
            ("+ limits.\"Dungeon.Chaos.Hard\": max_uses = 1", "Dungeon.Chaos.Hard", "", "max_uses = 1", ""),
            ("~ offers.apple.cost.gold: 5 -> 6", "apple", "cost.gold", "5 -> 6", ""),
            ("- items.\"a: \\\"b\\\"\"", "a: \"b\"", "", "", ""),
            ("~ switches.selling: true -> false", "", "selling", "true -> false", ""),
            ("~ items.*.stackable.max: 5 -> 6 (50 entries: a)", "", "stackable.max", "5 -> 6", "50 entries: a"),
        ] {
            let change = Change::parse(line, &sections(&catalog)).unwrap();
            assert_eq!((change.id.as_str(), change.key, change.values, change.many), (id, key, values, many));
        }
    }
}
