//! What the log of staff actions says. It outlives the journal, so it tells the gist itself.

use itertools::Itertools;

use super::{ThingKind, turnover};
use crate::rules::journal::{Entry, Step};
use crate::rules::kinds::Effect;
use crate::rules::kinds::mail::MailCause;
use crate::rules::rewards::Reward;
use crate::rules::{Name, Player, RequestId, shorten};

#[derive(Clone, Debug)]
pub struct StaffAction {
    pub time_millis: i64,
    pub caller: Name,
    /// `None` for what concerns the whole game.
    pub player: Option<Player>,
    pub request_id: Option<RequestId>,
    /// Each once.
    pub operations: Vec<Name>,
    /// For people to read.
    pub details: String,
    pub reason: String,
}

impl StaffAction {
    pub fn of_game(time_millis: i64, caller: &str, operation: &str, mut details: String, reason: &str) -> Self {
        shorten(&mut details);
        Self {
            time_millis,
            caller: Name::trusted(caller),
            player: None,
            request_id: None,
            operations: vec![Name::trusted(operation)],
            details,
            reason: reason.to_owned(),
        }
    }

    pub(super) fn of_entry(entry: &Entry) -> Self {
        let character = entry.steps.iter().find_map(|step| step.character.clone());
        let mut details = entry.steps.iter().flat_map(describe_step).join(", ");
        shorten(&mut details);
        let done = entry.steps.iter().filter(|step| !step.note.skipped);
        Self {
            time_millis: entry.time_millis,
            caller: entry.caller.clone(),
            player: Some(Player { account: entry.account.clone(), character }),
            request_id: Some(entry.request_id.clone()),
            operations: done.map(|step| step.operation.clone()).unique().collect(),
            details,
            reason: entry.reason.clone(),
        }
    }
}

fn describe_step(step: &Step) -> Vec<String> {
    if step.note.skipped {
        return vec![format!("skipped {}", step.operation)];
    }
    let mut parts = Vec::new();
    for (thing, turnover) in turnover::of_steps(&[step]).own {
        let unit = if thing.kind() == ThingKind::Uses { "uses of " } else { "" };
        parts.push(format!("{:+} {unit}{}", turnover.net(), thing.stored_id()));
    }
    for change in &step.changes {
        match &change.effect {
            Effect::Mail(it) if it.cause == MailCause::Sent && it.letter.reward.parts() > 0 => {
                parts.push(format!("by mail: {}", describe_reward(&it.letter.reward)));
            }
            Effect::Usage(it) if step.operation.as_str() == "set_limit_override" => {
                parts.push(match it.usage.own_max {
                    Some(own) => format!("at most {} uses of {}", own.max_uses, it.tag),
                    None => format!("the catalog's maximum of {}", it.tag),
                })
            }
            _ => {}
        }
    }
    parts
}

pub fn describe_reward(reward: &Reward) -> String {
    let things = reward.things().map(|(thing, amount)| format!("{amount} {}", thing.stored_id()));
    things.chain(reward.loot.iter().map(|table| format!("loot from {table}"))).join(" and ")
}
