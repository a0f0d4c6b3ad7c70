//! `tallykeep init`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail};

use super::output::say;
use crate::catalog;

#[derive(clap::Args)]
pub struct Args {
    /// Where to make the folder config/
    #[arg(default_value = ".")]
    directory: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let config = args.directory.join("config");
    let (settings, folder) = (config.join("tallykeep.toml"), config.join("catalog"));
    let mut files = vec![(settings.clone(), include_bytes!("../../config/tallykeep.toml").to_vec())];
    files.push((config.join("catalog.schema.json"), catalog::SCHEMA.into()));
    files.extend(catalog::sample().into_iter().map(|source| (folder.join(source.name), source.bytes)));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        bail!("{} already exists, so nothing was written", path.display());
    }
    fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
    for (path, bytes) in &files {
        fs::write(path, bytes).with_context(|| path.display().to_string())?;
    }
    say(format!("Wrote {} and the sample game in {}. Next:\n", settings.display(), folder.display()))?;
    let next = if cfg!(feature = "server") { "dev --catalog" } else { "catalog check" };
    Ok(say(format!("  tallykeep {next} {}", folder.display()))?)
}
