//! Reading one shard's feed.

use std::sync::Arc;

use super::cursor::Place;
use crate::rules::journal::Entry;
use crate::store::economy::feed::{BatchId, FeedEnds};
use crate::store::{self, Connection, Shard};

const ENTRIES_PER_READ: usize = 1000;

pub struct FeedEntry {
    pub shard: usize,
    pub batch_number: i64,
    pub entry: Arc<Entry>,
}

/// Why a shard's feed does not go on where the cursor was.
pub struct Gap {
    pub shard: usize,
    /// The database no longer has the batches that the reader had after `resumes_after_batch`.
    pub restored: bool,
    /// Retention has removed, or may have, batches that the reader has not had.
    pub fell_behind: bool,
    pub resumes_after_batch: i64,
}

/// What one read found.
pub enum ShardRead {
    Entries(Vec<FeedEntry>),
    Gap { gap: Gap, real_millis: i64 },
}

/// Where an entry is in the feed, and in the journal.
struct Pointer<'a> {
    batch: BatchId,
    index: usize,
    account: &'a str,
    sequence: i64,
}

pub struct ShardReader {
    shard: Shard,
    /// The real time at its first read, by the clock of the shard's own server.
    opened_micros: Option<i64>,
    /// Whether the last read left it with all that was committed before it opened, and all that had been numbered since.
    pub is_caught_up: bool,
}

impl ShardReader {
    pub fn new(shard: &Shard) -> Self {
        Self { shard: shard.clone(), opened_micros: None, is_caught_up: false }
    }

    /// Moves `place` past what it finds. After an error, `place` must not be used.
    pub async fn read(&mut self, connection: &mut Connection, place: &mut Place) -> store::Result<ShardRead> {
        let was_caught_up = std::mem::take(&mut self.is_caught_up);
        if was_caught_up && connection.feed_ends(&self.shard).await?.newest_number == place.batch.number {
            self.is_caught_up = true;
            return Ok(ShardRead::Entries(Vec::new()));
        }
        // In one snapshot, so that neither retention nor a restore can come between a batch and its entries.
        let mut snapshot = connection.begin_snapshot().await?;
        let found = self.read_in(&mut snapshot, place).await;
        snapshot.end(found).await.inspect_err(|_| self.is_caught_up = false)
    }

    async fn read_in(&mut self, snapshot: &mut Connection, place: &mut Place) -> store::Result<ShardRead> {
        let shard = &self.shard;
        let (ends, backlog) = (snapshot.feed_ends(shard).await?, snapshot.backlog(shard).await?);
        let opened_micros = *self.opened_micros.get_or_insert(backlog.now_micros);
        if let Some(gap) = find_footing(snapshot, shard, place, &ends).await? {
            return Ok(ShardRead::Gap { gap, real_millis: backlog.now_micros / 1000 });
        }
        let mut entries = Vec::new();
        if place.next_number() <= ends.newest_number {
            entries = read_entries(snapshot, shard, place).await?;
        }
        let awaits_numbering = backlog.oldest_written_micros.is_some_and(|written| written <= opened_micros);
        self.is_caught_up = place.next_number() > ends.newest_number && !awaits_numbering;
        Ok(ShardRead::Entries(entries))
    }
}

/// Checks that the feed can go on from the place. If not, it moves the place to where it can.
async fn find_footing(
    snapshot: &mut Connection,
    shard: &Shard,
    place: &mut Place,
    ends: &FeedEnds,
) -> store::Result<Option<Gap>> {
    if place.next_number() <= ends.pruned.number {
        place.jump_to(ends.pruned);
        return Ok(Some(Gap {
            shard: shard.number,
            restored: false,
            fell_behind: true,
            resumes_after_batch: ends.pruned.number,
        }));
    }
    let mut present = snapshot.batch_ids(shard, place.known_batches().map(|batch| batch.number).collect()).await?;
    present.push(ends.pruned);
    let newest_present = place.known_batches().find(|batch| present.contains(batch));
    if newest_present == Some(place.batch) {
        return Ok(None);
    }
    let footing = newest_present.unwrap_or(ends.pruned);
    place.jump_to(footing);
    let fell_behind = newest_present.is_none() && ends.pruned != BatchId::default();
    Ok(Some(Gap { shard: shard.number, restored: true, fell_behind, resumes_after_batch: footing.number }))
}

/// Reads a run of entries, and moves the place past them.
async fn read_entries(snapshot: &mut Connection, shard: &Shard, place: &mut Place) -> store::Result<Vec<FeedEntry>> {
    let already_read = place.entries_read.unwrap_or(0);
    let batches = snapshot.feed_batches(shard, place.next_number(), already_read + ENTRIES_PER_READ).await?;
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
    let found = snapshot.entries_at(shard, accounts, sequences).await?;

    let first_left = unread.get(found.covered);
    for batch in &batches {
        if let Some(left) = first_left.filter(|left| left.batch == batch.id) {
            place.advance(batch.id, Some(left.index));
            break;
        }
        place.advance(batch.id, None);
    }
    let mut entries = Vec::new();
    for (index, entry) in found.entries {
        entries.push(FeedEntry { shard: shard.number, batch_number: wanted[index].batch.number, entry });
    }
    Ok(entries)
}
