//! `tallykeep feed`

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::manual::{page, table_rows};
use crate::support::*;

/// The lines of JSON, without the warnings.
fn rows(printed: &str) -> Value {
    printed.lines().filter(|line| line.starts_with('{')).map(|line| line.parse::<Value>().unwrap()).collect()
}

#[tokio::test]
async fn each_movement_is_a_flat_line_with_the_fields_of_the_manual() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(20).await;
    ada.must("RedeemOffer", json!({"offer_id": "james_apple", "quantity": 2, "reason": "\"é\u{202e}"})).await;
    let bob = beside("ada", "bob");
    ada.send(&bob, json!({"currencies": gold(3)})).await;
    ada.must("ClaimCharacter", json!({})).await;
    ada.call("SettleRequest", json!({"request_id": "never"})).await;

    let rows = rows(&app.cli(&["feed", "--once"]).await.ok());
    like!(rows, [
        {"account_id": "ada", "character_id": "main", "sequence": 1, "line": 0, "batch": 1, "kind": "currency",
         "id": "gold", "delta": 20, "operation": "adjust_balance", "time": "2026-03-02T12:00:00.000Z", "caller": "anonymous"},
        {"sequence": 2, "line": 0, "kind": "uses", "id": APPLE, "delta": 2, "offer_id": "james_apple", "reason": "\"é\u{202e}"},
        {"sequence": 2, "line": 1, "kind": "currency", "delta": -10},
        {"sequence": 2, "line": 2, "kind": "item", "id": "apple", "delta": 2, "cause": "created"},
        {"account_id": "ada", "other_account_id": bob, "delta": -3, "mail_id": ""},
        {"account_id": bob, "other_account_id": "ada", "delta": 3, "cause": "sent"},
        {"sequence": 4, "kind": "none", "operation": "claim_character"},
        {"sequence": 5, "kind": "none", "request_id": "never"}
    ]);
    let documented = table_rows(&page("docs/feed.md")).into_iter().filter(|row| ["text", "number"].contains(&&*row[1]));
    let documented = BTreeSet::from_iter(documented.map(|row| row[0].trim_matches('`').to_owned()));
    for row in list(&rows) {
        assert_eq!(BTreeSet::from_iter(row.as_object().unwrap().keys().cloned()), documented);
    }
}

#[tokio::test]
async fn the_cursor_file_resumes_however_it_was_saved_and_a_restore_has_a_line() {
    let (app, folder) = (App::without_citus("", &[]).await, open_folder());
    let (line, file) = ("feed --once --cursor-file place", folder.path().join("place"));
    app.player("ada").earn(1).await;
    let first = app.cli_in(folder.path(), line).await.ok();
    like!(rows(&first), [{"sequence": 1}]);
    let restored = Database::create().await;
    restored.execute(&app.database.dump()).await;

    app.player("ada").earn(2).await;
    let cursor = fs::read_to_string(&file).unwrap();
    let utf16 = format!("\u{feff}{}\r\n", cursor.trim()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [cursor.clone().into_bytes(), format!("\u{feff}{}\r\n", cursor.trim()).into_bytes(), utf16] {
        fs::write(&file, saved).unwrap();
        like!(rows(&app.cli_in(folder.path(), line).await.ok()), [{"sequence": 2}]);
    }
    assert_eq!(app.cli_in(folder.path(), line).await.ok(), "");

    let replica = Replica::serve(&restored.url, &[]).await;
    replica.player("ada").earn(3).await;
    let printed = replica.cli_in(folder.path(), line).await.ok();
    like!(rows(&printed), [{"kind": "restored", "batch": 1}, {"sequence": 2, "delta": 3}]);
    let timelines = |printed: &str| Vec::from_iter(list(&rows(printed)).iter().map(|row| int(&row["timeline"])));
    let [before, after, of_newcomer] =
        [first, printed.clone(), replica.cli(&["feed", "--once"]).await.ok()].map(|it| timelines(&it));
    assert!(before[0] < after[0] && after[0] == after[1] && after[1] <= of_newcomer[0]);
    says!(printed, "warning: the database was restored");

    fs::write(&file, &cursor[..10]).unwrap();
    says!(app.cli_in(folder.path(), line).await.error(), "place is damaged");
    says!(app.cli_in(folder.path(), "feed --once --cursor-file no/place").await.error(), "cannot write no/place");
}

#[tokio::test]
async fn it_follows_across_a_crash_of_the_server_and_joins_a_large_entry() {
    let listen = format!("127.0.0.1:{}", free_port());
    let mut app = App::with(&heavy::tome(8000), &[("listen", &listen), NO_TIMEOUTS[0], NO_TIMEOUTS[1]]).await;
    let folder = open_folder();
    let mut command = app.command_in(folder.path(), "feed");
    let mut follower = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = async || {
        let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap();
        line.unwrap().unwrap().parse::<Value>().unwrap()
    };
    app.player("ada").must("ResizeContainer", json!({"capacity": 900})).await;
    like!(next().await, {"sequence": 1});

    app.first.restart().await;
    app.player("ada").grant("tome", 900).await;
    for line in 0..900 {
        like!(next().await, {"sequence": 2, "line": line, "id": "tome", "delta": 1});
    }
    app.player("ada").earn(1).await;
    like!(next().await, {"sequence": 3});
}

#[tokio::test]
async fn it_says_when_it_waits_for_writes_that_are_not_in_the_feed_yet() {
    let (app, folder) = (App::with("", &[("heartbeat", "100ms")]).await, open_folder());
    let numbering_waits = app.database.in_each_shard("begin; select from feed_ends for update").await;
    app.player("ada").earn(1).await;
    let mut command = app.command_in(folder.path(), "feed --once");
    let mut reader = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut warnings = BufReader::new(reader.stderr.take().unwrap()).lines();
    let warning = tokio::time::timeout(PATIENCE, warnings.next_line()).await.unwrap();
    says!(warning.unwrap().unwrap(), "has yet to put its newest writes in the feed");

    drop(numbering_waits);
    let output = tokio::time::timeout(PATIENCE, reader.wait_with_output()).await.unwrap().unwrap();
    assert!(output.status.success());
    like!(rows(&String::from_utf8(output.stdout).unwrap()), [{"sequence": 1}]);
}
