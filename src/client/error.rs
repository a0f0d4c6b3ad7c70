//! Why a call failed.

use std::error::Error as _;

use tonic::{Code, Status};
use tonic_types::StatusExt;

/// What kind of error it is. It is shown as the API spells it, like `INVALID_FIELD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Reason {
    /// A field is wrong, or past a stated limit.
    InvalidField,
    /// The server cannot decode the request, as when its text is not UTF-8.
    BadEncoding,
    /// The request is larger than the limit.
    TooLarge,
    /// The request names an unknown tag, definition, currency or the like.
    NotFound,
    /// The id was used for other operations.
    RequestIdReused,
    /// The request took effect, but its reply can no longer be repeated.
    ResultPruned,
    /// The server has no test clock.
    NoTestClock,
    /// The server has no secret to sign player tokens with.
    NoTokenSecret,
    /// The account of a request to settle was erased.
    AccountErased,
    /// This needs `tallykeep upgrade finish`.
    UpgradeNotFinished,
    /// The catalog version was stored without its files.
    NoFiles,
    /// The server wants a key or a player token.
    NoCredentials,
    /// The server does not know this key, or did not sign this token.
    BadCredentials,
    /// The player token's claims are wrong.
    TokenInvalid,
    /// The player token has expired.
    TokenExpired,
    /// The role or the player may not do this.
    NotGranted,
    /// The server is too old to have this RPC.
    NoSuchRpc,
    /// The replica is too busy.
    Overloaded,
    /// The player makes too many calls.
    PlayerRate,
    /// The player has too many streams open.
    PlayerStreams,
    /// The caller has too many replies that it has not read.
    RepliesUnread,
    /// Another database session keeps the account locked.
    AccountBusy,
    /// The opening supply is still being counted.
    EconomyOpening,
    /// Another database session keeps the upgrade from finishing.
    UpgradeBlocked,
    /// The database is unreachable, or takes no writes.
    DatabaseAway,
    /// The database worker that has a shard which the call needs is down.
    ShardAway,
    /// The replica is stopping.
    Stopping,
    /// The call took the replica too long.
    Timeout,
    /// The server's log has the cause.
    Internal,
    /// No replica answered in time, or the connection broke.
    NoAnswer,
    /// Your source of player tokens gave none.
    NoToken,
    /// A reason of a later release, or an error that did not come from Tallykeep.
    Other,
}

/// A call was wrong, or could not be answered. A refusal is not an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {message}")]
#[non_exhaustive]
pub struct Error {
    /// What programs rely on.
    pub reason: Reason,
    /// The gRPC status code.
    pub code: Code,
    /// For developers and logs. Do not parse it.
    pub message: String,
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let mut message = status.message().to_owned();
        // The last cause is the one that says what happened to the connection.
        if let Some(cause) = std::iter::successors(status.source(), |cause| (*cause).source()).last() {
            message = format!("{message}: {cause}");
        }
        let reason = match status.get_details_error_info() {
            Some(info) => info.reason.parse().unwrap_or(Reason::Other),
            None if is_passing(status.code()) => Reason::NoAnswer,
            None => Reason::Other,
        };
        Self { reason, code: status.code(), message }
    }
}

/// Whether a call that failed so may succeed later.
///
/// `Cancelled` and `Unknown` are how tonic reports a connection that broke in the middle of a call.
pub fn is_passing(code: Code) -> bool {
    use Code::{Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    matches!(code, Cancelled | DeadlineExceeded | Internal | ResourceExhausted | Unavailable | Unknown)
}

impl Error {
    pub(super) fn no_answer(message: &str) -> Self {
        Self { reason: Reason::NoAnswer, code: Code::Unavailable, message: message.to_owned() }
    }

    pub(super) fn no_token(cause: &str) -> Self {
        Self { reason: Reason::NoToken, code: Code::Unavailable, message: format!("there is no player token: {cause}") }
    }

    /// Whether the same call may succeed later, or at another replica.
    pub fn is_passing(&self) -> bool {
        is_passing(self.code)
    }

    /// Whether a write that failed so may have taken effect, or may yet.
    pub(super) fn leaves_doubt(&self) -> bool {
        use Reason::{DatabaseAway, Internal, NoAnswer, Other, ShardAway, Stopping, Timeout};
        matches!(self.reason, DatabaseAway | Internal | NoAnswer | Other | ShardAway | Stopping | Timeout)
    }
}

/// What became of a write that got no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Outcome {
    /// No attempt of this call took effect, or will.
    #[strum(to_string = "was not applied")]
    NotApplied,
    /// It took effect, but its reply could not be had.
    #[strum(to_string = "was applied, but its reply is lost")]
    Applied,
    /// It could not be settled either. Later, send it again with the same id, or [settle](super::Client::settle) it.
    #[strum(to_string = "may have been applied")]
    Unknown,
}

/// A write got no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the request {request_id:?} {outcome}: {error}")]
#[non_exhaustive]
pub struct WriteError {
    /// Whether it took effect.
    pub outcome: Outcome,
    /// The id that it was sent with.
    pub request_id: String,
    /// Why there is no reply.
    pub error: Error,
}
