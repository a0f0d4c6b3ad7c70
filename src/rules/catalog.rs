//! What designers declare, checked and ready for the rules.
//!
//! The serde names in these types are the stored form of a published catalog: they never change.
//! A new field needs a default, and is not written while it has it. Files are recognised by a digest of
//! this form, so the same files must give the same form in every release.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::allowance::Allowance;
use super::currency::Currency;
use super::items::{Container, Definition};
use super::limits::Limit;
use super::loot::{self, pity};
use super::offers::Offer;
use super::pieces::{custom, equipment, fees, vendor};
use super::stops::Switch;
use super::{Mistake, Name, Tag, TagKey, mail};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Catalog {
    /// 0 until it is published.
    #[serde(skip)]
    pub version: i64,
    pub limits: BTreeMap<TagKey, Limit>,
    pub currencies: BTreeMap<Name, Currency>,
    pub containers: BTreeMap<Name, Container>,
    pub stats: BTreeMap<Name, equipment::Stat>,
    pub pieces: BTreeMap<Name, custom::Declaration>,
    pub items: BTreeMap<Name, Definition>,
    pub vendors: BTreeMap<Name, vendor::Vendor>,
    pub offers: BTreeMap<Name, Offer>,
    pub fees: fees::Fees,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub loot: BTreeMap<Name, loot::Table>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pity: BTreeMap<Name, pity::Counter>,
    #[serde(skip_serializing_if = "is_default")]
    pub mail: mail::Settings,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub switched_off: BTreeSet<Switch>,
    #[serde(skip_serializing_if = "is_default")]
    pub allowance: Allowance,
    /// What was carried over from an earlier version, like "item lantern". Later files need not declare it.
    pub kept: BTreeSet<String>,
    #[serde(skip)]
    pub item_tags: Derived<BTreeSet<Name>>,
}

/// What is worked out from a catalog when it is first needed. It has no part in comparisons, and a clone starts afresh.
#[derive(Debug)]
pub struct Derived<T>(OnceLock<T>);

impl<T> Derived<T> {
    pub(super) fn get_or_init(&self, work_out: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(work_out)
    }
}

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Clone for Derived<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// For serde's `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One of the files that a catalog is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

fn find<'a, T>(all: &'a BTreeMap<Name, T>, kind: &'static str, id: &Name) -> Result<&'a T, Mistake> {
    all.get(id).ok_or_else(|| Mistake::unknown(kind, id))
}

impl Catalog {
    pub fn limit(&self, tag: &Tag) -> Result<(&TagKey, &Limit), Mistake> {
        tag.find_in(&self.limits).ok_or_else(|| Mistake::unknown("action tag", tag))
    }

    /// A stored tag as the catalog spells it, or in lower case if the catalog no longer has it.
    pub fn spelling<'a>(&'a self, tag: &'a TagKey) -> &'a str {
        self.limits.get(tag).map_or(tag.as_str(), |limit| limit.tag.as_str())
    }

    pub fn currency(&self, id: &Name) -> Result<&Currency, Mistake> {
        find(&self.currencies, "currency", id)
    }

    pub fn container(&self, id: &Name) -> Result<&Container, Mistake> {
        find(&self.containers, "container", id)
    }

    pub fn piece(&self, id: &Name) -> Result<&custom::Declaration, Mistake> {
        find(&self.pieces, "custom piece", id)
    }

    pub fn definition(&self, id: &Name) -> Result<&Definition, Mistake> {
        find(&self.items, "item definition", id)
    }

    pub fn is_stackable(&self, definition: &Name) -> bool {
        self.items.get(definition).is_some_and(|it| it.pieces.stackable.is_some())
    }

    /// 1 for an unknown definition.
    pub fn max_stack(&self, definition: &Name) -> i64 {
        self.items.get(definition).map_or(1, |it| it.pieces.max_stack())
    }

    /// How many new stacks it takes to hold so many units.
    pub fn stacks_for(&self, definition: &Name, units: i64) -> i64 {
        let max = self.max_stack(definition);
        units / max + i64::from(units % max > 0)
    }

    /// Every tag that some definition has.
    pub fn item_tags(&self) -> &BTreeSet<Name> {
        self.item_tags.get_or_init(|| self.items.values().flat_map(|definition| &definition.tags).cloned().collect())
    }

    /// Checks a list's filter. A tag that no definition has is more likely a slip than a wish for an empty list.
    pub fn check_item_tags(&self, tags: &BTreeSet<Name>) -> Result<(), Mistake> {
        match tags.iter().find(|tag| !self.item_tags().contains(tag)) {
            Some(tag) => Err(Mistake::unknown("item tag", tag)),
            None => Ok(()),
        }
    }

    pub fn vendor(&self, id: &Name) -> Result<&vendor::Vendor, Mistake> {
        find(&self.vendors, "vendor", id)
    }

    pub fn offer(&self, id: &Name) -> Result<&Offer, Mistake> {
        find(&self.offers, "offer", id)
    }

    pub fn loot_table(&self, id: &Name) -> Result<(&Name, &loot::Table), Mistake> {
        self.loot.get_key_value(id).ok_or_else(|| Mistake::unknown("loot table", id))
    }

    pub fn pity_counter(&self, id: &Name) -> Result<&pity::Counter, Mistake> {
        find(&self.pity, "pity counter", id)
    }
}

/// Names a published catalog. It is random, because version numbers repeat after a restore from
/// backup and replicas cache catalogs by this id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CatalogId(pub i64);

impl CatalogId {
    /// What is live before anything has been published.
    pub const EMPTY: Self = Self(0);
}

impl From<i64> for CatalogId {
    fn from(stored: i64) -> Self {
        Self(stored)
    }
}
