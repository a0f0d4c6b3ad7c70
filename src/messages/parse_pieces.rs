//! Checks the pieces that a caller gives an item.

use std::collections::BTreeMap;

use super::parse::{self, Parsed, once};
use super::piece_kinds::as_meant;
use crate::rules::pieces::custom::{Fields, Piece, Value};
use crate::rules::pieces::enhance::Enhancement;
use crate::rules::pieces::given::{GivenDurability, GivenGem, GivenPieces, GivenStat, within_gem};
use crate::rules::pieces::sockets::MAX_SOCKETS;
use crate::rules::{Decimal, Mistake, Name, quoted};
use crate::v1;

/// A field `pieces`.
pub fn given(pieces: &v1::Pieces) -> Parsed<GivenPieces> {
    given_fields(&as_meant(pieces)).map_err(|mistake| mistake.within("pieces"))
}

#[deny(unused_variables, reason = "a piece that is not read would be dropped without a word")]
fn given_fields(pieces: &v1::Pieces) -> Parsed<GivenPieces> {
    let v1::Pieces {
        durability,
        equipment,
        enhance,
        cooldown: _,
        expiring,
        sold_to_vendor,
        custom,
        binding,
        sockets,
        piece_kinds: _,
    } = pieces;
    if sold_to_vendor.is_some() {
        return Err(Mistake::invalid("sold_to_vendor", "cannot be given: a new item has no buyback terms"));
    }
    Ok(GivenPieces {
        durability: durability.as_ref().map(given_durability).transpose()?,
        rolls: equipment.as_ref().map(rolls).transpose()?,
        enhance: enhance.as_ref().map(enhancement).transpose()?,
        deadline_millis: expiring.as_ref().map(deadline_millis).transpose()?,
        bound_to: binding.as_ref().map(|it| parse::player_in("binding.bound_to", it.bound_to.as_ref())).transpose()?,
        custom: custom_pieces(custom)?,
        gems: sockets.as_ref().map(gems).transpose()?.unwrap_or_default(),
        allows_undeclared_fields: false,
    })
}

fn gems(piece: &v1::SocketsPiece) -> Parsed<BTreeMap<i32, GivenGem>> {
    let mut gems = BTreeMap::new();
    for v1::Gem { socket, definition_id, pieces, .. } in &piece.gems {
        let field = "sockets.gems.socket";
        let socket =
            parse::up_to(field, *socket, MAX_SOCKETS.into())?.ok_or_else(|| Mistake::invalid(field, "is required"))?;
        let pieces = pieces.as_ref().map(as_meant);
        if pieces.as_ref().is_some_and(|pieces| pieces.sockets.is_some()) {
            return Err(within_gem(Mistake::invalid("sockets", "cannot be given: a gem has no sockets of its own")));
        }
        let definition = Name::parse("sockets.gems.definition_id", definition_id)?;
        let pieces = pieces.as_deref().map(given_fields).transpose().map_err(within_gem)?.unwrap_or_default();
        if gems.insert(socket, GivenGem { definition, pieces }).is_some() {
            return Err(Mistake::invalid("sockets", format!("fills socket {socket} twice")));
        }
    }
    Ok(gems)
}

fn given_durability(piece: &v1::DurabilityPiece) -> Parsed<GivenDurability> {
    Ok(GivenDurability {
        current: parse::from_zero_to("durability.current", piece.current, i64::MAX)?,
        max: parse::up_to("durability.max", piece.max, i64::MAX)?,
    })
}

fn rolls(piece: &v1::EquipmentPiece) -> Parsed<BTreeMap<Name, GivenStat>> {
    let mut rolls = BTreeMap::new();
    for v1::Stat { stat_id, value, decimals } in &piece.rolled_stats {
        let stat = GivenStat { value: *value, decimals: Some(*decimals).filter(|decimals| *decimals != 0) };
        once("equipment.rolled_stats", &mut rolls, stat_id, stat)?;
    }
    Ok(rolls)
}

fn enhancement(piece: &v1::EnhancePiece) -> Parsed<Enhancement> {
    let level = parse::from_zero_to("enhance.level", piece.level, i32::MAX.into())?;
    let failures = parse::from_zero_to("enhance.failures", piece.failures, u32::MAX.into())?;
    Ok(Enhancement { level: level.unsigned_abs() as usize, failures: failures as u32 })
}

fn deadline_millis(piece: &v1::ExpiringPiece) -> Parsed<i64> {
    let field = "expiring.expires_unix_millis";
    parse::instant(field, piece.expires_unix_millis)?.ok_or_else(|| Mistake::invalid(field, "is required"))
}

fn custom_pieces(pieces: &[v1::CustomPiece]) -> Parsed<BTreeMap<Name, Piece>> {
    let mut parsed = BTreeMap::new();
    for v1::CustomPiece { piece_id, fields, expires_unix_millis } in pieces {
        let fields = custom_fields(fields).map_err(|mistake| mistake.within("custom"))?;
        let deadline_millis = parse::instant("custom.expires_unix_millis", *expires_unix_millis)?;
        once("custom", &mut parsed, piece_id, Piece { fields, deadline_millis })?;
    }
    Ok(parsed)
}

pub fn custom_fields(fields: &[v1::CustomField]) -> Parsed<Fields> {
    use v1::custom_field::Value as Wire;
    let mut parsed = Fields::new();
    for field in fields {
        let value =
            match field.value.as_ref().ok_or_else(|| Mistake::invalid("fields", "holds a field with no value"))? {
                Wire::Integer(integer) => Value::Integer(*integer),
                Wire::Text(text) => Value::Text(text.clone()),
                Wire::Flag(flag) => Value::Flag(*flag),
                Wire::Decimal(text) => decimal(text)?,
                Wire::List(list) => Value::List(list.values.iter().map(list_entry).collect::<Parsed<_>>()?),
            };
        once("fields", &mut parsed, &field.name, value)?;
    }
    Ok(parsed)
}

fn list_entry(entry: &v1::CustomValue) -> Parsed<Value> {
    use v1::custom_value::Value as Wire;
    Ok(match entry.value.as_ref().ok_or_else(|| Mistake::invalid("fields", "holds a list entry with no value"))? {
        Wire::Integer(integer) => Value::Integer(*integer),
        Wire::Text(text) => Value::Text(text.clone()),
        Wire::Flag(flag) => Value::Flag(*flag),
        Wire::Decimal(text) => decimal(text)?,
    })
}

fn decimal(text: &str) -> Parsed<Value> {
    let wrong =
        |expected| Mistake::invalid("fields", format!("holds the decimal {}, which is not {expected}", quoted(text)));
    text.parse::<Decimal>().map(Value::Decimal).map_err(wrong)
}
