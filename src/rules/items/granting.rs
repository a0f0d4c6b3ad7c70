//! Bringing items into being.

use super::bounds::MAX_NEW_STACKS;
use super::piles::{Likeness, PileKey, Stacks};
use super::slots::{Slots, slot_parts};
use super::{ContainerKind, Definition, Item, Label, Place};
use crate::rules::import::Fidelity;
use crate::rules::kinds::Part;
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::given::GivenPieces;
use crate::rules::pieces::{self, Birth, Pieces, expiring};
use crate::rules::{Draft, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling, show_time};

pub(super) const GRANTABLE: &[ContainerKind] = &[ContainerKind::Storage, ContainerKind::Overflow];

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
    pub pieces: Option<&'a GivenPieces>,
    /// With a label, it makes exactly one new stack.
    pub label: Option<Label>,
}

impl<'a> Grant<'a> {
    /// Of items as their definition makes them.
    pub fn plain(definition: &'a Name, count: i64, container: &'a Name, when_full: WhenFull) -> Self {
        Self { definition, count, container, when_full, expires_millis: None, pieces: None, label: None }
    }

    /// What is wrong with it whatever the player holds.
    fn check(&self, draft: &Draft, player: &Player, definition: &Definition) -> Result<(), Mistake> {
        if let Some(given) = self.pieces {
            let checked = given
                .check(&definition.pieces, draft.catalog, player)
                .and_then(|()| given.check_in_future(draft.now_millis));
            checked.map_err(|mistake| mistake.within("pieces"))?;
            if given.deadline_millis.is_some() && self.expires_millis.is_some() {
                return Err(Mistake::invalid("expires_unix_millis", "cannot go with pieces.expiring"));
            }
        }
        let max = definition.pieces.max_stack();
        if self.label.is_some() && self.count > max {
            let problem = format!("names one stack, and one of {} holds {max}, not {}", self.definition, self.count);
            return Err(Mistake::invalid("label", problem));
        }
        if self.label.is_some() && self.when_full == WhenFull::Partial {
            return Err(Mistake::invalid("label", "cannot go with WHEN_FULL_PARTIAL, which may make no stack"));
        }
        Ok(())
    }
}

/// Tops up equal stacks and then makes new ones. Returns how many units did not fit.
pub fn grant(draft: &mut Draft, player: &Player, grant: &Grant) -> Ruling<i64> {
    let definition = draft.catalog.definition(grant.definition)?;
    if let Some(label) = grant.label {
        let rolls_given = grant.pieces.is_some_and(|given| given.rolls.is_some());
        draft.declare_label(label, definition.pieces.has_rolls() && !rolls_given)?;
    }
    grant.check(draft, player, definition)?;
    fill(draft, player, definition, grant)
}

impl<'a> Draft<'a> {
    /// The container that takes what does not fit, if the caller asked for that.
    pub(in crate::rules) fn overflow_for(&self, when_full: WhenFull) -> Result<Option<&'a Name>, Mistake> {
        if when_full != WhenFull::Overflow {
            return Ok(None);
        }
        let none = || Mistake::invalid("when_full", "asks for overflow, and the catalog has no container of that kind");
        Ok(Some(self.container_of_kind(ContainerKind::Overflow).ok_or_else(none)?.0))
    }

    /// For one stack: in a storage container or, if that is full and the caller asked, in the overflow.
    pub(in crate::rules) fn next_place(
        &mut self,
        player: &Player,
        container: &Name,
        when_full: WhenFull,
    ) -> Ruling<Place> {
        let mut slots = self.slots(player, container, &[ContainerKind::Storage])?;
        if let Some(overflow) = self.overflow_for(when_full)?.filter(|_| slots.room() == 0) {
            slots = self.slots(player, overflow, &[ContainerKind::Overflow])?;
        }
        Ok(slots.next_place())
    }

    /// Refuses a definition of which no more can be made as it stands.
    pub(in crate::rules) fn must_be_makeable(&self, id: &Name) -> Ruling {
        self.must_not_be_retired(id)?;
        if let Some(at_millis) = self.catalog.definition(id)?.pieces.passed_expiry_millis(self.now_millis) {
            let message = format!("every {id} expired at {}, so no more can be made", show_time(at_millis));
            return Err(Refusal::new(Reason::DefinitionExpired, message).about(id).into());
        }
        Ok(())
    }

    /// A deadline of the item's own takes the place of its definition's date.
    fn must_be_makeable_with_deadline(&self, id: &Name, own_deadline_millis: Option<i64>) -> Ruling {
        if own_deadline_millis.is_some() { self.must_not_be_retired(id) } else { self.must_be_makeable(id) }
    }

    fn must_not_be_retired(&self, id: &Name) -> Ruling {
        if self.catalog.definition(id)?.retired {
            let message = format!("{id} is retired, so no more can be made");
            return Err(Refusal::new(Reason::DefinitionRetired, message).about(id).into());
        }
        Ok(())
    }
}

fn fill(draft: &mut Draft, player: &Player, definition: &Definition, grant: &Grant) -> Ruling<i64> {
    let overflow = draft.overflow_for(grant.when_full)?;
    let own_deadline_millis = grant.expires_millis.or(grant.pieces.and_then(|given| given.deadline_millis));
    draft.must_be_makeable_with_deadline(grant.definition, own_deadline_millis)?;
    for gem in grant.pieces.iter().flat_map(|given| given.gems.values()) {
        draft.must_be_makeable_with_deadline(&gem.definition, gem.pieces.deadline_millis)?;
    }
    let owner = draft.container_owner(player, grant.container)?;
    let stacks = definition.pieces.stackable.as_ref().map(|_| Part::Stacks(grant.definition.clone()));
    draft.require(&owner.account, slot_parts(&owner, grant.container).into_iter().chain(stacks))?;
    let slots = draft.slots(player, grant.container, GRANTABLE)?;

    let left = top_up(draft, player, &slots, definition, grant)?;
    let left = add_stacks(draft, player, &slots, definition, &Grant { count: left, ..*grant })?;
    match overflow {
        Some(container) if left > 0 => {
            fill(draft, player, definition, &Grant { count: left, container, when_full: WhenFull::Refuse, ..*grant })
        }
        _ => Ok(left),
    }
}

fn new_pieces(draft: &mut Draft, player: &Player, definition: &Definition, grant: &Grant) -> Ruling<Pieces> {
    let birth = Birth { catalog: draft.catalog, player, now_millis: draft.now_millis, dice: draft.dice() };
    let mut pieces = pieces::create(&definition.pieces, birth)?;
    if let Some(given) = grant.pieces {
        let laid = given.lay_over(&mut pieces, &definition.pieces, draft.catalog, draft.now_millis);
        let laid = laid.and_then(|()| given.lay_gems_over(&mut pieces, draft, player, Fidelity::ByCatalog));
        laid.map_err(|mistake| mistake.within("pieces"))?;
    }
    if let Some(deadline_millis) = grant.expires_millis {
        pieces.expiring = Some(expiring::until(deadline_millis, draft.now_millis)?);
    }
    Ok(pieces)
}

fn top_up(draft: &mut Draft, player: &Player, slots: &Slots, definition: &Definition, grant: &Grant) -> Ruling<i64> {
    let max = definition.pieces.max_stack();
    let mut left = grant.count;
    if max == 1 || grant.label.is_some() {
        return Ok(left);
    }
    let pieces = new_pieces(draft, player, definition, grant)?;
    for TopUp { stack, units } in top_ups(draft, slots, grant.definition, &pieces, left, None) {
        left -= units;
        draft.gain(Item { count: stack.count + units, ..stack }, units, ItemCause::Created, None);
    }
    Ok(left)
}

/// How new units of a definition would go into a container.
pub struct GrantFit {
    /// How many would top up the stacks that are there.
    pub onto_stacks: i64,
    /// Of each new stack.
    pub piece_bytes: usize,
}

/// It makes nothing and rolls nothing. The definition's stacks must be loaded.
pub fn fit(draft: &mut Draft, player: &Player, slots: &Slots, id: &Name, units: i64) -> Ruling<GrantFit> {
    let statics = &draft.catalog.definition(id)?.pieces;
    let pieces =
        pieces::create(statics, Birth { catalog: draft.catalog, player, now_millis: draft.now_millis, dice: None })?;
    let top_ups = if statics.max_stack() > 1 { top_ups(draft, slots, id, &pieces, units, None) } else { Vec::new() };
    draft.count_searched(top_ups.len())?;
    Ok(GrantFit { onto_stacks: top_ups.iter().map(|it| it.units).sum(), piece_bytes: pieces.custom_bytes() })
}

/// So many units, onto this stack.
pub(super) struct TopUp {
    pub stack: Item,
    pub units: i64,
}

/// The equal stacks, other than `source`, that can take up to `count` units. The definition's stacks must be loaded.
pub(super) fn top_ups(
    draft: &Draft,
    slots: &Slots,
    definition: &Name,
    pieces: &Pieces,
    mut count: i64,
    source: Option<ItemId>,
) -> Vec<TopUp> {
    let max = draft.catalog.max_stack(definition);
    let pile =
        PileKey { owner: slots.owner.clone(), container: slots.container.clone(), definition: definition.clone() };
    let alike = draft.stacks(&pile, Stacks::WithRoom(Likeness::of(pieces, draft.now_millis)));
    let mut top_ups = Vec::new();
    for stack in alike.filter(|stack| Some(stack.id) != source).filter_map(|stack| stack.at(draft.now_millis)) {
        if stack.pieces == *pieces {
            let units = count.min(max - stack.count);
            count -= units;
            top_ups.push(TopUp { stack, units });
        }
        if count == 0 {
            break;
        }
    }
    top_ups
}

fn add_stacks(
    draft: &mut Draft,
    player: &Player,
    slots: &Slots,
    definition: &Definition,
    grant: &Grant,
) -> Ruling<i64> {
    let (max, mut left) = (definition.pieces.max_stack(), grant.count);
    let wanted = usize::try_from(left.unsigned_abs().div_ceil(max.unsigned_abs())).unwrap_or(usize::MAX);
    let stacks = match grant.when_full {
        // No later operation could free that many slots.
        WhenFull::Refuse if wanted > MAX_NEW_STACKS => {
            return Err(slots.too_few(i64::try_from(wanted - slots.room()).unwrap_or(i64::MAX)).into());
        }
        WhenFull::Refuse => wanted,
        WhenFull::Partial | WhenFull::Overflow => wanted.min(slots.room()),
    };
    draft.allow_new_stacks(stacks)?;
    for place in slots.places().take(stacks) {
        let count = left.min(max);
        left -= count;
        let item = Item {
            id: draft.new_item_id()?,
            definition: grant.definition.clone(),
            count,
            version: 0,
            owner: place.owner,
            location: place.location,
            pieces: new_pieces(draft, player, definition, grant)?,
        };
        if let Some(label) = grant.label {
            draft.attach_label(label, item.id);
        }
        draft.gain(item, count, ItemCause::Created, None);
    }
    Ok(left)
}
