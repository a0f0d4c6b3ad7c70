//! The log of staff actions.

use crate::access::{ADMIN, ANALYST, SERVER, SUPPORT, guarded};
use crate::support::*;

async fn actions(client: &Client, mut request: Value) -> Value {
    request["page_size"] = 2.into();
    client.pages("ListStaffActions", request, "actions").await
}

#[tokio::test]
async fn it_says_who_did_what_to_whom_and_why_once_and_outlives_the_journal() {
    let app = guarded(&[("journal_retention", "1d"), ("retention_interval", "20ms")]).await;
    let (desk, analyst) = (app.key(SUPPORT), app.key(ANALYST));
    app.key(SERVER).player("ada").earn(5).await;
    app.key(SERVER).player("ada").must("FreezeAccount", json!({})).await;
    let grant = json!({"grants": gold(500), "reason": "ticket 7", "request_id": "sorry"});
    desk.player("ada").must("GrantByMail", grant.clone()).await;
    desk.player("ada").must("GrantByMail", grant).await;
    desk.player("bob").must("FreezeAccount", json!({"validate_only": true})).await;
    desk.player("bob")
        .refused("ALLOWANCE_EXCEEDED", "GrantByMail", json!({"grants": gold(9000), "reason": "no"}))
        .await;
    desk.player("bob").must("SetLimitOverride", json!({"action_tag": APPLE, "max_uses": 99})).await;
    app.key(ADMIN).set_clock(T0 + HOUR).await;
    app.key(ADMIN).player("ada").earn(-5).await;

    app.key(ADMIN).set_clock(T0 + 3 * DAY).await;
    until("the journal is pruned", async || app.database.total("select count(*) from journal").await == 0).await;
    let that_day = json!({"from_unix_millis": T0, "until_unix_millis": T0 + DAY});
    like!(actions(&analyst, that_day).await, [
        {"caller": "ops", "operations": ["adjust_balance"], "details": "-5 gold", "time_unix_millis": T0 + HOUR},
        {"caller": "desk", "player": player("bob"), "details": format!("at most 99 uses of {}", APPLE.to_lowercase())},
        {"caller": "desk", "player": player("ada"), "operations": ["grant_by_mail"], "details": "by mail: 500 gold",
         "reason": "ticket 7", "request_id": "sorry"}
    ]);
    for (filter, callers) in [
        (json!({"caller": "desk"}), json!(["desk", "desk"])),
        (json!({"account_id": "ada"}), json!(["ops", "desk"])),
        (json!({"account_id": "ada", "caller": "ops"}), json!(["ops"])),
        (json!({"account_id": "ada", "until_unix_millis": T0 + HOUR}), json!(["desk"])),
    ] {
        assert_eq!(each(&actions(&analyst, filter).await, "caller"), callers);
    }
}

#[tokio::test]
async fn what_concerns_the_whole_game_is_there_too() {
    let app = App::start().await;
    app.publish("support.toml", "trading = true", "trading = false").await;
    app.call("RollbackCatalog", json!({"version": 1, "reason": "mended"})).await;
    let sent = app.must("Broadcast", json!({"grants": gold(5), "reason": "outage"})).await;
    for _ in 0..2 {
        app.call("CancelBroadcast", json!({"mail_id": sent["mail_id"], "reason": "too much"})).await;
    }
    // With no keys, only the second of these can be told from a game server's work.
    app.player("ada").earn(1).await;
    app.player("ada").must("FreezeAccount", json!({})).await;

    let logged = actions(&app, json!({"caller": "anonymous"})).await;
    like!(logged, [
        {"operations": ["freeze_account"]},
        {"operations": ["cancel_broadcast"], "reason": "too much", "player": null, "details": sent["mail_id"]},
        {"operations": ["broadcast"], "reason": "outage"},
        {"operations": ["rollback_catalog"], "reason": "mended"},
        {"operations": ["publish_catalog"]}
    ]);
    says!(logged[2]["details"], "to everybody: 5 gold");
    says!(logged[4]["details"], "version 2", "trading");
}

#[tokio::test]
async fn an_erasure_keeps_who_did_what_and_blanks_to_whom() {
    let app = guarded(&[]).await;
    app.key(SUPPORT)
        .player("leaver")
        .must("GrantByMail", json!({"grants": gold(500), "reason": "for Ada Smith"}))
        .await;
    let gift = json!({"currency_id": "gold", "amount": 1, "recipient": player("leaver"), "reason": "for Ada Smith"});
    app.key(ADMIN)
        .player("bob")
        .must("AdjustBalance", json!({"currency_id": "gold", "amount": 1, "reason": "kept"}))
        .await;
    app.key(ADMIN).player("bob").must("TransferCurrency", gift).await;
    app.key(ADMIN).must("EraseAccount", json!({"account_id": "leaver", "reason": "asked to"})).await;
    let analyst = app.key(ANALYST);
    like!(actions(&analyst, json!({"account_id": "bob"})).await, [{"reason": "", "details": "-1 gold"}, {"reason": "kept"}]);
    like!(actions(&analyst, json!({"account_id": "leaver"})).await, [{"operations": ["erase_account"], "reason": "asked to"}]);
    like!(actions(&analyst, json!({"caller": "desk"})).await,
        [{"account_erased": true, "player": null, "reason": "", "request_id": "", "details": "by mail: 500 gold"}]);
}
