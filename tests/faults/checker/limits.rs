//! No use takes a count past the live maximum: that of the override in force, or else of the live catalog.
//! None takes more than has refilled or been banked, and no grant or refund passes the overfill.

use super::Findings;
use super::timeline::Timeline;
use crate::game::{self, Limit};
use crate::time::possibly_in_force;

pub fn judge(timeline: &Timeline, findings: &mut Findings) {
    for (entry, stage) in timeline.account.journal.iter().zip(&timeline.stages[1..]) {
        let steps = entry.steps.iter().filter(|step| step.operation != "restore_character");
        for movement in steps.flat_map(|step| &step.movements) {
            let Some(limit) = Limit::with_tag(&movement.subject) else { continue };
            let place = format!("{} at {}", timeline.account.id, entry.sequence);
            if limit.is_a_stock() {
                findings.judged.movements_of_stocks += 1;
                let remaining = stage.state.stocks(&movement.character).remaining(limit, entry.time_millis);
                let most =
                    if limit == Limit::Runs { game::RUNS + game::CARRY_OVER } else { game::STOCK + game::OVERFILL };
                require!(findings, remaining >= 0, "{place} spends more {limit:?} than it had");
                require!(findings, remaining <= most, "{place} has more {limit:?} than can be held");
                continue;
            }
            let count = stage.state.count(&movement.character, limit);
            let used = count.used;
            require!(findings, used >= 0, "{place} has {used} uses of {limit:?}");
            if movement.delta <= 0 {
                continue;
            }
            if let Some(max_uses) = count.overridden_max_uses(entry.time_millis) {
                findings.judged.uses_under_an_override += 1;
                require!(findings, used <= max_uses, "{place} passes its override of {limit:?}: {used} of {max_uses}");
            } else {
                findings.judged.uses_under_a_catalog += 1;
                // There are two only for a write that was on its way during a publish.
                let catalogs = possibly_in_force(&timeline.history.catalogs, stage.committed);
                let fits = catalogs.iter().any(|catalog| used <= catalog.max_uses(limit));
                require!(findings, fits, "{place} passes the live catalog's limit {limit:?}: {used}");
            }
        }
    }
}
