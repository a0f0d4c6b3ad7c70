//! The stored form of a journal entry's body: protobuf, with messages of its own so that neither
//! the rules' types nor the API can change it. A tag or a code here is never reused or renumbered.

use std::fmt::Display;

use prost::{Message, Oneof};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::{Error, Result, tallies};
use crate::rules::catalog::CatalogId;
use crate::rules::items::Item;
use crate::rules::journal::{Cause, Change, Effect, Entry, ItemChange, Note, Position, Step};
use crate::rules::limits::{Override, Usage};
use crate::rules::pieces::enhance::{Failure, Outcome};
use crate::rules::{AccountId, CharacterId, ItemId, Name, Player, RequestId, TagKey};

/// A cause's code is its place here.
const CAUSES: [Cause; 18] = [
    Cause::Updated,
    Cause::Created,
    Cause::Split,
    Cause::Merged,
    Cause::Moved,
    Cause::Transferred,
    Cause::Sold,
    Cause::BoughtBack,
    Cause::Used,
    Cause::Taken,
    Cause::Spent,
    Cause::Destroyed,
    Cause::Expired,
    Cause::Shattered,
    Cause::BuybackLapsed,
    Cause::Restored,
    Cause::Refunded,
    Cause::CharacterDeleted,
];
const OUTCOMES: [Option<Outcome>; 5] = [
    None,
    Some(Outcome::Succeeded),
    Some(Outcome::Failed(Failure::Stay)),
    Some(Outcome::Failed(Failure::Drop)),
    Some(Outcome::Failed(Failure::Destroy)),
];

#[derive(Message)]
struct Body {
    #[prost(bytes, tag = 1)]
    fingerprint: Vec<u8>,
    #[prost(sfixed64, tag = 2)]
    catalog: i64,
    #[prost(string, tag = 3)]
    caller: String,
    #[prost(string, tag = 4)]
    reason: String,
    #[prost(string, repeated, tag = 5)]
    others: Vec<String>,
    #[prost(message, repeated, tag = 6)]
    steps: Vec<StoredStep>,
}

#[derive(Message)]
struct StoredStep {
    #[prost(uint64, tag = 1)]
    index: u64,
    #[prost(string, tag = 2)]
    operation: String,
    #[prost(string, tag = 3)]
    character: String,
    #[prost(bool, tag = 4)]
    received: bool,
    #[prost(message, repeated, tag = 5)]
    changes: Vec<StoredChange>,
    #[prost(string, optional, tag = 6)]
    offer: Option<String>,
    #[prost(bool, tag = 7)]
    refundable: bool,
    #[prost(int64, tag = 8)]
    ungranted: i64,
    #[prost(uint64, tag = 9)]
    enhanced: u64,
}

#[derive(Message)]
struct StoredChange {
    #[prost(string, tag = 1)]
    character: String,
    #[prost(sint64, tag = 2)]
    delta: i64,
    #[prost(oneof = "StoredEffect", tags = "3, 4, 5, 6")]
    effect: Option<StoredEffect>,
}

#[derive(Oneof)]
enum StoredEffect {
    #[prost(message, tag = 3)]
    Usage(StoredUsage),
    #[prost(message, tag = 4)]
    Tally(StoredTally),
    #[prost(message, tag = 5)]
    Item(StoredItem),
    #[prost(bool, tag = 6)]
    Erased(bool),
}

#[derive(Message)]
struct StoredUsage {
    #[prost(string, tag = 1)]
    tag: String,
    #[prost(int64, tag = 2)]
    used: i64,
    #[prost(int64, tag = 3)]
    reset_key: i64,
    #[prost(int64, tag = 4)]
    window_end_millis: i64,
    #[prost(int64, tag = 5)]
    last_used_millis: i64,
    #[prost(int64, tag = 6)]
    epoch: i64,
    #[prost(int64, tag = 7)]
    count_id: i64,
    #[prost(int64, optional, tag = 8)]
    override_max_uses: Option<i64>,
    #[prost(int64, tag = 9)]
    override_until_millis: i64,
}

#[derive(Message)]
struct StoredTally {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(int64, tag = 3)]
    value: i64,
}

#[derive(Message)]
struct StoredItem {
    #[prost(bytes, tag = 1)]
    id: Vec<u8>,
    #[prost(string, tag = 2)]
    definition: String,
    #[prost(int64, tag = 3)]
    count: i64,
    #[prost(int64, tag = 4)]
    version: i64,
    #[prost(string, tag = 5)]
    container: String,
    #[prost(int32, tag = 6)]
    slot: i32,
    /// The same JSON as in the item's row.
    #[prost(string, tag = 7)]
    pieces: String,
    #[prost(bool, tag = 8)]
    removed: bool,
    #[prost(uint64, tag = 9)]
    cause: u64,
    #[prost(bytes, tag = 10)]
    related: Vec<u8>,
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Failed(error.to_string()))
}

pub fn from_json<T: DeserializeOwned>(json: &str, what: &dyn Display) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Failed(format!("{what} cannot be read: {error}")))
}

fn code<T: PartialEq + std::fmt::Debug>(table: &[T], value: &T) -> Result<u64> {
    let found = (0..).zip(table).find(|(_, known)| *known == value);
    found.map(|(code, _)| code).ok_or_else(|| Error::Failed(format!("{value:?} has no stored code")))
}

/// A code that only a newer build knows reads as the table's first, neutral, value.
fn value<T: Copy>(table: &[T], code: u64) -> T {
    *usize::try_from(code).ok().and_then(|code| table.get(code)).unwrap_or(&table[0])
}

pub fn encode(entry: &Entry) -> Result<Vec<u8>> {
    let step = |step: &Step| -> Result<_> {
        Ok(StoredStep {
            index: step.index as u64,
            operation: step.operation.as_str().into(),
            character: step.character.as_str().into(),
            received: step.received,
            changes: step.changes.iter().map(encode_change).collect::<Result<_>>()?,
            offer: step.note.offer.as_ref().map(Name::to_string),
            refundable: step.note.refundable,
            ungranted: step.note.ungranted,
            enhanced: code(&OUTCOMES, &step.note.enhanced)?,
        })
    };
    let body = Body {
        fingerprint: entry.fingerprint.map(Vec::from).unwrap_or_default(),
        catalog: entry.catalog.0,
        caller: entry.caller.as_str().into(),
        reason: entry.reason.clone(),
        others: entry.others.iter().map(AccountId::to_string).collect(),
        steps: entry.steps.iter().map(step).collect::<Result<_>>()?,
    };
    Ok(body.encode_to_vec())
}

fn encode_change(change: &Change) -> Result<StoredChange> {
    let (delta, effect) = match &change.effect {
        Effect::Usage { tag, usage, delta } => {
            let Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, exception } = *usage;
            let (override_max_uses, override_until_millis) =
                exception.map_or((None, 0), |it| (Some(it.max_uses), it.until_millis));
            let tag = tag.as_str().into();
            let usage = StoredUsage {
                tag,
                used,
                reset_key,
                window_end_millis,
                last_used_millis,
                epoch,
                count_id,
                override_max_uses,
                override_until_millis,
            };
            (*delta, StoredEffect::Usage(usage))
        }
        Effect::Tally { tally, value, delta } => {
            let (kind, name) = tallies::columns(tally);
            (*delta, StoredEffect::Tally(StoredTally { kind: kind.into(), name: name.into(), value: *value }))
        }
        Effect::Item(change) => {
            let item = StoredItem {
                id: change.item.id.0.into(),
                definition: change.item.definition.as_str().into(),
                count: change.item.count,
                version: change.item.version,
                container: change.item.container.as_str().into(),
                slot: change.item.slot,
                pieces: to_json(&change.item.pieces)?,
                removed: change.removed,
                cause: code(&CAUSES, &change.cause)?,
                related: change.related.map(|id| id.0.into()).unwrap_or_default(),
            };
            (change.delta, StoredEffect::Item(item))
        }
        Effect::Erased => (0, StoredEffect::Erased(true)),
    };
    Ok(StoredChange { character: change.character.as_str().into(), delta, effect: Some(effect) })
}

pub fn decode(
    account: AccountId,
    position: Position,
    request_id: RequestId,
    time_millis: i64,
    body: &[u8],
) -> Result<Entry> {
    let unreadable = |error: &dyn Display| {
        Error::Failed(format!("entry {} of account {:?} cannot be read: {error}", position.sequence, account.as_str()))
    };
    let body = Body::decode(body).map_err(|error| unreadable(&error))?;
    let step = |step: StoredStep| -> Result<_> {
        let changes = step.changes.into_iter().filter_map(|change| decode_change(&account, change).transpose());
        Ok(Step {
            index: usize::try_from(step.index).map_err(|error| unreadable(&error))?,
            operation: Name::trusted(&step.operation),
            character: CharacterId::trusted(&step.character),
            received: step.received,
            note: Note {
                offer: step.offer.as_deref().map(Name::trusted),
                refundable: step.refundable,
                ungranted: step.ungranted,
                enhanced: value(&OUTCOMES, step.enhanced),
            },
            changes: changes.collect::<Result<_>>().map_err(|error| unreadable(&error))?,
        })
    };
    Ok(Entry {
        steps: body.steps.into_iter().map(step).collect::<Result<_>>()?,
        fingerprint: body.fingerprint.try_into().ok(),
        catalog: CatalogId(body.catalog),
        caller: Name::trusted(&body.caller),
        reason: body.reason,
        others: body.others.iter().map(|id| AccountId::trusted(id)).collect(),
        account,
        position,
        request_id,
        time_millis,
    })
}

/// `None` for a kind of change that only a newer build knows.
fn decode_change(account: &AccountId, change: StoredChange) -> Result<Option<Change>> {
    let (character, delta) = (CharacterId::trusted(&change.character), change.delta);
    let effect = match change.effect {
        Some(StoredEffect::Usage(stored)) => {
            let StoredUsage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, .. } = stored;
            let exception = stored
                .override_max_uses
                .map(|max_uses| Override { max_uses, until_millis: stored.override_until_millis });
            let usage = Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, exception };
            Some(Effect::Usage { tag: TagKey::trusted(&stored.tag), usage, delta })
        }
        Some(StoredEffect::Tally(StoredTally { kind, name, value })) => {
            tallies::from_columns(&kind, &name).map(|tally| Effect::Tally { tally, value, delta })
        }
        Some(StoredEffect::Item(stored)) => {
            let item = Item {
                id: ItemId(Uuid::from_slice(&stored.id).map_err(|error| Error::Failed(error.to_string()))?),
                definition: Name::trusted(&stored.definition),
                count: stored.count,
                version: stored.version,
                owner: Player::new(account, &character),
                container: Name::trusted(&stored.container),
                slot: stored.slot,
                pieces: from_json(&stored.pieces, &"an item")?,
            };
            let (cause, related) = (value(&CAUSES, stored.cause), Uuid::from_slice(&stored.related).ok().map(ItemId));
            Some(Effect::Item(Box::new(ItemChange { item, removed: stored.removed, delta, cause, related })))
        }
        Some(StoredEffect::Erased(_)) => Some(Effect::Erased),
        None => None,
    };
    Ok(effect.map(|effect| Change { character, effect }))
}
