//! Dice keep to the configured odds, and no request can peek at them or take a bad roll back.

use std::collections::BTreeSet;

use crate::support::*;

/// Two items that differ only in their luck. If the answer to a request is the same for both, it
/// cannot depend on a roll.
const TWINS: &str = r#"
    containers.pouch = { capacity = 1 }
    offers.scrap_lucky = { cost = { lucky = 1 } }
    offers.scrap_doomed = { cost = { doomed = 1 } }
    [items.lucky]
    durability = { max = 10, bonus_stat = "sturdiness" }
    usable = {}
    equipment = { gear_slot = "main_hand", pool = [{ stat = "sturdiness", min = 1000, max = 1000 }] }
    enhance.levels = [{ chance = 1, on_failure = "destroy" }]
    [items.doomed]
    durability = { max = 10, bonus_stat = "sturdiness" }
    usable = {}
    equipment = { gear_slot = "main_hand", pool = [{ stat = "sturdiness", min = 0, max = 0 }] }
    enhance.levels = [{ chance = 0, on_failure = "destroy" }]"#;

/// Every operation that could notice what became of `item`, which is in slot 1 of `container`.
fn probes(item: &str, definition: &str, container: &str, other: &str, request: &str) -> Value {
    let mut probes = json!([
        {"create_item": {"definition_id": "copper_ring", "count": 1, "container_id": container}},
        {"move_item": {"item_id": other, "container_id": container, "slot": 1}},
        {"swap_items": {"item_id": other, "other_item_id": item}},
        {"equip_item": {"item_id": other}},
        {"take_items": {"definition_id": definition, "count": 1, "container_id": container}},
        {"redeem_offer": {"offer_id": format!("scrap_{definition}"), "quantity": 1}},
        {"resize_container": {"container_id": container, "capacity": 100}},
        {"transfer_item": {"item_id": item, "count": 1, "recipient": player("friend")}},
        {"sell_item": {"item_id": item, "count": 1, "vendor_id": "james"}},
        {"destroy_item": {"item_id": item, "count": 1}},
        {"split_stack": {"item_id": item, "count": 1}},
        {"merge_stacks": {"item_id": item, "into_item_id": other}},
        {"wear_items": {"wear": [{"item_id": item, "amount": 1}]}},
        {"set_item_expiry": {"item_id": item, "never_expires": true}},
        {"set_piece": {"item_id": item, "piece_id": "engraving"}},
        {"remove_piece": {"item_id": item, "piece_id": "engraving"}},
        {"restore_item": {"item_id": item, "original_request_id": request}},
        {"refund": {"original_request_id": request, "include_costs": true}},
        {"adjust_balance": {"currency_id": "gold", "amount": -901}},
        {"claim_character": {}},
        {"delete_character": {}},
    ]);
    let verbs = [
        "move_item",
        "repair_item",
        "equip_item",
        "unequip_item",
        "reforge_item",
        "enhance_item",
        "use_item",
        "buy_back_item",
    ];
    probes.as_array_mut().unwrap().extend(verbs.map(|verb| json!({verb: {"item_id": item}})));
    probes
}

#[tokio::test]
async fn no_operation_after_a_roll_can_tell_a_good_one_from_a_bad_one() {
    let app = App::with(TWINS, &[]).await;
    let mut answers = BTreeSet::new();
    for (roll, container) in
        [("enhance_item", "pouch"), ("enhance_item", "bag"), ("enhance_item", "equipment"), ("reforge_item", "bag")]
    {
        for probe in 0..list(&probes("", "", "", "", "")).len() {
            let answer = async |definition: &str| {
                let name = format!("{roll}-{container}-{probe}-{definition}");
                let own = app.player(&name);
                let stored_in = if container == "equipment" { "bag" } else { container };
                let item = own
                    .must("CreateItem", json!({"definition_id": definition, "count": 1, "container_id": stored_in}))
                    .await;
                let (item, other) = (text(&item["items"][0]["item_id"]), own.grant("iron_sword", 1).await);
                if container == "equipment" {
                    own.must("EquipItem", json!({"item_id": item})).await;
                }
                own.earn(1000).await;
                let mut operations =
                    json!([{roll: {"item_id": item}}, probes(&item, definition, container, &other, "r")[probe]]);
                for operation in operations.as_array_mut().unwrap() {
                    operation.as_object_mut().unwrap().values_mut().for_each(|it| it["player"] = player(&name));
                }
                let answer = match app.attempt("Execute", json!({"operations": operations, "request_id": "r"})).await {
                    Ok(reply) => format!("{} {}", reply["allowed"], reply["refusals"]),
                    Err(status) => format!("{:?} {}", status.code(), status.message()),
                };
                answer
                    .replace(&name, "NAME")
                    .replace(&item, "ITEM")
                    .replace(&other, "OTHER")
                    .replace(definition, "KIND")
            };
            let (lucky, doomed) = tokio::join!(answer("lucky"), answer("doomed"));
            assert_eq!(lucky, doomed, "{roll} in {container}, and then probe {probe}");
            answers.insert(lucky.split(' ').next().unwrap().to_owned());
        }
    }
    assert_eq!(Vec::from_iter(answers), ["InvalidArgument", "NotFound", "false", "true"]);
}

#[tokio::test]
async fn a_preview_or_a_refusal_shows_no_roll_and_a_bad_roll_stays() {
    let app = App::with(TWINS, &[]).await;
    let ada = app.player("ada");
    let preview = ada.must("CreateItem", json!({"definition_id": "lucky", "count": 1, "validate_only": true})).await;
    like!(preview["items"], [{"item_id": "", "pieces": {"equipment": {"rolled_stats": []}, "durability": {"max": 10}}}]);
    let doomed = ada.grant("doomed", 1).await;
    ada.earn(25).await;
    let preview = ada.must("EnhanceItem", json!({"item_id": doomed, "validate_only": true})).await;
    like!(preview, {"enhance_outcome": "ENHANCE_OUTCOME_UNSPECIFIED", "removed_items": []});
    let enhance = json!({"enhance_item": {"player": player("ada"), "item_id": doomed}});
    let overdraw = json!({"adjust_balance": {"player": player("ada"), "currency_id": "gold", "amount": -1}});
    like!(app.call("Execute", json!({"operations": [enhance, overdraw]})).await, {"allowed": false, "results": []});

    for replayed in [false, true] {
        let reply = ada.must("EnhanceItem", json!({"item_id": doomed, "request_id": "bad"})).await;
        like!(reply, {"enhance_outcome": "ENHANCE_OUTCOME_DESTROYED", "replayed": replayed});
    }
    ada.refused("NOT_REVERSIBLE", "RestoreItem", json!({"original_request_id": "bad", "item_id": doomed})).await;
    ada.refused("NOT_REVERSIBLE", "Refund", json!({"original_request_id": "bad", "include_costs": true})).await;
    like!(ada.call("SettleRequest", json!({"request_id": "bad"})).await, {"committed": true});
    assert_eq!((ada.gold().await, ada.items().await), (0, json!([])));
}

#[tokio::test]
async fn seeded_rolls_match_the_configured_odds() {
    let extra = r#"
        [items.die]
        equipment = { gear_slot = "ring", rolls = 1, pool = [{ stat = "attack", min = 1, max = 2, weight = 3 }, { stat = "armor", min = 5, max = 5 }] }
        enhance.levels = [{ chance = 0.3, cost = {} }]"#;
    let app = App::with(extra, &[("test_dice_seed", "7")]).await;
    let ada = app.player("ada");
    ada.must("ResizeContainer", json!({"capacity": 2000})).await;
    let dice = ada.must("CreateItem", json!({"definition_id": "die", "count": 2000})).await["items"].take();
    let mut outcomes: Vec<_> =
        list(&dice).iter().map(|die| die["pieces"]["equipment"]["rolled_stats"][0]["value"].clone()).collect();
    for some in list(&dice).chunks(500) {
        let enhance = |die: &Value| json!({"enhance_item": {"player": player("ada"), "item_id": die["item_id"]}});
        let reply = app.must("Execute", json!({"operations": some.iter().map(enhance).collect::<Value>()})).await;
        outcomes.extend_from_slice(list(&each(&reply["results"], "enhance_outcome")));
    }
    for (outcome, odds) in
        [(json!(1), 0.375), (json!(2), 0.375), (json!(5), 0.25), (json!("ENHANCE_OUTCOME_SUCCEEDED"), 0.3)]
    {
        let share = outcomes.iter().filter(|it| **it == outcome).count() as f64 / 2000.0;
        assert!((share - odds).abs() < 0.035, "{outcome} came up {share} of the time");
    }
}
