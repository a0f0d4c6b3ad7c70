//! Settings, layered as defaults, file, `TALLYKEEP_*` variables and flags.

mod console;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use config::{Config, ConfigError, Environment, File, FileFormat, Source, Value};
use serde::{Deserialize, Deserializer, de};

use crate::grpc::auth::Role;
use crate::invisible::{check_visible, trimmed};
use crate::rules::Name;

const DEFAULTS: &str = include_str!("defaults.toml");
const PREFIX: &str = "TALLYKEEP_";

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

    /// Reads the TOML `file`, if any, and then the environment, and lays `overrides` over both. Each
    /// override is a setting's name and its value as a variable would give it.
    pub fn load(file: Option<&Path>, overrides: &[(&str, &str)]) -> anyhow::Result<Self> {
        let defaults = File::from_str(DEFAULTS, FileFormat::Toml);
        let names = Vec::from_iter(defaults.collect()?.into_keys());
        let must_exist = |name: &str| {
            let nearest = names.iter().min_by_key(|known| strsim::levenshtein(known, name)).map_or("", String::as_str);
            ensure!(
                name.split('.').next() == Some(nearest) || name.starts_with("keys."),
                "unknown setting {name:?}; did you mean {nearest:?}?"
            );
            Ok(())
        };
        let mut builder = Config::builder().add_source(defaults);
        if let Some(path) = file {
            let source = read(path).with_context(|| path.display().to_string())?;
            source
                .collect()?
                .keys()
                .try_for_each(|name| must_exist(name))
                .with_context(|| path.display().to_string())?;
            builder = builder.add_source(source);
        }
        let Variables { known, ignored } = variables(&names)?;
        let environment = Environment::with_prefix("TALLYKEEP").prefix_separator("_").separator("__");
        builder = builder.add_source(environment.source(Some(known)));
        for (name, value) in overrides {
            must_exist(name)?;
            builder = builder.set_override(*name, Value::from(tidy(name, value)))?;
        }
        let mut settings: Self = builder.build()?.try_deserialize().context("a setting is wrong")?;
        settings.trim();
        settings
            .warnings
            .extend(ignored.iter().map(|name| format!("the variable {name:?} names no setting, and is ignored")));
        settings.check().context("a setting is wrong")?;
        Ok(settings)
    }

    /// Takes invisible characters off the ends of what the file gave.
    fn trim(&mut self) {
        let texts = [&mut self.database_url, &mut self.database_schema, &mut self.listen, &mut self.metrics_listen];
        let others = [&mut self.log, &mut self.log_format].into_iter().chain(&mut self.allowed_origins);
        let console =
            [&mut self.console_url, &mut self.oidc_issuer, &mut self.oidc_client_id, &mut self.oidc_client_secret];
        for text in
            texts.into_iter().chain(others).chain(console).chain(self.keys.values_mut().map(|key| &mut key.secret))
        {
            *text = trimmed(text).to_owned();
        }
        // Game servers sign with these too, so they stay as they are.
        for secret in &self.token_secrets {
            if let Err(found) = check_visible("one of token_secrets", secret) {
                self.warnings.push(format!("{found}; it counts as part of the secret"));
            }
        }
    }

    fn check(&self) -> anyhow::Result<()> {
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

/// A variable's or a flag's value without invisible characters at its ends.
fn tidy<'a>(name: &str, value: &'a str) -> &'a str {
    if name.to_lowercase().ends_with("token_secrets") { value } else { trimmed(value) }
}

/// The variables that have our prefix.
#[derive(Default)]
struct Variables {
    known: HashMap<String, String>,
    /// Those that name no setting. They are no error, since Kubernetes makes some.
    ignored: Vec<String>,
}

fn variables(settings: &[String]) -> anyhow::Result<Variables> {
    let mut variables = Variables::default();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy().into_owned();
        let Some(setting) = name.strip_prefix(PREFIX).and_then(|rest| rest.split("__").next()) else { continue };
        if settings.iter().any(|known| known.eq_ignore_ascii_case(setting)) {
            let value = value.to_str().with_context(|| format!("the variable {name:?} is not UTF-8"))?;
            variables.known.insert(name.clone(), tidy(&name, value).to_owned());
        } else if !["ENDPOINT", "KEY"].contains(&setting) {
            variables.ignored.push(name);
        }
    }
    Ok(variables)
}

fn read(path: &Path) -> anyhow::Result<impl Source + Send + Sync + use<>> {
    let source = File::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0, FileFormat::Toml);
    match source.collect() {
        // Between its first line and its last, the parser's message quotes the file, secrets and all.
        Err(ConfigError::FileParse { cause, .. }) => {
            let message = cause.to_string();
            Err(anyhow!(
                "{}: {}",
                message.lines().next().unwrap_or_default(),
                message.lines().last().unwrap_or_default()
            ))
        }
        _ => Ok(source),
    }
}
