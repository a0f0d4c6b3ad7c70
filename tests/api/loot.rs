//! Loot tables pay out through `DrawLoot`, offers and boxes, and nothing can preview, undo or steer a draw.

use crate::support::*;

/// An entry of weight 1 beside one of a billion stands for an outcome that can come, and does not.
const TABLES: &str = r#"
    currencies.stars = { cap = 10, scope = "account" }
    items.idol = {}
    items.festival_hat = { expiring.at = 2026-03-03T00:00:00Z }
    items.crate = { stackable.max = 9, usable = { used_up = true, loot = "sure", limit = "ActionLimit.Market.Purchase" } }
    offers.pull = { group = "pull", limits = ["ActionLimit.Market.Purchase"], cost.gold = 10, grants.apple = 1, loot = "sure" }
    offers.bare = { cost.gold = 10, loot = "slow" }
    loot.sure = { always = { gold = 7, "energy.life" = 2 }, entries = [{ grants.iron_ore = 3 }] }
    loot.hand = { draws = 3, repeats = false, entries = [{ weight = 900, grants.idol = 1 }, { grants.arrow = 1 }, { grants.gold = 1 }] }
    pity.shared = { scope = "account" }
    loot.slow.entries = [{ weight = 1_000_000_000 }, { grants.idol = 1, certain_by = 5, pity = "shared" }]
    loot.quick.entries = [{ weight = 1_000_000_000 }, { grants.copper_ring = 1, certain_by = 3, pity = "shared" }]
    loot.own.entries = [{ weight = 1_000_000_000 }, { grants.idol = 1, certain_by = 9 }]
    loot.rare_idol.entries = [{ weight = 1_000_000_000 }, { grants.idol = 1 }]
    loot.rare_stars.entries = [{ weight = 1_000_000_000 }, { grants.stars = "1..6" }]
    loot.rare_energy.entries = [{ weight = 1_000_000_000 }, { grants."Energy.Life" = 30 }]
    loot.rare_hat.entries = [{ weight = 1_000_000_000 }, { grants.festival_hat = 1 }]
    loot.rare_all.entries = [{ weight = 1_000_000_000 }, { grants = { idol = 1, iron_ore = 1, gold = 1, "Dungeon.Chaos" = 1 } }]
"#;

fn draw(table: &str, times: i64) -> Value {
    json!({"loot_id": table, "times": times})
}

fn operation(name: &str, who: &str, mut fields: Value) -> Value {
    fields["player"] = player(who);
    json!({name: fields})
}

#[tokio::test]
async fn a_draw_gives_its_drops_and_is_journalled_streamed_and_replayed_under_its_own_catalog() {
    let app = App::with(TABLES, &[]).await;
    let ada = app.player("ada");
    let mut watch = ada.watch("WatchPlayers", json!({"players": [player("ada")]})).await;
    watch.next().await;
    let request = json!({"loot_id": "sure", "times": 2, "request_id": "kill"});
    let mut first = ada.must("DrawLoot", request.clone()).await;
    let loot = json!({
        "loot_id": "sure", "times": 2, "catalog_version": 1,
        "gained": [{"currency_id": "gold", "amount": 14}, {"definition_id": "iron_ore", "amount": 6}],
        "gained_uses": [{"action_tag": "Energy.Life", "amount": 4}],
    });
    like!(first, {"loot": loot, "items": [{"count": 6}], "balances": [{"amount": 14}], "usages": [{"remaining": 104}]});
    like!(watch.next().await, {"operations": ["draw_loot"], "items": [{"count": 6}], "balances": [{"amount": 14}]});

    app.publish("extra.toml", "gold = 7", "gold = 1").await;
    first["replayed"] = true.into();
    assert_eq!(app.replica(&[]).await.player("ada").must("DrawLoot", request).await, first);
    like!(ada.call("GetTransaction", json!({"request_id": "kill"})).await["transaction"]["results"], [{"loot": loot}]);
    like!(ada.must("DrawLoot", draw("sure", 1)).await["loot"], {"catalog_version": 2, "gained": [{"amount": 1}, {"amount": 3}]});
    like!(ada.must("DrawLoot", draw("hand", 4)).await["loot"]["gained"], [{"amount": 4}, {"amount": 4}, {"amount": 4}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn offers_and_boxes_open_tables_and_are_never_refunded() {
    let app = App::with(TABLES, &[]).await;
    let ada = app.player("ada");
    ada.earn(30).await;
    like!(ada.call("ListOffers", json!({"group_id": "pull"})).await["offers"], [{"loot_id": "sure", "available": true}]);
    let bare = ada.must("RedeemOffer", json!({"offer_id": "bare", "quantity": 1})).await;
    like!(bare, {"loot": {"loot_id": "slow", "gained": []}, "pity": [{"misses": 1}]});
    let pulled = ada.must("RedeemOffer", json!({"offer_id": "pull", "quantity": 2})).await;
    like!(pulled["loot"], {"times": 2, "gained": [{"amount": 14}, {"definition_id": "apple", "amount": 2}, {"amount": 6}]});
    let crates = ada.grant("crate", 3).await;
    like!(ada.call("GetDefinition", json!({"definition_id": "crate"})).await["definition"]["usable"], {"loot_id": "sure"});
    let open = operation("use_item", "ada", json!({"item_id": crates}));
    let opened = ada.must("Execute", json!({"operations": [open, open, open]})).await;
    like!(opened["results"][2], {"removed_items": [{"item_id": crates}], "items": [{"count": 15}], "balances": [{"amount": 35}]});

    for reply in [bare, pulled, opened] {
        let refund =
            json!({"original_request_id": reply["request_id"], "include_costs": true, "operation_indexes": [0]});
        ada.refused("NOT_REVERSIBLE", "Refund", refund).await;
    }
    assert_eq!(ada.used(MARKET).await, 5);

    let enter = operation("try_consume_action", "ada", json!({"action_tag": RAID, "amount": 1}));
    let operations = [enter, operation("draw_loot", "ada", draw("slow", 1))];
    ada.must("Execute", json!({"request_id": "raid", "operations": operations})).await;
    says!(ada.refused("NOT_REVERSIBLE", "Refund", json!({"original_request_id": "raid"})).await, "drew loot");
    ada.must("Refund", json!({"original_request_id": "raid", "operation_indexes": [0]})).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn pity_is_certain_on_its_draw_shared_shown_copied_and_erased() {
    let app = App::with(TABLES, &[("token_secrets", "a-secret-for-the-pity-0123456789-abc")]).await;
    let (ada, mage) = (app.player("ada"), app.player("ada/mage"));
    let token = text(&ada.call("CreatePlayerToken", json!({})).await["token"]);
    let mut watch = ada.key(&token).watch("WatchInventory", json!({})).await;
    like!(watch.next().await, {"pity": []});
    like!(ada.must("DrawLoot", draw("slow", 4)).await, {"items": [], "pity": [{"pity_id": "shared", "misses": 4}]});
    like!(watch.next().await, {"pity": [{"misses": 4, "owner": {"character_id": ""}}]});
    like!(mage.must("DrawLoot", draw("slow", 1)).await, {"items": [{"definition_id": "idol"}], "pity": [{"misses": 0}]});
    like!(ada.must("DrawLoot", draw("slow", 12)).await, {"loot": {"gained": [{"amount": 2}]}, "pity": [{"misses": 2}]});
    like!(ada.must("DrawLoot", draw("quick", 2)).await, {"items": [{"definition_id": "copper_ring"}], "pity": [{"misses": 1}]});
    ada.must("DrawLoot", draw("own", 7)).await;
    mage.must("DrawLoot", draw("own", 2)).await;
    let listed = ada.key(&token).pages("ListPity", json!({"page_size": 1}), "pity").await;
    like!(listed, [{"pity_id": "own", "misses": 7}, {"pity_id": "runed_blade", "misses": 0}, {"pity_id": "shared", "misses": 1}]);
    says!(app.cli(&["inspect", "ada"]).await.ok(), "PITY", "draw_loot slow");

    let folder = folder_with(&[("ada.json", &app.cli(&["export", "ada"]).await.ok())]);
    app.cli_in(folder.path(), "import --accounts ada.json --as copy").await.ok();
    like!(app.export("copy").await["pity"], [{"misses": 2}, {"misses": 7}, {"misses": 1}]);
    mage.must("DeleteCharacter", json!({})).await;
    like!(app.export("ada").await["pity"], [{"misses": 7}, {"misses": 1}]);
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    like!(app.export("ada").await["pity"], []);
    app.edit("extra.toml", "pity.shared = { scope = \"account\" }", "pity.shared = {}");
    says!(
        app.call("PublishCatalog", json!({"files": app.files()})).await["errors"],
        "pity counter shared cannot change scope"
    );
    app.audit().await.ok();
}

#[tokio::test]
async fn a_draw_is_refused_if_any_outcome_would_be_however_unlikely() {
    let app = App::with(TABLES, &[]).await;
    let ada = app.player("ada");
    ada.grant("copper_ring", 98).await;
    ada.must("DrawLoot", draw("rare_idol", 2)).await;
    let full = ada.refused("CONTAINER_FULL", "DrawLoot", draw("rare_idol", 3)).await;
    like!(full, {"subject_id": "bag", "missing": 1});
    says!(full["message"], "for what rare_idol could give");
    let spilling = |times| json!({"loot_id": "rare_idol", "times": times, "when_full": "WHEN_FULL_OVERFLOW"});
    ada.must("DrawLoot", spilling(502)).await;
    like!(ada.refused("CONTAINER_FULL", "DrawLoot", spilling(503)).await, {"subject_id": "mailbox", "missing": 1});
    like!(ada.refused("BALANCE_CAP_EXCEEDED", "DrawLoot", draw("rare_stars", 2)).await, {"missing": 2});
    like!(ada.refused("OVERFILL_EXCEEDED", "DrawLoot", draw("rare_energy", 2)).await, {"missing": 10});
    ada.must("DrawLoot", draw("rare_hat", 1)).await;
    app.set_clock(T0 + DAY).await;
    ada.refused("DEFINITION_EXPIRED", "DrawLoot", draw("rare_hat", 1)).await;

    // Further draws are judged together, across the characters who share a balance.
    for (table, times, second, reason) in
        [("rare_idol", 2, "ada", "CONTAINER_FULL"), ("rare_stars", 1, "ada/mage", "BALANCE_CAP_EXCEEDED")]
    {
        let operations = ["ada", second].map(|who| operation("draw_loot", who, draw(table, times)));
        like!(ada.refused(reason, "Execute", json!({"operations": operations})).await, {"operation_index": 1});
    }
    let crates = ada.grant("crate", 2).await;
    ada.grant("copper_ring", 1).await;
    ada.refused("CONTAINER_FULL", "UseItem", json!({"item_id": crates})).await;
    let spilt = ada.must("UseItem", json!({"item_id": crates, "when_full": "WHEN_FULL_OVERFLOW"})).await;
    like!(spilt["items"][1], {"definition_id": "iron_ore", "container_id": "mailbox"});
}

#[tokio::test]
async fn a_later_operation_may_not_touch_what_could_drop_in_or_out_of_a_group() {
    let app = App::with(TABLES, &[]).await;
    let ada = app.player("ada");
    let (ore, ring) = (ada.grant("iron_ore", 2).await, ada.grant("copper_ring", 1).await);
    ada.consume("Dungeon.Chaos", 1).await;
    let after_a_draw = |name: &str, who: &str, fields: Value, groups: Value| {
        let operations = [operation("draw_loot", "ada", draw("rare_all", 1)), operation(name, who, fields)];
        json!({"operations": operations, "optional_groups": groups})
    };
    let bobs = app.player("bob").grant("arrow", 1).await;
    for (name, who, fields) in [
        ("require", "ada", json!({"quantities": [{"definition_id": "idol", "amount": 1}]})),
        ("require", "ada", json!({"quantities": [{"definition_id": "#material", "amount": 3}]})),
        ("require", "ada", json!({"uses": [{"action_tag": "Dungeon.Chaos", "amount": 2}]})),
        ("try_consume_action", "ada", json!({"action_tag": "Rest.Chaos", "amount": 1})),
        ("adjust_balance", "ada", json!({"currency_id": "gold", "amount": -1})),
        ("take_items", "ada", json!({"definition_id": "idol", "count": 1})),
        ("destroy_item", "ada", json!({"item_id": ore, "count": 3})),
        ("create_item", "ada", json!({"definition_id": "arrow", "count": 1})),
        ("resize_container", "ada", json!({"capacity": 100})),
        ("redeem_offer", "ada", json!({"offer_id": "bare", "quantity": 1})),
        ("delete_character", "ada", json!({})),
        ("transfer_item", "bob", json!({"item_id": bobs, "count": 1, "recipient": player("ada")})),
    ] {
        for groups in [json!([]), json!([{"count": 2}]), json!([{"count": 1}, {"first_index": 1, "count": 1}])] {
            let error =
                ada.fails(Code::InvalidArgument, "Execute", after_a_draw(name, who, fields.clone(), groups)).await;
            says!(error, "after operation 0 draws from rare_all");
        }
    }
    for (name, who, fields) in [
        ("try_consume_action", "ada", json!({"action_tag": RAID, "amount": 1})),
        ("adjust_balance", "ada", json!({"currency_id": "gems", "amount": 1})),
        ("create_item", "ada", json!({"definition_id": "idol", "count": 1, "container_id": "bank"})),
        ("create_item", "ada/mage", json!({"definition_id": "idol", "count": 1})),
        ("destroy_item", "ada", json!({"item_id": ring, "count": 1})),
    ] {
        ada.must("Execute", after_a_draw(name, who, fields, json!([]))).await;
    }
}

#[tokio::test]
async fn a_preview_a_refusal_and_a_skipped_group_draw_nothing() {
    let app = App::with(TABLES, &[]).await;
    let ada = app.player("ada");
    let preview = ada.must("DrawLoot", json!({"loot_id": "slow", "times": 5, "validate_only": true})).await;
    like!(preview, {"items": [], "pity": [], "loot": {"loot_id": "slow", "gained": []}});
    let operations = [
        operation("draw_loot", "ada", draw("slow", 7)),
        operation("adjust_balance", "ada", json!({"currency_id": "gems", "amount": -1})),
        operation("draw_loot", "ada", draw("sure", 1)),
    ];
    like!(app.call("Execute", json!({"operations": operations})).await, {"allowed": false, "results": []});
    let grouped = app.must("Execute", json!({"operations": operations, "optional_groups": [{"count": 2}]})).await;
    like!(grouped["results"], [{"skipped": true, "loot": null}, {"skipped": true}, {"loot": {"loot_id": "sure"}}]);
    like!(app.export("ada").await, {"pity": [], "items": [{"definition_id": "iron_ore"}]});
}

#[tokio::test]
async fn bad_input_and_too_many_draws_change_nothing() {
    let app = App::with(&format!("{TABLES}\nloot.heap.always.idol = 10_001"), &[]).await;
    let ada = app.player("ada");
    says!(ada.fails(Code::NotFound, "DrawLoot", draw("nope", 1)).await, "unknown loot table \"nope\"");
    for (request, cause) in [
        (draw("", 1), "loot_id must not be empty"),
        (draw("sure", 0), "times must be at least 1"),
        (draw("rare_energy", 5001), "could make 10002 draws"),
        (draw("sure", i64::MAX), "the limit for one request is 10000"),
        (json!({"loot_id": "sure", "times": 1, "when_full": "WHEN_FULL_PARTIAL"}), "cannot be partial"),
        (json!({"loot_id": "own", "times": 1, "player": player("ada/")}), "character_id is required"),
    ] {
        says!(ada.fails(Code::InvalidArgument, "DrawLoot", request).await, cause);
    }
    let many = vec![operation("draw_loot", "ada", draw("rare_idol", 11)); 500];
    says!(
        ada.fails(Code::InvalidArgument, "Execute", json!({"operations": many})).await,
        "the limit for one request is 10000"
    );
    ada.refused("CONTAINER_FULL", "DrawLoot", draw("heap", 1)).await;
    assert_eq!(app.export("ada").await["sequence"], 0);
}

#[tokio::test]
async fn a_box_that_a_rollback_retires_keeps_its_tables() {
    let app = App::start().await;
    let new = "limits.New = { max_uses = 1, overfill = 1 }\nitems.gift.usable = { used_up = true, loot = 'outer' }\n\
               loot.outer.always_loot = ['inner']\nloot.inner.entries = [{ grants.New = 1, certain_by = 2 }]";
    app.publish("extra.toml", "", new).await;
    let ada = app.player("ada");
    let gift = ada.grant("gift", 1).await;
    like!(app.call("RollbackCatalog", json!({"version": 1})).await, {"accepted": true});
    like!(ada.must("UseItem", json!({"item_id": gift})).await["loot"]["gained_uses"], [{"action_tag": "New"}]);
}
