//! Runs the rules against the store: the write path, batched reads, watches and upkeep.

pub mod aside;
pub mod audit;
mod batch;
pub mod broadcasts;
mod catalog_cache;
mod committer;
pub mod economy;
pub mod feed;
pub mod history;
mod isolation;
mod job;
mod lanes;
mod large_accounts;
mod memory;
pub mod publishing;
mod reads;
pub mod reshard;
mod rounds;
mod side_lane;
pub mod sign_ins;
mod slow_lane;
mod startup_digests;
#[cfg(test)]
mod tests;
pub mod trail;
mod upkeep;
pub mod watch;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rand::SeedableRng;
use tokio::sync::{Semaphore, watch as signal};
use tokio::task::JoinSet;

use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::decide::{Verdict, decide};
use crate::rules::economy::StaffAction;
use crate::rules::request::Request;
use crate::rules::{AccountId, Dice, Mistake, RequestId, Seed, Stop};
pub use crate::store::service::TestClock;
use crate::store::{self, Layout, Pool, Store};
use catalog_cache::CatalogCache;
use lanes::Lanes;
use large_accounts::LargeAccounts;
use memory::Memory;
use reads::Readers;
pub use reads::{Effort, Question};
use watch::{Comparisons, Hub};

const POOL_CONNECTIONS: usize = 4;
const ECONOMY_CONNECTIONS: usize = 2;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("too many requests are queued; retry with backoff")]
    Overloaded,
    #[error("an account in this request has been locked for too long; nothing was written")]
    AccountBusy,
    #[error("another database session, such as a backup, is using the tables; nothing was changed, so try again later")]
    UpgradeBlocked,
    #[error("what the older release left is still being counted; try again in a while")]
    EconomyOpening,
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
    pub remembered_bytes: usize,
    pub heartbeat: Duration,
    /// `None` turns the sweeper off.
    pub sweep_interval: Option<Duration>,
    /// `None` keeps the journal for ever.
    pub journal_retention: Option<Duration>,
    pub retention_interval: Duration,
    pub ranking_interval: Duration,
    pub test_dice_seed: Option<u64>,
}

/// What every task of the engine shares.
struct Shared {
    store: Store,
    options: Options,
    catalogs: CatalogCache,
    large_accounts: LargeAccounts,
    memory: Memory,
    hub: Hub,
}

impl Shared {
    fn layout(&self) -> &Layout {
        self.store.layout()
    }

    /// The one place that chooses a lane. A lane keeps to as few shards as it can, since a batch stays within one.
    fn lane_of(&self, account: &AccountId) -> usize {
        let (lanes, shards) = (self.options.lanes, self.layout().shards().len());
        let hash = foldhash::quality::FixedState::default().hash_one(account);
        let among_the_shards_lanes = (hash % lanes.div_ceil(shards) as u64) as usize;
        (self.layout().shard_of(account).number + shards * among_the_shards_lanes) % lanes
    }

    fn shards_per_lane(&self) -> usize {
        self.layout().shards().len().div_ceil(self.options.lanes)
    }
}

/// What the database did when it was last asked.
#[derive(Clone, Copy)]
pub struct Health {
    pub answers: bool,
    pub takes_writes: bool,
}

pub struct Engine {
    shared: Arc<Shared>,
    lanes: Lanes,
    calls: Readers,
    /// Watches have readers of their own, so that no crowd of them can hold up calls.
    watches: Readers,
    comparisons: Comparisons,
    /// For history, exports, publishing, broadcasts, past catalogs and purges.
    pool: Pool,
    /// Searches of the journal leave one of the pool's connections to the rest.
    searches: Semaphore,
    /// For the feed's readers and questions about the economy, so that no analyst holds up support.
    economy_pool: Pool,
    /// One connection, on which the rankers take turns.
    ranking_pool: Pool,
    /// Where seeds come from when a test wants them repeatable.
    test_seeds: Option<Mutex<Dice>>,
    health: signal::Sender<Health>,
}

pub fn new_request_id() -> RequestId {
    RequestId::trusted(uuid::Uuid::now_v7().hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
}

/// The most that a replica holds, whatever the number of shards. On Citus it has one more, and one for each other node.
pub fn database_connections(lanes: usize) -> usize {
    // The side lane, the slow lane, the heavy reader, the monitor, health, hints both ways, the sweeper, retention,
    // numbering, ranking and the opening.
    const TASKS: usize = 12;
    3 * lanes + TASKS + POOL_CONNECTIONS + ECONOMY_CONNECTIONS
}

impl Engine {
    /// Starts the engine's tasks, which run until the set is dropped.
    pub fn start(store: Store, options: Options) -> (Arc<Self>, JoinSet<()>) {
        let mut tasks = JoinSet::new();
        let (catalogs, large_accounts, hub) = Default::default();
        let memory = Memory::new(options.remembered_bytes);
        let shared = Arc::new(Shared { store, options, catalogs, large_accounts, memory, hub });
        let heavy_reads = reads::start_heavy_reader(&shared, &mut tasks);
        let engine = Arc::new(Self {
            lanes: Lanes::start(&shared, &mut tasks),
            calls: Readers::start(&shared, &heavy_reads, &mut tasks),
            watches: Readers::start(&shared, &heavy_reads, &mut tasks),
            comparisons: Comparisons::default(),
            pool: Pool::new(&shared.store, POOL_CONNECTIONS),
            searches: Semaphore::new(POOL_CONNECTIONS - 1),
            economy_pool: Pool::new(&shared.store, ECONOMY_CONNECTIONS),
            ranking_pool: Pool::new(&shared.store, 1),
            test_seeds: shared.options.test_dice_seed.map(|seed| Mutex::new(Dice::seed_from_u64(seed))),
            health: signal::Sender::new(Health { answers: true, takes_writes: true }),
            shared,
        });
        upkeep::start(&engine, &mut tasks);
        (engine, tasks)
    }

    /// Commits the request, or refuses it. Dropping the future does not interrupt a commit.
    pub async fn write(&self, request: Request) -> Result<Verdict> {
        let weight = request.weight(&self.latest_catalog());
        self.lanes.submit(request, weight, self.draw_seed()).await
    }

    fn draw_seed(&self) -> Seed {
        match &self.test_seeds {
            Some(source) => Seed::draw(&mut *source.lock()),
            None => Seed::draw(&mut rand::rng()),
        }
    }

    /// Decides the request as a write would, with no lock, no dice and no commit.
    pub async fn preview(&self, request: &Request) -> Result<Verdict> {
        let effort = Effort { beyond_loads: request.weight(&self.latest_catalog()), charge: None };
        self.read_with(effort, |state, catalog| decide(request, state, catalog, None).map_err(Stop::Needs)).await
    }

    /// Answers `question` from state as it stood at one instant, loading what it asks for.
    pub async fn read<T>(&self, question: impl Question<T>) -> Result<T> {
        self.read_with(Effort { beyond_loads: 0, charge: None }, question).await
    }

    pub async fn read_with<T>(&self, effort: Effort<'_>, question: impl Question<T>) -> Result<T> {
        self.calls.answer(effort, question).await
    }

    pub fn health(&self) -> signal::Receiver<Health> {
        self.health.subscribe()
    }

    /// The catalog that was last seen live. It may be stale, so it serves only to weigh work.
    pub fn latest_catalog(&self) -> Arc<Catalog> {
        self.shared.catalogs.latest()
    }

    pub async fn upgrade_is_finished(&self) -> Result<bool> {
        self.read(|state, _| Ok(state.upgrade_is_finished)).await
    }

    /// Refuses `what`, which an older release would get wrong, until the upgrade is finished.
    pub async fn require_finished_upgrade(&self, what: &str) -> Result<()> {
        self.read(|state, _| Ok(state.require_finished_upgrade(what)?)).await
    }

    /// Locks older releases out of the database. Returns whether there was anything to do.
    pub async fn finish_upgrade(&self, caller: &str, reason: &str) -> Result<bool> {
        let action = StaffAction::of_game(self.now_millis().await?, caller, "finish_upgrade", String::new(), reason);
        let changed = match self.pool.get().await?.finish_upgrade(action).await {
            Err(store::Error::Locked) => return Err(Error::UpgradeBlocked),
            finished => finished?,
        };
        self.wait_for_opening().await;
        Ok(changed)
    }

    /// The catalog that a journal entry was written under.
    pub async fn catalog(&self, id: CatalogId) -> Result<Arc<Catalog>> {
        if let Some(catalog) = self.shared.catalogs.cached_past(id) {
            return Ok(catalog);
        }
        // Boxed, or every write's future would have room for opening a connection.
        Box::pin(async { Ok(self.shared.catalogs.past(id, &mut *self.pool.get().await?).await?) }).await
    }

    /// Returns the time that results.
    pub async fn set_clock(&self, clock: TestClock) -> Result<i64> {
        self.pool.get().await?.set_clock(clock).await?;
        self.now_millis().await
    }

    /// Whether the test clock stands still.
    pub async fn clock_is_frozen(&self) -> Result<bool> {
        Ok(self.pool.get().await?.clock_is_frozen().await?)
    }

    /// The game's time.
    pub async fn now_millis(&self) -> Result<i64> {
        self.read(|state, _| Ok(state.now_millis)).await
    }
}
