//! Whose the open connections are.
//!
//! A connection is a stranger's until a key or a token is shown on it. When there is no room for a
//! new one, the oldest stranger's is closed. So no crowd of idle connections keeps a caller out.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::auth::{Budget, Taken};

const MAX_STRANGERS: usize = 2048;
/// The health and reflection calls that a connection may always have, whatever other strangers do.
const OWN_OPEN_CALLS: usize = 4;
const MAX_UNSENT_BYTES: usize = 64 << 20;

pub struct Connections {
    room: Arc<Semaphore>,
    opened: AtomicU64,
    /// How to close each, oldest first.
    strangers: Mutex<BTreeMap<u64, CancellationToken>>,
}

impl Connections {
    pub fn new(capacity: usize) -> Arc<Self> {
        let room = Arc::new(Semaphore::new(capacity));
        Arc::new(Self { room, opened: AtomicU64::new(0), strangers: Mutex::default() })
    }

    fn strangers(&self) -> MutexGuard<'_, BTreeMap<u64, CancellationToken>> {
        self.strangers.lock()
    }

    /// Closes the oldest stranger's connection if one more would be too many, and says whether it did.
    pub fn make_room(&self) -> bool {
        let mut strangers = self.strangers();
        let is_full = self.room.available_permits() == 0 || strangers.len() >= MAX_STRANGERS;
        is_full && strangers.pop_first().inspect(|(_, closing)| closing.cancel()).is_some()
    }

    /// Counts a new connection, once one that is being closed has gone.
    pub async fn open(self: &Arc<Self>) -> Connection {
        let place = Arc::clone(&self.room).acquire_owned().await.ok();
        let (number, closing) = (self.opened.fetch_add(1, Relaxed), CancellationToken::new());
        self.strangers().insert(number, closing.clone());
        metrics::gauge!("tallykeep_connections").increment(1);
        let peer = Peer {
            all: Arc::clone(self),
            number,
            shares: OnceLock::new(),
            open_calls: Budget::new(OWN_OPEN_CALLS),
            unsent_bytes: Budget::new(MAX_UNSENT_BYTES),
        };
        Connection { peer: Arc::new(peer), closing, _place: place }
    }
}

/// Held for as long as the socket is open.
pub struct Connection {
    pub peer: Arc<Peer>,
    /// Cancelled when it must make room.
    pub closing: CancellationToken,
    _place: Option<OwnedSemaphorePermit>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.all.strangers().remove(&self.peer.number);
        metrics::gauge!("tallykeep_connections").decrement(1);
    }
}

/// What a request knows of its connection.
pub struct Peer {
    all: Arc<Connections>,
    number: u64,
    /// Its places in the budgets of its first known caller.
    shares: OnceLock<Vec<Taken>>,
    pub open_calls: Budget,
    /// Of replies to keys that the client has not taken yet.
    pub unsent_bytes: Budget,
}

impl Peer {
    pub fn is_stranger(&self) -> bool {
        self.shares.get().is_none()
    }

    /// Makes the connection safe from being closed, if each of its caller's budgets has a place for it.
    pub fn claim<'a>(&self, budgets: impl Iterator<Item = &'a Budget>) {
        if self.is_stranger()
            && let Some(places) = budgets.map(|budget| budget.take(1)).collect()
            && self.shares.set(places).is_ok()
        {
            self.all.strangers().remove(&self.number);
        }
    }
}
