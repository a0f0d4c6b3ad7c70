//! Optional groups: runs of operations that stand or fall whole, while the request goes on.

use std::ops::Range;

use super::draft::{Party, Recorded};
use super::journal::Note;
use super::request::Operation;
use super::{AccountId, Draft, Mistake, Refusal, items, shorten};

/// A skipped operation keeps this many of its refusals in the journal.
const MAX_KEPT_REFUSALS: usize = 16;
/// What a fallen group took is there for the next to take again, so a small request could do great work.
const MAX_UNDONE_CHANGES: usize = 20_000;

/// The indexes of a group's operations.
pub type Group = Range<usize>;

/// Sorts the groups. They must lie within the request, and apart.
pub fn check(groups: &mut [Group], operations: usize) -> Result<(), Mistake> {
    groups.sort_by_key(|group| group.start);
    let mut free_from = 0;
    for group in groups {
        let problem = if group.end > operations {
            format!("reach operation {}, and the last is {}", group.end - 1, operations - 1)
        } else if group.start < free_from {
            format!("put operation {} into two groups", group.start)
        } else {
            free_from = group.end;
            continue;
        };
        return Err(Mistake::invalid("optional_groups", problem));
    }
    Ok(())
}

/// Runs a group's operations with `run`, and takes all of them back if any is refused. Returns their notes.
pub(super) fn attempt(
    draft: &mut Draft,
    group: &Group,
    operations: &[Operation],
    run: fn(&mut Draft, usize, &Operation) -> Result<Note, Mistake>,
) -> Result<Vec<Note>, Mistake> {
    let operations = || group.clone().zip(&operations[group.clone()]);
    let (changes_before, parties_before) = (draft.changes.len(), draft.parties.len());
    let refusals_before = draft.refusals.len();
    for (index, operation) in operations() {
        refuse_erased_accounts(draft, index, operation);
    }

    let mut notes = Vec::new();
    draft.undo = Some(Vec::new());
    if draft.refusals.len() == refusals_before {
        for (index, operation) in operations() {
            notes.push(run(draft, index, operation)?);
        }
    }
    let entered =
        items::entered_containers(&draft.changes[changes_before..], draft.undo.as_deref().unwrap_or_default());
    items::judge_room(draft, entered)?;
    let undo = draft.undo.take().unwrap_or_default();
    draft.end_labels_from(group.start);
    if draft.refusals.len() == refusals_before {
        return Ok(notes);
    }

    draft.undone_changes += undo.len();
    if draft.undone_changes > MAX_UNDONE_CHANGES {
        let problem = format!("were skipped after more than {MAX_UNDONE_CHANGES} changes, the limit for one request");
        return Err(Mistake::invalid("optional_groups", problem));
    }
    take_back(draft, undo);
    draft.forget_rolls_from(group.start);
    draft.promises.retain(|promise| promise.operation_index < group.start);
    draft.changes.truncate(changes_before);
    draft.parties.truncate(parties_before);
    for (operation_index, operation) in operations() {
        let named = operation.verb.named_parties().iter();
        draft.parties.extend(named.map(|player| Party { operation_index, player: player.clone() }));
    }
    let mut notes = vec![Note { skipped: true, ..Note::default() }; group.len()];
    for refusal in draft.refusals.split_off(refusals_before) {
        keep_in_note(&mut notes[refusal.operation_index - group.start], refusal);
    }
    for ((_, operation), note) in operations().zip(&mut notes) {
        note.refusals.iter_mut().for_each(|refusal| refusal.blame_by_default(&operation.player));
    }
    Ok(notes)
}

fn refuse_erased_accounts(draft: &mut Draft, operation_index: usize, operation: &Operation) {
    for account in operation.named_accounts() {
        if draft.is_known_erased(account) {
            draft.refusals.push(Refusal { operation_index, ..Refusal::account_erased(account) });
        }
    }
}

fn take_back(draft: &mut Draft, undo: Vec<Recorded>) {
    for Recorded { account, change, .. } in undo.into_iter().rev() {
        if let Some(change) = change.item() {
            draft.follow_change(&account, change);
        }
        draft.overlay.entry(account).or_default().apply(&change);
    }
}

/// The journal has no form for a standing, and a replay must equal the first reply.
fn keep_in_note(note: &mut Note, mut refusal: Refusal) {
    if note.refusals.len() < MAX_KEPT_REFUSALS {
        shorten(&mut refusal.message);
        note.refusals.push(Refusal { usage: None, ..refusal });
    }
}

impl Draft<'_> {
    pub(super) fn is_known_erased(&self, account: &AccountId) -> bool {
        self.base.accounts.get(account).is_some_and(|account| account.erased)
    }
}
