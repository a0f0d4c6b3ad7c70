//! Follows one account for one watch: turns what was loaded into updates.

use std::ops::Range;
use std::sync::Arc;

use super::cursor::{Bookmark, ShownTimes};
use super::hub::WatchProgress;
use super::shown_limits::ShownLimits;
use super::update::{Content, SeenOperation, Topics, Update, UpdateCause};
use crate::engine::reads::Loaded;
use crate::rules::catalog::CatalogId;
use crate::rules::catalog_change::CatalogChange;
use crate::rules::journal::{Change, Entry};
use crate::rules::kinds::items::KnownItem;
use crate::rules::kinds::{Kind, Part, Topic};
use crate::rules::mail::LetterKind;
use crate::rules::mail::broadcasts::{self, BroadcastsStamp};
use crate::rules::snapshot::Snapshot;
use crate::rules::state::{Account, Need};
use crate::rules::view::{Context, View};
use crate::rules::{AccountId, Holder, Viewer};

/// For up to this many edited definitions, only their items are loaded to see whether the watcher has any.
const MAX_DEFINITIONS_LOOKED_UP: usize = 16;
/// A delta is made whole, so several characters get a snapshot rather than more limits than this.
const MAX_LIMITS_IN_A_DELTA: usize = 10_000;

/// Takes each update, with the bookmark that follows it.
type Sink<'a> = &'a mut dyn FnMut(Update, Bookmark);

pub(super) struct Follower {
    pub account: AccountId,
    /// Sorted.
    viewers: Vec<Viewer>,
    topics: Topics,
    /// `None` until there has been a snapshot.
    pub bookmark: Option<Bookmark>,
    limits: ShownLimits,
    /// What the next look must load as well: items that a new catalog may concern, or the broadcasts.
    more_to_load: Vec<Part>,
}

/// Whether deltas can bring a watcher up to date.
enum Outlook {
    Deltas,
    Snapshot,
    /// That depends on these parts.
    Unknown(Vec<Part>),
}

impl Follower {
    pub fn new(account: AccountId, viewers: Vec<Viewer>, topics: Topics) -> Self {
        Self { account, viewers, topics, bookmark: None, limits: ShownLimits::default(), more_to_load: Vec::new() }
    }

    /// What to load for the next [`advance`](Self::advance).
    pub fn needs(&self) -> Vec<Need> {
        let mut parts = self.more_to_load.clone();
        let mut kinds = Vec::new();
        if let Some(bookmark) = self.bookmark {
            parts.push(Part::EntriesFrom(bookmark.position.sequence));
            if !self.limits.are_known() && self.topics.include(Topic::Limits) {
                kinds.push(Kind::Usages);
            }
        } else {
            parts.push(Part::Head);
            kinds.extend(self.topics.kinds());
            if self.topics.include(Topic::Inventory) {
                parts.push(Part::Broadcasts);
            }
        }
        parts.extend(kinds.into_iter().map(|kind| self.all_of(kind)));
        parts.into_iter().map(|part| Need::new(&self.account, part)).collect()
    }

    fn all_of(&self, kind: Kind) -> Part {
        match &self.viewers[..] {
            [only] => Part::All(kind, only.clone()),
            _ => Part::All(kind, Viewer::WholeAccount),
        }
    }

    /// The catalog under which the watcher holds its state, if another is live now and deltas might bridge that.
    pub fn outdated_catalog(&self, loaded: &Loaded) -> Option<CatalogId> {
        Some(self.bookmark?.catalog).filter(|old| *old != loaded.state.catalog && self.limits.are_known())
    }

    /// Sends what `loaded` has to tell. Returns how far that got, or `None` if it needs another look at once.
    /// `change` leads from the [outdated catalog](Self::outdated_catalog) to the live one.
    pub fn advance(&mut self, loaded: &Loaded, change: Option<&CatalogChange>, send: Sink) -> Option<WatchProgress> {
        let account = loaded.state.accounts.get(&self.account)?;
        self.more_to_load = Vec::new();
        match self.bookmark.map(|bookmark| (bookmark, self.outlook(bookmark, loaded, account, change))) {
            None => self.snapshot(loaded, account, send),
            Some((bookmark, Outlook::Deltas)) => self.catch_up(bookmark, loaded, account, change, send),
            Some((_, Outlook::Snapshot)) => self.bookmark = None,
            Some((_, Outlook::Unknown(parts))) => {
                self.more_to_load = parts;
                return None;
            }
        }
        let Bookmark { position, catalog, .. } = self.bookmark.filter(|it| it.position == account.head)?;
        let broadcasts = if self.topics.include(Topic::Inventory) {
            Some(self.update_broadcasts(loaded, account, send)?)
        } else {
            None
        };
        if self.topics.include(Topic::Limits) {
            self.limits.move_openings_to(loaded);
        }
        let Range { start: from_millis, end: until_millis } = self.limits.steady_millis(loaded);
        Some(WatchProgress { position, catalog, broadcasts, from_millis, until_millis })
    }

    /// Sends all of the account's broadcasts, if the watcher's may be out of date. `None` if they must be loaded first.
    fn update_broadcasts(&mut self, loaded: &Loaded, account: &Account, send: Sink) -> Option<BroadcastsStamp> {
        let (old, stamp) = (self.bookmark?, loaded.state.broadcasts_stamp);
        if old.broadcasts == stamp {
            return Some(stamp);
        }
        if !broadcasts::parts().iter().all(|part| account.has(part)) {
            self.more_to_load = broadcasts::parts().into();
            return None;
        }
        let context = self.context(loaded, loaded.state.now_millis);
        let mail = broadcasts::waiting_for(account, &loaded.state).into_iter().map(|letter| context.held(letter));
        let content = Content::Ready(View { mail: mail.collect(), ..View::default() }.into());
        let bookmark = Bookmark { broadcasts: stamp, ..old };
        send(self.update(UpdateCause::Broadcasts, content, bookmark, context.time_millis, loaded), bookmark);
        self.bookmark = Some(bookmark);
        Some(stamp)
    }

    fn sees(&self, holder: &Holder) -> bool {
        Viewer::any_sees(&self.viewers, holder)
    }

    fn follows(&self, change: &Change) -> bool {
        self.sees(&change.holder) && change.effect.kind().is_some_and(|kind| self.topics.include(kind.rules().topic()))
    }

    fn context<'a>(&'a self, loaded: &'a Loaded, time_millis: i64) -> Context<'a> {
        Context { account: &self.account, catalog: &loaded.catalog, time_millis }
    }

    fn update(
        &self,
        cause: UpdateCause,
        content: Content,
        bookmark: Bookmark,
        time_millis: i64,
        loaded: &Loaded,
    ) -> Update {
        let account = Some(self.account.clone());
        let catalog = Arc::clone(&loaded.catalog);
        Update { account, sequence: bookmark.position.sequence, cause, content, time_millis, catalog, cursor: None }
    }

    fn remember(&mut self, account: &Account) {
        self.limits.remember(account, viewers_of_limits(&self.viewers, self.topics));
    }

    fn snapshot(&mut self, loaded: &Loaded, account: &Account, send: Sink) {
        let now_millis = loaded.state.now_millis;
        let follows_mail = self.topics.include(Topic::Inventory);
        let waiting = if follows_mail { broadcasts::waiting_for(account, &loaded.state) } else { Vec::new() };
        let snapshot =
            Content::Snapshot(Snapshot::new(self.topics.kinds(), &account.rows, waiting, &self.viewers).into());
        let bookmark = Bookmark {
            position: account.head,
            catalog: loaded.state.catalog,
            broadcasts: loaded.state.broadcasts_stamp,
            shown: ShownTimes::at(now_millis),
        };
        self.bookmark = Some(bookmark);
        self.remember(account);
        send(self.update(UpdateCause::Snapshot, snapshot, bookmark, now_millis, loaded), bookmark);
    }

    fn outlook(
        &self,
        bookmark: Bookmark,
        loaded: &Loaded,
        account: &Account,
        change: Option<&CatalogChange>,
    ) -> Outlook {
        let Bookmark { position, catalog, .. } = bookmark;
        let stored = account.entries.get(&position.sequence).map_or(account.pruned, |entry| entry.position);
        let next_is_kept =
            position == account.head || account.entries.contains_key(&position.sequence.saturating_add(1));
        match change {
            _ if stored != position || !next_is_kept => Outlook::Snapshot,
            _ if catalog == loaded.state.catalog => Outlook::Deltas,
            Some(change) => self.outlook_after(change, account),
            None => Outlook::Snapshot,
        }
    }

    fn outlook_after(&self, change: &CatalogChange, account: &Account) -> Outlook {
        let is_too_large = self.viewers.len() > 1 && self.viewers.len() * change.limits.len() > MAX_LIMITS_IN_A_DELTA;
        if self.topics.include(Topic::Limits) && (change.removes_limits || is_too_large) {
            return Outlook::Snapshot;
        }
        if !self.topics.include(Topic::Inventory) {
            return Outlook::Deltas;
        }
        if change.changes_every_inventory {
            return Outlook::Snapshot;
        }
        let may_be_anywhere = change.edits_gems || !change.edited_pieces.is_empty();
        let mut parts: Vec<_> = if !may_be_anywhere && change.edited_definitions.len() <= MAX_DEFINITIONS_LOOKED_UP {
            change.edited_definitions.iter().cloned().map(Part::Stacks).collect()
        } else {
            vec![self.all_of(Kind::Items)]
        };
        if !parts.is_empty() {
            parts.push(self.all_of(Kind::Mail));
        }
        if !parts.iter().all(|part| account.has(part)) {
            return Outlook::Unknown(parts);
        }
        let items = account.rows.items.values().filter_map(KnownItem::present);
        let mut held = items.filter(|item| self.sees(&item.owner.holder) && !item.is_sold());
        let letters = account.rows.letters_seen_by(&Viewer::WholeAccount).filter(|letter| self.sees(&letter.holder));
        let mut attached = letters.flat_map(|letter| &letter.items);
        if held.any(|it| change.affects(&it.definition, &it.pieces))
            || attached.any(|it| change.affects(&it.definition, &it.pieces))
        {
            return Outlook::Snapshot;
        }
        Outlook::Deltas
    }

    fn catch_up(
        &mut self,
        mut bookmark: Bookmark,
        loaded: &Loaded,
        account: &Account,
        change: Option<&CatalogChange>,
        send: Sink,
    ) {
        if !self.limits.are_known() {
            self.remember(account);
        }
        while let Some(entry) = account.entries.get(&(bookmark.position.sequence + 1)) {
            bookmark.position = entry.position;
            bookmark.shown = bookmark.shown.and(ShownTimes::at(entry.time_millis));
            if may_change_broadcasts(entry) && bookmark.broadcasts != BroadcastsStamp::NONE {
                bookmark.broadcasts = BroadcastsStamp::OUTDATED;
            }
            self.send_transaction(entry, bookmark, loaded, send);
        }
        if bookmark.position == account.head {
            bookmark = self.send_outdated_limits(bookmark, loaded, change, send);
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
            let only_hidden = changes[before..].iter().all(|change| change.item().is_some_and(|it| it.only_hidden));
            let seen = SeenOperation { name: step.operation.clone(), only_hidden };
            if changes.len() > before && !operations.contains(&seen) {
                operations.push(seen);
            }
        }
        self.limits.follow(&changes);
        let mut view = View::default();
        view.add_changes(&changes, &self.context(loaded, entry.time_millis));
        if view.shows_in_frames() {
            let cause = UpdateCause::Transaction { request_id: entry.request_id.clone(), operations };
            send(self.update(cause, Content::Ready(view.into()), bookmark, entry.time_millis, loaded), bookmark);
        }
    }

    /// Sends the limits that time or a new catalog has changed since `old`. Returns the bookmark after that.
    fn send_outdated_limits(
        &self,
        old: Bookmark,
        loaded: &Loaded,
        change: Option<&CatalogChange>,
        send: Sink,
    ) -> Bookmark {
        let context = self.context(loaded, loaded.state.now_millis);
        let span = old.shown.and(ShownTimes::at(context.time_millis));
        let viewers = viewers_of_limits(&self.viewers, self.topics);
        let view = View { usages: self.limits.outdated(viewers, span, change, loaded, &context), ..View::default() };
        let bookmark = Bookmark { catalog: loaded.state.catalog, shown: ShownTimes::at(context.time_millis), ..old };
        let has_new_definitions =
            self.topics.include(Topic::Inventory) && change.is_some_and(|it| it.changes_definitions);
        if view.shows_in_frames() || has_new_definitions {
            let cause = if change.is_some() { UpdateCause::Catalog } else { UpdateCause::Clock };
            send(self.update(cause, Content::Ready(view.into()), bookmark, context.time_millis, loaded), bookmark);
        }
        bookmark
    }
}

/// Empty if the watch does not follow limits.
fn viewers_of_limits(viewers: &[Viewer], topics: Topics) -> &[Viewer] {
    if topics.include(Topic::Limits) { viewers } else { &[] }
}

/// Beyond what its own frame says. An account's first entry may make it one that existed by a broadcast's time.
fn may_change_broadcasts(entry: &Entry) -> bool {
    let mut marks = entry.changes().filter_map(Change::mail).filter(|it| it.letter.kind == LetterKind::ReadMark);
    entry.position.sequence == 1 || marks.any(|mark| !mark.removed)
}
