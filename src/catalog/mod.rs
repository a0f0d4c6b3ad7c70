//! Reads and checks designers' files, TOML and Unreal ini, into the rules' [`Catalog`].

mod files;
mod findings;
mod ini;
mod names;
#[cfg(test)]
pub mod tests;
mod toml;

use std::collections::BTreeMap;

pub use files::{MAX_CATALOG_BYTES, read, sample};
pub use findings::{Finding, Severity};
pub use names::with_portable_names;

use crate::rules::catalog::Catalog;
pub use crate::rules::catalog::Source;
use crate::rules::limits::Limit;
use crate::rules::{Tag, TagKey};
use files::Format;
use findings::{Findings, Section, Spot};

const MAX_DEPTH: usize = 32;

pub struct Report {
    /// `None` if any finding is an error.
    pub catalog: Option<Catalog>,
    pub findings: Vec<Finding>,
}

/// Checks the files as one catalog. Every error is reported, not just the first.
pub fn check(sources: &[Source]) -> Report {
    let findings = Findings::default();
    let texts = files::decode(sources, &findings);
    if texts.len() < sources.len() {
        findings.at("", 0).mark_incomplete(Section::Any);
    }
    let mut limits = Limits::default();
    for files::TextFile { name, text, .. } in texts.iter().filter(|file| file.format == Format::Ini) {
        ini::read(name, text, &findings).into_iter().for_each(|(spot, limit)| limits.add(spot, limit));
    }
    if findings.errors() > 0 {
        findings.at("", 0).mark_incomplete(Section::Limits);
    }
    let documents = texts.iter().filter(|file| file.format == Format::Toml);
    let catalog = toml::read(documents.map(|file| (file.name, file.text.as_str())), limits, &findings);
    let findings = findings.sorted();
    let usable = findings.iter().all(|finding| finding.severity != Severity::Error);
    Report { catalog: usable.then_some(catalog), findings }
}

/// The limits of all files, each with where it was declared.
#[derive(Default)]
struct Limits<'a>(BTreeMap<TagKey, (Spot<'a>, Limit)>);

impl<'a> Limits<'a> {
    fn add(&mut self, spot: Spot<'a>, limit: Limit) {
        if let Some((first, _)) = self.0.get(&limit.tag.key()) {
            return spot.error(format!("limit {} is already declared at {first}", limit.tag));
        }
        if limit.max_uses == 0 {
            spot.report(Severity::Warning, format!("{} allows 0 uses, so it is closed", limit.tag));
        }
        self.0.insert(limit.tag.key(), (spot, limit));
    }

    fn finish(self) -> BTreeMap<TagKey, Limit> {
        self.0.into_iter().map(|(key, (_, limit))| (key, limit)).collect()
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
