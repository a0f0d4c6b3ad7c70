//! Each stated limit, just under and just over, at the default settings, in a process whose memory is capped.

use base64::prelude::*;

use crate::support::*;

/// A replica of the app that the system refuses more than 1 GiB.
async fn capped(app: &App) -> Replica {
    app.replica_under("ulimit -d 1048576", &[]).await
}

/// Asserts that `request(limit)` is taken, and that `request(limit + 1)` is refused by naming the limit.
async fn edge(replica: &Client, limit: usize, rpc: &str, request: impl Fn(usize) -> Value) {
    says!(replica.fails(Code::InvalidArgument, rpc, request(limit + 1)).await, limit);
    assert_ne!(replica.call(rpc, request(limit)).await["allowed"], false, "{rpc}");
}

#[tokio::test]
async fn ids_tags_and_lists() {
    let app = App::with(&format!("limits.{} = {{ max_uses = 9 }}", "t".repeat(256)), &[]).await;
    let replica = capped(&app).await;
    let consume = |name: &str, tag: &str| json!({"player": player(name), "action_tag": tag, "amount": 1});
    let operations = |count, name: fn(usize) -> String| json!({"operations": (0..count).map(|it| json!({"try_consume_action": consume(&name(it), MARKET)})).collect::<Value>()});
    edge(&replica, 128, "TryConsumeAction", |bytes| consume(&"a".repeat(bytes), APPLE)).await;
    edge(&replica, 128, "TryConsumeAction", |bytes| consume(&format!("a/{}", "c".repeat(bytes)), APPLE)).await;
    edge(&replica, 256, "TryConsumeAction", |bytes| consume("a", &"t".repeat(bytes))).await;
    edge(&replica, 128, "ClaimCharacter", |bytes| json!({"player": player("a"), "request_id": "r".repeat(bytes)}))
        .await;
    edge(&replica, 256, "ClaimCharacter", |bytes| json!({"player": player("a"), "reason": "r".repeat(bytes)})).await;
    edge(&replica, 500, "Execute", |count| operations(count, |_| "a".to_owned())).await;
    edge(&replica, 100, "Execute", |count| operations(count, |it| format!("a{it}"))).await;
    let wear = json!({"item_id": replica.player("a").grant("iron_sword", 1).await, "amount": 1});
    let wears = |count: usize| {
        let operation = |wear: &[Value]| json!({"wear_items": {"player": player("a"), "wear": wear}});
        json!({"operations": vec![wear.clone(); count].chunks(500).map(operation).collect::<Value>()})
    };
    edge(&replica, 2000, "Execute", wears).await;
    edge(&replica, 1000, "Batch", |count| json!({"requests": vec![operations(1, |_| "a".to_owned()); count]})).await;
    let labelled =
        |bytes| json!({"player": player("a"), "definition_id": "arrow", "count": 1, "label": "l".repeat(bytes)});
    edge(&replica, 64, "CreateItem", labelled).await;
    let balance = json!({"currency_id": "gems", "amount": 1});
    let import = |count| json!({"player": player("a"), "import_id": "i", "balances": vec![balance.clone(); count]});
    edge(&replica, 10_000, "ImportAccount", import).await;
    edge(&replica, 16, "ListDefinitions", |count| json!({"tags": vec!["weapon"; count]})).await;
    let attributes = |count| Value::from_iter((0..count).map(|it: usize| json!({"name": it.to_string()})));
    let equip = |count| json!({"player": player("b"), "item_id": "$ring", "character_attributes": attributes(count)});
    let ring =
        json!({"create_item": {"player": player("b"), "definition_id": "copper_ring", "count": 1, "label": "ring"}});
    edge(&replica, 256, "Execute", |count| json!({"operations": [ring, {"equip_item": equip(count)}]})).await;
    edge(&replica, 1000, "ListDefinitions", |size| json!({"page_size": size})).await;
    edge(
        &replica,
        1000,
        "WatchPlayers",
        |count| json!({"players": (0..count).map(|it| player(&it.to_string())).collect::<Value>()}),
    )
    .await;
}

#[tokio::test]
async fn a_container_of_ten_thousand_slots() {
    let app = App::start().await;
    let replica = capped(&app).await;
    let ada = replica.player("ada");
    edge(&ada, 10_000, "ResizeContainer", |capacity| json!({"capacity": capacity})).await;
    let swords = |count: usize| json!({"definition_id": "iron_sword", "count": count});
    says!(ada.refused("CONTAINER_FULL", "CreateItem", swords(10_001)).await["message"], "10000 slots");
    ada.must("CreateItem", swords(10_000)).await;
    ada.refused("CONTAINER_FULL", "CreateItem", swords(1)).await;
    assert_eq!(list(&ada.items().await).len(), 10_000);
    let rings =
        |name: &str| json!({"create_item": {"player": player(name), "definition_id": "copper_ring", "count": 5001}});
    says!(
        ada.fails(Code::InvalidArgument, "Execute", json!({"operations": [rings("b"), rings("c")]})).await,
        "10000 stacks"
    );
}

#[tokio::test]
async fn a_custom_piece_and_a_whole_request() {
    let app = App::start().await;
    let replica = capped(&app).await;
    let sword = replica.player("ada").grant("iron_sword", 1).await;
    let engrave = |bytes: usize| {
        let field = json!({"name": "text", "text": "x".repeat(bytes - "text".len())});
        json!({"player": player("ada"), "item_id": sword, "piece_id": "engraving", "fields": [field]})
    };
    edge(&replica, 8192, "SetPiece", engrave).await;
    let request = |bytes: usize| {
        let with = |last: usize| json!({"operations": (0..131).map(|it| json!({"set_piece": engrave(if it == 0 { last } else { 7950 })})).collect::<Value>()});
        let size = prost::Message::encoded_len(&to_message(method("Execute").input(), &with(1000)));
        with(1000 + bytes - size)
    };
    replica.must("Execute", request(1 << 20)).await;
    says!(replica.fails(Code::OutOfRange, "Execute", request((1 << 20) + 1)).await, "limit is: 1048576 bytes");
}

#[tokio::test]
async fn a_catalogs_size_and_depth() {
    let app = App::start().await;
    let replica = capped(&app).await;
    let publish = async |name: &str, content: String| {
        let mut files = app.files();
        files.as_array_mut().unwrap().push(json!({"name": name, "content": BASE64_STANDARD.encode(content)}));
        replica.call("PublishCatalog", json!({"files": files})).await
    };
    let room =
        (32 << 20) - app.folder.path().read_dir().unwrap().map(|it| it.unwrap().metadata().unwrap().len()).sum::<u64>();
    like!(publish("large.toml", "#".repeat(room as usize)).await, {"accepted": true});
    says!(publish("large.toml", "#".repeat(room as usize + 1)).await["errors"], "limit of 32 MiB");
    let nested = |depth: usize| {
        format!(
            "[/Script/ModularInventoryPlus.MIPActionLimitSettings]\n+DefaultActionLimitConfigs={}{}",
            "(".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert!(!publish("deep.ini", nested(32)).await["errors"].to_string().contains("nested"));
    says!(publish("deep.ini", nested(33)).await["errors"], "nested more than 32 deep");
    like!(publish("deep.toml", format!("items = {}", "[".repeat(1_000_000))).await, {"accepted": false});
}

#[tokio::test]
async fn expected_uses_reversed_operations_and_the_daily_allowance() {
    let app = App::start().await;
    let ada = app.player("ada");
    let uses = (0..1001).map(|number| json!({"action_tag": format!("L{number}"), "amount": 1})).collect::<Value>();
    let purchase = json!({"offer_id": "market_arrow", "quantity": 1, "expected_uses": uses});
    says!(ada.fails(Code::InvalidArgument, "RedeemOffer", purchase).await, "the limit is 1000");
    let reversal = json!({"original_request_id": "none", "operation_indexes": vec![0; 501]});
    says!(ada.fails(Code::InvalidArgument, "ReversePurchase", reversal).await, "the limit is 500");

    let entries = |line: fn(usize) -> String| String::from_iter((0..1001).map(line));
    app.edit("extra.toml", "", &entries(|number| format!("items.n{number} = {{}}\n")));
    app.edit("support.toml", "gold = 5000\n", &entries(|number| format!("n{number} = 1\n")));
    says!(app.call("PublishCatalog", json!({"files": app.files()})).await["errors"], "the limit is 1000");
}
