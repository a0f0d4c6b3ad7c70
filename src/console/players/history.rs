//! An account's history, newest first.

use maud::{Markup, html};

use super::overview::characters;
use super::page_about;
use super::timeline::{Owners, timeline};
use crate::console::addresses::HISTORY;
use crate::console::catalog::suggestions::{Suggest, picker};
use crate::console::layout::Shown;
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{card_with_tools, empty, field, filters, pager, query_input, select};
use crate::console::words::{Thing, ThingKind};
use crate::v1;

const RECENT: i32 = 6;
const PAGE_SIZE: i32 = 40;
/// How many of the API's pages one of ours looks through, when a filter leaves them short.
const MOST_PAGES_SEARCHED: usize = 25;

struct Kind {
    value: &'static str,
    name: &'static str,
    operations: &'static [&'static str],
}

#[rustfmt::skip]
const KINDS: [Kind; 6] = [
    Kind { value: "shops", name: "Purchases and sales", operations: &["redeem_offer", "sell_item", "buy_back_item"] },
    Kind { value: "trades", name: "Trades", operations: &["transfer_item", "transfer_currency"] },
    Kind { value: "mail", name: "Mail", operations: &["send_mail", "grant_by_mail", "claim_mail", "return_mail"] },
    Kind { value: "loot", name: "Loot and upgrades", operations: &[
        "draw_loot", "use_item", "enhance_item", "reforge_item",
    ] },
    Kind { value: "losses", name: "Destroyed or expired", operations: &["destroy_item", "sweep", "delete_character"] },
    Kind { value: "support", name: "Corrections", operations: &[
        "refund", "reverse_purchase", "restore_item", "restore_character", "reset_usage", "set_limit_override",
        "grant_by_mail", "freeze_account", "unfreeze_account",
    ] },
];

/// The part of an account's history that shows what support did, who, and why.
pub fn corrections_to(account_id: &str) -> Link {
    Link::to(HISTORY).with("account", account_id).with("kind", "support")
}

pub async fn recent(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let request = v1::ListHistoryRequest { player: Some(player.clone()), page_size: RECENT, ..Default::default() };
    let transactions = visit.api.support().list_history(request).await?.into_inner().transactions;
    let all = html! { a href=(Link::to(HISTORY).about(player)) { "All history" } };
    let body = if transactions.is_empty() {
        empty("Nothing yet.")
    } else {
        timeline(visit, &transactions, Owners::One).await?
    };
    Ok(card_with_tools("Recently", all, body))
}

pub async fn page(visit: Visit) -> Shown {
    let player = visit.query().player()?;
    let characters = characters(&visit, &player.account_id).await?;
    let characters = characters.iter().map(|it| (it.character_id.as_str(), it.character_id.as_str()));
    let kinds = KINDS.iter().map(|kind| (kind.value, kind.name));
    let query = visit.query();
    let controls = html! {
        (field("Character", select("character", query.text("character"), "All", characters)))
        (field("Kind", select("kind", query.text("kind"), "All", kinds)))
        (picker(&visit, "Item, currency or limit", Suggest::Things, "thing"))
        (query_input(&visit, "From (UTC)", "from", "datetime-local"))
        (query_input(&visit, "Before (UTC)", "until", "datetime-local"))
    };
    let results = match search(&visit, &player).await {
        Ok(found) => results(&visit, &found).await?,
        Err(problem) if problem.status == http::StatusCode::BAD_REQUEST => html! { .padded { (problem.notice()) } },
        Err(problem) => return Err(problem),
    };
    let form = filters(&Link::to(HISTORY).with("account", &player.account_id), controls);
    Ok(page_about(&player, "History", html! { section.card { (form) (results) } }))
}

async fn results(visit: &Visit, found: &v1::ListHistoryResponse) -> Result<Markup, Problem> {
    let list = match (found.transactions.as_slice(), found.next_page_token.as_str()) {
        ([], "") => empty("Nothing matches, as far back as history is kept."),
        ([], _) => empty("Nothing matches in this stretch of the history. The next page looks further back."),
        (transactions, _) => timeline(visit, transactions, Owners::One).await?,
    };
    Ok(html! { (list) (pager(visit, "page", &found.next_page_token)) })
}

async fn search(visit: &Visit, player: &v1::Player) -> Result<v1::ListHistoryResponse, Problem> {
    let query = visit.query();
    let thing = query.has("thing").then(|| visit.words.find(query.text("thing"))).transpose()?;
    let id_if = |kind| thing.as_ref().map(|thing: &Thing| thing.id_if(kind)).unwrap_or_default();
    let request = v1::ListHistoryRequest {
        player: Some(player.clone()),
        from_unix_millis: query.time("from")?,
        until_unix_millis: query.time("until")?,
        action_tag: id_if(ThingKind::Uses),
        definition_id: id_if(ThingKind::Item),
        page_size: PAGE_SIZE,
        page_token: String::new(),
    };

    // The API has no filter for these two.
    let (currency_id, kind) = (id_if(ThingKind::Currency), KINDS.iter().find(|kind| kind.value == query.text("kind")));
    let is_wanted = |result: &v1::OperationResult| {
        let moves_currency = currency_id.is_empty() || result.movements.iter().any(|it| it.currency_id == currency_id);
        moves_currency && kind.is_none_or(|kind| kind.operations.contains(&result.operation.as_str()))
    };
    let is_filtered = kind.is_some() || !currency_id.is_empty();

    let mut found = v1::ListHistoryResponse { transactions: Vec::new(), next_page_token: query.owned("page") };
    for _ in 0..MOST_PAGES_SEARCHED {
        let request = v1::ListHistoryRequest { page_token: found.next_page_token, ..request.clone() };
        let page = visit.api.support().list_history(request).await?.into_inner();
        found.next_page_token = page.next_page_token;
        found
            .transactions
            .extend(page.transactions.into_iter().filter(|it| !is_filtered || it.results.iter().any(is_wanted)));
        if found.next_page_token.is_empty() || found.transactions.len() >= PAGE_SIZE as usize / 2 {
            break;
        }
    }
    Ok(found)
}
