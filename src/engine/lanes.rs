//! Group commit. Each lane takes whatever is queued, with no timer, and commits it as one batch.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::batch::{Committer, LOCK_TIMEOUT};
use super::job::{BusyAccounts, Job};
use super::{Error, Result, Shared, aside, lane_of, side_lane, slow_lane};
use crate::rules::Seed;
use crate::rules::decide::Verdict;
use crate::rules::request::Request;
use crate::rules::weight::HEAVY;
use crate::store;

const MAX_BATCH_OPERATIONS: usize = 512;
const MAX_BATCH_WEIGHT: usize = 8 * HEAVY;

pub(super) struct Lanes {
    queues: Vec<mpsc::Sender<Job>>,
    side: mpsc::Sender<Job>,
    slow: mpsc::Sender<Job>,
}

struct Lane {
    committer: Committer,
    queue: mpsc::Receiver<Job>,
    side: mpsc::Sender<Job>,
    /// Those that the side lane waits for, and those that the slow lane holds.
    busy: [BusyAccounts; 2],
}

impl Lanes {
    pub fn start(shared: &Arc<Shared>, tasks: &mut JoinSet<()>) -> Self {
        let (stuck, in_slow_lane) = (BusyAccounts::default(), BusyAccounts::default());
        let (slow, arrivals) = mpsc::channel(slow_lane::MAX_QUEUED);
        tasks.spawn(aside::throughout(slow_lane::run(
            Committer::of_heavy_jobs(shared),
            arrivals,
            in_slow_lane.clone(),
        )));
        let (side, arrivals) = mpsc::channel(side_lane::MAX_PARKED);
        tasks.spawn(side_lane::run(Committer::of_light_jobs(shared, &slow), arrivals, stuck.clone()));

        let mut queues = Vec::new();
        for _ in 0..shared.options.lanes {
            let (sender, queue) = mpsc::channel(shared.options.queue_length);
            let (committer, busy) = (Committer::of_light_jobs(shared, &slow), [stuck.clone(), in_slow_lane.clone()]);
            tasks.spawn(Lane { committer, queue, side: side.clone(), busy }.run());
            queues.push(sender);
        }
        Self { queues, side, slow }
    }

    pub async fn submit(&self, request: Request, weight: usize, seed: Seed) -> Result<Verdict> {
        let lane = request.accounts.first().map_or(0, |account| lane_of(account, self.queues.len()));
        let (reply, answer) = oneshot::channel();
        Job::new(request, weight, seed, reply).join(if weight > HEAVY { &self.slow } else { &self.queues[lane] });
        answer.await.map_err(|_| Error::Stopping)?
    }

    pub fn queued(&self) -> usize {
        self.queues.iter().chain([&self.side, &self.slow]).map(|queue| queue.max_capacity() - queue.capacity()).sum()
    }
}

impl Lane {
    async fn run(mut self) {
        while let Some(mut jobs) = self.next_batch().await {
            let Err(error) = self.commit_all(&mut jobs).await else { continue };
            if error.is_outage() {
                tracing::warn!(%error, "a batch could not be written");
                // What queued up meanwhile would only wait for the same answer.
                jobs.extend((0..self.queue.len()).map_while(|_| self.queue.try_recv().ok()));
                jobs.into_iter().for_each(|job| job.fail(error.clone()));
                continue;
            }
            for job in jobs {
                let _stopping = self.side.send(job).await;
            }
        }
    }

    async fn next_batch(&mut self) -> Option<Vec<Job>> {
        let first = self.queue.recv().await?;
        let (mut operations, mut weight) = (first.request.operations.len(), first.weight);
        let mut jobs = vec![first];
        while operations < MAX_BATCH_OPERATIONS
            && weight < MAX_BATCH_WEIGHT
            && let Ok(job) = self.queue.try_recv()
        {
            operations += job.request.operations.len();
            weight += job.weight;
            jobs.push(job);
        }
        Some(jobs)
    }

    /// On an error, `jobs` keeps those that are unanswered.
    async fn commit_all(&mut self, jobs: &mut Vec<Job>) -> store::Result<()> {
        while !jobs.is_empty() {
            // Before every transaction, since a job that starts again may have discovered an account that is busy.
            self.busy.iter().for_each(|accounts| accounts.divert(jobs, &self.side));
            self.committer.run(jobs, LOCK_TIMEOUT).await?;
        }
        Ok(())
    }
}
