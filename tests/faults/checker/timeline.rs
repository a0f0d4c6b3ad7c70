//! The states that one account passed through, and when it can have been in each.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::model::{Situation, State};
use crate::game::Catalog;
use crate::history::{Call, History};
use crate::journal::{Account, Entry};
use crate::time::{Moment, Span, possibly_in_force};

pub struct Timeline<'a> {
    pub history: &'a History,
    pub account: &'a Account,
    /// By sequence. The first is the empty account.
    pub stages: Vec<Stage>,
    entries_by_request: HashMap<&'a str, &'a Entry>,
    calls: Rc<HashMap<&'a str, &'a Call>>,
    /// For each request that was refunded or restored, the sequence at which that happened.
    reversed_at: HashMap<&'a str, i64>,
}

/// The account after one entry.
pub struct Stage {
    pub state: State,
    /// The entry was committed after it and all before it were sent, and before it or any after
    /// it was acknowledged.
    pub committed: Span,
}

impl<'a> Timeline<'a> {
    pub fn of_each_account(history: &'a History) -> impl Iterator<Item = Self> {
        let calls = Rc::new(HashMap::from_iter(history.calls.iter().map(|call| (&*call.id, call))));
        history.accounts.iter().map(move |account| Self::new(history, account, Rc::clone(&calls)))
    }

    fn new(history: &'a History, account: &'a Account, calls: Rc<HashMap<&'a str, &'a Call>>) -> Self {
        let (mut entries_by_request, mut reversed_at) = (HashMap::new(), HashMap::new());
        let mut state = State::default();
        let mut committed = Span { began: Moment::BEFORE_THE_RUN, ended: Moment::BEFORE_THE_RUN };
        let mut stages = vec![Stage { state: state.clone(), committed }];
        for entry in &account.journal {
            let call = calls.get(&*entry.request_id).copied();
            state.apply(entry, call);
            entries_by_request.insert(&*entry.request_id, entry);
            committed.ended = Moment::AFTER_THE_RUN;
            if let Some(call) = call.filter(|_| !entry.voided) {
                committed.began = committed.began.max(call.first_sent);
                committed.ended = call.acknowledged.unwrap_or(Moment::AFTER_THE_RUN);
                if let Some(original) = &call.reverses {
                    reversed_at.entry(&**original).or_insert(entry.sequence);
                }
            }
            stages.push(Stage { state: state.clone(), committed });
        }
        let mut acknowledged = Moment::AFTER_THE_RUN;
        for stage in stages.iter_mut().rev() {
            acknowledged = acknowledged.min(stage.committed.ended);
            stage.committed.ended = acknowledged;
        }
        Self { history, account, stages, entries_by_request, calls, reversed_at }
    }

    pub fn entry_of(&self, request_id: &str) -> Option<&'a Entry> {
        self.entries_by_request.get(request_id).copied()
    }

    pub fn call_of(&self, request_id: &str) -> Option<&'a Call> {
        self.calls.get(request_id).copied()
    }

    /// Each entry, with the situation that it was decided in. That has the first catalog, so it suits only
    /// judgements that no catalog of the run changes.
    pub fn entries_with_situations(&self) -> impl Iterator<Item = (&'a Entry, Situation<'_>)> {
        self.account.journal.iter().zip(&self.stages).map(|(entry, stage)| {
            let (state, catalog) = (&stage.state, Catalog::FIRST);
            (entry, Situation { sequence: entry.sequence - 1, state, now_millis: entry.time_millis, catalog })
        })
    }

    pub fn was_reversed_by(&self, request_id: &str, sequence: i64) -> bool {
        self.reversed_at.get(request_id).is_some_and(|reversed_at| *reversed_at <= sequence)
    }

    /// The sequences that the account can have had during `span`: from the last that was acknowledged
    /// before it began, to the last that was sent before it ended.
    pub fn sequences_during(&self, span: Span) -> RangeInclusive<i64> {
        let entries = &self.stages[1..];
        let acknowledged = entries.partition_point(|stage| stage.committed.ended < span.began);
        let sent = entries.partition_point(|stage| stage.committed.began <= span.ended);
        acknowledged as i64..=sent as i64
    }

    /// The account at this sequence, under every time and every catalog that `span` can have met.
    pub fn situations(&self, sequence: i64, span: Span) -> Vec<Situation<'_>> {
        let state = &self.stages[sequence as usize].state;
        let mut situations = Vec::new();
        for clock in possibly_in_force(&self.history.clocks, span) {
            for now_millis in state.telling_instants_millis(clock.readings_millis(span)) {
                for catalog in possibly_in_force(&self.history.catalogs, span) {
                    situations.push(Situation { sequence, state, now_millis, catalog: *catalog });
                }
            }
        }
        situations
    }
}
