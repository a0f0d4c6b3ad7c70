//! Tags, requirements, two-handed weapons, ammunition, and decimals and lists in custom pieces.

use crate::support::*;

fn equip(item_id: &str, level: i64) -> Value {
    json!({"item_id": item_id, "character_attributes": [{"name": "level", "value": level}]})
}

#[tokio::test]
async fn lists_are_filtered_by_tags_across_pages() {
    let app = App::start().await;
    let ada = app.player("ada");
    for (definition, count) in [("iron_sword", 3), ("leather_vest", 5), ("steel_greatsword", 2), ("steel_shield", 1)] {
        ada.grant(definition, count).await;
    }
    for (tags, items, definitions) in [
        (json!(["weapon"]), 5, json!(["iron_sword", "ranger_bow", "steel_greatsword"])),
        (json!(["weapon", "tier:2"]), 2, json!(["ranger_bow", "steel_greatsword"])),
        (json!(["weapon", "armor"]), 0, json!([])),
    ] {
        let request = json!({"tags": tags, "page_size": 2});
        assert_eq!(list(&ada.pages("ListItems", request.clone(), "items").await).len(), items);
        assert_eq!(each(&ada.pages("ListDefinitions", request, "definitions").await, "definition_id"), definitions);
    }
    for rpc in ["ListItems", "ListDefinitions"] {
        says!(ada.fails(Code::NotFound, rpc, json!({"tags": ["wepon"]})).await, "item tag");
    }
    like!(ada.call("GetDefinition", json!({"definition_id": "steel_greatsword"})).await["definition"], {
        "tags": ["tier:2", "weapon"], "required_attributes": [{"name": "level", "value": 10}], "equipment": {"blocks": ["off_hand"]},
        "enhance": {"levels": [{}, {"chance_ppm": 700_000}, {}]},
    });
}

#[tokio::test]
async fn a_two_handed_weapon_needs_its_level_and_room_for_what_it_displaces() {
    let app = App::start().await;
    let ada = app.player("ada");
    let (sword, shield) = (ada.grant("iron_sword", 1).await, ada.grant("steel_shield", 1).await);
    ada.must("EquipItem", equip(&sword, 1)).await;
    ada.must("EquipItem", equip(&shield, 8)).await;
    let greatsword = ada.grant("steel_greatsword", 1).await;
    like!(ada.refused("ATTRIBUTE_TOO_LOW", "EquipItem", equip(&greatsword, 7)).await, {"subject_id": "level", "missing": 3});

    let ring = ada.grant("copper_ring", 99).await;
    ada.refused("CONTAINER_FULL", "EquipItem", equip(&greatsword, 10)).await;
    ada.must("DestroyItem", json!({"item_id": ring, "count": 1})).await;
    like!(ada.must("EquipItem", equip(&greatsword, 10)).await["items"], [
        {"item_id": sword, "container_id": "bag"}, {"item_id": shield, "container_id": "bag"}, {"item_id": greatsword, "slot": 1},
    ]);
    like!(ada.must("EquipItem", equip(&shield, 10)).await["items"], [{"item_id": greatsword, "container_id": "bag"}, {"slot": 5}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn ammunition_is_worn_refilled_and_spent_as_a_stack() {
    let app = App::start().await;
    let ada = app.player("ada");
    let worn = ada.grant("fire_arrow", 30).await;
    ada.must("EquipItem", json!({"item_id": worn})).await;
    let more = ada.grant("fire_arrow", 20).await;
    ada.must("MergeStacks", json!({"item_id": more, "into_item_id": worn})).await;
    let take = |definition, count| json!({"definition_id": definition, "count": count, "container_id": "equipment"});
    like!(ada.must("TakeItems", take("fire_arrow", 49)).await["items"], [{"item_id": worn, "count": 1, "container_id": "equipment"}]);
    ada.must("EquipItem", json!({"item_id": ada.grant("copper_ring", 1).await})).await;
    ada.refused("ITEM_EQUIPPED", "TakeItems", take("copper_ring", 1)).await;

    // Stacks from before a definition could be worn still take new units.
    let plain = ada.grant("arrow", 1).await;
    app.publish("items.toml", "name = \"Arrow\"", "equipment.gear_slot = 'quiver'").await;
    assert_eq!(ada.grant("arrow", 1).await, plain);

    // Units that would bind by being worn join a stack that has.
    app.publish("items.toml", "equipment.gear_slot", "binding.on = 'equip'\nequipment.gear_slot").await;
    ada.must("EquipItem", json!({"item_id": plain})).await;
    let refill = json!({"item_id": ada.grant("arrow", 5).await, "into_item_id": plain, "count": 3});
    like!(ada.must("MergeStacks", refill).await["items"], [{"pieces": {"binding": null}}, {"count": 5, "pieces": {"binding": {}}}]);
}

#[tokio::test]
async fn decimals_and_lists_come_back_exactly() {
    let app = App::start().await;
    let ada = app.player("ada");
    let sword = ada.grant("iron_sword", 1).await;
    let set = |field: Value| json!({"item_id": sword, "piece_id": "details", "fields": [field]});
    let places = json!({"name": "found_in", "list": {"values": [{"text": "cave"}, {"integer": 2}, {"decimal": "0.1"}, {"flag": true}]}});
    ada.must("SetPiece", set(places.clone())).await;
    for (given, shown) in
        [(json!({"decimal": "0.300000000000000010"}), "0.30000000000000001"), (json!({"integer": 7}), "7")]
    {
        let mut field = given;
        field["name"] = "weight".into();
        ada.must("SetPiece", set(field)).await;
        like!(ada.item(&sword).await["pieces"]["custom"][0]["fields"], [places, {"name": "weight", "decimal": shown}]);
    }
    says!(app.cli(&["inspect", "ada"]).await.ok(), "found_in=[\"cave\", 2, 0.1, true] weight=7");
    for (field, cause) in [
        (json!({"name": "weight", "decimal": "NaN"}), "at most 18 digits"),
        (json!({"name": "weight", "text": "1"}), "declared as a decimal"),
        (json!({"name": "found_in", "list": {"values": [{"text": "\0"}]}}), "NUL"),
        (json!({"name": "found_in", "list": {"values": vec![json!({"text": ""}); 1100]}}), "the limit is 8192"),
    ] {
        says!(ada.fails(Code::InvalidArgument, "SetPiece", set(field)).await, cause);
    }
}
