//! Too many callers, a stuck account, and a database that is away.

use futures_util::future::join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};

use crate::support::*;

fn consume() -> Value {
    json!({"action_tag": MARKET, "amount": 1})
}

#[tokio::test]
async fn five_times_the_capacity_is_shed_in_flat_memory_and_service_resumes_at_once() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let patient = [("lanes", "1"), ("database_timeout", "1m"), ("request_timeout", "1m")];
    // Either bound sheds: a lane's queue, or the calls in flight.
    for (name, bound) in [("a", ("queue_length", "200")), ("b", ("max_in_flight", "201"))] {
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

#[tokio::test]
async fn a_stuck_account_holds_up_only_its_own_callers() {
    let app = App::with("", &[("lanes", "1")]).await;
    let stuck = app.player("stuck");
    stuck.consume(MARKET, 1).await;
    for (name, lock) in [
        ("stuck", "begin; select from accounts where account_id = 'stuck' for update"),
        ("stuck-new", "begin; insert into accounts (account_id) values ('stuck-new')"),
    ] {
        let (holder, blocked) = (app.database.execute(lock).await, app.player(name));
        let mut waiting = tokio::task::JoinSet::new();
        for round in 0..10 {
            let blocked = blocked.clone();
            waiting.spawn(async move { blocked.must("TryConsumeAction", consume()).await });
            join_all((0..10).map(async |number| {
                app.player(&format!("{round}-{number}")).must("TryConsumeAction", consume()).await
            }))
            .await;
        }
        assert!(waiting.try_join_next().is_none());
        blocked.used(MARKET).await;
        drop(holder);
        assert_eq!(waiting.join_all().await.len(), 10);
    }
    assert_eq!([stuck.used(MARKET).await, app.player("stuck-new").used(MARKET).await], [11, 10]);
}

#[tokio::test]
async fn calls_and_health_follow_the_database_away_and_back() {
    let mut cluster = Cluster::start(&[]);
    let app = App::on(cluster.database(), "", &[]).await;
    let ada = app.player("ada");
    ada.consume(MARKET, 1).await;
    let mut watch = ada.watch("WatchUsage", json!({})).await;
    watch.next().await;
    cluster.crash(nix::sys::signal::SIGQUIT);
    ada.fails(Code::Unavailable, "TryConsumeAction", consume()).await;
    ada.fails(Code::Unavailable, "ListItems", json!({})).await;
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
    let replica = Replica::serve(&proxy.url, &[]).await;
    let ada = replica.player("ada");
    ada.consume(MARKET, 1).await;
    ada.used(MARKET).await;
    proxy.silence(true);
    tokio::join!(
        ada.fails(Code::Unavailable, "TryConsumeAction", consume()),
        ada.fails(Code::Unavailable, "ListItems", json!({}))
    );
    proxy.silence(false);
    like!(ada.consume(MARKET, 1).await, {"usage": {"used_count": 2}});
}
