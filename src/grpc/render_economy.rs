//! The rows of `EconomyService`'s replies.

use crate::engine::economy::{Character, FoundAccount, LoggedAction, Split, Total};
use crate::rules::TagKey;
use crate::rules::catalog::Catalog;
use crate::rules::economy::ranking::Rank;
use crate::rules::economy::{ThingKind, saturated};
use crate::v1;

fn text_if(condition: bool, text: &str) -> String {
    if condition { text.to_owned() } else { String::new() }
}

pub fn supply(total: &Total, kind: ThingKind) -> v1::Supply {
    v1::Supply {
        currency_id: text_if(kind == ThingKind::Currency, &total.key.thing),
        definition_id: text_if(kind == ThingKind::Item, &total.key.thing),
        amount: saturated(total.turnover.net()),
        opening: saturated(total.opening),
        sources: saturated(total.turnover.came - total.opening),
        sinks: saturated(total.turnover.went),
    }
}

pub fn flow(total: &Total, kind: ThingKind, split: Split) -> v1::Flow {
    v1::Flow {
        start_unix_millis: total.key.start_millis,
        currency_id: text_if(kind == ThingKind::Currency, &total.key.thing),
        definition_id: text_if(kind == ThingKind::Item, &total.key.thing),
        operation: text_if(split == Split::Operation, &total.key.part),
        offer_id: text_if(split == Split::Offer, &total.key.part),
        loot_id: text_if(split == Split::LootTable, &total.key.part),
        sources: saturated(total.turnover.came),
        sinks: saturated(total.turnover.went),
    }
}

pub fn limit_uses(total: &Total, split: Split, catalog: &Catalog) -> v1::LimitUses {
    let v1::Flow { start_unix_millis, operation, offer_id, loot_id, sources, sinks, .. } =
        flow(total, ThingKind::Uses, split);
    let action_tag = catalog.spelling(&TagKey::trusted(&total.key.thing)).to_owned();
    v1::LimitUses { start_unix_millis, action_tag, operation, offer_id, loot_id, used: sinks, given: sources }
}

pub fn holding(ranked: &Rank) -> v1::Holding {
    v1::Holding { account_id: ranked.account.to_string(), amount: saturated(ranked.turnover.net()) }
}

pub fn gainer(Rank { account, turnover }: &Rank) -> v1::Gainer {
    v1::Gainer {
        account_id: account.to_string(),
        net: saturated(turnover.net()),
        gained: saturated(turnover.came),
        lost: saturated(turnover.went),
    }
}

pub fn account_match(found: FoundAccount) -> v1::AccountMatch {
    v1::AccountMatch {
        character_id: text_if(!found.characters_account_id.is_empty(), &found.matched_id),
        account_id: found.account_id,
        created_unix_millis: found.created_millis,
        sequence: found.sequence,
        frozen: found.is_frozen,
    }
}

pub fn character(Character { character_id, created_millis, holds_anything }: Character) -> v1::CharacterSummary {
    v1::CharacterSummary { character_id, created_unix_millis: created_millis, holds_anything }
}

pub fn staff_action(action: &LoggedAction) -> v1::StaffAction {
    let player =
        v1::Player { account_id: action.account_id.clone(), character_id: action.character_id.clone(), claim: 0 };
    v1::StaffAction {
        time_unix_millis: action.key.time_millis,
        caller: action.caller.clone(),
        player: Some(player).filter(|it| !it.account_id.is_empty()),
        operations: action.operations.clone(),
        details: action.details.clone(),
        reason: action.reason.clone(),
        request_id: action.request_id.clone(),
        account_erased: action.erased,
    }
}
