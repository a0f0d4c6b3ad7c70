//! The tables of players' state: a file to a [`Kind`], with its queries and the stored form of its changes.

mod items;
mod mail;
mod tallies;
mod usages;

use prost::Message;

use super::error::Result;
use super::table::Table;
use crate::rules::journal::Change;
use crate::rules::kinds::{Effect, Kind};
use crate::rules::{AccountId, Holder, Owner};

fn table(kind: Kind) -> &'static dyn Table {
    match kind {
        Kind::Usages => &usages::Usages,
        Kind::Tallies => &tallies::Tallies,
        Kind::Items => &items::Items,
        Kind::Mail => &mail::Mail,
    }
}

pub fn all_tables() -> impl Iterator<Item = &'static dyn Table> {
    Kind::all().map(table)
}

/// The tables in a statement that has work for none beyond `last`.
///
/// Those before `last` are in it even if it has no work for them. So each kind adds only a few texts
/// of the load and of the write. A text for every mix of kinds would soon overflow the 100 that a
/// connection keeps prepared.
pub fn tables_up_to(last: Option<Kind>) -> impl Iterator<Item = &'static dyn Table> {
    Kind::all().filter(move |kind| Some(*kind) <= last).map(table)
}

/// A change within a journal entry's body. One of the fields after `delta` is set. A tag is never reused.
#[derive(Message)]
pub struct StoredChange {
    #[prost(string, tag = 1)]
    character: String,
    #[prost(sint64, tag = 2)]
    delta: i64,
    #[prost(message, tag = 3)]
    usage: Option<usages::StoredUsage>,
    #[prost(message, tag = 4)]
    tally: Option<tallies::StoredTally>,
    #[prost(message, tag = 5)]
    item: Option<items::StoredItem>,
    #[prost(bool, tag = 6)]
    erased: bool,
    #[prost(message, tag = 7)]
    letter: Option<mail::StoredLetter>,
}

pub fn encode_change(change: &Change) -> Result<StoredChange> {
    let blank = StoredChange { character: change.holder.character_id().into(), ..StoredChange::default() };
    Ok(match &change.effect {
        Effect::Usage(it) => StoredChange { delta: it.delta, usage: Some(usages::encode(it)?), ..blank },
        Effect::Tally(it) => StoredChange { delta: it.delta, tally: Some(tallies::encode(it)), ..blank },
        Effect::Item(it) => StoredChange { delta: it.delta, item: Some(items::encode(it)?), ..blank },
        Effect::Mail(it) => StoredChange { delta: it.delta, letter: Some(mail::encode(it)?), ..blank },
        Effect::Erased => StoredChange { erased: true, ..blank },
    })
}

/// `None` for a change that only a newer build knows.
#[deny(unused_variables, reason = "a field that is not read would lose its changes")]
pub fn decode_change(account: &AccountId, stored: StoredChange) -> Result<Option<Change>> {
    let StoredChange { character, delta, usage, tally, item, erased, letter } = stored;
    let holder = Holder::from_character_id(&character);
    let effect = if let Some(usage) = usage {
        Some(Effect::Usage(usages::decode(usage, delta)?))
    } else if let Some(tally) = tally {
        tallies::decode(tally, delta).map(Effect::Tally)
    } else if let Some(item) = item {
        Some(Effect::Item(Box::new(items::decode(item, Owner::new(account, &holder), delta)?)))
    } else if let Some(letter) = letter {
        Some(Effect::Mail(Box::new(mail::decode(letter, delta)?)))
    } else {
        erased.then_some(Effect::Erased)
    };
    Ok(effect.map(|effect| Change { holder, effect }))
}
