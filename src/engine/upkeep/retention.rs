//! Removes what names players and is older than the retention: journal entries, the feed and top lists. Gains go sooner.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::engine::{Engine, Shared};
use crate::rules::economy::{Bucket, Granularity};
use crate::rules::{AccountId, DAY_MILLIS};
use crate::store::{self, Connection, Shard};

const ACCOUNTS_PER_STEP: i64 = 500;
/// How many accounts one statement locks and prunes.
const ACCOUNTS_PER_PRUNE: usize = 50;
const STEP_PAUSE: Duration = Duration::from_millis(15);

pub async fn run(engine: Arc<Engine>) {
    loop {
        sleep(engine.shared.options.retention_interval).await;
        let mut connection = engine.shared.store.connection();
        for shard in engine.shared.layout().shards() {
            if let Err(error) = pass(&engine.shared, &mut connection, shard).await {
                tracing::warn!(%error, shard = shard.number, "journal retention stopped short, and will try again");
            }
        }
    }
}

async fn pass(shared: &Shared, connection: &mut Connection, shard: &Shard) -> store::Result<()> {
    let now_millis = connection.now_millis().await?;
    if let Some(retention) = shared.options.journal_retention {
        let retention_millis = i64::try_from(retention.as_millis()).unwrap_or(i64::MAX);
        prune_history(shared, connection, shard, now_millis.saturating_sub(retention_millis)).await?;
    }
    // Yesterday's gains are kept, in case the clock steps back over midnight.
    while connection.prune_gains(shard, now_millis - DAY_MILLIS).await? {
        sleep(STEP_PAUSE).await;
    }
    Ok(())
}

async fn prune_history(
    shared: &Shared,
    connection: &mut Connection,
    shard: &Shard,
    cutoff_millis: i64,
) -> store::Result<()> {
    // The feed goes first, since it holds on to the entries that it points at.
    while connection.prune_feed(shard, cutoff_millis).await? {
        sleep(STEP_PAUSE).await;
    }
    prune_journal(shared, connection, shard, cutoff_millis).await?;
    while connection.prune_rankings(shard, Bucket::at(Granularity::Day, cutoff_millis.max(0)).start_millis).await? {
        sleep(STEP_PAUSE).await;
    }
    Ok(())
}

/// Walks the accounts in order, which needs no index on time that every write would pay for.
async fn prune_journal(
    shared: &Shared,
    connection: &mut Connection,
    shard: &Shard,
    cutoff_millis: i64,
) -> store::Result<()> {
    let mut after = None;
    loop {
        let mut accounts = connection.accounts_after(shard, after.as_ref(), ACCOUNTS_PER_STEP).await?;
        if accounts.is_empty() {
            return Ok(());
        }
        for some in
            connection.accounts_with_old_entries(shard, &accounts, cutoff_millis).await?.chunks(ACCOUNTS_PER_PRUNE)
        {
            prune(shared, connection, shard, some.to_vec(), cutoff_millis).await?;
        }
        after = accounts.pop();
        sleep(STEP_PAUSE).await;
    }
}

/// Prunes the accounts until each has no old entry left, or is found in use.
async fn prune(
    shared: &Shared,
    connection: &mut Connection,
    shard: &Shard,
    mut accounts: Vec<AccountId>,
    cutoff_millis: i64,
) -> store::Result<()> {
    while !accounts.is_empty() {
        let pruned = connection.prune(shard, &accounts, cutoff_millis).await?;
        // What any replica remembers of them would now fail its check.
        shared.memory.forget(&pruned);
        shared.hub.changed(pruned.clone());
        accounts = connection.accounts_with_old_entries(shard, &pruned, cutoff_millis).await?;
    }
    Ok(())
}
