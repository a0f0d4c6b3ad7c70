//! Checks one account's stored state against what its journal says that it should be.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::journal::{Effect, Entry};
use super::state::{Account, Tally};

/// Replays an account's entries, oldest first.
pub struct Audit {
    replayed: Account,
    /// Whether nothing has been pruned, so that the journal must explain all of the state.
    complete: bool,
    findings: Vec<String>,
}

impl Audit {
    pub fn new(stored: &Account) -> Self {
        let replayed = Account { head: stored.pruned, ..Account::default() };
        Self { replayed, complete: stored.pruned.sequence == 0 || stored.erased, findings: Vec::new() }
    }

    pub fn sequence(&self) -> i64 {
        self.replayed.head.sequence
    }

    pub fn replay(&mut self, entry: &Entry) {
        let sequence = entry.position.sequence;
        if sequence != self.sequence() + 1 {
            self.findings.push(format!("the journal jumps from sequence {} to {sequence}", self.sequence()));
        }
        self.replayed.head = entry.position;
        for change in entry.changes() {
            let owner = change.character.clone();
            let (subject, before, delta, after): (&dyn Debug, _, _, _) = match &change.effect {
                // A count that starts afresh does not follow from the one before.
                Effect::Usage { tag, usage, delta } => {
                    let before = self.replayed.usages.get(&(owner, tag.clone()));
                    let afresh = usage.used == (*delta).max(0);
                    (tag, if afresh { Some(usage.used - delta) } else { before.map(|it| it.used) }, delta, usage.used)
                }
                Effect::Tally { tally, value, delta } => {
                    (tally, self.replayed.tallies.get(&(owner, tally.clone())).copied(), delta, *value)
                }
                Effect::Item(it) => {
                    let before =
                        self.replayed.items.get(&it.item.id).map(|item| item.as_ref().map_or(0, |item| item.count));
                    (&it.item.id, before, &it.delta, if it.removed { 0 } else { it.item.count })
                }
                Effect::Erased => continue,
            };
            if let Some(before) =
                before.or(self.complete.then_some(0)).filter(|before| before.checked_add(*delta) != Some(after))
            {
                self.findings.push(format!(
                    "at sequence {sequence}, {subject:?} goes from {before} to {after}, by a change of {delta}"
                ));
            }
            self.replayed.apply(change);
        }
    }

    pub fn finish(mut self, stored: &Account) -> Vec<String> {
        let replayed = std::mem::take(&mut self.replayed);
        if replayed.head != stored.head {
            self.findings
                .push(format!("the journal ends at {:?}, and the account is at {:?}", replayed.head, stored.head));
        }
        for key in replayed.usages.keys().chain(stored.usages.keys()).collect::<BTreeSet<_>>() {
            self.compare(key, replayed.usages.get(key).map(Some), stored.usages.get(key));
        }
        for key in replayed.tallies.keys().chain(stored.tallies.keys()).collect::<BTreeSet<_>>() {
            // A mark of reversal leaves with the entry that it reverses.
            let pruned = |sequence: &&i64| matches!(key.1, Tally::Reversal(_)) && **sequence <= stored.pruned.sequence;
            self.compare(key, replayed.tallies.get(key).filter(|it| !pruned(it)).map(Some), stored.tallies.get(key));
        }
        for id in replayed.items.keys().chain(stored.items.keys()).collect::<BTreeSet<_>>() {
            self.compare(id, replayed.items.get(id).map(Option::as_ref), stored.items.get(id).and_then(Option::as_ref));
        }
        self.findings
    }

    /// `expected` is `None` where the journal says nothing, and `Some(None)` where it says "gone".
    fn compare<T: PartialEq + Debug>(&mut self, key: &dyn Debug, expected: Option<Option<&T>>, stored: Option<&T>) {
        if let Some(expected) = expected.or(self.complete.then_some(None)).filter(|expected| *expected != stored) {
            self.findings.push(format!("{key:?} is stored as {stored:?}, and the journal has it as {expected:?}"));
        }
    }
}
