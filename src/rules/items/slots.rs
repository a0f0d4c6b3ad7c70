//! Which slots of a container are free, and who gets them.
//!
//! Capacity is judged on a request's final state. An item that finds no free slot
//! [awaits one](Location::AwaitingSlot), and [`give_out_slots`] gives it one that a later operation
//! freed, or refuses the request.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::occupancy::SlotSet;
use super::{ContainerKind, Location, Place};
use crate::rules::draft::Recorded;
use crate::rules::kinds::items::{ContainerKey, ItemCause, ItemChange, TakenSlot};
use crate::rules::kinds::tallies::{Tally, TallyKey};
use crate::rules::kinds::{Effect, Part};
use crate::rules::{Draft, ItemId, Mistake, Name, Owner, Player, Reason, Refusal, Ruling};

/// The slots of one owner's container, as the draft has them.
pub struct Slots {
    pub owner: Owner,
    pub container: Name,
    capacity: i32,
    taken: SlotSet,
    /// How many items await a slot.
    awaiting: usize,
}

impl Slots {
    pub fn occupant(&self, draft: &Draft, slot: i32) -> Option<ItemId> {
        self.taken.contains(slot).then(|| draft.occupant_of_taken(&self.owner, &self.container, slot)).flatten()
    }

    pub fn highest_taken(&self, draft: &Draft) -> Option<TakenSlot> {
        let slot = self.taken.highest()?;
        Some(TakenSlot { slot, item: self.occupant(draft, slot)? })
    }

    /// How many slots are free. Items above a capacity that was lowered count against it.
    fn spare(&self) -> usize {
        usize::try_from(self.capacity).unwrap_or(0).saturating_sub(self.taken.count())
    }

    /// Lowest first.
    fn free(&self) -> impl Iterator<Item = i32> {
        self.taken.others().take(self.spare())
    }

    /// How many more stacks fit.
    pub fn room(&self) -> usize {
        self.spare().saturating_sub(self.awaiting)
    }

    pub fn is_taken(&self, slot: i32) -> bool {
        self.taken.contains(slot)
    }

    /// Follows a rule that fills one slot after another.
    pub fn take(&mut self, place: &Place) {
        if let Some(slot) = place.location.slot() {
            self.taken.insert(slot);
        }
    }

    pub fn place(&self, slot: i32) -> Place {
        Place { owner: self.owner.clone(), location: Location::Slot { container: self.container.clone(), slot } }
    }

    fn waiting_place(&self) -> Place {
        Place { owner: self.owner.clone(), location: Location::AwaitingSlot { container: self.container.clone() } }
    }

    /// Places for new stacks, without end: the free slots, and then places in which to await one.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let free = self.free().skip(self.awaiting).map(|slot| self.place(slot));
        free.chain(std::iter::repeat_with(|| self.waiting_place()))
    }

    pub fn next_place(&self) -> Place {
        self.places().next().unwrap_or_else(|| self.waiting_place())
    }

    /// The slot asked for, which must be free, or else the next place.
    pub fn choose(&self, draft: &Draft, slot: Option<i32>) -> Ruling<Place> {
        let Some(slot) = slot else { return Ok(self.next_place()) };
        let place = self.vacancy(draft, slot)?;
        let missing = self.taken.count() as i64 + 1 - i64::from(self.capacity);
        if missing > 0 {
            return Err(self.too_few(missing).into());
        }
        Ok(place)
    }

    /// A free slot, whether or not the container has room for one more stack.
    pub fn vacancy(&self, draft: &Draft, slot: i32) -> Ruling<Place> {
        if slot > self.capacity {
            let message = format!("{} has {} slots, and so no slot {slot}", self.container, self.capacity);
            return Err(Refusal::new(Reason::ContainerFull, message).about(&self.container).into());
        }
        if let Some(occupant) = self.occupant(draft, slot) {
            let message = format!("slot {slot} of {} holds another item", self.container);
            return Err(Refusal::new(Reason::SlotOccupied, message).about(&self.container).item(occupant).into());
        }
        Ok(self.place(slot))
    }

    pub fn too_few(&self, missing: i64) -> Refusal {
        let message = format!("{} has {} slots, which is {missing} too few", self.container, self.capacity);
        let refusal = Refusal::new(Reason::ContainerFull, message).about(&self.container).missing(missing);
        refusal.blaming(&self.owner.as_player())
    }
}

/// What [`Draft::slots`] needs loaded.
pub fn slot_parts(owner: &Owner, container: &Name) -> [Part; 3] {
    [
        Part::Slots(ContainerKey { holder: owner.holder.clone(), container: container.clone() }),
        Part::DueItems,
        Part::Tally(TallyKey { holder: owner.holder.clone(), tally: Tally::Capacity(container.clone()) }),
    ]
}

impl Draft<'_> {
    /// The slots of the player's container `id`, which must be of one of these kinds. What has
    /// expired in it is removed first, so that its slots are really free.
    pub(in crate::rules) fn slots(&mut self, player: &Player, id: &Name, kinds: &[ContainerKind]) -> Ruling<Slots> {
        let slots = self.slots_despite_loot(player, id, kinds)?;
        self.may_touch_slots(&slots.owner, id)?;
        Ok(slots)
    }

    /// For the items that await a slot, which promised loot has left room for.
    fn slots_despite_loot(&mut self, player: &Player, id: &Name, kinds: &[ContainerKind]) -> Ruling<Slots> {
        let container = self.catalog.container(id)?;
        if !kinds.contains(&container.kind) {
            let message = format!("this operation cannot put items into {id}");
            return Err(Refusal::new(Reason::WrongContainer, message).about(id).into());
        }
        let owner = player.owner(container.scope, id)?;
        self.require(&owner.account, slot_parts(&owner, id))?;
        for item in self.loaded_occupancy(&owner, id).into_iter().flat_map(|loaded| &loaded.expired) {
            if let Some(item) = self.present_item(&owner.account, *item) {
                self.remove(item.clone(), ItemCause::Expired);
            }
        }
        let occupancy = self.occupancy(&owner, id);
        let (taken, awaiting) = (occupancy.taken.clone(), occupancy.awaiting.len());
        let capacity = container.capacity_given(self.tally(&owner, &Tally::Capacity(id.clone()))?);
        Ok(Slots { owner, container: id.clone(), capacity, taken, awaiting })
    }
}

/// The container in which the change leaves its item awaiting a slot, if it does.
fn awaited_container(change: &ItemChange) -> Option<&Name> {
    match &change.item.location {
        Location::AwaitingSlot { container } if !change.removed => Some(container),
        _ => None,
    }
}

/// Gives a slot to every item that still awaits one, or refuses the first operation that left one
/// waiting in that container.
pub fn give_out_slots(draft: &mut Draft) -> Result<(), Mistake> {
    let mut first_operations = BTreeMap::new();
    for recorded in &draft.changes {
        if let Some(change) = recorded.change.item()
            && let Some(container) = awaited_container(change)
        {
            first_operations.entry((change.item.owner.clone(), container.clone())).or_insert(recorded.operation_index);
        }
    }
    let mut given = HashMap::default();
    for ((owner, container), operation_index) in first_operations {
        draft.begin_operation(operation_index);
        let ruling = give_out_in(draft, &owner, &container, &mut given);
        draft.keep_going(ruling)?;
    }
    write_into_changes(draft, given);
    Ok(())
}

/// For each container that stacks have entered, the first operation that put one there.
pub type Entered = BTreeMap<(Owner, Name), usize>;

/// `undo` has what takes back each of `changes`.
pub(in crate::rules) fn entered_containers(changes: &[Recorded], undo: &[Recorded]) -> Entered {
    let place = |recorded: &Recorded| {
        let item = &recorded.change.item().filter(|change| !change.removed)?.item;
        Some((item.owner.clone(), item.location.container()?.clone()))
    };
    let mut entered = Entered::new();
    for (after, before) in changes.iter().zip(undo) {
        if let Some(container) = place(after).filter(|container| Some(container) != place(before).as_ref()) {
            entered.entry(container).or_insert(after.operation_index);
        }
    }
    entered
}

/// Judges capacity at the end of an optional group. Waiting items get their slots only at the end of the request.
pub fn judge_room(draft: &mut Draft, entered: Entered) -> Result<(), Mistake> {
    for ((owner, container), operation_index) in entered {
        if !draft.occupancy(&owner, &container).awaiting.is_empty() {
            draft.begin_operation(operation_index);
            let ruling = slots_with_room(draft, &owner, &container);
            draft.keep_going(ruling)?;
        }
    }
    Ok(())
}

/// Refuses unless there is a free slot for every item that awaits one.
fn slots_with_room(draft: &mut Draft, owner: &Owner, container: &Name) -> Ruling<Slots> {
    let kinds = [ContainerKind::Storage, ContainerKind::Overflow];
    let slots = draft.slots_despite_loot(&owner.as_player(), container, &kinds)?;
    let missing = slots.awaiting.saturating_sub(slots.spare());
    if missing > 0 {
        return Err(slots.too_few(missing as i64).into());
    }
    Ok(slots)
}

fn give_out_in(draft: &mut Draft, owner: &Owner, container: &Name, given: &mut HashMap<ItemId, Location>) -> Ruling {
    let slots = slots_with_room(draft, owner, container)?;
    for (item, slot) in draft.occupancy(owner, container).awaiting.iter().zip(slots.free()) {
        given.insert(*item, slots.place(slot).location);
    }
    Ok(())
}

/// Puts each slot into its item's changes, from the last back to the one that brought it into the container.
fn write_into_changes(draft: &mut Draft, mut given: HashMap<ItemId, Location>) {
    for recorded in draft.changes.iter_mut().rev() {
        let Effect::Item(change) = &mut recorded.change.effect else { continue };
        let Some(location) = given.get(&change.item.id) else { continue };
        let awaits = awaited_container(change).is_some();
        if awaits {
            change.item.location = location.clone();
        }
        if !awaits || change.cause == ItemCause::Moved {
            given.remove(&change.item.id);
        }
    }
}
