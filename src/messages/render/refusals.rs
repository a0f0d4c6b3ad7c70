//! The game's "no" as a message.

use super::common::{item_id, owner, small, usage};
use crate::rules::ThingKind;
use crate::rules::journal::Unreturned;
use crate::rules::{Reason, Refusal, shorten};
use crate::v1;

pub fn refusal(refusal: &Refusal) -> v1::Refusal {
    let mut message = refusal.message.clone();
    shorten(&mut message);
    v1::Refusal {
        reason: reason(refusal.reason).into(),
        operation_index: small(refusal.operation_index),
        message,
        player: refusal.player.as_ref().and_then(|player| owner(&player.as_owner())),
        subject_id: refusal.subject.clone().unwrap_or_default(),
        item_id: refusal.item.map(item_id).unwrap_or_default(),
        missing: refusal.missing,
        retry_at_unix_millis: refusal.retry_at_millis.unwrap_or(0),
        usage: refusal.usage.as_ref().map(usage),
        field: refusal.field.clone().unwrap_or_default(),
    }
}

pub fn unreturned(unreturned: &Unreturned) -> v1::Unreturned {
    let Unreturned { operation_index, what, id, amount, reason: why } = unreturned;
    let (operation_index, amount, reason) = (small(*operation_index), *amount, reason(*why).into());
    let blank = v1::Unreturned { operation_index, amount, reason, ..Default::default() };
    match what {
        ThingKind::Uses => v1::Unreturned { action_tag: id.clone(), ..blank },
        ThingKind::Currency => v1::Unreturned { currency_id: id.clone(), ..blank },
        ThingKind::Item => v1::Unreturned { definition_id: id.clone(), ..blank },
    }
}

pub fn reason(reason: Reason) -> v1::RefusalReason {
    match reason {
        Reason::LimitReached => v1::RefusalReason::LimitReached,
        Reason::InsufficientBalance => v1::RefusalReason::InsufficientBalance,
        Reason::BalanceCapExceeded => v1::RefusalReason::BalanceCapExceeded,
        Reason::InsufficientItems => v1::RefusalReason::InsufficientItems,
        Reason::AmountTooLarge => v1::RefusalReason::AmountTooLarge,
        Reason::ItemNotHeld => v1::RefusalReason::ItemNotHeld,
        Reason::VersionMismatch => v1::RefusalReason::VersionMismatch,
        Reason::ContainerFull => v1::RefusalReason::ContainerFull,
        Reason::SlotOccupied => v1::RefusalReason::SlotOccupied,
        Reason::WrongContainer => v1::RefusalReason::WrongContainer,
        Reason::NotApplicable => v1::RefusalReason::NotApplicable,
        Reason::StacksDiffer => v1::RefusalReason::StacksDiffer,
        Reason::StackFull => v1::RefusalReason::StackFull,
        Reason::ItemBroken => v1::RefusalReason::ItemBroken,
        Reason::ItemEquipped => v1::RefusalReason::ItemEquipped,
        Reason::ItemBound => v1::RefusalReason::ItemBound,
        Reason::ClassNotAllowed => v1::RefusalReason::ClassNotAllowed,
        Reason::OnCooldown => v1::RefusalReason::OnCooldown,
        Reason::MaxLevel => v1::RefusalReason::MaxLevel,
        Reason::DefinitionRetired => v1::RefusalReason::DefinitionRetired,
        Reason::PriceChanged => v1::RefusalReason::PriceChanged,
        Reason::StaleClaim => v1::RefusalReason::StaleClaim,
        Reason::NothingToDo => v1::RefusalReason::NothingToDo,
        Reason::AlreadyReversed => v1::RefusalReason::AlreadyReversed,
        Reason::CountEnded => v1::RefusalReason::CountEnded,
        Reason::NotReversible => v1::RefusalReason::NotReversible,
        Reason::RequestVoided => v1::RefusalReason::RequestVoided,
        Reason::AccountErased => v1::RefusalReason::AccountErased,
        Reason::AttributeTooLow => v1::RefusalReason::AttributeTooLow,
        Reason::AlreadyImported => v1::RefusalReason::AlreadyImported,
        Reason::HasState => v1::RefusalReason::HasState,
        Reason::Closed => v1::RefusalReason::Closed,
        Reason::OverfillExceeded => v1::RefusalReason::OverfillExceeded,
        Reason::DefinitionExpired => v1::RefusalReason::DefinitionExpired,
        Reason::MailNotHeld => v1::RefusalReason::MailNotHeld,
        Reason::MailboxFull => v1::RefusalReason::MailboxFull,
        Reason::HasAttachments => v1::RefusalReason::HasAttachments,
        Reason::AccountFrozen => v1::RefusalReason::AccountFrozen,
        Reason::SwitchedOff => v1::RefusalReason::SwitchedOff,
        Reason::AllowanceExceeded => v1::RefusalReason::AllowanceExceeded,
    }
}
