//! Support grants with a reason, within what the catalog allows each person in a day.

use crate::access::{ADMIN, SUPPORT, guarded};
use crate::support::*;

const COLLEAGUE: &str = "colleague-secret-0123456789";

fn grant(quantities: Value) -> Value {
    json!({"grants": quantities, "reason": "a ticket"})
}

fn items(definition: &str, amount: i64) -> Value {
    json!([{"definition_id": definition, "amount": amount}])
}

#[tokio::test]
async fn each_person_has_one_allowance_a_day_across_players_and_replicas() {
    let app = guarded(&[("keys.colleague.secret", COLLEAGUE), ("keys.colleague.role", "support")]).await;
    let (other, admin) = (app.replica(&crate::access::KEYS).await, app.key(ADMIN));
    let desk = app.key(SUPPORT).player("ada");
    says!(desk.fails(Code::InvalidArgument, "GrantByMail", json!({"grants": gold(1)})).await, "reason is required");

    let attempt = async |number: usize| {
        let replica = if number.is_multiple_of(2) { &app.first } else { &other };
        replica.key(SUPPORT).player(&number.to_string()).call("GrantByMail", grant(gold(1000))).await
    };
    let replies = futures_util::future::join_all((0..12).map(attempt)).await;
    assert_eq!(replies.iter().filter(|reply| reply["allowed"] == true).count(), 5);
    let refusal = desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", grant(gold(1))).await;
    like!(refusal, {"subject_id": "gold", "missing": 1, "retry_at_unix_millis": T0 + 12 * HOUR});
    app.key(COLLEAGUE).player("ada").must("GrantByMail", grant(gold(5000))).await;
    admin.player("ada").must("GrantByMail", json!({"grants": gold(9000)})).await;

    admin.set_clock(T0 + 12 * HOUR).await;
    let retried = json!({"grants": gold(5000), "reason": "a ticket", "request_id": "once"});
    desk.must("GrantByMail", retried.clone()).await;
    like!(desk.must("GrantByMail", retried).await, {"replayed": true});
    let shown = desk.call("GetTransaction", json!({"request_id": "once"})).await;
    like!(shown["transaction"], {"caller": "desk", "sequences": [{"account_id": "ada"}], "other_account_ids": []});
    admin.set_clock(T0).await;
    desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", grant(gold(1))).await;
    app.audit().await.ok();
}

#[tokio::test]
async fn support_grants_only_what_the_allowance_names() {
    let app = guarded(&[]).await;
    let (desk, admin) = (app.key(SUPPORT).player("ada"), app.key(ADMIN).player("ada"));
    desk.must("GrantByMail", grant(items("iron_ore", 30))).await;
    like!(desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", grant(items("oak_wood", 21))).await, {"missing": 1});
    let uses =
        |amount: i64| json!({"granted_uses": [{"action_tag": "ENERGY.life", "amount": amount}], "reason": "lag"});
    for amount in [150, 150, 150, 50] {
        desk.must("GrantByMail", uses(amount)).await;
    }
    app.edit("support.toml", "gems = 100", "iron_ore = 30");
    like!(admin.call("PublishCatalog", json!({"files": app.files()})).await, {"accepted": true, "warnings": []});
    desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", grant(items("iron_ore", 1))).await;
    for beyond in [grant(items("runed_blade", 1)), uses(1), json!({"loot_id": "sunken_king", "reason": "why not"})] {
        desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", beyond).await;
    }

    // Bringing back what was taken counts, and undoing a destruction does not.
    let (first, second) = (admin.grant("iron_sword", 1).await, admin.grant("iron_sword", 1).await);
    admin.must("TakeItems", json!({"definition_id": "iron_sword", "count": 2, "request_id": "quest"})).await;
    let restore =
        |request, item| json!({"original_request_id": request, "item_id": item, "as_grant": true, "reason": "a bug"});
    desk.must("RestoreItem", restore("quest", &first)).await;
    desk.refused("ALLOWANCE_EXCEEDED", "RestoreItem", restore("quest", &second)).await;
    desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", grant(items("iron_sword", 1))).await;
    admin.must("DestroyItem", json!({"item_id": first, "count": 1, "request_id": "slip"})).await;
    desk.must("RestoreItem", restore("slip", &first)).await;

    std::fs::remove_file(app.folder.path().join("support.toml")).unwrap();
    like!(admin.call("PublishCatalog", json!({"files": app.files()})).await, {"accepted": true});
    says!(desk.refused("ALLOWANCE_EXCEEDED", "GrantByMail", grant(gold(1))).await["message"], "has no gold");
    desk.must("GrantByMail", json!({"text": "Words cost nothing", "reason": "a ticket"})).await;
}
