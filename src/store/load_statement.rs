//! The one statement that holds all the queries of a load.

use sqlx::error::BoxDynError;
use sqlx::postgres::{PgRow, PgValueRef};
use sqlx::{Column, Decode, Postgres, Row, Type, TypeInfo};
use tokio::time::Instant;

use super::circumstances::Circumstances;
use super::connection::Connection;
use super::error::{Error, Result};
use super::forecast::Reading;
use super::service::read_circumstances;
use super::statement::Statement;
use crate::rules::CharacterId;
use crate::rules::kinds::{Kind, Part};
use crate::rules::state::{Need, State};

/// A row that a load brings.
///
/// Select a table's whole row, as in `select usages from usages`, and derive `sqlx::Type` on a struct
/// with the table's columns in their order. Citus can carry arrays of those, and of plain values,
/// between its nodes. It cannot carry anonymous records such as `select (a, b)`. A later migration
/// may add columns only at the end, where an older replica passes over them.
pub trait LoadedRow: for<'r> Decode<'r, Postgres> + Type<Postgres> {
    /// What is in memory already must stay, since the batch may have changed it.
    fn put_into(self, state: &mut State) -> Result<()>;
}

/// Whether a table's row has more than so many columns. `audit` also reads a database that only the
/// first release has used, whose rows end early.
pub fn has_columns_beyond(row: &PgValueRef, columns: u32) -> std::result::Result<bool, BoxDynError> {
    Ok(row.as_bytes()?.first_chunk().is_some_and(|count| u32::from_be_bytes(*count) > columns))
}

/// A need that a query answers.
pub struct Wanted<'a, T> {
    pub account: &'a str,
    pub part: T,
}

/// Reads one column of the result into the state.
type ColumnReader = fn(&PgRow, usize, &mut State) -> Result<()>;

/// The statement that loads. Its one row has the time, the live catalog, and an array for each query.
pub struct Load<'a> {
    statement: Statement,
    readers: Vec<ColumnReader>,
    /// Those that no query has taken yet.
    needs: Vec<&'a Need>,
}

impl<'a> Load<'a> {
    /// `clock` must define the table `clock`, whose `now_millis` the queries may use. `needs` are sorted.
    pub fn new(mut clock: Statement, needs: &'a [Need]) -> Self {
        clock.sql("select clock.*");
        Self { statement: clock, readers: Vec::new(), needs: needs.iter().collect() }
    }

    /// The needs that `pick` recognises. The caller must add a query for them.
    pub fn take<T>(&mut self, pick: impl Fn(&'a Part) -> Option<T>) -> Vec<Wanted<'a, T>> {
        let mut wanted = Vec::new();
        self.needs.retain(|need| match pick(&need.part) {
            Some(part) => {
                wanted.push(Wanted { account: need.account.as_str(), part });
                false
            }
            None => true,
        });
        wanted
    }

    /// The same for a part that has no key.
    pub fn take_just(&mut self, wanted: Part) -> Vec<Wanted<'a, ()>> {
        self.take(|part| (*part == wanted).then_some(()))
    }

    /// Adds a query with one column, of `R`. The caller binds its parameters.
    pub fn query<R: LoadedRow>(&mut self, sql: &'static str) -> &mut Statement {
        self.readers.push(read_column::<R>);
        self.statement.sql(", array(").sql(sql).sql(")")
    }

    /// Adds the query for [`Part::All`]. Its parameters are the accounts and the characters who look,
    /// with null for a whole account.
    pub fn query_all<R: LoadedRow>(&mut self, kind: Kind, sql: &'static str) {
        let mut wanted = self.take(|part| match part {
            Part::All(of, viewer) if *of == kind => Some(viewer.character()),
            _ => None,
        });
        // For several of its characters the whole account is read, so that what they share is read once.
        wanted.dedup_by(|next, kept| {
            let is_same_account = next.account == kept.account;
            if is_same_account {
                kept.part = None;
            }
            is_same_account
        });
        self.query::<R>(sql).column(&wanted, |it| it.account).column(&wanted, |it| it.part.map(CharacterId::as_str));
    }

    pub async fn run(mut self, connection: &mut Connection, state: &mut State) -> Result<Circumstances> {
        // Rules would take a part that nobody loaded for one that is absent.
        if !self.needs.is_empty() {
            return Err(Error::Failed("the rules asked for a part that no table loads".to_owned()));
        }
        let sent = Instant::now();
        let row = self.statement.sql(" from clock").rows(connection).await?.pop();
        let row = row.ok_or_else(|| Error::Failed("the service table has lost its row".to_owned()))?;
        let found = read_circumstances(&row, connection.store.layout())?;
        connection.store.learn(Reading { found, sent, received: Instant::now() });
        let first_array = row.len() - self.readers.len();
        for (column, read) in (first_array..).zip(self.readers) {
            read(&row, column, state)?;
        }
        Ok(found)
    }
}

fn read_column<R: LoadedRow>(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    if row.column(column).type_info().name() == "RECORD[]" {
        return Err(Error::Failed("a load selects anonymous records, which Citus cannot carry".to_owned()));
    }
    // Only the row type's name goes unchecked. Its fields' types are checked as they are read.
    for loaded in row.try_get_unchecked::<Vec<R>, _>(column)? {
        loaded.put_into(state)?;
    }
    Ok(())
}
