//! A replica writes from what it remembers, in one round trip, and no caller can tell when that is out of date.

use std::ops::Deref;

use crate::mail::NO_SWEEPER;
use crate::support::*;

/// A replica that gets no hints, so that only its write can notice what has changed.
struct Rememberer {
    replica: Replica,
    proxy: Proxy,
}

impl Rememberer {
    async fn start(app: &App, settings: Settings<'_>) -> Self {
        let proxy = Proxy::start(&app.database).await;
        proxy.lose_hints(true);
        let usual = [("lanes", "1"), ("metrics_listen", "127.0.0.1:0")];
        Self { replica: Replica::serve(&proxy.url, &[&usual, settings].concat()).await, proxy }
    }

    /// Writes to the account until that comes from memory, with the lane over any earlier conflict.
    async fn remembering(&self, name: &str) -> Client {
        let (player, before) = (self.player(name), self.batches_by("memory").await);
        until("the account is remembered", async || {
            player.consume(MARKET, 1).await;
            self.batches_by("memory").await > before
        })
        .await;
        player
    }
}

impl Deref for Rememberer {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        &self.replica
    }
}

fn spend(gold: i64, request_id: &str) -> Value {
    json!({"currency_id": "gold", "amount": -gold, "request_id": request_id})
}

#[tokio::test]
async fn a_write_or_a_refusal_takes_one_round_trip_and_two_with_no_memory() {
    // On Citus a write takes five.
    let app = App::without_citus("", &[]).await;
    for (mebibytes, round_trips) in [("1", 1), ("0", 2)] {
        let rememberer = Rememberer::start(&app, &[("remembered_mib", mebibytes)]).await;
        let ada = rememberer.player(&format!("ada-{mebibytes}"));
        ada.earn(1000).await;
        let buy_and_be_refused = async || {
            ada.must("RedeemOffer", json!({"offer_id": "market_arrow", "quantity": 1})).await;
            ada.refused("INSUFFICIENT_BALANCE", "AdjustBalance", spend(5000, "")).await;
        };
        for _ in 0..3 {
            buy_and_be_refused().await;
        }
        let before = rememberer.proxy.lane_round_trips();
        buy_and_be_refused().await;
        assert_eq!(rememberer.proxy.lane_round_trips() - before, 2 * round_trips, "with {mebibytes} MiB");
    }
}

#[tokio::test]
async fn another_replicas_write_or_erasure_is_never_missed() {
    let app = App::start().await;
    let rememberer = Rememberer::start(&app, &[]).await;
    rememberer.player("ada").earn(10).await;

    let ada = rememberer.remembering("ada").await;
    app.player("ada").must("AdjustBalance", spend(10, "")).await;
    ada.refused("INSUFFICIENT_BALANCE", "AdjustBalance", spend(10, "")).await;

    rememberer.remembering("ada").await;
    app.player("ada").earn(7).await;
    like!(ada.must("AdjustBalance", spend(7, "")).await, {"balance": {"amount": 0}});

    rememberer.remembering("ada").await;
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    ada.refused("ACCOUNT_ERASED", "AdjustBalance", spend(1, "")).await;
    assert_eq!(rememberer.metric("tallykeep_conflicts_total").await, 3.0);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_publish_a_step_of_the_clock_and_a_broadcast_count_at_once() {
    let app = App::with("limits.Daily = { max_uses = 1, reset = 'daily' }", &[]).await;
    let rememberer = Rememberer::start(&app, &[]).await;
    rememberer.player("ada").consume("Daily", 1).await;

    let ada = rememberer.remembering("ada").await;
    app.publish("extra.toml", "max_uses = 1", "max_uses = 2").await;
    like!(ada.consume("Daily", 1).await, {"allowed": true, "usage": {"remaining": 0}});

    rememberer.remembering("ada").await;
    app.set_clock(T0 + DAY).await;
    like!(ada.consume("Daily", 1).await, {"allowed": true, "usage": {"remaining": 1}});

    rememberer.remembering("ada").await;
    let broadcast = json!({"mail_id": app.must("Broadcast", json!({"grants": gold(5)})).await["mail_id"]});
    ada.must("ReadMail", broadcast.clone()).await;
    app.call("CancelBroadcast", broadcast.clone()).await;
    ada.refused("MAIL_NOT_HELD", "ClaimMail", broadcast).await;
}

#[tokio::test]
async fn a_remembered_item_expires_with_no_write_between() {
    let app = App::with("", NO_SWEEPER).await;
    let rememberer = Rememberer::start(&app, NO_SWEEPER).await;
    let ada = rememberer.player("ada");
    let apple = ada.grant("apple", 1).await;
    ada.grant("copper_ring", 99).await;
    let sword = json!({"definition_id": "iron_sword", "count": 1});
    ada.refused("CONTAINER_FULL", "CreateItem", sword.clone()).await;

    app.set_clock(T0 + DAY).await;
    // Another account's write brings the replica the new time, so that nothing conflicts.
    rememberer.remembering("bob").await;
    ada.refused("ITEM_NOT_HELD", "UseItem", json!({"item_id": apple})).await;
    like!(ada.must("CreateItem", sword).await, {"items": [{"slot": 1}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn a_retry_is_a_replay_whether_it_would_now_be_allowed_or_refused() {
    let app = App::start().await;
    let rememberer = Rememberer::start(&app, &[]).await;
    let ada = rememberer.player("ada");
    ada.earn(10).await;
    ada.must("AdjustBalance", spend(1, "small")).await;
    ada.must("AdjustBalance", spend(6, "large")).await;
    for (gold, id) in [(1, "small"), (6, "large")] {
        rememberer.remembering("ada").await;
        like!(ada.must("AdjustBalance", spend(gold, id)).await, {"replayed": true});
    }
    assert_eq!(ada.gold().await, 3);
}

#[tokio::test]
async fn a_write_whose_connection_is_cut_is_settled_by_the_replica_itself() {
    let app = App::start().await;
    let rememberer = Rememberer::start(&app, &[]).await;
    for trap in [Trap::CutBefore, Trap::CutDuring, Trap::CutAfter] {
        let name = format!("{trap:?}");
        rememberer.player(&name).earn(10).await;
        let player = rememberer.remembering(&name).await;
        let sprung = rememberer.proxy.trap(COMMIT_WITHOUT_LOCKS, trap);
        like!(player.must("AdjustBalance", spend(6, "K")).await, {"replayed": false, "balance": {"amount": 4}});
        sprung.await;
        assert_eq!(player.gold().await, 4);
    }
    app.audit().await.ok();
}

#[tokio::test]
async fn a_write_that_may_still_be_on_its_way_is_never_answered_with_a_refusal() {
    // On Citus such a write has its lock already, so no other could get in between.
    let app = App::without_citus("", &[]).await;
    let rememberer = Rememberer::start(&app, &NO_TIMEOUTS).await;
    rememberer.player("ada").earn(10).await;
    let ada = rememberer.remembering("ada").await;
    let held = rememberer.proxy.trap(COMMIT_WITHOUT_LOCKS, Trap::HoldBefore);
    tokio::join!(ada.fails(Code::Unavailable, "AdjustBalance", spend(6, "K")), async {
        let held = held.await;
        app.player("ada").must("AdjustBalance", spend(6, "")).await;
        held.cut();
    });
    ada.refused("INSUFFICIENT_BALANCE", "AdjustBalance", spend(6, "K")).await;
}

#[tokio::test]
async fn memory_stays_within_its_setting_and_a_forgotten_account_loses_nothing() {
    const MIB: f64 = 1024.0 * 1024.0;
    let app = App::with("", &[("remembered_mib", "1"), ("metrics_listen", "127.0.0.1:0")]).await;
    app.earn_each((0..3000).map(|number| (format!("player-{number}"), 1))).await;
    until("the memory is full", async || app.metric("tallykeep_remembered_bytes").await > 0.99 * MIB).await;
    assert!(app.metric("tallykeep_remembered_bytes").await <= MIB);
    for name in ["player-0", "player-2999"] {
        like!(app.player(name).must("AdjustBalance", spend(1, "")).await, {"balance": {"amount": 0}});
    }
}
