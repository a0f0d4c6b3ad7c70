//! Large requests, catalogs and accounts work at the default settings, and hold up nobody else.

use crate::support::heavy;
use crate::support::*;

#[tokio::test]
async fn five_hundred_redemptions_on_a_full_bag_commit() {
    let app = App::with(heavy::SMELTING, &[]).await;
    let ada = app.player("ada");
    heavy::fill_bag(&ada, "ore", 19_980).await;
    let mut preview = heavy::smelting("ada");
    preview["validate_only"] = true.into();
    app.must("Execute", preview).await;
    like!(app.must("Execute", heavy::smelting("ada")).await["results"][499], {"items": [{"slot": 500}]});
    assert_eq!(list(&ada.pages("ListItems", json!({"definition_id": "ingot"}), "items").await).len(), 500);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_heavy_request_shares_no_batch_with_other_players() {
    let catalog = heavy::scrolls() + heavy::SMELTING;
    let app = App::without_citus(&catalog, &[&NO_TIMEOUTS[..], &[("lanes", "1")]].concat()).await;
    let scroll = heavy::inscribed_scroll(&app.player("ada"), 1).await;
    heavy::fill_bag(&app.player("ada"), "ore", 6000).await;
    // Ada's writes wait for this lock, as long as it takes.
    app.database
        .in_shard_of(
            "ada",
            "create function hold() returns trigger language plpgsql set lock_timeout = 0 as
                 'begin perform pg_advisory_xact_lock_shared(7); return new; end';
             create trigger hold before insert on journal for each row when (new.account_id = 'ada') execute function hold()",
        )
        .await;
    // The first is heavy as it stands, the second only by what it must load, and the third by what it writes.
    let small = json!({"player": player("ada"), "offer_id": "smelt", "quantity": 1});
    let wear = heavy::wearing("ada", &scroll, 100);
    for (rpc, request) in [("Execute", heavy::smelting("ada")), ("RedeemOffer", small), ("WearItems", wear)] {
        let (holder, client) = (app.database.execute("select pg_advisory_lock(7)").await, Client::clone(&app));
        let call = tokio::spawn(async move { client.must(rpc, request).await });
        until("it is being written", async || app.database.sessions("wait_event = 'advisory'").await == 1).await;
        let bystander = tokio::time::timeout(PATIENCE, app.player("bob").earn(1)).await;
        assert!(bystander.is_ok() && !call.is_finished());
        drop(holder);
        call.await.unwrap();
    }
}

#[tokio::test]
async fn a_publish_is_compared_once_and_sends_snapshots_only_to_those_it_concerns() {
    let settings = [("metrics_listen", "127.0.0.1:0"), ("heartbeat", "1h")];
    let app = App::with("limits.Runs.max_uses = 3\nitems.relic.durability.max = 7", &settings).await;
    app.player("0").grant("relic", 1).await;
    let mut watches = Vec::new();
    for number in 0..50 {
        let mut watch = app.watch("WatchPlayers", json!({"players": [player(&number.to_string())]})).await;
        watch.next().await;
        watches.push(watch);
    }
    app.edit("extra.toml", "max = 7", "max = 8");
    app.publish("extra.toml", "max_uses = 3", "max_uses = 4").await;
    like!(watches[0].next().await, {"snapshot": true, "catalog_version": 2});
    for watch in &mut watches[1..] {
        like!(watch.next().await, {"cause": "FRAME_CAUSE_CATALOG", "usages": [{"max_uses": 4}], "balances": []});
    }
    assert_eq!(app.metric("tallykeep_catalog_comparisons_total").await, 1.0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_replica_keeps_few_large_catalogs() {
    let app = App::with(&format!("limits.Runs.max_uses = 100\n{}", heavy::items(15_000)), &[]).await;
    let follower = app.replica(&[]).await;
    follower.player("ada").usage("Runs").await;
    let fresh = follower.kib("VmHWM");
    for version in 100..111 {
        app.publish("extra.toml", &format!("max_uses = {version}"), &format!("max_uses = {}", version + 1)).await;
        like!(follower.player("ada").usage("Runs").await, {"max_uses": version + 1});
    }
    assert!(follower.kib("VmRSS") <= 3 * fresh, "{fresh} KiB became {}", follower.kib("VmRSS"));
}

#[tokio::test]
async fn a_locked_account_with_much_that_is_due_keeps_nobody_elses_from_being_swept() {
    let app = App::with("", &[("sweep_interval", "50ms")]).await;
    let expiring = |count, at| json!({"definition_id": "copper_ring", "count": count, "expires_unix_millis": at});
    app.player("ada").must("ResizeContainer", json!({"capacity": 300})).await;
    app.player("ada").must("CreateItem", expiring(300, T0 + SECOND)).await;
    app.player("bob").must("CreateItem", expiring(1, T0 + MINUTE)).await;
    let holder = app.database.in_each_shard("begin; select from accounts where account_id = 'ada' for update").await;
    app.set_clock(T0 + HOUR).await;
    until("Bob's is swept", async || app.database.total("select count(*) from items").await == 300).await;
    drop(holder);
    until("Ada's are swept", async || app.database.total("select count(*) from items").await == 0).await;
}

#[tokio::test]
async fn a_long_export_opens_no_new_sessions() {
    let database = Database::create().await;
    let app = App::on(database.clone(), "", &[]).await;
    let ring = app.player("ada").grant("copper_ring", 1).await;
    heavy::lengthen_journal(&database, "ada", 5000).await;
    let proxy = Proxy::start(&database).await;
    let replica = Replica::serve(&proxy.url, &[]).await;
    assert_eq!(list(&replica.export("ada").await["transactions"]).len(), 5000);
    replica.player("ada").call("ListItemHistory", json!({"item_id": ring})).await;
    // All that a replica may hold, and those of its start.
    assert!(proxy.connections() <= 19 + 3, "{}", proxy.connections());
}

#[tokio::test]
async fn an_erasure_takes_effect_at_once_and_a_long_journal_goes_in_steps() {
    let app = App::start().await;
    let (ada, earn) = (app.player("ada"), json!({"currency_id": "gold", "amount": 1, "request_id": "first"}));
    ada.must("AdjustBalance", earn.clone()).await;
    heavy::lengthen_journal(&app.database, "ada", 9000).await;
    // While this is held, no purge can get past the first entry.
    let holder = app.database.in_each_shard("begin; select from journal where sequence = 1 for update").await;
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    assert_eq!(app.database.total("select count(*) from journal").await, 7001);
    like!(app.export("ada").await, {"erased": true, "transactions": [{"results": [{"operation": "erase_account"}]}]});
    ada.fails(Code::NotFound, "GetTransaction", json!({"request_id": "first"})).await;
    ada.refused("ACCOUNT_ERASED", "AdjustBalance", earn).await;
    app.audit().await.ok();
    drop(holder);
    let left = "select (select count(*) from journal) + (select count(*) from purges)";
    until("only the erasure's own entry is left", async || app.database.total(left).await == 1).await;
}

#[tokio::test]
async fn a_request_takes_its_turn_at_an_account_that_others_keep_busy() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(1).await;
    let holder = app.database.in_each_shard("begin; select from accounts where account_id = 'ada' for update").await;
    let _others = heavy::keep_busy(&app.database, "ada");
    let call = tokio::spawn(async move { ada.earn(1).await });
    let waiting = "application_name = 'tallykeep' and query like '%skip locked%' and query like '%wanted%'";
    let waited_twice = "application_name = 'tallykeep' and (query = 'rollback' or wait_event_type = 'Lock')";
    until("the call has timed out once", async || {
        app.database.sessions(waiting).await > 0 || app.database.sessions(waited_twice).await > 1
    })
    .await;
    drop(holder);
    call.await.unwrap();
}
