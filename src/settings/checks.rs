//! What is wrong with settings that could each be read.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};

use super::{Key, Settings};
use crate::invisible::check_visible;
use crate::rules::Name;

impl Settings {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        for (name, value, most) in [
            ("lanes", self.lanes, 64),
            ("queue_length", self.queue_length, 1_000_000),
            ("max_in_flight", self.max_in_flight, 1_000_000),
            ("max_streams", self.max_streams, 100_000_000),
            ("max_connections", self.max_connections, 10_000_000),
            ("player_streams", self.player_streams, 10_000),
            ("player_requests_per_second", self.player_requests_per_second as usize, 1_000_000),
        ] {
            ensure!((1..=most).contains(&value), "{name} must be from 1 to {most}, not {value}");
        }
        for (name, value, least_millis) in [
            ("database_timeout", self.database_timeout, 100),
            ("database_wait", self.database_wait, 0),
            ("request_timeout", self.request_timeout, 10),
            ("idle_timeout", self.idle_timeout, 100),
            ("drain_timeout", self.drain_timeout, 0),
            ("heartbeat", self.heartbeat, 10),
            ("sweep_interval", self.sweep_interval, 0),
            ("retention_interval", self.retention_interval, 10),
            ("ranking_interval", self.ranking_interval, 10),
        ] {
            ensure!(
                (least_millis..=86_400_000).contains(&value.as_millis()),
                "{name} must be from {least_millis}ms to 24h, not {}",
                humantime::format_duration(value)
            );
        }
        ensure!(
            ["text", "json"].contains(&self.log_format.as_str()),
            "log_format must be \"text\" or \"json\", not {:?}",
            self.log_format
        );
        let schema_bytes = self.database_schema.len();
        ensure!(schema_bytes <= 63, "database_schema is {schema_bytes} bytes long; Postgres allows 63");
        ensure!(
            self.tls_certificate.as_os_str().is_empty() == self.tls_key.as_os_str().is_empty(),
            "tls_certificate and tls_key go together"
        );
        ensure!(
            self.test_dice_seed == 0 || self.test_clock,
            "test_dice_seed makes rolls predictable, so it needs test_clock too"
        );
        for secret in &self.token_secrets {
            ensure!(
                secret.len() >= 32,
                "each of token_secrets must be at least 32 bytes, and one has {}",
                secret.len()
            );
        }
        let texts =
            [("database_url", &self.database_url), ("database_schema", &self.database_schema), ("log", &self.log)];
        for (name, text) in texts.into_iter().chain(self.allowed_origins.iter().map(|it| ("allowed_origins", it))) {
            check_visible(name, text)?;
        }
        for origin in &self.allowed_origins {
            let host = origin.split_once("://").map(|(_, host)| host);
            ensure!(
                host.is_some_and(|host| !host.contains(['/', '*'])),
                "allowed_origins holds {origin:?}; an origin is like \"https://game.example\""
            );
        }
        let mut names_by_secret = BTreeMap::new();
        for (name, Key { secret, .. }) in &self.keys {
            Name::parse("a key's name", name)?;
            check_secret(&format!("the secret of key {name:?}"), secret)?;
            if let Some(other) = names_by_secret.insert(secret, name) {
                bail!("the keys {other:?} and {name:?} have the same secret");
            }
        }
        self.check_console()
    }
}

fn check_secret(what: &str, secret: &str) -> anyhow::Result<()> {
    check_visible(what, secret)?;
    if let Some(before) = secret.chars().position(|c| !c.is_ascii_graphic()) {
        bail!("{what} must be ASCII with no spaces, and its character {} is not", before + 1);
    }
    ensure!(secret.len() >= 16, "{what} must be at least 16 characters, and has {}", secret.len());
    Ok(())
}
