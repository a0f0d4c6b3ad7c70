//! The game's "no", in a sentence.

use super::{Thing, ThingKind, Words, grouped, limit, sentence, time, title};
use crate::v1::{self, RefusalReason as Reason};

pub fn explain(words: &Words, refusal: &v1::Refusal) -> String {
    let (subject, missing) = (refusal.subject_id.as_str(), grouped(refusal.missing));
    let lacks = |kind| format!("The player lacks {}.", words.counted(&Thing::new(kind, subject), &missing));
    let mut text = match refusal.reason() {
        Reason::LimitReached => format!("{} has too few uses left: {missing} more would be needed.", limit(subject)),
        Reason::InsufficientBalance => lacks(ThingKind::Currency),
        Reason::BalanceCapExceeded => format!("The player cannot hold that much {}.", title(subject).to_lowercase()),
        Reason::InsufficientItems => lacks(ThingKind::Item),
        Reason::ItemNotHeld => "The player no longer has that item.".to_owned(),
        Reason::ContainerFull => format!("The {} has no room.", title(subject).to_lowercase()),
        Reason::DefinitionRetired => format!("{} is retired, so no more can be made.", words.item(subject)),
        Reason::DefinitionExpired => format!("The time of {} is over, so no more can be made.", words.item(subject)),
        Reason::OverfillExceeded => format!("{} cannot hold that many uses.", limit(subject)),
        Reason::Closed => format!("{} is closed now.", limit(subject)),
        Reason::AlreadyReversed => "This was already refunded, reversed or restored.".to_owned(),
        Reason::CountEnded => "The limit has reset or refilled since, so there are no uses to give back.".to_owned(),
        Reason::AccountErased => "This account was erased, and takes no more changes.".to_owned(),
        Reason::AccountFrozen => "The account is frozen, so nothing can leave it.".to_owned(),
        Reason::MailNotHeld => "That letter is no longer in the mailbox.".to_owned(),
        Reason::HasState => "The character has been played since. Delete the new one first.".to_owned(),
        Reason::AllowanceExceeded => {
            let name = words.find(subject).map_or_else(|_| title(subject), |thing| words.name(&thing));
            format!("That is {missing} more {name} than your daily allowance has left. An admin can grant it.")
        }
        _ => first_clause(&refusal.message),
    };
    if refusal.retry_at_unix_millis > 0 {
        text += &format!(" It will be possible from {} UTC.", time::instant(refusal.retry_at_unix_millis));
    }
    text
}

/// Whatever follows a semicolon is advice for programmers.
fn first_clause(message: &str) -> String {
    sentence(&message.split(';').next().unwrap_or_default().replace('_', " "))
}

/// A part of a price that stays paid.
pub fn unreturned(words: &Words, part: &v1::Unreturned) -> String {
    let why = match part.reason() {
        Reason::CountEnded => "the limit has reset since",
        Reason::BalanceCapExceeded => "the balance is at its cap",
        Reason::AlreadyReversed => "that came back before",
        Reason::ContainerFull => "there is no room",
        _ => "that has expired, or is no longer in the game",
    };
    let thing = Thing::of(&part.currency_id, &part.definition_id, &part.action_tag);
    format!("{} cannot go back: {why}.", words.amount(&thing, part.amount))
}
