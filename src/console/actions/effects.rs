//! A preview's result beside how things stand now.

use maud::{Markup, html};

use crate::calling::Code;
use crate::console::players::holdings::all_balances;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::Text;
use crate::console::widgets::{player_link, table};
use crate::console::words::{all_listed, grouped, limit, pieces, refusals, time, title, uses_left};
use crate::v1::{self, import_service_client::ImportServiceClient};

/// Of each kind of thing.
const MOST_ROWS: usize = 25;

fn row(what: impl maud::Render, now: impl maud::Render, afterwards: impl maud::Render) -> Markup {
    html! { tr { td { (what) } td.muted { (now) } td { strong { (afterwards) } } } }
}

fn stack(item: &v1::Item) -> String {
    format!("{} in {}", grouped(item.count), pieces::place_of(item))
}

pub async fn of(visit: &Visit, result: &v1::OperationResult) -> Result<Markup, Problem> {
    let mut rows = Vec::new();
    for balance in result.balances.iter().take(MOST_ROWS) {
        let now = all_balances(visit, &balance.owner.clone().unwrap_or_default()).await?;
        let now = now.iter().find(|it| it.currency_id == balance.currency_id && it.owner == balance.owner);
        rows.push(row(title(&balance.currency_id), grouped(now.map_or(0, |it| it.amount)), grouped(balance.amount)));
    }
    for usage in result.usages.iter().take(MOST_ROWS) {
        let request = v1::GetUsageRequest { player: usage.owner.clone(), action_tag: usage.action_tag.clone() };
        let now = visit.api.limits().get_usage(request).await?.into_inner().usage.unwrap_or_default();
        if uses_left(&now) != uses_left(usage) {
            rows.push(row(limit(&usage.action_tag), uses_left(&now), uses_left(usage)));
        }
    }
    for item in result.items.iter().take(MOST_ROWS) {
        let now = as_it_is(visit, item).await?.map_or_else(|| "None".to_owned(), |now| stack(&now));
        rows.push(row(pieces::name_of(&visit.words, item), now, stack(item)));
    }
    for item in result.removed_items.iter().take(MOST_ROWS) {
        rows.push(row(visit.words.item(&item.definition_id), grouped(item.count), "Gone"));
    }
    let lists = [result.balances.len(), result.usages.len(), result.items.len(), result.removed_items.len()];
    let unshown: usize = lists.iter().map(|length| length.saturating_sub(MOST_ROWS)).sum();
    let notes = notes(visit, result);
    Ok(html! {
        @if !rows.is_empty() || notes.is_empty() {
            (table(&[Text("What"), Text("Now"), Text("Afterwards")], rows, "No limit, balance or item changes."))
        }
        @if unshown > 0 { p.padded { "And " (unshown) " more." } }
        @for note in notes { p.padded { (note) } }
    })
}

async fn as_it_is(visit: &Visit, item: &v1::Item) -> Result<Option<v1::Item>, Problem> {
    if item.item_id.is_empty() {
        return Ok(None);
    }
    let request = v1::GetItemRequest { player: item.owner.clone(), item_id: item.item_id.clone() };
    match visit.api.inventory().get_item(request).await {
        Ok(reply) => Ok(reply.into_inner().item),
        Err(status) if status.code() == Code::NotFound => Ok(None),
        Err(status) => Err(status.into()),
    }
}

fn notes(visit: &Visit, result: &v1::OperationResult) -> Vec<Markup> {
    let words = &visit.words;
    let mut notes = Vec::new();
    match result.operation.as_str() {
        "freeze_account" => notes.push(html! { "The account will be frozen. All that it has stays with it." }),
        "unfreeze_account" => notes.push(html! { "The account will be able to trade and mail again." }),
        "set_limit_override" => notes.extend(result.usages.iter().map(new_maximum)),
        _ => {}
    }
    for letter in result.mail.iter().take(MOST_ROWS) {
        notes.push(html! {
            (letter.owner.as_ref().map(player_link).unwrap_or_default()) " gets the letter “" bdi { (letter.subject) }
            "”, which holds " strong { (all_listed(&words.enclosed(letter))) } "."
            @if letter.expires_unix_millis > 0 {
                " It waits until " (time::instant(letter.expires_unix_millis)) " UTC."
            }
        });
    }
    if let letters @ 1.. = result.removed_mail.len() {
        notes.push(
            html! { @if letters == 1 { "A letter leaves" } @else { (letters) " letters leave" } " the mailbox." },
        );
    }
    if let Some(loot) = &result.loot {
        notes.push(html! { "It draws from " (title(&loot.loot_id)) ". No preview shows what will drop." });
    }
    notes.extend(result.unreturned.iter().map(|part| html! { (refusals::unreturned(words, part)) }));
    if let Some(owed) = &result.shortfall {
        let owed = [words.quantities(&owed.quantities), words.uses(&owed.uses)].concat();
        notes.push(html! { "Already gone, and recorded as owed: " strong { (all_listed(&owed)) } "." });
    }
    notes
}

fn new_maximum(usage: &v1::Usage) -> Markup {
    html! {
        "Their maximum will be " strong { (grouped(usage.max_uses)) }
        @match (usage.overridden, usage.override_expires_unix_millis) {
            (false, _) => ", as in the catalog.",
            (true, 0) => ", for good.",
            (true, ends) => { ", until " (time::instant(ends)) " UTC." }
        }
    }
}

pub async fn of_erasure(visit: &Visit, account_id: &str) -> Result<Markup, Problem> {
    let request = v1::GetAccountTotalsRequest { account_id: account_id.into() };
    let totals = ImportServiceClient::new(visit.api.0.clone()).get_account_totals(request).await?.into_inner();
    let mut rows = vec![row("Stacks of items", grouped(totals.stacks), "Gone")];
    rows.extend(totals.balances.iter().map(|it| row(title(&it.currency_id), grouped(it.amount), "Gone")));
    rows.push(row("Transactions", grouped(totals.sequence), "Gone"));
    Ok(table(&[Text("What"), Text("Now"), Text("Afterwards")], rows, ""))
}
