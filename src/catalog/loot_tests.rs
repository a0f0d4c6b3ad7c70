//! What `catalog check` says of loot tables, enhancing and sockets.

use super::tests::outcome;

const GAME: &str = "
    currencies.gold = { cap = 500 }
    vendors.shop = {}
    stats.attack = {}
    items.rod.fees.sell_price.gold = 20
    items.old.retired = true
    loot.rods.entries = [{ grants.rod = 1 }, {}]
";

/// There must be one finding that contains `expected`, or none if that is empty.
#[track_caller]
fn finds(toml: &str, expected: &str) {
    let findings = outcome("a.toml", format!("{GAME}{toml}").as_bytes());
    assert_eq!(findings.len(), usize::from(!expected.is_empty()), "{toml}: {findings:?}");
    assert!(findings.concat().contains(expected), "{toml}: {findings:?}");
}

#[test]
fn a_table_that_cannot_work_is_an_error() {
    for (toml, expected) in [
        ("loot.a = {}", "error: loot.a is empty"),
        ("loot.a.entries = [{ weight = 3 }]", "error: loot.a is empty"),
        ("loot.a.always_loot = ['a']", "error: loot.a leads in a circle: a -> a"),
        ("loot.a.entries = [{ loot = 'b' }]\nloot.b.always_loot = ['a']", "leads in a circle: a -> b -> a"),
        ("loot.a.entries = [{ loot = 'rodz' }, { grants.rod = 1 }]", "rodz"),
        ("loot.a.entries = [{ weight = 0, grants.rod = 1 }]", "weight"),
        ("loot.a.always.gold = '3..1'", "a range like \"1..3\""),
        ("loot.a.always.gold = '1-3'", "a range like \"1..3\""),
        ("loot.a.always.gold = '0..0'", "a range like \"1..3\""),
        ("loot.a.always.gold = '0 .. 3'", ""),
        ("loot.a.always.old = 1", "grants old, which is retired"),
        ("loot.a.always.gold = '1..501'", "warning: loot.a could grant more gold than its cap"),
        ("loot.a.always.gold = 300\nloot.b.always_loot = ['a', 'a']", "warning: loot.b could grant more gold"),
        ("loot.a.always.rod = 101", "warning: loot.a could give 101 stacks, and a player has 100 slots"),
        ("items.hat.expiring.at = 2027-01-01T00:00:00Z\nloot.a.always = { hat = 1 }", ""),
        ("items.hat.expiring.at = 2027-01-01T00:00:00Z\nloot.a.always = { hat = 1, gold = 1 }", "from then every draw"),
        ("loot.a = { draws = 2, repeats = false, entries = [{ loot = 'rods' }] }", "2 draws without repeats"),
        ("items.box.usable = { used_up = true, loot = 'none' }", "none"),
    ] {
        finds(toml, expected);
    }
}

#[test]
fn pity_that_cannot_keep_its_word_is_an_error() {
    let pitied = "{ grants.rod = 1, certain_by = 9, pity = 'p' }";
    for (toml, expected) in [
        (format!("loot.a.entries = [{pitied}]"), "pity counter"),
        (format!("pity.p = {{}}\nloot.a.entries = [{pitied}]\nloot.b.entries = [{pitied}]"), ""),
        (format!("pity.p = {{}}\nloot.a.entries = [{pitied}, {pitied}]"), "two entries on the pity counter p"),
        (
            format!("pity.p = {{}}\nloot.a.entries = [{pitied}]\nloot.b.entries = [{pitied}, {{ loot = 'a' }}]"),
            "in two tables",
        ),
        (format!("pity.p = {{}}\nloot.a.entries = [{pitied}, {{ certain_by = 1 }}]"), "none can be certain by draw 1"),
        ("loot.a.entries = [{ grants.rod = 1, rises_from = 3 }]".to_owned(), "certain_by"),
        ("loot.a.entries = [{ grants.rod = 1, certain_by = 2, rises_from = 3 }]".to_owned(), "rises_from"),
    ] {
        finds(&toml, expected);
    }
}

#[test]
fn tables_past_a_limit_are_refused() {
    let chain = |length: usize, draws: usize| {
        let link = |n: usize| format!("loot.t{n} = {{ draws = {draws}, entries = [{{ loot = 't{}' }}] }}\n", n + 1);
        format!("{}loot.t{length}.always.rod = 1", String::from_iter((1..length).map(link)))
    };
    finds(&chain(32, 1), "");
    finds(&chain(33, 1), "more than 32 deep");
    finds(&chain(4, 100), "draws, with the tables within it; the limit is 10000");

    let entries = String::from_iter((1..=200).map(|weight| format!("{{ weight = {weight}, grants.rod = 1 }},")));
    finds(&format!("loot.a = {{ draws = 30, entries = [{entries}] }}"), "");
    finds(&format!("loot.a = {{ draws = 30, repeats = false, entries = [{entries}] }}"), "steps");
}

#[test]
fn an_offer_that_pays_for_itself_on_average_gets_a_warning() {
    let warning = "warning: offers.o has no limit";
    let boxed = "items.box.usable = { used_up = true, loot = 'rods' }\n";
    let pitied = "loot.kind.entries = [{ grants.rod = 1, certain_by = 2 }, {}]\n";
    for (toml, expected) in [
        ("offers.o = { cost.gold = 10, loot = 'rods' }".to_owned(), ""),
        ("offers.o = { cost.gold = 9, loot = 'rods' }".to_owned(), warning),
        ("currencies.free = {}\noffers.o = { cost.'free|gold' = 10, loot = 'rods' }".to_owned(), ""),
        ("currencies.free = {}\noffers.o = { cost.'free|gold' = 9, loot = 'rods' }".to_owned(), warning),
        (format!("{boxed}offers.o = {{ cost.gold = 10, grants.box = 1 }}"), ""),
        (format!("{boxed}offers.o = {{ cost.gold = 9, grants.box = 1 }}"), warning),
        // Pity makes it two rods in three draws.
        (format!("{pitied}offers.o = {{ cost.gold = 14, loot = 'kind' }}"), ""),
        (format!("{pitied}offers.o = {{ cost.gold = 13, loot = 'kind' }}"), warning),
    ] {
        finds(&toml, expected);
    }
}

#[test]
fn aids_and_sockets_that_cannot_work_are_pointed_out() {
    for (toml, expected) in [
        ("items.a.enhance.levels = [{ chance = 0.5, protection.gold = 1 }]", "protects from nothing"),
        ("items.a.enhance.levels = [{ chance = 0.5, boosters.rodz.chance = 0.1 }]", "rodz"),
        ("items.a.enhance.levels = [{ chance = 0.5, chance_per_failure = 10 }]", "from 0 to 1"),
        ("items.a.enhance.levels = [{ chance = 0.5, chance_per_failure = 0.1, on_failure = 'drop' }]", "cannot add up"),
        ("items.a = { gem = {}, requires.level = 9 }", "warning: items.a.gem can be socketed by anybody"),
        ("items.a = { gem = {}, sockets.kinds = ['red'] }", "error: items.a"),
        ("items.a = { stackable.max = 5, sockets.kinds = ['red'] }", "error: items.a"),
        ("items.a.sockets.kinds = []", "error: items.a.sockets.kinds"),
        ("items.a.sockets.kinds = ['red']\nitems.b.gem.fits = ['blue']", "warning: items.b"),
    ] {
        finds(toml, expected);
    }
}
