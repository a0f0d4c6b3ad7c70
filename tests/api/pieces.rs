//! Each piece and its verbs. Their rules have table tests beside them, in `src/rules/pieces`.

use futures_util::future::join_all;

use crate::support::*;

/// Stops the app's only replica, and starts it again at a later time.
async fn restart_at(app: &mut App, unix_millis: i64) {
    app.first.kill().await;
    app.database.execute(&format!("update service set clock_frozen_millis = {unix_millis}")).await;
    app.first.restart().await;
}

const NO_SWEEPER: Settings = &[("sweep_interval", "0s")];

fn stat(stats: &Value, id: &str) -> i64 {
    list(stats).iter().filter(|stat| stat["stat_id"] == id).map(|stat| int(&stat["value"])).sum()
}

#[tokio::test]
async fn a_new_item_has_its_dynamic_pieces_a_version_and_a_slot() {
    let app = App::start().await;
    let ada = app.player("ada");
    let created = ada.must("CreateItem", json!({"definition_id": "iron_sword", "count": 2})).await["items"].take();
    let pieces = json!({"durability": {"current": 100, "max": 100}, "equipment": {"rolled_stats": [{}, {}]}, "enhance": {"level": 0}});
    like!(created, [{"count": 1, "version": 1, "container_id": "bag", "slot": 1, "pieces": pieces}, {"slot": 2}]);
    assert_eq!(ada.items().await, created);
    assert_eq!(ada.item(&text(&created[1]["item_id"])).await, created[1]);
    // The second phase: a bow's durability reads the stat that was rolled beside it.
    let bow = ada.item(&ada.grant("ranger_bow", 1).await).await["pieces"].take();
    assert_eq!(bow["durability"]["max"], 60 + stat(&bow["equipment"]["rolled_stats"], "sturdiness"));
}

#[tokio::test]
async fn stacks_top_up_split_and_merge() {
    let app = App::start().await;
    let ada = app.player("ada");
    let first = ada.grant("health_potion", 15).await;
    ada.grant("health_potion", 10).await;
    like!(ada.items().await, [{"item_id": first, "count": 20}, {"count": 5}]);
    let split = ada.must("SplitStack", json!({"item_id": first, "count": 8, "slot": 9})).await;
    like!(split["items"], [{"item_id": first, "count": 12}, {"count": 8, "slot": 9}]);
    let merge = json!({"item_id": split["items"][1]["item_id"], "into_item_id": first});
    like!(ada.must("MergeStacks", merge).await, {"items": [{"count": 20}], "removed_items": [{"cause": "ITEM_CAUSE_MERGED"}]});
    ada.refused(
        "STACK_FULL",
        "MergeStacks",
        json!({"item_id": ada.items().await[1]["item_id"], "into_item_id": first}),
    )
    .await;
}

#[tokio::test]
async fn stacks_with_different_deadlines_never_merge() {
    let app = App::start().await;
    let ada = app.player("ada");
    let grant = async |count: i64, deadline: i64| {
        let create = json!({"definition_id": "health_potion", "count": count, "expires_unix_millis": deadline});
        ada.must("CreateItem", create).await["items"][0]["item_id"].take()
    };
    let (x, y) = (grant(5, T0 + MINUTE).await, grant(5, T0 + HOUR).await);
    ada.refused("STACKS_DIFFER", "MergeStacks", json!({"item_id": x, "into_item_id": y})).await;
    ada.refused("STACKS_DIFFER", "MergeStacks", json!({"item_id": y, "into_item_id": x})).await;
    grant(1, T0 + MINUTE).await;
    ada.refused("NOTHING_TO_DO", "MergeStacks", json!({"item_id": x, "into_item_id": x})).await;
    like!(ada.items().await, [{"item_id": x, "count": 6}, {"item_id": y, "count": 5, "version": 1}]);
}

#[tokio::test]
async fn wear_breaks_items_and_repair_costs_the_default_or_the_overriding_fee() {
    let app = App::start().await;
    let ada = app.player("ada");
    let (sword, bow) = (ada.grant("iron_sword", 1).await, ada.grant("ranger_bow", 1).await);
    let worn = ada
        .must("WearItems", json!({"wear": [{"item_id": sword, "amount": 999}, {"item_id": bow, "amount": 7}]}))
        .await;
    like!(worn["items"], [{"version": 2, "pieces": {"durability": {"current": 0}}}, {"version": 2}]);
    ada.refused("ITEM_BROKEN", "EquipItem", json!({"item_id": sword})).await;
    ada.earn(60).await;
    like!(ada.refused("INSUFFICIENT_BALANCE", "RepairItem", json!({"item_id": sword})).await, {"missing": 40});
    like!(ada.must("RepairItem", json!({"item_id": bow})).await, {"balances": [{"amount": 46}]});
    ada.earn(54).await;
    let repaired = ada.must("RepairItem", json!({"item_id": sword})).await;
    like!(repaired, {"items": [{"pieces": {"durability": {"current": 100}}}], "balances": [{"amount": 0}]});
}

#[tokio::test]
async fn equipping_swaps_with_what_was_worn_and_heeds_the_class() {
    let app = App::start().await;
    let ada = app.player("ada");
    let (sword, bow) = (ada.grant("iron_sword", 1).await, ada.grant("ranger_bow", 1).await);
    like!(ada.must("EquipItem", json!({"item_id": sword})).await, {"items": [{"container_id": "equipment", "slot": 1}]});
    ada.refused("CLASS_NOT_ALLOWED", "EquipItem", json!({"item_id": bow, "character_class": "mage"})).await;
    ada.refused("CLASS_NOT_ALLOWED", "EquipItem", json!({"item_id": bow})).await;
    ada.must("EquipItem", json!({"item_id": bow, "character_class": "ranger"})).await;
    like!(ada.items().await, [{"item_id": sword, "container_id": "bag", "slot": 2}, {"item_id": bow, "container_id": "equipment"}]);
    like!(ada.must("UnequipItem", json!({"item_id": bow})).await, {"items": [{"container_id": "bag", "slot": 1}]});
}

#[tokio::test]
async fn rolls_outlast_catalog_edits_until_a_reforge_is_paid_for() {
    let app = App::with("", &[("test_dice_seed", "1")]).await;
    let ada = app.player("ada");
    let bow = ada.grant("ranger_bow", 1).await;
    let before = ada.item(&bow).await;
    app.publish("items.toml", "min = 2, max = 8", "min = 50, max = 50").await;
    assert_eq!(ada.item(&bow).await, before);
    ada.refused("INSUFFICIENT_BALANCE", "ReforgeItem", json!({"item_id": bow})).await;
    ada.earn(100).await;
    let reforged = ada.must("ReforgeItem", json!({"item_id": bow})).await;
    assert_eq!(stat(&reforged["items"][0]["pieces"]["equipment"]["rolled_stats"], "agility"), 50);
    assert_eq!(ada.gold().await, 0);
}

#[tokio::test]
async fn enhancing_charges_fees_and_materials_adds_stats_and_commits_a_failure() {
    let extra = r#"
        [items.blade]
        equipment = { gear_slot = "main_hand", stats = { attack = 10 } }
        enhance.levels = [
          { chance = 0, pity = 1, bonus = { attack = 2 } },
          { chance = 0, on_failure = "destroy", cost = { iron_ore = 3 } },
        ]"#;
    let app = App::with(extra, &[]).await;
    let ada = app.player("ada");
    let blade = json!({"item_id": ada.grant("blade", 1).await});
    ada.earn(50).await;
    like!(ada.must("EnhanceItem", blade.clone()).await, {
        "enhance_outcome": "ENHANCE_OUTCOME_STAYED", "balances": [{"amount": 25}],
        "items": [{"pieces": {"enhance": {"level": 0, "failures": 1}}}],
    });
    like!(ada.must("EnhanceItem", blade.clone()).await, {
        "enhance_outcome": "ENHANCE_OUTCOME_SUCCEEDED",
        "items": [{"pieces": {"enhance": {"level": 1}, "equipment": {"effective_stats": [{"value": 12}]}}}],
    });
    like!(ada.refused("INSUFFICIENT_ITEMS", "EnhanceItem", blade.clone()).await, {"subject_id": "iron_ore", "missing": 3});
    ada.grant("iron_ore", 4).await;
    like!(ada.must("EnhanceItem", blade).await, {"removed_items": [{"cause": "ITEM_CAUSE_SHATTERED"}]});
    like!(ada.items().await, [{"definition_id": "iron_ore", "count": 1}]);
}

#[tokio::test]
async fn a_cooldown_survives_moves_splits_and_a_restart() {
    let extra = "items.elixir = { stackable = { max = 9 }, usable = { used_up = true, cooldown = \"600s\" } }";
    let mut app = App::with(extra, &[]).await;
    let (ada, ready) = (app.player("ada"), T0 + 600 * SECOND);
    let stack = ada.grant("elixir", 9).await;
    like!(ada.must("UseItem", json!({"item_id": stack})).await, {"items": [{"count": 8}], "cooldowns": [{"ready_unix_millis": ready}]});
    ada.must("MoveItem", json!({"item_id": stack, "container_id": "bank"})).await;
    let halves = each(&ada.must("SplitStack", json!({"item_id": stack, "count": 4})).await["items"], "item_id");
    restart_at(&mut app, ready - SECOND).await;
    let ada = app.player("ada");
    for half in list(&halves) {
        like!(ada.refused("ON_COOLDOWN", "UseItem", json!({"item_id": half})).await, {"retry_at_unix_millis": ready});
        like!(ada.item(&text(half)).await, {"pieces": {"cooldown": {"ready_unix_millis": ready}}});
    }
    app.set_clock(ready).await;
    let uses = join_all(list(&halves).iter().map(|half| ada.call("UseItem", json!({"item_id": half})))).await;
    assert_eq!(uses.iter().filter(|reply| reply["allowed"] == true).count(), 1);
    ada.must("ClearCooldown", json!({"cooldown_group_id": "elixir"})).await;
    ada.must("UseItem", json!({"item_id": stack})).await;
}

#[tokio::test]
async fn using_an_item_consumes_its_action_limit() {
    let app = App::start().await;
    let ada = app.player("ada");
    let stone = json!({"item_id": ada.grant("hearthstone", 1).await});
    like!(ada.must("UseItem", stone.clone()).await, {"usages": [{"used_count": 1}], "removed_items": []});
    ada.consume("ActionLimit.Item.Hearthstone", 19).await;
    app.set_clock(T0 + HOUR).await;
    ada.refused("LIMIT_REACHED", "UseItem", stone).await;
}

#[tokio::test]
async fn an_item_expires_across_a_restart_with_no_sweeper() {
    let mut app = App::with("", NO_SWEEPER).await;
    let create = json!({"definition_id": "apple", "count": 1, "expires_unix_millis": T0 + 300 * SECOND});
    let apple = app.player("ada").must("CreateItem", create).await["items"][0]["item_id"].take();
    app.player("ada").must("MoveItem", json!({"item_id": apple, "slot": 7})).await;
    restart_at(&mut app, T0 + 301 * SECOND).await;
    let ada = app.player("ada");
    like!(ada.items().await, []);
    ada.fails(Code::NotFound, "GetItem", json!({"item_id": apple})).await;
    ada.refused("ITEM_NOT_HELD", "UseItem", json!({"item_id": apple})).await;
    ada.refused("ITEM_NOT_HELD", "SellItem", json!({"item_id": apple, "count": 1, "vendor_id": "james"})).await;
    ada.refused("ITEM_NOT_HELD", "TransferItem", json!({"item_id": apple, "count": 1, "recipient": player("bob")}))
        .await;
    assert_eq!(app.database.total("select count(*) from items").await, 1);
    ada.must("MoveItem", json!({"item_id": ada.grant("arrow", 1).await, "slot": 7})).await;
}

#[tokio::test]
async fn deadlines_round_up_so_that_purchases_stack_and_can_be_changed() {
    let app = App::start().await;
    let ada = app.player("ada");
    for seconds in [1, 300] {
        app.set_clock(T0 + seconds * SECOND).await;
        ada.grant("apple", 1).await;
    }
    let items = ada.items().await;
    like!(items, [{"count": 2, "pieces": {"expiring": {"expires_unix_millis": T0 + 65 * MINUTE}}}]);
    ada.must("SetItemExpiry", json!({"item_id": items[0]["item_id"], "expires_unix_millis": T0 + DAY})).await;
    app.set_clock(T0 + DAY - 1).await;
    ada.must("SetItemExpiry", json!({"item_id": items[0]["item_id"], "never_expires": true})).await;
    app.set_clock(T0 + 9 * DAY).await;
    like!(ada.items().await, [{"count": 2, "pieces": {"expiring": null}}]);
}

#[tokio::test]
async fn buyback_returns_the_same_item_for_the_same_price_once() {
    let mut app = App::with("", NO_SWEEPER).await;
    let ada = app.player("ada");
    let (arrows, sword) = (ada.grant("arrow", 20).await, ada.grant("iron_sword", 1).await);
    ada.must(
        "SetPiece",
        json!({"item_id": arrows, "piece_id": "engraving", "fields": [{"name": "text", "text": "A"}]}),
    )
    .await;
    let before = ada.item(&arrows).await;
    like!(ada.must("SellItem", json!({"item_id": arrows, "count": 20, "vendor_id": "james"})).await, {"balances": [{"amount": 60}]});
    like!(ada.must("SellItem", json!({"item_id": sword, "count": 1, "vendor_id": "james"})).await, {"balances": [{"amount": 110}]});
    app.publish("items.toml", "sell_price = { gold = 3 }", "sell_price = { gold = 5 }").await;
    restart_at(&mut app, T0 + 10 * MINUTE - 1).await;
    let ada = app.player("ada");
    like!(ada.must("BuyBackItem", json!({"item_id": arrows})).await, {
        "balances": [{"amount": 50}], "items": [{"item_id": arrows, "count": 20, "pieces": before["pieces"]}],
    });
    ada.refused("ITEM_NOT_HELD", "BuyBackItem", json!({"item_id": arrows})).await;
    let sold = json!({"vendor_id": "james", "price": [{"amount": 50}], "expires_unix_millis": T0 + 10 * MINUTE});
    like!(ada.pages("ListSoldItems", json!({}), "items").await, [{"item_id": sword, "pieces": {"sold_to_vendor": sold}}]);
    app.set_clock(T0 + 10 * MINUTE).await;
    ada.refused("ITEM_NOT_HELD", "BuyBackItem", json!({"item_id": sword})).await;
    like!(ada.pages("ListSoldItems", json!({}), "items").await, []);
}

#[tokio::test]
async fn binding_keeps_an_item_with_its_character_or_its_account() {
    let app = App::start().await;
    let ada = app.player("ada");
    let give = |item: &str, to: &str| json!({"item_id": item, "count": 1, "recipient": player(to)});
    let (letter, stone) = (ada.grant("sealed_letter", 1).await, ada.grant("hearthstone", 1).await);
    ada.refused("ITEM_BOUND", "TransferItem", give(&letter, "ada/mage")).await;
    ada.refused("ITEM_BOUND", "TransferItem", give(&stone, "bob")).await;
    ada.must("TransferItem", give(&stone, "ada/mage")).await;
    let (mage, destroy) = (app.player("ada/mage"), json!({"item_id": letter, "count": 1, "request_id": "burn"}));
    ada.must("MoveItem", json!({"item_id": letter, "container_id": "bank"})).await;
    mage.refused("ITEM_BOUND", "MoveItem", json!({"item_id": letter})).await;
    mage.refused("ITEM_BOUND", "DestroyItem", destroy.clone()).await;
    ada.must("DestroyItem", destroy).await;
    mage.refused("ITEM_BOUND", "RestoreItem", json!({"item_id": letter, "original_request_id": "burn"})).await;
    let (bob, bow) = (app.player("bob"), ada.grant("ranger_bow", 1).await);
    ada.must("TransferItem", give(&bow, "bob")).await;
    bob.must("EquipItem", json!({"item_id": bow, "character_class": "ranger"})).await;
    bob.must("UnequipItem", json!({"item_id": bow})).await;
    like!(bob.item(&bow).await, {"pieces": {"binding": {"bound_to": player("bob")}}});
    bob.refused("ITEM_BOUND", "TransferItem", give(&bow, "ada")).await;
}

#[tokio::test]
async fn custom_pieces_are_typed_and_a_timed_one_lapses_across_a_restart() {
    let mut app = App::with("", NO_SWEEPER).await;
    let ada = app.player("ada");
    let sword = ada.grant("iron_sword", 1).await;
    let stage = |value: Value| json!({"item_id": sword, "piece_id": "quest", "fields": [value]});
    says!(
        ada.fails(Code::InvalidArgument, "SetPiece", stage(json!({"name": "stage", "text": "2"}))).await,
        "an integer"
    );
    ada.must("SetPiece", stage(json!({"name": "stage", "integer": 2}))).await;
    ada.must("SetPiece", json!({"item_id": sword, "piece_id": "sharpened"})).await;
    restart_at(&mut app, T0 + 10 * MINUTE - 1).await;
    let ada = app.player("ada");
    like!(ada.item(&sword).await["pieces"]["custom"], [
        {"piece_id": "quest", "fields": [{"name": "quest_id", "text": ""}, {"integer": 2}]},
        {"piece_id": "sharpened", "fields": [{"integer": 5}], "expires_unix_millis": T0 + 10 * MINUTE},
    ]);
    app.set_clock(T0 + 10 * MINUTE).await;
    like!(ada.items().await, [{"pieces": {"custom": [{"piece_id": "quest"}]}}]);
    like!(ada.must("RemovePiece", json!({"item_id": sword, "piece_id": "quest"})).await, {"items": [{"pieces": {"custom": []}}]});
}

#[tokio::test]
async fn a_claim_drops_temporary_pieces_and_fences_off_the_last_game_server() {
    let app = App::start().await;
    let ada = app.player("ada");
    like!(ada.must("ClaimCharacter", json!({})).await, {"claim": 1});
    let letter = ada.grant("sealed_letter", 1).await;
    assert_eq!(each(&ada.item(&letter).await["pieces"]["custom"], "piece_id"), json!(["newly_looted", "quest"]));
    like!(ada.must("ClaimCharacter", json!({})).await, {"claim": 2, "items": [{"pieces": {"custom": [{"piece_id": "quest"}]}}]});
    let consume = |claim: i64| json!({"player": {"account_id": "ada", "character_id": "main", "claim": claim}, "action_tag": APPLE, "amount": 1});
    ada.refused("STALE_CLAIM", "TryConsumeAction", consume(1)).await;
    ada.must("TryConsumeAction", consume(2)).await;
}

#[tokio::test]
async fn a_piece_that_this_build_does_not_know_is_carried_along() {
    let app = App::start().await;
    let sword = app.player("ada").grant("iron_sword", 1).await;
    app.database.in_each_shard(r#"update items set pieces = pieces || '{"later": {"runes": [1, 2]}}'"#).await;
    app.player("ada").must("TransferItem", json!({"item_id": sword, "count": 1, "recipient": player("bob")})).await;
    let kept = r#"select count(*) from items where account_id = 'bob' and pieces->'later' = '{"runes": [1, 2]}'"#;
    assert_eq!(app.database.total(kept).await, 1);
}

#[tokio::test]
async fn an_operation_on_one_item_reads_no_other() {
    let app = App::start().await;
    let ada = app.player("ada");
    let sword = ada.grant("iron_sword", 3).await;
    app.database.in_each_shard(&format!("update items set pieces = '7' where item_id <> '{sword}'")).await;
    ada.fails(Code::Internal, "ListItems", json!({})).await;
    ada.must("WearItems", json!({"wear": [{"item_id": sword, "amount": 1}]})).await;
    ada.must("EquipItem", json!({"item_id": sword})).await;
    ada.must("UnequipItem", json!({"item_id": sword})).await;
    ada.must("SellItem", json!({"item_id": sword, "count": 1, "vendor_id": "james"})).await;
}

#[tokio::test]
async fn definitions_show_their_static_pieces() {
    let app = App::start().await;
    like!(app.call("GetDefinition", json!({"definition_id": "ranger_bow"})).await["definition"], {
        "name": "Ranger's Bow", "durability": {"max": 60}, "class_restriction": {"allow": ["ranger"]},
        "equipment": {"gear_slot": "main_hand", "pool": [{"stat_id": "agility", "min": 2, "max": 8}, {}]},
        "binding": {"on": "BINDING_MOMENT_EQUIP"}, "fees": {"sell_price": [{"amount": 80}], "reforge": [{"amount": 100}]},
    });
    assert_eq!(list(&app.pages("ListDefinitions", json!({"page_size": 2}), "definitions").await).len(), 21);
}
