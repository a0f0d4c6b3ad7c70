//! What callers are shown of an account: all of it, or what some changes left behind. Replies,
//! replays, history and streams are all made from this.

use std::hash::Hash;

use foldhash::HashMap;

use super::catalog::Catalog;
use super::items::{self, Item};
use super::journal::{Cause, Change, Effect};
use super::limits::{self, Standing};
use super::pieces::usable;
use super::state::{Account, Numbers, Tally};
use super::{AccountId, CharacterId, Name, Player, currency};

/// A number that an owner has of something: a balance, a cooldown's end, a capacity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub owner: Player,
    pub id: Name,
    pub value: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub usages: Vec<Standing>,
    pub items: Vec<Item>,
    pub removed: Vec<(Item, Cause)>,
    pub sold: Vec<Item>,
    pub balances: Vec<Held>,
    pub cooldowns: Vec<Held>,
    pub capacities: Vec<Held>,
    pub claim: Option<i64>,
}

/// The last value for each key, in the order in which the keys first appeared.
fn latest<K: Eq + Hash, T>(all: impl Iterator<Item = (K, T)>) -> Vec<T> {
    let (mut places, mut values) = (HashMap::default(), Vec::new());
    for (key, value) in all {
        match *places.entry(key).or_insert(values.len()) {
            place if place < values.len() => values[place] = value,
            _ => values.push(value),
        }
    }
    values
}

impl View {
    /// Adds where `changes` left things.
    pub fn add_changes<'a>(
        &mut self,
        account: &AccountId,
        changes: impl Iterator<Item = &'a Change>,
        catalog: &Catalog,
        time_millis: i64,
    ) {
        let keyed = changes.filter_map(|change| {
            let key = match &change.effect {
                Effect::Usage { tag, .. } => (Some((&change.character, Ok(tag))), None),
                Effect::Tally { tally, .. } => (Some((&change.character, Err(tally))), None),
                Effect::Item(it) => (None, Some((it.item.id, it.item.is_sold()))),
                Effect::Erased => return None,
            };
            Some((key, change))
        });
        for change in latest(keyed) {
            let owner = Player::new(account, &change.character);
            let held = |id: &Name, value| Held { owner: owner.clone(), id: id.clone(), value };
            match &change.effect {
                Effect::Usage { tag, usage, .. } => {
                    self.usages.extend(catalog.limits.get(tag).map(|limit| usage.standing(&owner, limit, time_millis)));
                }
                Effect::Tally { tally, value, .. } => match tally {
                    Tally::Balance(id) => self.balances.push(held(id, *value)),
                    Tally::Cooldown(id) => self.cooldowns.push(held(id, *value)),
                    Tally::Capacity(id) => {
                        self.capacities
                            .extend(catalog.containers.get(id).map(|it| held(id, it.capacity_given(*value).into())));
                    }
                    Tally::Claim => self.claim = Some(*value),
                    Tally::Reversal(_) => {}
                },
                Effect::Item(change) => match (change.removed, change.item.is_sold()) {
                    (false, false) => self.items.push(change.item.clone()),
                    (false, true) => self.sold.push(change.item.clone()),
                    (true, false) => self.removed.push((change.item.clone(), change.cause)),
                    (true, true) => {}
                },
                Effect::Erased => {}
            }
        }
    }

    /// Adds every limit as any of `viewers` sees it.
    pub fn add_limits(
        &mut self,
        id: &AccountId,
        account: &Account,
        viewers: &[CharacterId],
        catalog: &Catalog,
        now_millis: i64,
    ) {
        let viewers: Vec<_> = viewers.iter().map(|viewer| Player::new(id, viewer)).collect();
        let all = viewers.iter().flat_map(|viewer| limits::standings(account, viewer, catalog, now_millis));
        self.usages
            .extend(latest(all.map(|standing| ((standing.owner.character.clone(), standing.tag.clone()), standing))));
    }

    /// Adds all that any of `viewers` owns or shares.
    pub fn add_inventory(
        &mut self,
        id: &AccountId,
        account: &Account,
        viewers: &[CharacterId],
        catalog: &Catalog,
        now_millis: i64,
    ) {
        let all = CharacterId::default();
        let seen = |owner: &CharacterId| viewers.iter().any(|viewer| viewer.sees(owner));
        for item in items::visible(account, &all, now_millis).filter(|item| seen(&item.owner.character)) {
            if item.is_sold() { &mut self.sold } else { &mut self.items }.push(item);
        }
        let held = |((name, owner), value): ((Name, CharacterId), i64)| Held {
            owner: Player::new(id, &owner),
            id: name,
            value,
        };
        let merged = |of: &dyn Fn(&CharacterId) -> Numbers| {
            viewers.iter().flat_map(of).collect::<Numbers>().into_iter().map(held)
        };
        self.balances.extend(merged(&|viewer| currency::balances(account, viewer, catalog)));
        self.capacities.extend(merged(&|viewer| items::capacities(account, viewer, catalog)));
        self.cooldowns.extend(merged(&|viewer| usable::running(account, viewer, now_millis)));
    }
}
