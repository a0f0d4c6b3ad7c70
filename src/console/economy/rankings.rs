//! The accounts that hold, gained or lost the most of something.

use axum::response::Response;
use maud::{Markup, html};

use super::thing::Focus;
use crate::console::addresses::HISTORY;
use crate::console::download::{self, csv_button};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Buttons, Number, Text};
use crate::console::widgets::{account_link, card_with_tools, choices, number_cell, table, when};
use crate::console::words::{Thing, ThingKind, signed, time};
use crate::sheet::writing::Cell;
use crate::v1::{self, GainOrder};

/// The CSV has all that the API ranks.
const SHOWN_GAINERS: usize = 20;
const SHOWN_HOLDERS: usize = 10;

pub async fn holders(visit: &Visit, thing: &Thing) -> Result<v1::ListTopHoldersResponse, Problem> {
    let (currency_id, definition_id) = (thing.id_if(ThingKind::Currency), thing.id_if(ThingKind::Item));
    let request = v1::ListTopHoldersRequest { currency_id, definition_id, count: 0 };
    Ok(visit.api.economy().list_top_holders(request).await?.into_inner())
}

pub async fn gainers(visit: &Visit, focus: &Focus) -> Result<v1::ListTopGainersResponse, Problem> {
    let order = match visit.query().text("order") {
        "gained" => GainOrder::Gained,
        "lost" => GainOrder::Lost,
        _ => GainOrder::Net,
    };
    let request = v1::ListTopGainersRequest {
        currency_id: focus.thing.id_if(ThingKind::Currency),
        definition_id: focus.thing.id_if(ThingKind::Item),
        count: 0,
        granularity: focus.range.granularity.into(),
        at_unix_millis: focus.start_millis,
        order: order.into(),
    };
    Ok(visit.api.economy().list_top_gainers(request).await?.into_inner())
}

fn age(as_of_unix_millis: i64) -> Markup {
    html! {
        p.padded { small {
            @if as_of_unix_millis == 0 { "The first ranking is still being made." }
            @else { "As of " (when(as_of_unix_millis)) " UTC." }
        } }
    }
}

pub fn holders_card(visit: &Visit, ranking: &v1::ListTopHoldersResponse, supply: i64) -> Markup {
    let row = |holder: &v1::Holding| {
        let share = format!("{:.1}%", 100.0 * holder.amount as f64 / supply.max(holder.amount).max(1) as f64);
        html! { tr { td { (account_link(&holder.account_id)) } (number_cell(holder.amount)) td.number { (share) } } }
    };
    let rows = ranking.holders.iter().take(SHOWN_HOLDERS).map(row);
    let list = table(&[Text("Account"), Number("Holds"), Number("Of all")], rows, "Nobody holds any.");
    card_with_tools("Top holders", csv_button(visit, "holders"), html! { (list) (age(ranking.as_of_unix_millis)) })
}

pub fn gainers_card(visit: &Visit, focus: &Focus, ranking: &v1::ListTopGainersResponse) -> Markup {
    let history = Link::to(HISTORY)
        .with("thing", &focus.thing.id)
        .with("from", time::for_input(focus.start_millis))
        .with("until", time::for_input(focus.start_millis.saturating_add(focus.range.period_millis())));
    let row = |gainer: &v1::Gainer| {
        html! {
            tr {
                td { (account_link(&gainer.account_id)) }
                (number_cell(gainer.gained)) (number_cell(gainer.lost))
                td.number.gain[gainer.net > 0].loss[gainer.net < 0] { (signed(gainer.net)) }
                td { .links { a href=(history.clone().with("account", &gainer.account_id)) { "How" } } }
            }
        }
    };
    let columns = [Text("Account"), Number("Gained"), Number("Lost"), Number("Net"), Buttons];
    let orders = [("", "Net gain"), ("gained", "Behind the sources"), ("lost", "Behind the sinks")];
    let body = html! {
        .padded { (choices(visit, "Ranked by", "order", &orders)) }
        (table(&columns, ranking.gainers.iter().take(SHOWN_GAINERS).map(row), "Nobody is ranked for that time."))
        (age(ranking.as_of_unix_millis))
    };
    card_with_tools(
        &format!("Top gainers, {}", focus.range.name_of(focus.start_millis)),
        csv_button(visit, "gainers"),
        body,
    )
}

pub fn holders_as_csv(ranking: &v1::ListTopHoldersResponse) -> Result<Response, Problem> {
    let row = |it: &v1::Holding| vec![Cell::Text(it.account_id.clone()), Cell::Number(it.amount)];
    download::csv("holders", &["account", "amount"], ranking.holders.iter().map(row))
}

pub fn gainers_as_csv(ranking: &v1::ListTopGainersResponse) -> Result<Response, Problem> {
    let row = |it: &v1::Gainer| {
        vec![Cell::Text(it.account_id.clone()), Cell::Number(it.gained), Cell::Number(it.lost), Cell::Number(it.net)]
    };
    download::csv("gainers", &["account", "gained", "lost", "net"], ranking.gainers.iter().map(row))
}
