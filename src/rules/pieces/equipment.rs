//! Equipment: a gear slot, fixed stats, and stats rolled once from a weighted pool.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{Act, StaticPieces, enhance, fees};
use crate::rules::items::{self, ContainerKind, Destination, Item, Place, Target};
use crate::rules::kinds::items::ItemCause;
use crate::rules::{Dice, Draft, Name, Player, Reason, Ruling, currency};

/// Stats are integers. A stat with 2 decimals shows 1250 as 12.50.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub decimals: u8,
}

pub type Stats = BTreeMap<Name, i64>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    pub gear_slot: Name,
    pub stats: Stats,
    /// How many entries of the pool are drawn, each at most once.
    pub rolls: usize,
    pub pool: Vec<PoolEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolEntry {
    pub stat: Name,
    pub min: i64,
    pub max: i64,
    pub weight: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rolls {
    pub stats: Stats,
}

pub(super) fn spawn(statics: &Static, dice: Option<&mut Dice>) -> Rolls {
    let mut rolls = Rolls::default();
    let Some(dice) = dice else { return rolls };
    let mut pool: Vec<_> = statics.pool.iter().enumerate().collect();
    for _ in 0..statics.rolls {
        let Ok(&(drawn, entry)) = pool.choose_weighted(dice, |(_, entry)| entry.weight) else { break };
        add(&mut rolls.stats, &entry.stat, dice.random_range(entry.min..=entry.max));
        pool.retain(|(index, _)| *index != drawn);
    }
    rolls
}

fn add(stats: &mut Stats, stat: &Name, value: i64) {
    let total = stats.entry(stat.clone()).or_default();
    *total = total.saturating_add(value);
}

/// Fixed stats, rolled stats and the bonuses of every enhancement level reached, added up.
pub fn effective_stats(statics: &StaticPieces, item: &Item) -> Stats {
    let fixed = statics.equipment.iter().map(|equipment| &equipment.stats);
    let rolled = item.pieces.equipment.iter().map(|rolls| &rolls.stats);
    let mut total = Stats::new();
    for (stat, value) in fixed.chain(rolled).chain(enhance::bonuses(statics, item)).flatten() {
        add(&mut total, stat, *value);
    }
    total
}

fn gear<'a>(draft: &Draft<'a>, player: &Player, target: Target) -> Ruling<(Item, &'a Static)> {
    let item = draft.held(player, target)?;
    let statics = draft.statics(&item)?.equipment.as_ref();
    let statics = statics.ok_or_else(|| item.refusal(Reason::NotApplicable, "is not equipment"))?;
    Ok((item, statics))
}

/// Equips into `slot`, or else the first free slot that fits, or else the first that fits. What
/// was there goes into the bag: into the new item's old slot, if that was in the bag.
pub(in crate::rules) fn equip(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    class: Option<&Name>,
    slot: Option<i32>,
) -> Ruling {
    let (mut item, statics) = gear(draft, player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Storage])?;
    draft.permit(player, &item, Act::Employ(class))?;
    let misfit = || item.refusal(Reason::WrongContainer, &format!("needs a {} slot", statics.gear_slot));
    let (id, container) = draft.container_of_kind(ContainerKind::Equipment).ok_or_else(misfit)?;
    let slots = draft.slots(player, id, &[ContainerKind::Equipment])?;
    let mut fitting = Vec::new();
    for (number, takes) in (1..).zip(&container.gear_slots) {
        if *takes == statics.gear_slot && slot.is_none_or(|wanted| wanted == number) {
            fitting.push(number);
        }
    }
    let first_free = fitting.iter().find(|number| slots.occupant(draft, **number).is_none());
    let slot = *first_free.or(fitting.first()).ok_or_else(misfit)?;
    if let Some(id) = slots.occupant(draft, slot) {
        let displaced = draft.held(player, Target { id, expected_version: None })?;
        draft.permit(player, &displaced, Act::Handle)?;
        let place = if item.location.is_in(&items::bag()) {
            Place::of(&item)
        } else {
            draft.slots(player, &items::bag(), &[ContainerKind::Storage])?.next_place()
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

pub(in crate::rules) fn reforge(draft: &mut Draft, player: &Player, target: Target) -> Ruling {
    let (mut item, statics) = gear(draft, player, target)?;
    if statics.rolls == 0 {
        return Err(item.refusal(Reason::NotApplicable, "has no rolled stats").into());
    }
    draft.permit(player, &item, Act::Handle)?;
    let siblings = draft.statics(&item)?;
    currency::charge(draft, player, &fees::of(draft.catalog, siblings, |fees| &fees.reforge), Some(item.id))?;
    draft.mark_rolled(item.id);
    if let Some(dice) = draft.dice() {
        item.pieces.equipment = Some(spawn(statics, Some(dice)));
        super::finish(siblings, &mut item.pieces);
    }
    draft.update(item);
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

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
            let equipped = targets
                .iter()
                .zip(&equips)
                .try_for_each(|(&target, &(_, slot))| game.run(Verb::Equip { target, class: None, slot }).map(drop));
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
    fn rolls_match_the_weights_and_cover_their_ranges() {
        let entry = |stat, weight| PoolEntry { stat: name(stat), min: 1, max: 4, weight };
        let statics = Static {
            gear_slot: name("ring"),
            stats: Stats::new(),
            rolls: 2,
            pool: vec![entry("a", 3), entry("b", 2), entry("c", 1)],
        };
        let (mut dice, mut drawn, mut values) = (Dice::seed_from_u64(1), Stats::new(), [0i64; 4]);
        for _ in 0..12_000 {
            let rolls = spawn(&statics, Some(&mut dice));
            assert_eq!(rolls.stats.len(), 2);
            for (stat, value) in rolls.stats {
                add(&mut drawn, &stat, 1);
                values[value as usize - 1] += 1;
            }
        }
        // Two draws without replacement include a, b and c in 51, 44 and 25 of 60 cases.
        for (found, expected) in drawn.into_values().zip([10_200, 8800, 5000]).chain(values.map(|found| (found, 6000)))
        {
            assert!((found - expected).abs() < 250, "{found} is far from {expected}");
        }
    }
}
