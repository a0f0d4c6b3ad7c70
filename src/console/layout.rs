//! A page, and the frame around it.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, html};

use super::link::Link;
use super::problem::Problem;
use super::site::Site;
use super::visit::Visit;
use super::words::{time, title};
use super::{actions, addresses as at, assets};

pub type Shown = Result<Page, Problem>;

#[derive(Clone)]
pub struct Page {
    pub title: String,
    /// The pages above it, from the top.
    pub parents: Vec<(Link, String)>,
    /// Beside the title.
    pub badges: Markup,
    /// Buttons, across from the title.
    pub tools: Markup,
    pub body: Markup,
    pub status: StatusCode,
    /// Where the browser hears that it should fetch the page again.
    pub changes: Option<Link>,
}

impl Page {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        let (badges, tools) = Default::default();
        Self { title: title.into(), parents: Vec::new(), badges, tools, body, status: StatusCode::OK, changes: None }
    }

    pub fn under(mut self, link: Link, name: impl Into<String>) -> Self {
        self.parents.push((link, name.into()));
        self
    }
}

/// `visit::admit` takes it from here, and puts the frame around it.
impl IntoResponse for Page {
    fn into_response(self) -> Response {
        axum::Extension(self).into_response()
    }
}

struct Destination {
    name: &'static str,
    path: &'static str,
    /// It is shown to those who may call this.
    rpc: &'static str,
}

const fn to(name: &'static str, path: &'static str, rpc: &'static str) -> Destination {
    Destination { name, path, rpc }
}

const MENU: [(&str, &[Destination]); 3] = [
    ("Support", &[to("Players", at::PLAYERS, "ListAccounts"), to("Staff log", at::STAFF_LOG, "ListStaffActions")]),
    (
        "Game",
        &[
            to("Economy", at::ECONOMY, "ListSupply"),
            to("Broadcasts", at::BROADCASTS, "ListBroadcasts"),
            to("Switches", at::SWITCHES, "GetCatalog"),
            to("Clock", at::CLOCK, "SetClock"),
        ],
    ),
    (
        "Design",
        &[
            to("Catalog", at::CATALOG, "GetCatalog"),
            to("Publish", at::UPLOAD, "PublishCatalog"),
            to("Versions", at::VERSIONS, "ListCatalogVersions"),
        ],
    ),
];

fn document(site: Option<&Site>, page: &Page, content: Markup) -> Response {
    let environment = site.map(|site| format!(" · {}", site.environment())).unwrap_or_default();
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) (environment) " · Tallykeep" }
                link rel="icon" href=(assets::address("icon.svg"));
                link rel="stylesheet" href=(assets::address("console.css"));
                script src=(assets::address("console.js")) {}
            }
            body { (content) }
        }
    };
    (page.status, document).into_response()
}

fn brand(site: Option<&Site>) -> Markup {
    html! {
        .brand {
            a href=(at::HOME) { img src=(assets::address("icon.svg")) alt="" width="22" height="22"; "Tallykeep" }
            @if let Some(site) = site {
                span.environment.live[!site.options.is_for_testing] title="Environment" { (site.environment()) }
            }
        }
    }
}

/// For somebody who is not signed in. With no `site`, it does not tell which environment this is.
pub fn alone(site: Option<&Site>, page: Page) -> Response {
    document(site, &page, html! { main.alone { (brand(site)) h1 { (page.title) } (page.body) } })
}

pub fn in_frame(visit: &Visit, page: Page) -> Response {
    let content = html! {
        a.skip href="#content" { "Skip to the content" }
        .frame {
            aside.sidebar { (brand(Some(&visit.site))) (menu(visit, &page)) (person(visit)) }
            .column {
                (top_bar(visit))
                (actions::notice_of_success(visit))
                main #content tabindex="-1" data-now=(visit.now_millis()) data-frozen[visit.game.clock_frozen]
                    data-changes=[&page.changes] {
                    (heading(&page))
                    (page.body)
                }
            }
        }
    };
    document(Some(&visit.site), &page, content)
}

fn menu(visit: &Visit, page: &Page) -> Markup {
    let current = page.parents.first().map_or(&visit.here, |(link, _)| link);
    let is_offered = |it: &&Destination| visit.may(it.rpc) && (it.path != at::CLOCK || visit.game.test_clock);
    html! {
        nav aria-label="Sections" {
            @for (group, destinations) in MENU {
                @let offered = destinations.iter().filter(is_offered).collect_vec();
                @if !offered.is_empty() { p { (group) } }
                @for it in offered {
                    a href=(it.path) aria-current=[(it.path == current.path).then_some("page")] { (it.name) }
                }
            }
        }
    }
}

fn person(visit: &Visit) -> Markup {
    let is_signed_in = visit.site.options.sessions.are_needed();
    html! {
        .person {
            @if is_signed_in {
                strong { bdi { (visit.person.name) } }
                small { (visit.person.roles().iter().map(|role| title(&role.to_string())).join(", ")) }
            } @else {
                strong { "No sign-in" }
                small { "With no keys, everybody is an admin." }
            }
            .row {
                button.small type="button" data-theme-switch { "Light or dark" }
                @if is_signed_in { form method="post" action=(at::SIGN_OUT) { button.small { "Sign out" } } }
            }
        }
    }
}

fn top_bar(visit: &Visit) -> Markup {
    let (path, label) =
        if visit.may("ListAccounts") { (at::PLAYERS, "Find a player") } else { (at::CATALOG, "Find an item") };
    html! {
        header.top-bar {
            form role="search" action=(path) {
                input #find type="search" name="q" placeholder=(label) aria-label=(label) aria-keyshortcuts="/";
                kbd aria-hidden="true" { "/" }
            }
            p.game-time {
                "Game time " strong data-clock { (time::instant(visit.now_millis())) } " UTC"
                @if visit.game.clock_frozen { " (stopped)" }
            }
        }
    }
}

fn heading(page: &Page) -> Markup {
    html! {
        @if !page.parents.is_empty() {
            nav.parents aria-label="Breadcrumb" {
                @for (link, name) in &page.parents { a href=(link) { bdi { (name) } } }
            }
        }
        .heading {
            h1 { bdi { (page.title) } }
            (page.badges)
            .tools { (page.tools) }
        }
    }
}
