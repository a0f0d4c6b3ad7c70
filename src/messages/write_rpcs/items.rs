//! Writes that any item takes, whatever its pieces.

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::messages::parse_pieces;
use crate::rules::Name;
use crate::rules::items::{Label, Stacking};
use crate::rules::pieces::given::GivenPieces;
use crate::rules::verb::Verb;
use crate::v1;

pub fn create_item(request: &v1::CreateItemRequest) -> Parsed<Verb> {
    let pieces = request.pieces.as_ref().map(parse_pieces::given).transpose()?;
    Ok(Verb::Create {
        definition: Name::parse("definition_id", &request.definition_id)?,
        count: parse::count(request.count)?,
        container: parse::container(&request.container_id)?,
        when_full: parse::when_full(request.when_full)?,
        expires_millis: parse::instant("expires_unix_millis", request.expires_unix_millis)?,
        pieces: pieces.filter(|pieces| *pieces != GivenPieces::default()).map(Box::new),
        label: parse::optional("label", &request.label, Label::parse)?,
    })
}

impl From<Written> for v1::CreateItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, ungranted_count, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items, ungranted_count }
    }
}

pub fn destroy_item(request: &v1::DestroyItemRequest) -> Parsed<Verb> {
    Ok(Verb::Destroy {
        target: parse::target(&request.item_id, request.expected_version)?,
        count: parse::count(request.count)?,
    })
}

impl From<Written> for v1::DestroyItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn take_items(request: &v1::TakeItemsRequest) -> Parsed<Verb> {
    Ok(Verb::Take {
        definition: Name::parse("definition_id", &request.definition_id)?,
        count: parse::count(request.count)?,
        container: parse::container(&request.container_id)?,
    })
}

impl From<Written> for v1::TakeItemsResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn move_item(request: &v1::MoveItemRequest) -> Parsed<Verb> {
    Ok(Verb::Move {
        target: parse::target(&request.item_id, request.expected_version)?,
        to: parse::destination(&request.container_id, request.slot)?,
    })
}

impl From<Written> for v1::MoveItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn swap_items(request: &v1::SwapItemsRequest) -> Parsed<Verb> {
    Ok(Verb::Swap {
        target: parse::target(&request.item_id, request.expected_version)?,
        other: parse::target_in("other_item_id", &request.other_item_id, request.other_expected_version)?,
    })
}

impl From<Written> for v1::SwapItemsResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items }
    }
}

pub fn transfer_item(request: &mut v1::TransferItemRequest) -> Parsed<Verb> {
    Ok(Verb::Transfer {
        target: parse::target(&request.item_id, request.expected_version)?,
        count: parse::count(request.count)?,
        recipient: parse::recipient(&mut request.recipient)?,
        container: parse::container(&request.container_id)?,
        stacking: if request.top_up { Stacking::TopUp } else { Stacking::Apart },
    })
}

impl From<Written> for v1::TransferItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn resize_container(request: &v1::ResizeContainerRequest) -> Parsed<Verb> {
    Ok(Verb::Resize { container: parse::container(&request.container_id)?, capacity: request.capacity.into() })
}

impl From<Written> for v1::ResizeContainerResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { containers, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, containers, removed_items }
    }
}

pub fn split_stack(request: &v1::SplitStackRequest) -> Parsed<Verb> {
    Ok(Verb::Split {
        target: parse::target(&request.item_id, request.expected_version)?,
        count: parse::count(request.count)?,
        slot: parse::slot(request.slot)?,
    })
}

impl From<Written> for v1::SplitStackResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn merge_stacks(request: &v1::MergeStacksRequest) -> Parsed<Verb> {
    Ok(Verb::Merge {
        target: parse::target(&request.item_id, request.expected_version)?,
        into: parse::target_in("into_item_id", &request.into_item_id, request.into_expected_version)?,
        count: (request.count != 0).then(|| parse::count(request.count)).transpose()?,
    })
}

impl From<Written> for v1::MergeStacksResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}
