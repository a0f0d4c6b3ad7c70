//! The `outbox` table: a row for each batch, written with its entries, which upkeep numbers once it is committed.

use std::sync::Arc;

use uuid::Uuid;

use super::holdings::HOLDINGS;
use super::things::kind_of;
use crate::rules::Name;
use crate::rules::economy::Books;
use crate::rules::journal::Entry;
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;
use crate::store::upgrade::RELEASE;
use crate::store::write_statement::Write;

pub const ROWS_PER_STEP: i64 = 500;

/// One statement, so that it happens whole or not at all, and a replica that freezes holds no lock.
///
/// Whoever else is numbering has the lock on `feed_ends`. If they finished after this statement began, the lock brings
/// their `newest_number`, and the delete passes over the rows that they took. The delete is of a range, because a join
/// that was planned while the table was empty would be quadratic in a backlog.
///
/// What went between shards is no source or sink. It is totalled under a granularity of its own, which only the audit reads.
const NUMBER: &str = "
    with ends as materialized (
        select newest_number from shard.feed_ends where (select finished_release from service) = $3
        for no key update skip locked
    ),
    oldest as materialized (
        select turn, outbox_id from shard.outbox where exists (table ends) order by turn, outbox_id limit $1
    ),
    taken as (
        delete from shard.outbox
        where (turn, outbox_id) <= (select turn, outbox_id from oldest order by turn desc, outbox_id desc limit 1)
        returning *
    ),
    numbered as (
        insert into shard.feed (number, stamp, time_millis, entries, account_ids, sequences)
        select (table ends) + row_number() over (order by turn, outbox_id), $2, time_millis,
               cardinality(sequences), account_ids, sequences
        from taken where exists (select from shard.feed_ends)
    ),
    advanced as (
        update shard.feed_ends set newest_number = newest_number + (select count(*) from taken) where exists (table taken)
    ),
    in_buckets as (
        select * from taken, lateral (
            values ('hour', time_millis - time_millis % 3600000), ('day', time_millis - time_millis % 86400000), ('all_time', 0)
        ) bucket (granularity, start_millis)
    ),
    counted as (
        insert into shard.totals (granularity, start_millis, kind, thing, operation, offer, loot_table, sources, sinks)
        select case operation when 'between_shards' then operation else granularity end,
               start_millis, kind, thing, operation, offer, loot_table, sum(source), sum(sink)
        from in_buckets, unnest(kinds, things, operations, offers, loot_tables, sources, sinks)
                             flow (kind, thing, operation, offer, loot_table, source, sink)
        where (operation <> 'between_shards' or granularity = 'all_time') and exists (select from shard.feed_ends)
        group by granularity, start_millis, kind, thing, operation, offer, loot_table
        on conflict (granularity, kind, thing, start_millis, operation, offer, loot_table) do update
        set sources = totals.sources + excluded.sources, sinks = totals.sinks + excluded.sinks
    ),
    made_stale as (
        insert into shard.rankings (granularity, start_millis)
        select distinct granularity, start_millis from in_buckets where moves_goods and exists (select from shard.feed_ends)
        on conflict (granularity, start_millis) do update set changes = rankings.changes + 1
    )
    select count(*) from taken";

/// Staff's allowances are kept in accounts too, which are no part of the feed.
pub(super) fn save(entries: &[Arc<Entry>], turn: i64, time_millis: i64, books: &Books, write: &mut Write) {
    let entries = Vec::from_iter(entries.iter().filter(|entry| !entry.account.is_of_staff()));
    let flows = Vec::from_iter(&books.flows);
    write
        .insert_row(
            "saved_outbox",
            "insert into shard.outbox (turn, outbox_id, time_millis, account_ids, sequences, moves_goods,
                                       kinds, things, operations, offers, loot_tables, sources, sinks)",
            "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?::text[]::numeric[], ?::text[]::numeric[]",
        )
        .bind(turn)
        .bind(Uuid::now_v7())
        .bind(time_millis)
        .column(&entries, |entry| entry.account.as_str())
        .column(&entries, |entry| entry.position.sequence)
        .bind(!books.gains.is_empty())
        .column(&flows, |(flow, _)| kind_of(&flow.thing))
        .column(&flows, |(flow, _)| flow.thing.stored_id())
        .column(&flows, |(flow, _)| flow.origin.operation.as_str())
        .column(&flows, |(flow, _)| flow.origin.offer.as_ref().map_or("", Name::as_str))
        .column(&flows, |(flow, _)| flow.origin.loot_table.as_ref().map_or("", Name::as_str))
        .column(&flows, |(_, turnover)| turnover.came.to_string())
        .column(&flows, |(_, turnover)| turnover.went.to_string());
}

/// The first of the rows that wait to be numbered. Turns follow the clock, so those are the oldest.
#[derive(Default, sqlx::FromRow)]
pub struct Backlog {
    /// The database's real time.
    pub now_micros: i64,
    /// When the oldest was written, in real time.
    pub oldest_written_micros: Option<i64>,
    /// The earliest game time among them.
    pub earliest_millis: Option<i64>,
}

impl Connection {
    /// All that the erased account holds leaves the game. No rule has loaded that, so it is added up here.
    pub(super) async fn save_sinks_of(&mut self, shard: &Shard, erasure: &Entry, turn: i64) -> Result<()> {
        let mut statement = Statement::on(
            shard,
            "insert into shard.outbox (turn, outbox_id, time_millis, account_ids, sequences, moves_goods,
                                       kinds, things, operations, offers, loot_tables, sources, sinks)
             select ?, ?, ?, '{}', '{}', true, array_agg(kind), array_agg(thing), array_agg('erase_account'::text),
                    array_agg(''::text), array_agg(''::text), array_agg(0::numeric), array_agg(sum)
             from (select kind, thing, sum(amount) from (",
        );
        statement.sql(HOLDINGS).sql(") holdings where account_id = ? group by kind, thing) erased having count(*) > 0");
        statement.bind(turn).bind(Uuid::now_v7()).bind(erasure.time_millis).bind(erasure.account.as_str());
        statement.execute(self).await
    }

    pub async fn backlog(&mut self, shard: &Shard) -> Result<Backlog> {
        // The order keeps it on the index, which passes over dead rows quickly. Most of this table's rows are dead.
        let mut statement = Statement::on(
            shard,
            "select (extract(epoch from clock_timestamp()) * 1000000)::bigint as now_micros,
                    (extract(epoch from min(written_at)) * 1000000)::bigint as oldest_written_micros,
                    min(time_millis) as earliest_millis
             from (select written_at, time_millis from shard.outbox order by turn limit 1000) waiting",
        );
        Ok(statement.fetch_optional(self).await?.unwrap_or_default())
    }

    /// Moves the oldest rows to the feed, and adds them to the totals. Returns how many.
    pub async fn number_outbox(&mut self, shard: &Shard) -> Result<i64> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(shard, NUMBER);
        let rows = statement.bind(ROWS_PER_STEP).bind(rand::random::<i64>()).bind(RELEASE).fetch(self).await?;
        Ok(rows.into_iter().next().map_or(0, |(count,)| count))
    }
}
