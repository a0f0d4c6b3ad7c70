//! An item's trail: its entries across owners, with those of the stacks that its units came from and went to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::history::SCAN_ENTRIES;
use super::{Engine, Result};
use crate::rules::items::Item;
use crate::rules::journal::{Entry, Side};
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::{AccountId, ItemId};
use crate::store::journal::Search;

const MAX_TRAIL_ENTRIES: usize = 2000;
/// A trail is held in memory whole, and one entry may be very large.
const MAX_TRAIL_WEIGHT: usize = 200_000;

fn is_too_long<'a>(entries: impl ExactSizeIterator<Item = &'a Arc<Entry>>) -> bool {
    entries.len() > MAX_TRAIL_ENTRIES || entries.map(|entry| entry.weight()).sum::<usize>() > MAX_TRAIL_WEIGHT
}

pub struct Trail {
    /// Oldest first.
    pub entries: Vec<Arc<Entry>>,
    pub truncated: bool,
}

/// A stack's stay in one account, and which way its units are being followed from there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Lead {
    account: AccountId,
    item: ItemId,
    way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// The item that was asked about.
    Both,
    /// Units came from this stack, at this sequence.
    Before(i64),
    /// Units went to this stack, at this sequence.
    After(i64),
}

/// Rises with every change to an item, in a socket or out of one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Age {
    version: i64,
    /// A gem's own version stands still while it is socketed.
    version_of_host: Option<i64>,
}

impl Age {
    /// `changed` is the item, or its host.
    fn of(item: ItemId, changed: &Item) -> Self {
        match changed.pieces.sockets.values().find(|gem| gem.id == item) {
            Some(gem) => Self { version: gem.version, version_of_host: Some(changed.version) },
            None => Self { version: changed.version, version_of_host: None },
        }
    }
}

impl Engine {
    pub async fn item_history(&self, account: &AccountId, item: ItemId) -> Result<Trail> {
        let first = Lead { account: account.clone(), item, way: Way::Both };
        let mut seen = BTreeSet::from([first.clone()]);
        let mut leads = VecDeque::from([first]);
        let mut found = BTreeMap::new();
        while !is_too_long(found.values())
            && let Some(lead) = leads.pop_front()
        {
            for entry in self.entries_of(&lead).await? {
                for next in self.leads_from(&lead, item, &entry).await? {
                    if seen.insert(next.clone()) {
                        leads.push_back(next);
                    }
                }
                found.insert((entry.account.clone(), entry.position.sequence), entry);
            }
        }
        let truncated = is_too_long(found.values());
        let mut entries: Vec<_> = found.into_values().take(MAX_TRAIL_ENTRIES).collect();
        entries.sort_by_cached_key(|entry| {
            // Under a frozen test clock, the item's own version still gives the order.
            let age = changes_of(entry, item).map(|change| Age::of(item, &change.item)).next();
            let only_receives = entry.steps.iter().all(|step| step.side == Side::Counterparty);
            (entry.time_millis, age, only_receives)
        });
        Ok(Trail { entries, truncated })
    }

    async fn entries_of(&self, lead: &Lead) -> Result<Vec<Arc<Entry>>> {
        let kept = self.kept(&lead.account).await?;
        let Range { start, mut end } = match lead.way {
            Way::Both => kept,
            Way::Before(sequence) => kept.start..sequence + 1,
            Way::After(sequence) => kept.start.max(sequence)..kept.end,
        };
        let mut found = Vec::new();
        while end > start && !is_too_long(found.iter()) {
            let from = start.max(end - SCAN_ENTRIES);
            let search = Search {
                account: &lead.account,
                sequences: from..end,
                times_millis: 0..i64::MAX,
                mentions: lead.item.0.as_bytes(),
                limit: 500,
            };
            let entries = self.search(search).await?;
            end = entries.last().map_or(from, |entry| entry.position.sequence);
            found.extend(entries.into_iter().filter(|entry| changes_of(entry, lead.item).next().is_some()));
        }
        Ok(found)
    }

    async fn leads_from(&self, lead: &Lead, asked: ItemId, entry: &Arc<Entry>) -> Result<Vec<Lead>> {
        let mut leads = Vec::new();
        for change in changes_of(entry, lead.item) {
            let way: fn(i64) -> Way = match (lead.way, change.delta.signum()) {
                (Way::Both | Way::Before(_), 1) => Way::Before,
                (Way::Both | Way::After(_), -1) => Way::After,
                _ => continue,
            };
            if matches!(change.cause, ItemCause::Socketed | ItemCause::Unsocketed) {
                // A gem's own trail goes on through its host's changes, and takes in no more of the host's.
                continue;
            }
            let item = change.related.filter(|_| change.item.id == lead.item).unwrap_or(lead.item);
            // The other end of a letter has no change to the item in this request, but in a later or an earlier one.
            let is_by_mail = matches!(change.cause, ItemCause::Mailed | ItemCause::Claimed);
            let parts = match change.cause {
                ItemCause::Transferred | ItemCause::Mailed | ItemCause::Claimed => {
                    self.transaction(&entry.account, &entry.request_id).await?
                }
                _ if change.related.is_some() => vec![Arc::clone(entry)],
                _ => continue,
            };
            for part in
                parts.iter().filter(|part| changes_of(part, item).next().is_some() || (is_by_mail && has_mail(part)))
            {
                let way = if item == asked { Way::Both } else { way(part.position.sequence) };
                leads.push(Lead { account: part.account.clone(), item, way });
            }
        }
        Ok(leads)
    }
}

fn changes_of(entry: &Entry, item: ItemId) -> impl Iterator<Item = &ItemChange> {
    entry.changes().filter_map(|change| change.item()).filter(move |change| change.concerns(item))
}

fn has_mail(entry: &Entry) -> bool {
    entry.changes().any(|change| change.mail().is_some())
}
