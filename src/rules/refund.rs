//! Reversing part of an earlier request, once: refunds and restored items.

use super::items::{self, Item};
use super::journal::{Cause, Effect, Entry, ItemChange, Step};
use super::pieces::expiring;
use super::state::Tally;
use super::{CharacterId, Draft, ItemId, Mistake, Name, Player, Reason, Refusal, RequestId, Ruling, currency, limits};

/// The record that one part of one step has been reversed.
struct Mark {
    account: Player,
    tally: Tally,
    sequence: i64,
}

impl Mark {
    fn new(entry: &Entry, step: &Step, part: &dyn std::fmt::Display) -> Self {
        let sequence = entry.position.sequence;
        let tally = Tally::Reversal(Name::trusted(&format!("{sequence}/{}/{part}", step.index)));
        Self { account: Player::new(&entry.account, &CharacterId::default()), tally, sequence }
    }

    fn is_set(&self, draft: &Draft) -> Ruling<bool> {
        Ok(draft.tally(&self.account, &self.tally)? != 0)
    }

    fn set(self, draft: &mut Draft) -> Ruling {
        draft.set_tally(&self.account, self.tally, self.sequence)
    }
}

/// Refunds the chosen steps or, with none chosen, all of the player's. A chosen step must yield
/// something, and so must the refund as a whole.
pub(super) fn refund(
    draft: &mut Draft,
    player: &Player,
    request: &RequestId,
    indexes: &[usize],
    costs: bool,
) -> Ruling {
    let entry = draft.entry(&player.account, request)?;
    let own = || entry.steps.iter().filter(|step| !step.received && player.character.sees(&step.character));
    if let Some(index) = indexes.iter().find(|index| !own().any(|step| step.index == **index)) {
        return Err(Mistake::invalid(
            "operation_indexes",
            format!("holds {index}, which was no operation of this player"),
        )
        .into());
    }
    let (mut refunded, mut obstacle) = (false, Reason::NotReversible);
    for step in own().filter(|step| indexes.is_empty() || indexes.contains(&step.index)) {
        let ruling = refund_step(draft, entry, step, costs);
        match draft.carry_on(ruling)? {
            None | Some(Ok(())) => refunded = true,
            Some(Err(reason)) if !indexes.is_empty() => {
                return Err(unrefunded(reason, &format!("operation {}", step.index)).into());
            }
            Some(Err(Reason::NotReversible)) => {}
            Some(Err(reason)) => obstacle = reason,
        }
    }
    if refunded { Ok(()) } else { Err(unrefunded(obstacle, "the request").into()) }
}

fn unrefunded(reason: Reason, what: &str) -> Refusal {
    let why = match reason {
        Reason::AlreadyReversed => "was already refunded",
        Reason::CountEnded => "consumed its uses from a count that has since been reset",
        _ => "consumed no uses, and only the costs of an offer that grants nothing can be refunded",
    };
    Refusal::new(reason, format!("{what} {why}"))
}

/// Gives back what can be given back of one step, or says why that is nothing.
fn refund_step(draft: &mut Draft, entry: &Entry, step: &Step, costs: bool) -> Ruling<Result<(), Reason>> {
    let (uses_mark, costs_mark) = (Mark::new(entry, step, &"uses"), Mark::new(entry, step, &"costs"));
    let (uses_done, costs_done) = (uses_mark.is_set(draft)?, costs_mark.is_set(draft)?);
    let costs = costs && step.note.refundable;
    let player = Player::new(&entry.account, &step.character);
    let (mut gave_uses, mut gave_costs, mut obstacle) = (false, false, Reason::NotReversible);
    let mut materials = Vec::new();
    for change in &step.changes {
        let owner = Player::new(&entry.account, &change.character);
        match &change.effect {
            Effect::Usage { delta: 1.., .. } if uses_done => obstacle = Reason::AlreadyReversed,
            Effect::Usage { tag, usage, delta: delta @ 1.. } => {
                gave_uses |= limits::give_back(draft, &owner, tag, usage.count_id, *delta)?;
                obstacle = Reason::CountEnded;
            }
            Effect::Tally { .. } | Effect::Item(_) if costs && costs_done => obstacle = Reason::AlreadyReversed,
            Effect::Tally { tally: Tally::Balance(id), delta, .. } if costs => {
                currency::adjust(draft, &player, id, -delta)?;
                gave_costs = true;
            }
            // Materials that would have expired by now are not given back.
            Effect::Item(spent) if costs && spent.cause == Cause::Spent && !spent.item.is_gone(draft.now_millis) => {
                if !items::put_back(draft, &player, spent)? {
                    materials.push((lost_units(draft, spent)?, spent.item.id));
                }
                gave_costs = true;
            }
            _ => {}
        }
    }
    if !materials.is_empty() {
        items::give_back(draft, &player, materials, &items::bag(), Cause::Refunded)?;
    }
    for (gave, mark) in [(gave_uses, uses_mark), (gave_costs, costs_mark)] {
        if gave {
            mark.set(draft)?;
        }
    }
    Ok(if gave_uses || gave_costs { Ok(()) } else { Err(obstacle) })
}

/// What a change took away, as a stack: the same one if all of it went, or else a new one.
fn lost_units(draft: &mut Draft, change: &ItemChange) -> Ruling<Item> {
    let item = Item { count: -change.delta, ..change.item.clone() };
    Ok(if change.removed { item } else { Item { id: draft.new_item_id()?, version: 0, ..item } })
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
    let changes =
        entry.steps.iter().flat_map(|step| step.changes.iter().filter_map(move |change| Some((step, change.item()?))));
    let losses =
        changes.filter(|(_, change)| change.item.id == id && matches!(change.cause, Cause::Destroyed | Cause::Expired));
    let mut refusal = Refusal::new(
        Reason::NotReversible,
        "that request did not destroy this item, and the item did not expire in it",
    );
    for (step, loss) in losses {
        let mark = Mark::new(entry, step, &id);
        if mark.is_set(draft)? {
            refusal = Refusal::new(Reason::AlreadyReversed, "this loss was already restored");
            continue;
        }
        let mut item = lost_units(draft, loss)?;
        if let Some(deadline_millis) = expires_millis {
            item.pieces.expiring = Some(expiring::until(deadline_millis, draft.now_millis)?);
        } else if item.is_gone(draft.now_millis) {
            let unknown = || {
                Mistake::invalid(
                    "expires_unix_millis",
                    "is required: the item's deadline has passed, and its definition has no lifetime",
                )
            };
            let lifetime = draft.statics(&item)?.expiring.as_ref().ok_or_else(unknown)?;
            item.pieces.expiring = Some(expiring::spawn(lifetime, draft.now_millis));
        }
        items::give_back(draft, player, vec![(item, id)], container, Cause::Restored)?;
        return mark.set(draft);
    }
    Err(refusal.item(id).into())
}
