//! Loot tables, as the catalog declares them.
//!
//! One **opening** of a table gives what it always gives, and makes some **draws** among its entries. An operation
//! only promises an opening, and the dice roll once the whole request is allowed. So no answer can depend on them.
//!
//! | File | Job |
//! |---|---|
//! | `reach` | The most that a table can give |
//! | `promises` | Judges an operation on that worst case, with `room` for the slots |
//! | `fence` | Keeps later operations off what a promise may change |
//! | `rolling` | Keeps the promises, with `picking` for one draw |

mod fence;
mod picking;
pub mod pity;
mod promises;
mod reach;
mod rolling;
mod room;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(super) use promises::{Promise, judge_all, promise};
#[cfg(test)]
pub(super) use rolling::Roll;
pub(super) use rolling::roll_all;
pub use room::most_stacks_of;

use super::catalog::{Catalog, Derived};
use super::odds::{Intricate, TableOdds};
use super::{Name, TagKey};
use pity::Pity;

/// The most draws that one request may come to, at worst. Opening a table counts as one too.
pub const MAX_DRAWS: i64 = 10_000;
/// Times [`MAX_DRAWS`], it is still far inside `i64`.
pub const MAX_AMOUNT: i64 = 1_000_000_000_000;

/// The catalog's check has made sure that no table leads back to itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub always: Vec<Prize>,
    /// The tables that every opening opens.
    pub always_loot: Vec<Name>,
    /// 0 if it has no entries.
    pub draws: usize,
    /// Whether one opening may draw an entry twice.
    pub repeats: bool,
    pub entries: Vec<Entry>,
    #[serde(skip)]
    pub worked_out: WorkedOut,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkedOut {
    wheel: Derived<picking::Wheel>,
    reach: Derived<reach::Reach>,
    pub(super) odds: Derived<Result<TableOdds, Intricate>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub weight: i64,
    pub grants: Vec<Prize>,
    /// The table that it opens.
    pub loot: Option<Name>,
    pub pity: Option<Pity>,
}

/// From `min` to `max` of something, each amount as likely as any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prize {
    pub thing: Thing,
    pub min: i64,
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thing {
    Currency(Name),
    Item(Name),
    Uses(TagKey),
}

/// That an operation opened a table, for the journal.
#[derive(Clone, Debug, PartialEq)]
pub struct Opened {
    pub table: Name,
    pub times: i64,
}

impl Table {
    /// What it grants itself, always or through an entry.
    pub fn prizes(&self) -> impl Iterator<Item = &Prize> {
        self.always.iter().chain(self.entries.iter().flat_map(|entry| &entry.grants))
    }

    /// The tables that it opens itself, some perhaps twice.
    pub fn inner_ids(&self) -> impl Iterator<Item = &Name> {
        self.always_loot.iter().chain(self.entries.iter().filter_map(|entry| entry.loot.as_ref()))
    }

    pub fn pities(&self) -> impl Iterator<Item = &Pity> {
        self.entries.iter().filter_map(|entry| entry.pity.as_ref())
    }

    /// How many entries, prizes and references it has, and one for itself.
    pub fn size(&self) -> usize {
        1 + self.always_loot.len() + self.entries.len() + self.prizes().count()
    }
}

/// The amount, as designers write it.
impl fmt::Display for Prize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.min == self.max { write!(f, "{}", self.min) } else { write!(f, "{}..{}", self.min, self.max) }
    }
}

impl Thing {
    pub fn id<'a>(&'a self, catalog: &'a Catalog) -> &'a str {
        match self {
            Self::Currency(id) | Self::Item(id) => id.as_str(),
            Self::Uses(tag) => catalog.spelling(tag),
        }
    }

    pub fn as_item(&self) -> Option<&Name> {
        if let Self::Item(id) = self { Some(id) } else { None }
    }
}
