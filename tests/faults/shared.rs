//! What the clients share with one another, and with the faults.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

use rand::prelude::*;

use crate::history::JournalExtent;
use crate::support::*;
use crate::time::{Change, Clock, Moment, Span};
use crate::workload::{Knowledge, Plan};

/// The replica that gets no hints, so that only its writes can notice when what it remembers is out of date.
pub const REMEMBERER: usize = 2;

#[derive(Default)]
pub struct Shared {
    /// Each replica's address, and a client of it.
    pub replicas: Mutex<Vec<(String, Client)>>,
    pub knowledge: Mutex<Knowledge>,
    pub clocks: Mutex<Vec<Change<Clock>>>,
    pub journal_extents: Mutex<Vec<JournalExtent>>,
    /// The game's day, from 0.
    pub day: AtomicI64,
    /// By each caller's seed, the day that it has come to. It sends nothing of an earlier day again.
    pub callers_days: Mutex<BTreeMap<u64, i64>>,
    pub writing: AtomicBool,
    /// Few callers go on, and mostly to the [`REMEMBERER`]. Otherwise batches conflict so often that nearly all lock.
    pub calm: AtomicBool,
    pub cancelling: AtomicBool,
    pub stalling: AtomicBool,
    /// Every other watcher stays disconnected.
    pub watchers_away: AtomicBool,
    /// The watcher that oversleeps stops doing so.
    pub sleeper_woken: AtomicBool,
    pub commits: AtomicU64,
    kinds_committed: Mutex<BTreeSet<String>>,
}

impl Shared {
    pub fn replica(&self, dice: &mut StdRng) -> Client {
        if self.calm.load(Relaxed) && dice.random_ratio(9, 10) {
            return self.replica_number(REMEMBERER);
        }
        self.replicas.lock().unwrap().choose(dice).unwrap().1.clone()
    }

    pub fn replica_number(&self, number: usize) -> Client {
        self.replicas.lock().unwrap()[number].1.clone()
    }

    pub fn address(&self, dice: &mut StdRng) -> String {
        self.replicas.lock().unwrap().choose(dice).unwrap().0.clone()
    }

    pub fn clock(&self) -> Clock {
        self.clocks.lock().unwrap().last().unwrap().value
    }

    /// The game's time, or a little later.
    pub fn now_millis(&self) -> i64 {
        *self.clock().readings_millis(Span::since(Moment::now())).end()
    }

    /// Whether retention has been seen to remove this entry.
    pub fn is_pruned(&self, account: &str, sequence: i64) -> bool {
        let extents = self.journal_extents.lock().unwrap();
        extents.iter().rfind(|extent| extent.account == account).is_some_and(|it| sequence < it.oldest_sequence)
    }

    pub fn committed(&self, plan: &Plan, reply: &Value) {
        self.commits.fetch_add(1, Relaxed);
        self.knowledge.lock().unwrap().learn(plan, reply);
        let done = list(&reply["results"]).iter().filter(|it| it["skipped"] == false);
        self.kinds_committed.lock().unwrap().extend(done.map(|it| text(&it["operation"])));
    }

    pub fn kinds_never_committed(&self) -> Vec<String> {
        let operation = DESCRIPTORS.get_message_by_name("tallykeep.v1.Operation").unwrap();
        let committed = self.kinds_committed.lock().unwrap();
        operation.fields().map(|kind| kind.name().to_owned()).filter(|kind| !committed.contains(kind)).collect()
    }
}
