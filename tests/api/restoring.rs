//! A deleted character comes back whole, once, and only onto nothing.

use crate::support::*;

const LISTS: [&str; 6] = ["usages", "items", "balances", "containers", "pity", "mail"];

fn restore() -> Value {
    json!({"original_request_id": "oops"})
}

/// All that the account has, but for its items' versions.
async fn state(app: &App) -> Value {
    let mut all = app.export("ada").await;
    for item in all["items"].as_array_mut().unwrap() {
        item["version"].take();
    }
    LISTS.into_iter().chain(["cooldowns"]).map(|list| all[list].take()).collect()
}

#[tokio::test]
async fn a_character_comes_back_with_all_that_it_had() {
    let app =
        App::with("loot.bad_luck.entries = [{ weight = 1000000 }, { grants.arrow = 1, certain_by = 50 }]", &[]).await;
    let ada = app.player("ada");
    ada.earn(100).await;
    let (blade, ruby) = (ada.grant("runed_blade", 1).await, ada.grant("ember_ruby", 1).await);
    ada.must("SocketGem", json!({"item_id": blade, "gem_item_id": ruby})).await;
    ada.must("EquipItem", json!({"item_id": blade})).await;
    ada.must("UseItem", json!({"item_id": ada.grant("health_potion", 3).await})).await;
    ada.must("SellItem", json!({"item_id": ada.grant("iron_sword", 1).await, "count": 1, "vendor_id": "james"})).await;
    ada.must("ResizeContainer", json!({"capacity": 120})).await;
    ada.must("DrawLoot", json!({"loot_id": "bad_luck", "times": 3})).await;
    ada.must("TryConsumeAction", json!({"action_tag": APPLE, "amount": 3, "request_id": "apples"})).await;
    ada.must("SetLimitOverride", json!({"action_tag": APPLE, "max_uses": 20})).await;
    ada.consume("Energy.Life", 30).await;
    ada.must("GrantUses", json!({"action_tag": "Rest.Chaos", "amount": 10})).await;
    ada.must("GrantByMail", json!({"subject": "A gift", "grants": gold(1)})).await;
    let before = state(&app).await;

    let (mut watch, mut mirror) =
        (ada.watch("WatchPlayers", json!({"players": [player("ada")]})).await, Mirror::default());
    ada.must("DeleteCharacter", json!({"request_id": "oops"})).await;
    app.player("ada/alt").refused("NOT_REVERSIBLE", "RestoreCharacter", restore()).await;
    ada.must("RestoreCharacter", json!({"original_request_id": "oops", "request_id": "back"})).await;
    assert_eq!(state(&app).await, before);
    for _ in 0..3 {
        mirror.fold(&watch.next().await);
    }
    assert_eq!(mirror.difference(&Mirror::listed(&ada, &LISTS).await), None);

    ada.refused("NOT_REVERSIBLE", "Refund", json!({"original_request_id": "back"})).await;
    like!(ada.must("Refund", json!({"original_request_id": "apples"})).await, {"usages": [{"remaining": 20}]});
    ada.must("DeleteCharacter", json!({})).await;
    ada.refused("ALREADY_REVERSED", "RestoreCharacter", restore()).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn new_state_is_in_the_way_and_time_has_run_on() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(7).await;
    ada.grant("apple", 1).await;
    ada.consume(APPLE, 3).await;
    ada.must("DeleteCharacter", json!({"request_id": "oops"})).await;
    for (rpc, gain) in [
        ("AdjustBalance", json!({"currency_id": "gold", "amount": 1})),
        ("CreateItem", json!({"definition_id": "arrow", "count": 1})),
        ("TryConsumeAction", json!({"action_tag": APPLE, "amount": 1})),
    ] {
        ada.must(rpc, gain).await;
        ada.refused("HAS_STATE", "RestoreCharacter", restore()).await;
        ada.must("DeleteCharacter", json!({})).await;
    }
    // Or a shattered blade would let it through, and a whole one get the roll thrown away.
    ada.earn(25).await;
    let enhance = operation("enhance_item", "ada", json!({"item_id": ada.grant("runed_blade", 1).await}));
    app.fails(
        Code::InvalidArgument,
        "Execute",
        json!({"operations": [enhance, operation("restore_character", "ada", restore())]}),
    )
    .await;
    ada.must("DeleteCharacter", json!({})).await;
    ada.must("ClaimCharacter", json!({})).await;
    ada.must("GrantByMail", json!({"subject": "We are on it"})).await;
    app.set_clock(T0 + DAY).await;
    like!(ada.must("RestoreCharacter", restore()).await, {"items": [], "balances": [{"amount": 7}], "usages": [{"used_count": 0}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn it_reaches_back_as_far_as_the_journal() {
    let app = App::with("", &[("journal_retention", "1d"), ("retention_interval", "50ms")]).await;
    let ada = app.player("ada");
    ada.earn(7).await;
    ada.must("DeleteCharacter", json!({"request_id": "oops"})).await;
    app.set_clock(T0 + 2 * DAY).await;
    until("it is pruned", async || app.database.total("select count(*) from journal").await == 0).await;
    ada.fails(Code::NotFound, "RestoreCharacter", restore()).await;
}

#[tokio::test]
async fn a_spent_item_comes_back_with_its_pieces_only_as_a_grant() {
    let app = App::start().await;
    let ada = app.player("ada");
    let sword = ada.grant("iron_sword", 1).await;
    let pieces = ada.item(&sword).await["pieces"].take();
    ada.must("TakeItems", json!({"definition_id": "iron_sword", "count": 1, "request_id": "oops"})).await;
    ada.refused("NOT_REVERSIBLE", "RestoreItem", json!({"original_request_id": "oops", "item_id": sword})).await;
    let as_grant = json!({"original_request_id": "oops", "item_id": sword, "as_grant": true});
    let reply = ada.must("RestoreItem", as_grant.clone()).await;
    like!(reply["items"], [{"item_id": sword, "pieces": pieces}]);
    let shown = ada.call("GetTransaction", json!({"request_id": reply["request_id"]})).await;
    like!(shown["transaction"]["results"][0]["movements"], [{"cause": "ITEM_CAUSE_GRANTED_AGAIN", "delta": 1}]);
    ada.refused("ALREADY_REVERSED", "RestoreItem", as_grant).await;
}
