//! What one operation brought and took, read from its changes.
//!
//! An account **holds** its balances, its stacks with their gems, and the attachments in its mailboxes. It does not
//! hold what a vendor keeps for buyback. `store/economy/holdings.rs` must count exactly the same.

use std::collections::{BTreeMap, BTreeSet};

use crate::rules::journal::Step;
use crate::rules::kinds::Effect;
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::kinds::mail::MailChange;
use crate::rules::kinds::tallies::{Tally, TallyChange};
use crate::rules::loot::Thing;
use crate::rules::{ItemId, Name};

/// These copy or clear counts, which is neither using a limit nor being given uses.
const NOT_USES: [&str; 3] = ["import_account", "delete_character", "restore_character"];

/// Sums of 64-bit amounts, of which there are never enough to overflow these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turnover {
    pub came: i128,
    pub went: i128,
}

impl Turnover {
    pub fn of(delta: i128) -> Self {
        Self { came: delta.max(0), went: (-delta).max(0) }
    }

    pub fn add(&mut self, more: Self) {
        self.came += more.came;
        self.went += more.went;
    }

    /// As the other side sees it.
    pub fn reversed(self) -> Self {
        Self { came: self.went, went: self.came }
    }

    pub fn net(self) -> i128 {
        self.came - self.went
    }
}

pub(super) type Turnovers = BTreeMap<Thing, Turnover>;

pub(super) struct Counted {
    /// The operation's own doing.
    pub own: Turnovers,
    /// What it found past its deadline, and cleared out in the sweeper's stead.
    pub expired: Turnovers,
}

/// `steps` are of one operation. What leaves one place and enters another cancels out, so a transfer comes to nothing
/// over all of its steps. But a price and a prize are no transfer, even in one currency.
pub(super) fn of_steps(steps: &[&Step]) -> Counted {
    let mut counter = TurnoverSums::default();
    for step in steps {
        counter.count_step(step);
    }
    let TurnoverSums { mut own, expired, .. } = counter;
    let is_exchange = steps.iter().any(|step| step.note.offer.is_some() || step.note.opened.is_some());
    if !is_exchange {
        for turnover in own.values_mut() {
            *turnover = Turnover::of(turnover.net());
        }
    }
    own.retain(|_, turnover| *turnover != Turnover::default());
    Counted { own, expired }
}

#[derive(Default)]
struct TurnoverSums {
    own: Turnovers,
    expired: Turnovers,
    /// Gems that lapsed in a host that a vendor has. They left with the host, and must not leave again.
    sold_gems: BTreeSet<ItemId>,
}

impl TurnoverSums {
    fn count_step(&mut self, step: &Step) {
        for change in &step.changes {
            match &change.effect {
                Effect::Tally(TallyChange { tally: Tally::Balance(id), delta, .. }) => {
                    self.count(Thing::Currency(id.clone()), i128::from(*delta));
                }
                Effect::Item(change) => self.count_stack(change),
                Effect::Mail(change) => self.count_letter(change),
                Effect::Usage(change) if !NOT_USES.contains(&step.operation.as_str()) => {
                    self.count(Thing::Uses(change.tag.clone()), -i128::from(change.delta));
                }
                Effect::Usage(_) | Effect::Tally(_) | Effect::Erased => {}
            }
        }
    }

    fn count_stack(&mut self, change: &ItemChange) {
        let item = &change.item;
        if item.is_sold() {
            if change.cause == ItemCause::Unsocketed {
                self.sold_gems.extend(change.related);
            }
        } else if change.cause == ItemCause::BoughtBack {
            // The journal has it as a move, since it never left the account.
            if !change.removed {
                self.count_units(&item.definition, item.count);
                for gem in item.pieces.sockets.values() {
                    self.count_units(&gem.definition, 1);
                }
            }
        } else if !self.sold_gems.contains(&item.id) {
            let turnovers = if change.cause == ItemCause::Expired { &mut self.expired } else { &mut self.own };
            for movement in change.movements() {
                let thing = Thing::Item(movement.definition.clone());
                turnovers.entry(thing).or_default().add(Turnover::of(movement.delta.into()));
            }
        }
    }

    fn count_letter(&mut self, change: &MailChange) {
        let sign = i128::from(change.delta);
        for (id, amount) in &change.letter.currencies {
            self.count(Thing::Currency(id.clone()), sign * i128::from(*amount));
        }
        for attached in change.letter.stacks_and_gems() {
            self.count(Thing::Item(attached.definition.clone()), sign * i128::from(attached.count));
        }
    }

    fn count_units(&mut self, definition: &Name, delta: i64) {
        self.count(Thing::Item(definition.clone()), i128::from(delta));
    }

    fn count(&mut self, thing: Thing, delta: i128) {
        self.own.entry(thing).or_default().add(Turnover::of(delta));
    }
}
