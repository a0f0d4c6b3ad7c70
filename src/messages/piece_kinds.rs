//! Which pieces a message has, for stubs that cannot tell an unset message from one of zeros.
#![deny(unused_variables, reason = "a piece that is not listed would be hidden from them")]

use std::borrow::Cow;

use crate::v1::{self, PieceKind};

/// Fills in `piece_kinds`.
pub fn list_in_pieces(pieces: &mut v1::Pieces) {
    let v1::Pieces {
        durability,
        equipment,
        enhance,
        cooldown,
        expiring,
        sold_to_vendor,
        custom: _,
        binding,
        sockets,
        piece_kinds,
    } = pieces;
    *piece_kinds = those_present(&[
        if_set(durability, PieceKind::Durability),
        if_set(equipment, PieceKind::Equipment),
        if_set(enhance, PieceKind::Enhance),
        if_set(expiring, PieceKind::Expiring),
        if_set(binding, PieceKind::Binding),
        if_set(sockets, PieceKind::Sockets),
        if_set(cooldown, PieceKind::Cooldown),
        if_set(sold_to_vendor, PieceKind::SoldToVendor),
    ]);
}

/// Fills in `piece_kinds`.
pub fn list_in_definition(definition: &mut v1::Definition) {
    let v1::Definition {
        definition_id: _,
        name: _,
        retired: _,
        tags: _,
        required_attributes: _,
        fees: _,
        custom: _,
        stackable,
        durability,
        equipment,
        enhance,
        usable,
        expiring,
        class_restriction,
        binding,
        sockets,
        gem,
        piece_kinds,
    } = definition;
    *piece_kinds = those_present(&[
        if_set(durability, PieceKind::Durability),
        if_set(equipment, PieceKind::Equipment),
        if_set(enhance, PieceKind::Enhance),
        if_set(expiring, PieceKind::Expiring),
        if_set(binding, PieceKind::Binding),
        if_set(sockets, PieceKind::Sockets),
        if_set(stackable, PieceKind::Stackable),
        if_set(usable, PieceKind::Usable),
        if_set(class_restriction, PieceKind::ClassRestriction),
        if_set(gem, PieceKind::Gem),
    ]);
}

fn if_set<P>(piece: &Option<P>, kind: PieceKind) -> Option<PieceKind> {
    piece.is_some().then_some(kind)
}

fn those_present(kinds: &[Option<PieceKind>]) -> Vec<i32> {
    kinds.iter().flatten().map(|kind| i32::from(*kind)).collect()
}

/// The pieces that a caller meant to give.
pub fn as_meant(pieces: &v1::Pieces) -> Cow<'_, v1::Pieces> {
    // Nobody gives buyback terms of zeros, but for stubs that set every message.
    let has_fillers = pieces.sold_to_vendor == Some(v1::SoldToVendorPiece::default());
    if has_fillers { Cow::Owned(without_fillers(pieces)) } else { Cow::Borrowed(pieces) }
}

/// Keeps those that are listed, or are not all zeros.
fn without_fillers(pieces: &v1::Pieces) -> v1::Pieces {
    let v1::Pieces {
        durability,
        equipment,
        enhance,
        cooldown: _,
        expiring,
        sold_to_vendor: _,
        custom,
        binding,
        sockets,
        piece_kinds,
    } = pieces.clone();
    let is_listed = |kind| piece_kinds.contains(&i32::from(kind));
    let is_somebody = |player: &v1::Player| *player != v1::Player::default();
    v1::Pieces {
        durability: durability.filter(|it| is_listed(PieceKind::Durability) || *it != Default::default()),
        equipment: equipment.filter(|it| is_listed(PieceKind::Equipment) || *it != Default::default()),
        enhance: enhance.filter(|it| is_listed(PieceKind::Enhance) || *it != Default::default()),
        expiring: expiring.filter(|it| is_listed(PieceKind::Expiring) || *it != Default::default()),
        binding: binding.filter(|it| is_listed(PieceKind::Binding) || it.bound_to.as_ref().is_some_and(is_somebody)),
        sockets: sockets.filter(|it| !it.gems.is_empty()),
        custom,
        ..Default::default()
    }
}
