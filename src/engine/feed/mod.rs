//! Reading the feed: every entry of every account, batch by batch in the order that upkeep has numbered them.

mod cursor;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Engine, Result, aside};
use crate::rules::journal::Entry;
use crate::store::economy::feed::{BatchId, FeedEnds};
use crate::store::{self, Connection};
use cursor::Cursor;

const ENTRIES_PER_READ: usize = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct FeedReader {
    engine: Arc<Engine>,
    /// `None` until the first read, for a reader that starts at the oldest entry.
    cursor: Option<Cursor>,
    /// The database's real time at the first read.
    opened_micros: Option<i64>,
    was_caught_up: bool,
}

/// What one read found.
#[derive(Default)]
pub struct Run {
    pub entries: Vec<FeedEntry>,
    /// Set instead of any entries.
    pub interruption: Option<Interruption>,
    /// Whether the reader now has all that was committed before it opened, and all that has been numbered since.
    pub is_caught_up: bool,
    /// Reads these entries again.
    pub cursor_before: String,
    /// Goes on after them.
    pub cursor: String,
    pub timeline: i64,
}

pub struct FeedEntry {
    pub batch_number: i64,
    pub entry: Arc<Entry>,
}

/// Why the feed does not go on where the cursor was.
pub struct Interruption {
    /// The database no longer has the batches that the reader had after `resumes_after_batch`.
    pub restored: bool,
    /// Retention has removed, or may have, batches that the reader has not had.
    pub fell_behind: bool,
    pub resumes_after_batch: i64,
}

/// Where an entry is in the feed, and in the journal.
struct Pointer<'a> {
    batch: BatchId,
    index: usize,
    account: &'a str,
    sequence: i64,
}

impl FeedReader {
    pub async fn open(engine: Arc<Engine>, cursor: &str) -> Result<Self> {
        let cursor = (!cursor.is_empty()).then(|| Cursor::decode(cursor)).transpose()?;
        engine.read(|state, _| Ok(state.require_finished_upgrade("the feed")?)).await?;
        Ok(Self { engine, cursor, opened_micros: None, was_caught_up: false })
    }

    /// The first answers at once. Later ones wait for news, or for a heartbeat to be due.
    pub async fn next(&mut self) -> Result<Run> {
        let is_first = self.opened_micros.is_none();
        let heartbeat_at = Instant::now() + self.engine.shared.options.heartbeat;
        loop {
            if self.was_caught_up {
                sleep(POLL_INTERVAL).await;
            }
            let before = self.cursor.clone();
            let run = aside::throughout(self.read()).await?;
            let has_news = self.cursor != before || (run.is_caught_up && !self.was_caught_up);
            self.was_caught_up = run.is_caught_up;
            if is_first || has_news || Instant::now() >= heartbeat_at {
                return Ok(run);
            }
            if !run.is_caught_up {
                sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// In one snapshot, so that neither retention nor a restore can come between a batch and its entries.
    async fn read(&mut self) -> store::Result<Run> {
        let mut connection = self.engine.economy_pool.get().await?;
        let mut snapshot = connection.begin_snapshot().await?;
        let run = self.read_in(&mut snapshot).await;
        snapshot.end(run).await
    }

    async fn read_in(&mut self, snapshot: &mut Connection) -> store::Result<Run> {
        let (ends, backlog) = (snapshot.feed_ends().await?, snapshot.backlog().await?);
        let opened_micros = *self.opened_micros.get_or_insert(backlog.now_micros);
        let real_millis = backlog.now_micros / 1000;
        let cursor = self.cursor.get_or_insert_with(|| Cursor::after(ends.pruned, real_millis));

        let mut run = Run { interruption: find_footing(snapshot, cursor, &ends).await?, ..Run::default() };
        if run.interruption.as_ref().is_some_and(|it| it.restored) {
            cursor.timeline = real_millis.max(cursor.timeline.saturating_add(1));
        }
        run.cursor_before = cursor.encode();
        if run.interruption.is_none() {
            if cursor.next_number() <= ends.newest_number {
                run.entries = read_entries(snapshot, cursor).await?;
            }
            let awaits_numbering = backlog.oldest_written_micros.is_some_and(|written| written <= opened_micros);
            run.is_caught_up = cursor.next_number() > ends.newest_number && !awaits_numbering;
        }
        Ok(Run { cursor: cursor.encode(), timeline: cursor.timeline, ..run })
    }
}

/// Checks that the feed can go on from the cursor. If not, it moves the cursor to where it can.
async fn find_footing(
    snapshot: &mut Connection,
    cursor: &mut Cursor,
    ends: &FeedEnds,
) -> store::Result<Option<Interruption>> {
    if cursor.next_number() <= ends.pruned.number {
        cursor.jump_to(ends.pruned);
        return Ok(Some(Interruption { restored: false, fell_behind: true, resumes_after_batch: ends.pruned.number }));
    }
    let mut present = snapshot.batch_ids(cursor.known_batches().map(|batch| batch.number).collect()).await?;
    present.push(ends.pruned);
    let newest_present = cursor.known_batches().find(|batch| present.contains(batch));
    if newest_present == Some(cursor.batch) {
        return Ok(None);
    }
    let footing = newest_present.unwrap_or(ends.pruned);
    cursor.jump_to(footing);
    let fell_behind = newest_present.is_none() && ends.pruned != BatchId::default();
    Ok(Some(Interruption { restored: true, fell_behind, resumes_after_batch: footing.number }))
}

/// Reads a run of entries, and moves the cursor past them.
async fn read_entries(snapshot: &mut Connection, cursor: &mut Cursor) -> store::Result<Vec<FeedEntry>> {
    let already_read = cursor.entries_read.unwrap_or(0);
    let batches = snapshot.feed_batches(cursor.next_number(), already_read + ENTRIES_PER_READ).await?;
    let mut pointers = Vec::new();
    for batch in &batches {
        for (index, (account, &sequence)) in batch.account_ids.iter().zip(&batch.sequences).enumerate() {
            pointers.push(Pointer { batch: batch.id, index, account, sequence });
        }
    }
    let unread = pointers.get(already_read..).unwrap_or_default();
    let wanted = &unread[..unread.len().min(ENTRIES_PER_READ)];
    let accounts = wanted.iter().map(|pointer| pointer.account).collect();
    let sequences = wanted.iter().map(|pointer| pointer.sequence).collect();
    let found = snapshot.entries_at(accounts, sequences).await?;

    let first_left = unread.get(found.covered);
    for batch in &batches {
        if let Some(left) = first_left.filter(|left| left.batch == batch.id) {
            cursor.advance(batch.id, Some(left.index));
            break;
        }
        cursor.advance(batch.id, None);
    }
    let mut entries = Vec::new();
    for (index, entry) in found.entries {
        entries.push(FeedEntry { batch_number: wanted[index].batch.number, entry });
    }
    Ok(entries)
}
