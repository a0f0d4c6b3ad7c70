//! The items of an import: their pieces, and their places.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::{EntryRef, Fidelity, Importer, List, blaming};
use crate::rules::items::{ContainerKind, Item, Place, Slots, slot_parts};
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::equipping::{Fit, best_fit};
use crate::rules::pieces::given::GivenPieces;
use crate::rules::pieces::{self, Birth, Pieces, StaticPieces};
use crate::rules::{Amount, CharacterId, ItemId, Mistake, Name, Owner, Player, Reason, Refusal, Ruling};

#[derive(Clone, Debug)]
pub struct ImportedItem {
    pub character: Option<CharacterId>,
    pub definition: Name,
    pub count: Amount,
    pub container: Name,
    pub slot: Option<i32>,
    pub pieces: GivenPieces,
    pub never_expires: bool,
}

/// The containers that the import has put something into.
type OpenContainers = HashMap<(Owner, Name), Slots>;

impl Importer<'_, '_> {
    /// Returns how many units were left out because they had expired.
    pub(super) fn import_stacks(&mut self, items: &[ImportedItem], first_item: ItemId) -> i64 {
        self.ask_for_slots(items);
        if !self.draft.needs.is_empty() {
            return 0;
        }
        let mut in_order = Vec::from_iter(items.iter().enumerate());
        in_order.sort_by_key(|(_, item)| item.slot.is_none());
        let mut open = OpenContainers::default();
        let mut expired_units = 0i64;
        for (index, item) in in_order {
            if self.has_expired(item) {
                expired_units = expired_units.saturating_add(item.count.get());
                continue;
            }
            let ruling = self.item(item, first_item.plus(index), &mut open);
            self.note(EntryRef { list: List::Items, index }, ruling);
        }
        expired_units
    }

    fn has_expired(&self, item: &ImportedItem) -> bool {
        let now_millis = self.draft.now_millis;
        match (item.pieces.deadline_millis, self.draft.catalog.items.get(&item.definition)) {
            (Some(deadline_millis), _) => deadline_millis <= now_millis,
            (None, Some(definition)) if self.fidelity == Fidelity::ByCatalog && !item.never_expires => {
                definition.pieces.passed_expiry_millis(now_millis).is_some()
            }
            (None, _) => false,
        }
    }

    /// Once for each container, rather than for each of its items.
    fn ask_for_slots(&mut self, items: &[ImportedItem]) {
        for (character, container) in HashSet::from_iter(items.iter().map(|item| (&item.character, &item.container))) {
            // A wrong container is reported with its items.
            let Ok(owner) = self.draft.container_owner(&self.player(character), container) else { continue };
            let missing = slot_parts(&owner, container).map(|part| self.draft.base.get(self.account, part).err());
            self.draft.needs.extend(missing.into_iter().flatten());
        }
    }

    /// The first of its stacks gets `id`.
    fn item(&mut self, item: &ImportedItem, id: ItemId, open: &mut OpenContainers) -> Ruling {
        let statics = &self.draft.catalog.definition(&item.definition)?.pieces;
        let kind = self.draft.catalog.container(&item.container)?.kind;
        let player = self.player(&item.character);
        let slots = match open.entry((self.draft.container_owner(&player, &item.container)?, item.container.clone())) {
            Entry::Occupied(slots) => slots.into_mut(),
            Entry::Vacant(none) => none.insert(self.draft.slots(&player, &item.container, &[kind])?),
        };
        let per_stack = self.units_per_stack(item, statics, kind, slots)?;
        if statics.has_rolls() && item.pieces.rolls.is_none() {
            self.draft.mark_rolled_by_import(id);
        }
        let mut left = item.count.get();
        while left > 0 {
            let pieces = self.pieces(item, statics, &player, kind).map_err(|mistake| match mistake {
                Mistake::Invalid { ref field, .. } if field == "character_id" => mistake,
                _ => mistake.within("pieces"),
            })?;
            let Place { owner, location } = self.place(item, statics, kind, slots)?;
            let id =
                if left == item.count.get() { self.draft.derived_item_id(id)? } else { self.draft.new_item_id()? };
            let count = left.min(per_stack);
            left -= count;
            let stack = Item { id, definition: item.definition.clone(), count, version: 0, owner, location, pieces };
            self.draft.gain(stack, count, ItemCause::Created, None);
        }
        Ok(())
    }

    fn units_per_stack(
        &self,
        item: &ImportedItem,
        statics: &StaticPieces,
        kind: ContainerKind,
        slots: &Slots,
    ) -> Ruling<i64> {
        let (count, max) = (item.count.get(), statics.max_stack());
        if count > 1 && statics.stackable.is_some() && !item.pieces.gems.is_empty() {
            return Err(
                Mistake::invalid("count", format!("is {count}, and the units of a stack cannot share gems")).into()
            );
        }
        if count <= max || (self.fidelity == Fidelity::ExactCopy && statics.stackable.is_some()) {
            return Ok(count);
        }
        if item.slot.is_some() || kind == ContainerKind::Equipment {
            let problem = format!("is {count}, and one slot holds {max} of {}", item.definition);
            return Err(Mistake::invalid("count", problem).into());
        }
        let missing = self.draft.catalog.stacks_for(&item.definition, count) - slots.room() as i64;
        if missing > 0 {
            return blaming("count", Err(slots.too_few(missing).into()));
        }
        Ok(max)
    }

    fn pieces(
        &mut self,
        item: &ImportedItem,
        statics: &StaticPieces,
        player: &Player,
        kind: ContainerKind,
    ) -> Result<Pieces, Mistake> {
        let (catalog, now_millis) = (self.draft.catalog, self.draft.now_millis);
        let mut pieces = Pieces::default();
        match self.fidelity {
            Fidelity::ExactCopy => item.pieces.check_references(catalog, player)?,
            Fidelity::ByCatalog => {
                item.pieces.check(statics, catalog, player)?;
                pieces = pieces::create(statics, Birth { catalog, player, now_millis, dice: self.draft.dice() })?;
                if kind == ContainerKind::Equipment {
                    pieces::equipped(statics, player, &mut pieces)?;
                }
            }
        }
        if item.never_expires {
            pieces.expiring = None;
        }
        item.pieces.lay_over(&mut pieces, statics, catalog, now_millis)?;
        item.pieces.lay_gems_over(&mut pieces, self.draft, player, self.fidelity)?;
        Ok(pieces)
    }

    fn place(
        &self,
        item: &ImportedItem,
        statics: &StaticPieces,
        kind: ContainerKind,
        slots: &mut Slots,
    ) -> Ruling<Place> {
        let place = match item.slot {
            Some(slot) if self.fidelity == Fidelity::ExactCopy && !slots.is_taken(slot) => Ok(slots.place(slot)),
            _ if kind == ContainerKind::Equipment => self.place_to_wear(item, statics, slots),
            None if slots.room() == 0 => Err(slots.too_few(1).into()),
            slot => slots.choose(self.draft, slot),
        };
        let place = blaming(if item.slot.is_some() { "slot" } else { "container_id" }, place)?;
        slots.take(&place);
        Ok(place)
    }

    /// Neither class nor requirements are checked: the player wears it already.
    fn place_to_wear(&self, item: &ImportedItem, statics: &StaticPieces, slots: &Slots) -> Ruling<Place> {
        let refusal = |reason, predicate: &str| {
            Refusal::new(reason, format!("{} {predicate}", item.definition)).about(&item.definition)
        };
        let gear = statics.equipment.as_ref().ok_or_else(|| refusal(Reason::NotApplicable, "is not equipment"))?;
        let misfit = || refusal(Reason::WrongContainer, &format!("needs a {} slot", gear.gear_slot));
        let Fit { slot, in_the_way } = best_fit(self.draft, slots, gear, item.slot)?.ok_or_else(misfit)?;
        if let Some(other) = self.draft.definitions_of(self.account, &in_the_way)?.first() {
            return Err(refusal(Reason::SlotOccupied, &format!("cannot be worn together with {other}")).into());
        }
        Ok(slots.place(slot))
    }
}
