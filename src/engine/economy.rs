//! Questions about the whole economy. Each reads a page of an index, on connections that no write uses.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{Engine, Error, Result};
use crate::rules::economy::Bucket;
use crate::rules::economy::ranking::{ListKey, Rank, TopLists};
use crate::rules::{AccountId, Mistake};
pub use crate::store::economy::characters::{AccountSearch, Character, FoundAccount};
pub use crate::store::economy::staff_actions::{ActionKey, LoggedAction, StaffQuery};
pub use crate::store::economy::totals::{Split, Total, TotalKey, TotalsQuery};

/// Long enough for a small database's opening, and well within a call's time.
const OPENING_WAIT: Duration = Duration::from_secs(5);
const OPENING_POLL: Duration = Duration::from_millis(50);

/// An answer that has all that was committed before an instant of the game's time.
pub struct AsOf<T> {
    pub millis: i64,
    pub rows: Vec<T>,
}

impl Engine {
    pub async fn totals(&self, query: &TotalsQuery) -> Result<AsOf<Total>> {
        let millis = self.counted_until_millis().await?;
        Ok(AsOf { millis, rows: self.economy_pool.get().await?.totals(query).await? })
    }

    pub async fn top_list(&self, bucket: Bucket, key: &ListKey) -> Result<AsOf<Rank>> {
        let counted_until_millis = self.counted_until_millis().await?;
        let mut connection = self.economy_pool.get().await?;
        let (mut millis, mut is_ranked, mut merged) = (counted_until_millis, false, TopLists::default());
        for shard in self.shared.layout().shards() {
            let Some(freshness) = connection.freshness(shard, bucket).await? else { continue };
            is_ranked = true;
            if freshness.is_stale {
                millis = millis.min(freshness.as_of_millis);
            }
            for (key, rank) in connection.ranks(shard, bucket, Some(key)).await? {
                merged.offer(key, &rank.account, rank.turnover);
            }
        }
        if !is_ranked && self.is_past_retention(bucket, counted_until_millis) {
            return Err(
                Mistake::invalid("at_unix_millis", "is further back than journal_retention keeps gainers").into()
            );
        }
        Ok(AsOf { millis, rows: merged.into_lists().into_iter().flat_map(|(_, ranks)| ranks).collect() })
    }

    fn is_past_retention(&self, bucket: Bucket, now_millis: i64) -> bool {
        let age_millis = u128::try_from(now_millis.saturating_sub(bucket.end_millis())).unwrap_or(0);
        self.shared.options.journal_retention.is_some_and(|retention| age_millis > retention.as_millis())
    }

    pub async fn find_accounts(&self, search: AccountSearch<'_>) -> Result<Vec<FoundAccount>> {
        self.require_opening().await?;
        Ok(self.economy_pool.get().await?.find_accounts(&search).await?)
    }

    pub async fn characters(&self, account: &AccountId, after: &str, limit: usize) -> Result<Vec<Character>> {
        self.require_opening().await?;
        Ok(self.economy_pool.get().await?.characters(account, after, limit).await?)
    }

    pub async fn staff_actions(&self, query: &StaffQuery) -> Result<Vec<LoggedAction>> {
        self.require_opening().await?;
        Ok(self.economy_pool.get().await?.staff_actions(query).await?)
    }

    /// Gives upkeep a moment to record the opening, so that on a small database the economy can be asked at once.
    pub(super) async fn wait_for_opening(&self) {
        let waiting = async {
            while matches!(self.require_opening().await, Err(Error::EconomyOpening)) {
                sleep(OPENING_POLL).await;
            }
        };
        let _goes_on_in_the_background = timeout(OPENING_WAIT, waiting).await;
    }

    async fn require_opening(&self) -> Result<()> {
        self.require_finished_upgrade("EconomyService").await?;
        // `reshard` records the opening before it makes several shards.
        let [only] = self.shared.layout().shards() else { return Ok(()) };
        let ends = self.economy_pool.get().await?.feed_ends(only).await?;
        if ends.has_opening { Ok(()) } else { Err(Error::EconomyOpening) }
    }

    /// To be asked before the totals are read.
    async fn counted_until_millis(&self) -> Result<i64> {
        self.require_opening().await?;
        let mut millis = self.now_millis().await?;
        let mut connection = self.economy_pool.get().await?;
        for shard in self.shared.layout().shards() {
            millis = millis.min(connection.backlog(shard).await?.earliest_millis.unwrap_or(i64::MAX));
        }
        Ok(millis)
    }
}
