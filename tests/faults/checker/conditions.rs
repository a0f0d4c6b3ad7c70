//! What was allowed met its conditions: its dates, its requirements, the order of its cost, and its cap.
//!
//! The workload puts each of these first among its request's operations on the account.

use super::Findings;
use super::model::Situation;
use super::timeline::Timeline;
use crate::game::{self, Limit};
use crate::history::Operation;
use crate::journal::Step;
use crate::support::*;

pub fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (entry, before) in timeline.entries_with_situations() {
        let (Some(call), Some(step)) = (timeline.call_of(&entry.request_id), entry.steps.first()) else { continue };
        let Some(operation) = call.operations.get(step.operation_index).filter(|_| !entry.voided && !step.skipped)
        else {
            continue;
        };
        if let Some(verdict) = verdict(operation, step, &before) {
            findings.judged.conditions += 1;
            if let Err(problem) = verdict {
                findings.violations.push(format!("{} {problem}", entry.request_id));
            }
        }
    }
}

/// `None` for an operation with no condition.
fn verdict(operation: &Operation, step: &Step, before: &Situation) -> Option<Result<(), &'static str>> {
    let (character, fields) = (&operation.player().character, &operation.fields);
    let moved =
        |subject: &str| step.movements.iter().filter(|it| it.subject == subject).map(|it| it.delta).sum::<i64>();
    let check = |holds: bool, problem| if holds { Ok(()) } else { Err(problem) };
    Some(match &*operation.name {
        "require" => {
            check(before.gold(character) >= int(&fields["quantities"][0]["amount"]), "passed a requirement unmet")
        }
        "redeem_offer" if fields["offer_id"] == "toll" => {
            let apples = before.stored_apples(character).min(game::TOLL);
            check(game::toll_is_open(before.now_millis), "redeemed an offer that was closed")
                .and(check(moved("apple") == -apples, "paid a cost out of order"))
        }
        "adjust_balance" if fields["up_to_cap"] == true => {
            let fitting = int(&fields["amount"]).min(before.usage(character, Limit::Fixed).remaining);
            check([moved("gold"), moved("Fixed")] == [fitting; 2], "added something else than fitted under its cap")
        }
        _ => return None,
    })
}
