//! What the check has to say, and where.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt;

use crate::invisible::is_invisible;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Notice,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub severity: Severity,
    pub file: String,
    /// From 1, or 0 for the file as a whole.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = format!("{:?}", self.severity).to_lowercase();
        let line = if self.line > 0 { format!(":{}", self.line) } else { String::new() };
        // Files' own text is quoted here. It must not steer the terminal, nor hide what is wrong with it.
        for c in format!("{}{line}: {severity}: {}", self.file, self.message).chars() {
            if c != ' ' && is_invisible(c) {
                write!(f, "{}", c.escape_default())?;
            } else {
                write!(f, "{c}")?;
            }
        }
        Ok(())
    }
}

/// A search for a near miss reads every candidate, so a file of nothing but misses gets only some.
const MAX_SUGGESTIONS: usize = 200;

#[derive(Default)]
pub(super) struct Findings {
    all: RefCell<Vec<Finding>>,
    suggestions: Cell<usize>,
    incomplete: RefCell<BTreeSet<Section>>,
}

/// Declarations that others refer to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Any,
    Limits,
    Containers,
    Pieces,
}

impl Findings {
    pub fn errors(&self) -> usize {
        self.all.borrow().iter().filter(|finding| finding.severity == Severity::Error).count()
    }

    pub fn at<'a>(&'a self, file: &'a str, line: usize) -> Spot<'a> {
        Spot { findings: self, file, line }
    }

    pub fn sorted(self) -> Vec<Finding> {
        let mut all = self.all.into_inner();
        all.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        all.dedup();
        all
    }
}

/// A line of a file.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    findings: &'a Findings,
    file: &'a str,
    line: usize,
}

impl Spot<'_> {
    pub fn on_line(self, line: usize) -> Self {
        Self { line, ..self }
    }

    pub fn report(self, severity: Severity, message: impl Into<String>) {
        let finding = Finding { severity, file: self.file.to_owned(), line: self.line, message: message.into() };
        self.findings.all.borrow_mut().push(finding);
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
    pub fn misspelt<'c>(
        self,
        message: &str,
        word: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) -> Option<&'c str> {
        let made = self.findings.suggestions.replace(self.findings.suggestions.get() + 1);
        let candidates = candidates.into_iter().take_while(|_| made < MAX_SUGGESTIONS && word.len() <= 256);
        let scored = candidates.map(|it| (strsim::jaro_winkler(&word.to_lowercase(), &it.to_lowercase()), it));
        let nearest = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it);
        self.error(
            nearest.map_or_else(|| message.to_owned(), |nearest| format!("{message}; did you mean `{nearest}`?")),
        );
        nearest
    }
}

impl fmt::Display for Spot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
