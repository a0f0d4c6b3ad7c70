//! Knows who watches which account, and wakes them. It carries no data: a woken watch reads the
//! journal, so a slow one holds no growing buffer.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::rules::AccountId;
use crate::rules::catalog::CatalogId;
use crate::rules::journal::Position;
use crate::rules::mail::broadcasts::BroadcastsStamp;
use crate::rules::state::State;

/// More hints than this, held up by an absent database, are left to other replicas' checks.
const MAX_UNANNOUNCED: usize = 100_000;

fn keys_after(account: Option<&AccountId>) -> impl RangeBounds<AccountId> {
    (account.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded)
}

/// Tells one watch which of its accounts need a look.
#[derive(Default)]
pub(super) struct Alarm {
    pub rung: Notify,
    accounts: Mutex<BTreeSet<AccountId>>,
}

impl Alarm {
    pub fn ring(&self, account: &AccountId) {
        self.accounts.lock().insert(account.clone());
        self.rung.notify_one();
    }

    /// Up to `limit` accounts that need a look, taking turns: those after `after` come first.
    pub fn take(&self, after: Option<&AccountId>, limit: usize) -> Vec<AccountId> {
        let mut accounts = self.accounts.lock();
        let had_their_turn = accounts.iter().take_while(|account| Some(*account) <= after);
        let in_turn = accounts.range(keys_after(after)).chain(had_their_turn);
        let taken: Vec<_> = in_turn.take(limit).cloned().collect();
        for account in &taken {
            accounts.remove(account);
        }
        // An emptied set keeps its node, and most alarms are idle.
        if accounts.is_empty() {
            *accounts = BTreeSet::new();
        }
        taken
    }
}

/// How far a watch has got with an account.
#[derive(Clone, Copy, Default)]
pub(super) struct WatchProgress {
    pub position: Position,
    pub catalog: CatalogId,
    /// `None` for a watch that does not follow mail.
    pub broadcasts: Option<BroadcastsStamp>,
    /// What the watcher holds stays true within these times, unless something is written.
    pub from_millis: i64,
    pub until_millis: i64,
}

struct Subscription {
    alarm: Arc<Alarm>,
    /// `None` until the watch has had its first look.
    progress: Option<WatchProgress>,
}

#[derive(Default)]
pub(in crate::engine) struct Hub {
    watched: Mutex<BTreeMap<AccountId, Vec<Subscription>>>,
    unannounced: Mutex<Vec<AccountId>>,
    announce: Notify,
    now_millis: Mutex<i64>,
}

impl Hub {
    pub(super) fn subscribe(&self, account: &AccountId, alarm: &Arc<Alarm>) {
        let subscription = Subscription { alarm: Arc::clone(alarm), progress: None };
        self.watched.lock().entry(account.clone()).or_insert_with(|| Vec::with_capacity(1)).push(subscription);
        alarm.ring(account);
    }

    pub(super) fn unsubscribe(&self, account: &AccountId, alarm: &Arc<Alarm>) {
        let mut watched = self.watched.lock();
        if let Some(subscriptions) = watched.get_mut(account) {
            subscriptions.retain(|it| !Arc::ptr_eq(&it.alarm, alarm));
            if subscriptions.is_empty() {
                watched.remove(account);
            }
        }
    }

    pub(super) fn report(&self, account: &AccountId, alarm: &Arc<Alarm>, progress: WatchProgress) {
        let mut watched = self.watched.lock();
        let mut own = watched.get_mut(account).into_iter().flatten().filter(|it| Arc::ptr_eq(&it.alarm, alarm));
        if let Some(subscription) = own.next() {
            subscription.progress = Some(progress);
        }
    }

    pub fn wake<'a>(&self, accounts: impl IntoIterator<Item = &'a AccountId>) {
        let watched = self.watched.lock();
        for account in accounts {
            watched.get(account).into_iter().flatten().for_each(|it| it.alarm.ring(account));
        }
    }

    /// Wakes this replica's watchers, and queues hints for the others'.
    pub fn changed(&self, accounts: Vec<AccountId>) {
        self.wake(&accounts);
        let mut unannounced = self.unannounced.lock();
        if unannounced.len() < MAX_UNANNOUNCED {
            unannounced.extend(accounts);
        }
        if !unannounced.is_empty() {
            self.announce.notify_one();
        }
    }

    /// Waits for commits, and returns their accounts.
    pub async fn unannounced(&self) -> Vec<AccountId> {
        self.announce.notified().await;
        let mut accounts = std::mem::take(&mut *self.unannounced.lock());
        accounts.sort_unstable();
        accounts.dedup();
        accounts
    }

    pub fn watched_after(&self, after: Option<&AccountId>, limit: usize) -> Vec<AccountId> {
        self.watched.lock().range(keys_after(after)).take(limit).map(|(account, _)| account.clone()).collect()
    }

    /// Wakes whoever is behind `state`: its time, its catalog, its broadcasts, or the accounts that it holds.
    pub fn wake_those_behind(&self, state: &State) {
        *self.now_millis.lock() = state.now_millis;
        for (account, subscriptions) in self.watched.lock().iter() {
            let head = state.accounts.get(account).map(|account| account.head);
            let behind = |progress: WatchProgress| {
                progress.catalog != state.catalog
                    || progress.broadcasts.is_some_and(|stamp| stamp != state.broadcasts_stamp)
                    || !(progress.from_millis..progress.until_millis).contains(&state.now_millis)
                    || head.is_some_and(|head| head != progress.position)
            };
            subscriptions.iter().filter(|it| it.progress.is_some_and(behind)).for_each(|it| it.alarm.ring(account));
        }
    }

    /// The time when the database was last checked.
    pub(super) fn now_millis(&self) -> i64 {
        *self.now_millis.lock()
    }
}
