//! Whether an offer prints money: what it gives sells for more than it costs, on average.

use std::collections::BTreeMap;

use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::costs::Cost;
use crate::rules::loot::Thing;
use crate::rules::offers::Offer;
use crate::rules::pieces::fees;
use crate::rules::rewards::Reward;

/// Boxes within boxes are opened this many deep.
const BOX_DEPTH: usize = 3;
/// Averages may be off in their last digits.
const TOLERANCE: f64 = 1e-9;

/// By currency.
pub type Worth = BTreeMap<Name, f64>;

pub struct Resale<'c> {
    catalog: &'c Catalog,
    /// Whether the odds of loot may be asked for.
    knows_loot: bool,
    /// For each item that is used up for a reward, what that brings.
    of_boxes: BTreeMap<&'c Name, Worth>,
}

impl<'c> Resale<'c> {
    pub fn new(catalog: &'c Catalog, knows_loot: bool) -> Self {
        let mut resale = Self { catalog, knows_loot, of_boxes: BTreeMap::new() };
        for _ in 0..BOX_DEPTH {
            let mut of_boxes = BTreeMap::new();
            let mut of_tables = BTreeMap::new();
            for (id, definition) in &catalog.items {
                let usable = definition.pieces.usable.as_ref().filter(|it| it.used_up && it.limit.is_none());
                if let Some(usable) = usable.filter(|it| it.grants.parts() > 0) {
                    of_boxes.insert(id, resale.of_reward(&usable.grants, &mut of_tables));
                }
            }
            resale.of_boxes = of_boxes;
        }
        resale
    }

    /// What it brings in, if that is more than its price.
    pub fn profitable_worth(&self, offer: &Offer) -> Option<Worth> {
        let mut grants = offer.grants.clone();
        if grants.loot.is_none() {
            // An offer may plainly hand out currency. That is no resale.
            grants.goods.currencies.clear();
        }
        let worth = self.of_reward(&grants, &mut BTreeMap::new());
        let price = price_in_currency(&offer.cost, &worth)?;
        let loses_nothing = price.keys().all(|id| amount_of(&worth, id) >= amount_of(&price, id) * (1.0 - TOLERANCE));
        let gains = worth.keys().any(|id| amount_of(&worth, id) > amount_of(&price, id) * (1.0 + TOLERANCE));
        (loses_nothing && gains).then_some(worth)
    }

    /// `of_tables` remembers the tables that have been worked out.
    fn of_reward(&self, reward: &Reward, of_tables: &mut BTreeMap<Name, Worth>) -> Worth {
        let mut worth = Worth::new();
        if let Some(id) = reward.loot.as_ref().filter(|_| self.knows_loot) {
            worth = of_tables.entry(id.clone()).or_insert_with(|| self.of_table(id)).clone();
        }
        reward.things().for_each(|(thing, amount)| self.add(&mut worth, &thing, amount as f64));
        worth
    }

    fn of_table(&self, id: &Name) -> Worth {
        let mut worth = Worth::new();
        for (thing, odds) in self.catalog.loot[id].odds(self.catalog).into_iter().flat_map(|odds| &odds.drops) {
            self.add(&mut worth, thing, odds.average.with_pity);
        }
        worth
    }

    fn add(&self, worth: &mut Worth, thing: &Thing, amount: f64) {
        let of_one = match thing {
            Thing::Currency(id) => Worth::from([(id.clone(), 1.0)]),
            Thing::Item(id) => self.of_item(id),
            Thing::Uses(_) => Worth::new(),
        };
        for (currency, each) in of_one {
            *worth.entry(currency).or_default() += each * amount;
        }
    }

    /// A box is sold or opened, whichever brings more.
    fn of_item(&self, id: &Name) -> Worth {
        let mut worth = self.of_boxes.get(id).cloned().unwrap_or_default();
        if self.catalog.vendors.is_empty() {
            return worth;
        }
        let price = fees::of(self.catalog, &self.catalog.items[id].pieces, |fees| &fees.sell_price).currencies;
        for (currency, price) in price {
            let best = worth.entry(currency).or_default();
            *best = best.max(price as f64);
        }
        worth
    }
}

fn amount_of(worth: &Worth, currency: &Name) -> f64 {
    worth.get(currency).copied().unwrap_or(0.0)
}

/// Each choice is paid in the currency of which the offer brings most. `None` if items must be paid.
fn price_in_currency(cost: &Cost, worth: &Worth) -> Option<Worth> {
    if !cost.fixed.items.is_empty() {
        return None;
    }
    let mut price = Worth::from_iter(cost.fixed.currencies.iter().map(|(id, amount)| (id.clone(), *amount as f64)));
    for choice in cost.choices.values() {
        let currency =
            choice.currencies().max_by(|one, other| amount_of(worth, one).total_cmp(&amount_of(worth, other)))?;
        *price.entry(currency.clone()).or_default() += choice.amount as f64;
    }
    Some(price)
}
