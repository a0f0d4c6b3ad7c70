//! Reading items and containers as a player sees them.

use std::collections::BTreeSet;

use super::Item;
use crate::rules::catalog::Catalog;
use crate::rules::kinds::items::{ItemPage, KnownItem, Whereabouts};
use crate::rules::kinds::tallies::Tally;
use crate::rules::kinds::{Kind, Part, Rows};
use crate::rules::view::Numbers;
use crate::rules::{AccountId, Draft, ItemId, Mistake, Name, Player, Ruling, Viewer};

/// The loaded items that `viewer` sees, sold ones included, in order of id.
pub fn visible<'a>(rows: &'a Rows, viewer: &'a Viewer, now_millis: i64) -> impl Iterator<Item = Item> + 'a {
    let seen = rows.items.values().filter_map(KnownItem::present).filter(|item| viewer.sees(&item.owner.holder));
    seen.filter_map(move |item| item.at(now_millis))
}

/// One item. It has the player's tallies loaded too, since an item shows its cooldown.
pub fn find(draft: &Draft, player: &Player, id: ItemId) -> Ruling<Item> {
    let viewer = player.viewer();
    let rows = &draft.require(&player.account, [Part::Item(id), Part::All(Kind::Tallies, viewer.clone())])?.rows;
    match rows.items.get(&id).and_then(|known| known.present()?.at(draft.now_millis)) {
        Some(item) if viewer.sees(&item.owner.holder) && !item.is_sold() => Ok(item),
        _ => Err(Mistake::unknown("item", &id).into()),
    }
}

/// One page of a listing, with the tallies loaded likewise. Its items' definitions have all of `tags`.
pub fn page(draft: &Draft, account: &AccountId, page: &ItemPage, tags: &BTreeSet<Name>) -> Ruling<Vec<Item>> {
    if let Some(id) = &page.definition {
        draft.catalog.definition(id)?;
    }
    if let Whereabouts::Container(id) = &page.whereabouts {
        draft.catalog.container(id)?;
    }
    // An item that is due may only have lost a timed piece, so those are judged here, not in SQL.
    let mut parts = vec![Part::DueItems, Part::All(Kind::Tallies, page.viewer.clone())];
    if tags.is_empty() {
        parts.push(Part::ItemPage(Box::new(page.clone())));
    } else {
        // Only the catalog knows tags.
        parts.push(Part::All(Kind::Items, page.viewer.clone()));
    }
    let all = visible(&draft.require(account, parts)?.rows, &page.viewer, draft.now_millis);
    draft.catalog.check_item_tags(tags)?;
    let has_tags = |item: &Item| {
        tags.is_empty() || draft.catalog.items.get(&item.definition).is_some_and(|it| it.tags.is_superset(tags))
    };
    Ok(all.filter(|item| passes_filters(item, page) && has_tags(item)).take(page.size).collect())
}

fn passes_filters(item: &Item, page: &ItemPage) -> bool {
    let is_there = match &page.whereabouts {
        Whereabouts::AnyContainer => !item.is_sold(),
        Whereabouts::Container(id) => item.location.is_in(id),
        Whereabouts::AnyVendor => item.is_sold(),
    };
    is_there
        && page.after.is_none_or(|after| item.id > after)
        && page.definition.as_ref().is_none_or(|definition| item.definition == *definition)
}

/// The capacity of every container that `viewer` sees. With no character, a character's container
/// appears only where it was resized.
pub fn capacities(rows: &Rows, viewer: &Viewer, catalog: &Catalog) -> Numbers {
    let mut capacities = Numbers::default();
    for (id, container) in &catalog.containers {
        if let Some(holder) = viewer.holder_in(container.scope) {
            capacities.set(id, &holder, container.capacity.into());
        }
    }
    for (key, raised) in &rows.tallies {
        if let Tally::Capacity(id) = &key.tally
            && let Some(container) = catalog.containers.get(id)
            && viewer.sees(&key.holder)
            && *raised > 0
        {
            capacities.set(id, &key.holder, container.capacity_given(*raised).into());
        }
    }
    capacities
}
