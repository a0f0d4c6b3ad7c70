//! Optional groups, `Require`, and adding up to a cap.

use rand::prelude::*;

use crate::support::*;

fn operation(name: &str, who: &str, mut fields: Value) -> Value {
    fields["player"] = player(who);
    json!({name: fields})
}

fn gold(who: &str, amount: i64) -> Value {
    operation("adjust_balance", who, json!({"currency_id": "gold", "amount": amount}))
}

fn create(who: &str, definition: &str, count: i64) -> Value {
    operation("create_item", who, json!({"definition_id": definition, "count": count}))
}

/// `groups` are each a first index and a count.
fn execute(operations: &[Value], groups: &[(usize, usize)]) -> Value {
    let groups: Value = groups.iter().map(|(first, count)| json!({"first_index": first, "count": count})).collect();
    json!({"operations": operations, "optional_groups": groups})
}

#[tokio::test]
async fn a_skipped_group_changes_nothing_and_stays_skipped_in_a_replay() {
    let app = App::start().await;
    let operations = [gold("ada", 5), create("bob", "iron_sword", 1), gold("bob", -10), gold("ada", 1)];
    let mut request = execute(&operations, &[(3, 1), (1, 2)]);
    request["request_id"] = "raid".into();
    let mut first = app.must("Execute", request.clone()).await;
    like!(first, {"sequences": [{"sequence": 1}, {"sequence": 1}], "results": [
        {"skipped": false}, {"skipped": true, "items": [], "refusals": []},
        {"skipped": true, "refusals": [{"operation_index": 2, "player": {"account_id": "bob"}, "subject_id": "gold", "missing": 10}]},
        {"skipped": false, "balances": [{"amount": 6}]},
    ]});
    app.player("bob").earn(10).await;
    first["replayed"] = true.into();
    assert_eq!(app.must("Execute", request.clone()).await, first);
    like!(app.player("bob").items().await, []);
    let settled = app.player("bob").call("SettleRequest", json!({"request_id": "raid"})).await;
    assert_eq!(each(&settled["transaction"]["results"], "skipped"), json!([false, true, true, false]));
    like!(app.call("Batch", json!({"requests": [request], "brief": true})).await["results"][0]["response"]["results"][1], {"skipped": true});

    request["optional_groups"] = json!([{"first_index": 1, "count": 3}]);
    app.fails(Code::AlreadyExists, "Execute", request).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn what_is_not_optional_still_refuses_all_and_a_mistake_is_an_error() {
    let app = App::start().await;
    let refused =
        app.call("Execute", execute(&[gold("ada", -1), gold("bob", -2), gold("cy", 1)], &[(0, 1), (2, 1)])).await;
    like!(refused, {"allowed": false, "refusals": [{"operation_index": 1}]});
    app.fails(Code::NotFound, "Execute", execute(&[create("ada", "nothing", 1)], &[(0, 1)])).await;
    for (groups, problem) in [
        (json!([{"first_index": 1, "count": 2}]), "reach operation 2, and the last is 1"),
        (json!([{"count": 2}, {"first_index": 1, "count": 1}]), "put operation 1 into two groups"),
        (json!([{"first_index": 0}]), "count must be at least 1"),
        (json!([{"first_index": -1, "count": 1}]), "must not be negative"),
    ] {
        let request = json!({"operations": [gold("ada", 1), gold("ada", 1)], "optional_groups": groups});
        says!(app.fails(Code::InvalidArgument, "Execute", request).await, problem);
    }
}

#[tokio::test]
async fn a_groups_room_is_judged_at_its_end_and_its_labels_end_with_it() {
    let app = App::start().await;
    let ada = app.player("ada");
    let ring = ada.grant("copper_ring", 100).await;
    let destroy = operation("destroy_item", "ada", json!({"item_id": ring, "count": 1}));
    let operations = [create("ada", "iron_sword", 1), create("ada", "leather_vest", 1), destroy];
    like!(app.must("Execute", execute(&operations, &[(0, 1), (1, 2)])).await["results"], [
        {"skipped": true, "refusals": [{"reason": "REFUSAL_REASON_CONTAINER_FULL"}]}, {"items": [{"slot": 1}]}, {"skipped": false},
    ]);

    let labelled =
        operation("create_item", "bob", json!({"definition_id": "leather_vest", "count": 1, "label": "vest"}));
    let equip = operation("equip_item", "bob", json!({"item_id": "$vest"}));
    let operations = [labelled.clone(), equip.clone(), labelled, equip];
    says!(app.fails(Code::InvalidArgument, "Execute", execute(&operations[..2], &[(0, 1)])).await, "$vest");
    app.must("Execute", execute(&operations[..2], &[(1, 1)])).await;
    app.must("Execute", execute(&operations, &[(0, 2), (2, 2)])).await;
}

#[tokio::test]
async fn an_erased_account_skips_its_groups_and_gets_no_entry() {
    let app = App::start().await;
    app.must("EraseAccount", json!({"account_id": "abe"})).await;
    let pay =
        operation("transfer_currency", "bob", json!({"currency_id": "gold", "amount": 1, "recipient": player("abe")}));
    let mut request = execute(&[gold("bob", 5), gold("abe", 5), pay], &[(1, 1), (2, 1)]);
    request["request_id"] = "payout".into();
    let erased = json!({"skipped": true, "refusals": [{"reason": "REFUSAL_REASON_ACCOUNT_ERASED", "player": {"account_id": "abe"}}]});
    for replayed in [false, true] {
        like!(app.must("Execute", request.clone()).await, {
            "replayed": replayed, "sequences": [{"account_id": "bob"}], "results": [{"balances": [{"amount": 5}]}, erased, erased],
        });
    }
    like!(app.player("abe").call("ListBalances", json!({})).await, {"sequence": 1});
    app.refused("ACCOUNT_ERASED", "Execute", execute(&[gold("bob", 5), gold("abe", 5)], &[(0, 1)])).await;
    app.refused("ACCOUNT_ERASED", "Execute", execute(&[gold("abe", 5)], &[(0, 1)])).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn no_group_falls_by_a_roll() {
    let app = App::start().await;
    let ada = app.player("ada");
    let sword = ada.grant("iron_sword", 1).await;
    ada.earn(100).await;
    let enhance = operation("enhance_item", "ada", json!({"item_id": sword}));
    let still_held = operation("require", "ada", json!({"item_ids": [sword]}));
    let error =
        app.fails(Code::InvalidArgument, "Execute", execute(&[enhance.clone(), still_held.clone()], &[(0, 2)])).await;
    says!(error, "after enhancing");
    let has_one = operation("require", "ada", json!({"quantities": [{"definition_id": "#weapon", "amount": 1}]}));
    let reply = app.must("Execute", execute(&[enhance, has_one, still_held], &[(0, 2)])).await;
    like!(reply["results"], [{"skipped": true, "enhance_outcome": "ENHANCE_OUTCOME_UNSPECIFIED"}, {"skipped": true}, {"skipped": false}]);
    like!(ada.item(&sword).await, {"version": 1});
}

#[tokio::test]
async fn groups_that_fall_again_and_again_are_stopped() {
    let app = App::start().await;
    app.player("ada").grant("copper_ring", 100).await;
    let pair = [operation("take_items", "ada", json!({"definition_id": "copper_ring", "count": 100})), gold("ada", -1)];
    let request = |groups: usize| {
        execute(
            &Vec::from_iter(pair.iter().cycle().take(2 * groups).cloned()),
            &Vec::from_iter((0..groups).map(|it| (2 * it, 2))),
        )
    };
    app.must("Execute", request(200)).await;
    says!(app.fails(Code::InvalidArgument, "Execute", request(201)).await, "more than 20000 changes");
}

/// In totals, since stacks that waited for a slot may be laid out differently.
async fn holdings(player: Client) -> Value {
    let mut totals = json!({"gold": player.gold().await, "energy": player.usage("Energy.Life").await["remaining"]});
    for item in list(&player.items().await) {
        let total = &mut totals[text(&item["definition_id"])];
        *total = (total.as_i64().unwrap_or(0) + int(&item["count"])).into();
    }
    totals
}

#[tokio::test]
async fn a_request_ends_as_if_its_skipped_groups_had_never_been_sent() {
    let app = App::start().await;
    let (mut dice, mut skipped, mut stood) = (StdRng::seed_from_u64(3), 0, 0);
    let random_operation = |dice: &mut StdRng| {
        let (definition, count) =
            (*["iron_ore", "oak_wood", "copper_ring"].choose(dice).unwrap(), dice.random_range(1..70));
        let energy = json!({"action_tag": "Energy.Life", "amount": count});
        match dice.random_range(0..8) {
            0..3 => create("WHO", definition, count),
            3 | 4 => operation("take_items", "WHO", json!({"definition_id": definition, "count": count})),
            5 => gold("WHO", 2 * count - 71),
            6 => operation("try_consume_action", "WHO", energy),
            _ => operation("grant_uses", "WHO", energy),
        }
    };
    let sent_by = |who: &str, request: Value| serde_json::from_str(&request.to_string().replace("WHO", who)).unwrap();
    for _ in 0..25 {
        let operations = Vec::from_iter((0..24).map(|_| random_operation(&mut dice)));
        let groups = Vec::from_iter((0..8).map(|group| (3 * group, 3)));
        let reply = app.must("Execute", sent_by("ada", execute(&operations, &groups))).await;
        for (group, result) in operations.chunks(3).zip(list(&reply["results"]).iter().step_by(3)) {
            let alone = app.call("Execute", sent_by("twin", execute(group, &[]))).await;
            assert_ne!(alone["allowed"], result["skipped"], "{group:?}");
            *if result["skipped"] == true { &mut skipped } else { &mut stood } += 1;
        }
        assert_eq!(holdings(app.player("ada")).await, holdings(app.player("twin")).await);
    }
    assert!(skipped > 30 && stood > 30, "{skipped} and {stood}");
    app.audit().await.ok();
}

#[tokio::test]
async fn require_names_all_that_is_lacking_and_spends_nothing() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(10).await;
    let vest = ada.grant("leather_vest", 1).await;
    ada.must("EquipItem", json!({"item_id": vest})).await;
    ada.grant("oak_wood", 2).await;
    ada.must("CreateItem", json!({"definition_id": "iron_ore", "count": 3, "container_id": "bank"})).await;
    let require = |times: i64| {
        json!({
            "quantities": [
                {"currency_id": "gems|gold", "amount": 10 * times},
                {"definition_id": "#material|iron_ore", "amount": 5 * times},
                {"definition_id": "leather_vest", "amount": times},
            ],
            "uses": [{"action_tag": COLOSSEUM, "amount": 3 * times}],
        })
    };
    let before = ada.items().await;
    ada.must("Require", require(1)).await;
    assert_eq!((ada.items().await, ada.gold().await, ada.used(COLOSSEUM).await), (before, 10, 0));
    like!(ada.call("Require", require(2)).await["refusals"], [
        {"reason": "REFUSAL_REASON_INSUFFICIENT_ITEMS", "subject_id": "leather_vest", "missing": 1},
        {"subject_id": "#material|iron_ore", "missing": 5},
        {"reason": "REFUSAL_REASON_INSUFFICIENT_BALANCE", "missing": 10},
        {"reason": "REFUSAL_REASON_LIMIT_REACHED", "missing": 3},
    ]);
    let in_the_bag = json!({"quantities": [{"definition_id": "#material", "amount": 5}], "container_ids": ["bag"]});
    like!(ada.refused("INSUFFICIENT_ITEMS", "Require", in_the_bag.clone()).await, {"missing": 3});
    app.must("Execute", execute(&[create("ada", "iron_ore", 3), operation("require", "ada", in_the_bag)], &[])).await;
    says!(ada.fails(Code::InvalidArgument, "Require", json!({})).await, "must not be empty");
    says!(
        ada.fails(Code::NotFound, "Require", json!({"quantities": [{"definition_id": "#metal", "amount": 1}]})).await,
        "item tag"
    );
}

#[tokio::test]
async fn a_gain_up_to_a_cap_says_how_much_did_not_fit() {
    let app = App::with("limits.Daily = { max_uses = 30, scope = 'account' }", &[]).await;
    let ada = app.player("ada");
    let gems =
        |amount: i64, tag: &str| json!({"currency_id": "gems", "amount": amount, "up_to_cap": true, "action_tag": tag});
    like!(ada.must("AdjustBalance", gems(999_979, "")).await, {"ungranted_count": 0});
    // The limit counts only what the currency's cap let in.
    like!(ada.must("AdjustBalance", gems(25, "Daily")).await, {"balance": {"amount": 999_999}, "ungranted_count": 5, "usage": {"remaining": 10}});
    like!(ada.must("AdjustBalance", gems(i64::MAX, "")).await, {"balance": {"amount": 999_999}, "ungranted_count": i64::MAX});
    let strict = json!({"currency_id": "gold", "amount": 11, "action_tag": "Daily"});
    like!(ada.refused("LIMIT_REACHED", "AdjustBalance", strict).await, {"missing": 1});
    says!(ada.fails(Code::InvalidArgument, "AdjustBalance", gems(-1, "")).await, "must be positive");
    app.audit().await.ok();
}
