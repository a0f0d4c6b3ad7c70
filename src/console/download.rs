//! Files for the browser to save.

use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::problem::Problem;
use super::visit::Visit;
use crate::sheet::writing::{Cell, to_csv};

const ENCODED_IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub fn file(name: &str, content: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(name, ENCODED_IN_NAME));
    ([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition)], content).into_response()
}

pub fn csv(name: &str, columns: &[&str], rows: impl Iterator<Item = Vec<Cell>>) -> Result<Response, Problem> {
    Ok(file(&format!("{name}.csv"), to_csv(columns, &Vec::from_iter(rows)).map_err(Problem::internal)?))
}

/// Asks this page for one of its tables, by the query's `csv`.
pub fn csv_button(visit: &Visit, table: &str) -> Markup {
    html! {
        a.button.small href=(visit.here_with("csv", table)) download aria-label={ "Download " (table) " as CSV" } {
            "CSV"
        }
    }
}
