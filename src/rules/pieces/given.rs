//! Dynamic pieces that a caller gives a new item, in place of those that its definition would make.
//!
//! A mistake here names a field of the message `Pieces`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::binding::Bound;
use super::durability::Durability;
use super::enhance::Enhancement;
use super::equipment::{Rolls, Stats};
use super::expiring::Deadline;
use super::sockets::Gem;
use super::{Birth, Pieces, StaticPieces, custom};
use crate::rules::catalog::Catalog;
use crate::rules::import::Fidelity;
use crate::rules::{Draft, Mistake, Name, Player, check_in_future};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GivenPieces {
    pub durability: Option<GivenDurability>,
    pub rolls: Option<BTreeMap<Name, GivenStat>>,
    pub enhance: Option<Enhancement>,
    pub deadline_millis: Option<i64>,
    pub bound_to: Option<Player>,
    /// Fields that are left out get their defaults.
    pub custom: BTreeMap<Name, custom::Piece>,
    /// By socket.
    pub gems: BTreeMap<i32, GivenGem>,
    /// An old item may hold fields that the catalog has dropped since.
    pub allows_undeclared_fields: bool,
}

/// It gets a new id.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenGem {
    pub definition: Name,
    pub pieces: GivenPieces,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GivenDurability {
    pub current: i64,
    /// With none, the definition's and its bonus.
    pub max: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GivenStat {
    /// In units of the stat's last decimal.
    pub value: i64,
    /// How many decimals the caller takes the stat to have, if they said.
    pub decimals: Option<i32>,
}

impl GivenPieces {
    /// Whether they fit the definition. Nothing here depends on a roll.
    pub fn check(&self, statics: &StaticPieces, catalog: &Catalog, receiver: &Player) -> Result<(), Mistake> {
        let lacking = |piece| Err(Mistake::invalid(piece, format!("is given, and the definition has no {piece}")));
        if self.durability.is_some() && statics.durability.is_none() {
            return lacking("durability");
        }
        if self.rolls.is_some() && statics.equipment.is_none() {
            return lacking("equipment");
        }
        if self.rolls.as_ref().is_some_and(|rolls| !rolls.is_empty()) && statics.stackable.is_some() {
            return Err(Mistake::invalid("equipment", "has rolled stats, which an item that stacks cannot have"));
        }
        if let Some(Enhancement { level, .. }) = self.enhance {
            let Some(highest) = statics.enhance.as_ref().map(|it| it.levels.len()) else { return lacking("enhance") };
            if level > highest {
                return Err(Mistake::invalid("enhance.level", format!("is {level}, and the highest is {highest}")));
            }
        }
        let max_follows_a_roll = statics.durability.as_ref().is_some_and(|it| it.bonus_stat.is_some());
        if max_follows_a_roll && self.rolls.is_none() && self.durability.is_some_and(|it| it.max.is_none()) {
            let problem = "needs the rolled stats too, since the item's maximum follows from them";
            return Err(Mistake::invalid("durability", problem));
        }
        for (socket, gem) in &self.gems {
            gem.check(*socket, statics, catalog, receiver)?;
        }
        self.check_references(catalog, receiver)
    }

    /// The part of [`Self::check`] that holds for any item, whatever has become of its definition.
    pub fn check_references(&self, catalog: &Catalog, receiver: &Player) -> Result<(), Mistake> {
        for (id, given) in self.rolls.iter().flatten() {
            let declared = i32::from(catalog.stats.get(id).ok_or_else(|| Mistake::unknown("stat", id))?.decimals);
            if let Some(decimals) = given.decimals.filter(|decimals| *decimals != declared) {
                let problem = format!("gives {id} {decimals} decimals, and the catalog gives it {declared}");
                return Err(Mistake::invalid("equipment", problem));
            }
        }
        if let Some(bound_to) = &self.bound_to
            && *bound_to != *receiver
            && *bound_to != Player::without_character(&receiver.account)
        {
            return Err(Mistake::invalid("binding", "must name the player who gets the item, or their account"));
        }
        Ok(())
    }

    pub fn check_in_future(&self, now_millis: i64) -> Result<(), Mistake> {
        if let Some(deadline_millis) = self.deadline_millis {
            check_in_future(deadline_millis, now_millis).map_err(|mistake| mistake.within("expiring"))?;
        }
        for deadline_millis in self.custom.values().filter_map(|piece| piece.deadline_millis) {
            check_in_future(deadline_millis, now_millis).map_err(|mistake| mistake.within("custom"))?;
        }
        self.gems.values().try_for_each(|gem| gem.pieces.check_in_future(now_millis)).map_err(within_gem)
    }

    /// Puts them in the place of those of a new item.
    pub fn lay_over(
        &self,
        pieces: &mut Pieces,
        statics: &StaticPieces,
        catalog: &Catalog,
        now_millis: i64,
    ) -> Result<(), Mistake> {
        if let Some(rolls) = self.rolls.as_ref().filter(|_| statics.stackable.is_none()) {
            let stats = Stats::from_iter(rolls.iter().map(|(id, given)| (id.clone(), given.value)));
            pieces.equipment = Some(Rolls { stats });
            super::finish(statics, pieces);
        }
        if let Some(GivenDurability { current, max }) = self.durability {
            let max = max.or(pieces.durability.map(|it| it.max)).unwrap_or(1);
            if current > max {
                return Err(Mistake::invalid("durability", format!("is {current}, and the item's maximum is {max}")));
            }
            pieces.durability = Some(Durability { current, max });
        }
        pieces.enhance = self.enhance.or(pieces.enhance);
        if let Some(deadline_millis) = self.deadline_millis {
            pieces.expiring = Some(Deadline { deadline_millis });
        }
        if let Some(bound_to) = &self.bound_to {
            pieces.binding = Some(Bound { to: bound_to.as_owner().holder });
        }
        self.lay_custom_over(pieces, statics, catalog, now_millis)
    }

    fn lay_custom_over(
        &self,
        pieces: &mut Pieces,
        statics: &StaticPieces,
        catalog: &Catalog,
        now_millis: i64,
    ) -> Result<(), Mistake> {
        for (name, given) in &self.custom {
            let mut declaration = Cow::Borrowed(catalog.piece(name)?);
            for (field, value) in given.fields.iter().filter(|_| self.allows_undeclared_fields) {
                declaration.to_mut().fields.entry(field.clone()).or_insert_with(|| value.clone());
            }
            let of_definition = statics.custom.get(name);
            let fields = declaration.fill(of_definition.unwrap_or(&declaration.fields).clone(), &given.fields);
            let fields = fields.map_err(|problem| Mistake::invalid(&format!("custom.{name}"), problem))?;
            let deadline_millis = given.deadline_millis.or(declaration.lasts_millis.map(|lasts| now_millis + lasts));
            // Items show their definition's pieces too. A copy of one would not stack, nor follow catalog edits.
            let is_shared = of_definition == Some(&fields) && deadline_millis.is_none() && !declaration.is_spawned();
            if !is_shared {
                pieces.custom.insert(name.clone(), custom::Piece { fields, deadline_millis });
            }
        }
        pieces.drop_lapsed(now_millis);
        if self.custom.is_empty() { Ok(()) } else { check_size("custom", pieces) }
    }

    /// Makes the gems, which take ids and dice, and puts them into a new item.
    pub(in crate::rules) fn lay_gems_over(
        &self,
        host: &mut Pieces,
        draft: &mut Draft,
        player: &Player,
        fidelity: Fidelity,
    ) -> Result<(), Mistake> {
        for (socket, given) in &self.gems {
            let pieces = given.make(draft, player, fidelity).map_err(within_gem)?;
            let gem = Gem { id: draft.new_item_id()?, definition: given.definition.clone(), version: 1, pieces };
            host.sockets.insert(*socket, gem);
        }
        if self.gems.is_empty() { Ok(()) } else { check_size("sockets", host) }
    }
}

impl GivenGem {
    fn check(&self, socket: i32, host: &StaticPieces, catalog: &Catalog, receiver: &Player) -> Result<(), Mistake> {
        let (id, statics) = (&self.definition, &catalog.definition(&self.definition)?.pieces);
        let kind = host.sockets.iter().flat_map(|it| it.numbered()).find(|(number, _)| *number == socket);
        let problem = match (kind, &statics.gem) {
            (None, _) => format!("fills socket {socket}, which the definition does not have"),
            (_, None) => format!("holds {id}, which is not a gem"),
            (Some((_, kind)), Some(gem)) if !gem.fits(kind) => {
                format!("puts {id} into a {kind} socket, which it does not fit")
            }
            _ => return self.pieces.check(statics, catalog, receiver).map_err(within_gem),
        };
        Err(Mistake::invalid("sockets", problem))
    }

    fn make(&self, draft: &mut Draft, player: &Player, fidelity: Fidelity) -> Result<Pieces, Mistake> {
        let (catalog, now_millis) = (draft.catalog, draft.now_millis);
        let statics = &catalog.definition(&self.definition)?.pieces;
        let mut pieces = Pieces::default();
        match fidelity {
            Fidelity::ExactCopy => self.pieces.check_references(catalog, player)?,
            Fidelity::ByCatalog => {
                pieces = super::create(statics, Birth { catalog, player, now_millis, dice: draft.dice() })?;
                super::equipped(statics, player, &mut pieces)?;
            }
        }
        self.pieces.lay_over(&mut pieces, statics, catalog, now_millis)?;
        Ok(pieces)
    }
}

pub fn within_gem(mistake: Mistake) -> Mistake {
    mistake.within("sockets.gems.pieces")
}

fn check_size(field: &str, pieces: &Pieces) -> Result<(), Mistake> {
    let bytes = pieces.custom_bytes();
    if bytes > custom::MAX_ITEM_BYTES {
        let problem = format!("takes {bytes} bytes; the limit for an item is {}", custom::MAX_ITEM_BYTES);
        return Err(Mistake::invalid(field, problem));
    }
    Ok(())
}
