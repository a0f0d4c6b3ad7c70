//! HTTP/JSON and gRPC-Web, over HTTP/1.1.

use prost::Message;
use rand::prelude::*;
use tallykeep::v1;

use crate::access::{KEYS, SERVER};
use crate::support::*;

pub const CONSUME: &str = "/tallykeep.v1.ActionLimitService/TryConsumeAction";

pub fn consume(amount: i64) -> String {
    json!({"player": player("ada"), "action_tag": APPLE, "amount": amount}).to_string()
}

#[tokio::test]
async fn json_consumes_and_watches_through_the_same_auth() {
    let app = App::with("", &KEYS).await;
    let headers = [JSON, ("authorization", &format!("Bearer {SERVER}"))];
    let mut stranger = send(&app.address, "POST", CONSUME, &[JSON], consume(1)).await;
    assert_eq!(stranger.status, 401);
    like!(stranger.line().await, {"error": {"status": "UNAUTHENTICATED"}});

    let request = json!({"player": {"accountId": "ada", "characterId": "main"}}).to_string();
    let mut watch = send(&app.address, "POST", "/tallykeep.v1.ActionLimitService/WatchUsage", &headers, request).await;
    assert_eq!(watch.headers["content-type"], "application/x-ndjson");
    like!(watch.line().await, {"snapshot": true});
    like!(send(&app.address, "POST", CONSUME, &headers, consume(4)).await.line().await, {"allowed": true, "usage": {"remaining": "6"}});
    like!(send(&app.address, "POST", CONSUME, &headers, consume(7)).await.line().await, {"allowed": false});
    like!(watch.line().await, {"cause": "FRAME_CAUSE_TRANSACTION", "usages": [{"usedCount": "4"}]});
    app.signal(nix::sys::signal::SIGTERM);
    like!(watch.line().await, {"error": {"reason": "STOPPING"}});
}

#[tokio::test]
async fn a_wrong_json_request_gets_a_status_and_its_cause() {
    let app = App::start().await;
    let cases = [
        ("POST", CONSUME, JSON, consume(0), 400, "amount must be at least 1"),
        ("POST", CONSUME, JSON, consume(1).replace("Apple", "Pear"), 404, "unknown action tag"),
        ("POST", CONSUME, JSON, consume(1).replace("amount", "amuont"), 400, "amuont"),
        ("POST", CONSUME, JSON, consume(1) + "}", 400, "trailing"),
        ("POST", CONSUME, JSON, "[".repeat(100_000), 400, "no TryConsumeActionRequest"),
        ("POST", CONSUME, JSON, " ".repeat((1 << 20) + 1), 400, "limit of 1048576 bytes"),
        ("POST", CONSUME, ("content-type", "text/plain"), consume(1), 415, "application/json"),
        ("GET", CONSUME, JSON, String::new(), 405, "POST"),
        ("POST", "/consume", JSON, consume(1), 404, "no such RPC"),
    ];
    for (method, path, header, body, status, cause) in cases {
        let mut answer = send(&app.address, method, path, &[header], body).await;
        says!(answer.line().await["error"]["message"], cause);
        assert_eq!(answer.status, status, "{cause}");
    }
    assert_eq!(app.player("ada").used(APPLE).await, 0);
}

#[tokio::test]
async fn grpc_web_answers_with_its_trailers_in_the_body() {
    let app = App::start().await;
    let message =
        to_message(method("TryConsumeAction").input(), &serde_json::from_str(&consume(2)).unwrap()).encode_to_vec();
    let framed = [&[0, 0, 0, 0, message.len() as u8], &message[..]].concat();
    let body = send(&app.address, "POST", CONSUME, &[("content-type", "application/grpc-web+proto")], framed)
        .await
        .bytes()
        .await;
    let (reply, trailers) = body[5..].split_at(u32::from_be_bytes(body[1..5].try_into().unwrap()) as usize);
    assert_eq!(v1::TryConsumeActionResponse::decode(reply).unwrap().usage.unwrap().remaining, 8);
    says!(String::from_utf8_lossy(trailers), "grpc-status:0");
}

#[tokio::test]
async fn only_the_web_pages_that_are_listed_get_through() {
    let closed = App::start().await;
    let open = closed.replica(&[("allowed_origins", "https://game.example")]).await;
    let own_origin = format!("http://{}", closed.address);
    for (replica, origin) in [(&closed.first, "https://game.example"), (&closed.first, &own_origin), (&open, "null")] {
        for kind in ["application/json", "text/plain", "application/grpc-web"] {
            let answer =
                send(&replica.address, "POST", CONSUME, &[("content-type", kind), ("origin", origin)], consume(1))
                    .await;
            assert!(answer.status == 403 && !answer.headers.contains_key("access-control-allow-origin"));
        }
    }
    let origin = ("origin", "https://game.example");
    let preflight =
        send(&open.address, "OPTIONS", CONSUME, &[origin, ("access-control-request-method", "POST")], "").await;
    for answer in [preflight, send(&open.address, "POST", CONSUME, &[JSON, origin], consume(1)).await] {
        assert!(answer.status == 200 && answer.headers["access-control-allow-origin"] == origin.1);
    }
    assert_eq!(closed.player("ada").used(APPLE).await, 1);
}

/// A request with every field filled in: mostly with something that the sample game knows.
fn plausible(message: &prost_reflect::MessageDescriptor, items: &[String], dice: &mut StdRng) -> Value {
    use prost_reflect::Kind;
    let chosen = message.oneofs().next().and_then(|oneof| oneof.fields().choose(dice));
    let fields = message
        .fields()
        .filter(|field| chosen.as_ref().is_none_or(|it| it == field || field.containing_oneof().is_none()));
    // A gem has pieces, which have sockets, which hold gems, so the nesting is ended by chance.
    let has_gems = dice.random_bool(0.5);
    let fields = fields.filter(|field| has_gems || field.name() != "gems").map(|field| {
        let known: &[&str] = match field.name() {
            "account_id" => &["ada", "bob"],
            "character_id" => &["main", "main", ""],
            "action_tag" => &[APPLE, RAID],
            "definition_id" => &["arrow", "apple", "iron_sword"],
            "currency_id" => &["gold", "gems"],
            "container_id" => &["", "bank", "mailbox", "equipment"],
            "offer_id" => &["james_apple", "shrine_blessing"],
            "loot_id" => &["sunken_king", "keep_strongbox"],
            "vendor_id" => &["james"],
            "piece_id" => &["engraving", "sharpened"],
            _ => &[""],
        };
        let odd = dice.random_ratio(1, 8);
        let value = match field.kind() {
            Kind::Message(inner) => plausible(&inner, items, dice),
            Kind::String if odd => json!(["\0", "'; --", "\u{1b}[2J", "é", "AAAA"].choose(dice)),
            Kind::String if field.name().ends_with("item_id") => json!(items.choose(dice)),
            Kind::String | Kind::Bytes => json!(known.choose(dice)),
            Kind::Bool => json!(odd),
            _ if odd => json!([-1, i64::MIN, i64::MAX, i32::MAX.into(), 10_000, T0 + DAY].choose(dice)),
            _ => json!(i64::from(["amount", "count", "quantity"].contains(&field.name()))),
        };
        (field.name().to_owned(), if field.is_list() { json!([value]) } else { value })
    });
    fields.collect()
}

#[tokio::test]
async fn no_json_however_strange_gets_an_internal_error() {
    let (app, mut dice) = (App::start().await, StdRng::seed_from_u64(1));
    let ada = app.player("ada");
    let items = [ada.grant("iron_sword", 1).await, ada.grant("arrow", 5000).await, ada.grant("apple", 9).await];
    let mut methods: Vec<_> = DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods())).collect();
    methods.retain(|method| method.name() != "EraseAccount");
    let mut answered = 0;
    for _ in 0..fuzz_cases(1000) {
        let method = methods.choose(&mut dice).unwrap();
        let mut body = plausible(&method.input(), &items, &mut dice).to_string().into_bytes();
        if dice.random_ratio(1, 3) {
            mutate(&mut body, &mut dice);
        }
        let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
        let mut answer = send(&app.address, "POST", &path, &[JSON], body.clone()).await;
        let line = answer.line().await;
        assert!(answer.status.as_u16() < 500, "{path} {}: {line}", String::from_utf8_lossy(&body));
        answered += usize::from(answer.status == 200);
    }
    assert!(answered > fuzz_cases(1000) / 10 && !app.log().contains("panicked"));
    app.audit().await.ok();
}

#[tokio::test]
async fn a_call_that_is_translated_takes_one_place_among_those_in_flight() {
    let app = App::with("", &[("max_in_flight", "1"), ("allowed_origins", "https://game.example")]).await;
    for headers in [&[JSON][..], &[JSON, ("origin", "https://game.example")]] {
        like!(send(&app.address, "POST", CONSUME, headers, consume(1)).await.line().await, {"allowed": true});
    }
}
