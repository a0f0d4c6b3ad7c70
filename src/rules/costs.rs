//! What a player must pay or have, and which of their things it comes out of.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, is_default};
use super::currency::{self, Bundle, times};
use super::items::{Purse, Sort, Target, bag};
use super::{Draft, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// The parts that name one currency or one definition.
    #[serde(flatten)]
    pub fixed: Bundle,
    /// The other parts, by their keys as written, like `free_gems|paid_gems` or `#ore`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choices: BTreeMap<Name, Choice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// Each is used up before the next is touched.
    pub means: Vec<Means>,
    pub amount: i64,
}

/// Something to pay with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Means {
    Currency(Name),
    Items(Sort),
}

/// The caller's say in which items pay.
#[derive(Clone, Debug, Default)]
pub struct Payment {
    /// These go first, in this order.
    pub items: Vec<Target>,
    /// In place of the usual ones.
    pub containers: Vec<Name>,
}

impl Means {
    /// `None` if the catalog has no such currency, definition or `#tag`.
    pub fn named(text: &str, catalog: &Catalog) -> Option<Self> {
        let id = Name::trusted(text);
        if catalog.currencies.contains_key(&id) {
            return Some(Self::Currency(id));
        }
        if catalog.items.contains_key(&id) {
            return Some(Self::Items(Sort::Definition(id)));
        }
        let tag = Name::trusted(text.strip_prefix('#')?);
        catalog.item_tags().contains(&tag).then_some(Self::Items(Sort::Tag(tag)))
    }

    fn as_currency(&self) -> Option<&Name> {
        if let Self::Currency(id) = self { Some(id) } else { None }
    }

    fn as_sort(&self) -> Option<&Sort> {
        if let Self::Items(sort) = self { Some(sort) } else { None }
    }
}

impl Choice {
    fn is_of_currencies(&self) -> bool {
        self.means.iter().all(|means| means.as_currency().is_some())
    }

    pub(super) fn shortfall(&self, key: &Name, message: String, held: i64) -> Refusal {
        let reason = if self.is_of_currencies() { Reason::InsufficientBalance } else { Reason::InsufficientItems };
        Refusal::new(reason, message).about(key).missing(self.amount - held)
    }

    pub fn currencies(&self) -> impl Iterator<Item = &Name> {
        self.means.iter().filter_map(Means::as_currency)
    }

    pub(super) fn sorts(&self) -> impl Iterator<Item = &Sort> {
        self.means.iter().filter_map(Means::as_sort)
    }
}

impl Cost {
    /// Adds a part under a key as designers write it. A declared id means itself, whatever characters it holds.
    /// The error is the piece of the key that names nothing.
    pub fn add<'k>(&mut self, key: &'k Name, amount: i64, catalog: &Catalog) -> Result<(), &'k str> {
        let means = match Means::named(key.as_str(), catalog) {
            Some(means) => vec![means],
            None => {
                let texts = key.as_str().split('|').map(str::trim).unique();
                texts.map(|text| Means::named(text, catalog).ok_or(text)).collect::<Result<_, _>>()?
            }
        };
        match &means[..] {
            [Means::Currency(id)] if id == key => drop(self.fixed.currencies.insert(id.clone(), amount)),
            [Means::Items(Sort::Definition(id))] if id == key => drop(self.fixed.items.insert(id.clone(), amount)),
            _ => drop(self.choices.insert(key.clone(), Choice { means, amount })),
        }
        Ok(())
    }

    pub fn parts(&self) -> usize {
        self.fixed.currencies.len() + self.fixed.items.len() + self.choices.len()
    }

    pub fn times(&self, factor: i64) -> Ruling<Self> {
        let mut choices = self.choices.clone();
        for (key, choice) in &mut choices {
            choice.amount = times(key, choice.amount, factor)?;
        }
        Ok(Self { fixed: self.fixed.times(factor)?, choices })
    }

    pub fn plus(mut self, more: &Self) -> Ruling<Self> {
        for (sums, parts) in
            [(&mut self.fixed.currencies, &more.fixed.currencies), (&mut self.fixed.items, &more.fixed.items)]
        {
            for (id, amount) in parts {
                let sum = sums.entry(id.clone()).or_default();
                *sum = plus(id, *sum, *amount)?;
            }
        }
        for (key, choice) in &more.choices {
            let sum = self.choices.entry(key.clone()).or_insert_with(|| Choice { amount: 0, ..choice.clone() });
            sum.amount = plus(key, sum.amount, choice.amount)?;
        }
        Ok(self)
    }

    /// As callers are shown it. A choice goes under its key: as a currency if it takes nothing else.
    pub fn shown(&self) -> Bundle {
        let mut shown = self.fixed.clone();
        for (key, choice) in &self.choices {
            let list = if choice.is_of_currencies() { &mut shown.currencies } else { &mut shown.items };
            list.insert(key.clone(), choice.amount);
        }
        shown
    }
}

fn plus(id: &Name, amount: i64, more: i64) -> Ruling<i64> {
    Ok(amount.checked_add(more).ok_or_else(|| Refusal::too_much_to_count(id.as_str()))?)
}

impl From<Bundle> for Cost {
    fn from(fixed: Bundle) -> Self {
        Self { fixed, choices: BTreeMap::new() }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}

impl Payment {
    pub fn is_given(&self) -> bool {
        !self.items.is_empty() || !self.containers.is_empty()
    }
}

/// Where the items of a cost come from, unless the caller says otherwise.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms<'a> {
    /// Empty means the bag.
    pub containers: &'a [Name],
    /// The item that the cost is for, which never pays it.
    pub spared: Option<ItemId>,
}

impl Terms<'_> {
    pub fn sparing(item: ItemId) -> Self {
        Self { containers: &[], spared: Some(item) }
    }
}

/// Takes `cost` from the player, noting everything that is lacking.
pub(super) fn charge(draft: &mut Draft, player: &Player, cost: &Cost, terms: Terms, payment: &Payment) -> Ruling {
    for (id, amount) in &cost.fixed.currencies {
        let paid = currency::adjust(draft, player, id, -amount);
        draft.keep_going(paid)?;
    }
    let bag = [bag()];
    let containers = [&payment.containers[..], terms.containers].into_iter().find(|it| !it.is_empty()).unwrap_or(&bag);
    let mut purse = Purse::of_storage(draft, player, containers, terms.spared)?;
    let fixed_sorts = Vec::from_iter(cost.fixed.items.keys().cloned().map(Sort::Definition));
    let all_sorts = Vec::from_iter(fixed_sorts.iter().chain(cost.choices.values().flat_map(Choice::sorts)));
    for target in &payment.items {
        let chosen = purse.choose(draft, *target, &all_sorts);
        draft.keep_going(chosen)?;
    }
    for (sort, count) in fixed_sorts.iter().zip(cost.fixed.items.values()) {
        let paid = purse.spend_all(draft, sort, *count);
        draft.keep_going(paid)?;
    }
    // Those with the fewest ways to be paid go first, so that another does not take what only they can use.
    let has_tags = |choice: &Choice| choice.sorts().any(|sort| matches!(sort, Sort::Tag(_)));
    for (key, choice) in cost.choices.iter().sorted_by_key(|(_, choice)| (has_tags(choice), choice.means.len())) {
        let paid = pay_choice(draft, &purse, key, choice);
        draft.keep_going(paid)?;
    }
    Ok(())
}

fn pay_choice(draft: &mut Draft, purse: &Purse, key: &Name, choice: &Choice) -> Ruling {
    ask_for_means(draft, purse.player, choice)?;
    let mut left = choice.amount - purse.spend_chosen(draft, &Vec::from_iter(choice.sorts()), choice.amount)?;
    for means in &choice.means {
        if left == 0 {
            break;
        }
        left -= match means {
            Means::Currency(id) => currency::take_up_to(draft, purse.player, id, left)?,
            Means::Items(sort) => purse.spend_up_to(draft, sort, left)?,
        };
    }
    if left > 0 {
        let held = choice.amount - left;
        let message = format!("this takes {} {key}, and the player has {held} to pay with", choice.amount);
        return Err(choice.shortfall(key, message, held).into());
    }
    Ok(())
}

/// Has all that a choice may take loaded in one round.
pub(super) fn ask_for_means(draft: &Draft, player: &Player, choice: &Choice) -> Ruling {
    let mut parts = Vec::from_iter(choice.sorts().map(|sort| sort.part(player)));
    for id in choice.currencies() {
        parts.push(currency::balance_part(draft, player, id)?);
    }
    draft.require(&player.account, parts).map(drop)
}

/// For a key that [`Cost::add`] could not read.
pub fn unknown_means(text: &str) -> Mistake {
    match text.strip_prefix('#') {
        Some(tag) => Mistake::unknown("item tag", &tag),
        None => Mistake::unknown("currency or item definition", &text),
    }
}
