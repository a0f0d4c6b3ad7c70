//! The errors that tell a caller whether to send a write again: what each has written, and what the retry does.

use std::time::Duration;

use tokio::time::Instant;

use crate::support::*;

/// Ada gives Bob 60 gold.
fn gift() -> Value {
    json!({"player": player("ada"), "currency_id": "gold", "amount": 60, "recipient": player("bob"), "request_id": "gift"})
}

/// Ada's gold, and then Bob's.
async fn balances(app: &App) -> [i64; 2] {
    [app.player("ada").gold().await, app.player("bob").gold().await]
}

/// How many accounts have the gift in their journal.
async fn gift_entries(app: &App) -> i64 {
    app.database.total("select count(*) from journal where request_id = 'gift'").await
}

#[tokio::test]
async fn a_write_on_an_account_that_stays_locked_is_account_busy_and_writes_nothing() {
    let app = App::with("", &NO_TIMEOUTS).await;
    app.player("ada").earn(100).await;
    app.player("bob").earn(1).await;
    let holder = app.database.in_each_shard("begin; select from accounts where account_id = 'bob' for update").await;

    let sent = Instant::now();
    let error = app.fails_for(Code::Unavailable, "ACCOUNT_BUSY", "TransferCurrency", gift()).await;
    assert!(sent.elapsed() >= Duration::from_secs(8), "it gave up before the 8 s that the manual promises");
    assert_eq!(error.metadata["request_id"], "gift");
    drop(holder);

    // A later write on both accounts shows that the gift is not still waiting for them.
    let mut other_gift = gift();
    other_gift["request_id"] = "another".into();
    other_gift["amount"] = 1.into();
    app.must("TransferCurrency", other_gift).await;
    assert_eq!(gift_entries(&app).await, 0);
    assert_eq!(balances(&app).await, [99, 2]);

    like!(app.must("TransferCurrency", gift()).await, {"replayed": false});
    assert_eq!(balances(&app).await, [39, 62]);
}

#[tokio::test]
async fn a_retry_is_result_pruned_while_only_a_part_of_its_record_is_left() {
    let app = App::with("", &[("journal_retention", "1d"), ("retention_interval", "20ms")]).await;
    // Entries leave from the start of a journal alone. Bob's starts with one that is younger than
    // the gift, so his part of the gift stays for longer than Ada's.
    app.set_clock(T0 + 12 * HOUR).await;
    app.player("bob").earn(1).await;
    app.set_clock(T0).await;
    app.player("ada").earn(200).await;
    app.must("TransferCurrency", gift()).await;
    like!(app.must("TransferCurrency", gift()).await, {"replayed": true});

    app.set_clock(T0 + DAY + HOUR).await;
    until("Ada's part has left the journal", async || gift_entries(&app).await == 1).await;
    let error = app.fails_for(Code::AlreadyExists, "RESULT_PRUNED", "TransferCurrency", gift()).await;
    assert_eq!(error.metadata["request_id"], "gift");
    assert_eq!(gift_entries(&app).await, 1);
    assert_eq!(balances(&app).await, [140, 61]);

    // An id lasts as long as the journal. With no part left, it names a new request.
    app.set_clock(T0 + 2 * DAY).await;
    until("Bob's part has left the journal", async || gift_entries(&app).await == 0).await;
    like!(app.must("TransferCurrency", gift()).await, {"replayed": false});
    assert_eq!(balances(&app).await, [80, 121]);
}

/// A gift that has failed with `TIMEOUT` while its commit is held on the way to Postgres.
struct TimedOutGift {
    commit: Sprung,
    _replica: Replica,
    _proxy: Proxy,
}

async fn time_out_a_gift(app: &App) -> TimedOutGift {
    app.player("ada").earn(100).await;
    let proxy = Proxy::start(&app.database).await;
    let replica = Replica::serve(&proxy.url, &[("request_timeout", "200ms"), ("database_timeout", "10m")]).await;
    let sprung = tokio::spawn(proxy.trap("commit", Trap::HoldBefore));
    // On a slow machine the time may run out before the write has begun. Then it is sent again.
    until("the gift has reached its commit", async || {
        replica.fails_for(Code::DeadlineExceeded, "TIMEOUT", "TransferCurrency", gift()).await;
        sprung.is_finished()
    })
    .await;
    assert_eq!(gift_entries(app).await, 0);
    assert_eq!(balances(app).await, [100, 0]);
    TimedOutGift { commit: sprung.await.unwrap(), _replica: replica, _proxy: proxy }
}

#[tokio::test]
async fn a_write_that_commits_after_its_timeout_is_replayed_to_the_retry() {
    let app = App::with("", &NO_TIMEOUTS).await;
    let timed_out = time_out_a_gift(&app).await;
    drop(timed_out.commit);
    until("the gift is committed", async || gift_entries(&app).await == 2).await;

    like!(app.must("TransferCurrency", gift()).await, {"replayed": true});
    assert_eq!(gift_entries(&app).await, 2);
    assert_eq!(balances(&app).await, [40, 60]);
}

#[tokio::test]
async fn a_write_that_is_lost_after_its_timeout_takes_effect_with_the_retry() {
    let app = App::with("", &NO_TIMEOUTS).await;
    let timed_out = time_out_a_gift(&app).await;
    timed_out.commit.cut();

    like!(app.must("TransferCurrency", gift()).await, {"replayed": false});
    like!(app.must("TransferCurrency", gift()).await, {"replayed": true});
    assert_eq!(gift_entries(&app).await, 2);
    assert_eq!(balances(&app).await, [40, 60]);
}
