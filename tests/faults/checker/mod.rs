//! Judges a history by its own arithmetic, a file to each judgement. It shares no code with the rules.
//!
//! `model` folds a journal into the states that an account passed through, and `timeline` says which of
//! them a call may have met.

/// Notes a violation unless the condition holds.
macro_rules! require {
    ($findings:ident, $holds:expr, $($message:tt)+) => {
        if !$holds {
            $findings.violations.push(format!($($message)+));
        }
    };
}

mod conditions;
mod feed;
mod gems;
mod goods;
mod limits;
mod loot;
mod mail;
mod model;
mod powers;
mod reads;
mod reasons;
mod reasons_of_mail;
mod refusals;
mod restore;
mod retention;
mod stocks;
mod streams;
mod timeline;
mod writes;

use std::collections::BTreeMap;

use crate::history::History;
pub use reasons::REASONS;
use timeline::Timeline;

#[derive(Default)]
pub struct Findings {
    pub violations: Vec<String>,
    pub judged: Judged,
}

/// How much there was to judge. A judgement that was given nothing has shown nothing.
#[derive(Debug, Default)]
pub struct Judged {
    pub reads: usize,
    pub refusals_by_reason: BTreeMap<String, usize>,
    pub uses_under_a_catalog: usize,
    pub uses_under_an_override: usize,
    pub movements_of_stocks: usize,
    pub conditions: usize,
    pub groups_that_stood: usize,
    pub groups_skipped: usize,
    pub draws: i64,
    /// Changes to swords that held a gem throughout.
    pub gems_carried: usize,
    pub letters_claimed: usize,
    pub letters_returned: usize,
    pub letters_expired: usize,
    pub broadcasts_claimed: usize,
    pub partings: usize,
    pub steps_while_frozen: usize,
    pub characters_restored: usize,
    pub feed_entries: usize,
    pub feed_repeats: usize,
    pub erasures_in_the_feed: usize,
    pub pruned_entries: usize,
    pub retries_on_the_next_day: usize,
    pub resumes_from_a_pruned_cursor: usize,
    pub entries_lost_in_the_restore: usize,
}

pub fn check(history: &History) -> Findings {
    let mut findings = Findings::default();
    writes::judge(history, &mut findings);
    goods::judge(history, &mut findings);
    gems::judge(history, &mut findings);
    mail::judge(history, &mut findings);
    for timeline in Timeline::of_each_account(history) {
        limits::judge(&timeline, &mut findings);
        conditions::judge(&timeline, &mut findings);
        loot::judge(&timeline, &mut findings);
        powers::judge(&timeline, &mut findings);
        reads::judge(&timeline, &mut findings);
        refusals::judge(&timeline, &mut findings);
    }
    streams::judge(history, &mut findings);
    feed::judge(history, &mut findings);
    retention::judge(history, &mut findings);
    restore::judge(history, &mut findings);
    // A run of one kind of violation would hide the others.
    findings.violations.dedup_by_key(|it| it.replace(|c: char| c.is_ascii_digit(), ""));
    findings
}
