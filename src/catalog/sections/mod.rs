//! From trees to a catalog. Sections are read in an order that lets each refer to those before it,
//! whichever file they are in.

mod amounts;
mod custom;
mod dates;
mod economy;
mod enhance;
mod equipment;
mod items;
mod limits;
mod loot;
mod nesting;
mod node;
mod offers;
mod operating;
mod refills;
mod resale;
mod scalars;
mod templates;

use std::collections::{BTreeMap, BTreeSet};

use super::Limits;
use super::files::{path_parts, stays_in_folder};
use super::findings::{Findings, Section, Spot};
use super::tree::Tree;
use crate::rules::catalog::{Catalog, Source};
use crate::rules::{Name, Scope};
pub use node::Faulty;
use node::{Fields, Node};
use resale::Resale;
use templates::Templates;

/// Those that a sheet can hold.
pub const SECTIONS_WITH_IDS: [&str; 11] = [
    "limits",
    "currencies",
    "containers",
    "stats",
    "pieces",
    "items",
    "vendors",
    "offers",
    "loot",
    "pity",
    "templates",
];
const SECTIONS_WITHOUT_IDS: [&str; 4] = ["fees", "mail", "support", "switches"];
const SHEETS: &str = "sheets";
/// With this many findings, the rest of a section is not read.
const MAX_FINDINGS: usize = 500_000;

/// A TOML file or a sheet.
pub struct Document<'a> {
    pub file: Spot<'a>,
    pub tree: Tree<'a>,
}

pub(super) fn read<'a>(
    documents: Vec<Document<'a>>,
    sources: &[Source],
    mut limits: Limits<'a>,
    findings: &'a Findings,
    faulty: &'a Faulty,
) -> Catalog {
    let top_level = TopLevel::of(documents, faulty);
    check_sheets_are_there(&top_level, sources);
    let sections = Sections { templates: Templates::new(top_level.declared("templates")), top_level, findings };

    let mut rest_bonuses = Vec::new();
    for (tag, node) in sections.top_level.all("limits").flat_map(Node::section_entries) {
        let node = sections.templates.apply(node);
        match limits::limit(&tag, &node) {
            Some(limit) => {
                if !node.is_sound() {
                    node.spot.mark_incomplete(Section::TermsOfLimits);
                }
                rest_bonuses.extend(limit.follows().map(|_| (limit.tag.key(), node.clone())));
                limits.add(node.spot, limit);
            }
            None => node.spot.mark_incomplete(Section::Limits),
        }
    }
    let limits = limits.finish();
    rest_bonuses.iter().for_each(|(key, node)| refills::check_rest_bonus(key, node, &limits));
    let (items, tables) = (sections.declared("items"), sections.declared("loot"));
    let mut catalog = Catalog {
        limits,
        currencies: sections.each("currencies", |_, node| economy::currency(node)),
        containers: economy::containers(&sections.declared("containers")),
        stats: sections.each("stats", |_, node| equipment::stat(node)),
        pieces: sections.each("pieces", |_, node| custom::declaration(node)),
        vendors: sections.each("vendors", |_, node| economy::vendor(node)),
        pity: sections.each("pity", |_, node| loot::counter(node)),
        // Items and tables may refer to one another, so all of their ids and tags come first.
        loot: tables.keys().map(|id| (id.clone(), Default::default())).collect(),
        items: items.iter().map(|(id, node)| (id.clone(), items::outline(node))).collect(),
        ..Catalog::default()
    };
    let definitions = sections.read_all(&items, |id, node| items::definition(id, node, &catalog));
    catalog.items.extend(definitions);
    for (definition, node) in catalog.items.values().zip(items.values()) {
        items::warn_of_retired_grants(definition, node, &catalog);
    }
    if !findings.has_errors() {
        items::warn_of_misfit_gems(&items, &catalog);
    }
    let read_tables = sections.read_all(&tables, |id, node| loot::table(id, node, &catalog));
    catalog.loot.extend(read_tables);
    loot::add_undeclared_counters(&catalog.loot, &mut catalog.pity);
    let is_loot_sound = nesting::check(&tables, &catalog);
    catalog.fees = sections.single("fees", |node| economy::fees(node, &catalog));
    catalog.mail = sections.single("mail", operating::mail);
    catalog.allowance = sections.single("support", |node| operating::support(node, &catalog));
    catalog.switched_off = sections.single("switches", operating::switches);
    let resale = Resale::new(&catalog, is_loot_sound);
    catalog.offers = sections.each("offers", |_, node| offers::offer(node, &catalog, &resale));
    if !findings.has_errors() {
        sections.templates.warn_of_unused();
    }
    catalog
}

/// The top-level keys of all files.
struct TopLevel<'a>(Vec<(&'static str, Node<'a>)>);

impl<'a> TopLevel<'a> {
    fn of(documents: Vec<Document<'a>>, faulty: &'a Faulty) -> Self {
        let mut found = Vec::new();
        for Document { file, tree } in documents {
            Node::root(file, tree, faulty).fields(|root| {
                for key in SECTIONS_WITH_IDS.into_iter().chain(SECTIONS_WITHOUT_IDS).chain([SHEETS]) {
                    found.extend(root.get(key).map(|node| (key, node)));
                }
            });
        }
        if let Some((_, node)) = found.iter().find(|(key, node)| *key != SHEETS && !node.value().looks_like_a_table()) {
            node.spot.mark_incomplete(Section::Any);
        }
        Self(found)
    }

    fn all(&self, section: &'static str) -> impl Iterator<Item = &Node<'a>> {
        self.0.iter().filter(move |(key, _)| *key == section).map(|(_, node)| node)
    }

    fn declared(&self, section: &'static str) -> BTreeMap<Name, Node<'a>> {
        let mut declared = BTreeMap::<Name, Node>::new();
        for (key, node) in self.all(section).flat_map(Node::section_entries) {
            let id = node.id(&key);
            match declared.get(&id) {
                Some(first) if node.is_sound() => node.repeats(first),
                _ => drop(declared.insert(id, node)),
            }
        }
        declared
    }
}

struct Sections<'a> {
    top_level: TopLevel<'a>,
    templates: Templates<'a>,
    findings: &'a Findings,
}

impl<'a> Sections<'a> {
    fn declared(&self, section: &'static str) -> BTreeMap<Name, Node<'a>> {
        self.top_level.declared(section).into_iter().map(|(id, node)| (id, self.templates.apply(node))).collect()
    }

    fn each<T>(&self, section: &'static str, read: impl Fn(&Name, &Node) -> T) -> BTreeMap<Name, T> {
        self.read_all(&self.declared(section), read)
    }

    /// A section with no ids, which only one file may have.
    fn single<T: Default>(&self, section: &'static str, read: impl FnOnce(&Node) -> T) -> T {
        let mut nodes = self.top_level.all(section);
        let Some(first) = nodes.next() else { return T::default() };
        let value = read(first);
        nodes.for_each(|again| again.repeats(first));
        value
    }

    fn read_all<T>(&self, declared: &BTreeMap<Name, Node>, read: impl Fn(&Name, &Node) -> T) -> BTreeMap<Name, T> {
        let mut all = BTreeMap::new();
        for (id, node) in declared {
            if self.findings.count() >= MAX_FINDINGS && self.findings.has_errors() {
                node.spot.error(format!("the check stops here, after {MAX_FINDINGS} findings"));
                node.spot.mark_incomplete(Section::Any);
                break;
            }
            all.insert(id.clone(), read(id, node));
        }
        all
    }
}

/// A sheet that was named and not sent would take its entries out of the catalog.
fn check_sheets_are_there(top_level: &TopLevel, sources: &[Source]) {
    let is_sheet = |name: &str| crate::sheet::Format::of(name.as_ref()).is_some();
    let sheets = BTreeSet::from_iter(sources.iter().filter(|it| is_sheet(&it.name)).map(|it| path_parts(&it.name)));
    for node in top_level.all(SHEETS).flat_map(Node::list) {
        let entry = node.text();
        let mut path = path_parts(node.spot.file);
        path.pop();
        path.extend(path_parts(entry));
        if !stays_in_folder(entry) || !is_sheet(entry) {
            node.expect(None, "a .csv, .tsv or .xlsx file in this file's folder, or below it", ());
        } else if !sheets.contains(&path) {
            node.error(format!("names {entry}, and there is no such file beside this one"));
        }
        if !node.is_sound() {
            node.spot.mark_incomplete(Section::Any);
        }
    }
}

fn scope(fields: &Fields, key: &'static str) -> Scope {
    fields
        .get(key)
        .map_or(Scope::Character, |node| node.choice(&[("character", Scope::Character), ("account", Scope::Account)]))
}
