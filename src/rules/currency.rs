//! Balances.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::kinds::tallies::{Tally, TallyKey};
use super::kinds::{Part, Rows};
use super::limits::{self, AtCap};
use super::view::Numbers;
use super::{Amount, Draft, Mistake, Name, Player, Reason, Refusal, Ruling, Scope, Tag, Viewer, stops};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Currency {
    pub scope: Scope,
    pub cap: i64,
}

/// Currencies and items in positive quantities: a price, or the plain part of a cost or a reward.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bundle {
    pub currencies: BTreeMap<Name, i64>,
    pub items: BTreeMap<Name, i64>,
}

impl Bundle {
    pub fn is_empty(&self) -> bool {
        self.currencies.is_empty() && self.items.is_empty()
    }

    /// For one that a caller gives.
    pub fn check_ids(&self, catalog: &Catalog) -> Result<(), Mistake> {
        self.currencies.keys().try_for_each(|id| catalog.currency(id).map(drop))?;
        self.items.keys().try_for_each(|id| catalog.definition(id).map(drop))
    }

    pub fn times(&self, factor: i64) -> Ruling<Self> {
        Ok(Self { currencies: scaled(&self.currencies, factor)?, items: scaled(&self.items, factor)? })
    }
}

fn scaled(quantities: &BTreeMap<Name, i64>, factor: i64) -> Ruling<BTreeMap<Name, i64>> {
    let mut scaled = BTreeMap::new();
    for (id, quantity) in quantities {
        scaled.insert(id.clone(), times(id, *quantity, factor)?);
    }
    Ok(scaled)
}

/// Refuses a product that cannot be counted.
pub(super) fn times(id: &impl std::fmt::Display, quantity: i64, factor: i64) -> Ruling<i64> {
    quantity.checked_mul(factor).ok_or_else(|| {
        let message = format!("{factor} times {quantity} {id} is more than can be counted");
        Refusal::new(Reason::AmountTooLarge, message).about(id).into()
    })
}

impl std::fmt::Display for Bundle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts: Vec<_> =
            self.currencies.iter().chain(&self.items).map(|(id, quantity)| format!("{quantity} {id}")).collect();
        f.write_str(&if parts.is_empty() { "nothing".to_owned() } else { parts.join(" + ") })
    }
}

pub(super) fn balance(draft: &Draft, player: &Player, id: &Name) -> Ruling<i64> {
    draft.tally(&player.owner(draft.catalog.currency(id)?.scope, id)?, &Tally::Balance(id.clone()))
}

/// What [`balance`] needs loaded.
pub(super) fn balance_part(draft: &Draft, player: &Player, id: &Name) -> Result<Part, Mistake> {
    let owner = player.owner(draft.catalog.currency(id)?.scope, id)?;
    Ok(Part::Tally(TallyKey::new(&owner.holder, &Tally::Balance(id.clone()))))
}

pub(super) fn adjust(draft: &mut Draft, player: &Player, id: &Name, delta: i64) -> Ruling {
    adjust_within(draft, player, id, delta, draft.catalog.currency(id)?.cap)
}

/// The same under another cap than the catalog's.
pub(super) fn adjust_within(draft: &mut Draft, player: &Player, id: &Name, delta: i64, cap: i64) -> Ruling {
    let owner = player.owner(draft.catalog.currency(id)?.scope, id)?;
    let tally = Tally::Balance(id.clone());
    let held = draft.tally(&owner, &tally)?;
    let refusal = match held.checked_add(delta) {
        Some(after) if after < 0 => {
            let message = format!("this takes {} {id}, and the balance is {held}", delta.unsigned_abs());
            Refusal::new(Reason::InsufficientBalance, message).missing(after.saturating_neg())
        }
        // A balance above a cap that was lowered can still be spent.
        Some(after) if after <= cap || delta < 0 => return draft.set_tally(&owner, tally, after),
        _ => past_cap(id, delta, held, cap),
    };
    Err(refusal.about(id).blaming(player).into())
}

fn past_cap(id: &Name, gain: i64, held: i64, cap: i64) -> Refusal {
    let message = format!("{gain} more {id} on top of {held} would pass the cap of {cap}");
    Refusal::new(Reason::BalanceCapExceeded, message).missing(gain.saturating_sub(cap - held))
}

/// Refuses as adding `gain` would, and adds nothing.
pub(super) fn must_have_room(draft: &Draft, player: &Player, id: &Name, gain: i64) -> Ruling {
    let (held, cap) = (balance(draft, player, id)?, draft.catalog.currency(id)?.cap);
    if gain > cap - held {
        return Err(past_cap(id, gain, held, cap).about(id).into());
    }
    Ok(())
}

pub(super) fn transfer(draft: &mut Draft, player: &Player, id: &Name, amount: Amount, recipient: &Player) -> Ruling {
    let scope = draft.catalog.currency(id)?.scope;
    if player.owner(scope, id)? == recipient.owner(scope, id)? {
        return Err(Mistake::invalid("recipient", format!("shares the player's {id} balance")).into());
    }
    stops::check_trade(draft, player, recipient)?;
    let paid = adjust(draft, player, id, -amount.get());
    draft.keep_going(paid)?;
    adjust(draft, recipient, id, amount.get())
}

/// Takes as much of `amount` as there is, and returns how much that was.
pub(super) fn take_up_to(draft: &mut Draft, player: &Player, id: &Name, amount: i64) -> Ruling<i64> {
    let taken = amount.min(balance(draft, player, id)?);
    if taken > 0 {
        adjust(draft, player, id, -taken)?;
    }
    Ok(taken)
}

/// Adds currency, each unit of which spends a use of `limit` if there is one. Returns how much did not fit.
pub(super) fn earn(
    draft: &mut Draft,
    player: &Player,
    id: &Name,
    amount: Amount,
    limit: Option<&Tag>,
    at_cap: AtCap,
) -> Ruling<i64> {
    let mut earned = amount.get();
    let held = balance(draft, player, id);
    if let Some(held) = draft.keep_going(held)?.filter(|_| at_cap == AtCap::Stop) {
        earned = earned.min((draft.catalog.currency(id)?.cap - held).max(0));
    }
    if let Some(tag) = limit {
        let spent = limits::consume_up_to(draft, player, tag, earned, at_cap);
        earned = draft.keep_going(spent)?.unwrap_or(earned);
    }
    // Adding nothing still shows the balance, and is no more refused above a lowered cap than below it.
    let cap = if earned == 0 { i64::MAX } else { draft.catalog.currency(id)?.cap };
    adjust_within(draft, player, id, earned, cap)?;
    Ok(amount.get() - earned)
}

pub(super) fn credit(draft: &mut Draft, player: &Player, currencies: &BTreeMap<Name, i64>) -> Ruling {
    for (id, amount) in currencies {
        let credited = adjust(draft, player, id, *amount);
        draft.keep_going(credited)?;
    }
    Ok(())
}

/// Every balance that `viewer` sees, zeros included. With no character, a character-scoped
/// currency appears for each character that holds some.
pub fn balances(rows: &Rows, viewer: &Viewer, catalog: &Catalog) -> Numbers {
    let mut balances = Numbers::default();
    for (id, currency) in &catalog.currencies {
        if let Some(holder) = viewer.holder_in(currency.scope) {
            balances.set(id, &holder, 0);
        }
    }
    for (key, amount) in &rows.tallies {
        if let Tally::Balance(id) = &key.tally
            && viewer.sees(&key.holder)
            && *amount > 0
        {
            balances.set(id, &key.holder, *amount);
        }
    }
    balances
}
