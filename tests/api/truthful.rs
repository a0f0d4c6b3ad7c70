//! Replies that must not mislead.

use crate::access::{SERVER, guarded, token};
use crate::support::*;

#[tokio::test]
async fn a_cost_takes_the_plainest_item() {
    let app = App::with("items.blade.enhance.levels = [{}, {}, {}]\noffers.melt.cost.blade = 1", &[]).await;
    let ada = app.player("ada");
    ada.earn(1000).await;
    let [enhanced, engraved, plain] =
        [ada.grant("blade", 1).await, ada.grant("blade", 1).await, ada.grant("blade", 1).await];
    for _ in 0..3 {
        ada.must("EnhanceItem", json!({"item_id": enhanced})).await;
    }
    ada.must("SetPiece", json!({"item_id": engraved, "piece_id": "engraving"})).await;
    like!(ada.must("RedeemOffer", json!({"offer_id": "melt", "quantity": 1})).await, {"removed_items": [{"item_id": plain}]});
    like!(ada.must("TakeItems", json!({"definition_id": "blade", "count": 1})).await, {"removed_items": [{"item_id": engraved}]});
}

#[tokio::test]
async fn a_trade_whose_other_side_was_erased_still_took_effect() {
    let app = App::start().await;
    for erased in ["payer", "payee"] {
        let [payer, payee] = ["payer", "payee"].map(|side| format!("{side}-{erased}"));
        app.player(&payer).earn(5).await;
        let pay = json!({"currency_id": "gold", "amount": 5, "recipient": player(&payee), "request_id": "pay"});
        app.player(&payer).must("TransferCurrency", pay.clone()).await;
        app.must("EraseAccount", json!({"account_id": format!("{erased}-{erased}")})).await;
        says!(app.player(&payer).fails(Code::AlreadyExists, "TransferCurrency", pay).await, "took effect");
    }
}

#[tokio::test]
async fn checks_on_an_erased_account_are_refused_as_its_writes_are() {
    let app = App::start().await;
    let ada = app.player("ada");
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    ada.refused("ACCOUNT_ERASED", "CanUseAction", json!({"action_tag": APPLE, "amount": 1})).await;
    for offer in list(&ada.call("ListOffers", json!({})).await["offers"]) {
        like!(offer, {"available": false, "refusals": [{"reason": "REFUSAL_REASON_ACCOUNT_ERASED"}]});
    }
}

#[tokio::test]
async fn a_refund_says_what_it_did_not_return() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(100).await;
    ada.must("RedeemOffer", json!({"offer_id": "james_apple", "quantity": 2, "request_id": "buy"})).await;
    ada.must("RedeemOffer", json!({"offer_id": "colosseum_entry", "quantity": 1, "request_id": "enter"})).await;
    let refund =
        |id: &str| json!({"original_request_id": id, "include_costs": true, "request_id": format!("undo-{id}")});
    for replayed in [false, true] {
        like!(ada.must("Refund", refund("buy")).await, {"replayed": replayed, "balances": [], "unreturned": [
            {"currency_id": "gold", "amount": 10, "reason": "REFUSAL_REASON_NOT_REVERSIBLE"}]});
    }
    app.set_clock(T0 + DAY).await;
    like!(ada.must("Refund", refund("enter")).await, {"balances": [{"amount": 90}], "unreturned": [
        {"action_tag": COLOSSEUM, "amount": 1, "reason": "REFUSAL_REASON_COUNT_ENDED"}]});
}

#[tokio::test]
async fn a_history_filter_that_names_nothing_is_not_found() {
    let app = App::with("limits.Event.max_uses = 1", &[]).await;
    let ada = app.player("ada");
    ada.consume("Event", 1).await;
    app.publish("extra.toml", "limits.Event.max_uses = 1", "").await;
    says!(ada.fails(Code::NotFound, "ListHistory", json!({"definition_id": "iron_sord"})).await, "iron_sord");
    ada.fails(Code::NotFound, "ListHistory", json!({"action_tag": "Evnt"})).await;
    like!(ada.call("ListHistory", json!({"action_tag": "Event"})).await, {"transactions": [{}]});
    like!(ada.call("ListHistory", json!({"definition_id": "iron_sword"})).await, {"transactions": []});
}

#[tokio::test]
async fn inspect_cuts_nothing_silently_and_calls_an_expiry_that() {
    let app = App::with("", &[("sweep_interval", "50ms")]).await;
    app.player("0").grant("apple", 1).await;
    let earn =
        |it: usize| json!({"adjust_balance": {"player": player(&it.to_string()), "currency_id": "gold", "amount": 1}});
    app.must("Execute", json!({"operations": (0..78).map(earn).collect::<Value>()})).await;
    app.set_clock(T0 + DAY).await;
    until("it is swept", async || app.database.total("select count(*) from items").await == 0).await;
    says!(app.cli(&["inspect", "0", "--history", "2"]).await.ok(), "and 72 more", "expired", "older transactions");
}

#[tokio::test]
async fn a_bound_item_stays_bound_when_its_definition_no_longer_binds() {
    let app = App::with("items.seal = { binding.on = 'pickup' }", &[]).await;
    let ada = app.player("ada");
    let give = |item: String| json!({"item_id": item, "count": 1, "recipient": player("bob")});
    let old = ada.grant("seal", 1).await;
    app.publish("extra.toml", "binding.on = 'pickup'", "").await;
    ada.refused("ITEM_BOUND", "TransferItem", give(old)).await;
    ada.must("TransferItem", give(ada.grant("seal", 1).await)).await;
}

#[tokio::test]
async fn a_player_learns_nothing_of_a_request_that_changed_only_a_hidden_piece() {
    let app = guarded(&[("heartbeat", "1h")]).await;
    let server = app.key(SERVER).player("ada");
    let sword = server.grant("iron_sword", 1).await;
    let mut own = app.key(&token(&app, "ada", 600).await).player("ada").watch("WatchInventory", json!({})).await;
    let mut staffs = server.watch("WatchInventory", json!({})).await;
    own.next().await;
    staffs.next().await;
    let piece = json!({"player": player("ada"), "item_id": sword, "piece_id": "provenance"});
    for (rpc, version) in [("SetPiece", 2), ("RemovePiece", 3)] {
        let request_id = server.must(rpc, piece.clone()).await["request_id"].take();
        like!(own.next().await, {"request_id": "", "operations": [], "items": [{"version": version, "pieces": {"custom": []}}]});
        like!(staffs.next().await, {"request_id": request_id});
    }
    let earn = json!({"player": player("ada"), "currency_id": "gold", "amount": 1});
    server
        .must("Execute", json!({"request_id": "both", "operations": [{"set_piece": piece}, {"adjust_balance": earn}]}))
        .await;
    like!(own.next().await, {"request_id": "both", "operations": ["adjust_balance"]});
}

#[tokio::test]
async fn an_error_says_what_it_found() {
    let app = App::start().await;
    let ada = app.player("ada");
    for (rpc, request, found) in [
        ("GetItem", json!({"item_id": "sword\u{200b}"}), "not \"sword\\u{200b}\""),
        ("ListItems", json!({"page_size": -3}), "-3"),
        ("ResizeContainer", json!({"capacity": 7}), "not 7"),
        (
            "CreateItem",
            json!({"definition_id": "apple", "count": 1, "expires_unix_millis": 5000}),
            "not 1970-01-01T00:00:05Z",
        ),
        ("ClaimCharacter", json!({"reason": "one\ntwo"}), "U+000A"),
    ] {
        says!(ada.fails(Code::InvalidArgument, rpc, request).await, found);
    }
}
