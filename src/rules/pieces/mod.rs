//! Pieces: what an item is made of. Each has one file, and a line in the structs and hooks here.
//!
//! The field names of these structs, and of each piece, are their stored names.

pub mod binding;
pub mod class_restriction;
pub mod custom;
pub mod durability;
pub mod enhance;
pub mod equipment;
pub mod equipping;
pub mod expiring;
pub mod fees;
pub mod gem;
pub mod given;
pub mod requirements;
pub mod sockets;
pub mod stackable;
pub mod usable;
pub mod vendor;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::items::Item;
use super::{Dice, Draft, Mistake, Name, Player, Ruling};

/// What all items of a definition share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StaticPieces {
    pub stackable: Option<stackable::Static>,
    pub durability: Option<durability::Static>,
    pub equipment: Option<equipment::Static>,
    pub enhance: Option<enhance::Static>,
    pub usable: Option<usable::Static>,
    pub expiring: Option<expiring::Static>,
    pub class_restriction: Option<class_restriction::Static>,
    pub fees: Option<fees::Fees>,
    pub binding: Option<binding::Static>,
    pub custom: BTreeMap<Name, custom::Fields>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub requires: requirements::Attributes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sockets: Option<sockets::Static>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gem: Option<gem::Static>,
}

/// One item's own state, stored as one JSON object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pieces {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub durability: Option<durability::Durability>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equipment: Option<equipment::Rolls>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enhance: Option<enhance::Enhancement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expiring: Option<expiring::Deadline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<binding::Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sold_to_vendor: Option<vendor::Sold>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<Name, custom::Piece>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sockets: sockets::Gems,
    /// Pieces of a newer build, carried along untouched.
    #[serde(flatten)]
    pub unknown: BTreeMap<String, serde_json::Value>,
}

/// The circumstances in which an item is created.
pub struct Birth<'a> {
    pub catalog: &'a Catalog,
    pub player: &'a Player,
    pub now_millis: i64,
    pub dice: Option<&'a mut Dice>,
}

/// The first phase of creation: each static piece spawns its dynamic one, blind to the others.
pub fn create(statics: &StaticPieces, birth: Birth) -> Result<Pieces, Mistake> {
    let mut pieces = Pieces {
        durability: statics.durability.as_ref().map(durability::spawn),
        // Stacks roll nothing, and must stay equal to those made before they could be equipped.
        equipment: statics
            .equipment
            .as_ref()
            .filter(|_| statics.stackable.is_none())
            .map(|it| equipment::spawn(it, birth.dice)),
        enhance: statics.enhance.as_ref().map(|_| enhance::Enhancement::default()),
        expiring: statics.expiring.as_ref().map(|it| expiring::spawn(it, birth.now_millis)),
        binding: binding::bind(statics, binding::Moment::Pickup, birth.player)?,
        custom: custom::spawn(&statics.custom, birth.catalog, birth.now_millis)?,
        ..Pieces::default()
    };
    finish(statics, &mut pieces);
    Ok(pieces)
}

/// The second phase: each dynamic piece reads its finished siblings. It runs again after a reforge.
fn finish(statics: &StaticPieces, pieces: &mut Pieces) {
    durability::finish(statics, pieces);
}

/// An item has been equipped, or a gem socketed.
pub(super) fn equipped(statics: &StaticPieces, player: &Player, pieces: &mut Pieces) -> Result<(), Mistake> {
    pieces.binding = pieces.binding.take().or(binding::bind(statics, binding::Moment::Equip, player)?);
    Ok(())
}

/// What the game server says of the character who uses or equips an item.
#[derive(Clone, Debug, Default)]
pub struct Qualities {
    pub class: Option<Name>,
    pub attributes: requirements::Attributes,
}

/// What a player is about to do with an item, so that its pieces can object.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    /// Move, split, merge, sell, spend, destroy or regain it.
    Handle,
    /// Use or equip it.
    Employ(&'a Qualities),
    Give(&'a Player),
}

impl<'a> Draft<'a> {
    pub(super) fn statics(&self, item: &Item) -> Result<&'a StaticPieces, Mistake> {
        Ok(&self.catalog.definition(&item.definition)?.pieces)
    }

    pub(super) fn permit(&self, player: &Player, item: &Item, act: Act) -> Ruling {
        let statics = self.statics(item)?;
        durability::permit(item, act)?;
        class_restriction::permit(statics, item, act)?;
        requirements::permit(statics, item, act)?;
        binding::permit(player, item, act, self.now_millis)
    }
}

impl StaticPieces {
    pub fn max_stack(&self) -> i64 {
        self.stackable.as_ref().map_or(1, |stackable| stackable.max)
    }

    /// Whether each item has state that a stack could not share.
    pub fn is_one_of_a_kind(&self) -> bool {
        let is_single_gear = self.equipment.is_some() && self.stackable.is_none();
        self.durability.is_some()
            || self.enhance.is_some()
            || self.sockets.is_some()
            || self.has_rolls()
            || is_single_gear
    }

    /// The date on which all such items expire, if it has come.
    pub fn passed_expiry_millis(&self, now_millis: i64) -> Option<i64> {
        self.expiring.as_ref()?.at_millis.filter(|at_millis| *at_millis <= now_millis)
    }

    pub fn has_rolls(&self) -> bool {
        self.equipment.as_ref().is_some_and(|equipment| equipment.rolls > 0)
    }
}

impl Pieces {
    /// When the item ceases to exist.
    pub fn end_millis(&self) -> Option<i64> {
        let expiry = self.expiring.map(|it| it.deadline_millis);
        expiry.into_iter().chain(self.sold_to_vendor.as_ref().map(|it| it.deadline_millis)).min()
    }

    pub fn has_ended(&self, now_millis: i64) -> bool {
        self.end_millis().is_some_and(|end_millis| end_millis <= now_millis)
    }

    /// These, and then those of each gem.
    pub fn with_gems(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.sockets.values().map(|gem| &gem.pieces))
    }

    /// Whom the item stays with: the narrowest of its own bond and its gems'.
    pub fn bond_at(&self, now_millis: i64) -> Option<&binding::Bound> {
        let gems = self.sockets.values().filter(|gem| !gem.is_gone(now_millis));
        gems.filter_map(|gem| gem.pieces.binding.as_ref()).chain(&self.binding).max()
    }

    /// When time alone next changes the item, which is when the sweeper should look at it.
    pub fn due_millis(&self) -> Option<i64> {
        let of_custom = self.with_gems().flat_map(|it| it.custom.values()).filter_map(|piece| piece.deadline_millis);
        of_custom.chain(self.with_gems().filter_map(Self::end_millis)).min()
    }

    pub(super) fn drop_lapsed(&mut self, now_millis: i64) {
        self.drop_lapsed_gems(now_millis);
        self.drop_lapsed_custom(now_millis);
    }

    /// Its own, and its gems'.
    pub(super) fn drop_lapsed_custom(&mut self, now_millis: i64) {
        self.custom.retain(|_, piece| !piece.has_lapsed(now_millis));
        self.sockets.values_mut().for_each(|gem| gem.pieces.drop_lapsed_custom(now_millis));
    }

    pub(super) fn drop_lapsed_gems(&mut self, now_millis: i64) {
        self.sockets.retain(|_, gem| !gem.is_gone(now_millis));
    }

    /// The size of the custom pieces, its gems' included. No other piece can be large.
    pub fn custom_bytes(&self) -> usize {
        let all = self.with_gems().flat_map(|pieces| &pieces.custom);
        all.map(|(name, piece)| name.as_str().len() + custom::bytes_of(&piece.fields)).sum()
    }
}
