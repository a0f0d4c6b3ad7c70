//! What a mirror tells its callback.

use crate::client::Error;
use crate::v1;

/// Something has happened to a mirror.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The player has changed.
    Update(Update),
    /// The mirror has a new status.
    Status(MirrorStatus),
}

/// Whether a mirror is following its player.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum MirrorStatus {
    /// It has heard nothing yet.
    Connecting,
    /// It has the player, and hears of every change.
    Live,
    /// It keeps what it had, and tries again for as long as it takes.
    Reconnecting(Error),
    /// It has stopped, since trying again would not help.
    Failed(Error),
}

/// Changes that happened together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Update {
    /// After a snapshot too, `changes` has only what differs from before.
    pub cause: v1::FrameCause,
    /// The request behind a transaction.
    pub request_id: String,
    /// The names of that request's operations, like `redeem_offer`.
    pub operations: Vec<String>,
    /// Never empty.
    pub changes: Vec<Change>,
}

/// One thing of the player's that has changed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named after its message")]
#[allow(clippy::large_enum_variant, reason = "a box would be in the way of every match")]
pub enum Change {
    Usage(Changed<v1::Usage>),
    Item(Changed<v1::Item>),
    Balance(Changed<v1::Balance>),
    Mail(Changed<v1::Mail>),
    Cooldown(Changed<v1::Cooldown>),
    Container(Changed<v1::Container>),
    Pity(Changed<v1::Pity>),
}

/// A thing as it was and as it is. The two differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Changed<T> {
    /// `None` if it is new to the mirror.
    pub before: Option<T>,
    /// `None` if it is gone.
    pub after: Option<T>,
}
