//! One round's processes and clients.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use base64::prelude::*;
use rand::prelude::*;
use tempfile::TempDir;
use tokio::task::{JoinSet, block_in_place};

use crate::history::{Account, Call, History, Watch};
use crate::support::*;
use crate::workload::{ACCOUNTS, CATALOG, Knowledge, Plan};
use crate::{callers, watchers};

const CALLERS: u64 = 32;

/// What the clients share with one another, and with the faults.
#[derive(Default)]
pub struct Shared {
    replicas: Mutex<Vec<(String, Client)>>,
    pub knowledge: Mutex<Knowledge>,
    pub now_millis: AtomicI64,
    pub writing: AtomicBool,
    pub cancelling: AtomicBool,
    pub stalling: AtomicBool,
    /// Every other watcher stays disconnected.
    pub watchers_away: AtomicBool,
    commits: AtomicU64,
    kinds_committed: Mutex<BTreeSet<String>>,
}

impl Shared {
    pub fn replica(&self, dice: &mut StdRng) -> Client {
        self.replicas.lock().unwrap().choose(dice).unwrap().1.clone()
    }

    pub fn address(&self, dice: &mut StdRng) -> String {
        self.replicas.lock().unwrap().choose(dice).unwrap().0.clone()
    }

    pub fn committed(&self, plan: &Plan, reply: &Value) {
        self.commits.fetch_add(1, Relaxed);
        self.knowledge.lock().unwrap().learn(plan, reply);
        self.kinds_committed.lock().unwrap().extend(list(&reply["results"]).iter().map(|it| text(&it["operation"])));
    }

    fn kinds_never_committed(&self) -> Vec<String> {
        let operation = DESCRIPTORS.get_message_by_name("tallykeep.v1.Operation").unwrap();
        let committed = self.kinds_committed.lock().unwrap();
        operation.fields().map(|kind| kind.name().to_owned()).filter(|kind| !committed.contains(kind)).collect()
    }
}

pub struct World {
    pub shared: Arc<Shared>,
    callers: JoinSet<Vec<Call>>,
    _watchers: JoinSet<()>,
    watches: Vec<Arc<Mutex<Watch>>>,
    /// Each replica reaches Postgres through a proxy of its own.
    pub replicas: Vec<(Replica, Proxy)>,
    /// Synchronous, until it is promoted.
    pub standby: Option<Cluster>,
    pub primary: Cluster,
    next_seed: u64,
}

impl World {
    pub async fn start(seed: u64) -> Self {
        let primary = block_in_place(|| Cluster::start(&["synchronous_standby_names=*", "wal_keep_size=1GB"]));
        let standby = Some(block_in_place(|| Cluster::start_in(primary.back_up(true), &[])));
        let mut replicas = Vec::new();
        for _ in 0..3 {
            let proxy = Proxy::start(&primary.database()).await;
            let settings = [("database_timeout", "1s"), ("heartbeat", "300ms"), ("sweep_interval", "200ms")];
            replicas.push((Replica::serve(&proxy.url, &settings).await, proxy));
        }
        let shared = Arc::<Shared>::default();
        let watches: Vec<_> = watchers::kinds().into_iter().map(|kind| Arc::new(Mutex::new(kind))).collect();
        let (callers, _watchers, next_seed) = (JoinSet::new(), JoinSet::new(), seed * 1000);
        let mut world = Self { shared, callers, _watchers, watches, replicas, standby, primary, next_seed };
        world.announce_replicas();
        world.publish(CATALOG).await;
        for (number, watch) in (next_seed..).zip(&world.watches) {
            world._watchers.spawn(watchers::run(Arc::clone(&world.shared), Arc::clone(watch), number));
        }
        world.start_callers();
        world
    }

    fn start_callers(&mut self) {
        self.shared.writing.store(true, Relaxed);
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
    pub async fn insist(&self, rpc: &str, body: Value) -> Value {
        let mut reply = None;
        until(rpc, async || {
            reply = self.replicas[0].0.attempt(rpc, body.clone()).await.ok();
            reply.is_some()
        })
        .await;
        reply.unwrap()
    }

    pub async fn publish(&self, catalog: &str) {
        let files = json!([{"name": "game.toml", "content": BASE64_STANDARD.encode(catalog)}]);
        like!(self.insist("PublishCatalog", json!({"files": files})).await, {"accepted": true});
    }

    pub async fn shift_clock(&self, millis: i64, frozen: bool) {
        self.insist(
            "SetClock",
            json!({"unix_millis": self.shared.now_millis.load(Relaxed) + millis, "frozen": frozen}),
        )
        .await;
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

    pub fn switch_to(&mut self, cluster: Cluster) {
        self.replicas.iter().for_each(|(_, proxy)| proxy.point_at(&cluster.database()));
        self.primary = cluster;
    }

    /// Stops the writes and the clock, lets streams catch up, audits, and collects the history.
    pub async fn settle(&mut self) -> History {
        self.shared.writing.store(false, Relaxed);
        let calls =
            tokio::time::timeout(PATIENCE, std::mem::take(&mut self.callers).join_all()).await.unwrap().concat();
        self.shift_clock(0, true).await;
        let (database, mut last) = (self.primary.database(), -1);
        let busy = "select (select count(*) from items, service where due_millis <= clock_frozen_millis) + count(*)
                    from pg_stat_activity where xact_start is not null and backend_xid is not null";
        until("nothing more is written", async || {
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
            let entries = database.number("select count(*) from journal").await;
            std::mem::replace(&mut last, entries) == entries && database.number(busy).await == 0
        })
        .await;
        let (replica, mut watches) = (&self.replicas[0].0, Vec::new());
        for watch in &self.watches {
            let (mut kind, mut listed) = (watch.lock().unwrap().clone(), Mirror::default());
            for account in &kind.accounts {
                listed.held.extend(
                    Mirror::listed(&replica.player(&format!("{account}/{}", kind.character)), &kind.lists).await.held,
                );
            }
            // A stream that never gets there is left for the checker to report.
            for _ in 0..300 {
                kind = Watch { listed: listed.clone(), ..watch.lock().unwrap().clone() };
                if kind.difference().is_none() {
                    break;
                }
                tokio::time::sleep(PATIENCE / 300).await;
            }
            watches.push(kind);
        }
        run(&["audit", "--database-url", &database.url], &[]).await.ok();
        let mut accounts = Vec::new();
        for account in ACCOUNTS {
            accounts.push(Account::export(replica, account).await);
        }
        History { calls, accounts, watches }
    }

    /// Goes back to a backup, and writes on past the sequences that watchers had reached. That loses
    /// writes by design, so what must hold is that every watcher ends up with the new truth.
    pub async fn restore(&mut self, backup: TempDir) {
        self.shared.watchers_away.store(true, Relaxed);
        let entries = async |cluster: &Cluster| cluster.database().number("select count(*) from journal").await;
        let (before, restored) = (entries(&self.primary).await, block_in_place(|| Cluster::start_in(backup, &[])));
        let lost = before - entries(&restored).await;
        assert!(lost > 0);
        block_in_place(|| self.switch_to(restored));
        self.start_callers();
        self.progress(2 * lost as u64, "after the restore").await;
        self.shared.watchers_away.store(false, Relaxed);
        for watch in self.settle().await.watches {
            assert_eq!(watch.difference(), None, "{} after the restore", watch.rpc);
        }
    }
}
