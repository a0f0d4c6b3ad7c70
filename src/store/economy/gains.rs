//! The `gains` table: what each account gained and lost in each batch, by hour.

use std::ops::RangeInclusive;

use super::holdings::TurnoverRow;
use super::things::kind_of;
use crate::rules::AccountId;
use crate::rules::economy::{AccountThing, Books, Bucket, Granularity, Turnover};
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;
use crate::store::write_statement::Write;

/// About how many rows one step of a ranking reads from each hour.
const ROWS_PER_HOUR_AND_STEP: i64 = 2000;
const ROWS_PER_PRUNE: i64 = 5000;

pub(super) fn save(time_millis: i64, books: &Books, write: &mut Write) {
    let gains = Vec::from_iter(&books.gains);
    write
        .query(
            "saved_gains",
            "insert into shard.gains (hour_millis, account_id, kind, thing, gained, lost)
             select ?, * from unnest(?::text[], ?::text[], ?::text[], ?::text[]::numeric[], ?::text[]::numeric[])
             where exists (table may_write)",
        )
        .bind(Bucket::at(Granularity::Hour, time_millis).start_millis)
        .column(&gains, |(whose, _)| whose.account.as_str())
        .column(&gains, |(whose, _)| kind_of(&whose.thing))
        .column(&gains, |(whose, _)| whose.thing.stored_id())
        .column(&gains, |(_, turnover)| turnover.came.to_string())
        .column(&gains, |(_, turnover)| turnover.went.to_string());
}

/// It skips through the index from each hour that has rows to the next.
pub(super) fn erase(account: &AccountId, write: &mut Write) {
    write
        .query(
            "erased_gains",
            "delete from shard.gains where account_id = ? and hour_millis = any(array(
                 with recursive hours (hour) as (
                     select min(hour_millis) from shard.gains
                     union all
                     select (select min(hour_millis) from shard.gains where hour_millis > hour) from hours where hour is not null
                 )
                 table hours
             ))",
        )
        .bind(account.as_str());
}

impl Connection {
    /// The next range of accounts with rows in the bucket. It ends as soon as any one hour has a step's worth of rows in it.
    /// If no hour has that many left, it takes all the rest.
    pub async fn gainers_after(
        &mut self,
        shard: &Shard,
        bucket: Bucket,
        after: Option<&AccountId>,
    ) -> Result<Option<RangeInclusive<AccountId>>> {
        let mut statement = Statement::on(shard,
            "select min(first), coalesce(min(last) filter (where is_full), max(last))
             from generate_series($1::bigint, $2::bigint - 1, 3600000) hour, lateral (
                 select min(account_id) as first, max(account_id) as last, count(*) = $4 as is_full from (
                     select account_id from shard.gains where hour_millis = hour and account_id > $3 order by account_id limit $4
                 ) step
             ) ends
             having count(first) > 0",
        );
        statement.bind(bucket.start_millis).bind(bucket.end_millis());
        statement.bind(after.map_or("", AccountId::as_str)).bind(ROWS_PER_HOUR_AND_STEP);
        let ends: Option<(String, String)> = statement.fetch_optional(self).await?;
        Ok(ends.map(|(first, last)| AccountId::trusted(&first)..=AccountId::trusted(&last)))
    }

    /// All that a range of accounts gained and lost in an hour or a day.
    pub async fn gains(
        &mut self,
        shard: &Shard,
        bucket: Bucket,
        accounts: &RangeInclusive<AccountId>,
    ) -> Result<Vec<(AccountThing, Turnover)>> {
        let mut statement = Statement::on(
            shard,
            "select account_id, kind, thing, sum(gained)::text as gained, sum(lost)::text as lost
             from generate_series(?::bigint, ?::bigint - 1, 3600000) hour, lateral (
                 select * from shard.gains where hour_millis = hour and account_id between ? and ? offset 0
             ) found
             group by account_id, kind, thing",
        );
        statement.bind(bucket.start_millis).bind(bucket.end_millis());
        let rows = statement.bind(accounts.start().as_str()).bind(accounts.end().as_str()).fetch(self).await?;
        rows.into_iter().map(TurnoverRow::read).collect()
    }

    /// Removes a step of the days before `cutoff_millis`, but none that is still to be ranked. Returns whether it found any.
    pub async fn prune_gains(&mut self, shard: &Shard, cutoff_millis: i64) -> Result<bool> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(shard,
            "with needed (millis) as (
                 select least(?, (select min(time_millis) from shard.outbox), (
                     select min(start_millis) from shard.rankings where granularity <> 'all_time' and changes <> ranked_changes
                 ))
             ),
             old as materialized (
                 select ctid from shard.gains where hour_millis < (select millis - millis % 86400000 from needed)
                 order by hour_millis limit ? for update skip locked
             ),
             removed as (delete from shard.gains where ctid = any(array(table old)))
             select from old limit 1",
        );
        statement.bind(cutoff_millis).bind(ROWS_PER_PRUNE).finds_any(self).await
    }
}
