//! The one place where errors become statuses. The driver's text is logged, and never sent.

use std::collections::HashMap;

use tonic::metadata::{AsciiMetadataValue, MetadataMap};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::engine::Error;
use crate::proto::metadata::REASON;
use crate::rules::{Mistake, RequestId, shorten};
use crate::store;

const RETRY: &str = "a write may or may not have happened, so retry it with the same request_id";

/// A status with a `reason` that programs can rely on: in an `ErrorInfo`, and in a trailer for those who cannot read one.
pub fn status(code: Code, reason: &'static str, message: impl Into<String>) -> Status {
    with_facts(code, reason, message.into(), HashMap::new())
}

fn with_facts(code: Code, reason: &'static str, mut message: String, facts: HashMap<String, String>) -> Status {
    // A status travels in headers, of which clients take 8 KiB.
    shorten(&mut message);
    let mut trailers = MetadataMap::new();
    trailers.insert(REASON, AsciiMetadataValue::from_static(reason));
    let details = ErrorDetails::with_error_info(reason, "tallykeep", facts);
    Status::with_error_details_and_metadata(code, message, details, trailers)
}

/// The status for a failed write names its request id, which the server may have made, so that
/// the caller can always retry or settle it.
pub fn of(error: Error, request: Option<&RequestId>) -> Status {
    let request_id = request.map(RequestId::as_str);
    let mut facts = HashMap::new();
    facts.extend(request_id.map(|id| ("request_id".to_owned(), id.to_owned())));
    let mut message = error.to_string();
    let (code, reason) = match &error {
        Error::Mistake(Mistake::Invalid { field, .. }) => {
            facts.insert("field".to_owned(), field.clone());
            (Code::InvalidArgument, "INVALID_FIELD")
        }
        Error::Mistake(Mistake::Unknown { kind, .. }) => {
            facts.insert("kind".to_owned(), (*kind).to_owned());
            (Code::NotFound, "NOT_FOUND")
        }
        Error::Mistake(Mistake::RequestIdReused(_)) => (Code::AlreadyExists, "REQUEST_ID_REUSED"),
        Error::Mistake(Mistake::ResultPruned(_)) => (Code::AlreadyExists, "RESULT_PRUNED"),
        Error::Mistake(Mistake::UpgradeNotFinished(_)) => (Code::FailedPrecondition, "UPGRADE_NOT_FINISHED"),
        Error::UpgradeBlocked => (Code::Unavailable, "UPGRADE_BLOCKED"),
        Error::EconomyOpening => (Code::Unavailable, "ECONOMY_OPENING"),
        Error::Overloaded => (Code::ResourceExhausted, "OVERLOADED"),
        Error::AccountBusy => (Code::Unavailable, "ACCOUNT_BUSY"),
        Error::Stopping => (Code::Unavailable, "STOPPING"),
        Error::Bug(_) | Error::Store(store::Error::Failed(_) | store::Error::Cancelled) => {
            tracing::error!(request_id, %error, "a request failed");
            message = "internal error; the server's log has the cause".to_owned();
            (Code::Internal, "INTERNAL")
        }
        Error::Store(store::Error::WorkerAway { shard, .. }) => {
            facts.extend(shard.map(|number| ("shard".to_owned(), number.to_string())));
            let what = shard.map_or_else(|| "a shard that this call needs".to_owned(), |it| format!("shard {it}"));
            message = format!("the database worker that has {what} is unavailable; {RETRY}");
            (Code::Unavailable, "SHARD_AWAY")
        }
        Error::Store(_) => {
            message = format!("the database is unavailable; {RETRY}");
            (Code::Unavailable, "DATABASE_AWAY")
        }
    };
    with_facts(code, reason, message, facts)
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        of(error, None)
    }
}

impl From<Mistake> for Status {
    fn from(mistake: Mistake) -> Self {
        of(mistake.into(), None)
    }
}
