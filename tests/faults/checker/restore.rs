//! A restore from backup leaves the past as it stood at one instant: whole requests vanish, and only the latest.
//!
//! The other judgements take what remains, with the writes that came after it, as one history. So they
//! show that the restored state is what the remaining entries add up to.

use std::collections::HashSet;

use super::Findings;
use crate::history::{History, Restore};
use crate::journal::{Account, Entry};
use crate::time::Moment;

pub fn judge(history: &History, findings: &mut Findings) {
    let Some(restore) = &history.restore else { return };
    let (mut kept, mut lost) = (HashSet::new(), HashSet::new());
    for (before, after) in restore.before.accounts.iter().zip(&history.accounts) {
        let last_kept = restore.sequences[&before.id];
        same_start(before, after, last_kept as usize, findings);
        for entry in before.journal.iter().filter(|entry| !entry.voided) {
            if entry.sequence <= last_kept {
                kept.insert(&*entry.request_id);
            } else {
                lost.insert(&*entry.request_id);
                findings.judged.entries_lost_in_the_restore += 1;
            }
        }
    }
    for id in kept.intersection(&lost) {
        findings.violations.push(format!("the restore left half of {id}"));
    }
    only_the_latest_are_lost(restore, &kept, &lost, findings);
}

fn same_start(before: &Account, after: &Account, entries: usize, findings: &mut Findings) {
    let is_same = |old: &Entry, new: &Entry| {
        old.request_id == new.request_id && old.time_millis == new.time_millis && old.digest == new.digest
    };
    let same_entries = before.journal.iter().zip(&after.journal).take_while(|(old, new)| is_same(old, new)).count();
    require!(
        findings,
        same_entries == entries,
        "the backup of {} is at {entries}, and the journals before and after the restore share {same_entries} entries",
        before.id
    );
}

/// Across all accounts, no write is lost that was acknowledged before the backup began, or before a
/// write that remains was sent.
fn only_the_latest_are_lost(restore: &Restore, kept: &HashSet<&str>, lost: &HashSet<&str>, findings: &mut Findings) {
    let mut last_kept_sent = Moment::BEFORE_THE_RUN;
    for call in restore.before.calls.iter().filter(|call| kept.contains(&*call.id)) {
        last_kept_sent = last_kept_sent.max(call.first_sent);
    }
    for call in restore.before.calls.iter().filter(|call| lost.contains(&*call.id)) {
        let Some(acknowledged) = call.acknowledged else { continue };
        let id = &call.id;
        require!(
            findings,
            acknowledged >= restore.backup_began,
            "the restore lost {id}, which is older than the backup"
        );
        require!(findings, acknowledged >= last_kept_sent, "the restore lost {id}, and kept a later write");
    }
}
