//! Finding a player.

use maud::{Markup, html};

use crate::console::addresses::{self, PLAYER, PLAYERS};
use crate::console::layout::{Page, Shown};
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Number, Text};
use crate::console::widgets::{Tone, badge, card, field, number_cell, pager, table, when};
use crate::invisible::trimmed;
use crate::v1;

const PAGE_SIZE: i32 = 50;

pub async fn page(visit: Visit) -> Shown {
    let prefix = trimmed(visit.query().text("q"));
    let request = v1::ListAccountsRequest {
        prefix: prefix.into(),
        page_size: PAGE_SIZE,
        page_token: visit.query().owned("page"),
    };
    let found = visit.api.economy().list_accounts(request).await?.into_inner();
    let if_empty = match prefix {
        "" => "There are no players yet. An account appears when the game first writes to it.",
        _ => "No account's or character's id begins with that. Capitals count.",
    };
    let columns = [Text("Account"), Text("First seen"), Number("Transactions")];
    let input = html! { input.wide type="search" name="q" value=(prefix); };
    let body = html! {
        section.card {
            form.filters action=(PLAYERS) role="search" aria-label="Players" {
                (field("Account or character id, or its start", input))
                button.primary { "Search" }
            }
            (table(&columns, found.accounts.iter().map(row), if_empty))
            (pager(&visit, "page", &found.next_page_token))
        }
        @if visit.game.test_clock && visit.may("CreateItem") { (test_player_form()) }
    };
    Ok(Page::new("Players", body))
}

fn row(found: &v1::AccountMatch) -> Markup {
    let link = addresses::account(&found.account_id).with("character", &found.character_id);
    html! {
        tr {
            td {
                a href=(link) { bdi { (found.account_id) } }
                @if !found.character_id.is_empty() { span.muted { ", as " bdi { (found.character_id) } } }
                @if found.frozen { " " (badge(Tone::Warning, "Frozen")) }
            }
            td { @if found.created_unix_millis > 0 { (when(found.created_unix_millis)) } }
            (number_cell(found.sequence))
        }
    }
}

fn test_player_form() -> Markup {
    let form = html! {
        form.filters action=(PLAYER) {
            (field("Test account", html! { input name="account" value="tester" required; }))
            (field("Test character", html! { input name="character" value="hero" required; }))
            button { "Open" }
            p.muted { "Nothing is registered first. Open any ids, and give them something." }
        }
    };
    card("Make a test player", form)
}
