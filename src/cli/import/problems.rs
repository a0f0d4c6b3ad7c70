//! What is wrong with the files, by row and column.

use std::fmt;

use anyhow::bail;
use foldhash::HashMap;

use super::plan::{Mixing, Plan, PlannedPart};
use crate::catalog::{self, Cause, Finding, Position, Severity};
use crate::rules::import::{EntryRef, Fidelity, Flaw, List, Objection};
use crate::rules::{Mistake, quoted};
use crate::v1;

/// Past this many errors, they are only counted. Warnings have as much room of their own.
const MAX_KEPT: usize = 100_000;
/// A search for a near miss reads every candidate.
const MAX_SUGGESTIONS: usize = 100;

/// The files that lines come from.
pub trait InputFiles: Sync {
    fn fidelity(&self) -> Fidelity;

    /// Where a field of a line was written. `field` is as the request names it, and may be empty.
    fn place(&self, list: List, origin: usize, field: &str) -> InputPlace;
}

pub struct InputPlace {
    pub file: String,
    pub position: Position,
    /// The column's name, or the like.
    pub subject: String,
}

impl InputPlace {
    pub fn line(file: &str, line: usize) -> Self {
        Self { file: file.to_owned(), position: Position { line, column: None }, subject: String::new() }
    }
}

impl fmt::Display for InputPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.position.line)
    }
}

#[derive(Default)]
pub struct Problems {
    findings: Vec<Finding>,
    errors: usize,
    warnings: usize,
    suggestions: HashMap<Cause, Option<String>>,
}

/// `items[3].slot` as its entry and field.
fn split_field(path: &str) -> Option<(EntryRef, &str)> {
    let (list, rest) = path.split_once('[')?;
    let (index, field) = rest.split_once(']')?;
    Some((EntryRef { list: list.parse().ok()?, index: index.parse().ok()? }, field.trim_start_matches('.')))
}

impl Problems {
    pub fn errors(&self) -> usize {
        self.errors
    }

    /// Findings of one `kind` in one column are reported together.
    pub fn note(&mut self, severity: Severity, place: InputPlace, cause: Cause, message: String) {
        let count = if severity == Severity::Error { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        if *count <= MAX_KEPT {
            let column = place.position.column.map(|column| column.to_string()).unwrap_or_default();
            let cause = Cause { kind: format!("{} {column} {}", place.file, cause.kind), ..cause };
            self.findings.push(Finding { severity, file: place.file, position: place.position, message, cause });
        }
    }

    pub fn error(&mut self, place: InputPlace, kind: &str, message: String) {
        self.note(Severity::Error, place, Cause::like(kind), message);
    }

    /// A name that is none of `candidates`.
    pub fn unknown<'c>(
        &mut self,
        place: InputPlace,
        what: &str,
        name: &str,
        candidates: impl Iterator<Item = &'c str>,
    ) {
        let cause = Cause::like(what).blaming(quoted(name));
        if self.suggestions.len() < MAX_SUGGESTIONS {
            let nearest = || catalog::nearest(name, candidates).map(str::to_owned);
            self.suggestions.entry(cause.clone()).or_insert_with(nearest);
        }
        let hint = self.suggestions.get(&cause).cloned().flatten().map(|meant| format!("; did you mean `{meant}`?"));
        let message =
            format!("{} names the unknown {what} {}{}", place.subject, quoted(name), hint.unwrap_or_default());
        self.note(Severity::Error, place, cause, message);
    }

    pub fn of_flaw(&mut self, source: &dyn InputFiles, part: &PlannedPart, Flaw { entry, field, objection }: Flaw) {
        let place = place_in(source, part, Some((entry, &field)));
        let subject = place.subject.clone();
        match objection {
            // A limit on the request as a whole, whose own message speaks of operations.
            Objection::Invalid(_) if field == "operations" => {
                let message =
                    "this row and those beside it become too many stacks for one commit; give each stack a row";
                self.error(place, "stacks", message.to_owned());
            }
            Objection::Invalid(problem) => {
                let kind = String::from_iter(problem.split(' ').take(2));
                self.error(place, &kind, format!("{subject} {problem}"));
            }
            Objection::Unknown(mistake) => self.error(place, "unknown", format!("{subject}: {mistake}")),
            Objection::Refused(it) => {
                self.error(place, &format!("{:?}", it.reason), format!("{subject}: {}", it.message))
            }
        }
    }

    /// A mistake in a request as a whole, or in an entry that it names.
    pub fn of_request(&mut self, source: &dyn InputFiles, part: &PlannedPart, mistake: &Mistake) {
        let field = if let Mistake::Invalid { field, .. } = mistake { split_field(field) } else { None };
        self.error(place_in(source, part, field), "request", mistake.to_string());
    }

    pub fn of_refusal(&mut self, source: &dyn InputFiles, part: &PlannedPart, refusal: &v1::Refusal) {
        let account = quoted(refusal.player.as_ref().map_or("", |player| &player.account_id));
        let hint = if refusal.reason() == v1::RefusalReason::HasState {
            "; --merge would add all of these rows to that"
        } else {
            ""
        };
        let place = place_in(source, part, split_field(&refusal.field));
        self.error(
            place,
            refusal.reason().as_str_name(),
            format!("in the account {account}, {}{hint}", refusal.message),
        );
    }

    /// Rows that were in the other import too would be doubled.
    pub fn of_other_import(&mut self, source: &dyn InputFiles, plan: &Plan) {
        let (severity, advice) = match plan.mixing {
            Mixing::Refuse => (Severity::Error, "if none of these rows was in that, pass --merge"),
            Mixing::Merge => (Severity::Warning, "any row that was in that too will be doubled"),
        };
        let message =
            format!("the account {} has had an import of other rows; {advice}", quoted(plan.account.as_str()));
        self.note(severity, place_in(source, &plan.parts[0], None), Cause::like("other import"), message);
    }

    pub fn absorb(&mut self, other: Self) {
        self.errors += other.errors;
        self.warnings += other.warnings;
        self.findings.extend(other.findings);
    }

    /// Prints them, and fails if any is an error.
    pub fn report(mut self, lists_all: bool) -> anyhow::Result<()> {
        self.findings.sort_by(|a, b| (&a.file, a.position).cmp(&(&b.file, b.position)));
        if lists_all {
            self.findings.iter().for_each(|finding| eprintln!("{finding}"));
        } else {
            catalog::by_cause(&self.findings).iter().for_each(|line| eprintln!("{line}"));
        }
        let kept = Vec::from_iter(self.findings.iter().filter(|finding| finding.severity == Severity::Error));
        let (errors, causes) = (self.errors, catalog::count_causes(kept.iter().copied()));
        match errors {
            0 => Ok(()),
            _ if errors > kept.len() => {
                bail!("nothing was written: there are {errors} errors, of which those above are {}", kept.len())
            }
            _ if errors > causes && !lists_all => {
                bail!("nothing was written: there are {errors} errors, of {causes} cause(s); --all lists each")
            }
            1 => bail!("nothing was written: there is an error"),
            _ => bail!("nothing was written: there are {errors} errors"),
        }
    }
}

/// Of that field of that entry, or else of the part's first line.
fn place_in(source: &dyn InputFiles, part: &PlannedPart, field: Option<(EntryRef, &str)>) -> InputPlace {
    let named = field.and_then(|(entry, field)| Some((part.origin_of(entry)?, field)));
    match named.or_else(|| Some((part.first_origin()?, ""))) {
        Some(((list, origin), field)) => source.place(list, origin, field),
        None => InputPlace::line("", 0),
    }
}
