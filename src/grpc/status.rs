//! The one place where errors become statuses. The driver's text is logged, and never sent.

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, ErrorInfo, StatusExt};

use super::proto::v1;
use crate::engine::Error;
use crate::rules::{Mistake, RequestId, shorten};
use crate::store;

const DATABASE_AWAY: &str =
    "the database is unavailable; a write may or may not have happened, so retry it with the same request_id";

/// A status with an `ErrorInfo`, whose `reason` programs can rely on.
pub fn status(code: Code, reason: &str, message: impl Into<String>) -> Status {
    with_facts(code, reason, message.into(), HashMap::new())
}

fn with_facts(code: Code, reason: &str, mut message: String, facts: HashMap<String, String>) -> Status {
    // A status travels in headers, of which clients take 8 KiB.
    shorten(&mut message);
    Status::with_error_details(code, message, ErrorDetails::with_error_info(reason, "tallykeep", facts))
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
        Error::Store(_) => {
            message = DATABASE_AWAY.to_owned();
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

/// A status as a message, for a result of a `Batch`.
pub fn as_message(status: &Status) -> v1::Error {
    let ErrorInfo { reason, mut metadata, .. } =
        status.get_details_error_info().unwrap_or_else(|| ErrorInfo::new("", "", []));
    let mut fact = |name| metadata.remove(name).unwrap_or_default();
    v1::Error {
        code: status.code().into(),
        reason,
        message: status.message().to_owned(),
        field: fact("field"),
        kind: fact("kind"),
        request_id: fact("request_id"),
    }
}

pub struct CodeDescription {
    /// As gRPC's specification spells it.
    pub name: &'static str,
    pub http_status: u16,
}

pub fn describe(code: Code) -> CodeDescription {
    let (name, http_status) = match code {
        Code::Ok => ("OK", 200),
        Code::Cancelled => ("CANCELLED", 499),
        Code::Unknown => ("UNKNOWN", 500),
        Code::InvalidArgument => ("INVALID_ARGUMENT", 400),
        Code::DeadlineExceeded => ("DEADLINE_EXCEEDED", 504),
        Code::NotFound => ("NOT_FOUND", 404),
        Code::AlreadyExists => ("ALREADY_EXISTS", 409),
        Code::PermissionDenied => ("PERMISSION_DENIED", 403),
        Code::ResourceExhausted => ("RESOURCE_EXHAUSTED", 429),
        Code::FailedPrecondition => ("FAILED_PRECONDITION", 400),
        Code::Aborted => ("ABORTED", 409),
        Code::OutOfRange => ("OUT_OF_RANGE", 400),
        Code::Unimplemented => ("UNIMPLEMENTED", 404),
        Code::Internal => ("INTERNAL", 500),
        Code::Unavailable => ("UNAVAILABLE", 503),
        Code::DataLoss => ("DATA_LOSS", 500),
        Code::Unauthenticated => ("UNAUTHENTICATED", 401),
    };
    CodeDescription { name, http_status }
}
