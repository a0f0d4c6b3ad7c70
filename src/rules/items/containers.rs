//! Containers as the catalog declares them, and resizing one player's.

use serde::{Deserialize, Serialize};

use super::Item;
use crate::rules::kinds::items::TakenSlot;
use crate::rules::kinds::tallies::Tally;
use crate::rules::{Draft, Mistake, Name, Owner, Player, Reason, Refusal, Ruling, Scope};

pub const MAX_SLOTS: i32 = 10_000;

/// The container that every catalog has, and that operations use unless they name another.
pub fn bag() -> Name {
    Name::trusted("bag")
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Container {
    pub scope: Scope,
    pub kind: ContainerKind,
    pub capacity: i32,
    /// For equipment, what each slot takes. A name may repeat: two rings.
    #[serde(default)]
    pub gear_slots: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContainerKind {
    #[default]
    Storage,
    /// Items enter by being equipped, and leave by being unequipped.
    Equipment,
    /// Items enter only by being granted or restored, and must be moved out before they are of use.
    Overflow,
}

impl<'a> Draft<'a> {
    /// The catalog's one container of a kind.
    pub(in crate::rules) fn container_of_kind(&self, kind: ContainerKind) -> Option<(&'a Name, &'a Container)> {
        self.catalog.containers.iter().find(|(_, container)| container.kind == kind)
    }

    /// Who holds the container `id` for this player.
    pub(in crate::rules) fn container_owner(&self, player: &Player, id: &Name) -> Result<Owner, Mistake> {
        player.owner(self.catalog.container(id)?.scope, id)
    }

    /// The id of the item's container, which must be of one of these kinds.
    pub(in crate::rules) fn must_be_in(&self, item: &Item, kinds: &[ContainerKind]) -> Ruling<Name> {
        let id = item.location.container().ok_or_else(|| item.refusal(Reason::ItemNotHeld, "was sold"))?;
        let kind = self.catalog.container(id)?.kind;
        if kinds.contains(&kind) {
            return Ok(id.clone());
        }
        let refusal = match kind {
            ContainerKind::Equipment => item.refusal(Reason::ItemEquipped, "is equipped"),
            ContainerKind::Overflow => {
                item.refusal(Reason::WrongContainer, &format!("must be moved out of {id} first"))
            }
            ContainerKind::Storage => item.refusal(Reason::WrongContainer, "is not equipped"),
        };
        Err(refusal.into())
    }
}

impl Container {
    /// The capacity for a player whose [`Tally::Capacity`] is `raised`.
    pub fn capacity_given(&self, raised: i64) -> i32 {
        self.capacity.max(i32::try_from(raised).unwrap_or(MAX_SLOTS))
    }
}

pub fn resize(draft: &mut Draft, player: &Player, id: &Name, capacity: i64) -> Ruling {
    let container = draft.catalog.container(id)?;
    if container.kind == ContainerKind::Equipment {
        return Err(Mistake::invalid("container_id", "names equipment, whose slots the catalog fixes").into());
    }
    if !(container.capacity.into()..=MAX_SLOTS.into()).contains(&capacity) {
        let problem =
            format!("must be from {}, the catalog's size of {id}, to {MAX_SLOTS}, not {capacity}", container.capacity);
        return Err(Mistake::invalid("capacity", problem).into());
    }
    let slots = draft.slots(player, id, &[container.kind])?;
    if let Some(TakenSlot { slot, item }) = slots.highest_taken(draft)
        && i64::from(slot) > capacity
    {
        let message = format!("slot {slot} of {id} holds an item, so it cannot shrink to {capacity}");
        return Err(Refusal::new(Reason::SlotOccupied, message).about(id).item(item).into());
    }
    draft.set_tally(&slots.owner, Tally::Capacity(id.clone()), capacity)
}
