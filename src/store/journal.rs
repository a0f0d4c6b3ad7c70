//! The `journal` table.

use std::sync::Arc;

use super::connection::Connection;
use super::error::Result;
use super::layout::Shard;
use super::load_statement::{Load, LoadedRow};
use super::statement::Statement;
use super::write_statement::Write;
use super::{accounts, encoding};
use crate::rules::journal::{Entry, Position};
use crate::rules::kinds::Part;
use crate::rules::state::State;
use crate::rules::{AccountId, RequestId};

#[derive(sqlx::Type, sqlx::FromRow)]
struct JournalRow {
    sequence: i64,
    time_millis: i64,
    stamp: i32,
    account_id: String,
    request_id: String,
    body: Vec<u8>,
}

impl JournalRow {
    fn into_entry(self) -> Result<Arc<Entry>> {
        let account = AccountId::trusted(&self.account_id);
        let position = Position { sequence: self.sequence, stamp: self.stamp };
        let request_id = RequestId::trusted(&self.request_id);
        encoding::decode(account, position, request_id, self.time_millis, &self.body).map(Arc::new)
    }
}

impl LoadedRow for JournalRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        let entry = self.into_entry()?;
        let account = state.account_mut(&entry.account);
        let awaits_its_purge = account.erased && entry.position.sequence <= account.pruned.sequence;
        if !awaits_its_purge {
            account.add_entry(entry);
        }
        Ok(())
    }
}

const LOAD_BY_REQUEST: &str = "
    select found.journal from unnest(?::text[], ?::text[]) wanted (account_id, request_id), lateral (
        select journal from shard.journal where account_id = wanted.account_id and request_id = wanted.request_id offset 0
    ) found";

/// At most 256 entries and about a megabyte, but always one past the first. The run's end is found
/// from the bodies' lengths alone, so that no body beyond it is read.
const LOAD_RUN: &str = "
    select found.journal from unnest(?::text[], ?::bigint[]) wanted (account_id, start), lateral (
        select journal from shard.journal
        where account_id = wanted.account_id and sequence >= start and sequence <= (
            select max(sequence) from (
                select sequence, sum(length(body)) over (order by sequence rows unbounded preceding) as bytes
                from shard.journal where account_id = wanted.account_id and sequence >= start
                order by sequence limit 256
            ) run
            where bytes < 1000000 or sequence - 1 <= start
        ) offset 0
    ) found";

/// Writes need the first query, watches the second and most reads neither. So, unlike those of a
/// kind of state, each is left out when it has nothing to ask.
pub(super) fn load(load: &mut Load) {
    let wanted = load.take(|part| if let Part::Entry(request) = part { Some(request) } else { None });
    if !wanted.is_empty() {
        load.query::<JournalRow>(LOAD_BY_REQUEST)
            .column(&wanted, |it| it.account)
            .column(&wanted, |it| it.part.as_str());
    }
    let wanted = load.take(|part| if let Part::EntriesFrom(sequence) = part { Some(*sequence) } else { None });
    if !wanted.is_empty() {
        load.query::<JournalRow>(LOAD_RUN).column(&wanted, |it| it.account).column(&wanted, |it| it.part);
    }
}

pub(super) fn save(entries: &[Arc<Entry>], write: &mut Write) -> Result<()> {
    write
        .query(
            "saved_entries",
            "insert into shard.journal (account_id, sequence, stamp, request_id, time_millis, body)
             select * from unnest(?::text[], ?::bigint[], ?::integer[], ?::text[], ?::bigint[], ?::bytea[])
             where exists (table may_write)",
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

/// The first of the entries that were asked for.
pub struct Found {
    /// Each with its index in the question. An erased account's are not there.
    pub entries: Vec<(usize, Arc<Entry>)>,
    /// How many of those asked for are either here or gone.
    pub covered: usize,
}

#[derive(sqlx::FromRow)]
struct PlacedRow {
    #[sqlx(flatten)]
    row: JournalRow,
    /// From 1.
    place: i64,
    is_last_that_fits: bool,
}

impl Connection {
    /// The entries with these accounts and sequences, in the same order, up to about 2 MB.
    pub async fn entries_at(&mut self, shard: &Shard, accounts: Vec<&str>, sequences: Vec<i64>) -> Result<Found> {
        let mut found = Found { entries: Vec::new(), covered: accounts.len() };
        let mut statement = Statement::on(shard,
            "select *, bytes >= 2000000 as is_last_that_fits from (
                 select found.*, place, sum(length(body)) over (order by place rows unbounded preceding) as bytes
                 from unnest(?::text[], ?::bigint[]) with ordinality wanted (account_id, sequence, place), lateral (
                     select * from shard.journal where account_id = wanted.account_id and sequence = wanted.sequence offset 0
                 ) found
                 where not exists (
                     select from shard.purges where account_id = wanted.account_id
                       and wanted.sequence <= (select pruned_sequence from shard.accounts where account_id = purges.account_id)
                 )
             ) run
             where bytes - length(body) < 2000000 order by place",
        );
        for PlacedRow { row, place, is_last_that_fits } in statement.bind(accounts).bind(sequences).fetch(self).await? {
            found.entries.push((place as usize - 1, row.into_entry()?));
            if is_last_that_fits {
                found.covered = place as usize;
            }
        }
        Ok(found)
    }

    /// The newest entries that match, newest first: up to the limit or about 2 MB, but at least one.
    pub async fn search(&mut self, search: Search<'_>) -> Result<Vec<Arc<Entry>>> {
        Statement::on(
            self.layout().shard_of(search.account),
            "select * from (
                 select *, sum(length(body)) over (order by sequence desc rows unbounded preceding) as bytes
                 from shard.journal
                 where account_id = ? and sequence >= ? and sequence < ? and time_millis >= ? and time_millis < ?
                   and position(? in body) > 0
                 order by sequence desc limit ?
             ) found
             where bytes - length(body) < 2000000 order by sequence desc",
        )
        .bind(search.account.as_str())
        .bind(search.sequences.start)
        .bind(search.sequences.end)
        .bind(search.times_millis.start)
        .bind(search.times_millis.end)
        .bind(search.mentions)
        .bind(search.limit as i64)
        .fetch(self)
        .await?
        .into_iter()
        .map(JournalRow::into_entry)
        .collect()
    }

    /// Those of the accounts whose oldest entry is from before `cutoff_millis`.
    pub async fn accounts_with_old_entries(
        &mut self,
        shard: &Shard,
        among: &[AccountId],
        cutoff_millis: i64,
    ) -> Result<Vec<AccountId>> {
        let mut statement = Statement::on(shard,
            "select account_id from unnest(?::text[]) w (account_id)
             where (select time_millis from shard.journal where account_id = w.account_id order by sequence limit 1) < ?",
        );
        Ok(accounts::ids(statement.column(among, AccountId::as_str).bind(cutoff_millis).fetch(self).await?))
    }

    /// Removes up to 100 of each account's oldest entries, stopping at the first that is not from
    /// before `cutoff_millis`. It skips accounts in use, and returns those that it pruned.
    ///
    /// It never takes an entry that the outbox or the feed points at, so a reader of the feed meets no hole.
    pub async fn prune(&mut self, shard: &Shard, accounts: &[AccountId], cutoff_millis: i64) -> Result<Vec<AccountId>> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(shard,
            "with locked as (select account_id from shard.accounts where account_id = any(?) for no key update skip locked),
             cutoff as materialized (
                 select least(?, (select min(time_millis) from shard.feed),
                              (select min(time_millis) from (select time_millis from shard.outbox order by turn) waiting))
             ),
             edges as materialized (
                 select account_id, sequence, stamp from locked, lateral (
                     select sequence, stamp from (
                         select sequence, stamp, max(time_millis) over (order by sequence rows unbounded preceding) as latest
                         from shard.journal where account_id = locked.account_id order by sequence limit 100
                     ) oldest
                     where latest < (table cutoff) order by sequence desc limit 1
                 ) edge
             ),
             entries as (delete from shard.journal j using edges e where j.account_id = e.account_id and j.sequence <= e.sequence),
             marks as (
                 delete from shard.tallies t using edges e
                 where t.account_id = e.account_id and character_id = '' and kind = 'reversal' and value <= e.sequence
             )
             update shard.accounts a set pruned_sequence = e.sequence, pruned_stamp = e.stamp from edges e
             where a.account_id = e.account_id and a.pruned_sequence < e.sequence
             returning a.account_id",
        );
        Ok(accounts::ids(statement.column(accounts, AccountId::as_str).bind(cutoff_millis).fetch(self).await?))
    }
}
