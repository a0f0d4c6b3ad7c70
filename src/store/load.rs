//! Loads whatever the rules asked for in one statement, and so as of one instant.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::statement::Statement;
use super::{Connection, Error, Result, accounts, items, journal, service, tallies, usages};
use crate::rules::AccountId;
use crate::rules::catalog::CatalogId;
use crate::rules::state::{Account, Need, Part, State};

/// Reads one column of the result into the state.
pub type Absorb = fn(&PgRow, usize, &mut State) -> Result<()>;

/// The statement so far. Its one row has an array of records for each section.
pub struct Load<'a> {
    statement: Statement,
    sections: Vec<Absorb>,
    needs: &'a [Need],
}

impl<'a> Load<'a> {
    /// The needs that `pick` recognises, each with its account.
    pub fn wanted<T>(&self, pick: impl Fn(&'a Part) -> Option<T>) -> Vec<(&'a str, T)> {
        self.needs.iter().filter_map(|need| Some((need.account.as_str(), pick(&need.part)?))).collect()
    }

    /// Adds a query, unless there is nothing to ask. Its first parameter is the accounts; the
    /// caller binds the rest.
    pub fn section<T>(
        &mut self,
        wanted: &[(&str, T)],
        sql: [&'static str; 2],
        absorb: Absorb,
    ) -> Option<&mut Statement> {
        if wanted.is_empty() {
            return None;
        }
        self.sections.push(absorb);
        Some(self.statement.sql(", array(").sql(sql[0]).sql(sql[1]).sql(")").column(wanted, |it| it.0))
    }
}

pub fn account<'s>(state: &'s mut State, id: &str) -> &'s mut Account {
    state.accounts.entry(AccountId::trusted(id)).or_default()
}

impl Connection {
    /// Adds `needs` to `state`. What is in memory already stays, since a batch may have changed it.
    /// The first load fixes the state's time and catalog.
    pub async fn load(&mut self, state: &mut State, mut needs: Vec<Need>) -> Result<()> {
        needs.sort_unstable();
        needs.dedup();
        let mut load = Load { statement: service::clock(self), sections: Vec::new(), needs: &needs };
        load.statement.sql("select now_millis, catalog_id");
        accounts::load(&mut load, state);
        usages::load(&mut load);
        tallies::load(&mut load);
        items::load(&mut load);
        journal::load(&mut load);
        let row = load.statement.sql(" from clock").rows(self).await?.pop();
        let row = row.ok_or_else(|| Error::Failed("the service table has lost its row".to_owned()))?;

        if state.accounts.is_empty() {
            (state.now_millis, state.catalog) = (row.try_get(0)?, CatalogId(row.try_get(1)?));
        }
        for (column, absorb) in (2..).zip(load.sections) {
            absorb(&row, column, state)?;
        }
        for Need { account, part } in needs {
            state.accounts.entry(account).or_default().loaded.insert(part);
        }
        Ok(())
    }
}
