//! The one write path: decide a batch, write it, and reply.
//!
//! There are two ways to make sure that a batch was decided on what is so. The write checks its premises, or the batch
//! locks its accounts before it loads them. The first takes one round trip and may come to nothing. The second takes five.
//! A batch that spans shards takes the second way.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::Shared;
use super::batch::{Batch, Progress};
use super::job::{Job, accounts_of};
use crate::rules::decide::Verdict;
use crate::rules::state::State;
use crate::store::{self, Connection, Premises, Shard};

/// Long enough for another replica's batch to commit, and short enough not to be noticed much.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

/// A lane's means of committing.
pub(super) struct Committer {
    pub shared: Arc<Shared>,
    pub connection: Connection,
    /// Where heavy jobs go. `None` in the slow lane itself.
    slow_lane: Option<mpsc::Sender<Job>>,
}

impl Committer {
    pub fn of_light_jobs(shared: &Arc<Shared>, slow_lane: &mpsc::Sender<Job>) -> Self {
        let connection = shared.store.impatient_connection(LOCK_TIMEOUT);
        Self { shared: Arc::clone(shared), connection, slow_lane: Some(slow_lane.clone()) }
    }

    pub fn of_heavy_jobs(shared: &Arc<Shared>) -> Self {
        Self { shared: Arc::clone(shared), connection: shared.store.patient_connection(), slow_lane: None }
    }

    /// Decides on what is remembered, loads what is not, and writes if nothing has changed meanwhile. Returns whether it did.
    /// It then answers the jobs that it has decided. If not, they are left for [`Self::run_with_locks`].
    pub async fn run_without_locks(&mut self, shard: &Shard, jobs: &mut Vec<Job>) -> bool {
        let remembered = self.shared.memory.take(&accounts_of(jobs));
        let mut batch = Batch::new(jobs, &self.shared, remembered, self.slow_lane.is_none());
        let Ok(Some(premises)) = decide_without_locks(&mut batch, &mut self.connection).await else { return false };
        let decided = batch.finish();
        if decided.missing_catalog.is_some() {
            return false;
        }
        match self.connection.commit_if(shard, &premises, &decided.commit).await {
            Ok(true) => {
                metrics::counter!("tallykeep_batches_total", "by" => if decided.has_loaded { "loading" } else { "memory" })
                    .increment(1);
                self.answer(jobs, decided.progress);
                self.shared.memory.keep(decided.state);
                true
            }
            Err(error) if error.leaves_commit_in_doubt() => {
                for (job, progress) in jobs.iter_mut().zip(decided.progress) {
                    if matches!(progress, Progress::Decided(Verdict::Allowed(_))) {
                        job.may_have_been_written(error.clone());
                    }
                }
                false
            }
            not_written => {
                // Mostly the journal's constraint, which has caught a retry.
                if let Err(error) = not_written {
                    tracing::info!(%error, "a write without locks failed, so its batch is decided again");
                }
                metrics::counter!("tallykeep_conflicts_total").increment(1);
                false
            }
        }
    }

    /// Runs one transaction, and answers the jobs that it decides. The others stay in `jobs`, as all do on an error.
    pub async fn run_with_locks(&mut self, jobs: &mut Vec<Job>, lock_timeout: Duration) -> store::Result<()> {
        jobs.retain(|job| !job.is_abandoned());
        if jobs.is_empty() {
            return Ok(());
        }
        let mut batch = Batch::new(jobs, &self.shared, State::default(), self.slow_lane.is_none());
        let accounts = accounts_of(jobs);
        let mut transaction = self.connection.begin(Some(lock_timeout)).await?;
        let written = async {
            transaction.lock(&accounts).await?;
            batch.open(&mut transaction).await?;
            batch.decide_all(&mut transaction).await?;
            let decided = batch.finish();
            transaction.write(&decided.commit).await?;
            Ok::<_, store::Error>(decided)
        };
        let written = written.await;
        let decided = transaction.end(written).await?;
        self.connection.confirm(&decided.commit, &accounts).await?;

        metrics::counter!("tallykeep_batches_total", "by" => "locking").increment(1);
        self.answer(jobs, decided.progress);
        self.shared.memory.keep(decided.state);
        if let Some(id) = decided.missing_catalog {
            self.shared.catalogs.live(id, &mut self.connection).await?;
        }
        Ok(())
    }

    /// After a commit. Leaves the jobs that must be tried again.
    fn answer(&self, jobs: &mut Vec<Job>, progress: Vec<Progress>) {
        metrics::histogram!("tallykeep_batch_size").record(jobs.len() as f64);
        let mut written = Vec::with_capacity(jobs.len());
        for (job, progress) in std::mem::take(jobs).into_iter().zip(progress) {
            match (progress, &self.slow_lane) {
                (Progress::Decided(verdict), _) => {
                    let verdict = job.own_view_of(verdict);
                    if let Verdict::Allowed(entries) = &verdict {
                        written.extend(entries.iter().map(|entry| entry.account.clone()));
                    }
                    job.answer(verdict);
                }
                (Progress::WantsAccounts(more), _) => jobs.extend(job.with_accounts(more, self.shared.layout())),
                (Progress::TooHeavy, Some(slow_lane)) => job.join(slow_lane),
                (Progress::Undecided | Progress::TooHeavy, _) => jobs.push(job),
            }
        }
        self.shared.hub.changed(written);
    }
}

/// `None` if an account is new. It has no row that a write could check, and only a lock makes one.
async fn decide_without_locks(batch: &mut Batch<'_>, connection: &mut Connection) -> store::Result<Option<Premises>> {
    batch.assume_request_ids_unused();
    let circumstances = batch.open(connection).await?;
    if batch.state().accounts.values().any(|account| account.head.sequence == 0) {
        return Ok(None);
    }
    let mut premises = Premises::of(batch.state(), circumstances);
    batch.decide_all(connection).await?;
    premises.add_unused_requests(batch.state());
    Ok(Some(premises))
}
