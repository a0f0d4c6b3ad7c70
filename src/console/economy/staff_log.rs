//! Who on the staff did what to whom, and why.

use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::{Markup, html};

use crate::console::addresses::{self, STAFF_LOG};
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::catalog::changes;
use crate::console::download::{self, csv_button};
use crate::console::layout::Page;
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::Text;
use crate::console::widgets::{filters, pager, player_link, query_input, table, when};
use crate::console::words::{Words, events, grouped, limit, signed};
use crate::rules::{Name, Tag};
use crate::sheet::writing::Cell;
use crate::v1;

const PAGE_SIZE: i32 = 50;

pub async fn page(visit: Visit) -> Result<Response, Problem> {
    let query = visit.query();
    let request = v1::ListStaffActionsRequest {
        caller: query.text("who").trim().into(),
        account_id: query.owned("account"),
        from_unix_millis: query.time("from")?,
        until_unix_millis: query.time("until")?,
        page_size: PAGE_SIZE,
        page_token: query.owned("page"),
    };
    if query.has("csv") {
        return as_csv(&visit, &request).await;
    }
    let page = visit.api.economy().list_staff_actions(request).await?.into_inner();
    let controls = html! {
        (query_input(&visit, "Who", "who", "text"))
        (query_input(&visit, "To the account", "account", "text"))
        (query_input(&visit, "From (UTC)", "from", "datetime-local"))
        (query_input(&visit, "Before (UTC)", "until", "datetime-local"))
    };
    let columns = [Text("When"), Text("Who"), Text("What"), Text("To whom"), Text("Why")];
    let rows = page.actions.iter().map(|action| row(&visit, action));
    let body = html! {
        section.card {
            (filters(&Link::to(STAFF_LOG), controls))
            (table(&columns, rows, "Staff have done nothing that matches."))
            (pager(&visit, "page", &page.next_page_token))
        }
    };
    Ok(Page { tools: csv_button(&visit, "log"), ..Page::new("Staff log", body) }.into_response())
}

fn what(action: &v1::StaffAction) -> String {
    action.operations.iter().map(|name| events::operation(name)).join(", ")
}

fn row(visit: &Visit, action: &v1::StaffAction) -> Markup {
    html! {
        tr {
            td.unbroken { (when(action.time_unix_millis)) }
            td {
                a href=(Link::to(STAFF_LOG).with("who", &action.caller)) {
                    bdi { (events::staff_member(&action.caller)) }
                }
            }
            td {
                @match &action.player {
                    Some(player) => a href=(addresses::transaction(&player.account_id, &action.request_id)) {
                        (what(action))
                    },
                    None => (what(action)),
                }
                small.line { bdi { (details(&visit.words, action)) } }
            }
            td {
                @match &action.player {
                    Some(player) => (player_link(player)),
                    None => span.muted { @if action.account_erased { "An erased account" } @else { "The whole game" } },
                }
            }
            td { bdi { (action.reason) } }
        }
    }
}

fn details(words: &Words, action: &v1::StaffAction) -> String {
    match action.operations.first().map_or("", String::as_str) {
        "publish_catalog" | "rollback_catalog" => changes::gist(words, &action.details),
        // These begin with the letter's id, which says nothing to staff.
        "broadcast" | "cancel_broadcast" => with_names(words, action.details.split_once(": ").unwrap_or_default().1),
        _ => with_names(words, action.details.trim_start_matches("by mail: ")),
    }
}

/// The log's details have ids, since they outlive the catalog. Those that it still has become names.
fn with_names(words: &Words, details: &str) -> String {
    let name = |word: &str| {
        let id = word.trim_end_matches(',');
        let name = match words.catalog.limit(&Tag::trusted(id)) {
            Ok((_, found)) => limit(found.tag.as_str()),
            Err(_) if words.definition(id).is_some() => words.item(id),
            Err(_) if words.catalog.currencies.contains_key(&Name::trusted(id)) => id.replace('_', " "),
            Err(_) if id.starts_with('+') => id.parse().map_or_else(|_| id.to_owned(), signed),
            Err(_) => id.parse().map_or_else(|_| id.to_owned(), grouped),
        };
        format!("{name}{}", &word[id.len()..])
    };
    details.split(' ').map(name).join(" ")
}

async fn as_csv(visit: &Visit, request: &v1::ListStaffActionsRequest) -> Result<Response, Problem> {
    let actions = every_page(|page_token| async move {
        let request = v1::ListStaffActionsRequest { page_size: FULL_PAGE, page_token, ..request.clone() };
        let page = visit.api.economy().list_staff_actions(request).await?.into_inner();
        Ok((page.actions, page.next_page_token))
    });
    let row = |action: v1::StaffAction| {
        let (what, player) = (what(&action), action.player.unwrap_or_default());
        let texts = [action.caller, what, action.details, player.account_id, player.character_id, action.reason];
        [Cell::Time(action.time_unix_millis)].into_iter().chain(texts.map(Cell::Text)).collect()
    };
    let columns = ["time", "who", "what", "details", "account", "character", "reason"];
    download::csv("staff-log", &columns, actions.await?.into_iter().map(row))
}
