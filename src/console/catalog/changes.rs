//! The API's lines of changes, like `~ offers.apple.cost.gold: 5 -> 50 (×10)`, as a table.

use std::sync::LazyLock;

use itertools::Itertools;
use maud::{Markup, html};
use serde_json::Value;

use super::files::SWITCHES;
use crate::catalog;
use crate::console::widgets::Column::Text;
use crate::console::widgets::{Tone, badge, table};
use crate::console::words::{Words, capitalised, catalog_keys, listed, title};
use crate::rules::catalog_keys::{DeclaredSection, RESET_KEY, sections};

/// The most striking come first, so it is the least that are left out.
const MOST_ROWS: usize = 500;

/// The section in which the server notes what it carried over from earlier versions. It is nobody's edit.
pub const KEPT: &str = "kept";

struct Change<'a> {
    sign: &'a str,
    section: &'a str,
    /// `*` for many.
    id: &'a str,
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
        let (section, _) = rest.split_once(['.', ':']).unwrap_or((rest, ""));
        let (rest, many) = match rest.rsplit_once(" (").filter(|_| rest[section.len()..].starts_with(".*")) {
            Some((rest, many)) => (rest, many.trim_end_matches(')')),
            None => (rest, ""),
        };
        let (path, values) = rest.split_once(": ").unwrap_or((rest, ""));
        let path = path.get(section.len() + 1..).unwrap_or_default();

        let id = id_in(path, live.iter().find(|it| it.name == section)?);
        Some(Self { sign, section, id, key: path[id.len()..].trim_start_matches('.'), values, many })
    }

    fn entry(&self, words: &Words) -> String {
        if self.id == "*" { capitalised(self.many) } else { words.entry(self.section, self.id) }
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
                td { strong { (self.entry(words)) } @if !self.id.is_empty() { small.line { (title(self.section)) } } }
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

/// An id may hold dots. It ends with the path or before one of its section's keys. Where that leaves a choice, it is the
/// one that the live catalog knows, or else the shortest.
fn id_in<'a>(path: &'a str, section: &DeclaredSection) -> &'a str {
    if section.entries.contains_key("") {
        return "";
    }
    let begins_with_key =
        |rest: &str| rest == RESET_KEY || is_key_of(section.name, rest.split(['.', '[']).next().unwrap_or_default());
    let dots = path.match_indices('.').map(|(dot, _)| dot).filter(|dot| begins_with_key(&path[dot + 1..]));
    let ids = dots.chain([path.len()]).map(|end| &path[..end]).collect_vec();
    ids.iter().rfind(|id| section.entries.contains_key(*id)).or(ids.first()).unwrap_or(&path)
}

/// Going by the catalog's JSON Schema.
fn is_key_of(section: &str, key: &str) -> bool {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(catalog::SCHEMA).unwrap_or_default());
    let reference = SCHEMA["properties"][section]["additionalProperties"]["$ref"].as_str().unwrap_or_default();
    SCHEMA.pointer(reference.trim_start_matches('#')).is_some_and(|entry| entry["properties"].get(key).is_some())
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
    use crate::rules::testing::Game;

    #[test]
    fn an_id_is_told_from_its_key_whether_or_not_it_is_live() {
        let game = Game::with_toml("limits.'Login.day'.max_uses = 1");
        for (line, id, key) in [
            ("+ limits.Dungeon.Chaos.Hard: max_uses = 1", "Dungeon.Chaos.Hard", ""),
            ("~ limits.Dungeon.Chaos.max_uses: 1 -> 2", "Dungeon.Chaos", "max_uses"),
            ("~ limits.Login.day.max_uses: 1 -> 2", "Login.day", "max_uses"),
            ("+ limits.Dungeon.Chaos.reset_for_everybody_at_version: 2", "Dungeon.Chaos", RESET_KEY),
            ("~ offers.removed_since.cost.gold: 5 -> 6", "removed_since", "cost.gold"),
            ("~ loot.chest.entries[2].weight: 5 -> 6", "chest", "entries[2].weight"),
            ("~ switches.selling: true -> false", "", "selling"),
            ("~ items.*.stackable.max: 5 -> 6 (50 entries: a)", "*", "stackable.max"),
        ] {
            let change = Change::parse(line, &sections(&game.catalog)).unwrap();
            assert_eq!((change.id, change.key), (id, key));
        }
    }
}
