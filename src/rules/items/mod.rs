//! Items, the containers that hold them, and the verbs that every item has.

mod bounds;
mod containers;
mod granting;
mod handling;
mod labels;
mod listing;
mod location;
mod moving;
mod occupancy;
mod paying;
mod piles;
mod recording;
mod removing;
mod returning;
mod slots;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub(super) use containers::resize;
pub use containers::{Container, ContainerKind, MAX_SLOTS, bag};
pub use granting::WhenFull;
pub(super) use granting::{Grant, fit, grant};
pub(super) use handling::Handling;
pub use handling::{ItemRef, Target};
pub use labels::Label;
pub use listing::{capacities, find, page, visible};
pub(super) use location::Place;
pub use location::{Destination, Location};
pub use moving::Stacking;
pub(super) use moving::{move_item, swap, transfer};
pub(super) use occupancy::Occupancies;
pub(super) use paying::Purse;
pub use paying::{MAX_PAYING_CONTAINERS, Sort};
pub(super) use piles::Piles;
pub(super) use recording::Units;
pub(super) use removing::{bring_back, destroy, sweep, take};
pub(super) use returning::{refund_onto_stack, return_to_slots};
pub(super) use slots::{Slots, entered_containers, give_out_slots, judge_room, slot_parts};

use super::pieces::{Pieces, StaticPieces};
use super::{ItemId, Name, Owner, Reason, Refusal};

/// A kind of item: a list of static pieces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub name: String,
    /// No new ones can be made. Those that exist keep working.
    pub retired: bool,
    pub pieces: StaticPieces,
    /// The studio's own categories, by which lists can be filtered.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<Name>,
}

/// A stack of one or more units of a definition.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub id: ItemId,
    pub definition: Name,
    pub count: i64,
    /// Starts at 1, and rises once for each request that changes the item.
    pub version: i64,
    pub owner: Owner,
    pub location: Location,
    pub pieces: Pieces,
}

impl Item {
    pub fn is_sold(&self) -> bool {
        self.pieces.sold_to_vendor.is_some()
    }

    /// Whether a deadline has ended the item, swept or not.
    pub fn is_gone(&self, now_millis: i64) -> bool {
        self.pieces.has_ended(now_millis)
    }

    /// The item without the timed pieces and gems that have lapsed, unless it is gone altogether.
    pub fn at(&self, now_millis: i64) -> Option<Self> {
        (!self.is_gone(now_millis)).then(|| {
            let mut item = self.clone();
            item.pieces.drop_lapsed(now_millis);
            item
        })
    }

    /// A refusal that begins with the item's definition: "iron_sword " + `predicate`.
    pub(super) fn refusal(&self, reason: Reason, predicate: &str) -> Refusal {
        Refusal::new(reason, format!("{} {predicate}", self.definition)).about(&self.definition).item(self.id)
    }
}
