//! Writes journal entries, and all that follows from them, in one statement.

use std::sync::Arc;

use super::connection::Connection;
use super::error::{Error, Result};
use super::premises::Premises;
use super::table::{AccountChange, Write};
use super::{accounts, economy, journal, purges, tables};
use crate::rules::economy::Books;
use crate::rules::journal::Entry;
use crate::rules::kinds::Effect;
use crate::rules::weight::HEAVY;

/// What a batch writes. Each account's entries are in order.
#[derive(Default)]
pub struct Commit {
    pub entries: Vec<Arc<Entry>>,
    pub turn: i64,
    /// `None` until the upgrade is finished. The first release keeps no books, so they could not be whole.
    pub books: Option<Books>,
}

impl Commit {
    fn erasures(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().filter(|entry| entry.changes().any(|change| change.effect == Effect::Erased))
    }
}

impl Connection {
    /// Checks the premises, writes and commits, in one round trip. Returns whether they held. If not, nothing is written.
    pub async fn commit_if(&mut self, premises: &Premises, commit: &Commit) -> Result<bool> {
        if commit.erasures().next().is_some() {
            return Err(Error::Failed("an erasure takes two statements, and so needs a transaction".to_owned()));
        }
        self.check_commits_finish().await?;
        statement_for(Write::guarded_by(premises.guard(self)), commit)?.run(self).await
    }

    /// Within a transaction that has locked the accounts before it loaded them, which leaves nothing to check.
    pub async fn write(&mut self, commit: &Arc<Commit>) -> Result<()> {
        if commit.entries.is_empty() {
            return Ok(());
        }
        let write = if commit.entries.iter().any(|entry| entry.weight() > HEAVY) {
            let commit = Arc::clone(commit);
            self.stay_alive_during(move || statement_for(Write::unconditional(), &commit)).await?
        } else {
            statement_for(Write::unconditional(), commit)?
        };
        write.run(self).await?;
        for entry in commit.erasures() {
            self.erase(entry, commit).await?;
        }
        Ok(())
    }

    /// Deletes all of an account but its tombstone and `entry`, the record of the erasure.
    async fn erase(&mut self, entry: &Entry, commit: &Commit) -> Result<()> {
        let mut write = Write::unconditional();
        accounts::leave_tombstone(entry, &mut write);
        purges::begin(entry, &mut write);
        for table in tables::all_tables() {
            table.erase(&entry.account, &mut write);
        }
        if commit.books.is_some() {
            economy::erase(entry, commit.turn, &mut write);
        }
        write.run(self).await.map(drop)
    }
}

fn statement_for(mut write: Write, Commit { entries, turn, books }: &Commit) -> Result<Write> {
    if entries.is_empty() {
        return Ok(write);
    }
    let mut changes = Vec::new();
    for entry in entries {
        changes.extend(entry.changes().map(|change| AccountChange { account: entry.account.as_str(), change }));
    }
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
