//! Typed reading of a TOML tree. A wrong value is reported with its line and replaced by a harmless
//! one, so that reading goes on and every error is found. Nothing more is said of that value, or of
//! what holds it, since that could be about the stand-in.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use toml::de::{DeTable, DeValue};

use crate::catalog::findings::{Findings, Section, Severity, Spot};
use crate::rules::{Name, quoted};

const MAX_DURATION: Duration = Duration::from_secs(100 * 31_557_600);

pub struct Document<'a> {
    file: Spot<'a>,
    line_starts: Vec<usize>,
    root: DeValue<'a>,
    /// The paths of the values that have an error.
    faulty: RefCell<BTreeSet<String>>,
}

impl<'a> Document<'a> {
    pub fn parse(name: &'a str, text: &'a str, findings: &'a Findings) -> Option<Self> {
        let (root, errors) = DeTable::parse_recoverable(text);
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let root = DeValue::Table(root.into_inner());
        let document = Self { file: findings.at(name, 0), line_starts, root, faulty: RefCell::default() };
        for error in &errors {
            let culprit = error.span().and_then(|span| text.get(span)).filter(|it| (1..100).contains(&it.len()));
            let message =
                format!("{}{}", error.message(), culprit.map(|it| format!(", at {it:?}")).unwrap_or_default());
            error.span().map_or(document.file, |span| document.spot(span.start)).error(message);
        }
        errors.is_empty().then_some(document)
    }

    fn spot(&self, offset: usize) -> Spot<'a> {
        self.file.on_line(self.line_starts.partition_point(|start| *start <= offset))
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { document: self, spot: self.file, path: String::new(), value: &self.root }
    }
}

#[derive(Clone)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    pub spot: Spot<'a>,
    path: String,
    pub value: &'a DeValue<'a>,
}

impl<'a> Node<'a> {
    pub fn error(&self, problem: impl std::fmt::Display) {
        if self.is_sound() {
            self.spot.error(format!("{} {problem}", self.path));
            self.mark_faulty();
        }
    }

    fn mark_faulty(&self) {
        self.document.faulty.borrow_mut().insert(self.path.clone());
    }

    /// Whether no error has been found in it so far.
    pub fn is_sound(&self) -> bool {
        let faulty = self.document.faulty.borrow();
        let has_any_below =
            |start: String| faulty.range(start.clone()..).next().is_some_and(|it| it.starts_with(&start));
        !faulty.contains(&self.path)
            && !has_any_below(format!("{}.", self.path))
            && !has_any_below(format!("{}[", self.path))
    }

    pub fn warn(&self, doubt: impl std::fmt::Display) {
        if self.is_sound() {
            self.spot.report(Severity::Warning, format!("{} {doubt}", self.path));
        }
    }

    /// `found`, or else `stand_in` after reporting what was expected and what is there.
    pub fn expect<T>(&self, found: Option<T>, expected: impl std::fmt::Display, stand_in: T) -> T {
        found.unwrap_or_else(|| {
            self.error(format!("must be {expected}, not {}", self.described()));
            stand_in
        })
    }

    fn described(&self) -> String {
        match self.value {
            DeValue::String(text) => format!("the text {}", quoted(text)),
            DeValue::Integer(number) => format!("{:.60}", number.to_string()),
            DeValue::Float(number) => format!("{:.60}", number.as_str()),
            DeValue::Boolean(flag) => flag.to_string(),
            DeValue::Datetime(time) => time.to_string(),
            DeValue::Array(list) => format!("a list of {}", list.len()),
            DeValue::Table(_) => "a table".to_owned(),
        }
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let table = self.expect(self.value.as_table().map(Some), "a table, like { key = value }", None);
        let entries = table.into_iter().flatten().map(|(key, value)| {
            let name: &'a str = key.get_ref();
            let path = if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) };
            (
                name,
                Self {
                    document: self.document,
                    spot: self.document.spot(key.span().start),
                    path,
                    value: value.get_ref(),
                },
            )
        });
        entries.collect()
    }

    /// The entries of a table whose keys are ids.
    pub fn named_entries(&self) -> Vec<(Name, Self)> {
        self.entries().into_iter().map(|(key, node)| (node.id(key), node)).collect()
    }

    pub fn list(&self) -> Vec<Self> {
        let array = self.expect(self.value.as_array().map(Some), "a list", None);
        let items = (1..).zip(array.into_iter().flatten()).map(|(number, value)| Self {
            document: self.document,
            spot: self.document.spot(value.span().start),
            path: format!("{}[{number}]", self.path),
            value: value.get_ref(),
        });
        items.collect()
    }

    /// Reads a table with fixed keys. Any key that `read` does not ask for is an error.
    pub fn fields<T>(&self, read: impl FnOnce(&Fields<'a>) -> T) -> T {
        let fields = Fields { entries: self.entries(), asked: RefCell::default(), lacking: RefCell::default() };
        let result = read(&fields);
        let (asked, mut lacking) = (fields.asked.take(), fields.lacking.take());
        for (key, node) in fields.entries.iter().filter(|(key, _)| !asked.contains(key)) {
            let place = if self.path.is_empty() { String::new() } else { format!(" in {}", self.path) };
            let message = format!("unknown key `{key}`{place}, which takes {}", asked.join(", "));
            let meant = node.spot.misspelt(&message, key, asked.iter().copied());
            lacking.retain(|required| Some(*required) != meant);
            node.mark_faulty();
            if self.path.is_empty() {
                node.spot.mark_incomplete(Section::Any);
            }
        }
        if self.value.is_table() {
            for key in lacking {
                self.spot.error(format!("{} needs `{key}`", self.path));
                self.mark_faulty();
            }
        }
        result
    }

    pub fn as_integer(&self) -> Option<i64> {
        self.value.as_integer().and_then(|it| i64::from_str_radix(it.as_str(), it.radix()).ok())
    }

    pub fn integer<T: TryFrom<i64> + PartialOrd + Copy + std::fmt::Display>(&self, range: RangeInclusive<T>) -> T {
        let least = *range.start();
        self.integer_or(range, least)
    }

    /// The same, where the least value would not be a harmless stand-in.
    pub fn integer_or<T: TryFrom<i64> + PartialOrd + Copy + std::fmt::Display>(
        &self,
        range: RangeInclusive<T>,
        stand_in: T,
    ) -> T {
        let found = self.as_integer().and_then(|it| T::try_from(it).ok()).filter(|it| range.contains(it));
        self.expect(found, format_args!("a whole number from {} to {}", range.start(), range.end()), stand_in)
    }

    /// A number with at most `decimals` decimals, scaled to an integer. Exact within ±10^12.
    pub fn scaled(&self, decimals: u8) -> i64 {
        let number = self.as_integer().map(|it| it as f64).or_else(|| self.value.as_float()?.as_str().parse().ok());
        let scaled = number.map(|number| number * 10f64.powi(decimals.into()));
        let found = scaled.filter(|it| it.abs() <= 1e12 && (it - it.round()).abs() < 1e-3).map(|it| it.round() as i64);
        self.expect(found, format_args!("a number of at most 12 digits, {decimals} of them decimals"), 0)
    }

    pub fn flag(&self) -> bool {
        self.expect(self.value.as_bool(), "true or false", false)
    }

    pub fn text(&self) -> &'a str {
        self.expect(self.value.as_str().filter(|text| !text.contains('\0')), "text in quotes", "?")
    }

    fn id(&self, text: &str) -> Name {
        Name::parse("is an id that", text).unwrap_or_else(|mistake| {
            self.error(mistake);
            Name::trusted("?")
        })
    }

    pub fn name(&self) -> Name {
        self.id(self.text())
    }

    /// Looks `id` up in what the catalog declares.
    pub fn refer<'m, T>(&self, kind: &str, id: &Name, declared: &'m BTreeMap<Name, T>) -> Option<&'m T> {
        if !declared.contains_key(id) {
            self.unknown(kind, id.as_str(), declared.keys().map(Name::as_str));
        }
        declared.get(id)
    }

    pub fn unknown<'c>(&self, kind: &str, id: &str, declared: impl IntoIterator<Item = &'c str>) {
        if self.is_sound() && !self.spot.is_incomplete(Section::Any) {
            self.spot.misspelt(&format!("{} names the unknown {kind} `{id}`", self.path), id, declared);
        }
        self.mark_faulty();
    }

    /// One of several words, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> T {
        let found =
            choices.iter().find(|(word, _)| self.value.as_str().is_some_and(|it| it.eq_ignore_ascii_case(word)));
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        self.expect(found, format_args!("one of {}", words.join(", ")), &choices[0]).1
    }

    pub fn as_duration_millis(&self) -> Option<i64> {
        // A capital M means months to the parser and minutes to many people, so it is no duration.
        let text = self.value.as_str().filter(|text| !text.contains('M'))?;
        let duration = humantime::parse_duration(text).ok().filter(|it| *it <= MAX_DURATION)?;
        i64::try_from(duration.as_millis()).ok().filter(|millis| *millis > 0)
    }

    pub fn duration_millis(&self) -> i64 {
        self.expect(
            self.as_duration_millis(),
            "a duration from 1ms to 100 years, in lower case, like \"30s\" or \"1h 30m\"",
            1,
        )
    }
}

pub struct Fields<'a> {
    entries: Vec<(&'a str, Node<'a>)>,
    asked: RefCell<Vec<&'static str>>,
    lacking: RefCell<Vec<&'static str>>,
}

impl<'a> Fields<'a> {
    pub fn get(&self, key: &'static str) -> Option<&Node<'a>> {
        if !self.asked.borrow().contains(&key) {
            self.asked.borrow_mut().push(key);
        }
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, node)| node)
    }

    pub fn require(&self, key: &'static str) -> Option<&Node<'a>> {
        let node = self.get(key);
        if node.is_none() {
            self.lacking.borrow_mut().push(key);
        }
        node
    }

    pub fn flag(&self, key: &'static str) -> bool {
        self.get(key).is_some_and(Node::flag)
    }
}
