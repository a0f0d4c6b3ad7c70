//! Watches: a snapshot, and then each committed transaction in order. One follower of the journal,
//! with a filter, serves every kind.

mod cursor;
mod follower;
mod hub;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

pub(super) use hub::Hub;

use super::{Engine, Error, Result};
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::view::View;
use crate::rules::{AccountId, CharacterId, Name, Player, RequestId};
use crate::store;
use follower::{Follower, Mark};
use hub::Alarm;

/// How many accounts one look covers, which bounds what a watch holds in memory.
const ACCOUNTS_PER_LOOK: usize = 16;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug)]
pub struct Topics {
    pub limits: bool,
    pub inventory: bool,
}

#[derive(Debug, PartialEq)]
pub enum Cause {
    Snapshot,
    Transaction { request_id: RequestId, operations: Vec<Name> },
    Catalog,
    Clock,
    Heartbeat,
}

pub struct Update {
    /// Empty on a heartbeat.
    pub account: AccountId,
    pub sequence: i64,
    pub cause: Cause,
    pub view: View,
    pub time_millis: i64,
    pub catalog: Arc<Catalog>,
    pub cursor: String,
}

pub struct Watch {
    engine: Arc<Engine>,
    /// In order of account.
    followers: Vec<Follower>,
    subject: [u8; 8],
    alarm: Arc<Alarm>,
    /// The last account looked at, so that a busy one cannot starve the rest.
    turn: AccountId,
    catalog: CatalogId,
    ready: VecDeque<Update>,
}

impl Watch {
    /// Subscribes and has a first look, so that nothing committed after this returns is missed.
    pub async fn open(engine: Arc<Engine>, players: Vec<Player>, topics: Topics, cursor: &str) -> Result<Self> {
        let mut viewers = BTreeMap::<AccountId, BTreeSet<CharacterId>>::new();
        let mut subject = blake3::Hasher::new();
        subject.update(&[topics.limits.into(), topics.inventory.into()]);
        for Player { account, character } in BTreeSet::from_iter(players) {
            subject.update(format!("{account}\n{character}\n").as_bytes());
            viewers.entry(account).or_default().insert(character);
        }
        let mut watch = Self {
            followers: viewers
                .into_iter()
                .map(|(account, viewers)| Follower::new(account, Vec::from_iter(viewers), topics))
                .collect(),
            subject: [0; 8],
            alarm: Arc::default(),
            turn: AccountId::default(),
            catalog: CatalogId::default(),
            ready: VecDeque::new(),
            engine,
        };
        subject.finalize_xof().fill(&mut watch.subject);
        for (follower, mark) in watch.followers.iter_mut().zip(cursor::decode(&watch.subject, cursor)) {
            follower.mark = mark;
        }
        watch.followers.iter().for_each(|follower| watch.engine.shared.hub.subscribe(&follower.account, &watch.alarm));
        metrics::gauge!("tallykeep_streams").increment(1);
        watch.look().await?;
        Ok(watch)
    }

    /// The next update. While the database is away the watch waits for it, without heartbeats.
    pub async fn next(&mut self) -> Result<Update> {
        let heartbeat_at = Instant::now() + self.engine.shared.options.heartbeat;
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Ok(update);
            }
            self.ready = VecDeque::new();
            match Box::pin(self.look()).await {
                Ok(true) if self.ready.is_empty() && Instant::now() >= heartbeat_at => return Ok(self.heartbeat()),
                Ok(true) => {}
                Ok(false) if timeout_at(heartbeat_at, self.alarm.rung.notified()).await.is_ok() => {}
                Ok(false) if *self.engine.healthy.borrow() => return Ok(self.heartbeat()),
                Ok(false) | Err(Error::Overloaded | Error::Store(store::Error::Away(_))) => sleep(RETRY_PAUSE).await,
                Err(error) => return Err(error),
            }
        }
    }

    fn marks(&self) -> Vec<Option<Mark>> {
        self.followers.iter().map(|follower| follower.mark).collect()
    }

    fn heartbeat(&self) -> Update {
        let marks = self.marks();
        Update {
            account: AccountId::default(),
            sequence: if let [Some(mark)] = marks[..] { mark.position.sequence } else { 0 },
            cause: Cause::Heartbeat,
            view: View::default(),
            time_millis: self.engine.shared.hub.now_millis(),
            catalog: self.engine.shared.catalogs.latest(),
            cursor: cursor::encode(&self.subject, &marks, self.catalog),
        }
    }

    /// Reads what is new for some of the accounts whose alarm rang, and says whether there were any.
    async fn look(&mut self) -> Result<bool> {
        let accounts = self.alarm.take(&self.turn, ACCOUNTS_PER_LOOK);
        let Some(last) = accounts.last() else { return Ok(false) };
        self.turn = last.clone();
        let find = |account| self.followers.binary_search_by(|follower| follower.account.cmp(account)).ok();
        let indexes: Vec<_> = accounts.iter().filter_map(find).collect();
        let needs = indexes.iter().flat_map(|index| self.followers[*index].needs()).collect();
        let loaded = self
            .engine
            .watches
            .load(needs)
            .await
            .inspect_err(|_| accounts.iter().for_each(|it| self.alarm.ring(it)))?;
        self.catalog = loaded.state.catalog;

        // A cursor grows with the number of accounts, so a large watch gets one for each look.
        let mut marks = (self.followers.len() <= ACCOUNTS_PER_LOOK).then(|| self.marks());
        for index in indexes {
            let follower = &mut self.followers[index];
            let progress = follower.advance(&loaded, &mut |mut update, mark| {
                if let Some(marks) = &mut marks {
                    marks[index] = Some(mark);
                    update.cursor = cursor::encode(&self.subject, marks, self.catalog);
                }
                self.ready.push_back(update);
            });
            match progress {
                Some(progress) => self.engine.shared.hub.report(&follower.account, &self.alarm, progress),
                None => self.alarm.ring(&follower.account),
            }
        }
        if marks.is_none() && !self.ready.is_empty() {
            let cursor = cursor::encode(&self.subject, &self.marks(), self.catalog);
            self.ready.back_mut().into_iter().for_each(|last| last.cursor.clone_from(&cursor));
        }
        Ok(true)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.followers.iter().for_each(|follower| self.engine.shared.hub.unsubscribe(&follower.account, &self.alarm));
        metrics::gauge!("tallykeep_streams").decrement(1);
    }
}
