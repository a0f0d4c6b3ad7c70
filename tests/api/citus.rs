//! What happens only on Citus. These need it installed, and so run only with `--include-ignored`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::future::join_all;
use nix::sys::signal::{SIGCONT, SIGKILL, SIGSTOP};

use crate::database::refusal;
use crate::resharding::take_through;
use crate::support::*;

const SHARDS: usize = 4;

struct Game {
    app: App,
    citus: Citus,
    /// For each worker, an account that it holds.
    accounts: Vec<String>,
}

async fn start(settings: Settings<'_>) -> Game {
    let citus = Citus::start().await;
    let database = citus.coordinator.database();
    says!(database.reshard(SHARDS).await, "4 shard(s) on Citus");
    let mut accounts = Vec::new();
    for worker in &citus.workers {
        for account in (0..SHARDS).map(|shard| account_in(shard, SHARDS)) {
            if worker.holds(&database, &account).await {
                accounts.push(account);
                break;
            }
        }
    }
    let app = App::on(database, "", &[&[("metrics_listen", "127.0.0.1:0")], settings].concat()).await;
    for account in &accounts {
        app.player(account).earn(1000).await;
    }
    Game { app, citus, accounts }
}

fn gift(to: &str, request_id: &str) -> Value {
    json!({"currency_id": "gold", "amount": 1, "recipient": player(to), "request_id": request_id})
}

/// Retries as a game server would.
async fn insist(client: &Client, rpc: &str, request: Value) -> Value {
    let mut reply = Value::Null;
    until(rpc, async || match client.attempt(rpc, request.clone()).await {
        Ok(answer) => std::mem::replace(&mut reply, answer).is_null(),
        Err(status) if status.code() == Code::Unavailable => false,
        Err(status) => panic!("{status:?}"),
    })
    .await;
    reply
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_game_goes_onto_citus_and_off_it_unchanged() {
    let citus = Citus::start().await;
    let worker = citus.workers[0].database();
    says!(refusal(&worker.url, &[]).await, "one of Citus's workers", "on the coordinator first");
    take_through(citus.coordinator.database(), &[4, 3, 1, 2]).await;
    says!(
        run(&["reshard", "--database-url", &worker.url, "--shards", "5"], &[]).await.error(),
        "the coordinator's URL"
    );
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn replicas_work_through_any_node_and_hear_each_others_hints() {
    let Game { app, citus, accounts } = start(&[]).await;
    let mut replicas = Vec::new();
    for worker in &citus.workers {
        replicas.push(Replica::serve(&worker.database().url, &[]).await);
    }
    for node in citus.all() {
        let listening = "application_name = 'tallykeep listener' and query like 'LISTEN%'";
        until("all three listen on each node", async || node.database().sessions(listening).await == 3).await;
    }
    let mut watch = replicas[0].player(&accounts[1]).watch("WatchInventory", json!({})).await;
    watch.next().await;
    for (number, writer) in (1..).zip([&replicas[1], &app.first, &replicas[0]]) {
        writer.player(&accounts[0]).must("TransferCurrency", gift(&accounts[1], &number.to_string())).await;
        like!(watch.next().await, {"balances": [{"amount": 1000 + number}]});
    }
    // Players' calls do not need the coordinator.
    drop(citus.coordinator.stop());
    let reply = insist(&replicas[1].player(&accounts[0]), "TransferCurrency", gift(&accounts[1], "last")).await;
    like!(reply, {"allowed": true});
    like!(watch.next().await, {"balances": [{"amount": 1004}]});
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn writes_with_locks_and_without_leave_no_complaint_in_any_nodes_log() {
    let Game { app, citus, accounts } = start(&[]).await;
    let lengths_before = Vec::from_iter(citus.all().map(|node| node.log().len()));
    let giver = app.player(&accounts[0]);
    like!(giver.must("TransferCurrency", gift(&accounts[1], "gift")).await, {"allowed": true});
    until("a batch is written from memory", async || {
        giver.earn(1).await;
        app.first.batches_by("memory").await > 0.0
    })
    .await;
    for (node, length_before) in citus.all().zip(lengths_before) {
        let logged = &node.log()[length_before..];
        assert!(!logged.contains("WARNING") && !logged.contains("ERROR"), "{logged}");
    }
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_worker_that_is_down_or_silent_fails_only_the_calls_that_need_it() {
    let Game { app, mut citus, accounts } = start(&[("lanes", "1")]).await;
    let (unlucky, lucky) = (app.player(&accounts[0]), app.player(&accounts[1]));
    let both = json!({"players": [player(&accounts[0]), player(&accounts[1])]});
    for is_silent in [false, true] {
        let (mut watch, cursor) = (app.watch("WatchPlayers", both.clone()).await, app.feed("").await.cursor);
        watch.next().await;
        watch.next().await;
        match is_silent {
            true => citus.workers[0].signal_all(SIGSTOP),
            false => citus.workers[0].crash(SIGKILL),
        }
        unlucky.fails_for(Code::Unavailable, "SHARD_AWAY", "ListBalances", json!({})).await;
        until("it is noticed", async || app.metric("tallykeep_shards_away").await == 2.0).await;
        let shard = shard_of(&accounts[0], SHARDS).to_string();
        for (client, rpc, request) in [
            (&unlucky, "ListBalances", json!({})),
            (&unlucky, "AdjustBalance", json!({"currency_id": "gold", "amount": 1})),
            (&lucky, "TransferCurrency", gift(&accounts[0], "")),
        ] {
            let (failure, _) =
                tokio::join!(client.fails_for(Code::Unavailable, "SHARD_AWAY", rpc, request), lucky.earn(1));
            assert_eq!(failure.metadata["shard"], shard);
            like!(watch.next().await, {"account_id": accounts[1]});
        }
        let mut feed = app.watch("WatchFeed", json!({"cursor": cursor})).await;
        until("the feed goes on", async || !list(&feed.next().await["entries"]).is_empty()).await;
        assert_eq!(send(&app.address, "GET", "/readyz", &[], "").await.status, 200);
        says!(app.log(), "a worker is away");

        match is_silent {
            true => citus.workers[0].signal_all(SIGCONT),
            false => citus.workers[0].postgres.restart().unwrap(),
        }
        until("it is back", async || app.metric("tallykeep_shards_away").await == 0.0).await;
        assert_eq!(unlucky.gold().await, 1000);
    }
    app.audit().await.ok();
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_watch_keeps_its_heartbeat_while_it_cannot_read_one_of_its_accounts() {
    let Game { app, mut citus, accounts } = start(&[("heartbeat", "1s")]).await;
    let mut watch = app.watch("WatchPlayers", json!({"players": [player(&accounts[0]), player(&accounts[1])]})).await;
    citus.workers[0].crash(SIGKILL);
    until("it is noticed", async || app.metric("tallykeep_shards_away").await == 2.0).await;
    // A hint makes it look at the account.
    app.database.execute(&format!("select pg_notify('tallykeep', 'another replica\n{}')", accounts[0])).await;
    for _ in 0..5 {
        until("a heartbeat comes", async || watch.next().await["cause"] == "FRAME_CAUSE_HEARTBEAT").await;
    }
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_trade_is_not_acknowledged_while_a_worker_has_missed_its_commit() {
    let Game { app, mut citus, accounts } = start(&NO_TIMEOUTS).await;
    app.database.counted().await;
    let (giver, request) = (app.player(&accounts[0]), gift(&accounts[1], "gift"));
    citus.coordinator.set("citus.recover_2pc_interval", "-1").await;
    citus.coordinator.hold_commits().await;
    let crash = async {
        until("the trade is decided", async || app.database.sessions("wait_event = 'SyncRep'").await > 0).await;
        assert!(citus.workers[1].has_prepared_write().await);
        citus.workers[1].crash(SIGKILL);
        citus.workers[1].postgres.restart().unwrap();
        until("it is back", async || app.player(&accounts[1]).attempt("ListBalances", json!({})).await.is_ok()).await;
        citus.coordinator.release_commits().await;
    };
    tokio::join!(giver.fails_for(Code::Unavailable, "SHARD_AWAY", "TransferCurrency", request.clone()), crash);
    assert_eq!([giver.gold().await, app.player(&accounts[1]).gold().await], [999, 1000]);
    let settle = json!({"request_id": "gift"});
    giver.fails_for(Code::Unavailable, "ACCOUNT_BUSY", "SettleRequest", settle.clone()).await;

    app.database.execute("select recover_prepared_transactions()").await;
    like!(giver.call("SettleRequest", settle).await, {"committed": true, "transaction": {"sequences": [{}, {}]}});
    like!(giver.must("TransferCurrency", request).await, {"replayed": true});
    assert_eq!(app.player(&accounts[1]).gold().await, 1001);
    app.audit().await.ok();
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_worker_is_added_and_shards_are_moved_under_load_with_no_loss() {
    let Game { app, citus, .. } = start(&[]).await;
    let through_a_worker = Replica::serve(&citus.workers[1].database().url, &[]).await;
    let accounts = Vec::from_iter((0..12).map(|number| format!("trader-{number}")));
    let is_done = AtomicBool::new(false);
    let traders = accounts.iter().enumerate().map(async |(number, account)| {
        let (own, next) = ([&app.first, &through_a_worker][number % 2].player(account), &accounts[(number + 1) % 12]);
        let mut rounds = 0;
        while !is_done.load(Relaxed) {
            rounds += 1;
            let earn = json!({"currency_id": "gold", "amount": 2, "request_id": format!("earn-{rounds}")});
            like!(insist(&own, "AdjustBalance", earn).await, {"allowed": true});
            like!(insist(&own, "TransferCurrency", gift(next, &format!("{account}-{rounds}"))).await, {"allowed": true});
        }
        rounds
    });
    let newcomer = citus::start_node(&[]).await;
    let rebalance = async {
        citus::add_worker(&citus.coordinator, &newcomer, "postgres").await;
        app.database.execute("select rebalance_table_shards(rebalance_strategy => 'by_shard_count')").await;
        let drain = "select citus_drain_node(nodename, nodeport) from pg_dist_node where groupid = 1";
        app.database.execute(drain).await;
        is_done.store(true, Relaxed);
    };
    let (rounds, ()) = tokio::join!(join_all(traders), rebalance);

    let holders = "select count(distinct nodename) from citus_shards where citus_table_type = 'schema'";
    assert_eq!(app.database.number(holders).await, 2);
    for (number, account) in accounts.iter().enumerate() {
        assert!(!citus.workers[0].holds(&app.database, account).await);
        assert_eq!(app.player(account).gold().await, rounds[number] + rounds[(number + 11) % 12], "{account}");
    }
    assert_eq!(app.feed("").await.entries.len() as i64, 2 + 3 * rounds.iter().sum::<i64>());
    app.audit().await.ok();
}
