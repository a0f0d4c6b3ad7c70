//! Where each kind of state goes on the wire: in a result, a frame, an export and a movement.
//!
//! Each function takes the [`View`] apart with no `..`, so that a new list cannot be left out unnoticed.
#![deny(unused_variables)]

use super::common::{balance, cooldown, item_id, owner, pity, usage};
use super::items::{Presenter, cause, removed_item};
use super::mail::removed_letter;
use super::room::Room;
use crate::rules::journal::Change;
use crate::rules::kinds::Effect;
use crate::rules::kinds::tallies::{Tally, TallyChange};
use crate::rules::view::{Context, View};
use crate::v1;

/// Every watch's frames are cut down from this.
pub type Frame = v1::WatchPlayersResponse;

/// All of an operation's result but its stacks and letters, which go in last because they are what may not fit.
pub fn fill_numbers(presenter: Presenter, view: &View, result: &mut v1::OperationResult, room: &mut Room) {
    let View {
        usages,
        items: _,
        removed_items: _,
        sold_items: _,
        balances,
        cooldowns,
        capacities,
        pity: counters,
        claim,
        mail: _,
        removed_mail,
        sent_mail: _,
        is_frozen: _,
    } = view;
    result.claim = claim.unwrap_or(0);
    room.fill(&mut result.usages, usages, usage);
    room.fill(&mut result.balances, balances, balance);
    room.fill(&mut result.pity, counters, pity);
    room.fill(&mut result.cooldowns, cooldowns, cooldown);
    room.fill(&mut result.containers, capacities, |capacity| presenter.container(capacity));
    room.fill(&mut result.removed_mail, removed_mail, removed_letter);
}

pub fn fill_stacks(presenter: Presenter, view: &View, result: &mut v1::OperationResult, room: &mut Room) {
    room.fill(&mut result.removed_items, &view.removed_items, removed_item);
    room.fill(&mut result.items, &view.items, |item| presenter.item(item));
    room.fill(&mut result.sold_items, &view.sold_items, |item| presenter.item(item));
    room.fill(&mut result.mail, &view.mail, |held| presenter.held_letter(held));
    room.fill(&mut result.sent_mail, &view.sent_mail, |held| presenter.held_letter(held));
}

pub fn fill_frame(presenter: Presenter, view: &View, frame: &mut Frame, room: &mut Room) {
    let View {
        usages,
        items,
        removed_items,
        sold_items: _,
        balances,
        cooldowns,
        capacities,
        pity: counters,
        claim: _,
        mail,
        removed_mail,
        sent_mail: _,
        is_frozen: _,
    } = view;
    room.fill(&mut frame.usages, usages, usage);
    room.fill(&mut frame.removed_items, removed_items, removed_item);
    room.fill(&mut frame.items, items, |item| presenter.item(item));
    room.fill(&mut frame.balances, balances, balance);
    room.fill(&mut frame.pity, counters, pity);
    room.fill(&mut frame.cooldowns, cooldowns, cooldown);
    room.fill(&mut frame.containers, capacities, |capacity| presenter.container(capacity));
    room.fill(&mut frame.removed_mail, removed_mail, removed_letter);
    room.fill(&mut frame.mail, mail, |held| presenter.held_letter(held));
}

pub fn fill_export(presenter: Presenter, view: &View, message: &mut v1::ExportAccountResponse, room: &mut Room) {
    let View {
        usages,
        items,
        removed_items: _,
        sold_items,
        balances,
        cooldowns,
        capacities,
        pity: counters,
        claim: _,
        mail,
        removed_mail: _,
        sent_mail,
        is_frozen,
    } = view;
    message.frozen = *is_frozen;
    room.fill(&mut message.balances, balances, balance);
    room.fill(&mut message.pity, counters, pity);
    room.fill(&mut message.cooldowns, cooldowns, cooldown);
    room.fill(&mut message.containers, capacities, |capacity| presenter.container(capacity));
    room.fill(&mut message.usages, usages, usage);
    room.fill(&mut message.items, items, |item| presenter.item(item));
    room.fill(&mut message.items, sold_items, |item| presenter.item(item));
    room.fill(&mut message.mail, mail, |held| presenter.held_letter(held));
    room.fill(&mut message.mail, sent_mail, |held| presenter.held_letter(held));
}

/// What history shows as gained or lost in a change.
pub fn movements(change: &Change, context: &Context) -> Vec<v1::Movement> {
    let blank = v1::Movement { owner: owner(&context.owner(&change.holder)), ..Default::default() };
    match &change.effect {
        Effect::Usage(it) if it.delta != 0 => {
            vec![v1::Movement { action_tag: context.catalog.spelling(&it.tag).into(), delta: it.delta, ..blank }]
        }
        Effect::Tally(TallyChange { tally: Tally::Balance(id), delta, .. }) if *delta != 0 => {
            vec![v1::Movement { currency_id: id.to_string(), delta: *delta, ..blank }]
        }
        Effect::Item(change) => Vec::from_iter(change.movements().map(|it| v1::Movement {
            definition_id: it.definition.to_string(),
            item_id: item_id(it.item),
            cause: cause(change.cause).into(),
            related_item_id: it.related.map(item_id).unwrap_or_default(),
            delta: it.delta,
            ..blank.clone()
        })),
        Effect::Usage(_) | Effect::Tally(_) | Effect::Mail(_) | Effect::Erased => Vec::new(),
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
            pity: frame.pity,
            mail: frame.mail,
            removed_mail: frame.removed_mail,
            catalog_version: frame.catalog_version,
        }
    }
}
