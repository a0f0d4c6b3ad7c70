//! Moving from the first release: it keeps working beside this one until the upgrade is finished.

use crate::database::refusal;
use crate::manual::page;
use crate::support::*;

/// The files with which the first release made `format-1.sql`.
const FIRST_FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.catalog");

pub async fn used_by_the_first_release() -> Database {
    let database = Database::create().await;
    database.execute(&page("tests/fixtures/format-1.sql")).await;
    database
}

/// What the first release does at a start, and what it reads in every load.
pub async fn first_release_can(database: &Database) -> [bool; 2] {
    let mut migrator = sqlx::migrate!();
    migrator.migrations = migrator.migrations[..1].to_vec().into();
    let mut connection = database.connect().await;
    let starts = migrator.set_ignore_missing(true).run(&mut connection).await.is_ok();
    let load = "select clock_frozen_millis, clock_offset_millis, catalog_id from service where only_row";
    [starts, sqlx::raw_sql(load).execute(&mut connection).await.is_ok()]
}

#[tokio::test]
async fn what_the_first_release_would_get_wrong_waits_for_the_finish_which_locks_it_out() {
    let database = used_by_the_first_release().await;
    run(&["audit", "--database-url", &database.url], &[]).await.ok();
    let (replica, mut other) = (Replica::serve(&database.url, &[]).await, Replica::serve(&database.url, &[]).await);
    assert_eq!(first_release_can(&database).await, [true, true]);
    says!(replica.cli(&["upgrade", "status"]).await.ok(), "not finished");
    for request in [json!({"version": 1, "request_id": "back"}), json!({"version": 1, "expected_version": 3})] {
        says!(replica.fails(Code::FailedPrecondition, "RollbackCatalog", request).await, "tallykeep upgrade finish");
    }
    says!(replica.cli(&["catalog", "pull", "unused"]).await.error(), "the first release, which kept no files");
    says!(replica.cli(&["catalog", "publish", FIRST_FILES]).await.ok(), "a publish has no request id");

    let backup = database.execute("begin; select from service").await;
    replica.fails_for(Code::Unavailable, "UPGRADE_BLOCKED", "FinishUpgrade", json!({})).await;
    drop(backup);
    says!(replica.cli(&["upgrade", "finish"]).await.ok(), "can no longer use");
    assert_eq!(first_release_can(&database).await, [false, false]);
    like!(other.call("RollbackCatalog", json!({"version": 1, "request_id": "back"})).await, {"accepted": true});
    other.restart().await;
    says!(other.cli(&["upgrade", "finish"]).await.ok(), "already");
    like!(other.player("ada").consume(MARKET, 1).await, {"allowed": true});
}

#[tokio::test]
async fn a_new_database_starts_finished_and_a_later_release_can_lock_this_one_out() {
    let app = App::start().await;
    like!(app.call("GetUpgradeStatus", json!({})).await, {"finished": true});
    assert_eq!(first_release_can(&app.database).await, [false, false]);
    app.database.execute("update service set finished_release = finished_release + 1").await;
    app.player("ada").fails(Code::Unavailable, "ClaimCharacter", json!({})).await;
    let settings = [("database_url", &*app.database.url), ("listen", "127.0.0.1:0")];
    says!(run(&["serve"], &settings).await.error(), "run a newer build");
}

#[tokio::test]
async fn files_that_the_first_release_started_with_are_not_published_again() {
    let database = used_by_the_first_release().await;
    let old_digests = "select count(*) from catalogs where files_digest is not null";
    let replica = Replica::serve(&database.url, &[]).await;
    like!(replica.call("RollbackCatalog", json!({"version": 2})).await, {"version": 4});
    Replica::serve(&database.url, &[("catalog", FIRST_FILES)]).await;
    assert_eq!(database.number("select max(version) from catalogs").await, 4);

    // Newer files are published, and leave the digest by which a first release that restarts knows its own.
    let folder = open_folder();
    std::fs::write(folder.path().join("new.toml"), "limits.New.max_uses = 1").unwrap();
    Replica::serve(&database.url, &[("catalog", &format!("{FIRST_FILES},{}", folder.path().display()))]).await;
    assert_eq!(
        [database.number("select max(version) from catalogs").await, database.number(old_digests).await],
        [5, 1]
    );
}

#[tokio::test]
async fn a_version_of_the_first_release_gets_its_files_from_a_replica_that_starts_with_them() {
    let database = used_by_the_first_release().await;
    let replica = Replica::serve(&database.url, &[("catalog", FIRST_FILES)]).await;
    let folder = open_folder();
    says!(replica.cli(&["catalog", "pull", folder.path().to_str().unwrap()]).await.ok(), "of version 3");
}

#[tokio::test]
async fn an_erasure_leaves_nothing_for_later_while_the_first_release_may_return() {
    let database = used_by_the_first_release().await;
    let replica = Replica::serve(&database.url, &[]).await;
    replica.player("leaver").earn(1).await;
    heavy::lengthen_journal(&database, "leaver", 9000).await;
    replica.must("EraseAccount", json!({"account_id": "leaver"})).await;
    assert_eq!(database.number("select count(*) from journal where account_id = 'leaver'").await, 1);
}

#[tokio::test]
async fn a_migration_gives_way_to_a_lock_and_is_tried_again() {
    let database = used_by_the_first_release().await;
    let holder = database.execute("begin; lock table service in access share mode").await;
    says!(refusal(&database.url, &[("database_wait", "0s")]).await, "holds a lock on its tables");
    assert_eq!(first_release_can(&database).await, [true, true]);

    let is_waiting = async || database.sessions("wait_event_type = 'Lock'").await > 0;
    let (replica, ()) = tokio::join!(Replica::serve(&database.url, &[]), async {
        until("the migration waits", is_waiting).await;
        until("it has given way", async || !is_waiting().await).await;
        drop(holder);
    });
    replica.player("ada").earn(1).await;
}

#[tokio::test]
async fn dev_finishes_the_upgrade_by_itself() {
    let folder = open_folder();
    let cluster = Cluster::start_in(folder, &[]);
    cluster.database().execute(&page("tests/fixtures/format-1.sql")).await;
    let folder = cluster.stop();
    let arguments = ["dev", "--listen", "127.0.0.1:0", "--data-dir", folder.path().to_str().unwrap()];
    let mut dev = Replica::start(command(&arguments, &[])).await;
    like!(dev.call("GetUpgradeStatus", json!({})).await, {"finished": true});
    dev.stop().await;
}

#[tokio::test]
async fn new_fields_and_catalog_keys_wait_for_the_finish() {
    let database = used_by_the_first_release().await;
    // The sample uses new keys. Finishing takes a running replica, so this one starts all the same.
    let files = format!("{},{FIRST_FILES}/extra.toml", sample_catalog().display());
    let replica = Replica::serve(&database.url, &[("catalog", &files)]).await;
    says!(replica.log(), "the live catalog stays", "upgrade finish");
    let ada = replica.player("newcomer");
    let (sword, arrow) = (ada.grant("iron_sword", 1).await, ada.grant("arrow", 1).await);
    let shared = json!({"shared_account_ids": ["guild"]});
    ada.fails_for(Code::FailedPrecondition, "UPGRADE_NOT_FINISHED", "CreatePlayerToken", shared).await;
    let writes = [
        ("CreateItem", json!({"definition_id": "arrow", "count": 1, "label": "a"})),
        ("CreateItem", json!({"definition_id": "iron_sword", "count": 1, "pieces": {"enhance": {"level": 1}}})),
        ("EquipItem", json!({"item_id": sword, "character_attributes": [{"name": "level", "value": 1}]})),
        ("ImportAccount", json!({"import_id": "old"})),
        ("AdjustBalance", json!({"currency_id": "gold", "amount": 100, "up_to_cap": true})),
        ("AdjustBalance", json!({"currency_id": "gold", "amount": 1, "action_tag": MARKET})),
        ("SendMail", json!({"recipient": player("bob")})),
        ("GrantByMail", json!({})),
        ("Broadcast", json!({})),
        ("FreezeAccount", json!({"player": player("mule")})),
        ("GrantUses", json!({"action_tag": MARKET, "amount": 1})),
        ("Require", json!({"item_ids": [sword]})),
        ("EnhanceItem", json!({"item_id": sword, "payment": {"container_ids": ["bank"]}})),
        ("TransferItem", json!({"item_id": arrow, "count": 1, "recipient": player("bob"), "top_up": true})),
        (
            "Execute",
            json!({"operations": [{"claim_character": {"player": player("bob")}}], "optional_groups": [{"count": 1}]}),
        ),
    ];
    let (gem, overflow) = (json!({"item_id": sword, "gem_item_id": arrow}), json!("WHEN_FULL_OVERFLOW"));
    let of_a_newer_catalog = [
        ("DrawLoot", json!({"loot_id": "sunken_king", "times": 1})),
        ("ClaimMail", json!({"mail_id": sword})),
        ("ReversePurchase", json!({"original_request_id": "none"})),
        ("RestoreCharacter", json!({"original_request_id": "none"})),
        ("RestoreItem", json!({"original_request_id": "none", "item_id": sword, "as_grant": true})),
        ("SocketGem", gem.clone()),
        ("UnsocketGem", gem),
        ("EnhanceItem", json!({"item_id": sword, "protect": true})),
        ("UseItem", json!({"item_id": arrow, "when_full": overflow})),
    ];
    for (rpc, write) in writes.clone().into_iter().chain(of_a_newer_catalog) {
        ada.fails_for(Code::FailedPrecondition, "UPGRADE_NOT_FINISHED", rpc, write).await;
    }
    let folder = open_folder();
    let file = folder.path().join("new.toml");
    let publish = async |toml: &str| {
        std::fs::write(&file, toml).unwrap();
        replica.cli(&["catalog", "diff", FIRST_FILES, file.to_str().unwrap()]).await
    };
    let novelties = [
        "items.new.tags = ['a']",
        "items.new.requires.level = 1",
        "items.new.equipment = { gear_slot = 'ring', blocks = ['ring'] }",
        "items.new = { equipment.gear_slot = 'ring', stackable.max = 2 }",
        "pieces.new.fields.weight = 0.5",
        "pieces.new.fields.places = []",
        "items.new.usable.grants.gold = 1",
        "items.new.expiring.at = 2030-01-01T00:00:00Z",
        "items.new.fees.reforge.'gold|gems' = 1",
        "items.new.enhance.levels = [{ cost.'gold|gems' = 1 }]",
        "limits.new = { max_uses = 1, carry_over = 1 }",
        "limits.new = { max_uses = 1, overfill = 1 }",
        "limits.new = { max_uses = 1, refill = { amount = 1, every = '1m' } }",
        "limits.new = { max_uses = 1, closes = 2030-01-01T00:00:00Z }",
        "offers.new.opens = 2030-01-01T00:00:00Z",
        "offers.new.requires.gold = 1",
        "offers.new.pay_from = ['bank']",
        "offers.new.cost.'gold|gems' = 1",
        "offers.new.cost.Weekly = 1",
        "offers.new.grants.Weekly = 1",
        "items.new.sockets.kinds = ['red']",
        "items.new.gem = {}",
        "items.new.fees.unsocket = {}",
        "items.new.enhance.levels = [{ chance_per_failure = 0.1 }]",
        "items.new.enhance.levels = [{ boosters.gold.chance = 0.1 }]",
        "items.new.enhance.levels = [{ on_failure = 'drop', protection = {} }]",
        "loot.'a.new.table'.always.gold = 1",
        "pity.'a.new.counter' = {}",
    ];
    for toml in novelties {
        says!(publish(toml).await.error(), ".new.", "tallykeep upgrade finish");
    }
    let settings = ["mail.capacity = 5", "switches.trading = false", "support.daily_allowance.gold = 1"];
    for toml in settings {
        says!(publish(toml).await.error(), "tallykeep upgrade finish");
    }
    publish("templates.t.stackable.max = 2\nitems.new.like = 't'").await.ok();

    replica.call("FinishUpgrade", json!({})).await;
    for (rpc, write) in writes {
        ada.must(rpc, write).await;
    }
    for toml in novelties.into_iter().chain(settings) {
        publish(toml).await.ok();
    }
}

#[tokio::test]
async fn the_first_releases_accounts_have_always_existed_and_its_deletions_can_be_undone() {
    let database = used_by_the_first_release().await;
    let replica = Replica::serve(&database.url, &[]).await;
    replica.call("FinishUpgrade", json!({})).await;
    replica.player("bob").earn(1).await;
    replica.must("Broadcast", json!({"existed_by_unix_millis": 1})).await;
    like!(replica.player("bob").mail().await, [{"kind": "MAIL_KIND_BROADCAST"}]);

    let history = replica.export("ada").await["transactions"].take();
    let deletion = list(&history).iter().find(|it| it["results"][0]["operation"] == "delete_character").unwrap();
    let restore =
        json!({"player": player("ada/alt"), "original_request_id": deletion["request_id"], "request_id": "back"});
    replica.must("RestoreCharacter", restore).await;
    let restored = replica.player("ada").call("GetTransaction", json!({"request_id": "back"})).await;
    like!(restored["transaction"]["results"][0]["movements"][0], {"definition_id": "apple", "delta": 99});
    run(&["audit", "--database-url", &database.url], &[]).await.ok();
}

#[tokio::test]
async fn the_economy_waits_for_the_finish_and_starts_from_what_the_first_release_left() {
    let database = used_by_the_first_release().await;
    let replica = Replica::serve(&database.url, &[]).await;
    let bob = replica.player("bob");
    bob.earn(7).await;
    for rpc in ["WatchFeed", "ListSupply", "ListFlows", "ListLimitUses", "ListAccounts", "ListStaffActions"] {
        replica.fails_for(Code::FailedPrecondition, "UPGRADE_NOT_FINISHED", rpc, json!({})).await;
    }
    let held = "select sum(value)::bigint from tallies where kind = 'balance' and name = 'gold'";
    let opening = database.number(held).await;

    // An account that stays locked keeps the opening waiting, while writes to others go on and are counted.
    let lock = database.execute("begin; select from accounts where account_id = 'ada' for update").await;
    replica.cli(&["upgrade", "finish", "--reason", "all replicas are new"]).await.ok();
    bob.earn(100).await;
    replica.fails_for(Code::Unavailable, "ECONOMY_OPENING", "ListSupply", json!({})).await;
    says!(run(&["audit", "--database-url", &database.url], &[]).await.ok(), "not checked: the supply");
    like!(replica.feed("").await.entries.into_iter().collect::<Value>(), [{"account_id": "bob"}]);
    drop(lock);

    database.counted().await;
    like!(replica.call("ListSupply", json!({"currency_id": "gold"})).await,
        {"supplies": [{"opening": opening, "sources": 100, "sinks": 0, "amount": opening + 100}]});
    let holders = replica.call("ListTopHolders", json!({"currency_id": "gold"})).await;
    assert_eq!(list(&holders["holders"]).iter().map(|it| int(&it["amount"])).sum::<i64>(), opening + 100);
    like!(replica.call("ListCharacters", json!({"account_id": "ada"})).await,
        {"characters": [{"character_id": "alt", "holds_anything": false}, {"character_id": "main", "created_unix_millis": 0}]});
    like!(replica.call("ListStaffActions", json!({})).await, {"actions": [{"operations": ["finish_upgrade"], "reason": "all replicas are new"}]});
    replica.must("EraseAccount", json!({"account_id": "ada"})).await;
    let audited = run(&["audit", "--database-url", &database.url], &[]).await.ok();
    assert!(!audited.contains("not checked"), "{audited}");
}
