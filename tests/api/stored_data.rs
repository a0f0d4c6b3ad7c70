//! What a release stored opens, whole, in every later one.
//!
//! `tests/fixtures` has a database from each released format, with the replies that it gave. Those
//! files never change. `CONTRIBUTING.md` says how to add one.

use std::collections::BTreeSet;
use std::fs;

use crate::every_write::{EXTRA, play_every_write};
use crate::support::*;

const ACCOUNTS: [&str; 3] = ["ada", "bob", "gone"];

/// All that can be read of the stored data.
async fn reading(replica: &Client) -> Value {
    json!({
        "accounts": futures_util::future::join_all(ACCOUNTS.map(|account| replica.export(account))).await,
        "definitions": replica.pages("ListDefinitions", json!({}), "definitions").await,
        "offers": replica.player("bob").pages("ListOffers", json!({}), "offers").await,
        "catalogs": replica.pages("ListCatalogVersions", json!({}), "versions").await,
    })
}

/// The same for what a database has once the upgrade from the first release is finished.
async fn reading_of_the_economy(replica: &Client) -> Value {
    let mut reading = json!({"feed": replica.feed("").await.entries});
    for (rpc, request, field) in [
        ("ListSupply", json!({"every_item": true}), "supplies"),
        ("ListFlows", json!({"currency_id": "gold", "split": "SPLIT_OPERATION"}), "flows"),
        ("ListLimitUses", json!({}), "uses"),
        ("ListAccounts", json!({}), "accounts"),
        ("ListCharacters", json!({"account_id": "ada"}), "characters"),
        ("ListStaffActions", json!({}), "actions"),
        ("ListBroadcasts", json!({}), "broadcasts"),
    ] {
        reading[field] = replica.pages(rpc, request, field).await;
        assert!(!list(&reading[field]).is_empty(), "{rpc}");
    }
    reading["holders"] = replica.call("ListTopHolders", json!({"currency_id": "gold"})).await["holders"].take();
    reading
}

fn rollback() -> Value {
    json!({"version": 3, "request_id": "same-again"})
}

/// The files of the live catalog must still make just that catalog.
async fn assert_catalog_is_whole(replica: &Replica) {
    let folder = open_folder();
    replica.cli_in(folder.path(), "catalog pull files").await.ok();
    says!(replica.cli_in(folder.path(), "catalog diff files").await.ok(), "No changes");
    like!(replica.call("RollbackCatalog", rollback()).await, {"replayed": true});
}

async fn assert_whole(database: &Database, recorded: &Value) {
    let replica = Replica::serve(&database.url, &[]).await;
    like!(reading(&replica).await, recorded["reading"]);
    // The first release had none of this.
    let has_economy = !recorded["economy"].is_null();
    if has_economy {
        like!(reading_of_the_economy(&replica).await, recorded["economy"]);
        assert_catalog_is_whole(&replica).await;
    }
    let ada = replica.player("ada");
    for write in list(&recorded["writes"]) {
        like!(ada.call(&text(&write["rpc"]), write["request"].clone()).await, write["reply"]);
    }
    ada.refused("ALREADY_REVERSED", "Refund", json!({"original_request_id": "raid"})).await;
    ada.refused("REQUEST_VOIDED", "ClaimCharacter", json!({"request_id": "void"})).await;
    replica.player("gone").refused("ACCOUNT_ERASED", "ClaimCharacter", json!({})).await;
    let mut watch = ada.watch("WatchUsage", json!({"cursor": recorded["cursor"]})).await;
    let written = ada.consume(APPLE, 1).await;
    like!(watch.next().await, {"snapshot": false, "sequence": written["sequence"], "usages": [{"used_count": 3}]});
    if has_economy {
        database.counted().await;
        let fed = replica.feed(&text(&recorded["feed_cursor"])).await;
        assert_eq!((fed.places(), fed.interruptions), (vec![format!("ada#{}", written["sequence"])], vec![]));
    }
    run(&["audit", "--database-url", &database.url], &[]).await.ok();
}

#[tokio::test]
async fn every_write_is_stored_so_that_another_process_reads_and_replays_it() {
    let app = App::with(EXTRA, &[]).await;
    let writes = play_every_write(&app).await;

    let cursor = app.player("ada").call("WatchUsage", json!({})).await["cursor"].take();
    like!(app.call("RollbackCatalog", rollback()).await, {"accepted": true});
    app.database.counted().await;
    let recorded = json!({
        "writes": writes,
        "reading": reading(&app).await,
        "cursor": cursor,
        "economy": reading_of_the_economy(&app).await,
        "feed_cursor": app.feed("").await.cursor,
    });
    let history = recorded["reading"].to_string();
    let operations = DESCRIPTORS.get_message_by_name("tallykeep.v1.Operation").unwrap();
    let mut kinds: BTreeSet<_> = operations.fields().map(|field| field.name().to_owned()).collect();
    for name in ["tallykeep.v1.ItemCause", "tallykeep.v1.EnhanceOutcome"] {
        kinds.extend(DESCRIPTORS.get_enum_by_name(name).unwrap().values().skip(1).map(|value| value.name().to_owned()));
    }
    kinds.retain(|kind| !history.contains(&format!("\"{kind}\"")));
    assert!(kinds.is_empty(), "the play lacks {kinds:?}");

    if let Ok(path) = std::env::var("RECORD_FIXTURE") {
        fs::write(format!("{path}.sql"), app.database.dump()).unwrap();
        fs::write(format!("{path}.json"), format!("{recorded}\n")).unwrap();
    }
    assert_whole(&app.database, &recorded).await;
}

#[tokio::test]
async fn every_released_format_opens_whole() {
    let files =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap().map(|file| file.unwrap().path());
    let dumps: Vec<_> = files.filter(|path| path.extension().unwrap() == "sql").collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let database = Database::create().await;
        database.execute(&fs::read_to_string(&dump).unwrap()).await;
        assert_whole(&database, &serde_json::from_slice(&fs::read(dump.with_extension("json")).unwrap()).unwrap())
            .await;
    }
}
