//! Uploading files, seeing what they would change, and publishing them.

use axum::extract::Multipart;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use maud::{Markup, html};
use uuid::Uuid;

use super::edit::{Edit, Submission};
use super::{changes, files, findings, versions};
use crate::console::actions::{Envelope, PUBLISHED, REQUEST_ID, check_typed, reason_field, typing_field};
use crate::console::addresses::{UPLOAD, VERSION};
use crate::console::fields::Fields;
use crate::console::layout::{Page, Shown};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Buttons, Number, Text};
use crate::console::widgets::{Tone, card, field, notice, table};
use crate::console::words::{all_listed, limit, listed};
use crate::v1::CatalogFile;

const WORD_FOR_RESETS: &str = "reset";

pub async fn form(visit: Visit) -> Shown {
    visit.must_be_granted("PublishCatalog")?;
    Ok(Page::new("Publish", html! { .narrow { (file_form(&visit).await?) } }))
}

async fn file_form(visit: &Visit) -> Result<Markup, Problem> {
    let version = visit.game.catalog_version;
    let live = files::of_version(visit, version).await?;
    let row = |file: &CatalogFile| {
        let label = format!("Leave out {}", file.name);
        let checkbox = html! { input type="checkbox" name="remove" value=(file.name) aria-label=(label); };
        html! {
            tr {
                (versions::file_cells(version, file))
                td { label.check { (checkbox) "Leave out" } }
            }
        }
    };
    let columns = [Text("File"), Number("Size"), Buttons];
    let live_files = table(&columns, live.iter().map(row), "The server has none, so upload the whole catalog.");
    let chooser = html! { input type="file" name="files" multiple accept=".toml,.ini,.csv,.tsv,.xlsx"; };
    Ok(html! {
        form.stack method="post" action=(UPLOAD) enctype="multipart/form-data" {
            section.card.padded.stack {
                (field("Files or sheets", chooser))
                p.muted {
                    "Each replaces the live file of its name, or is added. The other live files stay as they are. "
                    "To rename one, or to change its format, leave the old one out, and change any file that names it."
                }
                (field("Limits to reset for everybody, with commas between", html! { input.wide name="resets"; }))
                .row { button.primary { "Check and compare" } }
            }
            (card("The live files", live_files))
        }
    })
}

/// Previews or, once the form has a request id, publishes.
pub async fn submit(visit: Visit, multipart: Multipart) -> Result<Response, Problem> {
    visit.must_be_granted("PublishCatalog")?;
    let _turn = visit.site.uploads.acquire().await.map_err(Problem::internal)?;
    let edit = Edit::read(multipart).await?;
    if !edit.form.has(REQUEST_ID) {
        return Ok(preview(&visit, &edit).await?.into_response());
    }
    let page = match publish(&visit, &edit).await {
        Ok(Submission { reply, .. }) if reply.accepted => {
            return Ok(Link::to(VERSION).with("version", reply.version).with("done", PUBLISHED).into_response());
        }
        // It passed its preview, so the live catalog has changed.
        Ok(_) => {
            let again = preview(&visit, &edit).await?;
            let why = html! {
                strong {
                    "Nothing was published. "
                } "Somebody else published first. Your files may undo their change, so compare again."
            };
            Page { status: StatusCode::CONFLICT, body: html! { (notice(Tone::Bad, why)) (again.body) }, ..again }
        }
        // It keeps its request id, since it may have taken effect.
        Err(problem) => page(problem.status, html! { (problem.notice()) (confirmation(&visit, &edit, &edit.form)) }),
    };
    Ok(page.into_response())
}

fn page(status: StatusCode, body: Markup) -> Page {
    Page { status, ..Page::new("Publish", body) }
}

async fn publish(visit: &Visit, edit: &Edit) -> Result<Submission, Problem> {
    if !edit.resets(&visit.words).is_empty() {
        check_typed(WORD_FOR_RESETS, &edit.form)?;
    }
    edit.publish(visit, &Envelope::of_confirmation(&edit.form)?).await
}

async fn preview(visit: &Visit, edit: &Edit) -> Shown {
    let envelope = Envelope::of_preview(visit, Uuid::now_v7());
    let Submission { reply, steps } = match edit.publish(visit, &envelope).await {
        Ok(attempt) => attempt,
        Err(problem) => {
            return Ok(page(problem.status, html! { (problem.notice()) .narrow { (file_form(visit).await?) } }));
        }
    };
    let summary =
        html! { p.muted { @if !steps.is_empty() { (listed(steps)) ". " } "Nothing has been published yet." } };
    let warnings =
        html! { @if !reply.warnings.is_empty() { (card("Worth a look", findings::table_of(&reply.warnings))) } };
    if !reply.accepted {
        let verdict = html! { strong { "This cannot be published." } " Mend what is below, and upload again." };
        let body = html! {
            (notice(Tone::Bad, verdict))
            (summary)
            (card("Errors", findings::table_of(&reply.errors)))
            (warnings)
            .narrow { (file_form(visit).await?) }
        };
        return Ok(page(StatusCode::UNPROCESSABLE_ENTITY, body));
    }
    let changes = card("What will change", changes::table_of(&visit.words, &reply.changes));
    Ok(page(StatusCode::OK, html! { (summary) (warnings) (changes) (confirmation(visit, edit, &envelope.as_form())) }))
}

fn confirmation(visit: &Visit, edit: &Edit, form: &Fields) -> Markup {
    let resets = Vec::from_iter(edit.resets(&visit.words).iter().map(|tag| limit(tag)));
    let warning = html! { "Every player's count starts again for " strong { (all_listed(&resets)) } "." };
    html! {
        form.card.padded.stack.narrow method="post" action=(UPLOAD) enctype="multipart/form-data" {
            (Envelope::hidden_inputs(form))
            (edit.hidden_inputs())
            (reason_field(form))
            @if !resets.is_empty() {
                (notice(Tone::Warning, warning))
                (typing_field(WORD_FOR_RESETS))
            }
            .row {
                button.primary { "Publish to " (visit.site.environment()) }
                a.quiet href=(UPLOAD) { "Cancel" }
            }
        }
    }
}
