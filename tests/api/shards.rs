//! What is particular to several shards. With `TEST_SHARDS`, all the other tests run on them too.

use futures_util::future::join_all;

use crate::support::*;

async fn app_on(shards: usize, settings: Settings<'_>) -> App {
    let database = Database::create().await;
    database.reshard(shards).await;
    App::on(database, "", settings).await
}

fn gift(from: &str, to: &str, amount: i64) -> Value {
    operation("transfer_currency", from, json!({"currency_id": "gold", "amount": amount, "recipient": player(to)}))
}

#[tokio::test]
async fn a_request_over_several_shards_is_whole_or_nothing_and_takes_effect_once() {
    let app = app_on(3, &[]).await;
    let [ada, bob, cy] = [0, 1, 2].map(|shard| account_in(shard, 3));
    app.player(&ada).earn(10).await;
    let relay = |last| json!({"request_id": "relay", "operations": [gift(&ada, &bob, 5), gift(&bob, &cy, last)]});
    like!(app.call("Execute", relay(6)).await, {"allowed": false});
    assert_eq!(app.database.total("select count(*) from journal").await, 1);

    // The last shard fails when the first two have been written.
    let refuse = "alter table journal add constraint refuse check (request_id <> 'relay')";
    app.database.in_shard_of(&cy, refuse).await;
    app.fails(Code::Internal, "Execute", relay(2)).await;
    assert_eq!(app.database.total("select count(*) from journal").await, 1);
    app.database.in_shard_of(&cy, "alter table journal drop constraint refuse").await;

    for replayed in [false, true] {
        like!(app.call("Execute", relay(2)).await, {"allowed": true, "replayed": replayed});
    }
    assert_eq!([app.player(&ada).gold().await, app.player(&bob).gold().await, app.player(&cy).gold().await], [5, 3, 2]);
    let fed = app.feed("").await;
    assert_eq!(fed.entries.len(), 4);
    assert!(fed.entries.iter().all(|entry| entry["shard"] == shard_of(&text(&entry["account_id"]), 3)));
    like!(app.call("ListFlows", json!({"split": "SPLIT_OPERATION"})).await, {"flows": [{"sources": 10, "sinks": 0}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn trades_in_opposite_directions_on_two_replicas_never_deadlock_and_a_preview_sees_each_whole() {
    let app = app_on(3, &NO_TIMEOUTS).await;
    let other = app.replica(&NO_TIMEOUTS).await;
    let accounts = [0, 1, 2].map(|shard| account_in(shard, 3));
    for account in &accounts {
        app.player(account).earn(1000).await;
    }
    let trades = (0..6).map(async |trader: usize| {
        let (from, to) = (&accounts[trader % 3], &accounts[(trader + 1 + trader / 3) % 3]);
        for _ in 0..20 {
            [&app.first, &other][trader % 2]
                .must("Execute", json!({"operations": [gift(from, to, 1 + trader as i64)]}))
                .await;
        }
    });
    let previews = async {
        let earn = |account: &String| operation("adjust_balance", account, json!({"currency_id": "gold", "amount": 1}));
        let request = json!({"validate_only": true, "operations": Value::from_iter(accounts.iter().map(earn))});
        for _ in 0..100 {
            let results = app.must("Execute", request.clone()).await["results"].take();
            assert_eq!(list(&results).iter().map(|it| int(&it["balances"][0]["amount"])).sum::<i64>(), 3003);
        }
    };
    tokio::join!(join_all(trades), previews);
    let deadlocks = "select deadlocks from pg_stat_database where datname = current_database()";
    assert_eq!(app.database.number(deadlocks).await, 0);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_replica_holds_no_more_connections_for_many_shards_and_upkeep_reaches_them_all() {
    const SHARDS: usize = 11;
    let app = app_on(SHARDS, &[("lanes", "1"), ("sweep_interval", "50ms")]).await;
    for shard in 0..SHARDS {
        let player = app.player(&account_in(shard, SHARDS));
        player.earn(1 + shard as i64).await;
        player
            .must("CreateItem", json!({"definition_id": "iron_sword", "count": 1, "expires_unix_millis": T0 + 1}))
            .await;
        player.gold().await;
    }
    app.set_clock(T0 + HOUR).await;
    until("all are swept", async || app.database.total("select count(*) from items").await == 0).await;
    app.database.counted().await;
    assert_eq!(app.feed("").await.entries.len(), 3 * SHARDS);
    let top = app.call("ListTopHolders", json!({"currency_id": "gold"})).await;
    assert_eq!(each(&top["holders"], "amount"), Value::from_iter((1..=SHARDS).rev()));
    // The operations page gives 3 for each lane, and 18.
    assert!(app.database.sessions("application_name like 'tallykeep%'").await <= 21);
}

#[tokio::test]
async fn the_audit_finds_half_of_a_trade_and_an_account_in_the_wrong_shard() {
    let app = app_on(2, &[]).await;
    let [ada, bob] = [0, 1].map(|shard| account_in(shard, 2));
    app.player(&ada).earn(10).await;
    app.must("Execute", json!({"operations": [gift(&ada, &bob, 4)]})).await;
    app.database.counted().await;
    app.audit().await.ok();

    // As if Bob's shard alone had been restored from an older backup.
    app.database.in_shard_of(&bob, "truncate accounts, tallies, journal, totals").await;
    says!(app.audit().await.error(), "1 finding", "\"gold\": 4 have left a shard for another, and 0 have arrived");
    app.database.in_shard_of(&bob, &format!("insert into accounts (account_id) values ('{ada}')")).await;
    says!(app.audit().await.error(), "it is in shard 1, which is not its own");
}
