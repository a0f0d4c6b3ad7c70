//! Containers, slots and currencies.

use crate::support::*;

const POUCH: &str = "containers.pouch = { capacity = 2 }";

#[tokio::test]
async fn a_grant_to_a_full_container_is_refused_or_partial_or_overflows() {
    let app = App::with(POUCH, &[]).await;
    let grant = |when_full: &str| json!({"definition_id": "health_potion", "count": 45, "container_id": "pouch", "when_full": when_full});
    let ada = app.player("ada");
    like!(ada.refused("CONTAINER_FULL", "CreateItem", grant("WHEN_FULL_UNSPECIFIED")).await, {"subject_id": "pouch", "missing": 1});
    like!(ada.items().await, []);
    like!(ada.must("CreateItem", grant("WHEN_FULL_PARTIAL")).await, {"items": [{"count": 20}, {"count": 20}], "ungranted_count": 5});
    let overflowed = app.player("bob").must("CreateItem", grant("WHEN_FULL_OVERFLOW")).await;
    like!(overflowed, {"items": [{}, {}, {"container_id": "mailbox", "count": 5}], "ungranted_count": 0});
    let mailed = json!({"item_id": overflowed["items"][2]["item_id"]});
    app.player("bob").refused("WRONG_CONTAINER", "UseItem", mailed.clone()).await;
    app.player("bob").must("MoveItem", mailed.clone()).await;
    app.player("bob").must("UseItem", mailed).await;
}

#[tokio::test]
async fn items_move_swap_and_are_destroyed() {
    let app = App::start().await;
    let ada = app.player("ada");
    let (sword, arrows) = (ada.grant("iron_sword", 1).await, ada.grant("arrow", 9).await);
    like!(ada.refused("SLOT_OCCUPIED", "MoveItem", json!({"item_id": sword, "slot": 2})).await, {"item_id": arrows});
    ada.must("SwapItems", json!({"item_id": sword, "other_item_id": arrows})).await;
    ada.must("DestroyItem", json!({"item_id": arrows, "count": 4})).await;
    like!(ada.items().await, [{"item_id": arrows, "slot": 1, "count": 5, "version": 3}, {"item_id": sword, "slot": 2}]);
    ada.refused("INSUFFICIENT_ITEMS", "DestroyItem", json!({"item_id": arrows, "count": 6})).await;
    ada.refused("VERSION_MISMATCH", "DestroyItem", json!({"item_id": arrows, "count": 5, "expected_version": 2})).await;
    let destroyed = ada.must("DestroyItem", json!({"item_id": arrows, "count": 5, "expected_version": 3})).await;
    like!(destroyed, {"removed_items": [{"cause": "ITEM_CAUSE_DESTROYED", "count": 5}]});
}

#[tokio::test]
async fn the_bank_is_shared_by_an_account_and_a_bag_is_not() {
    let app = App::start().await;
    let (ranger, mage) = (app.player("ada/ranger"), app.player("ada/mage"));
    let sword = ranger.grant("iron_sword", 1).await;
    mage.refused("ITEM_NOT_HELD", "MoveItem", json!({"item_id": sword, "slot": 5})).await;
    ranger.must("MoveItem", json!({"item_id": sword, "container_id": "bank"})).await;
    mage.must("MoveItem", json!({"item_id": sword})).await;
    like!(ranger.items().await, []);
    like!(app.player("ada/").items().await, [{"item_id": sword, "owner": player("ada/mage")}]);
}

#[tokio::test]
async fn a_container_grows_for_one_player_and_never_shrinks_past_an_item() {
    let app = App::with(POUCH, &[]).await;
    let ada = app.player("ada");
    ada.must("ResizeContainer", json!({"container_id": "pouch", "capacity": 3})).await;
    let three = json!({"definition_id": "copper_ring", "count": 3, "container_id": "pouch"});
    ada.must("CreateItem", three.clone()).await;
    app.player("bob").refused("CONTAINER_FULL", "CreateItem", three).await;
    ada.refused("SLOT_OCCUPIED", "ResizeContainer", json!({"container_id": "pouch", "capacity": 2})).await;
    assert_eq!(
        each(&ada.pages("ListContainers", json!({"page_size": 2}), "containers").await, "capacity"),
        json!([100, 200, 6, 500, 3])
    );
}

#[tokio::test]
async fn taking_a_definition_crosses_stacks_soonest_to_expire_first() {
    let app = App::start().await;
    let ada = app.player("ada");
    for deadline in [0, T0 + DAY, T0 + HOUR] {
        ada.must("CreateItem", json!({"definition_id": "arrow", "count": 5, "expires_unix_millis": deadline})).await;
    }
    like!(ada.refused("INSUFFICIENT_ITEMS", "TakeItems", json!({"definition_id": "arrow", "count": 16})).await, {"missing": 1});
    ada.must("TakeItems", json!({"definition_id": "arrow", "count": 7})).await;
    like!(ada.items().await, [{"count": 5, "pieces": {"expiring": null}}, {"count": 3, "slot": 2}]);
}

#[tokio::test]
async fn listings_filter_and_page() {
    let app = App::start().await;
    let ada = app.player("ada");
    for (definition, container) in [("copper_ring", "bag"), ("leather_vest", "bag"), ("copper_ring", "bank")] {
        ada.must("CreateItem", json!({"definition_id": definition, "count": 40, "container_id": container})).await;
    }
    assert_eq!(list(&ada.call("ListItems", json!({})).await["items"]).len(), 100);
    for (container, definition, count) in
        [("", "", 120), ("bag", "", 80), ("", "copper_ring", 80), ("bank", "leather_vest", 0)]
    {
        let filter = json!({"container_id": container, "definition_id": definition, "page_size": 7});
        let ids = each(&ada.pages("ListItems", filter, "items").await, "item_id");
        assert_eq!(
            (list(&ids).len(), list(&ids).iter().collect::<std::collections::HashSet<_>>().len()),
            (count, count)
        );
    }
}

#[tokio::test]
async fn a_balance_stays_between_zero_and_its_cap_in_its_own_scope() {
    let app = App::start().await;
    let (ranger, mage) = (app.player("ada/ranger"), app.player("ada/mage"));
    let gems = |amount: i64| json!({"currency_id": "gems", "amount": amount});
    ranger.earn(5).await;
    ranger.must("AdjustBalance", gems(999_999)).await;
    like!(mage.refused("BALANCE_CAP_EXCEEDED", "AdjustBalance", gems(1)).await, {"missing": 1});
    mage.refused("BALANCE_CAP_EXCEEDED", "AdjustBalance", gems(i64::MAX)).await;
    mage.refused("INSUFFICIENT_BALANCE", "AdjustBalance", gems(i64::MIN)).await;
    assert_eq!([mage.gold().await, mage.balance("gems").await], [0, 999_999]);
}
