//! One item: its pieces, and its trail across owners.

use itertools::Itertools;
use maud::{Markup, html};

use super::page_about;
use super::timeline::{Owners, timeline};
use crate::calling::Code;
use crate::console::addresses;
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::layout::Shown;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{Tone, card, empty, facts, notice, pager, player_link};
use crate::console::words::{events, grouped, pieces};
use crate::v1::{self, ItemCause};

const PAGE_SIZE: usize = 50;

pub async fn page(visit: Visit) -> Shown {
    let (player, item_id) = (visit.query().player()?, visit.query().required("item")?);
    let mut trail = whole_trail(&visit, &player, &item_id).await?;
    trail.transactions.iter_mut().for_each(|transaction| leave_out_the_unrelated(transaction, &item_id));
    let results = || trail.transactions.iter().rev().flat_map(|transaction| transaction.results.iter().rev());
    let movements = || results().flat_map(|result| result.movements.iter().rev()).filter(|it| it.item_id == item_id);

    let holders = movements().filter_map(|movement| movement.owner.as_ref()).chain([&player]);
    let held = find(&visit, holders.map(|holder| holder.account_id.clone()).unique().collect(), &item_id).await?;
    let last_seen = results().flat_map(|it| it.items.iter().chain(&it.sold_items)).find(|it| it.item_id == item_id);
    let name = match (held.as_ref().or(last_seen), movements().next()) {
        (Some(item), _) => pieces::name_of(&visit.words, item),
        (None, Some(movement)) => visit.words.item(&movement.definition_id),
        (None, None) => {
            return Err(Problem::not_found("This player does not have that item, and history has no trace of it."));
        }
    };

    let page = visit.query().part_of(&trail.transactions, "page", PAGE_SIZE)?;
    let timeline = timeline(&visit, page.entries, Owners::Several).await?;
    let steps = html! {
        @if trail.truncated {
            .padded { (notice(Tone::Warning, html! { "The trail is longer than can be followed." })) }
        }
        @if trail.transactions.is_empty() { (empty("Nothing has happened to it, as far back as history is kept.")) }
        (timeline)
        (pager(&visit, "page", &page.next_page_token))
    };
    let state = match (&held, last_seen) {
        (Some(item), _) => card("As it is now", state(&visit, item, pieces::place_of(item))),
        (None, Some(item)) => card("As it last was", state(&visit, item, fate(movements().next()))),
        (None, None) => card("As it is now", empty("It is in none of these players' containers.")),
    };
    Ok(page_about(&player, name, html! { .columns { (card("Its trail, oldest first", steps)) (state) } }))
}

/// Its end says who has the item now. The API bounds its length.
async fn whole_trail(
    visit: &Visit,
    player: &v1::Player,
    item_id: &str,
) -> Result<v1::ListItemHistoryResponse, Problem> {
    let pages = every_page(|page_token| async move {
        let (player, item_id) = (Some(player.clone()), item_id.to_owned());
        let request = v1::ListItemHistoryRequest { player, item_id, page_size: FULL_PAGE, page_token };
        let page = visit.api.support().list_item_history(request).await?.into_inner();
        let next_page_token = page.next_page_token.clone();
        Ok((vec![page], next_page_token))
    });
    let pages = pages.await?;
    let truncated = pages.iter().any(|page| page.truncated);
    let transactions = pages.into_iter().flat_map(|page| page.transactions).collect();
    Ok(v1::ListItemHistoryResponse { transactions, truncated, ..Default::default() })
}

/// Of a request that did many things, keeps the operations on the item. In a trade the rest is its price, and stays.
fn leave_out_the_unrelated(transaction: &mut v1::Transaction, item_id: &str) {
    let is_related = |result: &v1::OperationResult| result.movements.iter().any(|it| it.item_id == item_id);
    if transaction.other_account_ids.is_empty() && transaction.results.iter().any(is_related) {
        transaction.results.retain(is_related);
    }
}

/// Looks in these accounts' containers.
async fn find(visit: &Visit, account_ids: Vec<String>, item_id: &str) -> Result<Option<v1::Item>, Problem> {
    for account_id in account_ids {
        let player = Some(v1::Player { account_id, ..Default::default() });
        match visit.api.inventory().get_item(v1::GetItemRequest { player, item_id: item_id.into() }).await {
            Ok(reply) => return Ok(reply.into_inner().item),
            Err(status) if status.code() == Code::NotFound => {}
            Err(status) => return Err(status.into()),
        }
    }
    Ok(None)
}

/// Of an item that is in no container.
fn fate(last_movement: Option<&v1::Movement>) -> String {
    match last_movement.map(v1::Movement::cause) {
        Some(ItemCause::Mailed) => "It left in a letter".to_owned(),
        Some(ItemCause::Sold) => "With a vendor".to_owned(),
        Some(ItemCause::Socketed) => "In a socket".to_owned(),
        Some(cause) => format!("In no container now ({})", events::cause(cause)),
        None => "In no container now".to_owned(),
    }
}

fn state(visit: &Visit, item: &v1::Item, place: String) -> Markup {
    let definition = addresses::catalog_entry("items", &item.definition_id);
    let mut all = vec![
        ("Item".to_owned(), html! { a href=(definition) { (visit.words.item(&item.definition_id)) } }),
        ("Owner".to_owned(), item.owner.as_ref().map(player_link).unwrap_or_default()),
        ("Where".to_owned(), html! { (place) }),
        ("Count".to_owned(), html! { (grouped(item.count)) }),
    ];
    all.extend(pieces::describe(&visit.words, item).into_iter().map(|(name, value)| (name, html! { bdi { (value) } })));
    all.push(("Item id".to_owned(), html! { code { (item.item_id) } }));
    html! { .padded { (facts(all)) } }
}
