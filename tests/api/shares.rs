//! Strangers, player tokens and keys each have a share of a replica, and cannot spend another's.

use bytes::Bytes;
use futures_util::future::join_all;
use itertools::Itertools;
use tokio::net::TcpStream;

use crate::access::{SERVER, guarded, token};
use crate::support::heavy::{self, HEALTH_CHECK, unfinished_calls};
use crate::support::*;

const GET_USAGE: &str = "/tallykeep.v1.ActionLimitService/GetUsage";

fn usage() -> Value {
    json!({"action_tag": APPLE})
}

#[tokio::test]
async fn strangers_who_never_finish_their_calls_cost_keys_and_health_nothing() {
    let app = guarded(&NO_TIMEOUTS).await;
    let mut calls = unfinished_calls(&Client::to(&app.address), HEALTH_CHECK, 4096, &Bytes::new());
    // Four are their connection's own, and 1,024 are all that strangers share.
    for _ in 0..4096 - 1028 {
        assert_eq!(calls.join_next().await.unwrap().unwrap(), Code::ResourceExhausted);
    }
    like!(app.key(SERVER).player("ada").consume(APPLE, 1).await, {"allowed": true});
    app.cli(&["health"]).await.ok();
}

#[tokio::test]
async fn a_strangers_large_message_is_refused_at_its_first_bytes() {
    let app = guarded(&[]).await;
    let start = heavy::nearly_whole_message(4 << 20).slice(..100);
    for path in [HEALTH_CHECK, "/grpc.health.v1.Health/Watch"] {
        assert_eq!(unfinished_calls(&app, path, 300, &start).join_all().await, [Code::OutOfRange; 300]);
    }
}

#[tokio::test]
async fn a_full_share_of_calls_sheds_only_its_own_kind() {
    let app = guarded(&[("max_in_flight", "1"), ("request_timeout", "1h")]).await;
    let (key, ada) = (app.key(SERVER).player("ada"), app.key(&token(&app, "ada", 600).await).player("ada"));
    for (full, other) in [(&key, &ada), (&ada, &key)] {
        until("the place is free", async || full.attempt("GetUsage", usage()).await.is_ok()).await;
        // Of two calls one is shed, which shows that the other holds the one place.
        let mut calls = unfinished_calls(full, GET_USAGE, 2, &Bytes::new());
        assert_eq!(calls.join_next().await.unwrap().unwrap(), Code::ResourceExhausted);
        full.fails_for(Code::ResourceExhausted, "OVERLOADED", "GetUsage", usage()).await;
        until("the other kind is served", async || other.attempt("GetUsage", usage()).await.is_ok()).await;
        app.cli(&["health"]).await.ok();
        assert_eq!(send(&app.address, "GET", "/readyz", &[], "").await.status, 200);
    }
}

#[tokio::test]
async fn players_requests_fill_only_the_players_share_of_bytes() {
    let app = guarded(&[("player_requests_per_second", "1000"), ("request_timeout", "1h")]).await;
    let ada = Client::to(&app.address).key(&token(&app, "ada", 600).await);
    // 32 MiB hold 255 of these.
    let mut calls = unfinished_calls(&ada, GET_USAGE, 300, &heavy::nearly_whole_message(128 << 10));
    assert_eq!(calls.join_next().await.unwrap().unwrap(), Code::ResourceExhausted);
    like!(app.key(SERVER).player("ada").consume(APPLE, 1).await, {"allowed": true});
}

#[tokio::test]
async fn streams_are_bounded_for_each_kind_of_caller() {
    let app = guarded(&[("max_streams", "2")]).await;
    let _open = app.key(SERVER).watch("WatchPlayers", json!({"players": [player("a"), player("b")]})).await;
    app.key(SERVER).player("c").fails_for(Code::ResourceExhausted, "OVERLOADED", "WatchUsage", json!({})).await;
    like!(app.key(&token(&app, "c", 600).await).player("c").call("WatchUsage", json!({})).await, {"snapshot": true});
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_watch_of_many_characters_is_made_only_as_it_is_read() {
    let app = App::with(&heavy::limits(5000, "character"), &crate::access::KEYS).await;
    let ada = app.key(&token(&app, "ada/", 600).await);
    let before = app.kib("VmHWM");
    let mut streams = Vec::new();
    for _ in 0..2 {
        streams.push(ada.watch("WatchPlayers", heavy::made_up_characters("ada")).await);
        like!(streams.last_mut().unwrap().next().await, {"snapshot": true, "more": true});
    }
    // Five million limits would take gigabytes.
    assert!(app.kib("VmHWM") - before < 100_000, "{before} to {}", app.kib("VmHWM"));
}

#[tokio::test]
async fn a_watch_of_many_characters_who_share_much_is_made_in_small_steps() {
    let app = App::with(&heavy::limits(5000, "account"), &crate::access::KEYS).await;
    let ada = app.key(&token(&app, "ada/", 600).await);
    let mut watch = ada.watch("WatchPlayers", heavy::made_up_characters("ada")).await;
    let mut balances = 0;
    while balances < 4 {
        let frame = watch.next().await;
        // Each character has its own gold. A frame of many would have been made in one go.
        assert!(list(&frame["balances"]).len() <= 3 && frame["more"] == true, "{}", frame["balances"]);
        balances += list(&frame["balances"]).len();
    }
}

#[tokio::test]
async fn a_watch_of_many_characters_shows_each_thing_once() {
    let app = App::start().await;
    app.player("ada/7")
        .must("CreateItem", json!({"definition_id": "copper_ring", "count": 3, "container_id": "bank"}))
        .await;
    for name in ["ada/7", "ada/unwatched"] {
        app.player(name).grant("iron_sword", 1).await;
    }
    let mut watch = app.watch("WatchPlayers", heavy::made_up_characters("ada")).await;
    let mut frames = vec![watch.next().await];
    while frames.last().unwrap()["more"] == true {
        frames.push(watch.next().await);
    }
    let count = |field: &str| frames.iter().map(|frame| list(&frame[field]).len()).sum::<usize>();
    // The bank and the gems are shared. Gold and three containers are each character's own.
    assert_eq!([count("items"), count("balances"), count("containers")], [4, 1002, 3001]);
}

#[tokio::test]
async fn a_token_is_charged_for_the_work_of_its_calls() {
    let settings = [&crate::access::KEYS[..], &[("player_requests_per_second", "1")]].concat();
    let app = App::with(&(heavy::offers(1000) + heavy::SMELTING), &settings).await;
    heavy::fill_bag(&app.key(SERVER).player("ada"), "ore", 19_980).await;
    let ada = app.key(&token(&app, "ada", 600).await).player("ada");
    let page = ada.call("ListOffers", json!({"group_id": "forge", "page_size": 1000})).await;
    assert_eq!(list(&page["offers"]).iter().filter(|offer| offer["available"] == true).count(), 500);
    like!(page["offers"][1]["refusals"], [{"missing": 50_000 - 19_980}]);
    // Two calls at once are within the rate, but that one counted as many.
    ada.fails_for(Code::ResourceExhausted, "PLAYER_RATE", "GetUsage", usage()).await;
}

#[tokio::test]
async fn a_tokens_large_request_is_refused_before_it_is_parsed() {
    let app = guarded(&[]).await;
    let headers = [JSON, ("authorization", &format!("Bearer {}", token(&app, "ada/", 600).await))];
    let path = "/tallykeep.v1.TransactionService/WatchPlayers";
    let mut answer = send(&app.address, "POST", path, &headers, heavy::empty_players()).await;
    says!(answer.line().await, "larger than the limit of 131072 bytes", "it is 1020016");
}

#[tokio::test]
async fn a_player_who_reads_no_replies_gets_no_more() {
    let app =
        App::with(&heavy::tome(8000), &[&crate::access::KEYS[..], &[("player_requests_per_second", "1000")]].concat())
            .await;
    heavy::fill_bag(&app.key(SERVER).player("ada"), "tome", 400).await;
    let secret = token(&app, "ada", 600).await;
    let ada = Client::to(&app.address).key(&secret).player("ada");
    let mut unread = Vec::new();
    let refusal = loop {
        assert!(unread.len() < 20, "60 MiB of replies wait to be read");
        match ada.open("ListItems", json!({"page_size": 1000})).await {
            Ok(reply) => unread.push(reply),
            Err(status) => break status,
        }
    };
    assert_eq!(error_info(&refusal).reason, "REPLIES_UNREAD");
    drop(unread);
    until("the player is served again", async || ada.attempt("GetUsage", usage()).await.is_ok()).await;

    // Sent together, they all arrive before any reply is made.
    let together = join_all((0..12).map(|_| ada.open("ListItems", json!({"page_size": 1000})))).await;
    let (unread, refused): (Vec<_>, Vec<_>) = together.into_iter().partition_result();
    assert!(unread.len() <= 6, "{} replies of 3 MiB wait to be read", unread.len());
    assert!(refused.iter().all(|status| error_info(status).reason == "REPLIES_UNREAD"));
    drop(unread);
    until("the player is served again", async || ada.attempt("GetUsage", usage()).await.is_ok()).await;
}

#[tokio::test]
async fn idle_connections_keep_out_neither_callers_nor_the_database() {
    rlimit::increase_nofile_limit(8192).unwrap();
    let app = App::start().await;
    let replica = app.replica_under("ulimit -n 1024", &[]).await;
    let mut watch = replica.player("ada").watch("WatchUsage", json!({})).await;
    watch.next().await;
    let mut idle = Vec::new();
    for _ in 0..1100 {
        idle.push(TcpStream::connect(&replica.address).await.unwrap());
    }
    // No lane has connected yet, and neither has this caller.
    like!(Client::to(&replica.address).player("ada").consume(APPLE, 1).await, {"allowed": true});
    like!(watch.next().await, {"usages": [{"used_count": 1}]});
    says!(replica.log(), "too many connections");
}

#[tokio::test]
async fn the_limit_on_open_files_is_raised_at_a_start() {
    let app = App::start().await;
    says!(app.replica_under("ulimit -S -n 256 && ulimit -H -n 2000", &[]).await.log(), "the limit of 2000 open files");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_failed_accept_is_logged_and_tried_again() {
    let app = App::start().await;
    let pid = app.pid().try_into().unwrap();
    let mut limits = (0, 0);
    rlimit::prlimit(pid, rlimit::Resource::NOFILE, None, Some((&mut limits.0, &mut limits.1))).unwrap();
    rlimit::prlimit(pid, rlimit::Resource::NOFILE, Some((3, limits.1)), None).unwrap();
    let _waiting = TcpStream::connect(&app.address).await.unwrap();
    until("it is logged", async || app.log().contains("could not be accepted")).await;
    rlimit::prlimit(pid, rlimit::Resource::NOFILE, Some(limits), None).unwrap();
    like!(app.player("ada").consume(APPLE, 1).await, {"allowed": true});
}

#[tokio::test]
async fn the_catalog_is_sent_though_watches_have_every_place() {
    let app = App::with("", &[("max_streams", "1")]).await;
    let _watch = app.player("ada").watch("WatchUsage", json!({})).await;
    for rpc in ["GetCatalog", "GetCatalogFiles"] {
        like!(app.call(rpc, json!({})).await, {"version": 1});
    }
}

#[tokio::test]
async fn catalogs_that_nobody_reads_are_bounded() {
    // A smaller catalog would pass whole into the connection's buffers.
    let app = App::with(&format!("# {}\n", "x".repeat(6 << 20)), &NO_TIMEOUTS).await;
    let mut unread = Vec::new();
    let reader = Client::to(&app.address);
    for _ in 0..32 {
        unread.push(reader.watch("GetCatalogFiles", json!({})).await);
    }
    app.fails_for(Code::ResourceExhausted, "OVERLOADED", "GetCatalog", json!({})).await;
    drop(unread);
    until("a place is free", async || app.attempt("GetCatalog", json!({})).await.is_ok()).await;
}
