//! The engine's background loops. Each is safe on any number of replicas, and none is needed for a
//! right answer: they make watchers prompt, tell health, and keep the database small.

mod health;
mod hints;
mod monitor;
mod purger;
mod retention;
mod sweeper;

use std::sync::Arc;

use tokio::task::JoinSet;

use super::Engine;

pub(super) fn start(engine: &Arc<Engine>, tasks: &mut JoinSet<()>) {
    tasks.spawn(monitor::run(Arc::clone(engine)));
    tasks.spawn(health::run(Arc::clone(engine)));
    tasks.spawn(purger::run(Arc::clone(engine)));
    let replica = format!("{:x}", rand::random::<u64>());
    tasks.spawn(hints::send(Arc::clone(engine), replica.clone()));
    tasks.spawn(hints::hear(Arc::clone(engine), replica));
    if let Some(interval) = engine.shared.options.sweep_interval {
        tasks.spawn(sweeper::run(Arc::clone(engine), interval));
        tasks.spawn(sweeper::close_broadcasts(Arc::clone(engine), interval));
    }
    if let Some(retention) = engine.shared.options.journal_retention {
        tasks.spawn(retention::run(Arc::clone(engine), retention));
    }
}
