//! Deletes the long journals of erased accounts, a step at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::engine::Engine;
use crate::store;

const INTERVAL: Duration = Duration::from_secs(2);
const STEP_PAUSE: Duration = Duration::from_millis(15);

pub async fn run(engine: Arc<Engine>) {
    loop {
        sleep(INTERVAL).await;
        if let Err(error) = purge_all(&engine).await {
            tracing::debug!(%error, "a purge stopped short, and will go on");
        }
    }
}

async fn purge_all(engine: &Engine) -> store::Result<()> {
    loop {
        let Some(account) = engine.pool.get().await?.account_to_purge().await? else { return Ok(()) };
        let mut reached = Some(0);
        while let Some(after) = reached {
            reached = engine.pool.get().await?.purge_step(&account, after).await?;
            sleep(STEP_PAUSE).await;
        }
    }
}
