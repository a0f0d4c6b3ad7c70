//! What goes with every write, and how it gets from a preview to its confirmation.

use maud::{Markup, html};
use uuid::Uuid;

use super::confirming::reason_in;
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::v1;

pub const REQUEST_ID: &str = "request_id";
const CATALOG_VERSION: &str = "catalog_version";

pub struct Envelope {
    pub request_id: String,
    pub reason: String,
    pub validate_only: bool,
    /// The catalog that the preview was made with.
    pub catalog_version: i64,
}

impl Envelope {
    pub fn of_preview(visit: &Visit, request_id: Uuid) -> Self {
        // Support cannot grant without a reason, even in a preview.
        let reason = "preview".to_owned();
        Self {
            request_id: request_id.to_string(),
            reason,
            validate_only: true,
            catalog_version: visit.game.catalog_version,
        }
    }

    /// What a preview puts into the form that confirms it.
    pub fn as_form(&self) -> Fields {
        let mut fields = Fields::default();
        fields.set(REQUEST_ID, self.request_id.clone());
        fields.set(CATALOG_VERSION, self.catalog_version.to_string());
        fields
    }

    pub fn hidden_inputs(form: &Fields) -> Markup {
        html! {
            @for name in [REQUEST_ID, CATALOG_VERSION] { input type="hidden" name=(name) value=(form.text(name)); }
        }
    }

    pub fn of_confirmation(form: &Fields) -> Result<Self, Problem> {
        Ok(Self {
            request_id: form.required(REQUEST_ID)?,
            reason: reason_in(form)?,
            validate_only: false,
            catalog_version: form.number(CATALOG_VERSION)?.unwrap_or(0),
        })
    }

    pub fn executing(&self, operation: v1::operation::Operation) -> v1::ExecuteRequest {
        v1::ExecuteRequest {
            operations: vec![v1::Operation { operation: Some(operation) }],
            request_id: self.request_id.clone(),
            reason: self.reason.clone(),
            validate_only: self.validate_only,
            ..Default::default()
        }
    }

    pub fn publishing(&self, files: Vec<v1::CatalogFile>) -> v1::PublishCatalogRequest {
        v1::PublishCatalogRequest {
            files,
            request_id: self.request_id.clone(),
            reason: self.reason.clone(),
            validate_only: self.validate_only,
            expected_version: self.catalog_version,
            ..Default::default()
        }
    }
}
