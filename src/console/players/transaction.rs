//! One transaction, from all sides.

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Markup, html};

use super::page_about;
use super::remedies::{self, Applied, Remedy};
use crate::console::addresses;
use crate::console::layout::Shown;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Buttons, Number, Text};
use crate::console::widgets::{account_link, card, facts, pager, player_link, reason, table, when};
use crate::console::words::{Thing, events, listed, refusals, signed, story};
use crate::v1::{self, ItemCause};

pub async fn page(visit: Visit) -> Shown {
    let player = visit.query().player()?;
    let request = v1::GetTransactionRequest {
        player: Some(player.clone()),
        request_id: visit.query().required("request")?,
        page_token: visit.query().owned("page"),
    };
    let reply = visit.api.support().get_transaction(request).await?.into_inner();
    let transaction = reply.transaction.unwrap_or_default();
    let applied = Applied::among(&visit, all_remedies(&transaction)).await?;
    let body = html! {
        .columns {
            .stack {
                (card("What happened", operations(&visit, &transaction, &applied)))
                @for (account_id, rows) in sides(&visit, &transaction, &applied) {
                    (side(&visit, &transaction, account_id, rows, &applied))
                }
                (pager(&visit, "page", &reply.next_page_token))
            }
            (card("Record", html! { .padded { (record(&transaction)) } }))
        }
    };
    Ok(page_about(&player, "Transaction", body))
}

fn actors(transaction: &v1::Transaction) -> impl Iterator<Item = &v1::Player> {
    transaction.results.iter().filter_map(|result| result.player.as_ref()).unique()
}

fn all_remedies(transaction: &v1::Transaction) -> Vec<Remedy> {
    let mut all = Vec::from_iter(actors(transaction).flat_map(|player| remedies::of_request(transaction, player)));
    for result in &transaction.results {
        all.extend(remedies::of_operation(transaction, result));
        all.extend(result.movements.iter().filter_map(|movement| remedies::of_movement(transaction, result, movement)));
    }
    all
}

fn record(transaction: &v1::Transaction) -> Markup {
    let shown = transaction.sequences.iter().map(|it| &it.account_id);
    let accounts = html! { .links { @for id in shown.chain(&transaction.other_account_ids) { (account_link(id)) } } };
    let all = [
        ("When", html! { (when(transaction.time_unix_millis)) " UTC" }),
        ("By", html! { bdi { (transaction.caller) } }),
        ("Reason", reason(&transaction.reason)),
        ("Accounts", accounts),
        ("Request id", html! { code { (transaction.request_id) } }),
    ];
    facts(all.map(|(name, value)| (name.to_owned(), value)))
}

fn operations(visit: &Visit, transaction: &v1::Transaction, applied: &Applied) -> Markup {
    html! {
        ol.rows {
            @if transaction.voided && transaction.results.is_empty() {
                li { "The game cancelled this request before it ran. Nothing changed." }
            }
            @for result in &transaction.results {
                li {
                    .spread {
                        strong { (story::tell(&visit.words, result, &transaction.other_account_ids)) }
                        (applied.show(visit, remedies::of_operation(transaction, result)))
                    }
                    @if let Some(player) = &result.player { small { (player_link(player)) } }
                    @for note in notes(visit, result) { p.muted { (note) } }
                }
            }
        }
    }
}

/// What the operation left undone.
fn notes(visit: &Visit, result: &v1::OperationResult) -> Vec<String> {
    let mut notes = Vec::from_iter(result.refusals.iter().map(|refusal| refusals::explain(&visit.words, refusal)));
    notes.extend(result.unreturned.iter().map(|part| refusals::unreturned(&visit.words, part)));
    if result.ungranted_count > 0 {
        notes.push(format!("{} more did not fit, and were not granted.", result.ungranted_count));
    }
    notes
}

/// The rows of each account.
fn sides<'a>(visit: &Visit, transaction: &'a v1::Transaction, applied: &Applied) -> IndexMap<&'a str, Vec<Markup>> {
    let mut sides =
        IndexMap::<_, Vec<_>>::from_iter(transaction.sequences.iter().map(|it| (it.account_id.as_str(), Vec::new())));
    for result in &transaction.results {
        for movement in &result.movements {
            let Some(owner) = &movement.owner else { continue };
            let change = Change {
                owner,
                thing: story::thing_of(movement),
                item_id: &movement.item_id,
                gain: story::gain(result, movement),
                how: if movement.cause() == ItemCause::Sold && movement.delta > 0 {
                    "held by the vendor"
                } else {
                    events::cause(movement.cause())
                },
            };
            let remedy = applied.show(visit, remedies::of_movement(transaction, result, movement));
            sides.entry(&owner.account_id).or_default().push(change.row(visit, remedy));
        }
        for movement in &result.mail_movements {
            let Some(owner) = &movement.owner else { continue };
            let change = Change {
                owner,
                thing: Thing::of(&movement.currency_id, &movement.definition_id, ""),
                item_id: &movement.item_id,
                gain: movement.delta,
                how: if movement.delta > 0 { "into the mailbox" } else { "out of the mailbox" },
            };
            sides.entry(&owner.account_id).or_default().push(change.row(visit, html! {}));
        }
    }
    sides
}

struct Change<'a> {
    owner: &'a v1::Player,
    thing: Thing,
    item_id: &'a str,
    gain: i64,
    how: &'static str,
}

impl Change<'_> {
    fn row(&self, visit: &Visit, remedy: Markup) -> Markup {
        let name = visit.words.name(&self.thing);
        html! {
            tr {
                td {
                    @if self.owner.character_id.is_empty() { span.muted { "The account" } }
                    bdi { (self.owner.character_id) }
                }
                td {
                    @if self.item_id.is_empty() { (name) } @else {
                        a href=(addresses::item(self.owner, self.item_id)) { (name) }
                    }
                }
                td.number.gain[self.gain > 0].loss[self.gain < 0] { @if self.gain != 0 { (signed(self.gain)) } }
                td.muted { (self.how) }
                td { (remedy) }
            }
        }
    }
}

fn side(
    visit: &Visit,
    transaction: &v1::Transaction,
    account_id: &str,
    rows: Vec<Markup>,
    applied: &Applied,
) -> Markup {
    let own = actors(transaction).filter(|player| player.account_id == account_id);
    let letters = transaction.results.iter().flat_map(|result| &result.mail);
    let letters = letters.filter(|letter| letter.owner.as_ref().is_some_and(|owner| owner.account_id == account_id));
    let columns = [Text("Whose"), Text("What"), Number("Change"), Text("How"), Buttons];
    html! {
        section.card aria-label=(account_id) {
            header {
                h2 { (account_link(account_id)) }
                .tools { @for player in own { (applied.show(visit, remedies::of_request(transaction, player))) } }
            }
            (table(&columns, rows, "No limit, balance or item changed."))
            @for letter in letters {
                p.padded {
                    "The letter “" bdi { (letter.subject) } "” holds " (listed(visit.words.enclosed(letter))) "."
                }
            }
        }
    }
}
