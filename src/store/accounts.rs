//! The `accounts` table: locks, positions and tombstones.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::load::{Load, account};
use super::statement::Statement;
use super::{Connection, Result};
use crate::rules::AccountId;
use crate::rules::journal::{Entry, Position};
use crate::rules::state::State;

impl Connection {
    /// Locks the accounts, making those that are new. `order by` is what fixes the order of locks.
    /// An update whose condition fails still locks its row, and leaves no dead version behind.
    pub async fn lock(&mut self, accounts: &[&AccountId]) -> Result<()> {
        Statement::new(
            "insert into accounts (account_id)
             select account_id from unnest(?::text[]) wanted (account_id) order by account_id collate \"C\"
             on conflict (account_id) do update set erased = accounts.erased where false",
        )
        .column(accounts, |id| id.as_str())
        .execute(self)
        .await
    }

    /// Which of the accounts somebody else has locked. It does not wait, and cannot see one that
    /// is still being made.
    pub async fn locked_among(&mut self, accounts: &[&AccountId]) -> Result<Vec<AccountId>> {
        let mut statement = Statement::new(
            "with wanted as materialized (select account_id from accounts where account_id = any(?)),
                  free as (select account_id from accounts where account_id in (table wanted) for no key update skip locked)
             table wanted except table free",
        );
        Ok(ids(statement.column(accounts, |id| id.as_str()).fetch(self).await?))
    }

    /// Up to `limit` account ids, in order.
    pub async fn accounts_after(&mut self, after: &AccountId, limit: i64) -> Result<Vec<AccountId>> {
        let mut statement =
            Statement::new("select account_id from accounts where account_id > ? order by account_id limit ?");
        Ok(ids(statement.bind(after.as_str()).bind(limit).fetch(self).await?))
    }
}

pub fn ids(rows: Vec<(String,)>) -> Vec<AccountId> {
    rows.iter().map(|(id,)| AccountId::trusted(id)).collect()
}

/// Every account that is not in memory yet gets its position loaded.
pub fn load(load: &mut Load, state: &State) {
    let mut wanted = load.wanted(|_| Some(()));
    wanted.dedup();
    wanted.retain(|(id, ())| state.accounts.is_empty() || !state.accounts.contains_key(&AccountId::trusted(id)));
    let sql = [
        "select (a.account_id, erased, pruned_sequence, pruned_stamp, sequence, stamp)",
        " from unnest(?::text[]) w (account_id),
          lateral (select * from accounts where account_id = w.account_id offset 0) a",
    ];
    load.section(&wanted, sql, absorb);
}

fn absorb(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    let rows: Vec<(String, bool, i64, i32, i64, i32)> = row.try_get(column)?;
    state.accounts.reserve(rows.len());
    for (id, erased, pruned_sequence, pruned_stamp, sequence, stamp) in rows {
        let account = account(state, &id);
        account.erased = erased;
        account.pruned = Position { sequence: pruned_sequence, stamp: pruned_stamp };
        account.head = Position { sequence, stamp };
    }
    Ok(())
}

pub fn write(statement: &mut Statement, heads: &[(&str, Position)]) {
    statement
        .sql(
            "saved_heads as (
                insert into accounts (account_id, sequence, stamp)
                select * from unnest(?::text[], ?::bigint[], ?::integer[])
                on conflict (account_id) do update set sequence = excluded.sequence, stamp = excluded.stamp
            ), ",
        )
        .column(heads, |(id, _)| *id)
        .column(heads, |(_, head)| head.sequence)
        .column(heads, |(_, head)| head.stamp);
}

/// Deletes all of the account but its tombstone and `entry`, the record of the erasure.
pub async fn erase(connection: &mut Connection, entry: &Entry) -> Result<()> {
    Statement::new(
        "with gone as (select ?::text as account_id, ?::bigint as sequence),
              usages as (delete from usages where account_id = (select account_id from gone)),
              tallies as (delete from tallies where account_id = (select account_id from gone)),
              items as (delete from items where account_id = (select account_id from gone)),
              journal as (
                  delete from journal
                  where account_id = (select account_id from gone) and sequence < (select sequence from gone)
              )
         update accounts set erased = true, pruned_sequence = (select sequence - 1 from gone), pruned_stamp = 0
         where account_id = (select account_id from gone)",
    )
    .bind(entry.account.as_str())
    .bind(entry.position.sequence)
    .execute(connection)
    .await
}
