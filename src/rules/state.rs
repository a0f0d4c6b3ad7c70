//! Players' state in memory, and which parts of it have been loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::catalog::CatalogId;
use super::items::{Occupancies, Piles};
use super::journal::{Entry, Link, Position};
use super::kinds::{Effect, Part, Rows};
use super::mail::MailId;
use super::mail::broadcasts::{Broadcast, BroadcastsStamp};
use super::{AccountId, Mistake, RequestId, Viewer};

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
    /// When its first entry was written. 0 if the first release did that.
    pub created_millis: i64,
    /// That of the batch which last wrote it. Turns put batches in order for the feed.
    pub turn: i64,
    /// The id of its newest entry, if that was written from this state. It is only a guess at which id may be retried.
    pub newest_request: Option<RequestId>,
    pub rows: Rows,
    /// The earliest deadline among the items that were not yet due when [`Part::DueItems`] was loaded.
    pub next_due_millis: Option<i64>,
    /// By sequence.
    pub entries: BTreeMap<i64, Arc<Entry>>,
    pub(super) sequences_by_request: BTreeMap<RequestId, i64>,
    pub loaded: BTreeSet<Part>,
    pub(super) indexes: Indexes,
}

/// What rules work out from an account's rows when they first need it. It lasts until the rows change.
#[derive(Clone, Debug, Default)]
pub(super) struct Indexes {
    pub piles: OnceLock<Piles>,
    pub occupancies: OnceLock<Occupancies>,
}

impl Account {
    pub fn has(&self, part: &Part) -> bool {
        if *part == Part::Head || self.loaded.contains(part) {
            return true;
        }
        // Broadcasts are stored in no account, so loading all of an account's mail does not load them.
        *part != Part::Broadcasts
            && part.kind().is_some_and(|kind| self.loaded.contains(&Part::All(kind, Viewer::WholeAccount)))
    }

    pub fn entry(&self, request: &RequestId) -> Option<&Arc<Entry>> {
        self.entries.get(self.sequences_by_request.get(request)?)
    }

    pub fn add_entry(&mut self, entry: Arc<Entry>) {
        self.sequences_by_request.insert(entry.request_id.clone(), entry.position.sequence);
        self.entries.insert(entry.position.sequence, entry);
    }

    /// The request ids that rules would be told have no entry.
    pub fn unused_requests(&self) -> impl Iterator<Item = &RequestId> {
        self.loaded.iter().filter_map(|part| match part {
            Part::Entry(request) if self.entry(request).is_none() => Some(request),
            _ => None,
        })
    }
}

/// Some accounts as they stood at one instant.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub now_millis: i64,
    pub catalog: CatalogId,
    /// Whether older releases are locked out, so that what they would get wrong may be used.
    pub upgrade_is_finished: bool,
    pub broadcasts_stamp: BroadcastsStamp,
    /// Those that are not closed, once some account has had [`Part::Broadcasts`] loaded.
    pub broadcasts: BTreeMap<MailId, Broadcast>,
    pub accounts: HashMap<AccountId, Account>,
}

impl State {
    /// The account, if `part` of it has been loaded.
    pub fn get(&self, account: &AccountId, part: Part) -> Result<&Account, Need> {
        self.with_part(account, &part).ok_or_else(|| Need::new(account, part))
    }

    pub fn has(&self, need: &Need) -> bool {
        self.with_part(&need.account, &need.part).is_some()
    }

    fn with_part(&self, account: &AccountId, part: &Part) -> Option<&Account> {
        let known = self.accounts.get(account)?;
        let is_outdated = *part == Part::DueItems && known.next_due_millis.is_some_and(|due| due <= self.now_millis);
        (known.has(part) && !is_outdated).then_some(known)
    }

    /// The gate before whatever an older release would get wrong. `what` names that for the caller.
    pub fn require_finished_upgrade(&self, what: &str) -> Result<(), Mistake> {
        if self.upgrade_is_finished { Ok(()) } else { Err(Mistake::UpgradeNotFinished(what.to_owned())) }
    }

    /// The account, to put what was loaded into.
    pub fn account_mut(&mut self, account: &AccountId) -> &mut Account {
        let account = self.accounts.entry(account.clone()).or_default();
        account.indexes = Indexes::default();
        account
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
        if entry.position.sequence == 1 {
            account.created_millis = entry.time_millis;
        }
        account.head = entry.position;
        account.newest_request = Some(entry.request_id.clone());
        account.add_entry(Arc::clone(entry));
    }
}
