//! A broadcast is stored once, and each account can claim it once.

use crate::mail::NO_SWEEPER;
use crate::support::*;

/// Returns what names it in a request.
async fn broadcast(app: &App, mut fields: Value) -> Value {
    fields["grants"] = gold(5);
    json!({"mail_id": app.must("Broadcast", fields).await["mail_id"]})
}

async fn claimed_counts(app: &App) -> Value {
    each(&app.pages("ListBroadcasts", json!({"page_size": 1}), "broadcasts").await, "claimed_count")
}

#[tokio::test]
async fn it_writes_to_no_account_and_each_claims_it_once_for_all_of_its_characters() {
    let app = App::start().await;
    let (ada, alt) = (app.player("ada"), app.player("ada/alt"));
    ada.earn(1).await;
    let request = json!({"subject": "Sorry", "grants": gold(5), "request_id": "outage", "reason": "the outage"});
    like!(app.must("Broadcast", json!({"grants": gold(5), "validate_only": true})).await, {"mail_id": ""});
    let id = json!({"mail_id": app.must("Broadcast", request.clone()).await["mail_id"]});
    like!(app.must("Broadcast", request).await, {"replayed": true, "mail_id": id["mail_id"]});
    app.fails(Code::AlreadyExists, "Broadcast", json!({"subject": "Other", "request_id": "outage"})).await;
    assert_eq!(app.database.total("select (select count(*) from mail) + count(*) from journal").await, 1);

    like!(alt.mail().await, [{"kind": "MAIL_KIND_BROADCAST", "subject": "Sorry", "owner": player("ada/"), "read": false}]);
    alt.refused("HAS_ATTACHMENTS", "DeleteMail", id.clone()).await;
    alt.must("ReadMail", id.clone()).await;
    like!(ada.mail().await, [{"read": true}]);
    let twice = [operation("claim_mail", "ada", id.clone()), operation("claim_mail", "ada/alt", id.clone())];
    app.refused("MAIL_NOT_HELD", "Execute", json!({"operations": twice})).await;
    let (first, second) = tokio::join!(ada.call("ClaimMail", id.clone()), alt.call("ClaimMail", id.clone()));
    assert_ne!(first["allowed"], second["allowed"]);
    assert_eq!(ada.gold().await + alt.gold().await, 6);
    ada.must("DeleteCharacter", json!({})).await;
    like!(ada.mail().await, []);

    app.player("newcomer").must("ClaimMail", id).await;
    app.must("EraseAccount", json!({"account_id": "newcomer"})).await;
    like!(app.player("newcomer").mail().await, []);
    like!(app.call("ListBroadcasts", json!({})).await["broadcasts"], [{"claimed_count": 2, "open": true, "reason": "the outage"}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn it_can_be_kept_to_the_accounts_that_existed_by_a_time() {
    let app = App::start().await;
    app.player("old").earn(1).await;
    // A refused write makes no account.
    app.player("late").call("AdjustBalance", json!({"currency_id": "gold", "amount": -1})).await;
    app.set_clock(T0 + HOUR).await;
    for name in ["old", "late"] {
        app.player(name).earn(1).await;
    }
    let id = broadcast(&app, json!({"existed_by_unix_millis": T0})).await;
    for name in ["late", "never"] {
        like!(app.player(name).mail().await, []);
        app.player(name).refused("MAIL_NOT_HELD", "ClaimMail", id.clone()).await;
    }
    app.player("old").must("ClaimMail", id).await;
}

#[tokio::test]
async fn it_ends_when_cancelled_or_due_and_no_clock_brings_a_second_claim() {
    let app = App::with("", NO_SWEEPER).await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let short = broadcast(&app, json!({"expires_unix_millis": T0 + HOUR})).await;
    let (cancelled, long) = (broadcast(&app, json!({})).await, broadcast(&app, json!({})).await);
    ada.must("ClaimMail", short.clone()).await;
    ada.must("ClaimMail", cancelled.clone()).await;
    app.set_clock(T0 + HOUR).await;
    bob.refused("MAIL_NOT_HELD", "ClaimMail", short.clone()).await;
    for reason in ["a typo", "again"] {
        let reply = app.call("CancelBroadcast", json!({"mail_id": cancelled["mail_id"], "reason": reason})).await;
        like!(reply["broadcast"], {"open": false, "claimed_count": 1, "cancel_reason": "a typo", "cancelled_unix_millis": T0 + HOUR});
    }
    bob.refused("MAIL_NOT_HELD", "ClaimMail", cancelled).await;

    // The marks of those that have ended go with the next claim.
    ada.must("ClaimMail", long).await;
    assert_eq!(app.database.total("select count(*) from mail").await, 1);
    app.set_clock(T0).await;
    ada.refused("MAIL_NOT_HELD", "ClaimMail", short).await;
    like!(claimed_counts(&app).await, [1, 1, 1]);
    app.fails(Code::NotFound, "CancelBroadcast", json!({"mail_id": uuid::Uuid::max().to_string()})).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn a_crowd_of_claims_is_counted_exactly_and_a_hundred_may_be_open() {
    let app = App::with("", &NO_TIMEOUTS).await;
    let (other, id) = (app.replica(&NO_TIMEOUTS).await, broadcast(&app, json!({})).await);
    let claim = |number: usize| json!({"operations": [operation("claim_mail", &number.to_string(), id.clone())]});
    let batch = json!({"requests": Vec::from_iter((0..300).map(claim)), "brief": true});
    tokio::join!(app.call("Batch", batch.clone()), other.call("Batch", batch));
    like!(claimed_counts(&app).await, [300]);
    for _ in 1..100 {
        broadcast(&app, json!({})).await;
    }
    app.refused("MAILBOX_FULL", "Broadcast", json!({})).await;
}

/// Folds frames until the watcher holds just what a listing shows, which must be so many letters.
async fn catch_up(watch: &mut Frames, mirror: &mut Mirror, player: &Client, letters: usize) -> Value {
    let listed = Mirror::listed(player, &["mail"]).await;
    assert_eq!(listed.held.len(), letters);
    loop {
        let frame = watch.next().await;
        assert_eq!(frame["snapshot"], false);
        mirror.fold(&json!({"cause": frame["cause"], "mail": frame["mail"], "removed_mail": frame["removed_mail"]}));
        if mirror.difference(&listed).is_none() {
            return frame["cursor"].clone();
        }
    }
}

#[tokio::test]
async fn watchers_on_any_replica_follow_broadcasts_and_resume_across_them() {
    let app = App::with("", &[("sweep_interval", "50ms")]).await;
    let ada = app.replica(&[]).await;
    let ada = &ada.player("ada");
    let (mut watch, mirror) = (ada.watch("WatchInventory", json!({})).await, &mut Mirror::default());
    watch.next().await;
    let first = broadcast(&app, json!({})).await;
    catch_up(&mut watch, mirror, ada, 1).await;
    broadcast(&app, json!({"existed_by_unix_millis": T0, "expires_unix_millis": T0 + HOUR})).await;
    ada.earn(1).await;
    catch_up(&mut watch, mirror, ada, 2).await;
    ada.must("ReadMail", first.clone()).await;
    catch_up(&mut watch, mirror, ada, 2).await;
    like!(ada.call("WatchInventory", json!({})).await["mail"], [{}, {}]);
    app.set_clock(T0 + HOUR).await;
    let cursor = catch_up(&mut watch, mirror, ada, 1).await;

    app.call("CancelBroadcast", first).await;
    let (last, _) = (broadcast(&app, json!({})).await, broadcast(&app, json!({})).await);
    let mut watch = ada.watch("WatchInventory", json!({"cursor": cursor})).await;
    catch_up(&mut watch, mirror, ada, 2).await;
    ada.must("ClaimMail", last).await;
    catch_up(&mut watch, mirror, ada, 1).await;
}
