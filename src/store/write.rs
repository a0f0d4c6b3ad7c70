//! Writes journal entries, and the state that follows from them, in one statement.

use std::sync::Arc;

use super::connection::Connection;
use super::error::Result;
use super::table::{AccountChange, Write};
use super::{accounts, journal, purges, tables};
use crate::rules::journal::Entry;
use crate::rules::kinds::Effect;
use crate::rules::weight::HEAVY;

impl Connection {
    /// The entries' accounts must be locked, and each account's entries in order.
    pub async fn write(&mut self, entries: &[Arc<Entry>]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let write = if entries.iter().any(|entry| entry.weight() > HEAVY) {
            let entries = entries.to_vec();
            self.stay_alive_during(move || statement_for(&entries)).await?
        } else {
            statement_for(entries)?
        };
        write.run(self).await?;

        for entry in entries {
            if entry.changes().any(|change| change.effect == Effect::Erased) {
                self.erase(entry).await?;
            }
        }
        Ok(())
    }

    /// Deletes all of an account but its tombstone and `entry`, the record of the erasure.
    async fn erase(&mut self, entry: &Entry) -> Result<()> {
        let mut write = Write::default();
        accounts::leave_tombstone(entry, &mut write);
        purges::begin(entry, &mut write);
        for table in tables::all_tables() {
            table.erase(&entry.account, &mut write);
        }
        write.run(self).await
    }
}

fn statement_for(entries: &[Arc<Entry>]) -> Result<Write> {
    let mut changes = Vec::new();
    for entry in entries {
        changes.extend(entry.changes().map(|change| AccountChange { account: entry.account.as_str(), change }));
    }
    let mut write = Write::default();
    accounts::save_heads(entries, &mut write);
    journal::save(entries, &mut write)?;
    for table in tables::tables_up_to(changes.iter().filter_map(|it| it.change.effect.kind()).max()) {
        table.save(&changes, &mut write)?;
    }
    Ok(write)
}
