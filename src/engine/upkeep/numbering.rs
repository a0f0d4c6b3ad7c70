//! Moves committed batches from the outbox to the feed and the totals.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::engine::Engine;
use crate::store::economy::outbox::ROWS_PER_STEP;
use crate::store::{self, Connection};

const INTERVAL: Duration = Duration::from_millis(200);

pub async fn run(engine: Arc<Engine>) {
    let mut connection = engine.shared.store.patient_connection();
    loop {
        sleep(INTERVAL).await;
        if let Err(error) = number_all(&mut connection).await {
            super::report("the feed stands still", &error);
        }
    }
}

async fn number_all(connection: &mut Connection) -> store::Result<()> {
    loop {
        let backlog = connection.backlog().await?;
        let lag_micros = backlog.oldest_written_micros.map_or(0, |written| backlog.now_micros - written);
        metrics::gauge!("tallykeep_feed_lag_seconds").set(lag_micros.max(0) as f64 / 1e6);
        if backlog.oldest_written_micros.is_none() || connection.number_outbox().await? < ROWS_PER_STEP {
            return Ok(());
        }
    }
}
