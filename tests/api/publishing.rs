//! A publish is as safe as any other write, and keeps its files.

use std::fs;

use base64::prelude::*;

use crate::support::*;

#[tokio::test]
async fn a_retried_publish_resets_counts_once_and_undoes_no_later_one() {
    let app = App::with("limits.Runs.max_uses = 3", &[]).await;
    let (ada, other) = (app.player("ada"), app.replica(&[]).await);
    let reset =
        json!({"files": app.files(), "reset_action_tags": ["Runs"], "request_id": "new-season", "expected_version": 1});
    let first = app.call("PublishCatalog", reset.clone()).await;
    like!(first, {"accepted": true, "version": 2, "replayed": false});
    let unchanged = json!({"files": app.files(), "request_id": "unchanged"});
    like!(app.call("PublishCatalog", unchanged.clone()).await, {"version": 2, "changes": []});
    ada.consume("Runs", 1).await;
    app.publish("extra.toml", "3", "4").await;

    like!(other.call("PublishCatalog", reset).await, {"accepted": true, "version": 2, "replayed": true, "changes": first["changes"]});
    like!(other.call("PublishCatalog", unchanged).await, {"replayed": true});
    like!(ada.usage("Runs").await, {"used_count": 1, "max_uses": 4});
    let reused = json!({"files": app.files(), "request_id": "new-season"});
    app.fails_for(Code::AlreadyExists, "REQUEST_ID_REUSED", "PublishCatalog", reused).await;

    let rollback = ["catalog", "rollback", "1", "--request-id", "back"];
    says!(app.cli(&rollback).await.ok(), "Version 4 is live");
    app.publish("extra.toml", "4", "5").await;
    says!(app.cli(&rollback).await.ok(), "Nothing was done now");
    like!(ada.usage("Runs").await, {"max_uses": 5});
}

#[tokio::test]
async fn a_publish_whose_reply_is_lost_names_the_id_to_retry_with() {
    let app = App::with("limits.Runs.max_uses = 3", &[]).await;
    let proxy = Proxy::start(&app.database).await;
    let replica = Replica::serve(&proxy.url, &[]).await;
    let publish = ["catalog", "publish", app.folder.path().to_str().unwrap(), "--reset", "Runs"];
    let (_sprung, output) = tokio::join!(proxy.trap("commit", Trap::CutAfter), replica.cli(&publish));
    let error = output.error();
    let id = error.split_once("--request-id ").unwrap().1.split(':').next().unwrap();
    app.player("ada").consume("Runs", 1).await;
    says!(replica.cli(&[&publish[..], &["--request-id", id]].concat()).await.ok(), "left version 2 live");
    assert_eq!(app.player("ada").used("Runs").await, 1);
}

#[tokio::test]
async fn of_two_publishes_from_one_version_only_one_is_accepted() {
    let app = App::with("limits.Runs.max_uses = 3", &[]).await;
    let other = app.replica(&[]).await;
    let edited = |from, to| {
        app.edit("extra.toml", from, to);
        json!({"files": app.files(), "expected_version": 1})
    };
    let (first, second) =
        tokio::join!(app.call("PublishCatalog", edited("3", "4")), other.call("PublishCatalog", edited("4", "5")));
    let (accepted, rejected) = if first["accepted"] == true { (first, second) } else { (second, first) };
    like!(json!([accepted, rejected]), [{"accepted": true, "version": 2}, {"accepted": false, "version": 2}]);
    says!(rejected["errors"], "version 2 is live, not the expected 1");
    says!(app.cli(&["catalog", "rollback", "1", "--expected-version", "1"]).await.error(), "version 2 stays");
}

#[tokio::test]
async fn files_that_any_replica_has_started_with_are_not_published_again() {
    let mut app = App::with("limits.Runs.max_uses = 3", &[]).await;
    app.edit("extra.toml", "3", "4");
    app.first.restart().await;
    app.publish("extra.toml", "4", "9").await;
    // The older files, the newer ones, and those with a comment and other line endings.
    for (from, to) in [("9", "3"), ("3", "4"), ("4", "4\r\n# tuned\r\n")] {
        app.edit("extra.toml", from, to);
        app.first.restart().await;
        like!(app.player("ada").usage("Runs").await, {"max_uses": 9});
    }
}

#[tokio::test]
async fn pull_writes_out_the_files_of_any_version_byte_for_byte() {
    let first = format!("\u{feff}limits.Runs.max_uses = 3\r\n# {}", "é".repeat(3 << 20));
    let app = App::with(&first, &[]).await;
    app.publish("extra.toml", "3", "4").await;
    let folder = open_folder();
    let path = folder.path().to_str().unwrap();
    let pulled = || fs::read_to_string(folder.path().join("extra.toml")).unwrap();

    says!(app.cli(&["catalog", "pull", path]).await.ok(), "9 file(s) of version 2", "--expected-version 2");
    assert!(pulled() == first.replace('3', "4"));
    says!(app.cli(&["catalog", "publish", path]).await.ok(), "No changes");
    says!(app.cli(&["catalog", "pull", path, "--version", "1"]).await.error(), "extra.toml", "--overwrite");
    app.cli(&["catalog", "rollback", "1"]).await.ok();
    fs::write(folder.path().join("stray.toml"), "").unwrap();
    says!(app.cli(&["catalog", "pull", path, "--overwrite"]).await.ok(), "version 3", "stray.toml is no part");
    assert!(pulled() == first);
    says!(app.cli(&["catalog", "pull", path, "--version", "9"]).await.error(), "unknown catalog version");
}

#[tokio::test]
async fn pull_writes_nothing_outside_its_folder() {
    let database = Database::create().await;
    let replica = Replica::serve(&database.url, &[]).await;
    let file = |name: &str, text: &str| json!({"name": name, "content": BASE64_STANDARD.encode(text)});
    let files = [file("../up.toml", "limits.A.max_uses = 1"), file("/dlc/empty.toml", "")];
    like!(replica.call("PublishCatalog", json!({"files": files})).await, {"accepted": true});
    database.execute("update catalog_files set name = '../' || name").await;
    let folder = open_folder();
    replica.cli(&["catalog", "pull", folder.path().join("in").to_str().unwrap()]).await.ok();
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(["in/up.toml", "in/dlc/empty.toml"].iter().all(|name| folder.path().join(name).is_file()));
}
