//! The tables of the economy as a whole. A batch writes to `outbox`, `gains`, `characters` and `staff_actions`.
//! Upkeep makes `feed` and `totals` from the first, and the top lists from the second and from players' state.

pub mod characters;
pub mod feed;
pub mod gains;
pub mod holdings;
pub mod outbox;
pub mod rankings;
pub mod staff_actions;
pub(super) mod things;
pub mod totals;

use std::sync::Arc;

use super::connection::Connection;
use super::error::Result;
use super::layout::Shard;
use super::write_statement::Write;
use crate::rules::economy::Books;
use crate::rules::journal::Entry;

pub(super) fn save(entries: &[Arc<Entry>], turn: i64, books: &Books, write: &mut Write) {
    // A batch's entries are all of one instant.
    let time_millis = entries.first().map_or(0, |entry| entry.time_millis);
    outbox::save(entries, turn, time_millis, books, write);
    // Even an insert of no rows has a cost, and few batches have a new character or a staff action. Leaving queries out
    // only from the end keeps this to three statement texts.
    let has_rare_rows = !books.characters.is_empty() || !books.staff_actions.is_empty();
    if has_rare_rows || !books.gains.is_empty() {
        gains::save(time_millis, books, write);
    }
    if has_rare_rows {
        characters::save(time_millis, books, write);
        staff_actions::save(&books.staff_actions, write);
    }
}

impl Connection {
    /// Must come before the account's state is deleted.
    pub(super) async fn erase_from_economy(&mut self, shard: &Shard, erasure: &Entry, turn: i64) -> Result<()> {
        self.save_sinks_of(shard, erasure, turn).await?;
        self.erase_reasons_shared_with(shard, &erasure.account).await?;
        let mut write = Write::unconditional(shard);
        gains::erase(&erasure.account, &mut write);
        characters::erase(&erasure.account, &mut write);
        staff_actions::erase(&erasure.account, &mut write);
        write.run(self).await.map(drop)
    }
}
