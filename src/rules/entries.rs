//! Turns an allowed request into journal entries: one for each account, with a step for each
//! operation in which that account takes part.

use std::sync::Arc;

use super::decide::Verdict;
use super::draft::{Party, Recorded};
use super::journal::{Entry, Link, Note, Position, Side, Step};
use super::request::{Request, check_accounts};
use super::{AccountId, Draft, Name, Player, RequestId, Seed};

const DERIVED_PREFIX: &str = "derived-";
const DERIVED_DIGITS: usize = 32;

pub(super) fn allow(request: &Request, draft: Draft, notes: Vec<Note>) -> Verdict {
    let stamp = draft.seed.map_or(0, Seed::stamp);
    let links = links(request, &draft, stamp);
    if let Err(mistake) = check_accounts(links.len()) {
        return Verdict::Mistake(mistake);
    }
    let mut entries: Vec<_> = links.iter().map(|link| empty_entry(request, &draft, link, &links, stamp)).collect();
    let skipped = Vec::from_iter(notes.iter().map(|note| note.skipped));
    for (index, (operation, note)) in request.operations.iter().zip(notes).enumerate() {
        if !draft.is_known_erased(&operation.player.account) {
            add_step(&mut entries, request, index, &operation.player, Side::Actor, note);
        } else if let Some(first) = links.first() {
            // An erased account takes no entry, and the reply still needs a result for its skipped operation.
            add_step(
                &mut entries,
                request,
                index,
                &Player::without_character(&first.account),
                Side::Counterparty,
                note,
            );
        }
    }
    for Party { operation_index, player } in &draft.parties {
        let note = Note { skipped: skipped.get(*operation_index) == Some(&true), ..Note::default() };
        add_step(&mut entries, request, *operation_index, player, Side::Counterparty, note);
    }
    for Recorded { operation_index, account, change } in draft.changes {
        let Some(step) = step_of(&mut entries, &account, operation_index) else {
            let account = account.as_str();
            return Verdict::Bug(format!("operation {operation_index} changed {account:?}, which is no party to it"));
        };
        // Most steps have one change, and a change is large.
        step.changes.reserve_exact(usize::from(step.changes.is_empty()));
        step.changes.push(change);
    }
    Verdict::Allowed(entries.into_iter().map(Arc::new).collect())
}

/// Where each of the request's entries will be, in order of account.
fn links(request: &Request, draft: &Draft, stamp: i32) -> Vec<Link> {
    let takes_entries = |account: &&AccountId| !draft.is_known_erased(account);
    let named = |account: &AccountId| Link { account: account.clone(), request_id: request.id.clone() };
    let mut links: Vec<_> = request.accounts.iter().filter(takes_entries).map(named).collect();
    for account in draft.parties.iter().map(|party| &party.player.account).filter(takes_entries) {
        if let Err(place) = links.binary_search_by(|link| link.account.cmp(account)) {
            links.insert(place, Link { account: account.clone(), request_id: derived_id(request, stamp) });
        }
    }
    links
}

/// The id under which a discovered account keeps its entry. The caller's own would not do: it is
/// unique only among the accounts that they named, and two buyers may pay one seller with the same id.
fn derived_id(request: &Request, stamp: i32) -> RequestId {
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{stamp}\n{}", request.id).as_bytes());
    for account in &request.accounts {
        hasher.update(format!("\n{account}").as_bytes());
    }
    RequestId::trusted(&format!("{DERIVED_PREFIX}{:.DERIVED_DIGITS$}", hasher.finalize().to_hex()))
}

impl Entry {
    /// The id that the caller gave, which the entry of a discovered account has only in its links.
    pub fn callers_request_id(&self) -> &RequestId {
        let digest = self.request_id.as_str().strip_prefix(DERIVED_PREFIX);
        let is_derived = digest.is_some_and(|digest| digest.len() == DERIVED_DIGITS);
        self.others.first().filter(|_| is_derived).map_or(&self.request_id, |named| &named.request_id)
    }
}

fn empty_entry(request: &Request, draft: &Draft, own: &Link, links: &[Link], stamp: i32) -> Entry {
    let newest = draft.base.accounts.get(&own.account).map_or(0, |account| account.head.sequence);
    // Discovered accounts may be many, and have no business with one another.
    let is_linked = |link: &&Link| own.request_id == request.id || link.request_id == request.id;
    Entry {
        account: own.account.clone(),
        position: Position { sequence: newest + 1, stamp },
        request_id: own.request_id.clone(),
        purpose: request.purpose,
        time_millis: draft.now_millis,
        catalog: draft.base.catalog,
        caller: request.caller.clone(),
        reason: request.reason.clone(),
        others: links.iter().filter(|link| link.account != own.account).filter(is_linked).cloned().collect(),
        steps: Vec::with_capacity(1),
    }
}

/// Gives the player's account a step for the operation, unless another of its characters has given it one.
fn add_step(entries: &mut [Entry], request: &Request, index: usize, player: &Player, side: Side, note: Note) {
    let (Some(steps), Some(operation)) = (steps_of(entries, &player.account), request.operations.get(index)) else {
        return;
    };
    if let Err(place) = steps.binary_search_by_key(&index, |step| step.index) {
        let operation = Name::trusted(operation.name);
        let character = player.character.clone();
        steps.insert(place, Step { index, operation, character, side, note, changes: Vec::new() });
    }
}

fn steps_of<'a>(entries: &'a mut [Entry], account: &AccountId) -> Option<&'a mut Vec<Step>> {
    let place = entries.binary_search_by(|entry| entry.account.cmp(account)).ok()?;
    Some(&mut entries[place].steps)
}

fn step_of<'a>(entries: &'a mut [Entry], account: &AccountId, operation_index: usize) -> Option<&'a mut Step> {
    let steps = steps_of(entries, account)?;
    let place = steps.binary_search_by_key(&operation_index, |step| step.index).ok()?;
    Some(&mut steps[place])
}
