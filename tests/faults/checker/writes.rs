//! Every request took effect once or not at all, as its caller asked and as its caller was told.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Findings;
use crate::game::Limit;
use crate::history::{Call, History, Told};
use crate::journal::Entry;
use crate::workload::Nets;

/// One request's entries, by account.
type Effects<'a> = BTreeMap<&'a str, &'a Entry>;

pub fn judge(history: &History, findings: &mut Findings) {
    let mut effects_by_request = effects_by_request(history, findings);
    let mut reversed = HashSet::new();
    let mut imported = HashSet::new();
    let mut uses_still_due = refunded_without_uses(history, &effects_by_request);
    for call in &history.calls {
        let effects = effects_by_request.remove(&*call.id).unwrap_or_default();
        replies(call, &effects, findings);
        if effects.is_empty() {
            continue;
        }
        let moves_only_uses = moved_uses(&effects).all(|is_uses| is_uses) && moved_uses(&effects).next().is_some();
        if moves_only_uses && refunded_by(call).is_some_and(|original| uses_still_due.remove(original)) {
            continue;
        }
        if !call.is_between_mailboxes() {
            let nets = nets_with_groups(call, &effects, findings);
            conservation(&call.id, nets.as_ref(), &effects, findings);
        }
        if let Some(original) = &call.reverses {
            require!(findings, reversed.insert(original), "{original} was reversed twice");
        }
        for operation in call.operations.iter().filter(|operation| operation.name == "import_account") {
            let (account, id) = (operation.player().account, &operation.fields["import_id"]);
            require!(findings, imported.insert((account.clone(), id)), "{account} had {id} imported twice");
        }
    }
    for (id, effects) in effects_by_request {
        let swept = effects.values().flat_map(|entry| &entry.steps).all(|step| step.operation == "sweep");
        require!(findings, swept, "{id} took effect, and nobody sent it");
        conservation(id, Some(&Nets::new()), &effects, findings);
    }
}

fn refunded_by(call: &Call) -> Option<&str> {
    call.reverses.as_deref().filter(|_| call.operations.iter().all(|operation| operation.name == "refund"))
}

/// For each movement, whether it is of a limit's uses.
fn moved_uses<'a>(effects: &'a Effects) -> impl Iterator<Item = bool> + 'a {
    effects.values().flat_map(|entry| entry.movements()).map(|it| Limit::with_tag(&it.subject).is_some())
}

/// The requests of which a refund returned the fee and no uses, as it does while their character is deleted. Once that is
/// restored, one more refund may return the uses, and nothing else.
fn refunded_without_uses<'a>(history: &'a History, effects_by_request: &HashMap<&str, Effects>) -> HashSet<&'a str> {
    let moved_no_uses =
        |call: &&Call| effects_by_request.get(&*call.id).is_some_and(|it| !moved_uses(it).any(|is_uses| is_uses));
    history.calls.iter().filter(moved_no_uses).filter_map(refunded_by).collect()
}

/// Gathers the entries of each request. A journal has no gaps, and no request twice.
fn effects_by_request<'a>(history: &'a History, findings: &mut Findings) -> HashMap<&'a str, Effects<'a>> {
    let mut effects = HashMap::<&str, Effects>::new();
    for account in &history.accounts {
        for (place, entry) in (1..).zip(&account.journal) {
            let sequence = entry.sequence;
            require!(findings, sequence == place, "{} has sequence {sequence} in place {place}", account.id);
            if !entry.voided {
                let earlier = effects.entry(&entry.request_id).or_default().insert(&account.id, entry);
                require!(findings, earlier.is_none(), "{} took effect twice in {}", entry.request_id, account.id);
            }
        }
    }
    effects
}

/// Every acknowledged write once and as it was told, no refused one, and none in part.
fn replies(call: &Call, effects: &Effects, findings: &mut Findings) {
    let id = &call.id;
    let named = effects.iter().filter(|(_, entry)| entry.derived_id.is_none()).map(|(account, _)| account);
    require!(findings, effects.is_empty() || named.eq(&call.accounts), "{id} took effect in some of its accounts");
    for (attempt, told) in call.told.iter().enumerate() {
        let Told::Allowed { replayed, parts } = told else {
            require!(findings, effects.is_empty(), "{id} was refused or voided, and took effect");
            continue;
        };
        require!(
            findings,
            *replayed == (attempt > 0) || (attempt == 0 && call.doubted),
            "{id} was wrong about being a replay"
        );
        for account in &call.accounts {
            let stored = effects.get(&**account).map(|entry| (entry.sequence, entry.digest));
            require!(findings, stored.is_some(), "{id} was acknowledged, and is not in the journal of {account}");
            require!(
                findings,
                stored.as_ref() == parts.get(account),
                "{id} was told something else than {account} has"
            );
        }
    }
}

/// What the call was to move, with its optional groups that stood. Each stood whole, or was skipped whole and for a reason.
fn nets_with_groups(call: &Call, effects: &Effects, findings: &mut Findings) -> Option<Nets> {
    let (id, mut nets) = (&call.id, call.nets.clone()?);
    let steps = Vec::from_iter(effects.values().flat_map(|entry| &entry.steps));
    for step in steps.iter().filter(|step| step.skipped) {
        let is_optional = call.groups.iter().any(|group| group.operations.contains(&step.operation_index));
        require!(findings, is_optional, "{id} skipped an operation that was not optional");
        require!(findings, step.movements.is_empty(), "{id} skipped an operation that took effect");
    }
    for group in &call.groups {
        let own = Vec::from_iter(steps.iter().filter(|step| group.operations.contains(&step.operation_index)));
        if own.iter().any(|step| step.skipped) {
            findings.judged.groups_skipped += 1;
            require!(findings, own.iter().all(|step| step.skipped), "{id} skipped a part of a group");
            require!(findings, own.iter().any(|step| step.has_refusals), "{id} skipped a group for no reason");
        } else {
            findings.judged.groups_that_stood += 1;
            group.nets.iter().for_each(|(key, net)| *nets.entry(key.clone()).or_default() += net);
        }
    }
    Some(nets)
}

/// A request moves the goods that its caller asked for, apart from what time and dice give and take, what it was told
/// did not fit, and the gems within those goods.
fn conservation(id: &str, expected: Option<&Nets>, effects: &Effects, findings: &mut Findings) {
    let mut moved = Nets::new();
    for (account, step) in
        effects.iter().flat_map(|(account, entry)| entry.steps.iter().map(move |step| (account, step)))
    {
        // It is judged against the deletion.
        if step.operation == "restore_character" {
            continue;
        }
        if step.operation == "adjust_balance" {
            *moved.entry((account.to_string(), "gold".to_owned())).or_default() += step.ungranted;
        }
        for (subject, amount) in step.loot.iter().flat_map(|loot| &loot.gained) {
            *moved.entry((account.to_string(), subject.clone())).or_default() -= amount;
        }
        for it in step.movements.iter().filter(|it| Limit::with_tag(&it.subject).is_none() && !step.has_host_of(it)) {
            let lost = matches!(
                (&*it.cause, &*step.operation),
                ("EXPIRED" | "BUYBACK_LAPSED", _) | ("SHATTERED", "enhance_item")
            );
            let subject = if step.offer == "toll" { "gold" } else { &it.subject };
            *moved.entry((account.to_string(), subject.to_owned())).or_default() +=
                if lost { it.delta.max(0) } else { it.delta };
        }
    }
    let nonzero = |nets: &Nets| Nets::from_iter(nets.clone().into_iter().filter(|(_, net)| *net != 0));
    let as_asked =
        expected.map_or(moved.values().all(|net| *net <= 0), |expected| nonzero(expected) == nonzero(&moved));
    require!(findings, as_asked, "{id} was to move {expected:?}, and moved {moved:?}");
}
