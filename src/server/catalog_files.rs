//! The catalog files that a replica is started with.

use anyhow::{Context, bail};

use crate::catalog::{self, Severity, Source};
use crate::engine::Engine;
use crate::engine::publishing::{Judgement, Mode, Proposal};
use crate::rules::catalog::Catalog;
use crate::rules::succession::IfMissing;

const LOGGED_CHANGES: usize = 20;

/// The catalog in `sources`. Its warnings are logged, and its errors returned.
pub(crate) fn checked(sources: &[Source]) -> anyhow::Result<Catalog> {
    let report = catalog::check(sources);
    let (errors, others): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|finding| finding.severity == Severity::Error);
    others.iter().for_each(|finding| tracing::warn!("{finding}"));
    report.catalog.with_context(|| {
        format!("the catalog has errors:\n{}", Vec::from_iter(errors.iter().map(ToString::to_string)).join("\n"))
    })
}

pub(crate) async fn publish_files(engine: &Engine, catalog: Catalog, missing: IfMissing) -> anyhow::Result<()> {
    let proposal = Proposal { catalog, missing, resets: &[], caller: "--catalog", reason: "", mode: Mode::Files };
    let published = engine.publish(proposal).await.context("the catalog could not be published")?;
    match published.judgement {
        Judgement::Accepted { changes } if changes.is_empty() => {
            tracing::info!(published.version, "the files are not new, so the live catalog stays")
        }
        Judgement::Accepted { changes } => {
            // The first version is all changes.
            if published.version > 1 {
                changes.iter().take(LOGGED_CHANGES).for_each(|change| tracing::info!(change));
            }
            tracing::info!(published.version, changes = changes.len(), "the catalog is live");
        }
        Judgement::Rejected { problems } => {
            bail!("this catalog cannot follow the live one, version {}:\n{}", published.version, problems.join("\n"))
        }
    }
    Ok(())
}
