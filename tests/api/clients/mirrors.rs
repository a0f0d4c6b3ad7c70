//! A mirror equals a fresh listing, whatever happens to its connection and its server.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rand::prelude::*;

use super::driver::{Driver, Setup, Update};
use super::wire::{Loss, Wire};
use super::{earn, marked};
use crate::access::{ADMIN, SERVER, guarded, token};
use crate::support::*;

const LISTS: [&str; 6] = ["usages", "items", "balances", "containers", "pity", "mail"];
const ENERGY: &str = "Energy.Life";

async fn start(app: &App, setup: Setup) -> (Wire, Driver) {
    let wire = Wire::to(app).await;
    let driver = Driver::connect(&[&wire.url], setup).await;
    driver.mirror("ada").await;
    (wire, driver)
}

fn rows_of(frame: &Value) -> Mirror {
    let mut rows = Mirror::default();
    rows.fold(frame);
    rows
}

/// What a game knows that listens only to the callbacks. Each must tell of a change, from what the last one left.
fn told_by(updates: &[Update]) -> Mirror {
    let mut told = Mirror::default();
    for Update { before, after } in updates {
        for name in LISTS {
            assert!(list(&before[name]).iter().all(|row| !list(&after[name]).contains(row)), "{before} is as {after}");
        }
        for (key, row) in rows_of(before).held {
            assert_eq!(told.held.remove(&key), Some(row));
        }
        for (key, row) in rows_of(after).held {
            assert_eq!(told.held.insert(key, row), None);
        }
    }
    told
}

async fn until_status(driver: &Driver, status: &str) {
    until(&format!("the mirror is {status}"), async || {
        driver.heard(|heard| heard.statuses.last().is_some_and(|last| last.starts_with(status)))
    })
    .await;
}

/// Waits until the mirror is live, and both it and its callbacks say what a listing does.
async fn until_equal(driver: &Driver, player: &Client) {
    let listed = Mirror::listed(player, &LISTS).await;
    let mut difference = None;
    let waiting = async {
        loop {
            let told = told_by(&driver.heard(|heard| heard.updates.clone()));
            difference = rows_of(&driver.state().await).difference(&listed).or(told.difference(&listed));
            if difference.is_none() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "{difference:?}");
    until_status(driver, "live").await;
}

fn causes(driver: &Driver) -> Vec<String> {
    driver.heard(|heard| heard.updates.iter().map(|it| text(&it.after["cause"]).replace("FRAME_CAUSE_", "")).collect())
}

#[tokio::test]
async fn a_mirror_follows_every_kind_of_change() {
    let app = App::with(
        "loot.chest.entries = [{ weight = 999999999 }, { weight = 1, grants = { apple = 1 }, certain_by = 2 }]",
        &[],
    )
    .await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    ada.earn(500).await;
    let (_wire, driver) = start(&app, Setup::default()).await;
    until_equal(&driver, &ada).await;

    let purchase = json!({"offer_id": "james_apple", "quantity": 2, "request_id": "apples"});
    let apples = text(&ada.must("RedeemOffer", purchase).await["items"][0]["item_id"]);
    until_equal(&driver, &ada).await;
    let Update { before, after } = driver.heard(|heard| heard.updates[1].clone());
    like!(before, {"balances": [{"amount": 500}], "usages": [{"remaining": 10}], "items": []});
    like!(after, {"request_id": "apples", "operations": ["redeem_offer"], "balances": [{"amount": 490}], "items": [{"count": 2}]});
    like!(driver.find(&apples).await, {"count": 2, "balance": -1});

    app.player("ada/mage").must("RedeemOffer", json!({"offer_id": "welcome_gift", "quantity": 1})).await;
    ada.must("DestroyItem", json!({"item_id": apples, "count": 2})).await;
    ada.must("ResizeContainer", json!({"capacity": 120})).await;
    ada.must("DrawLoot", json!({"loot_id": "chest", "times": 1})).await;
    let letter = bob.send("ada", json!({"item_ids": [bob.grant("iron_sword", 1).await]})).await;
    let broadcast = app.must("Broadcast", json!({"grants": gold(5)})).await;
    until_equal(&driver, &ada).await;
    like!(driver.state().await, {"pity": [{"misses": 1}], "mail": [{}, {}], "items": []});
    like!(driver.find("gold").await, {"balance": 490});
    like!(driver.find("gems").await, {"balance": 10});

    ada.must("DrawLoot", json!({"loot_id": "chest", "times": 1})).await;
    ada.must("ClaimMail", letter).await;
    app.call("CancelBroadcast", json!({"mail_id": broadcast["mail_id"]})).await;
    until_equal(&driver, &ada).await;
    like!(driver.state().await, {"pity": [], "mail": [], "items": [{}, {}]});

    app.set_clock(T0 + DAY).await;
    app.publish("limits.toml", "max_uses = 20", "max_uses = 21").await;
    until_equal(&driver, &ada).await;
    like!(driver.state().await, {"catalog_version": 2});
    driver.end().await;
}

#[tokio::test]
async fn an_accounts_mirror_keeps_its_characters_apart() {
    let app = App::start().await;
    let driver = Driver::connect(&[&app.address], Setup::default()).await;
    driver.mirror("ada/").await;
    for (name, amount) in [("ada/mage", 1), ("ada/rogue", 2)] {
        app.player(name).earn(amount).await;
        app.player(name).consume(APPLE, amount).await;
    }
    until_equal(&driver, &app.player("ada/")).await;
    like!(driver.find("gold").await, {"balance": -1});
    driver.end().await;
}

#[tokio::test]
async fn many_mirrors_get_more_connections_so_that_they_leave_room_for_calls() {
    let app = App::with("", &NO_TIMEOUTS).await;
    let (wire, driver) = start(&app, Setup::default()).await;
    futures_util::future::join_all((0..128).map(async |index| driver.add_mirror(&index.to_string()).await)).await;
    until("all are live", async || driver.heard(|heard| heard.statuses == ["live NONE"; 129])).await;
    like!(driver.execute(earn(1)).await, {"outcome": "applied"});
    assert_eq!(wire.connections(), 3);
    driver.end().await;
}

#[tokio::test]
async fn after_a_cut_a_mirror_resumes_with_what_it_missed() {
    // No heartbeat comes but the one that the mirror asks for.
    let app = App::with("", &[("heartbeat", "10m")]).await;
    let (ada, (wire, driver)) = (app.player("ada"), start(&app, Setup::default()).await);
    ada.earn(1).await;
    until_equal(&driver, &ada).await;
    let updates_before = causes(&driver).len();

    for missed in [0, 3] {
        wire.unplug();
        until_status(&driver, "reconnecting NO_ANSWER").await;
        like!(driver.find("gold").await, {"balance": 1});
        for _ in 0..missed {
            ada.earn(10).await;
        }
        wire.plug_into(&app);
        until_equal(&driver, &ada).await;
    }
    assert_eq!(causes(&driver)[updates_before..], ["TRANSACTION"; 3]);
    driver.end().await;
}

#[tokio::test]
async fn no_part_of_a_large_update_shows_before_all_of_it_has_come() {
    let app = App::start().await;
    let (ada, (wire, driver)) = (app.player("ada"), start(&app, Setup::default()).await);
    ada.must("ResizeContainer", json!({"capacity": 1000})).await;
    until_equal(&driver, &ada).await;
    let updates_before = causes(&driver).len();

    // That is past the first frame, and short of the last.
    wire.cut_after(70_000);
    ada.grant("iron_sword", 600).await;
    until_equal(&driver, &ada).await;
    driver.heard(|heard| {
        assert!(heard.statuses.iter().any(|status| status.starts_with("reconnecting")));
        assert_eq!(
            Vec::from_iter(heard.updates[updates_before..].iter().map(|it| list(&it.after["items"]).len())),
            [600]
        );
    });
    driver.end().await;
}

#[tokio::test]
async fn a_stream_that_misses_its_heartbeats_is_opened_again() {
    // The replica answers pings, so only the missing heartbeats can tell.
    let app = App::with("", &[("heartbeat", "10m")]).await;
    let setup =
        Setup { heartbeat: Duration::from_millis(100), attempt_timeout: Duration::from_secs(1), ..Setup::default() };
    let (_wire, driver) = start(&app, setup).await;
    let is_round = |statuses: &[String]| statuses == ["live NONE", "reconnecting NO_ANSWER", "live NONE"];
    until("it has reconnected", async || driver.heard(|heard| heard.statuses.windows(3).any(is_round))).await;
    driver.end().await;
}

#[tokio::test]
async fn through_cuts_lost_replies_and_restarts_each_write_takes_effect_once_and_the_mirror_agrees() {
    let mut app = App::start().await;
    let mut second = app.replica(&[]).await;
    let wires = [Wire::to(&app).await, Wire::to(&second).await];
    let driver = Driver::connect(&wires.each_ref().map(|wire| wire.url.as_str()), Setup::default()).await;
    driver.mirror("ada").await;
    let reward = marked([
        operation("adjust_balance", "ada", json!({"currency_id": "gold", "amount": 5})),
        operation("redeem_offer", "ada", json!({"offer_id": "market_arrow", "quantity": 1})),
    ]);

    let (mut dice, mut replayed) = (StdRng::seed_from_u64(1), 0);
    for round in 0..8 {
        wires.iter().for_each(|wire| wire.lose(if round % 2 == 0 { Loss::Reply } else { Loss::Request }, 1));
        let mut writes = FuturesUnordered::from_iter((0..20).map(|_| driver.execute(reward.clone())));
        let fault_at = dice.random_range(0..10);
        for index in 0..20 {
            if index == fault_at && round % 4 == 3 {
                app.first.kill().await;
                assert!(second.stop().await);
                tokio::join!(app.first.restart(), second.restart());
                wires[0].plug_into(&app);
                wires[1].plug_into(&second);
            } else if index == fault_at {
                wires.iter().for_each(Wire::cut);
            }
            let written = writes.next().await.unwrap();
            like!(written, {"outcome": "applied"});
            replayed += usize::from(written["reply"]["replayed"] == true);
        }
    }
    let ada = app.player("ada");
    assert!(replayed > 0);
    assert_eq!((ada.gold().await, ada.used(MARKET).await), (160, 160));
    until_equal(&driver, &ada).await;
    app.audit().await.ok();
    driver.end().await;
}

#[tokio::test]
async fn after_a_restore_a_mirror_goes_back_with_the_database_and_a_waiting_write_takes_effect_once() {
    let cluster = Cluster::start(&[]);
    let mut app = App::on(cluster.database(), "", &[]).await;
    let (wire, driver) = start(&app, Setup::default()).await;
    driver.execute(earn(1)).await;
    let backup = cluster.back_up(false);
    app.player("ada").grant("iron_sword", 1).await;
    driver.execute(earn(10)).await;
    until_equal(&driver, &app.player("ada")).await;

    app.first.kill().await;
    let waiting = driver.execute(earn(100));
    let restored = Cluster::start_in(backup, &[]);
    let replica = Replica::serve(&restored.database().url, &[]).await;
    // The new history grows past the old, so that the sequence alone does not give the restore away.
    for _ in 0..3 {
        replica.player("ada").consume(APPLE, 1).await;
    }
    wire.lose(Loss::Reply, 1);
    wire.plug_into(&replica);
    like!(waiting.await, {"outcome": "applied"});
    until_equal(&driver, &replica.player("ada")).await;
    like!(driver.state().await, {"items": [], "sequence": 5});
    like!(driver.find("gold").await, {"balance": 101});
    driver.end().await;
}

#[tokio::test]
async fn a_mirror_gets_a_new_token_when_its_own_expires_or_is_turned_down() {
    let app = guarded(&[]).await;
    let (ada, (_wire, driver)) =
        (app.key(ADMIN).player("ada"), start(&app, Setup { asks_for_tokens: true, ..Setup::default() }).await);
    driver.give_token(1, "").await;
    until_status(&driver, "reconnecting NO_TOKEN").await;
    driver.give_token(2, "from.another.server").await;
    driver.give_token(3, &token(&app, "ada", 2).await).await;
    until_status(&driver, "reconnecting TOKEN_EXPIRED").await;
    ada.earn(5).await;
    driver.give_token(4, &token(&app, "ada", 600).await).await;
    until_equal(&driver, &app.key(&token(&app, "ada", 600).await).player("ada")).await;

    // Calls share it.
    like!(driver.execute(earn(1)).await, {"outcome": "not_applied", "reason": "NOT_GRANTED"});
    assert_eq!(driver.heard(|heard| heard.token_requests), 4);
    driver.end().await;
}

#[tokio::test]
async fn a_mirror_stops_at_what_no_retry_would_mend() {
    let app = guarded(&[]).await;
    let (wire, driver) = start(&app, Setup { asks_for_tokens: true, ..Setup::default() }).await;
    driver.give_token(1, "wrong").await;
    driver.give_token(2, "wrong-again").await;
    until_status(&driver, "failed BAD_CREDENTIALS").await;

    driver.mirror("ada").await;
    driver.give_token(3, &token(&app, "bob", 600).await).await;
    until_status(&driver, "failed NOT_GRANTED").await;
    driver.end().await;

    let driver = Driver::connect(&[&wire.url], Setup { key: SERVER, ..Setup::default() }).await;
    driver.mirror("/nobody").await;
    until_status(&driver, "failed INVALID_FIELD").await;
    driver.end().await;
}

async fn assert_limit_agrees(driver: &Driver, ada: &Client, tag: &str, amount: i64) {
    let told = ada.call("CanUseAction", json!({"action_tag": tag, "amount": amount})).await;
    let usage = &told["usage"];
    like!(driver.limit(&tag.to_uppercase(), amount).await, {
        "can_use": told["allowed"], "remaining_after": told["remaining_after"],
        "remaining_now": usage["remaining"], "remaining": usage["remaining"], "max_uses": usage["max_uses"],
        "next_reset_unix_seconds": usage["next_reset_unix_seconds"], "display_text": usage["display_text"],
    });
}

#[tokio::test]
async fn limits_and_countdowns_go_by_the_servers_clock() {
    let app =
        App::with("limits.Later = { max_uses = 3, opens = 2030-01-01T00:00:00Z }", &[("heartbeat", "100ms")]).await;
    let (ada, (wire, driver)) = (app.player("ada"), start(&app, Setup::default()).await);
    ada.consume(APPLE, 4).await;
    ada.consume(ENERGY, 23).await;
    ada.must("UseItem", json!({"item_id": ada.grant("hearthstone", 1).await})).await;
    until_equal(&driver, &ada).await;
    for (tag, amount) in [(APPLE, 6), (APPLE, 7), (RAID, 1), ("ActionLimit.Gift.Welcome", 1), ("Later", 1)] {
        assert_limit_agrees(&driver, &ada, tag, amount).await;
    }
    like!(driver.limit("Unknown", 1).await, {"can_use": false, "remaining": null});
    like!(driver.limit(APPLE, 0).await, {"can_use": false});

    // The mirror's clock runs on between the heartbeats of the frozen one.
    let is_about = |millis: &Value, expected: i64| (expected - MINUTE..=expected).contains(&int(millis));
    let reset_millis = int(&ada.usage(APPLE).await["next_reset_unix_seconds"]) * SECOND;
    assert!(is_about(&driver.limit(APPLE, 1).await["millis_to_reset"], reset_millis - T0));
    assert!(is_about(&driver.find("hearthstone").await["cooldown_millis"], 10 * MINUTE));

    // No frame tells of a single refill.
    for minutes in [5, 10, 35, 45, 50] {
        let now = T0 + minutes * MINUTE;
        app.set_clock(now).await;
        until("the time has come", async || int(&driver.state().await["server_time_unix_millis"]) >= now).await;
        assert_limit_agrees(&driver, &ada, ENERGY, 90).await;
        assert!(list(&driver.state().await["usages"]).contains(&ada.usage(ENERGY).await));
    }
    like!(driver.find("hearthstone").await, {"cooldown_millis": 0});

    // Nor of the end of a window in which nothing was used.
    app.set_clock(T0 + 8 * DAY).await;
    until_equal(&driver, &ada).await;
    like!(driver.limit(RAID, 1).await, {"can_use": true, "next_reset_unix_seconds": 0});

    wire.unplug();
    until_status(&driver, "reconnecting").await;
    let cut_at = int(&driver.state().await["server_time_unix_millis"]);
    until("its clock has run on", async || int(&driver.state().await["server_time_unix_millis"]) > cut_at).await;
    driver.end().await;
}
