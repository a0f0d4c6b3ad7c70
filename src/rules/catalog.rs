//! What designers declare, checked and ready for the rules.
//!
//! The serde names in these types are the stored form of a published catalog: they never change.
//! A new field needs a default, and is not written while it has it. Files are recognised by a digest of
//! this form, so the same files must give the same form in every release.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::currency::Currency;
use super::items::{Container, Definition};
use super::limits::Limit;
use super::offers::Offer;
use super::pieces::{custom, equipment, fees, vendor};
use super::{Mistake, Name, Tag, TagKey};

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
    /// What was carried over from an earlier version, like "item lantern". Later files need not declare it.
    pub kept: BTreeSet<String>,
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
        self.limits.get_key_value(&tag.key()).ok_or_else(|| Mistake::unknown("action tag", tag))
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

    /// Checks a list's filter. A tag that no definition has is more likely a slip than a wish for an empty list.
    pub fn check_item_tags(&self, tags: &BTreeSet<Name>) -> Result<(), Mistake> {
        match tags.iter().find(|tag| !self.items.values().any(|definition| definition.tags.contains(tag))) {
            Some(tag) => Err(Mistake::unknown("item tag", tag)),
            None => Ok(()),
        }
    }

    /// Something in it that a replica of the first release would get wrong, if there is anything.
    pub fn novelty(&self) -> Option<String> {
        for (id, declaration) in &self.pieces {
            if declaration.fields.values().any(|it| matches!(it, custom::Value::Decimal(_) | custom::Value::List(_))) {
                return Some(format!("a decimal or a list, as in pieces.{id}.fields,"));
            }
        }
        for (id, Definition { tags, pieces, .. }) in &self.items {
            let key = match &pieces.equipment {
                _ if !tags.is_empty() => "tags",
                _ if !pieces.requires.is_empty() => "requires",
                Some(equipment) if !equipment.blocks.is_empty() => "equipment.blocks",
                Some(_) if pieces.stackable.is_some() => "equipment, on an item that stacks,",
                _ => continue,
            };
            return Some(format!("items.{id}.{key}"));
        }
        None
    }

    pub fn vendor(&self, id: &Name) -> Result<&vendor::Vendor, Mistake> {
        find(&self.vendors, "vendor", id)
    }

    pub fn offer(&self, id: &Name) -> Result<&Offer, Mistake> {
        find(&self.offers, "offer", id)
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
