//! What a client sends as `authorization`.

use std::pin::Pin;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::timeout;
use tonic::metadata::AsciiMetadataValue;

use super::{BoxError, Error};

pub type Authorization = AsciiMetadataValue;

pub fn bearer(secret: &str) -> Result<Authorization, BoxError> {
    // Some editors begin a file with a byte-order mark.
    let header = format!("Bearer {}", secret.trim_start_matches('\u{feff}').trim());
    let mut header: Authorization =
        header.parse().map_err(|_| "the key holds a control character, which no key has")?;
    header.set_sensitive(true);
    Ok(header)
}

pub enum Credentials {
    None,
    Key(Authorization),
    Player(PlayerTokens),
}

impl Credentials {
    pub async fn authorization(&self, patience: Duration) -> Result<Option<Authorization>, Error> {
        match self {
            Self::None => Ok(None),
            Self::Key(header) => Ok(Some(header.clone())),
            Self::Player(tokens) => match timeout(patience, tokens.current()).await {
                Ok(token) => token.map(Some).map_err(|error| Error::no_token(&error.to_string())),
                Err(_) => Err(Error::no_token("none came in time")),
            },
        }
    }

    pub fn can_be_renewed(&self) -> bool {
        matches!(self, Self::Player(_))
    }

    /// The next call gets a new token, unless another has seen to that already.
    pub async fn discard(&self, turned_down: &Authorization) {
        if let Self::Player(tokens) = self {
            tokens.current.lock().await.take_if(|current| current == turned_down);
        }
    }
}

type Fetch = Box<dyn Fn() -> Pin<Box<dyn Future<Output = Result<String, BoxError>> + Send>> + Send + Sync>;

pub struct PlayerTokens {
    fetch: Fetch,
    current: Mutex<Option<Authorization>>,
}

impl PlayerTokens {
    pub fn new(fetch: Fetch) -> Self {
        Self { fetch, current: Mutex::default() }
    }

    /// Calls that need a token at the same time share one.
    async fn current(&self) -> Result<Authorization, BoxError> {
        let mut current = self.current.lock().await;
        if let Some(token) = &*current {
            return Ok(token.clone());
        }
        let text = (self.fetch)().await?;
        if text.trim().is_empty() {
            return Err("it is empty".into());
        }
        let token = bearer(&text)?;
        *current = Some(token.clone());
        Ok(token)
    }
}
