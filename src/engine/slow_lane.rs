//! Where heavy requests are committed, one set of accounts at a time, so that they share a batch with nobody else's.

use foldhash::HashSet;
use tokio::sync::mpsc;

use super::committer::{Committer, LOCK_TIMEOUT};
use super::isolation::{isolate, next_arrival};
use super::job::{BusyAccounts, Job, give_up_on_overdue};
use crate::rules::weight::HEAVY;

pub const MAX_QUEUED: usize = 512;
/// The least that a job weighs here: the stacks of its large accounts are indexed anew for it.
const LEAST_WEIGHT: usize = HEAVY / 32;

pub async fn run(mut committer: Committer, mut arrivals: mpsc::Receiver<Job>, held: BusyAccounts) {
    let mut queued = Vec::new();
    loop {
        if queued.is_empty() {
            held.set(HashSet::default());
            let Some(first) = next_arrival(&mut arrivals, &mut committer.connection).await else { return };
            queued.push(first);
        }
        queued.extend((queued.len()..MAX_QUEUED).map_while(|_| arrivals.try_recv().ok()));

        let batch = take_batch(&mut queued);
        held.set(batch.iter().flat_map(|job| &job.accounts).cloned().collect());
        let mut waiting = isolate(&mut committer, batch, LOCK_TIMEOUT).await;
        give_up_on_overdue(&mut waiting);
        queued.extend(waiting);
    }
}

/// The first job. If it is here only because its accounts are large, more for those accounts share its load.
fn take_batch(queued: &mut Vec<Job>) -> Vec<Job> {
    let Some(accounts) = queued.first().map(|job| job.accounts.clone()) else { return Vec::new() };
    let mut weight = 0usize;
    let joins = |job: &mut Job| {
        let joins = job.accounts == accounts && weight <= HEAVY;
        if joins {
            weight = weight.saturating_add(job.weight.max(LEAST_WEIGHT));
        }
        joins
    };
    queued.extract_if(.., joins).collect()
}
