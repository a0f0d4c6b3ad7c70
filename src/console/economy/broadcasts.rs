//! The letters that went to everybody.

use maud::{Markup, html};

use crate::console::actions::{BROADCAST, CANCEL_BROADCAST};
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::layout::{Page, Shown};
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Buttons, Number, Text};
use crate::console::widgets::{Tone, badge, countdown, number_cell, pager, table, when};
use crate::console::words::listed;
use crate::v1;

const PAGE_SIZE: i32 = 25;

pub async fn find(visit: &Visit, mail_id: &str) -> Result<Option<v1::BroadcastStatus>, Problem> {
    let all = every_page(|page_token| async move {
        let request = v1::ListBroadcastsRequest { page_size: FULL_PAGE, page_token };
        let page = visit.api.mail().list_broadcasts(request).await?.into_inner();
        Ok((page.broadcasts, page.next_page_token))
    });
    Ok(all.await?.into_iter().find(|it| it.mail.as_ref().is_some_and(|letter| letter.mail_id == mail_id)))
}

pub async fn page(visit: Visit) -> Shown {
    let request = v1::ListBroadcastsRequest { page_size: PAGE_SIZE, page_token: visit.query().owned("page") };
    let page = visit.api.mail().list_broadcasts(request).await?.into_inner();
    let columns = [Text("Letter"), Text("Holds"), Text("Sent"), Text("State"), Number("Claimed by"), Buttons];
    let rows = page.broadcasts.iter().map(|broadcast| row(&visit, broadcast));
    let body = html! {
        @if !visit.may(BROADCAST.rpc) { p.muted { "Admins and game servers send broadcasts." } }
        section.card {
            (table(&columns, rows, "No broadcast has been sent. One puts a letter into every account's mailbox."))
            (pager(&visit, "page", &page.next_page_token))
        }
    };
    Ok(Page { tools: BROADCAST.button(&visit, BROADCAST.link()), ..Page::new("Broadcasts", body) })
}

fn row(visit: &Visit, broadcast: &v1::BroadcastStatus) -> Markup {
    let letter = broadcast.mail.clone().unwrap_or_default();
    let cancel = CANCEL_BROADCAST.link().with("letter", &letter.mail_id);
    html! {
        tr {
            td { strong { bdi { (letter.subject) } } p.written dir="auto" { (letter.text) } }
            td {
                (listed(visit.words.enclosed(&letter)))
                @if broadcast.existed_by_unix_millis > 0 {
                    small.line { "For accounts that existed by " (when(broadcast.existed_by_unix_millis)) }
                }
            }
            td { (when(letter.sent_unix_millis)) (by_whom(&broadcast.caller, &broadcast.reason)) }
            td {
                @if broadcast.open {
                    (badge(Tone::Good, "Open")) small.line { "Ends " (countdown(visit, letter.expires_unix_millis)) }
                } @else if broadcast.cancelled_unix_millis > 0 {
                    (badge(Tone::Warning, "Cancelled")) (by_whom(&broadcast.cancelled_by, &broadcast.cancel_reason))
                } @else {
                    (badge(Tone::Plain, "Ended"))
                }
            }
            (number_cell(broadcast.claimed_count))
            td { .links { @if broadcast.open { (CANCEL_BROADCAST.text_link(visit, cancel, "Cancel")) } } }
        }
    }
}

fn by_whom(caller: &str, reason: &str) -> Markup {
    html! { small.line { "By " bdi { (caller) } @if !reason.is_empty() { ": “" bdi { (reason) } "”" } } }
}
