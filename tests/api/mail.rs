//! A letter's attachments are in one place at all times, from their sender to whoever claims them.

use crate::access::{SERVER, guarded, token};
use crate::support::*;

pub const NO_SWEEPER: Settings = &[("sweep_interval", "0s")];

#[tokio::test]
async fn attachments_leave_at_once_and_arrive_whole_for_their_price() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let (blade, ruby) = (ada.grant("runed_blade", 1).await, ada.grant("ember_ruby", 1).await);
    ada.must("SocketGem", json!({"item_id": blade, "gem_item_id": ruby})).await;
    ada.earn(10).await;
    let pieces = ada.item(&blade).await["pieces"].take();
    let text = "it's\n\t<yours>; \"--\" é";
    let letter = json!({"subject": "Hi", "text": text, "item_ids": [blade], "currencies": gold(4), "price": gold(30)});
    let id = ada.send("bob", letter).await;
    like!(json!([ada.items().await, ada.gold().await, ada.mail().await]), [[], 6, []]);
    like!(ada.call("ListMail", json!({"sent": true})).await["mail"], [{"kind": "MAIL_KIND_SENT", "other_player": player("bob")}]);
    like!(bob.mail().await, [{
        "mail_id": id["mail_id"], "kind": "MAIL_KIND_FROM_PLAYER", "other_player": player("ada"), "subject": "Hi",
        "text": text, "read": false, "expires_unix_millis": T0 + 30 * DAY, "price": gold(30), "currencies": gold(4),
        "items": [{"item_id": blade, "pieces": pieces}],
    }]);
    app.audit().await.ok();

    for stranger in ["ada", "bob/alt", "eve"] {
        app.player(stranger).refused("MAIL_NOT_HELD", "ClaimMail", id.clone()).await;
    }
    bob.refused("HAS_ATTACHMENTS", "DeleteMail", id.clone()).await;
    bob.must("ReadMail", id.clone()).await;
    like!(bob.mail().await, [{"read": true}]);
    // The gold in the letter does not pay for it.
    bob.earn(29).await;
    like!(bob.refused("INSUFFICIENT_BALANCE", "ClaimMail", id.clone()).await, {"missing": 1});
    bob.earn(1).await;
    let claim = json!({"mail_id": id["mail_id"], "request_id": "claim"});
    let mut claimed = bob.must("ClaimMail", claim.clone()).await;
    like!(claimed["items"], [{"item_id": blade, "pieces": pieces, "container_id": "bag", "version": 4}]);
    claimed["replayed"] = true.into();
    assert_eq!(bob.call("ClaimMail", claim).await, claimed);
    bob.refused("MAIL_NOT_HELD", "ClaimMail", id).await;
    like!(
        json!([ada.gold().await, bob.gold().await, bob.mail().await, app.export("ada").await["mail"]]),
        [36, 4, [], []]
    );

    let shown = bob.call("GetTransaction", json!({"request_id": "claim"})).await;
    like!(shown["transaction"]["results"][0]["mail_movements"], [
        {"currency_id": "gold", "delta": -4, "cause": "MAIL_CAUSE_CLAIMED"}, {"item_id": blade, "delta": -1}, {"item_id": ruby, "delta": -1},
    ]);
    for (asker, item) in [(&ada, &blade), (&bob, &blade), (&bob, &ruby)] {
        let trail = asker.pages("ListItemHistory", json!({"item_id": item}), "transactions").await;
        let operations = Value::from_iter(list(&trail).iter().map(|it| it["results"][0]["operation"].clone()));
        like!(operations, ["create_item", "socket_gem", "send_mail", "send_mail", "claim_mail"]);
    }
    let sold = ada.call("ListHistory", json!({"page_size": 1})).await;
    like!(sold["transactions"][0]["results"][0]["sent_mail"], [{"price": gold(30), "items": [{"item_id": blade}]}]);
    says!(app.cli(&["inspect", "ada"]).await.ok(), "claim_mail", "+30 gold");
    app.audit().await.ok();
}

#[tokio::test]
async fn buyers_may_use_one_request_id_and_what_passes_the_sellers_cap_waits() {
    let app = App::with("currencies.marks.cap = 10", &[]).await;
    let (ada, marks) = (app.player("ada"), |amount: i64| json!([{"currency_id": "marks", "amount": amount}]));
    for buyer in ["bob", "eve"] {
        let id = ada.send(buyer, json!({"item_ids": [ada.grant("arrow", 1).await], "price": marks(7)})).await;
        app.player(buyer).must("AdjustBalance", json!({"currency_id": "marks", "amount": 7})).await;
        app.player(buyer).must("ClaimMail", json!({"mail_id": id["mail_id"], "request_id": "same"})).await;
    }
    assert_eq!(ada.balance("marks").await, 10);
    app.set_clock(T0 + 400 * DAY).await;
    let waiting = ada.mail().await;
    like!(waiting, [{"kind": "MAIL_KIND_PAYMENT", "currencies": marks(4), "items": [], "other_player": player("eve")}]);
    let id = json!({"mail_id": waiting[0]["mail_id"]});
    ada.refused("BALANCE_CAP_EXCEEDED", "ClaimMail", id.clone()).await;
    ada.must("AdjustBalance", json!({"currency_id": "marks", "amount": -10, "request_id": "same"})).await;
    like!(ada.must("ClaimMail", id).await, {"balances": [{"amount": 4}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn a_letter_is_its_senders_from_its_deadline_with_no_sweep_and_never_both_ends() {
    let app = App::with("", NO_SWEEPER).await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let ring = ada.grant("copper_ring", 1).await;
    let id = ada.send("bob", json!({"item_ids": [ring], "price": gold(5), "expires_unix_millis": T0 + HOUR})).await;
    ada.send("bob", json!({"text": "only words", "expires_unix_millis": T0 + HOUR})).await;
    app.set_clock(T0 + HOUR - 1).await;
    ada.refused("MAIL_NOT_HELD", "ClaimMail", id.clone()).await;
    app.set_clock(T0 + HOUR).await;
    like!(bob.mail().await, []);
    for rpc in ["ClaimMail", "ReturnMail", "ReadMail"] {
        bob.refused("MAIL_NOT_HELD", rpc, id.clone()).await;
    }
    like!(ada.mail().await, [{"mail_id": id["mail_id"], "kind": "MAIL_KIND_RETURNED", "price": [], "expires_unix_millis": 0}]);
    ada.refused("NOT_APPLICABLE", "ReturnMail", id.clone()).await;
    like!(ada.must("ClaimMail", id.clone()).await, {"items": [{"item_id": ring}], "balances": []});
    app.set_clock(T0).await;
    bob.refused("MAIL_NOT_HELD", "ClaimMail", id).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn of_claims_and_returns_that_race_on_two_replicas_one_wins() {
    let app = App::start().await;
    let other = app.replica(&[]).await;
    let (ada, bob, bob_elsewhere) = (app.player("ada"), app.player("bob"), other.player("bob"));
    ada.earn(20).await;
    for _ in 0..20 {
        let id = ada.send("bob", json!({"currencies": gold(1)})).await;
        let replies = tokio::join!(
            bob.call("ClaimMail", id.clone()),
            bob_elsewhere.call("ReturnMail", id.clone()),
            bob_elsewhere.call("ClaimMail", id.clone()),
        );
        assert_eq!(<[Value; 3]>::from(replies).iter().filter(|reply| reply["allowed"] == true).count(), 1);
    }
    assert_eq!(bob.gold().await + list(&ada.mail().await).len() as i64, 20);
    app.audit().await.ok();
}

#[tokio::test]
async fn bound_and_worn_items_stay_and_what_expires_on_the_way_is_not_paid_for() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    let (stone, vest) = (ada.grant("hearthstone", 1).await, ada.grant("leather_vest", 1).await);
    ada.must("EquipItem", json!({"item_id": vest})).await;
    for (reason, item) in [("ITEM_BOUND", &stone), ("ITEM_EQUIPPED", &vest)] {
        ada.refused(reason, "SendMail", json!({"recipient": player("bob"), "item_ids": [item]})).await;
    }
    let to_account = ada.send("ada/", json!({"item_ids": [stone]})).await;
    like!(app.player("ada/alt").must("ClaimMail", to_account).await, {"items": [{"owner": player("ada/alt")}]});

    bob.earn(5).await;
    let sale = ada.send("bob", json!({"item_ids": [ada.grant("apple", 2).await], "price": gold(5)})).await;
    app.set_clock(T0 + 2 * HOUR).await;
    bob.refused("ITEM_NOT_HELD", "ClaimMail", sale.clone()).await;
    like!(bob.must("ReturnMail", sale.clone()).await, {"removed_mail": [{"cause": "MAIL_CAUSE_RETURNED"}]});
    like!(ada.must("ClaimMail", sale).await, {"items": [], "removed_items": [{"count": 2, "cause": "ITEM_CAUSE_EXPIRED"}]});
    app.audit().await.ok();
}

#[tokio::test]
async fn a_claim_that_does_not_fit_changes_nothing_and_a_skipped_one_neither() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    bob.grant("copper_ring", 99).await;
    bob.earn(1).await;
    let item_ids = [ada.grant("arrow", 5).await, ada.grant("iron_ore", 5).await];
    let id = ada.send("bob", json!({"item_ids": item_ids, "price": gold(1)})).await;
    like!(bob.refused("CONTAINER_FULL", "ClaimMail", id.clone()).await, {"missing": 1});
    let overflowing = json!({"mail_id": id["mail_id"], "when_full": "WHEN_FULL_OVERFLOW"});
    let operations = [operation("claim_mail", "bob", id), operation("claim_mail", "bob", overflowing)];
    let reply = app.must("Execute", json!({"operations": operations, "optional_groups": [{"count": 1}]})).await;
    like!(reply["results"], [{"skipped": true}, {"items": [{"container_id": "bag"}, {"container_id": "mailbox"}]}]);
    like!(json!([ada.gold().await, bob.gold().await]), [1, 0]);
    app.audit().await.ok();
}

#[tokio::test]
async fn the_games_letter_makes_its_reward_when_it_is_claimed() {
    let app = App::start().await;
    let ada = app.player("ada");
    let uses = json!([{"action_tag": "energy.life", "amount": 5}]);
    let gift =
        json!({"grants": [{"definition_id": "apple", "amount": 2}], "granted_uses": uses, "loot_id": "sunken_king"});
    let id = json!({"mail_id": ada.must("GrantByMail", gift).await["mail_id"]});
    ada.refused("HAS_ATTACHMENTS", "DeleteMail", id.clone()).await;
    like!(ada.call("ListHistory", json!({"definition_id": "apple"})).await["transactions"], [{}]);
    app.set_clock(T0 + DAY).await;
    let preview = ada.must("ClaimMail", json!({"mail_id": id["mail_id"], "validate_only": true})).await;
    like!(preview, {"items": [], "balances": []});
    like!(ada.must("ClaimMail", id).await, {"usages": [{"remaining": 105}], "loot": {"loot_id": "sunken_king"}});
    assert!(ada.gold().await >= 100);
    let apples = ada.call("ListItems", json!({"definition_id": "apple"})).await;
    like!(apples["items"], [{"count": 2, "pieces": {"expiring": {"expires_unix_millis": T0 + DAY + HOUR}}}]);

    let notice = json!({"mail_id": ada.must("GrantByMail", json!({"subject": "Welcome"})).await["mail_id"]});
    ada.must("DeleteMail", notice).await;
    let mistaken = json!({"mail_id": ada.must("GrantByMail", json!({"grants": gold(1)})).await["mail_id"]});
    ada.must("ReturnMail", mistaken).await;
    like!(ada.mail().await, []);
}

#[tokio::test]
async fn a_bad_letter_is_an_error_that_names_its_cause() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(5).await;
    let ring = ada.grant("copper_ring", 1).await;
    let thirteen = Vec::from_iter((0..13).map(|number| format!("${number}")));
    for (mut letter, expected) in [
        (json!({"subject": "two\nlines"}), "subject holds the control character U+000A"),
        (json!({"text": "\u{0}"}), "text holds the control character U+0000"),
        (json!({"text": "x".repeat(4097)}), "text is 4097 bytes long; the limit is 4096"),
        (json!({"price": gold(1)}), "price needs something attached"),
        (json!({"item_ids": [ring], "price": gold(i64::MAX)}), "no player can hold"),
        (json!({"item_ids": [ring], "price": [{"definition_id": "arrow", "amount": 1}]}), "in currencies alone"),
        (json!({"item_ids": [ring, ring]}), "twice"),
        (json!({"item_ids": thirteen}), "the limit is 12"),
        (json!({"currencies": gold(-1)}), "at least 1"),
        (json!({"expires_unix_millis": T0}), "must be in the future"),
    ] {
        letter["recipient"] = player("bob");
        says!(ada.fails(Code::InvalidArgument, "SendMail", letter).await, expected);
    }
    ada.fails(Code::InvalidArgument, "SendMail", json!({"recipient": player("ada")})).await;
    let (rings, uses) =
        (json!([{"definition_id": "copper_ring", "amount": 10_001}]), json!([{"action_tag": APPLE, "amount": 11}]));
    for gift in [json!({"grants": rings}), json!({"granted_uses": uses})] {
        says!(ada.fails(Code::InvalidArgument, "GrantByMail", gift).await, "no player can hold");
    }
    for gift in [json!({"loot_id": "none"}), json!({"grants": [{"definition_id": "none", "amount": 1}]})] {
        ada.fails(Code::NotFound, "GrantByMail", gift.clone()).await;
        ada.fails(Code::NotFound, "Broadcast", gift).await;
    }
    like!(json!([app.player("bob").mail().await, ada.gold().await]), [[], 5]);
}

#[tokio::test]
async fn watchers_of_both_ends_hear_of_a_letter_and_a_token_sees_no_hidden_piece() {
    let app = guarded(&[("sweep_interval", "50ms")]).await;
    let server = app.key(SERVER);
    let (ada, bob) = (server.player("ada"), app.key(&token(&app, "bob", 600).await).player("bob"));
    let ring = ada.grant("copper_ring", 1).await;
    ada.must("SetPiece", json!({"item_id": ring, "piece_id": "provenance"})).await;
    let mut of_ada = server.watch("WatchPlayers", json!({"players": [player("ada")]})).await;
    let mut of_bob = bob.watch("WatchInventory", json!({})).await;
    of_ada.next().await;
    of_bob.next().await;

    let id = ada.send("bob", json!({"item_ids": [ring]})).await["mail_id"].take();
    like!(of_ada.next().await, {"removed_items": [{"cause": "ITEM_CAUSE_MAILED"}], "mail": []});
    let arrived = of_bob.next().await;
    like!(arrived, {"operations": ["send_mail"], "mail": [{"mail_id": id, "items": [{"pieces": {"custom": []}}]}]});
    assert_eq!(bob.mail().await, arrived["mail"]);
    assert_eq!(bob.call("WatchInventory", json!({})).await["mail"], arrived["mail"]);
    like!(server.player("bob").mail().await, [{"items": [{"pieces": {"custom": [{"piece_id": "provenance"}]}}]}]);

    app.key(crate::access::ADMIN).set_clock(T0 + 30 * DAY).await;
    like!(of_bob.next().await, {"removed_mail": [{"mail_id": id, "cause": "MAIL_CAUSE_RETURNED"}]});
    let mut frame = of_ada.next().await;
    while frame["cause"] == "FRAME_CAUSE_CLOCK" {
        frame = of_ada.next().await;
    }
    like!(frame, {"operations": ["sweep"], "mail": [{"mail_id": id, "kind": "MAIL_KIND_RETURNED"}]});
}

#[tokio::test]
async fn a_returned_letter_outlasts_a_lowered_cap_and_its_items_trail_shows_the_way_back() {
    let app = App::start().await;
    let (guild, bob) = (app.player("guild/"), app.player("bob"));
    let banked = json!({"definition_id": "copper_ring", "count": 1, "container_id": "bank"});
    let ring = guild.must("CreateItem", banked).await["items"][0]["item_id"].take();
    guild.must("AdjustBalance", json!({"currency_id": "gems", "amount": 50})).await;
    let id =
        guild.send("bob", json!({"item_ids": [ring], "currencies": [{"currency_id": "gems", "amount": 50}]})).await;
    says!(app.player("bob/").fails(Code::InvalidArgument, "ReturnMail", id.clone()).await, "character_id is required");
    bob.must("ReturnMail", id.clone()).await;
    app.publish("economy.toml", "cap = 999_999", "cap = 40").await;
    let claimed = guild.must("ClaimMail", json!({"mail_id": id["mail_id"], "container_id": "bank"})).await;
    like!(claimed, {"balances": [{"amount": 50}], "items": [{"container_id": "bank"}]});
    for asker in [&guild, &bob] {
        let trail = asker.pages("ListItemHistory", json!({"item_id": ring}), "transactions").await;
        let step = |it: &Value| {
            format!("{} {}", text(&it["sequences"][0]["account_id"]), text(&it["results"][0]["operation"]))
        };
        assert_eq!(
            Vec::from_iter(list(&trail).iter().map(step)),
            [
                "guild create_item",
                "guild send_mail",
                "bob send_mail",
                "bob return_mail",
                "guild return_mail",
                "guild claim_mail"
            ]
        );
    }
}

#[tokio::test]
async fn a_watcher_hears_of_an_edit_to_what_is_attached() {
    let app = App::start().await;
    let (ada, bob) = (app.player("ada"), app.player("bob"));
    ada.send("bob", json!({"item_ids": [ada.grant("leather_vest", 1).await]})).await;
    let mut watch = bob.watch("WatchInventory", json!({})).await;
    let before = watch.next().await["mail"].take();
    app.publish("items.toml", "armor = 8", "armor = 3").await;
    like!(watch.next().await, {"snapshot": true, "mail": bob.mail().await});
    assert_ne!(bob.mail().await, before);
}
