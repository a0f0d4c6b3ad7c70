//! Durability: wear and repair. At 0 an item is broken, not gone.

use serde::{Deserialize, Serialize};

use super::{Act, Pieces, StaticPieces, fees};
use crate::rules::costs::{self, Payment, Terms};
use crate::rules::items::{Item, Target};
use crate::rules::{Amount, Draft, Name, Player, Reason, Ruling};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    pub max: i64,
    /// A rolled stat that adds to this item's maximum.
    #[serde(default)]
    pub bonus_stat: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Durability {
    pub current: i64,
    pub max: i64,
}

/// So many points off this item.
#[derive(Clone, Copy, Debug)]
pub struct Wear {
    pub target: Target,
    pub amount: Amount,
}

pub(super) fn spawn(statics: &Static) -> Durability {
    Durability { current: statics.max, max: statics.max }
}

/// Adds the rolled bonus to the maximum. The wear stays, and so does being broken or not.
pub(super) fn finish(statics: &StaticPieces, pieces: &mut Pieces) {
    let Some(Static { max, bonus_stat: Some(stat) }) = &statics.durability else { return };
    let Some(durability) = &mut pieces.durability else { return };
    let bonus = pieces.equipment.as_ref().and_then(|rolls| rolls.stats.get(stat));
    let max = max.saturating_add(bonus.copied().unwrap_or(0)).max(1);
    let current = if durability.current == 0 { 0 } else { (max - (durability.max - durability.current)).max(1) };
    *durability = Durability { current, max };
}

pub(super) fn permit(item: &Item, act: Act) -> Ruling {
    match (act, item.pieces.durability) {
        (Act::Employ(_), Some(Durability { current: 0, .. })) => {
            Err(item.refusal(Reason::ItemBroken, "is broken").into())
        }
        _ => Ok(()),
    }
}

/// The item's own durability or, if its definition gained the piece later, a fresh one.
pub fn of(statics: &StaticPieces, item: &Item) -> Option<Durability> {
    item.pieces.durability.or_else(|| statics.durability.as_ref().map(spawn))
}

fn durable(draft: &Draft, player: &Player, target: Target) -> Ruling<(Item, Durability)> {
    draft.must_not_follow_a_roll(target)?;
    let item = draft.held(player, target)?;
    let durability =
        of(draft.statics(&item)?, &item).ok_or_else(|| item.refusal(Reason::NotApplicable, "has no durability"))?;
    Ok((item, durability))
}

pub(in crate::rules) fn wear(draft: &mut Draft, player: &Player, wear: &[Wear]) -> Ruling {
    for Wear { target, amount } in wear {
        let found = durable(draft, player, *target);
        if let Some((mut item, durability)) = draft.keep_going(found)? {
            item.pieces.durability =
                Some(Durability { current: (durability.current - amount.get()).max(0), ..durability });
            draft.update(item);
        }
    }
    Ok(())
}

pub(in crate::rules) fn repair(draft: &mut Draft, player: &Player, target: Target, payment: &Payment) -> Ruling {
    let (mut item, Durability { current, max }) = durable(draft, player, target)?;
    if current == max {
        return Err(item.refusal(Reason::NothingToDo, "is not worn").into());
    }
    let fee = fees::of(draft.catalog, draft.statics(&item)?, |fees| &fees.repair_per_point).times(max - current)?;
    costs::charge(draft, player, &fee, Terms::sparing(item.id), payment)?;
    item.pieces.durability = Some(Durability { current: max, max });
    draft.update(item);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Wear;
    use crate::rules::Reason::*;
    use crate::rules::testing::{Game, amount, name};
    use crate::rules::verb::Verb;

    #[test]
    fn wear_stops_at_zero_and_repair_is_paid_by_the_point() {
        for (wear, gold, current, gold_left) in
            [(30, 100, 70, Ok(70)), (i64::MAX, 100, 0, Ok(0)), (30, 29, 70, Err(InsufficientBalance))]
        {
            let mut game = Game::with_gold(gold);
            let target = game.create("iron_sword", 1);
            game.run(Verb::Wear { wear: vec![Wear { target, amount: amount(wear) }] }).unwrap();
            assert_eq!(game.item(target).pieces.durability.unwrap().current, current);
            assert_eq!(game.run(Verb::Repair { target, payment: Default::default() }).map(|_| game.gold()), gold_left);
            assert_eq!(
                game.item(target).pieces.durability.unwrap().current,
                if gold_left.is_ok() { 100 } else { current }
            );
        }
    }

    #[test]
    fn what_is_broken_or_whole_is_refused() {
        let mut game = Game::with_gold(100);
        let (target, ring) = (game.create("iron_sword", 1), game.create("copper_ring", 1));
        assert_eq!(game.run(Verb::Repair { target, payment: Default::default() }), Err(NothingToDo));
        assert_eq!(
            game.run(Verb::Wear {
                wear: vec![Wear { target, amount: amount(1) }, Wear { target: ring, amount: amount(1) }]
            }),
            Err(NotApplicable)
        );
        game.run(Verb::Wear { wear: vec![Wear { target, amount: amount(100) }] }).unwrap();
        assert_eq!(game.run(Verb::Equip { target, qualities: Default::default(), slot: None }), Err(ItemBroken));
    }

    #[test]
    fn the_maximum_reads_its_rolled_sibling_at_creation_and_after_a_reforge() {
        let mut game = Game::with_gold(10_000);
        let target = game.create("ranger_bow", 1);
        game.run(Verb::Wear { wear: vec![Wear { target, amount: amount(7) }] }).unwrap();
        for _ in 0..10 {
            let pieces = game.item(target).pieces;
            let max = 60 + pieces.equipment.unwrap().stats[&name("sturdiness")];
            assert_eq!(pieces.durability, Some(super::Durability { current: max - 7, max }));
            game.run(Verb::Reforge { target, payment: Default::default() }).unwrap();
        }
    }
}
