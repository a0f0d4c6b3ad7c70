//! Calls that are answered before their request has been read must not harm their connection.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tonic::body::Body;
use tonic::transport::Channel;
use tower::ServiceExt;

use crate::access::{KEYS, SERVER};
use crate::support::*;

const CONSUME: &str = "/tallykeep.v1.ActionLimitService/TryConsumeAction";
/// More small frames than the HTTP/2 library lets one connection leave unread.
const CALLS: usize = 6000;
const CALLS_AT_ONCE: usize = 500;
/// How long answers take to reach the caller. A call's message follows its headers after half of that.
const LATENCY: Duration = Duration::from_millis(40);

/// Relays one connection to `address`, with the answers delayed. Returns its own address.
async fn distant(address: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own_address = listener.local_addr().unwrap().to_string();
    let (mut from_server, mut to_server) = TcpStream::connect(address).await.unwrap().into_split();
    tokio::spawn(async move {
        let (mut from_caller, mut to_caller) = listener.accept().await.unwrap().0.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_caller, &mut to_server).await });
        let mut buffer = vec![0; 1 << 20];
        while let Ok(length @ 1..) = from_server.read(&mut buffer).await {
            sleep(LATENCY).await;
            to_caller.write_all(&buffer[..length]).await.unwrap();
        }
    });
    own_address
}

/// Makes a call whose message leaves after the server has answered, but before the answer has
/// arrived. Returns the answer's gRPC or HTTP status.
async fn late_call(channel: Channel, path: &str, headers: &[(&str, &str)]) -> String {
    let empty_message = Frame::data(Bytes::from(vec![0; 5]));
    let body = stream::once(async {
        sleep(LATENCY / 2).await;
        Ok::<_, tonic::Status>(empty_message)
    });
    let mut request = http::Request::post(path).header("content-type", "application/grpc");
    for (name, value) in headers {
        request.headers_mut().unwrap().insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
    }
    let response = channel.oneshot(request.body(Body::new(StreamBody::new(body))).unwrap()).await.unwrap();
    match response.headers().get("grpc-status") {
        Some(code) => format!("{:?}", Code::from_bytes(code.as_bytes())),
        None => response.status().as_u16().to_string(),
    }
}

#[tokio::test]
async fn early_answers_of_every_kind_leave_the_connection_and_its_watch_alive() {
    let settings =
        [("player_requests_per_second", "1"), ("max_in_flight", "1"), ("request_timeout", "1h"), ("heartbeat", "1h")];
    let app = App::with("", &[&KEYS[..], &settings].concat()).await;
    let ada = Client::to(&distant(&app.address).await).key(SERVER).player("ada");
    let token =
        format!("Bearer {}", text(&ada.call("CreatePlayerToken", json!({"lifetime_seconds": 3600})).await["token"]));
    let key = format!("Bearer {SERVER}");
    let mut watch = ada.watch("WatchUsage", json!({})).await;
    watch.next().await;

    let flood = async |path: &str, headers: &[(&str, &str)]| {
        let calls = stream::iter(0..CALLS).map(|_| late_call(ada.channel.clone(), path, headers));
        let mut answers: Vec<_> = calls.buffer_unordered(CALLS_AT_ONCE).collect().await;
        answers.sort();
        answers.dedup();
        answers
    };
    assert_eq!(flood(CONSUME, &[]).await, ["Unauthenticated"]);
    // A token may not consume, and past its rate it is not even told so.
    assert_eq!(flood(CONSUME, &[("authorization", &token)]).await, ["PermissionDenied", "ResourceExhausted"]);
    assert_eq!(flood("/tallykeep.v1.Nothing/Nothing", &[("authorization", &key)]).await, ["Unimplemented"]);
    assert_eq!(flood(CONSUME, &[("origin", "https://other.example")]).await, ["403"]);
    assert_eq!(flood(CONSUME, &[("content-type", "text/plain")]).await, ["415"]);

    // Of two calls that never send their message, one is shed, which shows that the other holds the one place.
    let mut silent = tokio::task::JoinSet::new();
    for _ in 0..2 {
        let request = http::Request::post(CONSUME).header("content-type", "application/grpc");
        let never = StreamBody::new(stream::pending::<Result<Frame<Bytes>, tonic::Status>>());
        let request = request.header("authorization", &key).body(Body::new(never)).unwrap();
        silent.spawn(ada.channel.clone().oneshot(request));
    }
    silent.join_next().await;
    assert_eq!(flood(CONSUME, &[("authorization", &key)]).await, ["ResourceExhausted"]);

    let other = app.replica(&[]).await;
    other.player("ada").consume(APPLE, 1).await;
    like!(watch.next().await, {"snapshot": false, "usages": [{"used_count": 1}]});
}
