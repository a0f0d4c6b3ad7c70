//! Every draw had room for its worst outcome, gave what its table can give, and kept pity's promise.
//!
//! No operation of the workload comes before a draw and changes the same account's slots.

use super::Findings;
use super::model::Situation;
use super::timeline::Timeline;
use crate::game::{CHEST_GOLD, POUCH_GOLD, SWORD_CERTAIN_BY};
use crate::history::Operation;
use crate::journal::Step;

pub fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (entry, before) in timeline.entries_with_situations() {
        let Some(call) = timeline.call_of(&entry.request_id).filter(|_| !entry.voided) else { continue };
        for step in entry.steps.iter().filter(|step| !step.skipped) {
            if let Some(operation) = call.operations.get(step.operation_index).filter(|it| it.chests() > 0) {
                findings.judged.draws += operation.chests();
                judge_draw(&call.id, operation, step, &before, findings);
            }
        }
    }
}

fn judge_draw(id: &str, operation: &Operation, step: &Step, before: &Situation, findings: &mut Findings) {
    require!(findings, before.has_room_for_chests(operation), "{id} drew with no room for its worst outcome");
    let chests = operation.chests();
    let Some(loot) = step.loot.as_ref().filter(|loot| loot.times == chests) else {
        findings.violations.push(format!("{id} does not show that it opened {chests} chests"));
        return;
    };
    let pouches = chests - loot.of("sword") - loot.of("ruby");
    let loose_gold = loot.of("gold") - POUCH_GOLD * pouches;
    let is_possible = pouches >= 0 && (CHEST_GOLD.start() * chests..=CHEST_GOLD.end() * chests).contains(&loose_gold);
    require!(findings, is_possible, "{id} gained {:?}, which {chests} chests cannot hold", loot.gained);

    let character = operation.player().character;
    let misses_before = before.pity_misses(&character);
    let misses_after = step.pity_misses.get(&character).copied().unwrap_or(misses_before);
    let keeps_pity = possible_misses(misses_before, chests, loot.of("sword")).contains(&misses_after);
    require!(findings, keeps_pity, "{id} broke pity: from {misses_before} to {misses_after} with {:?}", loot.gained);
}

/// Where the counter can stand after so many more chests, of which so many hold a sword.
fn possible_misses(misses: i64, chests: i64, swords: i64) -> Vec<i64> {
    if chests == 0 {
        return if swords == 0 { vec![misses] } else { Vec::new() };
    }
    let mut possible = possible_misses(0, chests - 1, swords - 1);
    if misses + 1 < SWORD_CERTAIN_BY {
        possible.extend(possible_misses(misses + 1, chests - 1, swords));
    }
    possible
}
