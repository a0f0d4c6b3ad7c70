//! What a whole account holds, added up.

use std::collections::BTreeMap;

use super::kinds::Part;
use super::kinds::items::KnownItem;
use super::kinds::tallies::Tally;
use super::{AccountId, Draft, Holder, Name, Owner, Ruling, Viewer};

/// Sums stop at `i64::MAX`.
#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub stacks: i64,
    pub units: i64,
    /// Only balances above 0.
    pub balances: BTreeMap<Name, i64>,
    pub uses: i64,
}

/// What each holder of the account has, as it was loaded. Those who have nothing that counts are left out.
pub fn by_holder(draft: &Draft, account: &AccountId) -> Ruling<BTreeMap<Holder, Totals>> {
    let rows = &draft.require(account, Part::all_seen_by(Viewer::WholeAccount))?.rows;
    let mut all = BTreeMap::<Holder, Totals>::new();
    for item in rows.items.values().filter_map(KnownItem::present) {
        if !item.is_sold() && !item.is_gone(draft.now_millis) {
            let stack = Totals { stacks: 1, units: item.count, ..Totals::default() };
            all.entry(item.owner.holder.clone()).or_default().add(&stack);
        }
    }
    for (key, amount) in rows.tallies.iter().filter(|(_, amount)| **amount > 0) {
        if let Tally::Balance(currency) = &key.tally {
            all.entry(key.holder.clone()).or_default().balances.insert(currency.clone(), *amount);
        }
    }
    for (key, usage) in &rows.usages {
        let Some(limit) = draft.catalog.limits.get(&key.tag) else { continue };
        let standing = usage.standing(&Owner::new(account, &key.holder), limit, draft.now_millis);
        // What a rest bonus lacks was never used.
        let uses = if limit.follows().is_some() { 0 } else { standing.used };
        if uses > 0 || standing.banked > 0 || standing.granted > 0 {
            all.entry(key.holder.clone()).or_default().add(&Totals { uses, ..Totals::default() });
        }
    }
    Ok(all)
}

impl Totals {
    pub fn add(&mut self, more: &Self) {
        self.stacks = self.stacks.saturating_add(more.stacks);
        self.units = self.units.saturating_add(more.units);
        self.uses = self.uses.saturating_add(more.uses);
        for (currency, amount) in &more.balances {
            let sum = self.balances.entry(currency.clone()).or_default();
            *sum = sum.saturating_add(*amount);
        }
    }
}
