//! `Batch`: many requests in one call, each by itself.

use crate::support::*;

fn earning(name: &str, id: &str, gold: i64) -> Value {
    json!({"request_id": id, "operations": [{"adjust_balance": {"player": player(name), "currency_id": "gold", "amount": gold}}]})
}

#[tokio::test]
async fn each_request_succeeds_or_fails_alone_and_a_retry_replays() {
    let app = App::start().await;
    app.must("Execute", earning("dan", "taken", 1)).await;
    let mut preview = earning("eve", "", 9);
    preview["validate_only"] = true.into();
    let unknown =
        json!({"operations": [{"create_item": {"player": player("ada"), "definition_id": "axe", "count": 1}}]});
    let requests = json!({"requests": [
        earning("ada", "pay", 5), earning("bob", "pay", 7), earning("cat", "pay", -1), earning("dan", "taken", 2),
        earning("", "pay", 1), unknown, {}, preview,
    ]});
    like!(app.call("Batch", requests.clone()).await["results"], [
        {"response": {"allowed": true, "replayed": false, "request_id": "pay", "results": [{"balances": [{"amount": 5}]}]}},
        {"response": {"allowed": true, "sequences": [{"account_id": "bob", "sequence": 1}]}, "error": null},
        {"response": {"refusals": [{"reason": "REFUSAL_REASON_INSUFFICIENT_BALANCE"}]}},
        {"error": {"code": 6, "reason": "REQUEST_ID_REUSED", "request_id": "taken"}, "response": null},
        {"error": {"code": 3, "reason": "INVALID_FIELD", "field": "operations[0].player.account_id"}},
        {"error": {"code": 5, "kind": "item definition"}},
        {"error": {"field": "operations"}},
        {"response": {"allowed": true, "sequences": []}},
    ]);
    like!(app.call("Batch", requests).await["results"][1], {"response": {"replayed": true}});
    like!(app.call("Execute", earning("ada", "pay", 5)).await, {"replayed": true});
    for (name, gold) in [("ada", 5), ("bob", 7), ("cat", 0), ("dan", 1), ("eve", 0)] {
        assert_eq!(app.player(name).gold().await, gold, "{name}");
    }
    like!(app.export("ada").await["transactions"], [{"request_id": "pay", "other_account_ids": []}]);
    says!(app.fails(Code::InvalidArgument, "Batch", json!({})).await, "1 to 1000");
}

#[tokio::test]
async fn each_request_needs_the_grants_of_its_own_operations() {
    let key = "a-support-key-of-some-length";
    let app = App::with("", &[("keys.desk.role", "support"), ("keys.desk.secret", key)]).await;
    let reset = json!({"operations": [{"reset_usage": {"player": player("ada"), "action_tag": APPLE}}]});
    like!(
        app.key(key).call("Batch", json!({"requests": [earning("ada", "", 5), reset]})).await["results"],
        [{"error": {"code": 7, "reason": "NOT_GRANTED"}}, {"response": {"allowed": true}}]
    );
}

#[tokio::test]
async fn a_locked_account_holds_up_none_of_the_other_requests() {
    let app = App::with("", &NO_TIMEOUTS).await;
    app.player("stuck").earn(1).await;
    let lock = app.database.in_each_shard("begin; select from accounts where account_id = 'stuck' for update").await;
    let others = (1..1000).map(|number| earning(&format!("p{number}"), "pay", 1));
    let requests = Value::from_iter(std::iter::once(earning("stuck", "pay", 1)).chain(others));
    let (reply, ()) = tokio::join!(app.call("Batch", json!({"requests": requests, "brief": true})), async {
        until("all the others are in", async || app.database.total("select count(*) from journal").await == 1000).await;
        drop(lock);
    });
    for result in &list(&reply["results"])[1..] {
        like!(result, {"response": {"allowed": true, "omitted": null, "results": [{"operation": "adjust_balance", "balances": []}]}});
    }
}

#[tokio::test]
async fn large_results_share_one_reply_and_every_outcome_is_there() {
    let app = App::with(
        &format!("pieces.page.fields.text = '{}'\nitems.book.custom.page = {{}}", "x".repeat(8000)),
        &NO_TIMEOUTS,
    )
    .await;
    let books = |number| json!({"operations": [{"create_item": {"player": player(&format!("p{number}")), "definition_id": "book", "count": 2}}]});
    // The client refuses a reply of more than 4 MiB.
    let reply = app.call("Batch", json!({"requests": Value::from_iter((0..1000).map(books))})).await;
    let mut cut = 0;
    for result in list(&reply["results"]) {
        like!(result, {"response": {"allowed": true, "sequences": [{"sequence": 1}]}});
        if result["response"]["omitted"].is_null() {
            like!(result["response"]["results"], [{"items": [{}, {}]}]);
        } else {
            cut += 1;
        }
    }
    assert!((500..900).contains(&cut), "{cut}");
    assert_eq!(app.database.total("select count(*) from items").await, 2000);
}
