//! The keys of item definitions and custom pieces.

use itertools::Itertools;

use super::{Keys, in_quotes, key_for};
use crate::rules::items::Definition;
use crate::rules::pieces::{StaticPieces, binding, class_restriction, custom, durability, enhance, equipment};
use crate::rules::pieces::{expiring, gem, sockets, stackable, usable};
use crate::rules::{Decimal, Name, show_time};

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
    pub(super) fn declaration(
        &mut self,
        custom::Declaration { fields, hidden, lasts_millis, temporary }: &custom::Declaration,
    ) {
        self.custom_fields("fields", fields);
        self.set("hidden", hidden);
        self.duration("lasts", lasts_millis.unwrap_or(0));
        self.set("temporary", temporary);
    }

    pub(super) fn definition(&mut self, Definition { name, retired, pieces, tags }: &Definition) {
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
            sockets,
            gem,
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
        if let Some(sockets::Static { kinds }) = sockets {
            self.list("sockets.kinds", kinds);
        }
        if let Some(gem::Static { fits, stats }) = gem {
            self.table("gem", |keys| {
                keys.list("fits", fits);
                keys.stats("stats", stats);
            });
        }
    }

    fn equipment(&mut self, equipment: &equipment::Static) {
        let equipment::Static { gear_slot, stats, rolls, pool, blocks, chances: _ } = equipment;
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

    fn level(&mut self, level: &enhance::Level) {
        let enhance::Level { cost, chance_ppm, bonus, on_failure, pity, chance_per_failure_ppm, boosters, protection } =
            level;
        let chance = |ppm: &u32| Decimal::new((*ppm).into(), 6);
        self.set("chance", chance(chance_ppm));
        self.optional("chance_per_failure", Some(chance_per_failure_ppm).filter(|ppm| **ppm > 0).map(chance));
        self.text("on_failure", format!("{on_failure:?}").to_lowercase());
        self.optional("pity", *pity);
        self.stats("bonus", bonus);
        cost.iter().for_each(|cost| self.cost("cost", cost));
        for (id, enhance::Booster { chance_ppm, max }) in boosters {
            self.set(&format!("boosters.{}.chance", key_for(id)), chance(chance_ppm));
            self.set(&format!("boosters.{}.max", key_for(id)), max);
        }
        protection.iter().for_each(|cost| self.cost("protection", cost));
    }

    fn usable(&mut self, usable: &usable::Static) {
        let usable::Static { used_up, cooldown_millis, cooldown_group, limit, grants } = usable;
        self.set("used_up", used_up);
        self.duration("cooldown", *cooldown_millis);
        self.text("cooldown_group", cooldown_group);
        self.optional("limit", limit.as_ref().map(in_quotes));
        if grants.parts() > 0 {
            self.reward(grants);
        }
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
}
