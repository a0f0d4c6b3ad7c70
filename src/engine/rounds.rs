//! Rules ask for what they need as they find out, so deciding or reading takes rounds. These are its bounds.

use crate::rules::AccountId;
use crate::rules::state::Need;
use crate::store;

/// After this many rounds, rules get all of their accounts' state, which ends the asking.
const NARROW_ROUNDS: usize = 6;
pub const MAX_ROUNDS: usize = 12;

/// What to load in this round beyond what the rules asked for.
pub fn extra_needs(accounts: &[AccountId], round: usize) -> Vec<Need> {
    if round < NARROW_ROUNDS {
        return Vec::new();
    }
    accounts.iter().flat_map(Need::whole_account).collect()
}

pub fn too_many_rounds() -> store::Error {
    store::Error::Failed(format!("the rules still wanted more loaded after {MAX_ROUNDS} rounds"))
}
