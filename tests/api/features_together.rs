//! Features against each other: groups, loot, gems, mail, freezes, imports, refunds and restores.

use crate::support::*;

fn of(request: &str) -> Value {
    json!({"original_request_id": request})
}

/// A blade with a ruby in it. Returns the ids of both.
async fn socketed_blade(player: &Client) -> (String, Value) {
    let (blade, ruby) = (player.grant("runed_blade", 1).await, player.grant("ember_ruby", 1).await);
    player.must("SocketGem", json!({"item_id": blade, "gem_item_id": ruby})).await;
    (blade, ruby.into())
}

async fn gems_in(player: &Client, host: &str) -> Value {
    each(&player.item(host).await["pieces"]["sockets"]["gems"], "item_id")
}

#[tokio::test]
async fn a_box_that_was_bought_in_an_optional_group_is_never_given_back() {
    let app =
        App::with("offers.box = { limits = ['Dungeon.Chaos'], cost.gold = 5, loot = 'keep_strongbox' }", &[]).await;
    let ada = app.player("ada");
    ada.earn(17).await;
    let buy = |offer: &str| operation("redeem_offer", "ada", json!({"offer_id": offer, "quantity": 1}));
    let groups = json!([{"first_index": 1, "count": 1}, {"first_index": 2, "count": 1}]);
    let operations = [buy("colosseum_entry"), buy("box"), buy("box")];
    let request = json!({"request_id": "night", "operations": operations, "optional_groups": groups});
    like!(app.must("Execute", request).await["results"], [{"skipped": false}, {"skipped": false}, {"skipped": true}]);
    let drop = ada.items().await;
    assert_eq!((ada.gold().await, list(&drop).len()), (2, 1));

    for index in [1, 2] {
        let one = json!({"original_request_id": "night", "operation_indexes": [index]});
        ada.refused("NOT_REVERSIBLE", "ReversePurchase", one.clone()).await;
        ada.refused("NOT_REVERSIBLE", "Refund", one).await;
    }
    let mut refund = json!({"original_request_id": "night", "include_costs": true});
    ada.refused("NOT_REVERSIBLE", "Refund", refund.clone()).await;
    refund["operation_indexes"] = json!([0]);
    ada.must("Refund", refund).await;
    assert_eq!([ada.gold().await, ada.used(COLOSSEUM).await, ada.used("Dungeon.Chaos").await], [12, 0, 1]);
    assert_eq!(ada.items().await, drop);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_frozen_account_can_claim_a_socketed_sword_and_cannot_pay_for_one_or_pass_it_on() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    bob.earn(50).await;
    bob.must("FreezeAccount", json!({})).await;
    let (blade, ruby) = socketed_blade(&ada).await;

    let priced = ada.send("bob", json!({"item_ids": [blade], "price": gold(9)})).await;
    bob.refused("ACCOUNT_FROZEN", "ClaimMail", priced.clone()).await;
    bob.must("ReturnMail", priced.clone()).await;
    ada.must("ClaimMail", priced).await;

    bob.must("ClaimMail", ada.send("bob", json!({"item_ids": [blade]})).await).await;
    assert_eq!(gems_in(&bob, &blade).await, json!([ruby]));
    bob.refused("ACCOUNT_FROZEN", "SendMail", json!({"recipient": player("ada"), "item_ids": [blade]})).await;
    assert_eq!([ada.gold().await, bob.gold().await], [0, 50]);
    like!(ada.items().await, []);
    app.audit().await.ok();
}

#[tokio::test]
async fn an_imported_item_is_restored_as_it_came_and_its_import_stays_done() {
    let app = App::start().await;
    let ada = app.player("ada");
    let pieces = json!({"enhance": {"level": 1}, "sockets": {"gems": [{"socket": 1, "definition_id": "ember_ruby"}]}});
    let import = json!({
        "import_id": "old",
        "items": [{"character_id": "main", "definition_id": "runed_blade", "count": 1, "pieces": pieces}],
        "usages": [{"character_id": "main", "action_tag": APPLE, "used_count": 4}],
    });
    let imported = ada.must("ImportAccount", import.clone()).await;
    let (blade, request) = (text(&imported["first_item_id"]), text(&imported["request_id"]));
    let as_imported = ada.item(&blade).await["pieces"].take();
    for rpc in ["Refund", "ReversePurchase"] {
        ada.refused("NOT_REVERSIBLE", rpc, of(&request)).await;
    }
    assert_eq!(ada.used(APPLE).await, 4);

    ada.must("DestroyItem", json!({"item_id": blade, "count": 1, "request_id": "oops"})).await;
    ada.refused("ALREADY_IMPORTED", "ImportAccount", import.clone()).await;
    ada.must("RestoreItem", json!({"original_request_id": "oops", "item_id": blade})).await;
    assert_eq!(ada.item(&blade).await["pieces"], as_imported);

    ada.must("DeleteCharacter", json!({"request_id": "gone"})).await;
    ada.refused("ALREADY_IMPORTED", "ImportAccount", import).await;
    ada.must("RestoreCharacter", of("gone")).await;
    assert_eq!((ada.item(&blade).await["pieces"].take(), ada.used(APPLE).await), (as_imported, 4));
    app.audit().await.ok();
}

#[tokio::test]
async fn each_of_two_chargebacks_in_one_request_is_collected_by_its_index() {
    let app = App::start().await;
    let ada = app.player("ada");
    let mut chargebacks = Vec::new();
    for purchase in ["first", "second"] {
        ada.must("AdjustBalance", json!({"currency_id": "gold", "amount": 5, "request_id": purchase})).await;
        let chargeback = json!({"original_request_id": purchase, "take_what_is_left": true});
        chargebacks.push(operation("reverse_purchase", "ada", chargeback));
    }
    ada.earn(-10).await;
    app.must("Execute", json!({"request_id": "both", "operations": chargebacks})).await;
    ada.earn(11).await;
    let collect = |indexes: Value| json!({"original_request_id": "both", "take_what_is_left": true, "operation_indexes": indexes});
    says!(ada.fails(Code::InvalidArgument, "ReversePurchase", collect(json!([]))).await, "must name one chargeback");
    for index in [0, 1] {
        ada.must("ReversePurchase", collect(json!([index]))).await;
    }
    assert_eq!(ada.gold().await, 1);
}
