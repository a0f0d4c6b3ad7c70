//! A database URL, read as psql reads it. Where we cannot do as psql would, that is an error or a notice.
//!
//! sqlx's own reading differs: it takes one host, ends a password at `#` or `?`, and passes over
//! parameters that it does not know. So it is handed one host at a time, and only what it knows.

mod split;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use split::Parameters;

/// What sqlx takes as it is.
const PASSED_ON: [&str; 9] = [
    "user",
    "password",
    "dbname",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "options",
    "statement-cache-capacity",
];
/// What is acted on here.
const READ_HERE: [&str; 7] = [
    "host",
    "hostaddr",
    "port",
    "application_name",
    "fallback_application_name",
    "connect_timeout",
    "target_session_attrs",
];
/// With these, psql would check something that we cannot. Going on without would hide that.
const PROTECTIONS: [&str; 5] = ["sslcrl", "sslcrldir", "requirepeer", "require_auth", "service"];

pub struct DatabaseUrl {
    /// In the order in which to try them.
    pub hosts: Vec<PgConnectOptions>,
    pub connect_timeout: Option<Duration>,
    pub wanted: Wanted,
    /// Where psql would do otherwise, though no harm comes of it.
    pub notices: Vec<String>,
    parameters: Parameters,
}

/// `target_session_attrs`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Any,
    Primary,
    ReadWrite,
    Standby,
    ReadOnly,
}

impl DatabaseUrl {
    /// An error never quotes the user, the password or anything that may be part of them.
    pub fn parse(url: &str) -> Result<Self, String> {
        let parameters = split::parameters(url)?;
        let mut notices = unsupported(&parameters)?;
        let hosts = hosts(&parameters)?;
        if let Some(first) = hosts.first() {
            notices.extend(check_trust(first.get_ssl_mode(), &parameters)?);
        }
        let wanted = wanted(&parameters, &mut notices)?;
        Ok(Self { hosts, connect_timeout: connect_timeout(&parameters)?, wanted, notices, parameters })
    }

    /// The same user and database on a server that the URL does not name.
    pub fn on_other_host(&self, host: &str, port: u16) -> Result<PgConnectOptions, String> {
        let mut parameters = self.parameters.clone();
        parameters.remove("hostaddr");
        parameters.extend([("host".to_owned(), host.to_owned()), ("port".to_owned(), port.to_string())]);
        hosts(&parameters)?.pop().ok_or_else(|| format!("{host:?} is no host"))
    }
}

fn is_passed_on(name: &str) -> bool {
    PASSED_ON.contains(&name) || name.starts_with("options[")
}

/// A notice for each parameter that has no effect.
fn unsupported(parameters: &Parameters) -> Result<Vec<String>, String> {
    let mut notices = Vec::new();
    for (name, value) in parameters {
        if is_passed_on(name) || READ_HERE.contains(&name.as_str()) {
            continue;
        }
        let is_required = ["channel_binding", "gssencmode"].contains(&name.as_str()) && value == "require";
        if is_required || PROTECTIONS.contains(&name.as_str()) {
            return Err(format!(
                "psql obeys the parameter {name}, and Tallykeep cannot; remove it, and use sslmode=verify-full to be sure of the server"
            ));
        }
        let mut known = PASSED_ON.iter().chain(&READ_HERE);
        if let Some(meant) = known.find(|known| strsim::damerau_levenshtein(known, &name.to_lowercase()) <= 1) {
            return Err(format!("there is no parameter {name:?}; did you mean {meant}?"));
        }
        notices.push(format!("the parameter {name:?} has no effect here"));
    }
    Ok(notices)
}

fn hosts(parameters: &Parameters) -> Result<Vec<PgConnectOptions>, String> {
    let list = |name: &str| parameters.get(name).map_or_else(Vec::new, |all| Vec::from_iter(all.split(',')));
    let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = names.len().max(addresses.len()).max(1);
    if ![0, 1, count].contains(&ports.len()) {
        return Err(format!("it has {} ports for {count} hosts", ports.len()));
    }
    if ports.iter().any(|port| !port.is_empty() && port.parse::<u16>().is_err()) {
        return Err(format!("a port is not a number from 1 to 65535; {}", split::ESCAPING));
    }
    let application = parameters.get("application_name").or(parameters.get("fallback_application_name"));

    let mut hosts = Vec::new();
    for index in 0..count {
        let mut own: Vec<_> = parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        own.retain(|(name, value)| is_passed_on(name) && (*name, *value) != ("sslrootcert", "system"));
        own.extend(names.get(index).map(|name| ("host", *name)));
        own.extend(addresses.get(index).map(|address| ("hostaddr", *address)));
        own.extend(ports.get(index).or(ports.first()).map(|port| ("port", *port)));
        let options = for_sqlx(&own).parse::<PgConnectOptions>().map_err(|error| error.to_string())?;
        // A stock PgBouncer refuses `extra_float_digits`, and no float is stored.
        let options = options.extra_float_digits(None).disable_statement_logging();
        hosts.push(options.application_name(application.map_or("tallykeep", String::as_str)));
    }
    Ok(hosts)
}

/// Only through a URL does sqlx look a password up in `~/.pgpass`.
fn for_sqlx(parameters: &[(&str, &str)]) -> String {
    let mut url = "postgres://?".to_owned();
    for (name, value) in parameters.iter().filter(|(_, value)| !value.is_empty()) {
        let [name, value] = [name, value].map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC));
        url += &format!("{name}={value}&");
    }
    url
}

/// psql trusts `sslrootcert` alone, and sqlx adds it to the system's roots. The variable
/// `SSL_CERT_FILE` replaces those, so with it the two agree.
fn check_trust(mode: PgSslMode, parameters: &Parameters) -> Result<Option<String>, String> {
    let root = parameters.get("sslrootcert").cloned().or_else(|| std::env::var("PGSSLROOTCERT").ok());
    let is_the_only_root = |root: &str| {
        let replacement = std::env::var_os("SSL_CERT_FILE");
        replacement.is_some_and(|file| Path::new(&file) == Path::new(root))
            && std::env::var_os("SSL_CERT_DIR").is_none()
    };
    let remedy = "to trust sslrootcert alone, set the variable SSL_CERT_FILE to the same path, and unset SSL_CERT_DIR";
    match (mode, root.as_deref()) {
        (PgSslMode::VerifyCa | PgSslMode::VerifyFull, Some(root)) if is_the_only_root(root) => Ok(None),
        (PgSslMode::VerifyCa, _) => Err(format!(
            "with sslmode=verify-ca, any certificate from one of the system's roots would be trusted, unlike in psql; use sslmode=verify-full or, {remedy}"
        )),
        (PgSslMode::VerifyFull, Some("system") | None) | (PgSslMode::Disable, _) => Ok(None),
        (PgSslMode::VerifyFull, Some(_)) => Ok(Some(format!("the system's roots are trusted too; {remedy}"))),
        (PgSslMode::Allow, _) => Ok(Some("sslmode=allow never uses TLS here; sslmode=prefer does".to_owned())),
        (_, Some(_)) => {
            Ok(Some("the server is not checked against sslrootcert without sslmode=verify-full".to_owned()))
        }
        (_, None) => Ok(None),
    }
}

fn connect_timeout(parameters: &Parameters) -> Result<Option<Duration>, String> {
    let Some(text) = parameters.get("connect_timeout") else { return Ok(None) };
    let seconds: u32 = text.parse().map_err(|_| format!("connect_timeout must be whole seconds, not {text:?}"))?;
    Ok((seconds > 0).then(|| Duration::from_secs(seconds.into())))
}

fn wanted(parameters: &Parameters, notices: &mut Vec<String>) -> Result<Wanted, String> {
    match parameters.get("target_session_attrs").map_or("any", String::as_str) {
        "any" => Ok(Wanted::Any),
        "primary" => Ok(Wanted::Primary),
        "read-write" => Ok(Wanted::ReadWrite),
        "standby" => Ok(Wanted::Standby),
        "read-only" => Ok(Wanted::ReadOnly),
        "prefer-standby" => {
            notices.push("target_session_attrs=prefer-standby is taken as any".to_owned());
            Ok(Wanted::Any)
        }
        other => Err(format!(
            "target_session_attrs must be any, primary, read-write, standby, read-only or prefer-standby, not {other:?}"
        )),
    }
}
