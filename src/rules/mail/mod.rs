//! Mail: letters between players, from the game, and to everybody.
//!
//! A letter's attachments are in its recipient's row. The sender has a copy, so that they find the letter again at its
//! deadline with no other account read. Whatever ends the one row changes the other in the same commit, unless the
//! sender has been erased.

pub mod broadcasts;
mod claiming;
mod letter;
mod mailbox;
mod returns;
mod sending;

use serde::{Deserialize, Serialize};

pub(super) use claiming::{claim, delete, read, return_to_sender};
pub use letter::{Attachment, Cover, End, Letter, LetterKey, LetterKind, MailId, Outline, StackOrGem};
pub use mailbox::{sent_by, waiting_for};
pub(super) use returns::{close_account, close_mailbox, sweep};
pub use sending::{Gift, Outgoing};
pub(super) use sending::{grant, send};

/// How many letters an account may have from players, how many from the game, and how many of its own.
pub const MAX_LETTERS: usize = 1000;
pub const MAX_ATTACHED_ITEMS: usize = 12;
pub const MAX_ATTACHED_CURRENCIES: usize = 16;

/// The catalog's `[mail]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// A mailbox with this many letters takes no more from players.
    pub capacity: usize,
    /// For a letter that is given no deadline.
    pub lasts_millis: i64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { capacity: 100, lasts_millis: 30 * 24 * 3_600_000 }
    }
}
