//! How the side lane and the slow lane take jobs and commit them.
//!
//! A batch that fails is split in two and each half tried again, until the request that fails is alone and only it
//! gets the error.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;

use super::committer::Committer;
use super::job::{Job, fail_those_on_worker};
use crate::store::{self, Connection, Reach};

const KEEP_OPEN_INTERVAL: Duration = Duration::from_secs(5);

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
