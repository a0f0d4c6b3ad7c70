//! The folded feed is the journal, erased accounts have left it, and the totals count each entry once.

use std::collections::BTreeMap;

use super::Findings;
use crate::history::History;
use crate::journal::{Account, Entry};

/// Partings move gold by these too, in accounts whose journals the run does not have.
const ALSO_IN_PARTINGS: [&str; 5] = ["adjust_balance", "claim_mail", "return_mail", "sweep", "erase_account"];
/// These copy or clear counts.
const NOT_USES: [&str; 3] = ["import_account", "delete_character", "restore_character"];

pub fn judge(history: &History, findings: &mut Findings) {
    for account in &history.accounts {
        judge_account(history, account, findings);
    }
    judge_restores(history, findings);
    judge_erased(history, findings);
    judge_totals(history, findings);
}

/// A restore is announced at most once for each shard. One that lost nothing need not announce it, and the others' folds
/// would be wrong if they did not.
fn judge_restores(history: &History, findings: &mut Findings) {
    let announced = &history.economy.warehouse.restores;
    let happened = usize::from(history.restore.is_some());
    let most = announced.iter().map(|shard| announced.iter().filter(|it| *it == shard).count()).max().unwrap_or(0);
    require!(findings, most == happened, "the feed announced {most} restores, and there were {happened}");
}

fn is_same(fed: &Entry, journalled: &Entry) -> bool {
    // The sweeper gives no reason, so the history of an account that it discovered knows only the derived id.
    let is_same_request = fed.request_id == journalled.request_id || journalled.request_id.starts_with("derived-");
    is_same_request
        && fed.time_millis == journalled.time_millis
        && fed.digest == journalled.digest
        && fed.movements().eq(journalled.movements())
}

fn judge_account(history: &History, account: &Account, findings: &mut Findings) {
    let (id, mut reached) = (&account.id, 0);
    for fed in history.economy.warehouse.entries.iter().filter(|it| it.account == *id) {
        let sequence = fed.entry.sequence;
        require!(findings, sequence <= reached + 1, "the feed of {id} jumps from {reached} to {sequence}");
        let is_right = account.journal.get(sequence as usize - 1).is_some_and(|entry| is_same(&fed.entry, entry));
        require!(findings, is_right, "entry {sequence} of {id} is not the same in the feed and the journal");
        findings.judged.feed_entries += 1;
        findings.judged.feed_repeats += usize::from(sequence <= reached);
        reached = reached.max(sequence);
    }
    let length = account.journal.len() as i64;
    require!(findings, reached == length, "the feed of {id} ends at {reached}, and its journal at {length}");
}

fn judge_erased(history: &History, findings: &mut Findings) {
    for parting in &history.partings {
        let erased = format!("{}-{}", if parting.is_sender_left { "recipient" } else { "sender" }, parting.name);
        for fed in history.economy.fresh_feed.iter().filter(|it| it.account == erased) {
            let is_erasure = fed.entry.steps.iter().all(|step| step.operation == "erase_account");
            require!(findings, is_erasure, "{erased} was erased, and is still in the feed");
            findings.judged.erasures_in_the_feed += 1;
        }
    }
}

fn judge_totals(history: &History, findings: &mut Findings) {
    let (mut gold, mut uses) = (BTreeMap::<&str, i64>::new(), BTreeMap::<&str, i64>::new());
    for step in history.accounts.iter().flat_map(|account| &account.journal).flat_map(|entry| &entry.steps) {
        let held = step.movements.iter().filter(|it| it.subject == "gold").map(|it| it.delta);
        let mailed = step.mail_movements.iter().filter(|it| it.thing == "gold").map(|it| it.delta);
        *gold.entry(&step.operation).or_default() += held.chain(mailed).sum::<i64>();
        if NOT_USES.contains(&&*step.operation) {
            continue;
        }
        for spent in step.movements.iter().filter(|it| it.item.is_empty() && it.subject != "gold" && it.delta > 0) {
            *uses.entry(&spent.subject).or_default() += spent.delta;
        }
    }
    for (operation, journalled) in gold.into_iter().filter(|(operation, _)| !ALSO_IN_PARTINGS.contains(operation)) {
        let counted = history.economy.gold_by_operation.get(operation).copied().unwrap_or(0);
        require!(findings, counted == journalled, "the totals have {counted} gold from {operation}, not {journalled}");
    }
    for (tag, journalled) in uses {
        let counted = history.economy.uses.get(tag).copied().unwrap_or(0);
        require!(findings, counted == journalled, "the totals have {counted} uses of {tag}, not {journalled}");
    }
}
