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
        delete from items where account_id = 'd'";
    app.database.in_each_shard(damage).await;
    let copy = format!(
        "insert into items select 'a', item_id, character_id, 'bag', 9, definition_id, count, version, due_millis, pieces
         from {}.items where account_id = 'e'",
        app.database.schema_of("e").await
    );
    app.database.in_shard_of("a", &copy).await;
    let shard = |account: &str| shard_of(account, shard_count());
    let beside_a = 10 * ["a", "b", "c", "d", "e", "f"].into_iter().filter(|it| shard(it) == shard("a")).count();
    let findings = app.audit().await.error();
    says!(
        findings,
        "account \"a\"",
        "account \"b\"",
        "jumps from sequence 1 to 3",
        "account \"d\"",
        "the journal ends at",
        "held by each of the accounts",
        format!(
            "currency \"gold\": the supply is {}, and the hourly sources less sinks come to {beside_a}",
            beside_a + 1
        )
    );
    assert!(!findings.contains("account \"e\""));
}

#[tokio::test]
async fn audit_checks_the_supply_against_each_of_the_totals_and_counts_what_is_not_numbered_yet() {
    let app = App::start().await;
    app.player("ada").earn(10).await;
    app.database.counted().await;
    let _numbering_waits = app.database.in_each_shard("begin; select from feed_ends for update").await;
    app.player("ada").earn(5).await;
    app.audit().await.ok();
    for (granularity, name) in [("all_time", "all-time"), ("day", "daily"), ("hour", "hourly")] {
        app.database.in_each_shard(&format!("update totals set sinks = 1 where granularity = '{granularity}'")).await;
        says!(app.audit().await.error(), format!("the supply is 15, and the {name} sources less sinks come to 14"));
    }
}
