//! Putting equipment on and taking it off.

use super::equipment::{Static, gear};
use super::{Act, Qualities};
use crate::rules::items::{self, ContainerKind, Destination, Place, Slots, Target};
use crate::rules::kinds::items::ItemCause;
use crate::rules::{Draft, ItemId, Name, Player, Reason, Ruling};

/// A slot that an item could be worn in.
pub(in crate::rules) struct Fit {
    pub slot: i32,
    /// What would have to come off: first the slot's own item, and then those that block it or that it blocks.
    pub in_the_way: Vec<ItemId>,
}

struct Worn<'a> {
    slot: i32,
    gear_slot: &'a Name,
    item: ItemId,
    /// Whether it and the new item cannot both be worn, wherever that goes.
    clashes: bool,
}

/// The slot `wanted`, or else the first with nothing in the way, or else the first. `None` if no such slot takes the item.
pub(in crate::rules) fn best_fit(
    draft: &Draft,
    slots: &Slots,
    gear: &Static,
    wanted: Option<i32>,
) -> Ruling<Option<Fit>> {
    let mut fitting = Vec::new();
    let mut worn = Vec::new();
    for (slot, gear_slot) in (1..).zip(&draft.catalog.container(&slots.container)?.gear_slots) {
        if *gear_slot == gear.gear_slot && wanted.is_none_or(|wanted| wanted == slot) {
            fitting.push(slot);
        }
        worn.extend(slots.occupant(draft, slot).map(|item| Worn { slot, gear_slot, item, clashes: false }));
    }
    let definitions = draft.definitions_of(&slots.owner.account, &Vec::from_iter(worn.iter().map(|it| it.item)))?;
    for (worn, definition) in worn.iter_mut().zip(&definitions) {
        let other = draft.catalog.definition(definition)?.pieces.equipment.as_ref();
        worn.clashes =
            gear.blocks.contains(worn.gear_slot) || other.is_some_and(|it| it.blocks.contains(&gear.gear_slot));
    }

    // A two-handed weapon makes way by leaving its own slot, if that fits.
    let of_a_clash = worn.iter().find(|it| it.clashes && fitting.contains(&it.slot)).map(|it| it.slot);
    let first_free = fitting.iter().copied().find(|slot| !slots.is_taken(*slot));
    let Some(slot) = of_a_clash.or(first_free).or(fitting.first().copied()) else { return Ok(None) };
    worn.retain(|it| it.slot == slot || it.clashes);
    worn.sort_by_key(|it| it.slot != slot);
    Ok(Some(Fit { slot, in_the_way: worn.iter().map(|it| it.item).collect() }))
}

/// What was in the way goes into the bag: the first of it into the new item's old slot, if that was in the bag.
pub(in crate::rules) fn equip(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    qualities: &Qualities,
    slot: Option<i32>,
) -> Ruling {
    let (mut item, statics) = gear(draft, player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Storage])?;
    draft.permit(player, &item, Act::Employ(qualities))?;
    let misfit = || item.refusal(Reason::WrongContainer, &format!("needs a {} slot", statics.gear_slot));
    let (id, _) = draft.container_of_kind(ContainerKind::Equipment).ok_or_else(misfit)?;
    let slots = draft.slots(player, id, &[ContainerKind::Equipment])?;
    let Fit { slot, in_the_way } = best_fit(draft, &slots, statics, slot)?.ok_or_else(misfit)?;

    let mut vacated = item.location.is_in(&items::bag()).then(|| Place::of(&item));
    for id in in_the_way {
        let displaced = draft.held(player, Target::of(id))?;
        draft.permit(player, &displaced, Act::Handle)?;
        let place = match vacated.take() {
            Some(place) => place,
            None => draft.slots(player, &items::bag(), &[ContainerKind::Storage])?.next_place(),
        };
        draft.relocate(displaced, place, ItemCause::Moved);
    }
    super::equipped(draft.statics(&item)?, player, &mut item.pieces)?;
    draft.relocate(item, slots.place(slot), ItemCause::Moved);
    Ok(())
}

pub(in crate::rules) fn unequip(draft: &mut Draft, player: &Player, target: Target, to: &Destination) -> Ruling {
    let item = draft.held(player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Equipment])?;
    draft.permit(player, &item, Act::Handle)?;
    let place = draft.slots(player, &to.container, &[ContainerKind::Storage])?.choose(draft, to.slot)?;
    draft.relocate(item, place, ItemCause::Moved);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Game, name};
    use crate::rules::verb::Verb;

    #[test]
    fn items_go_to_the_slots_that_take_them() {
        for (equips, places) in [
            (vec![("copper_ring", None), ("copper_ring", None)], Ok(vec![("equipment", 3), ("equipment", 4)])),
            (vec![("copper_ring", Some(4)), ("copper_ring", Some(4))], Ok(vec![("bag", 2), ("equipment", 4)])),
            (vec![("iron_sword", None), ("iron_sword", None)], Ok(vec![("bag", 2), ("equipment", 1)])),
            (vec![("iron_sword", Some(2))], Err(Reason::WrongContainer)),
            (vec![("apple", None)], Err(Reason::NotApplicable)),
        ] {
            let mut game = Game::new();
            let targets: Vec<_> = equips.iter().map(|(definition, _)| game.create(definition, 1)).collect();
            let equipped = targets.iter().zip(&equips).try_for_each(|(&target, &(_, slot))| {
                game.run(Verb::Equip { target, qualities: Default::default(), slot }).map(drop)
            });
            let found = equipped
                .map(|()| Vec::from_iter(targets.iter().map(|target| game.item(*target)).map(|it| it.location)));
            assert_eq!(
                found,
                places.map(|places| Vec::from_iter(
                    places
                        .into_iter()
                        .map(|(container, slot)| items::Location::Slot { container: name(container), slot })
                ))
            );
        }
    }

    #[test]
    fn an_item_and_those_that_it_blocks_push_each_other_into_the_bag() {
        let catalog = "[items.maul]\nequipment = { gear_slot = 'main_hand', blocks = ['off_hand'] }\n\
                       [items.buckler]\nequipment = { gear_slot = 'off_hand' }\n\
                       [items.knuckles]\nequipment = { gear_slot = 'ring', blocks = ['ring'] }";
        for (equipped_in_turn, worn_at_the_end) in [
            ("iron_sword buckler", "iron_sword:1 buckler:5"),
            ("iron_sword buckler maul", "maul:1"),
            ("maul leather_vest buckler", "leather_vest:2 buckler:5"),
            ("copper_ring copper_ring knuckles", "knuckles:3"),
            ("knuckles copper_ring", "copper_ring:3"),
        ] {
            let mut game = Game::with_toml(catalog);
            let targets = Vec::from_iter(equipped_in_turn.split(' ').map(|definition| game.create(definition, 1)));
            for target in targets.iter().copied() {
                game.run(Verb::Equip { target, qualities: Qualities::default(), slot: None }).unwrap();
            }
            let items = targets.iter().map(|target| game.item(*target));
            let worn = items.filter(|item| !item.location.is_in(&items::bag()));
            let worn = Vec::from_iter(worn.map(|it| format!("{}:{}", it.definition, it.location.slot().unwrap())));
            assert_eq!(worn.join(" "), worn_at_the_end);
        }
    }
}
