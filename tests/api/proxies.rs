//! What stands between a caller and us: proxies, load balancers, compression and timeouts.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use prost::Message;
use tallykeep::v1::{self, action_limit_service_client::ActionLimitServiceClient};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::codec::CompressionEncoding;

use crate::http::{CONSUME, consume};
use crate::support::*;

const WATCH: &str = "/tallykeep.v1.ActionLimitService/WatchUsage";

fn ada() -> Option<v1::Player> {
    Some(v1::Player { account_id: "ada".into(), character_id: "main".into(), claim: 0 })
}

#[tokio::test]
async fn frames_pass_through_nginx_at_once() {
    let app = App::with("", &[("heartbeat", "1h")]).await;
    let nginx = Program::nginx(&app.address).await;
    let mut json = send(&nginx.address, "POST", WATCH, &[JSON], json!({"player": player("ada")}).to_string()).await;
    let request = v1::WatchUsageRequest { player: ada(), cursor: String::new() }.encode_to_vec();
    let framed = [&[0, 0, 0, 0, request.len() as u8][..], &request].concat();
    let mut web = send(&nginx.address, "POST", WATCH, &[("content-type", "application/grpc-web+proto")], framed).await;
    like!(json.line().await, {"snapshot": true});
    assert!(v1::WatchUsageResponse::decode(&web.message().await[..]).unwrap().snapshot);
    like!(send(&nginx.address, "POST", CONSUME, &[JSON], consume(1)).await.line().await, {"allowed": true});
    like!(json.line().await, {"usages": [{"usedCount": "1"}]});
    assert_eq!(v1::WatchUsageResponse::decode(&web.message().await[..]).unwrap().usages[0].used_count, 1);
}

#[tokio::test]
async fn a_client_with_compression_is_served_within_the_size_limit() {
    let app = App::start().await;
    let mut client = ActionLimitServiceClient::new(app.channel.clone()).send_compressed(CompressionEncoding::Gzip);
    let request =
        v1::TryConsumeActionRequest { player: ada(), action_tag: APPLE.into(), amount: 1, ..Default::default() };
    assert!(client.try_consume_action(request.clone()).await.unwrap().get_ref().allowed);
    let swelling = v1::TryConsumeActionRequest { reason: "x".repeat(3 << 20), ..request };
    assert_eq!(error_info(&client.try_consume_action(swelling).await.unwrap_err()).reason, "TOO_LARGE");
}

#[tokio::test]
async fn a_body_in_a_usual_encoding_is_read_or_the_error_names_it() {
    let app = App::start().await;
    let text = consume(1);
    let (mut gzip, mut deflate) =
        (GzEncoder::new(Vec::new(), Compression::fast()), ZlibEncoder::new(Vec::new(), Compression::fast()));
    gzip.write_all(text.as_bytes()).unwrap();
    deflate.write_all(text.as_bytes()).unwrap();
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let encoded = |name| vec![JSON, ("content-encoding", name)];
    for (headers, body, expected) in [
        (encoded("gzip"), gzip.finish().unwrap(), "\"allowed\":true"),
        (encoded("deflate"), deflate.finish().unwrap(), "\"allowed\":true"),
        (vec![JSON], format!("\u{feff}{text}").into_bytes(), "\"allowed\":true"),
        (vec![JSON], utf16(&format!("\u{feff}{text}")), "\"allowed\":true"),
        (vec![("content-type", "application/json; charset=UTF-16LE")], utf16(&text), "\"allowed\":true"),
        (vec![JSON], utf16(&text), "is not UTF-8"),
        (encoded("br"), text.clone().into_bytes(), "encoded as \\\"br\\\""),
        (encoded("gzip"), text.clone().into_bytes(), "is not gzip"),
    ] {
        says!(send(&app.address, "POST", CONSUME, &headers, body).await.line().await, expected);
    }
}

#[tokio::test]
async fn an_idle_http_1_connection_is_closed_after_its_setting() {
    let app = App::with("", &[("idle_timeout", "2s")]).await;
    let mut socket = tokio::net::TcpStream::connect(&app.address).await.unwrap();
    socket.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
    let mut answer = String::new();
    // Without the setting, the library would wait for 30 s.
    let closed = tokio::time::timeout(std::time::Duration::from_secs(25), socket.read_to_string(&mut answer)).await;
    assert!(closed.is_ok() && answer.starts_with("HTTP/1.1 200"), "{answer}");
}

#[tokio::test]
async fn a_call_that_passes_its_own_timeout_gets_an_error_and_is_counted() {
    let app = App::with("", &[("metrics_listen", "127.0.0.1:0")]).await;
    let _holder = app.database.in_shard_of("ada", "begin; insert into accounts (account_id) values ('ada')").await;
    let mut answer = send(&app.address, "POST", CONSUME, &[JSON, ("grpc-timeout", "100m")], consume(1)).await;
    assert_eq!(answer.status, 504);
    like!(answer.line().await, {"error": {"reason": "TIMEOUT"}});
    assert_eq!(app.metric("tallykeep_requests_total{rpc=\"TryConsumeAction\",code=\"DEADLINE_EXCEEDED\"}").await, 1.0);
}
