//! When each reason for a refusal holds, for mail and freezes.

use super::reasons::Case;
use crate::game::MAIL_CAPACITY;
use crate::letters::Letter;

/// The one that the operation names, if the player has it.
pub fn letter<'c>(case: &'c Case) -> Option<&'c Letter> {
    case.situation.letters(&case.player.character).find(|letter| *case.field("mail_id") == letter.id)
}

pub fn mail_not_held(case: &Case) -> bool {
    let Some(id) = case.field("mail_id").as_str() else { return false };
    if case.timeline.history.broadcast_claims.contains_key(id) {
        return case.situation.state.claimed_mail_ids.contains(id);
    }
    letter(case).is_none()
}

pub fn mailbox_full(case: &Case) -> bool {
    let character = &case.player.character;
    let waiting = case.situation.letters(character).filter(|letter| letter.owner.character == *character);
    case.name() == "send_mail" && waiting.count() >= MAIL_CAPACITY
}

pub fn has_attachments(case: &Case) -> bool {
    case.name() == "delete_mail" && letter(case).is_some_and(Letter::has_attachments)
}

pub fn not_applicable(case: &Case) -> bool {
    case.name() == "return_mail" && letter(case).is_some_and(|letter| !letter.has_attachments())
}

pub fn account_frozen(case: &Case) -> bool {
    let gives = ["transfer_item", "transfer_currency", "send_mail", "claim_mail"].contains(&case.name());
    gives && case.situation.state.is_frozen
}

/// Whether a letter with a price has lost something on the way.
pub fn is_spoiled(case: &Case) -> bool {
    let Some(letter) = letter(case).filter(|letter| letter.price > 0) else { return false };
    let deadlines =
        letter.items.iter().flat_map(|it| [it.expires_millis, it.gem.as_ref().and_then(|gem| gem.expires_millis)]);
    deadlines.flatten().any(|expires_millis| expires_millis <= case.situation.now_millis)
}
