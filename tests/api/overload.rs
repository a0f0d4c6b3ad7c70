//! Too many callers, a stuck account, and a database that is away.

use futures_util::future::join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::task::JoinHandle;
use tonic::Status;

use crate::support::*;

fn consume() -> Value {
    json!({"action_tag": MARKET, "amount": 1})
}

#[tokio::test]
async fn five_times_the_capacity_is_shed_in_flat_memory_and_service_resumes_at_once() {
    let app = App::start().await;
    let patient = [&NO_TIMEOUTS[..], &[("lanes", "1")]].concat();
    // Either bound sheds: a lane's queue, or the calls in flight.
    for (name, bound) in [("a", ("queue_length", "200")), ("b", ("max_in_flight", "201"))] {
        // With a proxy to itself and one lane, only that lane's commit can spring a trap.
        let proxy = Proxy::start(&app.database).await;
        let replica = Replica::serve(&proxy.url, &[&patient[..], &[bound]].concat()).await;
        let (ada, mut resident) = (replica.player(name), Vec::<i64>::new());
        for wave in 1..=6 {
            let (held, first) = (proxy.trap("commit", Trap::HoldBefore), ada.clone());
            let first = tokio::spawn(async move { first.consume(MARKET, 1).await });
            let held = held.await;
            let mut calls: FuturesUnordered<_> =
                (0..1000).map(|_| ada.attempt("TryConsumeAction", consume())).collect();
            for _ in 0..800 {
                assert_eq!(calls.next().await.unwrap().unwrap_err().code(), Code::ResourceExhausted);
            }
            drop(held);
            assert!(calls.all(async |reply| reply.unwrap()["allowed"] == true).await);
            first.await.unwrap();
            like!(ada.consume(MARKET, 1).await, {"usage": {"used_count": wave * 202}});
            #[cfg(target_os = "linux")]
            resident.push(replica.kib("VmRSS"));
        }
        assert!(resident.iter().all(|kib| *kib < resident[0] * 3 / 2), "{resident:?}");
    }
}

/// Sends a call for a stuck account, and has ten other accounts served while it waits. Returns that call.
///
/// A call waits for 8 s at most. If the others were not served within that, it all starts again. So
/// a slow machine gets more tries, and a server that makes the others wait as well never succeeds.
async fn serve_others_past(app: &App, stuck: &Client, round: i64) -> JoinHandle<Result<Value, Status>> {
    for _ in 0..5 {
        let stuck = stuck.clone();
        let call = tokio::spawn(async move { stuck.attempt("TryConsumeAction", consume()).await });
        // This lets that call go out first.
        tokio::task::yield_now().await;
        let others: Vec<_> = (0..10).map(|number| app.player(&format!("{round}-{number}"))).collect();
        join_all(others.iter().map(|other| other.must("TryConsumeAction", consume()))).await;
        if !call.is_finished() {
            return call;
        }
        assert_eq!(error_info(&call.await.unwrap().unwrap_err()).reason, "ACCOUNT_BUSY");
    }
    panic!("other accounts were served only when the stuck account's call had given up");
}

#[tokio::test]
async fn a_stuck_account_holds_up_only_its_own_callers() {
    let app = App::with("", &[&NO_TIMEOUTS[..], &[("lanes", "1")]].concat()).await;
    app.player("stuck").must("TryConsumeAction", consume()).await;
    for (name, lock) in [
        ("stuck", "begin; select from accounts where account_id = 'stuck' for update"),
        ("stuck-new", "begin; insert into accounts (account_id) values ('stuck-new')"),
    ] {
        let stuck = app.player(name);
        let used_before = stuck.used(MARKET).await;
        let holder = app.database.in_shard_of(name, lock).await;
        let mut waiting = Vec::new();
        for round in 0..10 {
            waiting.push(serve_others_past(&app, &stuck, round).await);
        }
        assert_eq!(stuck.used(MARKET).await, used_before);
        drop(holder);

        let mut gave_up = 0;
        for call in waiting {
            match call.await.unwrap() {
                Ok(reply) => like!(reply, {"allowed": true}),
                // On a slow machine, the earliest calls have waited their 8 s by now.
                Err(status) => {
                    assert_eq!(error_info(&status).reason, "ACCOUNT_BUSY");
                    stuck.must("TryConsumeAction", consume()).await;
                    gave_up += 1;
                }
            }
        }
        assert!(gave_up < 10, "no waiting call went on when the lock was released");
    }
    assert_eq!([app.player("stuck").used(MARKET).await, app.player("stuck-new").used(MARKET).await], [11, 10]);
}

#[tokio::test]
async fn calls_and_health_follow_the_database_away_and_back() {
    let mut cluster = Cluster::start(&[]);
    // However long the outage takes, no heartbeat comes before the frame that is expected.
    let settings = [&NO_TIMEOUTS[..], &[("heartbeat", "1h")]].concat();
    let app = App::on(cluster.database(), "", &settings).await;
    let ada = app.player("ada");
    ada.consume(MARKET, 1).await;
    let mut watch = ada.watch("WatchUsage", json!({})).await;
    watch.next().await;
    cluster.crash(nix::sys::signal::SIGQUIT);
    ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "TryConsumeAction", consume()).await;
    ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "ListItems", json!({})).await;
    until("health fails", async || !app.cli(&["health"]).await.succeeded).await;
    cluster.postgres.restart().unwrap();
    // The very first call succeeds: nothing waits for a timer to reconnect.
    like!(ada.consume(MARKET, 1).await, {"usage": {"used_count": 2}});
    like!(watch.next().await, {"snapshot": false, "sequence": 2});
    until("health is back", async || app.cli(&["health"]).await.succeeded).await;
}

#[tokio::test]
async fn a_database_that_falls_silent_is_unavailable_and_not_a_hang() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    // A call meets the database timeout twice, on the old connection and on a new one. That is
    // nearly the default request timeout, which must not end the call first.
    let replica = Replica::serve(&proxy.url, &[("request_timeout", "1m")]).await;
    let ada = replica.player("ada");
    ada.consume(MARKET, 1).await;
    ada.used(MARKET).await;
    proxy.silence(true);
    tokio::join!(
        ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "TryConsumeAction", consume()),
        ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "ListItems", json!({}))
    );
    proxy.silence(false);
    like!(ada.consume(MARKET, 1).await, {"usage": {"used_count": 2}});
}
