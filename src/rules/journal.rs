//! Journal entries: at once the retry record, the source of streams and the support history.
//! Stored state is derived from the same changes, so the two cannot disagree.

use super::catalog::CatalogId;
use super::items::Item;
use super::limits::Usage;
use super::pieces::enhance;
use super::state::Tally;
use super::{AccountId, CharacterId, ItemId, Name, RequestId, TagKey};

/// Names one entry of an account's journal. The default is the place before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Starts at 1 and has no gaps.
    pub sequence: i64,
    /// Random. Tells this entry from another that took its sequence after a restore from backup.
    pub stamp: i32,
}

/// A digest of a request's operations.
pub type Fingerprint = [u8; 16];

/// One account's part of one committed request.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub account: AccountId,
    pub position: Position,
    pub request_id: RequestId,
    /// `None` marks a request id that was voided.
    pub fingerprint: Option<Fingerprint>,
    pub time_millis: i64,
    /// The catalog that the request was decided under, and is shown under.
    pub catalog: CatalogId,
    pub caller: Name,
    pub reason: String,
    /// The other accounts that the request named.
    pub others: Vec<AccountId>,
    pub steps: Vec<Step>,
}

impl Entry {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().flat_map(|step| &step.changes)
    }
}

/// What one operation did to one account.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub index: usize,
    /// The operation's name, as in `Execute`.
    pub operation: Name,
    /// The character that acted, or that received.
    pub character: CharacterId,
    /// Whether this is the receiving side of a transfer between two accounts.
    pub received: bool,
    pub note: Note,
    pub changes: Vec<Change>,
}

/// What an operation has to say beyond its changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    /// The offer that was redeemed.
    pub offer: Option<Name>,
    /// Whether the offer granted nothing, so that its costs may be refunded.
    pub refundable: bool,
    /// How much of a partial grant did not fit.
    pub ungranted: i64,
    pub enhanced: Option<enhance::Outcome>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The owner within the entry's account.
    pub character: CharacterId,
    pub effect: Effect,
}

impl Change {
    pub fn item(&self) -> Option<&ItemChange> {
        match &self.effect {
            Effect::Item(change) => Some(change),
            _ => None,
        }
    }
}

/// A new absolute value, with the difference that led to it.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Usage {
        tag: TagKey,
        usage: Usage,
        delta: i64,
    },
    Tally {
        tally: Tally,
        value: i64,
        delta: i64,
    },
    Item(Box<ItemChange>),
    /// Everything else that the account had, its journal included, is gone.
    Erased,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ItemChange {
    /// The item afterwards or, if it was removed, as it last stood.
    pub item: Item,
    pub removed: bool,
    /// How many units this owner gained or lost in this stack.
    pub delta: i64,
    pub cause: Cause,
    /// The stack that the units came from or went to.
    pub related: Option<ItemId>,
}

/// Why an item changed. `ItemCause` in the protos describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Updated,
    Created,
    Split,
    Merged,
    Moved,
    Transferred,
    Sold,
    BoughtBack,
    Used,
    Taken,
    Spent,
    Destroyed,
    Expired,
    Shattered,
    BuybackLapsed,
    Restored,
    Refunded,
    CharacterDeleted,
}
