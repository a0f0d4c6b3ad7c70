//! Finds out whether the database takes writes, by making one.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Engine;
use crate::store::{self, Connection};

const INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(engine: Arc<Engine>) {
    let mut connection = engine.shared.store.connection();
    loop {
        let probed = probe(&mut connection).await;
        if engine.health.borrow().takes_writes != probed.is_ok() {
            engine.health.send_modify(|health| health.takes_writes = probed.is_ok());
            match &probed {
                Ok(()) => tracing::info!("the database takes writes again"),
                Err(error) => tracing::error!(%error, "the database takes no writes"),
            }
        }
        if connection.is_open()
            && let Ok(age) = connection.oldest_snapshot_age().await
        {
            metrics::gauge!("tallykeep_oldest_snapshot_transactions").set(age);
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// A session that was lost since the last probe says nothing of the database now.
async fn probe(connection: &mut Connection) -> store::Result<()> {
    let was_open = connection.is_open();
    match connection.probe_writes().await {
        Err(_) if was_open && !connection.is_open() => connection.probe_writes().await,
        probed => probed,
    }
}
