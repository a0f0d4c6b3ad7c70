//! The one write path: lock, load, decide, write, commit, reply, once for a whole batch.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::rounds::{MAX_ROUNDS, extra_needs, too_many_rounds};
use super::{Error, Result, Shared};
use crate::rules::decide::{Verdict, decide};
use crate::rules::journal::Entry;
use crate::rules::request::{Request, check_accounts};
use crate::rules::state::{Need, State};
use crate::rules::{AccountId, Seed};
use crate::store::{self, Connection};

/// Once a batch has made this many changes, its other requests wait for the next.
const MAX_CHANGES: usize = 20_000;

/// A request on its way through a lane.
pub(super) struct Job {
    pub request: Request,
    /// The accounts to lock, sorted: those that the request names, and those that its rules have asked for.
    pub accounts: Vec<AccountId>,
    pub queued: Instant,
    seed: Seed,
    reply: oneshot::Sender<Result<Verdict>>,
}

impl Job {
    pub fn new(request: Request, seed: Seed, reply: oneshot::Sender<Result<Verdict>>) -> Self {
        Self { accounts: request.accounts.clone(), request, queued: Instant::now(), seed, reply }
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    pub fn fail(self, error: impl Into<Error>) {
        let _caller_may_be_gone = self.reply.send(Err(error.into()));
    }

    /// Answers the caller if `progress` is final. Otherwise returns the job, for the next transaction.
    fn advance(mut self, progress: Progress) -> Option<Self> {
        match progress {
            Progress::Undecided => return Some(self),
            Progress::Decided(verdict) => drop(self.reply.send(Ok(verdict))),
            Progress::WantsLocks(more) => {
                self.accounts.extend(more);
                self.accounts.sort_unstable();
                self.accounts.dedup();
                // Each restart adds an account, so this bounds the restarts too.
                match check_accounts(self.accounts.len()) {
                    Ok(()) => return Some(self),
                    Err(mistake) => self.fail(mistake),
                }
            }
        }
        None
    }
}

/// How far one transaction got with a job.
#[derive(Clone)]
enum Progress {
    Undecided,
    Decided(Verdict),
    /// Its rules asked for these accounts, which the job has not locked. Locking them now would be
    /// out of order and could deadlock, so the job starts again in the next transaction.
    WantsLocks(Vec<AccountId>),
}

/// What a batch has decided.
struct Decisions {
    /// For each job, in order.
    progress: Vec<Progress>,
    entries: Vec<Arc<Entry>>,
}

/// Every account that the jobs lock, sorted, each once.
pub(super) fn accounts_of(jobs: &[Job]) -> Vec<&AccountId> {
    let mut accounts: Vec<_> = jobs.iter().flat_map(|job| &job.accounts).collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts
}

/// A lane's means of committing.
pub(super) struct Committer {
    shared: Arc<Shared>,
    pub connection: Connection,
}

impl Committer {
    pub fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: Arc::clone(shared), connection: shared.store.connection() }
    }

    /// Runs one transaction, and answers the jobs that it decides. The others stay in `jobs`, as all do on an error.
    pub async fn run(&mut self, jobs: &mut Vec<Job>, lock_timeout: Duration) -> store::Result<()> {
        // Under overload, the jobs that nobody waits for any more are the work to drop.
        jobs.retain(|job| !job.is_abandoned());
        if jobs.is_empty() {
            return Ok(());
        }
        metrics::histogram!("tallykeep_batch_size").record(jobs.len() as f64);
        let progress = self.commit(jobs, lock_timeout).await?;
        for (job, progress) in std::mem::take(jobs).into_iter().zip(progress) {
            jobs.extend(job.advance(progress));
        }
        Ok(())
    }

    async fn commit(&mut self, jobs: &[Job], lock_timeout: Duration) -> store::Result<Vec<Progress>> {
        let mut transaction = self.connection.begin(Some(lock_timeout)).await?;
        transaction.lock(&accounts_of(jobs)).await?;
        let Decisions { progress, entries } = decide_all(jobs, &self.shared, &mut transaction).await?;
        transaction.write(&entries).await?;
        transaction.commit().await?;
        self.shared.hub.committed(entries.iter().map(|entry| &entry.account));
        Ok(progress)
    }
}

/// Decides each job on the state that those before it left. One that needs more loaded falls
/// behind the others, which is fair: they were all in flight together.
async fn decide_all(jobs: &[Job], shared: &Shared, transaction: &mut Connection) -> store::Result<Decisions> {
    // The first round runs on nothing, to learn what to load, so any catalog will do for it.
    let mut state = State::default();
    let mut catalog = shared.catalogs.latest();
    let mut decisions = Decisions { progress: vec![Progress::Undecided; jobs.len()], entries: Vec::new() };
    let mut changes = 0;
    for round in 0..MAX_ROUNDS {
        let mut needs = Vec::new();
        for (job, progress) in jobs.iter().zip(&mut decisions.progress) {
            if !matches!(progress, Progress::Undecided) || changes >= MAX_CHANGES {
                continue;
            }
            match decide(&job.request, &state, &catalog, Some(&job.seed)) {
                Ok(verdict) => {
                    if let Verdict::Allowed(entries) = &verdict {
                        for entry in entries {
                            state.apply(entry);
                            changes += entry.changes().count();
                            decisions.entries.push(Arc::clone(entry));
                        }
                    }
                    *progress = Progress::Decided(verdict);
                }
                Err(wanted) => {
                    // The state only ever holds accounts that are locked, so no rule can write to another.
                    let unlocked = not_locked_by(job, &wanted);
                    if unlocked.is_empty() {
                        needs.extend(wanted);
                        needs.extend(extra_needs(&job.accounts, round));
                    } else {
                        *progress = Progress::WantsLocks(unlocked);
                    }
                }
            }
        }
        if needs.is_empty() || changes >= MAX_CHANGES {
            return Ok(decisions);
        }
        transaction.load(&mut state, needs).await?;
        catalog = shared.catalogs.live(state.catalog, transaction).await?;
    }
    Err(too_many_rounds())
}

fn not_locked_by(job: &Job, needs: &[Need]) -> Vec<AccountId> {
    let accounts = needs.iter().map(|need| &need.account);
    accounts.filter(|account| job.accounts.binary_search(account).is_err()).cloned().collect()
}
