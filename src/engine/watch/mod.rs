//! Watches: a snapshot, and then each committed transaction in order. One follower of the journal,
//! with a filter, serves every kind.

mod comparisons;
mod cursor;
mod follower;
mod hub;
mod openings;
mod shown_limits;
mod update;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout_at};

pub(super) use comparisons::Comparisons;
pub(super) use hub::Hub;
pub use update::{Topics, Update, UpdateCause};

use super::reads::Loaded;
use super::{Engine, Error, Result, aside};
use crate::rules::catalog::CatalogId;
use crate::rules::catalog_change::CatalogChange;
use crate::rules::kinds::Topic;
use crate::rules::{AccountId, Player, Viewer};
use crate::store;
use cursor::Bookmark;
use follower::Follower;
use hub::Alarm;
use update::Content;

/// How many accounts one look covers, which bounds what a watch holds in memory.
const ACCOUNTS_PER_LOOK: usize = 16;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// A digest of whom and what a watch is about, which ties a cursor to it.
type Subject = [u8; 8];

/// Cursors hold this, so it never changes.
fn subject(players: &BTreeSet<Player>, topics: Topics) -> Subject {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&[topics.include(Topic::Limits).into(), topics.include(Topic::Inventory).into()]);
    for player in players {
        hasher.update(format!("{}\n{}\n", player.account, player.as_owner().holder.character_id()).as_bytes());
    }
    let mut subject = Subject::default();
    hasher.finalize_xof().fill(&mut subject);
    subject
}

/// How the live catalog differs from each older one.
type CatalogChanges = HashMap<CatalogId, Arc<CatalogChange>>;

/// What a look at the accounts found.
enum Look {
    NotNeeded,
    /// Some accounts were read. That need not have led to an update.
    Taken,
}

pub struct Watch {
    engine: Arc<Engine>,
    /// In order of account.
    followers: Vec<Follower>,
    subject: Subject,
    alarm: Arc<Alarm>,
    /// The last account looked at, so that a busy one cannot starve the rest.
    turn: Option<AccountId>,
    catalog: CatalogId,
    ready: VecDeque<Update>,
    /// Of what it has loaded since [`take_weight`](Self::take_weight).
    weight: usize,
    is_heartbeat_hastened: bool,
    /// The database's time at the last look.
    looked_millis: i64,
}

impl Watch {
    /// Subscribes and has a first look, so that nothing committed after this returns is missed.
    pub async fn open(engine: Arc<Engine>, players: Vec<Player>, topics: Topics, cursor: &str) -> Result<Self> {
        let players = BTreeSet::from_iter(players);
        let subject = subject(&players, topics);
        let mut viewers = BTreeMap::<AccountId, Vec<Viewer>>::new();
        for player in players {
            viewers.entry(player.account.clone()).or_default().push(player.viewer());
        }
        let alarm = Arc::<Alarm>::default();
        let mut bookmarks = cursor::decode(&subject, cursor).into_iter();
        let mut followers = Vec::with_capacity(viewers.len());
        for (account, mut viewers) in viewers {
            engine.shared.hub.subscribe(&account, &alarm);
            viewers.shrink_to_fit();
            let mut follower = Follower::new(account, viewers, topics);
            follower.bookmark = bookmarks.next().flatten();
            followers.push(follower);
        }
        let (catalog, ready) = (CatalogId::EMPTY, VecDeque::new());
        let mut watch = Self {
            engine,
            followers,
            subject,
            alarm,
            turn: None,
            catalog,
            ready,
            weight: 0,
            is_heartbeat_hastened: false,
            looked_millis: 0,
        };
        metrics::gauge!("tallykeep_streams").increment(1);
        watch.look().await?;
        Ok(watch)
    }

    /// The next heartbeat will come as soon as there is nothing else to send.
    pub fn hasten_next_heartbeat(&mut self) {
        self.is_heartbeat_hastened = true;
    }

    /// The next update. While the database is away the watch waits for it, without heartbeats.
    pub async fn next(&mut self) -> Result<Update> {
        let pause = if self.is_heartbeat_hastened { Duration::ZERO } else { self.engine.shared.options.heartbeat };
        let heartbeat_at = Instant::now() + pause;
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Ok(update);
            }
            // An idle watch keeps neither the queue's memory nor, being boxed, that of a look.
            self.ready = VecDeque::new();
            match Box::pin(self.look()).await {
                Ok(Look::Taken) => {
                    if self.ready.is_empty() && Instant::now() >= heartbeat_at {
                        return Ok(self.heartbeat());
                    }
                }
                Ok(Look::NotNeeded) => {
                    if timeout_at(heartbeat_at, self.alarm.rung.notified()).await.is_ok() {
                        continue;
                    }
                    if self.engine.health.borrow().answers {
                        return Ok(self.heartbeat());
                    }
                    sleep(RETRY_PAUSE).await;
                }
                // The other shards' news goes on, and so do heartbeats, except one that would say that all has been sent.
                Err(Error::Store(store::Error::WorkerAway { .. })) => {
                    if !self.ready.is_empty() {
                        continue;
                    }
                    if !self.is_heartbeat_hastened && Instant::now() >= heartbeat_at {
                        return Ok(self.heartbeat());
                    }
                    sleep(RETRY_PAUSE).await;
                }
                Err(Error::Overloaded | Error::Store(store::Error::Away(_))) => sleep(RETRY_PAUSE).await,
                Err(error) => return Err(error),
            }
        }
    }

    /// The weight of what it has loaded since this was last called.
    pub fn take_weight(&mut self) -> usize {
        std::mem::take(&mut self.weight)
    }

    fn bookmarks(&self) -> Vec<Option<Bookmark>> {
        self.followers.iter().map(|follower| follower.bookmark).collect()
    }

    fn heartbeat(&mut self) -> Update {
        // One that was hastened comes right after a look, and may come before a new replica's first check of the time.
        let time_millis =
            if self.is_heartbeat_hastened { self.looked_millis } else { self.engine.shared.hub.now_millis() };
        self.is_heartbeat_hastened = false;
        let bookmarks = self.bookmarks();
        Update {
            account: None,
            sequence: if let [Some(only)] = bookmarks[..] { only.position.sequence } else { 0 },
            cause: UpdateCause::Heartbeat,
            content: Content::Taken,
            time_millis,
            catalog: self.engine.shared.catalogs.latest(),
            cursor: Some(cursor::encode(&self.subject, &bookmarks, self.catalog)),
        }
    }

    /// Reads what is new for some of the accounts whose alarm rang.
    async fn look(&mut self) -> Result<Look> {
        let accounts = self.alarm.take(self.turn.as_ref(), ACCOUNTS_PER_LOOK);
        if accounts.is_empty() {
            return Ok(Look::NotNeeded);
        }
        self.turn = accounts.last().cloned();
        // Each shard is read by itself, so that one that is away keeps no other's news back.
        let groups = Vec::from_iter(self.engine.shared.layout().group(accounts, |account| account).into_values());
        let loads = groups.iter().map(|accounts| {
            let needs = self.indexes_of(accounts).into_iter().flat_map(|index| self.followers[index].needs());
            self.engine.watches.load(needs.collect())
        });
        let mut outcome = Ok(Look::Taken);
        for (loaded, accounts) in join_all(loads).await.into_iter().zip(&groups) {
            match loaded {
                Ok(loaded) => self.take_in(accounts, &loaded).await,
                Err(error) => {
                    accounts.iter().for_each(|account| self.alarm.ring(account));
                    outcome = Err(error);
                }
            }
        }
        outcome
    }

    fn indexes_of(&self, accounts: &[AccountId]) -> Vec<usize> {
        let find = |account| self.followers.binary_search_by(|follower| follower.account.cmp(account)).ok();
        accounts.iter().filter_map(find).collect()
    }

    async fn take_in(&mut self, accounts: &[AccountId], loaded: &Loaded) {
        let indexes = self.indexes_of(accounts);
        let mut changes = CatalogChanges::new();
        for old in Vec::from_iter(indexes.iter().filter_map(|index| self.followers[*index].outdated_catalog(loaded))) {
            // After a restore from backup the old catalog may be gone. Without a change there is a snapshot.
            if let Ok(change) = self.engine.catalog_change(old, loaded).await {
                changes.insert(old, change);
            }
        }
        let weight = self.engine.shared.large_accounts.weigh(accounts, &loaded.state);
        self.weight += weight;
        aside::compute(weight, || self.queue_updates(&indexes, loaded, &changes)).await;
    }

    /// Advances the followers at `indexes`.
    fn queue_updates(&mut self, indexes: &[usize], loaded: &Loaded, changes: &CatalogChanges) {
        self.catalog = loaded.state.catalog;
        self.looked_millis = loaded.state.now_millis;
        // A cursor grows with the number of accounts, so a large watch gets only one for each look.
        let cursor_on_each = self.followers.len() <= ACCOUNTS_PER_LOOK;
        let mut bookmarks = if cursor_on_each { self.bookmarks() } else { Vec::new() };
        for &index in indexes {
            let follower = &mut self.followers[index];
            let change = follower.outdated_catalog(loaded).and_then(|old| changes.get(&old));
            let progress = follower.advance(loaded, change.map(Arc::as_ref), &mut |mut update, bookmark| {
                if cursor_on_each {
                    bookmarks[index] = Some(bookmark);
                    update.cursor = Some(cursor::encode(&self.subject, &bookmarks, self.catalog));
                }
                self.ready.push_back(update);
            });
            match progress {
                Some(progress) => self.engine.shared.hub.report(&follower.account, &self.alarm, progress),
                None => self.alarm.ring(&follower.account),
            }
        }
        if !cursor_on_each && let Some(mut last) = self.ready.pop_back() {
            last.cursor = Some(cursor::encode(&self.subject, &self.bookmarks(), self.catalog));
            self.ready.push_back(last);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.followers.iter().for_each(|follower| self.engine.shared.hub.unsubscribe(&follower.account, &self.alarm));
        metrics::gauge!("tallykeep_streams").decrement(1);
    }
}
