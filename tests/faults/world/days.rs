//! Retention under load, with no dependence on the machine's speed.
//!
//! The journal is kept for two days, and a round leaps from one day's start to the next. On each day,
//! the entries of two days before come of age one by one, and the replicas prune them while the faults
//! go on. A leap waits until nobody needs the entries that it puts at risk.

use std::sync::atomic::Ordering::Relaxed;

use sqlx::Row;

use super::World;
use crate::callers::CALLERS;
use crate::game::ACCOUNTS;
use crate::history::JournalExtent;
use crate::journal::Entry;
use crate::support::*;
use crate::time::Moment;

pub fn start_of_day_millis(day: i64) -> i64 {
    T0 + day * DAY
}

impl World {
    pub async fn leap_to_next_day(&mut self) {
        let today = self.shared.day.load(Relaxed);
        until("every caller is done with yesterday's requests", async || {
            let days = self.shared.callers_days.lock().unwrap();
            days.values().filter(|day| **day == today).count() == CALLERS as usize
        })
        .await;
        for account in ACCOUNTS {
            self.collect_journal(account).await;
        }
        self.wait_for_warehouse().await;
        self.begin_calm().await;
        self.set_clock(start_of_day_millis(today + 1)).await;
        self.broadcast(today + 1).await;
        self.shared.day.store(today + 1, Relaxed);
        self.end_calm().await;
    }

    /// Copies the entries that are new since the last time.
    async fn collect_journal(&mut self, account: &'static str) {
        let collected = self.collected.entry(account).or_default();
        let newest_collected = collected.last().map_or(0, |entry| entry.sequence);
        let mut request = json!({"player": {"account_id": account}});
        let mut newest_first = Vec::new();
        loop {
            let page = self.insist("ListHistory", request.clone()).await;
            newest_first.extend(list(&page["transactions"]).iter().map(Entry::new));
            let has_all = newest_first.last().is_some_and(|entry| entry.sequence <= newest_collected + 1);
            if has_all || page["next_page_token"] == "" {
                break;
            }
            request["page_token"] = page["next_page_token"].clone();
        }
        newest_first.retain(|entry| entry.sequence > newest_collected);
        self.collected.entry(account).or_default().extend(newest_first.into_iter().rev());
    }

    pub(super) async fn note_journal_extents(&self) {
        let extents = journal_extents(&self.primary.database()).await;
        self.shared.journal_extents.lock().unwrap().extend(extents);
    }
}

/// Asks Postgres itself, since no RPC would show an entry that was left behind a gap.
pub async fn journal_extents(database: &Database) -> Vec<JournalExtent> {
    let query = "select account_id, accounts.sequence as newest, count(journal.sequence) as entries,
                        coalesce(min(journal.sequence), accounts.sequence + 1) as oldest
                 from accounts left join journal using (account_id)
                 where account_id = any($1) group by account_id, accounts.sequence";
    let (mut connection, mut rows) = (database.connect().await, Vec::new());
    for schema in database.shard_schemas().await {
        enter(&mut connection, &schema).await;
        rows.extend(sqlx::query(query).bind(&ACCOUNTS[..]).fetch_all(&mut connection).await.unwrap());
    }
    let seen_by = Moment::now();
    let mut extents = Vec::new();
    for row in rows {
        extents.push(JournalExtent {
            account: row.get("account_id"),
            seen_by,
            oldest_sequence: row.get("oldest"),
            newest_sequence: row.get("newest"),
            entries: row.get("entries"),
        });
    }
    extents
}
