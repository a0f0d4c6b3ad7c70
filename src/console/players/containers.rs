//! A player's containers, as grids of slots.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::holdings::shared_mark;
use crate::console::addresses;
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{card_with_tools, empty, facts, filters, query_input};
use crate::console::words::{grouped, pieces, title};
use crate::v1::{self, ContainerKind};

const SLOTS_PER_PAGE: i32 = 100;

pub async fn cards(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let containers = every_page(|page_token| async move {
        let request = v1::ListContainersRequest { player: Some(player.clone()), page_size: FULL_PAGE, page_token };
        let page = visit.api.inventory().list_containers(request).await?.into_inner();
        Ok((page.containers, page.next_page_token))
    });
    let items = every_page(|page_token| async move {
        let player = Some(player.clone());
        let request = v1::ListItemsRequest { player, page_size: FULL_PAGE, page_token, ..Default::default() };
        let page = visit.api.inventory().list_items(request).await?.into_inner();
        Ok((page.items, page.next_page_token))
    });
    let (mut containers, items) = tokio::try_join!(containers, items)?;
    containers.sort_by_key(|container| container.kind() != ContainerKind::Equipment);

    let mut contents: BTreeMap<&str, Slots> = BTreeMap::new();
    for item in &items {
        contents.entry(&item.container_id).or_default().insert(item.slot, item);
    }
    let mut cards = Vec::new();
    for container in &containers {
        let slots = contents.remove(container.container_id.as_str()).unwrap_or_default();
        // An overflow container is of interest only when something has overflowed.
        if container.kind() != ContainerKind::Overflow || !slots.is_empty() {
            cards.push(Grid { visit, player, container, slots }.card()?);
        }
    }
    let is_much = items.len() > SLOTS_PER_PAGE as usize || visit.query().has("holding");
    let search = filters(&addresses::player(player), query_input(visit, "Find among their items", "holding", "search"));
    Ok(html! { @if is_much { .card { (search) } } @for card in cards { (card) } })
}

type Slots<'a> = BTreeMap<i32, &'a v1::Item>;

struct Grid<'a> {
    visit: &'a Visit,
    player: &'a v1::Player,
    container: &'a v1::Container,
    slots: Slots<'a>,
}

/// The first slot of the page that has `slot`.
fn page_of(slot: i32) -> i32 {
    (slot - 1) / SLOTS_PER_PAGE * SLOTS_PER_PAGE + 1
}

impl Grid<'_> {
    /// The field of the query that holds a slot of the page to show.
    fn page_field(&self) -> String {
        format!("slot.{}", self.container.container_id)
    }

    fn card(&self) -> Result<Markup, Problem> {
        let asked = self.visit.query().number(&self.page_field())?.and_then(|slot| i32::try_from(slot).ok());
        let last_used = self.slots.last_key_value().map_or(1, |(slot, _)| *slot);
        let first = page_of(asked.or(self.slots.keys().next().copied()).unwrap_or(1).clamp(1, last_used));
        // Of a bag, the empty slots after its last item would say nothing.
        let last_shown = last_used.max(self.container.gear_slots.len() as i32).min(first + SLOTS_PER_PAGE - 1);

        let used = html! {
            small { (grouped(self.slots.len() as i64)) " of " (grouped(self.container.capacity.into())) " slots" }
            (shared_mark(&self.container.owner))
        };
        let body = html! {
            @if self.visit.query().has("holding") {
                (self.matches())
            } @else if self.slots.is_empty() && self.container.gear_slots.is_empty() {
                (empty("Empty."))
            } @else {
                (self.pager(first))
                ol.slots { @for slot in first..=last_shown { (self.slot(slot)) } }
            }
        };
        Ok(card_with_tools(&title(&self.container.container_id), used, body))
    }

    fn matches(&self) -> Markup {
        let wanted = self.visit.query().text("holding").trim().to_lowercase();
        let has_name = |item: &v1::Item| pieces::name_of(&self.visit.words, item).to_lowercase().contains(&wanted);
        let slots = self.slots.iter().filter(|(_, item)| has_name(item) || item.item_id == wanted).collect_vec();
        html! {
            @if slots.is_empty() {
                (empty("Nothing here matches."))
            } @else {
                ol.slots { @for (slot, _) in slots.iter().take(SLOTS_PER_PAGE as usize) { (self.slot(**slot)) } }
            }
            @if slots.len() > SLOTS_PER_PAGE as usize {
                p.padded.muted { "These are the first of " (grouped(slots.len() as i64)) "." }
            }
        }
    }

    /// It passes over pages with nothing on them.
    fn pager(&self, current: i32) -> Markup {
        let pages = self.slots.keys().map(|slot| page_of(*slot)).dedup().collect_vec();
        let steps = [
            ("First", pages.first().filter(|page| **page < current)),
            ("Previous", pages.iter().rfind(|page| **page < current)),
            ("Next", pages.iter().find(|page| **page > current)),
            ("Last", pages.last().filter(|page| **page > current)),
        ];
        html! {
            @if steps.iter().any(|(_, page)| page.is_some()) {
                nav.pager aria-label={ "Pages of " (title(&self.container.container_id)) } {
                    small { "Slots " (grouped(current.into())) " to " (grouped((current + SLOTS_PER_PAGE - 1).into())) }
                    @for (name, page) in steps {
                        @if let Some(page) = page {
                            a.button.small href=(self.visit.here_with(&self.page_field(), page)) { (name) }
                        }
                    }
                }
            }
        }
    }

    fn slot(&self, slot: i32) -> Markup {
        let gear_slot = usize::try_from(slot - 1).ok().and_then(|index| self.container.gear_slots.get(index));
        let label = gear_slot.map_or_else(|| slot.to_string(), |name| title(name));
        let Some(item) = self.slots.get(&slot) else { return html! { li.vacant { small { (label) } } } };
        let name = pieces::name_of(&self.visit.words, item);
        let described = pieces::describe(&self.visit.words, item);
        let own = item.pieces.clone().unwrap_or_default();
        html! {
            li {
                a href=(addresses::item(self.player, &item.item_id)) {
                    .spread { small { (label) } @if item.count > 1 { b { "×" (grouped(item.count)) } } }
                    strong { (name) }
                    small { (marks(&own).join(" · ")) }
                    @if let Some(wear) = own.durability {
                        progress value=(wear.current) max=(wear.max) aria-label="Durability" {}
                    }
                }
                @if !described.is_empty() {
                    .popup role="tooltip" {
                        strong { (name) }
                        (facts(described.into_iter().map(|(name, value)| (name, html! { bdi { (value) } }))))
                    }
                }
            }
        }
    }
}

/// What staff should see without looking closer.
fn marks(own: &v1::Pieces) -> Vec<&'static str> {
    let all = [
        (own.durability.is_some_and(|wear| wear.current == 0), "Broken"),
        (pieces::bound_to(own).is_some(), "Bound"),
        (own.sockets.is_some(), "Socketed"),
        (own.expiring.is_some(), "Expires"),
    ];
    all.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect()
}
