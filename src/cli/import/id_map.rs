//! `--id-map`: which item each `external_id` has become.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::plan::{MappedItem, Plan};
use crate::cli::output::say;

pub struct IdMap {
    path: PathBuf,
    /// Where it is written first, so that a kill leaves no half of a map under its name.
    unfinished: PathBuf,
}

impl IdMap {
    /// Finds out before the import that the map can be written.
    pub fn prepare(path: &Path, inputs: &[&PathBuf]) -> anyhow::Result<Self> {
        let is_same =
            |input: &&PathBuf| input.canonicalize().is_ok_and(|input| path.canonicalize().is_ok_and(|it| it == input));
        ensure!(!inputs.iter().any(is_same), "--id-map would replace {}, which is being imported", path.display());
        ensure!(!path.exists() || path.is_file(), "--id-map must be a file, and {} is not", path.display());
        let unfinished = path.with_added_extension("unfinished");
        File::create(&unfinished)
            .and_then(|_| fs::remove_file(&unfinished))
            .with_context(|| path.display().to_string())?;
        Ok(Self { path: path.to_owned(), unfinished })
    }

    /// It has the items of every part that is in. One that had expired by then has an empty `item_id`.
    pub fn write(&self, plans: &[Plan]) -> anyhow::Result<()> {
        let rows =
            self.write_rows(plans).with_context(|| format!("{}; run this again to write it", self.path.display()))?;
        Ok(say(format!("Wrote {rows} id(s) to {}.", self.path.display()))?)
    }

    fn write_rows(&self, plans: &[Plan]) -> anyhow::Result<usize> {
        let mut writer = csv::Writer::from_path(&self.unfinished)?;
        writer.write_record(["external_id", "item_id"])?;
        let mut rows = 0;
        for part in plans.iter().flat_map(|plan| &plan.parts) {
            let Some(first_item) = part.first_item else { continue };
            for (index, MappedItem { external_id, deadline_millis }) in part.items.iter().enumerate() {
                if external_id.is_empty() {
                    continue;
                }
                let had_expired =
                    deadline_millis.is_some_and(|deadline_millis| deadline_millis <= first_item.time_millis());
                let id = if had_expired { String::new() } else { first_item.plus(index).to_string() };
                writer.write_record([external_id.as_str(), &id])?;
                rows += 1;
            }
        }
        writer.into_inner()?.sync_all()?;
        fs::rename(&self.unfinished, &self.path)?;
        Ok(rows)
    }
}
