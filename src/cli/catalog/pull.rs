//! `tallykeep catalog pull`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::calling;
use crate::catalog::{self, Source};
use crate::cli::output::{joined, say};
use crate::cli::remote::Remote;
use crate::v1::{self, admin_service_client::AdminServiceClient};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write them into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The version, from `catalog history` [default: the live one]
    #[arg(long)]
    version: Option<i64>,
    /// Replace files that differ
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (version, files) = fetch(&args.remote, args.version).await?;
    let path_of = |file: &Source| args.folder.join(&file.name);
    let differing = files.iter().filter(|file| fs::read(path_of(file)).is_ok_and(|there| there != file.bytes));
    let differing = joined(differing.map(|file| path_of(file).display().to_string()));
    ensure!(
        differing.is_empty() || args.overwrite,
        "these files differ from version {version}'s, so nothing was written; pass --overwrite to replace them: {differing}"
    );
    for file in &files {
        write(&path_of(file), &file.bytes).with_context(|| path_of(file).display().to_string())?;
    }
    // A folder of sheets alone cannot be read, and has nothing that would be published unasked.
    let in_folder = catalog::read(std::slice::from_ref(&args.folder)).unwrap_or_default().sources;
    let is_at = |file: &Source, found: &Source| path_of(file) == Path::new(&found.name);
    for other in in_folder.iter().filter(|found| !files.iter().any(|file| is_at(file, found))) {
        say(format!("{} is no part of version {version}, and would be published with it.", other.name))?;
    }
    // Sheets that were named on the command line must be named again.
    let unnamed = files.iter().filter(|file| !in_folder.iter().any(|found| is_at(file, found))).map(path_of);
    let paths = (!in_folder.is_empty()).then(|| args.folder.clone()).into_iter().chain(unnamed);
    let paths = Vec::from_iter(paths.map(|path| path.display().to_string())).join(" ");
    let folder = args.folder.display();
    say(format!("Wrote the {} file(s) of version {version} into {folder}.", files.len()))?;
    if args.version.is_none() {
        say(format!("After your edit:\n  tallykeep catalog publish {paths} --expected-version {version}"))?;
    }
    Ok(())
}

/// The version, and its files. With none given, the live one.
pub async fn fetch(remote: &Remote, version: Option<i64>) -> anyhow::Result<(i64, Vec<Source>)> {
    let request = v1::GetCatalogFilesRequest { version: version.unwrap_or(0) };
    let parts = AdminServiceClient::new(remote.connect().await?).get_catalog_files(request).await?.into_inner();
    let calling::CatalogFiles { version, files } = calling::join_catalog_files(parts).await?;
    // Whatever the server sends, nothing is written outside the folder.
    Ok((version, catalog::with_portable_names(files)))
}

fn write(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}
