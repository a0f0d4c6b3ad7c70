//! Group commit. Each lane takes whatever is queued, with no timer, and commits it as one batch.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::committer::{Committer, LOCK_TIMEOUT};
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
    backoff: Backoff,
}

/// A batch that meets a conflict is decided twice. So the more often that happens, the more batches lock from the start.
#[derive(Default)]
struct Backoff {
    /// How many batches are to lock after the next conflict.
    penalty: u32,
    batches_to_lock: u32,
}

impl Backoff {
    const MAX_PENALTY: u32 = 31;

    fn must_lock(&mut self) -> bool {
        let must_lock = self.batches_to_lock > 0;
        self.batches_to_lock = self.batches_to_lock.saturating_sub(1);
        must_lock
    }

    fn succeeded(&mut self) {
        self.penalty /= 2;
    }

    fn failed(&mut self) {
        self.batches_to_lock = self.penalty;
        self.penalty = (self.penalty * 2 + 1).min(Self::MAX_PENALTY);
    }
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
            tasks.spawn(Lane { committer, queue, side: side.clone(), busy, backoff: Backoff::default() }.run());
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
        // Between batches, these are the jobs that must be tried again.
        let mut jobs = Vec::new();
        while self.fill(&mut jobs).await {
            let Err(error) = self.commit(&mut jobs).await else { continue };
            if error.is_outage() {
                tracing::warn!(%error, "a batch could not be written");
                // What queued up meanwhile would only wait for the same answer.
                jobs.extend((0..self.queue.len()).map_while(|_| self.queue.try_recv().ok()));
                jobs.drain(..).for_each(|job| job.fail(error.clone()));
            }
            for job in jobs.drain(..) {
                let _stopping = self.side.send(job).await;
            }
        }
    }

    /// Adds what is queued, and waits only if there is no job at all. Returns whether the lane goes on.
    async fn fill(&mut self, jobs: &mut Vec<Job>) -> bool {
        if jobs.is_empty() {
            let Some(first) = self.queue.recv().await else { return false };
            jobs.push(first);
        }
        let mut operations: usize = jobs.iter().map(|job| job.request.operations.len()).sum();
        let mut weight: usize = jobs.iter().map(|job| job.weight).sum();
        while operations < MAX_BATCH_OPERATIONS
            && weight < MAX_BATCH_WEIGHT
            && let Ok(job) = self.queue.try_recv()
        {
            operations += job.request.operations.len();
            weight += job.weight;
            jobs.push(job);
        }
        true
    }

    /// `jobs` keeps those that are unanswered.
    async fn commit(&mut self, jobs: &mut Vec<Job>) -> store::Result<()> {
        // Under overload, the jobs that nobody waits for any more are the work to drop.
        jobs.retain(|job| !job.is_abandoned());
        self.busy.iter().for_each(|accounts| accounts.divert(jobs, &self.side));
        if jobs.is_empty() {
            return Ok(());
        }
        // With the database away, two tries to connect would double the wait for that answer.
        if self.committer.connection.is_open() && !self.backoff.must_lock() {
            if self.committer.run_without_locks(jobs).await {
                self.backoff.succeeded();
                return Ok(());
            }
            self.backoff.failed();
        }
        self.committer.run_with_locks(jobs, LOCK_TIMEOUT).await
    }
}
