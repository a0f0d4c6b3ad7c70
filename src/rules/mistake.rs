//! A caller's mistake, as opposed to the game's "no".

use std::fmt::Display;

use super::RequestId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("{field} {problem}")]
    Invalid { field: String, problem: String },
    #[error("unknown {kind} {id:?}")]
    Unknown { kind: &'static str, id: String },
    #[error("request id {:?} was already used for a request with other content", .0.as_str())]
    RequestIdReused(RequestId),
    #[error("request {:?} took effect, but part of its record has left the journal", .0.as_str())]
    ResultPruned(RequestId),
    #[error(
        "{0} cannot be used yet, because a replica of an older release would get it wrong; \
         once none is left, run `tallykeep upgrade finish`"
    )]
    UpgradeNotFinished(String),
}

impl Mistake {
    pub fn invalid(field: &str, problem: impl Into<String>) -> Self {
        Self::Invalid { field: field.to_owned(), problem: problem.into() }
    }

    /// Names the message that a bad field was in.
    pub fn within(self, parent: &str) -> Self {
        match self {
            Self::Invalid { field, problem } => Self::Invalid { field: format!("{parent}.{field}"), problem },
            other => other,
        }
    }

    pub fn unknown(kind: &'static str, id: &impl Display) -> Self {
        Self::Unknown { kind, id: id.to_string() }
    }
}
