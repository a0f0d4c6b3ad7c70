//! Group commit. Each lane takes whatever is queued, with no timer, and commits it as one batch.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::batch::{Committer, Job};
use super::side_lane::SideLane;
use super::{Error, Result, Shared, lane_of};
use crate::rules::Seed;
use crate::rules::decide::Verdict;
use crate::rules::request::Request;
use crate::store;

const MAX_BATCH_OPERATIONS: usize = 512;
/// Long enough for another replica's batch to commit, and short enough not to be noticed much.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

pub(super) struct Lanes {
    queues: Vec<mpsc::Sender<Job>>,
    side: SideLane,
}

impl Lanes {
    pub fn start(shared: &Arc<Shared>, tasks: &mut JoinSet<()>) -> Self {
        let side = SideLane::start(Committer::new(shared), tasks);
        let queues = (0..shared.options.lanes).map(|_| {
            let (sender, queue) = mpsc::channel(shared.options.queue_length);
            tasks.spawn(run(Committer::new(shared), queue, side.clone()));
            sender
        });
        Self { queues: queues.collect(), side }
    }

    pub async fn submit(&self, request: Request, seed: Seed) -> Result<Verdict> {
        let lane = request.accounts.first().map_or(0, |account| lane_of(account, self.queues.len()));
        let (reply, answer) = oneshot::channel();
        self.queues[lane].try_send(Job::new(request, seed, reply)).map_err(|_| Error::Overloaded)?;
        answer.await.map_err(|_| Error::Stopping)?
    }

    pub fn queued(&self) -> usize {
        self.queues.iter().map(|queue| queue.max_capacity() - queue.capacity()).sum::<usize>() + self.side.queued()
    }
}

async fn run(mut committer: Committer, mut queue: mpsc::Receiver<Job>, side: SideLane) {
    while let Some(first) = queue.recv().await {
        let mut operations = first.request.operations.len();
        let mut jobs = vec![first];
        while operations < MAX_BATCH_OPERATIONS
            && let Ok(job) = queue.try_recv()
        {
            operations += job.request.operations.len();
            jobs.push(job);
        }
        match commit_all(&mut committer, &mut jobs, &side).await {
            Ok(()) => {}
            Err(error @ (store::Error::Away(_) | store::Error::Denied(_))) => {
                tracing::warn!(%error, "a batch could not reach the database");
                // What queued up meanwhile would only wait for the same answer.
                let queued: Vec<_> = (0..queue.len()).map_while(|_| queue.try_recv().ok()).collect();
                jobs.into_iter().chain(queued).for_each(|job| job.fail(error.clone()));
            }
            Err(store::Error::Locked | store::Error::Failed(_)) => side.take_failed(jobs).await,
        }
    }
}

/// On an error, `jobs` keeps those that are unanswered.
async fn commit_all(committer: &mut Committer, jobs: &mut Vec<Job>, side: &SideLane) -> store::Result<()> {
    while !jobs.is_empty() {
        // Before every transaction, since a job that starts again may have discovered an account that is stuck.
        side.take_stuck(jobs);
        committer.run(jobs, LOCK_TIMEOUT).await?;
    }
    Ok(())
}
