//! A purchase can be reversed once, and no mix of reversing, refunding and restoring makes something of nothing.

use rand::prelude::*;

use crate::support::*;

const SHOP: &str = r#"
    limits.Shop = { max_uses = 5, reset = "never" }
    limits.Keys = { max_uses = 5, reset = "never" }
    offers.vest = { limits = ["Shop"], cost = { gold = 10, iron_ore = 2, Keys = 1 }, grants = { leather_vest = 1 } }
    offers.pack = { cost = { gold = 10 }, grants = { gems = 5, arrow = 10, "Energy.Life" = 20 } }
    offers.blade = { cost = { gold = 10 }, grants = { runed_blade = 1 } }
    offers.sword = { cost = { gold = 10 }, grants = { iron_sword = 1 } }
    offers.toll = { limits = ["Shop"], cost = { iron_ore = 2 } }
"#;

pub fn of(request: &str) -> Value {
    json!({"original_request_id": request})
}

async fn buy(player: &Client, offer: &str, request: &str) -> Value {
    player.must("RedeemOffer", json!({"offer_id": offer, "quantity": 1, "request_id": request})).await
}

async fn shopper(app: &App, name: &str) -> (Client, String) {
    let player = app.player(name);
    player.earn(100).await;
    let ore = player.grant("iron_ore", 4).await;
    (player, ore)
}

async fn units(player: &Client, definition: &str) -> i64 {
    list(&player.items().await).iter().filter(|it| it["definition_id"] == definition).map(|it| int(&it["count"])).sum()
}

#[tokio::test]
async fn the_goods_go_and_the_price_and_the_uses_return_once() {
    let app = App::with(SHOP, &[]).await;
    let (ada, _) = shopper(&app, "ada").await;
    let vest = buy(&ada, "vest", "first").await["items"][1]["item_id"].take();
    buy(&ada, "vest", "second").await;
    ada.must("EquipItem", json!({"item_id": vest})).await;
    like!(ada.must("ReversePurchase", of("first")).await, {
        "removed_items": [{"item_id": vest, "cause": "ITEM_CAUSE_REVERSED"}], "unreturned": [], "shortfall": null,
    });
    assert_eq!(
        [ada.gold().await, units(&ada, "iron_ore").await, ada.used("Shop").await, ada.used("Keys").await],
        [90, 2, 1, 1]
    );
    ada.refused("ALREADY_REVERSED", "ReversePurchase", of("first")).await;
    ada.refused("ALREADY_REVERSED", "Refund", of("first")).await;

    ada.must("Refund", of("second")).await;
    let reversed = ada.must("ReversePurchase", of("second")).await;
    like!(reversed["unreturned"], [{"action_tag": "Shop", "reason": "REFUSAL_REASON_ALREADY_REVERSED"}]);
    assert_eq!(
        [ada.gold().await, units(&ada, "iron_ore").await, ada.used("Shop").await, ada.used("Keys").await],
        [100, 4, 0, 0]
    );
    app.audit().await.ok();
}

#[tokio::test]
async fn goods_that_are_gone_refuse_it_and_a_chargeback_takes_what_is_left() {
    let app = App::with(SHOP, &[]).await;
    let (ada, _) = shopper(&app, "ada").await;
    let arrows = buy(&ada, "pack", "pack").await["items"][0]["item_id"].take();
    let part = ada.must("SplitStack", json!({"item_id": arrows, "count": 3})).await["items"][1]["item_id"].take();
    ada.must("MoveItem", json!({"item_id": part, "container_id": "bank"})).await;
    ada.must("ReversePurchase", json!({"original_request_id": "pack", "validate_only": true})).await;
    ada.must("SellItem", json!({"item_id": arrows, "count": 2, "vendor_id": "james"})).await;
    ada.must("AdjustBalance", json!({"currency_id": "gems", "amount": -1})).await;
    ada.consume("Energy.Life", 110).await;
    like!(ada.call("ReversePurchase", of("pack")).await["refusals"], [
        {"reason": "REFUSAL_REASON_INSUFFICIENT_BALANCE", "subject_id": "gems", "missing": 1},
        {"reason": "REFUSAL_REASON_INSUFFICIENT_ITEMS", "subject_id": "arrow", "missing": 2},
        {"reason": "REFUSAL_REASON_LIMIT_REACHED", "subject_id": "Energy.Life", "missing": 10},
    ]);

    let chargeback = json!({"original_request_id": "pack", "take_what_is_left": true, "request_id": "back"});
    let shortfall = ada.must("ReversePurchase", chargeback).await["shortfall"].take();
    like!(shortfall, {"quantities": [{"currency_id": "gems", "amount": 1}, {"amount": 2}], "uses": [{"amount": 10}]});
    like!(ada.call("GetTransaction", json!({"request_id": "back"})).await["transaction"]["results"], [{"shortfall": shortfall}]);
    assert_eq!([ada.gold().await, ada.balance("gems").await, units(&ada, "arrow").await], [96, 0, 0]);
    ada.refused("ALREADY_REVERSED", "ReversePurchase", of("pack")).await;
    ada.refused("NOT_REVERSIBLE", "Refund", of("back")).await;
    like!(ada.usage("Energy.Life").await, {"remaining": 0});

    // What turns up later is collected, once.
    let alt = app.player("ada/alt");
    alt.grant("arrow", 5).await;
    alt.must("AdjustBalance", json!({"currency_id": "gems", "amount": 5})).await;
    let collect = json!({"original_request_id": "back", "take_what_is_left": true});
    like!(alt.must("ReversePurchase", collect.clone()).await, {"items": [{"count": 3}], "balances": [{"amount": 4}], "shortfall": {"quantities": []}});
    alt.refused("ALREADY_REVERSED", "ReversePurchase", collect).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn what_rolled_stands_and_gems_that_were_not_bought_stay() {
    let app = App::with(SHOP, &[]).await;
    let (ada, _) = shopper(&app, "ada").await;
    ada.must("AdjustBalance", json!({"currency_id": "gems", "amount": 5})).await;
    for offer in ["sword", "keep_strongbox", "toll"] {
        buy(&ada, offer, offer).await;
        for take_what_is_left in [false, true] {
            let request = json!({"original_request_id": offer, "take_what_is_left": take_what_is_left});
            ada.refused("NOT_REVERSIBLE", "ReversePurchase", request).await;
        }
    }
    let (bob, _) = shopper(&app, "bob").await;
    let (blade, ruby) =
        (buy(&bob, "blade", "blade").await["items"][0]["item_id"].take(), bob.grant("ember_ruby", 1).await);
    bob.must("SocketGem", json!({"item_id": blade, "gem_item_id": ruby})).await;
    bob.grant("copper_ring", 98).await;
    like!(bob.must("ReversePurchase", of("blade")).await["items"], [{"item_id": ruby, "container_id": "mailbox"}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_purchase_that_a_server_put_together_is_reversed_whole_and_a_trade_never() {
    let app = App::with(SHOP, &[]).await;
    let (ada, _) = shopper(&app, "ada").await;
    let adjust = |who, amount: i64| operation("adjust_balance", who, json!({"currency_id": "gold", "amount": amount}));
    let ring = operation("create_item", "ada", json!({"definition_id": "copper_ring", "count": 1}));
    let take = operation("take_items", "ada", json!({"definition_id": "iron_ore", "count": 1}));
    app.must("Execute", json!({"request_id": "own", "operations": [adjust("ada", -10), take, ring]})).await;
    app.must("Execute", json!({"request_id": "trade", "operations": [adjust("ada", -10), adjust("bob", 10), ring]}))
        .await;
    app.must("Execute", json!({"request_id": "fine", "operations": [adjust("ada", -10)]})).await;
    let price_alone = json!({"original_request_id": "own", "operation_indexes": [0]});
    for request in [price_alone, of("trade"), of("fine")] {
        ada.refused("NOT_REVERSIBLE", "ReversePurchase", request).await;
    }
    ada.must("ReversePurchase", of("own")).await;
    ada.must("ReversePurchase", json!({"original_request_id": "trade", "take_what_is_left": true})).await;
    assert_eq!([ada.gold().await, units(&ada, "iron_ore").await, units(&ada, "copper_ring").await], [80, 4, 0]);

    let blade = operation("redeem_offer", "ada", json!({"offer_id": "blade", "quantity": 1}));
    app.must("Execute", json!({"request_id": "two", "operations": [blade, blade]})).await;
    ada.must("ReversePurchase", json!({"original_request_id": "two", "operation_indexes": [1]})).await;
    like!(ada.must("ReversePurchase", of("two")).await, {"balances": [{"amount": 80}]});
}

#[tokio::test]
async fn no_order_of_refunds_reversals_and_restores_leaves_more_than_there_was() {
    let app = App::with(SHOP, &[]).await;
    let mut dice = StdRng::seed_from_u64(7);
    let mut allowed = std::collections::BTreeSet::new();
    for round in 0..40 {
        let (who, ore) = shopper(&app, &format!("player-{round}")).await;
        let mut requests = vec!["vest".to_owned(), "toll".to_owned()];
        requests.shuffle(&mut dice);
        for offer in &requests {
            buy(&who, offer, offer).await;
        }
        let mut granted_ore = 0;
        for turn in 0..14 {
            let target = requests.choose(&mut dice).unwrap();
            let (rpc, mut body) = match dice.random_range(0..12) {
                0 => ("DeleteCharacter", json!({})),
                1..4 => ("RestoreCharacter", of(requests.last().unwrap())),
                4..6 => ("Refund", json!({"original_request_id": target, "include_costs": dice.random::<bool>()})),
                6..9 => (
                    "ReversePurchase",
                    json!({"original_request_id": target, "take_what_is_left": dice.random_ratio(1, 4)}),
                ),
                _ => ("RestoreItem", json!({"original_request_id": target, "item_id": ore, "as_grant": true})),
            };
            body["request_id"] = turn.to_string().into();
            if who.call(rpc, body).await["allowed"] == true {
                requests.push(turn.to_string());
                allowed.insert(rpc);
                granted_ore += if rpc == "RestoreItem" { 2 } else { 0 };
            }
            let (vests, ore) = (units(&who, "leather_vest").await, units(&who, "iron_ore").await);
            assert!(who.gold().await + 10 * vests <= 100, "round {round}, turn {turn}");
            assert!(ore <= 4 && ore - granted_ore + 2 * vests <= 4, "round {round}, turn {turn}");
            assert!(who.used("Keys").await >= vests, "round {round}, turn {turn}");
        }
    }
    assert_eq!(allowed.len(), 5, "{allowed:?}");
    app.audit().await.ok();
}

#[tokio::test]
async fn an_offer_among_other_operations_must_be_named_and_worn_ammunition_returns_to_the_bag() {
    let app = App::with(SHOP, &[]).await;
    let (ada, _) = shopper(&app, "ada").await;
    let blade = operation("redeem_offer", "ada", json!({"offer_id": "blade", "quantity": 1}));
    app.must(
        "Execute",
        json!({"request_id": "mixed", "operations": [blade, operation("claim_character", "ada", json!({}))]}),
    )
    .await;
    says!(
        ada.refused("NOT_REVERSIBLE", "ReversePurchase", of("mixed")).await["message"],
        "operation 1, claim_character"
    );
    ada.must("ReversePurchase", json!({"original_request_id": "mixed", "operation_indexes": [0]})).await;

    ada.must("EquipItem", json!({"item_id": ada.grant("fire_arrow", 5).await})).await;
    let take =
        operation("take_items", "ada", json!({"definition_id": "fire_arrow", "count": 5, "container_id": "equipment"}));
    let ring = operation("create_item", "ada", json!({"definition_id": "copper_ring", "count": 1}));
    app.must("Execute", json!({"request_id": "worn", "operations": [take, ring]})).await;
    like!(ada.must("ReversePurchase", of("worn")).await["items"], [{"count": 5, "container_id": "bag"}]);
}
