//! Offers: limits, costs and grants in one.

use crate::support::*;

#[tokio::test]
async fn a_purchase_consumes_charges_and_grants_at_the_price_that_was_shown() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(100).await;
    let buy =
        json!({"offer_id": "james_apple", "quantity": 3, "expected_price": [{"currency_id": "gold", "amount": 5}]});
    let bought = ada.must("RedeemOffer", buy.clone()).await;
    like!(bought, {"usages": [{"used_count": 3}], "balances": [{"amount": 85}], "items": [{"definition_id": "apple", "count": 3}]});
    ada.refused("LIMIT_REACHED", "RedeemOffer", json!({"offer_id": "james_apple", "quantity": 8})).await;
    ada.refused("PRICE_CHANGED", "RedeemOffer", json!({"offer_id": "james_apple", "quantity": 1, "check_price": true}))
        .await;
    app.publish("economy.toml", "cost = { gold = 5 }", "cost = { gold = 6 }").await;
    ada.refused("PRICE_CHANGED", "RedeemOffer", buy).await;
    // The apples stay with her, so their price does not come back.
    like!(ada.must("Refund", json!({"original_request_id": bought["request_id"], "include_costs": true})).await, {"balances": []});
    assert_eq!(ada.gold().await, 85);
}

#[tokio::test]
async fn a_listing_says_what_is_available_and_all_that_is_lacking() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(20).await;
    ada.grant("oak_wood", 2).await;
    like!(ada.pages("ListOffers", json!({"group_id": "james", "page_size": 1}), "offers").await, [
        {"offer_id": "james_apple", "available": true, "cost": [{"amount": 5}], "usages": [{"remaining": 10}]},
        {"available": false, "refusals": [{"subject_id": "iron_ore", "missing": 1}, {"subject_id": "oak_wood", "missing": 1}]},
    ]);
    ada.grant("oak_wood", 2).await;
    ada.grant("iron_ore", 1).await;
    ada.must("RedeemOffer", json!({"offer_id": "james_ranger_bow", "quantity": 1})).await;
    like!(ada.items().await, [{"definition_id": "oak_wood", "count": 1}, {"definition_id": "ranger_bow"}]);
}

#[tokio::test]
async fn prices_are_multiplied_in_sixty_four_checked_bits() {
    let extra = "offers.dear = { cost = { gold = 10_000_000 }, grants = { arrow = 1 } }
                 offers.absurd = { cost = { gold = 4_611_686_018_427_387_904 }, grants = { arrow = 1 } }";
    let app = App::with(extra, &[]).await;
    let ada = app.player("ada");
    ada.earn(6_000_000_000).await;
    ada.refused("AMOUNT_TOO_LARGE", "RedeemOffer", json!({"offer_id": "absurd", "quantity": 2})).await;
    assert_eq!((ada.gold().await, ada.items().await), (6_000_000_000, json!([])));
    like!(ada.must("RedeemOffer", json!({"offer_id": "dear", "quantity": 600})).await, {"balances": [{"amount": 0}]});
}

#[tokio::test]
async fn refunded_materials_go_back_onto_their_stack_in_a_full_bag() {
    let app = App::with("offers.toll = { cost = { iron_ore = 2 } }", &[]).await;
    let ada = app.player("ada");
    let ore = ada.grant("iron_ore", 10).await;
    ada.grant("copper_ring", 99).await;
    ada.must("RedeemOffer", json!({"offer_id": "toll", "quantity": 1, "request_id": "toll"})).await;
    let refund = json!({"original_request_id": "toll", "include_costs": true});
    like!(ada.must("Refund", refund.clone()).await, {"items": [{"item_id": ore, "count": 10}]});
    ada.refused("ALREADY_REVERSED", "Refund", refund).await;
    says!(ada.fails(Code::NotFound, "ListOffers", json!({"group_id": "jmaes"})).await, "offer group");
}
