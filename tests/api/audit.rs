//! `tallykeep audit`

use crate::support::*;

#[tokio::test]
async fn audit_passes_a_sound_database_and_finds_each_kind_of_damage() {
    let app = App::start().await;
    for name in ["a", "b", "c", "d", "e", "f"] {
        app.player(name).earn(10).await;
        app.player(name).consume(APPLE, 1).await;
        app.player(name).grant("iron_sword", 1).await;
    }
    says!(app.audit().await.ok(), "No findings in 6 accounts and 18 journal entries");
    let damage = "update tallies set value = 11 where account_id = 'a';
        update usages set used_count = 0 where account_id = 'b';
        delete from journal where account_id = 'c' and sequence = 2;
        update accounts set sequence = 4 where account_id = 'f';
        delete from items where account_id = 'd';
        insert into items select 'a', item_id, character_id, 'bag', 9, definition_id, count, version, due_millis, pieces
        from items where account_id = 'e'";
    app.database.execute(damage).await;
    let findings = app.audit().await.error();
    says!(
        findings,
        "account \"a\"",
        "account \"b\"",
        "jumps from sequence 1 to 3",
        "account \"d\"",
        "the journal ends at",
        "held by each of the accounts"
    );
    assert!(!findings.contains("account \"e\""));
}
