//! Containers and their slots.
//!
//! Capacity is judged on a request's final state. An item that finds no free slot waits in slot 0,
//! and [`seat_the_waiting`] gives it one that a later operation freed, or refuses the request.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Item;
use crate::rules::journal::{Cause, Effect, ItemChange};
use crate::rules::state::{Part, Tally};
use crate::rules::{Draft, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling, Scope};

pub const MAX_SLOTS: i32 = 10_000;

/// The container that every catalog has, and that operations use unless they name another.
pub fn bag() -> Name {
    Name::trusted("bag")
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Container {
    pub scope: Scope,
    pub kind: Kind,
    pub capacity: i32,
    /// For equipment, what each slot takes. A name may repeat: two rings.
    #[serde(default)]
    pub gear_slots: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Storage,
    /// Items enter by being equipped, and leave by being unequipped.
    Equipment,
    /// Items enter by grants alone, and must be moved out before they are of use.
    Overflow,
}

/// Where a caller wants an item; with no slot, in the first that is free.
#[derive(Clone, Debug)]
pub struct Destination {
    pub container: Name,
    pub slot: Option<i32>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub owner: Player,
    pub container: Name,
    pub slot: i32,
}

impl Place {
    pub fn of(item: &Item) -> Self {
        Self { owner: item.owner.clone(), container: item.container.clone(), slot: item.slot }
    }

    pub fn put(self, item: Item) -> Item {
        Item { owner: self.owner, container: self.container, slot: self.slot, ..item }
    }
}

/// One owner's container as the draft has it.
pub struct Shelf {
    pub owner: Player,
    pub id: Name,
    capacity: i32,
    taken: BTreeMap<i32, ItemId>,
    waiting: Vec<ItemId>,
}

impl Shelf {
    pub fn occupant(&self, slot: i32) -> Option<ItemId> {
        self.taken.get(&slot).copied()
    }

    /// The free slots, lowest first. Items above a capacity that was lowered count against it.
    fn free(&self) -> impl Iterator<Item = i32> {
        let spare = usize::try_from(self.capacity).unwrap_or(0).saturating_sub(self.taken.len());
        (1..=self.capacity).filter(|slot| !self.taken.contains_key(slot)).take(spare)
    }

    /// How many more stacks fit.
    pub fn room(&self) -> usize {
        self.free().count().saturating_sub(self.waiting.len())
    }

    pub fn place(&self, slot: i32) -> Place {
        Place { owner: self.owner.clone(), container: self.id.clone(), slot }
    }

    /// Places for new stacks without end: the free slots, and then waiting places.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.free().skip(self.waiting.len()).chain(std::iter::repeat(0)).map(|slot| self.place(slot))
    }

    /// The slot asked for, which must be free, or else the next place.
    pub fn choose(&self, slot: Option<i32>) -> Ruling<Place> {
        let Some(slot) = slot else { return Ok(self.places().next().unwrap_or_else(|| self.place(0))) };
        let place = self.vacancy(slot)?;
        match self.taken.len() as i64 + 1 - i64::from(self.capacity) {
            ..=0 => Ok(place),
            missing => Err(self.too_small(missing).into()),
        }
    }

    /// A free slot, whether or not the container has room for one more stack.
    pub fn vacancy(&self, slot: i32) -> Ruling<Place> {
        if slot > self.capacity {
            let message = format!("{} has {} slots, and so no slot {slot}", self.id, self.capacity);
            return Err(Refusal::new(Reason::ContainerFull, message).about(&self.id).into());
        }
        if let Some(occupant) = self.occupant(slot) {
            let message = format!("slot {slot} of {} holds another item", self.id);
            return Err(Refusal::new(Reason::SlotOccupied, message).about(&self.id).item(occupant).into());
        }
        Ok(self.place(slot))
    }

    pub fn too_small(&self, missing: i64) -> Refusal {
        let message = format!("{} has {} slots, which is {missing} too few", self.id, self.capacity);
        let refusal = Refusal::new(Reason::ContainerFull, message).about(&self.id).missing(missing);
        refusal.blaming(&self.owner)
    }
}

impl<'a> Draft<'a> {
    /// The catalog's one container of a kind.
    pub(in crate::rules) fn container_of_kind(&self, kind: Kind) -> Option<(&'a Name, &'a Container)> {
        self.catalog.containers.iter().find(|(_, container)| container.kind == kind)
    }

    /// Who holds the container `id` for this player.
    pub(super) fn keeper(&self, player: &Player, id: &Name) -> Result<Player, Mistake> {
        player.owner(self.catalog.container(id)?.scope, id)
    }

    /// Refuses an item that is not in a container of one of these kinds.
    pub(in crate::rules) fn must_be_in(&self, item: &Item, kinds: &[Kind]) -> Ruling {
        let kind = self.catalog.container(&item.container)?.kind;
        Err(match kind {
            _ if kinds.contains(&kind) => return Ok(()),
            Kind::Equipment => item.refusal(Reason::ItemEquipped, "is equipped").into(),
            Kind::Overflow => {
                item.refusal(Reason::WrongContainer, &format!("must be moved out of {} first", item.container)).into()
            }
            Kind::Storage => item.refusal(Reason::WrongContainer, "is not equipped").into(),
        })
    }

    /// The player's container `id`, which must be of one of these kinds. What has expired in it is
    /// removed first, so that the slots are really free.
    pub(in crate::rules) fn shelf(&mut self, player: &Player, id: &Name, kinds: &[Kind]) -> Ruling<Shelf> {
        let container = self.catalog.container(id)?;
        if !kinds.contains(&container.kind) {
            let message = format!("this operation cannot put items into {id}");
            return Err(Refusal::new(Reason::WrongContainer, message).about(id).into());
        }
        let owner = player.owner(container.scope, id)?;
        let base = self.require(&owner.account, shelf_parts(&owner, id))?;
        let inside = |item: &&Item| item.owner == owner && item.container == *id;
        let expired = self.known_items(&owner.account).filter(inside).filter(|item| item.is_gone(self.now_millis));
        for item in expired.cloned().collect::<Vec<_>>() {
            self.remove(item, Cause::Expired);
        }

        let stored = base.slots.get(&(owner.character.clone(), id.clone())).into_iter().flatten();
        let mut taken: BTreeMap<_, _> =
            stored.filter(|(_, id)| self.known_item(&owner.account, *id).is_none()).copied().collect();
        let mut waiting = Vec::new();
        for item in self.known_items(&owner.account).filter(inside) {
            match item.slot {
                0 => waiting.push(item.id),
                slot => drop(taken.insert(slot, item.id)),
            }
        }
        let capacity = container.capacity_given(self.tally(&owner, &Tally::Capacity(id.clone()))?);
        Ok(Shelf { owner, id: id.clone(), capacity, taken, waiting })
    }
}

/// What [`Draft::shelf`] needs loaded.
pub(super) fn shelf_parts(owner: &Player, id: &Name) -> [Part; 3] {
    let character = &owner.character;
    [Part::Slots(character.clone(), id.clone()), Part::Due, Part::Tally(character.clone(), Tally::Capacity(id.clone()))]
}

impl Container {
    /// The capacity for a player whose [`Tally::Capacity`] is `raised`.
    pub fn capacity_given(&self, raised: i64) -> i32 {
        self.capacity.max(i32::try_from(raised).unwrap_or(MAX_SLOTS))
    }
}

pub fn resize(draft: &mut Draft, player: &Player, id: &Name, capacity: i64) -> Ruling {
    let container = draft.catalog.container(id)?;
    if container.kind == Kind::Equipment {
        return Err(Mistake::invalid("container_id", "names equipment, whose slots the catalog fixes").into());
    }
    if !(container.capacity.into()..=MAX_SLOTS.into()).contains(&capacity) {
        let problem = format!("must be from {}, the catalog's size of {id}, to {MAX_SLOTS}", container.capacity);
        return Err(Mistake::invalid("capacity", problem).into());
    }
    let shelf = draft.shelf(player, id, &[container.kind])?;
    if let Some((slot, item)) = shelf.taken.last_key_value().filter(|(slot, _)| i64::from(**slot) > capacity) {
        let message = format!("slot {slot} of {id} holds an item, so it cannot shrink to {capacity}");
        return Err(Refusal::new(Reason::SlotOccupied, message).about(id).item(*item).into());
    }
    draft.set_tally(&shelf.owner, Tally::Capacity(id.clone()), capacity)
}

impl ItemChange {
    fn waits(&self) -> bool {
        self.item.slot == 0 && !self.removed && !self.item.is_sold()
    }
}

/// Gives every item that still waits a slot, or refuses the operation that left it waiting.
pub fn seat_the_waiting(draft: &mut Draft) -> Result<(), Mistake> {
    let mut crowded = BTreeMap::new();
    for recorded in &draft.changes {
        if let Some(change) = recorded.change.item().filter(|it| it.waits()) {
            crowded.entry((change.item.owner.clone(), change.item.container.clone())).or_insert(recorded.index);
        }
    }
    let mut seats = HashMap::default();
    for ((owner, id), index) in crowded {
        draft.index = index;
        let seated = draft.shelf(&owner, &id, &[Kind::Storage, Kind::Overflow]).and_then(|shelf| {
            match shelf.waiting.len().saturating_sub(shelf.free().count()) {
                0 => Ok(shelf.waiting.iter().copied().zip(shelf.free()).collect::<Vec<_>>()),
                missing => Err(shelf.too_small(missing as i64).into()),
            }
        });
        seats.extend(draft.carry_on(seated)?.into_iter().flatten());
    }
    // Backwards, as far as the item's stay in the container that seated it reaches.
    for recorded in draft.changes.iter_mut().rev() {
        let Effect::Item(change) = &mut recorded.change.effect else { continue };
        match seats.get(&change.item.id) {
            Some(slot) if change.waits() => change.item.slot = *slot,
            _ => drop(seats.remove(&change.item.id)),
        }
        if change.cause == Cause::Moved {
            seats.remove(&change.item.id);
        }
    }
    Ok(())
}
