//! Checks single fields from the wire, where empty and zero mean "not given".

use std::collections::{BTreeMap, BTreeSet};

use super::proto::v1;
use crate::rules::currency::Bundle;
use crate::rules::items::{self, Destination, ItemRef, Label, MAX_SLOTS, Target, WhenFull};
use crate::rules::pieces::Qualities;
use crate::rules::{AccountId, Amount, CharacterId, ItemId, LATEST_MILLIS, Mistake, Name, Player, Tag};

const MAX_ATTRIBUTES: usize = 256;
const MAX_TAGS: usize = 16;

pub type Parsed<T> = Result<T, Mistake>;

/// `parse`'s result, unless the text is empty.
pub fn optional<T>(field: &str, text: &str, parse: fn(&str, &str) -> Parsed<T>) -> Parsed<Option<T>> {
    (!text.is_empty()).then(|| parse(field, text)).transpose()
}

pub fn player_in(field: &str, player: Option<&v1::Player>) -> Parsed<Player> {
    let player = player.ok_or_else(|| Mistake::invalid(field, "is required"))?;
    let parse = || -> Parsed<Player> {
        Ok(Player {
            account: AccountId::parse("account_id", &player.account_id)?,
            character: character(&player.character_id)?,
        })
    };
    parse().map_err(|mistake| mistake.within(field))
}

pub fn player(player: &Option<v1::Player>) -> Parsed<Player> {
    player_in("player", player.as_ref())
}

pub fn tag(text: &str) -> Parsed<Tag> {
    Tag::parse("action_tag", text)
}

pub fn character(text: &str) -> Parsed<Option<CharacterId>> {
    optional("character_id", text, CharacterId::parse)
}

pub fn qualities(class: &str, attributes: &[v1::Attribute]) -> Parsed<Qualities> {
    at_most("character_attributes", attributes.len(), MAX_ATTRIBUTES)?;
    let mut qualities = Qualities { class: optional("character_class", class, Name::parse)?, ..Qualities::default() };
    for v1::Attribute { name, value } in attributes {
        once("character_attributes", &mut qualities.attributes, name, *value)?;
    }
    Ok(qualities)
}

pub fn item_tags(tags: &[String]) -> Parsed<BTreeSet<Name>> {
    at_most("tags", tags.len(), MAX_TAGS)?;
    tags.iter().map(|tag| Name::parse("tags", tag)).collect()
}

pub fn at_most(field: &str, entries: usize, max: usize) -> Parsed<()> {
    if entries > max {
        return Err(Mistake::invalid(field, format!("has {entries} entries; the limit is {max}")));
    }
    Ok(())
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
    let item = match id.strip_prefix('$') {
        Some(label) => ItemRef::Label(Label::parse(field, label)?),
        None => ItemRef::Id(ItemId::parse(field, id)?),
    };
    Ok(Target { item, expected_version: up_to("expected_version", expected_version, i64::MAX)? })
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

pub fn once<T>(field: &str, into: &mut BTreeMap<Name, T>, id: &str, value: T) -> Parsed<()> {
    match into.insert(Name::parse(field, id)?, value) {
        Some(_) => Err(Mistake::invalid(field, format!("names {id} twice"))),
        None => Ok(()),
    }
}
