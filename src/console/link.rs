//! The address of a page, with its query.

use std::fmt;

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::fields::Fields;
use crate::v1;

#[derive(Clone)]
pub struct Link {
    pub path: String,
    pub query: Fields,
}

impl Link {
    pub fn to(path: &str) -> Self {
        Self { path: path.to_owned(), query: Fields::default() }
    }

    /// An empty value is left out.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.query.set(name, value.to_string());
        self
    }

    pub fn without(self, name: &str) -> Self {
        self.with(name, "")
    }

    pub fn about(self, player: &v1::Player) -> Self {
        self.with("account", &player.account_id).with("character", &player.character_id)
    }

    /// Its query, for a form to send along.
    pub fn hidden_inputs(&self) -> Markup {
        html! { @for (name, value) in self.query.iter() { input type="hidden" name=(name) value=(value); } }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = serde_urlencoded::to_string(&self.query).map_err(|_| fmt::Error)?;
        let separator = if query.is_empty() { "" } else { "?" };
        write!(f, "{}{separator}{query}", self.path)
    }
}

/// Sends the browser there.
impl IntoResponse for Link {
    fn into_response(self) -> Response {
        Redirect::to(&self.to_string()).into_response()
    }
}
