//! Where each kind of state goes on the wire: in a result, a frame, an export and a movement.
//!
//! Each function takes the [`View`] apart with no `..`, so that a new list cannot be left out unnoticed.
#![deny(unused_variables)]

use super::common::{balance, cooldown, item_id, owner, usage};
use super::cutter::{Frame, FrameCutter};
use super::items::{Presenter, cause, removed_item};
use crate::grpc::proto::v1;
use crate::rules::journal::Change;
use crate::rules::kinds::Effect;
use crate::rules::kinds::tallies::Tally;
use crate::rules::view::{Context, View};

/// How many items, limits or transactions one message of an export holds.
pub const EXPORT_CHUNK: usize = 100;

/// The lists of an operation's result.
pub fn result(presenter: Presenter, view: &View) -> v1::OperationResult {
    let View { usages, items, removed_items, sold_items, balances, cooldowns, capacities, claim } = view;
    v1::OperationResult {
        usages: usages.iter().map(usage).collect(),
        items: items.iter().map(|item| presenter.item(item)).collect(),
        removed_items: removed_items.iter().map(removed_item).collect(),
        sold_items: sold_items.iter().map(|item| presenter.item(item)).collect(),
        balances: balances.iter().map(balance).collect(),
        cooldowns: cooldowns.iter().map(cooldown).collect(),
        containers: capacities.iter().map(|capacity| presenter.container(capacity)).collect(),
        claim: claim.unwrap_or(0),
        ..Default::default()
    }
}

pub fn fill_frames(presenter: Presenter, view: &View, cutter: &mut FrameCutter) {
    let View { usages, items, removed_items, sold_items: _, balances, cooldowns, capacities, claim: _ } = view;
    cutter.add(usages.iter().map(usage), |frame| &mut frame.usages);
    cutter.add(removed_items.iter().map(removed_item), |frame| &mut frame.removed_items);
    cutter.add(items.iter().map(|item| presenter.item(item)), |frame| &mut frame.items);
    cutter.add(balances.iter().map(balance), |frame| &mut frame.balances);
    cutter.add(cooldowns.iter().map(cooldown), |frame| &mut frame.cooldowns);
    cutter.add(capacities.iter().map(|capacity| presenter.container(capacity)), |frame| &mut frame.containers);
}

/// The messages that carry an account's state, each with the fields of `blank` too. There is at least one.
pub fn export(presenter: Presenter, view: &View, blank: &v1::ExportAccountResponse) -> Vec<v1::ExportAccountResponse> {
    let View { usages, items, removed_items: _, sold_items, balances, cooldowns, capacities, claim: _ } = view;
    let mut messages = vec![v1::ExportAccountResponse {
        balances: balances.iter().map(balance).collect(),
        cooldowns: cooldowns.iter().map(cooldown).collect(),
        containers: capacities.iter().map(|capacity| presenter.container(capacity)).collect(),
        ..blank.clone()
    }];
    for some in usages.chunks(EXPORT_CHUNK) {
        messages.push(v1::ExportAccountResponse { usages: some.iter().map(usage).collect(), ..blank.clone() });
    }
    for some in Vec::from_iter(items.iter().chain(sold_items)).chunks(EXPORT_CHUNK) {
        let items = some.iter().map(|item| presenter.item(item)).collect();
        messages.push(v1::ExportAccountResponse { items, ..blank.clone() });
    }
    messages
}

/// What history shows as gained or lost in a change, if anything.
pub fn movement(change: &Change, context: &Context) -> Option<v1::Movement> {
    let blank = v1::Movement { owner: owner(&context.owner(&change.holder)), ..Default::default() };
    match &change.effect {
        Effect::Usage(it) => {
            let action_tag = context.catalog.limits.get(&it.tag).map_or(it.tag.as_str(), |limit| limit.tag.as_str());
            (it.delta != 0).then(|| v1::Movement { action_tag: action_tag.into(), delta: it.delta, ..blank })
        }
        Effect::Tally(it) => {
            let Tally::Balance(id) = &it.tally else { return None };
            (it.delta != 0).then(|| v1::Movement { currency_id: id.to_string(), delta: it.delta, ..blank })
        }
        Effect::Item(it) => Some(v1::Movement {
            definition_id: it.item.definition.to_string(),
            item_id: item_id(it.item.id),
            cause: cause(it.cause).into(),
            related_item_id: it.related.map(item_id).unwrap_or_default(),
            delta: it.delta,
            ..blank
        }),
        Effect::Erased => None,
    }
}

impl From<Frame> for v1::WatchUsageResponse {
    fn from(frame: Frame) -> Self {
        Self {
            cursor: frame.cursor,
            sequence: frame.sequence,
            snapshot: frame.snapshot,
            more: frame.more,
            cause: frame.cause,
            request_id: frame.request_id,
            operations: frame.operations,
            server_time_unix_millis: frame.server_time_unix_millis,
            usages: frame.usages,
        }
    }
}

impl From<Frame> for v1::WatchInventoryResponse {
    fn from(frame: Frame) -> Self {
        Self {
            cursor: frame.cursor,
            sequence: frame.sequence,
            snapshot: frame.snapshot,
            more: frame.more,
            cause: frame.cause,
            request_id: frame.request_id,
            operations: frame.operations,
            server_time_unix_millis: frame.server_time_unix_millis,
            items: frame.items,
            removed_items: frame.removed_items,
            balances: frame.balances,
            cooldowns: frame.cooldowns,
            containers: frame.containers,
        }
    }
}
