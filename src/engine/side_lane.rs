//! Where failed batches go, so that a bad request or a stuck account costs only its own callers.
//!
//! A job whose accounts somebody else has locked is parked here, and the parked jobs take turns in
//! Postgres's queue for their locks. Meanwhile the lanes send further jobs for those accounts straight
//! here. Any other failed batch is split in two and each half tried again, until the request that
//! fails is alone and only it gets the error.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashSet;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::Error;
use super::committer::{Committer, LOCK_TIMEOUT};
use super::job::{BusyAccounts, Job, accounts_of, fail_those_on_worker, give_up_on_overdue};
use crate::store::{self, Connection, Reach};

pub const MAX_PARKED: usize = 2048;
/// For accounts that were free a moment ago.
const SHORT_LOCK_TIMEOUT: Duration = Duration::from_millis(25);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);
const KEEP_OPEN_INTERVAL: Duration = Duration::from_secs(5);

pub async fn run(mut committer: Committer, mut arrivals: mpsc::Receiver<Job>, stuck: BusyAccounts) {
    let mut jobs = Vec::new();
    loop {
        if jobs.is_empty() {
            stuck.set(HashSet::default());
            let Some(first) = next_arrival(&mut arrivals, &mut committer.connection).await else { return };
            jobs.push(first);
        } else {
            sleep(RETRY_INTERVAL).await;
        }
        jobs.extend((0..arrivals.len()).map_while(|_| arrivals.try_recv().ok()));

        // If this fails, the commit that follows meets the same trouble and reports it.
        let locked = committer.connection.locked_among(&accounts_of(&jobs)).await.unwrap_or_default();
        let mut locked = HashSet::from_iter(locked);
        let free = jobs.extract_if(.., |job| !job.names_any(&locked)).collect();
        for job in isolate(&mut committer, free, SHORT_LOCK_TIMEOUT).await {
            locked.extend(job.accounts.iter().cloned());
            jobs.push(job);
        }
        // Other replicas may hand an account from one to the next, so that it is never seen free.
        if let Some(accounts) = jobs.first().map(|job| job.accounts.clone()) {
            let in_turn = jobs.extract_if(.., |job| job.accounts == accounts).collect();
            locked.extend(accounts);
            stuck.set(locked);
            jobs.extend(isolate(&mut committer, in_turn, LOCK_TIMEOUT).await);
        }
        jobs.retain(|job| !job.is_abandoned());
        give_up_on_overdue(&mut jobs);
        jobs.drain(jobs.len().min(MAX_PARKED)..).for_each(|job| job.fail(Error::Overloaded));
    }
}

/// Waits with a session ready. When one is needed, Postgres may have no more to give.
pub async fn next_arrival(arrivals: &mut mpsc::Receiver<Job>, connection: &mut Connection) -> Option<Job> {
    loop {
        if arrivals.is_empty() && !connection.is_open() {
            connection.keep_open().await;
        }
        match timeout(KEEP_OPEN_INTERVAL, arrivals.recv()).await {
            Ok(arrival) => return arrival,
            Err(_) => connection.close_if_dead().await,
        }
    }
}

/// Commits all that can be committed, and returns the jobs that wait for a lock.
pub async fn isolate(committer: &mut Committer, mut jobs: Vec<Job>, lock_timeout: Duration) -> Vec<Job> {
    jobs.sort_by(|a, b| a.accounts.cmp(&b.accounts));
    // Jobs of different shards share no transaction, so that one of Citus's workers cannot fail those of another.
    let mut by_reach = BTreeMap::<Reach, Vec<Job>>::new();
    for job in jobs {
        by_reach.entry(job.reach).or_default().push(job);
    }
    let (mut batches, mut waiting) = (Vec::from_iter(by_reach.into_values()), Vec::new());
    while let Some(mut jobs) = batches.pop() {
        let Err(error) = committer.run_with_locks(&mut jobs, lock_timeout).await else {
            if !jobs.is_empty() {
                batches.push(jobs);
            }
            continue;
        };
        let same_accounts = jobs.windows(2).all(|pair| pair[0].accounts == pair[1].accounts);
        if error.is_outage() {
            jobs.into_iter().chain(batches.drain(..).flatten()).for_each(|job| job.fail(error.clone()));
        } else if fail_those_on_worker(&mut jobs, &error, committer.shared.layout()) {
            batches.push(jobs);
        } else if matches!(error, store::Error::Locked) && same_accounts {
            waiting.extend(jobs);
        } else if jobs.len() > 1 {
            batches.push(jobs.split_off(jobs.len() / 2));
            batches.push(jobs);
        } else {
            jobs.into_iter().for_each(|job| job.fail(error.clone()));
        }
    }
    waiting
}
