//! What the check has to say, and where.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;

use foldhash::HashMap;

use super::tree::Position;
use crate::invisible::is_invisible;
use crate::sheet::column_letters;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
    Notice,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub severity: Severity,
    pub file: String,
    pub position: Position,
    pub message: String,
    pub cause: Cause,
}

/// What findings that call for the same fix have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub kind: String,
    /// The wrong value, which may differ among them.
    pub culprit: Option<String>,
}

impl Cause {
    /// For messages that differ only in their numbers.
    pub fn like(message: &str) -> Self {
        Self { kind: message.replace(|c: char| c.is_ascii_digit(), ""), culprit: None }
    }

    pub fn blaming(self, culprit: impl Into<String>) -> Self {
        Self { culprit: Some(culprit.into()), ..self }
    }
}

/// Files' own text is quoted in findings. It must not steer the terminal, nor hide what is wrong with it.
pub(super) fn spelt_out(text: &str) -> String {
    text.chars()
        .map(|c| if c != ' ' && is_invisible(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

fn place(file: &str, Position { line, column }: Position) -> String {
    match (line, column) {
        (0, _) => file.to_owned(),
        (_, None) => format!("{file}:{line}"),
        (_, Some(column)) => format!("{file}:{line}, cell {}{line}", column_letters(column)),
    }
}

impl Finding {
    /// Like `items.toml:12` or `items.csv:12, cell C12`.
    pub fn place(&self) -> String {
        place(&self.file, self.position)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = format!("{:?}", self.severity).to_lowercase();
        f.write_str(&spelt_out(&format!("{}: {severity}: {}", self.place(), self.message)))
    }
}

/// The candidate that `word` was probably meant to be.
pub fn nearest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let word = Some(word.to_lowercase()).filter(|word| word.len() <= 256)?;
    let scored = candidates.into_iter().map(|it| (strsim::jaro_winkler(&word, &it.to_lowercase()), it));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
}

/// A search for a near miss reads every candidate, so a file of nothing but misses gets only some.
const MAX_SUGGESTIONS: usize = 200;

#[derive(Default)]
pub(super) struct Findings {
    /// Each with its place in the order of discovery. A mistake in a template or a heading is found again for every entry.
    all: RefCell<HashMap<Finding, usize>>,
    suggestions: RefCell<HashMap<Cause, Option<String>>>,
    incomplete: RefCell<BTreeSet<Section>>,
}

/// Declarations that others refer to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Any,
    Limits,
    /// Every limit is known, but some have stand-ins for their values.
    TermsOfLimits,
    Containers,
    Pieces,
}

impl Findings {
    pub fn count(&self) -> usize {
        self.all.borrow().len()
    }

    pub fn has_errors(&self) -> bool {
        self.all.borrow().keys().any(|finding| finding.severity == Severity::Error)
    }

    pub fn in_file<'a>(&'a self, file: &'a str) -> Spot<'a> {
        Spot { findings: self, file, position: Position::default() }
    }

    pub fn sorted(&self) -> Vec<Finding> {
        let mut all = Vec::from_iter(self.all.take());
        all.sort_by(|(a, a_order), (b, b_order)| (&a.file, a.position, a_order).cmp(&(&b.file, b.position, b_order)));
        all.into_iter().map(|(finding, _)| finding).collect()
    }
}

/// A line or a cell of a file.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    findings: &'a Findings,
    pub file: &'a str,
    position: Position,
}

impl Spot<'_> {
    pub fn at(self, position: Position) -> Self {
        Self { position, ..self }
    }

    pub fn on_line(self, line: usize) -> Self {
        self.at(Position { line, column: None })
    }

    pub fn report(self, severity: Severity, message: impl Into<String>) {
        let message = message.into();
        self.report_for(Cause::like(&message), severity, message);
    }

    pub fn report_for(self, cause: Cause, severity: Severity, message: String) {
        let finding = Finding { severity, file: self.file.to_owned(), position: self.position, message, cause };
        let order = self.findings.count();
        self.findings.all.borrow_mut().entry(finding).or_insert(order);
    }

    pub fn error(self, message: impl Into<String>) {
        self.report(Severity::Error, message);
    }

    /// Notes that a mistake has kept some of a section from being read.
    pub fn mark_incomplete(self, section: Section) {
        self.findings.incomplete.borrow_mut().insert(section);
    }

    /// If so, a reference into the section that finds nothing may be no mistake of its own.
    pub fn is_incomplete(self, section: Section) -> bool {
        let incomplete = self.findings.incomplete.borrow();
        incomplete.contains(&section) || incomplete.contains(&Section::Any)
    }

    /// Reports `message`, and returns the candidate that `word` was probably meant to be.
    /// Misses of one `kind` have the same candidates.
    pub fn misspelt<'c>(
        self,
        kind: &str,
        message: &str,
        word: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) -> Option<String> {
        let cause = Cause { kind: kind.to_owned(), culprit: Some(format!("`{word}`")) };
        let mut suggestions = self.findings.suggestions.borrow_mut();
        if suggestions.len() < MAX_SUGGESTIONS {
            suggestions.entry(cause.clone()).or_insert_with(|| nearest(word, candidates).map(str::to_owned));
        }
        let meant = suggestions.get(&cause).cloned().flatten();
        let message =
            meant.as_ref().map_or_else(|| message.to_owned(), |it| format!("{message}; did you mean `{it}`?"));
        self.report_for(cause, Severity::Error, message);
        meant
    }
}

impl fmt::Display for Spot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&place(self.file, self.position))
    }
}
