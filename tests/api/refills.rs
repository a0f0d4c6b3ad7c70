//! Energy, carry-over, rest bonuses and granted uses.

use crate::support::*;

const ENERGY: &str = "Energy.Life";
const GUARDIAN: &str = "Dungeon.Guardian";
const CHAOS: &str = "Dungeon.Chaos";
const REST: &str = "Rest.Chaos";
const MIDNIGHT: i64 = T0 + 12 * HOUR;

async fn remaining(player: &Client, tag: &str) -> i64 {
    int(&player.usage(tag).await["remaining"])
}

fn uses(tag: &str, amount: i64) -> Value {
    json!({"action_tag": tag, "amount": amount})
}

fn refund_of(reply: &Value) -> Value {
    json!({"original_request_id": reply["request_id"]})
}

#[tokio::test]
async fn energy_keeps_its_progress_when_spent_and_builds_none_while_full() {
    let app = App::start().await;
    let ada = app.player("ada");
    like!(ada.usage(ENERGY).await, {"remaining": 100, "next_refill_unix_millis": 0, "refill_amount": 5, "refill_every_millis": 10 * MINUTE});
    ada.consume(ENERGY, 12).await;
    app.set_clock(T0 + 17 * MINUTE).await;
    like!(ada.call("CanUseAction", uses(ENERGY, 90)).await, {"allowed": true, "remaining_after": 3});
    like!(ada.consume(ENERGY, 3).await["usage"], {
        "remaining": 90, "used_count": 10, "next_refill_unix_millis": T0 + 20 * MINUTE, "full_unix_millis": T0 + 30 * MINUTE,
    });
    like!(ada.refused("LIMIT_REACHED", "TryConsumeAction", uses(ENERGY, 101)).await, {"retry_at_unix_millis": 0});

    let later = T0 + 365 * DAY + 7 * MINUTE;
    app.set_clock(later).await;
    like!(ada.call("GetUsage", json!({"action_tag": ENERGY})).await, {"usage": {"remaining": 100}, "sequence": 2});
    like!(ada.consume(ENERGY, 1).await["usage"], {"next_refill_unix_millis": later + 10 * MINUTE});
    assert_eq!(remaining(&app.player("ada/mage"), ENERGY).await, 100);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_grant_fits_under_the_overfill_or_says_what_did_not() {
    let app = App::start().await;
    let ada = app.player("ada");
    like!(ada.refused("OVERFILL_EXCEEDED", "GrantUses", uses(ENERGY, 51)).await, {"missing": 1, "usage": {"remaining": 100}});
    ada.refused("OVERFILL_EXCEEDED", "GrantUses", uses(ENERGY, i64::MAX)).await;
    let granted = ada.must("GrantUses", json!({"action_tag": ENERGY, "amount": i64::MAX, "up_to_cap": true})).await;
    like!(granted, {"ungranted_count": i64::MAX - 50, "usage": {"remaining": 150, "used_count": 0, "max_uses": 100, "granted_count": 50}});
    app.set_clock(T0 + DAY).await;
    like!(ada.consume(ENERGY, 40).await["usage"], {"remaining": 110, "next_refill_unix_millis": 0});
    like!(ada.must("ResetUsage", json!({"action_tag": ENERGY})).await["usage"], {"remaining": 100});

    // A limit that resets takes a grant for what was spent.
    ada.refused("OVERFILL_EXCEEDED", "GrantUses", uses(COLOSSEUM, 1)).await;
    ada.consume(COLOSSEUM, 3).await;
    like!(ada.must("GrantUses", uses(COLOSSEUM, 1)).await["usage"], {"remaining": 1, "used_count": 2});
    let history = ada.call("ListHistory", json!({"action_tag": COLOSSEUM, "page_size": 1})).await;
    like!(history["transactions"][0]["results"], [{"operation": "grant_uses", "movements": [{"delta": -1}]}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn the_largest_numbers_neither_wrap_nor_fail() {
    let max = i64::MAX;
    let extra = format!(
        "limits.Flood = {{ max_uses = {max}, overfill = {max}, refill = {{ amount = 1_000_000_000, every = '1s' }} }}
         limits.Drip = {{ max_uses = {max}, refill = {{ amount = 1, every = '100y' }} }}
         limits.Hoard = {{ max_uses = {max}, carry_over = {max}, overfill = {max}, reset = '1s' }}
         limits.Rested = {{ max_uses = {max}, overfill = {max}, refill = {{ amount = 1_000_000_000, for_each_unused = 'Hoard' }} }}
         offers.flood.grants.Flood = {max}"
    );
    let app = App::with(&extra, &[]).await;
    let ada = app.player("ada");
    ada.refused("AMOUNT_TOO_LARGE", "RedeemOffer", json!({"offer_id": "flood", "quantity": 2})).await;
    for time in [T0, T0 + SECOND, at("8999-01-01T00:00:00Z")] {
        app.set_clock(time).await;
        for tag in ["Flood", "Drip", "Hoard", "Rested"] {
            for rpc in [
                "TryConsumeAction",
                "GrantUses",
                "GrantUses",
                "TryConsumeAction",
                "TryConsumeAction",
                "TryConsumeAction",
            ] {
                let reply = ada.call(rpc, uses(tag, max)).await;
                ada.attempt("Refund", refund_of(&reply))
                    .await
                    .inspect_err(|it| assert_eq!(it.code(), Code::NotFound))
                    .ok();
                ada.call(rpc, uses(tag, max - 1)).await;
                let usage = ada.usage(tag).await;
                assert!(int(&usage["remaining"]) >= 0 && int(&usage["used_count"]) >= 0, "{usage}");
            }
        }
    }
    app.audit().await.ok();
}

#[tokio::test]
async fn a_refund_returns_only_what_has_not_come_back_by_itself() {
    let app = App::start().await;
    let ada = app.player("ada");
    let stage = ada.must("RedeemOffer", json!({"offer_id": "forest_stage", "quantity": 1})).await;
    app.set_clock(T0 + 30 * MINUTE).await;
    like!(ada.must("Refund", refund_of(&stage)).await, {
        "usages": [{"remaining": 100}], "unreturned": [{"action_tag": ENERGY, "amount": 15, "reason": "REFUSAL_REASON_COUNT_ENDED"}],
    });
    let spent = ada.consume(ENERGY, 5).await;
    app.set_clock(T0 + 40 * MINUTE).await;
    ada.consume(ENERGY, 50).await;
    ada.refused("COUNT_ENDED", "Refund", refund_of(&spent)).await;
}

#[tokio::test]
async fn an_offer_that_grants_uses_keeps_its_price_in_a_refund() {
    let app =
        App::with("offers.refill = { group = 'inn', cost.gold = 10, grants = { 'energy.life' = 30 } }", &[]).await;
    let ada = app.player("ada");
    ada.earn(10).await;
    like!(ada.call("ListOffers", json!({"group_id": "inn"})).await["offers"][0], {
        "granted_uses": [{"action_tag": ENERGY, "amount": 30}],
    });
    let bought = ada.must("RedeemOffer", json!({"offer_id": "refill", "quantity": 1})).await;
    ada.refused(
        "NOT_REVERSIBLE",
        "Refund",
        json!({"original_request_id": bought["request_id"], "include_costs": true}),
    )
    .await;
    assert_eq!((remaining(&ada, ENERGY).await, ada.gold().await), (130, 0));
}

#[tokio::test]
async fn banks_begin_at_the_first_use_and_ignore_overrides_and_resets() {
    let app = App::start().await;
    let ada = app.player("ada");
    app.set_clock(T0 + 9 * DAY).await;
    assert_eq!([remaining(&ada, GUARDIAN).await, remaining(&ada, REST).await], [2, 0]);
    for tag in [GUARDIAN, CHAOS] {
        ada.must("SetLimitOverride", json!({"action_tag": tag, "max_uses": 50, "expires_unix_millis": T0 + 10 * DAY}))
            .await;
        like!(ada.consume(tag, 1).await["usage"], {"action_tag": tag, "remaining": 49});
        ada.must("ResetUsage", json!({"action_tag": tag})).await;
    }
    app.set_clock(T0 + 10 * DAY).await;
    like!(ada.usage(GUARDIAN).await, {"remaining": 3, "banked_count": 1, "display_text": "3 / 2 remaining"});
    like!(ada.usage(REST).await, {
        "remaining": 10, "used_count": 90, "for_each_unused": CHAOS,
        "refill_amount": 20, "next_refill_unix_millis": MIDNIGHT + 10 * DAY, "full_unix_millis": MIDNIGHT + 14 * DAY,
    });
    like!(ada.refused("LIMIT_REACHED", "TryConsumeAction", uses(GUARDIAN, 6)).await, {"retry_at_unix_millis": MIDNIGHT + 11 * DAY});

    let run = ada.consume(GUARDIAN, 3).await;
    like!(run["usage"], {"remaining": 0, "used_count": 3, "banked_count": 0});
    like!(ada.must("Refund", refund_of(&run)).await["usages"], [{"remaining": 3, "banked_count": 1}]);
    app.set_clock(T0 + 400 * DAY).await;
    assert_eq!([remaining(&ada, GUARDIAN).await, remaining(&ada, REST).await], [6, 100]);
    ada.must("DeleteCharacter", json!({})).await;
    assert_eq!([remaining(&ada, GUARDIAN).await, remaining(&ada, REST).await], [2, 0]);
    app.audit().await.ok();
}

#[tokio::test]
async fn time_before_an_edit_counts_at_the_lower_rate() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    ada.consume(ENERGY, 100).await;
    app.set_clock(T0 + 29 * MINUTE).await;
    bob.consume(ENERGY, 100).await;
    app.publish("loops.toml", "amount = 5, every = \"10m\"", "amount = 5, every = \"1m\"").await;
    assert_eq!([remaining(&ada, ENERGY).await, remaining(&bob, ENERGY).await], [10, 0]);
    app.set_clock(T0 + 31 * MINUTE).await;
    assert_eq!([remaining(&ada, ENERGY).await, remaining(&bob, ENERGY).await], [20, 10]);
    app.publish("loops.toml", "amount = 5, every = \"1m\"", "amount = 1, every = \"10m\"").await;
    assert_eq!(remaining(&ada, ENERGY).await, 3);
    // Undoing the cut gives back what time had earned, at no more than the rate that is live again.
    like!(app.call("RollbackCatalog", json!({"version": 1})).await, {"accepted": true});
    assert_eq!(remaining(&ada, ENERGY).await, 15);
}

#[tokio::test]
async fn closing_a_limit_for_a_while_takes_nothing_out_of_its_banks() {
    let app = App::start().await;
    let ada = app.player("ada");
    for tag in [GUARDIAN, CHAOS] {
        ada.consume(tag, 2).await;
    }
    app.set_clock(T0 + 6 * DAY).await;
    for tag in [GUARDIAN, CHAOS] {
        app.publish("loops.toml", &format!("{tag}\"]\nmax_uses = 2"), &format!("{tag}\"]\nmax_uses = 0")).await;
    }
    like!(ada.usage(GUARDIAN).await, {"remaining": 0, "banked_count": 4});
    like!(ada.consume(REST, 1).await["usage"], {"remaining": 99});
    app.set_clock(T0 + 6 * DAY + MINUTE).await;
    like!(app.call("RollbackCatalog", json!({"version": 1})).await, {"accepted": true});
    assert_eq!([remaining(&ada, GUARDIAN).await, remaining(&ada, REST).await], [6, 99]);
}

#[tokio::test]
async fn a_rest_bonus_that_comes_back_pays_nothing_for_the_runs_that_it_did_not_see() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.consume(CHAOS, 2).await;
    app.publish("loops.toml", "Rest.Chaos", "Rest.Other").await;
    app.set_clock(T0 + DAY).await;
    ada.consume(CHAOS, 2).await;
    app.set_clock(T0 + 2 * DAY).await;
    like!(app.call("RollbackCatalog", json!({"version": 1})).await, {"accepted": true});
    ada.consume(CHAOS, 1).await;
    app.set_clock(T0 + 3 * DAY).await;
    assert_eq!(remaining(&ada, REST).await, 10);
}

#[tokio::test]
async fn uses_that_are_a_price_are_checked_like_one_and_never_refunded() {
    let app = App::with("offers.mine = { cost.'Energy.Life' = 50, grants.gold = 500 }", &[]).await;
    let ada = app.player("ada");
    let mine = |energy| json!({"offer_id": "mine", "quantity": 1, "expected_uses": [uses("energy.life", energy)]});
    ada.refused("PRICE_CHANGED", "RedeemOffer", mine(20)).await;
    ada.refused("PRICE_CHANGED", "RedeemOffer", json!({"offer_id": "mine", "quantity": 1, "check_price": true})).await;
    let payout = json!({"currency_id": "gold", "amount": 9, "action_tag": "Gold.Raids"});
    for (rpc, request) in [("RedeemOffer", mine(50)), ("AdjustBalance", payout)] {
        ada.refused("NOT_REVERSIBLE", "Refund", refund_of(&ada.must(rpc, request).await)).await;
    }
}

#[tokio::test]
async fn an_edit_banks_nothing_for_the_past_and_cannot_change_how_a_limit_renews() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.consume(CHAOS, 2).await;
    app.set_clock(T0 + 2 * DAY).await;
    app.publish("loops.toml", "amount = 10, for_each_unused", "amount = 30, for_each_unused").await;
    app.publish("loops.toml", "\"Dungeon.Chaos\"]\n", "\"Dungeon.Chaos\"]\ncarry_over = 9\n").await;
    assert_eq!([remaining(&ada, CHAOS).await, remaining(&ada, REST).await], [2, 20]);
    app.set_clock(T0 + 3 * DAY).await;
    assert_eq!([remaining(&ada, CHAOS).await, remaining(&ada, REST).await], [4, 80]);
    let folder = app.folder.path().to_str().unwrap();
    app.cli(&["catalog", "publish", folder, "--reset", REST]).await.ok();
    assert_eq!(remaining(&ada, REST).await, 0);

    app.edit("loops.toml", "refill = { amount = 5, every = \"10m\" }", "");
    says!(
        app.cli(&["catalog", "publish", folder]).await.error(),
        "Energy.Life cannot change between resetting, refilling"
    );
}

#[tokio::test]
async fn a_clock_that_steps_back_refills_and_banks_nothing_twice() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.consume(GUARDIAN, 1).await;
    app.set_clock(T0 + DAY).await;
    for (tag, all) in [(ENERGY, 100), (GUARDIAN, 3)] {
        ada.must("TryConsumeAction", uses(tag, all)).await;
    }
    app.set_clock(T0).await;
    ada.must("GrantUses", uses(ENERGY, 1)).await;
    app.set_clock(T0 + DAY + 9 * MINUTE).await;
    assert_eq!([remaining(&ada, ENERGY).await, remaining(&ada, GUARDIAN).await], [1, 0]);
}

#[tokio::test]
async fn a_watcher_hears_when_it_is_full_or_banks_and_of_no_single_refill() {
    let app = App::start().await;
    let ada = app.player("ada");
    let mut frames = ada.watch("WatchUsage", json!({})).await;
    frames.next().await;
    ada.consume(ENERGY, 20).await;
    like!(frames.next().await["usages"], [{"remaining": 80}]);
    app.set_clock(T0 + 39 * MINUTE).await;
    ada.consume(CHAOS, 1).await;
    like!(frames.next().await["usages"], [{"action_tag": CHAOS}, {"action_tag": REST, "refill_amount": 10}]);
    app.set_clock(T0 + 40 * MINUTE).await;
    like!(frames.next().await, {"cause": "FRAME_CAUSE_CLOCK", "usages": [{"action_tag": ENERGY, "remaining": 100}]});
    app.set_clock(MIDNIGHT).await;
    like!(frames.next().await["usages"], [{"action_tag": CHAOS, "remaining": 2}, {"remaining": 10}]);
    app.set_clock(MIDNIGHT + DAY).await;
    like!(frames.next().await["usages"], [{"action_tag": REST, "remaining": 30}]);
    app.set_clock(MIDNIGHT + HOUR).await;
    like!(frames.next().await["usages"], [{"action_tag": REST, "remaining": 10}]);
}

#[tokio::test]
async fn an_account_shares_what_has_that_scope() {
    let extra = "limits.Keys = { max_uses = 3, scope = 'account', refill = { amount = 1, every = '1h' } }
                 limits.Trial = { max_uses = 1, scope = 'account', carry_over = 2 }
                 limits.Rested = { max_uses = 9, scope = 'account', refill = { amount = 2, for_each_unused = 'trial' } }";
    let app = App::with(extra, &[]).await;
    app.player("ada").consume("Keys", 3).await;
    app.player("ada").consume("Trial", 1).await;
    let mage = app.player("ada/mage");
    app.set_clock(T0 + 2 * HOUR).await;
    assert_eq!(remaining(&mage, "Keys").await, 2);
    app.set_clock(T0 + 2 * DAY).await;
    assert_eq!([remaining(&mage, "Trial").await, remaining(&mage, "Rested").await], [2, 2]);
}

#[tokio::test]
async fn a_copy_of_a_player_goes_on_refilling_and_banking_in_step() {
    let app = App::start().await;
    let (ada, mage) = (app.player("ada"), app.player("ada/mage"));
    for tag in [GUARDIAN, CHAOS] {
        ada.consume(tag, 1).await;
    }
    app.set_clock(T0 + 2 * DAY).await;
    for (tag, amount) in [(GUARDIAN, 3), (CHAOS, 1), (REST, 5), (ENERGY, 60)] {
        ada.must("TryConsumeAction", uses(tag, amount)).await;
    }
    mage.must("GrantUses", uses(ENERGY, 7)).await;
    like!(ada.must("GrantUses", uses(GUARDIAN, 2)).await["usage"], {"used_count": 1, "used_from_bank_count": 1, "remaining": 4});
    app.set_clock(T0 + 2 * DAY + 14 * MINUTE).await;
    let folder = folder_with(&[("ada.json", &app.cli(&["export", "ada"]).await.ok())]);
    app.cli_in(folder.path(), "import --accounts ada.json --as twin").await.ok();
    for time in [T0 + 2 * DAY + 20 * MINUTE, T0 + 3 * DAY] {
        app.set_clock(time).await;
        for (original, copy) in [(&ada, app.player("twin")), (&mage, app.player("twin/mage"))] {
            for tag in [GUARDIAN, CHAOS, REST, ENERGY] {
                let [mut original, mut copy] = [original.usage(tag).await, copy.usage(tag).await];
                (original["owner"], copy["owner"]) = (Value::Null, Value::Null);
                assert_eq!(original, copy);
            }
        }
    }
    app.audit().await.ok();
}

#[tokio::test]
async fn a_table_brings_banks_in_within_their_caps() {
    let app = App::start().await;
    let header = "account_id,character_id,action_tag,used_count,banked_count";
    let folder = folder_with(&[
        ("good.csv", &format!("{header}\nada,main,{GUARDIAN},1,4\nada,main,{REST},0,60\nada,main,{ENERGY},30,\n")),
        ("bad.csv", &format!("{header}\nbob,main,{GUARDIAN},0,5\nbob,main,{REST},40,\n")),
    ]);
    says!(
        app.cli_in(folder.path(), "import --usages bad.csv").await.error(),
        "can bank 4",
        "must be 0 for a rest bonus"
    );
    app.cli_in(folder.path(), "import --usages good.csv").await.ok();
    let ada = app.player("ada");
    assert_eq!(
        [remaining(&ada, GUARDIAN).await, remaining(&ada, REST).await, remaining(&ada, ENERGY).await],
        [5, 60, 70]
    );
}
