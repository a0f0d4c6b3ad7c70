//! A catalog's entries in the keys and units that designers write, for diffs and listings.
//!
//! Every struct is taken apart with no `..`, so that a new field cannot change unseen.
#![deny(unused_variables)]

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;

use super::catalog::Catalog;
use super::conditions::Condition;
use super::costs::Cost;
use super::currency::{Bundle, Currency};
use super::items::{Container, ContainerKind, Definition};
use super::limits::{Dates, Limit, Pace, Period, Renewal, Schedule, Stretch, WEEKDAYS};
use super::offers::Offer;
use super::pieces::fees::Fees;
use super::pieces::vendor::Vendor;
use super::pieces::{StaticPieces, binding, class_restriction, custom, durability, enhance, equipment};
use super::pieces::{expiring, stackable, usable};
use super::rewards::Reward;
use super::{Decimal, Name, Tag, show_time};

#[derive(Clone, Copy, PartialEq)]
pub enum Declared<'a> {
    Container(&'a Container),
    Currency(&'a Currency),
    Fees(&'a Fees),
    Item(&'a Definition),
    Limit(&'a Limit),
    Offer(&'a Offer),
    Piece(&'a custom::Declaration),
    Stat(&'a equipment::Stat),
    Vendor(&'a Vendor),
    /// Something that was carried over from an earlier version.
    Kept,
}

pub struct DeclaredSection<'a> {
    pub name: &'static str,
    /// By id. That of the one entry of `fees` is empty.
    pub entries: BTreeMap<&'a str, Declared<'a>>,
}

impl DeclaredSection<'_> {
    /// Like `items.sword`.
    pub fn path_of(&self, id: &str) -> String {
        if id.is_empty() { self.name.to_owned() } else { format!("{}.{id}", self.name) }
    }
}

pub fn sections(catalog: &Catalog) -> [DeclaredSection<'_>; 10] {
    fn section<'a, T>(
        name: &'static str,
        all: &'a BTreeMap<Name, T>,
        case: fn(&'a T) -> Declared<'a>,
    ) -> DeclaredSection<'a> {
        DeclaredSection { name, entries: all.iter().map(|(id, entry)| (id.as_str(), case(entry))).collect() }
    }
    let Catalog {
        version: _,
        containers,
        currencies,
        fees,
        items,
        kept,
        limits,
        offers,
        pieces,
        stats,
        vendors,
        item_tags: _,
    } = catalog;
    [
        section("containers", containers, Declared::Container),
        section("currencies", currencies, Declared::Currency),
        DeclaredSection { name: "fees", entries: [("", Declared::Fees(fees))].into() },
        section("items", items, Declared::Item),
        DeclaredSection {
            name: "kept",
            entries: kept.iter().map(|subject| (subject.as_str(), Declared::Kept)).collect(),
        },
        DeclaredSection {
            name: "limits",
            entries: limits.values().map(|it| (it.tag.as_str(), Declared::Limit(it))).collect(),
        },
        section("offers", offers, Declared::Offer),
        section("pieces", pieces, Declared::Piece),
        section("stats", stats, Declared::Stat),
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
            Self::Offer(offer) => keys.offer(offer),
            Self::Piece(declaration) => keys.declaration(declaration),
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

fn custom_value(value: &custom::Value) -> String {
    match value {
        custom::Value::Flag(flag) => flag.to_string(),
        custom::Value::Integer(integer) => integer.to_string(),
        custom::Value::Text(text) => in_quotes(text),
        custom::Value::Decimal(number) if number.whole().is_some() => format!("{number}.0"),
        custom::Value::Decimal(number) => number.to_string(),
        custom::Value::List(values) => format!("[{}]", values.iter().map(custom_value).join(", ")),
    }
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

    fn reward(&mut self, key: &str, Reward { goods, uses }: &Reward) {
        self.amounts(key, goods, uses);
    }

    fn stat_value(&self, stat: &Name, value: i64) -> Decimal {
        Decimal::new(value, self.catalog.stats.get(stat).map_or(0, |stat| stat.decimals.into()))
    }

    fn stats(&mut self, key: &str, stats: &equipment::Stats) {
        for (stat, value) in stats {
            self.set(&format!("{key}.{}", key_for(stat)), self.stat_value(stat, *value));
        }
    }

    fn custom_fields(&mut self, key: &str, fields: &custom::Fields) {
        self.table(key, |keys| fields.iter().for_each(|(name, value)| keys.set(&key_for(name), custom_value(value))));
    }

    fn container(&mut self, Container { scope, kind, capacity, gear_slots }: &Container) {
        self.text("scope", scope);
        self.text("kind", format!("{kind:?}").to_lowercase());
        self.optional("capacity", Some(capacity).filter(|_| *kind != ContainerKind::Equipment));
        self.list("gear_slots", gear_slots);
    }

    fn fees(&mut self, Fees { repair_per_point, enhance, reforge, sell_price }: &Fees) {
        for (key, fee) in [("repair_per_point", repair_per_point), ("enhance", enhance), ("reforge", reforge)] {
            fee.iter().for_each(|fee| self.cost(key, fee));
        }
        sell_price.iter().for_each(|price| self.amounts("sell_price", price, &BTreeMap::new()));
    }

    /// Earlier rates and `rest_bonuses` follow from other keys.
    fn limit(&mut self, limit: &Limit) {
        let Limit { tag: _, max_uses, scope, schedule, epoch, renewal, overfill, dates, rest_bonuses: _ } = limit;
        self.set("max_uses", max_uses);
        self.text("scope", scope);
        match renewal {
            Renewal::Reset => self.schedule(schedule),
            Renewal::CarryOver(rates) => {
                self.schedule(schedule);
                self.set("carry_over", rates.live.cap);
            }
            Renewal::Refill(rates) => {
                let Pace { amount, every_millis } = rates.live;
                self.set("refill.amount", amount);
                self.duration("refill.every", every_millis);
            }
            Renewal::RestBonus { follows, rates } => {
                self.set("refill.amount", rates.live.amount);
                self.text("refill.for_each_unused", follows);
            }
        }
        self.optional("overfill", Some(overfill).filter(|overfill| **overfill > 0));
        self.dates(dates);
        self.optional("reset_for_everybody_at_version", Some(epoch).filter(|epoch| **epoch != 0));
    }

    fn dates(&mut self, Dates { opens_millis, closes_millis, stretches, zone }: &Dates) {
        self.optional("opens", opens_millis.map(show_time));
        self.optional("closes", closes_millis.map(show_time));
        let zone = zone.as_deref().unwrap_or("UTC");
        self.list(
            "open_during",
            stretches.iter().map(|Stretch { from, until }| format!("{from} until {until} {zone}")),
        );
    }

    fn schedule(&mut self, schedule: &Schedule) {
        match schedule {
            Schedule::Never => self.text("reset", "never"),
            Schedule::Every { seconds } => self.duration("reset", seconds.saturating_mul(1000)),
            Schedule::Calendar { period, minute_of_day, zone } => {
                self.period(*period);
                self.text("at", format!("{:02}:{:02}", minute_of_day / 60, minute_of_day % 60));
                self.text("time_zone", zone.as_deref().unwrap_or("UTC"));
            }
        }
    }

    fn period(&mut self, period: Period) {
        match period {
            Period::Day => self.text("reset", "daily"),
            Period::Week(weekday) => {
                self.text("reset", "weekly");
                self.optional("weekday", WEEKDAYS.get(usize::from(weekday)).map(in_quotes));
            }
            Period::Month(day) => {
                self.text("reset", "monthly");
                self.set("day", day);
            }
        }
    }

    fn offer(&mut self, Offer { group, limits, cost, cost_uses, grants, pay_from, requires, dates }: &Offer) {
        self.optional("group", group.as_ref().map(in_quotes));
        self.list("limits", limits);
        self.amounts("cost", &cost.shown(), cost_uses);
        self.list("pay_from", pay_from);
        self.reward("grants", grants);
        if requires.parts() > 0 {
            let Condition { goods, uses } = requires;
            self.amounts("requires", &goods.shown(), uses);
        }
        self.dates(dates);
    }

    fn declaration(&mut self, custom::Declaration { fields, hidden, lasts_millis, temporary }: &custom::Declaration) {
        self.custom_fields("fields", fields);
        self.set("hidden", hidden);
        self.duration("lasts", lasts_millis.unwrap_or(0));
        self.set("temporary", temporary);
    }

    fn definition(&mut self, Definition { name, retired, pieces, tags }: &Definition) {
        self.text("name", name);
        self.set("retired", retired);
        self.list("tags", tags);
        let StaticPieces {
            stackable,
            durability,
            equipment,
            enhance,
            usable,
            expiring,
            class_restriction,
            fees,
            binding,
            custom,
            requires,
        } = pieces;
        if let Some(stackable::Static { max }) = stackable {
            self.set("stackable.max", max);
        }
        if let Some(durability::Static { max, bonus_stat }) = durability {
            self.set("durability.max", max);
            self.optional("durability.bonus_stat", bonus_stat.as_ref().map(in_quotes));
        }
        if let Some(equipment) = equipment {
            self.table("equipment", |keys| keys.equipment(equipment));
        }
        if let Some(enhance::Static { levels }) = enhance {
            for (number, level) in (1..).zip(levels) {
                self.table(&format!("enhance.levels[{number}]"), |keys| keys.level(level));
            }
        }
        if let Some(usable) = usable {
            self.table("usable", |keys| keys.usable(usable));
        }
        if let Some(expiring::Static { after_millis, step_millis, at_millis }) = expiring {
            self.duration("expiring.after", after_millis.unwrap_or(0));
            self.optional("expiring.at", at_millis.map(show_time));
            self.duration("expiring.round_up_to", if *step_millis == 1 { 0 } else { *step_millis });
        }
        if let Some(class_restriction::Static { allow }) = class_restriction {
            self.list("class_restriction.allow", allow);
        }
        if let Some(fees) = fees {
            self.table("fees", |keys| keys.fees(fees));
        }
        if let Some(binding::Static { on, to }) = binding {
            self.text("binding.on", format!("{on:?}").to_lowercase());
            self.text("binding.to", to);
        }
        for (piece, fields) in custom {
            self.custom_fields(&format!("custom.{}", key_for(piece)), fields);
        }
        for (attribute, least) in requires {
            self.set(&format!("requires.{}", key_for(attribute)), least);
        }
    }

    fn equipment(&mut self, equipment::Static { gear_slot, stats, rolls, pool, blocks }: &equipment::Static) {
        self.text("gear_slot", gear_slot);
        self.list("blocks", blocks);
        self.stats("stats", stats);
        self.optional("rolls", Some(rolls).filter(|rolls| **rolls > 0));
        for (number, equipment::PoolEntry { stat, min, max, weight }) in (1..).zip(pool) {
            self.table(&format!("pool[{number}]"), |keys| {
                keys.text("stat", stat);
                keys.set("min", keys.stat_value(stat, *min));
                keys.set("max", keys.stat_value(stat, *max));
                keys.set("weight", weight);
            });
        }
    }

    fn level(&mut self, enhance::Level { cost, chance_ppm, bonus, on_failure, pity }: &enhance::Level) {
        self.set("chance", Decimal::new((*chance_ppm).into(), 6));
        self.text("on_failure", format!("{on_failure:?}").to_lowercase());
        self.optional("pity", *pity);
        self.stats("bonus", bonus);
        cost.iter().for_each(|cost| self.cost("cost", cost));
    }

    fn usable(&mut self, usable: &usable::Static) {
        let usable::Static { used_up, cooldown_millis, cooldown_group, limit, grants } = usable;
        self.set("used_up", used_up);
        self.duration("cooldown", *cooldown_millis);
        self.text("cooldown_group", cooldown_group);
        self.optional("limit", limit.as_ref().map(in_quotes));
        if grants.parts() > 0 {
            self.reward("grants", grants);
        }
    }
}
