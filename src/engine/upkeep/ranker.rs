//! Makes the top lists: of holders from players' state, and of an hour's or a day's gainers from `gains`.
//!
//! It walks the accounts in short steps with pauses, so it holds no snapshot open and leaves time for writes.
//! One replica at a time works on a shard's bucket, and only after something has moved in it.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::opening;
use super::turns::Turns;
use crate::engine::{Engine, aside};
use crate::rules::AccountId;
use crate::rules::economy::ranking::{ListKey, Measure, TopLists};
use crate::rules::economy::{AccountThing, Bucket, Granularity};
use crate::store::economy::rankings::RankingJob;
use crate::store::{self, Connection, Shard};

const ACCOUNTS_PER_STEP: i64 = 500;
const LISTS_PER_STEP: usize = 100;
/// A step is followed by a pause of so many times its length, so a walk works a fortieth of the time.
const PAUSE_FACTOR: u32 = 39;
/// Once a walk has taken `ranking_interval`, it works a third of the time. A large game's lists would be stale otherwise.
const HURRIED_PAUSE_FACTOR: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How long other replicas keep away from a bucket after its walker last showed that it lives.
const LEASE: Duration = Duration::from_secs(30);
const RENEW_AFTER: Duration = Duration::from_secs(5);
/// A bucket rests for so many times the work that it took, up to `ranking_interval`. A small game's lists stay fresh.
const REST_FACTOR: u32 = 200;
const SHORTEST_REST: Duration = Duration::from_secs(1);

/// Each granularity has a task, so that a walk over all holdings never keeps an hour's gainers waiting.
pub async fn run(engine: Arc<Engine>, granularity: Granularity) {
    let mut turns = Turns::new(engine.shared.layout());
    loop {
        sleep(SHORTEST_REST.min(engine.shared.options.ranking_interval)).await;
        for shard in turns.next() {
            if let Err(error) = rank_all_stale(&engine, shard, granularity).await {
                super::report("ranking stopped short", &error);
            }
        }
    }
}

async fn rank_all_stale(engine: &Engine, shard: &Shard, granularity: Granularity) -> store::Result<()> {
    loop {
        let Some(job) = engine.ranking_pool.get().await?.claim_ranking(shard, granularity, LEASE).await? else {
            return Ok(());
        };
        let mut walk =
            Walk { engine, shard, job, began: Instant::now(), work: Duration::ZERO, renewed: Instant::now() };
        // It shares the lease of the holders, which a database's first ranking takes.
        if job.bucket == Bucket::ALL_TIME && !engine.ranking_pool.get().await?.feed_ends(shard).await?.has_opening {
            walk.renewing_during(opening::record(&engine.shared.store, shard)).await?;
        }
        walk.rank().await?;
    }
}

struct Walk<'a> {
    engine: &'a Engine,
    shard: &'a Shard,
    job: RankingJob,
    began: Instant,
    /// The time spent in steps so far.
    work: Duration,
    renewed: Instant,
}

impl Walk<'_> {
    async fn rank(mut self) -> store::Result<()> {
        let (pool, shard, bucket) = (&self.engine.ranking_pool, self.shard, self.job.bucket);
        let as_of_millis = pool.get().await?.now_millis().await?;
        let mut lists = TopLists::replacing(pool.get().await?.top_list_keys(shard, bucket).await?);
        let mut after = None;
        loop {
            let mut connection = pool.get().await?;
            let step_began = Instant::now();
            let Some(accounts) = next_step(&mut connection, shard, bucket, after.as_ref()).await? else { break };
            aside::throughout(offer(&mut connection, shard, bucket, &accounts, &mut lists)).await?;
            drop(connection);
            after = Some(accounts.end().clone());
            self.pause_after(step_began.elapsed()).await?;
        }
        for some in lists.into_lists().chunks(LISTS_PER_STEP) {
            let mut connection = pool.get().await?;
            let step_began = Instant::now();
            connection.save_top_lists(shard, bucket, some).await?;
            drop(connection);
            self.pause_after(step_began.elapsed()).await?;
        }
        let rest = (self.work * REST_FACTOR).max(SHORTEST_REST).min(self.engine.shared.options.ranking_interval);
        pool.get().await?.finish_ranking(shard, self.job, as_of_millis, rest).await
    }

    async fn pause_after(&mut self, step: Duration) -> store::Result<()> {
        self.work += step;
        if self.renewed.elapsed() > RENEW_AFTER {
            self.renew().await?;
        }
        let is_late = self.began.elapsed() > self.engine.shared.options.ranking_interval;
        let factor = if is_late { HURRIED_PAUSE_FACTOR } else { PAUSE_FACTOR };
        sleep((step * factor).min(LONGEST_PAUSE)).await;
        Ok(())
    }

    async fn renew(&mut self) -> store::Result<()> {
        self.renewed = Instant::now();
        self.engine.ranking_pool.get().await?.renew_ranking(self.shard, self.job, LEASE).await
    }

    async fn renewing_during(&mut self, work: impl Future<Output = store::Result<()>>) -> store::Result<()> {
        let renewing = async {
            loop {
                sleep(RENEW_AFTER).await;
                self.renew().await?;
            }
        };
        tokio::select! {
            done = work => done,
            failed = renewing => failed,
        }
    }
}

/// The accounts to read next, or `None` at the end. A walk for gainers skips accounts that moved nothing in its bucket.
async fn next_step(
    connection: &mut Connection,
    shard: &Shard,
    bucket: Bucket,
    after: Option<&AccountId>,
) -> store::Result<Option<RangeInclusive<AccountId>>> {
    if bucket != Bucket::ALL_TIME {
        return connection.gainers_after(shard, bucket, after).await;
    }
    let accounts = connection.accounts_after(shard, after, ACCOUNTS_PER_STEP).await?;
    let (Some(first), Some(last)) = (accounts.first(), accounts.last()) else { return Ok(None) };
    Ok(Some(first.clone()..=last.clone()))
}

/// Offers the accounts to each list of the bucket.
async fn offer(
    connection: &mut Connection,
    shard: &Shard,
    bucket: Bucket,
    accounts: &RangeInclusive<AccountId>,
    lists: &mut TopLists,
) -> store::Result<()> {
    let (rows, measures): (_, &[Measure]) = if bucket == Bucket::ALL_TIME {
        (connection.holdings(shard, accounts).await?, &[Measure::Held])
    } else {
        (connection.gains(shard, bucket, accounts).await?, &[Measure::Net, Measure::Gained, Measure::Lost])
    };
    for (AccountThing { account, thing }, turnover) in rows {
        for &measure in measures {
            lists.offer(ListKey { thing: thing.clone(), measure }, &account, turnover);
        }
    }
    Ok(())
}
