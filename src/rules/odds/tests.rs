//! The odds, held against figures that were worked out another way, and against the dice.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rand::SeedableRng;

use super::*;
use crate::rules::Dice;
use crate::rules::catalog::Catalog;
use crate::rules::loot::{Roll, Thing};
use crate::rules::testing::{catalog_of, name, seeded};

const GOODS: &str = "currencies = { a = {}, b = {}, c = {}, d = {} }\npity = { x = {}, y = {} }\n";

fn catalog(loot: &str) -> Catalog {
    catalog_of(&format!("{GOODS}{loot}"))
}

fn odds_of(catalog: &Catalog, currency: &str) -> DropOdds {
    let drops = &catalog.loot[&name("t")].odds(catalog).unwrap().drops;
    drops.get(&Thing::Currency(name(currency))).copied().unwrap_or_default()
}

#[test]
fn figures_have_their_digits_and_no_noise() {
    for (number, shown) in
        [(0.1 + 0.2, "0.3"), (1.0 / 3.0, "0.3333333333"), (-0.0, "0"), (1e-12, "0.000000000001"), (2.5e-40, "2.5e-40")]
    {
        assert_eq!(figure(number, DIGITS), shown);
    }
}

#[test]
fn small_tables_have_the_odds_that_follow_by_hand() {
    let pitied = |chance: f64, draws: i32| chance / (1.0 - (1.0 - chance).powi(draws));
    for (table, chance, average, with_pity) in [
        ("always.a = '0..3'", 0.75, 1.5, 1.5),
        ("draws = 2\nentries = [{ grants.a = '1..3' }, { weight = 3 }]", 7.0 / 16.0, 1.0, 1.0),
        // The lightest of three is among two draws in 25 of 60 cases.
        (
            "draws = 2\nrepeats = false\nentries = [{ weight = 3 }, { weight = 2 }, { grants.a = 1 }]",
            25.0 / 60.0,
            25.0 / 60.0,
            25.0 / 60.0,
        ),
        // Of six pairs, only one has neither.
        ("draws = 2\nrepeats = false\nentries = [{}, {}, { grants.a = 1 }, { grants.a = 2 }]", 5.0 / 6.0, 1.5, 1.5),
        ("entries = [{ weight = 99 }, { grants.a = 1, certain_by = 90 }]", 0.01, 0.01, pitied(0.01, 90)),
        (
            "entries = [{ weight = 999_999_999 }, { grants.a = 1, certain_by = 10_000 }]",
            1e-9,
            1e-9,
            1.000_004_999_508e-4,
        ),
        // Its chances are 1/4, 5/8 and 1, so it takes 1 + 3/4 + 9/32 draws.
        ("entries = [{ weight = 3 }, { grants.a = 1, certain_by = 3, rises_from = 2 }]", 0.25, 0.25, 32.0 / 65.0),
        (
            "always_loot = ['u']\nentries = [{ loot = 'u' }, {}]\n[loot.u]\nentries = [{ weight = 3 }, { grants.a = 1, certain_by = 2 }]",
            1.0 - 0.75 * 0.875,
            0.375,
            1.5 * pitied(0.25, 2),
        ),
    ] {
        let odds = odds_of(&catalog(&format!("[loot.t]\n{table}")), "a");
        let shown = |numbers: [f64; 3]| numbers.map(|number| figure(number, DIGITS));
        assert_eq!(
            shown([odds.chance, odds.average.without_pity, odds.average.with_pity]),
            shown([chance, average, with_pity]),
            "{table}"
        );
    }
}

#[test]
fn tables_of_the_sizes_that_games_have_can_be_worked_out() {
    let entries =
        |count: i64| String::from_iter((1..=count).map(|weight| format!("{{ weight = {weight}, grants.a = 1 }},")));
    for table in [
        format!("draws = 3\nrepeats = false\nentries = [{}]", entries(50)),
        format!("draws = 3\nrepeats = false\nentries = [{}{{ certain_by = 40 }}]", entries(8)),
        format!("entries = [{}{{ certain_by = 300, pity = 'x' }}, {{ certain_by = 10, pity = 'y' }}]", entries(1000)),
    ] {
        let catalog = catalog(&format!("[loot.t]\n{table}"));
        let table = &catalog.loot[&name("t")];
        let picks: f64 = table.odds(&catalog).unwrap().picks.iter().map(|picks| picks.with_pity).sum();
        assert_eq!(figure(picks, DIGITS), table.draws.to_string());
    }
}

/// The text of a table whose entries may open `inner`, and may have pity on these counters.
fn any_table(id: &'static str, inner: &'static str, counters: &'static [&str]) -> impl Strategy<Value = String> {
    let entry = (1..6i64, prop::sample::select(&["a", "b", "c"]), 0..3i64, any::<bool>());
    let pity = prop::collection::vec(prop::option::of((2..9i64, 0..4i64)), counters.len());
    (prop::collection::vec(entry, 3..6), 1..4, any::<bool>(), pity).prop_map(
        move |(entries, draws, repeats, pities)| {
            let mut text = format!("[loot.{id}]\ndraws = {draws}\nrepeats = {repeats}\nentries = [");
            for (index, (weight, thing, min, opens)) in entries.into_iter().enumerate() {
                text += &format!(
                    "{{ weight = {}, grants.{thing} = '{min}..2'",
                    if index < 2 { weight } else { weight * 4 }
                );
                text += if opens { inner } else { "" };
                if let Some(Some((by, rise))) = pities.get(index) {
                    text += &format!(
                        ", certain_by = {by}, rises_from = {}, pity = '{}'",
                        (by - rise).max(1),
                        counters[index]
                    );
                }
                text += " },";
            }
            text + "]\n"
        },
    )
}

const OPENINGS: usize = 4000;

/// What each of many openings in a row gives.
fn sample(catalog: &Catalog) -> Vec<BTreeMap<Thing, i64>> {
    let mut dice = Dice::seed_from_u64(1);
    let mut roll = Roll { catalog, dice: &mut dice, misses: BTreeMap::new(), drops: BTreeMap::new() };
    let open = |_| {
        roll.open(&catalog.loot[&name("t")]);
        std::mem::take(&mut roll.drops)
    };
    (0..OPENINGS).map(open).collect()
}

/// Whether the mean is within 5 standard errors.
fn is_near(values: &[f64], expected: f64) -> bool {
    let mean = values.iter().sum::<f64>() / OPENINGS as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / OPENINGS as f64;
    (mean - expected).abs() <= 5.0 * (variance / OPENINGS as f64).sqrt() + 2.0 / OPENINGS as f64
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_dice_keep_to_the_odds_and_the_bounds(outer in any_table("t", ", loot = 'u'", &["x", "y"]), inner in any_table("u", "", &["u"])) {
        let with_pity = catalog(&(outer + &inner));
        let mut without_pity = with_pity.clone();
        without_pity.loot.values_mut().flat_map(|table| &mut table.entries).for_each(|entry| entry.pity = None);
        let samples = [&with_pity, &without_pity].map(sample);
        for currency in ["a", "b", "c"] {
            let (odds, thing) = (odds_of(&with_pity, currency), Thing::Currency(name(currency)));
            let [pitied, plain] = samples.each_ref().map(|all| Vec::from_iter(all.iter().map(|it| it.get(&thing).copied().unwrap_or(0) as f64)));
            prop_assert!(is_near(&pitied, odds.average.with_pity) && is_near(&plain, odds.average.without_pity), "{currency}: {odds:?}");
            prop_assert!(is_near(&Vec::from_iter(plain.iter().map(|amount| amount.min(1.0))), odds.chance), "{currency}: {odds:?}");
            let most = with_pity.loot[&name("t")].reach(&with_pity).most.get(&thing).copied().unwrap_or(0);
            prop_assert!(pitied.iter().chain(&plain).all(|amount| (odds.least..=most).contains(&(*amount as i64))));
        }
    }
}

#[test]
fn enhancing_has_the_odds_that_follow_by_hand() {
    for (level, certain_after, with_pity) in [
        ("chance = 0.3", None, Some(0.3)),
        ("chance = 0, pity = 3", Some(3), Some(0.25)),
        ("chance = 0.5, pity = 1", Some(1), Some(1.0 / 1.5)),
        ("chance = 0.5, chance_per_failure = 0.3", Some(2), Some(1.0 / 1.6)),
        ("chance = 0.5, pity = 1, on_failure = 'destroy'", None, None),
        ("chance = 0.5, pity = 1, on_failure = 'destroy', protection = {}", Some(1), Some(1.0 / 1.5)),
        ("chance = 0.5, on_failure = 'destroy', protection = {}", None, Some(0.5)),
    ] {
        let catalog = catalog(&format!("items.i.enhance.levels = [{{ {level} }}]"));
        let terms = &catalog.items[&name("i")].pieces.enhance.as_ref().unwrap().levels[0];
        let shown = |chance: Option<f64>| chance.map(|chance| figure(chance, DIGITS));
        assert_eq!(
            (terms.certain_after(), shown(terms.chance_with_pity())),
            (certain_after, shown(with_pity)),
            "{level}"
        );
    }
}
