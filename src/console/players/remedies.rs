//! What support might do about something in the history, and whether that has been done.

use std::collections::HashSet;

use maud::{Markup, html};

use super::history::corrections_to;
use crate::console::actions::{
    Action, CHARGEBACK, COLLECT, GRANT_AGAIN, REFUND, RESTORE_CHARACTER, RESTORE_ITEM, REVERSE,
};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{Tone, badge};
use crate::console::words::story::gain;
use crate::v1::{self, ItemCause, RefusalReason};

/// For one page. The rest stay links, whose previews say the same.
const MOST_TRIED: usize = 100;

pub struct Remedy {
    action: &'static Action,
    name: &'static str,
    link: Link,
}

impl Remedy {
    fn new(action: &'static Action, name: &'static str, transaction: &v1::Transaction, player: &v1::Player) -> Self {
        Self { action, name, link: action.link().about(player).with("request", &transaction.request_id) }
    }

    fn with(self, field: &str, value: impl ToString) -> Self {
        Self { link: self.link.with(field, value), ..self }
    }
}

fn gives_something(result: &v1::OperationResult) -> bool {
    result.loot.is_some() || result.movements.iter().any(|movement| gain(result, movement) > 0)
}

/// The likeliest one.
pub fn of_operation(transaction: &v1::Transaction, result: &v1::OperationResult) -> Option<Remedy> {
    let player = result.player.as_ref().filter(|_| !result.skipped)?;
    let is_owed = result.shortfall.as_ref().is_some_and(|owed| !owed.quantities.is_empty() || !owed.uses.is_empty());
    let (action, name) = match result.operation.as_str() {
        "redeem_offer" if result.loot.is_some() => return None,
        "redeem_offer" if gives_something(result) => (&REVERSE, "Reverse"),
        "redeem_offer" | "try_consume_action" => (&REFUND, "Refund"),
        "reverse_purchase" if is_owed => (&COLLECT, COLLECT.title),
        "delete_character" => (&RESTORE_CHARACTER, "Restore"),
        "destroy_item" | "sweep" => {
            let mut each = result.movements.iter().filter_map(|movement| of_movement(transaction, result, movement));
            return each.next().filter(|_| each.next().is_none());
        }
        _ => return None,
    };
    Some(Remedy::new(action, name, transaction, player).with("operation", result.operation_index))
}

pub fn of_movement(
    transaction: &v1::Transaction,
    result: &v1::OperationResult,
    movement: &v1::Movement,
) -> Option<Remedy> {
    let (action, name) = match movement.cause() {
        _ if movement.delta >= 0 => return None,
        ItemCause::Destroyed | ItemCause::Expired => (&RESTORE_ITEM, "Restore"),
        ItemCause::Taken | ItemCause::Spent | ItemCause::Used => (&GRANT_AGAIN, "Grant again"),
        _ => return None,
    };
    // What was lost from a shared container goes back to a character's bag.
    let character = movement.owner.as_ref().filter(|owner| !owner.character_id.is_empty());
    let player = character.or(result.player.as_ref()).or(movement.owner.as_ref())?;
    Some(Remedy::new(action, name, transaction, player).with("item", &movement.item_id))
}

/// For all of a request that gave `player` something, which may have been a purchase.
pub fn of_request(transaction: &v1::Transaction, player: &v1::Player) -> Vec<Remedy> {
    let is_purchase = |result: &v1::OperationResult| {
        let is_goods =
            ["redeem_offer", "create_item", "adjust_balance", "grant_uses"].contains(&result.operation.as_str());
        result.player.as_ref() == Some(player) && is_goods && gives_something(result)
    };
    if !transaction.results.iter().any(is_purchase) {
        return Vec::new();
    }
    [&REVERSE, &CHARGEBACK].map(|action| Remedy::new(action, action.title, transaction, player)).into()
}

/// The addresses of the remedies that have been applied. History does not say, so each is previewed.
pub struct Applied(HashSet<String>);

impl Applied {
    pub async fn among(visit: &Visit, remedies: Vec<Remedy>) -> Result<Self, Problem> {
        let preview = |remedy: Remedy| Some((remedy.link.to_string(), remedy.action.as_preview(visit, &remedy.link)?));
        let (addresses, requests): (Vec<_>, Vec<_>) = remedies.into_iter().filter_map(preview).take(MOST_TRIED).unzip();
        if requests.is_empty() {
            return Ok(Self(HashSet::new()));
        }
        let results =
            visit.api.transactions().batch(v1::BatchRequest { requests, brief: true }).await?.into_inner().results;
        let is_applied = |result: &v1::BatchResult| {
            let mut refusals = result.response.iter().flat_map(|response| &response.refusals);
            refusals.any(|refusal| refusal.reason() == RefusalReason::AlreadyReversed)
        };
        Ok(Self(
            addresses
                .into_iter()
                .zip(results)
                .filter(|(_, result)| is_applied(result))
                .map(|(address, _)| address)
                .collect(),
        ))
    }

    /// Links to them or, if they have been applied, to the account's corrections.
    pub fn show(&self, visit: &Visit, remedies: impl IntoIterator<Item = Remedy>) -> Markup {
        let (applied, open): (Vec<_>, Vec<_>) =
            remedies.into_iter().partition(|it| self.0.contains(&it.link.to_string()));
        html! {
            .links {
                @if let Some(remedy) = applied.first() {
                    @let corrections = corrections_to(remedy.link.query.text("account"));
                    @let word = if remedy.action.name == COLLECT.name { "Collected" } else { "Undone" };
                    a href=(corrections) title="See by whom, and why" { (badge(Tone::Warning, word)) }
                }
                @for remedy in open { (remedy.action.text_link(visit, remedy.link, remedy.name)) }
            }
        }
    }
}
