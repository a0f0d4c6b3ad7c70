//! Sheets and templates.

use proptest::prelude::*;

use super::tests::mutated;
use super::*;
use crate::rules::testing::{fuzz_cases, seeded};
use crate::sheet::tests::workbook;

const BASE: &str = "
    currencies.gold = {}
    containers.worn = { kind = 'equipment', gear_slots = ['hand', 'off_hand'] }
    stats = { attack = {}, crit = { decimals = 2 } }
    pieces.notes.fields = { code = '', weight = 0.0, rare = false, places = [] }";

fn report(files: &[(&str, &[u8])]) -> Report {
    let all = [("base.toml", BASE.as_bytes())].into_iter().chain(files.iter().copied());
    check(&Vec::from_iter(all.map(|(name, bytes)| Source { name: name.into(), bytes: bytes.into() })))
}

fn catalog(name: &str, bytes: &[u8]) -> Catalog {
    let report = report(&[(name, bytes)]);
    report.catalog.unwrap_or_else(|| panic!("{:#?}", report.findings))
}

fn findings(name: &str, bytes: &[u8]) -> Vec<String> {
    report(&[(name, bytes)]).findings.iter().map(ToString::to_string).collect()
}

#[test]
fn a_sheet_gives_the_catalog_that_its_toml_would() {
    let toml = catalog(
        "a.toml",
        br#"[items.007]
        name = "[Event] Axe"
        tags = ["weapon", "tier:3"]
        equipment = { gear_slot = "hand", blocks = ["off_hand"], stats = { attack = 1200, crit = 1.5 } }
        enhance.levels = [{ chance = 0.5 }]
        custom.notes = { code = "0012", weight = 2, rare = true, places = ["cave", 3] }
        [items.ore]
        usable = {}"#,
    );
    for (name, text) in [
        (
            "items.csv",
            "id,name,tags,equipment.gear_slot,equipment.blocks,equipment.stats.attack,equipment.stats.crit,enhance.levels,custom.notes.code,custom.notes.weight,custom.notes.rare,custom.notes.places,usable\n\
             007,[Event] Axe,\"weapon, tier:3\",hand,off_hand,\"1,200\",1.5,[{ chance = 0.5 }],0012,2,TRUE,\"[\"\"cave\"\", 3]\",\n\
             ore,,,,,,,,,,,,{}",
        ),
        (
            "data/Items (2).CSV",
            "\u{feff}Unsere Gegenstände\r\n\r\nID;Name;TAGS;Equipment;Equipment.Stats.attack;equipment.stats.crit;Enhance;custom.notes;# Notiz;usable.Used Up\r\n\
             # Waffen\r\n\
             007;[Event] Axe;['weapon', 'tier:3'];{ gear_slot = 'hand', blocks = ['off_hand'] };1.200;1,50;{ levels = [{ chance = 0.5 }] };{ code = '0012', weight = 2.0, rare = true, places = ['cave', 3] };neu\r\n\
             ;;;;;;;;nur eine Notiz\r\n\
             ore;;;;;;;;;FALSCH\r\n",
        ),
    ] {
        assert_eq!(catalog(name, text.as_bytes()), toml, "{name}");
    }
}

#[test]
fn a_workbooks_tabs_go_by_their_own_names_or_else_by_the_files() {
    let game =
        workbook(&[("Items - ores", "id\nore"), ("lookup", "id\nx"), ("limits", "id,max_uses,at\nA.B,2,4:30 AM")]);
    let expected = catalog("a.toml", b"items.ore = {}\nlimits.'A.B' = { max_uses = 2, at = '04:30' }");
    assert_eq!(catalog("items.xlsx", &game), expected);
    assert!(findings("game.xlsx", &game)[0].starts_with("game.xlsx[lookup]: notice: is not read"));

    let unnamed = workbook(&[("Ores", "id\nore"), ("Woods", "id\noak"), ("Read me", "hello")]);
    assert_eq!(catalog("items.xlsx", &unnamed).items.len(), 2);
    assert!(findings("game.xlsx", &unnamed)[0].contains("error: a sheet's name, or that of its file, must begin"));
}

#[test]
fn what_is_wrong_in_a_sheet_is_one_finding_that_names_its_cell() {
    for (text, expected) in [
        ("id,stackable.max\na,5\n\nb,five", "4, cell B4: error: items.b.stackable.max must be a whole number"),
        (
            "id,stackable.max\na,1.000",
            "2, cell B2: error: items.a.stackable.max is \"1.000\", which may mean 1 or 1000",
        ),
        ("id,stackable.maxx\na,5\nb,6", "1, cell B1: error: unknown key `maxx` in items.*.stackable"),
        ("id,name,Name\na,x,y", "2, cell B2: error: items.a.name is set by two columns"),
        (
            "id,stackable,stackable.max\na,{ max = 1 },2",
            "2, cell B2: error: items.a.stackable.max is set by two columns",
        ),
        ("id,name\na,#REF!", "2, cell B2: error: items.a.name is the spreadsheet's error #REF!"),
        ("id,tags\na,[“x”]", "curly quotes"),
        ("id,custom.notes.places\na,cave", "2, cell B2: error: items.a.custom.notes.places must be a list"),
        ("id,,name\na,x,y", "2, cell B2: error: this column has no heading"),
        ("id,name\n,x", "2: error: this row has no id"),
        ("id,name\na,Sword, long", "2: error: this row has 3 cells"),
        ("id,name\na,x\nid,name", "3, cell A3: error: this is a second header"),
        ("id\na\na", "3, cell A3: error: items.a is already declared at items.csv:2, cell A2"),
        ("id\na\nTotal", "3, cell A3: warning: this row declares \"Total\" last"),
        ("id,name\nWeapons,\na,Axe", "2, cell A2: warning: this row declares \"Weapons\" and says nothing"),
        ("id,name,retired\na,true", "2: warning: this row has 2 cells, and the header has 3"),
        ("# notes,id,stackable.max\n# 1 seller,a,0", "2, cell C2: error: items.a.stackable.max must be"),
        ("name\nx", "items.csv: error: has no header"),
    ] {
        let found = findings("items.csv", text.as_bytes());
        assert!(found.len() == 1 && found[0].contains(expected), "{text}: {found:?}");
    }
    assert!(findings("items.xlsx", b"id,name")[0].contains("no xlsx workbook"));
    for entry in ["../items.csv", "/items.csv", "items.json"] {
        assert!(findings("a.toml", format!("sheets = ['{entry}']").as_bytes())[0].contains("in this file's folder"));
    }
}

#[test]
fn a_loot_table_with_a_row_for_each_drop_is_shown_its_entries() {
    let found = findings("loot.csv", b"id,weight\nchest,9").join("\n");
    assert!(found.contains("all of its drops go into entries"), "{found}");
}

#[test]
fn a_cell_that_declares_a_field_is_a_flag_only_as_a_spreadsheet_writes_one() {
    let from_cells = catalog("pieces.csv", b"id,fields.ground,fields.wet\nplace,sand,FAUX");
    assert_eq!(from_cells.pieces, catalog("a.toml", b"pieces.place.fields = { ground = 'sand', wet = false }").pieces);
}

#[test]
fn tables_are_merged_with_a_templates_and_all_else_replaces_it() {
    let templated = "
        templates.gear = { tags = ['gear'], equipment = { gear_slot = 'hand', stats = { attack = 1, crit = 2 } } }
        templates.blade = { like = 'gear', durability.max = 9, equipment.stats.attack = 5 }
        templates.daily = { max_uses = 3, at = '04:00' }
        items.a = { like = 'blade', tags = ['a'], equipment.stats.crit = 3 }
        limits.A = { like = 'daily', max_uses = 1 }";
    let written_out = "
        items.a = { tags = ['a'], durability.max = 9, equipment = { gear_slot = 'hand', stats = { attack = 5, crit = 3 } } }
        limits.A = { max_uses = 1, at = '04:00' }";
    assert_eq!(catalog("a.toml", templated.as_bytes()), catalog("a.toml", written_out.as_bytes()));
}

#[test]
fn what_is_wrong_with_a_template_is_said_once() {
    let users = "items.a = { like = 't', durability = {} }\nitems.b = { like = 't' }\n";
    let large = format!("templates.big.name = '{}'\n", "x".repeat(500_000));
    let many = String::from_iter((0..300).map(|number| format!("items.n{number}.like = 'big'\n")));
    for (text, expected) in [
        (format!("{users}templates.t.durability.max = 0"), "a.toml:3: error: templates.t.durability.max must be"),
        (format!("{users}templates.t.durability.maxx = 1"), "unknown key `maxx` in templates.t.durability"),
        (format!("{users}templates.t.like = 't'"), "templates.t.like leads in a circle"),
        (format!("{users}templates.t.like = 'u'"), "templates.t.like names the unknown template `u`"),
        ("templates.t = {}".to_owned(), "warning: templates.t is not used"),
        (large + &many, "may take 128 MiB from templates"),
    ] {
        let found = findings("a.toml", text.as_bytes());
        assert!(found.len() == 1 && found[0].contains(expected), "{text:.200}: {found:?}");
    }
}

proptest! {
    #![proptest_config(seeded(fuzz_cases(200)))]

    #[test]
    fn a_damaged_sheet_gives_an_error_or_a_catalog_that_can_be_stored(bytes in mutated("items-armory.csv")) {
        let mut sources = sample();
        sources.iter_mut().find(|source| source.name == "items-armory.csv").unwrap().bytes = bytes;
        let report = check(&sources);
        match report.catalog {
            Some(catalog) => prop_assert_eq!(serde_json::from_value::<Catalog>(serde_json::json!(catalog)).unwrap(), catalog),
            None => prop_assert!(report.errors().count() > 0),
        }
    }
}
