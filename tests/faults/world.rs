//! One round's processes and clients. `days` moves it on in time, and `ending` ends it.

mod days;
mod ending;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use base64::prelude::*;
use tokio::task::{JoinSet, block_in_place};

use crate::callers::CALLERS;
use crate::feed::{self, Warehouse};
use crate::game::{Catalog, GIFT_GOLD, RETENTION_MILLIS};
use crate::history::Watch;
use crate::journal::Entry;
use crate::shared::{REMEMBERER, Shared};
use crate::support::*;
use crate::time::{Change, Clock, Moment, Span};
use crate::{callers, watchers};

/// A standby has these too, for when it is promoted.
const REPLICATION: [&str; 2] = ["synchronous_standby_names=*", "wal_keep_size=1GB"];

pub fn standby_of(primary: &Cluster) -> Cluster {
    block_in_place(|| Cluster::start_in(primary.back_up(true), &REPLICATION))
}

pub struct World {
    pub shared: Arc<Shared>,
    callers: JoinSet<callers::Log>,
    watchers: JoinSet<()>,
    watches: Vec<Arc<Mutex<Watch>>>,
    warehouse: Arc<Mutex<Warehouse>>,
    catalogs: Vec<Change<Catalog>>,
    /// A copy of each account's journal, made before retention gets to it.
    collected: BTreeMap<&'static str, Vec<Entry>>,
    /// Each replica reaches Postgres through a proxy of its own.
    pub replicas: Vec<(Replica, Proxy)>,
    /// On Citus, the coordinator.
    pub primary: Cluster,
    /// Citus has none here.
    pub standby: Option<Cluster>,
    /// Those of Citus.
    pub workers: Vec<Cluster>,
    next_seed: u64,
}

impl World {
    pub async fn start(seed: u64) -> Self {
        let (primary, standby, workers) = if is_on_citus() {
            let Citus { coordinator, workers } = Citus::start().await;
            (coordinator, None, workers)
        } else {
            let primary = block_in_place(|| Cluster::start(&REPLICATION));
            let standby = standby_of(&primary);
            (primary, Some(standby), Vec::new())
        };
        primary.database().reshard(shard_count()).await;
        let retention = format!("{RETENTION_MILLIS}ms");
        let settings = [
            ("database_timeout", "1s"),
            ("heartbeat", "300ms"),
            ("sweep_interval", "200ms"),
            ("journal_retention", &retention),
            ("retention_interval", "200ms"),
            ("metrics_listen", "127.0.0.1:0"),
        ];
        let mut replicas = Vec::new();
        for number in 0..3 {
            // On Citus, each works through a node of its own.
            let node = usize::checked_sub(number, 1).and_then(|worker| workers.get(worker)).unwrap_or(&primary);
            let proxy = Proxy::start(&node.database()).await;
            proxy.lose_hints(number == REMEMBERER);
            // Two lanes would conflict with each other, on so few accounts.
            let lanes = [("lanes", if number == REMEMBERER { "1" } else { "2" })];
            replicas.push((Replica::serve(&proxy.url, &[&settings[..], &lanes].concat()).await, proxy));
        }
        let mut world = Self {
            shared: Arc::default(),
            callers: JoinSet::new(),
            watchers: JoinSet::new(),
            watches: watchers::kinds().into_iter().map(|kind| Arc::new(Mutex::new(kind))).collect(),
            warehouse: Arc::default(),
            catalogs: Vec::new(),
            collected: BTreeMap::new(),
            replicas,
            standby,
            primary,
            workers,
            next_seed: seed * 1000,
        };
        world.announce_replicas();
        world.set_clock(days::start_of_day_millis(0)).await;
        world.publish(Catalog::FIRST).await;
        world.broadcast(0).await;
        for (number, watch) in (world.next_seed..).zip(&world.watches) {
            world.watchers.spawn(watchers::run(Arc::clone(&world.shared), Arc::clone(watch), number));
            until("a watcher has its snapshot", async || !watch.lock().unwrap().frames.is_empty()).await;
        }
        world.watchers.spawn(feed::run(Arc::clone(&world.shared), Arc::clone(&world.warehouse), seed));
        world.start_callers();
        world
    }

    fn start_callers(&mut self) {
        self.shared.writing.store(true, Relaxed);
        self.shared.callers_days.lock().unwrap().clear();
        self.callers = (self.next_seed..self.next_seed + CALLERS)
            .map(|seed| callers::run(Arc::clone(&self.shared), seed))
            .collect();
        self.next_seed += CALLERS;
    }

    pub fn announce_replicas(&self) {
        *self.shared.replicas.lock().unwrap() =
            self.replicas.iter().map(|(it, _)| (it.address.clone(), Client::clone(it))).collect();
    }

    /// Makes a call of the run's own, which may meet the tail of a fault.
    async fn insist(&self, rpc: &str, body: Value) -> Value {
        let mut reply = None;
        until(rpc, async || {
            reply = self.replicas[0].0.attempt(rpc, body.clone()).await.ok();
            reply.is_some()
        })
        .await;
        reply.unwrap()
    }

    pub async fn publish(&mut self, catalog: Catalog) {
        let files = json!([{"name": "game.toml", "content": BASE64_STANDARD.encode(catalog.toml())}]);
        let began = Moment::now();
        like!(self.insist("PublishCatalog", json!({"files": files})).await, {"accepted": true});
        self.catalogs.push(Change { during: Span::since(began), value: catalog });
    }

    pub async fn roll_back_to_first_catalog(&mut self) {
        let began = Moment::now();
        like!(self.insist("RollbackCatalog", json!({"version": 1})).await, {"accepted": true});
        self.catalogs.push(Change { during: Span::since(began), value: Catalog::FIRST });
    }

    /// Sends the day's broadcast, which outlasts the round.
    async fn broadcast(&self, day: i64) {
        let request = json!({"request_id": format!("day-{day}"), "grants": gold(GIFT_GOLD), "expires_unix_millis": T0 + 99 * DAY});
        let sent = self.insist("Broadcast", request).await;
        self.shared.knowledge.lock().unwrap().mail.broadcast = Some(text(&sent["mail_id"]));
    }

    /// Sets the game's time, which runs on from there.
    pub async fn set_clock(&self, unix_millis: i64) {
        let began = Moment::now();
        self.insist("SetClock", json!({"unix_millis": unix_millis})).await;
        let during = Span::since(began);
        self.shared.clocks.lock().unwrap().push(Change { during, value: Clock::running_from(unix_millis, during) });
    }

    /// Waits for this many more writes to be acknowledged, which shows that the service has recovered.
    /// Each write gets a wait of its own, so that a stall fails and a slow machine does not.
    pub async fn progress(&mut self, writes: u64, when: &str) {
        let (before, what) = (self.shared.commits.load(Relaxed), format!("writes go on {when}"));
        for goal in before + 1..=before + writes {
            until(&what, async || self.shared.commits.load(Relaxed) >= goal).await;
        }
        assert!(self.callers.try_join_next().map(Result::unwrap).is_none());
        assert!(self.replicas.iter_mut().all(|(replica, _)| replica.is_running()), "a replica ended {when}");
        self.note_journal_extents().await;
    }

    /// Waits until the rememberer writes without locks, so that the next fault meets what it remembers.
    pub async fn begin_calm(&self) {
        self.shared.calm.store(true, Relaxed);
        let rememberer = &self.replicas[REMEMBERER].0;
        let without_locks = async || rememberer.batches_by("memory").await + rememberer.batches_by("loading").await;
        let before = without_locks().await;
        until("a replica writes without locks", async || without_locks().await > before).await;
    }

    /// Lets writes meet what the fault has left, and then brings every caller back.
    pub async fn end_calm(&mut self) {
        self.progress(20, "in a calm").await;
        self.shared.calm.store(false, Relaxed);
    }

    /// Writes on until every kind of operation has been committed, for at most 5,000 more writes.
    pub async fn commit_every_kind(&mut self) {
        for _ in 0..50 {
            if !self.shared.kinds_never_committed().is_empty() {
                self.progress(100, "for the rarest operations").await;
            }
        }
        assert_eq!(self.shared.kinds_never_committed(), [""; 0], "these were never committed");
    }

    /// Waits until the feed's reader has the newest entry that has been collected of each account.
    async fn wait_for_warehouse(&self) {
        for (account, journal) in &self.collected {
            let Some(newest) = journal.last() else { continue };
            until("the feed has an account's newest entry", async || {
                self.warehouse.lock().unwrap().has(account, newest)
            })
            .await;
        }
    }

    pub fn switch_to(&mut self, cluster: Cluster) {
        self.replicas.iter().for_each(|(_, proxy)| proxy.point_at(&cluster.database()));
        self.primary = cluster;
    }
}
