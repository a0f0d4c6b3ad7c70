//! How much there is of everything.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::chart::{Chart, legend};
use super::series::{Range, Series};
use crate::console::addresses::{self, ECONOMY};
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::catalog::suggestions::{Suggest, picker};
use crate::console::download::{self, csv_button};
use crate::console::layout::Page;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Number, Text};
use crate::console::widgets::{card_with_tools, number_cell, pager, table};
use crate::console::words::{Thing, grouped, signed};
use crate::sheet::writing::Cell;
use crate::v1;

/// The currencies of which there is most get a chart. The table has all.
const CHARTS: usize = 6;
const PAGE_SIZE: i32 = 25;

fn thing_of(supply: &v1::Supply) -> Thing {
    Thing::of(&supply.currency_id, &supply.definition_id, "")
}

async fn all_supplies(visit: &Visit, every_item: bool) -> Result<Vec<v1::Supply>, Problem> {
    every_page(|page_token| async move {
        let request = v1::ListSupplyRequest { every_item, page_size: FULL_PAGE, page_token, ..Default::default() };
        let page = visit.api.economy().list_supply(request).await?.into_inner();
        Ok((page.supplies, page.next_page_token))
    })
    .await
}

pub async fn page(visit: Visit) -> Result<Response, Problem> {
    let query = visit.query();
    if query.has("thing") {
        return Ok(addresses::flows(&visit.words.find(query.text("thing"))?).into_response());
    }
    if query.has("csv") {
        return as_csv(&visit, query.text("csv") == "items").await;
    }
    let mut currencies = all_supplies(&visit, false).await?;
    currencies.sort_by_key(|supply| std::cmp::Reverse(supply.amount));
    let mut charts = Vec::new();
    for supply in currencies.iter().take(CHARTS) {
        charts.push(summary(&visit, &thing_of(supply)).await?);
    }
    let page_token = query.owned("page");
    let request = v1::ListSupplyRequest { every_item: true, page_size: PAGE_SIZE, page_token, ..Default::default() };
    let items = visit.api.economy().list_supply(request).await?.into_inner();
    let item_list = html! {
        form.filters action=(ECONOMY) {
            (picker(&visit, "Go to an item", Suggest::Items, "thing"))
            button { "Open" }
        }
        (supplies(&visit, "Item", &items.supplies))
        (pager(&visit, "page", &items.next_page_token))
    };
    let body = html! {
        @if !charts.is_empty() { .charts { @for chart in charts { (chart) } } }
        (card_with_tools("Currencies", csv_button(&visit, "currencies"), supplies(&visit, "Currency", &currencies)))
        (card_with_tools("Items", csv_button(&visit, "items"), item_list))
    };
    Ok(Page::new("Economy", body).into_response())
}

async fn summary(visit: &Visit, thing: &Thing) -> Result<Markup, Problem> {
    let series = Series::of(visit, thing, Range::chosen_in(visit.query())).await?;
    let today = series.periods.last().map_or(0, |today| today.sources.saturating_sub(today.sinks));
    let link = addresses::flows(thing);
    Ok(html! {
        section.card {
            header { h2 { a href=(link) { (visit.words.name(thing)) } } (legend()) }
            p.lead {
                span.figure { (grouped(series.supply)) } " " span.muted { "in the game, " (signed(today)) " today" }
            }
            (Chart { series: &series, link, chosen_start_millis: None }.flows())
        }
    })
}

fn supplies(visit: &Visit, kind: &str, all: &[v1::Supply]) -> Markup {
    let row = |supply: &v1::Supply| {
        let thing = thing_of(supply);
        html! {
            tr {
                td { a href=(addresses::flows(&thing)) { (visit.words.name(&thing)) } }
                (number_cell(supply.amount)) (number_cell(supply.sources)) (number_cell(supply.sinks))
            }
        }
    };
    let columns = [Text(kind), Number("In the game"), Number("Ever entered"), Number("Ever left")];
    table(&columns, all.iter().map(row), "Nobody has had any yet.")
}

async fn as_csv(visit: &Visit, every_item: bool) -> Result<Response, Problem> {
    let row = |supply: v1::Supply| {
        let thing = thing_of(&supply);
        let mut row = vec![Cell::Text(thing.id.clone()), Cell::Text(visit.words.name(&thing))];
        row.extend([supply.amount, supply.opening, supply.sources, supply.sinks].map(Cell::Number));
        row
    };
    let columns = ["id", "name", "supply", "opening", "sources", "sinks"];
    download::csv("supply", &columns, all_supplies(visit, every_item).await?.into_iter().map(row))
}
