//! What the lanes remember of the accounts that they have written, so that the next write need not load them.
//!
//! Nothing here is trusted: a write checks that the account has not changed. Forgetting only saves a check that would fail.

use std::time::Duration;

use hashlink::LinkedHashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::rules::AccountId;
use crate::rules::remembered::Remembered;
use crate::rules::state::State;

/// How long an account is kept with no write.
const LIFETIME: Duration = Duration::from_secs(600);
/// An account's place in the map, with its links and its share of the spare room.
const BYTES_OF_A_PLACE: usize = size_of::<(AccountId, Kept)>() + 64;

struct Kept {
    account: Remembered,
    bytes: usize,
    since: Instant,
}

#[derive(Default)]
struct Accounts {
    /// The one that has gone longest with no write is first.
    kept: LinkedHashMap<AccountId, Kept, foldhash::fast::RandomState>,
    bytes: usize,
}

impl Accounts {
    fn remove(&mut self, id: &AccountId) -> Option<Remembered> {
        let Kept { account, bytes, .. } = self.kept.remove(id)?;
        self.bytes -= bytes;
        Some(account)
    }

    fn remove_oldest(&mut self) {
        self.bytes -= self.kept.pop_front().map_or(0, |(_, oldest)| oldest.bytes);
    }
}

pub(super) struct Memory {
    accounts: Mutex<Accounts>,
    max_bytes: usize,
}

impl Memory {
    pub fn new(max_bytes: usize) -> Self {
        Self { accounts: Mutex::default(), max_bytes }
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock()
    }

    /// Hands over what it has of these accounts, and keeps no copy. So a batch that fails leaves nothing of its own behind.
    pub fn take(&self, ids: &[&AccountId]) -> State {
        let mut accounts = self.accounts();
        let taken = Vec::from_iter(ids.iter().map(|id| accounts.remove(id)));
        drop(accounts);
        let mut state = State::default();
        state.accounts.reserve(ids.len());
        for (id, remembered) in ids.iter().zip(taken) {
            if let Some(remembered) = remembered {
                state.accounts.insert((*id).clone(), remembered.unpack());
            }
        }
        state
    }

    /// `state` is as a commit has just left it.
    pub fn keep(&self, state: State) {
        let since = Instant::now();
        let packed = Vec::from_iter(state.accounts.into_iter().map(|(id, account)| (id, Remembered::pack(account))));
        let mut accounts = self.accounts();
        for (id, account) in packed {
            accounts.remove(&id);
            let Some(account) = account else { continue };
            let bytes = BYTES_OF_A_PLACE + id.as_str().len() + account.heap_bytes();
            accounts.bytes += bytes;
            accounts.kept.insert(id, Kept { account, bytes, since });
        }
        while accounts.bytes > self.max_bytes {
            accounts.remove_oldest();
        }
    }

    pub fn forget(&self, ids: &[AccountId]) {
        let mut accounts = self.accounts();
        for id in ids {
            accounts.remove(id);
        }
    }

    pub fn forget_old(&self) {
        let mut accounts = self.accounts();
        while accounts.kept.front().is_some_and(|(_, oldest)| oldest.since.elapsed() > LIFETIME) {
            accounts.remove_oldest();
        }
    }

    pub fn bytes(&self) -> usize {
        self.accounts().bytes
    }
}
