//! The file in which `tallykeep feed` keeps its place.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::invisible::trimmed;

/// Empty if there is no such file yet.
pub fn read(path: &Path) -> io::Result<String> {
    match fs::read(path) {
        Ok(bytes) => Ok(trimmed(&encoding_rs::UTF_8.decode(&bytes).0).to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

/// A crash leaves the old cursor or the new, and never a part of one.
pub fn write(path: &Path, cursor: &str) -> io::Result<()> {
    let next = path.with_added_extension("next");
    let mut file = File::create(&next)?;
    writeln!(file, "{cursor}")?;
    file.sync_data()?;
    fs::rename(next, path)
}
