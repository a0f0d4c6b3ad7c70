//! Follows the clock, the live catalog, whether the database answers and, in turn, every watched account.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Engine;
use crate::rules::AccountId;
use crate::rules::kinds::Part;
use crate::rules::state::{Need, State};
use crate::store::{self, Connection};

const INTERVAL: Duration = Duration::from_millis(250);
/// How many watched accounts each check looks at, for entries whose hint was lost.
const ACCOUNTS_PER_CHECK: usize = 1000;

pub async fn run(engine: Arc<Engine>) {
    let mut connection = engine.shared.store.connection();
    let mut after = None;
    let mut known_trouble = None;
    loop {
        let watched = engine.shared.hub.watched_after(after.as_ref(), ACCOUNTS_PER_CHECK);
        // After a short list, the next check starts from the first account again.
        after = watched.get(ACCOUNTS_PER_CHECK - 1).cloned();
        let trouble = check(&engine, &mut connection, &watched).await.err().map(|error| error.to_string());
        if trouble != known_trouble {
            report(&engine, trouble.as_deref());
            known_trouble = trouble;
        }
        metrics::gauge!("tallykeep_queue_depth").set(engine.lanes.queued() as f64);
        metrics::gauge!("tallykeep_remembered_bytes").set(engine.shared.memory.bytes() as f64);
        engine.shared.memory.forget_old();
        engine.shared.large_accounts.forget_old();
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Wakes the watches that have fallen behind.
async fn check(engine: &Engine, connection: &mut Connection, watched: &[AccountId]) -> store::Result<()> {
    let mut state = State::default();
    let (store, layout) = (&engine.shared.store, engine.shared.layout());
    let reachable = watched.iter().filter(|account| store.check_worker_of(layout.shard_of(account)).is_ok());
    match connection.load(&mut state, reachable.map(|account| Need::new(account, Part::Head)).collect()).await {
        // The time and the catalog need no worker.
        Err(store::Error::WorkerAway { .. }) => connection.load(&mut state, Vec::new()).await?,
        loaded => loaded?,
    };
    let fetched = engine.shared.catalogs.live(state.catalog, connection).await;
    engine.shared.hub.wake_those_behind(&state);
    fetched.map(drop)
}

fn report(engine: &Engine, trouble: Option<&str>) {
    engine.health.send_modify(|health| health.answers = trouble.is_none());
    match trouble {
        None => tracing::info!("the database is back"),
        Some(error) => tracing::error!(%error, "the database is away"),
    }
}
