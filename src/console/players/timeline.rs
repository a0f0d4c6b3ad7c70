//! Transactions as a timeline, a sentence for each operation.

use itertools::Itertools;
use maud::{Markup, html};

use super::remedies::{self, Applied};
use crate::console::addresses;
use crate::console::problem::Problem;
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
pub async fn timeline(visit: &Visit, transactions: &[v1::Transaction], owners: Owners) -> Result<Markup, Problem> {
    let mut offered = Vec::new();
    for transaction in transactions {
        offered.extend(transaction.results.iter().filter_map(|result| remedies::of_operation(transaction, result)));
    }
    let applied = Applied::among(visit, offered).await?;
    let days = transactions.iter().chunk_by(|it| time::date(it.time_unix_millis));
    Ok(html! {
        .timeline {
            @for (date, transactions) in &days {
                h3 { (date) }
                ol { @for transaction in transactions { (entry(visit, transaction, owners, &applied)) } }
            }
        }
    })
}

fn entry(visit: &Visit, transaction: &v1::Transaction, owners: Owners, applied: &Applied) -> Markup {
    let account_id = transaction.sequences.first().map_or("", |it| &it.account_id);
    let link = addresses::transaction(account_id, &transaction.request_id);
    let line = |result| {
        let told = story::tell(&visit.words, result, &transaction.other_account_ids);
        (told, applied.show(visit, remedies::of_operation(transaction, result)))
    };
    let is_repeat = |(told, links): &(Markup, Markup), (next, next_links): &(Markup, Markup)| {
        told.0 == next.0 && links.0 == next_links.0
    };
    let mut lines = transaction.results.iter().map(line).dedup_by_with_count(is_repeat);
    html! {
        li {
            time title=(time::instant(transaction.time_unix_millis)) { (time::of_day_to_the_second(transaction.time_unix_millis)) }
            div {
                @for (times, (told, links)) in lines.by_ref().take(MOST_OPERATIONS) {
                    .spread { a.told href=(link) { (told) @if times > 1 { ", " (times) " times" } } (links) }
                }
                @if let unshown @ 1.. = lines.count() { a href=(link) { "and " (unshown) " more" } }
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
        small {
            @for (index, part) in [whose, caller, reason].into_iter().flatten().enumerate() {
                @if index > 0 { " · " } (part)
            }
        }
    }
}

/// A movement that changed what its owner has.
struct Gain<'a> {
    movement: &'a v1::Movement,
    amount: i64,
}

fn chips(visit: &Visit, transaction: &v1::Transaction) -> Markup {
    let mut gains = Vec::new();
    for result in &transaction.results {
        for movement in &result.movements {
            let stays_with_owner = matches!(movement.cause(), ItemCause::Split | ItemCause::Merged | ItemCause::Moved);
            let amount = story::gain(result, movement);
            if amount != 0 && !stays_with_owner {
                gains.push(Gain { movement, amount });
            }
        }
    }
    let likeness = |gain: &Gain| (story::thing_of(gain.movement), gain.movement.cause, gain.amount > 0);
    let alike = gains.chunk_by(|gain, next| likeness(gain) == likeness(next));
    let mut chips = alike.map(|gains| chip(visit, gains));
    html! {
        @for chip in chips.by_ref().take(MOST_CHIPS) { (chip) }
        @if let unshown @ 1.. = chips.count() { span.chip { (unshown) " more" } }
    }
}

/// For movements of one thing. That of a single stack leads to its trail.
fn chip(visit: &Visit, alike: &[Gain]) -> Markup {
    let Some(Gain { movement, .. }) = alike.first() else { return html! {} };
    let gain = alike.iter().map(|gain| gain.amount).fold(0, i64::saturating_add);
    let text = html! {
        b.gain[gain > 0].loss[gain < 0] { (signed(gain)) } " " (visit.words.name(&story::thing_of(movement)))
        @if story::is_by_time(movement) { " (" (events::cause(movement.cause())) ")" }
    };
    match movement.owner.as_ref().filter(|_| alike.len() == 1 && !movement.item_id.is_empty()) {
        Some(owner) => html! { a.chip href=(addresses::item(owner, &movement.item_id)) { (text) } },
        None => html! { span.chip { (text) } },
    }
}
