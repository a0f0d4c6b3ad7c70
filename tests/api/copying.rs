//! `tallykeep export`, and importing what it wrote.

use crate::support::*;

/// All that the account holds, with nothing that tells a copy from its original.
async fn holdings(replica: &Client, account: &str) -> String {
    let mut export = replica.export(account).await;
    let mut items = Vec::from_iter(list(&export["items"]).iter().filter(|item| item["container_id"] != "").cloned());
    for item in &mut items {
        (item["item_id"], item["version"]) = (Value::Null, Value::Null);
    }
    items.sort_by_key(Value::to_string);
    (export["items"], export["transactions"], export["sequence"]) = (items.into(), Value::Null, Value::Null);
    format!("{export:#}").replace(&format!("\"{account}\""), "ACCOUNT")
}

/// Ada, with every sort of state, some of which today's catalog could not give her.
async fn veteran(app: &App) {
    let ada = app.player("ada");
    ada.earn(5000).await;
    ada.must("AdjustBalance", json!({"currency_id": "gems", "amount": 500})).await;
    ada.consume(APPLE, 9).await;
    ada.must("SetLimitOverride", json!({"action_tag": RAID, "max_uses": 0, "expires_unix_millis": T0 + DAY})).await;
    ada.must("ResizeContainer", json!({"container_id": "bank", "capacity": 300})).await;
    let (bow, sword) = (ada.grant("ranger_bow", 1).await, ada.grant("iron_sword", 1).await);
    ada.must("EquipItem", json!({"item_id": bow, "character_class": "ranger"})).await;
    ada.must("WearItems", json!({"wear": [{"item_id": bow, "amount": 9}]})).await;
    ada.must("EnhanceItem", json!({"item_id": sword})).await;
    for piece in ["sharpened", "provenance", "details"] {
        ada.must("SetPiece", json!({"item_id": sword, "piece_id": piece})).await;
    }
    ada.must("MoveItem", json!({"item_id": sword, "container_id": "bag", "slot": 90})).await;
    ada.must("MoveItem", json!({"item_id": ada.grant("sealed_letter", 1).await, "container_id": "bank", "slot": 250}))
        .await;
    ada.must("ClaimCharacter", json!({})).await;
    ada.must("SetItemExpiry", json!({"item_id": ada.grant("apple", 3).await, "never_expires": true})).await;
    ada.must("UseItem", json!({"item_id": ada.grant("health_potion", 20).await})).await;
    ada.must("SellItem", json!({"item_id": ada.grant("arrow", 5).await, "count": 2, "vendor_id": "james"})).await;
    ada.grant("fire_arrow", 7).await;
    let mage = app.player("ada/mage");
    mage.must("CreateItem", json!({"definition_id": "leather_vest", "count": 450, "container_id": "mailbox"})).await;

    app.edit("economy.toml", "cap = 999_999", "cap = 100");
    app.edit("economy.toml", "capacity = 100", "capacity = 10");
    app.edit("DefaultGame.ini", "MaxUses=10", "MaxUses=3");
    app.edit("items.toml", "max = 20 }\nusable", "max = 5 }\nusable");
    app.edit("items.toml", ", flagged = false", "");
    app.publish("items.toml", "durability = { max = 80 }", "retired = true").await;
    app.set_clock(T0 + SECOND).await;
}

#[tokio::test]
async fn an_export_imports_as_an_equal_player_under_the_same_id_or_another() {
    let app = App::start().await;
    veteran(&app).await;
    let exported = app.cli(&["export", "ada"]).await.ok();
    assert!(exported.lines().count() == 1 && exported.contains("\"transactions\":[]"));
    let folder = folder_with(&[("ada.json", &exported)]);

    let copy = "import --accounts ada.json --as qa --id-map ids.csv";
    says!(app.cli_in(folder.path(), copy).await.ok(), "1 stack(s) that vendors hold for buyback are left out");
    says!(app.cli_in(folder.path(), copy).await.ok(), "1 imported before");
    assert_eq!(holdings(&app, "qa").await, holdings(&app, "ada").await);
    says!(app.cli_in(folder.path(), "import --accounts ada.json").await.error(), "already has");
    app.audit().await.ok();

    // As PowerShell redirects it, and as a person has made it readable.
    let pretty = format!("\u{feff}{:#}", exported.parse::<Value>().unwrap());
    std::fs::write(folder.path().join("ada.json"), Vec::from_iter(pretty.encode_utf16().flat_map(u16::to_le_bytes)))
        .unwrap();
    let database = Database::create().await;
    let test_server = Replica::serve(&database.url, &[("catalog", app.folder.path().to_str().unwrap())]).await;
    test_server.set_clock(T0 + SECOND).await;
    test_server.cli_in(folder.path(), "import --accounts ada.json").await.ok();
    assert_eq!(holdings(&test_server, "ada").await, holdings(&app, "ada").await);
}

#[tokio::test]
async fn what_time_has_ended_since_the_export_is_not_copied() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.grant("apple", 2).await;
    ada.consume(COLOSSEUM, 1).await;
    ada.earn(3).await;
    app.player("bob").earn(1).await;
    let (one, both) =
        (app.cli(&["export", "ada", "--history"]).await.ok(), app.cli(&["export", "ada", "bob"]).await.ok());
    says!(one, "try_consume_action");
    let folder = folder_with(&[("one.json", &one), ("both.json", &both), ("twice.json", &one.repeat(2))]);
    app.set_clock(T0 + 8 * DAY).await;
    app.cli_in(folder.path(), "import --accounts one.json --as qa").await.ok();
    like!(app.call("GetAccountTotals", json!({"account_id": "qa"})).await, {"units": 0, "uses": 0, "balances": [{"amount": 3}]});

    says!(app.cli_in(folder.path(), "import --accounts both.json --as qa").await.error(), "holds several");
    says!(
        app.cli_in(folder.path(), "import --accounts twice.json").await.error(),
        "twice.json:2: error: the account \"ada\" comes twice"
    );
    says!(app.cli(&["export", "adda"]).await.error(), "nothing was ever written");
}
