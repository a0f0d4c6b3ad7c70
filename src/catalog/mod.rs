//! Reads and checks designers' files into the rules' [`Catalog`]: TOML, sheets and Unreal's ini.
//!
//! `files` finds them, `contents` decodes them, `toml` and `sheets` make trees of them, and `sections` reads those.

mod contents;
pub mod custom_values;
mod files;
mod findings;
mod grouping;
mod ini;
#[cfg(test)]
mod loot_tests;
mod names;
#[cfg(test)]
mod schema_tests;
mod sections;
#[cfg(test)]
mod sheet_tests;
mod sheets;
#[cfg(test)]
pub mod tests;
mod toml;
mod tree;

use std::collections::BTreeMap;

pub use contents::{MAX_CATALOG_BYTES, text_of};
pub use files::{Files, read, sample};
pub use findings::{Cause, Finding, Severity, nearest};
pub use grouping::{by_cause, count_causes};
pub use names::with_portable_names;
pub use tree::Position;

use crate::rules::catalog::Catalog;
pub use crate::rules::catalog::Source;
use crate::rules::limits::{Limit, link_rest_bonuses};
use crate::rules::{Tag, TagKey};
use contents::TextFile;
use findings::{Findings, Section, Spot};
use sections::{Document, Faulty};

/// A JSON Schema of the TOML form, for editors.
pub const SCHEMA: &str = include_str!("../../config/catalog.schema.json");
const MAX_DEPTH: usize = 32;

pub struct Report {
    /// `None` if any finding is an error.
    pub catalog: Option<Catalog>,
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    pub fn errors_by_cause(&self) -> Vec<String> {
        by_cause(self.errors())
    }

    /// With the notices.
    pub fn warnings_by_cause(&self) -> Vec<String> {
        by_cause(self.findings.iter().filter(|finding| finding.severity != Severity::Error))
    }
}

impl Files {
    pub fn check(&self) -> Report {
        let mut report = check(&self.sources);
        report.findings.extend(self.notices());
        report
    }

    /// What only their folders could show.
    pub fn notices(&self) -> Vec<Finding> {
        let findings = Findings::default();
        for sheet in &self.unnamed_sheets {
            let message = "is not read; to read it, name it on the command line, or in `sheets` at the top of a TOML file, before any [section]";
            findings.in_file(sheet).report(Severity::Notice, message);
        }
        findings.sorted()
    }
}

/// Checks the files as one catalog. Every error is reported, not just the first.
pub fn check(sources: &[Source]) -> Report {
    let findings = Findings::default();
    let catalog = read_catalog(sources, &findings);
    Report { catalog: catalog.filter(|_| !findings.has_errors()), findings: findings.sorted() }
}

fn read_catalog(sources: &[Source], findings: &Findings) -> Option<Catalog> {
    let (contents, faulty) = (contents::decode(sources, findings), Faulty::default());
    let mut limits = Limits::default();
    for TextFile { name, text } in &contents.ini {
        ini::read(name, text, findings).into_iter().for_each(|(spot, limit)| limits.add(spot, limit));
    }
    if findings.has_errors() {
        findings.in_file("").mark_incomplete(Section::Limits);
    }
    let mut documents = Vec::new();
    for TextFile { name, text } in &contents.toml {
        let file = findings.in_file(name);
        documents.extend(toml::read_file(text, file).map(|tree| Document { file, tree }));
    }
    // Without a file that cannot be parsed, every reference into it would be reported too.
    if documents.len() < contents.toml.len() {
        return None;
    }
    for sheet in &contents.sheets {
        let file = findings.in_file(&sheet.name);
        documents.push(Document { file, tree: sheet.tree(file) });
    }
    Some(sections::read(documents, sources, limits, findings, &faulty))
}

/// The limits of all files, each with where it was declared.
#[derive(Default)]
struct Limits<'a>(BTreeMap<TagKey, (Spot<'a>, Limit)>);

impl<'a> Limits<'a> {
    fn add(&mut self, spot: Spot<'a>, limit: Limit) {
        if let Some((first, _)) = self.0.get(&limit.tag.key()) {
            let message = format!("limit {} is already declared at {first}", limit.tag);
            return spot.report_for(Cause::like("a limit is repeated"), Severity::Error, message);
        }
        if limit.max_uses == 0 {
            let message = format!("{} allows 0 uses, so nobody can use it", limit.tag);
            spot.report_for(Cause::like("a limit allows no uses"), Severity::Warning, message);
        }
        self.0.insert(limit.tag.key(), (spot, limit));
    }

    fn finish(self) -> BTreeMap<TagKey, Limit> {
        let mut limits = self.0.into_iter().map(|(key, (_, limit))| (key, limit)).collect();
        link_rest_bonuses(&mut limits);
        limits
    }
}

/// A tag that would be a valid gameplay tag too.
fn parse_tag(text: &str) -> Result<Tag, String> {
    let tag = Tag::parse("the tag", text).map_err(|mistake| mistake.to_string())?;
    let problem = if text.contains(char::REPLACEMENT_CHARACTER) {
        "holds bytes that are not UTF-8; save the file as UTF-8"
    } else if text.split('.').any(str::is_empty) {
        "begins or ends with a dot, or has two in a row"
    } else if text.contains([',', '"', '\'']) {
        "holds a comma or a quote"
    } else if text.trim() != text {
        "begins or ends with a space"
    } else {
        return Ok(tag);
    };
    Err(format!("the tag {text:?} {problem}"))
}
