//! A request on its way through a lane.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::{Error, Result};
use crate::rules::decide::Verdict;
use crate::rules::journal::Entry;
use crate::rules::request::{Request, check_accounts};
use crate::rules::{AccountId, Seed};
use crate::store::{self, Layout, Reach};

/// How long a job waits for a lock. Longer than a frozen replica keeps its locks, with the default database timeout.
const PATIENCE: Duration = Duration::from_secs(8);

pub(super) struct Job {
    pub request: Request,
    /// Sorted: the accounts that the request names, and those that its rules have asked for.
    pub accounts: Vec<AccountId>,
    /// The shards that those are in.
    pub reach: Reach,
    /// The request's own, before anything is loaded.
    pub weight: usize,
    pub seed: Seed,
    queued: Instant,
    doubt: Option<Doubt>,
    reply: Reply,
}

type Reply = oneshot::Sender<Result<Verdict>>;

/// A write of the job whose answer was cut off, and which may yet turn out to have happened.
struct Doubt {
    cause: store::Error,
    /// That of its entries.
    stamp: i32,
}

impl Job {
    pub fn new(request: Request, weight: usize, seed: Seed, layout: &Layout, reply: Reply) -> Self {
        let (accounts, reach) = (request.accounts.clone(), layout.reach(&request.accounts));
        Self { accounts, reach, request, weight, queued: Instant::now(), doubt: None, seed, reply }
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    pub fn names_any(&self, accounts: &HashSet<AccountId>) -> bool {
        !accounts.is_empty() && self.accounts.iter().any(|account| accounts.contains(account))
    }

    /// The next try gets a new seed. A failover may have lost the write after others saw it, and a stamp must name one entry.
    pub fn may_have_been_written(&mut self, cause: store::Error) {
        self.doubt = Some(Doubt { cause, stamp: self.seed.stamp() });
        self.seed = Seed::draw(&mut rand::rng());
    }

    /// To the caller it is no replay if the job itself wrote the entries, in the write that was in doubt.
    pub fn own_view_of(&self, verdict: Verdict) -> Verdict {
        let is_own = |entry: &Arc<Entry>| self.doubt.as_ref().is_some_and(|doubt| entry.position.stamp == doubt.stamp);
        match verdict {
            Verdict::Replayed(entries) if entries.iter().all(is_own) => Verdict::Allowed(entries),
            other => other,
        }
    }

    /// Only an entry ends a doubt. A write that is still on its way could yet contradict a refusal.
    pub fn answer(self, verdict: Verdict) {
        let has_entries = matches!(verdict, Verdict::Allowed(_) | Verdict::Replayed(_));
        let answer = match self.doubt {
            Some(doubt) if !has_entries => Err(doubt.cause.into()),
            _ => Ok(verdict),
        };
        let _caller_may_be_gone = self.reply.send(answer);
    }

    /// A doubt comes first, since other errors may say that nothing was written.
    pub fn fail(self, error: impl Into<Error>) {
        let error = self.doubt.map_or_else(|| error.into(), |doubt| doubt.cause.into());
        let _caller_may_be_gone = self.reply.send(Err(error));
    }

    /// Joins the queue, or is shed if that is full.
    pub fn join(self, queue: &mpsc::Sender<Self>) {
        if let Err(full) = queue.try_send(self) {
            full.into_inner().fail(Error::Overloaded);
        }
    }

    /// The job with more accounts, unless they are too many. Each restart adds one, so this bounds the restarts too.
    pub fn with_accounts(mut self, more: Vec<AccountId>, layout: &Layout) -> Option<Self> {
        self.accounts.extend(more);
        self.accounts.sort_unstable();
        self.accounts.dedup();
        self.reach = layout.reach(&self.accounts);
        match check_accounts(self.accounts.len()) {
            Ok(()) => return Some(self),
            Err(mistake) => self.fail(mistake),
        }
        None
    }
}

/// Every account of the jobs, sorted, each once.
pub(super) fn accounts_of(jobs: &[Job]) -> Vec<&AccountId> {
    let mut accounts: Vec<_> = jobs.iter().flat_map(|job| &job.accounts).collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts
}

/// If the error is that a worker is away, fails the jobs whose accounts it has. Returns whether there were any.
pub(super) fn fail_those_on_worker(jobs: &mut Vec<Job>, error: &store::Error, layout: &Layout) -> bool {
    let store::Error::WorkerAway { shard, .. } = *error else { return false };
    let is_in = |job: &Job, shard| job.accounts.iter().any(|account| layout.shard_of(account).number == shard);
    let before = jobs.len();
    jobs.extract_if(.., |job| shard.is_none_or(|shard| is_in(job, shard))).for_each(|job| job.fail(error.clone()));
    jobs.len() < before
}

/// Fails those of the jobs, which all wait for a lock, that have waited too long.
pub(super) fn give_up_on_overdue(jobs: &mut Vec<Job>) {
    jobs.extract_if(.., |job| job.queued.elapsed() > PATIENCE).for_each(|job| job.fail(Error::AccountBusy));
}

/// Accounts whose locks the ordinary lanes should not wait for.
#[derive(Clone, Default)]
pub(super) struct BusyAccounts(Arc<Mutex<HashSet<AccountId>>>);

impl BusyAccounts {
    pub fn set(&self, accounts: HashSet<AccountId>) {
        *self.0.lock() = accounts;
    }

    /// Sends the jobs that name one of them to `queue`.
    pub fn divert(&self, jobs: &mut Vec<Job>, queue: &mpsc::Sender<Job>) {
        let busy = self.0.lock();
        jobs.extract_if(.., |job| job.names_any(&busy)).for_each(|job| job.join(queue));
    }
}
