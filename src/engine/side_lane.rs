//! Where failed batches go, so that a bad request or a stuck account costs only its own callers.
//!
//! A job whose accounts somebody else has locked is parked here, and the parked jobs take turns in
//! Postgres's queue for their locks. Meanwhile the lanes send further jobs for those accounts straight
//! here. Any other failed batch is [isolated](isolate).

use std::time::Duration;

use foldhash::HashSet;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Error;
use super::committer::{Committer, LOCK_TIMEOUT};
use super::isolation::{isolate, next_arrival};
use super::job::{BusyAccounts, Job, accounts_of, give_up_on_overdue};

pub const MAX_PARKED: usize = 2048;
/// For accounts that were free a moment ago.
const SHORT_LOCK_TIMEOUT: Duration = Duration::from_millis(25);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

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
