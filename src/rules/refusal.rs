//! The game's "no": a normal answer that changes nothing.

use std::fmt::Display;

use super::limits::Standing;
use super::{AccountId, ItemId, Player};

/// Why an operation was refused. `RefusalReason` in the protos describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Reason {
    LimitReached,
    InsufficientBalance,
    BalanceCapExceeded,
    InsufficientItems,
    AmountTooLarge,
    ItemNotHeld,
    VersionMismatch,
    ContainerFull,
    SlotOccupied,
    WrongContainer,
    NotApplicable,
    StacksDiffer,
    StackFull,
    ItemBroken,
    ItemEquipped,
    ItemBound,
    ClassNotAllowed,
    OnCooldown,
    MaxLevel,
    DefinitionRetired,
    PriceChanged,
    StaleClaim,
    NothingToDo,
    AlreadyReversed,
    CountEnded,
    NotReversible,
    RequestVoided,
    AccountErased,
    AttributeTooLow,
    AlreadyImported,
    HasState,
    Closed,
    OverfillExceeded,
    DefinitionExpired,
    MailNotHeld,
    MailboxFull,
    HasAttachments,
    AccountFrozen,
    SwitchedOff,
    AllowanceExceeded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
    pub operation_index: usize,
    /// Who stands in the way. Left empty, it becomes the operation's player.
    pub player: Option<Player>,
    /// The tag, currency, definition, container or cooldown group concerned.
    pub subject: Option<String>,
    pub item: Option<ItemId>,
    /// How many uses, coins, items or slots are lacking.
    pub missing: i64,
    /// When waiting will help, if it will.
    pub retry_at_millis: Option<i64>,
    pub usage: Option<Standing>,
    /// The entry of an import that it concerns, like `items[3].slot`.
    pub field: Option<String>,
}

impl Refusal {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            reason,
            message: message.into(),
            operation_index: 0,
            player: None,
            subject: None,
            item: None,
            missing: 0,
            retry_at_millis: None,
            usage: None,
            field: None,
        }
    }

    /// For a sum that does not fit in 64 bits.
    pub fn too_much_to_count(id: &str) -> Self {
        Self::new(Reason::AmountTooLarge, format!("that is more {id} than can be counted")).about(&id)
    }

    pub fn account_erased(account: &AccountId) -> Self {
        Self::new(Reason::AccountErased, "this account was erased").blaming(&Player::without_character(account))
    }

    pub fn about(self, subject: &impl Display) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    pub fn item(self, item: ItemId) -> Self {
        Self { item: Some(item), ..self }
    }

    pub fn missing(self, missing: i64) -> Self {
        Self { missing, ..self }
    }

    pub fn until(self, retry_at_millis: i64) -> Self {
        Self { retry_at_millis: Some(retry_at_millis), ..self }
    }

    /// Blames the operation's player, unless it blames somebody already.
    pub(super) fn blame_by_default(&mut self, player: &Player) {
        self.player.get_or_insert_with(|| player.clone());
    }

    pub fn blaming(self, player: &Player) -> Self {
        Self { player: Some(player.clone()), ..self }
    }
}
