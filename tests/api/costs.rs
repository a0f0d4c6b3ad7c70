//! Costs with alternatives, tags, containers and the caller's choice; and transfers that top up.

use crate::support::*;

const SHOP: &str = "
    items.bound_ore = { stackable.max = 50, binding.on = 'pickup', tags = ['material'] }
    items.wilting_herb = { stackable.max = 50, expiring.after = '1h', tags = ['material'] }
    items.'this|that' = {}
    offers.smelt = { group = 'smelt', cost = { 'bound_ore|iron_ore' = 5 } }
    offers.brew = { cost = { '#material' = 3, iron_ore = 1 }, pay_from = ['bank', 'bag'] }
    offers.scrap.cost.'#weapon' = 1
    offers.ticket.cost.'copper_ring|gold' = 3
    offers.odd.cost.'this|that' = 1
    items.rake = { durability.max = 9, fees.repair_per_point.'free_gems|gems' = 2 }
    items.club = { tags = ['weapon'], enhance.levels = [{ cost = { '#weapon' = 1 } }] }";

fn redeem(offer: &str) -> Value {
    json!({"offer_id": offer, "quantity": 1})
}

fn paying(offer: &str, item_ids: &[&str]) -> Value {
    json!({"offer_id": offer, "quantity": 1, "payment": {"item_ids": item_ids}})
}

#[tokio::test]
async fn alternatives_pay_in_order_at_the_price_that_was_listed() {
    let app = App::with(SHOP, &[]).await;
    let ada = app.player("ada");
    ada.grant("iron_ore", 4).await;
    ada.grant("bound_ore", 3).await;
    let mut smelt = redeem("smelt");
    smelt["expected_price"] = ada.call("ListOffers", json!({"group_id": "smelt"})).await["offers"][0]["cost"].take();
    ada.must("RedeemOffer", smelt.clone()).await;
    like!(ada.items().await, [{"definition_id": "iron_ore", "count": 2}]);
    like!(ada.refused("INSUFFICIENT_ITEMS", "RedeemOffer", smelt).await, {"subject_id": "bound_ore|iron_ore", "missing": 3});

    ada.grant("copper_ring", 1).await;
    ada.earn(5).await;
    like!(ada.must("RedeemOffer", redeem("ticket")).await, {"removed_items": [{}], "balances": [{"amount": 3}]});
    ada.grant("this|that", 1).await;
    like!(ada.must("RedeemOffer", redeem("odd")).await, {"removed_items": [{"definition_id": "this|that"}]});

    let rake = ada.grant("rake", 1).await;
    ada.must("WearItems", json!({"wear": [{"item_id": rake, "amount": 4}]})).await;
    ada.must("AdjustBalance", json!({"currency_id": "free_gems", "amount": 5})).await;
    like!(ada.refused("INSUFFICIENT_BALANCE", "RepairItem", json!({"item_id": rake})).await, {"missing": 3});
}

#[tokio::test]
async fn a_tag_takes_the_soonest_to_expire_from_the_named_containers_and_a_refund_puts_it_back() {
    let app = App::with(SHOP, &[]).await;
    let ada = app.player("ada");
    ada.grant("iron_ore", 1).await;
    ada.grant("oak_wood", 9).await;
    ada.grant("wilting_herb", 1).await;
    for count in [1, 50] {
        let bank = json!({"definition_id": if count == 1 { "bound_ore" } else { "oak_wood" }, "count": count, "container_id": "bank"});
        ada.must("CreateItem", bank).await;
    }
    let place = |items: Value| {
        Vec::from_iter(list(&items).iter().map(|it| json!([it["container_id"], it["definition_id"], it["count"]])))
    };
    let before = place(ada.items().await);
    let brewed = ada.must("RedeemOffer", redeem("brew")).await;
    assert_eq!(place(ada.items().await), [json!(["bag", "oak_wood", 9]), json!(["bank", "oak_wood", 49])]);
    ada.must("Refund", json!({"original_request_id": brewed["request_id"], "include_costs": true})).await;
    assert_eq!(place(ada.items().await), before);

    let mut from = redeem("brew");
    from["payment"] = json!({"container_ids": ["bank"]});
    like!(ada.refused("INSUFFICIENT_ITEMS", "RedeemOffer", from.clone()).await, {"subject_id": "iron_ore"});
    from["payment"] = json!({"container_ids": ["equipment"]});
    says!(ada.fails(Code::InvalidArgument, "RedeemOffer", from).await, "not storage");
    // Another character cannot pay with what is bound to her.
    let mage = app.player("ada/mage");
    mage.grant("iron_ore", 1).await;
    like!(mage.must("RedeemOffer", redeem("brew")).await["items"], [{"definition_id": "oak_wood", "count": 47}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn the_plainest_pays_unless_the_caller_chooses_and_a_choice_that_cannot_pay_takes_nothing() {
    let app = App::with(SHOP, &[]).await;
    let ada = app.player("ada");
    let prized = json!({"definition_id": "iron_sword", "count": 1, "pieces": {"enhance": {"level": 3}}});
    let prized = text(&ada.must("CreateItem", prized).await["items"][0]["item_id"]);
    let [plain, club, worn, wood] = [
        ada.grant("ranger_bow", 1).await,
        ada.grant("club", 1).await,
        ada.grant("iron_sword", 1).await,
        ada.grant("oak_wood", 1).await,
    ];
    ada.must("EquipItem", json!({"item_id": worn})).await;
    like!(ada.must("RedeemOffer", redeem("scrap")).await["removed_items"], [{"item_id": plain}]);
    for (reason, item) in [("ITEM_NOT_HELD", &plain), ("ITEM_EQUIPPED", &worn), ("NOT_APPLICABLE", &wood)] {
        like!(ada.refused(reason, "RedeemOffer", paying("scrap", &[item])).await, {"item_id": item});
    }
    says!(
        ada.fails(Code::InvalidArgument, "RedeemOffer", paying("scrap", &[&club, &club])).await,
        "payment.item_ids",
        "twice"
    );

    let spare = ada.grant("club", 1).await;
    let enhance = |fodder: &str| json!({"item_id": club, "payment": {"item_ids": [fodder]}});
    says!(ada.fails(Code::InvalidArgument, "EnhanceItem", enhance(&club)).await, "the item that the cost is for");
    like!(ada.must("EnhanceItem", enhance(&prized)).await["removed_items"], [{"item_id": prized}]);
    like!(ada.item(&spare).await, {"version": 1});
}

#[tokio::test]
async fn a_transfer_tops_up_only_when_asked_and_history_follows_the_units() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let (ore, stock) = (ada.grant("iron_ore", 30).await, bob.grant("iron_ore", 40).await);
    bob.grant("copper_ring", 99).await;
    let give = |count: i64, top_up: bool| json!({"item_id": ore, "count": count, "recipient": player("bob"), "top_up": top_up});
    ada.refused("CONTAINER_FULL", "TransferItem", give(4, false)).await;
    ada.refused("CONTAINER_FULL", "TransferItem", give(11, true)).await;
    like!(ada.must("TransferItem", give(4, true)).await["items"], [{"item_id": ore, "count": 26}, {"item_id": stock, "count": 44}]);
    bob.must("TakeItems", json!({"definition_id": "copper_ring", "count": 1})).await;
    ada.must("TransferItem", give(26, true)).await;
    assert_eq!([bob.item(&stock).await["count"].take(), bob.item(&ore).await["count"].take()], [50, 20]);
    like!(ada.items().await, []);
    let trail = bob.call("ListItemHistory", json!({"item_id": stock})).await;
    says!(trail, ore, "\"ada\"");

    // Between characters who share a bank, a stack does not top itself up.
    let banked = ada.must("CreateItem", json!({"definition_id": "oak_wood", "count": 5, "container_id": "bank"})).await;
    let to_mage = json!({
        "item_id": banked["items"][0]["item_id"], "count": 2, "recipient": player("ada/mage"), "container_id": "bank", "top_up": true,
    });
    ada.must("TransferItem", to_mage).await;
    assert_eq!(each(&ada.items().await, "count"), json!([3, 2]));
    app.audit().await.ok();
}
