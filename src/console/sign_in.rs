//! The sign-in page, and the cookies that carry a session.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Form, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use http::StatusCode;
use maud::html;

use super::addresses::{HOME, SIGN_IN, SINGLE_SIGN_ON};
use super::fields::Fields;
use super::layout::{self, Page};
use super::link::Link;
use super::problem::Problem;
use super::site::Site;
use super::widgets::{Tone, notice};
use crate::calling::Status;
use crate::grpc::auth::Attempt;
use crate::grpc::auth::sessions::{SESSION_LIFETIME, SessionSecret};
use crate::invisible::trimmed;
use crate::rules::quoted;

const SESSION_COOKIE: &str = "tallykeep_session";
/// Holds an attempt's secret, a space, and the page to go on to.
const ATTEMPT_COOKIE: &str = "tallykeep_sign_in";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(900);
/// So that it fits a cookie.
const MAX_NEXT_BYTES: usize = 2000;

pub fn session_secret(cookies: &CookieJar) -> Option<SessionSecret> {
    SessionSecret::parse(cookies.get(SESSION_COOKIE)?.value())
}

/// Lax, so that a link in a ticket opens signed in. The guard is what stops other sites' forms.
fn cookie(site: &Site, name: &'static str, value: String, lifetime: Duration) -> Cookie<'static> {
    let cookie = Cookie::build((name, value)).path(HOME).http_only(true).same_site(SameSite::Lax);
    cookie.secure(site.is_secure()).max_age(lifetime.try_into().unwrap_or_default()).build()
}

fn expired_cookie(site: &Site, name: &'static str) -> Cookie<'static> {
    cookie(site, name, String::new(), Duration::ZERO)
}

/// Only ever one of the console's own pages.
fn destination(next: &str) -> &str {
    let is_plain = next.len() <= MAX_NEXT_BYTES && next.chars().all(|c| c.is_ascii_graphic());
    if is_plain && next.starts_with("/console/") { next } else { HOME }
}

fn page(site: &Site, next: &str, problem: Option<Problem>) -> Response {
    let has_provider = site.options.sessions.has_provider();
    let body = html! {
        section.card.padded.stack {
            @if let Some(problem) = &problem { (problem.notice()) }
            @if has_provider {
                a.button.primary href=(Link::to(SINGLE_SIGN_ON).with("next", next)) {
                    "Sign in with your studio account"
                }
                p.divider { "or" }
            }
            form.stack method="post" action=(SIGN_IN) {
                input type="hidden" name="next" value=(next);
                label.field {
                    span { "Personal key" }
                    input type="password" name="key" required autocomplete="current-password" autofocus[!has_provider];
                }
                button.primary[!has_provider] { "Sign in" }
            }
            (notice(Tone::Plain, html! { "Whatever you change here is recorded under your name." }))
        }
    };
    let status = problem.map_or(StatusCode::OK, |problem| problem.status);
    layout::alone(Some(site), Page { status, ..Page::new("Sign in", body) })
}

fn not_signed_in(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "You are not signed in", detail)
}

fn finish(site: &Site, cookies: CookieJar, next: &str, started: Result<SessionSecret, Status>) -> Response {
    match started {
        Ok(secret) => {
            let session = cookie(site, SESSION_COOKIE, secret.to_text(), SESSION_LIFETIME);
            (cookies.add(session), Redirect::to(next)).into_response()
        }
        Err(status) => (cookies, page(site, next, Some(status.into()))).into_response(),
    }
}

pub async fn form(State(site): State<Arc<Site>>, Query(query): Query<Fields>) -> Response {
    let next = destination(query.text("next"));
    if !site.options.sessions.are_needed() {
        return Redirect::to(next).into_response();
    }
    page(&site, next, query.has("unsent").then(|| not_signed_in("Your session had ended, so nothing was done.")))
}

pub async fn with_key(State(site): State<Arc<Site>>, cookies: CookieJar, Form(form): Form<Fields>) -> Response {
    let started = site.options.sessions.start_with_key(trimmed(form.text("key"))).await;
    finish(&site, cookies, destination(form.text("next")), started)
}

pub async fn go_to_provider(
    State(site): State<Arc<Site>>,
    cookies: CookieJar,
    Query(query): Query<Fields>,
) -> Response {
    let (attempt, next) = (Attempt::begin(), destination(query.text("next")));
    match site.options.sessions.address_of_provider(&attempt).await {
        Ok(address) => {
            let kept = cookie(&site, ATTEMPT_COOKIE, format!("{} {next}", attempt.secret), ATTEMPT_LIFETIME);
            (cookies.add(kept), Redirect::to(&address)).into_response()
        }
        Err(status) => page(&site, next, Some(status.into())),
    }
}

pub async fn back_from_provider(
    State(site): State<Arc<Site>>,
    cookies: CookieJar,
    Query(query): Query<Fields>,
) -> Response {
    let kept = cookies.get(ATTEMPT_COOKIE).map(|cookie| cookie.value().to_owned()).unwrap_or_default();
    let Some((secret, next)) = kept.split_once(' ') else {
        return page(&site, HOME, Some(not_signed_in("That took too long, or was begun in another browser.")));
    };
    let (attempt, next) = (Attempt { secret: secret.to_owned() }, destination(next));
    if query.has("error") {
        let why = query.text(if query.has("error_description") { "error_description" } else { "error" });
        return page(&site, next, Some(not_signed_in(format!("The provider said {}.", quoted(why)))));
    }
    let started = site.options.sessions.start_with_code(&attempt, query.text("state"), query.text("code")).await;
    finish(&site, cookies.add(expired_cookie(&site, ATTEMPT_COOKIE)), next, started)
}

pub async fn sign_out(State(site): State<Arc<Site>>, cookies: CookieJar) -> Response {
    if let Some(secret) = session_secret(&cookies)
        && let Err(status) = site.options.sessions.end(&secret).await
    {
        return layout::alone(Some(&site), Problem::from(status).into());
    }
    (cookies.add(expired_cookie(&site, SESSION_COOKIE)), Redirect::to(SIGN_IN)).into_response()
}
