//! `RestoreCharacter`: playing the journal's record of a deletion backwards.

use std::collections::BTreeMap;

use super::{ReversalMark, Undone};
use crate::rules::journal::{Entry, Note, Side, Step};
use crate::rules::kinds::items::ItemCause;
use crate::rules::kinds::mail::MailCause;
use crate::rules::kinds::tallies::Tally;
use crate::rules::kinds::usages::UsageChange;
use crate::rules::kinds::{Effect, Rows};
use crate::rules::limits::Usage;
use crate::rules::{Draft, Owner, Player, Reason, Refusal, RequestId, Ruling, Scope, characters, items};

pub fn restore_character(draft: &mut Draft, player: &Player, request: &RequestId, note: &mut Note) -> Ruling {
    let owner = player.owner(Scope::Character, &"restoring a character")?;
    let entry = draft.entry(&player.account, request)?;
    let is_deletion =
        |step: &&Step| step.operation.as_str() == "delete_character" && step.side == Side::Actor && !step.note.skipped;
    let Some(step) = entry.steps.iter().filter(is_deletion).find(|step| step.holder() == owner.holder) else {
        return Err(Refusal::new(Reason::NotReversible, "that request did not delete this character").into());
    };
    let rows = characters::rows_of(draft, &owner)?;
    // Items are not read from `rows`, since `items_where` refuses when the answer would depend on an earlier roll.
    let has_items = !draft.items_where(player, |item| item.owner == owner)?.is_empty();
    let mark = ReversalMark::new(entry, step, Undone::Whole);
    if mark.is_set(draft)? {
        return Err(Refusal::new(Reason::AlreadyReversed, "this deletion was already undone").into());
    }
    let gained = if has_items { Some("items, held or sold,") } else { numbers_in(&rows) };
    if let Some(what) = gained {
        let message = format!("the character has gained {what} since it was deleted");
        return Err(Refusal::new(Reason::HasState, message).into());
    }

    restore_usages(draft, &owner, entry, step, note);
    for change in step.changes.iter().filter(|change| change.holder == owner.holder) {
        match &change.effect {
            Effect::Tally(cleared) if cleared.tally != Tally::Claim => {
                draft.set_tally(&owner, cleared.tally.clone(), -cleared.delta)?;
            }
            Effect::Item(removed) if removed.cause == ItemCause::CharacterDeleted => {
                items::bring_back(draft, removed.item.clone(), ItemCause::Restored);
            }
            Effect::Mail(removed) if removed.cause == MailCause::CharacterDeleted => {
                draft.put_letter(&owner.account, removed.letter.clone(), MailCause::Restored);
            }
            _ => {}
        }
    }
    mark.set(draft)
}

/// What a restore would overwrite. Letters that have come since are in nobody's way, and neither is a claim.
fn numbers_in(rows: &Rows) -> Option<&'static str> {
    if rows.tallies.iter().any(|(key, value)| key.tally != Tally::Claim && *value != 0) {
        return Some("currency, a cooldown, a capacity or pity");
    }
    rows.usages.values().any(|usage| *usage != Usage::default()).then_some("a count or an override of a limit")
}

/// A deletion records each row as it stood, and then as cleared. The first release recorded only the second.
fn restore_usages(draft: &mut Draft, owner: &Owner, entry: &Entry, step: &Step, note: &mut Note) {
    let mut rows = BTreeMap::new();
    for change in &step.changes {
        let Effect::Usage(UsageChange { tag, usage, delta }) = &change.effect else { continue };
        if *usage != Usage::default() {
            rows.insert(tag, *usage);
        } else if let Some(limit) = draft.catalog.limits.get(tag) {
            rows.entry(tag).or_insert_with(|| Usage::used_at(limit, -delta, entry.time_millis));
        }
    }
    for (tag, usage) in rows {
        // Or a refund of this restore would give the uses back.
        note.paid_uses.push(tag.clone());
        draft.record(owner, Effect::Usage(UsageChange { tag: tag.clone(), usage, delta: usage.used }));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::rules::Tag;
    use crate::rules::testing::{Game, amount, request};
    use crate::rules::verb::Verb;

    #[test]
    fn a_count_that_the_first_release_deleted_stands_until_the_end_of_that_day() {
        for (wait_hours, used) in [(0, 2), (11, 2), (12, 0)] {
            let mut game = Game::new();
            game.run(Verb::Consume { tag: Tag::trusted("Dungeon.Chaos"), amount: amount(2) }).unwrap();
            let mut deletion = request("oops", &game.player, [Verb::DeleteCharacter]);
            deletion.operations[0].name = "delete_character";
            game.decide(&deletion);
            for entry in game.state.account_mut(&game.player.account).entries.values_mut() {
                let changes = &mut Arc::make_mut(entry).steps[0].changes;
                changes.retain(|it| !matches!(it.effect, Effect::Usage(UsageChange { delta: 0, .. })));
            }
            game.wait(wait_hours * 3_600_000);
            let restored = game.run(Verb::RestoreCharacter { request: RequestId::trusted("oops") }).unwrap();
            assert_eq!((restored.usages[0].tag.as_str(), restored.usages[0].used), ("Dungeon.Chaos", used));
        }
    }
}
