//! Decides one request: all of its operations or none, but for its optional groups.

use std::sync::Arc;

use super::catalog::Catalog;
use super::groups::{self, Group};
use super::journal::{Entry, Note};
use super::request::{Authority, Operation, Request};
use super::state::{Need, State};
use super::{Draft, Mistake, Refusal, Seed, characters, entries, items, loot, replay};

#[derive(Clone, Debug)]
pub enum Verdict {
    /// The request takes effect through these entries, one for each account that takes part.
    Allowed(Vec<Arc<Entry>>),
    /// It took effect earlier, through these entries.
    Replayed(Vec<Arc<Entry>>),
    Refused(Vec<Refusal>),
    Mistake(Mistake),
    /// A rule did what no rule may. Nothing is written.
    Bug(String),
}

/// Decides `request`, or names what must be loaded first. With no seed it is a preview, which rolls nothing.
pub fn decide(request: &Request, state: &State, catalog: &Catalog, seed: Option<&Seed>) -> Result<Verdict, Vec<Need>> {
    let mut draft = Draft::new(state, catalog, seed);
    draft.support_request = Some(request).filter(|it| it.authority == Authority::WithinAllowance);
    match replay::earlier_verdict(request, state) {
        Ok(Some(verdict)) => return Ok(verdict),
        Ok(None) => {}
        // The operations run all the same, so that one load brings what they need too.
        Err(needs) => draft.needs = needs,
    }
    let notes = run_all(&mut draft, &request.operations, &request.groups);
    // What was found on incomplete state may be wrong, so needs come before everything else.
    if !draft.needs.is_empty() {
        return Err(draft.needs);
    }
    if let Some(novelty) = request.novelty()
        && let Err(mistake) = state.require_finished_upgrade(novelty)
    {
        return Ok(Verdict::Mistake(mistake));
    }
    Ok(match notes {
        Err(mistake) => Verdict::Mistake(mistake),
        Ok(notes) if draft.refusals.is_empty() => roll_and_allow(request, draft, notes),
        Ok(_) => refuse(request, draft.refusals),
    })
}

/// Loot is rolled only here, when the answer is settled.
fn roll_and_allow(request: &Request, mut draft: Draft, notes: Vec<Note>) -> Verdict {
    let rolled = loot::roll_all(&mut draft);
    if rolled.is_err() || !draft.refusals.is_empty() || !draft.needs.is_empty() {
        let Draft { refusals, needs, .. } = draft;
        return Verdict::Bug(format!("loot passed its worst case: {rolled:?}, {refusals:?}, {needs:?}"));
    }
    entries::allow(request, draft, notes)
}

/// Runs every operation, past refused ones too, so that the answer names all who block the request.
pub(super) fn run_all(draft: &mut Draft, operations: &[Operation], groups: &[Group]) -> Result<Vec<Note>, Mistake> {
    let mut notes = Vec::with_capacity(operations.len());
    let mut groups = groups.iter().peekable();
    while let Some(operation) = operations.get(notes.len()) {
        match groups.next_if(|group| group.start == notes.len()) {
            Some(group) => notes.extend(groups::attempt(draft, group, operations, run)?),
            None => notes.push(run(draft, notes.len(), operation)?),
        }
    }
    items::give_out_slots(draft)?;
    loot::judge_all(draft)?;
    Ok(notes)
}

fn run(draft: &mut Draft, index: usize, operation: &Operation) -> Result<Note, Mistake> {
    draft.begin_operation(index);
    let Operation { player, claim, verb, .. } = operation;
    if let Some(claim) = claim {
        let checked = characters::check_claim(draft, player, *claim);
        draft.keep_going(checked)?;
    }
    for party in verb.named_parties() {
        if party == player {
            return Err(Mistake::invalid("recipient", "must differ from player"));
        }
        let involved = draft.involve(party);
        draft.keep_going(involved)?;
    }
    let mut note = Note::default();
    let ruling = verb.run(draft, player, &mut note);
    draft.keep_going(ruling)?;
    Ok(note)
}

/// Puts the refusals in order, and has each that blames nobody blame its operation's player.
fn refuse(request: &Request, mut refusals: Vec<Refusal>) -> Verdict {
    for refusal in &mut refusals {
        if let Some(operation) = request.operations.get(refusal.operation_index) {
            refusal.blame_by_default(&operation.player);
        }
    }
    refusals.sort_by_key(|refusal| refusal.operation_index);
    Verdict::Refused(refusals)
}

#[cfg(test)]
mod tests;
