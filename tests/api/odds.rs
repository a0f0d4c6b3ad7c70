//! The odds that are shown are those of the dice, in `GetOdds` and on the command line.

use std::collections::BTreeMap;

use crate::support::*;

/// Every outcome has a thing of its own, so the drops say which entries were drawn. Some are in the first load of any
/// write, and others need the bag and their stacks loaded. `near` has one weight slightly wrong.
const LOTTERY: &str = r#"
    currencies = { blank = {}, coin = {}, jackpot = {} }
    items = { pebble.stackable.max = 1000, shell.stackable.max = 1000, pearl = {} }
    limits.Bonus = { max_uses = 1, overfill = 1_000_000, reset = "never" }
    loot.sea.entries = [{ weight = 2, grants.shell = 1 }, { grants.pearl = 1 }]
    loot.fair.entries = [
        { weight = 40, grants.blank = 1 }, { weight = 21, grants.coin = 1 }, { weight = 25, grants.pebble = 1 },
        { weight = 9, loot = "sea" }, { weight = 5, grants.Bonus = 1 },
    ]
    loot.near.entries = [
        { weight = 40, grants.blank = 1 }, { weight = 21, grants.coin = 1 }, { weight = 25, grants.pebble = 1 },
        { weight = 10, loot = "sea" }, { weight = 5, grants.Bonus = 1 },
    ]
    loot.pitied.entries = [{ weight = 95, grants.blank = 1 }, { weight = 5, grants.jackpot = 1, certain_by = 20, rises_from = 11 }]
    loot.sooner.entries = [{ weight = 95, grants.blank = 1 }, { weight = 5, grants.jackpot = 1, certain_by = 20, rises_from = 9 }]
"#;

/// Chance alone takes Pearson's statistic past this, with up to 5 degrees of freedom, less than once in 100,000 runs.
const CRITICAL: f64 = 31.0;

fn id_of(thing: &Value) -> String {
    ["currency_id", "definition_id", "action_tag"].map(|field| thing[field].as_str().unwrap_or_default()).concat()
}

fn add_gains(counts: &mut BTreeMap<String, f64>, loot: &Value) {
    for gained in list(&loot["gained"]).iter().chain(list(&loot["gained_uses"])) {
        *counts.entry(id_of(gained)).or_default() += int(&gained["amount"]) as f64;
    }
}

async fn pearsons_statistic(app: &App, table: &str, counts: &BTreeMap<String, f64>) -> f64 {
    let (draws, odds): (f64, _) = (counts.values().sum(), app.call("GetOdds", json!({"loot_id": table})).await);
    assert_eq!(list(&odds["drops"]).len(), counts.len());
    let of_drop = |drop: &Value| {
        let expected = draws * text(&drop["average_with_pity"]).parse::<f64>().unwrap();
        (counts[&id_of(&drop["amount"])] - expected).powi(2) / expected
    };
    list(&odds["drops"]).iter().map(of_drop).sum()
}

#[tokio::test]
async fn seeded_draws_in_mixed_batches_match_the_odds_and_not_those_of_a_slightly_wrong_weight() {
    let app = App::with(LOTTERY, &[("test_dice_seed", "7"), NO_TIMEOUTS[0], NO_TIMEOUTS[1]]).await;
    let (mut counts, mut single_draws) = (BTreeMap::new(), BTreeMap::new());
    for batch in 0..10 {
        let mut requests = Vec::new();
        for account in 0..200 {
            let who = player(&format!("p{batch}-{account}"));
            let draw =
                |times| json!({"operations": [{"draw_loot": {"player": who, "loot_id": "fair", "times": times}}]});
            let consume =
                json!({"operations": [{"try_consume_action": {"player": who, "action_tag": MARKET, "amount": 1}}]});
            requests.extend([draw(1), consume, draw(1), draw(60)]);
        }
        for result in list(&app.call("Batch", json!({"requests": requests})).await["results"]) {
            like!(result["response"], {"allowed": true});
            let loot = &result["response"]["results"][0]["loot"];
            if loot["times"] == 1 {
                add_gains(&mut single_draws, loot);
            }
            if !loot.is_null() {
                add_gains(&mut counts, loot);
            }
        }
    }
    assert_eq!(counts.values().sum::<f64>(), 124_000.0);
    // A bias against the drops that need more loaded would show most in requests of one draw.
    assert!(pearsons_statistic(&app, "fair", &single_draws).await < CRITICAL, "{single_draws:?}");
    assert!(pearsons_statistic(&app, "fair", &counts).await < CRITICAL, "{counts:?}");
    assert!(pearsons_statistic(&app, "near", &counts).await > CRITICAL, "{counts:?}");
}

#[tokio::test]
async fn seeded_draws_with_pity_match_the_odds_with_pity() {
    let app = App::with(LOTTERY, &[("test_dice_seed", "7")]).await;
    let mut counts = BTreeMap::new();
    for _ in 0..40 {
        add_gains(
            &mut counts,
            &app.player("ada").must("DrawLoot", json!({"loot_id": "pitied", "times": 4999})).await["loot"],
        );
    }
    assert!(pearsons_statistic(&app, "pitied", &counts).await < CRITICAL, "{counts:?}");
    assert!(pearsons_statistic(&app, "sooner", &counts).await > CRITICAL, "{counts:?}");
}

#[tokio::test]
async fn a_player_sees_the_odds_of_tables_boxes_and_gear_under_any_version() {
    let app = App::with("", &[("token_secrets", "a-secret-for-the-odds-0123456789-abc")]).await;
    let client = app.key(&text(&app.player("ada").call("CreatePlayerToken", json!({})).await["token"]));
    let boss = client.call("GetOdds", json!({"loot_id": "sunken_king"})).await;
    like!(boss["drops"][0], {"amount": {"currency_id": "gold", "min": 100, "max": 200}, "chance": "1", "average": "150"});
    like!(boss["drops"][2], {"amount": {"definition_id": "iron_ore", "min": 0, "max": 6}, "chance": "0.84", "average": "2.4"});
    // With pity it is 0.01 / (1 - 0.99^90).
    let blade = json!({"chance": "0.01", "chance_with_pity": "0.01679915524", "pity_id": "runed_blade", "rising_chances": ["1"]});
    like!(boss["tables"], [{"draws": 2, "entries": [{}, {}, blade, {}]}, {"entries": [{"chance": "0.5", "average": "0.09"}, {}, {}]}]);
    let strongbox = client.call("GetOdds", json!({"definition_id": "keep_strongbox"})).await;
    like!(strongbox["tables"][0]["entries"][3], {"rises_from": 41, "certain_by": 50});
    assert_eq!(strongbox["tables"][0]["entries"][3]["rising_chances"][0], "0.118");

    let sword = client.call("GetOdds", json!({"definition_id": "iron_sword"})).await;
    assert_eq!(each(&sword["stats"], "chance"), json!(["0.85", "0.7333333333", "0.4166666667"]));
    like!(sword["enhance"], [{"certain_by": 1}, {"chance": "0.6", "chance_with_pity": "0.6157635468", "certain_by": 4}, {"chance_with_pity": ""}, {}]);

    app.publish("loot.toml", "weight = 30", "weight = 130").await;
    like!(client.call("GetOdds", json!({"loot_id": "sunken_king"})).await, {"catalog_version": 2, "drops": [{}, {}, {"chance": "0.51"}, {}, {}, {}]});
    assert_eq!(client.call("GetOdds", json!({"loot_id": "sunken_king", "catalog_version": 1})).await, boss);
    for (code, request, cause) in [
        (Code::InvalidArgument, json!({}), "loot_id or definition_id"),
        (Code::InvalidArgument, json!({"loot_id": "sunken_king", "definition_id": "apple"}), "not both"),
        (Code::NotFound, json!({"loot_id": "apple"}), "unknown loot table"),
        (Code::NotFound, json!({"definition_id": "sunken_king"}), "unknown item definition"),
        (Code::NotFound, json!({"loot_id": "sunken_king", "catalog_version": 3}), "unknown catalog version"),
    ] {
        says!(client.fails(code, "GetOdds", request).await, cause);
    }
}

#[tokio::test]
async fn the_command_line_shows_the_odds_and_how_an_edit_changes_them() {
    let app = App::with("items.'=cmd' = {}\nloot.odd.always.'=cmd' = 1", &[]).await;
    let folder = app.folder.path();
    says!(
        app.cli_in(folder, "catalog odds .").await.ok(),
        "1.67992%",
        "certain by draw 90",
        "on draw 41",
        "level 2",
        "73.3333%"
    );
    let csv = app.cli_in(folder, "catalog odds . --csv --loot sunken_king --loot odd").await.ok();
    says!(
        csv,
        "id,part,what,amount,chance,",
        "loot.sunken_king,drop,iron_ore,0..6,0.84,,2.4,",
        "loot.odd,drop,'=cmd,1,1,"
    );
    says!(app.cli_in(folder, "catalog odds . --item nope").await.error(), "unknown item definition");

    app.edit("loot.toml", "weight = 3, grants = { ember_ruby", "weight = 13, grants = { ember_ruby");
    app.edit("items.toml", "max = 5, weight = 3", "max = 5, weight = 2");
    says!(
        app.cli_in(folder, "catalog diff .").await.ok(),
        "~ loot.keep_treasures.entries[2].weight: 3 -> 13",
        "~ loot.keep_treasures: odds of ember_ruby: chance 30% -> 65%, average 0.3 -> 0.65\n",
        "~ loot.sunken_king: odds of ember_ruby: chance 5.3271% -> 11.3578%, average 0.054 -> 0.117, with pity",
        "~ items.iron_sword: odds of strength: chance 85% -> 76.6667%"
    );
    app.cli_in(folder, "catalog publish .").await.ok();
    says!(app.cli(&["catalog", "odds", "--loot", "keep_treasures"]).await.ok(), "65%");
    says!(app.cli(&["catalog", "odds", "--loot", "keep_treasures", "--version", "1"]).await.ok(), "30%");
}
