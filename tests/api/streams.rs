//! Watches: snapshots, deltas, resuming, and the ways in which a notification can be missed.

use crate::support::*;

#[tokio::test]
async fn a_watch_sends_a_snapshot_and_then_the_deltas_of_another_replica() {
    let app = App::start().await;
    let other = app.replica(&[]).await;
    app.player("ada").consume(APPLE, 2).await;
    let mut watch = app.player("ada").watch("WatchUsage", json!({})).await;
    let snapshot = watch.next().await;
    like!(snapshot, {"snapshot": true, "more": false, "sequence": 1, "cause": "FRAME_CAUSE_SNAPSHOT"});
    assert_eq!(snapshot["usages"], app.player("ada").pages("ListUsage", json!({}), "usages").await);
    other.player("ada").must("TryConsumeAction", json!({"action_tag": APPLE, "amount": 1, "request_id": "r"})).await;
    like!(watch.next().await, {
        "snapshot": false, "sequence": 2, "cause": "FRAME_CAUSE_TRANSACTION", "request_id": "r",
        "operations": ["try_consume_action"], "server_time_unix_millis": T0, "usages": [{"used_count": 3}],
    });
}

#[tokio::test]
async fn a_character_sees_itself_and_the_account_scope_alone() {
    let app = App::start().await;
    let mut watch = app.player("ada").watch("WatchUsage", json!({})).await;
    watch.next().await;
    app.player("ada/mage").consume(APPLE, 1).await;
    app.player("ada").grant("arrow", 1).await;
    app.player("bob").consume(RAID, 1).await;
    app.player("ada/mage").consume(RAID, 2).await;
    like!(watch.next().await, {"sequence": 3, "usages": [{"action_tag": RAID, "used_count": 2}]});
}

#[tokio::test]
async fn a_cursor_resumes_on_any_replica_and_one_that_cannot_be_honoured_gets_a_snapshot() {
    let app = App::start().await;
    let ada = app.player("ada");
    let cursor = ada.call("WatchUsage", json!({})).await["cursor"].take();
    for _ in 0..300 {
        ada.consume(MARKET, 1).await;
    }
    let other = app.replica(&[]).await;
    let mut resumed = other.player("ada").watch("WatchUsage", json!({"cursor": cursor})).await;
    for sequence in 1..=300 {
        like!(resumed.next().await, {"snapshot": false, "sequence": sequence});
    }
    like!(ada.call("WatchUsage", json!({"cursor": "not a cursor"})).await, {"snapshot": true, "sequence": 300});
    like!(ada.call("WatchInventory", json!({"cursor": cursor})).await, {"snapshot": true});
    like!(app.player("bob").call("WatchUsage", json!({"cursor": cursor})).await, {"snapshot": true});
}

#[tokio::test]
async fn a_rollover_refreshes_a_used_limit_whether_or_not_the_watcher_was_connected() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.consume(APPLE, 10).await;
    let mut watch = ada.watch("WatchUsage", json!({})).await;
    let cursor = watch.next().await["cursor"].take();
    app.set_clock(T0 + DAY).await;
    for frame in [watch.next().await, ada.call("WatchUsage", json!({"cursor": cursor})).await] {
        like!(frame, {"cause": "FRAME_CAUSE_CLOCK", "usages": [{"action_tag": APPLE, "remaining": 10}]});
    }
}

#[tokio::test]
async fn an_idle_stream_gets_heartbeats_that_can_be_resumed_from() {
    let app = App::with("", &[("heartbeat", "50ms")]).await;
    let ada = app.player("ada");
    let mut watch = ada.watch("WatchUsage", json!({})).await;
    watch.next().await;
    let heartbeat = watch.next().await;
    like!(heartbeat, {"cause": "FRAME_CAUSE_HEARTBEAT", "usages": []});
    ada.consume(APPLE, 1).await;
    like!(ada.call("WatchUsage", json!({"cursor": heartbeat["cursor"]})).await, {"snapshot": false, "sequence": 1});
}

#[tokio::test]
async fn an_inventory_watch_sends_what_changed_and_why_an_item_left() {
    let app = App::start().await;
    let ada = app.player("ada");
    let (sword, apple) = (ada.grant("iron_sword", 1).await, ada.grant("apple", 3).await);
    let mut watch = ada.watch("WatchInventory", json!({})).await;
    like!(watch.next().await, {"items": [{}, {}], "balances": [{}, {}, {}], "containers": [{}, {}, {}, {}]});
    ada.must("SellItem", json!({"item_id": sword, "count": 1, "vendor_id": "james"})).await;
    like!(watch.next().await, {
        "items": [], "balances": [{"currency_id": "gold", "amount": 50}],
        "removed_items": [{"item_id": sword, "cause": "ITEM_CAUSE_SOLD"}],
    });
    app.set_clock(T0 + HOUR).await;
    like!(watch.next().await, {"operations": ["sweep"], "removed_items": [{"item_id": apple, "cause": "ITEM_CAUSE_EXPIRED"}]});
}

#[tokio::test]
async fn two_sweepers_remove_each_expired_item_once() {
    let app = App::with("", &[("sweep_interval", "10ms")]).await;
    let _other = app.replica(&[("sweep_interval", "10ms")]).await;
    for account in 0..30 {
        app.player(&format!("a{account}")).grant("apple", 1).await;
    }
    app.set_clock(T0 + HOUR).await;
    until("all are swept", async || app.database.total("select count(*) from items").await == 0).await;
    assert_eq!(app.database.total("select count(*) from journal").await, 60);
}

#[tokio::test]
async fn a_large_change_is_cut_into_frames_of_which_the_last_has_the_cursor() {
    let app = App::start().await;
    let ada = app.player("ada");
    let mut live = ada.watch("WatchInventory", json!({})).await;
    let mut mirror = Mirror::default();
    mirror.fold(&live.next().await);
    ada.must("ResizeContainer", json!({"capacity": 2000})).await;
    mirror.fold(&live.next().await);
    ada.grant("iron_sword", 2000).await;
    let listed = Mirror::listed(&ada, &["items", "balances", "containers"]).await;
    for (mut watch, mut mirror) in [(live, mirror), (ada.watch("WatchInventory", json!({})).await, Mirror::default())] {
        for count in 1.. {
            let frame = watch.next().await;
            mirror.fold(&frame);
            assert_eq!(frame["cursor"] == "", frame["more"] == true);
            if frame["more"] == false {
                assert!(count > 1);
                break;
            }
        }
        assert_eq!(mirror.difference(&listed), None);
    }
}

#[tokio::test]
async fn one_stream_follows_a_thousand_players_and_resumes() {
    let app = App::start().await;
    let players: Vec<_> = (0..1000).map(|number| player(&format!("p{number}"))).collect();
    let mut watch = app.watch("WatchPlayers", json!({"players": players})).await;
    let (mut accounts, mut cursor) = (std::collections::BTreeSet::new(), Value::Null);
    for _ in 0..1000 {
        let mut frame = watch.next().await;
        like!(frame, {"snapshot": true});
        accounts.insert(text(&frame["account_id"]));
        cursor = frame["cursor"].take();
    }
    assert_eq!(accounts.len(), 1000);
    app.player("p777").must("RedeemOffer", json!({"offer_id": "welcome_gift", "quantity": 1})).await;
    for frame in [watch.next().await, app.call("WatchPlayers", json!({"players": players, "cursor": cursor})).await] {
        like!(frame, {"account_id": "p777", "snapshot": false, "usages": [{}], "items": [{}], "balances": [{}, {}]});
    }
}

#[tokio::test]
async fn a_write_that_commits_after_a_later_one_is_not_skipped() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let slow = Replica::serve(&proxy.url, &[("database_timeout", "60s")]).await;
    let mut watch = app.watch("WatchPlayers", json!({"players": [player("ada"), player("bob")]})).await;
    let mut mirror = Mirror::default();
    mirror.fold(&watch.next().await);
    mirror.fold(&watch.next().await);
    let mut expect = async |account: &str, sequence: i64| {
        let frame = watch.next().await;
        like!(frame, {"account_id": account, "sequence": sequence});
        mirror.fold(&frame);
    };

    let (held, ada) = (proxy.trap("commit", Trap::HoldBefore), slow.player("ada"));
    let first = tokio::spawn(async move { ada.consume(APPLE, 1).await });
    let held = held.await;
    app.player("bob").consume(APPLE, 1).await;
    expect("bob", 1).await;
    let ada = app.player("ada");
    let second = tokio::spawn(async move { ada.consume(APPLE, 1).await });
    drop(held);
    expect("ada", 1).await;
    expect("ada", 2).await;
    like!(json!([first.await.unwrap(), second.await.unwrap()]), [{"sequence": 1}, {"sequence": 2}]);

    let mut fresh = Mirror::default();
    for name in ["ada", "bob"] {
        fresh.fold(&app.call("WatchPlayers", json!({"players": [player(name)]})).await);
    }
    assert_eq!(mirror.difference(&fresh), None);
}

#[tokio::test]
async fn deltas_arrive_though_the_listener_is_dropped_and_every_hint_is_lost() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let deaf = Replica::serve(&proxy.url, &[]).await;
    for _ in 0..5 {
        app.player("ada").consume(APPLE, 1).await;
    }
    let mut watch = deaf.player("ada").watch("WatchUsage", json!({})).await;
    like!(watch.next().await, {"sequence": 5});
    let listeners = "application_name = 'tallykeep listener'";
    until("both listen", async || app.database.sessions(listeners).await == 2).await;
    proxy.lose_hints(true);
    app.database
        .sessions(&format!("case when {listeners} and datname = current_database() then pg_terminate_backend(pid) end"))
        .await;
    for _ in 0..3 {
        app.player("ada").consume(APPLE, 1).await;
    }
    for sequence in 6..=8 {
        like!(watch.next().await, {"sequence": sequence, "snapshot": false});
    }
}

#[tokio::test]
async fn a_clock_that_steps_back_over_a_rollover_brings_the_count_back_to_watchers() {
    let (app, midnight) = (App::start().await, T0 + 12 * HOUR);
    let ada = app.player("ada");
    ada.consume(APPLE, 3).await;
    let mut watch = ada.watch("WatchUsage", json!({})).await;
    watch.next().await;
    app.set_clock(midnight).await;
    let rolled = watch.next().await;
    like!(rolled, {"usages": [{"used_count": 0}]});
    app.set_clock(midnight - 1).await;
    like!(watch.next().await, {"cause": "FRAME_CAUSE_CLOCK", "usages": [{"used_count": 3}]});

    // So too for one who resumes, with another limit's write in between.
    ada.consume(MARKET, 1).await;
    let mut resumed = ada.watch("WatchUsage", json!({"cursor": rolled["cursor"]})).await;
    like!(resumed.next().await, {"usages": [{"action_tag": MARKET}]});
    like!(resumed.next().await, {"cause": "FRAME_CAUSE_CLOCK", "usages": [{"used_count": 3}]});
}

#[tokio::test]
async fn a_resumed_watch_that_asks_for_it_gets_one_heartbeat_as_soon_as_it_has_caught_up() {
    let app = App::with("", &[("heartbeat", "10m")]).await;
    let ada = app.player("ada");
    let cursor = ada.call("WatchUsage", json!({})).await["cursor"].take();
    ada.consume(APPLE, 1).await;
    let mut frames = ada.header("tallykeep-heartbeat", "at-once").watch("WatchUsage", json!({"cursor": cursor})).await;
    like!(frames.next().await, {"cause": "FRAME_CAUSE_TRANSACTION", "sequence": 1});
    like!(frames.next().await, {"cause": "FRAME_CAUSE_HEARTBEAT", "server_time_unix_millis": T0});
    ada.consume(APPLE, 1).await;
    like!(frames.next().await, {"cause": "FRAME_CAUSE_TRANSACTION", "sequence": 2});
}
