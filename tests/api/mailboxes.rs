//! Mailboxes that are full, and whose owners are deleted or erased.

use crate::mail::NO_SWEEPER;
use crate::support::*;

/// Has so many accounts each send a coin.
async fn flood(app: &App, recipient: &str, senders: std::ops::Range<usize>) {
    let request = |number: usize| {
        let sender = format!("sender-{number}");
        let earn = operation("adjust_balance", &sender, json!({"currency_id": "gold", "amount": 1}));
        let letter = json!({"recipient": player(recipient), "currencies": gold(1), "text": "a secret"});
        json!({"operations": [earn, operation("send_mail", &sender, letter)]})
    };
    let reply = app.call("Batch", json!({"requests": Vec::from_iter(senders.map(request)), "brief": true})).await;
    assert!(list(&reply["results"]).iter().all(|result| result["response"]["allowed"] == true), "{reply}");
}

#[tokio::test]
async fn a_full_mailbox_refuses_a_players_letter_and_takes_a_return_and_the_games() {
    let app = App::with("", NO_SWEEPER).await;
    app.publish("support.toml", "capacity = 100", "capacity = 2").await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    ada.earn(1).await;
    let sent = ada.send("bob", json!({"currencies": gold(1)})).await;
    bob.send("ada", json!({"expires_unix_millis": T0 + HOUR})).await;
    bob.send("ada", json!({"expires_unix_millis": T0 + HOUR})).await;
    let third = json!({"recipient": player("ada")});
    like!(bob.refused("MAILBOX_FULL", "SendMail", third.clone()).await, {"player": player("ada")});
    bob.send("ada/alt", json!({})).await;
    bob.must("ReturnMail", sent).await;
    ada.must("GrantByMail", json!({"grants": gold(1), "expires_unix_millis": T0 + HOUR})).await;
    assert_eq!(list(&ada.pages("ListMail", json!({"page_size": 3}), "mail").await).len(), 4);
    app.set_clock(T0 + HOUR).await;
    bob.must("SendMail", third).await;
}

#[tokio::test]
async fn deleting_a_character_sends_letters_back_and_its_own_pay_the_account() {
    let app = App::start().await;
    let (ada, bob, alt) = (app.player("ada"), app.player("bob"), app.player("bob/alt"));
    let ring = ada.grant("copper_ring", 1).await;
    let to_bob = ada.send("bob", json!({"item_ids": [ring]})).await;
    let to_ada = bob.send("ada", json!({"item_ids": [bob.grant("arrow", 1).await], "price": gold(3)})).await;
    bob.must("DeleteCharacter", json!({})).await;
    like!(ada.must("ClaimMail", to_bob).await, {"items": [{"item_id": ring}]});
    ada.earn(3).await;
    ada.must("ClaimMail", to_ada.clone()).await;
    assert_eq!(bob.gold().await, 0);
    like!(alt.mail().await, [{"kind": "MAIL_KIND_PAYMENT", "owner": player("bob/")}]);
    like!(alt.must("ClaimMail", to_ada).await, {"balances": [{"amount": 3}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn what_is_due_to_an_erased_sender_is_destroyed_on_the_record() {
    let app = App::with("", &[("sweep_interval", "50ms")]).await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let sale = ada.send("bob", json!({"item_ids": [ada.grant("arrow", 1).await], "price": gold(3)})).await;
    let unwanted = ada.send("bob", json!({"item_ids": [ada.grant("arrow", 2).await]})).await;
    ada.send("bob", json!({"item_ids": [ada.grant("arrow", 3).await]})).await;
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    app.audit().await.ok();
    bob.earn(3).await;
    like!(bob.must("ClaimMail", sale).await, {"items": [{"count": 1}], "balances": [{"amount": 0, "owner": player("bob")}]});
    bob.must("ReturnMail", unwanted).await;
    app.set_clock(T0 + 30 * DAY).await;
    until("it is swept", async || app.database.total("select count(*) from mail").await == 0).await;
    let history = bob.call("ListHistory", json!({"page_size": 2})).await;
    let movements =
        Value::from_iter(list(&history["transactions"]).iter().map(|it| it["results"][0]["mail_movements"].clone()));
    like!(movements, [[{"delta": -3, "cause": "MAIL_CAUSE_DESTROYED"}], [{"delta": -2, "cause": "MAIL_CAUSE_DESTROYED"}]]);
    bob.refused("ACCOUNT_ERASED", "SendMail", json!({"recipient": player("ada")})).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn an_account_holds_a_thousand_letters_and_its_erasure_sends_them_all_back() {
    let app = App::with("", &[NO_SWEEPER, &NO_TIMEOUTS].concat()).await;
    app.publish("support.toml", "capacity = 100", "capacity = 1000").await;
    flood(&app, "star", 0..600).await;
    flood(&app, "star/alt", 600..1000).await;
    let late = json!({"recipient": player("star/third")});
    says!(app.player("fan").refused("MAILBOX_FULL", "SendMail", late.clone()).await["message"], "1000 letters");
    // With no sweeper, those that have expired make room all the same.
    app.set_clock(T0 + 30 * DAY).await;
    assert_ne!(app.player("fan").must("SendMail", late).await["mail_id"], "");

    let erase = json!({"account_id": "star", "request_id": "erase"});
    app.must("EraseAccount", erase.clone()).await;
    like!(app.call("EraseAccount", erase).await, {"replayed": true});
    assert_eq!(app.database.total("select count(*) from mail where kind = 'returned'").await, 1000);
    assert_eq!(app.database.total("select count(*) from mail").await, 1000);
    let left = app.export("star").await;
    like!(left, {"erased": true, "mail": [], "transactions": [{}]});
    assert_eq!(
        app.database
            .total("select count(*) from journal where account_id = 'star' and position('a secret' in body) > 0")
            .await,
        0
    );
    let sender = app.player("sender-999");
    like!(sender.must("ClaimMail", json!({"mail_id": sender.mail().await[0]["mail_id"]})).await, {"balances": [{"amount": 1}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn an_account_has_at_most_a_thousand_letters_on_their_way() {
    let app = App::with("", &NO_TIMEOUTS).await;
    let ada = app.player("ada");
    ada.earn(1001).await;
    let letter = |number: usize| json!({"recipient": player(&format!("fan/{}", number % 10)), "currencies": gold(1)});
    for _ in 0..2 {
        let operations = Vec::from_iter((0..500).map(|number| operation("send_mail", "ada", letter(number))));
        app.must("Execute", json!({"operations": operations})).await;
    }
    let one_more = json!({"recipient": player("bob"), "currencies": gold(1)});
    like!(ada.refused("MAILBOX_FULL", "SendMail", one_more).await, {"player": player("ada")});
    ada.send("bob", json!({"text": "Words need no way back"})).await;
}

#[tokio::test]
async fn audit_finds_a_letter_that_lost_an_end_and_an_attachment_in_two_places() {
    let app = App::start().await;
    let ada = app.player("ada");
    let ring = ada.grant("copper_ring", 1).await;
    ada.send("bob", json!({"item_ids": [ring], "subject": "\u{202e}"})).await;
    says!(app.cli(&["inspect", "bob"]).await.ok(), "from player", "1 copper_ring");
    app.database.in_shard_of("ada", "delete from mail where account_id = 'ada'").await;
    let copy =
        format!("insert into items values ('eve', '{ring}', 'main', 'bag', 1, 'copper_ring', 1, 1, null, '{{}}')");
    app.database.in_shard_of("eve", &copy).await;
    says!(
        app.audit().await.error(),
        "account \"ada\": LetterKey",
        "differs from its other end",
        "held by each of the accounts"
    );
}
