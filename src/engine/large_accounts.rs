//! The accounts that were lately found heavy to load. Only a load can show that, and it holds up all
//! who share its statement. So it is remembered, and the next such load is made apart.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use crate::rules::AccountId;
use crate::rules::state::{Need, State};
use crate::rules::weight::HEAVY;

const MEMORY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct LargeAccounts(Mutex<HashMap<AccountId, Instant>>);

impl LargeAccounts {
    fn last_seen(&self) -> MutexGuard<'_, HashMap<AccountId, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The weight of what `state` holds of these accounts. Those that are large are remembered.
    pub fn weigh<'a>(&self, accounts: impl IntoIterator<Item = &'a AccountId>, state: &State) -> usize {
        let mut total = 0;
        for id in accounts {
            let weight = state.accounts.get(id).map_or(0, |account| account.weight());
            if weight > HEAVY {
                self.last_seen().insert(id.clone(), Instant::now());
            }
            total += weight;
        }
        total
    }

    pub fn would_be_heavy(&self, needs: &[Need]) -> bool {
        needs.iter().any(|need| need.part.is_bulk() && self.last_seen().contains_key(&need.account))
    }

    pub fn forget_old(&self) {
        self.last_seen().retain(|_, seen| seen.elapsed() < MEMORY);
    }
}
