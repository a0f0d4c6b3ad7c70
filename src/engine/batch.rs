//! The one write path: lock, load, decide, write, commit, reply, once for a whole batch.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::Shared;
use super::job::{Job, accounts_of};
use super::rounds::{MAX_ROUNDS, extra_needs, too_many_rounds};
use crate::rules::AccountId;
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::decide::{Verdict, decide};
use crate::rules::state::{Need, State};
use crate::rules::weight::HEAVY;
use crate::store::{self, Commit, Connection};

/// Long enough for another replica's batch to commit, and short enough not to be noticed much.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_millis(250);
/// Once a batch has made this many changes, its other requests wait for the next.
const MAX_CHANGES: usize = 20_000;

/// How far one transaction got with a job.
#[derive(Clone)]
enum Progress {
    Undecided,
    Decided(Verdict),
    /// Its rules asked for these accounts, which the job has not locked. Locking them now would be
    /// out of order and could deadlock, so the job starts again in the next transaction.
    WantsLocks(Vec<AccountId>),
    /// It would hold up the rest of the batch, and goes to the slow lane.
    TooHeavy,
}

/// What a batch has decided.
struct Decisions {
    /// For each job, in order.
    progress: Vec<Progress>,
    /// A live catalog that this replica has yet to fetch, which it does not do while it holds locks.
    missing_catalog: Option<CatalogId>,
}

/// A lane's means of committing.
pub(super) struct Committer {
    shared: Arc<Shared>,
    pub connection: Connection,
    /// Where heavy jobs go. `None` in the slow lane itself.
    slow_lane: Option<mpsc::Sender<Job>>,
}

impl Committer {
    pub fn of_light_jobs(shared: &Arc<Shared>, slow_lane: &mpsc::Sender<Job>) -> Self {
        Self { shared: Arc::clone(shared), connection: shared.store.connection(), slow_lane: Some(slow_lane.clone()) }
    }

    pub fn of_heavy_jobs(shared: &Arc<Shared>) -> Self {
        Self { shared: Arc::clone(shared), connection: shared.store.patient_connection(), slow_lane: None }
    }

    /// Runs one transaction, and answers the jobs that it decides. The others stay in `jobs`, as all do on an error.
    pub async fn run(&mut self, jobs: &mut Vec<Job>, lock_timeout: Duration) -> store::Result<()> {
        // Under overload, the jobs that nobody waits for any more are the work to drop.
        jobs.retain(|job| !job.is_abandoned());
        if jobs.is_empty() {
            return Ok(());
        }
        metrics::histogram!("tallykeep_batch_size").record(jobs.len() as f64);
        let batch = Batch { jobs, shared: &self.shared, takes_heavy_jobs: self.slow_lane.is_none() };
        let mut transaction = self.connection.begin(Some(lock_timeout)).await?;
        let written = batch.write(&mut transaction).await;
        let (Decisions { progress, missing_catalog }, commit) = transaction.end(written).await?;

        self.shared.hub.committed(commit.entries.iter().map(|entry| &entry.account));
        for (job, progress) in std::mem::take(jobs).into_iter().zip(progress) {
            match (progress, &self.slow_lane) {
                (Progress::Decided(verdict), _) => job.answer(verdict),
                (Progress::WantsLocks(more), _) => jobs.extend(job.locking_also(more)),
                (Progress::TooHeavy, Some(slow_lane)) => job.join(slow_lane),
                (Progress::Undecided | Progress::TooHeavy, _) => jobs.push(job),
            }
        }
        if let Some(id) = missing_catalog {
            self.shared.catalogs.live(id, &mut self.connection).await?;
        }
        Ok(())
    }
}

struct Batch<'a> {
    jobs: &'a [Job],
    shared: &'a Shared,
    takes_heavy_jobs: bool,
}

impl Batch<'_> {
    async fn write(&self, transaction: &mut Connection) -> store::Result<(Decisions, Arc<Commit>)> {
        transaction.lock(&accounts_of(self.jobs)).await?;
        let mut state = State::default();
        let mut commit = Commit::default();
        let decisions = self.decide_all(transaction, &mut state, &mut commit).await?;
        let commit = Arc::new(Commit { turn: next_turn(&state), ..commit });
        transaction.write(&commit).await?;
        Ok((decisions, commit))
    }

    /// Decides each job on the state that those before it left. One that needs more loaded falls
    /// behind the others, which is fair: they were all in flight together.
    async fn decide_all(
        &self,
        transaction: &mut Connection,
        state: &mut State,
        commit: &mut Commit,
    ) -> store::Result<Decisions> {
        // The first round runs on nothing, to learn what to load, so any catalog will do for it.
        let mut catalog = self.shared.catalogs.latest();
        let progress = vec![Progress::Undecided; self.jobs.len()];
        let mut decisions = Decisions { progress, missing_catalog: None };
        let mut changes = 0;
        for round in 0..MAX_ROUNDS {
            let mut needs = Vec::new();
            for (job, progress) in self.jobs.iter().zip(&mut decisions.progress) {
                if !matches!(progress, Progress::Undecided) || changes >= MAX_CHANGES {
                    continue;
                }
                *progress = self.try_job(job, state, &catalog, round, &mut needs);
                if let Progress::Decided(Verdict::Allowed(entries)) = &*progress {
                    if state.upgrade_is_finished {
                        commit.books.get_or_insert_default().add(&job.request, entries, state);
                    }
                    for entry in entries {
                        state.apply(entry);
                        changes += entry.changes().count();
                        commit.entries.push(Arc::clone(entry));
                    }
                }
            }
            if needs.is_empty() || changes >= MAX_CHANGES {
                return Ok(decisions);
            }
            transaction.load(state, needs).await?;
            self.set_heavy_jobs_aside(state, &mut decisions.progress);
            if round == 0 {
                let Some(live) = self.shared.catalogs.cached_live(state.catalog) else {
                    return Ok(Decisions { missing_catalog: Some(state.catalog), ..decisions });
                };
                catalog = live;
            }
        }
        Err(too_many_rounds())
    }

    /// If the job stays undecided, what it waits for is added to `needs`.
    fn try_job(&self, job: &Job, state: &State, catalog: &Catalog, round: usize, needs: &mut Vec<Need>) -> Progress {
        let mut wanted = match decide(&job.request, state, catalog, Some(&job.seed)) {
            Ok(verdict) if !self.takes_heavy_jobs && writes_much(&verdict, catalog) => return Progress::TooHeavy,
            Ok(verdict) => return Progress::Decided(verdict),
            Err(wanted) => wanted,
        };
        // The state only ever holds accounts that are locked, so no rule can write to another.
        let unlocked = not_locked_by(job, &wanted);
        if !unlocked.is_empty() {
            return Progress::WantsLocks(unlocked);
        }
        wanted.extend(extra_needs(&job.accounts, round));
        if !self.takes_heavy_jobs && self.shared.large_accounts.would_be_heavy(&wanted) {
            return Progress::TooHeavy;
        }
        needs.extend(wanted);
        Progress::Undecided
    }

    fn set_heavy_jobs_aside(&self, state: &State, progress: &mut [Progress]) {
        let mut heavy = accounts_of(self.jobs);
        heavy.retain(|account| self.shared.large_accounts.weigh([*account], state) > HEAVY);
        if heavy.is_empty() || self.takes_heavy_jobs {
            return;
        }
        for (job, progress) in self.jobs.iter().zip(progress) {
            if matches!(progress, Progress::Undecided) && job.accounts.iter().any(|account| heavy.contains(&account)) {
                *progress = Progress::TooHeavy;
            }
        }
    }
}

/// A batch's turn is above that of every earlier batch of its accounts. So the feed keeps each account's order, with no
/// counter that all batches share. Otherwise it follows the clock, which only has to be roughly right.
#[expect(clippy::disallowed_methods, reason = "no rule sees this time")]
fn next_turn(state: &State) -> i64 {
    let after_earlier = state.accounts.values().map(|account| account.turn.saturating_add(1));
    after_earlier.fold(jiff::Timestamp::now().as_microsecond(), i64::max)
}

/// A small request on a small account may still do so, by changing one large item again and again.
fn writes_much(verdict: &Verdict, catalog: &Catalog) -> bool {
    let Verdict::Allowed(entries) = verdict else { return false };
    entries.iter().map(|entry| entry.weight_whatever_dropped(catalog)).fold(0, usize::saturating_add) > HEAVY
}

fn not_locked_by(job: &Job, needs: &[Need]) -> Vec<AccountId> {
    let accounts = needs.iter().map(|need| &need.account);
    accounts.filter(|account| job.accounts.binary_search(account).is_err()).cloned().collect()
}
