//! Request ids, retries, settling and errors.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::driver::{Driver, Setup};
use super::wire::{Loss, Wire};
use super::{earn, marked, with_id};
use crate::access::{ADMIN, SERVER, guarded};
use crate::manual::{page, table_rows};
use crate::support::*;

async fn start(setup: Setup) -> (App, Wire, Driver) {
    let app = App::with("", &NO_TIMEOUTS).await;
    let wire = Wire::to(&app).await;
    let driver = Driver::connect(&[&wire.url], setup).await;
    (app, wire, driver)
}

/// It makes one attempt, and then settles.
fn impatient() -> Setup {
    Setup { give_up_after: Duration::ZERO, ..Setup::default() }
}

#[tokio::test]
async fn each_write_gets_an_id_of_its_own_unless_it_has_one() {
    let (app, _wire, driver) = start(Setup::default()).await;
    let written = join_all((0..30).map(|_| driver.execute(earn(1)))).await;
    assert_eq!(BTreeSet::from_iter(written.iter().map(|it| text(&it["request_id"]))).len(), 30);
    assert!(written.iter().all(|it| it["outcome"] == "applied" && it["reply"]["request_id"] == it["request_id"]));

    for replayed in [false, true] {
        like!(driver.execute(with_id(earn(100), "quest-7")).await, {"outcome": "applied", "request_id": "quest-7", "reply": {"replayed": replayed}});
    }
    assert_eq!(app.player("ada").gold().await, 130);
    like!(driver.consume(APPLE, 4).await, {"outcome": "applied", "reply": {"usage": {"remaining": 6}}});
    like!(driver.consume(APPLE, 7).await, {"outcome": "not_applied", "reason": "NONE", "reply": {"refusals": [{"missing": 1}]}});
    driver.end().await;
}

#[tokio::test]
async fn a_write_whose_request_or_reply_is_lost_takes_effect_once() {
    let (app, wire, driver) = start(Setup::default()).await;
    wire.lose(Loss::Request, 2);
    like!(driver.execute(earn(1)).await, {"outcome": "applied", "reply": {"replayed": false}});
    wire.lose(Loss::Reply, 2);
    like!(driver.execute(earn(10)).await, {"outcome": "applied", "reply": {"replayed": true}});
    assert_eq!((app.player("ada").gold().await, wire.marked_requests()), (11, 6));
    driver.end().await;
}

#[tokio::test]
async fn calls_go_on_to_whichever_endpoint_works() {
    let app = App::with("", &NO_TIMEOUTS).await;
    let wires = [Wire::to(&app).await, Wire::to(&app).await, Wire::to(&app).await];
    let driver = Driver::connect(&wires.each_ref().map(|wire| wire.url.as_str()), Setup::default()).await;
    for working in &wires {
        wires.iter().for_each(Wire::unplug);
        working.plug_into(&app);
        like!(driver.execute(earn(1)).await, {"outcome": "applied"});
        assert_eq!(working.marked_requests(), 1);
    }
    assert_eq!(list(&driver.history("ada").await["reply"]["transactions"]).len(), 3);
    driver.end().await;
}

#[tokio::test]
async fn a_connection_that_goes_silent_is_replaced() {
    let wait = Duration::from_secs(1);
    let (app, wire, driver) = start(Setup { attempt_timeout: wait, heartbeat: wait, ..Setup::default() }).await;
    like!(driver.execute(earn(1)).await, {"outcome": "applied"});
    wire.silence();
    like!(driver.execute(earn(10)).await, {"outcome": "applied"});
    assert_eq!(app.player("ada").gold().await, 11);
    driver.end().await;
}

#[tokio::test]
async fn a_write_that_is_given_up_can_never_arrive_late() {
    let (app, wire, driver) = start(impatient()).await;
    wire.lose(Loss::Request, usize::MAX);
    let written = driver.execute(earn(5)).await;
    like!(written, {"outcome": "not_applied", "reason": "NO_ANSWER", "reply": null});
    app.refused("REQUEST_VOIDED", "Execute", with_id(earn(5), &text(&written["request_id"]))).await;

    // A preview cannot arrive late, so its id stays usable.
    let mut preview = with_id(earn(5), "previewed");
    preview["validate_only"] = true.into();
    like!(driver.execute(preview).await, {"outcome": "not_applied", "reason": "NO_ANSWER"});
    app.must("Execute", with_id(earn(5), "previewed")).await;
    like!(driver.execute(marked([])).await, {"outcome": "not_applied"});
    driver.end().await;
}

#[tokio::test]
async fn a_write_that_is_given_up_but_took_effect_is_reported_as_applied() {
    let (app, wire, driver) = start(impatient()).await;
    wire.lose(Loss::Reply, 1);
    like!(driver.execute(earn(5)).await, {"outcome": "applied", "reply": {"replayed": true, "results": [{"balances": [{"amount": 5}]}]}});

    // Settling finds this id committed, but for other operations.
    app.must("Execute", with_id(earn(1), "taken")).await;
    wire.lose(Loss::Request, 1);
    like!(driver.execute(with_id(earn(2), "taken")).await, {"outcome": "not_applied", "reason": "REQUEST_ID_REUSED"});

    // No reply to the write ever gets through.
    let hasty = Driver::connect(&[&wire.url], Setup { settle_within: Duration::from_secs(3), ..impatient() }).await;
    wire.lose(Loss::Reply, usize::MAX);
    like!(hasty.execute(earn(10)).await, {"outcome": "applied", "reason": "NO_ANSWER", "reply": null});
    wire.lose(Loss::Request, usize::MAX);
    like!(hasty.execute(with_id(earn(2), "taken")).await, {"outcome": "unknown", "reason": "NO_ANSWER"});
    assert_eq!(app.player("ada").gold().await, 16);
    driver.end().await;
    hasty.end().await;
}

#[tokio::test]
async fn a_write_that_cannot_be_settled_is_unknown_until_it_is() {
    let (app, wire, driver) = start(Setup { settle_within: Duration::ZERO, ..impatient() }).await;
    wire.unplug();
    let written = driver.execute(earn(5)).await;
    like!(written, {"outcome": "unknown", "reason": "NO_ANSWER"});
    like!(driver.history("ada").await, {"reason": "NO_ANSWER"});

    app.must("Execute", with_id(earn(5), &text(&written["request_id"]))).await;
    wire.plug_into(&app);
    until("it is settled", async || driver.settle(&written["request_id"]).await["reply"]["committed"] == true).await;
    like!(driver.settle(&json!("never-sent")).await, {"reply": {"committed": false}});
    driver.end().await;
}

#[tokio::test]
async fn a_refusal_is_settled_only_if_an_earlier_attempt_may_still_arrive() {
    let (app, wire, driver) = start(Setup::default()).await;
    like!(driver.execute(with_id(earn(-5), "certain")).await, {"outcome": "not_applied", "reply": {"allowed": false}});
    wire.lose(Loss::Request, 1);
    like!(driver.execute(with_id(earn(-5), "in-doubt")).await, {
        "outcome": "not_applied", "reply": {"refusals": [{"reason": "REFUSAL_REASON_INSUFFICIENT_BALANCE"}]},
    });
    app.player("ada").earn(10).await;
    app.must("Execute", with_id(earn(-5), "certain")).await;
    app.refused("REQUEST_VOIDED", "Execute", with_id(earn(-5), "in-doubt")).await;
    driver.end().await;
}

#[tokio::test]
async fn a_first_attempt_that_arrives_after_the_second_was_refused_is_reported_as_applied() {
    let (app, wire, driver) = start(Setup::default()).await;
    wire.lose(Loss::Request, 1);
    wire.keep_unsettled(Some("slow-one"));
    let written = driver.execute(with_id(earn(-5), "slow-one"));
    // The first connection ended with the first attempt, and the second with a try at settling.
    until("it has been refused", async || wire.marked_requests() == 2 && wire.connections() > 2).await;
    app.player("ada").earn(10).await;
    app.must("Execute", with_id(earn(-5), "slow-one")).await;
    wire.keep_unsettled(None);
    like!(written.await, {"outcome": "applied", "reply": {"allowed": true, "replayed": true}});
    assert_eq!(app.player("ada").gold().await, 5);
    driver.end().await;
}

#[tokio::test]
async fn an_erased_account_does_not_keep_a_write_from_being_settled_or_known() {
    let (app, wire, driver) = start(impatient()).await;
    let pay = |name| operation("adjust_balance", name, json!({"currency_id": "gold", "amount": 1}));
    let both = || marked([pay("leaver"), pay("ada")]);
    app.must("Execute", with_id(both(), "shared")).await;
    app.must("EraseAccount", json!({"account_id": "leaver"})).await;
    like!(driver.execute(with_id(both(), "shared")).await, {"outcome": "applied", "reason": "RESULT_PRUNED"});

    let mut request = with_id(both(), "optional");
    request["optional_groups"] = json!([{"first_index": 0, "count": 1}]);
    wire.lose(Loss::Request, 1);
    like!(driver.execute(request.clone()).await, {"outcome": "not_applied", "reason": "NO_ANSWER"});
    app.refused("REQUEST_VOIDED", "Execute", request).await;
    driver.end().await;
}

#[tokio::test]
async fn a_mistake_comes_back_as_its_reason_and_is_not_sent_again() {
    let app = guarded(&NO_TIMEOUTS).await;
    let wire = Wire::to(&app).await;
    let key_as_saved = format!("\u{feff}{SERVER}\r\n");
    let driver = Driver::connect(&[&wire.url], Setup { key: key_as_saved.leak(), ..Setup::default() }).await;
    app.key(ADMIN).must("Execute", with_id(earn(1), "taken")).await;
    let mistakes = [
        (earn(0), "INVALID_FIELD"),
        (marked([operation("create_item", "ada", json!({"definition_id": "nothing", "count": 1}))]), "NOT_FOUND"),
        (marked([operation("reset_usage", "ada", json!({"action_tag": APPLE}))]), "NOT_GRANTED"),
        (with_id(earn(2), "taken"), "REQUEST_ID_REUSED"),
    ];
    for (sent_before, (request, reason)) in mistakes.into_iter().enumerate() {
        like!(driver.execute(request).await, {"outcome": "not_applied", "reason": reason, "reply": null});
        assert_eq!(wire.marked_requests(), sent_before + 1);
    }
    driver.end().await;

    for (key, reason) in [("", "NO_CREDENTIALS"), ("not-a-key-0123456789", "BAD_CREDENTIALS")] {
        let stranger = Driver::connect(&[&wire.url], Setup { key, ..Setup::default() }).await;
        like!(stranger.execute(earn(1)).await, {"outcome": "not_applied", "reason": reason});
        stranger.end().await;
    }
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_with_their_cause() {
    let (driver, local) = (Driver::start(), "http://127.0.0.1:50051");
    says!(driver.try_to_connect(&[], Setup::default()).await, "there must be an endpoint");
    for (text, cause) in [("ca.pem", "PEM text"), ("-----BEGIN CERTIFICATE-----", "must be https://")] {
        says!(driver.try_to_connect(&[local], Setup { ca_certificate: text.into(), ..Setup::default() }).await, cause);
    }
    for url in ["ftp://127.0.0.1", "http://", "127.0.0.1:1, 127.0.0.1:2", "http://127.0.0.1:1/console"] {
        says!(driver.try_to_connect(&[url], Setup::default()).await, url);
    }
    says!(driver.try_to_connect(&[local], Setup { key: "two\nlines", ..Setup::default() }).await, "the key");
    let with_both = Setup { key: "a-key", asks_for_tokens: true, ..Setup::default() };
    says!(driver.try_to_connect(&[local], with_both).await, "key cannot go with");
    says!(
        driver.try_to_connect(&[local], Setup { attempt_timeout: Duration::ZERO, ..Setup::default() }).await,
        "attempt_timeout"
    );
    driver.end().await;
}

#[tokio::test]
async fn over_tls_only_the_given_certificate_is_trusted() {
    let folder = open_folder();
    let [[certificate, key], [stranger, _]] = ["server", "stranger"].map(|name| crate::tls::certify(&folder, name));
    let app = App::with("", &[("tls_certificate", &certificate), ("tls_key", &key)]).await;
    let url = app.address.replace("127.0.0.1", "https://localhost");
    for (trusted, setup, reason) in [(certificate, Setup::default(), "NONE"), (stranger, impatient(), "NO_ANSWER")] {
        let driver =
            Driver::connect(&[&url], Setup { ca_certificate: std::fs::read_to_string(trusted).unwrap(), ..setup })
                .await;
        like!(driver.history("ada").await, {"reason": reason});
        driver.end().await;
    }
}

#[test]
fn both_libraries_know_every_reason_that_a_call_of_theirs_can_get() {
    let api = page("docs/api.md");
    let errors = api.split_once("\n## Errors").unwrap().1.split_once("\n## ").unwrap().0;
    let rows = table_rows(errors);
    let reasons = Vec::from_iter(rows[1..].iter().flat_map(|row| row[1].split(", ")).map(|it| it.trim_matches('`')));
    assert!(reasons.len() > 25);
    for reason in reasons.into_iter().filter(|it| !["BAD_JSON", "NOT_JSON", "ORIGIN"].contains(it)) {
        assert!(reason.parse::<tallykeep::client::Reason>().is_ok(), "{reason}");
        says!(page("clients/cpp/src/error.cc"), format!("{reason:?}"));
    }
}
