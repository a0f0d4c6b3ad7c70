//! Every reply fits the 4 MiB that clients accept, as the tests' client does, and says what it leaves out.

use std::collections::BTreeSet;

use crate::support::heavy::{self, fill_bag, tome};
use crate::support::*;

fn wear(items: &[Value]) -> Value {
    items.iter().map(|item| json!({"item_id": item["item_id"], "amount": 1})).collect()
}

fn count(results: &Value, field: &str) -> usize {
    list(results).iter().map(|result| list(&result[field]).len()).sum()
}

#[tokio::test]
async fn a_write_too_large_for_its_reply_says_so_and_can_be_read_in_pages() {
    let app = App::with(&tome(8000), &[]).await;
    let ada = app.player("ada");
    fill_bag(&ada, "tome", 600).await;
    let items = ada.items().await;
    let mut operations = Vec::from_iter(
        list(&items).chunks(300).map(|some| json!({"wear_items": {"player": player("ada"), "wear": wear(some)}})),
    );
    operations.push(json!({"adjust_balance": {"player": player("ada"), "currency_id": "gold", "amount": 5}}));
    let request = json!({"operations": operations, "request_id": "big"});

    let reply = app.must("Execute", request.clone()).await;
    let shown = count(&reply["results"], "items");
    assert!(shown > 500, "a reply that fitted before must stay whole: {shown}");
    like!(reply, {"omitted": {"count": 600 - shown}, "results": [{}, {}, {"balances": [{"amount": 5}]}]});
    says!(reply["omitted"]["advice"], "GetTransaction");
    assert_eq!(app.must("Execute", request).await["results"], reply["results"]);
    let settled = ada.call("SettleRequest", json!({"request_id": "big"})).await;
    let history = ada.call("ListHistory", json!({"page_size": 1})).await;
    let trail = ada.pages("ListItemHistory", json!({"item_id": items[0]["item_id"]}), "transactions").await;
    for transaction in [&settled["transaction"], &history["transactions"][0], &trail[1]] {
        like!(transaction, {"request_id": "big", "omitted": {"count": 600 - count(&transaction["results"], "items") + 601}});
    }

    let (mut ids, mut movements, mut page_token) = (Vec::new(), 0, json!(""));
    loop {
        let mut page = ada.call("GetTransaction", json!({"request_id": "big", "page_token": page_token})).await;
        let results = &page["transaction"]["results"];
        ids.extend(list(results).iter().flat_map(|result| list(&result["items"])).map(|item| text(&item["item_id"])));
        movements += count(results, "movements");
        page_token = page["next_page_token"].take();
        if page_token == "" {
            break;
        }
    }
    assert_eq!([ids.len(), BTreeSet::from_iter(ids).len(), movements], [600, 600, 601]);

    let export = app.export("ada").await;
    let parts = list(&export["transactions"]).iter().filter(|it| it["request_id"] == "big");
    assert_eq!([list(&export["items"]).len(), parts.map(|it| count(&it["results"], "items")).sum()], [600, 600]);
}

#[tokio::test]
async fn a_single_write_and_a_preview_say_what_they_leave_out_too() {
    let app = App::with(&tome(8000), &[]).await;
    let ada = app.player("ada");
    ada.must("ResizeContainer", json!({"capacity": 600})).await;
    for (validate_only, advice) in [(true, "nothing was written"), (false, "GetTransaction")] {
        let reply = ada
            .must("CreateItem", json!({"definition_id": "tome", "count": 600, "validate_only": validate_only}))
            .await;
        like!(reply["omitted"], {"count": 600 - list(&reply["items"]).len()});
        says!(reply["omitted"]["advice"], advice);
    }
}

#[tokio::test]
async fn a_great_many_refusals_fit_too() {
    let tags = Vec::from_iter((0..40).map(|number| format!("'{}{number}'", "t".repeat(200))));
    let limits = String::from_iter(tags.iter().map(|tag| format!("limits.{tag}.max_uses = 0\n")));
    let app = App::with(&format!("{limits}offers.gate.limits = [{}]", tags.join(",")), &[]).await;
    let enter = json!({"redeem_offer": {"player": player("ada"), "offer_id": "gate", "quantity": 1}});
    let reply = app.call("Execute", json!({"operations": vec![enter; 500]})).await;
    like!(reply, {"allowed": false, "omitted": {"count": 20_000 - list(&reply["refusals"]).len()}});
}

#[tokio::test]
async fn an_export_of_many_middling_transactions_is_cut_by_their_size() {
    let app = App::with(&tome(1000), &[]).await;
    let ada = app.player("ada");
    let items = ada.must("CreateItem", json!({"definition_id": "tome", "count": 40})).await["items"].take();
    for _ in 0..100 {
        ada.must("WearItems", json!({"wear": wear(list(&items))})).await;
    }
    assert_eq!(list(&app.export("ada").await["transactions"]).len(), 101);
}

#[tokio::test]
async fn a_caller_can_leave_static_data_out_and_cache_it_by_version() {
    let app = App::with(&tome(600), &[("heartbeat", "1h")]).await;
    let (whole, lean) = (app.player("ada"), app.player("ada").header("tallykeep-static-data", "omit"));
    let item = lean.must("CreateItem", json!({"definition_id": "tome", "count": 1})).await["items"][0].take();
    like!(item["pieces"], {"custom": [], "durability": {"max": 999}});
    lean.must("SetPiece", json!({"item_id": item["item_id"], "piece_id": "engraving"})).await;
    for (client, pieces) in [(&whole, json!(["engraving", "lore"])), (&lean, json!(["engraving"]))] {
        for rpc in ["ListItems", "WatchInventory"] {
            let reply = client.call(rpc, json!({})).await;
            assert_eq!(
                (each(&reply["items"][0]["pieces"]["custom"], "piece_id"), &reply["catalog_version"]),
                (pieces.clone(), &json!(1))
            );
        }
    }
    let (mut plain_watch, mut lean_watch) =
        (whole.watch("WatchInventory", json!({})).await, lean.watch("WatchInventory", json!({})).await);
    plain_watch.next().await;
    lean_watch.next().await;
    app.publish("items.toml", "Iron Sword", "Steel Sword").await;
    like!(lean_watch.next().await, {"cause": "FRAME_CAUSE_CATALOG", "catalog_version": 2, "items": []});
    like!(lean.call("ListDefinitions", json!({})).await, {"catalog_version": 2});
    whole.earn(1).await;
    like!(plain_watch.next().await, {"cause": "FRAME_CAUSE_TRANSACTION"});
    says!(
        whole.header("tallykeep-static-data", "no").fails(Code::InvalidArgument, "ListItems", json!({})).await,
        "not \"no\""
    );
}

#[tokio::test]
async fn an_item_and_a_request_cannot_grow_past_what_can_be_sent_and_stored() {
    let app = App::with(&heavy::scrolls(), &NO_TIMEOUTS).await;
    let ada = app.player("ada");
    let scroll = heavy::inscribed_scroll(&ada, 32).await;
    says!(ada.fails(Code::InvalidArgument, "SetPiece", heavy::inscription(&scroll, 32)).await, "the limit is 262144");
    says!(ada.fails(Code::InvalidArgument, "WearItems", heavy::wearing("ada", &scroll, 140)).await, "32 MiB");
    ada.must("WearItems", heavy::wearing("ada", &scroll, 120)).await;
}

#[tokio::test]
async fn an_error_that_would_quote_a_great_deal_fits_a_header() {
    let fields = String::from_iter((0..300).map(|number| format!("field_{number} = 0\n")));
    let app = App::with(&format!("[pieces.wide.fields]\n{fields}"), &[]).await;
    let sword = app.player("ada").grant("iron_sword", 1).await;
    let set = json!({"item_id": sword, "piece_id": "wide", "fields": [{"name": "other", "integer": 1}]});
    let message = app.player("ada").fails(Code::InvalidArgument, "SetPiece", set).await;
    assert!(message.len() < 1100 && message.ends_with('…'), "{message}");
}
