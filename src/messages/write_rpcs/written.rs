//! The answer to a write of one operation.

use crate::v1;

/// Every write response has the first six fields, and some of the lists of `result`.
pub struct Written {
    pub allowed: bool,
    pub refusals: Vec<v1::Refusal>,
    pub request_id: String,
    pub replayed: bool,
    /// Of the player's account.
    pub sequence: i64,
    pub omitted: Option<v1::Omitted>,
    /// Empty after a refusal.
    pub result: v1::OperationResult,
}

impl From<v1::ExecuteResponse> for Written {
    fn from(response: v1::ExecuteResponse) -> Self {
        let v1::ExecuteResponse { allowed, refusals, request_id, replayed, results, sequences, omitted } = response;
        let result = results.into_iter().next().unwrap_or_default();
        let account = result.player.as_ref().map(|player| &player.account_id);
        let sequence = sequences.iter().find(|it| Some(&it.account_id) == account).map_or(0, |it| it.sequence);
        Self { allowed, refusals, request_id, replayed, sequence, omitted, result }
    }
}

impl Written {
    /// The limit as the write left it or, after a refusal, as it stands. Rest bonuses come after it in the result.
    pub fn take_usage(&mut self) -> Option<v1::Usage> {
        self.result.usages.drain(..).next().or_else(|| self.refusals.iter().find_map(|refusal| refusal.usage.clone()))
    }
}
