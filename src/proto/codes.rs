//! gRPC statuses in other forms.

use tonic::{Code, Status};
use tonic_types::{ErrorInfo, StatusExt};

use super::v1;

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
        shard: fact("shard"),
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
