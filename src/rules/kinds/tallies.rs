//! Tallies: single numbers. New state that is one number for an owner is a variant of [`Tally`], not a kind.

use super::{Effect, KindRules, Part, Rows, Topic};
use crate::rules::audit::{Comparison, CountChange};
use crate::rules::journal::Change;
use crate::rules::loot::pity;
use crate::rules::pieces::usable;
use crate::rules::state::Account;
use crate::rules::view::{Context, LastOfEach, OwnedNumber, View};
use crate::rules::{Draft, Holder, Name, Owner, Ruling, Viewer, currency, items};

/// One number kept for an owner. A tally that was never set is 0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tally {
    /// The amount held of a currency.
    Balance(Name),
    /// When a cooldown group is ready again, in Unix milliseconds.
    Cooldown(Name),
    /// A container's capacity, where it has been raised above the catalog's.
    Capacity(Name),
    /// The number of the latest `ClaimCharacter`.
    Claim,
    /// Marks something as refunded or restored. The value is the sequence of the entry that was
    /// reversed, so that the mark can leave the database together with that entry.
    Reversal(Name),
    /// Marks an import as done, for good. The value is when, in Unix milliseconds.
    Import(Name),
    /// How many draws have missed an entry with pity.
    Pity(Name),
    /// 1 while the account is frozen.
    Frozen,
    /// In a staff account, how much of a currency, an item or a limit has been granted.
    Granted(Name),
    /// The day that this was on, counted from the epoch.
    GrantDay,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TallyKey {
    pub holder: Holder,
    pub tally: Tally,
}

impl TallyKey {
    pub fn new(holder: &Holder, tally: &Tally) -> Self {
        Self { holder: holder.clone(), tally: tally.clone() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TallyChange {
    pub tally: Tally,
    pub value: i64,
    pub delta: i64,
}

impl Draft<'_> {
    pub(in crate::rules) fn tally(&self, owner: &Owner, tally: &Tally) -> Ruling<i64> {
        self.may_touch_tally(owner, tally)?;
        let key = TallyKey::new(&owner.holder, tally);
        let loaded = &self.base.get(&owner.account, Part::Tally(key.clone()))?.rows;
        let drafted = self.overlay.get(&owner.account).and_then(|rows| rows.tallies.get(&key));
        Ok(drafted.or_else(|| loaded.tallies.get(&key)).copied().unwrap_or_default())
    }

    pub(in crate::rules) fn set_tally(&mut self, owner: &Owner, tally: Tally, value: i64) -> Ruling {
        // Tallies are never negative, so their difference fits.
        let delta = value - self.tally(owner, &tally)?;
        self.record(owner, Effect::Tally(TallyChange { tally, value, delta }));
        Ok(())
    }
}

pub(super) struct Tallies;

impl KindRules for Tallies {
    fn topic(&self) -> Topic {
        Topic::Inventory
    }

    fn apply(&self, change: &Change, rows: &mut Rows) {
        if let Effect::Tally(TallyChange { tally, value, .. }) = &change.effect {
            rows.tallies.insert(TallyKey::new(&change.holder, tally), *value);
        }
    }

    fn effect_that_undoes(&self, change: &Change, layers: &[&Rows]) -> Option<Effect> {
        let Effect::Tally(TallyChange { tally, delta, .. }) = &change.effect else { return None };
        let key = TallyKey::new(&change.holder, tally);
        let value = layers.iter().find_map(|rows| rows.tallies.get(&key)).copied().unwrap_or_default();
        Some(Effect::Tally(TallyChange { tally: tally.clone(), value, delta: -delta }))
    }

    fn show_changes(&self, changes: &[&Change], context: &Context, view: &mut View) {
        let mut last = LastOfEach::default();
        for change in changes {
            if let Effect::Tally(changed) = &change.effect {
                last.insert((&change.holder, &changed.tally), (&change.holder, changed));
            }
        }
        for (holder, TallyChange { tally, value, .. }) in last.into_values() {
            let number = |id: &Name, value| OwnedNumber { owner: context.owner(holder), id: id.clone(), value };
            match tally {
                Tally::Balance(id) => view.balances.push(number(id, *value)),
                Tally::Cooldown(id) => view.cooldowns.push(number(id, *value)),
                Tally::Capacity(id) => {
                    if let Some(container) = context.catalog.containers.get(id) {
                        view.capacities.push(number(id, container.capacity_given(*value).into()));
                    }
                }
                Tally::Pity(id) => view.pity.push(number(id, *value)),
                Tally::Claim => view.claim = Some(*value),
                Tally::Reversal(_) | Tally::Import(_) | Tally::Frozen | Tally::Granted(_) | Tally::GrantDay => {}
            }
        }
    }

    fn show_all(&self, rows: &Rows, viewer: &Viewer, context: &Context, view: &mut View) {
        view.balances.extend(currency::balances(rows, viewer, context.catalog).into_list(context.account));
        view.capacities.extend(items::capacities(rows, viewer, context.catalog).into_list(context.account));
        view.cooldowns.extend(usable::running_cooldowns(rows, viewer, context.time_millis).into_list(context.account));
        view.pity.extend(pity::running(rows, viewer).into_list(context.account));
        view.is_frozen |= rows.tallies.get(&TallyKey::new(&Holder::Account, &Tally::Frozen)) == Some(&1);
    }

    /// The claim stays, or a game server that still hosts the character could write to it again.
    fn delete_character(&self, draft: &mut Draft, rows: &Rows, character: &Owner) -> Ruling {
        for (key, value) in &rows.tallies {
            if key.tally != Tally::Claim && *value != 0 {
                let cleared = TallyChange { tally: key.tally.clone(), value: 0, delta: -value };
                draft.record(character, Effect::Tally(cleared));
            }
        }
        Ok(())
    }

    fn audit_change<'a>(&self, change: &'a Change, before: &Rows) -> Option<CountChange<'a>> {
        let Effect::Tally(TallyChange { tally, value, delta }) = &change.effect else { return None };
        let before = before.tallies.get(&TallyKey::new(&change.holder, tally)).copied();
        Some(CountChange { subject: tally, before, delta: *delta, after: *value })
    }

    fn audit_rows(&self, replayed: &Rows, stored: &Account, comparison: &mut Comparison) {
        let mut expected = Vec::new();
        for (key, value) in &replayed.tallies {
            let left_with_its_entry = matches!(key.tally, Tally::Reversal(_)) && *value <= stored.pruned.sequence;
            if !left_with_its_entry {
                expected.push((key, Some(value)));
            }
        }
        comparison.compare(expected, &stored.rows.tallies);
    }
}
