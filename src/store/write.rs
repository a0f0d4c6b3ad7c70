//! Writes journal entries, and all that follows from them, in one statement for each shard.

use std::sync::Arc;

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::{Layout, Reach, Shard};
use super::premises::Premises;
use super::table::AccountChange;
use super::write_statement::Write;
use super::{accounts, economy, journal, purges, tables};
use crate::rules::AccountId;
use crate::rules::economy::Books;
use crate::rules::journal::Entry;
use crate::rules::kinds::{Effect, Part};
use crate::rules::state::{Need, State};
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

    fn reach(&self, layout: &Layout) -> Reach {
        layout.reach(self.entries.iter().map(|entry| &entry.account))
    }

    /// Each shard's part, in order.
    fn by_shard<'a>(&self, layout: &'a Layout) -> Vec<(&'a Shard, Self)> {
        let groups = layout.group(self.entries.clone(), |entry| &entry.account);
        let Some(home) = groups.keys().next() else { return Vec::new() };
        let shard_of = |account: &_| layout.shard_of(account).number;
        let mut books = self.books.as_ref().map(|books| books.by_shard(home.number, shard_of));
        let mut parts = Vec::new();
        for (shard, entries) in groups {
            let books = books.as_mut().map(|books| books.remove(&shard.number).unwrap_or_default());
            parts.push((shard, Self { entries, turn: self.turn, books }));
        }
        parts
    }

    fn save_heads(&self, write: &mut Write) {
        if !self.entries.is_empty() {
            accounts::save_heads(&self.entries, self.turn, write);
        }
    }

    fn save_all_but_heads(&self, write: &mut Write) -> Result<()> {
        let Self { entries, turn, books } = self;
        if entries.is_empty() {
            return Ok(());
        }
        let mut changes = Vec::new();
        for entry in entries {
            changes.extend(entry.changes().map(|change| AccountChange { account: entry.account.as_str(), change }));
        }
        journal::save(entries, write)?;
        for table in tables::tables_up_to(changes.iter().filter_map(|it| it.change.effect.kind()).max()) {
            table.save(&changes, write)?;
        }
        if let Some(books) = books {
            economy::save(entries, *turn, books, write);
        }
        Ok(())
    }

    fn added_to(&self, mut write: Write) -> Result<Write> {
        self.save_heads(&mut write);
        self.save_all_but_heads(&mut write)?;
        Ok(write)
    }
}

impl Connection {
    /// Checks the premises, writes and commits. Returns whether they held. If not, nothing is written. All the batch's
    /// accounts must be in `shard`. It takes one round trip, except on Citus.
    pub async fn commit_if(&mut self, shard: &Shard, premises: &Premises, commit: &Commit) -> Result<bool> {
        if commit.erasures().next().is_some() {
            return Err(Error::Failed("an erasure takes several statements, and so needs a transaction".to_owned()));
        }
        let check = Write::guarded_by(premises.guard(self, shard));
        if shard.is_distributed && !commit.entries.is_empty() {
            return self.check_then_commit(shard, check, commit).await;
        }
        self.check_commits_finish().await?;
        commit.added_to(check)?.run(self).await
    }

    /// Citus takes a statement with inserts apart, and would send the check's outcome to every worker. So the inserts come
    /// after it. The heads are saved with the check, since only a statement that writes keeps Citus from moving the shard.
    async fn check_then_commit(&mut self, shard: &Shard, mut check: Write, commit: &Commit) -> Result<bool> {
        let mut rest = Write::unconditional(shard);
        commit.save_heads(&mut check);
        commit.save_all_but_heads(&mut rest)?;
        let mut transaction = self.begin(self.lock_timeout).await?;
        let written = match check.run(&mut transaction).await {
            Ok(true) => rest.run(&mut transaction).await,
            not_passed => not_passed,
        };
        transaction.end(written).await
    }

    /// Within a transaction that has locked the accounts before it loaded them, which leaves nothing to check.
    pub async fn write(&mut self, commit: &Arc<Commit>) -> Result<()> {
        let layout = self.layout();
        if let Reach::One(number) = commit.reach(&layout) {
            self.write_to(&layout.shards()[number], commit).await?;
        } else {
            for (shard, part) in commit.by_shard(&layout) {
                self.write_to(shard, &Arc::new(part)).await?;
            }
        }
        for entry in commit.erasures() {
            self.erase(layout.shard_of(&entry.account), entry, commit).await?;
        }
        Ok(())
    }

    async fn write_to(&mut self, shard: &Shard, commit: &Arc<Commit>) -> Result<()> {
        if commit.entries.is_empty() {
            return Ok(());
        }
        let empty = Write::unconditional(shard);
        let write = if commit.entries.iter().any(|entry| entry.weight() > HEAVY) {
            let commit = Arc::clone(commit);
            self.stay_alive_during(move || commit.added_to(empty)).await?
        } else {
            commit.added_to(empty)?
        };
        write.run(self).await.map(drop)
    }

    /// Deletes all of an account but its tombstone and `entry`, the record of the erasure.
    async fn erase(&mut self, shard: &Shard, entry: &Entry, commit: &Commit) -> Result<()> {
        if commit.books.is_some() {
            self.erase_from_economy(shard, entry, commit.turn).await?;
        }
        let mut write = Write::unconditional(shard);
        accounts::leave_tombstone(entry, &mut write);
        purges::begin(entry, &mut write);
        for table in tables::all_tables() {
            table.erase(&entry.account, &mut write);
        }
        write.run(self).await.map(drop)
    }

    /// After the transaction, which had locked these accounts. Citus reports a commit in two phases as done even if a
    /// worker has missed the second, and until that is made up for, reads there do not see it. So it must not be
    /// acknowledged before every shard shows it.
    pub async fn confirm(&mut self, commit: &Commit, locked: &[&AccountId]) -> Result<()> {
        let layout = self.layout();
        // An erasure also clears reasons in other shards.
        let may_have_two_phases =
            || layout.reach(locked.iter().copied()) == Reach::Several || commit.erasures().next().is_some();
        if !layout.is_distributed() || commit.entries.is_empty() || !may_have_two_phases() {
            return Ok(());
        }
        let groups = layout.group(Vec::from_iter(&commit.entries), |entry| &entry.account);
        let witnesses = Vec::from_iter(groups.values().filter_map(|entries| entries.first()));
        let in_doubt = |why| Error::WorkerAway { shard: None, why };
        let mut state = State::default();
        let heads = witnesses.iter().map(|entry| Need::new(&entry.account, Part::Head));
        self.load_more(&mut state, heads.collect()).await.map_err(|error| in_doubt(error.to_string()))?;
        if witnesses.iter().any(|entry| state.account_mut(&entry.account).head.sequence < entry.position.sequence) {
            return Err(in_doubt("a worker has yet to finish the commit".to_owned()));
        }
        Ok(())
    }
}
