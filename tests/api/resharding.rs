//! `tallykeep reshard`

use std::process::Stdio;

use crate::database::refusal;
use crate::support::*;
use crate::upgrading::{first_release_can, used_by_the_first_release};

const PLAYERS: usize = 12;
/// Nothing is swept or ranked anew between two looks at the game.
const QUIET: [(&str, &str); 1] = [("sweep_interval", "0s")];

fn name(number: usize) -> String {
    format!("player-{}", number % PLAYERS)
}

/// Leaves rows in every table.
pub async fn play(app: &App) {
    let broadcast = json!({"request_id": "for-all", "grants": gold(3), "expires_unix_millis": T0 + 9 * DAY});
    let broadcast = app.call("Broadcast", broadcast).await;
    for number in 0..PLAYERS {
        app.set_clock(T0 + number as i64 * 5 * HOUR).await;
        let (own, next) = (app.player(&name(number)), name(number + 1));
        own.earn(100 + number as i64).await;
        own.consume(APPLE, 1).await;
        own.must("ClaimMail", json!({"mail_id": broadcast["mail_id"]})).await;
        own.send(&next, json!({"item_ids": [own.grant("iron_sword", 1).await]})).await;
        own.grant("copper_ring", 1).await;
        let gift = json!({"currency_id": "gold", "amount": 7, "recipient": player(&next), "request_id": format!("gift-{number}")});
        own.must("TransferCurrency", gift).await;
    }
    app.player(&name(1)).must("FreezeAccount", json!({"reason": "checking"})).await;
    app.player("leaver").earn(5).await;
    app.must("EraseAccount", json!({"account_id": "leaver"})).await;
    app.database.counted().await;
}

/// All that the API says of the game.
pub async fn portrait(app: &App) -> Value {
    let mut accounts = Vec::new();
    for number in 0..PLAYERS {
        accounts.push(app.export(&name(number)).await);
    }
    let mut entries = app.feed("").await.entries;
    entries.sort_by_key(|entry| text(&entry["account_id"]));
    for entry in &mut entries {
        entry.as_object_mut().unwrap().retain(|field, _| !["shard", "batch"].contains(&field.as_str()));
    }
    let by_hour = json!({"split": "SPLIT_OPERATION", "granularity": "GRANULARITY_HOUR", "page_size": 5});
    let gainers = json!({"currency_id": "gold", "granularity": "GRANULARITY_DAY", "at_unix_millis": T0});
    json!({
        "accounts": accounts,
        "feed": entries,
        "found": app.pages("ListAccounts", json!({"page_size": 5}), "accounts").await,
        "supply": app.pages("ListSupply", json!({}), "supplies").await,
        "flows": app.pages("ListFlows", by_hour, "flows").await,
        "holders": app.call("ListTopHolders", json!({"currency_id": "gold"})).await["holders"],
        "gainers": app.call("ListTopGainers", gainers).await["gainers"],
        "staff": app.pages("ListStaffActions", json!({"page_size": 2}), "actions").await,
        "broadcasts": app.call("ListBroadcasts", json!({})).await["broadcasts"],
    })
}

/// Takes a played game through these numbers of shards, and checks that nothing of it changes.
pub async fn take_through(database: Database, counts: &[usize]) {
    let mut app = App::on(database, "", &QUIET).await;
    play(&app).await;
    let before = portrait(&app).await;
    assert!(before.as_object().unwrap().values().all(|part| !list(part).is_empty()), "{before}");
    for &shards in counts {
        let fed = app.feed("").await;
        let highest_batch = fed.entries.iter().map(|entry| int(&entry["batch"])).max().unwrap();
        app.first.stop().await;
        says!(app.database.reshard(shards).await, "accounts copied: 0 of 13", "Moved and verified 13 accounts");
        app.first.restart().await;
        assert_eq!(app.database.shard_schemas().await.len(), shards);
        assert_eq!(portrait(&app).await, before, "in {shards} shards");
        app.audit().await.ok();

        let again = app.feed(&fed.cursor).await;
        like!(Value::from(again.interruptions), [{"resharded": true, "restored": false}]);
        assert_eq!(again.entries.len(), fed.entries.len());
        assert!(again.entries.iter().all(|entry| int(&entry["batch"]) > highest_batch));
        let gift = json!({"currency_id": "gold", "amount": 7, "recipient": player(&name(4)), "request_id": "gift-3"});
        like!(app.player(&name(3)).must("TransferCurrency", gift).await, {"replayed": true});
    }
    app.player(&name(3))
        .must("TransferCurrency", json!({"currency_id": "gold", "amount": 1, "recipient": player(&name(4))}))
        .await;
    app.database.counted().await;
    app.audit().await.ok();
}

#[tokio::test]
async fn a_game_is_the_same_in_any_number_of_shards() {
    take_through(Database::create().await, &[4, 3, 1]).await;
}

#[tokio::test]
async fn the_tables_of_a_shard_are_those_of_a_database_with_one() {
    let (there_and_back, untouched) = (Database::create().await, Database::create().await);
    says!(there_and_back.reshard(2).await, "The database has 2 shard(s).");
    let in_base = "select count(*) from pg_tables where schemaname = 'public' and tablename in (
                       select tablename from pg_tables where schemaname <> 'public')";
    assert_eq!(there_and_back.number(in_base).await, 0);
    says!(there_and_back.reshard(2).await, "already has 2");
    there_and_back.reshard(1).await;
    says!(untouched.reshard(1).await, "already has 1");
    let definitions = |database: &Database| {
        let dump = database.dump();
        let is_definition = |line: &&str| !line.starts_with("INSERT");
        Vec::from_iter(dump.lines().filter(is_definition).map(String::from))
    };
    assert_eq!(definitions(&there_and_back), definitions(&untouched));
}

#[tokio::test]
async fn it_can_be_killed_at_any_step_and_nothing_serves_until_it_has_finished() {
    let mut app = App::on(Database::create().await, "", &QUIET).await;
    play(&app).await;
    let before = portrait(&app).await;
    app.first.stop().await;
    for (shards, obstacle) in [
        // Before it has changed anything, and then with the former shard set aside and one new one made.
        ("3", "begin; select from journal"),
        ("3", "begin; create schema public_new_1_of_3"),
        // Before the first account is copied, and then with one shard's accounts copied.
        ("3", "begin; lock table public_former_0.journal"),
        ("3", "begin; lock table public_new_1_of_3.journal in share mode"),
        // In the feed.
        ("3", "begin; select from public_new_1_of_3.feed_ends for update"),
        // As it puts the new shards in service, and then while it drops them for another number.
        ("3", "begin; select from service for update"),
        ("2", "begin; select from public_new_2_of_3.items"),
    ] {
        let _holder = app.database.execute(obstacle).await;
        kill_when_held_up(&app.database, shards).await;
    }
    says!(refusal(&app.database.url, &[]).await, "being resharded", "run it again");
    says!(app.audit().await.error(), "being resharded");

    // With the new shards in service, and the former not yet dropped.
    let holder = app.database.execute("begin; select from public_former_0.totals").await;
    kill_when_held_up(&app.database, "2").await;
    drop(holder);
    says!(app.database.reshard(2).await, "already has 2");
    app.first.restart().await;
    assert_eq!(portrait(&app).await, before);
    app.audit().await.ok();
    assert_eq!(app.database.number("select count(*) from pg_namespace where nspname like 'public\\_%'").await, 2);
}

async fn kill_when_held_up(database: &Database, shards: &str) {
    let mut reshard = command(&["reshard", "--database-url", &database.url, "--shards", shards], &[]);
    let mut reshard = reshard.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    until("it is held up", async || database.sessions("wait_event_type = 'Lock'").await > 0).await;
    reshard.kill().await.unwrap();
    until("its sessions have ended", async || database.sessions("application_name = 'tallykeep'").await == 0).await;
}

#[tokio::test]
async fn nothing_is_dropped_if_the_copy_differs() {
    let mut app = App::on(Database::create().await, "", &[]).await;
    app.player("ada").earn(5).await;
    app.first.stop().await;
    // It has no account, so it would be left behind.
    app.database.execute("insert into tallies values ('nobody', '', 'balance', 'gold', 1)").await;
    let arguments = ["reshard", "--database-url", &app.database.url, "--shards", "2"];
    says!(run(&arguments, &[]).await.error(), "differs from the original in tallies,", "nothing was dropped");
    assert_eq!(app.database.number("select count(*) from public_former_0.tallies").await, 2);
    app.database.execute("delete from public_former_0.tallies where account_id = 'nobody'").await;
    run(&arguments, &[]).await.ok();
    app.first.restart().await;
    assert_eq!(app.player("ada").gold().await, 5);
}

#[tokio::test]
async fn a_running_replica_stops_it_unless_that_is_ignored_and_then_serves_no_more() {
    let schema = ("database_schema", "Tally? \"keep\"; shard.");
    let (database, catalog) = (Database::create().await, sample_catalog());
    let mut replica = Replica::serve(&database.url, &[schema, ("catalog", catalog.to_str().unwrap())]).await;
    replica.player("ada").earn(5).await;
    let arguments = ["reshard", "--database-url", &database.url, "--shards", "2", "--ignore-replicas"];
    says!(run(&arguments[..5], &[schema]).await.error(), "stop every replica");
    replica.player("ada").earn(1).await;

    run(&arguments, &[schema]).await.ok();
    for (rpc, request) in [("AdjustBalance", json!({"currency_id": "gold", "amount": 1})), ("ListBalances", json!({}))]
    {
        replica.player("ada").fails_for(Code::Unavailable, "DATABASE_AWAY", rpc, request).await;
    }
    until("it says why", async || replica.log().contains("resharded")).await;
    assert_eq!(send(&replica.address, "GET", "/readyz", &[], "").await.status, 503);
    replica.restart().await;
    assert_eq!(replica.player("ada").gold().await, 6);
    for count in ["0", "129", "many"] {
        says!(run(&["reshard", "--database-url", &database.url, "--shards", count], &[]).await.error(), "--shards");
    }
}

#[tokio::test]
async fn a_replica_that_was_left_running_writes_nothing_even_if_its_number_of_shards_comes_back() {
    let database = Database::create().await;
    database.reshard(2).await;
    let app = App::on(database, "", &[]).await;
    let (ada, earn) = (app.player("ada"), json!({"currency_id": "gold", "amount": 1}));
    for _ in 0..5 {
        ada.earn(1).await;
    }
    for shards in ["3", "2"] {
        run(&["reshard", "--database-url", &app.database.url, "--shards", shards, "--ignore-replicas"], &[]).await.ok();
    }
    ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "AdjustBalance", earn).await;
    assert_eq!(app.replica(&[]).await.player("ada").gold().await, 5);
}

#[tokio::test]
async fn a_commit_that_is_still_on_its_way_is_waited_for_and_moved() {
    let database = Database::create().await;
    database.reshard(2).await;
    let mut app = App::on(database, "", &[]).await;
    let proxy = Proxy::start(&app.database).await;
    let mut slow = Replica::serve(&proxy.url, &NO_TIMEOUTS).await;
    app.first.stop().await;
    let (held, ada) = (proxy.trap("commit", Trap::HoldBefore), slow.player("ada"));
    let call =
        tokio::spawn(async move { ada.attempt("AdjustBalance", json!({"currency_id": "gold", "amount": 5})).await });
    let held = held.await;
    slow.kill().await;
    assert!(call.await.unwrap().is_err());

    tokio::join!(app.database.reshard(3), async {
        until("it waits", async || app.database.sessions("wait_event_type = 'Lock'").await > 0).await;
        drop(held);
    });
    app.first.restart().await;
    assert_eq!(app.player("ada").gold().await, 5);
}

#[tokio::test]
async fn a_database_of_the_first_release_is_upgraded_on_the_way_and_locks_that_out() {
    let database = used_by_the_first_release().await;
    let held = "select sum(value)::bigint from tallies where kind = 'balance' and name = 'gold'";
    let (gold, entries) = (database.total(held).await, database.total("select count(*) from journal").await);
    database.reshard(3).await;
    assert_eq!(first_release_can(&database).await, [false, false]);
    assert_eq!(database.total("select count(*) from journal").await, entries);
    let replica = Replica::serve(&database.url, &[]).await;
    let supply = replica.call("ListSupply", json!({"currency_id": "gold"})).await;
    assert!(int(&supply["supplies"][0]["amount"]) == gold && gold > 0, "{supply}");
    run(&["audit", "--database-url", &database.url], &[]).await.ok();
}
