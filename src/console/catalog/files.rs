//! The files of a published catalog, and edits to that set.

use itertools::Itertools;
use toml_edit::DocumentMut;

use crate::calling::{self, as_message};
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::rules::quoted;
use crate::rules::stops::Switch;
use crate::v1::{self, CatalogFile};

pub const SWITCHES: &str = "switches";

/// There are none before the first version, nor for one that the first release published.
pub async fn of_version(visit: &Visit, version: i64) -> Result<Vec<CatalogFile>, Problem> {
    if version == 0 {
        return Ok(Vec::new());
    }
    let parts = match visit.api.admin().get_catalog_files(v1::GetCatalogFilesRequest { version }).await {
        Err(status) if as_message(&status).reason == "NO_FILES" => return Ok(Vec::new()),
        reply => reply?.into_inner(),
    };
    let files = calling::join_catalog_files(parts).await?.files;
    Ok(files.into_iter().map(|file| CatalogFile { name: file.name, content: file.bytes }).collect())
}

pub fn without_folder(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// A browser saves a second download as `items (1).toml`.
fn without_copy_number(name: &str) -> Option<String> {
    let (stem, rest) = name.rsplit_once('(')?;
    let (number, extension) = rest.split_once(')')?;
    number.parse::<u32>().ok().map(|_| format!("{}{extension}", stem.trim_end()))
}

/// A browser does not say which folder a file came from. So it replaces the one file of its name, wherever that is.
/// Returns the name of that file, if there was one.
pub fn put(files: &mut Vec<CatalogFile>, new: CatalogFile) -> Result<Option<String>, Problem> {
    for name in [Some(new.name.clone()), without_copy_number(&new.name)].into_iter().flatten() {
        let has_name = |file: &&mut CatalogFile| without_folder(&file.name).to_lowercase() == name.to_lowercase();
        let several = |_| Problem::invalid(format!("Several of the catalog's files are called {}.", quoted(&name)));
        if let Some(file) = files.iter_mut().filter(has_name).at_most_one().map_err(several)? {
            file.content = new.content;
            return Ok(Some(file.name.clone()));
        }
    }
    files.push(new);
    Ok(None)
}

/// Sets it in the file that has the switches, which keeps its comments. If none has, they get a file of their own.
pub fn with_switch(mut files: Vec<CatalogFile>, switch: Switch, on: bool) -> Result<Vec<CatalogFile>, Problem> {
    if files.is_empty() {
        return Err(Problem::not_found("The server does not have the live catalog's files. Publish them first."));
    }
    for file in files.iter_mut().filter(|file| file.name.to_lowercase().ends_with(".toml")) {
        let Ok(mut document) = crate::catalog::text_of(&file.content).0.parse::<DocumentMut>() else { continue };
        if let Some(switches) = document.get_mut(SWITCHES).filter(|switches| switches.is_table_like()) {
            let mut value = toml_edit::Value::from(on);
            if let Some(before) = switches.get(switch.key()).and_then(toml_edit::Item::as_value) {
                *value.decor_mut() = before.decor().clone();
            }
            switches[switch.key()] = value.into();
            file.content = document.to_string().into_bytes();
            return Ok(files);
        }
    }
    let content = format!("[{SWITCHES}]\n{} = {on}\n", switch.key()).into_bytes();
    files.push(CatalogFile { name: format!("{SWITCHES}.toml"), content });
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_is_set_however_its_file_was_saved() {
        let utf_16 = Vec::from_iter("\u{feff}[switches]\n".encode_utf16().flat_map(u16::to_le_bytes));
        let cases: [(&[u8], &str); 5] = [
            (b"\xef\xbb\xbf[switches]\r\nmail = true # letters\r\n", "[switches]\nmail = false # letters\n"),
            (&utf_16, "[switches]\nmail = false\n"),
            (b"switches.mail = true\n", "switches.mail = false\n"),
            (b"switches = { mail = true }\n", "switches = { mail = false }\n"),
            (b"[mail]\ncapacity = 5\n", "[switches]\nmail = false\n"),
        ];
        for (content, expected) in cases {
            let files = vec![CatalogFile { name: "Game.TOML".into(), content: content.into() }];
            let Ok(mut files) = with_switch(files, Switch::Mail, false) else { panic!("{expected}") };
            assert_eq!(String::from_utf8(files.pop().unwrap().content).unwrap(), expected);
        }
    }
}
