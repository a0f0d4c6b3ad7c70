//! The engine's background loops. Each is safe on any number of replicas, and none is needed for a
//! right answer: they make watchers prompt and keep the database small.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Engine;
use crate::rules::operation::{Operation, Request, Verb};
use crate::rules::state::{Need, Part, State};
use crate::rules::{AccountId, CharacterId, Name, Player};
use crate::store::{self, Connection};

const TICK: Duration = Duration::from_millis(250);
/// How many watched accounts each tick checks for entries whose hint was lost.
const CHECKED_PER_TICK: usize = 1000;
/// The least time between two bulks of hints.
const HINT_PAUSE: Duration = Duration::from_millis(15);
/// A listener that has heard nothing for this long is replaced, in case its peer is dead.
const LISTENER_SILENCE: Duration = Duration::from_secs(60);

pub(super) fn start(engine: &Arc<Engine>, tasks: &mut JoinSet<()>) {
    let replica = format!("{:x}", rand::random::<u64>());
    tasks.spawn(tick(Arc::clone(engine)));
    tasks.spawn(send_hints(Arc::clone(engine), replica.clone()));
    tasks.spawn(hear_hints(Arc::clone(engine), replica));
    if !engine.shared.options.sweep_interval.is_zero() {
        tasks.spawn(sweep(Arc::clone(engine)));
    }
    if !engine.shared.options.journal_retention.is_zero() {
        tasks.spawn(retain(Arc::clone(engine)));
    }
}

/// Follows the clock, the live catalog, the database's health and, in turn, every watched account.
async fn tick(engine: Arc<Engine>) {
    let (shared, mut connection) = (&engine.shared, engine.shared.store.connection());
    let mut after = AccountId::default();
    loop {
        let watched = shared.hub.watched_after(&after, CHECKED_PER_TICK);
        after = watched.get(CHECKED_PER_TICK - 1).cloned().unwrap_or_default();
        let mut state = State::default();
        let mut checked =
            connection.load(&mut state, watched.iter().map(|account| Need::new(account, Part::Head)).collect()).await;
        if checked.is_ok() {
            checked = shared.catalogs.live(state.catalog, &mut connection).await.map(drop);
            shared.hub.tick(&state);
        }
        if engine.healthy.send_if_modified(|healthy| std::mem::replace(healthy, checked.is_ok()) != checked.is_ok()) {
            match checked {
                Ok(()) => tracing::info!("the database is back"),
                Err(error) => tracing::error!(%error, "the database is away"),
            }
        }
        metrics::gauge!("tallykeep_queue_depth").set(engine.lanes.queued() as f64);
        sleep(TICK).await;
    }
}

async fn send_hints(engine: Arc<Engine>, replica: String) {
    let mut connection = engine.shared.store.connection();
    loop {
        if let Err(error) = connection.hint(&replica, engine.shared.hub.unannounced().await).await {
            tracing::debug!(%error, "hints were not sent; other replicas' checks will cover for them");
        }
        sleep(HINT_PAUSE).await;
    }
}

async fn hear_hints(engine: Arc<Engine>, replica: String) {
    loop {
        match engine.shared.store.listen().await {
            Ok(mut listener) => {
                while let Ok(Ok(accounts)) = timeout(LISTENER_SILENCE, listener.next(&replica)).await {
                    engine.shared.hub.wake(&accounts);
                }
            }
            Err(_) => sleep(TICK).await,
        }
    }
}

async fn now_millis(connection: &mut Connection) -> store::Result<i64> {
    let mut state = State::default();
    connection.load(&mut state, Vec::new()).await?;
    Ok(state.now_millis)
}

async fn sweep(engine: Arc<Engine>) {
    let mut connection = engine.shared.store.connection();
    loop {
        match sweep_once(&engine, &mut connection).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::debug!(%error, "a sweep failed"),
        }
        sleep(engine.shared.options.sweep_interval).await;
    }
}

/// Sweeps some accounts through the write path, and says whether any had something to sweep.
async fn sweep_once(engine: &Engine, connection: &mut Connection) -> store::Result<bool> {
    let now_millis = now_millis(connection).await?;
    let sweeps = connection.accounts_due(now_millis, 256).await?.into_iter().map(|account| {
        let player = Player { account: account.clone(), character: CharacterId::default() };
        engine.write(Request {
            id: super::new_request_id(),
            fingerprint: Some([0; 16]),
            caller: Name::trusted("sweeper"),
            reason: String::new(),
            operations: vec![Operation { name: "sweep", player, claim: 0, verb: Verb::Sweep }],
            accounts: vec![account],
        })
    });
    Ok(join_all(sweeps).await.iter().any(|verdict| matches!(verdict, Ok(crate::rules::decide::Verdict::Allowed(_)))))
}

async fn retain(engine: Arc<Engine>) {
    loop {
        sleep(engine.shared.options.retention_interval).await;
        if let Err(error) = retain_once(&engine).await {
            tracing::warn!(%error, "journal retention stopped short, and will try again");
        }
    }
}

/// Walks the accounts in order, which needs no index on time that every write would pay for.
async fn retain_once(engine: &Engine) -> store::Result<()> {
    let mut connection = engine.shared.store.connection();
    let retention_millis = i64::try_from(engine.shared.options.journal_retention.as_millis()).unwrap_or(i64::MAX);
    let cutoff_millis = now_millis(&mut connection).await?.saturating_sub(retention_millis);
    let mut after = AccountId::default();
    loop {
        let accounts = connection.accounts_after(&after, 500).await?;
        let Some(last) = accounts.last() else { return Ok(()) };
        after = last.clone();
        for chunk in connection.accounts_with_old_entries(&accounts, cutoff_millis).await?.chunks(50) {
            let mut old = chunk.to_vec();
            while !old.is_empty() {
                let pruned = connection.prune(&old, cutoff_millis).await?;
                old = connection.accounts_with_old_entries(&pruned, cutoff_millis).await?;
            }
        }
        sleep(HINT_PAUSE).await;
    }
}
