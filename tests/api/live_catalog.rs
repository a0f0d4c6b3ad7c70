//! Changing the catalog of a running game.

use crate::support::*;

#[tokio::test]
async fn a_new_maximum_applies_to_the_same_count_on_every_replica() {
    let app = App::with("limits.Runs = { max_uses = 3 }", &[]).await;
    let replicas = [&app.first, &app.replica(&[]).await];
    let all_say = async |used: i64, remaining: i64| {
        for replica in replicas {
            like!(replica.player("ada").usage("Runs").await, {"used_count": used, "remaining": remaining});
        }
    };
    let ada = replicas[1].player("ada");
    ada.consume("Runs", 3).await;
    app.publish("extra.toml", "3", "10").await;
    like!(ada.consume("Runs", 4).await, {"allowed": true});
    all_say(7, 3).await;
    app.publish("extra.toml", "10", "5").await;
    all_say(7, 0).await;
    like!(ada.consume("Runs", 1).await, {"allowed": false});
    app.publish("extra.toml", "5", "10").await;
    all_say(7, 3).await;
}

#[tokio::test]
async fn watchers_on_every_replica_see_a_limit_cut_below_its_count() {
    let app = App::with("limits.Runs = { max_uses = 5 }", &[]).await;
    let other = app.replica(&[]).await;
    app.player("ada").consume("Runs", 4).await;
    let mut watches = [
        app.player("ada").watch("WatchUsage", json!({})).await,
        other.player("ada").watch("WatchUsage", json!({})).await,
    ];
    app.publish("extra.toml", "5", "3").await;
    for watch in &mut watches {
        watch.next().await;
        like!(watch.next().await, {"cause": "FRAME_CAUSE_CATALOG", "usages": [{"used_count": 4, "max_uses": 3, "remaining": 0}]});
    }
}

#[tokio::test]
async fn an_edited_schedule_never_brings_a_reset_forward_but_a_publish_can_reset_everybody() {
    let app = App::with("limits.Runs = { max_uses = 1, reset = \"weekly\" }", &[]).await;
    let ada = app.player("ada");
    let promised = ada.consume("Runs", 1).await["usage"]["next_reset_unix_seconds"].take();
    ada.consume(RAID, 1).await;
    app.publish("extra.toml", "weekly", "1m").await;
    app.set_clock(T0 + DAY).await;
    like!(ada.consume("Runs", 1).await, {"allowed": false, "usage": {"next_reset_unix_seconds": promised}});
    says!(
        app.cli(&["catalog", "publish", app.folder.path().to_str().unwrap(), "--reset", "runs"]).await.ok(),
        "Version 3 is live"
    );
    assert_eq!(app.database.total("select used_count from usages where action_tag = 'runs'").await, 1);
    like!(ada.consume("Runs", 1).await, {"allowed": true});
    app.publish("extra.toml", "1m", "2m").await;
    assert_eq!([ada.used("Runs").await, ada.used(RAID).await], [1, 1]);
}

#[tokio::test]
async fn the_command_line_shows_publishes_lists_and_rolls_back() {
    let app = App::with("# nothing yet", &[]).await;
    let (ada, folder) = (app.player("ada"), app.folder.path().to_str().unwrap());
    app.edit(
        "extra.toml",
        "# nothing yet",
        "items.pumpkin = { usable = { limit = 'Carve' } }\nlimits.Carve = { max_uses = 1 }",
    );
    app.edit("DefaultGame.ini", "MaxUses=10", "MaxUses=12");
    let diff = app.cli(&["catalog", "diff", folder]).await.ok();
    says!(diff, "+ items.pumpkin", format!("~ limits.{APPLE}.max_uses: 10 -> 12"), "Nothing was published");
    like!(ada.usage(APPLE).await, {"max_uses": 10});
    says!(app.cli(&["catalog", "publish", folder, "--reason", "harvest"]).await.ok(), "Version 2 is live");
    let pumpkin = ada.grant("pumpkin", 1).await;
    says!(app.cli(&["catalog", "rollback", "1"]).await.ok(), "Version 3 is live");
    says!(app.cli(&["catalog", "history"]).await.ok(), "harvest", "rollback to version 1");
    like!(ada.usage(APPLE).await, {"max_uses": 10});
    ada.must("UseItem", json!({"item_id": pumpkin})).await;
    let first_files = sample_catalog();
    says!(app.cli(&["catalog", "diff", first_files.to_str().unwrap()]).await.ok(), "No changes from version 3");
    ada.refused("DEFINITION_RETIRED", "CreateItem", json!({"definition_id": "pumpkin", "count": 1})).await;
    says!(app.cli(&["catalog", "rollback", "9"]).await.error(), "unknown catalog version");
}

#[tokio::test]
async fn a_catalog_that_is_wrong_or_would_strand_data_never_goes_live() {
    let app = App::with("items.relic = { name = \"Relic\" }", &[]).await;
    for (file, from, to, cause) in [
        ("limits.toml", "max_uses = 20", "max_usse = 20", "did you mean `max_uses`?"),
        ("extra.toml", "items.relic", "items.other", "item relic cannot be removed"),
        ("items.toml", "bonus = 5", "bonus = 'five'", "cannot change the type of a field"),
        ("DefaultGame.ini", "(MaxUses=10)", "(MaxUses=10,Scope=Account)", "cannot change scope"),
    ] {
        app.edit(file, from, to);
        says!(
            app.cli(&["catalog", "publish", app.folder.path().to_str().unwrap()]).await.error(),
            cause,
            "version 1 stays"
        );
        app.edit(file, to, from);
    }
    like!(app.pages("ListCatalogVersions", json!({}), "versions").await, [{"version": 1}]);
}

#[tokio::test]
async fn a_restart_undoes_no_live_change_unless_its_files_have_changed() {
    let mut app = App::with("limits.Runs = { max_uses = 3 }", &[]).await;
    app.publish("extra.toml", "3", "4").await;
    app.edit("extra.toml", "4", "3");
    app.first.restart().await;
    like!(app.player("ada").usage("Runs").await, {"max_uses": 4});
    app.edit("extra.toml", "3", "5");
    app.first.restart().await;
    like!(app.player("ada").usage("Runs").await, {"max_uses": 5});
}

#[tokio::test]
async fn check_prints_what_it_understood_or_every_error_with_its_line() {
    let understood = run(&["catalog", "check", sample_catalog().to_str().unwrap()], &[]).await.ok();
    says!(
        understood,
        APPLE,
        "every 30 minutes",
        "weekly on monday",
        "iron_sword",
        "refills 5 every 10m",
        "OK: 15 limits"
    );
    let folder = open_folder();
    let wrong = "[items.a]\nstackable = { max = 5 }\ndurability = { max = 5 }\n[items.b]\nenhance.levels = [{ chance = 1.5 }]\n\
                 [items.c]\nequipment = { gear_slot = \"ring\", pool = [] }\n[offers.d]\ncost = { gould = 1 }\n";
    std::fs::write(folder.path().join("wrong.toml"), wrong).unwrap();
    let errors = run(&["catalog", "check", sample_catalog().to_str().unwrap(), folder.path().to_str().unwrap()], &[])
        .await
        .error();
    says!(
        errors,
        "wrong.toml:2: error",
        "wrong.toml:5: error",
        "wrong.toml:7: error",
        "wrong.toml:9: error",
        "did you mean `gold`?"
    );
}

#[tokio::test]
async fn either_reset_mends_a_count_that_a_wrong_clock_put_in_the_future() {
    let app = App::start().await;
    let ada = app.player("ada");
    app.set_clock(T0 + 1000 * DAY).await;
    for tag in [APPLE, COLOSSEUM] {
        ada.consume(tag, 1).await;
    }
    app.set_clock(T0).await;
    ada.must("ResetUsage", json!({"action_tag": APPLE})).await;
    app.cli(&["catalog", "publish", app.folder.path().to_str().unwrap(), "--reset", COLOSSEUM]).await.ok();
    for tag in [APPLE, COLOSSEUM] {
        like!(ada.consume(tag, 1).await["usage"], {"used_count": 1, "next_reset_unix_seconds": (T0 + 12 * HOUR) / SECOND});
    }
}

#[tokio::test]
async fn a_container_cut_below_its_contents_can_be_tidied_but_takes_no_more() {
    let app = App::with("containers.pouch = { capacity = 9 }", &[]).await;
    let ada = app.player("ada");
    let put = |item: &str, slot: i32| json!({"item_id": item, "container_id": "pouch", "slot": slot});
    let (kept, other) = (ada.grant("copper_ring", 1).await, ada.grant("copper_ring", 1).await);
    ada.must("MoveItem", put(&kept, 9)).await;
    app.publish("extra.toml", "9", "1").await;
    ada.refused("CONTAINER_FULL", "MoveItem", put(&other, 1)).await;
    ada.must("MoveItem", put(&kept, 1)).await;
}

#[tokio::test]
async fn an_item_cut_down_to_retired_keeps_its_pieces() {
    let app = App::with("items.flute = { usable = {} }", &[]).await;
    let (ada, flute) = (app.player("ada"), app.player("ada").grant("flute", 1).await);
    app.publish("extra.toml", "usable = {}", "retired = true").await;
    ada.must("UseItem", json!({"item_id": flute})).await;
    ada.refused("DEFINITION_RETIRED", "CreateItem", json!({"definition_id": "flute", "count": 1})).await;
}

#[tokio::test]
async fn what_a_rollback_kept_cannot_clash_with_a_later_catalog() {
    let app = App::with("# nothing yet", &[]).await;
    app.publish("extra.toml", "# nothing yet", "currencies.token = {}").await;
    like!(app.call("RollbackCatalog", json!({"version": 1})).await, {"accepted": true});
    app.edit("extra.toml", "currencies.token", "items.token");
    let reply = app.call("PublishCatalog", json!({"files": app.files()})).await;
    says!(reply["errors"], "token cannot be both an item and a currency");
}
