//! The `feed` and `feed_ends` tables. A row of the feed is a batch, and only points at its journal entries.

use crate::store::connection::Connection;
use crate::store::error::{Error, Result};
use crate::store::layout::Shard;
use crate::store::statement::Statement;

const ROWS_PER_PRUNE: i64 = 2000;

/// Names one batch of the feed. The default is the place before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct BatchId {
    pub number: i64,
    pub stamp: i64,
}

#[derive(sqlx::FromRow)]
pub struct FeedBatch {
    #[sqlx(flatten)]
    pub id: BatchId,
    pub account_ids: Vec<String>,
    pub sequences: Vec<i64>,
}

#[derive(sqlx::FromRow)]
pub struct FeedEnds {
    pub newest_number: i64,
    /// The newest batch that retention has removed.
    #[sqlx(flatten)]
    pub pruned: BatchId,
    pub has_opening: bool,
}

impl Connection {
    pub async fn feed_ends(&mut self, shard: &Shard) -> Result<FeedEnds> {
        let sql =
            "select newest_number, pruned_number as number, pruned_stamp as stamp, has_opening from shard.feed_ends";
        let ends = Statement::on(shard, sql).fetch_optional(self).await?;
        ends.ok_or_else(|| Error::Failed("the feed_ends table has lost its row".to_owned()))
    }

    /// The batches that have these numbers now.
    pub async fn batch_ids(&mut self, shard: &Shard, numbers: Vec<i64>) -> Result<Vec<BatchId>> {
        Statement::on(shard, "select number, stamp from shard.feed where number = any(?)")
            .bind(numbers)
            .fetch(self)
            .await
    }

    /// The batches from the number `first` on, until they have this many entries.
    pub async fn feed_batches(&mut self, shard: &Shard, first: i64, entries: usize) -> Result<Vec<FeedBatch>> {
        Statement::on(
            shard,
            "select number, stamp, account_ids, sequences from (
                 select *, sum(entries) over (order by number rows unbounded preceding) - entries as entries_before
                 from shard.feed where number >= $1 order by number limit $2
             ) run
             where entries_before < $2 order by number",
        )
        .bind(first)
        .bind(entries as i64)
        .fetch(self)
        .await
    }

    /// Removes a step of the feed's start, towards its last batch from before `cutoff_millis`. Returns whether it found any.
    pub async fn prune_feed(&mut self, shard: &Shard, cutoff_millis: i64) -> Result<bool> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(shard,
            "with old as materialized (select number from shard.feed where time_millis < $1 order by time_millis, number limit $2),
             ends as materialized (select pruned_number from shard.feed_ends where exists (table old) for no key update),
             edge as materialized (
                 select number, stamp from shard.feed
                 where number > (table ends) and number <= (table ends) + $2 and number <= (select max(number) from old)
                 order by number desc limit 1
             ),
             removed as (delete from shard.feed where number > (table ends) and number <= (select number from edge))
             update shard.feed_ends set pruned_number = edge.number, pruned_stamp = edge.stamp from edge returning pruned_number",
        );
        statement.bind(cutoff_millis).bind(ROWS_PER_PRUNE).finds_any(self).await
    }
}
