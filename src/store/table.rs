//! What the store needs of each kind of state.

use super::error::Result;
use super::load_statement::Load;
use super::write_statement::Write;
use crate::rules::AccountId;
use crate::rules::journal::Change;

/// The table of one kind of state. No method has a default, so none can be forgotten.
///
/// Each method adds the same queries every time, with empty arrays where it has nothing to ask.
/// Leaving one out would make a new statement text, for every connection to prepare and keep.
pub trait Table {
    /// Adds a query for each part of its kind.
    fn load(&self, load: &mut Load);

    /// Adds the queries that store its kind's changes, which are oldest first. One statement may
    /// touch a row only once, so only each row's last change counts. Each query must do nothing
    /// unless `exists (table may_write)`.
    fn save(&self, changes: &[AccountChange], write: &mut Write) -> Result<()>;

    /// Adds the query that deletes all of an account's rows.
    fn erase(&self, account: &AccountId, write: &mut Write);
}

pub struct AccountChange<'a> {
    pub account: &'a str,
    pub change: &'a Change,
}
