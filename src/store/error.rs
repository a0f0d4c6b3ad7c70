//! What can go wrong with the database, sorted by what the caller should do about it.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The connection is lost or was never made, or the database takes no writes. If this came at a
    /// commit, its outcome is unknown.
    #[error("{0}")]
    Away(String),
    /// One of Citus's workers is away, and work on the others may well succeed. With no shard, it was needed for a shared table
    /// or for a commit, whose outcome is then unknown.
    #[error("{why}")]
    WorkerAway { shard: Option<usize>, why: String },
    /// Trying again cannot help until somebody changes something: a wrong password, no such database.
    #[error("{0}")]
    Denied(String),
    #[error("timed out waiting for a lock")]
    Locked,
    #[error("a statement ran out of time, or was cancelled")]
    Cancelled,
    /// One statement failed, or a row made no sense. Other work may well succeed.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// Whether any other work would fail too.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Away(_) | Self::Denied(_))
    }

    /// Whether a commit that ended so may have happened all the same.
    pub fn leaves_commit_in_doubt(&self) -> bool {
        self.is_outage() || matches!(self, Self::WorkerAway { shard: None, .. })
    }

    /// Adds which shard the statement was about.
    pub(super) fn in_shard(self, shard: Option<usize>) -> Self {
        match self {
            Self::WorkerAway { why, .. } => Self::WorkerAway { shard, why },
            other => other,
        }
    }
}

/// Whether Postgres's code for the error begins with one of `prefixes`.
pub(super) fn has_code(error: &sqlx::Error, prefixes: &[&str]) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_some_and(|code| prefixes.iter().any(|prefix| code.starts_with(prefix)))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let words = match error.as_database_error() {
            Some(answer) => answer.message().to_owned(),
            None => error.to_string(),
        };
        if has_code(&error, &["55P03", "40P01"]) {
            return Self::Locked;
        }
        if has_code(&error, &["57014"]) {
            return Self::Cancelled;
        }
        if has_code(&error, &["28000", "28P01", "3D000"]) {
            return Self::Denied(words);
        }
        // A prepared statement that is there twice, or not at all, belongs to somebody else's session.
        if has_code(&error, &["42P05", "26000"]) {
            return Self::Denied(format!("{words}; if there is a pooler, it must be in session mode"));
        }
        // A table or a schema that is not there.
        if has_code(&error, &["42P01", "3F000"]) {
            return Self::Denied(words);
        }
        // Lost connections, exhausted resources, shutdowns, read-only, and an idle transaction cut off.
        if has_code(&error, &["08", "53", "57P", "25006", "25P03"]) {
            return Self::Away(words);
        }
        match error {
            sqlx::Error::Configuration(_) => Self::Denied(words),
            sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::PoolTimedOut => {
                Self::Away(words)
            }
            _ => Self::Failed(words),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
