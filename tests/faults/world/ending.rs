//! The end of a round: coming to rest, and then going on from a backup.

use std::collections::{BTreeMap, HashSet};
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tempfile::TempDir;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::World;
use super::days::journal_extents;
use crate::feed::Economy;
use crate::game::{ACCOUNTS, CHARACTERS, RETENTION_MILLIS};
use crate::history::{Call, History, Read, Restore, Watch};
use crate::journal::Account;
use crate::support::*;
use crate::time::{Change, Clock, Moment, Span};

pub struct Backup {
    folder: TempDir,
    began: Moment,
    /// The clock is in the database, so a restore brings this one back.
    clock: Clock,
}

impl World {
    /// Takes a backup while the callers write, and has them write on, so that a restore loses something that is remembered.
    pub async fn back_up(&mut self) -> Backup {
        let began = Moment::now();
        let folder = block_in_place(|| self.primary.back_up(false));
        self.progress(100, "after the backup").await;
        self.begin_calm().await;
        Backup { folder, began, clock: self.shared.clock() }
    }

    /// Stops the writes and the clock, lets streams catch up, audits, and collects the history.
    pub async fn settle(&mut self) -> History {
        self.shared.writing.store(false, Relaxed);
        let (mut calls, mut reads, mut partings) = (Vec::new(), Vec::new(), Vec::new());
        for log in timeout(PATIENCE, take(&mut self.callers).join_all()).await.unwrap() {
            calls.extend(log.calls);
            reads.extend(log.reads);
            partings.extend(log.partings);
        }
        self.freeze_clock().await;
        self.wait_for_upkeep().await;
        self.note_journal_extents().await;
        self.shared.sleeper_woken.store(true, Relaxed);

        reads.extend(self.read_everything().await);
        let watches = self.caught_up_watches().await;
        run(&["audit", "--database-url", &self.primary.database().url], &[]).await.ok();
        let mut accounts = Vec::new();
        for id in ACCOUNTS {
            let collected = self.collected.entry(id).or_default();
            let account = Account::export(&self.replicas[0].0, id, collected).await;
            collected.clone_from(&account.journal);
            accounts.push(account);
        }
        self.wait_for_warehouse().await;
        let warehouse = self.warehouse.lock().unwrap().clone();
        let economy = Economy::read(&self.replicas[0].0, warehouse).await;
        let broadcasts = self.insist("ListBroadcasts", json!({})).await;
        let claims = |it: &Value| (text(&it["mail"]["mail_id"]), int(&it["claimed_count"]));
        History {
            partings,
            broadcast_claims: list(&broadcasts["broadcasts"]).iter().map(claims).collect(),
            calls,
            reads,
            accounts,
            watches,
            economy,
            catalogs: self.catalogs.clone(),
            clocks: self.shared.clocks.lock().unwrap().clone(),
            journal_extents: take(&mut self.shared.journal_extents.lock().unwrap()),
            restore: None,
        }
    }

    async fn freeze_clock(&self) {
        let (at_millis, began) = (self.shared.now_millis(), Moment::now());
        self.insist("SetClock", json!({"unix_millis": at_millis, "frozen": true})).await;
        let frozen = Change { during: Span::since(began), value: Clock::Frozen { at_millis } };
        self.shared.clocks.lock().unwrap().push(frozen);
    }

    /// Waits until retention and the sweeper have done all that there is to do.
    async fn wait_for_upkeep(&self) {
        let database = self.primary.database();
        let overdue = format!(
            "select count(*) from service, (
                 select distinct on (account_id) time_millis from journal order by account_id, sequence
             ) oldest where time_millis < clock_frozen_millis - {RETENTION_MILLIS}"
        );
        until("no journal begins with an entry past the retention", async || database.total(&overdue).await == 0).await;

        let due = "select (select count(*) from items, service where due_millis <= clock_frozen_millis)
                        + (select count(*) from mail, service where due_millis <= clock_frozen_millis)";
        let mut written_before = None;
        until("nothing more is written", async || {
            sleep(Duration::from_millis(300)).await;
            let written = database.total("select sum(sequence)::bigint from accounts").await;
            let is_writing = database.sessions("xact_start is not null and backend_xid is not null").await > 0;
            written_before.replace(written) == Some(written) && database.total(due).await == 0 && !is_writing
        })
        .await;
    }

    async fn read_everything(&self) -> Vec<Read> {
        let mut reads = Vec::new();
        for account in ACCOUNTS {
            for character in CHARACTERS {
                let who = player(&format!("{account}/{character}"));
                for rpc in Read::RPCS {
                    let sent = Moment::now();
                    let reply = self.insist(rpc, json!({"player": who})).await;
                    reads.push(Read::new(rpc, &who, &reply, Span::since(sent)));
                }
            }
        }
        reads
    }

    /// Each watch with a fresh listing of what it follows, once it agrees with that.
    async fn caught_up_watches(&self) -> Vec<Watch> {
        let (replica, mut watches) = (&self.replicas[0].0, Vec::new());
        for watch in &self.watches {
            let (mut kind, mut listed) = (watch.lock().unwrap().clone(), Mirror::default());
            for account in &kind.accounts {
                let player = replica.player(&format!("{account}/{}", kind.character));
                listed.held.extend(Mirror::listed(&player, &kind.lists).await.held);
            }
            // A stream that never gets there is left for the checker to report.
            for _ in 0..300 {
                kind = Watch { listed: listed.clone(), ..watch.lock().unwrap().clone() };
                if kind.difference().is_none() {
                    break;
                }
                sleep(PATIENCE / 300).await;
            }
            watches.push(kind);
        }
        watches
    }

    /// Goes back to a backup, and writes on past the sequences that watchers had reached. Returns the
    /// history as the restored database has it: what the backup kept of `before`, and all that came since.
    pub async fn restore(&mut self, backup: Backup, before: Arc<History>) -> History {
        self.shared.watchers_away.store(true, Relaxed);
        let restored = block_in_place(|| Cluster::start_in(backup.folder, &[]));
        let mut sequences = BTreeMap::new();
        for extent in journal_extents(&restored.database()).await {
            sequences.insert(extent.account, extent.newest_sequence);
        }
        let lost_entries = self.forget_after(&sequences);

        let began = Moment::now();
        block_in_place(|| self.switch_to(restored));
        self.shared.clocks.lock().unwrap().push(Change { during: Span::since(began), value: backup.clock });
        let first_reads = self.read_everything().await;
        self.start_callers();
        self.end_calm().await;
        self.progress(2 * lost_entries, "after the restore").await;
        self.shared.watchers_away.store(false, Relaxed);
        self.progress(200, "once the watchers are back").await;

        let mut history = self.settle().await;
        history.reads.extend(first_reads);
        history.calls.extend(calls_in_backup(&before, &sequences));
        history.restore = Some(Restore { before, backup_began: backup.began, sequences });
        history
    }

    /// Drops the copies of entries after these sequences, and says how many those were.
    ///
    /// A watcher that has seen any of them loses its record of that account's frames. To the checker
    /// it is then a new watcher, which must begin with a snapshot.
    fn forget_after(&mut self, sequences: &BTreeMap<String, i64>) -> u64 {
        let mut lost_entries = 0;
        for (account, journal) in &mut self.collected {
            let last_kept = sequences[*account];
            lost_entries += journal.extract_if(.., |entry| entry.sequence > last_kept).count() as u64;
            for watch in &self.watches {
                let mut watch = watch.lock().unwrap();
                if watch.reached(account) > Some(last_kept) {
                    watch.frames.retain(|frame| frame.account != *account);
                }
            }
        }
        lost_entries
    }
}

/// The calls of which the backup holds any entry. Their refusals have been judged already.
fn calls_in_backup(before: &History, sequences: &BTreeMap<String, i64>) -> Vec<Call> {
    let mut kept = HashSet::new();
    for account in &before.accounts {
        for entry in &account.journal {
            if entry.sequence <= sequences[&account.id] {
                kept.insert(&entry.request_id);
            }
        }
    }
    let calls = before.calls.iter().filter(|call| kept.contains(&call.id));
    calls.map(|call| Call { refusals: Vec::new(), ..call.clone() }).collect()
}
