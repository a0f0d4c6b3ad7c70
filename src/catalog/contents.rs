//! Turning the bytes of a catalog's files into texts and sheets.

use std::path::Path;

use super::findings::{Findings, Section};
use super::sheets::{ID_COLUMN, SectionSheet, sort_into_sections};
use crate::rules::catalog::Source;
use crate::sheet::{self, Unreadable};

pub const MAX_CATALOG_BYTES: usize = 32 << 20;
/// Of one workbook.
const MAX_UNPACKED_BYTES: usize = 256 << 20;
/// Of all sheets.
const MAX_CELLS: usize = 4_000_000;
const MAX_CELL_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Toml,
    Ini,
    Sheet(sheet::Format),
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "toml" => Some(Self::Toml),
            "ini" => Some(Self::Ini),
            _ => sheet::Format::of(path).map(Self::Sheet),
        }
    }
}

pub(super) struct TextFile<'a> {
    pub name: &'a str,
    /// Its lines end in `\n`.
    pub text: String,
}

/// The files that could be read.
#[derive(Default)]
pub(super) struct Contents<'a> {
    pub toml: Vec<TextFile<'a>>,
    pub ini: Vec<TextFile<'a>>,
    pub sheets: Vec<SectionSheet>,
}

/// The text, and whether some bytes were not UTF-8.
pub fn text_of(bytes: &[u8]) -> (String, bool) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (text.replace("\r\n", "\n").replace('\r', "\n"), is_malformed)
}

pub(super) fn decode<'a>(sources: &'a [Source], findings: &Findings) -> Contents<'a> {
    let (mut contents, mut total_bytes) = (Contents::default(), 0);
    for source in sources {
        let file = findings.in_file(&source.name);
        total_bytes += source.bytes.len();
        if total_bytes > MAX_CATALOG_BYTES {
            file.error(format!("the catalog is larger than the limit of {} MiB", MAX_CATALOG_BYTES >> 20));
            return Contents::default();
        }
        if let Err(Unreadable { row, problem }) = contents.add(source, findings) {
            file.on_line(row).error(problem);
            file.mark_incomplete(Section::Any);
        }
        let sheets = || contents.sheets.iter().map(|it| &it.sheet);
        if sheets().map(sheet::Sheet::cell_count).sum::<usize>() > MAX_CELLS
            || sheets().map(sheet::Sheet::text_bytes).sum::<usize>() > MAX_CELL_BYTES
        {
            file.error(format!(
                "the sheets pass the limit of {MAX_CELLS} cells or {} MiB of text",
                MAX_CELL_BYTES >> 20
            ));
            return Contents::default();
        }
    }
    contents
}

impl<'a> Contents<'a> {
    fn add(&mut self, Source { name, bytes }: &'a Source, findings: &Findings) -> Result<(), Unreadable> {
        let unknown = || Unreadable::new(0, "a catalog file's name must end in .toml, .ini, .csv, .tsv or .xlsx");
        let format = Format::of(Path::new(name)).ok_or_else(unknown)?;
        if let Format::Sheet(format) = format {
            let sheets = sheet::read(bytes, format, ID_COLUMN, MAX_UNPACKED_BYTES)?;
            self.sheets.extend(sort_into_sections(name, sheets, findings));
            return Ok(());
        }
        let (text, is_malformed) = text_of(bytes);
        let line_of = |mark| 1 + text.chars().take_while(|c| *c != mark).filter(|c| *c == '\n').count();
        if text.contains('\0') {
            let problem = "this holds NUL bytes; save it as UTF-8, or as UTF-16 with a byte-order mark";
            return Err(Unreadable::new(line_of('\0'), problem));
        }
        if format == Format::Ini {
            // An ini file is mostly other people's settings, where stray bytes do no harm.
            self.ini.push(TextFile { name, text });
        } else if is_malformed {
            return Err(Unreadable::new(
                line_of(char::REPLACEMENT_CHARACTER),
                "this is not UTF-8; save the file as UTF-8",
            ));
        } else {
            self.toml.push(TextFile { name, text });
        }
        Ok(())
    }
}
