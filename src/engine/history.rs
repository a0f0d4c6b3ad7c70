//! Reading the journal for support.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::{Engine, Result};
use crate::rules::journal::{Cause, Effect, Entry, ItemChange};
use crate::rules::state::Part;
use crate::rules::{AccountId, ItemId, Mistake, Name, Player, RequestId, Stop, TagKey};
use crate::store::journal::Search;

/// The most entries that one statement looks through.
const SCAN_ENTRIES: i64 = 100_000;
const MAX_TRAIL_ENTRIES: usize = 2000;

pub struct Filter {
    pub player: Player,
    pub times_millis: Range<i64>,
    pub tag: Option<TagKey>,
    pub definition: Option<Name>,
}

impl Filter {
    fn matches(&self, entry: &Entry) -> bool {
        let viewer = &self.player.character;
        let seen = || entry.changes().filter(|change| viewer.sees(&change.character));
        (seen().next().is_some() || entry.steps.iter().any(|step| viewer.sees(&step.character)))
            && self
                .tag
                .as_ref()
                .is_none_or(|wanted| seen().any(|it| matches!(&it.effect, Effect::Usage { tag, .. } if tag == wanted)))
            && self
                .definition
                .as_ref()
                .is_none_or(|wanted| seen().filter_map(|it| it.item()).any(|it| it.item.definition == *wanted))
    }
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

impl Engine {
    /// The sequences that the account's journal holds.
    async fn kept(&self, account: &AccountId) -> Result<Range<i64>> {
        self.read(|state, _| {
            Ok(state.get(account, Part::Head).map(|it| it.pruned.sequence + 1..it.head.sequence + 1)?)
        })
        .await
    }

    /// Every account's part of a request, found through one of them.
    pub async fn transaction(&self, account: &AccountId, request: &RequestId) -> Result<Vec<Arc<Entry>>> {
        self.read(|state, _| {
            let part = || Part::Entry(request.clone());
            let first =
                state.get(account, part())?.entry(request).ok_or_else(|| Mistake::unknown("request", request))?;
            let needs: Vec<_> = first.others.iter().filter_map(|other| state.get(other, part()).err()).collect();
            if !needs.is_empty() {
                return Err(Stop::Needs(needs));
            }
            let others = first.others.iter().filter_map(|other| state.accounts.get(other));
            // Once an entry has been pruned, its account may use the id again for something else.
            let others =
                others.filter_map(|other| other.entry(request)).filter(|it| it.position.stamp == first.position.stamp);
            let mut entries: Vec<_> = others.chain([first]).cloned().collect();
            entries.sort_by(|a, b| a.account.cmp(&b.account));
            Ok(entries)
        })
        .await
    }

    /// Up to `limit` entries before the sequence `before`, newest first, and where to go on from.
    pub async fn history(&self, filter: &Filter, before: i64, limit: usize) -> Result<(Vec<Arc<Entry>>, Option<i64>)> {
        let account = &filter.player.account;
        let kept = self.kept(account).await?;
        let end = before.clamp(kept.start, kept.end);
        let start = kept.start.max(end - SCAN_ENTRIES);
        let mentions = filter.tag.as_ref().map(TagKey::as_str).or(filter.definition.as_ref().map(Name::as_str));
        let mentions = mentions.unwrap_or_default().as_bytes();

        let (_turn, mut connection) = self.occasional().await?;
        let (mut found, mut end, mut bytes) = (Vec::new(), end, 0);
        while end > start && found.len() < limit && bytes < 2_000_000 {
            let search = Search {
                account,
                sequences: start..end,
                times_millis: filter.times_millis.clone(),
                mentions,
                limit: limit - found.len(),
            };
            let entries = connection.search(search).await?;
            end = entries.last().map_or(start, |entry| entry.position.sequence);
            for entry in entries.into_iter().filter(|entry| filter.matches(entry)) {
                bytes += entry.changes().count() * 300;
                found.push(entry);
            }
        }
        Ok((found, (end > kept.start).then_some(end)))
    }

    /// An item's entries across owners, with those of the stacks that its units came from and went
    /// to, oldest first. Says too whether the trail was cut short.
    pub async fn item_history(&self, account: &AccountId, item: ItemId) -> Result<(Vec<Arc<Entry>>, bool)> {
        let first = Lead { account: account.clone(), item, way: Way::Both };
        let (mut seen, mut leads, mut found) =
            (BTreeSet::from([first.clone()]), VecDeque::from([first]), BTreeMap::new());
        while found.len() <= MAX_TRAIL_ENTRIES
            && let Some(lead) = leads.pop_front()
        {
            for entry in self.entries_of(&lead).await? {
                for next in self.leads_from(&lead, item, &entry).await? {
                    if seen.insert(next.clone()) {
                        leads.push_back(next);
                    }
                }
                // Under a frozen test clock, the item's own version still gives the order.
                let version = changes_of(&entry, item).map(|change| change.item.version).next();
                found.insert((entry.account.clone(), entry.position.sequence), (version, entry));
            }
        }
        let truncated = found.len() > MAX_TRAIL_ENTRIES;
        let mut found: Vec<_> = found.into_values().take(MAX_TRAIL_ENTRIES).collect();
        found.sort_by_key(|(version, entry)| {
            (entry.time_millis, *version, entry.steps.iter().all(|step| step.received))
        });
        Ok((found.into_iter().map(|(_, entry)| entry).collect(), truncated))
    }

    async fn entries_of(&self, lead: &Lead) -> Result<Vec<Arc<Entry>>> {
        let kept = self.kept(&lead.account).await?;
        let Range { start, mut end } = match lead.way {
            Way::Both => kept,
            Way::Before(sequence) => kept.start..sequence + 1,
            Way::After(sequence) => sequence..kept.end,
        };
        let (_turn, mut connection) = self.occasional().await?;
        let mut found = Vec::new();
        while end > start && found.len() <= MAX_TRAIL_ENTRIES {
            let from = start.max(end - SCAN_ENTRIES);
            let search = Search {
                account: &lead.account,
                sequences: from..end,
                times_millis: 0..i64::MAX,
                mentions: lead.item.0.as_bytes(),
                limit: 500,
            };
            let entries = connection.search(search).await?;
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
            let item = change.related.unwrap_or(lead.item);
            let parts = match change.cause {
                Cause::Transferred => self.transaction(&entry.account, &entry.request_id).await?,
                _ if change.related.is_some() => vec![Arc::clone(entry)],
                _ => continue,
            };
            for part in parts.iter().filter(|part| changes_of(part, item).next().is_some()) {
                let way = if item == asked { Way::Both } else { way(part.position.sequence) };
                leads.push(Lead { account: part.account.clone(), item, way });
            }
        }
        Ok(leads)
    }
}

fn changes_of(entry: &Entry, item: ItemId) -> impl Iterator<Item = &ItemChange> {
    entry.changes().filter_map(|change| change.item()).filter(move |change| change.item.id == item)
}
