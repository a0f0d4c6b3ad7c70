//! Deletes the long journals of erased accounts, a step at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::turns::Turns;
use crate::engine::Engine;
use crate::store::{self, Shard};

const INTERVAL: Duration = Duration::from_secs(2);
const STEP_PAUSE: Duration = Duration::from_millis(15);

pub async fn run(engine: Arc<Engine>) {
    let mut turns = Turns::new(engine.shared.layout());
    loop {
        sleep(INTERVAL).await;
        for shard in turns.next() {
            if let Err(error) = purge_all(&engine, shard).await {
                super::report("a purge stopped short", &error);
            }
        }
    }
}

async fn purge_all(engine: &Engine, shard: &Shard) -> store::Result<()> {
    loop {
        let Some(account) = engine.pool.get().await?.account_to_purge(shard).await? else { return Ok(()) };
        let mut reached = Some(0);
        while let Some(after) = reached {
            reached = engine.pool.get().await?.purge_step(&account, after).await?;
            sleep(STEP_PAUSE).await;
        }
    }
}
