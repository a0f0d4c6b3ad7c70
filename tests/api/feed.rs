//! `WatchFeed`

use crate::support::*;

#[tokio::test]
async fn every_entry_comes_with_its_movements_and_a_cursor_resumes_on_any_replica() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let start = app.feed("").await;
    assert!(start.entries.is_empty());
    ada.earn(30).await;
    let gift =
        json!({"currency_id": "gold", "amount": 10, "recipient": player("bob"), "request_id": "gift", "reason": "why"});
    ada.must("TransferCurrency", gift.clone()).await;
    ada.must("TransferCurrency", gift).await;
    ada.refused("INSUFFICIENT_BALANCE", "AdjustBalance", json!({"currency_id": "gold", "amount": -99})).await;

    let fed = app.feed(&start.cursor).await;
    assert_eq!(fed.places(), ["ada#1", "ada#2", "bob#1"]);
    like!(fed.entries[2], {
        "request_id": "gift", "reason": "why", "caller": "anonymous", "time_unix_millis": T0, "other_account_ids": ["ada"],
        "results": [{"operation": "transfer_currency", "movements": [{"currency_id": "gold", "delta": 10}]}]
    });

    let mut live = app.replica(&[]).await;
    let mut frames = live.watch("WatchFeed", json!({"cursor": fed.cursor})).await;
    like!(frames.next().await, {"entries": [], "caught_up": true});
    bob.consume(APPLE, 2).await;
    like!(frames.next().await, {"entries": [{"account_id": "bob", "sequence": 2, "results": [{"movements": [{"delta": 2}]}]}]});
    assert!(live.stop().await);
    assert_eq!(frames.end().await.code(), Code::Unavailable);

    for cursor in ["nonsense", &fed.cursor[..fed.cursor.len() - 4]] {
        says!(app.fails(Code::InvalidArgument, "WatchFeed", json!({"cursor": cursor})).await, "cursor is not");
    }
}

#[tokio::test]
async fn both_sides_of_a_sale_by_mail_have_the_callers_request_id() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    bob.earn(7).await;
    let mut claim = ada.send("bob", json!({"item_ids": [ada.grant("iron_sword", 1).await], "price": gold(7)})).await;
    let cursor = app.feed("").await.cursor;
    claim["request_id"] = "derived-1".into();
    bob.must("ClaimMail", claim).await;
    let mut entries = app.feed(&cursor).await.entries;
    entries.sort_by_key(|entry| text(&entry["account_id"]));
    like!(Value::from(entries),
        [{"account_id": "ada", "request_id": "derived-1"}, {"account_id": "bob", "request_id": "derived-1"}]);
}

#[tokio::test]
async fn a_commit_that_comes_late_is_not_skipped() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let slow = Replica::serve(&proxy.url, &NO_TIMEOUTS).await;
    let late = slow.player("late");
    let (held, write) = (proxy.trap("commit", Trap::HoldBefore), tokio::spawn(async move { late.earn(1).await }));
    let held = held.await;

    app.set_clock(T0 + MINUTE).await;
    app.player("prompt").earn(1).await;
    let before = app.feed("").await;
    assert_eq!(before.places(), ["prompt#1"]);
    drop(held);
    write.await.unwrap();
    assert_eq!(app.feed(&before.cursor).await.places(), ["late#1"]);
}

#[tokio::test]
async fn an_accounts_order_holds_across_replicas_and_clocks_that_step_back() {
    let app = App::with("", &[("metrics_listen", "127.0.0.1:0")]).await;
    let other = app.replica(&[]).await;
    let numbering_waits = app.database.in_each_shard("begin; select from feed_ends for update").await;
    for number in 0..20 {
        app.set_clock(T0 - number * SECOND).await;
        [&app.first, &other][number as usize % 2].player("ada").earn(1).await;
        if number == 10 {
            // As if the replicas' own clocks had been a day ahead until now.
            let ahead = "set turn = turn + 86400000000";
            app.database.in_each_shard(&format!("update outbox {ahead}; update accounts {ahead}")).await;
        }
    }
    until("the lag shows", async || app.metric("tallykeep_feed_lag_seconds").await > 0.5).await;
    like!(app.call("ListSupply", json!({})).await, {"supplies": [], "as_of_unix_millis": T0 - 19 * SECOND});

    drop(numbering_waits);
    assert_eq!(app.feed("").await.places(), Vec::from_iter((1..=20).map(|sequence| format!("ada#{sequence}"))));
    like!(app.call("ListSupply", json!({})).await, {"supplies": [{"amount": 20}]});
    until("the lag is gone", async || app.metric("tallykeep_feed_lag_seconds").await == 0.0).await;
}

#[tokio::test]
async fn a_restore_is_announced_and_the_feed_goes_on_from_before_it() {
    let [lost, new] = ["lost", "new"].map(|name| beside("ada", name));
    let app = App::without_citus("", &[]).await;
    for _ in 0..30 {
        app.player("ada").earn(1).await;
    }
    let before_backup = app.feed("").await;
    let numbering_waits = app.database.in_each_shard("begin; select from feed_ends for update").await;
    app.player("ada").earn(1).await;
    let restored = Database::create().await;
    restored.execute(&app.database.dump()).await;
    drop(numbering_waits);
    app.player(&lost).earn(1).await;
    let after_backup = app.feed(&before_backup.cursor).await;
    assert_eq!(after_backup.places(), ["ada#31", &format!("{lost}#1")]);

    // The restored database hands out the same numbers again, and more.
    let replica = Replica::serve(&restored.url, &[]).await;
    for _ in 0..3 {
        replica.player(&new).earn(1).await;
    }
    let untouched = replica.feed(&before_backup.cursor).await;
    assert_eq!((untouched.places().len(), untouched.interruptions.len()), (4, 0));

    let fed = replica.feed(&after_backup.cursor).await;
    like!(Value::from(fed.interruptions.clone()), [{"restored": true, "fell_behind": false}]);
    let kept = int(&fed.interruptions[0]["resumes_after_batch"]);
    assert!((24..=30).contains(&kept), "{kept}");
    let again = (kept + 1..=31).map(|sequence| format!("ada#{sequence}"));
    assert_eq!(fed.places(), Vec::from_iter(again.chain([1, 2, 3].map(|sequence| format!("{new}#{sequence}")))));
    like!(replica.call("WatchFeed", json!({"cursor": fed.cursor})).await, {"interruption": null, "caught_up": true});
    like!(replica.call("ListSupply", json!({})).await, {"supplies": [{"amount": 34}]});
}

#[tokio::test]
async fn retention_waits_for_numbering_tells_a_reader_that_fell_behind_and_leaves_the_totals() {
    let [zed, bob] = ["zed", "bob"].map(|name| beside("ada", name));
    let app = App::with("", &[("journal_retention", "1d"), ("retention_interval", "20ms")]).await;
    let entries_of = async |account: &str| {
        app.database.total(&format!("select count(*) from journal where account_id = '{account}'")).await
    };
    app.player(&zed).earn(1).await;
    let first = app.feed("").await;
    app.player(&zed).earn(1).await;
    let second = app.feed(&first.cursor).await;

    // Ada's row cannot be numbered, and is as old as the retention. A pass reaches her before Zed.
    let refuse = "create function refuse() returns trigger language plpgsql as 'begin raise exception ''no''; end'";
    app.database.execute(refuse).await;
    app.database
        .in_each_shard("create trigger refuse before insert on feed for each row execute function refuse()")
        .await;
    app.set_clock(T0 + HOUR).await;
    app.player("ada").earn(1).await;
    app.set_clock(T0 + 3 * DAY).await;
    until("Zed's entries are pruned", async || entries_of(&zed).await == 0).await;
    assert_eq!(entries_of("ada").await, 1);
    like!(app.call("WatchFeed", json!({"cursor": second.cursor})).await, {"interruption": null, "caught_up": false});

    app.database.in_each_shard("drop trigger refuse on feed").await;
    app.player(&bob).earn(1).await;
    until("Ada's entry is pruned", async || entries_of("ada").await == 0).await;
    let behind = app.feed(&first.cursor).await;
    like!(Value::from(behind.interruptions.clone()), [{"fell_behind": true, "restored": false, "resumes_after_batch": 3}]);
    let newcomer = app.feed("").await;
    assert_eq!([behind.places(), newcomer.places()], [[format!("{bob}#1")], [format!("{bob}#1")]]);
    assert!(newcomer.interruptions.is_empty());

    like!(app.call("ListFlows", json!({})).await, {"flows": [{"sources": 3}, {"sources": 1}]});
    let named = format!(
        "select (select count(*) from gains where hour_millis < {T0} + {DAY})
              + count(*) from top_lists where start_millis between 1 and {T0} + {DAY}"
    );
    until("old gains are pruned", async || app.database.total(&named).await == 0).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn an_erased_account_leaves_only_its_erasure_even_before_its_journal_is_purged() {
    let bob = beside("leaver", "bob");
    let app = App::start().await;
    let leaver = app.player("leaver");
    leaver.earn(5).await;
    heavy::lengthen_journal(&app.database, "leaver", 5000).await;
    leaver.must("TransferCurrency", json!({"currency_id": "gold", "amount": 1, "recipient": player(&bob)})).await;
    let _purge_waits = app
        .database
        .in_each_shard("begin; select from journal where account_id = 'leaver' and sequence = 1 for update")
        .await;
    app.must("EraseAccount", json!({"account_id": "leaver"})).await;

    let fed = app.feed("").await;
    assert_eq!(fed.places(), [&format!("{bob}#1"), "leaver#5002"]);
    like!(fed.entries[1], {"results": [{"operation": "erase_account", "movements": []}]});
}

#[tokio::test]
async fn large_batches_and_large_entries_come_whole_and_any_frames_cursor_leaves_no_gap() {
    let app = App::with(&format!("{}{}", heavy::tome(8000), heavy::scrolls()), &NO_TIMEOUTS).await;
    let earn = |account: String| operation("adjust_balance", &account, json!({"currency_id": "gold", "amount": 1}));
    let request = |number| json!({"operations": Value::from_iter((0..90).map(|it| earn(format!("a{number}-{it}"))))});
    app.call("Batch", json!({"requests": Value::from_iter((0..15).map(request)), "brief": true})).await;
    let ada = app.player("ada");
    let scroll = heavy::inscribed_scroll(&ada, 24).await;
    heavy::fill_bag(&ada, "tome", 900).await;
    ada.must("WearItems", heavy::wearing("ada", &scroll, 1)).await;

    let (mut frames, mut seen, mut cursors) = (app.watch("WatchFeed", json!({})).await, Vec::new(), Vec::new());
    let (mut tomes, mut parts) = (0, 0);
    loop {
        let frame = frames.next().await;
        for entry in list(&frame["entries"]) {
            let movements = list(&entry["results"][0]["movements"]);
            tomes += movements.iter().filter(|it| it["definition_id"] == "tome").count();
            match entry["more"] == true {
                true => parts += 1,
                false => seen.push(format!("{}#{}", text(&entry["account_id"]), entry["sequence"])),
            }
        }
        cursors.push((seen.len(), text(&frame["cursor"])));
        if frame["caught_up"] == true {
            break;
        }
    }
    assert_eq!((seen.len(), tomes), (15 * 90 + 28, 900));
    assert!(parts >= 2, "{parts}");
    for (count, cursor) in cursors {
        let mut rest = app.feed(&cursor).await.places();
        rest.dedup();
        for shard in 0..shard_count() {
            let is_in_shard = |place: &&String| shard_of(place.split('#').next().unwrap(), shard_count()) == shard;
            let [all, before, rest] =
                [&seen[..], &seen[..count], &rest].map(|it| Vec::from_iter(it.iter().filter(is_in_shard)));
            assert!(all.ends_with(&rest) && before.len() + rest.len() >= all.len(), "after {count}");
        }
    }
}
