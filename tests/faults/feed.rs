//! A warehouse: it reads the feed from any replica, often hangs up, and folds what it is sent as the manual says.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::prelude::*;
use tokio::time::{sleep, timeout};

use crate::journal::Entry;
use crate::shared::Shared;
use crate::support::*;

/// Long enough for a slow machine to make and read a full frame.
const SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct FedEntry {
    pub account: String,
    pub shard: i64,
    pub batch: i64,
    pub entry: Entry,
}

impl FedEntry {
    pub fn new(fed: &Value) -> Self {
        let mut transaction = fed.clone();
        transaction["sequences"] = json!([{"account_id": fed["account_id"], "sequence": fed["sequence"]}]);
        let (shard, batch) = (int(&fed["shard"]), int(&fed["batch"]));
        Self { account: text(&fed["account_id"]), shard, batch, entry: Entry::new(&transaction) }
    }
}

#[derive(Clone, Default)]
pub struct Warehouse {
    /// As they came, repeats included.
    pub entries: Vec<FedEntry>,
    /// Those that a restore had it discard.
    discarded: Vec<FedEntry>,
    /// The shard of each restore that was announced.
    pub restores: Vec<i64>,
}

impl Warehouse {
    fn fold(&mut self, frame: &Value) {
        if let Some(interruption) = frame.get("interruption") {
            let (shard, resumes_after) = (int(&interruption["shard"]), int(&interruption["resumes_after_batch"]));
            if interruption["restored"] == true {
                self.restores.push(shard);
                self.discarded.extend(self.entries.extract_if(.., |it| it.shard == shard && it.batch > resumes_after));
            } else {
                // A restore may send it back to batches that retention is just removing. It had those.
                self.entries.extend(self.discarded.extract_if(.., |it| it.shard == shard && it.batch <= resumes_after));
            }
        }
        self.entries.extend(list(&frame["entries"]).iter().map(FedEntry::new));
    }

    pub fn has(&self, account: &str, entry: &Entry) -> bool {
        let is_it = |it: &Entry| it.sequence == entry.sequence && it.time_millis == entry.time_millis;
        self.entries.iter().rev().any(|it| it.account == account && is_it(&it.entry))
    }
}

/// All that the economy's service says at the end of a round.
#[derive(Clone)]
pub struct Economy {
    pub warehouse: Warehouse,
    /// What a reader that starts now is sent.
    pub fresh_feed: Vec<FedEntry>,
    /// Sources less sinks of gold, by operation.
    pub gold_by_operation: BTreeMap<String, i64>,
    /// Uses spent, by tag.
    pub uses: BTreeMap<String, i64>,
}

impl Economy {
    pub async fn read(replica: &Client, warehouse: Warehouse) -> Self {
        let fresh_feed = replica.feed("").await.entries.iter().map(FedEntry::new).collect();
        let (mut gold_by_operation, mut uses) = (BTreeMap::new(), BTreeMap::new());
        let request = json!({"currency_id": "gold", "split": "SPLIT_OPERATION", "granularity": "GRANULARITY_HOUR"});
        for flow in list(&replica.pages("ListFlows", request, "flows").await) {
            *gold_by_operation.entry(text(&flow["operation"])).or_default() +=
                int(&flow["sources"]) - int(&flow["sinks"]);
        }
        for row in list(&replica.pages("ListLimitUses", json!({}), "uses").await) {
            *uses.entry(text(&row["action_tag"])).or_default() += int(&row["used"]);
        }
        Self { warehouse, fresh_feed, gold_by_operation, uses }
    }
}

pub async fn run(shared: Arc<Shared>, warehouse: Arc<Mutex<Warehouse>>, seed: u64) {
    let (mut dice, mut request) = (StdRng::seed_from_u64(seed), json!({}));
    let sleeps_through_the_restore = dice.random();
    loop {
        sleep(Duration::from_millis(30)).await;
        if shared.watchers_away.load(Relaxed) && sleeps_through_the_restore {
            continue;
        }
        let replica = shared.replica(&mut dice);
        let Ok(Ok(mut frames)) = timeout(SILENCE, replica.open("WatchFeed", request.clone())).await else { continue };
        while let Ok(Ok(Some(frame))) = timeout(SILENCE, frames.0.message()).await {
            warehouse.lock().unwrap().fold(&frame);
            // It crashes now and then, after storing a frame's entries and before saving its cursor.
            if frame.get("interruption").is_none() && dice.random_ratio(1, 20) {
                break;
            }
            request["cursor"] = frame["cursor"].clone();
        }
    }
}
