//! Retention takes entries from the start of a journal alone, and none that is younger than it should be.
//!
//! The other judgements see the whole journal, since it was copied before it was pruned. So they show
//! that pruning changed no state, and that a retry on the next day was a replay.

use super::Findings;
use crate::game::RETENTION_MILLIS;
use crate::history::{History, JournalExtent};
use crate::journal::Account;
use crate::time::{Moment, Span, possibly_in_force};

pub fn judge(history: &History, findings: &mut Findings) {
    for account in &history.accounts {
        let mut pruned_entries = 0;
        for extent in history.journal_extents.iter().filter(|extent| extent.account == account.id) {
            judge_extent(history, account, extent, findings);
            pruned_entries = extent.oldest_sequence as usize - 1;
        }
        findings.judged.pruned_entries += pruned_entries;
    }
    for watch in &history.watches {
        for frame in watch.frames.iter().filter(|frame| frame.follows_pruned_cursor) {
            findings.judged.resumes_from_a_pruned_cursor += 1;
            require!(findings, frame.snapshot, "{} went on from a pruned cursor with no snapshot", watch.rpc);
        }
    }
    findings.judged.retries_on_the_next_day = history.calls.iter().filter(|call| call.retried_next_day).count();
}

fn judge_extent(history: &History, account: &Account, extent: &JournalExtent, findings: &mut Findings) {
    let JournalExtent { oldest_sequence, newest_sequence, entries, .. } = *extent;
    require!(
        findings,
        entries == newest_sequence - oldest_sequence + 1,
        "{} has a gap in its journal: {entries} entries from {oldest_sequence} to {newest_sequence}",
        account.id
    );
    let cutoff_millis = latest_time_millis(history, extent.seen_by) - RETENTION_MILLIS;
    for entry in account.journal.iter().take_while(|entry| entry.sequence < oldest_sequence) {
        require!(
            findings,
            entry.time_millis < cutoff_millis,
            "{} lost entry {} when it was younger than the retention, by {} ms",
            account.id,
            entry.sequence,
            entry.time_millis - cutoff_millis
        );
    }
}

/// The game's time cannot have been later than this up to `moment`, even where it has stepped back since.
fn latest_time_millis(history: &History, moment: Moment) -> i64 {
    let so_far = Span { began: Moment::BEFORE_THE_RUN, ended: moment };
    let clocks = possibly_in_force(&history.clocks, so_far);
    clocks.iter().map(|clock| *clock.readings_millis(so_far).end()).max().unwrap()
}
