//! All of an import but its items.

use super::{EntryRef, Fidelity, Import, Importer, List, blaming};
use crate::rules::items::ContainerKind;
use crate::rules::kinds::tallies::Tally;
use crate::rules::limits::{self, CopiedCount, NEVER, Override};
use crate::rules::loot::pity;
use crate::rules::{Amount, CharacterId, Mistake, Name, Ruling, Scope, Tag, currency};

#[derive(Clone, Debug)]
pub struct ImportedBalance {
    pub character: Option<CharacterId>,
    pub currency: Name,
    pub amount: Option<Amount>,
}

#[derive(Clone, Debug)]
pub struct ImportedUsage {
    pub character: Option<CharacterId>,
    pub tag: Tag,
    pub count: CopiedCount,
    /// When the count ends where it comes from.
    pub ends_millis: Option<i64>,
    pub own_max: Option<Override>,
}

#[derive(Clone, Debug)]
pub struct ImportedCapacity {
    pub character: Option<CharacterId>,
    pub container: Name,
    pub capacity: i32,
}

#[derive(Clone, Debug)]
pub struct ImportedCooldown {
    pub character: Option<CharacterId>,
    pub group: Name,
    pub ready_millis: i64,
}

#[derive(Clone, Debug)]
pub struct ImportedPity {
    pub character: Option<CharacterId>,
    pub counter: Name,
    pub misses: i64,
}

impl Importer<'_, '_> {
    pub(super) fn import_numbers(&mut self, import: &Import) {
        self.each(List::Containers, &import.capacities, Self::capacity);
        self.each(List::Cooldowns, &import.cooldowns, Self::cooldown);
        self.each(List::Balances, &import.balances, Self::balance);
        self.each(List::Usages, &import.usages, Self::usage);
        self.each(List::Pity, &import.pity, Self::pity);
    }

    fn each<T>(&mut self, list: List, entries: &[T], rule: fn(&mut Self, &T) -> Ruling) {
        for (index, entry) in entries.iter().enumerate() {
            let ruling = rule(self, entry);
            self.note(EntryRef { list, index }, ruling);
        }
    }

    fn capacity(&mut self, ImportedCapacity { character, container: id, capacity }: &ImportedCapacity) -> Ruling {
        let container = self.draft.catalog.container(id)?;
        let owner = self.draft.container_owner(&self.player(character), id)?;
        let tally = Tally::Capacity(id.clone());
        if *capacity <= container.capacity_given(self.draft.tally(&owner, &tally)?) {
            return Ok(());
        }
        if container.kind == ContainerKind::Equipment {
            return Err(Mistake::invalid("capacity", "cannot enlarge equipment, whose slots the catalog fixes").into());
        }
        self.draft.set_tally(&owner, tally, (*capacity).into())
    }

    fn cooldown(&mut self, ImportedCooldown { character, group, ready_millis }: &ImportedCooldown) -> Ruling {
        let owner = self.player(character).owner(Scope::Character, &"a cooldown")?;
        let tally = Tally::Cooldown(group.clone());
        if *ready_millis <= self.draft.tally(&owner, &tally)?.max(self.draft.now_millis) {
            return Ok(());
        }
        self.draft.set_tally(&owner, tally, *ready_millis)
    }

    fn pity(&mut self, ImportedPity { character, counter, misses }: &ImportedPity) -> Ruling {
        let (catalog, player) = (self.draft.catalog, self.player(character));
        let is_dropped = self.fidelity == Fidelity::ExactCopy && !catalog.pity.contains_key(counter);
        let owner = if is_dropped { player.as_owner() } else { pity::owner(catalog, &player, counter)? };
        let tally = Tally::Pity(counter.clone());
        let sum = self.draft.tally(&owner, &tally)?.saturating_add(*misses);
        self.draft.set_tally(&owner, tally, sum)
    }

    fn balance(&mut self, ImportedBalance { character, currency: id, amount }: &ImportedBalance) -> Ruling {
        let cap = match self.fidelity {
            Fidelity::ByCatalog => self.draft.catalog.currency(id)?.cap,
            Fidelity::ExactCopy => i64::MAX,
        };
        let Some(amount) = amount else { return Ok(()) };
        let player = self.player(character);
        blaming("amount", currency::adjust_within(self.draft, &player, id, amount.get(), cap))
    }

    fn usage(&mut self, ImportedUsage { character, tag, count, ends_millis, own_max }: &ImportedUsage) -> Ruling {
        self.draft.catalog.limit(tag)?;
        let (player, now_millis) = (self.player(character), self.draft.now_millis);
        if let Some(Override { max_uses, until_millis }) = own_max.filter(|it| it.until_millis > now_millis) {
            limits::set_override(self.draft, &player, tag, Some(max_uses), Some(until_millis))?;
        }
        let has_ended = ends_millis.unwrap_or(NEVER) <= now_millis;
        let count = if has_ended { CopiedCount { used: 0, granted: 0, ..*count } } else { *count };
        let field = if count.used > 0 { "used_count" } else { "granted_count" };
        blaming(field, limits::copy_count(self.draft, &player, tag, count, self.fidelity))
    }
}
