//! The stored form of the refusals that a skipped operation leaves in the journal.

use prost::Message;
use uuid::Uuid;

use super::codes::{case_of, code_of};
use super::error::Result;
use crate::rules::{AccountId, Holder, ItemId, Owner, Reason, Refusal};

#[rustfmt::skip]
const REASONS: [Reason; 40] = {
    use Reason::*;
    [
        NotApplicable, LimitReached, InsufficientBalance, BalanceCapExceeded, InsufficientItems, AmountTooLarge, ItemNotHeld,
        VersionMismatch, ContainerFull, SlotOccupied, WrongContainer, StacksDiffer, StackFull, ItemBroken, ItemEquipped,
        ItemBound, ClassNotAllowed, OnCooldown, MaxLevel, DefinitionRetired, PriceChanged, StaleClaim, NothingToDo,
        AlreadyReversed, CountEnded, NotReversible, RequestVoided, AccountErased, AttributeTooLow, AlreadyImported, HasState,
        Closed, OverfillExceeded, DefinitionExpired, MailNotHeld, MailboxFull, HasAttachments, AccountFrozen, SwitchedOff,
        AllowanceExceeded,
    ]
};

#[derive(Message)]
pub struct StoredRefusal {
    #[prost(uint64, tag = 1)]
    reason: u64,
    #[prost(string, tag = 2)]
    message: String,
    #[prost(string, optional, tag = 3)]
    account: Option<String>,
    #[prost(string, tag = 4)]
    character: String,
    #[prost(string, optional, tag = 5)]
    subject: Option<String>,
    #[prost(bytes, tag = 6)]
    item: Vec<u8>,
    #[prost(int64, tag = 7)]
    missing: i64,
    #[prost(int64, optional, tag = 8)]
    retry_at_millis: Option<i64>,
    #[prost(string, optional, tag = 9)]
    field: Option<String>,
}

#[deny(unused_variables, reason = "a field that is not stored would differ in a replay")]
pub fn encode(refusal: &Refusal) -> Result<StoredRefusal> {
    let Refusal {
        reason,
        message,
        operation_index: _,
        player,
        subject,
        item,
        missing,
        retry_at_millis,
        usage: _,
        field,
    } = refusal.clone();
    let owner = player.map(|player| player.as_owner());
    Ok(StoredRefusal {
        reason: code_of(&REASONS, &reason)?,
        message,
        account: owner.as_ref().map(|owner| owner.account.to_string()),
        character: owner.as_ref().map_or("", |owner| owner.holder.character_id()).into(),
        subject,
        item: item.map(|id| id.0.into()).unwrap_or_default(),
        missing,
        retry_at_millis,
        field,
    })
}

pub fn decode(stored: StoredRefusal, operation_index: usize) -> Refusal {
    let StoredRefusal { reason, message, account, character, subject, item, missing, retry_at_millis, field } = stored;
    let holder = Holder::from_character_id(&character);
    Refusal {
        reason: case_of(&REASONS, reason),
        message,
        operation_index,
        player: account.map(|account| Owner::new(&AccountId::trusted(&account), &holder).as_player()),
        subject,
        item: Uuid::from_slice(&item).ok().map(ItemId),
        missing,
        retry_at_millis,
        usage: None,
        field,
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_reason_can_be_stored() {
        for reason in Reason::VARIANTS {
            let refusal = Refusal::new(*reason, "no");
            assert_eq!(decode(encode(&refusal).unwrap(), 0), refusal);
        }
    }
}
