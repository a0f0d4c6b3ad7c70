//! Removes items and pieces whose deadlines have passed, so that watchers hear of it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use crate::engine::{Engine, new_request_id};
use crate::rules::decide::Verdict;
use crate::rules::request::{Fingerprint, Operation, Purpose, Request};
use crate::rules::verb::Verb;
use crate::rules::{AccountId, Name, Player};
use crate::store::{self, Connection};

/// How many of the items that are due choose the accounts of one pass.
const ITEMS_PER_PASS: i64 = 256;

pub async fn run(engine: Arc<Engine>, interval: Duration) {
    let mut connection = engine.shared.store.connection();
    loop {
        match sweep_some(&engine, &mut connection).await {
            Ok(0) => {}
            Ok(_) => continue,
            Err(error) => tracing::debug!(%error, "a sweep failed"),
        }
        tokio::time::sleep(interval).await;
    }
}

/// Sweeps some accounts through the write path, and counts those that had something to sweep.
async fn sweep_some(engine: &Engine, connection: &mut Connection) -> store::Result<usize> {
    let now_millis = connection.now_millis().await?;
    let accounts = connection.accounts_due(now_millis, ITEMS_PER_PASS).await?;
    let verdicts = join_all(accounts.into_iter().map(|account| engine.write(sweep_of(account)))).await;
    Ok(verdicts.iter().filter(|verdict| matches!(verdict, Ok(Verdict::Allowed(_)))).count())
}

fn sweep_of(account: AccountId) -> Request {
    let player = Player::without_character(&account);
    Request {
        id: new_request_id(),
        purpose: Purpose::Write(Fingerprint::default()),
        caller: Name::trusted("sweeper"),
        reason: String::new(),
        operations: vec![Operation { name: "sweep", player, claim: None, verb: Verb::Sweep }],
        accounts: vec![account],
    }
}
