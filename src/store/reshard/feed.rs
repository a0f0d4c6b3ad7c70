//! Dealing the former shards' feeds out among the new shards.
//!
//! They are merged by time, because retention removes a feed from its start. Each keeps its own order, and so each account does.

use std::collections::VecDeque;

use serde::Serialize;
use sqlx::types::Json;

use super::resharding::Resharding;
use crate::rules::AccountId;
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;

const ROWS_PER_STATEMENT: usize = 500;

const READ: &str =
    "select number, time_millis, account_ids, sequences from shard.feed where number > ? order by number limit ?";
/// The rows' arrays differ in length, which no array of arrays may, so they travel as JSON.
const WRITE: &str = "
    insert into shard.feed (stamp, number, time_millis, entries, account_ids, sequences)
    select ?, number, time_millis, cardinality(sequences), account_ids, sequences
    from jsonb_to_recordset(?) batch (number bigint, time_millis bigint, account_ids text[], sequences bigint[])";
const SET_ENDS: &str = "update shard.feed_ends set newest_number = ?, pruned_number = ?, has_opening = true";

#[derive(Serialize, sqlx::FromRow)]
struct FeedRow {
    number: i64,
    time_millis: i64,
    account_ids: Vec<String>,
    sequences: Vec<i64>,
}

struct FormerFeed<'a> {
    shard: &'a Shard,
    /// Empty only at the feed's end.
    ahead: VecDeque<FeedRow>,
}

impl FormerFeed<'_> {
    async fn read_after(&mut self, number: i64, connection: &mut Connection) -> Result<()> {
        let mut statement = Statement::on(self.shard, READ);
        self.ahead = statement.bind(number).bind(ROWS_PER_STATEMENT as i64).fetch(connection).await?.into();
        Ok(())
    }
}

struct NewFeed<'a> {
    shard: &'a Shard,
    newest_number: i64,
    unwritten: Vec<FeedRow>,
}

impl NewFeed<'_> {
    async fn write(&mut self, connection: &mut Connection) -> Result<()> {
        let rows = Json(std::mem::take(&mut self.unwritten));
        Statement::on(self.shard, WRITE).bind(rand::random::<i64>()).bind(rows).execute(connection).await
    }
}

impl Resharding {
    /// The new numbers begin above all the former ones, so that a batch's number still only rises.
    pub async fn copy_feed(&mut self) -> Result<()> {
        let (connection, mut former_feeds, mut highest) = (&mut self.connection, Vec::new(), 0);
        for shard in self.former.layout().shards() {
            highest = highest.max(connection.feed_ends(shard).await?.newest_number);
            let mut feed = FormerFeed { shard, ahead: VecDeque::new() };
            feed.read_after(0, connection).await?;
            former_feeds.push(feed);
        }
        let new_feed = |shard| NewFeed { shard, newest_number: highest, unwritten: Vec::new() };
        let mut new_feeds = Vec::from_iter(self.new.shards().iter().map(new_feed));

        while let Some(FeedRow { time_millis, account_ids, sequences, .. }) =
            take_oldest(&mut former_feeds, connection).await?
        {
            let pointers = Vec::from_iter(account_ids.iter().map(|id| AccountId::trusted(id)).zip(sequences));
            for (shard, pointers) in self.new.group(pointers, |(account, _)| account) {
                let feed = &mut new_feeds[shard.number];
                feed.newest_number += 1;
                let (account_ids, sequences) =
                    pointers.into_iter().map(|(id, sequence)| (id.to_string(), sequence)).unzip();
                feed.unwritten.push(FeedRow { number: feed.newest_number, time_millis, account_ids, sequences });
                if feed.unwritten.len() == ROWS_PER_STATEMENT {
                    feed.write(connection).await?;
                }
            }
        }
        for mut feed in new_feeds {
            feed.write(connection).await?;
            Statement::on(feed.shard, SET_ENDS).bind(feed.newest_number).bind(highest).execute(connection).await?;
        }
        Ok(())
    }
}

/// The oldest of the rows that come next in each feed.
async fn take_oldest(feeds: &mut Vec<FormerFeed<'_>>, connection: &mut Connection) -> Result<Option<FeedRow>> {
    feeds.retain(|feed| !feed.ahead.is_empty());
    let Some(feed) = feeds.iter_mut().min_by_key(|feed| feed.ahead[0].time_millis) else { return Ok(None) };
    let oldest = feed.ahead.pop_front();
    if let Some(row) = oldest.as_ref().filter(|_| feed.ahead.is_empty()) {
        feed.read_after(row.number, connection).await?;
    }
    Ok(oldest)
}
