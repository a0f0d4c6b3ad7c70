//! The flags of every subcommand that talks to a running server.

use std::path::PathBuf;

use anyhow::Context;

use crate::calling::{self, Connection};
use crate::invisible::{check_visible, trimmed};

#[derive(Clone, clap::Args)]
pub struct Remote {
    /// The server; https:// for TLS
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "TALLYKEEP_ENDPOINT",
        default_value = "http://127.0.0.1:50051"
    )]
    pub endpoint: String,
    /// A key's secret. The variable keeps it out of process listings
    #[arg(long, global = true, env = "TALLYKEEP_KEY", hide_env_values = true)]
    key: Option<String>,
    /// Trust this PEM certificate rather than the system's
    #[arg(long, global = true, value_name = "FILE")]
    ca_certificate: Option<PathBuf>,
}

impl Remote {
    pub async fn connect(&self) -> anyhow::Result<Connection> {
        if self.ca_certificate.is_some() && !trimmed(&self.endpoint).starts_with("https://") {
            eprintln!(
                "warning: the endpoint is not https://, so nothing is encrypted and --ca-certificate is not used"
            );
        }
        self.connect_to(&self.endpoint).await
    }

    pub async fn connect_to(&self, endpoint: &str) -> anyhow::Result<Connection> {
        let authority =
            self.ca_certificate.as_ref().map(|path| std::fs::read(path).with_context(|| path.display().to_string()));
        let key = self.key.as_deref().map(trimmed).filter(|key| !key.is_empty());
        key.map_or(Ok(()), |key| check_visible("the key", key))?;
        let connected = calling::connect(trimmed(endpoint), key, authority.transpose()?).await;
        connected.with_context(|| format!("cannot reach {endpoint}"))
    }
}
