//! Links to what support might do about something in the history. The preview says whether it can be done.

use maud::{Markup, html};

use crate::console::actions::{
    Action, CHARGEBACK, COLLECT, GRANT_AGAIN, REFUND, RESTORE_CHARACTER, RESTORE_ITEM, REVERSE,
};
use crate::console::link::Link;
use crate::console::visit::Visit;
use crate::console::words::story::gain;
use crate::v1::{self, ItemCause};

fn undoing(action: &Action, transaction: &v1::Transaction, player: &v1::Player) -> Link {
    action.link().about(player).with("request", &transaction.request_id)
}

fn gives_something(result: &v1::OperationResult) -> bool {
    result.loot.is_some() || result.movements.iter().any(|movement| gain(movement) > 0)
}

/// The likeliest one.
pub fn of_operation(visit: &Visit, transaction: &v1::Transaction, result: &v1::OperationResult) -> Markup {
    let Some(player) = result.player.as_ref().filter(|_| !result.skipped) else { return html! {} };
    let link = |action: &Action, name: &str| {
        action.text_link(visit, undoing(action, transaction, player).with("operation", result.operation_index), name)
    };
    let is_owed = result.shortfall.as_ref().is_some_and(|owed| !owed.quantities.is_empty() || !owed.uses.is_empty());
    match result.operation.as_str() {
        "try_consume_action" => link(&REFUND, "Refund"),
        "redeem_offer" if result.loot.is_some() => html! {},
        "redeem_offer" if gives_something(result) => link(&REVERSE, "Reverse"),
        "redeem_offer" => link(&REFUND, "Refund"),
        "reverse_purchase" if is_owed => link(&COLLECT, COLLECT.title),
        "delete_character" => link(&RESTORE_CHARACTER, "Restore"),
        "destroy_item" | "sweep" => match result.movements.as_slice() {
            [only] => of_movement(visit, transaction, result, only),
            _ => html! {},
        },
        _ => html! {},
    }
}

pub fn of_movement(
    visit: &Visit,
    transaction: &v1::Transaction,
    result: &v1::OperationResult,
    movement: &v1::Movement,
) -> Markup {
    let (action, name) = match movement.cause() {
        ItemCause::Destroyed | ItemCause::Expired => (&RESTORE_ITEM, "Restore"),
        ItemCause::Taken | ItemCause::Spent | ItemCause::Used => (&GRANT_AGAIN, "Grant again"),
        _ => return html! {},
    };
    // What was lost from a shared container goes back to a character's bag.
    let character = movement.owner.as_ref().filter(|owner| !owner.character_id.is_empty());
    match character.or(result.player.as_ref()).or(movement.owner.as_ref()).filter(|_| movement.delta < 0) {
        Some(player) => {
            action.text_link(visit, undoing(action, transaction, player).with("item", &movement.item_id), name)
        }
        None => html! {},
    }
}

/// For all of a request that gave `player` something, which may have been a purchase.
pub fn of_request(visit: &Visit, transaction: &v1::Transaction, player: &v1::Player) -> Markup {
    let is_goods = |result: &&v1::OperationResult| {
        ["redeem_offer", "create_item", "adjust_balance", "grant_uses"].contains(&result.operation.as_str())
    };
    let mut own = transaction.results.iter().filter(|result| result.player.as_ref() == Some(player));
    html! {
        @if own.any(|result| is_goods(&result) && gives_something(result)) {
            @for action in [&REVERSE, &CHARGEBACK] { (action.small_button(visit, undoing(action, transaction, player))) }
        }
    }
}
