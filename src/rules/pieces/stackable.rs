//! Stackable: many units share one slot, as long as their state is equal.

use serde::{Deserialize, Serialize};

use super::Act;
use crate::rules::items::{ContainerKind, Item, Target};
use crate::rules::kinds::items::ItemCause;
use crate::rules::{Amount, Draft, Name, Player, Reason, Ruling};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    pub max: i64,
}

/// A stack that the player may split or merge.
struct Stack {
    item: Item,
    container: Name,
    max: i64,
}

fn stack(draft: &Draft, player: &Player, target: Target, kinds: &[ContainerKind]) -> Ruling<Stack> {
    let item = draft.held(player, target)?;
    let Some(stackable) = &draft.statics(&item)?.stackable else {
        return Err(item.refusal(Reason::NotApplicable, "does not stack").into());
    };
    let container = draft.must_be_in(&item, kinds)?;
    draft.permit(player, &item, Act::Handle)?;
    Ok(Stack { item, container, max: stackable.max })
}

pub(in crate::rules) fn split(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    count: Amount,
    slot: Option<i32>,
) -> Ruling {
    let Stack { item, container, .. } = stack(draft, player, target, &[ContainerKind::Storage])?;
    if item.enough(count)? == item.count {
        return Err(item
            .refusal(Reason::InsufficientItems, "must keep at least 1 in the stack that is split")
            .missing(1)
            .into());
    }
    let place = draft.slots(player, &container, &[ContainerKind::Storage])?.choose(draft, slot)?;
    let units = draft.detach(item, count, ItemCause::Split)?;
    draft.put_down(units, place, ItemCause::Split);
    Ok(())
}

/// Moves `count` units, or else all, from one stack onto another.
pub(in crate::rules) fn merge(
    draft: &mut Draft,
    player: &Player,
    from: Target,
    into: Target,
    count: Option<Amount>,
) -> Ruling {
    let source = stack(draft, player, from, &[ContainerKind::Storage, ContainerKind::Overflow])?.item;
    let Stack { item: mut target, container, max } =
        stack(draft, player, into, &[ContainerKind::Storage, ContainerKind::Equipment])?;
    if source.id == target.id {
        return Err(source.refusal(Reason::NothingToDo, "cannot be merged into itself").into());
    }
    // Equipping may bind the units, and they are then like a stack that is worn already.
    let mut arriving = source.pieces.clone();
    if draft.catalog.container(&container)?.kind == ContainerKind::Equipment {
        super::equipped(draft.statics(&source)?, player, &mut arriving)?;
    }
    let has_same_pieces = source.pieces == target.pieces || arriving == target.pieces;
    if source.definition != target.definition || !has_same_pieces {
        return Err(source
            .refusal(Reason::StacksDiffer, "differs from the other stack in its definition or its pieces")
            .into());
    }
    let count = count.map_or(Ok(source.count), |count| source.enough(count))?;
    let room = (max - target.count).max(0);
    if count > room {
        let predicate = format!("stacks to {max}, which leaves room for {room}, not {count}");
        return Err(target.refusal(Reason::StackFull, &predicate).missing(count - room).into());
    }
    target.count += count;
    let source_id = source.id;
    draft.lose(source, count, ItemCause::Merged, Some(target.id));
    draft.gain(target, count, ItemCause::Merged, Some(source_id));
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::rules::Reason::*;
    use crate::rules::testing::{Game, amount};
    use crate::rules::verb::Verb;

    #[test]
    fn grants_top_up_before_they_make_stacks() {
        for (grants, stacks) in
            [(&[5, 5][..], &[10][..]), (&[15, 10], &[20, 5]), (&[45], &[20, 20, 5]), (&[20, 1], &[20, 1])]
        {
            let mut game = Game::new();
            for count in grants {
                game.create("health_potion", *count);
            }
            assert_eq!(game.counts("health_potion"), stacks, "{grants:?}");
        }
    }

    #[test]
    fn a_split_leaves_something_on_both_sides() {
        for (definition, held, count, slot, outcome) in [
            ("health_potion", 5, 2, None, Ok(vec![3, 2])),
            ("health_potion", 5, 5, None, Err(InsufficientItems)),
            ("health_potion", 5, 6, None, Err(InsufficientItems)),
            ("health_potion", 5, 2, Some(1), Err(SlotOccupied)),
            ("health_potion", 5, 2, Some(101), Err(ContainerFull)),
            ("iron_sword", 1, 1, None, Err(NotApplicable)),
        ] {
            let mut game = Game::new();
            let target = game.create(definition, held);
            assert_eq!(
                game.run(Verb::Split { target, count: amount(count), slot }).map(|_| game.counts(definition)),
                outcome
            );
        }
    }

    #[test]
    fn a_merge_moves_all_that_was_asked_or_nothing() {
        for (count, outcome) in [
            (Some(3), Ok(vec![17, 18])),
            (Some(5), Ok(vec![15, 20])),
            (Some(6), Err(StackFull)),
            (None, Err(StackFull)),
        ] {
            let mut game = Game::new();
            let (target, into) = (game.create("health_potion", 20), game.create("health_potion", 15));
            assert_eq!(
                game.run(Verb::Merge { target, into, count: count.map(amount) }).map(|_| game.counts("health_potion")),
                outcome
            );
        }
    }
}
