//! What can go wrong with the database, sorted by what the caller should do about it.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The connection is lost or was never made. If this came at a commit, its outcome is unknown.
    #[error("{0}")]
    Away(String),
    /// The database answered, and will not have us: a wrong password, no such database.
    #[error("{0}")]
    Denied(String),
    #[error("timed out waiting for a lock")]
    Locked,
    /// One statement failed, or a row made no sense. Other work may well succeed.
    #[error("{0}")]
    Failed(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code());
        match (&error, code.as_deref()) {
            (_, Some("55P03" | "40P01")) => Self::Locked,
            (_, Some("28000" | "28P01" | "3D000")) | (sqlx::Error::Configuration(_), _) => {
                Self::Denied(error.to_string())
            }
            // Lost connections, exhausted resources, shutdowns, a standby, and an idle transaction cut off.
            (_, Some(code)) if ["08", "53", "57P", "25006", "25P03"].iter().any(|class| code.starts_with(class)) => {
                Self::Away(error.to_string())
            }
            (sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::PoolTimedOut, _) => {
                Self::Away(error.to_string())
            }
            _ => Self::Failed(error.to_string()),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
