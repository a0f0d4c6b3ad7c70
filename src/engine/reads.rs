//! Batched reads. Like the write lanes, each reader loads whatever is queued in one statement for each shard.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

use super::rounds::{MAX_ROUNDS, extra_needs, too_many_rounds};
use super::{Error, Result, Shared, aside};
use crate::rules::Stop;
use crate::rules::catalog::Catalog;
use crate::rules::kinds::{Kind, Part};
use crate::rules::state::{Need, State};
use crate::rules::weight::HEAVY;
use crate::store::{self, Connection, Reach};

const MAX_BATCH_ROWS: usize = 1024;
/// How many of players' calls may be ahead of a key's in the heavy reader's queue.
const PLAYERS_HEAVY_LOADS: usize = 2;

/// State as of one instant, with the catalog that was live then. It holds other callers' accounts too.
pub(super) struct Loaded {
    pub state: State,
    pub catalog: Arc<Catalog>,
}

struct ReadJob {
    needs: Vec<Need>,
    reach: Reach,
    reply: oneshot::Sender<store::Result<Arc<Loaded>>>,
}

impl ReadJob {
    fn likely_rows(&self) -> usize {
        let rows = |need: &Need| match need.part {
            Part::All(Kind::Items, _) | Part::ItemPage(_) => 32,
            Part::All(..) | Part::Slots(_) | Part::EntriesFrom(_) => 4,
            _ => 1,
        };
        self.needs.iter().map(rows).sum::<usize>().max(1)
    }
}

/// A read: what it makes of the state and the catalog, or what it needs loaded first.
pub trait Question<T>: Fn(&State, &Catalog) -> Result<T, Stop> {}

impl<T, F: Fn(&State, &Catalog) -> Result<T, Stop>> Question<T> for F {}

pub struct Effort<'a> {
    /// The weight of what the question goes through beside the rows that it loads.
    pub beyond_loads: usize,
    /// For a player's read. Is told the weight of each round.
    pub charge: Option<&'a (dyn Fn(usize) + Sync)>,
}

pub(super) struct Readers {
    shared: Arc<Shared>,
    queues: Vec<mpsc::Sender<ReadJob>>,
    heavy: HeavyReader,
    players_heavy_loads: Semaphore,
}

/// Makes one heavy load at a time, so that it shares its statement with nobody.
#[derive(Clone)]
pub(super) struct HeavyReader(mpsc::Sender<ReadJob>);

pub(super) fn start_heavy_reader(shared: &Arc<Shared>, tasks: &mut JoinSet<()>) -> HeavyReader {
    let (sender, queue) = mpsc::channel(shared.options.queue_length);
    tasks.spawn(aside::throughout(run(Arc::clone(shared), shared.store.patient_connection(), queue, 1)));
    HeavyReader(sender)
}

impl Readers {
    pub fn start(shared: &Arc<Shared>, heavy: &HeavyReader, tasks: &mut JoinSet<()>) -> Self {
        let queues = (0..shared.options.lanes).map(|_| {
            let (sender, queue) = mpsc::channel(shared.options.queue_length);
            tasks.spawn(run(Arc::clone(shared), shared.store.connection(), queue, MAX_BATCH_ROWS));
            sender
        });
        let players_heavy_loads = Semaphore::new(PLAYERS_HEAVY_LOADS);
        Self { shared: Arc::clone(shared), queues: queues.collect(), heavy: heavy.clone(), players_heavy_loads }
    }

    pub async fn load(&self, needs: Vec<Need>) -> Result<Arc<Loaded>> {
        let queue = if needs.len() > HEAVY || self.shared.large_accounts.would_be_heavy(&needs) {
            &self.heavy.0
        } else {
            &self.queues[needs.first().map_or(0, |need| self.shared.lane_of(&need.account))]
        };
        let (reply, answer) = oneshot::channel();
        let reach = self.shared.layout().reach(needs.iter().map(|need| &need.account).dedup());
        queue.try_send(ReadJob { needs, reach, reply }).map_err(|_| Error::Overloaded)?;
        Ok(answer.await.map_err(|_| Error::Stopping)??)
    }

    async fn load_and_weigh(&self, needs: &[Need], effort: &Effort<'_>) -> Result<(Arc<Loaded>, usize)> {
        let (mut paid, mut _place) = (0, None);
        // A player pays first, since a load goes on though its call is cancelled.
        if let Some(charge) = effort.charge
            && let likely @ 1.. = self.shared.large_accounts.likely_weight(needs)
        {
            paid = likely;
            charge(paid);
            _place = self.players_heavy_loads.acquire().await.ok();
        }
        let loaded = self.load(needs.to_vec()).await?;
        let accounts = needs.iter().map(|need| &need.account).dedup();
        let weight = self.shared.large_accounts.weigh(accounts, &loaded.state).saturating_add(effort.beyond_loads);
        if let Some(charge) = effort.charge {
            charge(weight.saturating_sub(paid));
        }
        Ok((loaded, weight))
    }

    /// Each round loads all that has been asked for so far, so that the answer rests on one instant.
    pub async fn answer<T>(&self, effort: Effort<'_>, question: impl Question<T>) -> Result<T> {
        // Asked of nothing, under a catalog that may be stale, the question only tells what to load.
        let first_try = || match question(&State::default(), &self.shared.catalogs.latest()) {
            Err(Stop::Needs(needs)) => needs,
            _ => Vec::new(),
        };
        let mut needs = aside::compute(effort.beyond_loads, first_try).await;
        for round in 1..MAX_ROUNDS {
            needs.sort_unstable();
            needs.dedup();
            let (loaded, weight) = self.load_and_weigh(&needs, &effort).await?;
            match aside::compute(weight, || question(&loaded.state, &loaded.catalog)).await {
                Ok(answer) => return Ok(answer),
                Err(Stop::Needs(more)) => {
                    needs.extend(more);
                    let accounts = Vec::from_iter(needs.iter().map(|need| need.account.clone()));
                    needs.extend(extra_needs(&accounts, round));
                }
                Err(Stop::Mistake(mistake)) => return Err(mistake.into()),
                Err(Stop::Refused(refusal)) => {
                    return Err(Error::Bug(format!("a read was refused: {}", refusal.message)));
                }
            }
        }
        Err(too_many_rounds().into())
    }
}

async fn run(shared: Arc<Shared>, mut connection: Connection, mut queue: mpsc::Receiver<ReadJob>, max_rows: usize) {
    while let Some(first) = queue.recv().await {
        let mut rows = first.likely_rows();
        let mut jobs = vec![first];
        while rows < max_rows
            && let Ok(job) = queue.try_recv()
        {
            rows += job.likely_rows();
            jobs.push(job);
        }
        let mut by_reach = BTreeMap::<Reach, Vec<ReadJob>>::new();
        for job in jobs.into_iter().filter(|job| !job.reply.is_closed()) {
            by_reach.entry(job.reach).or_default().push(job);
        }
        while let Some((_, jobs)) = by_reach.pop_first() {
            if let Some(outage) = answer(&shared, &mut connection, jobs).await
                && connection.is_all_away().await
            {
                // The others would only wait for the same answer.
                let queued = (0..queue.len()).map_while(|_| queue.try_recv().ok());
                for job in std::mem::take(&mut by_reach).into_values().flatten().chain(queued) {
                    let _caller_may_be_gone = job.reply.send(Err(outage.clone()));
                }
            }
        }
    }
}

/// Answers jobs that all have one reach. Returns the error if that is an outage.
async fn answer(shared: &Shared, connection: &mut Connection, jobs: Vec<ReadJob>) -> Option<store::Error> {
    let was_open = connection.is_open();
    let mut loaded = load(shared, connection, &jobs).await;
    if was_open && matches!(loaded, Err(store::Error::Away(_))) {
        loaded = load(shared, connection, &jobs).await;
    }
    let may_be_one_jobs_fault = match &loaded {
        Ok(_) => false,
        Err(store::Error::WorkerAway { .. }) => spans_shards(&jobs),
        Err(error) => !error.is_outage(),
    };
    let retry_alone = jobs.len() > 1 && may_be_one_jobs_fault;
    for job in jobs {
        // One unreadable row must not fail everybody who shared its statement.
        let own = if retry_alone { load(shared, connection, std::slice::from_ref(&job)).await } else { loaded.clone() };
        let _caller_may_be_gone = job.reply.send(own);
    }
    loaded.err().filter(store::Error::is_outage)
}

fn spans_shards(jobs: &[ReadJob]) -> bool {
    jobs.first().is_some_and(|job| job.reach == Reach::Several)
}

async fn load(shared: &Shared, connection: &mut Connection, jobs: &[ReadJob]) -> store::Result<Arc<Loaded>> {
    let (mut state, needs) = (State::default(), jobs.iter().flat_map(|job| &job.needs).cloned().collect());
    if spans_shards(jobs) {
        let mut snapshot = connection.begin_snapshot().await?;
        let loaded = snapshot.load(&mut state, needs).await;
        snapshot.end(loaded).await?;
    } else {
        connection.load(&mut state, needs).await?;
    }
    let catalog = shared.catalogs.live(state.catalog, connection).await?;
    Ok(Arc::new(Loaded { state, catalog }))
}
