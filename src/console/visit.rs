//! One signed-in person's request for a page.

use std::sync::Arc;

use axum::extract::{Extension, FromRequestParts, Query, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum_extra::extract::CookieJar;
use http::request::Parts;
use http::{Method, StatusCode};

use super::addresses::{HOME, SIGN_IN};
use super::api::Api;
use super::fields::Fields;
use super::layout::{self, Page};
use super::link::Link;
use super::problem::Problem;
use super::sign_in::session_secret;
use super::site::Site;
use super::words::Words;
use crate::grpc::Gateway;
use crate::grpc::auth::Caller;
use crate::v1;

#[derive(Clone)]
pub struct Visit {
    pub site: Arc<Site>,
    pub person: Caller,
    pub api: Api,
    pub game: v1::GetGameStatusResponse,
    pub words: Words,
    /// The address that was asked for.
    pub here: Link,
}

impl Visit {
    pub fn query(&self) -> &Fields {
        &self.here.query
    }

    /// This page with one value of its query changed.
    pub fn here_with(&self, name: &str, value: impl ToString) -> Link {
        self.here.clone().without("done").with(name, value)
    }

    /// The game's time.
    pub fn now_millis(&self) -> i64 {
        self.game.server_time_unix_millis
    }

    /// For leaving out what the API would deny anyway.
    pub fn may(&self, rpc: &str) -> bool {
        self.person.must_be_granted(rpc).is_ok()
    }

    pub fn must_be_granted(&self, rpc: &str) -> Result<(), Problem> {
        Ok(self.person.must_be_granted(rpc)?)
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.remove().ok_or_else(|| Problem::internal("a page is outside `admit`"))
    }
}

/// Sends strangers to sign in. For the others it makes the [`Visit`], and puts the frame around the page.
pub async fn admit(
    State(site): State<Arc<Site>>,
    Extension(gateway): Extension<Gateway>,
    Query(query): Query<Fields>,
    cookies: CookieJar,
    mut request: Request,
    next: Next,
) -> Response {
    let here = Link { path: request.uri().path().to_owned(), query };
    let visit = match begin(&site, gateway, &cookies, here.clone()).await {
        Ok(Some(visit)) => visit,
        Ok(None) if request.method() == Method::GET => return Link::to(SIGN_IN).with("next", here).into_response(),
        Ok(None) => return Link::to(SIGN_IN).with("next", HOME).with("unsent", "yes").into_response(),
        Err(problem) => return layout::alone(Some(&site), problem.into()),
    };
    request.extensions_mut().insert(visit.clone());
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Page>() {
        Some(page) => layout::in_frame(&visit, page),
        None if response.status().is_client_error() => layout::in_frame(&visit, unreadable(response.status()).into()),
        None => response,
    }
}

/// For what axum turns down before a page sees it.
fn unreadable(status: StatusCode) -> Problem {
    let is_large = status == StatusCode::PAYLOAD_TOO_LARGE;
    let detail =
        if is_large { "The form is too large." } else { "This is not a request that the console's pages make." };
    Problem::new(status, "That cannot be used", detail)
}

async fn begin(site: &Arc<Site>, gateway: Gateway, cookies: &CookieJar, here: Link) -> Result<Option<Visit>, Problem> {
    let Some(person) = site.options.sessions.person(session_secret(cookies).as_ref()).await? else { return Ok(None) };
    let api = Api(gateway.connect(person.clone()));
    let game = api.admin().get_game_status(v1::GetGameStatusRequest {}).await?.into_inner();
    let words = Words { catalog: site.catalogs.get(&api, game.catalog_version).await? };
    Ok(Some(Visit { site: Arc::clone(site), person, api, game, words, here }))
}
