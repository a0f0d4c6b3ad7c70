//! What a letter is. The serde names here are its stored form.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::rules::ids::check_text;
use crate::rules::items::{Item, Location};
use crate::rules::pieces::Pieces;
use crate::rules::rewards::Reward;
use crate::rules::{Draft, Holder, ItemId, LATEST_MILLIS, Mistake, Name, Owner, Player, check_in_future};

const MAX_SUBJECT_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 4096;

/// Made as an item's id is, so letters sort by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MailId(pub Uuid);

impl MailId {
    pub fn parse(field: &str, text: &str) -> Result<Self, Mistake> {
        ItemId::parse(field, text).map(|id| Self(id.0))
    }
}

impl fmt::Display for MailId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LetterKind {
    /// This is first because a sweep goes in this order, and must reach these before the rest.
    FromPlayer,
    FromGame,
    /// It is stored once, and in no account.
    Broadcast,
    /// The sender's copy of a letter with attachments. It becomes one of the next two, or goes.
    Sent,
    Returned,
    /// What the sender's balance could not take of the price.
    Payment,
    /// Says that the account has read the broadcast with this id.
    ReadMark,
    /// Says that the account has claimed, returned or deleted it.
    DoneMark,
}

/// One account may be at both ends of a letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    Recipient,
    Sender,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LetterKey {
    pub id: MailId,
    pub end: End,
}

impl LetterKind {
    pub fn end(self) -> End {
        match self {
            Self::Sent | Self::Returned | Self::Payment => End::Sender,
            Self::FromPlayer | Self::FromGame | Self::Broadcast | Self::ReadMark | Self::DoneMark => End::Recipient,
        }
    }

    pub fn is_mark(self) -> bool {
        matches!(self, Self::ReadMark | Self::DoneMark)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub id: MailId,
    pub kind: LetterKind,
    pub holder: Holder,
    /// Who is at its other end. `None` for the game.
    pub other: Option<Player>,
    pub subject: String,
    pub text: String,
    pub sent_millis: i64,
    /// `None` for one that waits for good.
    pub expires_millis: Option<i64>,
    pub is_read: bool,
    pub items: Vec<Attachment>,
    pub currencies: BTreeMap<Name, i64>,
    pub price: BTreeMap<Name, i64>,
    /// It does not exist until it is claimed.
    pub reward: Reward,
}

/// An attached stack, or a gem in one, as history and searches count it.
pub struct StackOrGem<'a> {
    pub id: ItemId,
    pub definition: &'a Name,
    pub count: i64,
}

/// A stack that is in a letter, and so has neither an owner nor a place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: ItemId,
    pub definition: Name,
    pub count: i64,
    pub version: i64,
    pub pieces: Pieces,
}

impl Attachment {
    pub fn as_item(&self, owner: Owner) -> Item {
        let Self { id, definition, count, version, pieces } = self.clone();
        Item { id, definition, count, version, owner, location: Location::Outside, pieces }
    }
}

/// Enough of a letter to count it, and all that there is to a mark.
#[derive(Clone, Debug, Deserialize)]
pub struct Outline {
    pub id: MailId,
    pub kind: LetterKind,
    pub holder: Holder,
    /// As [`Letter::due_millis`].
    pub due_millis: Option<i64>,
}

impl Outline {
    pub fn key(&self) -> LetterKey {
        LetterKey { id: self.id, end: self.kind.end() }
    }

    pub fn is_due(&self, now_millis: i64) -> bool {
        self.due_millis.is_some_and(|due_millis| due_millis <= now_millis)
    }
}

impl Letter {
    /// With no words and nothing in it.
    pub fn blank(id: MailId, kind: LetterKind, holder: Holder) -> Self {
        Self {
            id,
            kind,
            holder,
            other: None,
            subject: String::new(),
            text: String::new(),
            sent_millis: 0,
            expires_millis: None,
            is_read: false,
            items: Vec::new(),
            currencies: BTreeMap::new(),
            price: BTreeMap::new(),
            reward: Reward::default(),
        }
    }

    pub fn key(&self) -> LetterKey {
        LetterKey { id: self.id, end: self.kind.end() }
    }

    pub fn outline(&self) -> Outline {
        Outline { id: self.id, kind: self.kind, holder: self.holder.clone(), due_millis: self.due_millis() }
    }

    pub fn has_attachments(&self) -> bool {
        !self.items.is_empty() || !self.currencies.is_empty()
    }

    /// Whether it has a sender, who has a copy.
    pub fn can_go_back(&self) -> bool {
        self.kind == LetterKind::FromPlayer && self.has_attachments()
    }

    pub fn stacks_and_gems(&self) -> impl Iterator<Item = StackOrGem<'_>> {
        self.items.iter().flat_map(|item| {
            let stack = StackOrGem { id: item.id, definition: &item.definition, count: item.count };
            let gems = item.pieces.sockets.values();
            let gems = gems.map(|gem| StackOrGem { id: gem.id, definition: &gem.definition, count: 1 });
            std::iter::once(stack).chain(gems)
        })
    }

    /// Of what is attached, and of the reward.
    pub fn definitions(&self) -> impl Iterator<Item = &Name> {
        self.stacks_and_gems().map(|it| it.definition).chain(self.reward.goods.items.keys())
    }

    /// Whether this row is the one place where its attachments are.
    pub fn holds_attachments(&self) -> bool {
        self.kind != LetterKind::Sent && self.has_attachments()
    }

    pub fn has_expired(&self, now_millis: i64) -> bool {
        self.expires_millis.is_some_and(|expires_millis| expires_millis <= now_millis)
    }

    /// When it must be swept out of its mailbox. A sender's copy is swept along with the letter.
    pub fn due_millis(&self) -> Option<i64> {
        self.expires_millis.filter(|_| self.kind != LetterKind::Sent)
    }

    /// The sender's copy, once the letter has come back.
    pub fn returned(self) -> Self {
        Self { kind: LetterKind::Returned, expires_millis: None, price: BTreeMap::new(), ..self }
    }

    /// What its holder finds in their mailbox, swept or not.
    pub fn in_mailbox_at(&self, now_millis: i64) -> Option<Self> {
        match (self.kind, self.has_expired(now_millis)) {
            (LetterKind::ReadMark | LetterKind::DoneMark, _) | (LetterKind::Sent, false) => None,
            (LetterKind::Sent, true) => Some(self.clone().returned()),
            (_, true) => None,
            (_, false) => Some(self.clone()),
        }
    }

    pub fn is_on_its_way(&self, now_millis: i64) -> bool {
        self.kind == LetterKind::Sent && !self.has_expired(now_millis)
    }
}

/// What a caller gives for every new letter.
#[derive(Clone, Debug, Default)]
pub struct Cover {
    subject: String,
    text: String,
    expires_millis: Option<i64>,
}

impl Cover {
    pub fn parse(subject: &str, text: &str, expires_millis: Option<i64>) -> Result<Self, Mistake> {
        if subject.contains(['\u{2028}', '\u{2029}']) {
            return Err(Mistake::invalid("subject", "must be on one line"));
        }
        let in_one_line = text.replace(['\n', '\r', '\t'], " ");
        for (field, words, max_bytes) in
            [("subject", subject, MAX_SUBJECT_BYTES), ("text", &in_one_line, MAX_TEXT_BYTES)]
        {
            if !words.is_empty() {
                check_text(field, words, max_bytes)?;
            }
        }
        Ok(Self { subject: subject.to_owned(), text: text.to_owned(), expires_millis })
    }

    /// A letter with nothing in it yet.
    pub(super) fn write(&self, draft: &mut Draft, kind: LetterKind, holder: Holder) -> Result<Letter, Mistake> {
        let usual_millis = LATEST_MILLIS.min(draft.now_millis + draft.catalog.mail.lasts_millis);
        let expires_millis = self.expires_millis.unwrap_or(usual_millis);
        check_in_future(expires_millis, draft.now_millis)?;
        Ok(Letter {
            subject: self.subject.clone(),
            text: self.text.clone(),
            sent_millis: draft.now_millis,
            expires_millis: Some(expires_millis),
            ..Letter::blank(MailId(draft.new_item_id()?.0), kind, holder)
        })
    }
}
