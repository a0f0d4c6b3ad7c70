//! Every item and coin that enters a letter leaves it once: to its recipient in time and for its price, or to its sender.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Findings;
use crate::history::{Call, History};
use crate::journal::{Entry, Step};
use crate::letters::{Letter, gold_in};
use crate::partings::{ENCLOSED_GOLD, PRICE, Parting};

/// By gold or an item's id.
type Sums<'a> = BTreeMap<&'a str, i64>;

/// One account's part in an operation.
struct Part<'a> {
    account: &'a str,
    entry: &'a Entry,
    step: &'a Step,
}

pub fn judge(history: &History, findings: &mut Findings) {
    let mut parts = Vec::new();
    for account in &history.accounts {
        for entry in account.journal.iter().filter(|entry| !entry.voided) {
            parts.extend(entry.steps.iter().map(|step| Part { account: &account.id, entry, step }));
        }
    }
    let sends = parts.iter().filter(|part| part.step.operation == "send_mail");
    let sent = HashMap::from_iter(sends.flat_map(|part| &part.step.letters).map(|letter| (&*letter.id, &**letter)));
    let mut by_request = HashMap::<&str, Vec<&Part>>::new();
    for part in &parts {
        by_request.entry(&part.entry.request_id).or_default().push(part);
    }
    for call in history.calls.iter().filter(|call| call.is_between_mailboxes()) {
        if let Some(parts) = by_request.get(&*call.id) {
            only_moves(call, parts, findings);
            terms(call, parts, &sent, findings);
        }
    }
    mailboxes(history, &parts, findings);
    sweeps(&parts, &sent, findings);
    broadcasts(history, &parts, findings);
    for parting in &history.partings {
        findings.judged.partings += 1;
        require!(
            findings,
            is_conserved(parting),
            "an erasure lost or doubled the goods of {}: {parting:?}",
            parting.name
        );
    }
}

/// What one party loses, another or a mailbox gains. Only time takes anything.
fn only_moves(call: &Call, parts: &[&Part], findings: &mut Findings) {
    let mut sums = Sums::new();
    for Part { step, .. } in parts {
        for it in step.movements.iter().filter(|it| it.cause != "EXPIRED") {
            *sums.entry(if it.item.is_empty() { &it.subject } else { &it.item }).or_default() += it.delta;
        }
        for it in &step.mail_movements {
            *sums.entry(&it.thing).or_default() += it.delta;
        }
    }
    sums.retain(|_, sum| *sum != 0);
    require!(findings, sums.is_empty(), "{} made or lost {sums:?} in the mail", call.id);
}

/// A letter is as its sender asked, and its recipient claims it before its deadline, and pays.
fn terms(call: &Call, parts: &[&Part], sent: &HashMap<&str, &Letter>, findings: &mut Findings) {
    let (id, operation) = (&call.id, &call.operations[0]);
    if operation.name == "send_mail" {
        let fields = &operation.fields;
        let is_as_asked = |letter: &Letter| {
            [letter.gold, letter.price] == [gold_in(&fields["currencies"]), gold_in(&fields["price"])]
                && letter.items.first().map(|item| &*item.id) == fields["item_ids"][0].as_str()
                && Some(&letter.owner) == operation.recipient().as_ref()
        };
        let arrived = Vec::from_iter(parts.iter().flat_map(|part| &part.step.letters));
        require!(findings, matches!(arrived[..], [only] if is_as_asked(only)), "{id} sent something else: {arrived:?}");
        return;
    }
    let Some(letter) = operation.fields["mail_id"].as_str().and_then(|id| sent.get(id)) else {
        return findings.violations.push(format!("{id} handled a letter that nobody sent"));
    };
    let Some(own) = parts.iter().find(|part| part.account == operation.player().account) else { return };
    let has_expired = letter.expires_millis <= Some(own.entry.time_millis);
    if own.account != letter.owner.account {
        let took_it_back = parts.iter().any(|part| part.account == letter.owner.account);
        findings.judged.letters_expired += usize::from(took_it_back);
        require!(findings, has_expired || !took_it_back, "{id} took a letter back before its deadline");
        return;
    }
    require!(findings, !has_expired, "{id} handled a letter after its deadline");
    findings.judged.letters_returned += usize::from(operation.name == "return_mail");
    if operation.name == "claim_mail" {
        findings.judged.letters_claimed += 1;
        let gained: i64 = own.step.movements.iter().filter(|it| it.subject == "gold").map(|it| it.delta).sum();
        require!(findings, gained == letter.gold - letter.price, "{id} did not pay the price of its letter");
    }
}

/// No letter gives up more than it was given, and each holds at the end what is left of that.
fn mailboxes(history: &History, parts: &[Part], findings: &mut Findings) {
    let mut held = BTreeMap::<(&str, &str, String), i64>::new();
    let mut returned = BTreeMap::<(&str, &str), i64>::new();
    for Part { account, step, .. } in parts {
        for it in &step.mail_movements {
            let sum = held.entry((account, &it.letter, it.thing.clone())).or_default();
            *sum += it.delta;
            require!(findings, *sum >= 0, "{account} took more out of letter {} than it held", it.letter);
            if it.cause == "RETURNED" {
                *returned.entry((&it.letter, &it.thing)).or_default() += it.delta;
            }
            let may_be_a_sink = ["CLAIMED", "RETURNED", "CHARACTER_DELETED"].contains(&&*it.cause);
            require!(findings, it.delta > 0 || may_be_a_sink, "letter {} lost {} as {}", it.letter, it.thing, it.cause);
        }
    }
    for ((letter, thing), sum) in returned {
        require!(findings, sum == 0, "letter {letter} went back with {sum:+} of {thing}");
    }
    for account in &history.accounts {
        for letter in &account.letters {
            for (thing, amount) in letter.contents() {
                *held.entry((&account.id, &letter.id, thing)).or_default() -= amount;
            }
        }
    }
    for ((account, letter, thing), lacking) in held {
        require!(findings, lacking == 0, "letter {letter} of {account} ends {lacking} of {thing} short of its journal");
    }
}

fn sweeps(parts: &[Part], sent: &HashMap<&str, &Letter>, findings: &mut Findings) {
    for Part { entry, step, .. } in parts.iter().filter(|part| part.step.operation == "sweep") {
        for letter in step.removed_letter_ids.iter().filter_map(|id| sent.get(&**id)) {
            findings.judged.letters_expired += 1;
            let has_expired = letter.expires_millis <= Some(entry.time_millis);
            require!(findings, has_expired, "letter {} was swept before its deadline", letter.id);
        }
    }
}

/// Each account claims one at most once, and the count that staff see is exact.
fn broadcasts(history: &History, parts: &[Part], findings: &mut Findings) {
    for (id, counted) in &history.broadcast_claims {
        let mut claimers = BTreeSet::new();
        for Part { account, .. } in parts.iter().filter(|part| part.step.removed_letter_ids.contains(id)) {
            findings.judged.broadcasts_claimed += 1;
            require!(findings, claimers.insert(account), "{account} claimed broadcast {id} twice");
        }
        let claims = claimers.len() as i64;
        require!(findings, *counted == claims, "broadcast {id} counts {counted} claims, and had {claims}");
    }
}

fn is_conserved(parting: &Parting) -> bool {
    let Parting { is_sender_left, swords, gold, mail_movements, .. } = parting;
    if *is_sender_left {
        // It has its price, or else its goods.
        return [(0, PRICE), (1, ENCLOSED_GOLD)].contains(&(*swords, *gold));
    }
    // The goods left its mailbox once, on the record: to itself for the price, or else not to itself at all.
    let causes = Vec::from_iter(mail_movements.iter().filter(|it| it.delta < 0).map(|it| &*it.cause));
    match causes[..] {
        ["CLAIMED", "CLAIMED"] => (*swords, *gold) == (1, ENCLOSED_GOLD),
        ["RETURNED", "RETURNED"] | ["DESTROYED", "DESTROYED"] => (*swords, *gold) == (0, PRICE),
        _ => false,
    }
}
