//! Stubs that, like TurboLink's, cannot tell an unset message from one of zeros, and show only an error's code and message.

use prost_reflect::{Kind, MessageDescriptor};

use crate::access::{guarded, token};
use crate::support::*;

/// What such stubs send: every message that can be set is.
fn with_every_message(descriptor: &MessageDescriptor, mut json: Value) -> Value {
    for field in descriptor.fields() {
        let Kind::Message(inner) = field.kind() else { continue };
        let value = &mut json[field.name()];
        if let Value::Array(all) = value {
            all.iter_mut().for_each(|it| *it = with_every_message(&inner, it.take()));
        } else if !field.is_list() && (field.containing_oneof().is_none() || !value.is_null()) {
            *value = with_every_message(&inner, if value.is_null() { json!({}) } else { value.take() });
        }
    }
    json
}

async fn write(player: &Client, rpc: &str, mut request: Value) -> Value {
    request["player"] = crate::support::player("ada");
    player.must(rpc, with_every_message(&method(rpc).input(), request)).await
}

/// Asserts that `piece_kinds` names exactly the pieces that are set, and returns it.
#[track_caller]
fn kinds_of(message: &Value) -> Vec<String> {
    let pieces = message.as_object().unwrap().iter().filter(|(name, value)| value.is_object() && *name != "fees");
    let mut set = Vec::from_iter(pieces.map(|(name, _)| name.to_uppercase()));
    let mut listed = Vec::from_iter(list(&message["piece_kinds"]).iter().map(|it| text(it).replace("PIECE_KIND_", "")));
    set.sort();
    listed.sort();
    assert_eq!(listed, set, "{message}");
    listed
}

#[tokio::test]
async fn items_and_definitions_list_the_pieces_that_they_have() {
    let app = App::start().await;
    let (ada, mut seen) = (app.player("ada"), std::collections::BTreeSet::new());
    for definition in list(&app.pages("ListDefinitions", json!({}), "definitions").await) {
        seen.extend(kinds_of(definition));
        ada.attempt("CreateItem", json!({"definition_id": definition["definition_id"], "count": 1})).await.unwrap();
    }
    ada.must("UseItem", json!({"item_id": ada.grant("health_potion", 1).await})).await;
    let sale = json!({"item_id": ada.grant("iron_sword", 1).await, "count": 1, "vendor_id": "james"});
    ada.must("SellItem", sale).await;
    let sold = ada.pages("ListSoldItems", json!({}), "items").await;
    for item in list(&ada.items().await).iter().chain(list(&sold)) {
        seen.extend(kinds_of(&item["pieces"]));
    }
    let all = DESCRIPTORS.get_enum_by_name("tallykeep.v1.PieceKind").unwrap();
    assert_eq!(seen.len(), all.values().count() - 1, "{seen:?}");
}

#[tokio::test]
async fn a_caller_who_sends_every_piece_gives_only_those_that_it_fills_or_lists() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(100).await;
    write(&ada, "RedeemOffer", json!({"offer_id": "james_apple", "quantity": 1})).await;
    like!(write(&ada, "CreateItem", json!({"definition_id": "apple", "count": 1})).await, {"items": [{"count": 2}]});

    let create = async |definition: &str, pieces: Value| {
        let request = json!({"definition_id": definition, "count": 1, "pieces": pieces});
        write(&ada, "CreateItem", request).await["items"][0]["pieces"].take()
    };
    let new = create("iron_sword", json!({})).await;
    assert!(int(&new["durability"]["current"]) > 0 && !list(&new["equipment"]["rolled_stats"]).is_empty(), "{new}");
    like!(create("iron_sword", json!({"durability": {"current": 7}})).await, {"durability": {"current": 7}, "binding": null});
    like!(create("iron_sword", json!({"piece_kinds": ["PIECE_KIND_DURABILITY"]})).await, {"durability": {"current": 0}});
    like!(create("iron_sword", json!({"binding": {"bound_to": player("ada")}})).await, {"binding": {"bound_to": player("ada")}});
    let gems = json!([{"socket": 1, "definition_id": "ember_ruby"}]);
    like!(create("runed_blade", json!({"sockets": {"gems": gems}})).await, {"sockets": {"gems": gems}});
}

#[tokio::test]
async fn an_errors_reason_is_in_a_trailer_and_on_request_begins_its_message() {
    let app = guarded(&[]).await;
    let ada = app.key(&token(&app, "ada", 600).await).player("ada");
    let unknown = || json!({"action_tag": "Nö"});
    let plain = ada.attempt("GetUsage", unknown()).await.unwrap_err();
    assert_eq!(plain.metadata().get("tallykeep-reason").unwrap(), "NOT_FOUND");

    let asking = ada.header("tallykeep-errors", "reason-first");
    assert_eq!(asking.fails(Code::NotFound, "GetUsage", unknown()).await, format!("NOT_FOUND: {}", plain.message()));
    assert!(
        asking.key("wrong").fails(Code::Unauthenticated, "GetUsage", unknown()).await.starts_with("BAD_CREDENTIALS: ")
    );
    assert_eq!(asking.used(APPLE).await, 0);
    says!(
        ada.header("tallykeep-errors", "yes").fails(Code::InvalidArgument, "GetUsage", unknown()).await,
        "reason-first"
    );

    // On a slow machine the token expires before the stream begins, with the same message.
    let ending = match asking.key(&token(&app, "ada", 2).await).open("WatchUsage", json!({})).await {
        Ok(mut frames) => frames.end().await,
        Err(status) => status,
    };
    assert!(ending.message().starts_with("TOKEN_EXPIRED: "), "{ending}");
}
