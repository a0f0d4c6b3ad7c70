//! All that a batch adds to the economy's tables. It is written with the batch's entries, so it counts exactly once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::turnover::{self, Counted, Turnovers};
use super::{StaffAction, ThingKind, Turnover};
use crate::rules::journal::{Change, Entry, Step};
use crate::rules::kinds::tallies::TallyKey;
use crate::rules::kinds::usages::UsageKey;
use crate::rules::kinds::{Effect, Rows};
use crate::rules::loot::Thing;
use crate::rules::request::Request;
use crate::rules::state::State;
use crate::rules::{AccountId, CharacterId, Holder, Name};

/// What made something enter or leave the game.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub operation: Name,
    pub offer: Option<Name>,
    pub loot_table: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flow {
    pub thing: Thing,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccountThing {
    pub account: AccountId,
    pub thing: Thing,
}

#[derive(Debug, Default)]
pub struct Books {
    /// The game's sources and sinks.
    pub flows: BTreeMap<Flow, Turnover>,
    /// Each account's currency and items, transfers included.
    pub gains: BTreeMap<AccountThing, Turnover>,
    /// Those that were written to, and may be new.
    pub characters: BTreeSet<(AccountId, CharacterId)>,
    pub staff_actions: Vec<StaffAction>,
}

impl Books {
    /// `entries` are all of the request's, and `before` is the state that it was decided on.
    pub fn add(&mut self, request: &Request, entries: &[Arc<Entry>], before: &State) {
        let mut steps_by_account = Vec::new();
        for entry in entries {
            steps_by_account.extend(entry.steps.iter().map(|step| AccountStep { account: &entry.account, step }));
            self.add_characters(entry, before);
            let was_named = entry.request_id == request.id;
            if request.is_staff_action && was_named {
                self.staff_actions.push(StaffAction::of_entry(entry));
            }
        }
        steps_by_account.sort_by_key(|it| it.step.index);
        for of_one_operation in steps_by_account.chunk_by(|a, b| a.step.index == b.step.index) {
            self.add_operation(of_one_operation);
        }
    }

    /// Each shard's part of them. The sources and sinks all go to `home`. What the others' accounts gained and lost is
    /// booked as having come from `home` or gone to it, so that each shard's books add up to what it holds.
    pub fn by_shard(&self, home: usize, shard_of: impl Fn(&AccountId) -> usize) -> BTreeMap<usize, Self> {
        let mut parts = BTreeMap::from([(home, Self { flows: self.flows.clone(), ..Self::default() })]);
        let origin = Origin { operation: Name::trusted("between_shards"), offer: None, loot_table: None };
        for (whose, &turnover) in &self.gains {
            let shard = shard_of(&whose.account);
            parts.entry(shard).or_default().gains.insert(whose.clone(), turnover);
            if shard != home {
                let flow = Flow { thing: whose.thing.clone(), origin: origin.clone() };
                parts.entry(shard).or_default().flows.entry(flow.clone()).or_default().add(turnover);
                parts.entry(home).or_default().flows.entry(flow).or_default().add(turnover.reversed());
            }
        }
        for (account, character) in &self.characters {
            parts.entry(shard_of(account)).or_default().characters.insert((account.clone(), character.clone()));
        }
        for action in &self.staff_actions {
            let shard = action.player.as_ref().map_or(home, |player| shard_of(&player.account));
            parts.entry(shard).or_default().staff_actions.push(action.clone());
        }
        parts
    }

    fn add_operation(&mut self, steps_by_account: &[AccountStep]) {
        let steps = Vec::from_iter(steps_by_account.iter().map(|it| it.step));
        let whole = turnover::of_steps(&steps);
        if let [only] = steps_by_account {
            self.add_gains(only.account, &whole);
        } else {
            for it in steps_by_account {
                self.add_gains(it.account, &turnover::of_steps(&[it.step]));
            }
        }

        let Some(first) = steps.first() else { return };
        let origin = Origin {
            operation: first.operation.clone(),
            offer: steps.iter().find_map(|step| step.note.offer.clone()),
            loot_table: steps.iter().find_map(|step| Some(step.note.opened.as_ref()?.table.clone())),
        };
        self.add_flows(whole.own, &origin);
        self.add_flows(whole.expired, &Origin { operation: Name::trusted("sweep"), offer: None, loot_table: None });
    }

    fn add_flows(&mut self, turnovers: Turnovers, origin: &Origin) {
        for (thing, turnover) in turnovers {
            self.flows.entry(Flow { thing, origin: origin.clone() }).or_default().add(turnover);
        }
    }

    fn add_gains(&mut self, account: &AccountId, counted: &Counted) {
        for (thing, turnover) in counted.own.iter().chain(&counted.expired) {
            if thing.kind() != ThingKind::Uses {
                let key = AccountThing { account: account.clone(), thing: thing.clone() };
                self.gains.entry(key).or_default().add(*turnover);
            }
        }
    }

    /// A character that only spends what its account shares exists too.
    fn add_characters(&mut self, entry: &Entry, before: &State) {
        let mut written = BTreeSet::new();
        let mut known = BTreeSet::new();
        let rows = before.accounts.get(&entry.account).map(|account| &account.rows);
        for step in &entry.steps {
            for change in &step.changes {
                let Holder::Character(character) = &change.holder else {
                    written.extend(&step.character);
                    continue;
                };
                written.insert(character);
                if rows.is_some_and(|rows| has_row_for(change, rows)) {
                    known.insert(character);
                }
            }
        }
        // Leaving these out spares most writes a look-up.
        for &character in written.difference(&known) {
            self.characters.insert((entry.account.clone(), character.clone()));
        }
    }
}

/// One account's part in one operation.
struct AccountStep<'a> {
    account: &'a AccountId,
    step: &'a Step,
}

fn has_row_for(change: &Change, rows: &Rows) -> bool {
    match &change.effect {
        Effect::Usage(it) => rows.usages.contains_key(&UsageKey::new(&change.holder, &it.tag)),
        Effect::Tally(it) => rows.tallies.contains_key(&TallyKey::new(&change.holder, &it.tally)),
        Effect::Item(_) | Effect::Mail(_) | Effect::Erased => false,
    }
}
