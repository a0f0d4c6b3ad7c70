//! Catalogs and items' pieces are stored as the JSON of their serde names.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Error, Result};

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Failed(error.to_string()))
}

pub fn from_json<T: DeserializeOwned>(json: &str, what: &dyn Display) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Failed(format!("{what} cannot be read: {error}")))
}
