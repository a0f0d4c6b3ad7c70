//! Where an item is.

use super::Item;
use crate::rules::{Name, Owner};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Slots count from 1.
    Slot { container: Name, slot: i32 },
    /// In a container that has no free slot for it yet. A request may pass through this, and its
    /// journal entry may show that, but none ends with it: see `slots`.
    AwaitingSlot { container: Name },
    /// In no container. Its `sold_to_vendor` piece has the terms of its buyback, unless it is on its way
    /// into or out of a socket, or out of a letter. No request ends with such an item.
    Outside,
}

impl Location {
    pub fn container(&self) -> Option<&Name> {
        match self {
            Self::Slot { container, .. } | Self::AwaitingSlot { container } => Some(container),
            Self::Outside => None,
        }
    }

    pub fn slot(&self) -> Option<i32> {
        match self {
            Self::Slot { slot, .. } => Some(*slot),
            Self::AwaitingSlot { .. } | Self::Outside => None,
        }
    }

    pub fn is_in(&self, container: &Name) -> bool {
        self.container() == Some(container)
    }
}

/// Where a caller wants an item; with no slot, in the first that is free.
#[derive(Clone, Debug)]
pub struct Destination {
    pub container: Name,
    pub slot: Option<i32>,
}

/// A location of one owner's.
#[derive(Clone, Debug)]
pub struct Place {
    pub owner: Owner,
    pub location: Location,
}

impl Place {
    pub fn of(item: &Item) -> Self {
        Self { owner: item.owner.clone(), location: item.location.clone() }
    }

    pub fn put(self, item: Item) -> Item {
        Item { owner: self.owner, location: self.location, ..item }
    }
}
