//! Every refusal was justified: its reason held in some state that the account passed through during the call.

use super::Findings;
use super::reasons::{Case, REASONS};
use super::timeline::Timeline;
use crate::history::{Call, Player, Refusal};

pub fn judge(timeline: &Timeline, findings: &mut Findings) {
    for call in &timeline.history.calls {
        for refusal in &call.refusals {
            let player = player_in_the_way(call, refusal);
            if player.account == timeline.account.id {
                *findings.judged.refusals_by_reason.entry(refusal.reason.clone()).or_default() += 1;
                judge_refusal(timeline, call, refusal, &player, findings);
            }
        }
    }
}

/// Whose state a refusal is about: the player who acts, a recipient with no room, or a letter's frozen sender.
fn player_in_the_way(call: &Call, refusal: &Refusal) -> Player {
    let operation = &call.operations[refusal.operation_index];
    match (operation.recipient(), &call.sender, &*refusal.reason) {
        (Some(recipient), _, "CONTAINER_FULL" | "MAILBOX_FULL") => recipient,
        (_, Some(sender), "ACCOUNT_FROZEN") if sender.account == refusal.blamed_account => sender.clone(),
        _ => operation.player(),
    }
}

fn judge_refusal(timeline: &Timeline, call: &Call, refusal: &Refusal, player: &Player, findings: &mut Findings) {
    let name = format!("{} was refused for {}", call.id, refusal.reason);
    require!(findings, refusal.blamed_account == player.account, "{name}, and blames {}", refusal.blamed_account);
    let Some(reason) = REASONS.iter().find(|reason| reason.name == refusal.reason) else {
        findings.violations.push(format!("{name}, which nothing in this game should be"));
        return;
    };
    let operation = &call.operations[refusal.operation_index];
    let earlier_operations = &call.operations[..refusal.operation_index];
    let sequences = timeline.sequences_during(refusal.during);
    for sequence in sequences.clone() {
        for situation in timeline.situations(sequence, refusal.during) {
            if (reason.holds)(&Case { refusal, operation, earlier_operations, player, situation, timeline }) {
                return;
            }
        }
    }
    findings.violations.push(format!("{name}, which never held at {sequences:?}: {refusal:?} of {operation:?}"));
}
