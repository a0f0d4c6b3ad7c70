//! Takes stock, once, of what an older release left: its characters, and the supply of each thing. Writes go on meanwhile.

use std::time::Duration;

use tokio::time::sleep;

use crate::engine::committer::LOCK_TIMEOUT;
use crate::rules::AccountId;
use crate::store::{self, Connection, Shard, Store};

const ACCOUNTS_PER_STEP: i64 = 200;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// It may stop anywhere and run again.
pub async fn record(store: &Store, shard: &Shard) -> store::Result<()> {
    let mut connection = store.patient_connection();
    let mut after = None;
    loop {
        let mut accounts = connection.accounts_after(shard, after.as_ref(), ACCOUNTS_PER_STEP).await?;
        if accounts.is_empty() {
            break;
        }
        match add_characters(&mut connection, shard, &accounts).await {
            Ok(()) => after = accounts.pop(),
            Err(store::Error::Locked) => sleep(RETRY_PAUSE).await,
            Err(error) => return Err(error),
        }
    }

    // What is held now, less what has been booked since the upgrade was finished.
    connection = store.scanning_connection();
    let mut opening = Vec::new();
    for (thing, supply) in connection.supplies(shard).await? {
        opening.push((thing, supply.held - supply.of_all_time - supply.waiting));
    }
    opening.retain(|(_, amount)| *amount != 0);
    connection.save_opening(shard, &opening).await?;
    tracing::info!("the opening supply is recorded");
    Ok(())
}

async fn add_characters(connection: &mut Connection, shard: &Shard, accounts: &[AccountId]) -> store::Result<()> {
    let mut transaction = connection.begin(Some(LOCK_TIMEOUT)).await?;
    let added = async {
        transaction.lock(&Vec::from_iter(accounts)).await?;
        transaction.add_older_characters(shard, accounts).await
    }
    .await;
    transaction.end(added).await
}
