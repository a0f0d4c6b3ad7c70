//! Heavy inputs, which the tests judge and the `neighbours` benchmark times others beside.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tonic::body::Body;
use tonic::{Code, Status};
use tower::ServiceExt;

use super::{Client, Database, player};

pub const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";

/// `ore` is traded two for one, and each stack of it is small.
pub const SMELTING: &str = "items.ore.stackable.max = 2\nitems.ingot = {}\n\
                            offers.smelt = { cost.ore = 2, grants.ingot = 1 }\n";

/// A catalog with `tome`, which wears out and has a description this long.
pub fn tome(bytes: usize) -> String {
    format!(
        "pieces.lore.fields.text = ''\nitems.tome = {{ durability.max = 999, custom.lore.text = '{}' }}\n",
        "x".repeat(bytes)
    )
}

pub fn limits(count: usize, scope: &str) -> String {
    (0..count).map(|number| format!("limits.L{number} = {{ max_uses = 1, scope = '{scope}' }}\n")).collect()
}

pub fn items(count: usize) -> String {
    let item = |number| {
        format!("items.i{number} = {{ name = 'Item {number}', durability.max = 50, fees.sell_price.gold = 5 }}\n")
    };
    (0..count).map(item).collect()
}

/// In the group `forge`. Every other one costs more ore than a bag can hold. It needs [`SMELTING`].
pub fn offers(count: usize) -> String {
    let cost = |number: usize| if number.is_multiple_of(2) { 3 } else { 50_000 };
    (0..count)
        .map(|it| format!("offers.o{it} = {{ group = 'forge', cost.ore = {}, grants.ore = 1 }}\n", cost(it)))
        .collect()
}

/// Gives the player the largest bag, and this many units of a definition.
pub async fn fill_bag(player: &Client, definition: &str, count: i64) {
    player.must("ResizeContainer", json!({"capacity": 10_000})).await;
    player.must("CreateItem", json!({"definition_id": definition, "count": count})).await;
}

/// An `Execute` of as many redemptions of `smelt` as a request may hold.
pub fn smelting(name: &str) -> Value {
    json!({"operations": vec![json!({"redeem_offer": {"player": player(name), "offer_id": "smelt", "quantity": 1}}); 500]})
}

/// Declares the pieces `p0`, `p1` and so on, and a `scroll` that wears out.
pub fn scrolls() -> String {
    let pieces = String::from_iter((0..33).map(|number| format!("pieces.p{number}.fields.text = ''\n")));
    pieces + "items.scroll.durability.max = 999\n"
}

/// A `SetPiece` that is nearly as large as a piece may be. It needs [`scrolls`].
pub fn inscription(item_id: &str, number: usize) -> Value {
    json!({"item_id": item_id, "piece_id": format!("p{number}"), "fields": [{"name": "text", "text": "x".repeat(8100)}]})
}

/// Grants a scroll with this many inscriptions, and returns its id.
pub async fn inscribed_scroll(player: &Client, pieces: usize) -> String {
    let scroll = player.grant("scroll", 1).await;
    for number in 0..pieces {
        player.must("SetPiece", inscription(&scroll, number)).await;
    }
    scroll
}

/// A `WearItems` that changes one item this many times. The journal holds the whole item for each.
pub fn wearing(name: &str, item_id: &str, times: usize) -> Value {
    json!({"player": player(name), "wear": vec![json!({"item_id": item_id, "amount": 1}); times]})
}

/// A `WatchPlayers` of as many characters as it may name, none of which exists.
pub fn made_up_characters(account: &str) -> Value {
    json!({"players": (0..1000).map(|number| player(&format!("{account}/{number}"))).collect::<Value>()})
}

pub fn empty_players() -> String {
    format!("{{\"players\":[{}{{}}]}}", "{},".repeat(340_000))
}

/// Starts calls that send `start` of their request, and never the rest. Each ends with its answer's code.
pub fn unfinished_calls(client: &Client, path: &str, count: usize, start: &Bytes) -> JoinSet<Code> {
    let mut calls = JoinSet::new();
    for _ in 0..count {
        let sent = Some(start.clone()).filter(|start| !start.is_empty()).map(|it| Ok::<_, Status>(Frame::data(it)));
        let mut request = http::Request::post(path).header("content-type", "application/grpc");
        for (name, value) in &client.headers {
            request = request.header(*name, value);
        }
        let body = Body::new(StreamBody::new(stream::iter(sent).chain(stream::pending())));
        let call = client.channel.clone().oneshot(request.body(body).unwrap());
        calls.spawn(async move {
            let status = call.await.ok().and_then(|response| Status::from_header_map(response.headers()));
            status.map_or(Code::Unknown, |status| status.code())
        });
    }
    calls
}

/// All but the last byte of a gRPC message of this length.
pub fn nearly_whole_message(length: u32) -> Bytes {
    [&[0][..], &length.to_be_bytes(), &vec![0; length as usize - 1]].concat().into()
}

/// Makes the account's journal this long, with copies of its only entry.
pub async fn lengthen_journal(database: &Database, account: &str, entries: usize) {
    let sql = format!(
        "insert into journal select number, time_millis, stamp, account_id, 'copy-' || number::text, body
         from journal, generate_series(2, {entries}) number where account_id = '{account}' and sequence = 1;
         update accounts set sequence = {entries} where account_id = '{account}'"
    );
    database.in_shard_of(account, &sql).await;
}

/// Plays other replicas that hand the account's lock from one to the next, until the set is dropped.
pub fn keep_busy(database: &Database, account: &str) -> JoinSet<()> {
    let sql =
        format!("begin; select from accounts where account_id = '{account}' for update; select pg_sleep(0.03); commit");
    let mut holders = JoinSet::new();
    for _ in 0..3 {
        let (database, account, sql) = (database.clone(), account.to_owned(), sql.clone());
        holders.spawn(async move {
            let mut connection = database.in_shard_of(&account, "").await;
            loop {
                sqlx::Executor::execute(&mut connection, sqlx::raw_sql(sqlx::AssertSqlSafe(sql.clone())))
                    .await
                    .unwrap();
            }
        });
    }
    holders
}
