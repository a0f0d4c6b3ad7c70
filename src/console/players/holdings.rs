//! A player's balances, pity counters, and what vendors hold for them.

use maud::{Markup, html};

use crate::console::addresses;
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Number, Text};
use crate::console::widgets::{card, countdown, number_cell, pager, table};
use crate::console::words::{grouped, listed, pieces, title};
use crate::v1;

const PAGE_SIZE: i32 = 20;

/// Marks what all of an account's characters have together.
pub fn shared_mark(owner: &Option<v1::Player>) -> Markup {
    let is_shared = owner.as_ref().is_some_and(|owner| owner.character_id.is_empty());
    html! { @if is_shared { " " span.shared title="All of the account's characters share this" { "account" } } }
}

pub async fn was_written_to(visit: &Visit, account_id: &str) -> Result<bool, Problem> {
    let player = Some(v1::Player { account_id: account_id.into(), ..Default::default() });
    let request = v1::ListBalancesRequest { player, page_size: 1, ..Default::default() };
    Ok(visit.api.inventory().list_balances(request).await?.get_ref().sequence > 0)
}

pub async fn all_balances(visit: &Visit, player: &v1::Player) -> Result<Vec<v1::Balance>, Problem> {
    every_page(|page_token| async move {
        let request = v1::ListBalancesRequest { player: Some(player.clone()), page_size: FULL_PAGE, page_token };
        let page = visit.api.inventory().list_balances(request).await?.into_inner();
        Ok((page.balances, page.next_page_token))
    })
    .await
}

pub async fn balances(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let balances = all_balances(visit, player).await?;
    Ok(html! {
        section.figures aria-label="Balances" {
            @for balance in &balances {
                .card.padded {
                    p.muted { (title(&balance.currency_id)) (shared_mark(&balance.owner)) }
                    p.figure { (grouped(balance.amount)) }
                }
            }
        }
    })
}

pub async fn pity(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let page_token = visit.query().owned("pity");
    let request = v1::ListPityRequest { player: Some(player.clone()), page_size: PAGE_SIZE, page_token };
    let page = visit.api.transactions().list_pity(request).await?.into_inner();
    let row = |pity: &v1::Pity| {
        html! {
            tr { td { (title(&pity.pity_id)) (shared_mark(&pity.owner)) } (number_cell(pity.misses)) }
        }
    };
    let list = table(
        &[Text("Counter"), Number("Draws since its prize")],
        page.pity.iter().map(row),
        "No draws count towards pity.",
    );
    Ok(card("Pity", html! { (list) (pager(visit, "pity", &page.next_page_token)) }))
}

/// Nothing, if there are none.
pub async fn sold_items(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let page_token = visit.query().owned("sold");
    let request = v1::ListSoldItemsRequest { player: Some(player.clone()), page_size: PAGE_SIZE, page_token };
    let page = visit.api.inventory().list_sold_items(request).await?.into_inner();
    if page.items.is_empty() {
        return Ok(html! {});
    }
    let row = |item: &v1::Item| {
        let terms = item.pieces.as_ref().and_then(|it| it.sold_to_vendor.clone()).unwrap_or_default();
        html! {
            tr {
                td { a href=(addresses::item(player, &item.item_id)) { (pieces::name_of(&visit.words, item)) } }
                (number_cell(item.count))
                td { (title(&terms.vendor_id)) ", for " (listed(visit.words.quantities(&terms.price))) }
                td { (countdown(visit, terms.expires_unix_millis)) }
            }
        }
    };
    let list =
        table(&[Text("Item"), Number("Count"), Text("Sold to"), Text("Buyback ends")], page.items.iter().map(row), "");
    Ok(card("Can be bought back", html! { (list) (pager(visit, "sold", &page.next_page_token)) }))
}
