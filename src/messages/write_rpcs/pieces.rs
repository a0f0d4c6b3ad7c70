//! Writes to one piece of an item.

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::messages::parse_pieces;
use crate::rules::pieces::durability::Wear;
use crate::rules::pieces::enhance::Aids;
use crate::rules::request::MAX_OPERATIONS;
use crate::rules::verb::Verb;
use crate::rules::{Amount, Mistake, Name};
use crate::v1;

const MAX_BOOSTERS: usize = 16;

pub fn wear_items(request: &v1::WearItemsRequest) -> Parsed<Verb> {
    if !(1..=MAX_OPERATIONS).contains(&request.wear.len()) {
        return Err(Mistake::invalid(
            "wear",
            format!("must hold 1 to {MAX_OPERATIONS} items, not {}", request.wear.len()),
        ));
    }
    let mut wear = Vec::new();
    for one in &request.wear {
        let target = parse::target(&one.item_id, one.expected_version)?;
        wear.push(Wear { target, amount: Amount::parse("wear.amount", one.amount)? });
    }
    Ok(Verb::Wear { wear })
}

impl From<Written> for v1::WearItemsResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items }
    }
}

pub fn repair_item(request: &v1::RepairItemRequest) -> Parsed<Verb> {
    Ok(Verb::Repair {
        target: parse::target(&request.item_id, request.expected_version)?,
        payment: parse::payment(&request.payment)?,
    })
}

impl From<Written> for v1::RepairItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, balances, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items, balances }
    }
}

pub fn equip_item(request: &v1::EquipItemRequest) -> Parsed<Verb> {
    Ok(Verb::Equip {
        target: parse::target(&request.item_id, request.expected_version)?,
        qualities: parse::qualities(&request.character_class, &request.character_attributes)?,
        slot: parse::slot(request.slot)?,
    })
}

impl From<Written> for v1::EquipItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn unequip_item(request: &v1::UnequipItemRequest) -> Parsed<Verb> {
    Ok(Verb::Unequip {
        target: parse::target(&request.item_id, request.expected_version)?,
        to: parse::destination(&request.container_id, request.slot)?,
    })
}

impl From<Written> for v1::UnequipItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn reforge_item(request: &v1::ReforgeItemRequest) -> Parsed<Verb> {
    Ok(Verb::Reforge {
        target: parse::target(&request.item_id, request.expected_version)?,
        payment: parse::payment(&request.payment)?,
    })
}

impl From<Written> for v1::ReforgeItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, balances, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items, balances }
    }
}

pub fn enhance_item(request: &v1::EnhanceItemRequest) -> Parsed<Verb> {
    parse::at_most("boosters", request.boosters.len(), MAX_BOOSTERS)?;
    Ok(Verb::Enhance {
        target: parse::target(&request.item_id, request.expected_version)?,
        aids: Aids { boosters: parse::bundle("boosters", &request.boosters)?, protect: request.protect },
        payment: parse::payment(&request.payment)?,
    })
}

impl From<Written> for v1::EnhanceItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, balances, enhance_outcome, enhance_chance_ppm, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            items,
            removed_items,
            balances,
            enhance_outcome,
            enhance_chance_ppm,
        }
    }
}

pub fn use_item(request: &v1::UseItemRequest) -> Parsed<Verb> {
    Ok(Verb::Use {
        target: parse::target(&request.item_id, request.expected_version)?,
        qualities: parse::qualities(&request.character_class, &request.character_attributes)?,
        when_full: parse::when_full_of_reward(request.when_full)?,
    })
}

impl From<Written> for v1::UseItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, usages, cooldowns, balances, pity, loot, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            items,
            removed_items,
            usages,
            cooldowns,
            balances,
            pity,
            loot,
        }
    }
}

pub fn clear_cooldown(request: &v1::ClearCooldownRequest) -> Parsed<Verb> {
    Ok(Verb::ClearCooldown { group: Name::parse("cooldown_group_id", &request.cooldown_group_id)? })
}

impl From<Written> for v1::ClearCooldownResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { cooldowns, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, cooldowns }
    }
}

pub fn set_item_expiry(request: &v1::SetItemExpiryRequest) -> Parsed<Verb> {
    let target = parse::target(&request.item_id, request.expected_version)?;
    let deadline_millis = parse::instant("expires_unix_millis", request.expires_unix_millis)?;
    if deadline_millis.is_some() == request.never_expires {
        return Err(Mistake::invalid("expires_unix_millis", "or never_expires must be set, and not both"));
    }
    Ok(Verb::SetExpiry { target, deadline_millis })
}

impl From<Written> for v1::SetItemExpiryResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items }
    }
}

pub fn set_piece(request: &v1::SetPieceRequest) -> Parsed<Verb> {
    Ok(Verb::SetPiece {
        target: parse::target(&request.item_id, request.expected_version)?,
        piece: Name::parse("piece_id", &request.piece_id)?,
        fields: parse_pieces::custom_fields(&request.fields)?,
        until_millis: parse::instant("expires_unix_millis", request.expires_unix_millis)?,
    })
}

impl From<Written> for v1::SetPieceResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items }
    }
}

pub fn remove_piece(request: &v1::RemovePieceRequest) -> Parsed<Verb> {
    Ok(Verb::RemovePiece {
        target: parse::target(&request.item_id, request.expected_version)?,
        piece: Name::parse("piece_id", &request.piece_id)?,
    })
}

impl From<Written> for v1::RemovePieceResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items }
    }
}
