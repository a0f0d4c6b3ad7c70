//! Gem: a unit can go into a [socket](super::sockets), where it adds stats to its host.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::equipment::Stats;
use crate::rules::Name;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    /// The kinds of socket that take it. Empty means all.
    pub fits: BTreeSet<Name>,
    pub stats: Stats,
}

impl Static {
    pub fn fits(&self, kind: &Name) -> bool {
        self.fits.is_empty() || self.fits.contains(kind)
    }
}
