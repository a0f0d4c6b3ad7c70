//! Where failed batches go, so that a bad request or a stuck account costs only its own callers.
//!
//! A job whose accounts somebody else has locked is parked here until they come free. Meanwhile the
//! lanes send further jobs for those accounts straight here. Any other failed batch is split in two
//! and each half tried again, until the request that fails is alone and only it gets the error.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashSet;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Error;
use super::batch::{Committer, Job, accounts_of};
use crate::rules::AccountId;
use crate::store;

const LOCK_TIMEOUT: Duration = Duration::from_millis(25);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// Longer than a frozen replica keeps its locks, with the default database timeout.
const PATIENCE: Duration = Duration::from_secs(8);
const MAX_PARKED: usize = 2048;

#[derive(Clone)]
pub(super) struct SideLane {
    queue: mpsc::Sender<Job>,
    stuck: Arc<Mutex<HashSet<AccountId>>>,
}

impl SideLane {
    pub fn start(committer: Committer, tasks: &mut JoinSet<()>) -> Self {
        let (queue, arrivals) = mpsc::channel(MAX_PARKED);
        let lane = Self { queue, stuck: Arc::default() };
        tasks.spawn(run(committer, arrivals, Arc::clone(&lane.stuck)));
        lane
    }

    /// Takes out of a batch the jobs that name an account known to be stuck.
    pub fn take_stuck(&self, jobs: &mut Vec<Job>) {
        let stuck = self.stuck.lock().unwrap_or_else(PoisonError::into_inner);
        for job in jobs.extract_if(.., |job| names_any(job, &stuck)) {
            if let Err(full) = self.queue.try_send(job) {
                full.into_inner().fail(Error::Overloaded);
            }
        }
    }

    pub async fn take_failed(&self, jobs: Vec<Job>) {
        for job in jobs {
            let _stopping = self.queue.send(job).await;
        }
    }

    pub fn queued(&self) -> usize {
        self.queue.max_capacity() - self.queue.capacity()
    }
}

fn names_any(job: &Job, accounts: &HashSet<AccountId>) -> bool {
    !accounts.is_empty() && job.accounts.iter().any(|account| accounts.contains(account))
}

async fn run(mut committer: Committer, mut arrivals: mpsc::Receiver<Job>, stuck: Arc<Mutex<HashSet<AccountId>>>) {
    let mut jobs = Vec::new();
    loop {
        if jobs.is_empty() {
            jobs.extend(arrivals.recv().await);
            if jobs.is_empty() {
                return;
            }
        } else {
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        jobs.extend((0..arrivals.len()).map_while(|_| arrivals.try_recv().ok()));

        // If this fails, the commit that follows meets the same trouble and reports it.
        let mut locked =
            HashSet::from_iter(committer.connection.locked_among(&accounts_of(&jobs)).await.unwrap_or_default());
        let free = jobs.extract_if(.., |job| !names_any(job, &locked)).collect();
        for job in isolate(&mut committer, free).await {
            locked.extend(job.accounts.iter().cloned());
            jobs.push(job);
        }
        jobs.retain(|job| !job.is_abandoned());
        jobs.extract_if(.., |job| job.queued.elapsed() > PATIENCE).for_each(|job| job.fail(Error::AccountBusy));
        jobs.drain(jobs.len().min(MAX_PARKED)..).for_each(|job| job.fail(Error::Overloaded));
        *stuck.lock().unwrap_or_else(PoisonError::into_inner) =
            if jobs.is_empty() { HashSet::default() } else { locked };
    }
}

/// Commits all that can be committed, and returns the jobs that wait for a lock.
async fn isolate(committer: &mut Committer, mut jobs: Vec<Job>) -> Vec<Job> {
    jobs.sort_by(|a, b| a.accounts.cmp(&b.accounts));
    let (mut batches, mut waiting) = (vec![jobs], Vec::new());
    while let Some(mut jobs) = batches.pop() {
        let Err(error) = committer.run(&mut jobs, LOCK_TIMEOUT).await else {
            if !jobs.is_empty() {
                batches.push(jobs);
            }
            continue;
        };
        let same_accounts = jobs.windows(2).all(|pair| pair[0].accounts == pair[1].accounts);
        match error {
            store::Error::Locked if same_accounts => waiting.extend(jobs),
            store::Error::Locked | store::Error::Failed(_) if jobs.len() > 1 => {
                batches.push(jobs.split_off(jobs.len() / 2));
                batches.push(jobs);
            }
            store::Error::Locked | store::Error::Failed(_) => jobs.into_iter().for_each(|job| job.fail(error.clone())),
            store::Error::Away(_) | store::Error::Denied(_) => {
                jobs.into_iter().chain(batches.drain(..).flatten()).for_each(|job| job.fail(error.clone()));
            }
        }
    }
    waiting
}
