//! The TOML form of a catalog. Sections are read in an order that lets each refer to those before
//! it, whichever file they are in.

mod economy;
mod items;
mod limits;
mod node;

use std::collections::BTreeMap;

use super::Limits;
use super::findings::{Findings, Section};
use crate::rules::catalog::Catalog;
use crate::rules::items::Definition;
use crate::rules::{Name, Scope};
use node::{Document, Fields, Node};

const SECTIONS: [&str; 9] =
    ["limits", "currencies", "containers", "stats", "pieces", "items", "vendors", "offers", "fees"];

pub(super) fn read<'a>(
    files: impl Iterator<Item = (&'a str, &'a str)>,
    limits: Limits<'a>,
    findings: &'a Findings,
) -> Catalog {
    let documents: Vec<_> = files.map(|(name, text)| Document::parse(name, text, findings)).collect();
    // Without a file that cannot be parsed, every reference into it would be reported too.
    let Some(documents) = documents.into_iter().collect::<Option<Vec<_>>>() else { return Catalog::default() };
    let roots =
        documents.iter().map(|document| document.root().fields(|root| SECTIONS.map(|key| root.get(key).cloned())));
    let sections = Sections(roots.collect());
    if let Some(node) = sections.0.iter().flatten().flatten().find(|node| !node.value.is_table()) {
        node.spot.mark_incomplete(Section::Any);
    }

    let mut limits: Limits = limits;
    for (tag, node) in sections.all("limits").flat_map(Node::entries) {
        match limits::limit(tag, &node) {
            Some(limit) => limits.add(node.spot, limit),
            None => node.spot.mark_incomplete(Section::Limits),
        }
    }
    let items = sections.declared("items");
    let mut catalog = Catalog {
        limits: limits.finish(),
        currencies: each(&sections.declared("currencies"), |_, node| economy::currency(node)),
        containers: economy::containers(&sections.declared("containers")),
        stats: each(&sections.declared("stats"), |_, node| items::stat(node)),
        pieces: each(&sections.declared("pieces"), |_, node| items::custom_declaration(node)),
        vendors: each(&sections.declared("vendors"), |_, node| economy::vendor(node)),
        // Items may cost one another, so all of their ids come first.
        items: each(&items, |_, _| Definition::default()),
        ..Catalog::default()
    };
    catalog.items = each(&items, |id, node| items::definition(id, node, &catalog));
    let mut fees = sections.all("fees");
    if let Some(first) = fees.next() {
        catalog.fees = economy::fees(first, &catalog);
        fees.for_each(|again| again.error(format!("is already declared at {}", first.spot)));
    }
    catalog.offers = each(&sections.declared("offers"), |_, node| economy::offer(node, &catalog));
    catalog
}

/// Each file's top-level tables, in the order of `SECTIONS`.
struct Sections<'a>(Vec<[Option<Node<'a>>; SECTIONS.len()]>);

impl<'a> Sections<'a> {
    fn all(&self, section: &str) -> impl Iterator<Item = &Node<'a>> {
        let tables = self.0.iter().flat_map(|file| SECTIONS.iter().zip(file));
        tables.filter(move |(name, _)| **name == section).filter_map(|(_, node)| node.as_ref())
    }

    fn declared(&self, section: &str) -> BTreeMap<Name, Node<'a>> {
        let mut declared = BTreeMap::<Name, Node>::new();
        for (id, node) in self.all(section).flat_map(Node::named_entries) {
            match declared.get(&id) {
                Some(first) => node.error(format!("is already declared at {}", first.spot)),
                None => drop(declared.insert(id, node)),
            }
        }
        declared
    }
}

fn each<T>(declared: &BTreeMap<Name, Node>, read: impl Fn(&Name, &Node) -> T) -> BTreeMap<Name, T> {
    declared.iter().map(|(id, node)| (id.clone(), read(id, node))).collect()
}

fn scope(fields: &Fields, key: &'static str) -> Scope {
    fields
        .get(key)
        .map_or(Scope::Character, |node| node.choice(&[("character", Scope::Character), ("account", Scope::Account)]))
}
