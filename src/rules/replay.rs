//! What the past of a request id already settles, before the catalog or any rule has a say.

use std::sync::Arc;

use super::decide::Verdict;
use super::journal::Entry;
use super::kinds::Part;
use super::request::{Purpose, Request};
use super::state::{Need, State};
use super::{Mistake, Player, Reason, Refusal};

/// `None` if the id is new to every account that the request names, and none that it cannot do without was erased.
pub(super) fn earlier_verdict(request: &Request, state: &State) -> Result<Option<Verdict>, Vec<Need>> {
    let mut earlier = Vec::new();
    let mut refusals = Vec::new();
    let mut needs = Vec::new();
    let mut erased = Vec::new();
    for id in &request.accounts {
        let account = match state.get(id, Part::Entry(request.id.clone())) {
            Ok(account) => account,
            Err(need) => {
                needs.push(need);
                continue;
            }
        };
        match account.entry(&request.id) {
            Some(entry) if entry.purpose == Purpose::Void && request.purpose != Purpose::Void => {
                let refusal = Refusal::new(Reason::RequestVoided, "this request id was voided");
                refusals.push(refusal.blaming(&Player::without_character(id)));
            }
            Some(entry) => earlier.push(Arc::clone(entry)),
            None if account.erased => erased.push(id),
            None => {}
        }
    }
    if !needs.is_empty() {
        return Err(needs);
    }
    // With every account erased, nothing could record that the groups were skipped.
    let are_all_erased = erased.len() == request.accounts.len();
    erased.retain(|account| are_all_erased || request.cannot_do_without(account));
    refusals.extend(erased.into_iter().map(Refusal::account_erased));
    // An erasure removes an account's side of a request, but the request still took effect.
    let took_effect = earlier.iter().any(|entry| entry.purpose == request.purpose && entry.purpose != Purpose::Void);
    if !refusals.is_empty() && !took_effect {
        return Ok(Some(Verdict::Refused(refusals)));
    }
    if earlier.is_empty() {
        return Ok(None);
    }
    repeat(request, earlier, state).map(Some)
}

/// The verdict on a request whose id has left these entries in the accounts that it names.
fn repeat(request: &Request, mut entries: Vec<Arc<Entry>>, state: &State) -> Result<Verdict, Vec<Need>> {
    if request.purpose == Purpose::Void {
        return Ok(Verdict::Replayed(entries));
    }
    if entries.iter().any(|entry| entry.purpose != request.purpose) {
        return Ok(Verdict::Mistake(Mistake::RequestIdReused(request.id.clone())));
    }
    let mut expected = 0;
    if let Some(first) = entries.first().cloned() {
        let discovered: Vec<_> = first.others.iter().filter(|link| link.request_id != request.id).cloned().collect();
        expected = 1 + first.others.len();
        entries.extend(state.linked_entries(&first, &discovered)?);
    }
    if entries.len() < expected {
        return Ok(Verdict::Mistake(Mistake::ResultPruned(request.id.clone())));
    }
    entries.sort_by(|a, b| a.account.cmp(&b.account));
    Ok(Verdict::Replayed(entries))
}
