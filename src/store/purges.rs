//! The `purges` table. An erasure deletes the newest of an account's entries itself, and leaves the
//! rest of a long journal to be deleted in steps. Until then no read shows them.

use super::accounts;
use super::connection::Connection;
use super::error::Result;
use super::layout::Shard;
use super::statement::Statement;
use super::write_statement::Write;
use crate::rules::AccountId;
use crate::rules::journal::Entry;

const ENTRIES_PER_STEP: i64 = 2000;

/// Deletes a step of the entries before `erasure`, and notes the account if that may not be all.
///
/// The first release would show the rest, and never delete it. So until that is locked out, all go at once.
pub(super) fn begin(erasure: &Entry, write: &mut Write) {
    let (account, end) = (erasure.account.as_str(), erasure.position.sequence);
    write
        .query("erased_from", "select case when finished_release > 1 then ?::bigint else 0 end from service")
        .bind(end - ENTRIES_PER_STEP);
    write
        .query(
            "erased_entries",
            "delete from shard.journal where account_id = ? and sequence >= (table erased_from) and sequence < ?",
        )
        .bind(account)
        .bind(end);
    write
        .query(
            "noted_purge",
            "insert into shard.purges select account_id from shard.journal
             where account_id = ? and sequence < (table erased_from) limit 1",
        )
        .bind(account);
}

impl Connection {
    /// An account that has entries left to delete, if there is one.
    pub async fn account_to_purge(&mut self, shard: &Shard) -> Result<Option<AccountId>> {
        let mut statement = Statement::on(shard, "select account_id from shard.purges order by account_id limit 1");
        Ok(accounts::ids(statement.fetch(self).await?).pop())
    }

    /// Deletes a step of the account's entries after the sequence `after`. Returns the last that it
    /// deleted or, having found none, ends the purge.
    pub async fn purge_step(&mut self, account: &AccountId, after: i64) -> Result<Option<i64>> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(
            self.layout().shard_of(account),
            "with step as materialized (
                 select min(sequence) as first, max(sequence) as last from (
                     select sequence from shard.journal
                     where account_id = $1 and sequence > $2
                       and sequence <= (select pruned_sequence from shard.accounts where account_id = $1)
                     order by sequence limit $3
                 ) oldest
             ),
             entries as (
                 delete from shard.journal
                 where account_id = $1 and sequence between (select first from step) and (select last from step)
             ),
             finished as (delete from shard.purges where account_id = $1 and (select last from step) is null)
             select last from step",
        );
        let rows = statement.bind(account.as_str()).bind(after).bind(ENTRIES_PER_STEP).fetch(self).await?;
        Ok(rows.into_iter().next().and_then(|(last,)| last))
    }
}
