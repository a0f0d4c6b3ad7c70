//! Reading the journal for support.

use std::ops::Range;
use std::sync::Arc;

use super::committer::LOCK_TIMEOUT;
use super::{Engine, Error, Result, aside};
use crate::rules::journal::Entry;
use crate::rules::kinds::{Effect, Part};
use crate::rules::{AccountId, Mistake, Name, Player, RequestId, Stop, TagKey};
use crate::store;
use crate::store::journal::Search;

/// The most entries that one statement looks through.
pub(super) const SCAN_ENTRIES: i64 = 100_000;
/// A page takes no more entries once they weigh this much.
const PAGE_WEIGHT: usize = 10_000;

pub struct Filter {
    pub player: Player,
    pub times_millis: Range<i64>,
    pub tag: Option<TagKey>,
    pub definition: Option<Name>,
}

impl Filter {
    fn matches(&self, entry: &Entry) -> bool {
        let viewer = self.player.viewer();
        let mut concerns_viewer = entry.steps.iter().any(|step| viewer.sees(&step.holder()));
        let mut has_tag = self.tag.is_none();
        let mut has_definition = self.definition.is_none();
        for change in entry.changes().filter(|change| viewer.sees(&change.holder)) {
            concerns_viewer = true;
            match &change.effect {
                Effect::Usage(it) => has_tag |= self.tag.as_ref() == Some(&it.tag),
                Effect::Item(it) => {
                    has_definition |= it.movements().any(|it| self.definition.as_ref() == Some(it.definition))
                }
                Effect::Mail(it) => {
                    has_definition |= it.letter.definitions().any(|it| self.definition.as_ref() == Some(it))
                }
                _ => {}
            }
        }
        concerns_viewer && has_tag && has_definition
    }
}

pub struct HistoryPage {
    /// Newest first.
    pub entries: Vec<Arc<Entry>>,
    /// The `before` of the next page, if there may be one.
    pub next_before: Option<i64>,
}

/// What a read finds of one request.
struct Parts {
    entries: Vec<Arc<Entry>>,
    /// The accounts whose entries it does not find.
    missing: Vec<AccountId>,
}

impl Engine {
    /// The sequences that the account's journal holds.
    pub(super) async fn kept(&self, account: &AccountId) -> Result<Range<i64>> {
        self.read(|state, _| {
            Ok(state.get(account, Part::Head).map(|it| it.pruned.sequence + 1..it.head.sequence + 1)?)
        })
        .await
    }

    pub(super) async fn search(&self, search: Search<'_>) -> Result<Vec<Arc<Entry>>> {
        let _turn = self.searches.acquire().await;
        let mut connection = self.pool.get().await?;
        Ok(aside::throughout(connection.search(search)).await?)
    }

    /// Every account's part of a request, found through one of them.
    pub async fn transaction(&self, account: &AccountId, request: &RequestId) -> Result<Vec<Arc<Entry>>> {
        let mut parts = self.visible_parts(account, request).await?;
        // On Citus a part that does not show need not be gone. Its worker may have yet to finish the commit.
        if !parts.missing.is_empty() && self.shared.layout().is_distributed() {
            self.wait_for_commits(&parts.missing).await?;
            parts = self.visible_parts(account, request).await?;
        }
        Ok(parts.entries)
    }

    async fn visible_parts(&self, account: &AccountId, request: &RequestId) -> Result<Parts> {
        self.read(|state, _| {
            let own = state.get(account, Part::Entry(request.clone()))?.entry(request);
            let own = own.ok_or_else(|| Mistake::unknown("request", request))?;
            let mut entries = state.linked_entries(own, &own.others).map_err(Stop::Needs)?;
            let mut missing = Vec::from_iter(own.others.iter().map(|link| link.account.clone()));
            missing.retain(|account| entries.iter().all(|entry| entry.account != *account));
            entries.push(Arc::clone(own));
            entries.sort_by(|a, b| a.account.cmp(&b.account));
            Ok(Parts { entries, missing })
        })
        .await
    }

    /// A commit holds its accounts' locks until it shows.
    async fn wait_for_commits(&self, accounts: &[AccountId]) -> Result<()> {
        let mut connection = self.pool.get().await?;
        let mut transaction = connection.begin(Some(LOCK_TIMEOUT)).await?;
        let locked = transaction.lock(&Vec::from_iter(accounts)).await;
        transaction.roll_back().await;
        match locked {
            Err(store::Error::Locked) => Err(Error::AccountBusy),
            locked => Ok(locked?),
        }
    }

    /// Up to `limit` entries before the sequence `before`.
    pub async fn history(&self, filter: &Filter, before: i64, limit: usize) -> Result<HistoryPage> {
        let account = &filter.player.account;
        let kept = self.kept(account).await?;
        let mut end = before.clamp(kept.start, kept.end);
        let start = kept.start.max(end - SCAN_ENTRIES);
        let mentions = filter.tag.as_ref().map(TagKey::as_str).or(filter.definition.as_ref().map(Name::as_str));
        let mentions = mentions.unwrap_or_default().as_bytes();

        let mut found = Vec::new();
        let mut weight = 0;
        while end > start && found.len() < limit && weight < PAGE_WEIGHT {
            let search = Search {
                account,
                sequences: start..end,
                times_millis: filter.times_millis.clone(),
                mentions,
                limit: limit - found.len(),
            };
            let entries = self.search(search).await?;
            end = entries.last().map_or(start, |entry| entry.position.sequence);
            for entry in entries.into_iter().filter(|entry| filter.matches(entry)) {
                weight += entry.weight();
                found.push(entry);
            }
        }
        Ok(HistoryPage { entries: found, next_before: (end > kept.start).then_some(end) })
    }
}
