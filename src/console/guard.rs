//! Keeps other sites from acting through a staff member's browser, and from reading what it is shown.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::header::{CACHE_CONTROL, HOST};
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode};

use super::layout;
use super::problem::Problem;
use super::site::Site;
use crate::rules::quoted;

/// Longer than any call to the API may take, so it ends only a form that never finishes arriving.
const PAGE_TIMEOUT: Duration = Duration::from_secs(300);

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, browsers would not name the origin of our own forms.
    ("referrer-policy", "same-origin"),
];

pub async fn keep_other_sites_out(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let answer = async {
        let host = known_host(&site, &request)?;
        check_sender(&site, &request, &host)?;
        let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "That took too long", "Go back, and try again.");
        tokio::time::timeout(PAGE_TIMEOUT, next.run(request)).await.map_err(too_slow)
    };
    let mut response = answer.await.unwrap_or_else(|problem| layout::alone(None, problem.into()));
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Another site can point its own name at this server, which is DNS rebinding. It cannot so use a number, `localhost`
/// or the studio's name.
fn known_host(site: &Site, request: &Request) -> Result<Authority, Problem> {
    let given = request.uri().authority().map(Authority::as_str).or(header(request, HOST.as_str())).unwrap_or_default();
    let own_name = site.options.address.as_ref().and_then(|address| address.host_str());
    let is_known = |authority: &Authority| {
        let name = authority.host().to_ascii_lowercase();
        name == "localhost" || own_name == Some(&name) || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    };
    given.parse().ok().filter(is_known).ok_or_else(|| {
        let detail =
            format!("To open the console as {}, put that address into the setting console_url.", quoted(given));
        Problem::new(StatusCode::MISDIRECTED_REQUEST, "This is not the console's address", detail)
    })
}

/// A link from elsewhere, such as a ticket, may open a page. Nothing else from another site gets an answer.
fn check_sender(site: &Site, request: &Request, host: &Authority) -> Result<(), Problem> {
    let is_from_elsewhere = header(request, "sec-fetch-site").is_some_and(|it| !["same-origin", "none"].contains(&it));
    let is_allowed = if matches!(*request.method(), Method::GET | Method::HEAD) {
        !is_from_elsewhere || header(request, "sec-fetch-dest") == Some("document")
    } else {
        !is_from_elsewhere && header(request, "origin").is_some_and(|origin| is_own_origin(site, origin, host))
    };
    if !is_allowed {
        let detail = "This came from another site, so nothing was done.";
        return Err(Problem::new(StatusCode::FORBIDDEN, "Not allowed", detail));
    }
    Ok(())
}

/// A proxy may end TLS, and may send another host than the browser did.
fn is_own_origin(site: &Site, origin: &str, host: &Authority) -> bool {
    let configured = site.options.address.as_ref().map(|address| address.origin().ascii_serialization());
    origin.split_once("://").is_some_and(|(_, own)| own == host.as_str()) || Some(origin) == configured.as_deref()
}
