//! The catalog's keys and values, which are TOML, as words.

use itertools::Itertools;

use super::{Words, capitalised, grouped, limit, time, title};
use crate::invisible::is_invisible;
use crate::rules::odds::percent;

impl Words {
    pub fn entry(&self, section: &str, id: &str) -> String {
        match section {
            "items" => self.item(id),
            "limits" => limit(id),
            _ if id.is_empty() => title(section),
            _ => title(id),
        }
    }

    /// `cost.iron_ore` is "Cost › Iron Ore", and `enhance.levels[2].chance` is "Enhance › Level 2 › Chance".
    pub fn key(&self, key: &str) -> String {
        // Between quotes, a dot is part of an id.
        let parts = key.split('"').enumerate().flat_map(|(index, stretch)| match index % 2 {
            0 => stretch.split('.').filter(|part| !part.is_empty()).map(|part| self.part_of_key(part)).collect(),
            _ if stretch.contains(['|', '#']) => {
                vec![stretch.replace('|', " or ").replace('#', "any ").replace('_', " ")]
            }
            _ => vec![limit(stretch)],
        });
        parts.map(|part| capitalised(&part)).join(" › ")
    }

    /// Like "Max: 5".
    pub fn term(&self, key: &str, toml: &str) -> String {
        if key.is_empty() { value(toml) } else { format!("{}: {}", self.key(key), self.value_of(key, toml)) }
    }

    fn value_of(&self, key: &str, toml: &str) -> String {
        let last_part = key.rsplit('.').next().unwrap_or(key);
        match (last_part, toml.parse()) {
            ("chance" | "chance_per_failure", Ok(chance)) => percent(chance),
            ("gear_slot" | "gear_slots" | "blocks" | "stat" | "bonus_stat" | "loot" | "pity", _) => {
                value(toml).split(", ").map(title).join(", ")
            }
            _ => value(toml),
        }
    }

    fn part_of_key(&self, part: &str) -> String {
        if self.definition(part).is_some() {
            return self.item(part);
        }
        part.replace("entries[", "entry[").replace("levels[", "level[").replace(['_', '['], " ").replace(']', "")
    }
}

/// What is not TOML, such as a value that was cut short, stays as it is.
pub fn value(text: &str) -> String {
    let text = without_escapes(text);
    text.parse().map_or_else(|_| text.clone(), |value| plain(&value))
}

/// Values come with accents and invisible characters written like `\u{300}`. Only the invisible stay spelt out.
fn without_escapes(text: &str) -> String {
    let restored = |stretch: &str| {
        let (digits, rest) = stretch.split_once('}')?;
        let code = u32::from_str_radix(digits, 16).ok()?;
        let visible = char::from_u32(code).filter(|c| !is_invisible(*c));
        Some(visible.map_or_else(|| format!("⟨U+{code:04X}⟩"), String::from) + rest)
    };
    let mut stretches = text.split("\\u{");
    let first = stretches.next().unwrap_or_default().to_owned();
    stretches.fold(first, |all, stretch| all + &restored(stretch).unwrap_or_else(|| stretch.to_owned()))
}

fn plain(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) if text.is_empty() => "Empty".to_owned(),
        toml::Value::Array(values) if values.is_empty() => "None".to_owned(),
        toml::Value::String(text) => match text.split_once("..").map(|(min, max)| (min.parse(), max.parse())) {
            Some((Ok(min), Ok(max))) => format!("{}–{}", grouped(min), grouped(max)),
            _ => text.clone(),
        },
        toml::Value::Datetime(instant) => {
            let millis = instant.to_string().parse().map(jiff::Timestamp::as_millisecond);
            millis.map_or_else(|_| instant.to_string(), |millis| format!("{} UTC", time::instant(millis)))
        }
        toml::Value::Boolean(true) => "Yes".to_owned(),
        toml::Value::Boolean(false) => "No".to_owned(),
        toml::Value::Integer(number) => grouped(*number),
        toml::Value::Array(values) => values.iter().map(plain).join(", "),
        toml::Value::Table(table) if table.is_empty() => "Nothing".to_owned(),
        other => other.to_string(),
    }
}
