//! `Execute`: trades and parties, all or nothing.

use futures_util::future::join_all;

use crate::support::*;

fn give(from: &str, item: &Value, to: &str) -> Value {
    json!({"transfer_item": {"player": player(from), "item_id": item, "count": 1, "recipient": player(to)}})
}

fn pay(from: &str, gold: i64, to: &str) -> Value {
    json!({"transfer_currency": {"player": player(from), "currency_id": "gold", "amount": gold, "recipient": player(to)}})
}

fn consume(who: &str, tag: &str) -> Value {
    json!({"try_consume_action": {"player": player(who), "action_tag": tag, "amount": 1}})
}

/// An app in which `a` has ten swords and `b` ten vests, in bags of ten slots.
async fn full_bags() -> (App, Value, Value) {
    let app = App::start().await;
    app.publish("economy.toml", "capacity = 100", "capacity = 10").await;
    app.player("a").grant("iron_sword", 10).await;
    app.player("b").grant("leather_vest", 10).await;
    let (swords, vests) = (app.player("a").items().await, app.player("b").items().await);
    (app, swords, vests)
}

#[tokio::test]
async fn later_operations_see_earlier_ones_and_a_preview_changes_nothing() {
    let app = App::start().await;
    let operations = json!([
        {"adjust_balance": {"player": player("a"), "currency_id": "gold", "amount": 8}},
        pay("a", 5, "b"),
        {"redeem_offer": {"player": player("b"), "offer_id": "james_apple", "quantity": 1}},
    ]);
    let results =
        json!([{"balances": [{"amount": 8}]}, {"balances": [{"amount": 3}, {"amount": 5}]}, {"items": [{"count": 1}]}]);
    like!(app.must("Execute", json!({"operations": operations, "validate_only": true})).await, {"results": results, "sequences": []});
    assert_eq!(app.database.total("select count(*) from journal").await, 0);
    like!(app.must("Execute", json!({"operations": operations})).await, {
        "results": results, "sequences": [{"account_id": "a", "sequence": 1}, {"account_id": "b", "sequence": 1}],
    });
}

#[tokio::test]
async fn one_limit_at_its_maximum_refuses_the_other_consume_and_the_grant() {
    let app =
        App::with("limits.One = { max_uses = 1 }\nlimits.Ten = { max_uses = 10, scope = \"account\" }", &[]).await;
    app.must("Execute", json!({"operations": [consume("a", "Ten"), consume("a", "One")]})).await;
    let grant = json!({"create_item": {"player": player("a"), "definition_id": "apple", "count": 1}});
    let refusal = app
        .refused("LIMIT_REACHED", "Execute", json!({"operations": [consume("a", "Ten"), consume("a", "One"), grant]}))
        .await;
    like!(refusal, {"operation_index": 1});
    assert_eq!((app.player("a").used("Ten").await, app.player("a").items().await), (1, json!([])));
}

#[tokio::test]
async fn a_trade_refused_on_its_last_leg_leaves_inventories_and_streams_as_they_were() {
    let (app, swords, vests) = full_bags().await;
    app.player("b").must("ResizeContainer", json!({"capacity": 12})).await;
    let mut watch = app.watch("WatchPlayers", json!({"players": [player("a"), player("b")]})).await;
    like!(json!([watch.next().await, watch.next().await]), [{"snapshot": true}, {"snapshot": true}]);
    let trade = [give("a", &swords[0]["item_id"], "b"), give("a", &swords[1]["item_id"], "b"), pay("b", 1, "a")];
    let refusal = app.refused("INSUFFICIENT_BALANCE", "Execute", json!({"operations": trade})).await;
    like!(refusal, {"operation_index": 2, "player": player("b")});
    assert_eq!((app.player("a").items().await, app.player("b").items().await), (swords, vests));
    for (account, sequence) in [("a", 2), ("b", 3)] {
        app.player(account).consume(APPLE, 1).await;
        like!(watch.next().await, {"account_id": account, "sequence": sequence, "operations": ["try_consume_action"]});
    }
}

#[tokio::test]
async fn capacity_is_judged_on_the_final_state() {
    let (app, swords, vests) = full_bags().await;
    let (sword, vest) = (give("a", &swords[0]["item_id"], "b"), give("b", &vests[0]["item_id"], "a"));
    let two_for_one = json!({"operations": [sword, give("a", &swords[1]["item_id"], "b"), vest]});
    like!(app.refused("CONTAINER_FULL", "Execute", two_for_one).await, {"player": player("b"), "missing": 1});
    assert_eq!(app.player("a").items().await, swords);
    app.must("Execute", json!({"operations": [sword, vest]})).await;
    like!(app.player("b").items().await[0], {"item_id": swords[0]["item_id"], "pieces": swords[0]["pieces"]});
    like!(app.player("a").items().await[0], {"item_id": vests[0]["item_id"]});
}

#[tokio::test]
async fn a_trade_checks_the_item_as_it_is_at_commit() {
    let app = App::start().await;
    let a = app.player("a");
    let sword = a.grant("iron_sword", 1).await;
    let offer = |to: &str, version: i64| json!({"item_id": sword, "count": 1, "recipient": player(to), "expected_version": version});
    says!(a.fails(Code::InvalidArgument, "TransferItem", offer("a", 0)).await, "recipient");
    let gems = json!({"currency_id": "gems", "amount": 1, "recipient": player("a/other")});
    says!(a.fails(Code::InvalidArgument, "TransferCurrency", gems).await, "recipient");
    a.must("WearItems", json!({"wear": [{"item_id": sword, "amount": 99}]})).await;
    a.refused("VERSION_MISMATCH", "TransferItem", offer("b", 1)).await;
    a.must("EquipItem", json!({"item_id": sword})).await;
    a.refused("ITEM_EQUIPPED", "TransferItem", offer("b", 0)).await;
}

#[tokio::test]
async fn opposed_trades_through_two_replicas_conserve_totals_with_no_deadlock() {
    let extra = "limits.X = { max_uses = 1000 }\nlimits.Y = { max_uses = 1000 }";
    let mut app = App::with(extra, &[]).await;
    let mut other = app.replica(&[]).await;
    let mut arrows = Vec::new();
    for name in ["a", "b"] {
        app.player(name).earn(1000).await;
        app.player(name).must("ResizeContainer", json!({"capacity": 300})).await;
        arrows.push(json!(app.player(name).grant("arrow", 500).await));
    }
    let trades = (0..400).map(|call| {
        let (from, to, first, second) = [("a", "b", "X", "Y"), ("b", "a", "Y", "X")][call % 2];
        let operations = [
            give(from, &arrows[call % 2], to),
            pay(to, 2 + call as i64 % 2, from),
            consume(from, first),
            consume(to, second),
        ];
        [&app.first, &other][call / 2 % 2].must("Execute", json!({"operations": operations}))
    });
    join_all(trades).await;
    assert_eq!([app.player("a").gold().await, app.player("b").gold().await], [800, 1200]);
    for name in ["a", "b"] {
        assert_eq!(list(&each(&app.player(name).items().await, "count")).iter().map(int).sum::<i64>(), 500);
    }
    // A session reports its statistics as it ends.
    assert!(app.first.stop().await && other.stop().await);
    until("they have gone", async || app.database.sessions("application_name like 'tallykeep%'").await == 0).await;
    assert_eq!(
        app.database.number("select deadlocks from pg_stat_database where datname = current_database()").await,
        0
    );
}

#[tokio::test]
async fn an_item_offered_to_twenty_buyers_at_once_reaches_one() {
    let app = App::start().await;
    let replicas = [&app.first, &app.replica(&[]).await];
    let sword = json!(app.player("seller").grant("iron_sword", 1).await);
    let buyers: Vec<_> = (0..20).map(|number| format!("buyer{number}")).collect();
    join_all(buyers.iter().map(async |buyer| app.player(buyer).earn(10).await)).await;
    let sales = buyers.iter().enumerate().map(|(call, buyer)| {
        replicas[call % 2]
            .call("Execute", json!({"operations": [pay(buyer, 10, "seller"), give("seller", &sword, buyer)]}))
    });
    let sales = join_all(sales).await;
    assert_eq!(sales.iter().filter(|reply| reply["allowed"] == true).count(), 1);
    for (buyer, sale) in buyers.iter().zip(sales) {
        let expected = if sale["allowed"] == true { (0, 1) } else { (10, 0) };
        assert_eq!((app.player(buyer).gold().await, list(&app.player(buyer).items().await).len()), expected);
    }
    assert_eq!(app.player("seller").gold().await, 10);
}

fn entry(party: &[&str], id: &str) -> Value {
    let enter =
        |name: &&str| json!({"redeem_offer": {"player": player(name), "offer_id": "colosseum_entry", "quantity": 1}});
    json!({"operations": party.iter().map(enter).collect::<Value>(), "request_id": id})
}

#[tokio::test]
async fn a_party_is_charged_all_together_or_not_at_all_and_never_twice() {
    let app = App::start().await;
    let (other, party) = (app.replica(&[]).await, ["a", "b", "c", "d", "e"]);
    let purses = async || join_all(party.map(async |name| app.player(name).gold().await)).await;
    join_all(party.map(async |name| app.player(name).earn(if name == "e" { 9 } else { 50 }).await)).await;
    other.player("b").consume(COLOSSEUM, 3).await;
    like!(app.call("Execute", entry(&party, "run")).await["refusals"], [
        {"reason": "REFUSAL_REASON_LIMIT_REACHED", "operation_index": 1, "player": player("b")},
        {"reason": "REFUSAL_REASON_INSUFFICIENT_BALANCE", "operation_index": 4, "player": player("e"), "missing": 1},
    ]);
    assert_eq!((purses().await, app.player("a").used(COLOSSEUM).await), (vec![50, 50, 50, 50, 9], 0));

    app.player("b").must("ResetUsage", json!({"action_tag": COLOSSEUM})).await;
    app.player("e").earn(41).await;
    app.must("Execute", entry(&party, "run")).await;
    like!(other.must("Execute", entry(&party, "run")).await, {"replayed": true});
    other.fails(Code::AlreadyExists, "Execute", entry(&["e", "d", "c", "b", "a"], "run")).await;
    other.fails(Code::AlreadyExists, "Execute", entry(&["newcomer", "e"], "run")).await;
    assert_eq!(purses().await, [40; 5]);
}

#[tokio::test]
async fn two_characters_of_one_account_count_twice_against_its_limit() {
    let app = App::start().await;
    let both = json!({"operations": [consume("ada/ranger", RAID), consume("ada/mage", RAID)]});
    app.must("Execute", both.clone()).await;
    assert_eq!(app.replica(&[]).await.player("ada").used(RAID).await, 2);
    app.player("ada").must("SetLimitOverride", json!({"action_tag": RAID, "max_uses": 3})).await;
    like!(app.refused("LIMIT_REACHED", "Execute", both).await, {"player": player("ada/mage")});
}

#[tokio::test]
async fn one_member_is_refunded_alone_and_once() {
    let app = App::start().await;
    let (a, b) = (app.player("a"), app.player("b"));
    join_all([a.earn(10), b.earn(10)]).await;
    app.must("Execute", entry(&["a", "b"], "run")).await;
    let refund = |costs: bool| json!({"original_request_id": "run", "operation_indexes": [1], "include_costs": costs});
    says!(a.fails(Code::InvalidArgument, "Refund", refund(true)).await, "no operation of this player");
    like!(b.must("Refund", refund(false)).await, {"usages": [{"used_count": 0}], "balances": []});
    like!(b.must("Refund", refund(true)).await, {"usages": [], "balances": [{"amount": 10}]});
    b.refused("ALREADY_REVERSED", "Refund", refund(true)).await;
    assert_eq!([a.gold().await, a.used(COLOSSEUM).await], [0, 1]);
    b.fails(Code::NotFound, "Refund", json!({"original_request_id": "never"})).await;
}

#[tokio::test]
async fn uses_go_back_only_into_the_count_that_they_came_from() {
    let app = App::start().await;
    let ada = app.player("ada");
    let refund = |reply: Value| json!({"original_request_id": reply["request_id"]});
    let before_reset = ada.consume(APPLE, 2).await;
    ada.must("ResetUsage", json!({"action_tag": APPLE})).await;
    let before_rollover = ada.consume(APPLE, 2).await;
    ada.refused("COUNT_ENDED", "Refund", refund(before_reset)).await;
    app.set_clock(T0 + DAY).await;
    ada.consume(APPLE, 5).await;
    ada.refused("COUNT_ENDED", "Refund", refund(before_rollover)).await;
    assert_eq!(ada.used(APPLE).await, 5);
}

#[tokio::test]
async fn an_item_can_pass_through_every_account_of_one_request() {
    let app = App::start().await;
    let sword = app.player("0").grant("iron_sword", 1).await;
    let hop = |from: usize| {
        let (player, recipient) = (player(&from.to_string()), player(&(from + 1).to_string()));
        [
            json!({"equip_item": {"player": player, "item_id": sword}}),
            json!({"unequip_item": {"player": player, "item_id": sword, "container_id": "bank"}}),
            json!({"move_item": {"player": player, "item_id": sword}}),
            json!({"transfer_item": {"player": player, "item_id": sword, "count": 1, "recipient": recipient}}),
        ]
    };
    for validate_only in [true, false] {
        let operations: Value = (0..99).flat_map(hop).collect();
        app.must("Execute", json!({"operations": operations, "validate_only": validate_only})).await;
    }
    like!(app.player("99").items().await, [{"item_id": sword}]);
}

#[tokio::test]
async fn a_server_that_has_claimed_the_character_again_gets_a_replay() {
    let app = App::start().await;
    for replayed in [false, true] {
        let mut ada = player("ada");
        ada["claim"] = app.player("ada").must("ClaimCharacter", json!({})).await["claim"].take();
        let reward = json!({"player": ada, "currency_id": "gold", "amount": 5, "request_id": "quest"});
        like!(app.must("AdjustBalance", reward).await, {"replayed": replayed, "balance": {"amount": 5}});
    }
}
