//! A gem keeps its id and pieces in a socket, goes wherever its host goes, and shares its fate.

use crate::support::*;

const JEWELS: &str = r#"
    items.sapphire = { gem = { fits = ["blue"], stats.armor = 2 }, enhance.levels = [{ bonus.armor = 5, cost = {} }] }
    items.soulstone = { gem = {}, binding.on = "equip" }
    items.ice = { gem.stats.attack = 1, expiring.after = "1h" }
    items.candy = { gem = {}, expiring.at = 2020-01-01T00:00:00Z }
    offers.melt.cost.crown = 1
    [items.crown]
    equipment = { gear_slot = "ring", stats.armor = 1 }
    sockets.kinds = ["red", "blue"]
    enhance.levels = [{ chance = 0, on_failure = "destroy", cost = {} }]
"#;

fn pair(host: &str, gem: &str) -> Value {
    json!({"item_id": host, "gem_item_id": gem})
}

/// A new crown with a new gem in it, and that gem.
async fn crown_with(player: &Client, gem: &str) -> (String, String) {
    let (crown, gem) = (player.grant("crown", 1).await, player.grant(gem, 1).await);
    player.must("SocketGem", pair(&crown, &gem)).await;
    (crown, gem)
}

fn gems(item: &Value) -> Value {
    item["pieces"]["sockets"]["gems"].clone()
}

/// The item's own movements along its trail, each as its account, its cause and its delta.
async fn trail(player: &Client, item: &str) -> Vec<String> {
    let transactions = player.pages("ListItemHistory", json!({"item_id": item}), "transactions").await;
    let movements =
        list(&transactions).iter().flat_map(|it| list(&it["results"])).flat_map(|it| list(&it["movements"]));
    let shown =
        |it: &Value| format!("{} {} {}", text(&it["owner"]["account_id"]), &text(&it["cause"])[11..], it["delta"]);
    movements.filter(|it| it["item_id"] == item).map(shown).collect()
}

#[tokio::test]
async fn a_gem_adds_its_stats_travels_with_its_host_and_comes_out_as_it_went_in() {
    let app = App::with(JEWELS, &[]).await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let (crown, sapphire, rubies) =
        (ada.grant("crown", 1).await, ada.grant("sapphire", 1).await, ada.grant("ember_ruby", 3).await);
    ada.must("EnhanceItem", json!({"item_id": sapphire})).await;
    ada.must(
        "SetPiece",
        json!({"item_id": sapphire, "piece_id": "engraving", "fields": [{"name": "text", "text": "mine"}]}),
    )
    .await;
    let loose = ada.item(&sapphire).await;
    let socketed = ada.must("SocketGem", pair(&crown, &sapphire)).await;
    like!(socketed["removed_items"], [{"item_id": sapphire, "cause": "ITEM_CAUSE_SOCKETED"}]);
    like!(gems(&socketed["items"][0]), [{"socket": 2, "item_id": sapphire, "pieces": loose["pieces"], "added_stats": [{"value": 7}]}]);
    ada.must("SocketGem", pair(&crown, &rubies)).await;
    let whole = ada.item(&crown).await;
    like!(whole["pieces"]["equipment"]["effective_stats"], [{"stat_id": "armor", "value": 8}, {"stat_id": "attack", "value": 4}]);
    like!(ada.items().await, [{"item_id": crown}, {"item_id": rubies, "count": 2}]);

    ada.must("TransferItem", json!({"item_id": crown, "count": 1, "recipient": player("bob")})).await;
    bob.must("SellItem", json!({"item_id": crown, "count": 1, "vendor_id": "james"})).await;
    bob.refused("ITEM_NOT_HELD", "UnsocketGem", pair(&crown, &sapphire)).await;
    bob.must("BuyBackItem", json!({"item_id": crown})).await;
    bob.must("EquipItem", json!({"item_id": crown})).await;
    assert_eq!(bob.item(&crown).await["pieces"], whole["pieces"]);
    let ruby = text(&gems(&whole)[0]["item_id"]);
    like!(bob.refused("INSUFFICIENT_BALANCE", "UnsocketGem", pair(&crown, &ruby)).await, {"missing": 30});
    bob.earn(30).await;
    like!(bob.must("UnsocketGem", pair(&crown, &ruby)).await, {"balances": [{"amount": 0}], "items": [{}, {"item_id": ruby}]});
    bob.must("UnsocketGem", pair(&crown, &sapphire)).await;
    like!(bob.item(&sapphire).await, {"pieces": loose["pieces"], "version": 5, "container_id": "bag"});
    like!(bob.item(&crown).await["pieces"], {"sockets": null, "equipment": {"effective_stats": [{"value": 1}]}});

    for asker in [&ada, &bob] {
        let moves = [
            "ada SOCKETED 0",
            "ada TRANSFERRED -1",
            "bob TRANSFERRED 1",
            "bob SOLD -1",
            "bob SOLD 1",
            "bob BOUGHT_BACK 0",
            "bob UNSOCKETED 0",
        ];
        assert_eq!(trail(asker, &ruby).await[1..], moves);
    }
    says!(bob.call("ListItemHistory", json!({"item_id": ruby})).await, "ITEM_CAUSE_CREATED");
    let of_sapphires = ada.call("ListHistory", json!({"definition_id": "sapphire"})).await;
    like!(of_sapphires["transactions"][0]["results"], [{"operation": "transfer_item"}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_gem_belongs_to_whoever_owns_its_host() {
    let app = App::with(JEWELS, &[]).await;
    let (ada, mage) = (app.player("ada"), app.player("ada/mage"));
    let (crown, sapphire) = (ada.grant("crown", 1).await, ada.grant("sapphire", 1).await);
    ada.must("MoveItem", json!({"item_id": crown, "container_id": "bank"})).await;
    ada.must("SocketGem", pair(&crown, &sapphire)).await;
    ada.must("DeleteCharacter", json!({})).await;
    mage.must("UnsocketGem", pair(&crown, &sapphire)).await;
    like!(mage.item(&sapphire).await, {"container_id": "bag", "owner": player("ada/mage")});
    let (lost, gained) = ("ada MOVED -1", "ada MOVED 1");
    let moves = ["ada CREATED 1", lost, gained, "ada SOCKETED 0", "ada UNSOCKETED 0", lost, gained];
    assert_eq!(trail(&mage, &sapphire).await, moves);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_player_never_sees_the_hidden_pieces_of_a_gem() {
    let app = App::with(JEWELS, &[("token_secrets", "a-secret-for-the-gems-0123456789-abc")]).await;
    let ada = app.player("ada");
    let (crown, gem) = (ada.grant("crown", 1).await, ada.grant("sapphire", 1).await);
    ada.must("SetPiece", json!({"item_id": gem, "piece_id": "provenance"})).await;
    let client = ada.key(&text(&ada.call("CreatePlayerToken", json!({})).await["token"]));
    let mut watch = client.watch("WatchInventory", json!({})).await;
    watch.next().await;
    let socketed = ada.must("SocketGem", pair(&crown, &gem)).await;
    like!(gems(&socketed["items"][0]), [{"pieces": {"custom": [{"piece_id": "provenance"}]}}]);
    for seen in [&watch.next().await["items"][0], &client.item(&crown).await] {
        like!(gems(seen), [{"item_id": gem, "pieces": {"custom": []}}]);
    }
}

#[tokio::test]
async fn what_does_not_fit_is_refused() {
    let app = App::with(JEWELS, &[]).await;
    let ada = app.player("ada");
    let (crown, ruby) = crown_with(&ada, "ember_ruby").await;
    let (spare, ring, sapphire) =
        (ada.grant("ember_ruby", 2).await, ada.grant("copper_ring", 1).await, ada.grant("sapphire", 1).await);
    let into = |socket: i32| json!({"item_id": crown, "gem_item_id": sapphire, "socket": socket});
    for (reason, rpc, request, message) in [
        ("SLOT_OCCUPIED", "SocketGem", pair(&crown, &spare), "no empty socket that takes ember_ruby"),
        ("NOT_APPLICABLE", "SocketGem", into(1), "no socket 1 that takes sapphire"),
        ("NOT_APPLICABLE", "SocketGem", into(3), "no socket 3"),
        ("NOT_APPLICABLE", "SocketGem", pair(&ring, &spare), "has no sockets"),
        ("NOT_APPLICABLE", "SocketGem", pair(&crown, &crown), "is not a gem"),
        ("ITEM_NOT_HELD", "SocketGem", pair(&crown, &ruby), "does not hold"),
        ("ITEM_NOT_HELD", "DestroyItem", json!({"item_id": ruby, "count": 1}), "does not hold"),
        ("ITEM_NOT_HELD", "UnsocketGem", pair(&crown, &spare), "does not hold this gem"),
        ("INSUFFICIENT_ITEMS", "TakeItems", json!({"definition_id": "ember_ruby", "count": 3}), "holds 2"),
    ] {
        says!(ada.refused(reason, rpc, request).await["message"], message);
    }
    says!(ada.fails(Code::InvalidArgument, "SocketGem", into(17)).await, "socket is 17");
    ada.earn(30).await;
    ada.grant("copper_ring", 96).await;
    ada.refused("CONTAINER_FULL", "UnsocketGem", pair(&crown, &ruby)).await;
}

#[tokio::test]
async fn a_host_is_as_bound_as_its_gems() {
    let app = App::with(JEWELS, &[]).await;
    let (ada, mage) = (app.player("ada"), app.player("ada/mage"));
    let (crown, stone) = crown_with(&ada, "soulstone").await;
    like!(ada.item(&crown).await["pieces"], {"binding": null, "sockets": {"bound_to": player("ada")}});
    let give = |item: &str| json!({"item_id": item, "count": 1, "recipient": player("bob")});
    says!(ada.refused("ITEM_BOUND", "TransferItem", give(&crown)).await["message"], "holds a gem that is bound");
    ada.must("MoveItem", json!({"item_id": crown, "container_id": "bank"})).await;
    mage.refused("ITEM_BOUND", "MoveItem", json!({"item_id": crown})).await;
    mage.refused("ITEM_BOUND", "UnsocketGem", pair(&crown, &stone)).await;
    mage.refused(
        "INSUFFICIENT_ITEMS",
        "RedeemOffer",
        json!({"offer_id": "melt", "quantity": 1, "payment": {"container_ids": ["bank"]}}),
    )
    .await;
    ada.must("UnsocketGem", pair(&crown, &stone)).await;
    ada.must("TransferItem", give(&crown)).await;
    ada.refused("ITEM_BOUND", "TransferItem", give(&stone)).await;
}

#[tokio::test]
async fn a_gem_shares_its_hosts_fate_and_a_plain_host_pays_first() {
    let app = App::with(JEWELS, &[]).await;
    let ada = app.player("ada");
    let (crown, gem) = crown_with(&ada, "sapphire").await;
    let plain = ada.grant("crown", 1).await;
    like!(ada.must("RedeemOffer", json!({"offer_id": "melt", "quantity": 1})).await["removed_items"], [{"item_id": plain}]);
    ada.must("DestroyItem", json!({"item_id": crown, "count": 1, "request_id": "oops"})).await;
    ada.refused("NOT_REVERSIBLE", "RestoreItem", json!({"original_request_id": "oops", "item_id": gem})).await;
    let restored = ada.must("RestoreItem", json!({"original_request_id": "oops", "item_id": crown})).await;
    like!(gems(&restored["items"][0]), [{"item_id": gem}]);
    ada.must("EnhanceItem", json!({"item_id": crown})).await;
    assert_eq!(
        trail(&ada, &gem).await,
        ["ada CREATED 1", "ada SOCKETED 0", "ada DESTROYED -1", "ada RESTORED 1", "ada SHATTERED -1"]
    );
    like!(ada.items().await, []);
    app.audit().await.ok();
}

#[tokio::test]
async fn a_socket_stops_no_clock_whether_or_not_the_sweeper_runs() {
    for sweep_interval in ["0s", "50ms"] {
        let app = App::with(JEWELS, &[("sweep_interval", sweep_interval)]).await;
        let ada = app.player("ada");
        let (crown, ice) = crown_with(&ada, "ice").await;
        let sapphire = ada.grant("sapphire", 1).await;
        for piece in ["sharpened", "newly_looted"] {
            ada.must("SetPiece", json!({"item_id": sapphire, "piece_id": piece})).await;
        }
        ada.must("SocketGem", pair(&crown, &sapphire)).await;
        app.set_clock(T0 + HOUR).await;
        like!(gems(&ada.item(&crown).await), [{"item_id": sapphire, "pieces": {"custom": [{"piece_id": "newly_looted"}]}}]);
        ada.refused("ITEM_NOT_HELD", "UnsocketGem", pair(&crown, &ice)).await;
        if sweep_interval != "0s" {
            let due = "select count(*) from items where due_millis is not null";
            until("all is swept", async || app.database.total(due).await == 0).await;
        }
        ada.must("TransferItem", json!({"item_id": crown, "count": 1, "recipient": player("bob")})).await;
        assert_eq!(trail(&ada, &ice).await, ["ada CREATED 1", "ada SOCKETED 0", "ada UNSOCKETED 0", "ada EXPIRED -1"]);
        app.player("bob").must("ClaimCharacter", json!({})).await;
        like!(gems(&app.player("bob").item(&crown).await), [{"pieces": {"custom": []}}]);
        app.audit().await.ok();
    }
}

#[tokio::test]
async fn a_gem_that_arrives_past_its_deadline_is_refused_or_expires_on_the_record() {
    let app = App::with(JEWELS, &[]).await;
    let ada = app.player("ada");
    let (crown, ice) = crown_with(&ada, "ice").await;
    ada.must("DestroyItem", json!({"item_id": crown, "count": 1, "request_id": "oops"})).await;
    app.set_clock(T0 + HOUR).await;
    let restored = ada.must("RestoreItem", json!({"original_request_id": "oops", "item_id": crown})).await;
    like!(restored["items"], [{"item_id": crown, "pieces": {"sockets": null}}]);
    assert_eq!(
        trail(&ada, &ice).await[2..],
        ["ada DESTROYED -1", "ada RESTORED 1", "ada UNSOCKETED 0", "ada EXPIRED -1"]
    );
    ada.must("RestoreItem", json!({"original_request_id": restored["request_id"], "item_id": ice})).await;

    let with_candy = json!({"sockets": {"gems": [{"socket": 1, "definition_id": "candy"}]}});
    ada.refused(
        "DEFINITION_EXPIRED",
        "CreateItem",
        json!({"definition_id": "crown", "count": 1, "pieces": with_candy}),
    )
    .await;
    let import = |definition: &str, exact_copy: bool| {
        let item = json!({"character_id": "main", "definition_id": definition, "count": 2, "pieces": with_candy});
        json!({"import_id": "old", "exact_copy": exact_copy, "items": [item]})
    };
    let bob = app.player("bob");
    says!(bob.fails(Code::InvalidArgument, "ImportAccount", import("iron_ore", true)).await, "cannot share gems");
    bob.must("ImportAccount", import("crown", false)).await;
    says!(bob.call("ListHistory", json!({"definition_id": "candy"})).await, "ITEM_CAUSE_EXPIRED");
    app.audit().await.ok();
}

#[tokio::test]
async fn gems_can_be_given_imported_and_copied_and_always_get_new_ids() {
    let app = App::with(JEWELS, &[]).await;
    let ada = app.player("ada");
    let (crown, stone) = crown_with(&ada, "soulstone").await;
    let pieces = ada.item(&crown).await["pieces"].take();
    let made =
        ada.must("CreateItem", json!({"definition_id": "crown", "count": 2, "pieces": pieces})).await["items"].take();
    let folder = folder_with(&[
        ("ada.json", &app.cli(&["export", "ada"]).await.ok()),
        ("items.csv", "account_id,character_id,definition_id,gem.1,gem.2\nold,main,crown,0,sapphire\n"),
        ("wrong.csv", "account_id,character_id,definition_id,gem.1\nnew,main,crown,sapphire\n"),
    ]);
    app.cli_in(folder.path(), "import --accounts ada.json --as copy").await.ok();
    let copies = app.player("copy").items().await;
    like!(gems(&copies[0]), [{"definition_id": "soulstone", "pieces": {"binding": {"bound_to": player("copy")}}}]);
    assert!(list(&made).iter().chain(list(&copies)).all(|item| gems(item)[0]["item_id"] != stone));
    app.cli_in(folder.path(), "import --items items.csv").await.ok();
    like!(gems(&app.player("old").items().await[0]), [{"socket": 2, "definition_id": "sapphire"}]);
    says!(
        app.cli_in(folder.path(), "import --items wrong.csv").await.error(),
        "wrong.csv:2",
        "puts sapphire into a red socket"
    );
    app.audit().await.ok();

    for (gem, cause) in [
        (json!({"socket": 3, "definition_id": "ice"}), "fills socket 3"),
        (json!({"definition_id": "ice"}), "socket is required"),
        (json!({"socket": 1, "definition_id": "apple"}), "not a gem"),
        (json!({"socket": 1, "definition_id": "ice", "pieces": {"sockets": {}}}), "no sockets of its own"),
        (
            json!({"socket": 1, "definition_id": "ice", "pieces": {"binding": {"bound_to": player("bob")}}}),
            "gems.pieces.binding must name",
        ),
    ] {
        let create = json!({"definition_id": "crown", "count": 1, "pieces": {"sockets": {"gems": [gem]}}});
        says!(ada.fails(Code::InvalidArgument, "CreateItem", create).await, cause);
    }
}

#[tokio::test]
async fn a_watcher_hears_when_an_edit_to_a_gem_changes_its_host() {
    let app = App::with(JEWELS, &[]).await;
    let ada = app.player("ada");
    crown_with(&ada, "sapphire").await;
    let mut watch = ada.watch("WatchInventory", json!({})).await;
    watch.next().await;
    app.publish("extra.toml", "stats.armor = 2", "stats.armor = 20").await;
    like!(watch.next().await["items"], [{"pieces": {"equipment": {"effective_stats": [{"value": 21}]}}}]);
}

#[tokio::test]
async fn the_audit_finds_a_gem_that_is_in_two_places() {
    let app = App::with(JEWELS, &[]).await;
    let (_, gem) = crown_with(&app.player("ada"), "sapphire").await;
    app.player("bob").grant("crown", 1).await;
    let adas = "select pieces::text from items where account_id = 'ada'";
    let mut in_adas_shard = app.database.in_shard_of("ada", "").await;
    let pieces: String = sqlx::query_scalar(adas).fetch_one(&mut in_adas_shard).await.unwrap();
    let copy = format!("update items set pieces = '{pieces}' where account_id = 'bob'");
    app.database.in_shard_of("bob", &copy).await;
    says!(app.audit().await.error(), format!("item {gem} is held by each"), "and the journal has it as");
}
