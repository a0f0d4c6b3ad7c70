//! Journal entries as the results of operations.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Lens, items, player, small, v1};
use crate::rules::Player;
use crate::rules::catalog::Catalog;
use crate::rules::journal::{Change, Effect, Entry, Step};
use crate::rules::pieces::enhance::{Failure, Outcome};
use crate::rules::state::Tally;
use crate::rules::view::View;

pub(super) fn enhance_outcome(outcome: Outcome) -> i32 {
    match outcome {
        Outcome::Succeeded => v1::EnhanceOutcome::Succeeded,
        Outcome::Failed(Failure::Stay) => v1::EnhanceOutcome::Stayed,
        Outcome::Failed(Failure::Drop) => v1::EnhanceOutcome::Dropped,
        Outcome::Failed(Failure::Destroy) => v1::EnhanceOutcome::Destroyed,
    }
    .into()
}

/// One result for each operation in the entries of one request, under the catalog of its time.
pub fn results(entries: &[Arc<Entry>], catalog: &Catalog, with_movements: bool) -> Vec<v1::OperationResult> {
    let mut operations = BTreeMap::<usize, Vec<(&Entry, &Step)>>::new();
    for entry in entries {
        entry.steps.iter().for_each(|step| operations.entry(step.index).or_default().push((entry, step)));
    }
    let result = |mut sides: Vec<(&Entry, &Step)>| {
        sides.sort_by_key(|(_, step)| step.received);
        let (mut view, mut movements) = (View::default(), Vec::new());
        for (entry, step) in &sides {
            view.add_changes(&entry.account, step.changes.iter(), catalog, entry.time_millis);
            movements.extend(
                step.changes.iter().filter(|_| with_movements).filter_map(|change| movement(entry, change, catalog)),
            );
        }
        let (entry, step) = sides.first()?;
        Some(v1::OperationResult {
            operation_index: small(step.index),
            operation: step.operation.as_str().into(),
            player: player(&Player::new(&entry.account, &step.character)).filter(|_| !step.received),
            ungranted_count: step.note.ungranted,
            enhance_outcome: step.note.enhanced.map_or(0, enhance_outcome),
            offer_id: step.note.offer.as_ref().map(ToString::to_string).unwrap_or_default(),
            movements,
            ..Lens { catalog, hidden: true }.view(&view)
        })
    };
    operations.into_values().filter_map(result).collect()
}

fn movement(entry: &Entry, change: &Change, catalog: &Catalog) -> Option<v1::Movement> {
    let blank = v1::Movement { owner: player(&Player::new(&entry.account, &change.character)), ..Default::default() };
    let movement = match &change.effect {
        Effect::Usage { tag, delta, .. } => {
            let action_tag = catalog.limits.get(tag).map_or(tag.as_str(), |limit| limit.tag.as_str()).into();
            v1::Movement { action_tag, delta: *delta, ..blank }
        }
        Effect::Tally { tally: Tally::Balance(id), delta, .. } => {
            v1::Movement { currency_id: id.to_string(), delta: *delta, ..blank }
        }
        Effect::Item(change) => v1::Movement {
            definition_id: change.item.definition.to_string(),
            item_id: items::id(change.item.id),
            cause: items::cause(change.cause),
            related_item_id: change.related.map(items::id).unwrap_or_default(),
            delta: change.delta,
            ..blank
        },
        Effect::Tally { .. } | Effect::Erased => return None,
    };
    (movement.delta != 0 || change.item().is_some()).then_some(movement)
}

pub fn sequences(entries: &[Arc<Entry>]) -> Vec<v1::AccountSequence> {
    entries
        .iter()
        .map(|it| v1::AccountSequence { account_id: it.account.as_str().into(), sequence: it.position.sequence })
        .collect()
}

/// Some or all of the entries of one request.
pub fn transaction(entries: &[Arc<Entry>], catalog: &Catalog) -> v1::Transaction {
    let Some(first) = entries.first() else { return v1::Transaction::default() };
    let unshown = first.others.iter().filter(|other| entries.iter().all(|entry| entry.account != **other));
    v1::Transaction {
        request_id: first.request_id.to_string(),
        time_unix_millis: first.time_millis,
        caller: first.caller.to_string(),
        reason: first.reason.clone(),
        results: results(entries, catalog, true),
        sequences: sequences(entries),
        other_account_ids: unshown.map(ToString::to_string).collect(),
        voided: first.fingerprint.is_none(),
    }
}
