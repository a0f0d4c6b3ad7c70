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
    draft.may_touch_everything(&owner.account)?;
    let rows = characters::rows_of(draft, &owner)?;
    let mark = ReversalMark::new(entry, step, Undone::Whole);
    if mark.is_set(draft)? {
        return Err(Refusal::new(Reason::AlreadyReversed, "this deletion was already undone").into());
    }
    if let Some(what) = state_in(&rows) {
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
fn state_in(rows: &Rows) -> Option<&'static str> {
    if rows.items.values().any(|known| known.present().is_some()) {
        return Some("items");
    }
    if rows.tallies.iter().any(|(key, value)| key.tally != Tally::Claim && *value != 0) {
        return Some("currency, a cooldown, a capacity or pity");
    }
    rows.usages.values().any(|usage| *usage != Usage::default()).then_some("a count of a limit")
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
