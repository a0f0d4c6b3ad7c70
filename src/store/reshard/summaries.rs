//! Copying what is about many accounts together: the totals, the counts of claims, the top lists, and the game's own staff log.

use std::collections::BTreeMap;

use super::resharding::{Resharding, copy};
use crate::rules::economy::ranking::TopLists;
use crate::rules::economy::{Bucket, Turnover};
use crate::store::economy::rankings::Freshness;
use crate::store::economy::things::kind_of;
use crate::store::error::{Error, Result};
use crate::store::statement::Statement;

const LISTS_PER_STATEMENT: usize = 1000;

const CLEAR: &str = "
    truncate shard.totals, shard.broadcast_claims, shard.rankings, shard.top_lists, shard.feed;
    delete from shard.staff_actions where account_id = ''";

const ADD_TOTALS: &str = "
    where granularity <> 'between_shards'
    on conflict (granularity, kind, thing, start_millis, operation, offer, loot_table) do update
    set sources = copied.sources + excluded.sources, sinks = copied.sinks + excluded.sinks";
const ADD_CLAIMS: &str = "on conflict (mail_id, bucket) do update set claims = copied.claims + excluded.claims";

const SAVE_BETWEEN_SHARDS: &str = "
    insert into shard.totals (granularity, start_millis, operation, offer, loot_table, kind, thing, sources, sinks)
    select 'between_shards', 0, 'between_shards', '', '', *
    from unnest(?::text[], ?::text[], ?::text[]::numeric[], ?::text[]::numeric[])";

const SAVE_RANKING: &str = "
    insert into shard.rankings (granularity, start_millis, changes, ranked_changes, as_of_millis) values (?, ?, 1, ?, ?)";

#[derive(sqlx::FromRow)]
struct RankingRow {
    granularity: String,
    start_millis: i64,
    #[sqlx(flatten)]
    freshness: Freshness,
}

impl Resharding {
    /// Removes whatever an earlier run has copied of them, and of the feed.
    pub async fn clear_summaries(&mut self) -> Result<()> {
        for shard in self.new.shards().to_vec() {
            self.run(shard.qualify(CLEAR)).await?;
        }
        Ok(())
    }

    /// What names no account all goes to the first shard.
    pub async fn copy_sums(&mut self) -> Result<()> {
        let first = self.new.first_shard();
        for former in self.former.layout().shards() {
            copy("totals", former, first, ADD_TOTALS).execute(&mut self.connection).await?;
            copy("broadcast_claims", former, first, ADD_CLAIMS).execute(&mut self.connection).await?;
            copy("staff_actions", former, first, "where account_id = ''").execute(&mut self.connection).await?;
        }
        Ok(())
    }

    /// Books what each other shard holds as having come from the first. So a supply that was wrong before stays wrong there.
    pub async fn balance_shards(&mut self) -> Result<()> {
        let mut of_the_first = BTreeMap::<_, Turnover>::new();
        // Backwards, so that the first comes last.
        for shard in self.new.shards().iter().rev() {
            let mut turnovers = BTreeMap::new();
            if shard == self.new.first_shard() {
                turnovers = std::mem::take(&mut of_the_first);
            } else {
                for (thing, supply) in self.connection.supplies(shard).await? {
                    of_the_first.entry(thing.clone()).or_default().add(Turnover::of(-supply.held));
                    turnovers.insert(thing, Turnover::of(supply.held));
                }
            }
            let rows = Vec::from_iter(turnovers);
            Statement::on(shard, SAVE_BETWEEN_SHARDS)
                .column(&rows, |(thing, _)| kind_of(thing))
                .column(&rows, |(thing, _)| thing.stored_id())
                .column(&rows, |(_, turnover)| turnover.came.to_string())
                .column(&rows, |(_, turnover)| turnover.went.to_string())
                .execute(&mut self.connection)
                .await?;
        }
        Ok(())
    }

    /// The gains of past days are gone, so their lists could not be made again.
    pub async fn copy_top_lists(&mut self) -> Result<()> {
        for (bucket, Freshness { is_stale, as_of_millis }) in self.former_rankings().await? {
            let mut lists = Vec::from_iter(self.new.shards().iter().map(|_| TopLists::default()));
            for former in self.former.layout().shards() {
                for (key, rank) in self.connection.ranks(former, bucket, None).await? {
                    lists[self.new.shard_of(&rank.account).number].offer(key, &rank.account, rank.turnover);
                }
            }
            for (shard, lists) in self.new.shards().iter().zip(lists) {
                for some in lists.into_lists().chunks(LISTS_PER_STATEMENT) {
                    self.connection.save_top_lists(shard, bucket, some).await?;
                }
                let mut statement = Statement::on(shard, SAVE_RANKING);
                statement.bind(<&str>::from(bucket.granularity)).bind(bucket.start_millis);
                // It starts with one change, which is left unranked if the lists are stale.
                let ranked_changes = i64::from(!is_stale);
                statement.bind(ranked_changes).bind(as_of_millis).execute(&mut self.connection).await?;
            }
        }
        Ok(())
    }

    /// Each bucket, as fresh as it is in the former shard where it is stalest.
    async fn former_rankings(&mut self) -> Result<BTreeMap<Bucket, Freshness>> {
        let sql =
            "select granularity, start_millis, changes <> ranked_changes as is_stale, as_of_millis from shard.rankings";
        let mut buckets = BTreeMap::new();
        for former in self.former.layout().shards() {
            for RankingRow { granularity, start_millis, freshness } in
                Statement::on(former, sql).fetch(&mut self.connection).await?
            {
                let granularity =
                    granularity.parse().map_err(|_| Error::Failed(format!("{granularity:?} is no granularity")))?;
                let known = buckets.entry(Bucket { granularity, start_millis }).or_insert(freshness);
                known.is_stale |= freshness.is_stale;
                known.as_of_millis = known.as_of_millis.min(freshness.as_of_millis);
            }
        }
        Ok(buckets)
    }
}
