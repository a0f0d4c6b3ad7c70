//! What an offer or a used item gives: currency, items, uses of limits, and an opening of a loot table.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, is_default};
use super::currency::{self, Bundle, times};
use super::items::{self, Grant, WhenFull};
use super::journal::Step;
use super::kinds::Effect;
use super::kinds::items::ItemCause;
use super::kinds::tallies::{Tally, TallyChange};
use super::kinds::usages::UsageChange;
use super::limits::{self, AtCap};
use super::loot::{self, Opened, Thing};
use super::{Amount, Draft, Name, Player, Ruling, Tag};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reward {
    #[serde(flatten)]
    pub goods: Bundle,
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: BTreeMap<Tag, i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub loot: Option<Name>,
}

impl Reward {
    pub fn parts(&self) -> usize {
        self.goods.currencies.len() + self.goods.items.len() + self.uses.len() + self.loot.iter().len()
    }

    pub fn of_table(id: &Name) -> Self {
        Self { loot: Some(id.clone()), ..Self::default() }
    }

    /// Amounts of 0 are left out.
    pub fn of_things(things: impl IntoIterator<Item = (Thing, i64)>) -> Self {
        let mut reward = Self::default();
        for (thing, amount) in things.into_iter().filter(|(_, amount)| *amount > 0) {
            match thing {
                Thing::Currency(id) => reward.goods.currencies.insert(id, amount),
                Thing::Item(id) => reward.goods.items.insert(id, amount),
                Thing::Uses(tag) => reward.uses.insert(Tag::trusted(tag.as_str()), amount),
            };
        }
        reward
    }

    /// All of it but its table.
    pub fn things(&self) -> impl Iterator<Item = (Thing, i64)> {
        let currencies = self.goods.currencies.iter().map(|(id, amount)| (Thing::Currency(id.clone()), *amount));
        let items = self.goods.items.iter().map(|(id, count)| (Thing::Item(id.clone()), *count));
        currencies.chain(items).chain(self.uses.iter().map(|(tag, uses)| (Thing::Uses(tag.key()), *uses)))
    }

    /// All of it but its table, so many times.
    fn times(&self, factor: i64) -> Ruling<Self> {
        let mut uses = self.uses.clone();
        for (tag, amount) in &mut uses {
            *amount = times(tag, *amount, factor)?;
        }
        Ok(Self { goods: self.goods.times(factor)?, uses, loot: None })
    }
}

impl fmt::Display for Reward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.loot {
            Some(id) if self.parts() == 1 => write!(f, "loot {id}"),
            Some(id) => write!(f, "{} + loot {id}", describe(&self.goods, &self.uses)),
            None => f.write_str(&describe(&self.goods, &self.uses)),
        }
    }
}

/// Like "5 gold + 20 Energy".
pub(super) fn describe(goods: &Bundle, uses: &BTreeMap<Tag, i64>) -> String {
    let mut parts = Vec::from_iter((!goods.is_empty() || uses.is_empty()).then(|| goods.to_string()));
    parts.extend(uses.iter().map(|(tag, uses)| format!("{uses} {tag}")));
    parts.join(" + ")
}

/// Gives all of it so many times, noting everything that does not fit. Items go into the bag.
/// A reward with a table is only [promised](loot::promise).
pub(super) fn give(
    draft: &mut Draft,
    player: &Player,
    reward: &Reward,
    times: Amount,
    when_full: WhenFull,
) -> Ruling<Option<Opened>> {
    let fixed = reward.times(times.get())?;
    let opened = reward.loot.clone().map(|table| Opened { table, times: times.get() });
    match &opened {
        Some(opened) => loot::promise(draft, player, opened, &fixed, when_full)?,
        None => give_now(draft, player, &fixed, when_full)?,
    }
    Ok(opened)
}

/// Gives all of it but its table.
pub(super) fn give_now(draft: &mut Draft, player: &Player, reward: &Reward, when_full: WhenFull) -> Ruling {
    currency::credit(draft, player, &reward.goods.currencies)?;
    for (definition, count) in &reward.goods.items {
        let granted = items::grant(draft, player, &Grant::plain(definition, *count, &items::bag(), when_full));
        draft.keep_going(granted)?;
    }
    for (tag, uses) in &reward.uses {
        let granted = limits::grant(draft, player, tag, *uses, AtCap::Refuse);
        draft.keep_going(granted)?;
    }
    Ok(())
}

/// What a reward came to, going by the journal.
pub fn gained_in(step: &Step, catalog: &Catalog) -> Reward {
    let mut gained = Reward::default();
    for change in &step.changes {
        let (sum, amount) = match &change.effect {
            Effect::Tally(TallyChange { tally: Tally::Balance(id), delta: delta @ 1.., .. }) => {
                (gained.goods.currencies.entry(id.clone()).or_default(), *delta)
            }
            Effect::Item(made) if made.cause == ItemCause::Created => {
                (gained.goods.items.entry(made.item.definition.clone()).or_default(), made.delta)
            }
            Effect::Usage(UsageChange { tag, delta: delta @ ..0, .. }) => {
                (gained.uses.entry(Tag::trusted(catalog.spelling(tag))).or_default(), -delta)
            }
            _ => continue,
        };
        *sum = sum.saturating_add(amount);
    }
    gained
}
