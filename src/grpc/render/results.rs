//! Journal entries as the results of operations.

use std::sync::Arc;

use super::common::{owner, small};
use super::items::{Audience, Presenter, enhance_outcome};
use super::view;
use crate::grpc::proto::v1;
use crate::rules::Owner;
use crate::rules::catalog::Catalog;
use crate::rules::journal::{Entry, Side, Step};
use crate::rules::request::Purpose;
use crate::rules::view::{Context, View};

/// One account's part in one operation.
struct Share<'a> {
    context: Context<'a>,
    step: &'a Step,
}

/// Makes the result of each operation, in order, from its steps in all of the entries. The actor's step comes first.
fn for_each_operation(
    entries: &[Arc<Entry>],
    catalog: &Catalog,
    result: fn(&[Share]) -> Option<v1::OperationResult>,
) -> Vec<v1::OperationResult> {
    let mut shares = Vec::new();
    for entry in entries {
        for step in &entry.steps {
            let context = Context { account: &entry.account, catalog, time_millis: entry.time_millis };
            shares.push(Share { context, step });
        }
    }
    shares.sort_by_key(|share| (share.step.index, share.step.side));
    // A result is large, and most requests have one operation.
    let mut results = Vec::with_capacity(1);
    results.extend(shares.chunk_by(|a, b| a.step.index == b.step.index).filter_map(result));
    results
}

/// One result for each operation in the entries of one request, under the catalog of its time.
pub fn results(entries: &[Arc<Entry>], catalog: &Catalog) -> Vec<v1::OperationResult> {
    for_each_operation(entries, catalog, result)
}

fn result(shares: &[Share]) -> Option<v1::OperationResult> {
    let mut view = View::default();
    for Share { context, step } in shares {
        view.add_changes(&Vec::from_iter(&step.changes), context);
    }
    let Share { context, step } = shares.first()?;
    Some(v1::OperationResult {
        operation_index: small(step.index),
        operation: step.operation.as_str().into(),
        player: owner(&Owner::new(context.account, &step.holder())).filter(|_| step.side == Side::Actor),
        ungranted_count: step.note.ungranted,
        enhance_outcome: step.note.enhanced.map_or(0, enhance_outcome),
        offer_id: step.note.offer.as_ref().map(ToString::to_string).unwrap_or_default(),
        ..view::result(Presenter { catalog: context.catalog, audience: Audience::Studio }, &view)
    })
}

fn result_with_movements(shares: &[Share]) -> Option<v1::OperationResult> {
    let mut result = result(shares)?;
    for Share { context, step } in shares {
        result.movements.extend(step.changes.iter().filter_map(|change| view::movement(change, context)));
    }
    Some(result)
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
    let unshown = first
        .others
        .iter()
        .map(|link| &link.account)
        .filter(|other| entries.iter().all(|entry| entry.account != **other));
    v1::Transaction {
        request_id: first.request_id.to_string(),
        time_unix_millis: first.time_millis,
        caller: first.caller.to_string(),
        reason: first.reason.clone(),
        results: for_each_operation(entries, catalog, result_with_movements),
        sequences: sequences(entries),
        other_account_ids: unshown.map(ToString::to_string).collect(),
        voided: first.purpose == Purpose::Void,
    }
}
