//! The syntax of `postgres://user:password@host:port,host:port/database?name=value`.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

pub const ESCAPING: &str = "if the password holds a / or a %, percent-encode it as %2F or %25";

/// Every part of a URL, under the name of the parameter that could give it too. Hosts and ports are lists with commas.
pub type Parameters = BTreeMap<String, String>;

pub fn parameters(url: &str) -> Result<Parameters, String> {
    let Some(rest) = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://")) else {
        return Err("it must begin with postgres://, like postgres://user:password@host/database".to_owned());
    };
    let (credentials, rest) = split_off_credentials(rest);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    if database.contains('@') && servers.contains(':') && credentials.is_empty() {
        return Err(format!("it has an @ after its first /; {ESCAPING}"));
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

    let mut parameters = Parameters::new();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    for (name, value) in
        [("user", user), ("password", password), ("dbname", database), ("host", &hosts), ("port", &ports)]
    {
        if !value.is_empty() {
            parameters.insert(name.to_owned(), decode(value)?);
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or_else(|| format!("a parameter has no =; {ESCAPING}"))?;
        add(&mut parameters, &decode(name)?, value)?;
    }
    Ok(parameters)
}

fn split_off_credentials(text: &str) -> (&str, &str) {
    let before_path = text.split('/').next().unwrap_or_default();
    let is_a_query = |text: &str| text.split_once('?').is_some_and(|(_, rest)| rest.contains('='));
    match before_path.rsplit_once('@') {
        // In `host?user=a@b`, which has no path, the @ is part of a parameter.
        Some((credentials, _)) if before_path != text || !is_a_query(credentials) => {
            (credentials, &text[credentials.len() + 1..])
        }
        _ => ("", text),
    }
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|ipv6| ipv6.split_once(']')) {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn add(parameters: &mut Parameters, name: &str, value: &str) -> Result<(), String> {
    // sqlx has spellings of its own, which released URLs may use.
    let name = match name {
        "ssl-mode" => "sslmode",
        "ssl-root-cert" | "ssl-ca" => "sslrootcert",
        "ssl-cert" => "sslcert",
        "ssl-key" => "sslkey",
        other => other,
    };
    match (name, value) {
        ("ssl", "true") => drop(parameters.insert("sslmode".to_owned(), "require".to_owned())),
        // To psql a + is itself. Here, where that could not work, it is a space, as it is to sqlx.
        ("options", _) => {
            let options = parameters.entry(name.to_owned()).or_default();
            *options = format!("{options} {}", decode(&value.replace('+', " "))?).trim().to_owned();
        }
        _ => drop(parameters.insert(name.to_owned(), decode(value)?)),
    }
    Ok(())
}

fn decode(text: &str) -> Result<String, String> {
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains('\0'));
    decoded.map(String::from).ok_or_else(|| format!("a % in it begins no character; {ESCAPING}"))
}
