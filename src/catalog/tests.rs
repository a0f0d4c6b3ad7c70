use proptest::prelude::*;

use super::*;
use crate::rules::testing::{fuzz_cases, seeded};

/// One file's findings, and then its limits.
pub fn outcome(name: &str, bytes: &[u8]) -> Vec<String> {
    let report = check(&[Source { name: name.into(), bytes: bytes.into() }]);
    let limits = report.catalog.iter().flat_map(|catalog| catalog.limits.values());
    let limits = limits.map(|it| format!("{}: {} {} {}", it.tag, it.max_uses, it.schedule, it.scope));
    report.findings.iter().map(ToString::to_string).chain(limits).collect()
}

/// A sample file with a few stretches replaced by punctuation or by any bytes at all.
pub fn mutated(name: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let original = sample().into_iter().find(|source| source.name == name).unwrap().bytes;
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"(){}[]\"',=\\\n;/+-.!0 9"[..])];
    prop::collection::vec((any::<prop::sample::Index>(), 0..6usize, prop::collection::vec(byte, 0..4)), 1..5).prop_map(
        move |edits| {
            let mut bytes = original.clone();
            for (at, length, replacement) in edits {
                let at = at.index(bytes.len());
                bytes.splice(at..bytes.len().min(at + length), replacement);
            }
            bytes
        },
    )
}

#[test]
fn the_built_in_sample_is_the_whole_folder_and_has_no_findings() {
    let (built_in, folder) = (check(&sample()), read(&["config/catalog".into()]).unwrap().check());
    assert_eq!(built_in.findings, []);
    assert_eq!(built_in.catalog.unwrap(), folder.catalog.unwrap());
}

#[test]
fn likely_mistakes_are_pointed_out() {
    let shop = "currencies.gold = { cap = 50 }\nvendors.v = {}\nitems.rod.fees.sell_price.gold = 9\n";
    for (toml, expected) in [
        ("offers.o = { cost.gold = 8, grants.rod = 1 }", "warning: offers.o has no limit, and its items sell for more"),
        ("offers.o = { cost.gold = 9, grants.rod = 1 }", ""),
        ("offers.o.grants.gold = 51", "warning: offers.o grants more gold than its cap"),
        ("limits.A.max_uses = 1\noffers.o.limits = ['A', 'a']", "error: offers.o names a limit twice"),
        ("items.tap.usable.grants.gold = 1", "warning: items.tap.usable grants something without end"),
        ("items.egg.usable = { used_up = true, grants.egg = 2 }", "grants something without end"),
        ("items.egg.usable = { used_up = true, grants.gold = 2 }", ""),
        ("items.old.retired = true\nitems.egg.usable = { used_up = true, grants.old = 1 }", "which is retired"),
        ("limits.A.max_uses = 10\noffers.o.cost.A = 50", "more than the 10 uses that the limit can hold"),
        ("limits.A.max_uses = 10\nfees.reforge.A = 5", "error: fees.reforge.A names the limit A"),
        ("items.pass.expiring = { at = 2030-01-01T00:00:00Z, round_up_to = '1h' }", "has no effect without after"),
        ("[templates.hat]\nsheets = ['items.csv']", "error: templates.hat.sheets belongs at the top of its file"),
        ("containers.Bag.capacity = 8", "warning: containers.Bag is not the container `bag`"),
        ("items.hat.binding.on = 'equip'", "warning: items.hat.binding is on equip"),
    ] {
        let findings = outcome("a.toml", format!("{shop}{toml}").as_bytes()).join("\n");
        assert!(findings.contains(expected) && findings.is_empty() == expected.is_empty(), "{toml}: {findings}");
    }
}

#[test]
fn schedules_read_as_people_write_them() {
    for (fields, expected) in [
        ("", "daily at 00:00 UTC character"),
        ("reset = '90m'", "every 90 minutes character"),
        ("reset = '1h 30m'", "every 90 minutes character"),
        ("reset = 'Weekly'\nweekday = 'Friday'\nscope = 'ACCOUNT'", "weekly on friday at 00:00 UTC account"),
        (
            "reset = 'monthly'\nday = 31\nat = '4:30'\ntime_zone = 'asia/tokyo'",
            "monthly on day 31 at 04:30 Asia/Tokyo character",
        ),
        ("at = 04:30:00", "daily at 04:30 UTC character"),
        ("reset = 'never'", "never character"),
    ] {
        let text = format!("\u{feff}[limits.'Épée.鍛冶']\r\n\r\nmax_uses = 2\r\n{fields}");
        assert_eq!(outcome("a.toml", text.as_bytes()), [format!("Épée.鍛冶: 2 {expected}")]);
    }
}

#[test]
fn what_cannot_work_is_an_error_with_its_line() {
    let gear = "[containers.worn]\nkind = 'equipment'\ngear_slots = ['hand']\n[stats.luck]\n[items.a.equipment]\ngear_slot = 'hand'\n";
    let (limit, offer) = ("[limits.A]\nmax_uses = 9\n", "[offers.a]\n");
    let rest = format!("{limit}refill = {{ amount = 1, for_each_unused = ");
    let one_morning = "opens = 2027-03-01T06:00:00Z\ncloses = 2027-03-01T12:00:00Z\n";
    for (text, line, cause) in [
        ("[limits.A]\nmax_use = 3", 2, "did you mean `max_uses`?"),
        ("[limits.A]\nmax_uses = -1", 2, "limits.A.max_uses must be a whole number of at least 0"),
        ("[limits.A.B]\nmax_uses = 1", 1, "a tag with dots needs quotes"),
        ("[limits.A]\nmax_uses = 1\nreset = '30M'", 3, "in lower case"),
        ("[limits.A]\nmax_uses = 1\nreset = '1h'\nat = '04:00'", 4, "must be left out unless reset is daily"),
        ("[limits.A]\nmax_uses = 1\ntime_zone = 'Mars/Olympus'", 3, "an IANA time zone"),
        ("[limits.A]\nmax_uses = 1\n[limits.a]\nmax_uses = 1", 3, "limit a is already declared at a.toml:1"),
        ("[item.a]", 1, "did you mean `items`?"),
        ("[items.a]\ndurability = { max = 5 }\nstackable = { max = 5 }", 3, "cannot be combined with durability"),
        ("[items.a]\nenhance = { levels = [{ chance = 1.5 }] }", 2, "levels[1].chance must be from 0 to 1"),
        (&format!("{gear}pool = []"), 7, "pool must not be empty"),
        (&format!("{gear}pool = [{{ stat = 'luck', min = 2, max = 1 }}]"), 7, "has a min above its max"),
        (&format!("{gear}stats = {{ luck = 1.5 }}"), 7, "0 of them decimals"),
        ("[items.a]\nequipment = { gear_slot = 'hand' }", 2, "unknown gear slot"),
        (
            "[currencies.gold]\n[offers.a]\ncost = { glod = 1 }",
            3,
            "unknown currency or item `glod`; did you mean `gold`?",
        ),
        ("[items.a]\nusable = { limit = 'Nope' }", 2, "unknown limit `Nope`"),
        ("[items.a]\nretired = true\n[offers.b]\ngrants = { a = 1 }", 3, "grants a, which is retired"),
        ("[containers.bag]\ncapacity = 10001", 2, "from 1 to 10000"),
        ("[pieces.p]\nfields = { n = 1 }\n[items.a]\ncustom = { p = { n = 'x' } }", 4, "it is declared as an integer"),
        (&format!("{limit}refill = {{ amount = 1, every = '1m' }}\nreset = 'daily'"), 4, "either resets or refills"),
        (&format!("{limit}refill = {{ amount = 1, every = '1m' }}\ncarry_over = 2"), 4, "either resets or refills"),
        (&format!("{limit}refill = {{ amount = 1 }}"), 3, "needs either `every` or `for_each_unused`"),
        (&format!("{limit}refill = {{ amount = 0, every = '1m' }}"), 3, "from 1 to 1000000000"),
        (&format!("{limit}refill = {{ amount = 1, every = '5ms' }}"), 3, "from 1s to 100 years"),
        (&format!("{limit}reset = 'never'\ncarry_over = 2"), 4, "needs a limit that resets"),
        (&format!("{rest}'A' }}"), 3, "cannot form a chain or a circle"),
        (&format!("{rest}'Nope' }}"), 3, "unknown limit `Nope`"),
        (&format!("{rest}'B' }}\n[limits.B]\nmax_uses = 1\nreset = 'never'"), 3, "which never resets"),
        (&format!("{rest}'B' }}\n[limits.B]\nmax_uses = 1\nscope = 'account'"), 3, "the two must have the same"),
        (&format!("{limit}opens = 2027-03-02T00:00:00Z\ncloses = 2027-03-01T00:00:00Z"), 4, "must come after opens"),
        (&format!("{limit}opens = 2027-03-02T10:00:00"), 3, "names no time zone"),
        (&format!("{limit}closes = 'soon'"), 3, "a date and time"),
        (&format!("{offer}time_zone = 'UTC'"), 2, "must be left out unless"),
        (&format!("{offer}open_during = {{ from = 'saturday', until = 'monday 00:00' }}"), 2, "saturday 00:00"),
        (&format!("{offer}open_during = {{ from = 'friday 18:00', until = '20:00' }}"), 2, "in both"),
        (&format!("{offer}open_during = [{{ from = '18:00', until = '18:00' }}]"), 2, "the same time"),
        (&format!("{offer}{one_morning}open_during = {{ from = '18:00', until = '20:00' }}"), 4, "never comes between"),
        (&format!("{offer}cost = {{ '#ore' = 1 }}"), 2, "unknown item tag `ore`"),
        (&format!("{offer}cost = {{ 'a|b' = 1 }}\n[items.a]"), 2, "unknown currency or item `b`"),
        (&format!("{offer}grants = {{ 'a|b' = 1 }}\n[items.a]\n[items.b]"), 2, "must name one thing"),
        (&format!("{offer}grants = {{ Energy.Life = 1 }}"), 2, "an id with dots needs quotes"),
        (&format!("{offer}limits = ['A']\ncost.A = 2\n{limit}"), 1, "names a limit twice"),
        (&format!("{offer}pay_from = ['worn']\n{gear}"), 2, "only a container of the kind"),
        ("[items.a]\nexpiring = {}", 2, "needs `after`"),
        ("[items.a]\n[items.a]", 2, "duplicate key"),
    ] {
        let found = outcome("a.toml", text.as_bytes());
        assert!(
            found.len() == 1 && found[0].starts_with(&format!("a.toml:{line}: error:")) && found[0].contains(cause),
            "{text}: {found:?}"
        );
    }
}

#[test]
fn an_error_says_what_it_found() {
    for (text, expected) in [
        ("containers.bag.capacity = '100'", "must be a whole number from 1 to 10000, not the text \"100\""),
        ("containers.bag.capacity = 1.5", "not 1.5"),
        ("limits.A = { max_uses = 1, reset = 'daily.', at = '04:00' }", "like \"30m\", not the text \"daily.\""),
        ("items.a.equipment.gear_slot = ['hand', 'ring']", "must be text in quotes, not a list of 2"),
        ("currencies.gold = {}\noffers.a.cost.'gold\u{200b}' = 1", "unknown currency or item `gold\\u{200b}`"),
        ("[currency.gold]\n[offers.a]\ncost.gold = 1", "did you mean `currencies`?"),
        (&format!("items.a.name = '{}'", "x".repeat(512 * 1024)), "the limit for a definition is 524288"),
    ] {
        let found = outcome("a.toml", text.as_bytes());
        assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
    }
}

/// Every way to put `wrong` in the place of one value within `tree`.
pub fn spoiled(tree: &::toml::Value, wrong: &::toml::Value) -> Vec<::toml::Value> {
    fn within<K: ::toml::value::Index>(tree: &::toml::Value, key: K, wrong: &::toml::Value) -> Vec<::toml::Value> {
        let mut copies = Vec::new();
        for child in spoiled(&tree[&key], wrong).into_iter().chain([wrong.clone()]) {
            let mut copy = tree.clone();
            copy[&key] = child;
            copies.push(copy);
        }
        copies
    }
    match tree {
        ::toml::Value::Table(table) => table.keys().flat_map(|key| within(tree, key, wrong)).collect(),
        ::toml::Value::Array(list) => (0..list.len()).flat_map(|index| within(tree, index, wrong)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn any_one_wrong_value_in_the_sample_is_one_finding() {
    // No key takes a date that old.
    let wrong = ::toml::Value::Datetime("1900-03-02T00:00:00Z".parse().unwrap());
    let mut tried = 0;
    for (index, source) in sample().iter().enumerate().filter(|(_, source)| source.name.ends_with(".toml")) {
        for tree in spoiled(&::toml::from_slice(&source.bytes).unwrap(), &wrong) {
            let mut sources = sample();
            sources[index].bytes = ::toml::to_string(&tree).unwrap().into();
            let findings = Vec::from_iter(check(&sources).findings.iter().map(ToString::to_string));
            assert!(findings.len() == 1 && findings[0].ends_with("not 1900-03-02T00:00:00Z"), "{findings:#?}");
            tried += 1;
        }
    }
    assert!(tried > 200, "{tried}");
}

#[test]
fn unreadable_files_name_the_cause() {
    let utf16: Vec<_> = "[items.a]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes, cause) in [
        ("a.toml", &b"\n[items.caf\xe9]"[..], "a.toml:2: error: this is not UTF-8"),
        ("a.toml", &utf16, "a.toml:1: error: this holds NUL bytes"),
        ("a.json", b"{}", "a.json: error: a catalog file's name must end in .toml, .ini, .csv"),
        ("a.ini", b"[Other]\nName=caf\xe9", "a.ini: notice: the section"),
        ("a.ini", &vec![b' '; MAX_CATALOG_BYTES + 1], "a.ini: error: the catalog is larger than the limit of 32 MiB"),
    ] {
        let found = outcome(name, bytes);
        assert!(found.len() == 1 && found[0].starts_with(cause), "{found:?}");
    }
}

proptest! {
    #![proptest_config(seeded(fuzz_cases(200)))]

    #[test]
    fn a_damaged_file_gives_an_error_or_a_catalog_that_can_be_stored(bytes in mutated("items.toml")) {
        let mut sources = sample();
        sources.iter_mut().find(|source| source.name == "items.toml").unwrap().bytes = bytes;
        let report = check(&sources);
        match report.catalog {
            Some(catalog) => prop_assert_eq!(serde_json::from_value::<Catalog>(serde_json::json!(catalog)).unwrap(), catalog),
            None => prop_assert!(!report.findings.is_empty()),
        }
    }
}
