//! Runs the rules against the store: the write path, batched reads, watches and upkeep.

pub mod audit;
mod batch;
pub mod catalogs;
pub mod history;
mod lanes;
mod reads;
mod side_lane;
mod upkeep;
pub mod watch;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use rand::SeedableRng;
use tokio::sync::{Semaphore, SemaphorePermit, watch as signal};
use tokio::task::JoinSet;

use crate::rules::catalog::Catalog;
use crate::rules::decide::{Verdict, decide};
use crate::rules::operation::Request;
use crate::rules::state::State;
use crate::rules::{AccountId, Dice, Mistake, RequestId, Stop};
use crate::store::{self, Connection, Store};
use catalogs::Catalogs;
use lanes::Lanes;
use reads::Readers;
use watch::Hub;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("too many requests are queued; retry with backoff")]
    Overloaded,
    #[error("an account in this request has been locked for too long; nothing was written")]
    AccountBusy,
    #[error("the server is shutting down")]
    Stopping,
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Options {
    pub lanes: usize,
    pub queue_length: usize,
    pub heartbeat: Duration,
    /// Zero turns the sweeper off.
    pub sweep_interval: Duration,
    /// Zero keeps the journal for ever.
    pub journal_retention: Duration,
    pub retention_interval: Duration,
    pub dice_seed: Option<u64>,
}

/// What every task of the engine shares.
struct Shared {
    store: Store,
    options: Options,
    catalogs: Catalogs,
    hub: Hub,
}

impl Shared {
    fn dice(&self, lane: usize) -> Dice {
        self.options.dice_seed.map_or_else(rand::make_rng, |seed| Dice::seed_from_u64(seed.wrapping_add(lane as u64)))
    }
}

pub struct Engine {
    shared: Arc<Shared>,
    lanes: Lanes,
    calls: Readers,
    /// Watches have readers of their own, so that no crowd of them can hold up calls.
    watches: Readers,
    occasional: Semaphore,
    healthy: signal::Sender<bool>,
}

pub fn new_request_id() -> RequestId {
    RequestId::trusted(uuid::Uuid::now_v7().hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
}

/// The one place that chooses a lane.
fn lane_of(account: &AccountId, lanes: usize) -> usize {
    (foldhash::quality::FixedState::default().hash_one(account) % lanes as u64) as usize
}

impl Engine {
    /// Starts the engine's tasks, which run until the set is dropped.
    pub fn start(store: Store, options: Options) -> (Arc<Self>, JoinSet<()>) {
        let mut tasks = JoinSet::new();
        let shared = Arc::new(Shared { store, options, catalogs: Catalogs::default(), hub: Hub::default() });
        let engine = Arc::new(Self {
            lanes: Lanes::start(&shared, &mut tasks),
            calls: Readers::start(&shared, &mut tasks),
            watches: Readers::start(&shared, &mut tasks),
            occasional: Semaphore::new(4),
            healthy: signal::Sender::new(true),
            shared,
        });
        upkeep::start(&engine, &mut tasks);
        (engine, tasks)
    }

    /// Commits the request, or refuses it. Dropping the future does not interrupt a commit.
    pub async fn write(&self, request: Request) -> Result<Verdict> {
        self.lanes.submit(request).await
    }

    /// Decides the request as a write would, with no lock, no dice and no commit.
    pub async fn preview(&self, request: &Request) -> Result<Verdict> {
        self.read(|state, catalog| decide(request, state, catalog, None).map_err(Stop::Needs)).await
    }

    /// Answers `question` from state as it stood at one instant, loading what it asks for.
    pub async fn read<T>(&self, question: impl Fn(&State, &Catalog) -> Result<T, Stop>) -> Result<T> {
        self.calls.answer(&self.shared, question).await
    }

    /// Whether the database answered when it was last asked.
    pub fn health(&self) -> signal::Receiver<bool> {
        self.healthy.subscribe()
    }

    /// Sets the test clock, and returns the time that results.
    pub async fn set_clock(&self, unix_millis: Option<i64>, frozen: bool) -> Result<i64> {
        self.occasional().await?.1.set_clock(unix_millis, frozen).await?;
        self.read(|state, _| Ok(state.now_millis)).await
    }

    /// A fresh connection for a search or for administration. Those are rare, so a few take turns.
    async fn occasional(&self) -> Result<(SemaphorePermit<'_>, Connection)> {
        Ok((self.occasional.acquire().await.map_err(|_| Error::Stopping)?, self.shared.store.connection()))
    }
}
