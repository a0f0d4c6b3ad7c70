//! How much work something is, in units of about one small row loaded or written.
//!
//! The engine keeps heavy work apart from the rest by this, and player tokens are charged by it.

use super::catalog::Catalog;
use super::import::Import;
use super::items::Item;
use super::journal::{Change, Entry};
use super::kinds::items::ItemCause;
use super::kinds::mail::KnownLetter;
use super::kinds::{Effect, Part};
use super::mail::Letter;
use super::pieces::Pieces;
use super::request::Request;
use super::state::Account;
use super::verb::Verb;
use super::{Amount, Name, loot};

/// Work above this would hold others up noticeably: it is a few milliseconds.
pub const HEAVY: usize = 1000;

const BYTES_PER_UNIT: usize = 256;
const SLOTS_PER_UNIT: usize = 4;
/// Of a loot table's draws, and of the entries and prizes that it takes to judge them.
const LOOT_STEPS_PER_UNIT: usize = 16;
/// What any operation weighs: it loads and writes a row or two.
const OPERATION: usize = 4;

/// Of a stack with these pieces, whether it is held or in a letter.
fn of_stack(pieces: &Pieces) -> usize {
    1 + pieces.sockets.len() + pieces.custom_bytes() / BYTES_PER_UNIT
}

impl Item {
    pub fn weight(&self) -> usize {
        of_stack(&self.pieces)
    }
}

impl Letter {
    pub fn weight(&self) -> usize {
        let items = self.items.iter().map(|it| of_stack(&it.pieces));
        1 + self.text.len() / BYTES_PER_UNIT + self.reward.parts() / SLOTS_PER_UNIT + items.sum::<usize>()
    }
}

impl Entry {
    pub fn weight(&self) -> usize {
        1 + self.changes().map(Change::weight).sum::<usize>()
    }

    /// With loot at its worst rather than as it fell, so that no roll decides which lane a request takes.
    pub fn weight_whatever_dropped(&self, catalog: &Catalog) -> usize {
        let mut weight = 1usize;
        for step in &self.steps {
            let Some(opened) = &step.note.opened else {
                weight = weight.saturating_add(step.changes.iter().map(Change::weight).sum());
                continue;
            };
            let paid = step.changes.iter().filter_map(Change::item).filter(|it| it.cause != ItemCause::Created);
            weight = weight.saturating_add(paid.map(|it| it.item.weight()).sum());
            weight = weight.saturating_add(of_opening(&opened.table, opened.times, catalog));
        }
        weight
    }
}

impl Change {
    fn weight(&self) -> usize {
        match &self.effect {
            Effect::Item(change) => change.item.weight(),
            Effect::Mail(change) => change.letter.weight(),
            Effect::Usage(_) | Effect::Tally(_) | Effect::Erased => 1,
        }
    }
}

impl Account {
    /// Of all that has been loaded.
    pub fn weight(&self) -> usize {
        let items: usize = self.rows.items.values().map(|known| known.present().map_or(1, Item::weight)).sum();
        let slots: usize = self.rows.slots.values().map(Vec::len).sum();
        let letters: usize = self.rows.letters.values().filter_map(KnownLetter::present).map(Letter::weight).sum();
        let small_rows = slots + self.rows.outlines.len();
        // Many small entries are a busy account, not a large one.
        let entries = self.entries.values().map(|entry| entry.weight()).max().unwrap_or(0);
        self.rows.usages.len() + self.rows.tallies.len() + items + letters + small_rows / SLOTS_PER_UNIT + entries
    }
}

impl Catalog {
    /// Of showing one character, who has a line for each of these, used or not.
    pub fn snapshot_weight(&self) -> usize {
        self.limits.len() + self.currencies.len() + self.containers.len()
    }
}

impl Part {
    /// Whether its weight grows with the account.
    pub fn is_bulk(&self) -> bool {
        match self {
            Self::Head | Self::Entry(_) | Self::EntriesFrom(_) => false,
            Self::Usage(_) | Self::Tally(_) | Self::Item(_) | Self::Letter(_) | Self::Broadcasts => false,
            Self::Outlines | Self::DueLetters => true,
            Self::All(..) | Self::Stacks(_) | Self::Slots(_) | Self::DueItems | Self::ItemPage(_) => true,
        }
    }
}

impl Request {
    /// As far as that is known before anything is loaded.
    pub fn weight(&self, catalog: &Catalog) -> usize {
        let weights = self.operations.iter().map(|operation| beyond_any_operation(&operation.verb, catalog));
        weights.fold(self.operations.len() * OPERATION, usize::saturating_add)
    }
}

fn beyond_any_operation(verb: &Verb, catalog: &Catalog) -> usize {
    match verb {
        Verb::Wear { wear } => wear.len() * OPERATION,
        Verb::Create { definition, count, .. } => of_new_stacks(definition, count.get(), catalog),
        Verb::Require(it) => it.goods.currencies.len() + it.goods.items.len() + it.uses.len() + it.items.len(),
        Verb::Import(import) => of_importing(import, catalog),
        Verb::Redeem { offer, quantity, payment, .. } => {
            of_redeeming(offer, *quantity, catalog).saturating_add(payment.items.len())
        }
        Verb::DrawLoot { table, times, .. } => of_opening(table, times.get(), catalog),
        Verb::Repair { payment, .. }
        | Verb::Reforge { payment, .. }
        | Verb::Enhance { payment, .. }
        | Verb::Unsocket { payment, .. } => payment.items.len(),
        Verb::SendMail(outgoing) => (outgoing.items.len() + outgoing.currencies.len()) * OPERATION,
        Verb::GrantByMail(gift) => gift.reward.parts(),
        // It deletes every row, and loads few of them to weigh.
        Verb::Erase => HEAVY,
        _ => 0,
    }
}

fn of_redeeming(offer: &Name, quantity: Amount, catalog: &Catalog) -> usize {
    let Some(offer) = catalog.offers.get(offer) else { return 0 };
    let grants = offer.grants.goods.items.iter();
    let stacks = grants.map(|(id, count)| of_new_stacks(id, count.saturating_mul(quantity.get()), catalog));
    let loot = offer.grants.loot.iter().map(|table| of_opening(table, quantity.get(), catalog));
    stacks.chain(loot).fold(offer.size(), usize::saturating_add)
}

/// At its worst. One that is past the limit on draws weighs nothing, since it is turned down at once.
fn of_opening(table: &Name, times: i64, catalog: &Catalog) -> usize {
    let Some(reach) = catalog.loot.get(table).map(|table| table.reach(catalog)) else { return 0 };
    let Some(draws) = reach.draws.checked_mul(times).filter(|draws| *draws <= loot::MAX_DRAWS) else { return 0 };
    let stacks = usize::try_from(loot::most_stacks_of(table, times, catalog)).unwrap_or(usize::MAX);
    stacks.saturating_mul(OPERATION).saturating_add((reach.size + draws as usize) / LOOT_STEPS_PER_UNIT)
}

/// An entry writes a row and its part of the journal, and loads none of its own.
fn of_importing(import: &Import, catalog: &Catalog) -> usize {
    let further_stacks = import.items.iter().map(|item| of_new_stacks(&item.definition, item.count.get() - 1, catalog));
    further_stacks.fold(2 * import.entries(), usize::saturating_add)
}

fn of_new_stacks(definition: &Name, units: i64, catalog: &Catalog) -> usize {
    usize::try_from(units / catalog.max_stack(definition)).unwrap_or(usize::MAX).saturating_mul(OPERATION)
}
