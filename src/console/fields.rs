//! The values of a query or a form. One that is missing reads as empty.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use crate::calling::parse_time;
use crate::rules::quoted;
use crate::v1;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Fields(BTreeMap<String, String>);

pub struct Part<'a, T> {
    pub entries: &'a [T],
    /// Empty on the last page.
    pub next_page_token: String,
}

impl Fields {
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn owned(&self, name: &str) -> String {
        self.text(name).to_owned()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    pub fn required(&self, name: &str) -> Result<String, Problem> {
        if !self.has(name) {
            return Err(Problem::invalid(format!("This address names no {name}. It may have been cut short.")));
        }
        Ok(self.owned(name))
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>, Problem> {
        let text = self.text(name).trim();
        let not_a_number = |_| Problem::invalid(format!("{} is not a whole number.", quoted(text)));
        (!text.is_empty()).then(|| text.parse().map_err(not_a_number)).transpose()
    }

    pub fn required_number(&self, name: &str) -> Result<i64, Problem> {
        self.number(name)?.ok_or_else(|| Problem::invalid(format!("The {name} is missing.")))
    }

    /// A date or a time, which is UTC's unless it has an offset, in Unix milliseconds. As in the API, 0 is none.
    pub fn time(&self, name: &str) -> Result<i64, Problem> {
        if !self.has(name) {
            return Ok(0);
        }
        let text = self.text(name);
        parse_time(text)
            .ok_or_else(|| Problem::invalid(format!("{} is not a time like 2030-01-31 18:00.", quoted(text))))
    }

    pub fn player(&self) -> Result<v1::Player, Problem> {
        Ok(v1::Player { account_id: self.required("account")?, character_id: self.owned("character"), claim: 0 })
    }

    /// One page of a list that the console holds whole. The field `name` is its token: how many entries go before.
    pub fn part_of<'a, T>(&self, all: &'a [T], name: &str, page_size: usize) -> Result<Part<'a, T>, Problem> {
        let start = usize::try_from(self.number(name)?.unwrap_or(0)).unwrap_or(0).min(all.len());
        let end = all.len().min(start + page_size);
        let next_page_token = if end < all.len() { end.to_string() } else { String::new() };
        Ok(Part { entries: &all[start..end], next_page_token })
    }

    /// An empty value removes it.
    pub fn set(&mut self, name: &str, value: String) {
        if value.is_empty() {
            self.0.remove(name);
        } else {
            self.0.insert(name.to_owned(), value);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}
