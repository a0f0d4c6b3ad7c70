//! Group commit. Each lane takes whatever is queued, with no timer, and commits it as one batch.
//!
//! A batch stays within a shard, so a lane with several takes them in turn. The jobs that span shards are a batch of their own.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::committer::{Committer, LOCK_TIMEOUT};
use super::job::{BusyAccounts, Job, fail_those_on_worker};
use super::{Error, Result, Shared, aside, side_lane, slow_lane};
use crate::rules::Seed;
use crate::rules::decide::Verdict;
use crate::rules::request::Request;
use crate::rules::weight::HEAVY;
use crate::store::{self, Reach, Shard};

const MAX_BATCH_OPERATIONS: usize = 512;
const MAX_BATCH_WEIGHT: usize = 8 * HEAVY;

pub(super) struct Lanes {
    shared: Arc<Shared>,
    queues: Vec<mpsc::Sender<Job>>,
    side: mpsc::Sender<Job>,
    slow: mpsc::Sender<Job>,
}

struct Lane {
    committer: Committer,
    queue: mpsc::Receiver<Job>,
    side: mpsc::Sender<Job>,
    /// Those that the side lane waits for.
    stuck: BusyAccounts,
    in_slow_lane: BusyAccounts,
    backoff: Backoff,
}

/// How much more may be taken.
struct BatchSpace {
    operations: usize,
    weight: usize,
}

impl BatchSpace {
    fn for_batches(batches: usize) -> Self {
        Self { operations: batches * MAX_BATCH_OPERATIONS, weight: batches * MAX_BATCH_WEIGHT }
    }

    fn is_left(&self) -> bool {
        self.operations > 0 && self.weight > 0
    }

    fn take(&mut self, job: &Job) {
        self.operations = self.operations.saturating_sub(job.request.operations.len());
        self.weight = self.weight.saturating_sub(job.weight);
    }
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
            let lane = Lane {
                committer: Committer::of_light_jobs(shared, &slow),
                queue,
                side: side.clone(),
                stuck: stuck.clone(),
                in_slow_lane: in_slow_lane.clone(),
                backoff: Backoff::default(),
            };
            tasks.spawn(lane.run());
            queues.push(sender);
        }
        Self { shared: Arc::clone(shared), queues, side, slow }
    }

    pub async fn submit(&self, request: Request, weight: usize, seed: Seed) -> Result<Verdict> {
        let lane = request.accounts.first().map_or(0, |account| self.shared.lane_of(account));
        let (reply, answer) = oneshot::channel();
        let job = Job::new(request, weight, seed, self.shared.layout(), reply);
        job.join(if weight > HEAVY { &self.slow } else { &self.queues[lane] });
        answer.await.map_err(|_| Error::Stopping)?
    }

    pub fn queued(&self) -> usize {
        self.queues.iter().chain([&self.side, &self.slow]).map(|queue| queue.max_capacity() - queue.capacity()).sum()
    }
}

impl Lane {
    async fn run(mut self) {
        // Those that wait for their shard's turn, and those that must be tried again.
        let mut waiting = Vec::new();
        while self.fill(&mut waiting).await {
            let mut batch = take_batch(&mut waiting);
            if let Err(error) = self.commit(&mut batch).await {
                self.recover(error, &mut batch, &mut waiting).await;
            }
            waiting.append(&mut batch);
        }
    }

    /// Adds what is queued, and waits only if there is no job at all. Returns whether the lane goes on.
    async fn fill(&mut self, waiting: &mut Vec<Job>) -> bool {
        if waiting.is_empty() {
            let Some(first) = self.queue.recv().await else { return false };
            waiting.push(first);
        }
        let mut space = BatchSpace::for_batches(self.committer.shared.shards_per_lane());
        waiting.iter().for_each(|job| space.take(job));
        while space.is_left()
            && let Ok(job) = self.queue.try_recv()
        {
            space.take(&job);
            waiting.push(job);
        }
        true
    }

    /// `jobs` keeps those that are unanswered.
    async fn commit(&mut self, jobs: &mut Vec<Job>) -> store::Result<()> {
        // Under overload, the jobs that nobody waits for any more are the work to drop.
        jobs.retain(|job| !job.is_abandoned());
        self.stuck.divert(jobs, &self.side);
        self.in_slow_lane.divert(jobs, &self.side);
        let Some(reach) = jobs.first().map(|job| job.reach) else { return Ok(()) };
        if let Some(shard) = self.shard_to_write_without_locks(reach) {
            if self.committer.run_without_locks(&shard, jobs).await {
                self.backoff.succeeded();
                return Ok(());
            }
            self.backoff.failed();
        }
        self.committer.run_with_locks(jobs, LOCK_TIMEOUT).await
    }

    /// `None` if the batch must lock.
    fn shard_to_write_without_locks(&mut self, reach: Reach) -> Option<Shard> {
        let Reach::One(number) = reach else { return None };
        // With the database away, two tries to connect would double the wait for that answer.
        let must_lock = !self.committer.connection.is_open() || self.backoff.must_lock();
        (!must_lock).then(|| self.committer.shared.layout().shards()[number].clone())
    }

    /// Answers the jobs of a batch that has failed, or hands them on. It leaves those that the lane should try again.
    async fn recover(&mut self, error: store::Error, batch: &mut Vec<Job>, waiting: &mut Vec<Job>) {
        if fail_those_on_worker(batch, &error, self.committer.shared.layout()) {
            return;
        }
        if error.is_outage() {
            tracing::warn!(%error, "a batch could not be written");
            batch.drain(..).for_each(|job| job.fail(error.clone()));
            if self.committer.connection.is_all_away().await {
                // What queued up meanwhile would only wait for the same answer.
                waiting.extend((0..self.queue.len()).map_while(|_| self.queue.try_recv().ok()));
                waiting.drain(..).for_each(|job| job.fail(error.clone()));
            }
        }
        for job in batch.drain(..) {
            let _stopping = self.side.send(job).await;
        }
    }
}

/// The job that has waited longest, and as many as fit of those with the same reach.
fn take_batch(waiting: &mut Vec<Job>) -> Vec<Job> {
    let (reach, mut space) = (waiting.first().map(|job| job.reach), BatchSpace::for_batches(1));
    let mut batch = Vec::with_capacity(waiting.len().min(MAX_BATCH_OPERATIONS));
    batch.extend(waiting.extract_if(.., |job| {
        let joins = Some(job.reach) == reach && space.is_left();
        if joins {
            space.take(job);
        }
        joins
    }));
    batch
}
