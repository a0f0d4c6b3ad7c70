//! Giving back what a player paid in one step, for a refund or a reversal.

use std::collections::BTreeMap;

use super::{ReversalMark, Undone, actor, is_payment, lost_units};
use crate::rules::items::{self, ContainerKind, Units};
use crate::rules::journal::{Change, Entry, Outlay, Step, Unreturned};
use crate::rules::kinds::Effect;
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::kinds::tallies::{Tally, TallyChange};
use crate::rules::kinds::usages::UsageChange;
use crate::rules::{Draft, Name, Owner, Reason, Ruling, currency, limits};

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

/// Gives back what can be given back, and adds the rest to `unreturned`.
pub fn pay_back(
    draft: &mut Draft,
    entry: &Entry,
    step: &Step,
    extent: Extent,
    unreturned: &mut Vec<Unreturned>,
) -> Ruling<PaidBack> {
    let uses_mark = ReversalMark::new(entry, step, Undone::Uses);
    let costs_mark = ReversalMark::new(entry, step, Undone::Costs);
    // Asked for together, the marks of all the items are loaded in one round.
    let mut restored = Vec::new();
    let costs = extent == Extent::WholePrice || (extent == Extent::UsesAndFees && step.note.refundable);
    for spent in step.changes.iter().filter_map(Change::item).filter(|it| costs && is_payment(it)) {
        let is_set = ReversalMark::new(entry, step, Undone::Item(spent.item.id)).is_set(draft);
        if draft.keep_going(is_set)? == Some(true) {
            restored.push(spent.item.id);
        }
    }
    let uses_done = uses_mark.is_set(draft)?;
    let costs_done = costs_mark.is_set(draft)?;
    let player = actor(entry, step);
    let mut gave_uses = false;
    let mut gave_costs = false;
    let mut obstacle = Reason::NotReversible;
    let mut materials = BTreeMap::<Name, Vec<Units>>::new();
    for change in &step.changes {
        let mut returned_part = 0;
        let is_price = |tag| step.note.paid_uses.contains(tag);
        let why_not = match &change.effect {
            Effect::Usage(_) if step.note.opened.is_some() => Reason::NotReversible,
            Effect::Usage(UsageChange { tag, .. }) if is_price(tag) && extent != Extent::WholePrice => {
                Reason::NotReversible
            }
            Effect::Usage(UsageChange { tag, delta: 1.., .. }) if uses_done && !is_price(tag) => {
                Reason::AlreadyReversed
            }
            Effect::Usage(UsageChange { tag, usage, delta: delta @ 1.. }) => {
                let user = Owner::new(&entry.account, &change.holder).as_player();
                let returned = limits::give_back(draft, &user, tag, usage.count_id, *delta)?;
                gave_uses |= returned > 0;
                if returned == *delta {
                    continue;
                }
                returned_part = returned;
                Reason::CountEnded
            }
            Effect::Tally(_) | Effect::Item(_) if costs && costs_done => Reason::AlreadyReversed,
            Effect::Tally(TallyChange { tally: Tally::Balance(id), delta: delta @ ..0, .. }) if costs => {
                currency::adjust(draft, &player, id, -delta)?;
                gave_costs = true;
                continue;
            }
            Effect::Item(spent) if restored.contains(&spent.item.id) => Reason::AlreadyReversed,
            // Materials that would have expired by now are not given back.
            Effect::Item(spent) if costs && is_payment(spent) && !spent.item.is_gone(draft.now_millis) => {
                if !items::put_back(draft, &player, spent)? {
                    let container = container_to_return_to(draft, spent);
                    materials.entry(container).or_default().push(lost_units(draft, spent)?);
                }
                gave_costs = true;
                continue;
            }
            _ if extent != Extent::Uses => Reason::NotReversible,
            _ => continue,
        };
        if why_not != Reason::NotReversible {
            obstacle = why_not;
        }
        // To a refund, what `TakeItems` took was no cost.
        if extent != Extent::WholePrice && change.item().is_some_and(|it| it.cause == ItemCause::Taken) {
            continue;
        }
        note_unreturned(draft, unreturned, step, change, returned_part, why_not);
    }
    for (container, lost) in materials {
        items::give_back(draft, &player, lost, &container, ItemCause::Refunded)?;
    }
    if gave_uses {
        uses_mark.set(draft)?;
    }
    if gave_costs {
        costs_mark.set(draft)?;
    }
    Ok(if gave_uses || gave_costs { PaidBack::Something } else { PaidBack::Nothing(obstacle) })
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
            (Outlay::Uses, draft.catalog.spelling(tag), delta - returned)
        }
        Effect::Tally(TallyChange { tally: Tally::Balance(id), delta: delta @ ..0, .. }) => {
            (Outlay::Currency, id.as_str(), -delta)
        }
        Effect::Item(spent) if is_payment(spent) => (Outlay::Items, spent.item.definition.as_str(), -spent.delta),
        _ => return,
    };
    match unreturned.last_mut() {
        Some(last) if (last.operation_index, last.what, last.id.as_str()) == (step.index, what, id) => {
            last.amount = last.amount.saturating_add(amount);
        }
        _ => unreturned.push(Unreturned { operation_index: step.index, what, id: id.to_owned(), amount, reason }),
    }
}
