//! `CreateItem` with given pieces, and labels within an `Execute`.

use crate::support::*;

fn create(definition: &str, pieces: Value) -> Value {
    json!({"definition_id": definition, "count": 1, "pieces": pieces})
}

fn rolls(stat: &str, value: i64) -> Value {
    json!({"rolled_stats": [{"stat_id": stat, "value": value}]})
}

/// An `Execute` of Ada's operations.
fn execute(operations: &[(&str, Value)]) -> Value {
    let of_ada = |(name, fields): &(&str, Value)| {
        let mut fields = fields.clone();
        fields["player"] = player("ada");
        json!({*name: fields})
    };
    json!({"operations": Value::from_iter(operations.iter().map(of_ada))})
}

fn labelled(definition: &str, count: i64, label: &str) -> (&'static str, Value) {
    ("create_item", json!({"definition_id": definition, "count": count, "label": label}))
}

#[tokio::test]
async fn given_pieces_replace_those_that_would_be_made_and_the_rest_are_made() {
    let app = App::start().await;
    let ada = app.player("ada");
    let pieces = json!({"equipment": rolls("sturdiness", 45), "durability": {"current": 101}, "binding": {"bound_to": player("ada/")}});
    like!(ada.must("CreateItem", create("ranger_bow", pieces)).await["items"][0]["pieces"], {
        "equipment": rolls("sturdiness", 45), "durability": {"current": 101, "max": 105}, "binding": {"bound_to": player("ada/")},
    });
    let sword = ada.must("CreateItem", create("iron_sword", json!({"enhance": {"level": 4, "failures": 2}}))).await;
    let shown = &sword["items"][0]["pieces"];
    like!(shown, {"enhance": {"level": 4, "failures": 2}, "durability": {"current": 100}, "equipment": {"rolled_stats": [{}, {}]}});
    assert_eq!(&ada.must("CreateItem", create("iron_sword", shown.clone())).await["items"][0]["pieces"], shown);

    // What an item only shows of its definition does not keep its copy from stacking.
    let arrows = ada.grant("fire_arrow", 5).await;
    let copy = create("fire_arrow", ada.item(&arrows).await["pieces"].take());
    like!(ada.must("CreateItem", copy).await["items"], [{"item_id": arrows, "count": 6}]);
    app.audit().await.ok();
}

#[tokio::test]
async fn pieces_that_do_not_fit_are_an_error_that_names_them() {
    let app = App::start().await;
    let ada = app.player("ada");
    let engraving = |field: Value| json!({"custom": [{"piece_id": "engraving", "fields": [field]}]});
    for (definition, pieces, cause) in [
        ("arrow", json!({"durability": {"current": 1}}), "pieces.durability is given, and the definition has no"),
        ("arrow", json!({"equipment": {}}), "pieces.equipment is given"),
        ("fire_arrow", json!({"equipment": rolls("attack", 1)}), "an item that stacks"),
        ("copper_ring", json!({"enhance": {}}), "pieces.enhance is given"),
        ("iron_sword", json!({"enhance": {"level": 5}}), "the highest is 4"),
        ("iron_sword", json!({"enhance": {"level": -1}}), "must not be negative"),
        ("iron_sword", json!({"durability": {"current": 101}}), "the item's maximum is 100"),
        ("ranger_bow", json!({"durability": {"current": 70}}), "needs the rolled stats too"),
        (
            "iron_sword",
            json!({"equipment": {"rolled_stats": [{"stat_id": "crit_chance", "decimals": 1}]}}),
            "gives it 2",
        ),
        ("iron_sword", json!({"sold_to_vendor": {"vendor_id": "james"}}), "no buyback terms"),
        ("iron_sword", json!({"binding": {"bound_to": player("bob")}}), "must name the player"),
        ("iron_sword", json!({"binding": {"bound_to": player("ada/mage")}}), "must name the player"),
        ("iron_sword", json!({"expiring": {"expires_unix_millis": T0}}), "must be in the future"),
        ("iron_sword", engraving(json!({"name": "text", "integer": 1})), "declared as text"),
        ("iron_sword", engraving(json!({"name": "txt", "text": ""})), "declares only"),
    ] {
        says!(ada.fails(Code::InvalidArgument, "CreateItem", create(definition, pieces)).await, cause);
    }
    says!(
        ada.fails(Code::NotFound, "CreateItem", create("iron_sword", json!({"equipment": rolls("luck", 1)}))).await,
        "luck"
    );
    like!(ada.items().await, []);
}

#[tokio::test]
async fn a_label_names_one_new_stack_in_a_write_its_preview_and_its_replay() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.grant("arrow", 10).await;
    let mut request = execute(&[
        labelled("iron_sword", 1, "sword"),
        labelled("arrow", 5, "gift"),
        ("equip_item", json!({"item_id": "$sword"})),
        ("transfer_item", json!({"item_id": "$gift", "count": 5, "recipient": player("bob")})),
    ]);
    request["validate_only"] = true.into();
    like!(app.must("Execute", request.clone()).await["results"][2]["items"], [{"item_id": "", "container_id": "equipment"}]);
    (request["validate_only"], request["request_id"]) = (false.into(), "kit".into());
    let first = app.must("Execute", request.clone()).await;
    like!(app.must("Execute", request).await, {"replayed": true, "results": first["results"]});
    like!(ada.items().await, [{"count": 10}, {"container_id": "equipment", "item_id": first["results"][0]["items"][0]["item_id"]}]);
    like!(app.player("bob").items().await, [{"count": 5, "item_id": first["results"][1]["items"][0]["item_id"]}]);
}

#[tokio::test]
async fn a_label_that_cannot_name_exactly_one_stack_is_an_error() {
    let app = App::with("items.relic = { retired = true }", &[]).await;
    let destroy = ("destroy_item", json!({"item_id": "$a", "count": 1}));
    let partial =
        ("create_item", json!({"definition_id": "arrow", "count": 1, "label": "a", "when_full": "WHEN_FULL_PARTIAL"}));
    for (operations, cause) in [
        (vec![destroy.clone(), labelled("arrow", 1, "a")], "no earlier create_item"),
        (vec![labelled("arrow", 1, "a"), labelled("arrow", 1, "a")], "a second time"),
        (vec![labelled("iron_sword", 2, "a")], "names one stack"),
        (vec![labelled("arrow", 1, "$a")], "a $ too many"),
        (vec![partial], "WHEN_FULL_PARTIAL"),
    ] {
        says!(app.fails(Code::InvalidArgument, "Execute", execute(&operations)).await, cause);
    }
    app.refused("DEFINITION_RETIRED", "Execute", execute(&[labelled("relic", 1, "a"), destroy])).await;
}

/// Otherwise "create, wear 70, equip" would keep only the bows that rolled well.
#[tokio::test]
async fn nothing_that_follows_a_roll_may_name_an_item_that_the_request_rolled() {
    let app = App::start().await;
    let wear = ("wear_items", json!({"wear": [{"item_id": "$bow", "amount": 70}]}));
    for follower in [wear.clone(), ("repair_item", json!({"item_id": "$bow"}))] {
        let request = execute(&[labelled("ranger_bow", 1, "bow"), follower]);
        says!(app.fails(Code::InvalidArgument, "Execute", request).await, "whose stats this request rolls");
    }
    let mut given = labelled("ranger_bow", 1, "bow");
    given.1["pieces"] = json!({"equipment": rolls("sturdiness", 15)});
    let reply = app.must("Execute", execute(&[given, wear])).await;
    like!(reply["results"][1]["items"][0]["pieces"]["durability"], {"current": 5, "max": 75});
}

#[tokio::test]
async fn nor_may_it_name_an_imported_item_whose_id_was_foreseen() {
    // With the clock frozen, the same import makes the same id on another server.
    let (rehearsal, app) = (App::start().await, App::start().await);
    let import =
        json!({"import_id": "old", "items": [{"character_id": "main", "definition_id": "ranger_bow", "count": 1}]});
    let foreseen = rehearsal.player("ada").must("ImportAccount", import.clone()).await["first_item_id"].take();
    let wear = ("wear_items", json!({"wear": [{"item_id": foreseen, "amount": 70}]}));
    let request = execute(&[("import_account", import), wear]);
    says!(app.fails(Code::InvalidArgument, "Execute", request).await, "whose stats this request rolls");
}
