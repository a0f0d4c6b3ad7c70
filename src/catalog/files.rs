//! Finding catalog files, and turning their bytes into text.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::MAX_DEPTH;
use super::findings::Findings;
use crate::rules::catalog::Source;

pub const MAX_CATALOG_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Toml,
    Ini,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "toml" => Some(Self::Toml),
            "ini" => Some(Self::Ini),
            _ => None,
        }
    }
}

/// The sample game, built in.
pub fn sample() -> Vec<Source> {
    macro_rules! built_in {
        ($($name:literal),*) => {
            vec![$(Source { name: $name.to_owned(), bytes: include_bytes!(concat!("../../config/catalog/", $name)).to_vec() }),*]
        };
    }
    built_in!("DefaultGame.ini", "economy.toml", "items.toml", "limits.toml")
}

/// Reads the files named and, in the folders named, every `.toml` and `.ini` that is not hidden.
pub fn read(paths: &[PathBuf]) -> io::Result<Vec<Source>> {
    let mut sources = Vec::new();
    for path in paths {
        let before = sources.len();
        collect(path, 0, &mut sources)?;
        if sources.len() == before {
            return Err(io::Error::other(format!("{}: holds no .toml or .ini file", path.display())));
        }
    }
    Ok(sources)
}

fn collect(path: &Path, depth: usize, sources: &mut Vec<Source>) -> io::Result<()> {
    let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    if depth > MAX_DEPTH {
        return Err(named(io::Error::other(format!("folders are nested more than {MAX_DEPTH} deep"))));
    }
    if !path.is_dir() {
        // One byte past the limit is enough for the check to refuse it.
        let allowance = (MAX_CATALOG_BYTES + 1).saturating_sub(sources.iter().map(|it| it.bytes.len()).sum());
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(allowance as u64).read_to_end(&mut bytes))
            .map_err(named)?;
        sources.push(Source { name: path.display().to_string(), bytes });
        return Ok(());
    }
    let children = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut children: Vec<PathBuf> = children.map_err(named)?;
    children.retain(|child| !child.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    children.retain(|child| child.is_dir() || Format::of(child).is_some());
    children.sort();
    children.iter().try_for_each(|child| collect(child, depth + 1, sources))
}

pub(super) struct TextFile<'a> {
    pub name: &'a str,
    pub format: Format,
    /// Its lines end in `\n`.
    pub text: String,
}

/// The files that can be read as text.
pub(super) fn decode<'a>(sources: &'a [Source], findings: &Findings) -> Vec<TextFile<'a>> {
    let (mut texts, mut total_bytes) = (Vec::new(), 0);
    for Source { name, bytes } in sources {
        total_bytes += bytes.len();
        if total_bytes > MAX_CATALOG_BYTES {
            findings
                .at(name, 0)
                .error(format!("the catalog is larger than the limit of {} MiB", MAX_CATALOG_BYTES >> 20));
            return Vec::new();
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let at = |mark| findings.at(name, 1 + text.chars().take_while(|c| *c != mark).filter(|c| *c == '\n').count());
        match Format::of(Path::new(name)) {
            None => findings.at(name, 0).error("a catalog file's name must end in .toml or .ini"),
            Some(_) if text.contains('\0') => {
                at('\0').error("this holds NUL bytes; save it as UTF-8, or as UTF-16 with a byte-order mark")
            }
            // An ini file is mostly other people's settings, where stray bytes do no harm.
            Some(Format::Toml) if malformed => {
                at(char::REPLACEMENT_CHARACTER).error("this is not UTF-8; save the file as UTF-8")
            }
            Some(format) => texts.push(TextFile { name, format, text }),
        }
    }
    texts
}
