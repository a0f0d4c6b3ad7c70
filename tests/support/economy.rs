//! Reading the feed, and waiting for the economy's figures.

use serde_json::{Value, json};

use super::{Client, Database, int, list, text, until};

/// What a reader of the feed was sent until it had caught up.
#[derive(Default)]
pub struct Fed {
    pub entries: Vec<Value>,
    pub interruptions: Vec<Value>,
    pub cursor: String,
}

impl Fed {
    /// Each entry as `account#sequence`.
    pub fn places(&self) -> Vec<String> {
        self.entries.iter().map(|it| format!("{}#{}", text(&it["account_id"]), int(&it["sequence"]))).collect()
    }
}

impl Client {
    pub async fn feed(&self, cursor: &str) -> Fed {
        let (mut frames, mut fed) = (self.watch("WatchFeed", json!({"cursor": cursor})).await, Fed::default());
        loop {
            let frame = frames.next().await;
            fed.entries.extend_from_slice(list(&frame["entries"]));
            fed.interruptions.extend(frame.get("interruption").cloned());
            fed.cursor = text(&frame["cursor"]);
            if frame["caught_up"] == true {
                return fed;
            }
        }
    }
}

impl Database {
    /// Waits until all that was committed is in the feed, the totals and the top lists.
    pub async fn counted(&self) {
        let behind = "select (select count(*) from outbox) + count(*) from rankings where changes <> ranked_changes";
        until("upkeep has caught up", async || self.total(behind).await == 0).await;
    }
}
