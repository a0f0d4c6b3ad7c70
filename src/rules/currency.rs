//! Balances, and paying costs out of them and out of the bag.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::kinds::Rows;
use super::kinds::tallies::Tally;
use super::view::Numbers;
use super::{Amount, Draft, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling, Scope, Viewer, items};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Currency {
    pub scope: Scope,
    pub cap: i64,
}

/// Currencies and items in positive quantities: a cost, a price or a grant.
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

    pub fn times(&self, factor: i64) -> Ruling<Self> {
        Ok(Self { currencies: scaled(&self.currencies, factor)?, items: scaled(&self.items, factor)? })
    }
}

fn scaled(quantities: &BTreeMap<Name, i64>, factor: i64) -> Ruling<BTreeMap<Name, i64>> {
    let mut scaled = BTreeMap::new();
    for (id, quantity) in quantities {
        let Some(total) = quantity.checked_mul(factor) else {
            let message = format!("{factor} times {quantity} {id} is more than can be counted");
            return Err(Refusal::new(Reason::AmountTooLarge, message).about(id).into());
        };
        scaled.insert(id.clone(), total);
    }
    Ok(scaled)
}

impl std::fmt::Display for Bundle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts: Vec<_> =
            self.currencies.iter().chain(&self.items).map(|(id, quantity)| format!("{quantity} {id}")).collect();
        f.write_str(&if parts.is_empty() { "nothing".to_owned() } else { parts.join(" + ") })
    }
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
        _ => {
            let message = format!("{delta} more {id} on top of {held} would pass the cap of {cap}");
            Refusal::new(Reason::BalanceCapExceeded, message).missing(delta.saturating_sub(cap - held))
        }
    };
    Err(refusal.about(id).blaming(player).into())
}

pub(super) fn transfer(draft: &mut Draft, player: &Player, id: &Name, amount: Amount, recipient: &Player) -> Ruling {
    let scope = draft.catalog.currency(id)?.scope;
    if player.owner(scope, id)? == recipient.owner(scope, id)? {
        return Err(Mistake::invalid("recipient", format!("shares the player's {id} balance")).into());
    }
    let paid = adjust(draft, player, id, -amount.get());
    draft.keep_going(paid)?;
    adjust(draft, recipient, id, amount.get())
}

/// Takes `cost` from the player, noting everything that is lacking. Materials come out of the
/// bag, and never out of `spared`, the item that the cost is for.
pub(super) fn charge(draft: &mut Draft, player: &Player, cost: &Bundle, spared: Option<ItemId>) -> Ruling {
    for (id, amount) in &cost.currencies {
        let paid = adjust(draft, player, id, -amount);
        draft.keep_going(paid)?;
    }
    for (id, count) in &cost.items {
        let paid = items::spend(draft, player, id, *count, spared);
        draft.keep_going(paid)?;
    }
    Ok(())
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
