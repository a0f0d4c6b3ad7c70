//! A caller's mistake gets a status that names it, and changes nothing.

use base64::prelude::*;
use rand::prelude::*;
use tonic_types::StatusExt;

use crate::support::*;

#[tokio::test]
async fn amounts_below_one_are_invalid_and_huge_ones_are_not_cut_short() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.consume(COLOSSEUM, 2).await;
    let (arrows, bob) = (ada.grant("arrow", 10).await, player("bob"));
    let writes = |amount: i64| {
        [
            ("TryConsumeAction", json!({"action_tag": COLOSSEUM, "amount": amount})),
            ("CreateItem", json!({"definition_id": "arrow", "count": amount})),
            ("SplitStack", json!({"item_id": arrows, "count": amount})),
            ("SellItem", json!({"item_id": arrows, "count": amount, "vendor_id": "james"})),
            ("TransferItem", json!({"item_id": arrows, "count": amount, "recipient": bob})),
            ("TransferCurrency", json!({"currency_id": "gold", "amount": amount, "recipient": bob})),
            ("DestroyItem", json!({"item_id": arrows, "count": amount})),
            ("TakeItems", json!({"definition_id": "arrow", "count": amount})),
            ("RedeemOffer", json!({"offer_id": "james_apple", "quantity": amount})),
        ]
    };
    for (rpc, write) in [0, -1, i64::MIN].into_iter().flat_map(writes) {
        says!(ada.fails(Code::InvalidArgument, rpc, write).await, "must be at least 1");
    }
    for (rpc, write) in [4_294_967_297, i64::MAX].into_iter().flat_map(writes) {
        like!(ada.call(rpc, write).await, {"allowed": false});
    }
    like!(ada.call("GetUsage", json!({"action_tag": COLOSSEUM})).await, {"usage": {"used_count": 2}, "sequence": 2});
}

#[tokio::test]
async fn each_mistake_names_its_field_or_what_is_unknown() {
    let app = App::start().await;
    let consume = |name: &str, tag: &str| json!({"player": player(name), "action_tag": tag, "amount": 1});
    let inner = |field: &str, value: Value| {
        let mut operation = consume("ada", APPLE);
        operation[field] = value;
        json!({"operations": [{"try_consume_action": consume("ada", APPLE)}, {"try_consume_action": operation}]})
    };
    let invalid = Code::InvalidArgument;
    for (code, rpc, body, cause) in [
        (invalid, "TryConsumeAction", json!({"action_tag": APPLE, "amount": 1}), "player is required"),
        (invalid, "TryConsumeAction", consume("", APPLE), "player.account_id must not be empty"),
        (invalid, "TryConsumeAction", consume("a\0b", APPLE), "control character U+0000"),
        (invalid, "TryConsumeAction", consume("ada/", APPLE), "character_id is required"),
        (invalid, "TryConsumeAction", consume("ada", ""), "action_tag must not be empty"),
        (Code::NotFound, "TryConsumeAction", consume("ada", "No.Such"), "unknown action tag \"No.Such\""),
        (
            Code::NotFound,
            "CreateItem",
            json!({"player": player("ada"), "definition_id": "axe", "count": 1}),
            "item definition",
        ),
        (invalid, "UseItem", json!({"player": player("ada"), "item_id": "7"}), "item_id must be a UUID"),
        (invalid, "Execute", json!({}), "1 to 500 operations"),
        (invalid, "Execute", json!({"operations": [{}]}), "operations[0] is empty"),
        (invalid, "Execute", inner("request_id", json!("r")), "operations[1].request_id"),
        (invalid, "Execute", inner("validate_only", json!(true)), "validate_only"),
        (Code::NotFound, "Execute", inner("action_tag", json!("No.Such")), "No.Such"),
    ] {
        let status = app.attempt(rpc, body).await.unwrap_err();
        says!(status.message(), cause);
        assert_eq!((status.code(), status.get_details_error_info().unwrap().domain.as_str()), (code, "tallykeep"));
    }
    assert_eq!(app.database.total("select count(*) from journal").await, 0);
}

#[tokio::test]
async fn ids_stay_text_in_queries_logs_and_inspect() {
    let app = App::with("", &[("log", "debug,h2=off")]).await;
    for id in ["'; drop table items; --", r#"{"a",NULL}\"#, "$1 ? %s", "NULL", "名前 🗡", "evil\u{202e}txt"] {
        let who = json!({"account_id": id, "character_id": id});
        let write = json!({"player": who, "definition_id": "arrow", "count": 1, "request_id": id, "reason": id});
        for replayed in [false, true] {
            like!(app.must("CreateItem", write.clone()).await, {"replayed": replayed, "items": [{"owner": who}]});
        }
        like!(app.export(id).await, {"items": [{"owner": who}], "transactions": [{"request_id": id, "reason": id}]});
        says!(app.cli(&["inspect", id]).await.ok(), id.replace('\u{202e}', "\\u{202e}"), "is at sequence 1");
    }
    for id in ["two\nlines", "\u{1b}[2J", "\u{9b}2J"] {
        for field in ["request_id", "reason", "action_tag"] {
            let mut write = json!({"action_tag": APPLE, "amount": 1});
            write[field] = id.into();
            says!(
                app.player("ada").fails(Code::InvalidArgument, "TryConsumeAction", write).await,
                field,
                "control character"
            );
        }
        says!(app.cli(&["inspect", id]).await.error(), "control character");
    }
    assert!(!app.log().contains(['\u{1b}', '\u{9b}', '\u{202e}']));
}

#[tokio::test]
async fn no_page_token_or_cursor_however_strange_gets_an_internal_error() {
    let (app, mut dice) = (App::with(&heavy::tome(8000), &[]).await, StdRng::seed_from_u64(1));
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    bob.must("ResizeContainer", json!({"capacity": 600})).await;
    bob.must("CreateItem", json!({"definition_id": "tome", "count": 600, "request_id": "large"})).await;
    let sword = ada.grant("iron_sword", 3).await;
    for item in list(&ada.items().await) {
        ada.must("SellItem", json!({"item_id": item["item_id"], "count": 1, "vendor_id": "james"})).await;
    }
    ada.grant("copper_ring", 2).await;
    for _ in 0..2 {
        app.must("Broadcast", json!({})).await;
    }
    app.publish("extra.toml", "", "limits.New = { max_uses = 1 }\npity.new = {}\n").await;
    ada.must("RedeemOffer", json!({"offer_id": "welcome_gift", "quantity": 1})).await;
    app.player("ada/mage").consume(MARKET, 1).await;
    app.database.counted().await;
    let mut real = Vec::new();
    for method in DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods())) {
        let (has, rpc) = (|field| method.input().get_field_by_name(field).is_some(), method.name().to_owned());
        let (body, field, answer) = match &*rpc {
            "WatchPlayers" => (json!({"players": [player("ada"), player("bob")]}), "cursor", "cursor"),
            "ListItemHistory" => (json!({"page_size": 1, "item_id": sword}), "page_token", "next_page_token"),
            "ListCharacters" => (json!({"page_size": 1, "account_id": "ada"}), "page_token", "next_page_token"),
            "GetTransaction" => {
                (json!({"player": player("bob"), "request_id": "large"}), "page_token", "next_page_token")
            }
            // These have a token only after megabytes, and are tried below.
            "PublishCatalog" | "GetCatalogChanges" => continue,
            _ if has("page_token") => (json!({"page_size": 1}), "page_token", "next_page_token"),
            _ if has("cursor") => (json!({}), "cursor", "cursor"),
            _ => continue,
        };
        let token = BASE64_URL_SAFE_NO_PAD.decode(text(&ada.call(&rpc, body.clone()).await[answer])).unwrap();
        assert!(!token.is_empty(), "{rpc}");
        real.push((rpc, body, field, token));
    }
    for _ in 0..fuzz_cases(1000) {
        let (rpc, mut body, field, mut token) = real.choose(&mut dice).unwrap().clone();
        mutate(&mut token, &mut dice);
        body[field] = BASE64_URL_SAFE_NO_PAD.encode(&token).into();
        // A cursor that still makes sense has nothing to send, so only its opening is awaited.
        if let Err(status) = ada.open(&rpc, body).await {
            // A watch of a player answers with a snapshot instead, which the feed cannot.
            let may_fail = field == "page_token" || rpc == "WatchFeed";
            assert!(status.code() == Code::InvalidArgument && may_fail, "{rpc} {token:?}: {status}");
        }
    }
    let preview = json!({"files": app.files(), "validate_only": true});
    for (rpc, mut body) in [("PublishCatalog", preview), ("GetCatalogChanges", json!({}))] {
        for token in ["-1", "x", "18446744073709551616"] {
            body["page_token"] = token.into();
            app.fails(Code::InvalidArgument, rpc, body.clone()).await;
        }
        body["page_token"] = u64::MAX.to_string().into();
        like!(app.call(rpc, body).await, {"changes": [], "next_page_token": ""});
    }
    assert!(!app.log().contains("panicked"));
}

#[tokio::test]
async fn text_that_is_not_utf_8_is_the_callers_mistake_and_names_its_field() {
    let app = App::start().await;
    // A player whose account is "René" in Latin-1.
    let message = b"\x0a\x06\x0a\x04Ren\xe9";
    for rpc in ["TryConsumeAction", "WatchPlayers"] {
        let status = app.open_encoded(rpc, message.to_vec()).await.err().unwrap();
        assert_eq!((status.code(), error_info(&status).reason.as_str()), (Code::InvalidArgument, "BAD_ENCODING"));
        says!(status.message(), "account_id", "UTF-8");
    }
}

#[tokio::test]
async fn one_thing_under_two_spellings_is_named_twice() {
    let app = App::start().await;
    let uses = json!([{"action_tag": "Energy.Life", "amount": 10}, {"action_tag": "energy.life", "amount": 5}]);
    let quantities = json!([{"currency_id": "gold", "amount": 100}, {"definition_id": "gold", "amount": 1}]);
    for (rpc, request) in
        [("GrantByMail", json!({"granted_uses": uses})), ("Require", json!({"quantities": quantities}))]
    {
        says!(app.player("ada").fails(Code::InvalidArgument, rpc, request).await, "twice");
    }
}

#[tokio::test]
async fn mail_that_would_not_do_what_it_seems_to_is_an_error() {
    let app = App::start().await;
    let ada = app.player("ada");
    let in_seconds = json!({"existed_by_unix_millis": T0 / 1000});
    says!(app.fails(Code::InvalidArgument, "Broadcast", in_seconds).await, "looks like seconds");
    says!(ada.fails(Code::InvalidArgument, "GrantByMail", json!({"subject": "a\u{2028}b"})).await, "one line");
    let mail_id = ada.must("GrantByMail", json!({"grants": gold(1)})).await["mail_id"].take();
    ada.fails(Code::NotFound, "ClaimMail", json!({"mail_id": mail_id, "container_id": "nope"})).await;
}
