//! The web console: pages for support staff and designers, rendered on the server.
//!
//! It is a client of the API, with the signed-in person as the caller, and has no power, rule or SQL of its own.
//! A page is a function from a [`visit::Visit`] to a [`layout::Page`]. Every change goes through `actions` or,
//! for uploaded files, `catalog::upload`.

mod actions;
mod addresses;
mod api;
mod assets;
mod catalog;
mod catalog_cache;
mod clock;
mod download;
mod economy;
mod fields;
mod guard;
mod layout;
mod link;
mod players;
mod problem;
mod sign_in;
mod site;
mod visit;
mod widgets;
mod words;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::{get, post};

use addresses as at;
pub use addresses::SIGN_IN_CALLBACK;
use problem::Problem;
pub use site::Options;
use site::Site;
use visit::Visit;

/// Of every form but the catalog's upload.
const MAX_FORM_BYTES: usize = 64 << 10;

pub fn pages(options: Options) -> Router {
    let site = Arc::new(Site::new(options));
    let open_to_all = Router::new()
        .route("/", get(async || Redirect::to(at::HOME)))
        .route("/console/", get(async || Redirect::to(at::HOME)))
        .route(at::ASSETS, get(assets::asset))
        .route(at::SIGN_IN, get(sign_in::form).post(sign_in::with_key))
        .route(at::SINGLE_SIGN_ON, get(sign_in::go_to_provider))
        .route(at::SIGN_IN_CALLBACK, get(sign_in::back_from_provider))
        .route(at::SIGN_OUT, post(sign_in::sign_out));
    pages_for_staff()
        .layer(from_fn_with_state(Arc::clone(&site), visit::admit))
        .merge(open_to_all)
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(from_fn_with_state(Arc::clone(&site), guard::keep_other_sites_out))
        .with_state(site)
}

fn pages_for_staff() -> Router<Arc<Site>> {
    let upload_limit = DefaultBodyLimit::max(catalog::edit::MAX_FORM_BYTES);
    Router::new()
        .route(at::HOME, get(home))
        .route(at::PLAYERS, get(players::search::page))
        .route(at::PLAYER, get(players::overview::page))
        .route(at::PLAYER_CHANGES, get(players::changes::events))
        .route(at::PLAYER_LIMITS, get(players::limits::page))
        .route(at::HISTORY, get(players::history::page))
        .route(at::TRANSACTION, get(players::transaction::page))
        .route(at::ITEM, get(players::item::page))
        .route(at::EXPORT, get(players::export::download))
        .route(at::ACTION, get(actions::preview).post(actions::confirm))
        .route(at::ECONOMY, get(economy::overview::page))
        .route(at::ECONOMY_THING, get(economy::thing::page))
        .route(at::BROADCASTS, get(economy::broadcasts::page))
        .route(at::SWITCHES, get(economy::switches::page))
        .route(at::STAFF_LOG, get(economy::staff_log::page))
        .route(at::CATALOG, get(catalog::browse::page))
        .route(at::CATALOG_ENTRY, get(catalog::entry::page))
        .route(at::SUGGESTIONS, get(catalog::suggestions::options))
        .route(at::UPLOAD, get(catalog::upload::form).post(catalog::upload::submit).layer(upload_limit))
        .route(at::VERSIONS, get(catalog::versions::list))
        .route(at::VERSION, get(catalog::versions::page))
        .route(at::CATALOG_FILE, get(catalog::versions::download))
        .route(at::CLOCK, get(clock::page).post(clock::set))
        .fallback(async || Problem::not_found("There is no page at this address."))
}

async fn home(visit: Visit) -> Redirect {
    Redirect::to(if visit.may("ListAccounts") { at::PLAYERS } else { at::CATALOG })
}
