//! What callers can ask for: a request is a list of operations.

use std::collections::BTreeMap;

use super::currency::Bundle;
use super::items::{Destination, Target, WhenFull};
use super::journal::Fingerprint;
use super::pieces::custom::Value;
use super::{AccountId, Amount, ItemId, Mistake, Name, Player, RequestId, Tag};

pub const MAX_OPERATIONS: usize = 500;
const MAX_ACCOUNTS: usize = 100;
/// Each is a change in the journal that holds the whole item, from a few bytes of request.
const MAX_WORN: usize = 2000;
const MAX_REASON_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    /// `None` asks to void the id rather than to use it.
    pub fingerprint: Option<Fingerprint>,
    pub caller: Name,
    pub reason: String,
    pub operations: Vec<Operation>,
    /// Every account named, sorted, each once.
    pub accounts: Vec<AccountId>,
}

pub fn check_count(operations: usize) -> Result<(), Mistake> {
    if !(1..=MAX_OPERATIONS).contains(&operations) {
        return Err(Mistake::invalid(
            "operations",
            format!("must hold 1 to {MAX_OPERATIONS} operations, not {operations}"),
        ));
    }
    Ok(())
}

pub fn check_reason(reason: &str) -> Result<(), Mistake> {
    if reason.len() > MAX_REASON_BYTES || reason.contains(char::is_control) {
        return Err(Mistake::invalid(
            "reason",
            format!("must be at most {MAX_REASON_BYTES} bytes, with no control characters"),
        ));
    }
    Ok(())
}

impl Request {
    pub fn new(
        id: RequestId,
        fingerprint: Option<Fingerprint>,
        caller: Name,
        reason: String,
        operations: Vec<Operation>,
    ) -> Result<Self, Mistake> {
        check_count(operations.len())?;
        check_reason(&reason)?;
        let worn = |operation: &Operation| if let Verb::Wear { wear } = &operation.verb { wear.len() } else { 0 };
        if operations.iter().map(worn).sum::<usize>() > MAX_WORN {
            return Err(Mistake::invalid(
                "operations",
                format!("wear more than {MAX_WORN} items, the limit for one request"),
            ));
        }
        let named = operations.iter().flat_map(|operation| [Some(&operation.player), operation.verb.recipient()]);
        let mut accounts: Vec<_> = named.flatten().map(|player| player.account.clone()).collect();
        accounts.sort_unstable();
        accounts.dedup();
        if accounts.len() > MAX_ACCOUNTS {
            let problem = format!("name {} accounts; the limit is {MAX_ACCOUNTS}", accounts.len());
            return Err(Mistake::invalid("operations", problem));
        }
        Ok(Self { id, fingerprint, caller, reason, operations, accounts })
    }
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// How journal entries, and so streams and history, call this operation.
    pub name: &'static str,
    pub player: Player,
    /// The number that `ClaimCharacter` gave the caller, or 0 to go unchecked.
    pub claim: i64,
    pub verb: Verb,
}

/// The protos describe each verb, under the RPC of about the same name.
#[derive(Clone, Debug)]
pub enum Verb {
    Consume {
        tag: Tag,
        amount: Amount,
    },
    ResetUsage {
        tag: Tag,
    },
    OverrideLimit {
        tag: Tag,
        max_uses: Option<i64>,
        until_millis: Option<i64>,
    },
    AdjustBalance {
        currency: Name,
        delta: i64,
    },
    TransferCurrency {
        currency: Name,
        amount: Amount,
        recipient: Player,
    },
    Create {
        definition: Name,
        count: Amount,
        container: Name,
        when_full: WhenFull,
        expires_millis: Option<i64>,
    },
    Destroy {
        target: Target,
        count: Amount,
    },
    Take {
        definition: Name,
        count: Amount,
        container: Name,
    },
    Move {
        target: Target,
        to: Destination,
    },
    Swap {
        target: Target,
        other: Target,
    },
    Resize {
        container: Name,
        capacity: i64,
    },
    Transfer {
        target: Target,
        count: Amount,
        recipient: Player,
        container: Name,
    },
    Split {
        target: Target,
        count: Amount,
        slot: Option<i32>,
    },
    Merge {
        target: Target,
        into: Target,
        count: Option<Amount>,
    },
    Wear {
        wear: Vec<(Target, Amount)>,
    },
    Repair {
        target: Target,
    },
    Equip {
        target: Target,
        class: Option<Name>,
        slot: Option<i32>,
    },
    Unequip {
        target: Target,
        to: Destination,
    },
    Reforge {
        target: Target,
    },
    Enhance {
        target: Target,
    },
    Use {
        target: Target,
        class: Option<Name>,
    },
    ClearCooldown {
        group: Name,
    },
    SetExpiry {
        target: Target,
        deadline_millis: Option<i64>,
    },
    Sell {
        target: Target,
        count: Amount,
        vendor: Name,
    },
    BuyBack {
        target: Target,
    },
    SetPiece {
        target: Target,
        piece: Name,
        fields: BTreeMap<Name, Value>,
        until_millis: Option<i64>,
    },
    RemovePiece {
        target: Target,
        piece: Name,
    },
    Claim,
    Redeem {
        offer: Name,
        quantity: Amount,
        expected_price: Option<Bundle>,
        when_full: WhenFull,
    },
    Refund {
        request: RequestId,
        indexes: Vec<usize>,
        costs: bool,
    },
    Restore {
        request: RequestId,
        item: ItemId,
        container: Name,
        expires_millis: Option<i64>,
    },
    DeleteCharacter,
    /// Removes what has passed its deadline, so that watchers hear of it.
    Sweep,
    /// Does nothing, and so leaves an entry that occupies the request id.
    Void,
    Erase,
}

impl Verb {
    pub fn recipient(&self) -> Option<&Player> {
        match self {
            Self::Transfer { recipient, .. } | Self::TransferCurrency { recipient, .. } => Some(recipient),
            _ => None,
        }
    }
}
