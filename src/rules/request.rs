//! What callers can ask for: a request is a list of operations.

use super::groups::{self, Group};
use super::ids::check_text;
use super::mail::MAX_LETTERS;
use super::verb::Verb;
use super::{AccountId, Mistake, Name, Player, RequestId};

pub const MAX_OPERATIONS: usize = 500;
const MAX_NAMED_ACCOUNTS: usize = 100;
/// Enough for an erasure to settle all the letters that an account has received and sent.
const MAX_ACCOUNTS: usize = MAX_NAMED_ACCOUNTS + 2 * MAX_LETTERS;
/// Each is a change in the journal that holds the whole item, from a few bytes of request.
const MAX_WORN: usize = 2000;
const MAX_REASON_BYTES: usize = 256;

/// A digest of a request's operations.
pub type Fingerprint = [u8; 16];

/// What a request id is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Operations with this fingerprint, which a retry must repeat.
    Write(Fingerprint),
    /// Nothing, so that a write with this id can never take effect.
    Void,
}

/// How much a caller may grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    Full,
    WithinAllowance,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    pub purpose: Purpose,
    pub caller: Name,
    pub authority: Authority,
    /// Whether it goes into the log of staff actions.
    pub is_staff_action: bool,
    pub reason: String,
    pub operations: Vec<Operation>,
    /// The optional ones, in order.
    pub groups: Vec<Group>,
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

/// `accounts` counts those that the request names and those that its rules discover.
pub fn check_accounts(accounts: usize) -> Result<(), Mistake> {
    if accounts > MAX_ACCOUNTS {
        let problem =
            format!("concern {accounts} accounts, with the other ends of letters; the limit is {MAX_ACCOUNTS}");
        return Err(Mistake::invalid("operations", problem));
    }
    Ok(())
}

pub fn check_reason(reason: &str) -> Result<(), Mistake> {
    if reason.is_empty() { Ok(()) } else { check_text("reason", reason, MAX_REASON_BYTES) }
}

impl Request {
    pub fn new(
        id: RequestId,
        purpose: Purpose,
        caller: Name,
        reason: String,
        operations: Vec<Operation>,
        mut groups: Vec<Group>,
    ) -> Result<Self, Mistake> {
        check_count(operations.len())?;
        groups::check(&mut groups, operations.len())?;
        check_reason(&reason)?;
        let worn = |operation: &Operation| if let Verb::Wear { wear } = &operation.verb { wear.len() } else { 0 };
        let worn: usize = operations.iter().map(worn).sum();
        if worn > MAX_WORN {
            let problem = format!("wear {worn} items; the limit for one request is {MAX_WORN}");
            return Err(Mistake::invalid("operations", problem));
        }
        let mut accounts = Vec::from_iter(operations.iter().flat_map(Operation::named_accounts).cloned());
        accounts.sort_unstable();
        accounts.dedup();
        if accounts.len() > MAX_NAMED_ACCOUNTS {
            let problem = format!("name {} accounts; the limit is {MAX_NAMED_ACCOUNTS}", accounts.len());
            return Err(Mistake::invalid("operations", problem));
        }
        Ok(Self {
            id,
            purpose,
            caller,
            authority: Authority::Full,
            is_staff_action: false,
            reason,
            operations,
            groups,
            accounts,
        })
    }

    /// Whether an operation outside the optional groups names the account.
    pub(super) fn cannot_do_without(&self, account: &AccountId) -> bool {
        let mut optional = self.groups.iter().flat_map(Group::clone).peekable();
        let mut required = self.operations.iter().enumerate().filter(|(index, _)| optional.next_if_eq(index).is_none());
        required.any(|(_, operation)| operation.named_accounts().any(|named| named == account))
    }
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// How journal entries, and so streams and history, call this operation.
    pub name: &'static str,
    pub player: Player,
    /// The number that `ClaimCharacter` gave the caller, if they want it checked.
    pub claim: Option<i64>,
    pub verb: Verb,
}

impl Operation {
    pub(super) fn named_accounts(&self) -> impl Iterator<Item = &AccountId> {
        std::iter::once(&self.player).chain(self.verb.named_parties()).map(|player| &player.account)
    }
}
