//! Retries, crashes, cut connections and cancelled calls.

use futures_util::future::join_all;

use crate::support::*;

/// When the replica is killed, for the call that this interrupts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kill {
    /// Postgres never gets the `COMMIT`.
    BeforeCommit,
    /// Postgres gets the `COMMIT` when the replica is already dead.
    WithCommitOnItsWay,
    /// Postgres has committed, and the replica never hears of it.
    AfterCommit,
}

fn create_sword(moment: Kill, number: i64) -> Value {
    let owner = player(&format!("{moment:?}-{}", number % 10));
    json!({"player": owner, "definition_id": "iron_sword", "count": 1, "request_id": format!("r{number}")})
}

#[tokio::test]
async fn after_kill_nine_every_acknowledged_write_is_there_and_every_retry_takes_effect_once() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let url = format!("{}&application_name=doomed", proxy.url);
    let mut replica = Replica::serve(&url, &[&NO_TIMEOUTS[..], &[("lanes", "1")]].concat()).await;
    for moment in [Kill::BeforeCommit, Kill::WithCommitOnItsWay, Kill::AfterCommit] {
        let count_swords = format!("select count(*) from items where account_id like '{moment:?}-%'");
        let client = Client::clone(&replica);
        let send = |number| {
            let client = client.clone();
            tokio::spawn(async move { client.attempt("CreateItem", create_sword(moment, number)).await })
        };

        // Calls 0 to 99 are acknowledged. Call 100 is held at its commit, and the rest wait behind it.
        let acknowledged =
            join_all((0..100).map(|number| client.must("CreateItem", create_sword(moment, number)))).await;
        let trap = if moment == Kill::AfterCommit { Trap::HoldAfter } else { Trap::HoldBefore };
        let sprung = proxy.trap("commit", trap);
        let interrupted = send(100);
        let held = sprung.await;
        let waiting: Vec<_> = (101..200).map(send).collect();
        // A read goes on meanwhile, which gives those calls time to arrive.
        client.player("anybody").gold().await;
        assert!(!interrupted.is_finished());
        replica.kill().await;

        assert!(interrupted.await.unwrap().is_err(), "{moment:?}: the call was not interrupted");
        for call in waiting {
            assert!(call.await.unwrap().is_err());
        }
        let stored_at_the_kill = if moment == Kill::AfterCommit { 101 } else { 100 };
        assert_eq!(app.database.total(&count_swords).await, stored_at_the_kill, "{moment:?}");
        if moment == Kill::WithCommitOnItsWay {
            drop(held);
        } else {
            held.cut();
        }
        let of_the_dead = "application_name = 'doomed'";
        until("its sessions have ended", async || app.database.sessions(of_the_dead).await == 0).await;
        let committed = moment != Kill::BeforeCommit;
        assert_eq!(app.database.total(&count_swords).await, if committed { 101 } else { 100 }, "{moment:?}");

        replica.restart().await;
        for (number, mut first_reply) in (0..).zip(acknowledged) {
            first_reply["replayed"] = true.into();
            assert_eq!(replica.must("CreateItem", create_sword(moment, number)).await, first_reply);
        }
        like!(replica.must("CreateItem", create_sword(moment, 100)).await, {"replayed": committed});
        for number in 101..200 {
            like!(replica.must("CreateItem", create_sword(moment, number)).await, {"replayed": false});
        }
        assert_eq!(app.database.total(&count_swords).await, 200, "{moment:?}");
    }
}

#[tokio::test]
async fn a_transfer_is_whole_on_another_replica_though_its_own_dies_at_once() {
    let mut app = App::start().await;
    let other = app.replica(&[]).await;
    app.player("a").must("AdjustBalance", json!({"currency_id": "gems", "amount": 5})).await;
    app.player("a")
        .must("TransferCurrency", json!({"currency_id": "gems", "amount": 5, "recipient": player("b")}))
        .await;
    app.first.kill().await;
    assert_eq!([other.player("a").balance("gems").await, other.player("b").balance("gems").await], [0, 5]);
}

#[tokio::test]
async fn a_connection_cut_around_commit_leaves_both_sides_or_neither() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let cut = Replica::serve(&proxy.url, &[]).await;
    let (undone, done) = ([100, 0], [40, 60]);
    for (trap, possible) in
        [(Trap::CutBefore, [undone, undone]), (Trap::CutDuring, [undone, done]), (Trap::CutAfter, [done, done])]
    {
        let (a, b) = (format!("a{trap:?}"), format!("b{trap:?}"));
        let balances = async || [app.player(&a).gold().await, app.player(&b).gold().await];
        let transfer = json!({"currency_id": "gold", "amount": 60, "recipient": player(&b), "request_id": "K"});
        app.player(&a).earn(100).await;
        let sprung = proxy.trap("commit", trap);
        says!(cut.player(&a).fails(Code::Unavailable, "TransferCurrency", transfer.clone()).await, "same request_id");
        sprung.await;
        let open = "application_name = 'tallykeep' and backend_xid is not null";
        until("the transaction has ended", async || app.database.sessions(open).await == 0).await;
        let before = balances().await;
        assert!(possible.contains(&before), "{trap:?} left {before:?}");
        like!(cut.player(&a).must("TransferCurrency", transfer).await, {"replayed": before == done});
        assert_eq!(balances().await, done);
    }
    assert_eq!(app.database.total("select count(*) from journal where request_id = 'K'").await, 6);
}

#[tokio::test]
async fn a_call_cancelled_during_begin_leaks_no_transaction() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let slow = Replica::serve(&proxy.url, &[("lanes", "1"), ("database_timeout", "10m")]).await;
    let (held, ada) = (proxy.trap("begin", Trap::HoldAfter), slow.player("ada"));
    let call = tokio::spawn(async move { ada.consume(APPLE, 1).await });
    let held = held.await;
    call.abort();
    assert!(call.await.unwrap_err().is_cancelled());
    let idle = "state = 'idle in transaction'";
    assert_eq!(app.database.sessions(idle).await, 1);
    drop(held);
    until("no transaction is open", async || app.database.sessions(idle).await == 0).await;
    like!(slow.player("bob").consume(APPLE, 7).await, {"allowed": true});
    assert_eq!(app.database.total("select used_count from usages where account_id = 'bob'").await, 7);
}

#[tokio::test]
async fn one_id_sent_many_times_at_once_takes_effect_once() {
    let app = App::start().await;
    let replicas = [&app.first, &app.replica(&[]).await];
    let create = json!({"definition_id": "iron_sword", "count": 1, "request_id": "once"});
    let replies =
        join_all((0..40).map(async |call| replicas[call % 2].player("ada").must("CreateItem", create.clone()).await))
            .await;
    assert_eq!(replies.iter().filter(|reply| reply["replayed"] == false).count(), 1);
    let items = app.player("ada").items().await;
    assert!(replies.iter().all(|reply| reply["items"] == items));
}

#[tokio::test]
async fn an_id_binds_to_its_content_and_a_refusal_is_not_remembered() {
    let app = App::start().await;
    let ada = app.player("ada");
    let spend = |amount: i64| json!({"currency_id": "gold", "amount": -amount, "request_id": "r"});
    ada.refused("INSUFFICIENT_BALANCE", "AdjustBalance", spend(5)).await;
    ada.earn(20).await;
    like!(ada.must("AdjustBalance", spend(5)).await, {"replayed": false});
    says!(ada.fails(Code::AlreadyExists, "AdjustBalance", spend(6)).await, "other content");
    assert_eq!(ada.gold().await, 15);
}

#[tokio::test]
async fn the_id_that_the_server_made_replays_even_after_the_limit_has_left_the_catalog() {
    let app = App::with("limits.Event = { max_uses = 1 }", &[]).await;
    let first = app.player("ada").consume("Event", 1).await;
    app.publish("extra.toml", "limits.Event = { max_uses = 1 }", "").await;
    let retry = json!({"action_tag": "Event", "amount": 1, "request_id": first["request_id"]});
    like!(app.player("ada").must("TryConsumeAction", retry).await, {"replayed": true, "usage": first["usage"]});
}

#[tokio::test]
async fn settling_returns_the_result_or_voids_the_id_for_good() {
    let app = App::start().await;
    let ada = app.player("ada");
    let gift = |id: &str| json!({"currency_id": "gold", "amount": 1, "recipient": player("bob"), "request_id": id});
    ada.earn(100).await;
    ada.must("TransferCurrency", gift("arrived")).await;
    let settled = app.player("bob").call("SettleRequest", json!({"request_id": "arrived"})).await;
    like!(settled, {"committed": true, "transaction": {"results": [{"balances": [{"amount": 99}, {"amount": 1}]}]}});
    for _ in 0..2 {
        like!(app.player("bob").call("SettleRequest", json!({"request_id": "late"})).await, {"committed": false});
    }
    ada.refused("REQUEST_VOIDED", "TransferCurrency", gift("late")).await;

    let other = app.replica(&[]).await;
    for id in (0..40).map(|number| format!("race{number}")) {
        let bob = other.player("bob");
        let (write, settled) =
            tokio::join!(ada.call("TransferCurrency", gift(&id)), bob.call("SettleRequest", json!({"request_id": id})));
        assert_eq!(write["allowed"], settled["committed"]);
    }
}

#[tokio::test]
async fn a_row_that_cannot_be_read_fails_only_its_own_callers() {
    let app = App::with("", &[("lanes", "1"), ("remembered_mib", "0")]).await;
    let sword = app.player("bad").grant("iron_sword", 1).await;
    app.database.in_each_shard(r#"update items set pieces = '{"durability": "secret"}'"#).await;
    let wear = json!({"wear": [{"item_id": sword, "amount": 1}]});
    let calls = (0..60).map(async |call| match call % 6 {
        0 => assert!(!app.player("bad").fails(Code::Internal, "WearItems", wear.clone()).await.contains("secret")),
        _ => like!(app.player("ada").consume(MARKET, 1).await, {"allowed": true}),
    });
    join_all(calls).await;
    assert_eq!(app.player("ada").used(MARKET).await, 50);
}
