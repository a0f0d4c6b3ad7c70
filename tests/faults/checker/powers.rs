//! Nothing leaves a frozen account, and a restored character gets just what its deletion took.

use std::collections::BTreeMap;

use super::Findings;
use super::timeline::Timeline;
use crate::game::Limit;
use crate::history::Call;
use crate::journal::Step;

pub fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (entry, before) in timeline.entries_with_situations() {
        let Some(call) = timeline.call_of(&entry.request_id).filter(|_| !entry.voided) else { continue };
        for step in entry.steps.iter().filter(|step| !step.skipped) {
            if before.state.is_frozen {
                findings.judged.steps_while_frozen += 1;
                let leaks = gives_to_another_account(&timeline.account.id, call, step);
                require!(findings, !leaks, "{} took something out of a frozen account", call.id);
            }
            if step.operation == "restore_character" {
                findings.judged.characters_restored += 1;
                let deletion = call.reverses.as_ref().and_then(|original| timeline.entry_of(original));
                let taken = deletion.map(|deletion| goods(&deletion.steps[0], -1));
                require!(
                    findings,
                    taken == Some(goods(step, 1)),
                    "{} restored something else than was deleted",
                    call.id
                );
            }
        }
    }
}

fn gives_to_another_account(account: &str, call: &Call, step: &Step) -> bool {
    let operation = &call.operations[step.operation_index];
    let is_actor = operation.player().account == account;
    let loses_goods = step.movements.iter().any(|it| it.delta < 0 && it.cause != "EXPIRED");
    match &*operation.name {
        "claim_mail" if is_actor => loses_goods,
        // Or else it is the recipient, from whom the sender takes an expired letter back.
        "claim_mail" => call.sender.is_some(),
        _ => is_actor && loses_goods && operation.recipient().is_some_and(|recipient| recipient.account != account),
    }
}

/// By subject and item. What time takes is left out.
fn goods(step: &Step, sign: i64) -> BTreeMap<(&str, &str), i64> {
    let mut sums = BTreeMap::new();
    for it in step.movements.iter().filter(|it| Limit::with_tag(&it.subject).is_none()) {
        if !["EXPIRED", "BUYBACK_LAPSED", "UNSOCKETED"].contains(&&*it.cause) {
            *sums.entry((&*it.subject, &*it.item)).or_default() += sign * it.delta;
        }
    }
    sums
}
