//! Compares what clients were told with the journal and the final state, by its own arithmetic.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::history::{Account, Call, Entry, History, Told, Watch};
use crate::workload::{LIMITS, Nets};

type Violations = Vec<String>;

macro_rules! require {
    ($found:ident, $holds:expr, $($message:tt)+) => {
        if !$holds {
            $found.push(format!($($message)+));
        }
    };
}

pub fn check(history: &History) -> Violations {
    let mut found = Violations::new();
    let mut effects = HashMap::<&str, BTreeMap<&str, &Entry>>::new();
    for account in &history.accounts {
        for (sequence, entry) in (1..).zip(&account.journal) {
            require!(
                found,
                entry.sequence == sequence,
                "{} has sequence {} in place {sequence}",
                account.id,
                entry.sequence
            );
            let repeated =
                !entry.voided && effects.entry(&entry.request_id).or_default().insert(&account.id, entry).is_some();
            require!(found, !repeated, "{} took effect twice in {}", entry.request_id, account.id);
        }
        holdings(account, &mut found);
        limits(account, &mut found);
    }
    let mut reversed = HashSet::new();
    for call in &history.calls {
        let parts = effects.remove(&*call.id).unwrap_or_default();
        replies(call, &parts, &mut found);
        if !parts.is_empty() {
            conservation(&call.id, call.nets.as_ref(), &parts, &mut found);
            require!(
                found,
                call.reverses.as_ref().is_none_or(|it| reversed.insert(it)),
                "{:?} was reversed twice",
                call.reverses
            );
        }
    }
    for (id, parts) in effects {
        let swept = parts.values().flat_map(|entry| &entry.steps).all(|step| step.operation == "sweep");
        require!(found, swept, "{id} took effect, and nobody sent it");
        conservation(id, Some(&Nets::new()), &parts, &mut found);
    }
    places(&history.accounts, &mut found);
    for watch in &history.watches {
        history
            .accounts
            .iter()
            .filter(|it| watch.accounts.contains(&&*it.id))
            .for_each(|it| frames(watch, it, &mut found));
        found.extend(watch.difference().map(|it| format!("the folded {} differs from a listing: {it}", watch.rpc)));
    }
    // A run of one kind of violation would hide the others.
    found.dedup_by_key(|it| it.replace(|c: char| c.is_ascii_digit(), ""));
    found
}

/// Every acknowledged write once and as it was told, no refused one, and none in part.
fn replies(call: &Call, effects: &BTreeMap<&str, &Entry>, found: &mut Violations) {
    let id = &call.id;
    require!(
        found,
        effects.is_empty() || effects.keys().eq(&call.accounts),
        "{id} took effect in some of its accounts"
    );
    for (attempt, told) in call.told.iter().enumerate() {
        let Told::Allowed { replayed, parts } = told else {
            require!(found, effects.is_empty(), "{id} was refused or voided, and took effect");
            continue;
        };
        require!(
            found,
            *replayed == (attempt > 0) || (attempt == 0 && call.doubted),
            "{id} was wrong about being a replay"
        );
        for account in &call.accounts {
            let stored = effects.get(&**account).map(|entry| (entry.sequence, entry.digest));
            require!(found, stored.is_some(), "{id} was acknowledged, and is not in the journal of {account}");
            require!(found, stored.as_ref() == parts.get(account), "{id} was told something else than {account} has");
        }
    }
}

/// A request moves the goods that its caller asked for, apart from what time and dice take away.
fn conservation(id: &str, expected: Option<&Nets>, effects: &BTreeMap<&str, &Entry>, found: &mut Violations) {
    let mut moved = Nets::new();
    for (account, step) in
        effects.iter().flat_map(|(account, entry)| entry.steps.iter().map(move |step| (account, step)))
    {
        for it in step.movements.iter().filter(|it| LIMITS.iter().all(|(tag, ..)| *tag != it.subject)) {
            let lost = matches!(
                (&*it.cause, &*step.operation),
                ("EXPIRED" | "BUYBACK_LAPSED", _) | ("SHATTERED", "enhance_item")
            );
            *moved.entry((account.to_string(), it.subject.clone())).or_default() +=
                if lost { it.delta.max(0) } else { it.delta };
        }
    }
    let nonzero = |nets: &Nets| Nets::from_iter(nets.clone().into_iter().filter(|(_, net)| *net != 0));
    let as_asked =
        expected.map_or(moved.values().all(|net| *net <= 0), |expected| nonzero(expected) == nonzero(&moved));
    require!(found, as_asked, "{id} was to move {expected:?}, and moved {moved:?}");
}

/// The final state is the sum of the movements, which never went below zero on the way.
fn holdings(account: &Account, found: &mut Violations) {
    let mut sums = BTreeMap::<_, i64>::new();
    let movements = account.journal.iter().flat_map(|entry| &entry.steps).flat_map(|step| &step.movements);
    for it in movements.filter(|it| !["Fixed", "Tuned"].contains(&&*it.subject)) {
        let key = (it.character.clone(), if it.item.is_empty() { &it.subject } else { &it.item }.clone());
        let sum = sums.entry(key.clone()).or_default();
        *sum += it.delta;
        require!(found, *sum >= 0, "{} overdrew {key:?}", account.id);
    }
    for key in sums.keys().chain(account.holdings.keys()) {
        let [held, sum] = [&account.holdings, &sums].map(|all| all.get(key).copied().unwrap_or(0));
        require!(found, held == sum, "{} holds {held} of {key:?}, and its journal adds up to {sum}", account.id);
    }
}

/// A window never holds more uses than the limit. A clock that steps back stays in the later window,
/// until a reset.
fn limits(account: &Account, found: &mut Violations) {
    let mut counts = HashMap::<(&str, &str), (i64, i64)>::new();
    for (entry, step) in account.journal.iter().flat_map(|entry| entry.steps.iter().map(move |step| (entry, step))) {
        match &*step.operation {
            "delete_character" => counts.retain(|(character, _), _| *character != step.character),
            "reset_usage" => {
                let (window, used) = counts.entry((&step.character, "Tuned")).or_default();
                (*window, *used) = ((*window).min(entry.time_millis / LIMITS[1].1), 0);
            }
            _ => {
                for (it, (tag, period, most)) in step
                    .movements
                    .iter()
                    .filter_map(|it| Some((it, LIMITS.iter().find(|limit| limit.0 == it.subject)?)))
                {
                    let (window, used) = counts.entry((&it.character, tag)).or_default();
                    if it.delta > 0 && entry.time_millis / period > *window {
                        (*window, *used) = (entry.time_millis / period, 0);
                    }
                    *used += it.delta;
                    require!(
                        found,
                        (0..=*most).contains(used),
                        "{} passes its limit {tag} at {}: {used}",
                        account.id,
                        entry.sequence
                    );
                }
            }
        }
    }
}

/// No item is in two places, no slot holds two items, and no two requests built on one version.
fn places(accounts: &[Account], found: &mut Violations) {
    let (mut ids, mut slots, mut versions) = (HashSet::new(), HashSet::new(), HashMap::new());
    for (id, slot) in accounts.iter().flat_map(|account| &account.items) {
        require!(found, ids.insert(id), "item {id} is in two places");
        require!(found, slot.as_ref().is_none_or(|slot| slots.insert(slot)), "{slot:?} holds two items");
    }
    for entry in accounts.iter().flat_map(|account| &account.journal) {
        for version in &entry.versions {
            let maker = *versions.entry(version).or_insert(&entry.request_id);
            require!(found, *maker == entry.request_id, "{version:?} came of both {maker} and {}", entry.request_id);
        }
    }
}

/// Between snapshots, a stream has each entry that it can see: once, and in order.
fn frames(watch: &Watch, account: &Account, found: &mut Violations) {
    let follows = |(owner, is_limit): &(String, bool)| {
        (watch.character.is_empty() || owner.is_empty() || owner == watch.character)
            && watch.rpc != if *is_limit { "WatchInventory" } else { "WatchUsage" }
    };
    let (name, mut reached) = (format!("{} of {}", watch.rpc, account.id), None);
    for frame in watch.frames.iter().filter(|frame| frame.account == account.id) {
        let (sequence, before) = (frame.sequence as usize, reached.replace(frame.sequence as usize));
        if frame.snapshot {
            require!(found, before <= reached, "{name} went back to {sequence}");
            continue;
        }
        let passed = before.and_then(|before| account.journal.get(before..sequence)?.split_last());
        let Some((entry, between)) = passed else {
            found.push(format!("{name} sent {sequence} after {before:?}"));
            continue;
        };
        require!(
            found,
            entry.request_id == frame.request_id,
            "{name} sent a request at {sequence} that the journal lacks"
        );
        require!(
            found,
            !between.iter().any(|it| it.shown.iter().any(follows)),
            "{name} skipped an entry before {sequence}"
        );
    }
}
