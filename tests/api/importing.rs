//! `tallykeep import` and `ImportAccount`: nothing is doubled or lost, however often it runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::support::*;

const BIG_BANK: &str = "containers.vault = { capacity = 2000 }";
const IMPORT: &str = "import --items items.csv --id-map ids.csv";

/// For each account, this many stacks of ore with as many units as their slot, up to 50.
fn ore(accounts: usize, stacks: usize) -> String {
    let row = |number: usize| {
        let (account, slot) = (number % accounts, number / accounts + 1);
        format!("p{account},main,iron_ore,{},vault,{slot},{account}/{slot}\n", slot.min(50))
    };
    String::from("account_id,character_id,definition_id,count,container_id,slot,external_id\n")
        + &String::from_iter((0..accounts * stacks).map(row))
}

fn id_map(folder: &Path) -> BTreeMap<String, String> {
    let text = fs::read_to_string(folder.join("ids.csv")).unwrap();
    assert!(text.starts_with("external_id,item_id\n"));
    text.lines().skip(1).map(|line| line.split_once(',').unwrap()).map(|(old, new)| (old.into(), new.into())).collect()
}

async fn stacks(app: &App) -> i64 {
    app.database.total("select count(*) from items").await
}

#[tokio::test]
async fn a_killed_import_goes_on_with_nothing_doubled_even_after_the_journal_is_gone() {
    let app = App::with(BIG_BANK, &[("journal_retention", "1d"), ("retention_interval", "50ms")]).await;
    let folder = folder_with(&[("items.csv", &ore(3, 1000))]);
    // The last part of one account waits for this slot, and the kill comes meanwhile.
    let blocker =
        "begin; insert into items values ('p1', gen_random_uuid(), 'main', 'vault', 895, 'iron_ore', 1, 1, null, '{}')";
    let blocker = app.database.in_shard_of("p1", blocker).await;
    let mut replica = app.replica(&[]).await;
    let mut import =
        replica.command_in(folder.path(), IMPORT).stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    until("the first parts are in", async || {
        app.database.total("select count(*) from items where account_id = 'p1'").await == 800
    })
    .await;
    import.kill().await.unwrap();
    replica.kill().await;
    drop(blocker);

    app.set_clock(T0 + 3 * DAY).await;
    until("the journal is pruned", async || {
        app.database.total(&format!("select count(*) from journal where time_millis = {T0}")).await == 0
    })
    .await;
    says!(app.cli_in(folder.path(), &format!("{IMPORT} --dry-run")).await.ok(), "Not whole: \"p1\" has 2 of 3 part(s)");
    says!(app.cli_in(folder.path(), IMPORT).await.ok(), "146325        146325", "All 3 account(s) are whole");
    let ids = id_map(folder.path());
    for account in 0..3 {
        let items = app.player(&format!("p{account}")).items().await;
        assert_eq!(list(&items).len(), 1000);
        for item in list(&items) {
            assert_eq!(item["item_id"], ids[&format!("{account}/{}", item["slot"])]);
        }
    }

    // The same rows, upside down and from another program.
    let text = ore(3, 1000).replace(',', ";");
    let (header, rows) = text.split_once('\n').unwrap();
    let folder = folder_with(&[(
        "items.csv",
        &format!("\u{feff}{header}\r\n{}", Vec::from_iter(rows.lines().rev()).join("\r\n")),
    )]);
    app.player("p0").must("DeleteCharacter", json!({})).await;
    for line in [IMPORT, &format!("{IMPORT} --merge")] {
        says!(app.cli_in(folder.path(), line).await.ok(), "3 imported before");
        assert_eq!((stacks(&app).await, id_map(folder.path())), (2000, ids.clone()));
    }
    app.audit().await.ok();
}

#[tokio::test]
async fn two_imports_at_once_and_a_lost_commit_double_nothing() {
    let app = App::with(BIG_BANK, &[]).await;
    let proxy = Proxy::start(&app.database).await;
    let flaky = Replica::serve(&proxy.url, &[]).await;
    let folders = [(); 2].map(|()| folder_with(&[("items.csv", &ore(20, 450))]));
    let commit = proxy.trap("commit", Trap::HoldAfter);
    let (first, (), second) =
        tokio::join!(flaky.cli_in(folders[0].path(), IMPORT), async { commit.await.cut() }, async {
            until("the first has begun", async || stacks(&app).await > 0).await;
            app.cli_in(folders[1].path(), IMPORT).await
        });
    says!(first.ok() + &second.ok(), "All 20 account(s) are whole");
    assert_eq!((stacks(&app).await, id_map(folders[0].path())), (9000, id_map(folders[1].path())));
}

#[tokio::test]
async fn a_character_with_state_stops_the_whole_import_unless_told_to_merge() {
    let app = App::start().await;
    let items = "account_id,character_id,definition_id,slot\nada,main,arrow,2\nada,mage,arrow,1\nbob,main,arrow,1";
    let folder = folder_with(&[
        ("items.csv", items),
        ("clash.csv", &items.replace("arrow,2", "arrow,1")),
        ("gold.csv", "account_id,character_id,currency_id,amount\nada,main,gold,5"),
    ]);
    let ada = app.player("ada");
    ada.earn(10).await;
    ada.grant("iron_ore", 1).await;
    // Neither a login nor another character's things are state.
    app.player("bob").must("ClaimCharacter", json!({})).await;
    app.player("bob/alt").earn(1).await;

    let refused = app.cli_in(folder.path(), "import --items items.csv").await.error();
    says!(refused, "in the account \"ada\", the character main already has", "--merge", "there is an error");
    says!(
        app.cli_in(folder.path(), "import --items clash.csv --merge").await.error(),
        "clash.csv:2, cell D2",
        "holds another item"
    );
    assert_eq!(stacks(&app).await, 1);
    for _ in 0..2 {
        says!(
            app.cli_in(folder.path(), "import --items items.csv --balances gold.csv --merge").await.ok(),
            "other writes"
        );
        assert_eq!((stacks(&app).await, ada.gold().await), (4, 15));
    }
    app.must("EraseAccount", json!({"account_id": "bob"})).await;
    says!(app.cli_in(folder.path(), "import --items items.csv --merge").await.error(), "this account was erased");
}

#[tokio::test]
async fn corrected_rows_are_not_imported_on_top_of_the_first_ones_unasked() {
    let app = App::start().await;
    let gold = "account_id,character_id,currency_id,amount\nada,Main,gold,100";
    let folder = folder_with(&[("first.csv", gold), ("corrected.csv", &gold.replace("Main", "main"))]);
    app.cli_in(folder.path(), "import --balances first.csv").await.ok();
    let again = "import --balances corrected.csv";
    says!(app.cli_in(folder.path(), again).await.error(), "error: the account \"ada\" has had an import of other rows");
    says!(app.cli_in(folder.path(), &format!("{again} --merge --dry-run")).await.ok(), "warning", "will be doubled");
    assert_eq!(app.player("ada").gold().await, 0);
}

#[tokio::test]
async fn an_account_whose_later_part_is_refused_is_reported_and_can_be_finished() {
    let app = App::with("containers.vault = { capacity = 500 }", &[]).await;
    let rows = String::from("account_id,character_id,definition_id,container_id\n")
        + &"ada,main,copper_ring,vault\n".repeat(500);
    let folder = folder_with(&[("items.csv", &(rows + "bob,main,arrow,bag"))]);
    let ada = app.player("ada");
    let obstacle = ada.must("CreateItem", json!({"definition_id": "arrow", "count": 1, "container_id": "vault"})).await;
    let failed = app.cli_in(folder.path(), "import --items items.csv --merge").await.error();
    says!(failed, "Not whole: \"ada\" has 1 of 2 part(s): vault has 500 slots", "1 account(s) are not whole");
    assert_eq!(stacks(&app).await, 402);
    ada.must("MoveItem", json!({"item_id": obstacle["items"][0]["item_id"], "container_id": "bag"})).await;
    says!(app.cli_in(folder.path(), "import --items items.csv --merge").await.ok(), "1 imported before, 1 in part");
    assert_eq!(stacks(&app).await, 502);
}

#[tokio::test]
async fn totals_that_differ_from_the_files_fail_the_import() {
    let app = App::with(BIG_BANK, &[]).await;
    let folder = folder_with(&[("items.csv", &ore(2, 3))]);
    app.cli_in(folder.path(), IMPORT).await.ok();
    app.database.in_each_shard("delete from items where account_id = 'p1' and slot = 3").await;
    says!(app.cli_in(folder.path(), IMPORT).await.error(), "12            9", "do not hold what the files say: \"p1\"");
}

/// A later build that named the same rows otherwise would import them again.
#[tokio::test]
async fn the_same_rows_have_the_same_import_id_in_every_build() {
    let app = App::start().await;
    let folder = folder_with(&[
        (
            "items.csv",
            "account_id,character_id,definition_id,durability,stat.agility,bound\nada,main,iron_sword,5,2,yes",
        ),
        ("gold.csv", "account_id,character_id,currency_id,amount\nada,main,gold,5"),
    ]);
    let import = "import --items items.csv --balances gold.csv";
    app.cli_in(folder.path(), import).await.ok();
    app.player("ada")
        .refused("ALREADY_IMPORTED", "ImportAccount", json!({"import_id": "44dbc14e3df26d72b0f1782269c6667a-1"}))
        .await;
    app.publish("items.toml", "name = \"Iron Sword\"", "binding = { on = 'equip', to = 'account' }").await;
    says!(app.cli_in(folder.path(), import).await.ok(), "1 imported before");
}

#[tokio::test]
async fn a_game_server_imports_at_login_once_and_watchers_and_history_see_it() {
    let app = App::start().await;
    let ada = app.player("ada");
    let mut watch = ada.watch("WatchInventory", json!({})).await;
    watch.next().await;
    let item =
        |definition: &str, slot| json!({"character_id": "main", "definition_id": definition, "count": 1, "slot": slot});
    let mut import =
        json!({"import_id": "old", "items": [item("iron_sword", 0), item("arrow", 1)], "validate_only": true});
    like!(ada.must("ImportAccount", import.clone()).await, {"first_item_id": "", "items": [{"item_id": ""}, {"item_id": ""}]});
    import["validate_only"] = false.into();
    let reply = ada.must("ImportAccount", import.clone()).await;
    like!(reply["items"], [{"definition_id": "arrow", "slot": 1}, {"item_id": reply["first_item_id"], "slot": 2}]);
    like!(ada.refused("ALREADY_IMPORTED", "ImportAccount", import.clone()).await, {"item_id": reply["first_item_id"]});
    like!(watch.next().await, {"operations": ["import_account"], "items": reply["items"]});
    like!(app.export("ada").await["transactions"][0]["results"], [{"movements": [{"cause": "ITEM_CAUSE_CREATED"}, {}]}]);
    assert_ne!(app.player("bob").must("ImportAccount", import.clone()).await["first_item_id"], reply["first_item_id"]);

    import["import_id"] = "other".into();
    like!(ada.refused("SLOT_OCCUPIED", "ImportAccount", import.clone()).await, {"field": "items[1].slot"});
    import["items"][0]["pieces"] = json!({"enhance": {"level": 9}});
    let wrong = ada.fails_for(Code::InvalidArgument, "INVALID_FIELD", "ImportAccount", import).await;
    assert_eq!(wrong.metadata["field"], "items[0].pieces.enhance.level");
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    assert_eq!(app.database.total("select count(*) from tallies where account_id = 'ada'").await, 0);
}

#[tokio::test]
async fn an_import_whose_output_nobody_reads_does_not_exit_as_if_it_were_whole() {
    let app = App::with(BIG_BANK, &[]).await;
    let folder = folder_with(&[("items.csv", &ore(1, 1))]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = app.command_in(folder.path(), IMPORT).stdout(writer).stderr(Stdio::null()).status().await.unwrap();
    assert!(!status.success());
}
