//! A statement and its values, which only ever travel as parameters.
//!
//! Parameters are written `?`, not `$1`, so that whole queries can be joined into one statement.

use std::fmt::Write;

use sqlx::postgres::{PgArguments, PgHasArrayType, PgRow};
use sqlx::{Arguments, AssertSqlSafe, Encode, FromRow, Postgres, Type};

use super::connection::Connection;
use super::error::Result;

#[derive(Default)]
pub struct Statement {
    sql: String,
    placeholders: usize,
    arguments: PgArguments,
    failure: Option<sqlx::error::BoxDynError>,
}

impl Statement {
    pub fn new(sql: &'static str) -> Self {
        let mut statement = Self::default();
        statement.sql(sql);
        statement
    }

    /// Appends SQL. Each `?` in it stands for the next value bound.
    pub fn sql(&mut self, sql: &'static str) -> &mut Self {
        let mut pieces = sql.split('?');
        self.sql.extend(pieces.next());
        for piece in pieces {
            self.placeholders += 1;
            let _infallible = write!(self.sql, "${}{piece}", self.placeholders);
        }
        self
    }

    pub fn bind<'q>(&mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> &mut Self {
        self.failure = self.arguments.add(value).err().or(self.failure.take());
        self
    }

    /// Binds one field of every row, as an array for `unnest`.
    pub fn column<'r, R, T>(&mut self, rows: &'r [R], field: impl Fn(&'r R) -> T) -> &mut Self
    where
        T: Encode<'r, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        self.bind(rows.iter().map(field).collect::<Vec<_>>())
    }

    pub async fn rows(&mut self, connection: &mut Connection) -> Result<Vec<PgRow>> {
        let Self { sql, arguments, failure, .. } = std::mem::take(self);
        if let Some(failure) = failure {
            return Err(sqlx::Error::Encode(failure).into());
        }
        let query = sqlx::query_with(AssertSqlSafe(sql), arguments);
        connection.run(async |connection| query.fetch_all(connection).await).await
    }

    pub async fn fetch<T: for<'r> FromRow<'r, PgRow>>(&mut self, connection: &mut Connection) -> Result<Vec<T>> {
        self.rows(connection).await?.iter().map(|row| Ok(T::from_row(row)?)).collect()
    }

    pub async fn execute(&mut self, connection: &mut Connection) -> Result<()> {
        self.rows(connection).await.map(drop)
    }
}
