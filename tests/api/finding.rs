//! Finding accounts, and listing their characters.

use crate::access::{ADMIN, SUPPORT, guarded};
use crate::support::*;

#[tokio::test]
async fn accounts_are_found_by_their_own_ids_or_their_characters() {
    let app = guarded(&[]).await;
    let admin = app.key(ADMIN);
    for name in ["ada/mage", "ada/adept", "adam/", "bob/ada", "bo%/x", "Ada/x", "æsir/x", "leaver/adder"] {
        admin.player(name).must("AdjustBalance", json!({"currency_id": "gems", "amount": 1})).await;
    }
    admin.must("EraseAccount", json!({"account_id": "leaver"})).await;
    admin
        .player("adrift")
        .refused("INSUFFICIENT_BALANCE", "AdjustBalance", json!({"currency_id": "gold", "amount": -1}))
        .await;
    admin.player("bob/").must("FreezeAccount", json!({})).await;
    // This makes an account that counts the allowance.
    app.key(SUPPORT).player("adam/").must("GrantByMail", json!({"grants": gold(1), "reason": "sorry"})).await;

    for (prefix, expected) in [
        ("", "Ada/ ada/ adam/ bo%/ bob/ æsir/"),
        ("ad", "ada/ bob/ada adam/ ada/adept"),
        ("ada", "ada/ bob/ada adam/"),
        ("bo%", "bo%/"),
        ("x", "Ada/x bo%/x æsir/x"),
        ("æ", "æsir/"),
        ("_", ""),
    ] {
        for page_size in [1, 2, 100] {
            let found =
                admin.pages("ListAccounts", json!({"prefix": prefix, "page_size": page_size}), "accounts").await;
            let names =
                list(&found).iter().map(|it| format!("{}/{}", text(&it["account_id"]), text(&it["character_id"])));
            assert_eq!(Vec::from_iter(names).join(" "), expected, "{prefix:?}");
        }
    }
    like!(admin.call("ListAccounts", json!({"prefix": "bo"})).await,
        {"accounts": [{"frozen": false}, {"account_id": "bob", "frozen": true, "sequence": 2, "created_unix_millis": T0}]});
    assert!(admin.feed("").await.places().iter().all(|place| !place.contains("desk")));
}

#[tokio::test]
async fn a_character_is_listed_from_its_first_write_and_stays_when_it_is_deleted() {
    let app = App::start().await;
    app.player("ada/ranger").consume(APPLE, 1).await;
    app.player("ada/old").grant("arrow", 1).await;
    app.player("ada/never").consume(APPLE, 99).await;
    app.set_clock(T0 + MINUTE).await;
    app.player("ada/ranger").earn(5).await;
    let gift = json!({"currency_id": "gold", "amount": 5, "recipient": player("ada/mage")});
    app.player("ada/ranger").must("TransferCurrency", gift).await;
    app.player("ada/old").must("DeleteCharacter", json!({})).await;
    like!(app.pages("ListCharacters", json!({"account_id": "ada", "page_size": 2}), "characters").await, [
        {"character_id": "mage", "holds_anything": true, "created_unix_millis": T0 + MINUTE},
        {"character_id": "old", "holds_anything": false},
        {"character_id": "ranger", "holds_anything": true, "created_unix_millis": T0}
    ]);
    like!(app.call("ListCharacters", json!({"account_id": "nobody"})).await, {"characters": []});
}
