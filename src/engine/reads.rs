//! Batched reads. Like the write lanes, each reader loads whatever is queued in one statement.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::rounds::{MAX_ROUNDS, extra_needs, too_many_rounds};
use super::{Error, Result, Shared, lane_of};
use crate::rules::Stop;
use crate::rules::catalog::Catalog;
use crate::rules::kinds::{Kind, Part};
use crate::rules::state::{Need, State};
use crate::store::{self, Connection};

const MAX_BATCH_WEIGHT: usize = 1024;

/// State as of one instant, with the catalog that was live then. It holds other callers' accounts too.
pub(super) struct Loaded {
    pub state: State,
    pub catalog: Arc<Catalog>,
}

struct Job {
    needs: Vec<Need>,
    reply: oneshot::Sender<store::Result<Arc<Loaded>>>,
}

impl Job {
    /// A guess at how many rows it reads.
    fn weight(&self) -> usize {
        let weight = |need: &Need| match need.part {
            Part::All(Kind::Items, _) | Part::ItemPage(_) => 32,
            Part::All(..) | Part::Slots(_) | Part::EntriesFrom(_) => 4,
            _ => 1,
        };
        self.needs.iter().map(weight).sum::<usize>().max(1)
    }
}

pub(super) struct Readers(Vec<mpsc::Sender<Job>>);

impl Readers {
    pub fn start(shared: &Arc<Shared>, tasks: &mut JoinSet<()>) -> Self {
        let queues = (0..shared.options.lanes).map(|_| {
            let (sender, queue) = mpsc::channel(shared.options.queue_length);
            tasks.spawn(run(Arc::clone(shared), queue));
            sender
        });
        Self(queues.collect())
    }

    pub async fn load(&self, needs: Vec<Need>) -> Result<Arc<Loaded>> {
        let queue = &self.0[needs.first().map_or(0, |need| lane_of(&need.account, self.0.len()))];
        let (reply, answer) = oneshot::channel();
        queue.try_send(Job { needs, reply }).map_err(|_| Error::Overloaded)?;
        Ok(answer.await.map_err(|_| Error::Stopping)??)
    }

    /// Each round loads all that has been asked for so far, so that the answer rests on one instant.
    pub async fn answer<T>(
        &self,
        shared: &Shared,
        question: impl Fn(&State, &Catalog) -> Result<T, Stop>,
    ) -> Result<T> {
        // Asked of nothing, under a catalog that may be stale, the question only tells what to load.
        let mut needs = match question(&State::default(), &shared.catalogs.latest()) {
            Err(Stop::Needs(needs)) => needs,
            _ => Vec::new(),
        };
        for round in 1..MAX_ROUNDS {
            let loaded = self.load(needs.clone()).await?;
            match question(&loaded.state, &loaded.catalog) {
                Ok(answer) => return Ok(answer),
                Err(Stop::Needs(more)) => {
                    needs.extend(more);
                    let accounts = Vec::from_iter(needs.iter().map(|need| need.account.clone()));
                    needs.extend(extra_needs(&accounts, round));
                    needs.sort_unstable();
                    needs.dedup();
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

async fn run(shared: Arc<Shared>, mut queue: mpsc::Receiver<Job>) {
    let mut connection = shared.store.connection();
    while let Some(first) = queue.recv().await {
        let mut weight = first.weight();
        let mut jobs = vec![first];
        while weight < MAX_BATCH_WEIGHT
            && let Ok(job) = queue.try_recv()
        {
            weight += job.weight();
            jobs.push(job);
        }
        jobs.retain(|job| !job.reply.is_closed());
        let was_open = connection.is_open();
        let mut loaded = load(&shared, &mut connection, &jobs).await;
        if was_open && matches!(loaded, Err(store::Error::Away(_))) {
            loaded = load(&shared, &mut connection, &jobs).await;
        }
        if let Err(store::Error::Away(_)) = loaded {
            jobs.extend((0..queue.len()).map_while(|_| queue.try_recv().ok()));
        }
        let retry_alone = jobs.len() > 1 && matches!(loaded, Err(store::Error::Failed(_)));
        for job in jobs {
            // One unreadable row must not fail everybody who shared its statement.
            let own = if retry_alone {
                load(&shared, &mut connection, std::slice::from_ref(&job)).await
            } else {
                loaded.clone()
            };
            let _caller_may_be_gone = job.reply.send(own);
        }
    }
}

async fn load(shared: &Shared, connection: &mut Connection, jobs: &[Job]) -> store::Result<Arc<Loaded>> {
    let mut state = State::default();
    connection.load(&mut state, jobs.iter().flat_map(|job| &job.needs).cloned().collect()).await?;
    let catalog = shared.catalogs.live(state.catalog, connection).await?;
    Ok(Arc::new(Loaded { state, catalog }))
}
