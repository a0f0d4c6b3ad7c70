//! Stopping an exploit: freezing one account, and switching something off for everybody.

use crate::support::*;

fn pay(recipient: &str) -> Value {
    json!({"currency_id": "gold", "amount": 1, "recipient": player(recipient)})
}

fn give(item: &str, recipient: &str) -> Value {
    json!({"item_id": item, "count": 1, "recipient": player(recipient)})
}

#[tokio::test]
async fn a_frozen_account_plays_and_nothing_leaves_it() {
    let app = App::start().await;
    let (mule, bob) = (app.player("mule"), app.player("bob"));
    mule.earn(100).await;
    bob.earn(100).await;
    let arrows = mule.grant("arrow", 10).await;
    let earlier = mule.send("bob", json!({"currencies": gold(50)})).await;
    let for_sale = bob.send("mule", json!({"currencies": gold(1), "price": gold(40)})).await;
    let gift = bob.send("mule", json!({"currencies": gold(1)})).await;
    app.player("mule/").must("FreezeAccount", json!({"reason": "duplicated gold"})).await;
    mule.refused("NOTHING_TO_DO", "FreezeAccount", json!({})).await;
    app.player("mule/alt").must("DeleteCharacter", json!({})).await;
    says!(app.cli(&["inspect", "mule"]).await.ok(), "is frozen", "duplicated gold");

    let leaks = [
        (&mule, "TransferCurrency", pay("bob")),
        (&mule, "TransferItem", give(&arrows, "bob")),
        (&mule, "SendMail", json!({"recipient": player("bob"), "currencies": gold(1)})),
        (&mule, "ClaimMail", for_sale),
        (&bob, "ClaimMail", earlier),
    ];
    for (who, rpc, body) in leaks.clone() {
        like!(who.refused("ACCOUNT_FROZEN", rpc, body).await, {"player": {"account_id": "mule"}});
    }
    mule.must("RedeemOffer", json!({"offer_id": "james_apple", "quantity": 1})).await;
    mule.must("TransferCurrency", pay("mule/alt")).await;
    mule.must("ClaimMail", gift).await;
    mule.send("bob", json!({"text": "Help"})).await;
    bob.must("TransferCurrency", pay("mule")).await;

    mule.must("UnfreezeAccount", json!({})).await;
    like!(app.export("mule").await, {"frozen": false});
    for (who, rpc, body) in leaks {
        who.must(rpc, body).await;
    }
    app.audit().await.ok();
}

#[tokio::test]
async fn one_publish_switches_each_off_on_every_replica_and_leaves_the_others() {
    let app = App::start().await;
    let other = app.replica(&[]).await;
    let (ada, bob) = (other.player("ada"), other.player("bob"));
    ada.earn(100).await;
    let arrows = ada.grant("arrow", 10).await;
    let waiting = ada.send("bob", json!({"currencies": gold(1)})).await;
    let uses = [
        ("trading", &ada, "TransferCurrency", pay("bob")),
        ("trading", &ada, "TransferItem", give(&arrows, "bob")),
        ("mail", &ada, "SendMail", json!({"recipient": player("bob")})),
        ("mail", &bob, "ClaimMail", waiting),
        ("selling", &ada, "SellItem", json!({"item_id": arrows, "count": 1, "vendor_id": "james"})),
    ];
    for switch in ["trading", "mail", "selling"] {
        let (on, off) = (format!("{switch} = true"), format!("{switch} = false"));
        app.edit("support.toml", &on, &off);
        let published = app.call("PublishCatalog", json!({"files": app.files()})).await;
        says!(published["changes"], switch, "true", "false");
        for (needed, who, rpc, mut body) in uses.clone() {
            body["validate_only"] = (needed != switch).into();
            if needed == switch {
                like!(who.refused("SWITCHED_OFF", rpc, body).await, {"subject_id": switch});
            } else {
                who.must(rpc, body).await;
            }
        }
        // The studio can still make amends, and a player still move their own things.
        let amends = bob.must("GrantByMail", json!({"grants": gold(1)})).await;
        bob.must("ClaimMail", json!({"mail_id": amends["mail_id"]})).await;
        ada.must("TransferCurrency", pay("ada/alt")).await;
        app.edit("support.toml", &off, &on);
    }
}

#[tokio::test]
async fn erasing_a_frozen_account_lets_none_of_its_letters_out() {
    let app = App::start().await;
    let (cheat, mule) = (app.player("cheat"), app.player("mule"));
    let ring = cheat.grant("copper_ring", 1).await;
    let letter = cheat.send("mule", json!({"item_ids": [ring]})).await;
    cheat.must("FreezeAccount", json!({})).await;
    app.must("EraseAccount", json!({"account_id": "cheat"})).await;
    mule.refused("MAIL_NOT_HELD", "ClaimMail", letter).await;
    let trail = mule.call("ListItemHistory", json!({"item_id": ring})).await;
    like!(trail["transactions"], [{}, {"results": [{"mail_movements": [{"delta": -1, "cause": "MAIL_CAUSE_DESTROYED"}]}]}]);
    app.audit().await.ok();
}
