//! Journal entries as the results of operations.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::common::{item_id, optional_id, owner, quantities, small, uses};
use super::items::{Audience, Presenter, enhance_outcome};
use super::refusals::{refusal, unreturned};
use super::room::Room;
use super::{mail, view};
use crate::rules::catalog::Catalog;
use crate::rules::journal::{Change, Entry, Side, Step};
use crate::rules::loot::Opened;
use crate::rules::request::Purpose;
use crate::rules::view::{Context, View};
use crate::rules::{Owner, rewards};
use crate::v1;

pub const ASK_FOR_THE_REST: &str = "call GetTransaction with this request_id, and follow its next_page_token";

/// One account's part in one operation.
struct AccountStep<'a> {
    context: Context<'a>,
    step: &'a Step,
}

/// The steps of all of the entries, by operation. The actor's comes first.
fn account_steps<'a>(entries: &'a [Arc<Entry>], catalog: &'a Catalog) -> Vec<AccountStep<'a>> {
    let mut account_steps = Vec::new();
    for entry in entries {
        for step in &entry.steps {
            let context = Context { account: &entry.account, catalog, time_millis: entry.time_millis };
            account_steps.push(AccountStep { context, step });
        }
    }
    account_steps.sort_by_key(|it| (it.step.index, it.step.side));
    account_steps
}

fn by_operation<'a>(account_steps: &'a [AccountStep<'a>]) -> impl Iterator<Item = &'a [AccountStep<'a>]> {
    account_steps.chunk_by(|a, b| a.step.index == b.step.index)
}

/// One result for each operation in the entries of one request, under the catalog of its time.
/// Every result is there, and their lists hold what `room` admits.
pub fn results(entries: &[Arc<Entry>], presenter: Presenter, room: &mut Room) -> Vec<v1::OperationResult> {
    let account_steps = account_steps(entries, presenter.catalog);
    // A result is large, and most requests have one operation.
    let (mut results, mut views) = (Vec::with_capacity(1), Vec::with_capacity(1));
    for account_steps in by_operation(&account_steps) {
        let mut view = View::default();
        for AccountStep { context, step } in account_steps {
            view.add_changes(&Vec::from_iter(&step.changes), context);
        }
        let result = without_lists(&account_steps[0]);
        room.reserve(&result);
        results.push(result);
        views.push(view);
    }
    for ((result, view), account_steps) in results.iter_mut().zip(&views).zip(by_operation(&account_steps)) {
        view::fill_numbers(presenter, view, result, room);
        room.fill(&mut result.unreturned, &account_steps[0].step.note.unreturned, unreturned);
        room.fill(&mut result.refusals, &account_steps[0].step.note.refusals, refusal);
        if let (Some(shown), Some(shortfall)) = (&mut result.shortfall, &account_steps[0].step.note.shortfall) {
            room.fill(&mut shown.quantities, &quantities(&shortfall.goods), Clone::clone);
            room.fill(&mut shown.uses, &uses(&shortfall.uses), Clone::clone);
        }
        if let Some(loot) = &mut result.loot {
            let gained = rewards::gained_in(account_steps[0].step, presenter.catalog);
            room.fill(&mut loot.gained, &quantities(&gained.goods), Clone::clone);
            room.fill(&mut loot.gained_uses, &uses(&gained.uses), Clone::clone);
        }
    }
    for (result, view) in results.iter_mut().zip(&views) {
        view::fill_stacks(presenter, view, result, room);
    }
    results
}

/// The same, with every list empty.
pub fn brief_results(entries: &[Arc<Entry>], catalog: &Catalog) -> Vec<v1::OperationResult> {
    by_operation(&account_steps(entries, catalog)).map(|account_steps| without_lists(&account_steps[0])).collect()
}

fn without_lists(AccountStep { context, step }: &AccountStep) -> v1::OperationResult {
    v1::OperationResult {
        operation_index: small(step.index),
        operation: step.operation.as_str().into(),
        player: owner(&Owner::new(context.account, &step.holder())).filter(|_| step.side == Side::Actor),
        skipped: step.note.skipped,
        ungranted_count: step.note.ungranted,
        first_item_id: step.note.first_item.map(item_id).unwrap_or_default(),
        enhance_outcome: step.note.enhanced.map_or(0, enhance_outcome),
        offer_id: optional_id(&step.note.offer),
        enhance_chance_ppm: small(step.note.enhance_chance_ppm),
        shortfall: step.note.shortfall.as_ref().map(|_| v1::Shortfall::default()),
        loot: step.note.opened.as_ref().map(|Opened { table, times }| v1::Loot {
            loot_id: table.to_string(),
            times: *times,
            catalog_version: context.catalog.version,
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn results_with_movements(entries: &[Arc<Entry>], catalog: &Catalog, room: &mut Room) -> Vec<v1::OperationResult> {
    let mut results = results(entries, Presenter { catalog, audience: Audience::STUDIO }, room);
    for (result, account_steps) in results.iter_mut().zip(by_operation(&account_steps(entries, catalog))) {
        for AccountStep { context, step } in account_steps {
            let movements = Vec::from_iter(step.changes.iter().flat_map(|change| view::movements(change, context)));
            room.fill(&mut result.movements, &movements, Clone::clone);
            let letters = step.changes.iter().filter_map(Change::mail);
            let movements = Vec::from_iter(letters.flat_map(|change| mail::movements(change, context)));
            room.fill(&mut result.mail_movements, &movements, Clone::clone);
        }
    }
    results
}

pub fn sequences<'e>(entries: impl Iterator<Item = &'e Arc<Entry>>) -> Vec<v1::AccountSequence> {
    entries
        .filter(|it| !it.account.is_of_staff())
        .map(|it| v1::AccountSequence { account_id: it.account.as_str().into(), sequence: it.position.sequence })
        .collect()
}

/// Some or all of the entries of one request. `advice` says how to get what `room` leaves out.
pub fn transaction(entries: &[Arc<Entry>], catalog: &Catalog, room: &mut Room, advice: &str) -> v1::Transaction {
    let Some(first) = entries.first() else { return v1::Transaction::default() };
    let mut unshown = BTreeSet::from_iter(entries.iter().flat_map(|entry| &entry.others).map(|link| &link.account));
    for entry in entries {
        unshown.remove(&entry.account);
    }
    let outline = v1::Transaction {
        request_id: first.request_id.to_string(),
        time_unix_millis: first.time_millis,
        caller: first.caller.to_string(),
        reason: first.reason.clone(),
        sequences: sequences(entries.iter()),
        other_account_ids: unshown.into_iter().filter(|it| !it.is_of_staff()).map(ToString::to_string).collect(),
        voided: first.purpose == Purpose::Void,
        ..Default::default()
    };
    room.reserve(&outline);
    let results = results_with_movements(entries, catalog, room);
    v1::Transaction { results, omitted: room.omitted(advice), ..outline }
}
