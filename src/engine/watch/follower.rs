//! Follows one account for one watch: turns what was loaded into updates.

use std::sync::Arc;

use super::cursor::{Bookmark, ShownTimes};
use super::hub::Progress;
use super::update::{Topics, Update, UpdateCause};
use crate::engine::reads::Loaded;
use crate::rules::catalog::Catalog;
use crate::rules::journal::{Change, Entry};
use crate::rules::kinds::{Kind, Part, Rows, Topic};
use crate::rules::limits::{Limit, NEVER, Standing, Usage};
use crate::rules::state::{Account, Need};
use crate::rules::view::{Context, View};
use crate::rules::{AccountId, Holder, Viewer};

/// Takes each update, with the bookmark that follows it.
type Sink<'a> = &'a mut dyn FnMut(Update, Bookmark);

pub(super) struct Follower {
    pub account: AccountId,
    viewers: Vec<Viewer>,
    topics: Topics,
    /// `None` until there has been a snapshot.
    pub bookmark: Option<Bookmark>,
    /// `None` until the first look, even where the watch resumes.
    known: Option<Known>,
}

/// What a follower keeps, in order to tell when time or a new catalog has changed a limit.
struct Known {
    /// The bookmark's catalog.
    catalog: Arc<Catalog>,
    /// Only the usages that the watcher sees.
    rows: Rows,
}

/// A limit against which somebody has a count or an override.
struct UsedLimit<'a> {
    holder: &'a Holder,
    usage: &'a Usage,
    limit: &'a Limit,
}

impl Follower {
    pub fn new(account: AccountId, viewers: Vec<Viewer>, topics: Topics) -> Self {
        Self { account, viewers, topics, bookmark: None, known: None }
    }

    /// What to load for the next [`advance`](Self::advance).
    pub fn needs(&self) -> Vec<Need> {
        let mut parts = Vec::new();
        let mut kinds = Vec::new();
        if let Some(bookmark) = self.bookmark {
            parts.push(Part::EntriesFrom(bookmark.position.sequence));
            if self.known.is_none() && self.topics.include(Topic::Limits) {
                kinds.push(Kind::Usages);
            }
        } else {
            parts.push(Part::Head);
            kinds.extend(self.topics.kinds());
        }
        for kind in kinds {
            parts.extend(self.viewers.iter().map(|viewer| Part::All(kind, viewer.clone())));
        }
        parts.into_iter().map(|part| Need::new(&self.account, part)).collect()
    }

    /// Sends what `loaded` has to tell. Returns how far that got, or `None` if it needs another look at once.
    pub fn advance(&mut self, loaded: &Loaded, send: Sink) -> Option<Progress> {
        let account = loaded.state.accounts.get(&self.account)?;
        match self.bookmark {
            None => self.snapshot(loaded, account, send),
            Some(bookmark) if self.can_continue(bookmark, loaded, account) => {
                self.catch_up(bookmark, loaded, account, send);
            }
            Some(_) => self.bookmark = None,
        }
        let Bookmark { position, catalog, .. } = self.bookmark.filter(|it| it.position == account.head)?;
        let mut progress = Progress { position, catalog, from_millis: i64::MIN, until_millis: NEVER };
        for point in self.used_limits().flat_map(|it| it.usage.turning_points(it.limit)) {
            if point <= loaded.state.now_millis {
                progress.from_millis = progress.from_millis.max(point);
            } else {
                progress.until_millis = progress.until_millis.min(point);
            }
        }
        Some(progress)
    }

    fn sees(&self, holder: &Holder) -> bool {
        self.viewers.iter().any(|viewer| viewer.sees(holder))
    }

    fn follows(&self, change: &Change) -> bool {
        self.sees(&change.holder) && change.effect.kind().is_some_and(|kind| self.topics.include(kind.rules().topic()))
    }

    fn context<'a>(&'a self, loaded: &'a Loaded, time_millis: i64) -> Context<'a> {
        Context { account: &self.account, catalog: &loaded.catalog, time_millis }
    }

    fn update(&self, cause: UpdateCause, view: View, bookmark: Bookmark, time_millis: i64, loaded: &Loaded) -> Update {
        let account = Some(self.account.clone());
        let catalog = Arc::clone(&loaded.catalog);
        Update { account, sequence: bookmark.position.sequence, cause, view, time_millis, catalog, cursor: None }
    }

    fn remember(&mut self, loaded: &Loaded, account: &Account) {
        let mut rows = Rows::default();
        if self.topics.include(Topic::Limits) {
            let seen = account.rows.usages.iter().filter(|(key, _)| self.sees(&key.holder));
            rows.usages = seen.map(|(key, usage)| (key.clone(), *usage)).collect();
        }
        self.known = Some(Known { catalog: Arc::clone(&loaded.catalog), rows });
    }

    fn snapshot(&mut self, loaded: &Loaded, account: &Account, send: Sink) {
        let now_millis = loaded.state.now_millis;
        let mut view = View::default();
        view.add_all(self.topics.kinds(), &account.rows, &self.viewers, &self.context(loaded, now_millis));
        let bookmark =
            Bookmark { position: account.head, catalog: loaded.state.catalog, shown: ShownTimes::at(now_millis) };
        self.bookmark = Some(bookmark);
        self.remember(loaded, account);
        send(self.update(UpdateCause::Snapshot, view, bookmark, now_millis, loaded), bookmark);
    }

    /// Whether the bookmark's entry is still this account's past, and deltas can express any new catalog.
    fn can_continue(&self, bookmark: Bookmark, loaded: &Loaded, account: &Account) -> bool {
        let Bookmark { position, catalog, .. } = bookmark;
        let stored = account.entries.get(&position.sequence).map_or(account.pruned, |entry| entry.position);
        let next_is_kept =
            position == account.head || account.entries.contains_key(&position.sequence.saturating_add(1));
        stored == position && next_is_kept && (catalog == loaded.state.catalog || self.deltas_suffice(&loaded.catalog))
    }

    /// Whether a watcher can be brought to the catalog `new` without a snapshot.
    fn deltas_suffice(&self, new: &Catalog) -> bool {
        let Some(Known { catalog: old, .. }) = &self.known else { return false };
        if self.topics.include(Topic::Limits) && old.limits.keys().any(|tag| !new.limits.contains_key(tag)) {
            return false;
        }
        !self.topics.include(Topic::Inventory) || old.shows_inventory_like(new)
    }

    fn catch_up(&mut self, mut bookmark: Bookmark, loaded: &Loaded, account: &Account, send: Sink) {
        if self.known.is_none() {
            self.remember(loaded, account);
        }
        while let Some(entry) = account.entries.get(&(bookmark.position.sequence + 1)) {
            bookmark.position = entry.position;
            bookmark.shown = bookmark.shown.and(ShownTimes::at(entry.time_millis));
            self.send_transaction(entry, bookmark, loaded, send);
        }
        if bookmark.position == account.head {
            bookmark = self.send_outdated_limits(bookmark, loaded, send);
        }
        self.bookmark = Some(bookmark);
    }

    /// Sends the part of an entry that the watcher sees, if there is one.
    fn send_transaction(&mut self, entry: &Entry, bookmark: Bookmark, loaded: &Loaded, send: Sink) {
        let mut changes = Vec::new();
        let mut operations = Vec::new();
        for step in &entry.steps {
            let before = changes.len();
            changes.extend(step.changes.iter().filter(|change| self.follows(change)));
            if changes.len() > before && !operations.contains(&step.operation) {
                operations.push(step.operation.clone());
            }
        }
        if let Some(known) = &mut self.known {
            for change in &changes {
                Kind::Usages.rules().apply(change, &mut known.rows);
            }
        }
        let mut view = View::default();
        view.add_changes(&changes, &self.context(loaded, entry.time_millis));
        if view.shows_in_frames() {
            let cause = UpdateCause::Transaction { request_id: entry.request_id.clone(), operations };
            send(self.update(cause, view, bookmark, entry.time_millis, loaded), bookmark);
        }
    }

    /// Sends the limits that time or a new catalog has changed since `old`. Returns the bookmark after that.
    fn send_outdated_limits(&mut self, old: Bookmark, loaded: &Loaded, send: Sink) -> Bookmark {
        let now_millis = loaded.state.now_millis;
        let mut usages = self.changed_by_time(old.shown, loaded);
        let mut cause = UpdateCause::Clock;
        if old.catalog != loaded.state.catalog {
            usages = self.changed_by_catalog_or_among(&usages, loaded);
            cause = UpdateCause::Catalog;
        }
        if let Some(known) = &mut self.known {
            known.catalog = Arc::clone(&loaded.catalog);
        }
        let bookmark = Bookmark { catalog: loaded.state.catalog, shown: ShownTimes::at(now_millis), ..old };
        if !usages.is_empty() {
            send(self.update(cause, View { usages, ..View::default() }, bookmark, now_millis, loaded), bookmark);
        }
        bookmark
    }

    /// Under the bookmark's catalog.
    fn used_limits(&self) -> impl Iterator<Item = UsedLimit<'_>> {
        self.known.iter().flat_map(|known| {
            known.rows.usages.iter().filter_map(|(key, usage)| {
                Some(UsedLimit { holder: &key.holder, usage, limit: known.catalog.limits.get(&key.tag)? })
            })
        })
    }

    /// The limits that reset, or whose override ended, between the times shown and now. The clock may have gone back.
    fn changed_by_time(&self, shown: ShownTimes, loaded: &Loaded) -> Vec<Standing> {
        let context = self.context(loaded, loaded.state.now_millis);
        let span = shown.and(ShownTimes::at(context.time_millis));
        let was_crossed = |point| span.earliest_millis < point && point <= span.latest_millis;
        let mut changed = Vec::new();
        for UsedLimit { holder, usage, limit } in self.used_limits() {
            if usage.turning_points(limit).any(was_crossed) {
                changed.push(usage.standing(&context.owner(holder), limit, context.time_millis));
            }
        }
        changed
    }

    /// The limits that the live catalog declares differently from the bookmark's, and those of `others` that still hold.
    fn changed_by_catalog_or_among(&self, others: &[Standing], loaded: &Loaded) -> Vec<Standing> {
        let Some(known) = self.known.as_ref().filter(|_| self.topics.include(Topic::Limits)) else { return Vec::new() };
        let mut all = View::default();
        all.add_all([Kind::Usages], &known.rows, &self.viewers, &self.context(loaded, loaded.state.now_millis));
        all.usages.retain(|standing| {
            let tag = standing.tag.key();
            known.catalog.limits.get(&tag) != loaded.catalog.limits.get(&tag) || others.contains(standing)
        });
        all.usages
    }
}
