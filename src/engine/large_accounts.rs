//! The accounts that were lately found heavy to load. Only a load can show that, and it holds up all
//! who share its statement. So it is remembered, and the next such load is made apart.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::rules::AccountId;
use crate::rules::state::{Need, State};
use crate::rules::weight::HEAVY;

const MEMORY: Duration = Duration::from_secs(60);

struct Sighting {
    time: Instant,
    weight: usize,
}

#[derive(Default)]
pub(super) struct LargeAccounts(Mutex<HashMap<AccountId, Sighting>>);

impl LargeAccounts {
    fn last_seen(&self) -> MutexGuard<'_, HashMap<AccountId, Sighting>> {
        self.0.lock()
    }

    /// The weight of what `state` holds of these accounts. Those that are large are remembered.
    pub fn weigh<'a>(&self, accounts: impl IntoIterator<Item = &'a AccountId>, state: &State) -> usize {
        let mut total = 0;
        for id in accounts {
            let weight = state.accounts.get(id).map_or(0, |account| account.weight());
            if weight > HEAVY {
                self.last_seen().insert(id.clone(), Sighting { time: Instant::now(), weight });
            }
            total += weight;
        }
        total
    }

    pub fn would_be_heavy(&self, needs: &[Need]) -> bool {
        self.likely_weight(needs) > 0
    }

    /// That of the largest account which the needs would load in bulk, or 0 if none is large.
    pub fn likely_weight(&self, needs: &[Need]) -> usize {
        let bulk = needs.iter().filter(|need| need.part.is_bulk());
        bulk.filter_map(|need| Some(self.last_seen().get(&need.account)?.weight)).max().unwrap_or(0)
    }

    pub fn forget_old(&self) {
        self.last_seen().retain(|_, seen| seen.time.elapsed() < MEMORY);
    }
}
