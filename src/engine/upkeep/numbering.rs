//! Moves committed batches from the outbox to the feed and the totals.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::turns::Turns;
use crate::engine::Engine;
use crate::store::economy::outbox::ROWS_PER_STEP;
use crate::store::{self, Connection, Shard};

const INTERVAL: Duration = Duration::from_millis(200);

/// How long the oldest row of each shard's outbox had waited when it was last looked at.
struct Lags(Vec<f64>);

impl Lags {
    fn set(&mut self, shard: &Shard, micros: i64) {
        self.0[shard.number] = micros.max(0) as f64 / 1e6;
        metrics::gauge!("tallykeep_feed_lag_seconds").set(self.0.iter().copied().fold(0.0, f64::max));
    }
}

pub async fn run(engine: Arc<Engine>) {
    let mut connection = engine.shared.store.patient_connection();
    let mut turns = Turns::new(engine.shared.layout());
    let mut lags = Lags(vec![0.0; engine.shared.layout().shards().len()]);
    loop {
        sleep(INTERVAL).await;
        for shard in turns.next() {
            if let Err(error) = number_all(&mut connection, shard, &mut lags).await {
                super::report("the feed stands still", &error);
            }
        }
    }
}

async fn number_all(connection: &mut Connection, shard: &Shard, lags: &mut Lags) -> store::Result<()> {
    loop {
        let backlog = connection.backlog(shard).await?;
        lags.set(shard, backlog.oldest_written_micros.map_or(0, |written| backlog.now_micros - written));
        if backlog.oldest_written_micros.is_none() || connection.number_outbox(shard).await? < ROWS_PER_STEP {
            return Ok(());
        }
    }
}
