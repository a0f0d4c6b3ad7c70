//! All that a batch adds to the economy's tables. It is written with the batch's entries, so it counts exactly once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{StaffAction, ThingKind, Turnover, turnover};
use crate::rules::journal::{Entry, Step};
use crate::rules::loot::Thing;
use crate::rules::request::Request;
use crate::rules::{AccountId, CharacterId, Holder, Name};

/// What made something enter or leave the game.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub operation: Name,
    pub offer: Option<Name>,
    pub loot_table: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flow {
    pub thing: Thing,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gain {
    pub account: AccountId,
    pub thing: Thing,
}

#[derive(Debug, Default)]
pub struct Books {
    /// The game's sources and sinks.
    pub flows: BTreeMap<Flow, Turnover>,
    /// Each account's currency and items, transfers included.
    pub gains: BTreeMap<Gain, Turnover>,
    /// Those that were written to.
    pub characters: BTreeSet<(AccountId, CharacterId)>,
    pub staff_actions: Vec<StaffAction>,
}

impl Books {
    /// `entries` are all of the request's.
    pub fn add(&mut self, request: &Request, entries: &[Arc<Entry>]) {
        let mut steps = Vec::from_iter(entries.iter().flat_map(|entry| &entry.steps));
        steps.sort_by_key(|step| step.index);
        for of_one_operation in steps.chunk_by(|a, b| a.index == b.index) {
            self.add_flows(of_one_operation);
        }
        for entry in entries {
            for step in &entry.steps {
                self.add_gains(&entry.account, step);
                self.add_characters(&entry.account, step);
            }
            let was_named = entry.request_id == request.id;
            if request.is_staff_action && was_named {
                self.staff_actions.push(StaffAction::of_entry(entry));
            }
        }
    }

    fn add_flows(&mut self, steps: &[&Step]) {
        let Some(first) = steps.first() else { return };
        let cause = Cause {
            operation: first.operation.clone(),
            offer: steps.iter().find_map(|step| step.note.offer.clone()),
            loot_table: steps.iter().find_map(|step| Some(step.note.opened.as_ref()?.table.clone())),
        };
        for (thing, turnover) in turnover::of_steps(steps) {
            self.flows.entry(Flow { thing, cause: cause.clone() }).or_default().add(turnover);
        }
    }

    fn add_gains(&mut self, account: &AccountId, step: &Step) {
        for (thing, turnover) in turnover::of_steps(&[step]) {
            if thing.kind() != ThingKind::Uses {
                self.gains.entry(Gain { account: account.clone(), thing }).or_default().add(turnover);
            }
        }
    }

    /// A character that only spends what its account shares exists too.
    fn add_characters(&mut self, account: &AccountId, step: &Step) {
        for change in &step.changes {
            let character = match &change.holder {
                Holder::Character(character) => Some(character),
                Holder::Account => step.character.as_ref(),
            };
            self.characters.extend(character.map(|character| (account.clone(), character.clone())));
        }
    }
}
