//! Giving back what a player paid in one step, for a refund or a reversal.

use std::collections::BTreeMap;

use super::{ReversalMark, Undone, actor, is_payment, lost_units};
use crate::rules::ThingKind;
use crate::rules::items::{self, ContainerKind, Units};
use crate::rules::journal::{Change, Entry, Step, Unreturned};
use crate::rules::kinds::Effect;
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::kinds::tallies::{Tally, TallyChange};
use crate::rules::kinds::usages::UsageChange;
use crate::rules::{Draft, Holder, ItemId, Name, Owner, Player, Reason, Ruling, currency, limits};

/// How much to give back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Those that paid for nothing that the player keeps.
    Uses,
    /// Those, and the cost of an offer that granted nothing.
    UsesAndFees,
    /// All of it, since the goods have been taken back.
    WholePrice,
}

pub enum PaidBack {
    Something,
    Nothing(Reason),
}

/// A change of the step that was asked for, and has not all come back.
struct StaysPaid {
    /// How much of it has.
    returned: i64,
    why: Reason,
}

impl StaysPaid {
    fn whole(why: Reason) -> Self {
        Self { returned: 0, why }
    }
}

/// The paying back of one step.
struct Repayment<'a> {
    entry: &'a Entry,
    step: &'a Step,
    player: Player,
    extent: Extent,
    returns_costs: bool,
    /// What was given back before.
    uses_done: bool,
    costs_done: bool,
    restored_items: Vec<ItemId>,
    /// What is given back now.
    gave_uses: bool,
    gave_costs: bool,
    /// Those that need new stacks, by container.
    materials: BTreeMap<Name, Vec<Units>>,
}

/// Gives back what can be given back, and adds the rest to `unreturned`.
pub fn pay_back(
    draft: &mut Draft,
    entry: &Entry,
    step: &Step,
    extent: Extent,
    unreturned: &mut Vec<Unreturned>,
) -> Ruling<PaidBack> {
    let mut repayment = Repayment::begin(draft, entry, step, extent)?;
    let mut obstacle = Reason::NotReversible;
    for change in &step.changes {
        let stays_paid = match &change.effect {
            Effect::Usage(spent) => repayment.return_uses(draft, &change.holder, spent)?,
            other => repayment.return_cost(draft, other)?,
        };
        let Some(StaysPaid { returned, why }) = stays_paid else { continue };
        if why != Reason::NotReversible {
            obstacle = why;
        }
        // To a refund, what `TakeItems` took was no cost.
        let was_taken = change.item().is_some_and(|it| it.cause == ItemCause::Taken);
        if extent == Extent::WholePrice || !was_taken {
            note_unreturned(draft, unreturned, step, change, returned, why);
        }
    }
    let gave_something = repayment.gave_uses || repayment.gave_costs;
    repayment.finish(draft)?;
    Ok(if gave_something { PaidBack::Something } else { PaidBack::Nothing(obstacle) })
}

impl<'a> Repayment<'a> {
    fn begin(draft: &mut Draft, entry: &'a Entry, step: &'a Step, extent: Extent) -> Ruling<Self> {
        let returns_costs = extent == Extent::WholePrice || (extent == Extent::UsesAndFees && step.note.refundable);
        // Asked for together, the marks of all the items are loaded in one round.
        let mut restored_items = Vec::new();
        for spent in step.changes.iter().filter_map(Change::item).filter(|it| returns_costs && is_payment(it)) {
            let is_set = ReversalMark::new(entry, step, Undone::Item(spent.item.id)).is_set(draft);
            if draft.keep_going(is_set)? == Some(true) {
                restored_items.push(spent.item.id);
            }
        }
        Ok(Self {
            entry,
            step,
            player: actor(entry, step),
            extent,
            returns_costs,
            uses_done: ReversalMark::new(entry, step, Undone::Uses).is_set(draft)?,
            costs_done: ReversalMark::new(entry, step, Undone::Costs).is_set(draft)?,
            restored_items,
            gave_uses: false,
            gave_costs: false,
            materials: BTreeMap::new(),
        })
    }

    fn return_uses(&mut self, draft: &mut Draft, holder: &Holder, spent: &UsageChange) -> Ruling<Option<StaysPaid>> {
        let UsageChange { tag, usage, delta } = spent;
        if *delta < 1 {
            return Ok(None);
        }
        let is_price = self.step.note.paid_uses.contains(tag);
        if self.step.note.opened.is_some() || (is_price && self.extent != Extent::WholePrice) {
            return Ok(Some(StaysPaid::whole(Reason::NotReversible)));
        }
        if self.uses_done && !is_price {
            return Ok(Some(StaysPaid::whole(Reason::AlreadyReversed)));
        }
        let user = Owner::new(&self.entry.account, holder).as_player();
        let returned = limits::give_back(draft, &user, tag, usage.count_id, *delta)?;
        self.gave_uses |= returned > 0;
        Ok((returned != *delta).then_some(StaysPaid { returned, why: Reason::CountEnded }))
    }

    fn return_cost(&mut self, draft: &mut Draft, effect: &Effect) -> Ruling<Option<StaysPaid>> {
        if !self.returns_costs {
            let is_asked = self.extent != Extent::Uses;
            return Ok(is_asked.then_some(StaysPaid::whole(Reason::NotReversible)));
        }
        match effect {
            Effect::Tally(_) | Effect::Item(_) if self.costs_done => {
                return Ok(Some(StaysPaid::whole(Reason::AlreadyReversed)));
            }
            Effect::Item(spent) if self.restored_items.contains(&spent.item.id) => {
                return Ok(Some(StaysPaid::whole(Reason::AlreadyReversed)));
            }
            Effect::Tally(TallyChange { tally: Tally::Balance(id), delta: delta @ ..0, .. }) => {
                currency::adjust(draft, &self.player, id, -delta)?;
            }
            // Materials that would have expired by now are not given back.
            Effect::Item(spent) if is_payment(spent) && !spent.item.is_gone(draft.now_millis) => {
                if !items::refund_onto_stack(draft, &self.player, spent)? {
                    let container = container_to_return_to(draft, spent);
                    self.materials.entry(container).or_default().push(lost_units(draft, spent)?);
                }
            }
            _ => return Ok(Some(StaysPaid::whole(Reason::NotReversible))),
        }
        self.gave_costs = true;
        Ok(None)
    }

    fn finish(self, draft: &mut Draft) -> Ruling {
        for (container, lost) in self.materials {
            items::return_to_slots(draft, &self.player, lost, &container, ItemCause::Refunded)?;
        }
        if self.gave_uses {
            ReversalMark::new(self.entry, self.step, Undone::Uses).set(draft)?;
        }
        if self.gave_costs {
            ReversalMark::new(self.entry, self.step, Undone::Costs).set(draft)?;
        }
        Ok(())
    }
}

/// Ammunition is taken where it is worn, and only equipping can put it there again.
fn container_to_return_to(draft: &Draft, spent: &ItemChange) -> Name {
    let worn = draft.container_of_kind(ContainerKind::Equipment).map(|(id, _)| id);
    spent.item.location.container().filter(|id| Some(*id) != worn).cloned().unwrap_or_else(items::bag)
}

/// Adds what the player paid in `change`, if anything, less what was `returned`. A cost that came out of several stacks is one line.
fn note_unreturned(
    draft: &Draft,
    unreturned: &mut Vec<Unreturned>,
    step: &Step,
    change: &Change,
    returned: i64,
    reason: Reason,
) {
    let (what, id, amount) = match &change.effect {
        Effect::Usage(UsageChange { tag, delta: delta @ 1.., .. }) => {
            (ThingKind::Uses, draft.catalog.spelling(tag), delta - returned)
        }
        Effect::Tally(TallyChange { tally: Tally::Balance(id), delta: delta @ ..0, .. }) => {
            (ThingKind::Currency, id.as_str(), -delta)
        }
        Effect::Item(spent) if is_payment(spent) => (ThingKind::Item, spent.item.definition.as_str(), -spent.delta),
        _ => return,
    };
    match unreturned.last_mut() {
        Some(last) if (last.operation_index, last.what, last.id.as_str()) == (step.index, what, id) => {
            last.amount = last.amount.saturating_add(amount);
        }
        _ => unreturned.push(Unreturned { operation_index: step.index, what, id: id.to_owned(), amount, reason }),
    }
}
