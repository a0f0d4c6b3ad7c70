//! The economy as a whole: what enters and leaves the game, and who gains it.
//!
//! | File | Job |
//! |---|---|
//! | `turnover` | What one operation brought and took |
//! | `books` | All that a batch adds to the economy's tables |
//! | `staff` | What the log of staff actions says of an entry |
//! | `ranking` | Keeps the top accounts of many |

mod books;
pub mod ranking;
mod staff;
#[cfg(test)]
mod tests;
mod turnover;

pub use books::{AccountThing, Books};
pub use staff::{StaffAction, describe_reward};
pub use turnover::Turnover;

use strum::{EnumString, IntoStaticStr};

pub use super::ThingKind;
use super::loot::Thing;
use super::{DAY_MILLIS, HOUR_MILLIS, Name, TagKey};

/// How much time one total covers. Hours and days are UTC's. The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Granularity {
    Hour,
    Day,
    AllTime,
}

/// One hour, one day, or all time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket {
    pub granularity: Granularity,
    pub start_millis: i64,
}

impl Bucket {
    pub const ALL_TIME: Self = Self { granularity: Granularity::AllTime, start_millis: 0 };

    /// The one that holds this instant.
    pub fn at(granularity: Granularity, millis: i64) -> Self {
        let start_millis = match granularity {
            Granularity::Hour => millis - millis.rem_euclid(HOUR_MILLIS),
            Granularity::Day => millis - millis.rem_euclid(DAY_MILLIS),
            Granularity::AllTime => 0,
        };
        Self { granularity, start_millis }
    }

    pub fn end_millis(self) -> i64 {
        match self.granularity {
            Granularity::Hour => self.start_millis + HOUR_MILLIS,
            Granularity::Day => self.start_millis + DAY_MILLIS,
            Granularity::AllTime => i64::MAX,
        }
    }
}

impl ThingKind {
    /// `id` has been checked before.
    pub fn thing(self, id: &str) -> Thing {
        match self {
            Self::Currency => Thing::Currency(Name::trusted(id)),
            Self::Item => Thing::Item(Name::trusted(id)),
            Self::Uses => Thing::Uses(TagKey::trusted(id)),
        }
    }
}

impl Thing {
    pub fn kind(&self) -> ThingKind {
        match self {
            Self::Currency(_) => ThingKind::Currency,
            Self::Item(_) => ThingKind::Item,
            Self::Uses(_) => ThingKind::Uses,
        }
    }

    /// A tag is in lower case.
    pub fn stored_id(&self) -> &str {
        match self {
            Self::Currency(id) | Self::Item(id) => id.as_str(),
            Self::Uses(tag) => tag.as_str(),
        }
    }
}

/// Sums over many accounts are kept exactly, and stop at the ends of 64 bits only where they are shown.
pub fn saturated(sum: i128) -> i64 {
    i64::try_from(sum).unwrap_or(if sum < 0 { i64::MIN } else { i64::MAX })
}
