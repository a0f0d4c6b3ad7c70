//! What went wrong, in words for staff.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use maud::{Markup, html};

use super::layout::Page;
use super::widgets::{Tone, notice};
use super::words::sentence;
use crate::calling::{self, Code, Status};
use crate::v1;

pub struct Problem {
    pub status: StatusCode,
    title: &'static str,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, title: &'static str, detail: impl Into<String>) -> Self {
        Self { status, title, detail: detail.into() }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "That cannot be used", detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "Not found", detail)
    }

    pub fn not_allowed() -> Self {
        Self::new(StatusCode::FORBIDDEN, "Not allowed", "Your role does not include this. An admin can change that.")
    }

    pub fn internal(error: impl std::fmt::Display) -> Self {
        tracing::error!(%error, "a page of the console failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong", "The server's log has the cause.")
    }

    /// For showing it within a page.
    pub fn notice(&self) -> Markup {
        notice(Tone::Bad, html! { strong { (self.title) ". " } (self.detail) })
    }
}

/// The API's messages begin with the field's path, like `operations[0].expires_unix_millis`.
fn with_plain_field(error: &v1::Error) -> String {
    let name = error.field.rsplit('.').next().unwrap_or_default();
    let name = name.trim_end_matches("_unix_millis").trim_end_matches("_id").replace('_', " ");
    sentence(&error.message.replacen(&error.field, &format!("“{name}”"), 1))
}

impl From<Status> for Problem {
    fn from(status: Status) -> Self {
        let http_status = StatusCode::from_u16(calling::describe(status.code()).http_status).unwrap_or_default();
        let error = calling::as_message(&status);
        let said = sentence(&error.message);
        let (title, detail) = match status.code() {
            Code::PermissionDenied => return Self::not_allowed(),
            Code::InvalidArgument if !error.field.is_empty() => return Self::invalid(with_plain_field(&error)),
            Code::InvalidArgument | Code::OutOfRange => return Self::invalid(said),
            Code::NotFound => return Self::not_found(said),
            Code::Unauthenticated => ("You are not signed in", said),
            Code::AlreadyExists => ("Already done", "This form was sent before. Start again for a new one.".to_owned()),
            Code::FailedPrecondition => ("Not possible yet", said),
            Code::ResourceExhausted => ("The server is busy", "Try again in a moment.".to_owned()),
            Code::Unavailable if error.reason == "ECONOMY_OPENING" => ("Not ready yet", said),
            Code::Unavailable | Code::DeadlineExceeded => {
                ("The database did not answer", "Reload the page in a moment. Nothing is ever done twice.".to_owned())
            }
            _ => return Self::internal(status),
        };
        Self::new(http_status, title, detail)
    }
}

impl From<Problem> for Page {
    fn from(problem: Problem) -> Self {
        let body = html! { section.card { p.empty role="alert" { (problem.detail) } } };
        Self { status: problem.status, ..Self::new(problem.title, body) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        Page::from(self).into_response()
    }
}
