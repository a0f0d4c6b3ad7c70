//! The `accounts` table: locks, positions and tombstones.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlx::error::BoxDynError;
use sqlx::postgres::types::PgRecordDecoder;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::{Decode, Postgres, Type};

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::Shard;
use super::load_statement::{Load, LoadedRow, has_columns_beyond};
use super::statement::Statement;
use super::write_statement::Write;
use crate::rules::AccountId;
use crate::rules::journal::{Entry, Position};
use crate::rules::kinds::Part;
use crate::rules::state::{Need, State};

impl Connection {
    /// Locks the accounts, making those that are new. The order of locks is by shard, and within one it is fixed by `order by`.
    /// An update whose condition fails still locks its row, and leaves no dead version behind.
    pub async fn lock(&mut self, accounts: &[&AccountId]) -> Result<()> {
        for (shard, accounts) in self.layout().group(accounts.to_vec(), |id| id) {
            let mut statement = Statement::on(
                shard,
                "insert into shard.accounts (account_id)
                 select account_id from unnest(?::text[]) wanted (account_id) where exists (select from shard.feed_ends)
                 order by account_id collate \"C\"
                 on conflict (account_id) do update set erased = accounts.erased where false",
            );
            match statement.column(&accounts, |id| id.as_str()).execute(self).await {
                // Each new holder starts the wait for a lock afresh, so the statement's own time may run out first.
                Err(Error::Cancelled) => return Err(Error::Locked),
                locked => locked?,
            }
        }
        Ok(())
    }

    /// Which of the accounts somebody else has locked. It does not wait, and cannot see one that
    /// is still being made.
    pub async fn locked_among(&mut self, accounts: &[&AccountId]) -> Result<Vec<AccountId>> {
        self.check_commits_finish().await?;
        let mut locked = Vec::new();
        for (shard, accounts) in self.layout().group(accounts.to_vec(), |id| id) {
            let mut statement = Statement::on(
                shard,
                "with wanted as materialized (select account_id from shard.accounts where account_id = any(?)),
                      free as (
                          select account_id from shard.accounts where account_id in (table wanted) for no key update skip locked
                      )
                 table wanted except table free",
            );
            locked.extend(ids(statement.column(&accounts, |id| id.as_str()).fetch(self).await?));
        }
        Ok(locked)
    }

    /// Up to `limit` of the shard's account ids, in order, from the first or from after this one.
    pub async fn accounts_after(
        &mut self,
        shard: &Shard,
        after: Option<&AccountId>,
        limit: i64,
    ) -> Result<Vec<AccountId>> {
        let sql = "select account_id from shard.accounts where account_id > ? order by account_id limit ?";
        Ok(ids(Statement::on(shard, sql).bind(after.map_or("", AccountId::as_str)).bind(limit).fetch(self).await?))
    }
}

/// The result of a query whose one column is `account_id`.
pub fn ids(rows: Vec<(String,)>) -> Vec<AccountId> {
    rows.iter().map(|(id,)| AccountId::trusted(id)).collect()
}

const COLUMNS_OF_THE_FIRST_RELEASE: u32 = 6;

struct AccountRow {
    sequence: i64,
    pruned_sequence: i64,
    stamp: i32,
    pruned_stamp: i32,
    erased: bool,
    account_id: AccountId,
    created_millis: i64,
    turn: i64,
}

impl Type<Postgres> for AccountRow {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_name("accounts")
    }
}

impl<'r> Decode<'r, Postgres> for AccountRow {
    /// Takes the columns in the table's order.
    fn decode(value: PgValueRef<'r>) -> std::result::Result<Self, BoxDynError> {
        let is_migrated = has_columns_beyond(&value, COLUMNS_OF_THE_FIRST_RELEASE)?;
        let mut row = PgRecordDecoder::new(value)?;
        Ok(Self {
            sequence: row.try_decode()?,
            pruned_sequence: row.try_decode()?,
            stamp: row.try_decode()?,
            pruned_stamp: row.try_decode()?,
            erased: row.try_decode()?,
            account_id: row.try_decode()?,
            created_millis: if is_migrated { row.try_decode()? } else { 0 },
            turn: if is_migrated { row.try_decode()? } else { 0 },
        })
    }
}

impl LoadedRow for AccountRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        let account = state.account_mut(&self.account_id);
        account.head = Position { sequence: self.sequence, stamp: self.stamp };
        account.pruned = Position { sequence: self.pruned_sequence, stamp: self.pruned_stamp };
        account.erased = self.erased;
        account.created_millis = self.created_millis;
        account.turn = self.turn;
        Ok(())
    }
}

/// Loads the row of every account that `needs` name, unless it is in memory already. `needs` are sorted.
pub fn load(load: &mut Load, needs: &[Need], state: &State) {
    load.take_just(Part::Head);
    let mut accounts: Vec<_> = needs.iter().map(|need| &need.account).collect();
    accounts.dedup();
    accounts.retain(|account| !state.accounts.contains_key(account));
    load.query::<AccountRow>(
        "select found.accounts from unnest(?::text[]) wanted (account_id), lateral (
             select accounts from shard.accounts where account_id = wanted.account_id offset 0
         ) found",
    )
    .column(&accounts, |account| account.as_str());
}

/// The rows exist, since they have been locked. Citus garbles the short form of `case` in an update.
pub fn save_heads(entries: &[Arc<Entry>], turn: i64, write: &mut Write) {
    let newest = BTreeMap::from_iter(entries.iter().map(|entry| (entry.account.as_str(), entry)));
    let newest = Vec::from_iter(newest.into_values());
    write
        .query(
            "saved_heads",
            "update shard.accounts
             set created_millis = case when accounts.sequence = 0 then ? else created_millis end, turn = ?,
                 sequence = newest.sequence, stamp = newest.stamp
             from unnest(?::text[], ?::bigint[], ?::integer[]) newest (account_id, sequence, stamp)
             where accounts.account_id = newest.account_id and exists (table may_write)",
        )
        // A batch's entries are all of one instant.
        .bind(entries.first().map_or(0, |entry| entry.time_millis))
        .bind(turn)
        .column(&newest, |entry| entry.account.as_str())
        .column(&newest, |entry| entry.position.sequence)
        .column(&newest, |entry| entry.position.stamp);
}

/// Marks the account as erased, with a journal that begins at `entry`.
pub fn leave_tombstone(entry: &Entry, write: &mut Write) {
    write
        .query(
            "tombstone",
            "update shard.accounts set erased = true, pruned_sequence = ?, pruned_stamp = 0 where account_id = ?",
        )
        .bind(entry.position.sequence - 1)
        .bind(entry.account.as_str());
}
