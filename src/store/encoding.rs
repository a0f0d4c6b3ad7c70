//! The stored form of a journal entry's body: protobuf, with messages of its own so that neither
//! the rules' types nor the API can change it. A tag or a code here is never reused or renumbered.
//! The stored form of each kind of change is beside its table.

use std::fmt::Display;

use prost::Message;
use uuid::Uuid;

use super::codes::{case_of, code_of};
use super::error::{Error, Result};
use super::json;
use super::refusals::{self, StoredRefusal};
use super::tables::{StoredChange, decode_change, encode_change};
use crate::rules::ThingKind;
use crate::rules::catalog::CatalogId;
use crate::rules::journal::{Entry, Link, Note, Position, Side, Step, Unreturned};
use crate::rules::loot::Opened;
use crate::rules::pieces::enhance::{Failure, Outcome};
use crate::rules::request::Purpose;
use crate::rules::{AccountId, CharacterId, ItemId, Name, Reason, RequestId, TagKey};

const OUTCOMES: [Option<Outcome>; 6] = [
    None,
    Some(Outcome::Succeeded),
    Some(Outcome::Failed(Failure::Stay)),
    Some(Outcome::Failed(Failure::Drop)),
    Some(Outcome::Failed(Failure::Destroy)),
    Some(Outcome::Protected),
];

const THING_KINDS: [ThingKind; 3] = [ThingKind::Currency, ThingKind::Item, ThingKind::Uses];
const OBSTACLES: [Reason; 3] = [Reason::NotReversible, Reason::AlreadyReversed, Reason::CountEnded];

#[derive(Message)]
struct Body {
    /// Empty if the request id was voided.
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
    /// The request id in each of `others`. Left out where all are this entry's own.
    #[prost(string, repeated, tag = 7)]
    other_request_ids: Vec<String>,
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
    is_counterparty: bool,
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
    #[prost(message, repeated, tag = 10)]
    unreturned: Vec<StoredUnreturned>,
    #[prost(bytes, tag = 11)]
    first_item: Vec<u8>,
    #[prost(bool, tag = 12)]
    skipped: bool,
    #[prost(message, repeated, tag = 13)]
    refusals: Vec<StoredRefusal>,
    #[prost(string, repeated, tag = 14)]
    paid_uses: Vec<String>,
    #[prost(uint32, tag = 15)]
    enhance_chance_ppm: u32,
    #[prost(string, optional, tag = 16)]
    loot_table: Option<String>,
    #[prost(int64, tag = 17)]
    loot_times: i64,
    /// The JSON of a reward.
    #[prost(string, optional, tag = 18)]
    shortfall: Option<String>,
}

#[derive(Message)]
struct StoredUnreturned {
    #[prost(uint64, tag = 1)]
    operation_index: u64,
    #[prost(uint64, tag = 2)]
    what: u64,
    #[prost(string, tag = 3)]
    id: String,
    #[prost(int64, tag = 4)]
    amount: i64,
    #[prost(uint64, tag = 5)]
    reason: u64,
}

pub fn encode(entry: &Entry) -> Result<Vec<u8>> {
    let mut body = Body {
        fingerprint: match entry.purpose {
            Purpose::Write(fingerprint) => fingerprint.into(),
            Purpose::Void => Vec::new(),
        },
        catalog: entry.catalog.0,
        caller: entry.caller.as_str().into(),
        reason: entry.reason.clone(),
        others: entry.others.iter().map(|link| link.account.to_string()).collect(),
        steps: entry.steps.iter().map(encode_step).collect::<Result<_>>()?,
        other_request_ids: Vec::new(),
    };
    if entry.others.iter().any(|link| link.request_id != entry.request_id) {
        body.other_request_ids = entry.others.iter().map(|link| link.request_id.to_string()).collect();
    }
    Ok(body.encode_to_vec())
}

fn encode_step(step: &Step) -> Result<StoredStep> {
    let mut changes = Vec::with_capacity(step.changes.len());
    for change in &step.changes {
        changes.push(encode_change(change)?);
    }
    Ok(StoredStep {
        index: step.index as u64,
        operation: step.operation.as_str().into(),
        character: step.character.as_ref().map_or("", CharacterId::as_str).into(),
        is_counterparty: step.side == Side::Counterparty,
        changes,
        offer: step.note.offer.as_ref().map(Name::to_string),
        refundable: step.note.refundable,
        paid_uses: step.note.paid_uses.iter().map(TagKey::to_string).collect(),
        ungranted: step.note.ungranted,
        first_item: step.note.first_item.map(|id| id.0.into()).unwrap_or_default(),
        enhanced: code_of(&OUTCOMES, &step.note.enhanced)?,
        enhance_chance_ppm: step.note.enhance_chance_ppm,
        loot_table: step.note.opened.as_ref().map(|opened| opened.table.to_string()),
        loot_times: step.note.opened.as_ref().map_or(0, |opened| opened.times),
        unreturned: step.note.unreturned.iter().map(encode_unreturned).collect::<Result<_>>()?,
        shortfall: step.note.shortfall.as_ref().map(json::to_json).transpose()?,
        skipped: step.note.skipped,
        refusals: step.note.refusals.iter().map(refusals::encode).collect::<Result<_>>()?,
    })
}

fn encode_unreturned(unreturned: &Unreturned) -> Result<StoredUnreturned> {
    Ok(StoredUnreturned {
        operation_index: unreturned.operation_index as u64,
        what: code_of(&THING_KINDS, &unreturned.what)?,
        id: unreturned.id.clone(),
        amount: unreturned.amount,
        reason: code_of(&OBSTACLES, &unreturned.reason)?,
    })
}

fn decode_unreturned(stored: StoredUnreturned) -> Unreturned {
    Unreturned {
        operation_index: stored.operation_index as usize,
        what: case_of(&THING_KINDS, stored.what),
        id: stored.id,
        amount: stored.amount,
        reason: case_of(&OBSTACLES, stored.reason),
    }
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
    let mut steps = Vec::with_capacity(body.steps.len());
    for step in body.steps {
        steps.push(decode_step(&account, step).map_err(|error| unreadable(&error))?);
    }
    let mut others = Vec::with_capacity(body.others.len());
    for (place, other) in body.others.iter().enumerate() {
        let other_id = body.other_request_ids.get(place).map_or(request_id.as_str(), String::as_str);
        others.push(Link { account: AccountId::trusted(other), request_id: RequestId::trusted(other_id) });
    }
    Ok(Entry {
        account,
        position,
        request_id,
        purpose: body.fingerprint.try_into().map_or(Purpose::Void, Purpose::Write),
        time_millis,
        catalog: CatalogId(body.catalog),
        caller: Name::trusted(&body.caller),
        reason: body.reason,
        others,
        steps,
    })
}

fn decode_step(account: &AccountId, step: StoredStep) -> Result<Step> {
    let mut changes = Vec::with_capacity(step.changes.len());
    for change in step.changes {
        changes.extend(decode_change(account, change)?);
    }
    let index = usize::try_from(step.index).map_err(|error| Error::Failed(error.to_string()))?;
    Ok(Step {
        index,
        operation: Name::trusted(&step.operation),
        character: (!step.character.is_empty()).then(|| CharacterId::trusted(&step.character)),
        side: if step.is_counterparty { Side::Counterparty } else { Side::Actor },
        note: Note {
            offer: step.offer.as_deref().map(Name::trusted),
            refundable: step.refundable,
            paid_uses: step.paid_uses.iter().map(|tag| TagKey::trusted(tag)).collect(),
            ungranted: step.ungranted,
            first_item: Uuid::from_slice(&step.first_item).ok().map(ItemId),
            enhanced: case_of(&OUTCOMES, step.enhanced),
            enhance_chance_ppm: step.enhance_chance_ppm,
            opened: step.loot_table.map(|table| Opened { table: Name::trusted(&table), times: step.loot_times }),
            unreturned: step.unreturned.into_iter().map(decode_unreturned).collect(),
            shortfall: step.shortfall.map(|it| json::from_json(&it, &"a shortfall")).transpose()?,
            skipped: step.skipped,
            refusals: step.refusals.into_iter().map(|stored| refusals::decode(stored, index)).collect(),
        },
        changes,
    })
}
