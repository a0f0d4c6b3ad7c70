//! A stream never skips or reorders, and folds to what a listing shows.

use super::Findings;
use crate::history::{History, Watch};
use crate::journal::Account;

pub fn judge(history: &History, findings: &mut Findings) {
    for watch in &history.watches {
        for account in &history.accounts {
            if watch.accounts.contains(&&*account.id) {
                frames(watch, account, findings);
            }
        }
        if let Some(difference) = watch.difference() {
            findings.violations.push(format!("the folded {} differs from a listing: {difference}", watch.rpc));
        }
    }
}

/// Between snapshots, a stream has each entry that it can see: once, and in order.
fn frames(watch: &Watch, account: &Account, findings: &mut Findings) {
    let follows = |(owner, is_limit): &(String, bool)| {
        (watch.character.is_empty() || owner.is_empty() || owner == watch.character)
            && watch.rpc != if *is_limit { "WatchInventory" } else { "WatchUsage" }
    };
    let (name, mut reached) = (format!("{} of {}", watch.rpc, account.id), None);
    for frame in watch.frames.iter().filter(|frame| frame.account == account.id) {
        let (sequence, before) = (frame.sequence as usize, reached.replace(frame.sequence as usize));
        if frame.snapshot {
            require!(findings, before <= reached, "{name} went back to {sequence}");
            continue;
        }
        let passed = before.and_then(|before| account.journal.get(before..sequence)?.split_last());
        let Some((entry, between)) = passed else {
            findings.violations.push(format!("{name} sent {sequence} after {before:?}"));
            continue;
        };
        require!(
            findings,
            *entry.derived_id.as_ref().unwrap_or(&entry.request_id) == frame.request_id,
            "{name} sent a request at {sequence} that the journal lacks"
        );
        require!(
            findings,
            !between.iter().any(|it| it.shown.iter().any(follows)),
            "{name} skipped an entry before {sequence}"
        );
    }
}
