//! Laying the file, the variables and the flags over the defaults.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use config::{Config, ConfigError, Environment, File, FileFormat, Source, Value};

use super::Settings;
use crate::invisible::{check_visible, trimmed};

const DEFAULTS: &str = include_str!("defaults.toml");
const PREFIX: &str = "TALLYKEEP_";

impl Settings {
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
