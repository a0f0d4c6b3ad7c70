//! Letters that go back to their senders: when asked, at their deadline, or because the recipient is no more.

use super::{End, Letter, LetterKey, LetterKind};
use crate::rules::kinds::mail::MailCause;
use crate::rules::kinds::{Kind, Part};
use crate::rules::{AccountId, Draft, Holder, Owner, Player, Ruling, Viewer, stops};

/// The most letters that one sweep of an account handles. Each may take the lock of another account.
const SWEEP_LETTERS: usize = 50;

/// The row at the other end of a letter.
pub(super) struct Counterpart {
    pub player: Player,
    pub letter: Letter,
}

/// Makes its holder a party. `None` if there is none: nothing is attached, or the sender was erased.
pub(super) fn counterpart(draft: &mut Draft, letter: &Letter) -> Ruling<Option<Counterpart>> {
    let Some(other) = letter.other.as_ref().filter(|_| letter.has_attachments()) else { return Ok(None) };
    let end = if letter.kind.end() == End::Sender { End::Recipient } else { End::Sender };
    let found = draft.letter(&other.account, LetterKey { id: letter.id, end })?;
    let Some(letter) = found.filter(|_| !draft.is_known_erased(&other.account)) else { return Ok(None) };
    let player = Owner::new(&other.account, &letter.holder).as_player();
    draft.involve(&player)?;
    Ok(Some(Counterpart { player, letter }))
}

/// Hands a player's letter with attachments from the account that holds it to its sender.
pub(super) fn send_back(draft: &mut Draft, account: &AccountId, letter: Letter) -> Ruling {
    match counterpart(draft, &letter)? {
        Some(Counterpart { player: sender, letter: copy }) => {
            draft.remove_letter(account, letter, MailCause::Returned);
            draft.put_letter(&sender.account, copy.returned(), MailCause::Returned);
        }
        None => draft.remove_letter(account, letter, MailCause::Destroyed),
    }
    Ok(())
}

/// Sends back those that can go back, asking for all of their senders at once. The others are removed.
fn clear_out(draft: &mut Draft, account: &AccountId, letters: Vec<Letter>, cause: MailCause) -> Ruling {
    for letter in letters {
        if letter.can_go_back() {
            let sent_back = send_back(draft, account, letter);
            draft.keep_going(sent_back)?;
        } else {
            draft.remove_letter(account, letter, cause);
        }
    }
    Ok(())
}

/// Clears out some of the letters that have passed their deadline, players' first. Returns how many.
pub fn sweep(draft: &mut Draft, account: &AccountId) -> Ruling<usize> {
    draft.require(account, [Part::DueLetters])?;
    let mut due = draft.known_letters(account, |letter| letter.outline().is_due(draft.now_millis));
    due.sort_by_key(|letter| letter.kind);
    due.truncate(SWEEP_LETTERS);
    let swept = due.len();
    clear_out(draft, account, due, MailCause::Expired)?;
    Ok(swept)
}

/// For a character that is being deleted, whose mail must be loaded.
pub fn close_mailbox(draft: &mut Draft, character: &Owner) -> Ruling {
    let account = &character.account;
    let own = draft.known_letters(account, |letter| letter.holder == character.holder);
    let (sent, waiting): (Vec<_>, Vec<_>) = own.into_iter().partition(|letter| letter.kind == LetterKind::Sent);
    // What they bring back goes to the account, so that the character gains no state.
    for copy in sent {
        draft.put_letter(account, Letter { holder: Holder::Account, ..copy }, MailCause::CharacterDeleted);
    }
    clear_out(draft, account, waiting, MailCause::CharacterDeleted)
}

/// For an account that is being erased. Other accounts' attachments go back, and the erasure takes the rest.
pub fn close_account(draft: &mut Draft, account: &AccountId) -> Ruling {
    let loaded = draft.require(account, [Part::All(Kind::Mail, Viewer::WholeAccount)]).map(drop);
    draft.keep_going(loaded)?;
    let is_frozen = stops::is_frozen(draft, account)?;
    let is_with_another = |letter: &Letter| letter.other.as_ref().is_some_and(|other| other.account != *account);
    for letter in draft.known_letters(account, is_with_another) {
        let ruling = if letter.can_go_back() {
            send_back(draft, account, letter)
        } else if letter.kind == LetterKind::Sent && is_frozen {
            // The freeze goes with the account, and must not let these out.
            destroy_other_end(draft, &letter)
        } else {
            continue;
        };
        draft.keep_going(ruling)?;
    }
    Ok(())
}

fn destroy_other_end(draft: &mut Draft, copy: &Letter) -> Ruling {
    if let Some(Counterpart { player: recipient, letter }) = counterpart(draft, copy)? {
        draft.remove_letter(&recipient.account, letter, MailCause::Destroyed);
    }
    Ok(())
}
