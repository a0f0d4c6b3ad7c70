//! Which of a player's stacks pay a cost, and how many units they have to show.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::piles::PileKey;
use super::{ContainerKind, Item, Target};
use crate::rules::catalog::Catalog;
use crate::rules::kinds::items::ItemCause;
use crate::rules::kinds::{Kind, Part};
use crate::rules::pieces::{Act, binding};
use crate::rules::{Draft, ItemId, Mistake, Name, Player, Reason, Refusal, Ruling};

/// The most containers that an offer or a caller may name.
pub const MAX_PAYING_CONTAINERS: usize = 16;

/// The items that a part of a cost accepts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    Definition(Name),
    /// Any definition with this tag.
    Tag(Name),
}

impl Sort {
    pub(in crate::rules) fn includes(&self, definition: &Name, catalog: &Catalog) -> bool {
        match self {
            Self::Definition(id) => id == definition,
            Self::Tag(tag) => catalog.items.get(definition).is_some_and(|it| it.tags.contains(tag)),
        }
    }

    /// What must be loaded to find the player's. Only the catalog knows tags.
    pub(in crate::rules) fn part(&self, player: &Player) -> Part {
        match self {
            Self::Definition(id) => Part::Stacks(id.clone()),
            Self::Tag(_) => Part::All(Kind::Items, player.viewer()),
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Definition(id) => id.fmt(f),
            Self::Tag(tag) => write!(f, "#{tag}"),
        }
    }
}

/// So many units, out of this stack.
pub(super) struct Drawn {
    pub stack: Item,
    pub units: i64,
}

/// The stacks that one player may pay with.
pub struct Purse<'p> {
    pub player: &'p Player,
    containers: &'p [Name],
    spared: Option<ItemId>,
    /// By the caller, in their order.
    chosen: Vec<ItemId>,
}

impl<'p> Purse<'p> {
    /// With nothing spared or chosen.
    pub fn of_any_containers(player: &'p Player, containers: &'p [Name]) -> Self {
        Self { player, containers, spared: None, chosen: Vec::new() }
    }

    /// For a cost, which only storage can pay.
    pub fn of_storage(
        draft: &Draft,
        player: &'p Player,
        containers: &'p [Name],
        spared: Option<ItemId>,
    ) -> Ruling<Self> {
        for id in containers {
            if draft.catalog.container(id)?.kind != ContainerKind::Storage {
                return Err(
                    Mistake::invalid("payment.container_ids", format!("names {id}, which is not storage")).into()
                );
            }
        }
        Ok(Self { spared, ..Self::of_any_containers(player, containers) })
    }

    /// Has an item pay before any other. One that cannot is refused, or the player would lose another in its place.
    pub fn choose(&mut self, draft: &Draft, target: Target, accepted: &[&Sort]) -> Ruling {
        let item = draft.held(self.player, target)?;
        if Some(item.id) == self.spared {
            return Err(Mistake::invalid("payment.item_ids", "names the item that the cost is for").into());
        }
        if !self.containers.contains(&draft.must_be_in(&item, &[ContainerKind::Storage])?) {
            return Err(item.refusal(Reason::WrongContainer, "is in no container that this cost comes out of").into());
        }
        draft.permit(self.player, &item, Act::Handle)?;
        if !accepted.iter().any(|sort| sort.includes(&item.definition, draft.catalog)) {
            return Err(item.refusal(Reason::NotApplicable, "cannot pay any part of this cost").into());
        }
        self.chosen.push(item.id);
        Ok(())
    }

    /// Spends `count` units, or refuses.
    pub fn spend_all(&self, draft: &mut Draft, sort: &Sort, count: i64) -> Ruling {
        let paid = self.spend_chosen(draft, &[sort], count)?;
        let drawn = self.draw_all(draft, sort, count, paid)?;
        spend(draft, drawn);
        Ok(())
    }

    /// Spends up to `count` units of the caller's choice, and returns how many.
    pub fn spend_chosen(&self, draft: &mut Draft, sorts: &[&Sort], count: i64) -> Ruling<i64> {
        let mut left = count;
        for id in &self.chosen {
            let known = draft.known_item(&self.player.account, *id);
            let Some(stack) = known.and_then(|known| known.present()?.at(draft.now_millis)) else { continue };
            if left > 0 && sorts.iter().any(|sort| sort.includes(&stack.definition, draft.catalog)) {
                let units = left.min(stack.count);
                left -= units;
                draft.lose(stack, units, ItemCause::Spent, None);
            }
        }
        Ok(count - left)
    }

    /// Spends up to `count` units, and returns how many.
    pub fn spend_up_to(&self, draft: &mut Draft, sort: &Sort, count: i64) -> Ruling<i64> {
        let piles = self.piles(draft, sort)?;
        let drawn = self.draw_up_to(draft, &piles, count)?;
        Ok(spend(draft, drawn))
    }

    /// Where the rest of `count` units can come from, `paid` of which are found already.
    pub(super) fn draw_all(&self, draft: &mut Draft, sort: &Sort, count: i64, paid: i64) -> Ruling<Vec<Drawn>> {
        let too_few = |found: i64| {
            let (held, places) = (paid + found, self.containers.iter().join(" and "));
            let verb = if self.containers.len() == 1 { "holds" } else { "hold" };
            let message = format!("this takes {count} {sort}, and {places} {verb} {held}");
            Refusal::new(Reason::InsufficientItems, message).about(sort).missing(count - held)
        };
        let (piles, wanted) = (self.piles(draft, sort)?, count - paid);
        if let Some(found) = draft.units_if_unchanged(self.player, &piles).filter(|found| *found < wanted)
            && self.spared.is_none()
        {
            return Err(too_few(found).into());
        }
        let drawn = self.draw_up_to(draft, &piles, wanted)?;
        let found = drawn.iter().map(|it| it.units).sum();
        if found < wanted { Err(too_few(found).into()) } else { Ok(drawn) }
    }

    /// How many units of any of these sorts the player has, counted no further than `enough`.
    pub fn count(&self, draft: &mut Draft, sorts: &[&Sort], enough: i64) -> Ruling<i64> {
        let mut piles = Vec::new();
        for sort in sorts {
            piles.extend(self.piles(draft, sort)?);
        }
        let piles = Vec::from_iter(piles.into_iter().unique());
        if let Some(units) = draft.units_if_unchanged(self.player, &piles) {
            return Ok(units.min(enough));
        }
        let (mut units, mut stacks) = (0, 0);
        for stack in self.stacks(draft, &piles) {
            stacks += 1;
            units += stack.count.min(enough - units);
            if units == enough {
                break;
            }
        }
        draft.count_searched(stacks)?;
        Ok(units)
    }

    fn draw_up_to(&self, draft: &Draft, piles: &[PileKey], mut left: i64) -> Ruling<Vec<Drawn>> {
        draft.allow_more_changes()?;
        let (mut stacks, mut drawn) = (self.stacks(draft, piles), Vec::new());
        while left > 0
            && let Some(stack) = stacks.next()
        {
            let units = left.min(stack.count);
            left -= units;
            drawn.extend(stack.at(draft.now_millis).map(|stack| Drawn { stack, units }));
        }
        Ok(drawn)
    }

    /// In the order in which they pay.
    fn stacks<'d>(&'d self, draft: &'d Draft, piles: &'d [PileKey]) -> impl Iterator<Item = &'d Item> {
        let may_pay = move |stack: &&Item| {
            let bond = stack.pieces.bond_at(draft.now_millis);
            Some(stack.id) != self.spared && bond.is_none_or(|bond| binding::allows(bond, self.player))
        };
        draft.stacks_of_piles(piles, self.containers).filter(may_pay)
    }

    /// Those that hold items of this sort, which it has loaded.
    fn piles(&self, draft: &mut Draft, sort: &Sort) -> Ruling<Vec<PileKey>> {
        if let Sort::Definition(id) = sort {
            draft.catalog.definition(id)?;
        }
        let mut places = Vec::with_capacity(self.containers.len());
        for container in self.containers {
            let owner = draft.container_owner(self.player, container)?;
            draft.may_touch_sort(&owner, container, sort)?;
            places.push((owner, container.clone()));
        }
        draft.require(&self.player.account, [sort.part(self.player)])?;
        let piles = match sort {
            Sort::Definition(id) => {
                draft.count_searched(places.len() - places.len().min(1))?;
                let pile = |(owner, container)| PileKey { owner, container, definition: id.clone() };
                places.into_iter().map(pile).collect()
            }
            Sort::Tag(_) => {
                let all = Vec::from_iter(draft.known_piles(&self.player.account));
                let searched = all.len();
                let is_there = |pile: &PileKey| places.iter().any(|it| it.0 == pile.owner && it.1 == pile.container);
                let fitting = all.into_iter().filter(|it| sort.includes(&it.definition, draft.catalog) && is_there(it));
                let piles = fitting.unique().cloned().collect();
                draft.count_searched(searched)?;
                piles
            }
        };
        Ok(piles)
    }
}

/// Returns how many units that was.
fn spend(draft: &mut Draft, drawn: Vec<Drawn>) -> i64 {
    let mut spent = 0;
    for Drawn { stack, units } in drawn {
        spent += units;
        draft.lose(stack, units, ItemCause::Spent, None);
    }
    spent
}
