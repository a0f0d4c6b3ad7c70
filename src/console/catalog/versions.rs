//! The catalogs that have been published.

use axum::response::Response;
use maud::{Markup, html};

use super::{changes, files};
use crate::console::actions::ROLL_BACK;
use crate::console::addresses::{CATALOG_FILE, VERSION, VERSIONS};
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::download;
use crate::console::layout::{Page, Shown};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Buttons, Number, Text};
use crate::console::widgets::{Tone, badge, card, facts, pager, reason, table, when};
use crate::console::words::events::staff_member;
use crate::console::words::grouped;
use crate::v1;

const PAGE_SIZE: i32 = 50;

fn live_mark(visit: &Visit, version: i64) -> Markup {
    html! { @if version == visit.game.catalog_version { (badge(Tone::Good, "Live")) } }
}

/// Nothing for the live version.
fn rollback_button(visit: &Visit, version: i64) -> Markup {
    let link = ROLL_BACK.link().with("version", version);
    html! { @if version != visit.game.catalog_version { (ROLL_BACK.small_button(visit, link)) } }
}

pub async fn list(visit: Visit) -> Shown {
    let request = v1::ListCatalogVersionsRequest { page_size: PAGE_SIZE, page_token: visit.query().owned("page") };
    let page = visit.api.admin().list_catalog_versions(request).await?.into_inner();
    let row = |it: &v1::CatalogVersion| {
        html! {
            tr {
                td.unbroken {
                    a href=(Link::to(VERSION).with("version", it.version)) {
                        "Version " (it.version)
                    } " " (live_mark(&visit, it.version))
                }
                td.unbroken { (when(it.time_unix_millis)) }
                td { bdi { (staff_member(&it.caller)) } }
                td { bdi { (it.reason) } }
                td { .links { (rollback_button(&visit, it.version)) } }
            }
        }
    };
    let columns = [Text("Version"), Text("Published"), Text("By"), Text("Why"), Buttons];
    let list = table(&columns, page.versions.iter().map(row), "No catalog has been published yet.");
    Ok(Page::new("Versions", html! { section.card { (list) (pager(&visit, "page", &page.next_page_token)) } }))
}

async fn find(visit: &Visit, version: i64) -> Result<v1::CatalogVersion, Problem> {
    let newer = every_page(|page_token| async move {
        let request = v1::ListCatalogVersionsRequest { page_size: FULL_PAGE, page_token };
        let page = visit.api.admin().list_catalog_versions(request).await?.into_inner();
        let is_further_back = page.versions.last().is_some_and(|oldest| oldest.version > version);
        Ok((page.versions, if is_further_back { page.next_page_token } else { String::new() }))
    });
    newer
        .await?
        .into_iter()
        .find(|it| it.version == version)
        .ok_or_else(|| Problem::not_found("There is no such version."))
}

pub async fn page(visit: Visit) -> Shown {
    let version = visit.query().number("version")?.unwrap_or(visit.game.catalog_version);
    let published = find(&visit, version).await?;
    let files = files::of_version(&visit, version).await?;
    let changes = visit
        .api
        .admin()
        .get_catalog_changes(v1::GetCatalogChangesRequest { version, ..Default::default() })
        .await?
        .into_inner()
        .changes;
    let record = [
        ("Published", html! { (when(published.time_unix_millis)) " UTC" }),
        ("By", html! { bdi { (staff_member(&published.caller)) } }),
        ("Why", reason(&published.reason)),
    ];
    let rows = files.iter().map(|file| html! { tr { (file_cells(version, file)) } });
    let files = table(&[Text("File"), Number("Size")], rows, "The first release published it, and kept no files.");
    let body = html! {
        .columns {
            (card("What it changed", changes::table_of(&visit.words, &changes)))
            .stack {
                (card("Record", html! { .padded { (facts(record.map(|(name, value)| (name.to_owned(), value)))) } }))
                (card("Its files", files))
            }
        }
    };
    let (badges, tools) = (live_mark(&visit, version), rollback_button(&visit, version));
    Ok(Page { badges, tools, ..Page::new(format!("Version {version}"), body) }.under(Link::to(VERSIONS), "Versions"))
}

/// Its name, which downloads it, and its size.
pub fn file_cells(version: i64, file: &v1::CatalogFile) -> Markup {
    let link = Link::to(CATALOG_FILE).with("version", version).with("name", &file.name);
    html! {
        td { a href=(link) download { (file.name) } }
        td.number { (grouped(file.content.len().div_ceil(1024) as i64)) " KiB" }
    }
}

pub async fn download(visit: Visit) -> Result<Response, Problem> {
    visit.must_be_granted("GetCatalogFiles")?;
    let version = visit.query().number("version")?.unwrap_or(visit.game.catalog_version);
    let file =
        files::of_version(&visit, version).await?.into_iter().find(|file| file.name == visit.query().text("name"));
    let file = file.ok_or_else(|| Problem::not_found("That version has no such file."))?;
    Ok(download::file(files::without_folder(&file.name), file.content))
}
