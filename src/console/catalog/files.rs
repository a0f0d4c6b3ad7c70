//! The files of a published catalog, and edits to that set.

use itertools::Itertools;
use toml_edit::DocumentMut;

use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::grpc::client::{self, as_message};
use crate::rules::quoted;
use crate::rules::stops::Switch;
use crate::v1::{self, CatalogFile};

const SWITCHES: &str = "switches";

/// There are none before the first version, nor for one that the first release published.
pub async fn of_version(visit: &Visit, version: i64) -> Result<Vec<CatalogFile>, Problem> {
    if version == 0 {
        return Ok(Vec::new());
    }
    let parts = match visit.api.admin().get_catalog_files(v1::GetCatalogFilesRequest { version }).await {
        Err(status) if as_message(&status).reason == "NO_FILES" => return Ok(Vec::new()),
        reply => reply?.into_inner(),
    };
    let (_, files) = client::join_catalog_files(parts).await?;
    Ok(files.into_iter().map(|file| CatalogFile { name: file.name, content: file.bytes }).collect())
}

pub fn without_folder(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// A browser does not say which folder a file came from. So it replaces the one file of its name, wherever that is.
pub fn put(files: &mut Vec<CatalogFile>, new: CatalogFile) -> Result<(), Problem> {
    let has_name = |file: &&mut CatalogFile| without_folder(&file.name).to_lowercase() == new.name.to_lowercase();
    let Ok(replaced) = files.iter_mut().filter(has_name).at_most_one() else {
        let name = quoted(&new.name);
        return Err(Problem::invalid(format!("Several of the catalog's files are called {name}. Rename all but one.")));
    };
    match replaced {
        Some(file) => file.content = new.content,
        None => files.push(new),
    }
    Ok(())
}

/// Sets it in the file that has the switches, which keeps its comments. If none has, they get a file of their own.
pub fn with_switch(mut files: Vec<CatalogFile>, switch: Switch, on: bool) -> Result<Vec<CatalogFile>, Problem> {
    if files.is_empty() {
        return Err(Problem::not_found("The server does not have the live catalog's files. Publish them first."));
    }
    for file in files.iter_mut().filter(|file| file.name.to_lowercase().ends_with(".toml")) {
        let Ok(mut document) = crate::catalog::text_of(&file.content).0.parse::<DocumentMut>() else { continue };
        if let Some(switches) = document.get_mut(SWITCHES).filter(|switches| switches.is_table_like()) {
            switches[switch.key()] = toml_edit::value(on);
            file.content = document.to_string().into_bytes();
            return Ok(files);
        }
    }
    let content = format!("[{SWITCHES}]\n{} = {on}\n", switch.key()).into_bytes();
    files.push(CatalogFile { name: format!("{SWITCHES}.toml"), content });
    Ok(files)
}
