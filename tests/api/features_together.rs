//! Features against each other: groups, loot, gems, mail, freezes, imports, refunds and restores.

use crate::reversing::of;
use crate::support::*;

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

#[tokio::test]
async fn gems_and_attachments_leave_out_their_definitions_data_rather_than_pass_a_reply() {
    let pieces =
        String::from_iter((0..40).map(|number| format!("pieces.p{number}.fields.text = '{}'\n", "x".repeat(8000))));
    let custom = Vec::from_iter((0..40).map(|number| format!("p{number} = {{}}"))).join(", ");
    let items = format!(
        "items.host = {{ sockets.kinds = {:?}, custom = {{ {custom} }} }}
                         items.stone = {{ gem = {{}}, custom = {{ {custom} }} }}",
        ["red"; 16]
    );
    let app = App::with(&(pieces + &items), &[]).await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let create = async |gems: usize| {
        let gems = (1..=gems).map(|socket| json!({"socket": socket, "definition_id": "stone"})).collect::<Value>();
        let request = json!({"definition_id": "host", "count": 1, "pieces": {"sockets": {"gems": gems}}});
        ada.must("CreateItem", request).await["items"][0].take()
    };
    let (light, full) = (create(2).await, create(16).await);
    assert_eq!(list(&light["pieces"]["sockets"]["gems"][1]["pieces"]["custom"]).len(), 40);
    like!(full["pieces"]["sockets"], {"static_data_omitted": true, "gems": vec![json!({"pieces": {"custom": []}}); 16]});

    let mut item_ids = Vec::new();
    for _ in 0..6 {
        item_ids.push(create(2).await["item_id"].take());
    }
    ada.send("bob", json!({"item_ids": item_ids})).await;
    like!(bob.mail().await, [{"static_data_omitted": true, "items": vec![json!({"pieces": {"custom": []}}); 6]}]);
    app.database.counted().await;
    says!(app.feed("").await.places().join(" "), "bob#1");
}

#[tokio::test]
async fn a_letter_whose_limit_or_table_has_left_the_catalog_skips_only_its_own_claim() {
    let extra = "limits.Event = { max_uses = 1, overfill = 1 }\nloot.event.always.gold = 1";
    let app = App::with(extra, &[]).await;
    let ada = app.player("ada");
    let uses = json!({"granted_uses": [{"action_tag": "Event", "amount": 1}]});
    let mut claims = Vec::new();
    for reward in [uses, json!({"loot_id": "event"}), json!({"grants": gold(3)})] {
        let mail_id = ada.must("GrantByMail", reward).await["mail_id"].take();
        claims.push(operation("claim_mail", "ada", json!({"mail_id": mail_id})));
    }
    app.publish("extra.toml", extra, "").await;
    let groups = [0, 1, 2].map(|index| json!({"first_index": index, "count": 1}));
    let skipped = json!({"skipped": true, "refusals": [{"reason": "REFUSAL_REASON_NOT_APPLICABLE"}]});
    let reply = app.must("Execute", json!({"operations": claims, "optional_groups": groups})).await;
    like!(reply["results"], [skipped, skipped, {"skipped": false}]);
    assert_eq!(ada.gold().await, 3);
}

#[tokio::test]
async fn what_was_skipped_is_in_the_staff_log_and_in_the_way_of_no_reversal() {
    let app = App::with("", &[("keys.boss.role", "admin"), ("keys.boss.secret", "the-boss-0123456789")]).await;
    let ada = app.key("the-boss-0123456789").player("ada");
    ada.earn(10).await;
    let operations = [
        operation("redeem_offer", "ada", json!({"offer_id": "market_arrow", "quantity": 1})),
        operation("send_mail", "ada", json!({"recipient": player("bob"), "currencies": gold(99)})),
    ];
    let groups = json!([{"first_index": 1, "count": 1}]);
    ada.must("Execute", json!({"request_id": "shop", "operations": operations, "optional_groups": groups})).await;
    ada.must("ReversePurchase", of("shop")).await;
    assert_eq!(ada.gold().await, 10);
    says!(ada.call("ListStaffActions", json!({"account_id": "ada"})).await, "skipped send_mail");
}

#[tokio::test]
async fn a_fee_and_its_use_each_come_back_once_around_a_deletion_and_a_restore() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(10).await;
    ada.must("RedeemOffer", json!({"offer_id": "colosseum_entry", "quantity": 1, "request_id": "entry"})).await;
    ada.must("DeleteCharacter", json!({"request_id": "gone"})).await;
    let refund = json!({"original_request_id": "entry", "include_costs": true});
    like!(ada.must("Refund", refund.clone()).await, {"balances": [{"amount": 10}], "usages": []});
    ada.earn(-10).await;
    ada.must("RestoreCharacter", of("gone")).await;
    like!(ada.must("Refund", refund.clone()).await, {"balances": [], "usages": [{"used_count": 0}]});
    ada.refused("ALREADY_REVERSED", "Refund", refund).await;
}
