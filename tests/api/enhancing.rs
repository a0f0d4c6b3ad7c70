//! Enhancing with a chance that grows, with boosters, and with protection.

use crate::support::*;

const GEAR: &str = r#"
    items.staff.enhance.levels = [{ chance = 0, chance_per_failure = 0.5, cost = {} }]
    items.vase.enhance.levels = [{ chance = 0, on_failure = "destroy", protection = { warding_charm = 1, gold = 5 } }]
    items.helm.enhance.levels = [{}, { chance = 0, on_failure = "drop", protection.warding_charm = 1 }]
    items.glass.enhance.levels = [{ chance = 0.5, pity = 2, on_failure = "destroy" }]
    [[items.die.enhance.levels]]
    chance = 0.1
    cost = { whetstone = 1 }
    boosters = { whetstone = { chance = 0.1, max = 3 }, gems = { chance = 0.9 } }
"#;

#[tokio::test]
async fn the_chance_grows_with_each_failure_until_it_is_certain() {
    let app = App::with(GEAR, &[("test_dice_seed", "7")]).await;
    let ada = app.player("ada");
    let mut succeeded_on = [0; 3];
    for _ in 0..40 {
        let staff = json!({"item_id": ada.grant("staff", 1).await});
        for (attempt, chance_ppm) in [0, 500_000, 1_000_000].into_iter().enumerate() {
            let reply = ada.must("EnhanceItem", staff.clone()).await;
            assert_eq!(reply["enhance_chance_ppm"], chance_ppm);
            if reply["enhance_outcome"] == "ENHANCE_OUTCOME_SUCCEEDED" {
                succeeded_on[attempt] += 1;
                break;
            }
        }
    }
    assert!(matches!(succeeded_on, [0, second @ 10..=30, third] if second + third == 40), "{succeeded_on:?}");
}

#[tokio::test]
async fn boosters_are_paid_with_the_cost_and_raise_the_chance_that_the_dice_use() {
    let app = App::with(GEAR, &[("test_dice_seed", "7")]).await;
    let ada = app.player("ada");
    ada.must("ResizeContainer", json!({"capacity": 1000})).await;
    let dice = ada.must("CreateItem", json!({"definition_id": "die", "count": 500})).await["items"].take();
    let boosted = |die: &Value, id: &str, amount: i64| json!({"player": player("ada"), "item_id": die["item_id"], "boosters": [{"definition_id": id, "amount": amount}]});
    ada.grant("whetstone", 3).await;
    like!(ada.refused("INSUFFICIENT_ITEMS", "EnhanceItem", boosted(&dice[0], "whetstone", 3)).await, {"missing": 1});
    for (id, amount) in [("whetstone", 4), ("iron_ore", 1)] {
        like!(ada.refused("NOT_APPLICABLE", "EnhanceItem", boosted(&dice[0], id, amount)).await, {"subject_id": id});
    }
    ada.fails(Code::NotFound, "EnhanceItem", boosted(&dice[0], "gems", 1)).await;
    ada.must("AdjustBalance", json!({"currency_id": "gems", "amount": 1})).await;
    let preview = json!({"item_id": dice[0]["item_id"], "boosters": [{"currency_id": "gems", "amount": 1}], "validate_only": true});
    let mut protected = preview.clone();
    protected["protect"] = true.into();
    says!(ada.refused("NOTHING_TO_DO", "EnhanceItem", protected).await["message"], "needs no protection");
    like!(ada.must("EnhanceItem", preview).await, {"enhance_chance_ppm": 1_000_000, "enhance_outcome": "ENHANCE_OUTCOME_UNSPECIFIED"});

    ada.grant("whetstone", 1997).await;
    let operations: Value =
        list(&dice).iter().map(|die| json!({"enhance_item": boosted(die, "whetstone", 3)})).collect();
    let outcomes = each(&app.must("Execute", json!({"operations": operations})).await["results"], "enhance_outcome");
    let successes = list(&outcomes).iter().filter(|it| *it == "ENHANCE_OUTCOME_SUCCEEDED").count();
    assert!((165..=235).contains(&successes), "{successes} of 500 succeeded, at a chance of 0.4");
    like!(ada.call("ListItems", json!({"definition_id": "whetstone"})).await["items"], []);
}

#[tokio::test]
async fn protection_is_paid_for_and_keeps_an_item_from_dropping_or_breaking() {
    let app = App::with(GEAR, &[]).await;
    let ada = app.player("ada");
    let [vase, helm, staff] = [ada.grant("vase", 1).await, ada.grant("helm", 1).await, ada.grant("staff", 1).await];
    let protected = |item: &str| json!({"item_id": item, "protect": true});
    ada.earn(80).await;
    ada.refused("INSUFFICIENT_ITEMS", "EnhanceItem", protected(&vase)).await;
    ada.refused("NOT_APPLICABLE", "EnhanceItem", protected(&staff)).await;
    ada.refused("NOTHING_TO_DO", "EnhanceItem", protected(&helm)).await;
    ada.grant("warding_charm", 2).await;
    ada.must("EnhanceItem", json!({"item_id": helm})).await;
    for (item, level) in [(&vase, 0), (&helm, 1)] {
        let reply = ada.must("EnhanceItem", protected(item)).await;
        like!(reply, {"enhance_outcome": "ENHANCE_OUTCOME_PROTECTED"});
        like!(ada.item(item).await["pieces"]["enhance"], {"level": level, "failures": 1});
        ada.refused(
            "NOT_REVERSIBLE",
            "Refund",
            json!({"original_request_id": reply["request_id"], "include_costs": true}),
        )
        .await;
    }
    assert_eq!((ada.gold().await, list(&ada.items().await).len()), (0, 3));
    let level =
        ada.call("GetDefinition", json!({"definition_id": "vase"})).await["definition"]["enhance"]["levels"][0].take();
    like!(level, {"protectable": true, "protection": [{"currency_id": "gold"}, {"definition_id": "warding_charm"}]});
}

#[tokio::test]
async fn the_odds_promise_no_certainty_that_a_failure_would_put_out_of_reach() {
    let app = App::with(GEAR, &[]).await;
    like!(app.call("GetOdds", json!({"definition_id": "staff"})).await["enhance"], [{"certain_by": 3}]);
    like!(app.call("GetOdds", json!({"definition_id": "glass"})).await["enhance"], [{"certain_by": 0}]);
}
