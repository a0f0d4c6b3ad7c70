//! An item's pieces, as names and values.

use itertools::Itertools;

use super::{Words, grouped, listed, time, title};
use crate::rules::Decimal;
use crate::v1::{self, custom_field, custom_value};

/// Like "Iron Sword +3".
pub fn name_of(words: &Words, item: &v1::Item) -> String {
    match item.pieces.as_ref().and_then(|pieces| pieces.enhance.as_ref()) {
        Some(enhance) if enhance.level > 0 => format!("{} +{}", words.item(&item.definition_id), enhance.level),
        _ => words.item(&item.definition_id),
    }
}

/// Like "Bag, slot 3".
pub fn place_of(item: &v1::Item) -> String {
    match (item.container_id.as_str(), item.slot) {
        ("", _) => "With a vendor".to_owned(),
        (container, 0) => title(container),
        (container, slot) => format!("{}, slot {}", title(container), grouped(slot.into())),
    }
}

pub fn stat_value(value: i64, decimals: i32) -> String {
    Decimal::new(value, decimals.unsigned_abs()).to_string()
}

fn stats(all: &[v1::Stat]) -> String {
    all.iter().map(|stat| format!("{} {}", title(&stat.stat_id), stat_value(stat.value, stat.decimals))).join(", ")
}

fn holder(player: &v1::Player) -> String {
    if player.character_id.is_empty() {
        format!("the account {}", player.account_id)
    } else {
        player.character_id.clone()
    }
}

pub fn describe(words: &Words, item: &v1::Item) -> Vec<(String, String)> {
    let Some(pieces) = &item.pieces else { return Vec::new() };
    let mut lines = Vec::new();
    let mut add = |name: &str, value: String| lines.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
    if let Some(equipment) = &pieces.equipment {
        add("Stats", stats(&equipment.effective_stats));
        add("Of those, rolled", stats(&equipment.rolled_stats));
    }
    if let Some(v1::DurabilityPiece { current, max }) = pieces.durability {
        let state = if current == 0 { ", broken" } else { "" };
        add("Durability", format!("{} of {}{state}", grouped(current), grouped(max)));
    }
    if let Some(v1::EnhancePiece { level, failures }) = pieces.enhance {
        let failed = if failures > 0 { format!(", with {failures} failed since") } else { String::new() };
        add("Enhancement", format!("+{level}{failed}"));
    }
    let sockets =
        words.definition(&item.definition_id).and_then(|it| it.pieces.sockets.as_ref()).map_or(0, |it| it.kinds.len());
    let gems = pieces.sockets.as_ref().map_or(&[][..], |sockets| &sockets.gems);
    for socket in 1..=gems.last().map_or(0, |last| last.socket).max(sockets as i32) {
        let gem = gems.iter().find(|gem| gem.socket == socket);
        let gem = gem.map(|gem| format!("{} ({})", words.item(&gem.definition_id), stats(&gem.added_stats)));
        add(&format!("Socket {socket}"), gem.unwrap_or_else(|| "Empty".to_owned()));
    }
    if let Some(player) = bound_to(pieces) {
        add("Bound to", holder(player));
    }
    if let Some(cooldown) = &pieces.cooldown {
        add("Usable from", time::instant(cooldown.ready_unix_millis));
    }
    if let Some(expiring) = &pieces.expiring {
        add("Expires", time::instant(expiring.expires_unix_millis));
    }
    if let Some(sold) = &pieces.sold_to_vendor {
        add("Sold", format!("to {} for {}", title(&sold.vendor_id), listed(words.quantities(&sold.price))));
        add("Buyback ends", time::instant(sold.expires_unix_millis));
    }
    for piece in &pieces.custom {
        add(&title(&piece.piece_id), custom_piece(piece));
    }
    lines
}

/// By itself, or through a gem.
pub fn bound_to(pieces: &v1::Pieces) -> Option<&v1::Player> {
    let own = pieces.binding.as_ref().and_then(|binding| binding.bound_to.as_ref());
    own.or_else(|| pieces.sockets.as_ref()?.bound_to.as_ref())
}

fn custom_piece(piece: &v1::CustomPiece) -> String {
    let field =
        |field: &v1::CustomField| Some(format!("{}: {}", title(&field.name), field_value(field.value.as_ref()?)));
    let mut parts = Vec::from_iter(piece.fields.iter().filter_map(field));
    if piece.expires_unix_millis > 0 {
        parts.push(format!("until {}", time::instant(piece.expires_unix_millis)));
    }
    if parts.is_empty() { "Yes".to_owned() } else { parts.join("; ") }
}

fn yes_or_no(flag: bool) -> String {
    if flag { "yes" } else { "no" }.to_owned()
}

fn field_value(value: &custom_field::Value) -> String {
    match value {
        custom_field::Value::Integer(number) => number.to_string(),
        custom_field::Value::Text(text) => format!("“{text}”"),
        custom_field::Value::Flag(flag) => yes_or_no(*flag),
        custom_field::Value::Decimal(number) => number.clone(),
        custom_field::Value::List(list) => {
            listed(list.values.iter().flat_map(|it| &it.value).map(list_value).collect())
        }
    }
}

fn list_value(value: &custom_value::Value) -> String {
    match value {
        custom_value::Value::Integer(number) => number.to_string(),
        custom_value::Value::Text(text) | custom_value::Value::Decimal(text) => text.clone(),
        custom_value::Value::Flag(flag) => yes_or_no(*flag),
    }
}
