//! One currency or item: from its charts, to where it came from in one period, to the accounts behind that.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::chart::{Chart, legend};
use super::rankings;
use super::series::{Period, Range, Series, flows};
use crate::console::addresses::ECONOMY;
use crate::console::download::{self, csv_button};
use crate::console::layout::Page;
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Number, Text};
use crate::console::widgets::{card_with_tools, choices, number_cell, table};
use crate::console::words::{Thing, events, grouped, title};
use crate::sheet::writing::Cell;
use crate::v1::{self, Split};

/// What the page is about.
pub struct Focus {
    pub thing: Thing,
    pub range: Range,
    /// Of the chosen hour or day.
    pub start_millis: i64,
}

pub async fn page(visit: Visit) -> Result<Response, Problem> {
    let query = visit.query();
    if !query.has("currency") && !query.has("item") {
        return Err(Problem::invalid("Only currencies and items have a supply."));
    }
    let range = Range::chosen_in(query);
    let focus = Focus {
        thing: Thing::of(query.text("currency"), query.text("item"), ""),
        range,
        start_millis: range.start_of(query.number("at")?.unwrap_or(visit.now_millis())),
    };
    let (series, origins, gainers, holders) = tokio::try_join!(
        Series::of(&visit, &focus.thing, range),
        origins(&visit, &focus),
        rankings::gainers(&visit, &focus),
        rankings::holders(&visit, &focus.thing),
    )?;
    match query.text("csv") {
        "flows" => return periods_as_csv(&series.periods),
        "origins" => return origins_as_csv(&origins),
        "gainers" => return rankings::gainers_as_csv(&gainers),
        "holders" => return rankings::holders_as_csv(&holders),
        _ => {}
    }

    let chart = Chart { series: &series, link: visit.here.clone(), chosen_start_millis: Some(focus.start_millis) };
    let supply = html! { strong { (grouped(series.supply)) } small { "now" } };
    let period = range.name_of(focus.start_millis);
    let origins_title = format!("Where it came and went, {period}");
    let body = html! {
        .halves {
            (card_with_tools("Supply", supply, chart.supply()))
            (card_with_tools("Sources and sinks", html! { (legend()) (csv_button(&visit, "flows")) }, chart.flows()))
        }
        p.muted { "Showing " strong { (period) } " (UTC). Choose another in a chart." }
        .halves {
            .stack {
                (card_with_tools(&origins_title, csv_button(&visit, "origins"), origins_table(&visit, &origins)))
                (rankings::holders_card(&visit, &holders, series.supply))
            }
            (rankings::gainers_card(&visit, &focus, &gainers))
        }
    };
    let tools = choices(&visit, "Time shown", "range", &Range::CHOICES);
    Ok(Page { tools, ..Page::new(visit.words.name(&focus.thing), body) }
        .under(Link::to(ECONOMY), "Economy")
        .into_response())
}

/// The period's flows, split as the query asks. The largest is first.
async fn origins(visit: &Visit, focus: &Focus) -> Result<Vec<v1::Flow>, Problem> {
    let split = match visit.query().text("by") {
        "offer" => Split::Offer,
        "loot" => Split::LootTable,
        _ => Split::Operation,
    };
    let part = v1::ListFlowsRequest {
        granularity: focus.range.granularity.into(),
        split: split.into(),
        from_unix_millis: focus.start_millis,
        until_unix_millis: focus.start_millis.saturating_add(1),
        ..Default::default()
    };
    let mut flows = flows(visit, &focus.thing, part).await?;
    flows.sort_by_key(|flow| std::cmp::Reverse(flow.sources.max(flow.sinks)));
    Ok(flows)
}

fn origin_of(flow: &v1::Flow) -> String {
    match (flow.operation.as_str(), format!("{}{}", flow.offer_id, flow.loot_id).as_str()) {
        ("", "") => "Everything else".to_owned(),
        ("", id) => title(id),
        (operation, _) => events::operation(operation),
    }
}

fn origins_table(visit: &Visit, flows: &[v1::Flow]) -> Markup {
    const MOST_ROWS: usize = 30;
    let row = |flow: &v1::Flow| {
        html! {
            tr { td { (origin_of(flow)) } (number_cell(flow.sources)) (number_cell(flow.sinks)) }
        }
    };
    let splits = [("", "By kind"), ("offer", "By offer"), ("loot", "By loot table")];
    let columns = [Text("Through"), Number("Entered"), Number("Left")];
    html! {
        .padded { (choices(visit, "Split by", "by", &splits)) }
        (table(&columns, flows.iter().take(MOST_ROWS).map(row), "None entered or left the game then."))
        @if flows.len() > MOST_ROWS { p.padded.muted { "These are the largest. The CSV has all " (flows.len()) "." } }
    }
}

fn periods_as_csv(periods: &[Period]) -> Result<Response, Problem> {
    let row = |it: &Period| {
        vec![Cell::Time(it.start_millis), Cell::Number(it.sources), Cell::Number(it.sinks), Cell::Number(it.supply)]
    };
    download::csv("flows", &["start", "sources", "sinks", "supply"], periods.iter().map(row))
}

fn origins_as_csv(flows: &[v1::Flow]) -> Result<Response, Problem> {
    let row = |it: &v1::Flow| {
        vec![
            Cell::Time(it.start_unix_millis),
            Cell::Text(origin_of(it)),
            Cell::Number(it.sources),
            Cell::Number(it.sinks),
        ]
    };
    download::csv("origins", &["start", "through", "sources", "sinks"], flows.iter().map(row))
}
