//! The `journal` table.

use std::sync::Arc;

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::load::{Load, account};
use super::statement::Statement;
use super::{Connection, Result, accounts, encoding};
use crate::rules::journal::{Entry, Position};
use crate::rules::state::{Part, State};
use crate::rules::{AccountId, RequestId};

const SELECT: &str = "select (j.account_id, j.sequence, j.stamp, j.request_id, j.time_millis, j.body)";

type Record = (String, i64, i32, String, i64, Vec<u8>);

fn entry((account, sequence, stamp, request_id, time_millis, body): Record) -> Result<Arc<Entry>> {
    let (account, request_id) = (AccountId::trusted(&account), RequestId::trusted(&request_id));
    encoding::decode(account, Position { sequence, stamp }, request_id, time_millis, &body).map(Arc::new)
}

pub(super) fn load(load: &mut Load) {
    let requests = load.wanted(|part| if let Part::Entry(request) = part { Some(request) } else { None });
    let by_request = " from unnest(?::text[], ?::text[]) w (account_id, request_id), lateral (
        select * from journal where account_id = w.account_id and request_id = w.request_id offset 0
    ) j";
    if let Some(statement) = load.section(&requests, [SELECT, by_request], absorb) {
        statement.column(&requests, |(_, request)| request.as_str());
    }

    // At most 256 entries and about a megabyte, but always one past the first.
    let starts = load.wanted(|part| if let Part::Since(sequence) = part { Some(*sequence) } else { None });
    let since = " from unnest(?::text[], ?::bigint[]) w (account_id, start), lateral (
        select *, sum(length(body)) over (order by sequence rows unbounded preceding) as bytes from journal
        where account_id = w.account_id and sequence >= start order by sequence limit 256
    ) j where bytes < 1000000 or sequence - 1 <= start";
    if let Some(statement) = load.section(&starts, [SELECT, since], absorb) {
        statement.column(&starts, |(_, sequence)| *sequence);
    }
}

fn absorb(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    for record in row.try_get::<Vec<Record>, _>(column)? {
        let entry = entry(record)?;
        account(state, entry.account.as_str()).entries.insert(entry.position.sequence, entry);
    }
    Ok(())
}

pub(super) fn write(statement: &mut Statement, entries: &[Arc<Entry>]) -> Result<()> {
    statement
        .sql(
            "saved_entries as (
                 insert into journal (account_id, sequence, stamp, request_id, time_millis, body)
                 select * from unnest(?::text[], ?::bigint[], ?::integer[], ?::text[], ?::bigint[], ?::bytea[])
             )",
        )
        .column(entries, |entry| entry.account.as_str())
        .column(entries, |entry| entry.position.sequence)
        .column(entries, |entry| entry.position.stamp)
        .column(entries, |entry| entry.request_id.as_str())
        .column(entries, |entry| entry.time_millis)
        .bind(entries.iter().map(|entry| encoding::encode(entry)).collect::<Result<Vec<_>>>()?);
    Ok(())
}

/// A search of one account's journal.
pub struct Search<'a> {
    pub account: &'a AccountId,
    pub sequences: std::ops::Range<i64>,
    pub times_millis: std::ops::Range<i64>,
    /// Bytes that the entry must hold: a tag in lower case, a definition id or an item's UUID. The
    /// encoding keeps those as they are, so this finds all true matches, and perhaps a few more.
    pub mentions: &'a [u8],
    pub limit: usize,
}

impl Connection {
    /// The newest entries that match, newest first: up to the limit or about 2 MB, but at least one.
    pub async fn search(&mut self, search: Search<'_>) -> Result<Vec<Arc<Entry>>> {
        Statement::new(SELECT)
            .sql(
                " from (
                      select *, sum(length(body)) over (order by sequence desc rows unbounded preceding) as bytes from journal
                      where account_id = ? and sequence >= ? and sequence < ? and time_millis >= ? and time_millis < ?
                        and position(? in body) > 0
                      order by sequence desc limit ?
                  ) j where bytes - length(body) < 2000000 order by sequence desc",
            )
            .bind(search.account.as_str())
            .bind(search.sequences.start)
            .bind(search.sequences.end)
            .bind(search.times_millis.start)
            .bind(search.times_millis.end)
            .bind(search.mentions)
            .bind(search.limit as i64)
            .fetch::<(Record,)>(self)
            .await?
            .into_iter()
            .map(|(record,)| entry(record))
            .collect()
    }

    /// Those of the accounts whose oldest entry is from before `cutoff_millis`.
    pub async fn accounts_with_old_entries(
        &mut self,
        among: &[AccountId],
        cutoff_millis: i64,
    ) -> Result<Vec<AccountId>> {
        let mut statement = Statement::new(
            "select account_id from unnest(?::text[]) w (account_id)
             where (select time_millis from journal where account_id = w.account_id order by sequence limit 1) < ?",
        );
        Ok(accounts::ids(statement.column(among, AccountId::as_str).bind(cutoff_millis).fetch(self).await?))
    }

    /// Removes up to 100 of each account's oldest entries, stopping at the first that is not from
    /// before `cutoff_millis`. It skips accounts in use, and returns those that it pruned.
    pub async fn prune(&mut self, accounts: &[AccountId], cutoff_millis: i64) -> Result<Vec<AccountId>> {
        let mut statement = Statement::new(
            "with locked as (select account_id from accounts where account_id = any(?) for no key update skip locked),
             edges as materialized (
                 select account_id, sequence, stamp from locked, lateral (
                     select sequence, stamp from (
                         select sequence, stamp, max(time_millis) over (order by sequence rows unbounded preceding) as latest
                         from journal where account_id = locked.account_id order by sequence limit 100
                     ) oldest
                     where latest < ? order by sequence desc limit 1
                 ) edge
             ),
             entries as (delete from journal j using edges e where j.account_id = e.account_id and j.sequence <= e.sequence),
             marks as (
                 delete from tallies t using edges e
                 where t.account_id = e.account_id and character_id = '' and kind = 'reversal' and value <= e.sequence
             )
             update accounts a set pruned_sequence = e.sequence, pruned_stamp = e.stamp from edges e
             where a.account_id = e.account_id and a.pruned_sequence < e.sequence
             returning a.account_id",
        );
        Ok(accounts::ids(statement.column(accounts, AccountId::as_str).bind(cutoff_millis).fetch(self).await?))
    }
}
