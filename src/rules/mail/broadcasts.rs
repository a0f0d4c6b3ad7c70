//! Broadcasts. Each is stored once, and an account keeps only a mark of having read or claimed it.

use serde::{Deserialize, Serialize};

use super::{End, Gift, Letter, LetterKey, LetterKind, MailId};
use crate::rules::kinds::Part;
use crate::rules::kinds::mail::MailCause;
use crate::rules::state::{Account, State};
use crate::rules::{AccountId, Draft, Holder, Reason, Refusal, Ruling};

/// Every listing of mail loads all that are open.
const MAX_OPEN: i64 = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Broadcast {
    pub letter: Letter,
    /// It is only for accounts that had been written to by then.
    pub existed_by_millis: Option<i64>,
}

/// Tells one set of open broadcasts from another. It is random, because a counter would repeat after a restore from backup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BroadcastsStamp(pub i64);

impl BroadcastsStamp {
    /// Before the first broadcast.
    pub const NONE: Self = Self(0);
    /// The database never has this one.
    pub const OUTDATED: Self = Self(-1);
}

impl Broadcast {
    /// `open` is how many there are already.
    pub fn new(draft: &mut Draft, gift: &Gift, existed_by_millis: Option<i64>, open: i64) -> Ruling<Self> {
        draft.base.require_finished_upgrade("Broadcast")?;
        let letter = gift.write(draft, LetterKind::Broadcast, Holder::Account)?;
        if open >= MAX_OPEN {
            let message = format!("{MAX_OPEN} broadcasts are open; cancel one, or wait for one to end");
            return Err(Refusal::new(Reason::MailboxFull, message).missing(1).into());
        }
        Ok(Self { letter, existed_by_millis })
    }

    /// As an account with this mark has it, if it does.
    fn letter_for(&self, account: &Account, mark: Option<LetterKind>, now_millis: i64) -> Option<Letter> {
        let existed_by = |millis: i64| account.head.sequence > 0 && account.created_millis <= millis;
        let is_eligible = !account.erased && self.existed_by_millis.is_none_or(existed_by);
        if !is_eligible || mark == Some(LetterKind::DoneMark) {
            return None;
        }
        Some(Letter { is_read: mark.is_some(), ..self.letter.in_mailbox_at(now_millis)? })
    }
}

fn key_of_mark(id: MailId) -> LetterKey {
    LetterKey { id, end: End::Recipient }
}

/// What [`waiting_for`] needs loaded.
pub fn parts() -> [Part; 2] {
    [Part::Broadcasts, Part::Outlines]
}

/// Those that the account can claim, in order of id.
pub fn waiting_for(account: &Account, state: &State) -> Vec<Letter> {
    let outlines = account.rows.all_outlines();
    let mut letters = Vec::new();
    for (id, broadcast) in &state.broadcasts {
        let mark = outlines.get(&key_of_mark(*id)).map(|mark| mark.kind);
        letters.extend(broadcast.letter_for(account, mark, state.now_millis));
    }
    letters
}

pub(super) fn find(draft: &Draft, id: &AccountId, mail_id: MailId) -> Ruling<Option<Letter>> {
    let account = draft.require(id, parts())?;
    let mark = draft.letter(id, key_of_mark(mail_id))?.map(|mark| mark.kind);
    Ok(draft.base.broadcasts.get(&mail_id).and_then(|it| it.letter_for(account, mark, draft.now_millis)))
}

/// Marks one as read or done. The marks of those that are closed go, which no clock can open again.
pub(super) fn mark(draft: &mut Draft, account: &AccountId, id: MailId, cause: MailCause) -> Ruling {
    for outline in draft.outlines(account)?.into_values() {
        if outline.kind.is_mark() && !draft.base.broadcasts.contains_key(&outline.id) {
            draft.remove_letter(account, Letter::blank(outline.id, outline.kind, outline.holder), MailCause::Expired);
        }
    }
    let kind = if cause == MailCause::Read { LetterKind::ReadMark } else { LetterKind::DoneMark };
    draft.put_letter(account, Letter::blank(id, kind, Holder::Account), cause);
    Ok(())
}
