//! Letters and broadcasts.

use super::common::{currency_quantities, item_id, optional_id, owner, quantities, uses};
use super::items::{Nested, Presenter};
use crate::rules::kinds::mail::{MailCause, MailChange};
use crate::rules::mail::{Letter, LetterKind, MailId, StackOrGem};
use crate::rules::view::{Context, HeldLetter, RemovedLetter};
use crate::rules::{AccountId, ItemId, Owner};
use crate::v1;

/// Empty for a letter that a preview would send.
pub fn mail_id(id: MailId) -> String {
    item_id(ItemId(id.0))
}

impl Presenter<'_> {
    pub fn held_letter(self, held: &HeldLetter) -> v1::Mail {
        self.letter(&held.account, &held.letter)
    }

    pub fn letter(self, account: &AccountId, letter: &Letter) -> v1::Mail {
        let holder = Owner::new(account, &letter.holder);
        let Nested { messages: items, static_data_omitted } = self
            .nested(letter.items.iter(), |presenter, attachment| presenter.item(&attachment.as_item(holder.clone())));
        v1::Mail { owner: owner(&holder), items, static_data_omitted, ..without_owner(letter) }
    }
}

/// All but the owner and the items, since each item shows its owner too.
pub fn without_owner(letter: &Letter) -> v1::Mail {
    let kind = match letter.kind {
        LetterKind::FromPlayer => v1::MailKind::FromPlayer,
        LetterKind::FromGame => v1::MailKind::FromGame,
        LetterKind::Broadcast | LetterKind::ReadMark | LetterKind::DoneMark => v1::MailKind::Broadcast,
        LetterKind::Sent => v1::MailKind::Sent,
        LetterKind::Returned => v1::MailKind::Returned,
        LetterKind::Payment => v1::MailKind::Payment,
    };
    v1::Mail {
        mail_id: mail_id(letter.id),
        kind: kind.into(),
        owner: None,
        other_player: letter.other.as_ref().and_then(|other| owner(&other.as_owner())),
        subject: letter.subject.clone(),
        text: letter.text.clone(),
        sent_unix_millis: letter.sent_millis,
        expires_unix_millis: letter.expires_millis.unwrap_or(0),
        read: letter.is_read,
        items: Vec::new(),
        static_data_omitted: false,
        currencies: currency_quantities(&letter.currencies).collect(),
        price: currency_quantities(&letter.price).collect(),
        grants: quantities(&letter.reward.goods),
        granted_uses: uses(&letter.reward.uses),
        loot_id: optional_id(&letter.reward.loot),
    }
}

pub fn removed_letter(removed: &RemovedLetter) -> v1::RemovedMail {
    v1::RemovedMail { mail_id: mail_id(removed.id), cause: cause(removed.cause).into(), owner: owner(&removed.owner) }
}

fn cause(cause: MailCause) -> v1::MailCause {
    match cause {
        // Reading moves and removes nothing.
        MailCause::Read => v1::MailCause::Unspecified,
        MailCause::Sent => v1::MailCause::Sent,
        MailCause::Claimed => v1::MailCause::Claimed,
        MailCause::Returned => v1::MailCause::Returned,
        MailCause::Deleted => v1::MailCause::Deleted,
        MailCause::Expired => v1::MailCause::Expired,
        MailCause::Destroyed => v1::MailCause::Destroyed,
        MailCause::CharacterDeleted => v1::MailCause::CharacterDeleted,
        MailCause::Restored => v1::MailCause::Restored,
    }
}

/// What history shows as entering or leaving a mailbox in a change.
pub fn movements(change: &MailChange, context: &Context) -> Vec<v1::MailMovement> {
    let MailChange { letter, delta: sign, .. } = change;
    let mut movements = Vec::new();
    if *sign == 0 {
        return movements;
    }
    let blank = v1::MailMovement {
        owner: owner(&context.owner(&letter.holder)),
        mail_id: mail_id(letter.id),
        cause: cause(change.cause).into(),
        ..Default::default()
    };
    for (id, amount) in &letter.currencies {
        movements.push(v1::MailMovement { currency_id: id.to_string(), delta: sign * amount, ..blank.clone() });
    }
    for StackOrGem { id, definition, count } in letter.stacks_and_gems() {
        let (item_id, definition_id) = (item_id(id), definition.to_string());
        movements.push(v1::MailMovement { item_id, definition_id, delta: sign * count, ..blank.clone() });
    }
    movements
}
