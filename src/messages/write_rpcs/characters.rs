//! Writes to a character or an account as a whole.

use super::written::Written;
use crate::v1;

impl From<Written> for v1::ClaimCharacterResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { claim, items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, claim, items }
    }
}

impl From<Written> for v1::DeleteCharacterResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, removed_items }
    }
}

impl From<Written> for v1::FreezeAccountResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted }
    }
}

impl From<Written> for v1::UnfreezeAccountResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted }
    }
}
