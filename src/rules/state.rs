//! Players' state in memory, and which parts of it have been loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::CatalogId;
use super::journal::{Entry, Link, Position};
use super::kinds::{Effect, Part, Rows};
use super::{AccountId, RequestId, Viewer};

/// Something that must be loaded before a rule can answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub account: AccountId,
    pub part: Part,
}

impl Need {
    pub fn new(account: &AccountId, part: Part) -> Self {
        Self { account: account.clone(), part }
    }

    /// All of the account but its journal.
    pub fn whole_account(account: &AccountId) -> impl Iterator<Item = Self> {
        Part::all_seen_by(Viewer::WholeAccount).map(|part| Self::new(account, part))
    }
}

/// What is known of one account. A missing row means "absent" only where `loaded` covers it.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// The newest journal entry.
    pub head: Position,
    /// The newest entry that has left the journal.
    pub pruned: Position,
    pub erased: bool,
    pub rows: Rows,
    /// By sequence.
    pub entries: BTreeMap<i64, Arc<Entry>>,
    pub loaded: BTreeSet<Part>,
}

impl Account {
    pub fn has(&self, part: &Part) -> bool {
        if *part == Part::Head || self.loaded.contains(part) {
            return true;
        }
        part.kind().is_some_and(|kind| self.loaded.contains(&Part::All(kind, Viewer::WholeAccount)))
    }

    pub fn entry(&self, request: &RequestId) -> Option<&Arc<Entry>> {
        self.entries.values().find(|entry| entry.request_id == *request)
    }
}

/// Some accounts as they stood at one instant.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub now_millis: i64,
    pub catalog: CatalogId,
    pub accounts: HashMap<AccountId, Account>,
}

impl State {
    /// The account, if `part` of it has been loaded.
    pub fn get(&self, account: &AccountId, part: Part) -> Result<&Account, Need> {
        self.accounts.get(account).filter(|known| known.has(&part)).ok_or_else(|| Need::new(account, part))
    }

    /// The account, to put what was loaded into.
    pub fn account_mut(&mut self, account: &AccountId) -> &mut Account {
        self.accounts.entry(account.clone()).or_default()
    }

    /// The entries behind some of `entry`'s links, as far as the journal still has them.
    pub fn linked_entries(&self, entry: &Entry, links: &[Link]) -> Result<Vec<Arc<Entry>>, Vec<Need>> {
        let mut found = Vec::new();
        let mut needs = Vec::new();
        for link in links {
            match self.get(&link.account, Part::Entry(link.request_id.clone())) {
                Ok(account) => found.extend(account.entry(&link.request_id).cloned()),
                Err(need) => needs.push(need),
            }
        }
        // Once an entry has been pruned, its account may use the id again for something else.
        found.retain(|other| other.position.stamp == entry.position.stamp);
        if needs.is_empty() { Ok(found) } else { Err(needs) }
    }

    /// Moves on to the state after `entry`.
    pub fn apply(&mut self, entry: &Arc<Entry>) {
        let account = self.account_mut(&entry.account);
        for change in entry.changes() {
            account.rows.apply(change);
            account.erased |= matches!(change.effect, Effect::Erased);
        }
        account.head = entry.position;
        account.entries.insert(entry.position.sequence, Arc::clone(entry));
    }
}
