//! Uploading files, seeing what they would change, and publishing them.
//!
//! The preview carries the uploaded files in its form. So what is published is exactly what was previewed, on whichever
//! replica, and the console stores nothing.

use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use axum::response::{IntoResponse, Response};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::StatusCode;
use maud::{Markup, html};
use uuid::Uuid;

use super::{changes, files, findings, versions};
use crate::catalog::MAX_CATALOG_BYTES;
use crate::console::actions::{Envelope, REQUEST_ID, check_typed, reason_field, typing_field};
use crate::console::addresses::{UPLOAD, VERSION};
use crate::console::fields::Fields;
use crate::console::layout::{Page, Shown};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Buttons, Number, Text};
use crate::console::widgets::{Tone, card, field, notice, table};
use crate::console::words::{all_listed, limit, listed};
use crate::v1::{self, CatalogFile};

/// A whole catalog in base64, and the rest of its form.
pub const MAX_FORM_BYTES: usize = MAX_CATALOG_BYTES / 3 * 4 + (1 << 20);
/// A field `kept:NAME` holds a file that was uploaded for the preview.
const KEPT: &str = "kept:";
const WORD_FOR_RESETS: &str = "reset";

/// How the live catalog's files are to change.
#[derive(Default)]
struct Edit {
    uploaded: Vec<CatalogFile>,
    removed: Vec<String>,
    form: Fields,
}

fn unreadable(error: MultipartError) -> Problem {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Problem::invalid(format!("A catalog may be {} MiB at most.", MAX_CATALOG_BYTES >> 20))
        }
        _ => Problem::invalid("The upload did not arrive whole. Try again."),
    }
}

impl Edit {
    async fn read(mut multipart: Multipart) -> Result<Self, Problem> {
        let mut edit = Self::default();
        while let Some(part) = multipart.next_field().await.map_err(unreadable)? {
            let field = part.name().unwrap_or_default().to_owned();
            if let Some(name) = part.file_name().map(str::to_owned) {
                let content = part.bytes().await.map_err(unreadable)?.into();
                // With no file chosen, a browser sends one with no name.
                edit.uploaded.extend((!name.is_empty()).then_some(CatalogFile { name, content }));
                continue;
            }
            let text = part.text().await.map_err(unreadable)?;
            match (field.strip_prefix(KEPT), field.as_str()) {
                (Some(name), _) => {
                    let content =
                        BASE64_STANDARD.decode(text).map_err(|_| Problem::invalid("The form was damaged."))?;
                    edit.uploaded.push(CatalogFile { name: name.to_owned(), content });
                }
                (None, "remove") => edit.removed.push(text),
                (None, _) => edit.form.set(&field, text),
            }
        }
        Ok(edit)
    }

    /// The limits whose counts start again for everybody.
    fn resets(&self) -> Vec<String> {
        self.form.text("resets").split(',').map(str::trim).filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
    }

    fn confirmed(&self) -> Result<Envelope, Problem> {
        if !self.resets().is_empty() {
            check_typed(WORD_FOR_RESETS, &self.form)?;
        }
        Envelope::of_confirmation(&self.form)
    }

    async fn publish(&self, visit: &Visit, envelope: &Envelope) -> Result<v1::PublishCatalogResponse, Problem> {
        let mut files = files::of_version(visit, envelope.catalog_version).await?;
        files.retain(|file| !self.removed.contains(&file.name));
        for file in &self.uploaded {
            files::put(&mut files, file.clone())?;
        }
        let request = v1::PublishCatalogRequest { reset_action_tags: self.resets(), ..envelope.publishing(files) };
        Ok(visit.api.admin().publish_catalog(request).await?.into_inner())
    }

    fn confirmation(&self, visit: &Visit, form: &Fields) -> Markup {
        let resets = Vec::from_iter(self.resets().iter().map(|tag| limit(tag)));
        html! {
            form.card.padded.stack method="post" action=(UPLOAD) enctype="multipart/form-data" {
                (Envelope::hidden_inputs(form))
                @for file in &self.uploaded {
                    input type="hidden" name={ (KEPT) (file.name) } value=(BASE64_STANDARD.encode(&file.content));
                }
                @for name in &self.removed { input type="hidden" name="remove" value=(name); }
                input type="hidden" name="resets" value=(self.form.text("resets"));
                (reason_field(form))
                @if !resets.is_empty() {
                    (notice(Tone::Warning, html! { "Every player's count starts again for " strong { (all_listed(&resets)) } "." }))
                    (typing_field(WORD_FOR_RESETS))
                }
                .row {
                    button.primary { "Publish to " (visit.site.environment()) }
                    a.quiet href=(UPLOAD) { "Cancel" }
                }
            }
        }
    }

    fn summary(&self) -> Markup {
        html! {
            p.muted {
                "Uploaded: " (listed(self.uploaded.iter().map(|file| file.name.clone()).collect())) ". "
                @if !self.removed.is_empty() { "Left out: " (listed(self.removed.clone())) ". " }
                "Nothing has been published yet."
            }
        }
    }
}

pub async fn form(visit: Visit) -> Shown {
    visit.must_be_granted("PublishCatalog")?;
    Ok(Page::new("Publish", html! { .narrow { (file_form(&visit).await?) } }))
}

async fn file_form(visit: &Visit) -> Result<Markup, Problem> {
    let version = visit.game.catalog_version;
    let live = files::of_version(visit, version).await?;
    let row = |file: &CatalogFile| {
        html! {
            tr {
                (versions::file_cells(version, file))
                td { label.check { input type="checkbox" name="remove" value=(file.name) aria-label={ "Leave out " (file.name) }; "Leave out" } }
            }
        }
    };
    let chooser = html! { input type="file" name="files" multiple accept=".toml,.ini,.csv,.tsv,.xlsx"; };
    Ok(html! {
        form.stack method="post" action=(UPLOAD) enctype="multipart/form-data" {
            section.card.padded.stack {
                (field("Files or sheets", chooser))
                p.muted { "Each replaces the live file of its name, or is added. The other live files stay as they are." }
                (field("Limits to reset for everybody, if any, with commas between", html! { input.wide name="resets"; }))
                .row { button.primary { "Check and compare" } }
            }
            (card("The live files", table(&[Text("File"), Number("Size"), Buttons], live.iter().map(row), "The server has none, so upload the whole catalog.")))
        }
    })
}

/// Previews or, once the form has a request id, publishes.
pub async fn submit(visit: Visit, multipart: Multipart) -> Result<Response, Problem> {
    visit.must_be_granted("PublishCatalog")?;
    let _turn = visit.site.uploads.acquire().await.map_err(Problem::internal)?;
    let edit = Edit::read(multipart).await?;
    let is_confirmed = edit.form.has(REQUEST_ID);
    let of_preview = Envelope::of_preview(&visit, Uuid::now_v7());
    let attempt = async {
        if is_confirmed {
            edit.publish(&visit, &edit.confirmed()?).await
        } else {
            edit.publish(&visit, &of_preview).await
        }
    };
    let (status, body) = match attempt.await {
        Ok(reply) if !reply.accepted => (StatusCode::UNPROCESSABLE_ENTITY, rejection(&visit, &edit, &reply).await?),
        Ok(reply) if is_confirmed => return Ok(Link::to(VERSION).with("version", reply.version).into_response()),
        Ok(reply) => (StatusCode::OK, preview(&visit, &edit, &reply, &of_preview)),
        Err(problem) if is_confirmed => {
            (problem.status, html! { (problem.notice()) (edit.confirmation(&visit, &edit.form)) })
        }
        Err(problem) => (problem.status, html! { (problem.notice()) .narrow { (file_form(&visit).await?) } }),
    };
    Ok(Page { status, ..Page::new("Publish", body) }.into_response())
}

fn warnings(reply: &v1::PublishCatalogResponse) -> Markup {
    html! { @if !reply.warnings.is_empty() { (card("Worth a look", findings::table_of(&reply.warnings))) } }
}

async fn rejection(visit: &Visit, edit: &Edit, reply: &v1::PublishCatalogResponse) -> Result<Markup, Problem> {
    Ok(html! {
        (notice(Tone::Bad, html! { strong { "This cannot be published." } " Mend what is below, and upload again." }))
        (edit.summary())
        (card("Errors", findings::table_of(&reply.errors)))
        (warnings(reply))
        .narrow { (file_form(visit).await?) }
    })
}

fn preview(visit: &Visit, edit: &Edit, reply: &v1::PublishCatalogResponse, envelope: &Envelope) -> Markup {
    html! {
        (edit.summary())
        (warnings(reply))
        (card("What will change", changes::table_of(&visit.words, &reply.changes)))
        @if reply.changes.is_empty() {
            p { a.button href=(UPLOAD) { "Upload other files" } }
        } @else {
            .narrow { (edit.confirmation(visit, &envelope.as_form())) }
        }
    }
}
