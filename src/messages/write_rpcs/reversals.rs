//! Writes that undo part of an earlier request.

use std::collections::BTreeSet;

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::rules::request::MAX_OPERATIONS;
use crate::rules::reversals::{IfGoodsAreGone, LostItem};
use crate::rules::verb::Verb;
use crate::rules::{ItemId, Mistake, RequestId};
use crate::v1;

pub fn refund(request: &v1::RefundRequest) -> Parsed<Verb> {
    Ok(Verb::Refund {
        request: RequestId::parse("original_request_id", &request.original_request_id)?,
        indexes: operation_indexes(&request.operation_indexes)?,
        include_costs: request.include_costs,
    })
}

impl From<Written> for v1::RefundResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { usages, items, removed_items, balances, unreturned, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            usages,
            items,
            removed_items,
            balances,
            unreturned,
        }
    }
}

pub fn reverse_purchase(request: &v1::ReversePurchaseRequest) -> Parsed<Verb> {
    parse::at_most("operation_indexes", request.operation_indexes.len(), MAX_OPERATIONS)?;
    Ok(Verb::ReversePurchase {
        request: RequestId::parse("original_request_id", &request.original_request_id)?,
        indexes: operation_indexes(&request.operation_indexes)?,
        if_gone: if request.take_what_is_left { IfGoodsAreGone::TakeWhatIsLeft } else { IfGoodsAreGone::Refuse },
    })
}

impl From<Written> for v1::ReversePurchaseResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { usages, items, removed_items, balances, unreturned, shortfall, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            usages,
            items,
            removed_items,
            balances,
            unreturned,
            shortfall,
        }
    }
}

pub fn restore_character(request: &v1::RestoreCharacterRequest) -> Parsed<Verb> {
    Ok(Verb::RestoreCharacter { request: RequestId::parse("original_request_id", &request.original_request_id)? })
}

impl From<Written> for v1::RestoreCharacterResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { usages, items, balances, mail, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, usages, items, balances, mail }
    }
}

pub fn restore_item(request: &v1::RestoreItemRequest) -> Parsed<Verb> {
    Ok(Verb::RestoreItem(LostItem {
        request: RequestId::parse("original_request_id", &request.original_request_id)?,
        id: ItemId::parse("item_id", &request.item_id)?,
        container: parse::container(&request.container_id)?,
        expires_millis: parse::instant("expires_unix_millis", request.expires_unix_millis)?,
        as_grant: request.as_grant,
    }))
}

impl From<Written> for v1::RestoreItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

/// Sorted, each once.
fn operation_indexes(given: &[i32]) -> Parsed<Vec<usize>> {
    let mut indexes = BTreeSet::new();
    for index in given {
        let Some(index) = usize::try_from(*index).ok().filter(|index| *index < MAX_OPERATIONS) else {
            return Err(Mistake::invalid(
                "operation_indexes",
                format!("must be from 0 to {}, not {index}", MAX_OPERATIONS - 1),
            ));
        };
        indexes.insert(index);
    }
    Ok(Vec::from_iter(indexes))
}
