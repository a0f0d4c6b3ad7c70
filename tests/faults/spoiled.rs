//! Shows that each judgement can fail: spoils a sound history as a bug would, and expects the violation.

use std::sync::Arc;

use crate::checker::{REASONS, check};
use crate::game::{CHARACTERS, Limit, RETENTION_MILLIS};
use crate::history::{Call, History, Listing, Operation, Read, Refusal, Told};
use crate::journal::{Entry, Gem, Movement, Step};
use crate::letters::{Letter, MailMovement};
use crate::support::*;
use crate::time::{Moment, Span};

/// The violations in a copy of the history that `spoil` has changed.
fn violations(sound: &History, spoil: impl FnOnce(&mut History)) -> String {
    let mut history = sound.clone();
    spoil(&mut history);
    check(&history).violations.join("\n")
}

#[track_caller]
fn caught(sound: &History, expected: &str, spoil: impl FnOnce(&mut History)) {
    says!(violations(sound, spoil), expected);
}

fn entries_mut(history: &mut History) -> impl Iterator<Item = &mut Entry> {
    history.accounts.iter_mut().flat_map(|account| &mut account.journal)
}

fn steps_mut(history: &mut History) -> impl Iterator<Item = &mut Step> {
    entries_mut(history).flat_map(|entry| &mut entry.steps)
}

fn movements_mut(history: &mut History) -> impl Iterator<Item = &mut Movement> {
    steps_mut(history).flat_map(|step| &mut step.movements)
}

pub fn writes_and_goods(sound: &History) {
    // An acknowledged gain of gold, in the middle of the first account's journal.
    let is_told = |id: &str| sound.calls.iter().any(|call| call.id == id && !call.told.is_empty());
    let earned = |entry: &Entry| {
        let is_plain_gain = |step: &Step| step.operation == "adjust_balance" && step.movements.len() == 1;
        entry.steps.first().is_some_and(is_plain_gain) && is_told(&entry.request_id)
    };
    let place = sound.accounts[0].journal.iter().position(earned).unwrap();
    let entry = &sound.accounts[0].journal[place];
    let call = sound.calls.iter().position(|call| call.id == entry.request_id).unwrap();

    caught(sound, "was acknowledged, and is not in", |it| drop(it.accounts[0].journal.remove(place)));
    caught(sound, "took effect twice", |it| it.accounts[0].journal.push(entry.clone()));
    let is_import = |call: &&Call| call.acknowledged.is_some() && call.operations[0].name == "import_account";
    let import = sound.calls.iter().find(is_import).unwrap();
    caught(sound, "imported twice", |it| it.calls[call].operations = import.operations.clone());
    caught(sound, "was refused or voided, and took effect", |it| it.calls[call].told = vec![Told::Never]);
    caught(sound, "was to move", |it| it.accounts[0].journal[place].steps[0].movements[0].delta += 1);
    caught(sound, "is in two places", |it| {
        let holder = it.accounts.iter().position(|account| !account.items.is_empty()).unwrap();
        let (item, next) = (it.accounts[holder].items[0].clone(), (holder + 1) % it.accounts.len());
        it.accounts[next].items.push(item);
    });
    caught(sound, "and its journal adds up to", |it| *it.accounts[0].holdings.values_mut().next().unwrap() += 1);
}

pub fn streams(sound: &History) {
    caught(sound, "skipped", |it| {
        let frames = &mut it.watches[0].frames;
        let two_deltas =
            frames.windows(2).position(|pair| pair.iter().all(|it| !it.snapshot && it.account == pair[0].account));
        frames.remove(two_deltas.unwrap());
    });
    caught(sound, "differs from a listing", |it| drop(it.watches[0].folded.held.pop_first()));
}

pub fn feed(sound: &History, restored: &History) {
    let account = &sound.accounts[0];
    let without = |history: &mut History, sequence: usize| {
        history.economy.warehouse.entries.retain(|it| it.account != account.id || it.entry.sequence != sequence as i64);
    };
    caught(sound, "jumps from 1 to 3", |it| without(it, 2));
    caught(sound, "and its journal at", |it| without(it, account.journal.len()));
    caught(sound, "is not the same in the feed", |it| {
        it.economy.warehouse.entries.iter_mut().for_each(|it| it.entry.digest ^= 1)
    });
    caught(sound, "is still in the feed", |it| {
        let steps = it.economy.fresh_feed.iter_mut().flat_map(|it| &mut it.entry.steps);
        steps.for_each(|step| step.operation = "adjust_balance".to_owned());
    });
    caught(sound, "gold from redeem_offer", |it| it.economy.gold_by_operation.values_mut().for_each(|gold| *gold *= 2));
    caught(sound, "uses of", |it| it.economy.uses.values_mut().for_each(|uses| *uses += 1));
    caught(restored, "announced 0 restores", |it| it.economy.warehouse.restores.clear());
}

pub fn groups_and_conditions(sound: &History) {
    let found = violations(sound, |it| {
        steps_mut(it).filter(|step| step.operation == "create_item").for_each(|step| step.skipped = true);
    });
    says!(found, "was not optional", "skipped an operation that took effect", "a part of a group", "for no reason");
    // Groups that fell, taken for having stood.
    let found = violations(sound, |it| steps_mut(it).for_each(|step| step.skipped = false));
    says!(found, "was to move", "passed a requirement unmet");

    let is_toll = |step: &Step| step.offer == "toll";
    caught(sound, "redeemed an offer that was closed", |it| {
        let tolls = entries_mut(it).filter(|entry| entry.steps.iter().any(is_toll));
        tolls.for_each(|entry| entry.time_millis = T0 + DAY);
    });
    caught(sound, "paid a cost out of order", |it| {
        let paid = steps_mut(it).filter(|step| is_toll(step)).flat_map(|step| &mut step.movements);
        paid.for_each(|it| it.subject = if it.subject == "gold" { "apple" } else { "gold" }.to_owned());
    });
    caught(sound, "something else than fitted under its cap", |it| {
        movements_mut(it).filter(|it| it.subject == "Fixed").for_each(|it| it.delta += 1);
    });
}

pub fn loot_and_gems(sound: &History) {
    let found = violations(sound, |it| {
        steps_mut(it).filter_map(|step| step.loot.as_mut()).for_each(|loot| loot.gained.retain(|it, _| it != "sword"));
    });
    says!(found, "was to move", "chests cannot hold", "broke pity");
    caught(sound, "broke pity", |it| steps_mut(it).for_each(|step| step.pity_misses.clear()));
    // A server that looked for room only for what happened to drop.
    caught(sound, "no room for its worst outcome", |it| {
        for step in steps_mut(it) {
            step.bag_slots.extend(CHARACTERS.map(|character| (character.to_owned(), 0)));
        }
    });
    // Swords that shed their gems as they went.
    caught(sound, "took the gem of", |it| {
        let carried = steps_mut(it).filter(|step| step.operation != "socket_gem").flat_map(|step| &mut step.items);
        carried.for_each(|item| Arc::make_mut(item).gem = None);
    });
    caught(sound, "and its journal adds up to", |it| {
        steps_mut(it).for_each(|step| step.movements.retain(|it| it.subject != "ruby" || it.cause != "CREATED"));
    });
    caught(sound, "is in two places", |it| {
        let items = &mut it.accounts.iter_mut().find(|account| account.items.len() > 1).unwrap().items;
        items[0].gem = Some(Gem { id: items[1].id.clone(), expires_millis: None });
    });
}

pub fn mail_and_support(sound: &History) {
    fn mail_movements_mut(history: &mut History) -> impl Iterator<Item = &mut MailMovement> {
        steps_mut(history).flat_map(|step| &mut step.mail_movements)
    }
    fn letters_mut(history: &mut History) -> impl Iterator<Item = &mut Letter> {
        steps_mut(history).flat_map(|step| &mut step.letters).map(Arc::make_mut)
    }
    // Claims that left their letters as they were, and returns that arrived twice over.
    let found =
        violations(sound, |it| steps_mut(it).for_each(|step| step.mail_movements.retain(|it| it.cause != "CLAIMED")));
    says!(found, "in the mail", "short of its journal");
    caught(sound, "went back with", |it| {
        mail_movements_mut(it).filter(|it| it.cause == "RETURNED" && it.delta > 0).for_each(|it| it.delta *= 2);
    });
    let found =
        violations(sound, |it| mail_movements_mut(it).for_each(|it| (it.cause, it.delta) = ("EXPIRED".to_owned(), -1)));
    says!(found, "than it held", "as EXPIRED");
    let found = violations(sound, |it| {
        letters_mut(it).for_each(|letter| (letter.price, letter.expires_millis) = (99, Some(0)))
    });
    says!(found, "sent something else", "did not pay the price", "after its deadline");
    caught(sound, "before its deadline", |it| {
        letters_mut(it).for_each(|letter| letter.expires_millis = Some(i64::MAX))
    });

    caught(sound, "claims, and had", |it| it.broadcast_claims.values_mut().for_each(|claims| *claims += 1));
    caught(sound, "claimed broadcast", |it| {
        let id = it.broadcast_claims.keys().next().unwrap().clone();
        steps_mut(it).for_each(|step| step.removed_letter_ids.push(id.clone()));
    });
    caught(sound, "an erasure lost or doubled", |it| it.partings[0].swords ^= 1);

    caught(sound, "out of a frozen account", |it| {
        for call in it.calls.iter_mut().filter(|call| call.operations[0].name == "adjust_balance") {
            call.operations =
                [Operation { name: "freeze_account".to_owned(), fields: call.operations[0].fields.clone() }].into();
        }
    });
    caught(sound, "restored something else", |it| {
        let coin = movements_mut(it).find(|it| it.subject == "gold").unwrap().clone();
        steps_mut(it)
            .filter(|step| step.operation == "restore_character")
            .for_each(|step| step.movements.push(coin.clone()));
    });
}

pub fn limits(sound: &History) {
    let found = violations(sound, |it| movements_mut(it).filter(|it| it.delta > 0).for_each(|it| it.delta *= 10));
    says!(found, "more Energy than it had", "more Runs than it had");
    caught(sound, "than can be held", |it| movements_mut(it).filter(|it| it.delta < 0).for_each(|it| it.delta *= 10));
    caught(sound, "passes the live catalog's limit Fixed", |it| {
        movements_mut(it).filter(|it| it.subject == "Fixed").for_each(|it| it.delta *= 100);
    });
    // Later catalogs and some overrides allow 3 uses. The first catalog does not.
    caught(sound, "passes the live catalog's limit Tuned: 3", |it| {
        movements_mut(it).filter(|it| it.subject == "Tuned" && it.delta > 0).for_each(|it| it.delta = 3);
    });
    // A server that took no notice of overrides which close the limit.
    caught(sound, "passes its override of Tuned", |it| {
        for call in &mut it.calls {
            let mut fields = call.operations[0].fields.clone();
            if fields.get("max_uses").is_some() {
                fields["max_uses"] = 0.into();
                call.operations = [Operation { name: "set_limit_override".to_owned(), fields }].into();
            }
        }
    });
}

pub fn reads(sound: &History) {
    // A replica that answered with what was true once.
    caught(sound, "which was acknowledged", |it| {
        let oldest = it.reads.iter_mut().min_by_key(|read| read.sequence).unwrap();
        oldest.during = Span::since(Moment::now());
    });
    caught(sound, "saw a write that had not been sent", |it| {
        let first_sent = it.calls.iter().map(|call| call.first_sent).min().unwrap();
        let newest = it.reads.iter_mut().max_by_key(|read| read.sequence).unwrap();
        newest.during = Span { began: first_sent, ended: first_sent };
    });
    let found = violations(sound, |it| it.reads.iter_mut().for_each(spoil_listing));
    says!(found, "shows Gold(", "shows Items(", "shows Usages(");
}

fn spoil_listing(read: &mut Read) {
    match &mut read.listing {
        Listing::Gold(gold) => *gold += 1,
        Listing::Items(items) => drop(items.pop()),
        Listing::Usages(usages) => usages[0].used += 1,
    }
}

pub fn refusals(sound: &History) {
    // Writes that were allowed, refused instead for every reason in turn.
    let found = violations(sound, |it| {
        for call in it.calls.iter_mut().filter(|call| call.acknowledged.is_some()) {
            call.refusals = REASONS.iter().map(|reason| made_up_refusal(call, reason.name)).collect();
        }
    });
    for reason in REASONS {
        assert!(found.contains(&format!("{}, which never held", reason.name)), "{} always holds", reason.name);
    }

    // True refusals, given before their reasons had come about.
    let found = violations(sound, |it| {
        let first_sent = it.calls.iter().map(|call| call.first_sent).min().unwrap();
        refusals_mut(it).for_each(|refusal| refusal.during = Span { began: first_sent, ended: first_sent });
    });
    let true_of_an_empty_account = ["ITEM_NOT_HELD", "INSUFFICIENT_BALANCE", "INSUFFICIENT_ITEMS", "MAIL_NOT_HELD"];
    for reason in check(sound).judged.refusals_by_reason.keys() {
        let is_caught = found.contains(&format!("{reason}, which never held"));
        assert!(is_caught || true_of_an_empty_account.contains(&&**reason), "{reason} holds of an empty account");
    }

    let found = violations(sound, |it| refusals_mut(it).for_each(|refusal| refusal.missing += 1000));
    for reason in ["LIMIT_REACHED", "INSUFFICIENT_BALANCE", "INSUFFICIENT_ITEMS"] {
        says!(found, format!("{reason}, which never held"));
    }
    caught(sound, "and blames nobody", |it| refusals_mut(it).next().unwrap().blamed_account = "nobody".to_owned());
    caught(sound, "ITEM_BOUND, which nothing in this game should be", |it| {
        refusals_mut(it).next().unwrap().reason = "ITEM_BOUND".to_owned();
    });
}

fn refusals_mut(history: &mut History) -> impl Iterator<Item = &mut Refusal> {
    history.calls.iter_mut().flat_map(|call| &mut call.refusals)
}

/// A refusal of the call's first operation, at the instant when it was sent.
fn made_up_refusal(call: &Call, reason: &str) -> Refusal {
    let operation = &call.operations[0];
    let subject = if reason == "LIMIT_REACHED" { Limit::Fixed.tag() } else { "bag" };
    Refusal {
        during: Span { began: call.first_sent, ended: call.first_sent },
        reason: reason.to_owned(),
        operation_index: 0,
        blamed_account: operation.player().account,
        subject: subject.to_owned(),
        item: operation.fields["item_id"].as_str().unwrap_or_default().to_owned(),
        missing: 1,
    }
}

pub fn retention(sound: &History) {
    caught(sound, "has a gap in its journal", |it| it.journal_extents.last_mut().unwrap().entries -= 1);
    caught(sound, "younger than the retention", |it| {
        let extent = it.journal_extents.last_mut().unwrap();
        (extent.oldest_sequence, extent.entries) = (extent.newest_sequence, 1);
    });
    // An entry that was pruned, and was an hour short of the retention when the round ended.
    caught(sound, "lost entry 1 when it was younger than the retention", |it| {
        let journal = &mut it.accounts[0].journal;
        journal[0].time_millis = journal.last().unwrap().time_millis - RETENTION_MILLIS + HOUR;
    });
    // A retry within the retention, which the server took for a new request.
    caught(sound, "was wrong about being a replay", |it| {
        let call = it.calls.iter_mut().find(|call| call.retried_next_day).unwrap();
        let Some(Told::Allowed { replayed, .. }) = call.told.last_mut() else { panic!("it was sound") };
        *replayed = false;
    });
    caught(sound, "went on from a pruned cursor with no snapshot", |it| {
        let mut frames = it.watches.iter_mut().flat_map(|watch| &mut watch.frames);
        frames.find(|frame| frame.follows_pruned_cursor).unwrap().snapshot = false;
    });
}

pub fn restore(sound: &History) {
    let restore = sound.restore.as_ref().unwrap();
    let account = &sound.accounts[0];
    let last_kept = restore.sequences[&account.id];
    let is_trade = |entry: &&Entry| {
        !entry.voided && sound.calls.iter().any(|call| call.id == entry.request_id && call.accounts.len() > 1)
    };
    let first_trade = account.journal.iter().find(is_trade).unwrap();

    // One account comes back from an older backup than the others.
    let found = violations(sound, |it| {
        it.restore.as_mut().unwrap().sequences.insert(account.id.clone(), first_trade.sequence - 1);
    });
    says!(found, "the restore left half of", "which is older than the backup", "and kept a later write");
    caught(sound, "before and after the restore share", |it| {
        it.accounts[0].journal[last_kept as usize - 1].digest ^= 1
    });
    // Gold that the restored journal does not account for.
    caught(sound, "shows Gold(", |it| {
        spoil_listing(it.reads.iter_mut().rfind(|it| matches!(it.listing, Listing::Gold(_))).unwrap())
    });
    caught(sound, "was acknowledged, and is not in", |it| {
        let is_new_and_acknowledged = |entry: &Entry| {
            entry.sequence > last_kept
                && sound.calls.iter().any(|call| call.id == entry.request_id && call.acknowledged.is_some())
        };
        it.accounts[0].journal.retain(|entry| !is_new_and_acknowledged(entry));
    });
    // Watchers that had seen the lost writes, and go on with no snapshot.
    caught(sound, "after None", |it| it.watches[0].frames.retain(|frame| !frame.snapshot));
}
