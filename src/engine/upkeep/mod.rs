//! The engine's background loops. Each is safe on any number of replicas, and no rule waits for one: they make
//! watchers prompt, tell health, bring the feed and the economy's figures up to date, and keep the database small.

mod health;
mod hints;
mod monitor;
mod numbering;
pub(super) mod opening;
mod purger;
mod ranker;
mod retention;
mod sweeper;
mod turns;
mod workers;

use std::sync::Arc;

use tokio::task::JoinSet;

use super::Engine;
use crate::rules::economy::Granularity;
use crate::store;

pub(super) fn start(engine: &Arc<Engine>, tasks: &mut JoinSet<()>) {
    tasks.spawn(monitor::run(Arc::clone(engine)));
    tasks.spawn(health::run(Arc::clone(engine)));
    tasks.spawn(purger::run(Arc::clone(engine)));
    tasks.spawn(numbering::run(Arc::clone(engine)));
    for granularity in [Granularity::Hour, Granularity::Day, Granularity::AllTime] {
        tasks.spawn(ranker::run(Arc::clone(engine), granularity));
    }
    let replica = format!("{:x}", rand::random::<u64>());
    tasks.spawn(hints::send(Arc::clone(engine), replica.clone()));
    tasks.spawn(hints::hear(Arc::clone(engine), replica.clone(), None));
    if engine.shared.layout().is_distributed() {
        tasks.spawn(workers::run(Arc::clone(engine), replica));
    }
    if let Some(interval) = engine.shared.options.sweep_interval {
        tasks.spawn(sweeper::run(Arc::clone(engine), interval));
        tasks.spawn(sweeper::close_broadcasts(Arc::clone(engine), interval));
    }
    tasks.spawn(retention::run(Arc::clone(engine)));
}

/// For a loop that tries again soon. The monitor reports an outage, once.
fn report(what: &str, error: &store::Error) {
    match error {
        store::Error::Failed(_) | store::Error::Cancelled => tracing::warn!(%error, "{what}, and will try again"),
        _ => tracing::debug!(%error, "{what}, and will try again"),
    }
}
