//! Runs the rules against the store: the write path, batched reads, watches and upkeep.

pub mod audit;
mod batch;
mod catalog_cache;
pub mod history;
mod lanes;
pub mod publishing;
mod reads;
mod rounds;
mod side_lane;
#[cfg(test)]
mod tests;
pub mod trail;
mod upkeep;
pub mod watch;

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rand::SeedableRng;
use tokio::sync::watch as signal;
use tokio::task::JoinSet;

use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::decide::{Verdict, decide};
use crate::rules::request::Request;
use crate::rules::state::State;
use crate::rules::{AccountId, Dice, Mistake, RequestId, Seed, Stop};
pub use crate::store::service::TestClock;
use crate::store::{self, Pool, Store};
use catalog_cache::CatalogCache;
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
    /// Something that the code should never do. Nothing was written.
    #[error("{0}")]
    Bug(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Options {
    pub lanes: usize,
    pub queue_length: usize,
    pub heartbeat: Duration,
    /// `None` turns the sweeper off.
    pub sweep_interval: Option<Duration>,
    /// `None` keeps the journal for ever.
    pub journal_retention: Option<Duration>,
    pub retention_interval: Duration,
    pub test_dice_seed: Option<u64>,
}

/// What every task of the engine shares.
struct Shared {
    store: Store,
    options: Options,
    catalogs: CatalogCache,
    hub: Hub,
}

pub struct Engine {
    shared: Arc<Shared>,
    lanes: Lanes,
    calls: Readers,
    /// Watches have readers of their own, so that no crowd of them can hold up calls.
    watches: Readers,
    /// For history, exports and publishing.
    pool: Pool,
    /// Where seeds come from when a test wants them repeatable.
    test_seeds: Option<Mutex<Dice>>,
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
        let shared = Arc::new(Shared { store, options, catalogs: CatalogCache::default(), hub: Hub::default() });
        let engine = Arc::new(Self {
            lanes: Lanes::start(&shared, &mut tasks),
            calls: Readers::start(&shared, &mut tasks),
            watches: Readers::start(&shared, &mut tasks),
            pool: Pool::new(&shared.store),
            test_seeds: shared.options.test_dice_seed.map(|seed| Mutex::new(Dice::seed_from_u64(seed))),
            healthy: signal::Sender::new(true),
            shared,
        });
        upkeep::start(&engine, &mut tasks);
        (engine, tasks)
    }

    /// Commits the request, or refuses it. Dropping the future does not interrupt a commit.
    pub async fn write(&self, request: Request) -> Result<Verdict> {
        self.lanes.submit(request, self.draw_seed()).await
    }

    fn draw_seed(&self) -> Seed {
        match &self.test_seeds {
            Some(source) => Seed::draw(&mut *source.lock().unwrap_or_else(PoisonError::into_inner)),
            None => Seed::draw(&mut rand::rng()),
        }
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

    /// The catalog that a journal entry was written under.
    pub async fn catalog(&self, id: CatalogId) -> Result<Arc<Catalog>> {
        if let Some(catalog) = self.shared.catalogs.cached(id) {
            return Ok(catalog);
        }
        // Boxed, or every write's future would have room for opening a connection.
        Box::pin(async { Ok(self.shared.catalogs.past(id, &mut *self.pool.get().await?).await?) }).await
    }

    /// Returns the time that results.
    pub async fn set_clock(&self, clock: TestClock) -> Result<i64> {
        self.pool.get().await?.set_clock(clock).await?;
        self.read(|state, _| Ok(state.now_millis)).await
    }
}
