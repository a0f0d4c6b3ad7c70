//! Checks single fields from the wire, where empty and zero mean "not given".

use std::collections::BTreeMap;

use super::proto::v1;
use crate::rules::currency::Bundle;
use crate::rules::items::{self, Destination, MAX_SLOTS, Target, WhenFull};
use crate::rules::pieces::custom::{Fields, Value};
use crate::rules::{AccountId, Amount, CharacterId, ItemId, LATEST_MILLIS, Mistake, Name, Player, Tag};

pub type Parsed<T> = Result<T, Mistake>;

/// `parse`'s result, unless the text is empty.
pub fn optional<T>(field: &str, text: &str, parse: fn(&str, &str) -> Parsed<T>) -> Parsed<Option<T>> {
    (!text.is_empty()).then(|| parse(field, text)).transpose()
}

pub fn player_in(field: &str, player: Option<&v1::Player>) -> Parsed<Player> {
    let player = player.ok_or_else(|| Mistake::invalid(field, "is required"))?;
    let parse = || {
        Ok(Player {
            account: AccountId::parse("account_id", &player.account_id)?,
            character: optional("character_id", &player.character_id, CharacterId::parse)?,
        })
    };
    parse().map_err(|mistake| within(field, mistake))
}

pub fn player(player: &Option<v1::Player>) -> Parsed<Player> {
    player_in("player", player.as_ref())
}

/// Names the message that a bad field was in.
pub fn within(parent: &str, mistake: Mistake) -> Mistake {
    match mistake {
        Mistake::Invalid { field, problem } => Mistake::Invalid { field: format!("{parent}.{field}"), problem },
        other => other,
    }
}

pub fn tag(text: &str) -> Parsed<Tag> {
    Tag::parse("action_tag", text)
}

pub fn class(text: &str) -> Parsed<Option<Name>> {
    optional("character_class", text, Name::parse)
}

pub fn count(value: i64) -> Parsed<Amount> {
    Amount::parse("count", value)
}

/// A number from 1 to `max`, or nothing for 0.
pub fn up_to<T: Copy + Into<i64>>(field: &str, value: T, max: i64) -> Parsed<Option<T>> {
    match value.into() {
        0 => Ok(None),
        number if (1..=max).contains(&number) => Ok(Some(value)),
        number @ ..0 => Err(Mistake::invalid(field, format!("must not be negative, and is {number}"))),
        number => Err(Mistake::invalid(field, format!("is {number}; the limit is {max}"))),
    }
}

pub fn instant(field: &str, unix_millis: i64) -> Parsed<Option<i64>> {
    up_to(field, unix_millis, LATEST_MILLIS)
}

pub fn slot(slot: i32) -> Parsed<Option<i32>> {
    up_to("slot", slot, MAX_SLOTS.into())
}

pub fn target_in(field: &str, id: &str, expected_version: i64) -> Parsed<Target> {
    Ok(Target {
        id: ItemId::parse(field, id)?,
        expected_version: up_to("expected_version", expected_version, i64::MAX)?,
    })
}

/// The item of a request whose fields have the usual names.
pub fn target(item_id: &str, expected_version: i64) -> Parsed<Target> {
    target_in("item_id", item_id, expected_version)
}

/// The other side of a transfer. Its claim is taken out of the request, since a retry may change it.
pub fn recipient(player: &mut Option<v1::Player>) -> Parsed<Player> {
    take_claim(player);
    player_in("recipient", player.as_ref())
}

pub fn take_claim(player: &mut Option<v1::Player>) -> i64 {
    player.as_mut().map_or(0, |player| std::mem::take(&mut player.claim))
}

pub fn container(id: &str) -> Parsed<Name> {
    Ok(optional("container_id", id, Name::parse)?.unwrap_or_else(items::bag))
}

pub fn destination(id: &str, number: i32) -> Parsed<Destination> {
    Ok(Destination { container: container(id)?, slot: slot(number)? })
}

pub fn when_full(value: i32) -> Parsed<WhenFull> {
    match v1::WhenFull::try_from(value)
        .map_err(|_| Mistake::invalid("when_full", format!("has the unknown value {value}")))?
    {
        v1::WhenFull::Unspecified | v1::WhenFull::Refuse => Ok(WhenFull::Refuse),
        v1::WhenFull::Partial => Ok(WhenFull::Partial),
        v1::WhenFull::Overflow => Ok(WhenFull::Overflow),
    }
}

pub fn bundle(field: &str, quantities: &[v1::Quantity]) -> Parsed<Bundle> {
    let mut bundle = Bundle::default();
    for quantity in quantities {
        let (into, id) = match (quantity.currency_id.as_str(), quantity.definition_id.as_str()) {
            (id, "") => (&mut bundle.currencies, id),
            ("", id) => (&mut bundle.items, id),
            _ => return Err(Mistake::invalid(field, "names a currency and an item in one entry")),
        };
        once(field, into, id, Amount::parse(field, quantity.amount)?.get())?;
    }
    Ok(bundle)
}

pub fn custom_fields(fields: &[v1::CustomField]) -> Parsed<Fields> {
    use v1::custom_field::Value as Wire;
    let mut parsed = Fields::new();
    for field in fields {
        let value =
            match field.value.clone().ok_or_else(|| Mistake::invalid("fields", "holds a field with no value"))? {
                Wire::Integer(integer) => Value::Integer(integer),
                Wire::Text(text) => Value::Text(text),
                Wire::Flag(flag) => Value::Flag(flag),
            };
        once("fields", &mut parsed, &field.name, value)?;
    }
    Ok(parsed)
}

fn once<T>(field: &str, into: &mut BTreeMap<Name, T>, id: &str, value: T) -> Parsed<()> {
    match into.insert(Name::parse(field, id)?, value) {
        Some(_) => Err(Mistake::invalid(field, format!("names {id} twice"))),
        None => Ok(()),
    }
}
