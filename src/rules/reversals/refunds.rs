//! `Refund`: giving back what a request consumed, without taking anything in return.

use super::own_steps;
use super::paying_back::{Extent, PaidBack, pay_back};
use crate::rules::journal::Unreturned;
use crate::rules::{Draft, Player, Reason, Refusal, RequestId, Ruling};

/// Refunds the chosen steps or, with none chosen, all of the player's. A chosen step must yield
/// something, and so must the refund as a whole.
pub fn refund(
    draft: &mut Draft,
    player: &Player,
    request: &RequestId,
    indexes: &[usize],
    include_costs: bool,
    unreturned: &mut Vec<Unreturned>,
) -> Ruling {
    let entry = draft.entry(&player.account, request)?;
    let steps = own_steps(entry, player, indexes)?;
    let steps_were_chosen = !indexes.is_empty();
    if !steps_were_chosen && steps.iter().any(|step| step.note.opened.is_some()) {
        // The other operations are most likely what the player paid for the draw.
        let message = "the request drew loot, so only operations that are named in operation_indexes can be refunded";
        return Err(Refusal::new(Reason::NotReversible, message).into());
    }
    let extent = if include_costs { Extent::UsesAndFees } else { Extent::Uses };
    let mut refunded = false;
    let mut obstacle = Reason::NotReversible;
    for step in steps {
        let ruling = pay_back(draft, entry, step, extent, unreturned);
        match draft.keep_going(ruling)? {
            // With `None` the step has noted a refusal or a need of its own, which says it all.
            None | Some(PaidBack::Something) => refunded = true,
            Some(PaidBack::Nothing(reason)) if steps_were_chosen => {
                return Err(unrefunded(reason, &format!("operation {}", step.index)).into());
            }
            Some(PaidBack::Nothing(Reason::NotReversible)) => {}
            Some(PaidBack::Nothing(reason)) => obstacle = reason,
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
