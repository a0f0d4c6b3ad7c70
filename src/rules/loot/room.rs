//! How many slots the worst outcome takes, and whether the player has them.

use std::collections::BTreeMap;

use super::promises::{Promise, WorstCase};
use super::reach::total;
use super::{Prize, Thing};
use crate::rules::catalog::Catalog;
use crate::rules::items::{self, ContainerKind, Slots, bag, slot_parts};
use crate::rules::kinds::{Kind, Part};
use crate::rules::{Draft, Mistake, Name, Owner, Ruling, Viewer};

/// For more kinds of stack than this, all of the account's items are loaded.
const MAX_DEFINITIONS_LOOKED_UP: usize = 64;

/// The room that is kept for a player's promises so far.
pub struct Reservation {
    /// Who holds the bag.
    bag: Owner,
    /// Who holds the overflow container, if the promise may use it.
    overflow: Option<Owner>,
    pub(super) stacks: i64,
    /// How many stacks the bag may be short of.
    spilt: i64,
    pub(super) piece_bytes: i64,
}

impl Reservation {
    pub(super) fn is_in(&self, owner: &Owner, container: &Name, catalog: &Catalog) -> bool {
        if *container == bag() {
            return self.bag == *owner;
        }
        let is_overflow = catalog.containers.get(container).is_some_and(|it| it.kind == ContainerKind::Overflow);
        is_overflow && self.overflow.as_ref() == Some(owner)
    }
}

pub(super) fn parts_to_load(draft: &Draft, new: &Promise) -> Result<Vec<Part>, Mistake> {
    let overflow = draft.overflow_for(new.when_full)?;
    let definitions = Vec::from_iter(new.things().filter_map(Thing::as_item));
    if definitions.is_empty() {
        return Ok(Vec::new());
    }
    let stackable = definitions.into_iter().filter(|id| draft.catalog.is_stackable(id));
    let mut parts = Vec::from_iter(stackable.cloned().map(Part::Stacks));
    if parts.len() > MAX_DEFINITIONS_LOOKED_UP {
        parts = vec![Part::All(Kind::Items, Viewer::WholeAccount)];
    }
    for container in [&bag()].into_iter().chain(overflow) {
        parts.extend(slot_parts(&draft.container_owner(&new.player, container)?, container));
    }
    Ok(parts)
}

/// `worst` is of all the player's promises, the new one included.
pub(super) fn reserve(draft: &mut Draft, earlier: &[Promise], new: &Promise, worst: &WorstCase) -> Ruling<Reservation> {
    let of_others = earlier.iter().filter(|it| it.player != new.player);
    let others = BTreeMap::from_iter(of_others.filter_map(|it| Some((&it.player, it.room.as_ref()?))));
    let slots = draft.slots(&new.player, &bag(), &[ContainerKind::Storage])?;
    let in_same_bag = total(others.values().filter(|it| it.bag == slots.owner).map(|it| it.stacks));
    let is_bag_shared = others.values().any(|it| it.bag == slots.owner);

    let (mut new_stacks, mut largest_bytes) = (BTreeMap::new(), 0);
    for (thing, most) in &worst.most {
        let Some(id) = thing.as_item() else { continue };
        let fit = items::fit(draft, &new.player, &slots, id, *most)?;
        // Another character's drops may have topped the same stacks up first.
        let units = if is_bag_shared { *most } else { most - fit.onto_stacks };
        new_stacks.insert(id, draft.catalog.stacks_for(id, units));
        largest_bytes = largest_bytes.max(fit.piece_bytes as i64);
    }
    let stacks = most_stacks(worst, &new_stacks, draft.catalog);
    let spilt = lacking(&slots, stacks.saturating_add(in_same_bag));
    let piece_bytes = stacks.saturating_mul(largest_bytes);

    let Some(id) = draft.overflow_for(new.when_full)? else {
        refuse_if_any(&slots, spilt)?;
        return Ok(Reservation { bag: slots.owner, overflow: None, stacks, spilt, piece_bytes });
    };
    let overflow = draft.slots(&new.player, id, &[ContainerKind::Overflow])?;
    let in_same_overflow = others.values().filter(|it| it.overflow.as_ref() == Some(&overflow.owner));
    refuse_if_any(&overflow, lacking(&overflow, total(in_same_overflow.map(|it| it.spilt).chain([spilt]))))?;
    Ok(Reservation { bag: slots.owner, overflow: Some(overflow.owner), stacks, spilt, piece_bytes })
}

fn lacking(slots: &Slots, stacks: i64) -> i64 {
    (stacks - slots.room() as i64).max(0)
}

fn refuse_if_any(slots: &Slots, lacking: i64) -> Ruling {
    if lacking > 0 { Err(slots.too_few(lacking).into()) } else { Ok(()) }
}

/// For a player who holds nothing that could be topped up.
pub fn most_stacks_of(table: &Name, times: i64, catalog: &Catalog) -> i64 {
    let worst = WorstCase::of_table(table, times, catalog);
    let items = worst.most.iter().filter_map(|(thing, most)| Some((thing.as_item()?, *most)));
    most_stacks(&worst, &items.map(|(id, most)| (id, catalog.stacks_for(id, most))).collect(), catalog)
}

/// `new_stacks` has the most for each definition by itself.
///
/// The exact figure would take trying every outcome, so this is the lower of two that are never too low. The first
/// suits few draws among many things, and the second many draws of things that stack.
fn most_stacks(worst: &WorstCase, new_stacks: &BTreeMap<&Name, i64>, catalog: &Catalog) -> i64 {
    let cap = |id: &Name| new_stacks.get(id).copied().unwrap_or(0);
    let if_none_merge = highest_sum(worst, catalog, |id, units| catalog.stacks_for(id, units).min(cap(id)));

    let of_singles = highest_sum(worst, catalog, |id, units| if catalog.is_stackable(id) { 0 } else { units });
    let of_stackables = new_stacks.iter().filter(|(id, _)| catalog.is_stackable(id)).map(|(_, stacks)| *stacks);
    let if_all_drop = total(of_stackables.chain([of_singles]));
    if_none_merge.min(if_all_drop)
}

/// The most that the worst case can add up to, where so many units of an item count for `value`.
fn highest_sum(worst: &WorstCase, catalog: &Catalog, value: impl Fn(&Name, i64) -> i64) -> i64 {
    let of_thing = |thing: &Thing, units: i64| thing.as_item().map_or(0, |id| value(id, units));
    let mut sum = total(worst.beside.iter().map(|(thing, units)| of_thing(thing, *units)));
    let mut of_tables = BTreeMap::<&Name, i64>::new();
    for (id, times) in &worst.openings {
        let within = catalog.loot.get(*id).into_iter().flat_map(|table| &table.reach(catalog).inner_ids);
        for (id, table) in within.chain([*id]).filter_map(|id| catalog.loot.get_key_value(id)) {
            let of_inner = |id: &Name| of_tables.get(id).copied().unwrap_or(0);
            of_tables.insert(id, table.highest_sum(|Prize { thing, max, .. }| of_thing(thing, *max), of_inner));
        }
        sum = sum.saturating_add(of_tables.get(id).map_or(0, |of_one| of_one.saturating_mul(*times)));
    }
    sum
}
