//! The catalog files that a replica is started with.

use anyhow::{Context, bail};

use crate::catalog::{self, Files, Source};
use crate::engine::publishing::{Conditions, Direction, Judgement, Mode, Proposal};
use crate::engine::{Engine, Error};
use crate::rules::Mistake;
use crate::rules::catalog::Catalog;
use crate::rules::succession::IfMissing;

const LOGGED_CHANGES: usize = 20;

/// Who runs the replica.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunMode {
    Serve,
    /// A developer, who should not be stopped by the items of an old catalog, nor by an unfinished upgrade.
    Dev,
}

pub(crate) struct CheckedFiles {
    catalog: Catalog,
    files: Vec<Source>,
}

impl CheckedFiles {
    /// Warnings are logged, and errors returned.
    pub fn new(files: Files) -> anyhow::Result<Self> {
        let report = files.check();
        report.warnings_by_cause().iter().for_each(|warning| tracing::warn!("{warning}"));
        let errors = report.errors_by_cause().join("\n");
        let catalog = report.catalog.with_context(|| format!("the catalog has errors:\n{errors}"))?;
        Ok(Self { catalog, files: catalog::with_portable_names(files.sources) })
    }

    pub async fn publish(self, engine: &Engine, run_mode: RunMode) -> anyhow::Result<()> {
        let (missing, mode) = match run_mode {
            RunMode::Serve => (IfMissing::Refuse, Mode::AtStart),
            RunMode::Dev => (IfMissing::Retire, Mode::OnSave),
        };
        let (Self { catalog, files }, conditions) = (self, Conditions::default());
        let proposal = Proposal {
            catalog,
            files,
            missing,
            resets: &[],
            caller: "--catalog",
            reason: "",
            direction: Direction::Forward,
            mode,
            conditions,
        };
        let published = match engine.publish(proposal).await {
            // Finishing the upgrade takes a running replica, so this one starts.
            Err(Error::Mistake(mistake @ Mistake::UpgradeNotFinished(_))) => {
                tracing::error!("the live catalog stays, because {mistake}, and then publish or restart");
                return Ok(());
            }
            published => published.context("the catalog could not be published")?,
        };
        match published.judgement {
            Judgement::Superseded => tracing::warn!(
                published.version,
                "a replica has started with these files before, so the live catalog stays; to return to them, use `tallykeep catalog publish`"
            ),
            Judgement::Accepted { changes } if !changes.is_empty() => {
                // The first version is all changes.
                if published.version > 1 {
                    changes.iter().take(LOGGED_CHANGES).for_each(|change| tracing::info!(change));
                    if changes.len() > LOGGED_CHANGES {
                        tracing::info!("and more changes");
                    }
                }
                tracing::info!(published.version, "the catalog is live");
            }
            Judgement::Accepted { .. }
            | Judgement::Unchanged
            | Judgement::Previewed(_)
            | Judgement::Replayed { .. } => {
                tracing::info!(published.version, "the files are not new, so the live catalog stays")
            }
            Judgement::Rejected { problems } => {
                bail!(
                    "this catalog cannot follow the live one, version {}:\n{}",
                    published.version,
                    problems.join("\n")
                )
            }
        }
        Ok(())
    }
}
