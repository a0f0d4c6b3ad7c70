//! Supply, sources and sinks, and the uses of limits.

use crate::support::*;

/// Each row of an all-day listing by operation, as `thing operation +sources -sinks`.
async fn by_operation(app: &App, mut request: Value) -> Vec<String> {
    app.database.counted().await;
    app.audit().await.ok();
    request["split"] = "SPLIT_OPERATION".into();
    let row = |it: &Value| {
        let thing = text(&it["currency_id"]) + &text(&it["definition_id"]);
        format!("{thing} {} +{} -{}", text(&it["operation"]), it["sources"], it["sinks"])
    };
    list(&app.pages("ListFlows", request, "flows").await).iter().map(row).collect()
}

#[tokio::test]
async fn totals_go_by_hour_and_day_and_split_by_operation_offer_or_loot_table() {
    let extra = "loot.purse.always.gold = 25\noffers.gamble = { cost.gold = 10, loot = 'purse' }";
    let app = App::with(extra, &[]).await;
    let ada = app.player("ada");
    ada.earn(100).await;
    let apples = json!({"offer_id": "james_apple", "quantity": 2, "request_id": "apples"});
    ada.must("RedeemOffer", apples.clone()).await;
    ada.must("RedeemOffer", apples).await;
    ada.must("RedeemOffer", json!({"offer_id": "james_apple", "quantity": 1, "validate_only": true})).await;
    app.set_clock(T0 + HOUR - 1).await;
    ada.must("RedeemOffer", json!({"offer_id": "gamble", "quantity": 1})).await;
    app.set_clock(T0 + 12 * HOUR).await;
    ada.must("DrawLoot", json!({"loot_id": "purse", "times": 2})).await;
    app.database.counted().await;

    let flows = async |mut request: Value| {
        (request["currency_id"], request["page_size"]) = ("gold".into(), 1.into());
        app.pages("ListFlows", request, "flows").await
    };
    let midnight = T0 + 12 * HOUR;
    like!(flows(json!({})).await, [
        {"start_unix_millis": midnight - DAY, "currency_id": "gold", "sources": 125, "sinks": 20},
        {"start_unix_millis": midnight, "sources": 50, "sinks": 0}
    ]);
    let first_hour =
        json!({"granularity": "GRANULARITY_HOUR", "from_unix_millis": T0 + MINUTE, "until_unix_millis": midnight});
    like!(flows(first_hour).await, [{"start_unix_millis": T0, "sources": 125}]);
    like!(flows(json!({"split": "SPLIT_OFFER", "until_unix_millis": midnight})).await, [
        {"offer_id": "", "sources": 100},
        {"offer_id": "gamble", "sources": 25, "sinks": 10},
        {"offer_id": "james_apple", "sources": 0, "sinks": 10}
    ]);
    like!(flows(json!({"split": "SPLIT_LOOT_TABLE"})).await,
        [{"loot_id": "", "sources": 100}, {"loot_id": "purse", "sources": 25}, {"loot_id": "purse", "sources": 50}]);
    like!(app.call("ListSupply", json!({"currency_id": "gold"})).await,
        {"supplies": [{"amount": 155, "opening": 0, "sources": 175, "sinks": 20}], "as_of_unix_millis": midnight});
    assert_eq!(
        by_operation(&app, json!({"every_item": true, "page_size": 1})).await,
        ["apple redeem_offer +2 -0", "apple sweep +0 -2"]
    );
}

#[tokio::test]
async fn transfers_mail_and_handling_are_neither_sources_nor_sinks() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    ada.earn(100).await;
    let (blade, rubies) = (ada.grant("runed_blade", 1).await, ada.grant("ember_ruby", 5).await);
    for recipient in ["bob", "ada/mage"] {
        ada.must("TransferCurrency", json!({"currency_id": "gold", "amount": 10, "recipient": player(recipient)}))
            .await;
        ada.must("TransferItem", json!({"item_id": rubies, "count": 1, "recipient": player(recipient)})).await;
    }
    ada.must("SplitStack", json!({"item_id": rubies, "count": 1})).await;
    ada.must("SocketGem", json!({"item_id": blade, "gem_item_id": rubies})).await;
    ada.must("MoveItem", json!({"item_id": rubies, "container_id": "bank"})).await;
    let sale = ada.send("bob", json!({"item_ids": [blade], "currencies": gold(3), "price": gold(7)})).await;
    let unwanted = ada.send("bob", json!({"currencies": gold(4)})).await;
    app.audit().await.ok();
    bob.must("ClaimMail", sale).await;
    bob.must("ReturnMail", unwanted).await;

    assert_eq!(by_operation(&app, json!({})).await, ["gold adjust_balance +100 -0"]);
    assert_eq!(
        by_operation(&app, json!({"every_item": true})).await,
        ["ember_ruby create_item +5 -0", "runed_blade create_item +1 -0"]
    );
}

#[tokio::test]
async fn a_sale_is_a_sink_at_once_and_a_gem_that_lapses_at_the_vendor_does_not_leave_twice() {
    let app = App::start().await;
    let ada = app.player("ada");
    let blade = ada.grant("runed_blade", 1).await;
    for expires_unix_millis in [0, T0 + MINUTE] {
        let ruby = json!({"definition_id": "ember_ruby", "count": 1, "expires_unix_millis": expires_unix_millis});
        let ruby = ada.must("CreateItem", ruby).await["items"][0]["item_id"].take();
        ada.must("SocketGem", json!({"item_id": blade, "gem_item_id": ruby})).await;
    }
    let sell = json!({"item_id": blade, "count": 1, "vendor_id": "james"});
    ada.must("SellItem", sell.clone()).await;
    app.audit().await.ok();
    app.set_clock(T0 + 2 * MINUTE).await;
    ada.must("BuyBackItem", json!({"item_id": blade})).await;
    app.audit().await.ok();
    ada.must("SellItem", sell).await;
    app.set_clock(T0 + HOUR).await;
    until("the buyback lapses", async || app.database.total("select count(*) from items").await == 0).await;
    assert_eq!(
        by_operation(&app, json!({"definition_id": "ember_ruby"})).await,
        ["ember_ruby buy_back_item +1 -0", "ember_ruby create_item +2 -0", "ember_ruby sell_item +0 -3"]
    );
}

#[tokio::test]
async fn an_expiry_is_the_sweepers_sink_whichever_operation_meets_it() {
    let app = App::with("", &[("sweep_interval", "0s")]).await;
    let ada = app.player("ada");
    ada.grant("apple", 5).await;
    app.set_clock(T0 + 2 * HOUR).await;
    let apples = ada.grant("apple", 5).await;
    let letter = ada.send("bob", json!({"item_ids": [apples]})).await;
    app.set_clock(T0 + 4 * HOUR).await;
    app.player("bob").must("ClaimMail", letter).await;
    assert_eq!(
        by_operation(&app, json!({"every_item": true})).await,
        ["apple create_item +10 -0", "apple sweep +0 -10"]
    );
    like!(app.call("ListTopGainers", json!({"definition_id": "apple", "order": "GAIN_ORDER_GAINED"})).await,
        {"gainers": [{"account_id": "ada", "gained": 10, "lost": 10}, {"account_id": "bob", "gained": 5, "lost": 5}]});
}

#[tokio::test]
async fn an_erasure_sinks_all_that_the_account_held_and_the_totals_name_nobody() {
    let app = App::start().await;
    let (leaver, bob) = (app.player("leaver"), app.player("bob"));
    leaver.earn(100).await;
    bob.earn(50).await;
    let (blade, ruby) = (leaver.grant("runed_blade", 1).await, leaver.grant("ember_ruby", 2).await);
    leaver.must("SocketGem", json!({"item_id": blade, "gem_item_id": ruby})).await;
    leaver.send("leaver/mage", json!({"item_ids": [blade], "currencies": gold(1)})).await;
    let sale = leaver.send("bob", json!({"currencies": gold(9), "price": gold(2)})).await;
    bob.send("leaver", json!({"currencies": gold(20)})).await;
    app.must("EraseAccount", json!({"account_id": "leaver"})).await;
    bob.must("ClaimMail", sale).await;

    assert_eq!(
        by_operation(&app, json!({})).await,
        ["gold adjust_balance +150 -0", "gold claim_mail +0 -2", "gold erase_account +0 -91"]
    );
    like!(app.call("ListSupply", json!({"every_item": true})).await,
        {"supplies": [{"definition_id": "ember_ruby", "amount": 0, "sinks": 2}, {"amount": 0, "sinks": 1}]});
    let naming = |table| format!("(select count(*) from {table} where {table}::text like '%leaver%')");
    let tables = ["totals", "gains", "characters"].map(naming).join(" + ");
    assert_eq!(app.database.total(&format!("select {tables}")).await, 0);
}

#[tokio::test]
async fn uses_are_counted_in_the_catalogs_spelling_and_a_deletion_gives_none() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(20).await;
    ada.consume(&APPLE.to_lowercase(), 3).await;
    ada.consume(APPLE, 99).await;
    app.player("bob").consume(APPLE, 1).await;
    app.player("bob").must("DeleteCharacter", json!({})).await;
    ada.must("RedeemOffer", json!({"offer_id": "colosseum_entry", "quantity": 1, "request_id": "entry"})).await;
    ada.must("Refund", json!({"original_request_id": "entry"})).await;
    app.database.counted().await;
    like!(app.call("ListLimitUses", json!({})).await,
        {"uses": [{"action_tag": COLOSSEUM, "used": 1, "given": 1}, {"action_tag": APPLE, "used": 4, "given": 0}]});
    like!(app.call("ListLimitUses", json!({"action_tag": COLOSSEUM, "split": "SPLIT_OPERATION"})).await,
        {"uses": [{"operation": "redeem_offer", "used": 1}, {"operation": "refund", "given": 1}]});
}

#[tokio::test]
async fn sums_past_64_bits_stay_exact_and_are_shown_at_the_end_of_the_range() {
    let app = App::with(&format!("currencies.dust.cap = {}", i64::MAX), &[]).await;
    let adjust = |who, amount: i64| operation("adjust_balance", who, json!({"currency_id": "dust", "amount": amount}));
    let operations = [adjust("a", i64::MAX), adjust("a/mage", i64::MAX), adjust("b", 5)];
    app.must("Execute", json!({"operations": operations})).await;
    app.database.counted().await;
    let dust = json!({"currency_id": "dust"});
    like!(app.call("ListSupply", dust.clone()).await, {"supplies": [{"amount": i64::MAX}]});
    like!(app.call("ListTopHolders", dust.clone()).await, {"holders": [{"amount": i64::MAX}, {"amount": 5}]});
    app.must("EraseAccount", json!({"account_id": "a"})).await;
    app.database.counted().await;
    like!(app.call("ListSupply", dust).await, {"supplies": [{"amount": 5, "sinks": i64::MAX}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn a_wrong_question_gets_an_error_that_names_its_field() {
    let app = App::start().await;
    for (code, rpc, request, words) in [
        (Code::NotFound, "ListFlows", json!({"currency_id": "glod"}), "glod"),
        (Code::NotFound, "ListSupply", json!({"definition_id": "gold"}), "gold"),
        (Code::NotFound, "ListLimitUses", json!({"action_tag": "nope"}), "nope"),
        (Code::NotFound, "ListTopGainers", json!({"currency_id": "glod"}), "glod"),
        (Code::InvalidArgument, "ListFlows", json!({"currency_id": "gold", "definition_id": "apple"}), "definition_id"),
        (Code::InvalidArgument, "ListFlows", json!({"currency_id": "gold", "every_item": true}), "every_item"),
        (Code::InvalidArgument, "ListFlows", json!({"split": 9}), "split"),
        (Code::InvalidArgument, "ListFlows", json!({"from_unix_millis": 9, "until_unix_millis": 5}), "is before"),
        (Code::InvalidArgument, "ListTopHolders", json!({}), "is required"),
        (Code::InvalidArgument, "ListTopHolders", json!({"currency_id": "gold", "count": 101}), "the limit is 100"),
        (Code::InvalidArgument, "ListAccounts", json!({"prefix": "\u{1}"}), "prefix"),
    ] {
        says!(app.fails(code, rpc, request).await, words);
    }
}
