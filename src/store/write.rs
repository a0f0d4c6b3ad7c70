//! Writes journal entries, and all that follows from them, in one statement.

use std::sync::Arc;

use super::connection::Connection;
use super::error::Result;
use super::table::{AccountChange, Write};
use super::{accounts, economy, journal, purges, tables};
use crate::rules::economy::Books;
use crate::rules::journal::Entry;
use crate::rules::kinds::Effect;
use crate::rules::weight::HEAVY;

/// What a batch writes. The entries' accounts must be locked, and each account's entries in order.
#[derive(Default)]
pub struct Commit {
    pub entries: Vec<Arc<Entry>>,
    pub turn: i64,
    /// `None` until the upgrade is finished. The first release keeps no books, so they could not be whole.
    pub books: Option<Books>,
}

impl Connection {
    pub async fn write(&mut self, commit: &Arc<Commit>) -> Result<()> {
        if commit.entries.is_empty() {
            return Ok(());
        }
        let write = if commit.entries.iter().any(|entry| entry.weight() > HEAVY) {
            let commit = Arc::clone(commit);
            self.stay_alive_during(move || statement_for(&commit)).await?
        } else {
            statement_for(commit)?
        };
        write.run(self).await?;

        for entry in &commit.entries {
            if entry.changes().any(|change| change.effect == Effect::Erased) {
                self.erase(entry, commit).await?;
            }
        }
        Ok(())
    }

    /// Deletes all of an account but its tombstone and `entry`, the record of the erasure.
    async fn erase(&mut self, entry: &Entry, commit: &Commit) -> Result<()> {
        let mut write = Write::default();
        accounts::leave_tombstone(entry, &mut write);
        purges::begin(entry, &mut write);
        for table in tables::all_tables() {
            table.erase(&entry.account, &mut write);
        }
        if commit.books.is_some() {
            economy::erase(entry, commit.turn, &mut write);
        }
        write.run(self).await
    }
}

fn statement_for(Commit { entries, turn, books }: &Commit) -> Result<Write> {
    let mut changes = Vec::new();
    for entry in entries {
        changes.extend(entry.changes().map(|change| AccountChange { account: entry.account.as_str(), change }));
    }
    let mut write = Write::default();
    accounts::save_heads(entries, *turn, &mut write);
    journal::save(entries, &mut write)?;
    for table in tables::tables_up_to(changes.iter().filter_map(|it| it.change.effect.kind()).max()) {
        table.save(&changes, &mut write)?;
    }
    if let Some(books) = books {
        economy::save(entries, *turn, books, &mut write);
    }
    Ok(write)
}
