//! The `rankings` and `top_lists` tables. Each shard ranks its own accounts.

use std::time::Duration;

use serde_json::json;

use super::things::{kind_of, read_sum, read_thing};
use crate::rules::AccountId;
use crate::rules::economy::ranking::{ListKey, Rank};
use crate::rules::economy::{Bucket, Granularity, Turnover};
use crate::store::connection::Connection;
use crate::store::error::{Error, Result};
use crate::store::layout::Shard;
use crate::store::statement::Statement;
use crate::store::upgrade::RELEASE;

const LISTS_PER_PRUNE: i64 = 2000;

/// A replica's turn to make a bucket's top lists.
#[derive(Clone, Copy)]
pub struct RankingJob {
    pub bucket: Bucket,
    /// The count of changes that the lists will be up to date with.
    changes: i64,
}

#[derive(Clone, Copy, sqlx::FromRow)]
pub struct Freshness {
    pub is_stale: bool,
    /// 0 before the first ranking.
    pub as_of_millis: i64,
}

/// Starts a statement whose `$1` and `$2` are the bucket.
fn about(shard: &Shard, bucket: Bucket, sql: &'static str) -> Statement {
    let mut statement = Statement::on(shard, sql);
    statement.bind(<&str>::from(bucket.granularity)).bind(bucket.start_millis);
    statement
}

fn read_key(kind: &str, thing: &str, measure: &str) -> Result<ListKey> {
    let measure = measure.parse().map_err(|_| Error::Failed(format!("{measure:?} is no measure")))?;
    Ok(ListKey { thing: read_thing(kind, thing)?, measure })
}

#[derive(sqlx::FromRow)]
struct RankRow {
    kind: String,
    thing: String,
    measure: String,
    account_id: AccountId,
    gained: String,
    lost: String,
}

/// Postgres's intervals have no nanoseconds.
fn in_whole_millis(duration: Duration) -> Duration {
    Duration::new(duration.as_secs(), duration.subsec_millis() * 1_000_000)
}

impl Connection {
    /// Takes the stale bucket that has waited longest, and keeps other replicas from it for `lease`.
    pub async fn claim_ranking(
        &mut self,
        shard: &Shard,
        granularity: Granularity,
        lease: Duration,
    ) -> Result<Option<RankingJob>> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(
            shard,
            "update shard.rankings set resting_until = statement_timestamp() + $2
             where granularity = $1 and (select finished_release from service) = $3 and start_millis = (
                 select start_millis from shard.rankings
                 where granularity = $1 and changes <> ranked_changes and resting_until <= statement_timestamp()
                 order by resting_until limit 1 for no key update skip locked
             )
             returning start_millis, changes",
        );
        let claimed = statement.bind(<&str>::from(granularity)).bind(lease).bind(RELEASE).fetch_optional(self).await?;
        Ok(claimed.map(|(start_millis, changes)| RankingJob { bucket: Bucket { granularity, start_millis }, changes }))
    }

    pub async fn renew_ranking(&mut self, shard: &Shard, job: RankingJob, lease: Duration) -> Result<()> {
        self.check_commits_finish().await?;
        let sql = "update shard.rankings set resting_until = statement_timestamp() + $3 where granularity = $1 and start_millis = $2";
        about(shard, job.bucket, sql).bind(lease).execute(self).await
    }

    /// A replica that lost its lease may have written older lists over newer. Its older count then leaves them stale.
    pub async fn finish_ranking(
        &mut self,
        shard: &Shard,
        job: RankingJob,
        as_of_millis: i64,
        rest: Duration,
    ) -> Result<()> {
        self.check_commits_finish().await?;
        let sql = "update shard.rankings set ranked_changes = $3, as_of_millis = $4, resting_until = statement_timestamp() + $5
                   where granularity = $1 and start_millis = $2";
        about(shard, job.bucket, sql)
            .bind(job.changes)
            .bind(as_of_millis)
            .bind(in_whole_millis(rest))
            .execute(self)
            .await
    }

    /// `None` if nothing has moved in the bucket.
    pub async fn freshness(&mut self, shard: &Shard, bucket: Bucket) -> Result<Option<Freshness>> {
        let sql = "select changes <> ranked_changes as is_stale, as_of_millis from shard.rankings
                   where granularity = $1 and start_millis = $2";
        about(shard, bucket, sql).fetch_optional(self).await
    }

    pub async fn top_list_keys(&mut self, shard: &Shard, bucket: Bucket) -> Result<Vec<ListKey>> {
        let sql = "select kind, thing, measure from shard.top_lists where granularity = $1 and start_millis = $2";
        let rows: Vec<(String, String, String)> = about(shard, bucket, sql).fetch(self).await?;
        let mut keys = Vec::new();
        for (kind, thing, measure) in rows {
            keys.push(read_key(&kind, &thing, &measure)?);
        }
        Ok(keys)
    }

    /// The lists differ in length, which no array of arrays may, so they travel as JSON.
    pub async fn save_top_lists(
        &mut self,
        shard: &Shard,
        bucket: Bucket,
        lists: &[(ListKey, Vec<Rank>)],
    ) -> Result<()> {
        let mut rows = Vec::new();
        for (ListKey { thing, measure }, ranks) in lists {
            rows.push(json!({
                "kind": kind_of(thing),
                "thing": thing.stored_id(),
                "measure": <&str>::from(measure),
                "account_ids": Vec::from_iter(ranks.iter().map(|rank| &rank.account)),
                "gained": Vec::from_iter(ranks.iter().map(|rank| rank.turnover.came.to_string())),
                "lost": Vec::from_iter(ranks.iter().map(|rank| rank.turnover.went.to_string())),
            }));
        }
        self.check_commits_finish().await?;
        let sql =
            "insert into shard.top_lists (granularity, start_millis, kind, thing, measure, account_ids, gained, lost)
                   select $1, $2, * from jsonb_to_recordset($3)
                       list (kind text, thing text, measure text, account_ids text[], gained numeric[], lost numeric[])
                   on conflict (granularity, start_millis, kind, thing, measure) do update
                   set account_ids = excluded.account_ids, gained = excluded.gained, lost = excluded.lost
                   where (top_lists.account_ids, top_lists.gained, top_lists.lost)
                         <> (excluded.account_ids, excluded.gained, excluded.lost)";
        about(shard, bucket, sql).bind(json!(rows)).execute(self).await
    }

    /// Each place in one of the bucket's lists, or in all of them, but for the accounts that have been erased since.
    pub async fn ranks(
        &mut self,
        shard: &Shard,
        bucket: Bucket,
        only: Option<&ListKey>,
    ) -> Result<Vec<(ListKey, Rank)>> {
        let sql = "select kind, thing, measure, ranked.account_id, ranked.gained::text, ranked.lost::text
                   from shard.top_lists, unnest(account_ids, gained, lost) ranked (account_id, gained, lost)
                   where granularity = $1 and start_millis = $2
                     and not (select erased from shard.accounts where account_id = ranked.account_id)";
        let mut statement = about(shard, bucket, sql);
        if let Some(key) = only {
            statement.sql(" and kind = $3 and thing = $4 and measure = $5");
            statement.bind(kind_of(&key.thing)).bind(key.thing.stored_id()).bind(<&str>::from(key.measure));
        }
        let mut ranks = Vec::new();
        for RankRow { kind, thing, measure, account_id, gained, lost } in statement.fetch(self).await? {
            let turnover = Turnover { came: read_sum(&gained)?, went: read_sum(&lost)? };
            ranks.push((read_key(&kind, &thing, &measure)?, Rank { account: account_id, turnover }));
        }
        Ok(ranks)
    }

    /// Removes a step of the lists of hours and days before `cutoff_millis`. Returns whether it found any.
    pub async fn prune_rankings(&mut self, shard: &Shard, cutoff_millis: i64) -> Result<bool> {
        self.check_commits_finish().await?;
        let mut statement = Statement::on(shard,
            "with old as materialized (
                 select granularity, start_millis, kind, thing, measure from shard.top_lists
                 where granularity in ('hour', 'day') and start_millis < $1 limit $2 for update skip locked
             ),
             lists as (delete from shard.top_lists where (granularity, start_millis, kind, thing, measure) in (table old)),
             buckets as (
                 delete from shard.rankings where (granularity, start_millis) in (
                     select granularity, start_millis from shard.rankings
                     where granularity in ('hour', 'day') and start_millis < $1 for update skip locked
                 )
             )
             select from old limit 1",
        );
        statement.bind(cutoff_millis).bind(LISTS_PER_PRUNE).finds_any(self).await
    }
}
