//! Follows one account for one watch: turns what was loaded into updates.

use std::sync::Arc;

use super::hub::Progress;
use super::{Cause, Topics, Update};
use crate::engine::reads::Loaded;
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::journal::{Change, Effect, Entry, Position};
use crate::rules::limits::{Limit, NEVER, Standing, Usage};
use crate::rules::state::{Account, Need, Part};
use crate::rules::view::View;
use crate::rules::{AccountId, CharacterId, Player};

/// What the watcher has been brought up to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub position: Position,
    pub catalog: CatalogId,
    /// The earliest and the latest instant as of which it holds a limit. They differ while it
    /// catches up, since each entry is shown as of its own time.
    pub shown_millis: (i64, i64),
}

pub(super) struct Follower {
    pub account: AccountId,
    viewers: Vec<CharacterId>,
    topics: Topics,
    /// `None` until there has been a snapshot.
    pub mark: Option<Mark>,
    /// The catalog of the mark and the usage rows in sight, from which rollovers and new maxima
    /// follow. `None` on resuming, until the first look.
    known: Option<(Arc<Catalog>, Account)>,
}

impl Follower {
    pub fn new(account: AccountId, viewers: Vec<CharacterId>, topics: Topics) -> Self {
        Self { account, viewers, topics, mark: None, known: None }
    }

    pub fn needs(&self) -> impl Iterator<Item = Need> {
        let limits = self.topics.limits && (self.mark.is_none() || self.known.is_none());
        let inventory = self.topics.inventory && self.mark.is_none();
        let wide = [Part::Usages, Part::Tallies, Part::Items].into_iter().zip([limits, inventory, inventory]);
        let wide = wide.filter(|(_, wanted)| *wanted).flat_map(|(part, _)| self.viewers.iter().cloned().map(part));
        let since = self.mark.map_or(Part::Head, |mark| Part::Since(mark.position.sequence));
        wide.chain([since]).map(|part| Need::new(&self.account, part))
    }

    /// Sends what `loaded` has to tell, each update with the mark after it. Returns how far that
    /// got, or `None` if it needs another look at once.
    pub fn advance(&mut self, loaded: &Loaded, send: &mut dyn FnMut(Update, Mark)) -> Option<Progress> {
        let account = loaded.state.accounts.get(&self.account)?;
        match self.mark {
            None => self.snapshot(loaded, account, send),
            Some(mark) if self.can_continue(mark, loaded, account) => self.catch_up(mark, loaded, account, send),
            Some(_) => self.mark = None,
        }
        let mark = self.mark.filter(|mark| mark.position == account.head)?;
        let points = || self.used_limits().flat_map(|(_, usage, limit)| usage.turning_points(limit));
        let now_millis = loaded.state.now_millis;
        Some(Progress {
            position: mark.position,
            catalog: mark.catalog,
            from_millis: points().filter(|point| *point <= now_millis).max().unwrap_or(i64::MIN),
            until_millis: points().filter(|point| *point > now_millis).min().unwrap_or(NEVER),
        })
    }

    fn sees(&self, owner: &CharacterId) -> bool {
        self.viewers.iter().any(|viewer| viewer.sees(owner))
    }

    fn remember(&mut self, loaded: &Loaded, account: &Account) {
        let usages = account.usages.iter().filter(|((owner, _), _)| self.topics.limits && self.sees(owner));
        let usages = usages.map(|(key, usage)| (key.clone(), *usage)).collect();
        self.known = Some((Arc::clone(&loaded.catalog), Account { usages, ..Account::default() }));
    }

    fn update(&self, cause: Cause, view: View, mark: Mark, time_millis: i64, loaded: &Loaded) -> Update {
        let (account, catalog) = (self.account.clone(), Arc::clone(&loaded.catalog));
        Update { account, sequence: mark.position.sequence, cause, view, time_millis, catalog, cursor: String::new() }
    }

    fn snapshot(&mut self, loaded: &Loaded, account: &Account, send: &mut dyn FnMut(Update, Mark)) {
        let (now_millis, mut view) = (loaded.state.now_millis, View::default());
        if self.topics.limits {
            view.add_limits(&self.account, account, &self.viewers, &loaded.catalog, now_millis);
        }
        if self.topics.inventory {
            view.add_inventory(&self.account, account, &self.viewers, &loaded.catalog, now_millis);
        }
        let mark =
            Mark { position: account.head, catalog: loaded.state.catalog, shown_millis: (now_millis, now_millis) };
        self.mark = Some(mark);
        self.remember(loaded, account);
        send(self.update(Cause::Snapshot, view, mark, now_millis, loaded), mark);
    }

    /// Whether the mark's entry is still this account's past, and deltas can express any new catalog.
    fn can_continue(&self, mark: Mark, loaded: &Loaded, account: &Account) -> bool {
        let anchor = account.entries.get(&mark.position.sequence).map_or(account.pruned, |entry| entry.position);
        let next_is_kept =
            mark.position == account.head || account.entries.contains_key(&mark.position.sequence.saturating_add(1));
        let new = &loaded.catalog;
        let compatible = |(old, _): &(Arc<Catalog>, Account)| {
            (!self.topics.limits || old.limits.keys().all(|tag| new.limits.contains_key(tag)))
                && (!self.topics.inventory || old.shows_inventory_like(new))
        };
        anchor == mark.position
            && next_is_kept
            && (mark.catalog == loaded.state.catalog || self.known.as_ref().is_some_and(compatible))
    }

    fn catch_up(&mut self, mut mark: Mark, loaded: &Loaded, account: &Account, send: &mut dyn FnMut(Update, Mark)) {
        if self.known.is_none() {
            self.remember(loaded, account);
        }
        while let Some(entry) = account.entries.get(&(mark.position.sequence + 1)) {
            mark.position = entry.position;
            mark.shown_millis =
                (mark.shown_millis.0.min(entry.time_millis), mark.shown_millis.1.max(entry.time_millis));
            if let Some((cause, view)) = self.transaction(entry, &loaded.catalog) {
                send(self.update(cause, view, mark, entry.time_millis, loaded), mark);
            }
        }
        if mark.position == account.head {
            let cause = if mark.catalog == loaded.state.catalog { Cause::Clock } else { Cause::Catalog };
            let view = View { usages: self.outdated_limits(mark, loaded), ..View::default() };
            let now_millis = loaded.state.now_millis;
            mark = Mark { catalog: loaded.state.catalog, shown_millis: (now_millis, now_millis), ..mark };
            if let Some((catalog, _)) = &mut self.known {
                *catalog = Arc::clone(&loaded.catalog);
            }
            if !view.usages.is_empty() {
                send(self.update(cause, view, mark, now_millis, loaded), mark);
            }
        }
        self.mark = Some(mark);
    }

    fn follows(&self, change: &Change) -> bool {
        let is_limit = matches!(change.effect, Effect::Usage { .. });
        self.sees(&change.character) && if is_limit { self.topics.limits } else { self.topics.inventory }
    }

    /// The part of an entry that the watcher sees, if any.
    fn transaction(&mut self, entry: &Entry, catalog: &Catalog) -> Option<(Cause, View)> {
        let changes: Vec<_> = entry.changes().filter(|change| self.follows(change)).collect();
        let mut view = View::default();
        view.add_changes(&self.account, changes.iter().copied(), catalog, entry.time_millis);
        (view.sold, view.claim) = (Vec::new(), None);

        let mut operations = Vec::new();
        for step in entry.steps.iter().filter(|step| step.changes.iter().any(|change| self.follows(change))) {
            if !operations.contains(&step.operation) {
                operations.push(step.operation.clone());
            }
        }
        let (_, rows) = self.known.as_mut()?;
        changes
            .iter()
            .filter(|change| matches!(change.effect, Effect::Usage { .. }))
            .for_each(|change| rows.apply(change));
        (view != View::default())
            .then(|| (Cause::Transaction { request_id: entry.request_id.clone(), operations }, view))
    }

    /// The limits that have a row, under the catalog of the mark.
    fn used_limits(&self) -> impl Iterator<Item = (&CharacterId, &Usage, &Limit)> {
        self.known.iter().flat_map(|(catalog, rows)| {
            rows.usages.iter().filter_map(|((owner, tag), usage)| Some((owner, usage, catalog.limits.get(tag)?)))
        })
    }

    /// The limits that time or a new catalog has changed since the mark.
    fn outdated_limits(&self, mark: Mark, loaded: &Loaded) -> Vec<Standing> {
        let now_millis = loaded.state.now_millis;
        let crossed = mark.shown_millis.0.min(now_millis) + 1..=mark.shown_millis.1.max(now_millis);
        let by_time: Vec<_> = (self.used_limits())
            .filter(|(_, usage, limit)| usage.turning_points(limit).any(|point| crossed.contains(&point)))
            .map(|(owner, usage, limit)| usage.standing(&Player::new(&self.account, owner), limit, now_millis))
            .collect();
        let Some((old, rows)) =
            self.known.as_ref().filter(|_| self.topics.limits && mark.catalog != loaded.state.catalog)
        else {
            return by_time;
        };
        let mut all = View::default();
        all.add_limits(&self.account, rows, &self.viewers, &loaded.catalog, now_millis);
        all.usages.retain(|now| {
            let key = now.tag.key();
            old.limits.get(&key) != loaded.catalog.limits.get(&key) || by_time.contains(now)
        });
        all.usages
    }
}
