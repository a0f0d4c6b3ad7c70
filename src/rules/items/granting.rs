//! Bringing items into being.

use super::containers::{Shelf, bag, shelf_parts};
use super::handling::MAX_NEW_STACKS;
use super::{Definition, Item, Kind};
use crate::rules::journal::{Cause, ItemChange};
use crate::rules::pieces::{self, Act, Birth, Pieces, expiring};
use crate::rules::state::Part;
use crate::rules::{Draft, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling};

const GRANTABLE: &[Kind] = &[Kind::Storage, Kind::Overflow];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    Refuse,
    /// Grant what fits, and report the rest.
    Partial,
    /// Put the rest into the overflow container.
    Overflow,
}

#[derive(Clone, Copy)]
pub struct Grant<'a> {
    pub definition: &'a Name,
    pub count: i64,
    pub container: &'a Name,
    pub when_full: WhenFull,
    /// Replaces the deadline that the definition would give.
    pub expires_millis: Option<i64>,
}

/// Tops up equal stacks and then makes new ones. Returns how many units did not fit.
pub fn grant(draft: &mut Draft, player: &Player, grant: &Grant) -> Ruling<i64> {
    let definition = draft.catalog.definition(grant.definition)?;
    let overflow = draft.container_of_kind(Kind::Overflow).map(|(id, _)| id);
    if grant.when_full == WhenFull::Overflow && overflow.is_none() {
        return Err(
            Mistake::invalid("when_full", "asks for overflow, and the catalog has no container of that kind").into()
        );
    }
    if definition.retired {
        let message = format!("{} is retired, so no more can be made", grant.definition);
        return Err(Refusal::new(Reason::DefinitionRetired, message).about(grant.definition).into());
    }
    let owner = draft.keeper(player, grant.container)?;
    let stacks = definition.pieces.stackable.as_ref().map(|_| Part::Stacks(grant.definition.clone()));
    draft.require(&owner.account, shelf_parts(&owner, grant.container).into_iter().chain(stacks))?;
    let shelf = draft.shelf(player, grant.container, GRANTABLE)?;

    let left = top_up(draft, player, &shelf, definition, grant)?;
    let left = add_stacks(draft, player, &shelf, definition, &Grant { count: left, ..*grant })?;
    match overflow {
        Some(container) if left > 0 && grant.when_full == WhenFull::Overflow => {
            self::grant(draft, player, &Grant { count: left, container, when_full: WhenFull::Refuse, ..*grant })
        }
        _ => Ok(left),
    }
}

fn new_pieces(draft: &mut Draft, player: &Player, definition: &Definition, grant: &Grant) -> Ruling<Pieces> {
    let birth = Birth { catalog: draft.catalog, player, now_millis: draft.now_millis, dice: draft.dice.as_deref_mut() };
    let mut pieces = pieces::create(&definition.pieces, birth)?;
    if let Some(deadline_millis) = grant.expires_millis {
        pieces.expiring = Some(expiring::until(deadline_millis, draft.now_millis)?);
    }
    Ok(pieces)
}

fn top_up(draft: &mut Draft, player: &Player, shelf: &Shelf, definition: &Definition, grant: &Grant) -> Ruling<i64> {
    let max = definition.pieces.max_stack();
    let mut left = grant.count;
    if max == 1 {
        return Ok(left);
    }
    let pieces = new_pieces(draft, player, definition, grant)?;
    let mut stacks = draft.stacks(&shelf.owner, &shelf.id, grant.definition)?;
    stacks.retain(|stack| stack.count < max && stack.pieces == pieces);
    for mut stack in stacks {
        let added = left.min(max - stack.count);
        if added == 0 {
            break;
        }
        stack.count += added;
        left -= added;
        draft.gain(stack, added, Cause::Created, None);
    }
    Ok(left)
}

fn add_stacks(
    draft: &mut Draft,
    player: &Player,
    shelf: &Shelf,
    definition: &Definition,
    grant: &Grant,
) -> Ruling<i64> {
    let (max, mut left) = (definition.pieces.max_stack(), grant.count);
    let wanted = usize::try_from(left.unsigned_abs().div_ceil(max.unsigned_abs())).unwrap_or(usize::MAX);
    let stacks = match grant.when_full {
        // No later operation could free that many slots.
        WhenFull::Refuse if wanted > MAX_NEW_STACKS => {
            return Err(shelf.too_small(i64::try_from(wanted - shelf.room()).unwrap_or(i64::MAX)).into());
        }
        WhenFull::Refuse => wanted,
        WhenFull::Partial | WhenFull::Overflow => wanted.min(shelf.room()),
    };
    draft.allow_new_stacks(stacks)?;
    for place in shelf.places().take(stacks) {
        let count = left.min(max);
        left -= count;
        let item = Item {
            id: draft.new_item_id()?,
            definition: grant.definition.clone(),
            count,
            version: 0,
            owner: place.owner,
            container: place.container,
            slot: place.slot,
            pieces: new_pieces(draft, player, definition, grant)?,
        };
        draft.gain(item, count, Cause::Created, None);
    }
    Ok(left)
}

/// Returns items to the player, each with the stack that once lost it.
pub fn give_back(
    draft: &mut Draft,
    player: &Player,
    lost: Vec<(Item, ItemId)>,
    container: &Name,
    cause: Cause,
) -> Ruling {
    let shelf = draft.shelf(player, container, GRANTABLE)?;
    for ((item, origin), place) in lost.into_iter().zip(shelf.places()) {
        draft.permit(player, &item, Act::Handle)?;
        let (count, related) = (item.count, (item.id != origin).then_some(origin));
        draft.gain(place.put(item), count, cause, related);
    }
    Ok(())
}

/// Refunds units onto the stack that they were spent from, and says whether that could still take them.
pub fn put_back(draft: &mut Draft, player: &Player, spent: &ItemChange) -> Ruling<bool> {
    if spent.removed {
        return Ok(false);
    }
    let (units, max) = (-spent.delta, draft.statics(&spent.item)?.max_stack());
    let stacks = draft.stacks(&draft.keeper(player, &bag())?, &bag(), &spent.item.definition)?;
    let fits = |it: &Item| it.id == spent.item.id && it.pieces == spent.item.pieces && units <= max - it.count;
    let Some(stack) = stacks.into_iter().find(fits) else { return Ok(false) };
    draft.gain(Item { count: stack.count + units, ..stack }, units, Cause::Refunded, None);
    Ok(true)
}
