//! Settings, layered as defaults, file, `TALLYKEEP_*` variables and flags.

mod checks;
mod console;
mod loading;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use crate::grpc::auth::Role;
use crate::invisible::trimmed;

/// How a [`Server`](crate::Server) runs. It holds secrets, and so cannot be printed.
#[derive(Deserialize)]
pub struct Settings {
    pub(crate) database_url: String,
    pub(crate) database_schema: String,
    #[serde(deserialize_with = "duration")]
    pub(crate) database_timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) database_wait: Duration,
    pub(crate) listen: String,
    pub(crate) metrics_listen: String,
    pub(crate) tls_certificate: PathBuf,
    pub(crate) tls_key: PathBuf,
    #[serde(deserialize_with = "list")]
    pub(crate) catalog: Vec<PathBuf>,
    #[serde(deserialize_with = "keys")]
    pub(crate) keys: BTreeMap<String, Key>,
    #[serde(deserialize_with = "list")]
    pub(crate) token_secrets: Vec<String>,
    pub(crate) allow_unauthenticated: bool,
    #[serde(deserialize_with = "list")]
    pub(crate) allowed_origins: Vec<String>,
    pub(crate) console: bool,
    pub(crate) console_url: String,
    pub(crate) environment: String,
    oidc_issuer: String,
    oidc_client_id: String,
    oidc_client_secret: String,
    #[serde(deserialize_with = "list")]
    oidc_scopes: Vec<String>,
    oidc_name_claim: String,
    oidc_groups_claim: String,
    #[serde(deserialize_with = "list")]
    oidc_admin_groups: Vec<String>,
    #[serde(deserialize_with = "list")]
    oidc_support_groups: Vec<String>,
    #[serde(deserialize_with = "list")]
    oidc_designer_groups: Vec<String>,
    #[serde(deserialize_with = "list")]
    oidc_analyst_groups: Vec<String>,
    pub(crate) player_requests_per_second: u32,
    pub(crate) player_streams: usize,
    pub(crate) lanes: usize,
    pub(crate) queue_length: usize,
    pub(crate) remembered_mib: usize,
    pub(crate) max_in_flight: usize,
    pub(crate) max_streams: usize,
    pub(crate) max_connections: usize,
    #[serde(deserialize_with = "duration")]
    pub(crate) idle_timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) request_timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) drain_timeout: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) heartbeat: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) sweep_interval: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) journal_retention: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) retention_interval: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) ranking_interval: Duration,
    pub(crate) log: String,
    pub(crate) log_format: String,
    pub(crate) test_clock: bool,
    pub(crate) test_dice_seed: u64,
    /// To be logged, once logging has been set up by these settings.
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Key {
    pub secret: String,
    pub role: Role,
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_duration(trimmed(&text))
        .map_err(|_| de::Error::custom(format!("{text:?} is not a duration like \"30s\" or \"1h 30m\"")))
}

/// A list or, as a variable must have it, text with commas.
fn list<'de, D: Deserializer<'de>, T: From<String>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of text")]
    enum List {
        Many(Vec<String>),
        Joined(String),
    }
    let texts = match List::deserialize(deserializer)? {
        List::Many(texts) => texts,
        List::Joined(text) => text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect(),
    };
    Ok(texts.into_iter().map(T::from).collect())
}

/// The library's own error would quote the value, which may be a secret in the wrong place.
fn keys<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Key>, D::Error> {
    let shape = "each key needs exactly a `secret` and a `role`, which is \"server\", \"support\", \"analyst\", \"designer\" or \"admin\"";
    BTreeMap::deserialize(deserializer).map_err(|_| de::Error::custom(shape))
}

impl Settings {
    pub(crate) fn has_tls(&self) -> bool {
        !self.tls_key.as_os_str().is_empty()
    }
}
