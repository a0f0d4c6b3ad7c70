//! What a game server would do, for trying things on a test player.

use super::action::{Action, Caution};
use super::inputs::{Control, Input, optional, required};
use super::plan::Plan;
use crate::console::catalog::suggestions::Suggest;
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::words::{Thing, ThingKind, Words};
use crate::v1::{self, operation::Operation};

const CHARACTER: Input = optional("character", "For the character", Control::Text);

fn amount(query: &Fields) -> Result<i64, Problem> {
    Ok(query.number("amount")?.unwrap_or(1))
}

fn grant(words: &Words, query: &Fields) -> Result<Plan, Problem> {
    let (player, amount) = (Some(query.player()?), amount(query)?);
    let Thing { kind, id } = words.find(query.text("thing"))?;
    Ok(Plan::Operation(match kind {
        ThingKind::Currency => {
            Operation::AdjustBalance(v1::AdjustBalanceRequest { player, currency_id: id, amount, ..Default::default() })
        }
        ThingKind::Item => Operation::CreateItem(v1::CreateItemRequest {
            player,
            definition_id: id,
            count: amount,
            ..Default::default()
        }),
        ThingKind::Uses => {
            Operation::GrantUses(v1::GrantUsesRequest { player, action_tag: id, amount, ..Default::default() })
        }
    }))
}

pub const GIVE: Action = Action {
    name: "grant",
    title: "Grant",
    explanation: "Gives an item, currency or uses at once, as a game server would.",
    done: "Granted.",
    rpc: "CreateItem",
    caution: Caution::OnlyForTesting,
    home: None,
    inputs: &[
        CHARACTER,
        required("thing", "Item, currency or limit", Control::Picker(Suggest::Things)),
        optional("amount", "Amount, or empty for 1", Control::Number),
    ],
    plan: grant,
};

pub const CONSUME: Action = Action {
    name: "consume",
    title: "Consume",
    explanation: "Spends uses of a limit, as a game server would.",
    done: "Consumed.",
    rpc: "TryConsumeAction",
    caution: Caution::OnlyForTesting,
    home: None,
    inputs: &[
        CHARACTER,
        required("limit", "Limit", Control::Picker(Suggest::Limits)),
        optional("amount", "Uses, or empty for 1", Control::Number),
    ],
    plan: |words, query| {
        Ok(Plan::Operation(Operation::TryConsumeAction(v1::TryConsumeActionRequest {
            player: Some(query.player()?),
            action_tag: words.find(query.text("limit"))?.id,
            amount: amount(query)?,
            ..Default::default()
        })))
    },
};

pub const REDEEM: Action = Action {
    name: "redeem",
    title: "Redeem",
    explanation: "Redeems an offer at its price, as a game server would.",
    done: "Redeemed.",
    rpc: "RedeemOffer",
    caution: Caution::OnlyForTesting,
    home: None,
    inputs: &[
        CHARACTER,
        required("offer", "Offer", Control::Picker(Suggest::Offers)),
        optional("amount", "Times, or empty for 1", Control::Number),
    ],
    plan: |words, query| {
        Ok(Plan::Operation(Operation::RedeemOffer(v1::RedeemOfferRequest {
            player: Some(query.player()?),
            offer_id: words.find_offer(query.text("offer")),
            quantity: amount(query)?,
            ..Default::default()
        })))
    },
};
