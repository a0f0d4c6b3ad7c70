//! The game's words for the API's ids, numbers and codes.

pub mod catalog_keys;
pub mod events;
pub mod pieces;
pub mod refusals;
pub mod story;
mod text;
mod thing;
pub mod time;

use std::sync::Arc;

use itertools::Itertools;

use super::problem::Problem;
use crate::rules::catalog::Catalog;
use crate::rules::currency::Bundle;
use crate::rules::items::Definition;
use crate::rules::{Name, Tag, quoted};
use crate::v1;

pub use text::{all_listed, capitalised, grouped, limit, listed, sentence, signed, title, uses_left};
pub use thing::{Thing, ThingKind};

#[derive(Clone)]
pub struct Words {
    pub catalog: Arc<Catalog>,
}

impl Words {
    pub fn definition(&self, id: &str) -> Option<&Definition> {
        self.catalog.items.get(&Name::trusted(id))
    }

    pub fn item(&self, definition_id: &str) -> String {
        let name = self.definition(definition_id).map(|it| it.name.as_str());
        name.filter(|name| !name.is_empty() && *name != definition_id)
            .map_or_else(|| title(definition_id), str::to_owned)
    }

    pub fn name(&self, thing: &Thing) -> String {
        match thing.kind {
            ThingKind::Currency => title(&thing.id),
            ThingKind::Item => self.item(&thing.id),
            ThingKind::Uses => limit(&thing.id),
        }
    }

    /// Like "50 gold", "Iron Sword", "3 × Arrow" or "2 uses of Dungeon › Chaos".
    pub fn amount(&self, thing: &Thing, amount: i64) -> String {
        match (thing.kind, amount) {
            (ThingKind::Item, 1) => self.payable(thing),
            _ => self.counted(thing, &grouped(amount)),
        }
    }

    /// The same for an amount in words, such as a range.
    pub fn counted(&self, thing: &Thing, amount: &str) -> String {
        match thing.kind {
            ThingKind::Currency => format!("{amount} {}", self.payable(thing).to_lowercase()),
            ThingKind::Item => format!("{amount} × {}", self.payable(thing)),
            ThingKind::Uses => {
                format!("{amount} {} of {}", if amount == "1" { "use" } else { "uses" }, limit(&thing.id))
            }
        }
    }

    /// A part of a cost may be alternatives or a tag, like `free_gems|gems` or `#ore`.
    fn payable(&self, thing: &Thing) -> String {
        let id = Name::trusted(&thing.id);
        if self.catalog.items.contains_key(&id) || self.catalog.currencies.contains_key(&id) {
            return self.name(thing);
        }
        let name = |part: &str| part.strip_prefix('#').map_or_else(|| self.item(part), |tag| format!("any {tag}"));
        thing.id.split('|').map(name).join(" or ")
    }

    pub fn quantities(&self, all: &[v1::Quantity]) -> Vec<String> {
        Vec::from_iter(all.iter().map(|it| self.amount(&Thing::of(&it.currency_id, &it.definition_id, ""), it.amount)))
    }

    pub fn uses(&self, all: &[v1::Uses]) -> Vec<String> {
        Vec::from_iter(all.iter().map(|it| self.amount(&Thing::new(ThingKind::Uses, &it.action_tag), it.amount)))
    }

    /// Amounts as the catalog holds them.
    pub fn bundle<'a>(&self, goods: &Bundle, uses: impl IntoIterator<Item = (&'a Tag, &'a i64)>) -> Vec<String> {
        let currencies = goods.currencies.iter().map(|(id, amount)| (Thing::new(ThingKind::Currency, id), amount));
        let items = goods.items.iter().map(|(id, amount)| (Thing::new(ThingKind::Item, id), amount));
        let uses = uses.into_iter().map(|(tag, amount)| (Thing::new(ThingKind::Uses, tag), amount));
        currencies.chain(items).chain(uses).map(|(thing, amount)| self.amount(&thing, *amount)).collect()
    }

    /// All that claiming a letter would give.
    pub fn enclosed(&self, letter: &v1::Mail) -> Vec<String> {
        let stack = |item: &v1::Item| self.amount(&Thing::new(ThingKind::Item, &item.definition_id), item.count);
        let mut all = Vec::from_iter(letter.items.iter().map(stack));
        all.extend(self.quantities(&letter.currencies));
        all.extend(self.quantities(&letter.grants));
        all.extend(self.uses(&letter.granted_uses));
        all.extend((!letter.loot_id.is_empty()).then(|| format!("loot from {}", title(&letter.loot_id))));
        all
    }

    /// Currencies, limits and then items.
    pub fn every_thing(&self) -> impl Iterator<Item = Thing> {
        let currencies = self.catalog.currencies.keys().map(|id| Thing::new(ThingKind::Currency, id));
        let limits = self.catalog.limits.values().map(|limit| Thing::new(ThingKind::Uses, &limit.tag));
        currencies.chain(limits).chain(self.catalog.items.keys().map(|id| Thing::new(ThingKind::Item, id)))
    }

    /// The id of the offer with this id or name. One that there is not is left for the API to refuse.
    pub fn find_offer(&self, typed: &str) -> String {
        let (typed, ids) = (typed.trim(), || self.catalog.offers.keys().map(Name::as_str));
        let found = ids().find(|id| *id == typed).or_else(|| ids().find(|id| title(id).eq_ignore_ascii_case(typed)));
        found.unwrap_or(typed).to_owned()
    }

    /// What a person means by an id, or by a name that only one thing has.
    pub fn find(&self, typed: &str) -> Result<Thing, Problem> {
        let typed = typed.trim();
        if let Some(thing) = self.every_thing().find(|thing| thing.id == typed) {
            return Ok(thing);
        }
        let wanted = typed.to_lowercase();
        let is_meant = |thing: &Thing| thing.id.to_lowercase() == wanted || self.name(thing).to_lowercase() == wanted;
        match self.every_thing().filter(is_meant).at_most_one() {
            Ok(Some(thing)) => Ok(thing),
            Ok(None) => Err(Problem::invalid(format!("The catalog has no item, currency or limit {}.", quoted(typed)))),
            Err(several) => {
                let ids = several.take(5).map(|thing| thing.id).join(", ");
                Err(Problem::invalid(format!("Several things are called {}. Give one's id: {ids}.", quoted(typed))))
            }
        }
    }
}
