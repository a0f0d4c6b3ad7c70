//! One entry of the live catalog: its terms, its odds, and the offers and loot that it is part of.

use itertools::Itertools;
use maud::{Markup, html};

use super::odds;
use crate::console::addresses::{self, CATALOG};
use crate::console::layout::{Page, Shown};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{card, facts};
use crate::console::words::{Thing, ThingKind, title};
use crate::rules::catalog_keys::sections;
use crate::rules::loot::{self, Prize, Table};
use crate::rules::offers::Offer;
use crate::rules::{Name, Tag};
use crate::v1;

const MOST_LINKS: usize = 50;

pub async fn page(visit: Visit) -> Shown {
    let (section, id) = (visit.query().text("section"), visit.query().text("id"));
    let terms = terms(&visit, section, id).ok_or_else(|| Problem::not_found("The live catalog has no such entry."))?;
    let odds = match odds_request(&visit, section, id) {
        Some(request) => odds::cards(&visit, request).await?,
        None => html! {},
    };
    let beside = html! { (odds) (offers_with(&visit, section, id)) (tables_with(&visit, section, id)) };
    let body = html! {
        @if beside.0.is_empty() { .narrow { (terms) } } @else { .halves { (terms) .stack { (beside) } } }
    };
    let kind = [("items", ThingKind::Item), ("currencies", ThingKind::Currency)]
        .into_iter()
        .find(|(name, _)| *name == section);
    let tools = html! {
        @if let Some((_, kind)) = kind.filter(|_| visit.may("ListSupply")) {
            a.button href=(addresses::flows(&Thing::new(kind, id))) { "In the economy" }
        }
    };
    let page = Page { badges: html! { code { (id) } }, tools, ..Page::new(visit.words.entry(section, id), body) };
    Ok(page.under(Link::to(CATALOG), "Catalog"))
}

fn terms(visit: &Visit, section: &str, id: &str) -> Option<Markup> {
    let catalog = &visit.words.catalog;
    let declared = *sections(catalog).iter().find(|it| it.name == section)?.entries.get(id)?;
    let keys = declared.keys(catalog);
    let groups = keys.iter().chunk_by(|(key, _)| group_of(key));
    let facts_of_groups = groups.into_iter().map(|(group, keys)| {
        let terms = keys.map(|(key, value)| visit.words.term(key[group.len()..].trim_start_matches('.'), value));
        (visit.words.key(group), html! { .terms { @for term in terms { span { (term) } } } })
    });
    Some(card("Terms", html! { .padded { (facts(facts_of_groups)) } }))
}

/// The start of a key, which those on one line share: an entry of a list, or else its first part.
fn group_of(key: &str) -> &str {
    let end = key.find(']').map(|bracket| bracket + 1).or_else(|| key.find('.'));
    &key[..end.unwrap_or(key.len())]
}

fn odds_request(visit: &Visit, section: &str, id: &str) -> Option<v1::GetOddsRequest> {
    let of_table = |id: &str| v1::GetOddsRequest { loot_id: id.to_owned(), ..Default::default() };
    match section {
        "items" => Some(v1::GetOddsRequest { definition_id: id.to_owned(), ..Default::default() }),
        "loot" => Some(of_table(id)),
        "offers" => Some(of_table(visit.words.catalog.offers.get(&Name::trusted(id))?.grants.loot.as_ref()?.as_str())),
        _ => None,
    }
}

fn offers_with(visit: &Visit, section: &str, id: &str) -> Markup {
    let (name, tag) = (Name::trusted(id), Tag::trusted(id).key());
    let is_alternative = |offer: &Offer| offer.cost.choices.keys().any(|key| key.as_str().split('|').contains(&id));
    let has_part = |offer: &Offer| match section {
        "items" => {
            is_alternative(offer)
                || [&offer.cost.fixed, &offer.grants.goods].iter().any(|it| it.items.contains_key(&name))
        }
        "currencies" => {
            is_alternative(offer)
                || [&offer.cost.fixed, &offer.grants.goods].iter().any(|it| it.currencies.contains_key(&name))
        }
        "limits" => {
            let mut limits = offer.limits.iter().chain(offer.cost_uses.keys()).chain(offer.grants.uses.keys());
            limits.any(|limit| limit.key() == tag)
        }
        "loot" => offer.grants.loot.as_ref() == Some(&name),
        _ => false,
    };
    let offers = visit.words.catalog.offers.iter().filter(|(_, offer)| has_part(offer)).map(|(id, _)| id);
    links("In these offers", "offers", offers.collect())
}

fn tables_with(visit: &Visit, section: &str, id: &str) -> Markup {
    let is_it = |prize: &Prize| match &prize.thing {
        loot::Thing::Item(item) => section == "items" && item.as_str() == id,
        loot::Thing::Currency(currency) => section == "currencies" && currency.as_str() == id,
        loot::Thing::Uses(limit) => section == "limits" && *limit == Tag::trusted(id).key(),
    };
    let drops_it =
        |table: &Table| table.always.iter().chain(table.entries.iter().flat_map(|entry| &entry.grants)).any(is_it);
    links(
        "Drops from",
        "loot",
        visit.words.catalog.loot.iter().filter(|(_, table)| drops_it(table)).map(|(id, _)| id).collect(),
    )
}

/// Nothing, if there are none.
fn links(heading: &str, section: &str, ids: Vec<&Name>) -> Markup {
    let chips = html! {
        .padded.chips {
            @for id in ids.iter().take(MOST_LINKS) {
                a.chip href=(addresses::catalog_entry(section, id.as_str())) { (title(id.as_str())) }
            }
            @if ids.len() > MOST_LINKS { span.chip { (ids.len() - MOST_LINKS) " more" } }
        }
    };
    html! { @if !ids.is_empty() { (card(heading, chips)) } }
}
