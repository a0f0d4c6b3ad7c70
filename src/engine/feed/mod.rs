//! Reading the feed: every entry of every account, batch by batch in the order that upkeep has numbered them.
//! Each shard has a feed of its own, and a reader goes round them.

mod cursor;
mod shard_reader;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

pub use shard_reader::{FeedEntry, Gap};

use super::{Engine, Result, aside};
use crate::store;
use cursor::{Cursor, Place};
use shard_reader::{ShardRead, ShardReader};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct FeedReader {
    engine: Arc<Engine>,
    cursor: Cursor,
    shards: Vec<ShardReader>,
    /// The shard to read next.
    turn: usize,
    /// Whether the reader has yet to be told that its cursor was of other shards.
    was_resharded: bool,
    has_answered: bool,
    was_caught_up: bool,
}

/// What one read found.
#[derive(Default)]
pub struct Run {
    /// All of one shard.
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

/// Why the feed does not go on where the cursor was.
pub enum Interruption {
    Gap(Gap),
    /// It starts again from the oldest entry.
    Resharded,
}

impl FeedReader {
    pub async fn open(engine: Arc<Engine>, cursor: &str) -> Result<Self> {
        let given = (!cursor.is_empty()).then(|| Cursor::decode(cursor)).transpose()?;
        engine.require_finished_upgrade("the feed").await?;
        let layout = engine.shared.layout();
        let fits = |cursor: &Cursor| cursor.layout == layout.id && cursor.places.len() == layout.shards().len();
        let was_resharded = given.as_ref().is_some_and(|cursor| !fits(cursor));
        let cursor = match given {
            Some(cursor) if !was_resharded => cursor,
            earlier => at_oldest_entries(&engine, earlier.map_or(0, |cursor| cursor.timeline)).await?,
        };
        let shards = layout.shards().iter().map(ShardReader::new).collect();
        Ok(Self { engine, cursor, shards, turn: 0, was_resharded, has_answered: false, was_caught_up: false })
    }

    /// The first answers at once. Later ones wait for news, or for a heartbeat to be due.
    pub async fn next(&mut self) -> Result<Run> {
        let is_first = !std::mem::replace(&mut self.has_answered, true);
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
                let cursor = self.cursor.encode();
                let cursor_before = if run.entries.is_empty() { cursor.clone() } else { before.encode() };
                return Ok(Run { cursor, cursor_before, timeline: self.cursor.timeline, ..run });
            }
            if !run.is_caught_up {
                sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// Goes on with the round, until it has something to tell or comes to the end.
    async fn read(&mut self) -> store::Result<Run> {
        let mut run = Run::default();
        if std::mem::take(&mut self.was_resharded) {
            return Ok(Run { interruption: Some(Interruption::Resharded), ..run });
        }
        let mut connection = self.engine.economy_pool.get().await?;
        while self.turn < self.shards.len() && run.entries.is_empty() && run.interruption.is_none() {
            let mut place = self.cursor.places[self.turn].clone();
            match self.shards[self.turn].read(&mut connection, &mut place).await {
                // The others go on meanwhile.
                Err(store::Error::WorkerAway { .. }) => {}
                found => {
                    match found? {
                        ShardRead::Entries(entries) => run.entries = entries,
                        ShardRead::Gap { gap, real_millis } => {
                            if gap.restored {
                                self.cursor.timeline = next_timeline(self.cursor.timeline, real_millis);
                            }
                            run.interruption = Some(Interruption::Gap(gap));
                        }
                    }
                    self.cursor.places[self.turn] = place;
                }
            }
            self.turn += 1;
        }
        if self.turn == self.shards.len() {
            self.turn = 0;
            run.is_caught_up = self.shards.iter().all(|shard| shard.is_caught_up);
        }
        Ok(run)
    }
}

fn next_timeline(earlier: i64, real_millis: i64) -> i64 {
    real_millis.max(earlier.saturating_add(1))
}

async fn at_oldest_entries(engine: &Engine, earlier_timeline: i64) -> store::Result<Cursor> {
    let (layout, mut connection) = (engine.shared.layout(), engine.economy_pool.get().await?);
    let mut places = Vec::new();
    for shard in layout.shards() {
        places.push(Place::after(connection.feed_ends(shard).await?.pruned));
    }
    let real_millis = connection.backlog(layout.first_shard()).await?.now_micros / 1000;
    Ok(Cursor { layout: layout.id, places, timeline: next_timeline(earlier_timeline, real_millis) })
}
