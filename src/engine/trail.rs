//! An item's trail: its entries across owners, with those of the stacks that its units came from and went to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::history::SCAN_ENTRIES;
use super::{Engine, Result};
use crate::rules::journal::{Entry, Side};
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::kinds::mail::{MailCause, MailChange};
use crate::rules::mail::Attachment;
use crate::rules::pieces::Pieces;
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
    /// Every version stands still in a letter, which is first sent, and then perhaps sent back.
    has_left_first_mailbox: bool,
}

impl Age {
    fn after(entry: &Entry, item: ItemId) -> Option<Self> {
        if let Some(change) = changes_of(entry, item).next() {
            return Some(Self::of(item, change.item.version, &change.item.pieces));
        }
        let change = letters_with(entry, item).next()?;
        let has_item = |it: &&Attachment| it.id == item || it.pieces.sockets.values().any(|gem| gem.id == item);
        let attached = change.letter.items.iter().find(has_item)?;
        let has_left_first_mailbox = change.cause != MailCause::Sent;
        Some(Self { has_left_first_mailbox, ..Self::of(item, attached.version, &attached.pieces) })
    }

    /// `version` and `pieces` are the item's, or its host's.
    fn of(item: ItemId, version: i64, pieces: &Pieces) -> Self {
        match pieces.sockets.values().find(|gem| gem.id == item) {
            Some(gem) => Self { version: gem.version, version_of_host: Some(version), has_left_first_mailbox: false },
            None => Self { version, version_of_host: None, has_left_first_mailbox: false },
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
        let mut entries = Vec::from_iter(found.into_values());
        entries.sort_by_cached_key(|entry| {
            // Under a frozen test clock, the item's own version still gives the order.
            let age = Age::after(entry, item);
            let only_receives = entry.steps.iter().all(|step| step.side == Side::Counterparty);
            (entry.time_millis, age, only_receives)
        });
        entries.drain(..entries.len().saturating_sub(MAX_TRAIL_ENTRIES));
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
            found.extend(entries.into_iter().filter(|entry| concerns(entry, lead.item)));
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
            let parts = match change.cause {
                ItemCause::Transferred => self.transaction(&entry.account, &entry.request_id).await?,
                _ if change.related.is_some() => vec![Arc::clone(entry)],
                _ => continue,
            };
            for part in parts.iter().filter(|part| changes_of(part, item).next().is_some()) {
                let way = if item == asked { Way::Both } else { way(part.position.sequence) };
                leads.push(Lead { account: part.account.clone(), item, way });
            }
        }
        if letters_with(entry, lead.item).next().is_some() {
            for part in self.transaction(&entry.account, &entry.request_id).await? {
                let way = match lead.way {
                    Way::Both => Way::Both,
                    Way::Before(_) => Way::Before(part.position.sequence),
                    Way::After(_) => Way::After(part.position.sequence),
                };
                if letters_with(&part, lead.item).next().is_some() {
                    leads.push(Lead { account: part.account.clone(), item: lead.item, way });
                }
            }
        }
        Ok(leads)
    }
}

fn changes_of(entry: &Entry, item: ItemId) -> impl Iterator<Item = &ItemChange> {
    entry.changes().filter_map(|change| change.item()).filter(move |change| change.concerns(item))
}

/// The changes to either end of a letter that has the item.
fn letters_with(entry: &Entry, item: ItemId) -> impl Iterator<Item = &MailChange> {
    let has_item = move |change: &&MailChange| change.letter.stacks_and_gems().any(|it| it.id == item);
    entry.changes().filter_map(|change| change.mail()).filter(has_item)
}

/// Whether the item changed, or entered or left a mailbox.
fn concerns(entry: &Entry, item: ItemId) -> bool {
    changes_of(entry, item).next().is_some() || letters_with(entry, item).any(|change| change.delta != 0)
}
