//! Transactions as a timeline, a sentence for each operation.

use itertools::Itertools;
use maud::{Markup, html};

use super::remedies;
use crate::console::addresses;
use crate::console::visit::Visit;
use crate::console::widgets::{account_link, player_link};
use crate::console::words::{events, signed, story, time};
use crate::v1::{self, ItemCause};

/// Of one transaction. Its own page has all.
const MOST_OPERATIONS: usize = 5;
const MOST_CHIPS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Owners {
    /// The page already says whose it is.
    One,
    Several,
}

/// Each transaction is one account's part.
pub fn timeline(visit: &Visit, transactions: &[v1::Transaction], owners: Owners) -> Markup {
    let days = transactions.iter().chunk_by(|it| time::date(it.time_unix_millis));
    html! {
        .timeline {
            @for (date, transactions) in &days {
                h3 { (date) }
                ol { @for transaction in transactions { (entry(visit, transaction, owners)) } }
            }
        }
    }
}

fn entry(visit: &Visit, transaction: &v1::Transaction, owners: Owners) -> Markup {
    let account_id = transaction.sequences.first().map_or("", |it| &it.account_id);
    let link = addresses::transaction(account_id, &transaction.request_id);
    let unshown = transaction.results.len().saturating_sub(MOST_OPERATIONS);
    html! {
        li {
            time title=(time::instant(transaction.time_unix_millis)) { (time::of_day(transaction.time_unix_millis)) }
            div {
                @for result in transaction.results.iter().take(MOST_OPERATIONS) {
                    .spread {
                        a.told href=(link) { (story::tell(&visit.words, result, &transaction.other_account_ids)) }
                        .links { (remedies::of_operation(visit, transaction, result)) }
                    }
                }
                @if unshown > 0 { a href=(link) { "and " (unshown) " more" } }
                .details { .chips { (chips(visit, transaction)) } (origin(transaction, account_id, owners)) }
            }
        }
    }
}

/// Who acted, through which key, and why.
fn origin(transaction: &v1::Transaction, account_id: &str, owners: Owners) -> Markup {
    let actor = transaction.results.iter().find_map(|result| result.player.as_ref());
    let whose = match (owners, actor) {
        (Owners::Several, Some(actor)) => Some(player_link(actor)),
        (Owners::Several, None) => Some(account_link(account_id)),
        (Owners::One, Some(actor)) if !actor.character_id.is_empty() => Some(html! { bdi { (actor.character_id) } }),
        (Owners::One, _) => None,
    };
    let caller = events::caller(&transaction.caller).map(|name| html! { "by " bdi { (name) } });
    let reason = (!transaction.reason.is_empty()).then(|| html! { "“" bdi { (transaction.reason) } "”" });
    html! {
        small { @for (index, part) in [whose, caller, reason].into_iter().flatten().enumerate() { @if index > 0 { " · " } (part) } }
    }
}

fn chips(visit: &Visit, transaction: &v1::Transaction) -> Markup {
    let movements = transaction.results.iter().flat_map(|result| &result.movements);
    let stays_with_owner =
        |movement: &v1::Movement| matches!(movement.cause(), ItemCause::Split | ItemCause::Merged | ItemCause::Moved);
    let mut movements = movements.filter(|movement| story::gain(movement) != 0 && !stays_with_owner(movement));
    html! {
        @for movement in movements.by_ref().take(MOST_CHIPS) { (chip(visit, movement)) }
        @if let unshown @ 1.. = movements.count() { span.chip { (unshown) " more" } }
    }
}

/// That of an item leads to its trail.
fn chip(visit: &Visit, movement: &v1::Movement) -> Markup {
    let gain = story::gain(movement);
    let text = html! {
        b.gain[gain > 0].loss[gain < 0] { (signed(gain)) } " " (visit.words.name(&story::thing_of(movement)))
        @if story::is_by_time(movement) { " (" (events::cause(movement.cause())) ")" }
    };
    match movement.owner.as_ref().filter(|_| !movement.item_id.is_empty()) {
        Some(owner) => html! { a.chip href=(addresses::item(owner, &movement.item_id)) { (text) } },
        None => html! { span.chip { (text) } },
    }
}
