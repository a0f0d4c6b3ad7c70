//! What differs between two catalogs, in lines for people: `+` added, `-` removed, `~` changed.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::catalog::Catalog;
use super::catalog_keys::{Declared, DeclaredSection, sections};
use super::{Name, odds};

/// A change to more entries than this gets one line for all of them.
const MOST_LISTED: usize = 10;
const EXAMPLES: usize = 3;
/// A number that grows or shrinks by this factor is more likely a slip than most, so it is listed first.
const STRIKING_FACTOR: f64 = 10.0;
const MAX_VALUE_CHARS: usize = 200;
/// Leaves room for the warnings in a reply of 4 MiB.
const MAX_EXCERPT_BYTES: usize = 5 << 19;

/// What to do with a change that is made to many entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    Grouped,
    Listed,
}

/// What happened to one entry, whichever it is.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Edit {
    Added,
    Removed,
    Key {
        key: String,
        old: Option<String>,
        new: Option<String>,
    },
    /// What follows for its odds, in words.
    Odds(String),
}

struct DiffLine {
    text: String,
    /// By how much it changes a number, if that is striking.
    factor: Option<f64>,
}

pub fn differences(old: &Catalog, new: &Catalog, repeats: Repeats) -> Vec<String> {
    let mut lines = Vec::new();
    for (before, after) in sections(old).iter().zip(&sections(new)) {
        let mut edits = Edits::default();
        for id in BTreeSet::from_iter(before.entries.keys().chain(after.entries.keys())) {
            match (before.entries.get(id), after.entries.get(id)) {
                (None, _) => edits.add(Edit::Added, id),
                (_, None) => edits.add(Edit::Removed, id),
                (Some(was), Some(is)) if was != is => {
                    edited_keys(&was.keys(old), &is.keys(new)).into_iter().for_each(|edit| edits.add(edit, id));
                }
                _ => {}
            }
            let changes = after.entries.get(id).map(|is| changed_odds(*is, &Name::trusted(id), old, new, repeats));
            changes.into_iter().flatten().for_each(|change| edits.add(Edit::Odds(change), id));
        }
        lines.extend(edits.lines(after, new, repeats));
    }
    lines.sort_by(|a, b| b.factor.unwrap_or(0.0).total_cmp(&a.factor.unwrap_or(0.0)));
    lines.into_iter().map(|line| line.text).collect()
}

fn changed_odds(entry: Declared, id: &Name, old: &Catalog, new: &Catalog, repeats: Repeats) -> Vec<String> {
    let mut changes = match entry {
        Declared::Loot(_) => odds::changes::of_table(id, old, new),
        Declared::Item(_) => odds::changes::of_pool(id, old, new),
        _ => Vec::new(),
    };
    if changes.len() > MOST_LISTED && repeats == Repeats::Grouped {
        let rest = changes.split_off(MOST_LISTED).len();
        changes.push(format!("odds of {rest} more change"));
    }
    changes
}

fn edited_keys(old: &[(String, String)], new: &[(String, String)]) -> Vec<Edit> {
    let mut unmatched = BTreeMap::from_iter(old.iter().map(|(key, value)| (key, value)));
    let mut edits = Vec::new();
    for (key, value) in new {
        let old = unmatched.remove(key);
        if old != Some(value) {
            edits.push(Edit::Key { key: key.clone(), old: old.cloned(), new: Some(value.clone()) });
        }
    }
    for (key, value) in unmatched {
        edits.push(Edit::Key { key: key.clone(), old: Some(value.clone()), new: None });
    }
    edits
}

/// The edits of one section in the order first met, each with the ids of the entries that it was made to.
#[derive(Default)]
struct Edits<'a> {
    ids: IndexMap<Edit, Vec<&'a str>>,
}

impl<'a> Edits<'a> {
    fn add(&mut self, edit: Edit, id: &'a str) {
        self.ids.entry(edit).or_default().push(id);
    }

    /// Those about single entries come first, by entry.
    fn lines(&self, section: &DeclaredSection, catalog: &Catalog, repeats: Repeats) -> Vec<DiffLine> {
        let (mut single, mut grouped) = (Vec::new(), Vec::new());
        for (edit, ids) in &self.ids {
            if ids.len() <= MOST_LISTED || repeats == Repeats::Listed {
                for id in ids {
                    let mut line = edit.line(&section.path_of(id));
                    if *edit == Edit::Added
                        && let Some(entry) = section.entries.get(id)
                    {
                        line.text += &outline(*entry, catalog);
                    }
                    single.push((*id, line));
                }
                continue;
            }
            let mut line = edit.line(&section.path_of("*"));
            line.text +=
                &format!(" ({} entries: {}, and {} more)", ids.len(), ids[..EXAMPLES].join(", "), ids.len() - EXAMPLES);
            grouped.push(line);
        }
        single.sort_by_key(|(id, _)| *id);
        single.into_iter().map(|(_, line)| line).chain(grouped).collect()
    }
}

impl Edit {
    fn line(&self, path: &str) -> DiffLine {
        let mut factor = None;
        let text = match self {
            Self::Added => format!("+ {path}"),
            Self::Removed => format!("- {path}"),
            Self::Odds(change) => format!("~ {path}: {change}"),
            Self::Key { key, old: None, new } => format!("+ {path}.{key}: {}", window(new.as_deref().unwrap_or(""), 0)),
            Self::Key { key, old: Some(old), new: None } => {
                // A part of a cost that is dropped has fallen to nothing.
                let is_cost = key.split('.').any(|part| part == "cost");
                if is_cost && old != "{}" {
                    factor = Some(f64::INFINITY);
                }
                format!("- {path}.{key}: {}", window(old, 0))
            }
            Self::Key { key, old: Some(old), new: Some(new) } => {
                let alike = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
                let striking = striking_change(old, new);
                factor = striking.as_ref().map(|(factor, _)| *factor);
                let remark = striking.map(|(_, remark)| remark).unwrap_or_default();
                format!("~ {path}.{key}: {} -> {}{remark}", window(old, alike), window(new, alike))
            }
        };
        DiffLine { text, factor }
    }
}

/// The first keys of a new entry.
fn outline(entry: Declared, catalog: &Catalog) -> String {
    let keys = Vec::from_iter(entry.keys(catalog).iter().map(|(key, value)| format!("{key} = {value}")));
    if keys.is_empty() { String::new() } else { format!(": {}", window(&keys.join(", "), 0)) }
}

/// The factor between two numbers and a remark on it, if it is striking.
fn striking_change(old: &str, new: &str) -> Option<(f64, String)> {
    let ratio = new.parse::<f64>().ok()? / old.parse::<f64>().ok()?;
    let (factor, sign) = if ratio < 1.0 { (1.0 / ratio, '÷') } else { (ratio, '×') };
    let remark = if factor.is_finite() { format!(" ({sign}{factor:.0})") } else { String::new() };
    (factor >= STRIKING_FACTOR).then_some((factor, remark))
}

/// A value or, of a long one, the stretch around the character `focus`.
fn window(value: &str, focus: usize) -> String {
    let skipped = if focus < MAX_VALUE_CHARS / 2 { 0 } else { focus - MAX_VALUE_CHARS / 10 };
    let mut rest = value.chars().skip(skipped);
    let shown = String::from_iter(rest.by_ref().take(MAX_VALUE_CHARS));
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", mark(skipped > 0), mark(rest.next().is_some()))
}

/// As many lines as fit a reply.
pub struct Excerpt {
    /// If some are left, the last says how many.
    pub lines: Vec<String>,
    /// Where the next excerpt begins.
    pub next_line: Option<usize>,
}

impl Excerpt {
    pub fn of(all: Vec<String>, first_line: usize) -> Self {
        let total = all.len();
        let mut bytes = 0;
        let fits = |line: &String| {
            bytes += line.len() + 4;
            bytes <= MAX_EXCERPT_BYTES
        };
        let mut lines = Vec::from_iter(all.into_iter().skip(first_line).take_while(fits));
        let next_line = Some(first_line.saturating_add(lines.len())).filter(|next| *next < total);
        lines.extend(next_line.map(|next| format!("and {} more", total - next)));
        Self { lines, next_line }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Game;

    fn diff(old: &str, new: &str) -> Vec<String> {
        differences(&Game::with_toml(old).catalog, &Game::with_toml(new).catalog, Repeats::Grouped)
    }

    #[test]
    fn a_change_is_one_short_line_in_the_designers_keys_and_units() {
        for (old, new, line) in [
            (
                "enhance.levels = [{}, { chance = 0.4 }]",
                "enhance.levels = [{}, { chance = 0.35 }]",
                "~ items.a.enhance.levels[2].chance: 0.4 -> 0.35",
            ),
            ("usable.cooldown = '90s'", "usable.cooldown = '2m'", "~ items.a.usable.cooldown: \"1m 30s\" -> \"2m\""),
            (
                "fees.sell_price.gold = 5000",
                "fees.sell_price.gold = 5",
                "~ items.a.fees.sell_price.gold: 5000 -> 5 (÷1000)",
            ),
            ("", "tags = ['b', 'a']", "+ items.a.tags: [\"a\", \"b\"]"),
            ("custom.newly_looted = {}", "", "- items.a.custom.newly_looted: {}"),
            (
                "equipment = { gear_slot = 'ring', stats.crit_chance = 1.5 }",
                "equipment = { gear_slot = 'ring', stats.crit_chance = 1.25 }",
                "~ items.a.equipment.stats.crit_chance: 1.5 -> 1.25",
            ),
        ] {
            assert_eq!(diff(&format!("[items.a]\n{old}"), &format!("[items.a]\n{new}")), [line]);
        }
    }

    #[test]
    fn the_end_of_a_long_text_shows_if_that_is_what_changed() {
        let named = |end: &str| format!("items.a.name = '{}{end}'", "x".repeat(5000));
        let lines = diff(&named("old"), &named("new"));
        assert!(lines[0].len() < 100 && lines[0].contains("xold\" -> …") && lines[0].ends_with("xnew\""), "{lines:?}");
    }

    #[test]
    fn what_becomes_free_comes_first_and_a_new_offer_shows_its_terms() {
        let new = "items.a.name = 'B'\noffers.new = { cost.gold = 1, grants.arrow = 900 }\noffers.z = {}";
        let lines = diff("items.a.name = 'A'\noffers.z.cost.gold = 500", new);
        assert_eq!(lines[0], "- offers.z.cost.gold: 500");
        assert_eq!(lines[2], "+ offers.new: cost.gold = 1, grants.arrow = 900");
    }

    #[test]
    fn repeats_share_a_line_and_a_striking_change_comes_first() {
        let catalog = |max: i64, last_price: i64| {
            let items = String::from_iter((0..50).map(|n| format!("items.n{n:02}.stackable.max = {max}\n")));
            format!("{items}offers.z.cost.gold = {last_price}")
        };
        assert_eq!(
            diff(&catalog(5, 2), &catalog(6, 2000)),
            [
                "~ offers.z.cost.gold: 2 -> 2000 (×1000)",
                "~ items.*.stackable.max: 5 -> 6 (50 entries: n00, n01, n02, and 47 more)"
            ]
        );
    }
}
