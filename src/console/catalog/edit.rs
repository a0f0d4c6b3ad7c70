//! What the form for publishing asks for: files to put in or leave out, and limits to reset.
//!
//! The preview carries the uploaded files in its form. So what is published is exactly what was previewed, on whichever
//! replica, and the console stores nothing.

use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::StatusCode;
use maud::{Markup, html};

use super::files;
use crate::catalog::MAX_CATALOG_BYTES;
use crate::console::actions::Envelope;
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::words::Words;
use crate::v1::{self, CatalogFile};

/// A whole catalog in base64, and the rest of its form.
pub const MAX_FORM_BYTES: usize = MAX_CATALOG_BYTES / 3 * 4 + (1 << 20);
/// A field `kept:NAME` holds a file that was uploaded for the preview.
const UPLOADED_PREFIX: &str = "kept:";

/// How the live catalog's files are to change.
#[derive(Default)]
pub struct Edit {
    uploaded: Vec<CatalogFile>,
    removed: Vec<String>,
    /// Its other fields.
    pub form: Fields,
}

fn unreadable(error: MultipartError) -> Problem {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Problem::invalid(format!("A catalog may be {} MiB at most.", MAX_CATALOG_BYTES >> 20))
        }
        _ => Problem::invalid("The upload did not arrive whole. Try again."),
    }
}

pub struct Submission {
    pub reply: v1::PublishCatalogResponse,
    /// What became of each file, in words.
    pub steps: Vec<String>,
}

impl Edit {
    pub async fn read(mut multipart: Multipart) -> Result<Self, Problem> {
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
            match (field.strip_prefix(UPLOADED_PREFIX), field.as_str()) {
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

    /// For the form that confirms it.
    pub fn hidden_inputs(&self) -> Markup {
        html! {
            @for file in &self.uploaded {
                input type="hidden" name={ (UPLOADED_PREFIX) (file.name) } value=(BASE64_STANDARD.encode(&file.content));
            }
            @for name in &self.removed { input type="hidden" name="remove" value=(name); }
            input type="hidden" name="resets" value=(self.form.text("resets"));
        }
    }

    /// The tags of the limits whose counts start again for everybody. The API refuses an unknown one.
    pub fn resets(&self, words: &Words) -> Vec<String> {
        let typed = self.form.text("resets").split(',').map(str::trim).filter(|name| !name.is_empty());
        typed.map(|name| words.find(name).map_or_else(|_| name.to_owned(), |limit| limit.id)).collect()
    }

    pub async fn publish(&self, visit: &Visit, envelope: &Envelope) -> Result<Submission, Problem> {
        if self.uploaded.is_empty() && self.removed.is_empty() && !self.form.has("resets") {
            return Err(Problem::invalid("Choose a file first."));
        }
        let mut files = files::of_version(visit, envelope.catalog_version).await?;
        files.retain(|file| !self.removed.contains(&file.name));
        let mut steps = Vec::from_iter(self.removed.iter().map(|name| format!("{name} is left out")));
        for file in &self.uploaded {
            steps.push(match files::put(&mut files, file.clone())? {
                Some(replaced) => format!("{replaced} is replaced"),
                None => format!("{} is added beside the live files", file.name),
            });
        }
        let request =
            v1::PublishCatalogRequest { reset_action_tags: self.resets(&visit.words), ..envelope.publishing(files) };
        Ok(Submission { reply: visit.api.admin().publish_catalog(request).await?.into_inner(), steps })
    }
}
