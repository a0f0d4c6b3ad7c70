//! No balance is negative, no item is in two places, and the final state is what the journal adds up to.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Findings;
use crate::game::Limit;
use crate::history::History;
use crate::journal::{Account, Entry};

pub fn judge(history: &History, findings: &mut Findings) {
    for account in &history.accounts {
        holdings(account, findings);
    }
    places(&history.accounts, findings);
    versions(&history.accounts, findings);
}

/// The final state is the sum of the movements, which never went below zero on the way.
fn holdings(account: &Account, findings: &mut Findings) {
    let mut sums = BTreeMap::<_, i64>::new();
    let movements = account.journal.iter().flat_map(Entry::movements);
    for it in movements.filter(|it| Limit::with_tag(&it.subject).is_none_or(|limit| limit == Limit::Lifetime)) {
        let key = (it.character.clone(), if it.item.is_empty() { &it.subject } else { &it.item }.clone());
        let sum = sums.entry(key.clone()).or_default();
        *sum += it.delta;
        require!(findings, *sum >= 0, "{} overdrew {key:?}", account.id);
    }
    for key in sums.keys().chain(account.holdings.keys()) {
        let [held, sum] = [&account.holdings, &sums].map(|all| all.get(key).copied().unwrap_or(0));
        require!(findings, held == sum, "{} holds {held} of {key:?}, and its journal adds up to {sum}", account.id);
    }
}

/// No item is in two places, and no slot holds two items.
fn places(accounts: &[Account], findings: &mut Findings) {
    let (mut ids, mut slots) = (HashSet::new(), HashSet::new());
    for account in accounts {
        for item in account.items.iter().chain(account.letters.iter().flat_map(|letter| &letter.items)) {
            for id in [&item.id].into_iter().chain(item.gem.as_ref().map(|gem| &gem.id)) {
                require!(findings, ids.insert(id), "item {id} is in two places");
            }
            let slot = (&account.id, &item.character, &item.container, item.slot);
            require!(findings, item.container.is_empty() || slots.insert(slot), "{slot:?} holds two items");
        }
    }
}

/// No two requests built on one version of an item.
fn versions(accounts: &[Account], findings: &mut Findings) {
    let mut makers = HashMap::new();
    for entry in accounts.iter().flat_map(|account| &account.journal) {
        for item in entry.steps.iter().flat_map(|step| &step.items) {
            let version = (&item.id, item.version);
            let maker = *makers.entry(version).or_insert(&entry.request_id);
            require!(findings, *maker == entry.request_id, "{version:?} came of both {maker} and {}", entry.request_id);
        }
    }
}
