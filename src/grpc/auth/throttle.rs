//! Caps on what one player's own clients may ask of a replica.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};
use tonic::{Code, Status};

use super::budget::{Budget, Taken};
use crate::engine::Error;
use crate::grpc::status::status;
use crate::rules::AccountId;

/// A player may spend this long's worth of requests at once.
const BURST: Duration = Duration::from_secs(2);
const MAX_DEBT: Duration = Duration::from_secs(60);
const MAX_CONNECTIONS: usize = 32;
const MAX_UNSENT_BYTES: usize = 8 << 20;
/// Of all players together. Past it only small replies are sent, so that a few who read nothing cannot stop the rest.
const ALL_UNSENT_BYTES: usize = 256 << 20;
const SMALL_REPLY_BYTES: usize = 64 << 10;
const READS_AT_ONCE: usize = 2;

/// Work that is charged beyond the request itself.
#[derive(Clone, Copy)]
pub enum Work {
    Received { bytes: usize },
    Read { weight: usize },
    Sent { bytes: usize },
}

impl Work {
    fn in_requests(self) -> f64 {
        match self {
            Self::Received { bytes } => bytes as f64 / 4096.0,
            Self::Read { weight } => weight as f64 / 1000.0,
            Self::Sent { bytes } => bytes as f64 / 65_536.0,
        }
    }
}

pub fn check_replies_are_read(unsent_bytes: &Budget) -> Result<(), Status> {
    if unsent_bytes.is_spent() {
        let message = format!("{} MiB of earlier replies have not been read yet", unsent_bytes.limit() >> 20);
        return Err(status(Code::ResourceExhausted, "REPLIES_UNREAD", message));
    }
    Ok(())
}

pub struct Throttle {
    requests_per_second: u32,
    max_streams: usize,
    all_reads: Arc<Semaphore>,
    all_unsent_bytes: Budget,
    accounts: Mutex<HashMap<AccountId, Arc<PlayerQuota>>>,
}

impl Throttle {
    /// `reads_at_once` is for all players together, so that they cannot fill the queues that keys use too.
    pub fn new(requests_per_second: u32, max_streams: usize, reads_at_once: usize) -> Self {
        let all_reads = Arc::new(Semaphore::new(reads_at_once));
        let all_unsent_bytes = Budget::new(ALL_UNSENT_BYTES);
        Self { requests_per_second, max_streams, all_reads, all_unsent_bytes, accounts: Mutex::default() }
    }

    pub fn quota(&self, account: &AccountId) -> Arc<PlayerQuota> {
        let new = || PlayerQuota {
            requests_per_second: self.requests_per_second,
            paid_until: Mutex::new(Instant::now()),
            reads: Semaphore::new(READS_AT_ONCE),
            all_reads: Arc::clone(&self.all_reads),
            calls: Budget::new(self.requests_per_second as usize * BURST.as_secs() as usize),
            streams: Budget::new(self.max_streams),
            connections: Budget::new(MAX_CONNECTIONS.max(self.max_streams)),
            unsent_bytes: Budget::new(MAX_UNSENT_BYTES),
            all_unsent_bytes: self.all_unsent_bytes.clone(),
        };
        Arc::clone(self.accounts.lock().entry(account.clone()).or_insert_with(|| Arc::new(new())))
    }

    /// Frees the memory of players who use nothing, and whose whole quota has come back.
    pub fn forget_idle_players(&self) {
        self.accounts.lock().retain(|_, quota| Arc::strong_count(quota) > 1 || !quota.is_untouched());
    }
}

/// What all the tokens of one account share.
#[derive(Debug)]
pub struct PlayerQuota {
    requests_per_second: u32,
    /// When the work done so far will have been paid for, at the rate allowed. Work is known only once
    /// it is done, so a player can run into debt, which rate-limiting libraries do not allow.
    paid_until: Mutex<Instant>,
    reads: Semaphore,
    all_reads: Arc<Semaphore>,
    pub calls: Budget,
    pub streams: Budget,
    pub connections: Budget,
    /// Of replies that the client has not taken yet.
    pub unsent_bytes: Budget,
    pub all_unsent_bytes: Budget,
}

impl PlayerQuota {
    fn is_untouched(&self) -> bool {
        let budgets = [&self.calls, &self.streams, &self.connections, &self.unsent_bytes];
        *self.paid_until.lock() <= Instant::now() && budgets.iter().all(|budget| budget.is_unused())
    }

    fn price(&self) -> Duration {
        Duration::from_secs(1) / self.requests_per_second
    }

    pub fn admit_request(&self) -> Result<(), Status> {
        let (mut paid_until, now) = (self.paid_until.lock(), Instant::now());
        let after = now.max(*paid_until) + self.price();
        if after > now + BURST {
            let wait = after - (now + BURST);
            return Err(self.too_fast(&format!("wait {} ms", wait.as_millis() + 1)));
        }
        *paid_until = after;
        Ok(())
    }

    pub fn too_fast(&self, advice: &str) -> Status {
        let rate = self.requests_per_second;
        let message = format!("a player may make {rate} requests a second, and large ones count as several; {advice}");
        status(Code::ResourceExhausted, "PLAYER_RATE", message)
    }

    /// Counts a reply that is ready to be sent, unless too much waits already.
    pub fn reserve_reply(&self, bytes: usize) -> Result<[Taken; 2], Status> {
        check_replies_are_read(&self.unsent_bytes)?;
        if bytes > SMALL_REPLY_BYTES && self.all_unsent_bytes.is_spent() {
            return Err(Error::Overloaded.into());
        }
        Ok([self.unsent_bytes.overdraw(bytes), self.all_unsent_bytes.overdraw(bytes)])
    }

    /// Small work is part of the request's own price.
    pub fn charge(&self, work: Work) {
        let requests = work.in_requests();
        if requests >= 0.25 {
            let (mut paid_until, now) = (self.paid_until.lock(), Instant::now());
            *paid_until = (now.max(*paid_until) + self.price().mul_f64(requests.min(1e6))).min(now + MAX_DEBT);
        }
    }

    /// Waits until half a burst is free. That paces a long run of frames, and leaves room for calls.
    pub async fn catch_up(&self) {
        let paid_until = *self.paid_until.lock();
        if let Some(until) = paid_until.checked_sub(BURST / 2).filter(|until| *until > Instant::now()) {
            sleep_until(until).await;
        }
    }

    /// Waits for a turn at the readers.
    pub async fn turn_to_read(&self) -> [Option<SemaphorePermit<'_>>; 2] {
        [self.reads.acquire().await.ok(), self.all_reads.acquire().await.ok()]
    }
}
