//! A catalog's entries in the keys and units that designers write, for diffs and listings.
//!
//! Every struct is taken apart with no `..`, so that a new field cannot change unseen.
#![deny(unused_variables)]

mod items;
mod limits;
mod loot;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;
use strum::VariantArray;

use super::allowance::Allowance;
use super::catalog::Catalog;
use super::conditions::Condition;
use super::costs::Cost;
use super::currency::{Bundle, Currency};
use super::items::{Container, ContainerKind, Definition};
use super::limits::Limit;
use super::loot::{Table, pity};
use super::offers::Offer;
use super::pieces::fees::Fees;
use super::pieces::vendor::Vendor;
use super::pieces::{custom, equipment};
use super::rewards::Reward;
use super::stops::Switch;
use super::{Name, Tag, mail};

/// The one key that no file has. A publish with a reset sets it.
pub const RESET_KEY: &str = "reset_for_everybody_at_version";

#[derive(Clone, Copy, PartialEq)]
pub enum Declared<'a> {
    Container(&'a Container),
    Currency(&'a Currency),
    Fees(&'a Fees),
    Item(&'a Definition),
    Limit(&'a Limit),
    Loot(&'a Table),
    Mail(&'a mail::Settings),
    Offer(&'a Offer),
    Piece(&'a custom::Declaration),
    Pity(&'a pity::Counter),
    Stat(&'a equipment::Stat),
    Support(&'a Allowance),
    /// Those that are off.
    Switches(&'a BTreeSet<Switch>),
    Vendor(&'a Vendor),
    /// Something that was carried over from an earlier version.
    Kept,
}

pub struct DeclaredSection<'a> {
    pub name: &'static str,
    /// By id. In a section with no ids, such as `fees`, that of the one entry is empty.
    pub entries: BTreeMap<&'a str, Declared<'a>>,
}

impl DeclaredSection<'_> {
    /// Like `items.sword`.
    pub fn path_of(&self, id: &str) -> String {
        if id.is_empty() { self.name.to_owned() } else { format!("{}.{id}", self.name) }
    }
}

pub fn sections(catalog: &Catalog) -> [DeclaredSection<'_>; 15] {
    fn section<'a, T>(
        name: &'static str,
        all: &'a BTreeMap<Name, T>,
        case: fn(&'a T) -> Declared<'a>,
    ) -> DeclaredSection<'a> {
        DeclaredSection { name, entries: all.iter().map(|(id, entry)| (id.as_str(), case(entry))).collect() }
    }
    let single = |name, entry| DeclaredSection { name, entries: [("", entry)].into() };
    let Catalog {
        version: _,
        allowance,
        mail,
        switched_off,
        containers,
        currencies,
        fees,
        items,
        kept,
        limits,
        loot,
        pity,
        offers,
        pieces,
        stats,
        vendors,
        item_tags: _,
    } = catalog;
    [
        section("containers", containers, Declared::Container),
        section("currencies", currencies, Declared::Currency),
        single("fees", Declared::Fees(fees)),
        section("items", items, Declared::Item),
        DeclaredSection {
            name: "kept",
            entries: kept.iter().map(|subject| (subject.as_str(), Declared::Kept)).collect(),
        },
        DeclaredSection {
            name: "limits",
            entries: limits.values().map(|it| (it.tag.as_str(), Declared::Limit(it))).collect(),
        },
        section("loot", loot, Declared::Loot),
        single("mail", Declared::Mail(mail)),
        section("offers", offers, Declared::Offer),
        section("pieces", pieces, Declared::Piece),
        section("pity", pity, Declared::Pity),
        section("stats", stats, Declared::Stat),
        single("support", Declared::Support(allowance)),
        single("switches", Declared::Switches(switched_off)),
        section("vendors", vendors, Declared::Vendor),
    ]
}

impl Declared<'_> {
    /// Dotted keys like `enhance.levels[2].chance`, each with its value as TOML.
    pub fn keys(self, catalog: &Catalog) -> Vec<(String, String)> {
        let mut keys = Keys { catalog, prefix: String::new(), written: Vec::new() };
        match self {
            Self::Container(container) => keys.container(container),
            Self::Currency(Currency { scope, cap }) => {
                keys.text("scope", scope);
                keys.optional("cap", Some(cap).filter(|cap| **cap != i64::MAX));
            }
            Self::Fees(fees) => keys.fees(fees),
            Self::Item(definition) => keys.definition(definition),
            Self::Limit(limit) => keys.limit(limit),
            Self::Loot(table) => keys.loot_table(table),
            Self::Mail(mail::Settings { capacity, lasts_millis }) => {
                keys.set("capacity", capacity);
                keys.duration("lasts", *lasts_millis);
            }
            Self::Support(Allowance { goods, uses }) => keys.amounts("daily_allowance", &goods.shown(), uses),
            Self::Switches(off) => Switch::VARIANTS.iter().for_each(|it| keys.set(it.key(), !off.contains(it))),
            Self::Offer(offer) => keys.offer(offer),
            Self::Piece(declaration) => keys.declaration(declaration),
            Self::Pity(pity::Counter { scope }) => keys.text("scope", scope),
            Self::Stat(equipment::Stat { decimals }) => keys.set("decimals", decimals),
            Self::Vendor(Vendor { buyback_millis }) => keys.duration("buyback", *buyback_millis),
            Self::Kept => {}
        }
        keys.written
    }
}

struct Keys<'a> {
    catalog: &'a Catalog,
    prefix: String,
    written: Vec<(String, String)>,
}

fn in_quotes(text: impl Display) -> String {
    format!("{:?}", text.to_string())
}

/// An id as a part of a dotted key.
fn key_for(id: &impl Display) -> String {
    let id = id.to_string();
    if id.contains(['.', '"', '|', '#']) { in_quotes(id) } else { id }
}

impl Keys<'_> {
    fn set(&mut self, key: &str, value: impl Display) {
        self.written.push((format!("{}{key}", self.prefix), value.to_string()));
    }

    fn optional(&mut self, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    fn text(&mut self, key: &str, text: impl Display) {
        self.set(key, in_quotes(text));
    }

    /// Unless it is empty.
    fn list(&mut self, key: &str, texts: impl IntoIterator<Item: Display>) {
        let joined = texts.into_iter().map(in_quotes).join(", ");
        self.optional(key, (!joined.is_empty()).then(|| format!("[{joined}]")));
    }

    /// Unless it is 0.
    fn duration(&mut self, key: &str, millis: i64) {
        let duration = humantime::format_duration(Duration::from_millis(millis.unsigned_abs()));
        self.optional(key, (millis != 0).then(|| in_quotes(duration)));
    }

    /// A table of the keys that `write` sets.
    fn table(&mut self, key: &str, write: impl FnOnce(&mut Self)) {
        let (outer_bytes, written_before) = (self.prefix.len(), self.written.len());
        self.prefix += &format!("{key}.");
        write(self);
        self.prefix.truncate(outer_bytes);
        if self.written.len() == written_before {
            self.set(key, "{}");
        }
    }

    fn amounts(&mut self, key: &str, Bundle { currencies, items }: &Bundle, uses: &BTreeMap<Tag, i64>) {
        self.table(key, |keys| {
            currencies.iter().chain(items).for_each(|(id, count)| keys.set(&key_for(id), count));
            uses.iter().for_each(|(tag, count)| keys.set(&key_for(tag), count));
        });
    }

    fn cost(&mut self, key: &str, cost: &Cost) {
        self.amounts(key, &cost.shown(), &BTreeMap::new());
    }

    fn reward(&mut self, Reward { goods, uses, loot }: &Reward) {
        if loot.is_none() || !goods.is_empty() || !uses.is_empty() {
            self.amounts("grants", goods, uses);
        }
        self.optional("loot", loot.as_ref().map(in_quotes));
    }

    fn container(&mut self, Container { scope, kind, capacity, gear_slots }: &Container) {
        self.text("scope", scope);
        self.text("kind", format!("{kind:?}").to_lowercase());
        self.optional("capacity", Some(capacity).filter(|_| *kind != ContainerKind::Equipment));
        self.list("gear_slots", gear_slots);
    }

    fn fees(&mut self, Fees { repair_per_point, enhance, reforge, sell_price, unsocket }: &Fees) {
        for (key, fee) in
            [("repair_per_point", repair_per_point), ("enhance", enhance), ("reforge", reforge), ("unsocket", unsocket)]
        {
            fee.iter().for_each(|fee| self.cost(key, fee));
        }
        sell_price.iter().for_each(|price| self.amounts("sell_price", price, &BTreeMap::new()));
    }

    fn offer(&mut self, Offer { group, limits, cost, cost_uses, grants, pay_from, requires, dates }: &Offer) {
        self.optional("group", group.as_ref().map(in_quotes));
        self.list("limits", limits);
        self.amounts("cost", &cost.shown(), cost_uses);
        self.list("pay_from", pay_from);
        self.reward(grants);
        if requires.parts() > 0 {
            let Condition { goods, uses } = requires;
            self.amounts("requires", &goods.shown(), uses);
        }
        self.dates(dates);
    }
}
