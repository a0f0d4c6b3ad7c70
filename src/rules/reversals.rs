//! Reversing part of an earlier request, once: refunds and restored items.

use std::collections::BTreeMap;

use super::items::{self, Item, Units};
use super::journal::{Change, Entry, Outlay, Side, Step, Unreturned};
use super::kinds::Effect;
use super::kinds::items::{ItemCause, ItemChange};
use super::kinds::tallies::{Tally, TallyChange};
use super::kinds::usages::UsageChange;
use super::pieces::expiring;
use super::{
    Draft, Holder, ItemId, Mistake, Name, Owner, Player, Reason, Refusal, RequestId, Ruling, currency, limits,
};

/// The record that one part of one step has been reversed.
struct ReversalMark {
    owner: Owner,
    tally: Tally,
    sequence: i64,
}

impl ReversalMark {
    fn new(entry: &Entry, step: &Step, part: &dyn std::fmt::Display) -> Self {
        let sequence = entry.position.sequence;
        let tally = Tally::Reversal(Name::trusted(&format!("{sequence}/{}/{part}", step.index)));
        Self { owner: Owner::new(&entry.account, &Holder::Account), tally, sequence }
    }

    fn is_set(&self, draft: &Draft) -> Ruling<bool> {
        Ok(draft.tally(&self.owner, &self.tally)? != 0)
    }

    fn set(self, draft: &mut Draft) -> Ruling {
        draft.set_tally(&self.owner, self.tally, self.sequence)
    }
}

/// What came of refunding one step.
enum StepRefund {
    Something,
    Nothing(Reason),
}

/// Refunds the chosen steps or, with none chosen, all of the player's. A chosen step must yield
/// something, and so must the refund as a whole.
pub(super) fn refund(
    draft: &mut Draft,
    player: &Player,
    request: &RequestId,
    indexes: &[usize],
    include_costs: bool,
    unreturned: &mut Vec<Unreturned>,
) -> Ruling {
    let entry = draft.entry(&player.account, request)?;
    let viewer = player.viewer();
    let mut steps: Vec<_> =
        entry.steps.iter().filter(|step| step.side == Side::Actor && viewer.sees(&step.holder())).collect();
    if let Some(index) = indexes.iter().find(|index| !steps.iter().any(|step| step.index == **index)) {
        let problem = format!("holds {index}, which was no operation of this player");
        return Err(Mistake::invalid("operation_indexes", problem).into());
    }
    let steps_were_chosen = !indexes.is_empty();
    if steps_were_chosen {
        steps.retain(|step| indexes.contains(&step.index));
    } else if steps.iter().any(|step| step.note.opened.is_some()) {
        // The other operations are most likely what the player paid for the draw.
        let message = "the request drew loot, so only operations that are named in operation_indexes can be refunded";
        return Err(Refusal::new(Reason::NotReversible, message).into());
    }
    let mut refunded = false;
    let mut obstacle = Reason::NotReversible;
    for step in steps {
        let ruling = refund_step(draft, entry, step, include_costs, unreturned);
        match draft.keep_going(ruling)? {
            // With `None` the step has noted a refusal or a need of its own, which says it all.
            None | Some(StepRefund::Something) => refunded = true,
            Some(StepRefund::Nothing(reason)) if steps_were_chosen => {
                return Err(unrefunded(reason, &format!("operation {}", step.index)).into());
            }
            Some(StepRefund::Nothing(Reason::NotReversible)) => {}
            Some(StepRefund::Nothing(reason)) => obstacle = reason,
        }
    }
    if refunded { Ok(()) } else { Err(unrefunded(obstacle, "the request").into()) }
}

fn unrefunded(reason: Reason, what: &str) -> Refusal {
    let why = match reason {
        Reason::AlreadyReversed => "was already refunded",
        Reason::CountEnded => "consumed its uses from a count that has since been reset or refilled",
        _ => "consumed no uses that can be refunded, and only the costs of an offer that grants nothing can be",
    };
    Refusal::new(reason, format!("{what} {why}"))
}

/// Gives back what can be given back of one step, and adds the rest to `unreturned`.
fn refund_step(
    draft: &mut Draft,
    entry: &Entry,
    step: &Step,
    include_costs: bool,
    unreturned: &mut Vec<Unreturned>,
) -> Ruling<StepRefund> {
    let uses_mark = ReversalMark::new(entry, step, &"uses");
    let costs_mark = ReversalMark::new(entry, step, &"costs");
    let uses_done = uses_mark.is_set(draft)?;
    let costs_done = costs_mark.is_set(draft)?;
    let costs = include_costs && step.note.refundable;
    let player = Player { account: entry.account.clone(), character: step.character.clone() };
    let mut gave_uses = false;
    let mut gave_costs = false;
    let mut obstacle = Reason::NotReversible;
    let mut materials = BTreeMap::<Name, Vec<Units>>::new();
    for change in &step.changes {
        let mut returned_part = 0;
        let why_not = match &change.effect {
            Effect::Usage(_) if step.note.opened.is_some() => Reason::NotReversible,
            Effect::Usage(UsageChange { tag, .. }) if step.note.paid_uses.contains(tag) => Reason::NotReversible,
            Effect::Usage(UsageChange { delta: 1.., .. }) if uses_done => Reason::AlreadyReversed,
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
            Effect::Tally(TallyChange { tally: Tally::Balance(id), delta, .. }) if costs => {
                currency::adjust(draft, &player, id, -delta)?;
                gave_costs = true;
                continue;
            }
            // Materials that would have expired by now are not given back.
            Effect::Item(spent)
                if costs && spent.cause == ItemCause::Spent && !spent.item.is_gone(draft.now_millis) =>
            {
                if !items::put_back(draft, &player, spent)? {
                    let container = spent.item.location.container().cloned().unwrap_or_else(items::bag);
                    materials.entry(container).or_default().push(lost_units(draft, spent)?);
                }
                gave_costs = true;
                continue;
            }
            _ if include_costs => Reason::NotReversible,
            _ => continue,
        };
        if why_not != Reason::NotReversible {
            obstacle = why_not;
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
    Ok(if gave_uses || gave_costs { StepRefund::Something } else { StepRefund::Nothing(obstacle) })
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
        Effect::Item(spent) if spent.cause == ItemCause::Spent => {
            (Outlay::Items, spent.item.definition.as_str(), -spent.delta)
        }
        _ => return,
    };
    match unreturned.last_mut() {
        Some(last) if (last.operation_index, last.what, last.id.as_str()) == (step.index, what, id) => {
            last.amount = last.amount.saturating_add(amount);
        }
        _ => unreturned.push(Unreturned { operation_index: step.index, what, id: id.to_owned(), amount, reason }),
    }
}

/// What a change took away: the same stack if all of it went, or else a new one.
fn lost_units(draft: &mut Draft, change: &ItemChange) -> Result<Units, Mistake> {
    let count = -change.delta;
    if change.removed {
        return Ok(Units { stack: Item { count, ..change.item.clone() }, origin: None });
    }
    draft.part_of(&change.item, count)
}

pub(super) fn restore(
    draft: &mut Draft,
    player: &Player,
    request: &RequestId,
    id: ItemId,
    container: &Name,
    expires_millis: Option<i64>,
) -> Ruling {
    let entry = draft.entry(&player.account, request)?;
    let mut refusal = Refusal::new(
        Reason::NotReversible,
        "that request did not destroy this item, and the item did not expire in it",
    );
    for step in &entry.steps {
        for loss in step.changes.iter().filter_map(|change| change.item()) {
            if loss.item.id != id || !matches!(loss.cause, ItemCause::Destroyed | ItemCause::Expired) {
                continue;
            }
            let mark = ReversalMark::new(entry, step, &id);
            if mark.is_set(draft)? {
                refusal = Refusal::new(Reason::AlreadyReversed, "this loss was already restored");
                continue;
            }
            let mut units = lost_units(draft, loss)?;
            renew_deadline(draft, &mut units.stack, expires_millis)?;
            items::give_back(draft, player, vec![units], container, ItemCause::Restored)?;
            return mark.set(draft);
        }
    }
    Err(refusal.item(id).into())
}

/// Gives a restored item the deadline asked for or, if its own has passed, a fresh lifetime.
fn renew_deadline(draft: &Draft, item: &mut Item, expires_millis: Option<i64>) -> Result<(), Mistake> {
    if let Some(deadline_millis) = expires_millis {
        item.pieces.expiring = Some(expiring::until(deadline_millis, draft.now_millis)?);
    } else if item.is_gone(draft.now_millis) {
        let statics = draft.statics(item)?;
        let lifetime = statics.expiring.as_ref().filter(|_| statics.passed_expiry_millis(draft.now_millis).is_none());
        let Some(lifetime) = lifetime else {
            let problem = "is required: the item's deadline has passed, and its definition has no lifetime to give";
            return Err(Mistake::invalid("expires_unix_millis", problem));
        };
        item.pieces.expiring = Some(expiring::spawn(lifetime, draft.now_millis));
    }
    Ok(())
}
