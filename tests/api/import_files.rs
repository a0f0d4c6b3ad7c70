//! What `tallykeep import` makes of its tables, and what it says of wrong ones.

use crate::support::*;

const HEADER: &str = "account_id,character_id,definition_id,count,container_id,slot,external_id,enhance_level,\
                      enhance_failures,durability,bound,expires,stat.crit_chance,stat.sturdiness,custom.quest.stage,custom.details.found_in";

#[tokio::test]
async fn every_column_reaches_the_player() {
    let app = App::with("items.relic = { retired = true }", &[]).await;
    let items = format!(
        "{HEADER}
ada,main,iron_sword,1,equipment,,sword,3,2,40,t,2026-03-03 13:00:00+01,9.75,0,4,\"[\"\"cave\"\"]\"
ada,main,ranger_bow,NULL,bank,7,\\N,0,0,95,account,,,35,,
ada,main,steel_shield,1,equipment,5,,0,0,0,f,,0,0,,
ada,main,health_potion,45,,,potions,0,0,0,f,0,0,0,,
ada,main,apple,3,bag,1,,,,,,never,,,,
ada,main,apple,8,bag,1,rotten,,,,,1700000000,,,,
ada,main,relic,1,bag,120,,,,,,,,,,"
    );
    let folder = folder_with(&[
        ("items.csv", &items),
        (
            "balances.tsv",
            "Account ID\tCharacter ID\tCurrency ID\tAmount\tUpdated\nada\tmain\tgold\t1 500\ttoday\nada\t\tgems\t7\t",
        ),
        ("usages.txt", &format!("account_id|character_id|action_tag|used_count\nada|main|{}|4", APPLE.to_lowercase())),
        ("bags.csv", "account_id,character_id,container_id,capacity\nada,main,bag,120"),
    ]);
    let import = "import --items items.csv --balances balances.tsv --usages usages.txt --containers bags.csv --ignore-column updated --id-map ids.csv";
    says!(app.cli_in(folder.path(), &format!("{import} --dry-run")).await.ok(), "1 new", "dry run");
    assert_eq!(app.database.total("select count(*) from accounts").await, 0);
    assert!(!folder.path().join("ids.csv").exists());
    says!(app.cli_in(folder.path(), import).await.ok(), "52            52", "units that have expired  8");

    let ada = app.player("ada");
    let items = ada.items().await;
    like!(items, [
        {"definition_id": "apple", "slot": 1, "count": 3, "pieces": {"expiring": null}},
        {"count": 20}, {"count": 20}, {"count": 5},
        {"definition_id": "relic", "slot": 120},
        {"container_id": "bank", "slot": 7, "owner": player("ada/"),
         "pieces": {"durability": {"current": 95, "max": 95}, "binding": {"bound_to": player("ada/")}}},
        {"container_id": "equipment", "slot": 1, "pieces": {
            "enhance": {"level": 3, "failures": 2}, "durability": {"current": 40, "max": 100},
            "equipment": {"rolled_stats": [{"stat_id": "crit_chance", "value": 975}]},
            "binding": {"bound_to": player("ada")}, "expiring": {"expires_unix_millis": T0 + DAY},
            "custom": [
                {"piece_id": "details", "fields": [{"list": {"values": [{"text": "cave"}]}}, {}]},
                {"piece_id": "quest", "fields": [{"text": ""}, {"integer": 4}]},
            ],
        }},
        {"definition_id": "steel_shield", "pieces": {"durability": {"current": 0}, "binding": null}},
    ]);
    assert_eq!([ada.gold().await, ada.balance("gems").await, ada.used(APPLE).await], [1500, 7, 4]);
    let ids = std::fs::read_to_string(folder.path().join("ids.csv")).unwrap();
    says!(
        ids,
        format!("sword,{}\n", text(&items[6]["item_id"])),
        format!("potions,{}\n", text(&items[1]["item_id"])),
        "rotten,\n"
    );
    app.audit().await.ok();
}

#[tokio::test]
async fn every_wrong_cell_is_reported_in_one_run_and_nothing_is_written() {
    let app = App::start().await;
    let cases = [
        ("fine,main,arrow,1,bag,1,a", ""),
        (",main,arrow", "A3: error: account_id is empty"),
        ("7.65612E+16,main,arrow", "A4: error: account_id is 7.65612E+16, which a spreadsheet has rounded"),
        ("ada,,arrow", "B5: error: character_id is required"),
        (
            "ada,main,iron_swrod",
            "C6: error: definition_id names the unknown item \"iron_swrod\"; did you mean `iron_sword`?",
        ),
        ("ada,main,arrow,1.5", "D7: error: count must be a whole number of at least 1, not \"1.5\""),
        ("ada,main,iron_ore,51,bag,9", "D8: error: count is 51, and one slot holds 50"),
        ("ada,main,arrow,1,equipment", "E9: error: container_id: arrow is not equipment"),
        ("ada,main,arrow,1,bag,0", "F10: error: slot must be a whole number from 1"),
        ("ada,main,arrow,1,bag,101", "F11: error: slot: bag has 100 slots"),
        ("fine,main,arrow,2,bag,1", "F12: error: slot: slot 1 of bag holds another item"),
        ("ada,main,arrow,1,,,a", "G13: error: external_id \"a\" is also that of row 2"),
        ("ada,main,leather_vest,1,,,,1", "H14: error: enhance_level is given, and the definition has no enhance"),
        ("ada,main,leather_vest,1,,,,,,81", "J15: error: durability is 81, and the item's maximum is 80"),
        ("ada,main,hearthstone,1,,,,,,,no", "K16: error: bound says no, and hearthstone binds on pickup"),
        (
            "ada,main,apple,1,,,,,,,,2027-01-02 10:00",
            "L17: error: expires is \"2027-01-02 10:00\", which names no time zone",
        ),
        (
            "ada,main,copper_ring,1,,,,,,,,,1.2345",
            "M18: error: stat.crit_chance must be a number with at most 2 decimals",
        ),
        ("ada,main,arrow,1,,,,,,,,,,,two", "O19: error: custom.quest.stage must be a whole number"),
        ("ada,main,steel_greatsword,1,equipment,1", ""),
        (
            "ada,main,steel_shield,1,equipment",
            "E21: error: container_id: steel_shield cannot be worn together with steel_greatsword",
        ),
        ("ada,main,arrow,1,234,,,,,,,,,,,,", "items.csv:22: error: this row has 17 cells"),
        ("ada,\u{1b}[2J,arrow", "B23: error: character_id is an id that holds the control character U+001B"),
        (
            "ada,main,apple,1,,,,,,,,0001-01-01T00:00:00Z",
            "L24: error: expires is 0001-01-01T00:00:00Z, which may stand for no time",
        ),
        ("ada,main,arrow,1.2E+11", "D25: error: count is 1.2E+11, which a spreadsheet has rounded"),
        (
            "cat,main,copper_ring,1,,,,,,,,,1.25",
            "M26: warning: stat.crit_chance will be added to the fixed crit_chance",
        ),
        ("cat,main,iron_sword", "items.csv:27: warning: iron_sword has no stat in this row"),
    ];
    let filled = |row: &str| format!("{row}{}", ",".repeat(15usize.saturating_sub(row.matches(',').count())));
    let rows = Vec::from_iter(cases.iter().map(|(row, _)| filled(row))).join("\n");
    let folder = folder_with(&[
        ("items.csv", &format!("{HEADER}\n{rows}")),
        (
            "balances.csv",
            "account_id,character_id,currency_id,amount,amont\nbob,a,gems,1,\nbob,b,gems,1,\ncat,,gems,1000000,\ndan,main,gold,12",
        ),
        ("usages.csv", "account_id,action_tag"),
    ]);
    let import = "import --items items.csv --balances balances.csv --usages usages.csv --all";
    let report = app.cli_in(folder.path(), import).await.error();
    cases.iter().for_each(|(_, error)| says!(report, error));
    says!(
        report,
        "E1: error: unknown column \"amont\"; did you mean `amount`?",
        "balances.csv:3: error: gems is given twice for the account",
        "D4: error: amount: 1000000 more gems on top of 0 would pass the cap",
        "usages.csv:1: error: there is no column used_count",
        "balances.csv:5: error: this row has 4 cells, and the header has 5",
        "there are 27 error"
    );
    assert!(!report.contains('\u{1b}'));
    assert_eq!(app.database.total("select count(*) from accounts").await, 0);
}

#[tokio::test]
async fn errors_of_one_cause_are_two_lines_and_useless_input_is_named() {
    let app = App::start().await;
    let rows = String::from_iter((0..5000).map(|number| format!("p{number},main,axe{}\n", number % 2)));
    let folder = folder_with(&[
        ("items.csv", &format!("account_id,character_id,definition_id\n{rows}")),
        ("bare.csv", "account_id,definition_id"),
        ("empty.csv", ""),
    ]);
    let report = app.cli_in(folder.path(), "import --items items.csv").await.error();
    says!(
        report,
        "and 4999 more like it, the next at items.csv:3, cell C3; of \"axe0\" (2500), \"axe1\" (2500)",
        "of 1 cause(s)"
    );
    assert!(report.lines().count() < 8, "{report}");
    for (arguments, cause) in [
        ("--items bare.csv", "no rows to import"),
        ("--items empty.csv", "there is no header"),
        ("--items none.csv", "none.csv"),
        ("--items bare.csv --id-map ids.csv", "needs --items with a column external_id"),
        ("--items bare.csv --id-map ./bare.csv", "would replace"),
        ("--items bare.csv --id-map none/ids.csv", "none/ids.csv"),
        ("--accounts bare.csv", "not what `tallykeep export` writes"),
    ] {
        says!(app.cli_in(folder.path(), &format!("import {arguments}")).await.error(), cause);
    }
}

#[tokio::test]
async fn many_warnings_hide_no_error() {
    let app = App::start().await;
    // Each sword gets a warning, since it has no stats. The importer keeps 100,000 warnings.
    let swords = String::from_iter((0..100_000).map(|number| format!("p{},main,iron_sword\n", number / 20)));
    let items = format!("account_id,character_id,definition_id\n{swords}ada,main,axe\n");
    let report = app.cli_in(folder_with(&[("items.csv", &items)]).path(), "import --items items.csv").await.error();
    says!(report, "will be rolled anew", "items.csv:100002, cell C100002: error");
}

#[tokio::test]
async fn a_pieces_own_column_says_whether_an_item_has_it() {
    let app = App::start().await;
    let items = "account_id,character_id,definition_id,slot,custom.quest,custom.quest.stage\nada,main,arrow,1,f,0\nada,main,arrow,2,t,";
    app.cli_in(folder_with(&[("items.csv", items)]).path(), "import --items items.csv").await.ok();
    like!(app.player("ada").items().await, [{"pieces": {"custom": []}}, {"pieces": {"custom": [{"piece_id": "quest"}]}}]);
}

#[tokio::test]
async fn a_stats_column_without_its_start_is_told_its_name() {
    let app = App::start().await;
    let folder = folder_with(&[("items.csv", "account_id,character_id,definition_id,Strength\nada,main,iron_sword,3")]);
    says!(app.cli_in(folder.path(), "import --items items.csv").await.error(), "did you mean `stat.strength`?");
}
