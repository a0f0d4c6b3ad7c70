//! Checks one account's stored state against what its journal says that it should be.

use std::collections::BTreeMap;
use std::fmt::Debug;

use super::journal::{Change, Entry, Position};
use super::kinds::items::KnownItem;
use super::kinds::{Kind, Rows};
use super::pieces::sockets;
use super::state::Account;

/// Replays an account's entries, oldest first.
pub struct Audit {
    position: Position,
    /// Whether the first entry is still there, before which every number was 0.
    starts_from_nothing: bool,
    replayed: Rows,
    comparison: Comparison,
}

impl Audit {
    pub fn new(stored: &Account) -> Self {
        let starts_from_nothing = stored.pruned.sequence == 0;
        let journal_is_whole = starts_from_nothing || stored.erased;
        let comparison = Comparison { journal_is_whole, findings: Vec::new() };
        Self { position: stored.pruned, starts_from_nothing, replayed: Rows::default(), comparison }
    }

    /// One that takes the account as it stands for right, and judges only the entries that follow.
    #[cfg(test)]
    pub fn after(account: &Account) -> Self {
        Self { position: account.head, replayed: account.rows.clone(), ..Self::new(account) }
    }

    /// Of the last entry replayed.
    pub fn sequence(&self) -> i64 {
        self.position.sequence
    }

    pub fn replay(&mut self, entry: &Entry) {
        let sequence = entry.position.sequence;
        if sequence != self.sequence() + 1 {
            let finding = format!("the journal jumps from sequence {} to {sequence}", self.sequence());
            self.comparison.findings.push(finding);
        }
        self.position = entry.position;
        for change in entry.changes() {
            self.check_arithmetic(change);
            self.check_gems(change);
            self.replayed.apply(change);
        }
    }

    fn check_arithmetic(&mut self, change: &Change) {
        let counted = change.effect.kind().and_then(|kind| kind.rules().audit_change(change, &self.replayed));
        let Some(CountChange { subject, before, delta, after }) = counted else { return };
        let before = match before {
            Some(before) => before,
            None if self.starts_from_nothing => 0,
            None => return,
        };
        if before.checked_add(delta) != Some(after) {
            let sequence = self.sequence();
            self.comparison.findings.push(format!(
                "at sequence {sequence}, {subject:?} goes from {before} to {after}, by a change of {delta}"
            ));
        }
    }

    /// No gem may enter or leave a socket but by a change that says so.
    fn check_gems(&mut self, change: &Change) {
        let Some(change) = change.item() else { return };
        let before = self.replayed.items.get(&change.item.id).and_then(KnownItem::present);
        if let Some(finding) = before.and_then(|host| sockets::unexplained(&host.pieces.sockets, change)) {
            let sequence = self.sequence();
            self.comparison.findings.push(format!("at sequence {sequence}, {finding}"));
        }
    }

    /// All that is wrong with the account.
    pub fn finish(mut self, stored: &Account) -> Vec<String> {
        if self.position != stored.head {
            let finding = format!("the journal ends at {:?}, and the account is at {:?}", self.position, stored.head);
            self.comparison.findings.push(finding);
        }
        for kind in Kind::all() {
            kind.rules().audit_rows(&self.replayed, stored, &mut self.comparison);
        }
        self.comparison.findings
    }
}

/// A number that a change moved. `before + delta` must be `after`.
pub struct CountChange<'a> {
    pub subject: &'a dyn Debug,
    /// `None` if no earlier entry that the journal still has mentions it.
    pub before: Option<i64>,
    pub delta: i64,
    pub after: i64,
}

/// Collects where the stored rows differ from the journal.
pub struct Comparison {
    /// Whether nothing has been pruned, so that the journal must explain every row.
    journal_is_whole: bool,
    findings: Vec<String>,
}

impl Comparison {
    /// `expected` has the rows that the journal mentions, with `None` for those that it removed.
    pub fn compare<'a, K: Ord + Debug + 'a, V: PartialEq + Debug + 'a>(
        &mut self,
        expected: impl IntoIterator<Item = (&'a K, Option<&'a V>)>,
        stored: impl IntoIterator<Item = (&'a K, &'a V)>,
    ) {
        let mut expected = BTreeMap::from_iter(expected);
        let stored = BTreeMap::from_iter(stored);
        if self.journal_is_whole {
            for key in stored.keys() {
                expected.entry(key).or_insert(None);
            }
        }
        for (key, expected) in expected {
            let stored = stored.get(key).copied();
            if stored != expected {
                self.findings.push(format!("{key:?} is stored as {stored:?}, and the journal has it as {expected:?}"));
            }
        }
    }
}
