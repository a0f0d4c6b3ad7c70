//! `catalog check`, `diff`, `pull` and `schema`, with sheets and at the size of a real game.

use std::fs;

use crate::support::*;

fn sheet(rows: usize, row: impl Fn(usize) -> String) -> String {
    String::from("id,name,stackable.max,fees.sell_price.gold\n")
        + &String::from_iter((0..rows).map(|it| format!("n{it},{}\n", row(it))))
}

async fn server() -> (Database, Replica) {
    let database = Database::create().await;
    let replica = Replica::serve(&database.url, &NO_TIMEOUTS).await;
    (database, replica)
}

const GAME: (&str, &str) = ("game.toml", "sheets = ['items.csv']\ncurrencies.gold = {}");

#[tokio::test]
async fn a_check_of_thousands_of_rows_fits_a_screen_whether_they_are_right_or_wrong() {
    let (_database, replica) = server().await;
    let folder = folder_with(&[GAME, ("items.csv", &sheet(5000, |_| "Thing,5,1".into())), ("offers-old.csv", "id")]);
    let summary = replica.cli_in(folder.path(), "catalog check .").await.ok();
    says!(summary, "and 4995 more", "stackable  5000", "5000 items", "offers-old.csv: notice: is not read");
    assert!(summary.lines().count() < 30, "{summary}");
    says!(replica.cli_in(folder.path(), "catalog check . --all").await.ok(), "[items.n4999]\nname = \"Thing\"");

    fs::write(folder.path().join("items.csv"), sheet(5000, |row| format!("Thing,{},-{row}", ["many", "5"][row % 2])))
        .unwrap();
    for command in ["check", "publish"] {
        let report = replica.cli_in(folder.path(), &format!("catalog {command} .")).await.error();
        says!(
            report,
            "items.csv:2, cell C2: error: items.n0.stackable.max must be",
            "and 2499 more like it",
            "and 4999 more"
        );
        assert!(report.lines().count() < 10, "{report}");
    }
    assert!(replica.cli_in(folder.path(), "catalog check . --all").await.error().lines().count() > 7500);
}

#[tokio::test]
async fn a_diff_hides_no_change_however_many_there_are() {
    let (_database, replica) = server().await;
    let rows = 7000;
    let named = |edition: &str, row| format!("{edition} {row} {}", "of great renown ".repeat(12));
    let folder = folder_with(&[GAME, ("items.csv", &sheet(rows, |row| format!("{},5,40", named("Old", row))))]);
    says!(
        replica.cli_in(folder.path(), "catalog publish .").await.ok(),
        "+ items.* (7000 entries: n0, n1, n10, and 6997 more)"
    );

    let price = |row| if row == 999 { 40_000 } else { 40 };
    fs::write(folder.path().join("items.csv"), sheet(rows, |row| format!("{},9,{}", named("New", row), price(row))))
        .unwrap();
    let diff = replica.cli_in(folder.path(), "catalog diff .").await.ok();
    assert!(diff.len() > 3_000_000, "it should take more than one reply");
    assert!(diff.starts_with("~ items.n999.fees.sell_price.gold: 40 -> 40000 (×1000)\n"), "{diff:.200}");
    says!(diff, "~ items.*.stackable.max: 5 -> 9 (7000 entries");
    assert_eq!((diff.matches(".name: \"Old").count(), diff.lines().count()), (rows, rows + 3));
    assert_eq!(replica.cli_in(folder.path(), "catalog diff . --all").await.ok().matches("max: 5 -> 9\n").count(), rows);
    let published = replica.cli_in(folder.path(), "catalog publish .").await.ok();
    says!(published, "(×1000)", " more\nVersion 2 is live");
}

#[tokio::test]
async fn sheets_are_stored_and_pulled_with_their_version() {
    let (_database, replica) = server().await;
    let folder = folder_with(&[
        GAME,
        ("items.csv", &sheet(2, |_| "Thing,5,1".into())),
        ("offers.tsv", "id\tcost.gold\ntoll\t5"),
    ]);
    says!(
        replica.cli_in(folder.path(), "catalog publish . offers.tsv items.csv").await.ok(),
        "+ offers.toll",
        "+ items.n1"
    );
    let advice = replica.cli_in(folder.path(), "catalog pull live").await.ok();
    let again = advice.lines().last().unwrap().trim().strip_prefix("tallykeep ").unwrap();
    assert_eq!(again, "catalog publish live live/offers.tsv --expected-version 1");
    says!(replica.cli_in(folder.path(), again).await.ok(), "No changes");

    fs::remove_file(folder.path().join("live/items.csv")).unwrap();
    says!(
        replica.cli_in(folder.path(), again).await.error(),
        "game.toml:1: error: sheets[1] names items.csv, and there is no such file"
    );
}

#[tokio::test]
async fn init_points_the_sample_at_the_schema_that_the_command_prints() {
    let folder = open_folder();
    run(&["init", folder.path().to_str().unwrap()], &[]).await.ok();
    let catalog = folder.path().join("config/catalog");
    let schema = run(&["catalog", "schema"], &[]).await.ok();
    for file in ["economy.toml", "items.toml", "limits.toml"] {
        let text = fs::read_to_string(catalog.join(file)).unwrap();
        let pointer = text.lines().next().unwrap().strip_prefix("#:schema ").unwrap();
        assert_eq!(fs::read_to_string(catalog.join(pointer)).unwrap(), schema);
    }
    says!(run(&["catalog", "check", catalog.to_str().unwrap()], &[]).await.ok(), "steel_greatsword");
}
