//! Metrics, logs, retention, reflection and draining.

use futures_util::StreamExt;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::*;

#[tokio::test]
async fn metrics_count_calls_refusals_batches_and_streams_and_name_no_player() {
    let app = App::with("", &[("metrics_listen", "127.0.0.1:0")]).await;
    let ada = app.player("lovelace");
    ada.consume(APPLE, 10).await;
    ada.consume(APPLE, 1).await;
    ada.fails(Code::NotFound, "GetUsage", json!({"action_tag": "No.Such"})).await;
    let _watch = ada.watch("WatchUsage", json!({})).await;
    let address = app.greeting.split('/').nth(2).unwrap();
    let page =
        async || String::from_utf8(send(address, "GET", "/metrics", &[], "").await.bytes().await.into()).unwrap();
    until("the queue is measured", async || page().await.contains("tallykeep_queue_depth 0")).await;
    let page = page().await;
    says!(
        page,
        r#"tallykeep_requests_total{rpc="TryConsumeAction",code="OK"} 2"#,
        r#"tallykeep_requests_total{rpc="GetUsage",code="NOT_FOUND"} 1"#,
        r#"tallykeep_request_seconds_count{rpc="TryConsumeAction"} 2"#,
        r#"tallykeep_refusals_total{reason="REFUSAL_REASON_LIMIT_REACHED"} 1"#,
        "tallykeep_batch_size_count 2",
        "tallykeep_streams 1"
    );
    assert!(!page.contains("lovelace"));
}

#[tokio::test]
async fn json_logs_carry_the_request_id() {
    let app = App::with("", &[("log_format", "json"), ("log", "tallykeep=debug")]).await;
    let made = app.player("ada").consume(APPLE, 1).await["request_id"].take();
    app.player("ada")
        .fails(Code::NotFound, "TryConsumeAction", json!({"action_tag": "No", "amount": 1, "request_id": "\"r\""}))
        .await;
    let mut lines: Vec<Value> = app.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    lines.retain(|line| line["request_id"].is_string());
    like!(json!(lines), [{"request_id": made, "level": "DEBUG"}, {"request_id": "\"r\"", "level": "INFO"}]);
}

#[tokio::test]
async fn retention_on_two_replicas_removes_only_old_entries_and_keeps_the_sequence() {
    let eager = [("retention_interval", "10ms")];
    let app = App::with("", &eager).await;
    let (_other, ada) = (app.replica(&eager).await, app.player("ada"));
    let cursor = ada.call("WatchUsage", json!({})).await["cursor"].take();
    let old = futures_util::future::join_all((0..250).map(|_| ada.consume(MARKET, 1))).await;
    ada.must("Refund", json!({"original_request_id": old[0]["request_id"]})).await;
    app.set_clock(T0 + 2 * DAY).await;
    let recent = ada.consume(MARKET, 1).await;
    let entries = async || app.database.total("select count(*) from journal").await;
    app.set_clock(T0 + 31 * DAY).await;
    until("the old entries have gone", async || entries().await == 1).await;
    like!(app.export("ada").await, {"transactions": [{"request_id": recent["request_id"]}]});
    ada.fails(Code::NotFound, "Refund", json!({"original_request_id": old[0]["request_id"]})).await;
    like!(ada.call("WatchUsage", json!({"cursor": cursor})).await, {"snapshot": true, "sequence": 252});
    app.set_clock(T0 + 33 * DAY).await;
    until("all entries have gone", async || entries().await == 0).await;
    like!(ada.consume(MARKET, 1).await, {"sequence": 253, "usage": {"used_count": 251}});
    app.audit().await.ok();
}

#[tokio::test]
async fn reflection_lists_the_services() {
    use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
    use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_request::MessageRequest};
    let app = App::start().await;
    let request = ServerReflectionRequest {
        message_request: Some(MessageRequest::ListServices(String::new())),
        ..Default::default()
    };
    let mut client = ServerReflectionClient::new(app.channel.clone());
    let reply =
        client.server_reflection_info(futures_util::stream::iter([request])).await.unwrap().into_inner().next().await;
    for service in DESCRIPTORS.services() {
        says!(format!("{reply:?}"), service.full_name());
    }
}

#[tokio::test]
async fn sigterm_ends_streams_and_finishes_the_write_in_flight() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let mut replica = Replica::serve(&proxy.url, &[("drain_timeout", "10m"), ("database_timeout", "1m")]).await;
    let mut watch = replica.player("ada").watch("WatchUsage", json!({})).await;
    let _health = HealthClient::new(replica.channel.clone()).watch(HealthCheckRequest::default()).await.unwrap();
    let (held, ada) = (proxy.trap("commit", Trap::HoldBefore), replica.player("ada"));
    let write = tokio::spawn(async move { ada.consume(APPLE, 1).await });
    let held = held.await;
    let (clean, ()) = tokio::join!(replica.stop(), async {
        assert_eq!(watch.end().await.code(), Code::Unavailable);
        drop(held);
    });
    assert!(clean);
    like!(write.await.unwrap(), {"allowed": true});
}
