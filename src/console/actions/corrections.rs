//! What support does to a player.

use super::action::{Action, Caution};
use super::inputs::{Control, Input, optional, required};
use super::plan::Plan;
use crate::console::addresses::PLAYERS;
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::v1::{self, operation::Operation};

/// The one operation that the query names or, with none, all.
fn operation_indexes(query: &Fields) -> Result<Vec<i32>, Problem> {
    let index = query.number("operation")?.map(i32::try_from).transpose();
    Ok(Vec::from_iter(index.map_err(|_| Problem::invalid("There is no such operation."))?))
}

fn reversal(query: &Fields, take_what_is_left: bool) -> Result<Plan, Problem> {
    Ok(Plan::Operation(Operation::ReversePurchase(v1::ReversePurchaseRequest {
        player: Some(query.player()?),
        original_request_id: query.required("request")?,
        operation_indexes: operation_indexes(query)?,
        take_what_is_left,
        ..Default::default()
    })))
}

const RESTORE_INPUTS: &[Input] = &[
    required("character", "For the character", Control::Text),
    optional("container", "Into", Control::Container),
    optional("until", "New deadline (UTC), if it needs one", Control::Time),
];

fn restoration(query: &Fields, as_grant: bool) -> Result<Plan, Problem> {
    Ok(Plan::Operation(Operation::RestoreItem(v1::RestoreItemRequest {
        player: Some(query.player()?),
        original_request_id: query.required("request")?,
        item_id: query.required("item")?,
        container_id: query.owned("container"),
        expires_unix_millis: query.time("until")?,
        as_grant,
        ..Default::default()
    })))
}

pub const REFUND: Action = Action {
    name: "refund",
    title: "Refund",
    explanation: "Gives back the uses that were spent, and the entry fee if there was one. It works once.",
    done: "Refunded.",
    rpc: "Refund",
    caution: Caution::Usual,
    home: None,
    inputs: &[optional("keep_fee", "Give back only the uses, and not the fee", Control::Checkbox)],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::Refund(v1::RefundRequest {
            player: Some(query.player()?),
            original_request_id: query.required("request")?,
            operation_indexes: operation_indexes(query)?,
            include_costs: !query.has("keep_fee"),
            ..Default::default()
        })))
    },
};

pub const REVERSE: Action = Action {
    name: "reverse",
    title: "Reverse the purchase",
    explanation: "Takes the goods back, and returns the price and the uses. The player must still have the goods; \
                  if not, the transaction's page can charge back what is left. What rolled loot or stats cannot be \
                  reversed, so send its price as a gift instead.",
    done: "The purchase was reversed.",
    rpc: "ReversePurchase",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| reversal(query, false),
};

pub const CHARGEBACK: Action = Action {
    name: "chargeback",
    title: "Charge back",
    explanation: "For a payment that a store has cancelled, or for what an exploit gave. It takes whatever is left of \
                  the goods, records the rest as owed, and returns nothing.",
    done: "Charged back.",
    rpc: "ReversePurchase",
    caution: Caution::TypeWord("chargeback"),
    home: None,
    inputs: &[],
    plan: |_, query| reversal(query, true),
};

pub const COLLECT: Action = Action {
    name: "collect",
    title: "Collect what is owed",
    explanation: "Takes what a chargeback found gone, from whichever of the account's characters now has such goods.",
    done: "Collected.",
    inputs: &[optional("character", "From the character", Control::Text)],
    ..CHARGEBACK
};

pub const RESTORE_ITEM: Action = Action {
    name: "restore-item",
    title: "Restore the item",
    explanation: "Brings back what was destroyed or has expired, with all of its pieces. It works once.",
    done: "The item is back.",
    rpc: "RestoreItem",
    caution: Caution::Usual,
    home: None,
    inputs: RESTORE_INPUTS,
    plan: |_, query| restoration(query, false),
};

pub const GRANT_AGAIN: Action = Action {
    name: "grant-again",
    title: "Grant it again",
    explanation: "Brings back what the player spent or used. They have had the good of it, so it counts against \
                  support's daily allowance.",
    done: "The item was granted again.",
    rpc: "RestoreItem",
    caution: Caution::Usual,
    home: None,
    inputs: RESTORE_INPUTS,
    plan: |_, query| restoration(query, true),
};

pub const RESET_LIMIT: Action = Action {
    name: "reset-limit",
    title: "Reset the limit",
    explanation: "Sets the player's count to 0, as if they had spent no uses.",
    done: "The limit was reset.",
    rpc: "ResetUsage",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::ResetUsage(v1::ResetUsageRequest {
            player: Some(query.player()?),
            action_tag: query.required("limit")?,
            ..Default::default()
        })))
    },
};

pub const OVERRIDE_LIMIT: Action = Action {
    name: "override-limit",
    title: "Change the maximum",
    explanation: "Gives this player a maximum of their own. 0 closes the limit for them.",
    done: "The maximum was changed.",
    rpc: "SetLimitOverride",
    caution: Caution::Usual,
    home: None,
    inputs: &[
        required("maximum", "Maximum", Control::Number),
        optional("until", "Until (UTC), or empty for good", Control::Time),
    ],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::SetLimitOverride(v1::SetLimitOverrideRequest {
            player: Some(query.player()?),
            action_tag: query.required("limit")?,
            max_uses: query.required_number("maximum")?,
            expires_unix_millis: query.time("until")?,
            ..Default::default()
        })))
    },
};

pub const END_OVERRIDE: Action = Action {
    name: "end-override",
    title: "Return to the usual maximum",
    explanation: "Takes this player's own maximum away, so that the catalog's holds again.",
    done: "The usual maximum holds again.",
    rpc: "SetLimitOverride",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::SetLimitOverride(v1::SetLimitOverrideRequest {
            player: Some(query.player()?),
            action_tag: query.required("limit")?,
            clear: true,
            ..Default::default()
        })))
    },
};

pub const FREEZE: Action = Action {
    name: "freeze",
    title: "Freeze",
    explanation: "Keeps items and currency from leaving the account, by trade or by mail. It can still play.",
    done: "The account is frozen.",
    rpc: "FreezeAccount",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::FreezeAccount(v1::FreezeAccountRequest {
            player: Some(query.player()?),
            ..Default::default()
        })))
    },
};

pub const UNFREEZE: Action = Action {
    name: "unfreeze",
    title: "Unfreeze",
    explanation: "Ends the freeze.",
    done: "The account is no longer frozen.",
    rpc: "UnfreezeAccount",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::UnfreezeAccount(v1::UnfreezeAccountRequest {
            player: Some(query.player()?),
            ..Default::default()
        })))
    },
};

pub const DELETE_CHARACTER: Action = Action {
    name: "delete-character",
    title: "Delete the character",
    explanation: "Removes the character's limits, items, balances and mail. What the account shares stays. It can be \
                  restored only while history has the deletion, and only if it is not played meanwhile.",
    done: "The character was deleted.",
    rpc: "DeleteCharacter",
    caution: Caution::TypeField("character"),
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::DeleteCharacter(v1::DeleteCharacterRequest {
            player: Some(query.player()?),
            ..Default::default()
        })))
    },
};

pub const RESTORE_CHARACTER: Action = Action {
    name: "restore-character",
    title: "Restore the character",
    explanation: "Brings back all that the character had when it was deleted. Time has run on meanwhile.",
    done: "The character is back.",
    rpc: "RestoreCharacter",
    caution: Caution::Usual,
    home: None,
    inputs: &[],
    plan: |_, query| {
        Ok(Plan::Operation(Operation::RestoreCharacter(v1::RestoreCharacterRequest {
            player: Some(query.player()?),
            original_request_id: query.required("request")?,
            ..Default::default()
        })))
    },
};

pub const ERASE: Action = Action {
    name: "erase",
    title: "Erase the account",
    explanation: "Deletes all of the account's characters and its history for good. Its id can never be used again.",
    done: "The account was erased.",
    rpc: "EraseAccount",
    caution: Caution::TypeField("account"),
    home: Some((PLAYERS, "Players")),
    inputs: &[],
    plan: |_, query| Ok(Plan::Erase { account_id: query.required("account")? }),
};
