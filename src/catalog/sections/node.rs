//! Walking a tree. A wrong value is reported with its line or cell and replaced by a harmless one, so
//! that reading goes on and every error is found. Nothing more is said of that value, or of what holds
//! it, since that could be about the stand-in.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::rc::Rc;

use smol_str::SmolStr;

use crate::catalog::findings::{Cause, Section, Severity, Spot};
use crate::catalog::toml;
use crate::catalog::tree::{Position, TableEntry, Tree, Value};
use crate::rules::Name;
use crate::sheet::{Misread, plain_name};

/// For a loot table that is written with a row for each drop.
const LOOT_ENTRIES_HINT: &str =
    " (all of its drops go into entries, like [{ weight = 9, grants = { ore = 1 } }, { weight = 1 }])";
pub const LIKE: &str = "like";

/// The paths of the values that have an error.
#[derive(Default)]
pub struct Faulty(RefCell<BTreeSet<String>>);

/// One place that gives a node a value.
#[derive(Clone)]
pub struct Layer<'a> {
    file: Spot<'a>,
    tree: Tree<'a>,
    /// `None` for the entry's own.
    template: Option<Name>,
}

/// A key's value. A table may be made of several layers: a sheet's columns, and templates.
#[derive(Clone)]
pub struct Node<'a> {
    faulty: &'a Faulty,
    pub spot: Spot<'a>,
    path: String,
    /// Where `section.id` ends in the path, if it goes that far.
    entry_end: Option<usize>,
    top: Layer<'a>,
    /// They fill in the keys that those above them lack.
    beneath: Vec<Layer<'a>>,
    /// Its template could not be had, so nobody knows what it lacks or conflicts with.
    is_partial: bool,
}

/// One key of one layer of a table.
struct Keyed<'a> {
    key: SmolStr,
    heading: Option<Position>,
    layer: Layer<'a>,
}

impl Keyed<'_> {
    /// Our own keys match a heading in any case.
    fn is(&self, key: &str) -> bool {
        self.key == key || (self.heading.is_some() && self.key.len() >= key.len() && plain_name(&self.key) == key)
    }
}

impl<'a> Layer<'a> {
    fn holding(&self, tree: Tree<'a>) -> Self {
        Self { file: self.file, tree, template: self.template.clone() }
    }

    fn spot(&self) -> Spot<'a> {
        self.file.at(self.tree.position)
    }

    fn table(&self) -> Result<Rc<[TableEntry<'a>]>, Misread> {
        match self.expanded('{')? {
            Value::Table(entries) => Ok(entries),
            _ => Err(Misread::Other),
        }
    }

    /// The value or, of a cell that begins with `opening`, the TOML in it.
    fn expanded(&self, opening: char) -> Result<Value<'a>, Misread> {
        match &self.tree.value {
            Value::Cell(cell) if cell.text()?.starts_with(opening) => toml::read_cell(*cell, self.tree.position),
            other => Ok(other.clone()),
        }
    }
}

impl<'a> Node<'a> {
    pub fn root(file: Spot<'a>, tree: Tree<'a>, faulty: &'a Faulty) -> Self {
        let top = Layer { file, tree, template: None };
        Self { faulty, spot: file, path: String::new(), entry_end: None, top, beneath: Vec::new(), is_partial: false }
    }

    pub fn value(&self) -> &Value<'a> {
        &self.top.tree.value
    }

    /// Marks it as an entry of a section.
    pub fn into_entry(self) -> Self {
        Self { entry_end: Some(self.path.len()), ..self }
    }

    /// Has the template `id` fill in the keys that it lacks.
    pub fn inherit(&mut self, id: &Name, template: &Self) {
        self.beneath.push(Layer { template: Some(id.clone()), ..template.top.clone() });
    }

    pub fn mark_partial(&mut self) {
        self.is_partial = true;
    }

    /// Its path where it was written, which may be in a template.
    fn written_path(&self, layer: &Layer) -> String {
        match layer.template.as_ref().zip(self.entry_end) {
            Some((template, entry_end)) => format!("templates.{template}{}", &self.path[entry_end..]),
            None => self.path.clone(),
        }
    }

    /// Its path for any entry of its section, like `items.*.stackable`.
    fn pattern(&self) -> String {
        match self.path.split_once('.').zip(self.entry_end) {
            Some(((section, _), entry_end)) => format!("{section}.*{}", &self.path[entry_end..]),
            None => self.path.clone(),
        }
    }

    pub fn error(&self, problem: impl Display) {
        self.report(Severity::Error, problem);
        self.mark_faulty();
    }

    pub fn warn(&self, doubt: impl Display) {
        self.report(Severity::Warning, doubt);
    }

    fn report(&self, severity: Severity, text: impl Display) {
        if self.is_sound() && !self.is_partial {
            let cause = Cause::like(&format!("{} {text}", self.pattern()));
            self.spot.report_for(cause, severity, format!("{} {text}", self.path));
        }
    }

    pub fn repeats(&self, first: &Self) {
        let cause = Cause::like(&format!("{} is repeated", self.pattern()));
        self.spot.report_for(cause, Severity::Error, format!("{} is already declared at {}", self.path, first.spot));
    }

    fn mark_faulty(&self) {
        self.faulty.0.borrow_mut().insert(self.path.clone());
    }

    /// Whether no error has been found in it so far.
    pub fn is_sound(&self) -> bool {
        let faulty = self.faulty.0.borrow();
        let has_any_below =
            |start: String| faulty.range(start.clone()..).next().is_some_and(|it| it.starts_with(&start));
        faulty.is_empty()
            || !(faulty.contains(&self.path)
                || has_any_below(format!("{}.", self.path))
                || has_any_below(format!("{}[", self.path)))
    }

    /// `found`, or else `stand_in` after reporting what was expected and what is there.
    pub fn expect<T>(&self, found: Option<T>, expected: impl Display, stand_in: T) -> T {
        self.expect_read(found.ok_or(Misread::Other), expected, stand_in)
    }

    pub fn expect_read<T>(&self, found: Result<T, Misread>, expected: impl Display, stand_in: T) -> T {
        found.unwrap_or_else(|misread| {
            self.reject(&self.top, misread, expected);
            stand_in
        })
    }

    fn reject(&self, layer: &Layer, misread: Misread, expected: impl Display) {
        if self.is_sound() {
            let (path, pattern, found) = (self.written_path(layer), self.pattern(), layer.tree.value.described());
            let (kind, message) = match misread {
                Misread::Other => (format!("{pattern} {expected}"), format!("{path} must be {expected}, not {found}")),
                Misread::Fault(fault) => (format!("{pattern} {fault}"), format!("{path} {fault}")),
            };
            layer.spot().report_for(Cause::like(&kind).blaming(found), Severity::Error, message);
        }
        self.mark_faulty();
    }

    /// The keys of all layers, topmost first. `None` if it is no table.
    fn keys(&self) -> Option<Vec<Keyed<'a>>> {
        let mut keys = Vec::new();
        for layer in std::iter::once(&self.top).chain(&self.beneath) {
            let table =
                layer.table().map_err(|misread| self.reject(layer, misread, "a table, like { key = value }")).ok()?;
            for TableEntry { key, heading, tree } in table.iter().cloned() {
                keys.push(Keyed { key, heading, layer: layer.holding(tree) });
            }
        }
        Some(keys)
    }

    fn child(&self, path: String, top: Layer<'a>, beneath: Vec<Layer<'a>>) -> Self {
        let child = Self { spot: top.spot(), path, top, beneath, ..*self };
        let layers = || std::iter::once(&child.top).chain(&child.beneath);
        for (upper, lower) in layers().zip(layers().skip(1)) {
            let are_tables = upper.tree.value.looks_like_a_table() && lower.tree.value.looks_like_a_table();
            if upper.template == lower.template && !are_tables {
                child.error("is set by two columns");
            }
        }
        child
    }

    fn path_to(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    /// The entries of a section, each by itself even if its id repeats.
    pub fn section_entries(&self) -> Vec<(SmolStr, Self)> {
        let entry =
            |Keyed { key, layer, .. }| (key.clone(), self.child(self.path_to(&key), layer, Vec::new()).into_entry());
        self.keys().into_iter().flatten().map(entry).collect()
    }

    /// The entries of a table whose keys are ids.
    pub fn named_entries(&self) -> Vec<(Name, Self)> {
        let mut by_key = BTreeMap::<SmolStr, Vec<Layer>>::new();
        for Keyed { key, layer, .. } in self.keys().into_iter().flatten() {
            by_key.entry(key).or_default().push(layer);
        }
        let mut entries = Vec::new();
        for (key, mut layers) in by_key {
            let node = self.child(self.path_to(&key), layers.remove(0), layers);
            entries.push((node.id(&key), node));
        }
        entries
    }

    /// A cell that is no TOML list may be one that is typed as `a, b`.
    pub fn list(&self) -> Vec<Self> {
        let position = self.top.tree.position;
        let trees = self.top.expanded('[').and_then(|value| match value {
            Value::List(list) => Ok(list.to_vec()),
            Value::Cell(cell) if !value.looks_like_a_table() => {
                Ok(cell.parts()?.into_iter().map(|part| Tree { position, value: Value::Cell(part) }).collect())
            }
            _ => Err(Misread::Other),
        });
        let item = |(number, tree)| self.child(format!("{}[{number}]", self.path), self.top.holding(tree), Vec::new());
        (1..).zip(self.expect_read(trees, "a list", Vec::new())).map(item).collect()
    }

    /// One key of a table, whatever else that has.
    pub fn field(&self, key: &'static str) -> Option<Self> {
        self.child_among(&self.keys()?, key)
    }

    fn child_among(&self, keys: &[Keyed<'a>], key: &str) -> Option<Self> {
        let mut layers = keys.iter().filter(|it| it.is(key)).map(|it| it.layer.clone());
        let top = layers.next()?;
        Some(self.child(self.path_to(key), top, layers.collect()))
    }

    /// Reads a table with fixed keys. Any key that `read` does not ask for is an error.
    pub fn fields<T>(&self, read: impl FnOnce(&Fields<'_, 'a>) -> T) -> T {
        let keys = self.keys();
        let is_table = keys.is_some();
        let fields = Fields {
            table: self,
            keys: keys.unwrap_or_default(),
            asked: RefCell::default(),
            lacking: RefCell::default(),
        };
        let result = read(&fields);
        let (mut asked, mut lacking) = (fields.asked.take(), fields.lacking.take());
        if self.entry_end == Some(self.path.len()) {
            asked.push(LIKE);
        }
        for unknown in fields.keys.iter().filter(|it| !asked.iter().any(|key| it.is(key))) {
            let meant = self.reject_key(unknown, &asked);
            lacking.retain(|required| Some(*required) != meant.as_deref());
        }
        for key in lacking.iter().filter(|_| is_table && !self.is_partial) {
            let cause = Cause::like(&format!("{} needs {key}", self.pattern()));
            self.spot.report_for(cause, Severity::Error, format!("{} needs `{key}`", self.path));
            self.mark_faulty();
        }
        result
    }

    /// Returns the key that was probably meant. A wrong heading is reported once, however many rows it has.
    fn reject_key(&self, Keyed { key, heading, layer }: &Keyed, known: &[&str]) -> Option<String> {
        let (spot, place, hint) = match heading {
            Some(heading) => (layer.file.at(*heading), self.pattern(), " (a column of notes begins with #)"),
            None => (layer.spot(), self.written_path(layer), ""),
        };
        let place = if place.is_empty() { place } else { format!(" in {place}") };
        let is_of_a_loot_entry = known.contains(&"entries") && ["weight", "grants", "certain_by"].contains(&&**key);
        let hint = if is_of_a_loot_entry { LOOT_ENTRIES_HINT } else { hint };
        let message = format!("unknown key `{key}`{place}, which takes {}{hint}", known.join(", "));
        self.faulty.0.borrow_mut().insert(self.path_to(key));
        if self.path.is_empty() {
            spot.mark_incomplete(Section::Any);
        }
        let kind = format!("unknown key {key} in {}", Cause::like(&self.pattern()).kind);
        spot.misspelt(&kind, &message, key, known.iter().copied())
    }

    /// Looks `id` up in what the catalog declares.
    pub fn refer<'m, T>(&self, kind: &str, id: &Name, declared: &'m BTreeMap<Name, T>) -> Option<&'m T> {
        if !declared.contains_key(id) {
            self.unknown(kind, id.as_str(), declared.keys().map(Name::as_str));
        }
        declared.get(id)
    }

    /// Whether an error elsewhere may have hidden some declarations.
    pub fn may_lack_declarations(&self) -> bool {
        self.spot.is_incomplete(Section::Any)
    }

    pub fn unknown<'c>(&self, kind: &str, id: &str, declared: impl IntoIterator<Item = &'c str>) {
        if self.is_sound() && !self.may_lack_declarations() {
            let message = format!("{} names the unknown {kind} `{id}`", self.written_path(&self.top));
            self.spot.misspelt(kind, &message, id, declared);
        }
        self.mark_faulty();
    }
}

pub struct Fields<'t, 'a> {
    table: &'t Node<'a>,
    keys: Vec<Keyed<'a>>,
    asked: RefCell<Vec<&'static str>>,
    lacking: RefCell<Vec<&'static str>>,
}

impl<'a> Fields<'_, 'a> {
    pub fn get(&self, key: &'static str) -> Option<Node<'a>> {
        if !self.asked.borrow().contains(&key) {
            self.asked.borrow_mut().push(key);
        }
        self.table.child_among(&self.keys, key)
    }

    pub fn require(&self, key: &'static str) -> Option<Node<'a>> {
        let node = self.get(key);
        if node.is_none() {
            self.lacking.borrow_mut().push(key);
        }
        node
    }

    /// A list that must be there, and not be empty.
    pub fn filled_list(&self, key: &'static str) -> Vec<Node<'a>> {
        let Some(node) = self.require(key) else { return Vec::new() };
        let list = node.list();
        if list.is_empty() {
            node.error("must not be empty");
        }
        list
    }

    pub fn flag(&self, key: &'static str) -> bool {
        self.get(key).is_some_and(|node| node.flag())
    }
}
