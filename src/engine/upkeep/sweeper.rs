//! Clears out items, pieces, letters and broadcasts whose deadlines have passed, so that watchers hear of it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, sleep};

use super::turns::Turns;
use crate::engine::{Engine, Error, new_request_id};
use crate::rules::decide::Verdict;
use crate::rules::request::{Authority, Fingerprint, Operation, Purpose, Request};
use crate::rules::verb::Verb;
use crate::rules::{AccountId, Name, Player};
use crate::store::{self, Connection, Shard};

/// How many of the items that are due, and of the letters, choose the accounts of one pass.
const ITEMS_PER_PASS: i64 = 256;
/// How many accounts may be waiting for their sweep.
const MAX_UNDER_WAY: usize = 1024;
/// How long an account is left alone after its sweep has failed, so that it cannot keep the others from their turn.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Each account's sweep takes its own time, so one that is locked holds up no other.
pub async fn run(engine: Arc<Engine>, interval: Duration) {
    let mut connection = engine.shared.store.connection();
    let mut under_way = BTreeSet::new();
    let mut sweeps = JoinSet::new();
    let mut turns = Turns::new(engine.shared.layout());
    let mut ticks = tokio::time::interval(interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let mut shards = BTreeSet::new();
        let mut ended = tokio::select! {
            Some(ended) = sweeps.join_next() => Some(ended),
            _ = ticks.tick() => {
                shards.extend(turns.next().iter().cloned());
                None
            }
        };
        while let Some(outcome) = ended {
            let Ok(account) = outcome else { return };
            // A sweep that ends may have left more to do.
            shards.insert(engine.shared.layout().shard_of(&account).clone());
            under_way.remove(&account);
            ended = sweeps.try_join_next();
        }
        for shard in shards {
            match accounts_due(&mut connection, &shard, &under_way).await {
                Ok(accounts) => {
                    for account in accounts {
                        under_way.insert(account.clone());
                        sweeps.spawn(sweep(Arc::clone(&engine), account));
                    }
                }
                Err(error) => super::report("the sweeper could not look", &error),
            }
        }
    }
}

async fn accounts_due(
    connection: &mut Connection,
    shard: &Shard,
    under_way: &BTreeSet<AccountId>,
) -> store::Result<BTreeSet<AccountId>> {
    if under_way.len() >= MAX_UNDER_WAY {
        return Ok(BTreeSet::new());
    }
    let now_millis = connection.now_millis().await?;
    let except = Vec::from_iter(under_way);
    let mut accounts = BTreeSet::from_iter(connection.accounts_due(shard, now_millis, &except, ITEMS_PER_PASS).await?);
    accounts.extend(connection.mailboxes_due(shard, now_millis, &except, ITEMS_PER_PASS).await?);
    Ok(accounts)
}

pub async fn close_broadcasts(engine: Arc<Engine>, interval: Duration) {
    loop {
        sleep(interval).await;
        match engine.close_ended_broadcasts().await {
            Ok(_) => {}
            Err(Error::Store(error)) => super::report("the sweeper could not look at the broadcasts", &error),
            Err(error) => tracing::debug!(%error, "the sweeper could not look at the broadcasts"),
        }
    }
}

/// Sweeps through the write path, and gives the account back.
async fn sweep(engine: Arc<Engine>, account: AccountId) -> AccountId {
    match engine.write(sweep_of(account.clone())).await {
        Ok(Verdict::Allowed(_)) => {}
        // Another replica was first, or the clock stepped back.
        Ok(Verdict::Refused(_)) => sleep(engine.shared.options.sweep_interval.unwrap_or_default()).await,
        failure => {
            report_failure(failure);
            sleep(REST_AFTER_FAILURE).await;
        }
    }
    account
}

fn report_failure(failure: Result<Verdict, Error>) {
    match failure {
        Ok(Verdict::Bug(bug)) => tracing::error!(%bug, "a sweep failed"),
        Ok(Verdict::Mistake(mistake)) => tracing::error!(%mistake, "a sweep failed"),
        Err(Error::Store(error)) => super::report("a sweep failed", &error),
        // The account is busy, or the replica is.
        _ => {}
    }
}

fn sweep_of(account: AccountId) -> Request {
    let player = Player::without_character(&account);
    Request {
        id: new_request_id(),
        purpose: Purpose::Write(Fingerprint::default()),
        caller: Name::trusted("sweeper"),
        authority: Authority::Full,
        is_staff_action: false,
        reason: String::new(),
        operations: vec![Operation { name: "sweep", player, claim: None, verb: Verb::Sweep }],
        groups: Vec::new(),
        accounts: vec![account],
    }
}
