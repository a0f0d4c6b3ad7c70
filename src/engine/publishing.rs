//! Publishing a catalog, and reading those that were published.

use std::sync::Arc;

use super::catalog_cache::Cached;
use super::startup_digests::StartupDigests;
use super::{Engine, Result, aside};
use crate::rules::catalog::{Catalog, CatalogId, Source};
use crate::rules::catalog_diff::{Excerpt, Repeats, differences};
use crate::rules::economy::StaffAction;
use crate::rules::request::Fingerprint;
use crate::rules::succession::{IfMissing, next_catalog};
use crate::rules::{Mistake, RequestId, Tag};
use crate::store::Connection;
use crate::store::catalog_files::Seen;
use crate::store::catalogs::{Publication, StoredCatalog, Version};
use crate::store::publish_requests::PublishRecord;

pub struct Proposal<'a> {
    pub catalog: Catalog,
    /// What `catalog` was made from, under names that differ. Empty if that is not known.
    pub files: Vec<Source>,
    pub missing: IfMissing,
    pub resets: &'a [Tag],
    pub caller: &'a str,
    pub reason: &'a str,
    pub direction: Direction,
    pub mode: Mode,
    pub conditions: Conditions,
}

/// Whether the catalog is new or an earlier version. The staff log tells them apart.
#[derive(Clone, Copy)]
pub enum Direction {
    Forward,
    Rollback,
}

#[derive(Default)]
pub struct Conditions {
    /// The version that must be live.
    pub expected_version: Option<i64>,
    /// What makes a retry safe.
    pub request: Option<(RequestId, Fingerprint)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Only list the changes, from this line on.
    Preview {
        repeats: Repeats,
        first_line: usize,
    },
    Publish,
    /// Publish unless any replica has ever started with these files. So no restart undoes a live
    /// change, even while replicas with older and newer files take turns.
    AtStart,
    /// Publish unless these were the last files seen, so that a developer can undo an edit.
    OnSave,
}

pub struct Published {
    /// The version that is live now, or 0 if none is. In a replay, that of the first reply.
    pub version: i64,
    pub judgement: Judgement,
}

pub enum Judgement {
    Accepted {
        changes: Vec<String>,
    },
    Previewed(Excerpt),
    /// This request id was accepted before.
    Replayed {
        changes: Vec<String>,
    },
    /// These are the files that a replica last started with.
    Unchanged,
    /// A replica started with these files before, and another with other files since.
    Superseded,
    /// The catalog cannot follow the live one.
    Rejected {
        problems: Vec<String>,
    },
}

/// The live version, or 0 and [`CatalogId::EMPTY`].
#[derive(Clone, Copy, PartialEq)]
struct Live {
    version: i64,
    id: CatalogId,
}

/// What publishing would do to one live catalog.
struct Plan {
    changes: Vec<String>,
    /// `None` if nothing changes.
    next: Option<(Arc<Catalog>, StoredCatalog)>,
}

impl Engine {
    /// Up to `limit` versions, from `newest` down.
    pub async fn catalog_versions(&self, newest: i64, limit: usize) -> Result<Vec<Version>> {
        Ok(self.pool.get().await?.catalog_versions(newest, limit).await?)
    }

    /// `None` before the first catalog is published.
    pub async fn live_version(&self) -> Result<Option<i64>> {
        Ok(self.pool.get().await?.live_version().await?.map(|live| live.version))
    }

    pub async fn published_version(&self, version: i64) -> Result<Version> {
        let found = self.catalog_versions(version, 1).await?.pop().filter(|found| found.version == version);
        Ok(found.ok_or_else(|| Mistake::unknown("catalog version", &version))?)
    }

    /// How a version differs from the one before it.
    pub async fn catalog_changes(&self, version: i64) -> Result<Vec<String>> {
        let new = self.catalog(self.published_version(version).await?.id).await?;
        let before = self.catalog_versions(version - 1, 1).await?.pop();
        let old = self.catalog(before.map_or(CatalogId::EMPTY, |before| before.id)).await?;
        Ok(aside::compute(new.items.len(), || differences(&old, &new, Repeats::Grouped)).await)
    }

    /// There are none for a version that the first release published.
    pub async fn catalog_files(&self, version: i64) -> Result<Vec<Source>> {
        Ok(self.pool.get().await?.catalog_files(version).await?)
    }

    pub async fn publish(&self, proposal: Proposal<'_>) -> Result<Published> {
        aside::throughout(async { self.publish_on(&mut *self.pool.get().await?, &proposal).await }).await
    }

    /// The long work is done with no lock, and done again if somebody else publishes meanwhile.
    async fn publish_on(&self, connection: &mut Connection, proposal: &Proposal<'_>) -> Result<Published> {
        let digests = match proposal.mode {
            Mode::AtStart | Mode::OnSave => {
                Some(StartupDigests::of(connection, &proposal.files, &proposal.catalog).await?)
            }
            Mode::Preview { .. } | Mode::Publish => None,
        };
        let digests = digests.as_ref();
        loop {
            let live = live(connection).await?;
            if let Some(published) = already_settled(connection, proposal, digests, live).await? {
                if let (Judgement::Unchanged, Some(digests)) = (&published.judgement, digests)
                    && digests.has_new_bytes()
                {
                    self.adopt_files(connection, proposal, digests, live).await?;
                }
                return Ok(published);
            }
            let answer = |judgement| Ok(Published { version: live.version, judgement });
            let live_catalog = self.shared.catalogs.live(live.id, connection).await?;
            let now_millis = self.now_millis().await?;
            let next = next_catalog(
                &live_catalog,
                proposal.catalog.clone(),
                live.version + 1,
                proposal.missing,
                proposal.resets,
                now_millis,
            );
            let next = match next {
                Ok(next) => next,
                Err(problems) => return answer(Judgement::Rejected { problems }),
            };
            if let Some(novelty) = next.novelty() {
                self.require_finished_upgrade(&novelty).await?;
            }
            if let Mode::Preview { repeats, first_line } = proposal.mode {
                return answer(Judgement::Previewed(Excerpt::of(
                    differences(&live_catalog, &next, repeats),
                    first_line,
                )));
            }
            let plan = Plan::new(&live_catalog, next)?;
            let mut transaction = connection.begin(None).await?;
            let written = self.write_plan(&mut transaction, proposal, digests, live, plan).await;
            if let Some(published) = transaction.end(written).await? {
                return Ok(published);
            }
        }
    }

    /// For a replica's files that were known only by the catalog that they make, as the first release's are.
    /// Notes their bytes, and gives them to the live version if that has no files and is what they make.
    async fn adopt_files(
        &self,
        connection: &mut Connection,
        proposal: &Proposal<'_>,
        digests: &StartupDigests,
        live: Live,
    ) -> Result<()> {
        let live_catalog = self.shared.catalogs.live(live.id, connection).await?;
        // The time matters only to a catalog that differs.
        let made = next_catalog(&live_catalog, proposal.catalog.clone(), live.version, proposal.missing, &[], 0);
        let make_the_live_one = made.is_ok_and(|made| made == *live_catalog);
        let mut transaction = connection.begin(None).await?;
        let adopted = async {
            transaction.lock_service().await?;
            if make_the_live_one && transaction.catalog_files(live.version).await?.is_empty() {
                transaction.save_catalog_files(live.version, &proposal.files).await?;
            }
            transaction.note_startup_files(&digests.all()).await
        }
        .await;
        Ok(transaction.end(adopted).await?)
    }

    /// `None` if the plan was made for a catalog that is no longer live.
    async fn write_plan(
        &self,
        transaction: &mut Connection,
        proposal: &Proposal<'_>,
        digests: Option<&StartupDigests>,
        planned_on: Live,
        Plan { changes, next }: Plan,
    ) -> Result<Option<Published>> {
        transaction.lock_service().await?;
        if live(transaction).await? != planned_on {
            return Ok(None);
        }
        if let Some(published) = already_settled(transaction, proposal, digests, planned_on).await? {
            return Ok(Some(published));
        }
        let mut version = planned_on.version;
        if let Some((catalog, stored)) = next {
            version = catalog.version;
            let id = CatalogId(rand::random_range(1..=i64::MAX));
            let Proposal { caller, reason, .. } = proposal;
            let time_millis = transaction.now_millis().await?;
            transaction.publish(Publication { id, catalog: &stored, time_millis, caller, reason }).await?;
            let operation = match proposal.direction {
                Direction::Forward => "publish_catalog",
                Direction::Rollback => "rollback_catalog",
            };
            let details = format!("version {version}: {}", changes.join("; "));
            let action = StaffAction::of_game(time_millis, caller, operation, details, reason);
            transaction.log_staff_action(action).await?;
            self.shared.catalogs.add_unpublished(Cached { id, catalog, stored_bytes: stored.bytes() });
        }
        // Files that change nothing may still have new comments, which `catalog pull` should give back.
        if !proposal.files.is_empty() {
            transaction.save_catalog_files(version, &proposal.files).await?;
        }
        if let Some(digests) = digests {
            transaction.note_startup_files(&digests.all()).await?;
        }
        if let Some((id, fingerprint)) = &proposal.conditions.request {
            let record = PublishRecord { fingerprint: *fingerprint, version, changes: changes.clone() };
            transaction.save_publish_record(id, &record).await?;
        }
        Ok(Some(Published { version, judgement: Judgement::Accepted { changes } }))
    }
}

impl Plan {
    fn new(live: &Catalog, next: Catalog) -> Result<Self> {
        let renumbered = Catalog { version: live.version, ..next };
        if renumbered == *live {
            return Ok(Self { changes: Vec::new(), next: None });
        }
        let next = Catalog { version: live.version + 1, ..renumbered };
        let stored = StoredCatalog::of(&next)?;
        let changes = Excerpt::of(differences(live, &next, Repeats::Grouped), 0).lines;
        Ok(Self { changes, next: Some((Arc::new(next), stored)) })
    }
}

async fn live(connection: &mut Connection) -> Result<Live> {
    Ok(match connection.live_version().await? {
        Some(Version { version, id, .. }) => Live { version, id },
        None => Live { version: 0, id: CatalogId::EMPTY },
    })
}

/// The answer, if it follows from what was published before, whatever the proposal's catalog holds.
async fn already_settled(
    connection: &mut Connection,
    proposal: &Proposal<'_>,
    digests: Option<&StartupDigests>,
    live: Live,
) -> Result<Option<Published>> {
    if let Some((id, fingerprint)) = &proposal.conditions.request
        && let Some(record) = connection.publish_record(id).await?
    {
        if record.fingerprint != *fingerprint {
            return Err(Mistake::RequestIdReused(id.clone()).into());
        }
        return Ok(Some(Published {
            version: record.version,
            judgement: Judgement::Replayed { changes: record.changes },
        }));
    }
    let seen = match digests {
        Some(digests) => connection.startup_files_seen(&digests.all()).await?,
        None => Seen::Never,
    };
    let judgement = match (seen, proposal.conditions.expected_version) {
        (Seen::Last, _) => Judgement::Unchanged,
        (Seen::Earlier, _) if proposal.mode == Mode::AtStart => Judgement::Superseded,
        (_, Some(expected)) if expected != live.version => {
            let live = live.version;
            let problem =
                format!("version {live} is live, not the expected {expected}; pull it, and make your edit there");
            Judgement::Rejected { problems: vec![problem] }
        }
        _ => return Ok(None),
    };
    Ok(Some(Published { version: live.version, judgement }))
}
