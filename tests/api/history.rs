//! What support can see and do.

use crate::support::*;

#[tokio::test]
async fn a_transaction_is_found_through_any_participant() {
    let app = App::start().await;
    app.player("a").earn(9).await;
    let gift = json!({"currency_id": "gold", "amount": 4, "recipient": player("b"), "request_id": "gift", "reason": "birthday"});
    app.player("a").must("TransferCurrency", gift).await;
    let found = app.player("b").call("GetTransaction", json!({"request_id": "gift"})).await;
    like!(found["transaction"], {
        "reason": "birthday", "time_unix_millis": T0, "sequences": [{"sequence": 2}, {"sequence": 1}],
        "results": [{"operation": "transfer_currency", "movements": [{"owner": player("a"), "delta": -4}, {"delta": 4}]}],
    });
    assert_eq!(app.player("a").call("GetTransaction", json!({"request_id": "gift"})).await, found);
    app.player("c").fails(Code::NotFound, "GetTransaction", json!({"request_id": "gift"})).await;
}

#[tokio::test]
async fn history_is_filtered_by_player_time_tag_and_definition() {
    let app = App::start().await;
    let writes = [
        ("ada", "TryConsumeAction", json!({"action_tag": APPLE, "amount": 1})),
        ("ada", "CreateItem", json!({"definition_id": "apple", "count": 1, "expires_unix_millis": T0 + DAY})),
        ("ada/mage", "CreateItem", json!({"definition_id": "arrow", "count": 1, "reason": "apple"})),
        ("ada", "TryConsumeAction", json!({"action_tag": RAID, "amount": 1})),
    ];
    for (hour, (name, rpc, mut write)) in (0..).zip(writes) {
        app.set_clock(T0 + hour * HOUR).await;
        write["request_id"] = hour.to_string().into();
        app.player(name).must(rpc, write).await;
    }
    for (name, filter, expected) in [
        ("ada/", json!({"page_size": 1}), json!(["3", "2", "1", "0"])),
        ("ada/mage", json!({}), json!(["3", "2"])),
        ("ada/", json!({"from_unix_millis": T0 + HOUR, "until_unix_millis": T0 + 3 * HOUR}), json!(["2", "1"])),
        ("ada/", json!({"action_tag": APPLE}), json!(["0"])),
        ("ada/", json!({"definition_id": "apple"}), json!(["1"])),
    ] {
        assert_eq!(each(&app.player(name).pages("ListHistory", filter, "transactions").await, "request_id"), expected);
    }
}

#[tokio::test]
async fn an_items_history_crosses_owners_splits_and_merges() {
    let app = App::start().await;
    let step = async |minute: i64, name: &str, rpc: &str, mut write: Value| {
        app.set_clock(T0 + minute * MINUTE).await;
        write["request_id"] = minute.to_string().into();
        list(&app.player(name).must(rpc, write).await["items"]).last().unwrap()["item_id"].clone()
    };
    let origin = step(1, "a", "CreateItem", json!({"definition_id": "arrow", "count": 10})).await;
    let part = step(2, "a", "SplitStack", json!({"item_id": origin, "count": 4})).await;
    step(3, "a", "MoveItem", json!({"item_id": origin, "slot": 9})).await;
    let quiver = step(4, "b", "CreateItem", json!({"definition_id": "arrow", "count": 1})).await;
    step(5, "a", "TransferItem", json!({"item_id": part, "count": 4, "recipient": player("b")})).await;
    step(6, "b", "MergeStacks", json!({"item_id": part, "into_item_id": quiver})).await;
    step(7, "b", "TransferItem", json!({"item_id": quiver, "count": 5, "recipient": player("c")})).await;
    for name in ["a", "b"] {
        let trail =
            app.player(name).pages("ListItemHistory", json!({"item_id": part, "page_size": 3}), "transactions").await;
        assert_eq!(each(&trail, "request_id"), json!(["1", "2", "5", "5", "6", "7", "7"]));
    }
}

#[tokio::test]
async fn a_destruction_or_an_expiry_is_undone_once_and_nothing_else_is() {
    let app = App::start().await;
    let ada = app.player("ada");
    let restore = |reply: &Value, item: &str| json!({"original_request_id": reply["request_id"], "item_id": item});
    let sword = ada.grant("iron_sword", 1).await;
    let before = ada.item(&sword).await;
    let destroyed = ada.must("DestroyItem", json!({"item_id": sword, "count": 1})).await;
    like!(ada.must("RestoreItem", restore(&destroyed, &sword)).await, {"items": [{"item_id": sword, "pieces": before["pieces"]}]});
    let given = ada.must("TransferItem", json!({"item_id": sword, "count": 1, "recipient": player("bob")})).await;
    ada.refused("ALREADY_REVERSED", "RestoreItem", restore(&destroyed, &sword)).await;
    ada.refused("NOT_REVERSIBLE", "RestoreItem", restore(&given, &sword)).await;

    let arrows = ada.grant("arrow", 4).await;
    let half = text(&ada.must("SplitStack", json!({"item_id": arrows, "count": 2})).await["items"][1]["item_id"]);
    let merged = ada.must("MergeStacks", json!({"item_id": half, "into_item_id": arrows})).await;
    ada.refused("NOT_REVERSIBLE", "RestoreItem", restore(&merged, &half)).await;
    let sold = ada.must("SellItem", json!({"item_id": arrows, "count": 4, "vendor_id": "james"})).await;
    ada.refused("NOT_REVERSIBLE", "RestoreItem", restore(&sold, &arrows)).await;

    let apples = ada.grant("apple", 3).await;
    app.set_clock(T0 + HOUR).await;
    let history = async || ada.pages("ListHistory", json!({"definition_id": "apple"}), "transactions").await;
    until("the apples are swept", async || list(&history().await).len() == 2).await;
    let restored = ada.must("RestoreItem", restore(&history().await[0], &apples)).await;
    like!(restored["items"], [{"count": 3, "pieces": {"expiring": {"expires_unix_millis": T0 + 2 * HOUR}}}]);
}

/// Gives the character a limit, gold and an item of its own, and one of each in the account scope.
async fn furnish(player: &Client) {
    player.must("RedeemOffer", json!({"offer_id": "welcome_gift", "quantity": 1})).await;
    player.consume(APPLE, 2).await;
    player
        .must("CreateItem", json!({"definition_id": "arrow", "count": 1, "container_id": "bank", "request_id": "old"}))
        .await;
}

#[tokio::test]
async fn deleting_a_character_leaves_what_the_account_holds() {
    let app = App::start().await;
    let ada = app.player("ada");
    furnish(&ada).await;
    like!(ada.must("DeleteCharacter", json!({})).await, {"removed_items": [{"cause": "ITEM_CAUSE_CHARACTER_DELETED"}]});
    assert_eq!([ada.used(APPLE).await, ada.gold().await, ada.balance("gems").await], [0, 0, 10]);
    like!(ada.items().await, [{"container_id": "bank"}]);
    ada.refused("LIMIT_REACHED", "RedeemOffer", json!({"offer_id": "welcome_gift", "quantity": 1})).await;
}

#[tokio::test]
async fn an_export_has_everything_and_an_erasure_leaves_only_a_tombstone() {
    let app = App::start().await;
    let ada = app.player("ada");
    furnish(&ada).await;
    like!(app.export("ada").await, {
        "sequence": 3, "erased": false, "items": [{}, {}], "balances": [{"amount": 0}, {"amount": 10}, {"amount": 100}],
        "transactions": [{"request_id": "old"}, {}, {}],
    });
    let mut watch = ada.watch("WatchInventory", json!({})).await;
    watch.next().await;
    let erase = json!({"account_id": "ada", "request_id": "erase"});
    for replayed in [false, true] {
        like!(app.must("EraseAccount", erase.clone()).await, {"replayed": replayed});
    }
    like!(watch.next().await, {"snapshot": true, "items": []});
    like!(app.export("ada").await, {"erased": true, "items": [], "transactions": [{"request_id": "erase"}]});
    let rows = "select (select count(*) from usages) + (select count(*) from tallies) + (select count(*) from items)";
    assert_eq!(app.database.total(rows).await, 0);
    let late = json!({"definition_id": "arrow", "count": 1, "container_id": "bank", "request_id": "old"});
    ada.refused("ACCOUNT_ERASED", "CreateItem", late).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn inspect_prints_tables_or_json() {
    let app = App::start().await;
    furnish(&app.player("ada")).await;
    let tables = app.cli(&["inspect", "ada"]).await.ok();
    says!(tables, "is at sequence 3", "8 / 10 remaining", "hearthstone", "bank 1", "+100 gold", "redeem_offer");
    let json: Value =
        serde_json::from_str(&app.cli(&["inspect", "ada", "--json", "--history", "1"]).await.ok()).unwrap();
    like!(json, {"items": [{}, {}], "transactions": [{"requestId": "old"}]});
    says!(app.cli(&["inspect", "nobody"]).await.ok(), "never been written to");
}

#[tokio::test]
async fn a_restored_rental_stays_a_rental() {
    let app = App::with("", &[("sweep_interval", "0s")]).await;
    let ada = app.player("ada");
    let rental = json!({"definition_id": "iron_sword", "count": 1, "expires_unix_millis": T0 + HOUR});
    let sword = ada.must("CreateItem", rental).await["items"][0]["item_id"].take();
    ada.must("DestroyItem", json!({"item_id": sword, "count": 1, "request_id": "loss"})).await;
    app.set_clock(T0 + HOUR).await;
    let restore = |until: i64| json!({"item_id": sword, "original_request_id": "loss", "expires_unix_millis": until});
    says!(ada.fails(Code::InvalidArgument, "RestoreItem", restore(0)).await, "expires_unix_millis is required");
    like!(ada.must("RestoreItem", restore(T0 + DAY)).await, {"items": [{"pieces": {"expiring": {"expires_unix_millis": T0 + DAY}}}]});
}

#[tokio::test]
async fn inspect_tells_sales_trades_and_losses_from_the_players_side() {
    let app = App::start().await;
    let ada = app.player("ada");
    let (ring, arrows) = (ada.grant("copper_ring", 3).await, ada.grant("arrow", 7).await);
    ada.must("SellItem", json!({"item_id": arrows, "count": 7, "vendor_id": "james"})).await;
    ada.must("BuyBackItem", json!({"item_id": arrows})).await;
    ada.must("TransferItem", json!({"item_id": arrows, "count": 1, "recipient": player("bob")})).await;
    ada.must("DestroyItem", json!({"item_id": ring, "count": 1})).await;
    let tables = app.cli(&["inspect", "ada"]).await.ok();
    says!(
        tables,
        "+3 copper_ring",
        "-7 arrow, +21 gold",
        "+7 arrow, -21 gold",
        "bob",
        format!("-1 copper_ring {ring}")
    );
}

#[tokio::test]
async fn a_trail_that_is_too_long_keeps_its_newest_entries() {
    let app = App::start().await;
    let ada = app.player("ada");
    let arrows = ada.grant("arrow", 9000).await;
    let shot = json!({"operations": [operation("destroy_item", "ada", json!({"item_id": arrows, "count": 1}))]});
    for _ in 0..3 {
        app.call("Batch", json!({"requests": vec![&shot; 700], "brief": true})).await;
    }
    ada.must("DestroyItem", json!({"item_id": arrows, "count": 1, "request_id": "last"})).await;
    let request = json!({"item_id": arrows, "page_size": 1000});
    like!(ada.call("ListItemHistory", request.clone()).await, {"truncated": true});
    let trail = ada.pages("ListItemHistory", request, "transactions").await;
    like!(trail[1999], {"request_id": "last"});
}
