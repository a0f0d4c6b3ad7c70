//! Caps on what one player's own clients may ask of a replica.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tonic::{Code, Status};

use crate::grpc::status::status;
use crate::rules::AccountId;

/// A player may spend this many seconds' worth of requests at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(2).unwrap();

/// How many streams each account has open. One with none has no entry.
type OpenStreams = Arc<Mutex<HashMap<AccountId, usize>>>;

pub struct Throttle {
    requests_per_second: NonZeroU32,
    rate: DefaultKeyedRateLimiter<AccountId>,
    max_streams: usize,
    open_streams: OpenStreams,
}

impl Throttle {
    pub fn new(requests_per_second: NonZeroU32, max_streams: usize) -> Self {
        let burst = requests_per_second.saturating_mul(BURST_SECONDS);
        let rate = RateLimiter::keyed(Quota::per_second(requests_per_second).allow_burst(burst));
        Self { requests_per_second, rate, max_streams, open_streams: OpenStreams::default() }
    }

    pub fn admit_request(&self, account: &AccountId) -> Result<(), Status> {
        self.rate.check_key(account).map_err(|_| {
            let message = format!("a player may make {} requests a second", self.requests_per_second);
            status(Code::ResourceExhausted, "PLAYER_RATE", message)
        })
    }

    pub fn admit_stream(&self, account: &AccountId) -> Result<StreamPermit, Status> {
        let mut open_streams = self.open_streams.lock().unwrap_or_else(PoisonError::into_inner);
        let open = open_streams.entry(account.clone()).or_default();
        if *open >= self.max_streams {
            let message = format!("a player may have {} streams open", self.max_streams);
            return Err(status(Code::ResourceExhausted, "PLAYER_STREAMS", message));
        }
        *open += 1;
        Ok(StreamPermit { account: account.clone(), open_streams: Arc::clone(&self.open_streams) })
    }

    /// Frees the memory of players whose whole allowance has come back.
    pub fn forget_idle_players(&self) {
        self.rate.retain_recent();
        self.rate.shrink_to_fit();
    }
}

/// Counts as one of a player's streams until it is dropped.
pub struct StreamPermit {
    account: AccountId,
    open_streams: OpenStreams,
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut open_streams = self.open_streams.lock().unwrap_or_else(PoisonError::into_inner);
        match open_streams.get_mut(&self.account) {
            Some(open) if *open > 1 => *open -= 1,
            _ => drop(open_streams.remove(&self.account)),
        }
    }
}
