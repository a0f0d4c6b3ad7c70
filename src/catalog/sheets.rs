//! A sheet into a tree: its name gives the section, each row is an entry, and each heading a key.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::findings::{Cause, Findings, Section, Severity, Spot};
use super::sections::SECTIONS_WITH_IDS;
use super::tree::{Position, TableEntry, Tree, Value};
use crate::rules::quoted;
use crate::sheet::{Cell, Misread, Row, Sheet, plain_name};

pub const ID_COLUMN: &str = "id";
/// More than any key has.
const MAX_KEY_PARTS: usize = 5;

/// A sheet that declares entries of one section.
pub struct SectionSheet {
    /// For messages, like `items.csv` or `game.xlsx[items]`.
    pub name: String,
    section: &'static str,
    pub sheet: Sheet,
}

fn section_named_by(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase();
    SECTIONS_WITH_IDS.into_iter().find(|section| name.starts_with(section))
}

/// Those of a file's sheets that belong to a section. The file's name counts only if no tab's does.
pub fn sort_into_sections(file_name: &str, sheets: Vec<Sheet>, findings: &Findings) -> Vec<SectionSheet> {
    let of_tab = |sheet: &Sheet| section_named_by(sheet.tab.as_deref()?);
    let has_named_tabs = sheets.iter().any(|sheet| of_tab(sheet).is_some());
    let of_file = file_name.rsplit(['/', '\\']).next().and_then(section_named_by).filter(|_| !has_named_tabs);
    let file = findings.in_file(file_name);
    let naming_rule = format!("begin with a section: {}", SECTIONS_WITH_IDS.join(", "));
    if of_file.is_none() && !has_named_tabs {
        file.error(format!("a sheet's name, or that of its file, must {naming_rule}"));
        file.mark_incomplete(Section::Any);
        return Vec::new();
    }
    let has_any_header = sheets.iter().any(|sheet| sheet.header().is_some());
    let mut sorted = Vec::new();
    for sheet in sheets {
        let name = sheet.tab.as_ref().map_or_else(|| file_name.to_owned(), |tab| format!("{file_name}[{tab}]"));
        let spot = findings.in_file(&name);
        match (of_tab(&sheet).or(of_file), sheet.header()) {
            (Some(section), Some(_)) => sorted.push(SectionSheet { name, section, sheet }),
            (Some(_), None) if has_named_tabs || !has_any_header => {
                spot.error(format!("has no header: no early row starts with `{ID_COLUMN}`"));
                spot.mark_incomplete(Section::Any);
            }
            _ if sheet.cell_count() == 0 => {}
            (Some(_), None) => {
                spot.report(Severity::Notice, format!("is not read: no early row starts with `{ID_COLUMN}`"))
            }
            (None, _) => spot.report(Severity::Notice, format!("is not read: its name does not {naming_rule}")),
        }
    }
    sorted
}

enum Column {
    Id,
    /// Its heading begins with `#`.
    Notes,
    Key {
        parts: Vec<SmolStr>,
        heading: Position,
    },
}

fn position_of(row: Row, cell: Cell) -> Position {
    Position { line: row.number(), column: Some(cell.column()) }
}

/// Splits at the dots that are not in quotes.
fn key_parts(heading: &str) -> Vec<SmolStr> {
    let mut is_quoted = false;
    let is_boundary = |c: char| {
        is_quoted ^= c == '"';
        c == '.' && !is_quoted
    };
    heading.split(is_boundary).map(|part| part.trim().trim_matches('"').into()).collect()
}

fn columns(header: Row, file: Spot) -> BTreeMap<usize, Column> {
    let mut columns = BTreeMap::new();
    let mut has_id = false;
    for cell in header.cells() {
        let (heading, parts) = (position_of(header, cell), key_parts(cell.raw()));
        let column = if plain_name(cell.raw()) == ID_COLUMN && !has_id {
            has_id = true;
            Column::Id
        } else if cell.raw().starts_with('#') && cell.text().is_ok() {
            Column::Notes
        } else if parts.len() > MAX_KEY_PARTS {
            file.at(heading).error(format!("the heading {} has more parts than any key", quoted(cell.raw())));
            Column::Notes
        } else {
            Column::Key { parts, heading }
        };
        columns.insert(cell.column(), column);
    }
    columns
}

impl SectionSheet {
    /// As a TOML file with this one section.
    pub fn tree(&self, file: Spot) -> Tree<'_> {
        let columns = self.sheet.header().map(|header| columns(header, file)).unwrap_or_default();
        let entries = Vec::from_iter(self.sheet.body().filter_map(|row| entry(row, &columns, file)));
        if self.sheet.body().next().is_none() {
            file.report(Severity::Warning, "has no rows below its header");
        }
        self.warn_of_stray_rows(&entries, file);
        let position = Position::default();
        let section = TableEntry {
            key: self.section.into(),
            heading: None,
            tree: Tree { position, value: Value::Table(entries.into()) },
        };
        Tree { position, value: Value::Table([section].into()) }
    }

    /// A subheading, a footnote or a row of totals would be declared like any other row.
    fn warn_of_stray_rows(&self, entries: &[TableEntry], file: Spot) {
        let warn = |entry: &TableEntry, doubt: &str| {
            let message = format!("this row declares {} {doubt}, begin it with `# `", quoted(&entry.key));
            file.at(entry.tree.position).report_for(Cause::like(doubt), Severity::Warning, message);
        };
        let is_bare = |entry: &&TableEntry| matches!(&entry.tree.value, Value::Table(keys) if keys.is_empty());
        // A currency or a stat often needs no key.
        if ["items", "offers"].contains(&self.section) && !entries.iter().all(|entry| is_bare(&entry)) {
            entries.iter().filter(is_bare).for_each(|entry| warn(entry, "and says nothing of it; if it is a note"));
        }
        let is_total = |entry: &&TableEntry| ["total", "totals", "sum"].contains(&entry.key.to_lowercase().as_str());
        if let Some(last) = entries.last().filter(is_total) {
            warn(last, "last; if it only adds up the others");
        }
    }
}

/// A row of notes has `#` at the start of its id or, if it has no id, of its first cell.
fn is_note(row: Row, columns: &BTreeMap<usize, Column>) -> bool {
    let id = row.cells().find(|cell| matches!(columns.get(&cell.column()), Some(Column::Id)));
    let Some(cell) = id.or_else(|| row.cells().next()) else { return false };
    cell.raw() == "#" || cell.raw().starts_with("# ")
}

/// `None` for a row that declares nothing.
fn entry<'a>(row: Row<'a>, columns: &BTreeMap<usize, Column>, file: Spot) -> Option<TableEntry<'a>> {
    let lost = |spot: Spot, problem: String| {
        spot.error(problem);
        spot.mark_incomplete(Section::Any);
        None
    };
    if is_note(row, columns) {
        return None;
    }
    match row.misfit() {
        // People who type a row leave out its empty end.
        Some(misfit) if misfit.is_short() => file.on_line(row.number()).report(Severity::Warning, misfit.to_string()),
        Some(misfit) => return lost(file.on_line(row.number()), misfit.to_string()),
        None => {}
    }
    let (mut id, mut keys) = (None, Vec::new());
    for cell in row.cells() {
        let position = position_of(row, cell);
        match columns.get(&cell.column()) {
            Some(Column::Id) => id = Some(cell),
            Some(Column::Notes) => {}
            Some(Column::Key { parts, heading }) => {
                keys.extend(nested(parts, *heading, Tree { position, value: Value::Cell(cell) }))
            }
            None => file.at(position).error("this column has no heading; for notes, give it one that begins with #"),
        }
    }
    let Some(id) = id else {
        return if keys.is_empty() { None } else { lost(file.on_line(row.number()), "this row has no id".to_owned()) };
    };
    let position = position_of(row, id);
    if plain_name(id.raw()) == ID_COLUMN && !keys.is_empty() {
        return lost(file.at(position), "this is a second header; a sheet has one".to_owned());
    }
    match id.id() {
        Ok(key) => Some(TableEntry {
            key: key.into(),
            heading: None,
            tree: Tree { position, value: Value::Table(keys.into()) },
        }),
        Err(Misread::Fault(fault)) => lost(file.at(position), format!("the id {fault}")),
        Err(Misread::Other) => lost(file.at(position), "the id is not text".to_owned()),
    }
}

/// `a.b = leaf` as `a = { b = leaf }`.
fn nested<'a>(parts: &[SmolStr], heading: Position, leaf: Tree<'a>) -> Option<TableEntry<'a>> {
    let (first, rest) = parts.split_first()?;
    let tree = match nested(rest, heading, leaf.clone()) {
        Some(inner) => Tree { position: leaf.position, value: Value::Table([inner].into()) },
        None => leaf,
    };
    Some(TableEntry { key: first.clone(), heading: Some(heading), tree })
}
