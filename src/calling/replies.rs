//! Reading replies in the same way in the command line and the console.

use crate::v1::{self, ItemCause};

/// By how much a movement of `result` changes what its owner has. What a vendor holds for buyback is not theirs.
pub fn change_of_holding(result: &v1::OperationResult, movement: &v1::Movement) -> i64 {
    match movement.cause() {
        ItemCause::Sold => movement.delta.min(0),
        ItemCause::BuybackLapsed => 0,
        ItemCause::BoughtBack if movement.delta < 0 => 0,
        // Its own delta is 0 if the stack has kept its owner.
        ItemCause::BoughtBack => result.items.first().map_or(0, |item| item.count),
        _ => movement.delta,
    }
}

pub fn as_publish_reply(reply: v1::RollbackCatalogResponse) -> v1::PublishCatalogResponse {
    let v1::RollbackCatalogResponse { accepted, version, errors, changes, replayed } = reply;
    v1::PublishCatalogResponse { accepted, version, errors, changes, replayed, ..Default::default() }
}
