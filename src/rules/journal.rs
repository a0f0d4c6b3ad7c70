//! Journal entries: at once the retry record, the source of streams and the support history.
//! Stored state is derived from the same changes, so the two cannot disagree.

use super::ThingKind;
use super::catalog::CatalogId;
use super::kinds::Effect;
use super::kinds::items::ItemChange;
use super::kinds::mail::MailChange;
use super::loot::Opened;
use super::pieces::enhance;
use super::request::Purpose;
use super::rewards::Reward;
use super::{AccountId, CharacterId, Holder, ItemId, Name, Reason, Refusal, RequestId, TagKey};

/// Names one entry of an account's journal. The default is the place before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Starts at 1 and has no gaps.
    pub sequence: i64,
    /// Random. Tells this entry from another that took its sequence after a restore from backup.
    pub stamp: i32,
}

/// One account's part of one committed request.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub account: AccountId,
    pub position: Position,
    pub request_id: RequestId,
    pub purpose: Purpose,
    pub time_millis: i64,
    /// The catalog that the request was decided under, and is shown under.
    pub catalog: CatalogId,
    pub caller: Name,
    pub reason: String,
    /// The request's entries in other accounts. That of a discovered account has only those of the named ones.
    pub others: Vec<Link>,
    pub steps: Vec<Step>,
}

impl Entry {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().flat_map(|step| &step.changes)
    }
}

/// Where another entry of the same request is.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub account: AccountId,
    /// The caller's id in an account that the request named, and a derived one in an account that a rule discovered.
    pub request_id: RequestId,
}

/// What one operation did to one account.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub index: usize,
    /// The operation's name, as in `Execute`.
    pub operation: Name,
    /// The character through whom the account took part.
    pub character: Option<CharacterId>,
    pub side: Side,
    pub note: Note,
    pub changes: Vec<Change>,
}

impl Step {
    pub fn holder(&self) -> Holder {
        Holder::from(self.character.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// The account of the operation's own player.
    Actor,
    /// Any other account, such as the recipient of a transfer.
    Counterparty,
}

/// What an operation has to say beyond its changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    /// The offer that was redeemed.
    pub offer: Option<Name>,
    /// Whether the offer granted nothing, so that its costs may be refunded.
    pub refundable: bool,
    /// The limits whose uses paid for something that the player keeps, and so are never refunded.
    pub paid_uses: Vec<TagKey>,
    /// How much of a partial grant or a gain up to a cap did not fit, or of an import had expired.
    pub ungranted: i64,
    /// The id from which those of an import's items count up.
    pub first_item: Option<ItemId>,
    pub enhanced: Option<enhance::Outcome>,
    /// The chance that an enhancement had.
    pub enhance_chance_ppm: u32,
    /// The loot table that was opened. Nothing of such an operation is ever refunded.
    pub opened: Option<Opened>,
    /// What a refund or a reversal was asked for, and did not give back.
    pub unreturned: Vec<Unreturned>,
    /// What a chargeback found gone.
    pub shortfall: Option<Reward>,
    /// Whether its optional group fell, so that it did nothing.
    pub skipped: bool,
    /// Why, if this operation is to blame.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unreturned {
    /// In the request that was refunded.
    pub operation_index: usize,
    pub what: ThingKind,
    /// Of the currency, the definition or the limit.
    pub id: String,
    pub amount: i64,
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub holder: Holder,
    pub effect: Effect,
}

impl Change {
    pub fn item(&self) -> Option<&ItemChange> {
        match &self.effect {
            Effect::Item(change) => Some(change),
            _ => None,
        }
    }

    pub fn mail(&self) -> Option<&MailChange> {
        match &self.effect {
            Effect::Mail(change) => Some(change),
            _ => None,
        }
    }
}
