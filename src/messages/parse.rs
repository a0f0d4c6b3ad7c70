//! Checks single fields from the wire, where empty and zero mean "not given".

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::rules::costs::Payment;
use crate::rules::currency::Bundle;
use crate::rules::groups::Group;
use crate::rules::items::{self, Destination, ItemRef, Label, MAX_PAYING_CONTAINERS, MAX_SLOTS, Target, WhenFull};
use crate::rules::limits::AtCap;
use crate::rules::pieces::Qualities;
use crate::rules::request::MAX_OPERATIONS;
use crate::rules::{AccountId, Amount, CharacterId, ItemId, LATEST_MILLIS, Mistake, Name, Player, Tag};
use crate::v1;

const MAX_ATTRIBUTES: usize = 256;
const MAX_TAGS: usize = 16;
const MAX_NAMED_ITEMS: usize = 100;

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

pub fn from_zero_to<T: Copy + Default + Into<i64>>(field: &str, value: T, max: i64) -> Parsed<T> {
    Ok(up_to(field, value, max)?.unwrap_or_default())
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

/// For a reward, which is given whole or not at all.
pub fn when_full_of_reward(value: i32) -> Parsed<WhenFull> {
    match when_full(value)? {
        WhenFull::Partial => Err(Mistake::invalid("when_full", "cannot be partial, since a reward is given whole")),
        whole => Ok(whole),
    }
}

pub fn bundle(field: &str, quantities: &[v1::Quantity]) -> Parsed<Bundle> {
    let mut bundle = Bundle::default();
    for quantity in quantities {
        let (into, id) = match (quantity.currency_id.as_str(), quantity.definition_id.as_str()) {
            ("", "") => {
                return Err(Mistake::invalid(field, "has an entry with neither a currency_id nor a definition_id"));
            }
            (id, "") => (&mut bundle.currencies, id),
            ("", id) => (&mut bundle.items, id),
            _ => return Err(Mistake::invalid(field, "names a currency and an item in one entry")),
        };
        once(field, into, id, Amount::parse(field, quantity.amount)?.get())?;
    }
    Ok(bundle)
}

pub fn uses(field: &str, all: &[v1::Uses]) -> Parsed<BTreeMap<Tag, i64>> {
    let (mut parsed, mut keys) = (BTreeMap::new(), BTreeSet::new());
    for v1::Uses { action_tag, amount } in all {
        let tag = Tag::parse(field, action_tag)?;
        if !keys.insert(tag.key()) {
            return Err(Mistake::invalid(field, format!("names {action_tag} twice")));
        }
        parsed.insert(tag, Amount::parse(field, *amount)?.get());
    }
    Ok(parsed)
}

pub fn at_cap(up_to_cap: bool) -> AtCap {
    if up_to_cap { AtCap::Stop } else { AtCap::Refuse }
}

pub fn payment(payment: &Option<v1::Payment>) -> Parsed<Payment> {
    let Some(v1::Payment { item_ids, container_ids }) = payment else { return Ok(Payment::default()) };
    let parse = || Ok(Payment { items: targets(item_ids)?, containers: containers(container_ids)? });
    parse().map_err(|mistake: Mistake| mistake.within("payment"))
}

pub fn targets(item_ids: &[String]) -> Parsed<Vec<Target>> {
    distinct("item_ids", item_ids, MAX_NAMED_ITEMS, |field, id| target_in(field, id, 0))
}

pub fn containers(container_ids: &[String]) -> Parsed<Vec<Name>> {
    distinct("container_ids", container_ids, MAX_PAYING_CONTAINERS, Name::parse)
}

/// A list of ids that differ.
pub fn distinct<T>(field: &str, ids: &[String], max: usize, parse: fn(&str, &str) -> Parsed<T>) -> Parsed<Vec<T>> {
    at_most(field, ids.len(), max)?;
    let parsed = ids.iter().map(|id| parse(field, id)).collect::<Parsed<_>>()?;
    match ids.iter().duplicates().next() {
        Some(id) => Err(Mistake::invalid(field, format!("names {id} twice"))),
        None => Ok(parsed),
    }
}

pub fn groups(groups: &[v1::OptionalGroup]) -> Parsed<Vec<Group>> {
    at_most("optional_groups", groups.len(), MAX_OPERATIONS)?;
    let mut parsed = Vec::new();
    for v1::OptionalGroup { first_index, count } in groups {
        let first = from_zero_to("optional_groups.first_index", *first_index, MAX_OPERATIONS as i64)? as usize;
        let count = Amount::parse("optional_groups.count", (*count).into())?.get() as usize;
        parsed.push(first..first + count);
    }
    Ok(parsed)
}

pub fn once<T>(field: &str, into: &mut BTreeMap<Name, T>, id: &str, value: T) -> Parsed<()> {
    match into.insert(Name::parse(field, id)?, value) {
        Some(_) => Err(Mistake::invalid(field, format!("names {id} twice"))),
        None => Ok(()),
    }
}
