//! Caps on what one player's own clients may ask of a replica.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tonic::{Code, Status};

use crate::grpc::status::status;
use crate::rules::AccountId;

/// A player may spend this much time's worth of requests at once.
const BURST: Duration = Duration::from_secs(2);

struct Budget {
    /// When the requests made so far would have been spent at the steady rate.
    spent_until: Instant,
    seats: Arc<Semaphore>,
}

pub struct Throttle {
    requests_per_second: u32,
    streams: usize,
    budgets: Mutex<HashMap<AccountId, Budget>>,
}

impl Throttle {
    pub fn new(requests_per_second: u32, streams: usize) -> Self {
        Self { requests_per_second, streams, budgets: Mutex::default() }
    }

    fn budget<T>(&self, account: &AccountId, spend: impl FnOnce(&mut Budget, Instant) -> T) -> T {
        let (mut budgets, now) = (self.budgets.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        // Forgetting idle players just before the map would grow keeps the cost constant per request.
        if budgets.len() == budgets.capacity() {
            budgets.retain(|_, budget| budget.spent_until > now || Arc::strong_count(&budget.seats) > 1);
            let room = budgets.len();
            budgets.reserve(room);
        }
        let fresh = || Budget { spent_until: now, seats: Arc::new(Semaphore::new(self.streams)) };
        spend(budgets.entry(account.clone()).or_insert_with(fresh), now)
    }

    pub fn request(&self, account: &AccountId) -> Result<(), Status> {
        self.budget(account, |budget, now| {
            let spent_until = budget.spent_until.max(now) + Duration::from_secs(1) / self.requests_per_second;
            if spent_until > now + BURST {
                let message = format!("a player may make {} requests a second", self.requests_per_second);
                return Err(status(Code::ResourceExhausted, "PLAYER_RATE", message));
            }
            budget.spent_until = spent_until;
            Ok(())
        })
    }

    /// One of the player's streams, for as long as the permit is held.
    pub fn seat(&self, account: &AccountId) -> Result<OwnedSemaphorePermit, Status> {
        self.budget(account, |budget, _| Arc::clone(&budget.seats).try_acquire_owned()).map_err(|_| {
            status(
                Code::ResourceExhausted,
                "PLAYER_STREAMS",
                format!("a player may have {} streams open", self.streams),
            )
        })
    }
}
