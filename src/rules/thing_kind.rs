//! The three kinds of thing that a player can have an amount of.

use strum::{EnumString, IntoStaticStr};

/// The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ThingKind {
    Currency,
    Item,
    /// Of a limit.
    Uses,
}
