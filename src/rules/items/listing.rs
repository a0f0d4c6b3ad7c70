//! Reading items and containers as a player sees them.

use super::Item;
use crate::rules::catalog::Catalog;
use crate::rules::state::{Account, ItemPage, Numbers, Part, Tally};
use crate::rules::{AccountId, CharacterId, Draft, ItemId, Mistake, Name, Player, Ruling, Scope};

/// The loaded items that `viewer` sees, sold ones included, in order of id.
pub fn visible<'a>(account: &'a Account, viewer: &'a CharacterId, now_millis: i64) -> impl Iterator<Item = Item> + 'a {
    let seen = account.items.values().flatten().filter(|item| viewer.sees(&item.owner.character));
    seen.filter_map(move |item| item.at(now_millis))
}

pub fn find(draft: &Draft, player: &Player, id: ItemId) -> Ruling<Item> {
    let account = draft.require(&player.account, [Part::Item(id), Part::Tallies(player.character.clone())])?;
    let item = account.items.get(&id).and_then(|item| item.as_ref()?.at(draft.now_millis));
    let item = item.filter(|item| player.character.sees(&item.owner.character) && !item.is_sold());
    Ok(item.ok_or_else(|| Mistake::unknown("item", &id))?)
}

/// One page of a listing. Sold items are listed only when the filter is their empty container.
pub fn page(draft: &Draft, account: &AccountId, page: &ItemPage) -> Ruling<Vec<Item>> {
    page.definition.iter().try_for_each(|id| draft.catalog.definition(id).map(drop))?;
    page.container
        .iter()
        .filter(|id| **id != Name::default())
        .try_for_each(|id| draft.catalog.container(id).map(drop))?;
    // An item that is due may only have lost a timed piece, so those are judged here, not in SQL.
    let parts = [Part::Page(Box::new(page.clone())), Part::Due, Part::Tallies(page.viewer.clone())];
    let matching = visible(draft.require(account, parts)?, &page.viewer, draft.now_millis).filter(|item| {
        page.after.is_none_or(|after| item.id > after)
            && page.definition.as_ref().is_none_or(|definition| item.definition == *definition)
            && page.container.as_ref().map_or(!item.is_sold(), |container| item.container == *container)
    });
    Ok(matching.take(page.size).collect())
}

/// The capacity of every container that `viewer` sees. With no character, a character's container
/// appears only where it was resized.
pub fn capacities(account: &Account, viewer: &CharacterId, catalog: &Catalog) -> Numbers {
    let standard = catalog.containers.iter().filter_map(|(id, container)| match container.scope {
        Scope::Account => Some(((id.clone(), CharacterId::default()), container.capacity)),
        Scope::Character => (!viewer.is_account()).then(|| ((id.clone(), viewer.clone()), container.capacity)),
    });
    let raised = account.tallies.iter().filter_map(|((owner, tally), raised)| match tally {
        Tally::Capacity(id) if viewer.sees(owner) && *raised > 0 => {
            Some(((id.clone(), owner.clone()), catalog.containers.get(id)?.capacity_given(*raised)))
        }
        _ => None,
    });
    standard.chain(raised).map(|(key, capacity)| (key, capacity.into())).collect()
}
