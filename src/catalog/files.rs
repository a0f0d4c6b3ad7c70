//! Finding a catalog's files on disk.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::contents::{Format, MAX_CATALOG_BYTES};
use super::{MAX_DEPTH, toml};
use crate::rules::catalog::Source;

#[derive(Clone, Default, PartialEq)]
pub struct Files {
    pub sources: Vec<Source>,
    /// Sheets that lie in a folder, and that nothing names.
    pub unnamed_sheets: Vec<String>,
}

impl From<Vec<Source>> for Files {
    fn from(sources: Vec<Source>) -> Self {
        Self { sources, unnamed_sheets: Vec::new() }
    }
}

/// The sample game, built in.
pub fn sample() -> Vec<Source> {
    macro_rules! built_in {
        ($($name:literal),*) => {
            vec![$(Source { name: $name.to_owned(), bytes: include_bytes!(concat!("../../config/catalog/", $name)).to_vec() }),*]
        };
    }
    built_in!(
        "DefaultGame.ini",
        "economy.toml",
        "items.toml",
        "limits.toml",
        "loops.toml",
        "loot.toml",
        "support.toml",
        "items-armory.csv"
    )
}

/// Reads the files named, every `.toml` and `.ini` in the folders named that is not hidden, and the sheets that those name.
pub fn read(paths: &[PathBuf]) -> io::Result<Files> {
    let mut search = Search::default();
    for path in paths {
        let before = search.sources.len() + search.sheets_given.len();
        search.visit(path, 0)?;
        if search.sources.len() + search.sheets_given.len() == before {
            let hint = if search.sheets_seen.is_empty() { "" } else { ", and a sheet is read only when it is named" };
            return Err(io::Error::other(format!("{}: holds no .toml or .ini file{hint}", path.display())));
        }
    }
    // Those that TOML names come first. The check knows them by their path from that file.
    let mut sheets_read = BTreeSet::new();
    for path in search.sheets_named_in_toml().iter().chain(&search.sheets_given.clone()) {
        if sheets_read.insert(path.canonicalize().map_err(|error| named(path, error))?) {
            search.load(path)?;
        }
    }
    search.sheets_seen.retain(|path| path.canonicalize().is_ok_and(|path| !sheets_read.contains(&path)));
    let unnamed_sheets = search.sheets_seen.iter().map(|path| path.display().to_string()).collect();
    Ok(Files { sources: search.sources, unnamed_sheets })
}

/// The parts of a path, however it is written.
pub(super) fn path_parts(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect()
}

/// Whether an entry of `sheets` stays within its file's folder. Only then can a stored version be pulled as it was.
pub(super) fn stays_in_folder(entry: &str) -> bool {
    !entry.starts_with(['/', '\\'])
        && !entry.contains(':')
        && !path_parts(entry).iter().any(|part| part.starts_with('.'))
}

fn named(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[derive(Default)]
struct Search {
    sources: Vec<Source>,
    bytes_read: usize,
    /// Named on the command line.
    sheets_given: Vec<PathBuf>,
    /// Met in a folder.
    sheets_seen: Vec<PathBuf>,
}

impl Search {
    fn visit(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(named(path, io::Error::other(format!("folders are nested more than {MAX_DEPTH} deep"))));
        }
        if !path.is_dir() {
            match Format::of(path) {
                Some(Format::Sheet(_)) if depth == 0 => self.sheets_given.push(path.to_owned()),
                Some(Format::Sheet(_)) => self.sheets_seen.push(path.to_owned()),
                None if depth > 0 => {}
                _ => self.load(path)?,
            }
            return Ok(());
        }
        let children = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut children: Vec<PathBuf> = children.map_err(|error| named(path, error))?;
        // Excel keeps `~$NAME.xlsx` beside a workbook that is open.
        let is_hidden = |name: &[u8]| name.starts_with(b".") || (name.starts_with(b"~$") && name.ends_with(b".xlsx"));
        children.retain(|child| !child.file_name().is_some_and(|name| is_hidden(name.as_encoded_bytes())));
        children.sort();
        children.iter().try_for_each(|child| self.visit(child, depth + 1))
    }

    fn load(&mut self, path: &Path) -> io::Result<()> {
        // One byte past the limit is enough for the check to refuse it.
        let allowance = (MAX_CATALOG_BYTES + 1).saturating_sub(self.bytes_read);
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(allowance as u64).read_to_end(&mut bytes));
        self.bytes_read += read.map_err(|error| named(path, error))?;
        self.sources.push(Source { name: path.display().to_string(), bytes });
        Ok(())
    }

    /// An entry that is wrong is passed over. The check reports it, with its line.
    fn sheets_named_in_toml(&self) -> Vec<PathBuf> {
        let mut sheets = Vec::new();
        for Source { name, bytes } in
            self.sources.iter().filter(|it| Format::of(Path::new(&it.name)) == Some(Format::Toml))
        {
            let folder = Path::new(name).parent().unwrap_or(Path::new(""));
            for entry in toml::named_sheets(&super::contents::text_of(bytes).0) {
                let path = folder.join(PathBuf::from_iter(path_parts(&entry)));
                if stays_in_folder(&entry) && matches!(Format::of(&path), Some(Format::Sheet(_))) && path.is_file() {
                    sheets.push(path);
                }
            }
        }
        sheets
    }
}
