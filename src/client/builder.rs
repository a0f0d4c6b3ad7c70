//! A client's settings.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tonic::transport::Endpoint;

use super::calls::{Caller, Timing};
use super::credentials::{Credentials, PlayerTokens, bearer};
use super::endpoints::{Connections, Endpoints, endpoint};
use super::{BoxError, Client};

/// The most that `attempt_timeout` and `heartbeat` may be.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// A client's settings are wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

/// Sets up a [`Client`].
#[must_use]
pub struct Builder {
    endpoints: Vec<String>,
    key: String,
    player_tokens: Option<PlayerTokens>,
    ca_certificate: Option<Vec<u8>>,
    timing: Timing,
}

impl Builder {
    pub(super) fn new(endpoints: Vec<String>) -> Self {
        let timing = Timing {
            attempt_timeout: Duration::from_secs(5),
            give_up_after: Duration::from_secs(30),
            settle_within: Duration::from_secs(30),
            heartbeat: Duration::from_secs(15),
        };
        Self { endpoints, key: String::new(), player_tokens: None, ca_certificate: None, timing }
    }

    /// For a game server: the secret of its key. An empty one is none. A key cannot go with player tokens.
    pub fn key(mut self, secret: impl Into<String>) -> Self {
        self.key = secret.into();
        self
    }

    /// For a player's machine: how to get a player token from your game server. It is called for the first token,
    /// and whenever the last has expired or is turned down.
    ///
    /// ```no_run
    /// # use tallykeep::client::{BoxError, Client};
    /// async fn ask_game_server() -> Result<String, BoxError> {
    ///     // Your own call, which the game server answers with the token from a CreatePlayerToken.
    /// #   Ok(String::new())
    /// }
    ///
    /// let client = Client::builder(["https://tallykeep.example"]).player_tokens(ask_game_server).build();
    /// ```
    pub fn player_tokens<F>(mut self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.player_tokens = Some(PlayerTokens::new(Box::new(move || Box::pin(fetch()))));
        self
    }

    /// Trusts this certificate, given as PEM text, rather than the system's. Every endpoint must then be `https://`.
    pub fn ca_certificate(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.ca_certificate = Some(pem.into());
        self
    }

    /// How long one attempt waits for its answer. The default is 5 s.
    pub fn attempt_timeout(mut self, timeout: Duration) -> Self {
        self.timing.attempt_timeout = timeout;
        self
    }

    /// For how long a call is tried again. The default is 30 s.
    pub fn give_up_after(mut self, patience: Duration) -> Self {
        self.timing.give_up_after = patience;
        self
    }

    /// For how long settling a write is tried again. The default is 30 s.
    pub fn settle_within(mut self, patience: Duration) -> Self {
        self.timing.settle_within = patience;
        self
    }

    /// The replicas' setting `heartbeat`. A mirror reconnects when it has missed two. The default is 15 s.
    pub fn heartbeat(mut self, interval: Duration) -> Self {
        self.timing.heartbeat = interval;
        self
    }

    /// Connects to nothing yet. It must be called within a Tokio runtime.
    pub fn build(self) -> Result<Client, SetupError> {
        let Self { endpoints, key, player_tokens, ca_certificate, timing } = self;
        let runtime = Handle::try_current().map_err(|error| SetupError(error.to_string()))?;
        for (name, wait) in [("attempt_timeout", timing.attempt_timeout), ("heartbeat", timing.heartbeat)] {
            if wait.is_zero() || wait > LONGEST_WAIT {
                return Err(SetupError(format!("{name} must be more than 0, and at most a day")));
            }
        }
        if ca_certificate.as_ref().is_some_and(|pem| !String::from_utf8_lossy(pem).contains("-----BEGIN CERTIFICATE")) {
            return Err(SetupError("ca_certificate must be a certificate's PEM text".to_owned()));
        }
        let credentials = match (key.as_str(), player_tokens) {
            ("", None) => Credentials::None,
            ("", Some(tokens)) => Credentials::Player(tokens),
            (secret, None) => Credentials::Key(bearer(secret).map_err(|error| SetupError(error.to_string()))?),
            (_, Some(_)) => return Err(SetupError("key cannot go with player_tokens".to_owned())),
        };
        let mut connections = Vec::new();
        for url in &endpoints {
            let endpoint = checked_endpoint(url, ca_certificate.as_deref());
            let endpoint =
                endpoint.map_err(|error| SetupError(format!("the endpoint {url:?} cannot be used: {error}")))?;
            // Pings end a connection whose peer has vanished. One that carries heartbeats needs none.
            let endpoint = endpoint
                .connect_timeout(timing.attempt_timeout)
                .http2_keep_alive_interval(timing.heartbeat + timing.attempt_timeout)
                .keep_alive_timeout(timing.attempt_timeout);
            connections.push(Connections::to(endpoint));
        }
        let endpoints =
            Endpoints::new(connections).ok_or_else(|| SetupError("there must be an endpoint".to_owned()))?;
        Ok(Client(Arc::new(Caller { endpoints, credentials, timing, runtime })))
    }
}

fn checked_endpoint(url: &str, ca_certificate: Option<&[u8]>) -> Result<Endpoint, BoxError> {
    let endpoint = endpoint(url, ca_certificate)?;
    if endpoint.uri().path() != "/" {
        return Err("it must have no path".into());
    }
    if ca_certificate.is_some() && endpoint.uri().scheme_str() != Some("https") {
        return Err("it must be https://, since there is a ca_certificate".into());
    }
    Ok(endpoint)
}
