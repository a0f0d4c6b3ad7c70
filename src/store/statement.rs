//! A statement and its values, which only ever travel as parameters.
//!
//! Parameters are written `?`, not `$1`, so that whole queries can be joined into one statement.
//! A shard's tables are written like `shard.accounts`, and a statement is about one shard at most.
//!
//! Citus runs each query of a statement that inserts by itself, in order. It sends an `insert … select` whole to the shard's
//! worker only if that selects from the shard. Otherwise it commits in two phases, and may involve every worker. So a frequent
//! insert has the condition `exists (select from shard.feed_ends)`, which is always true. Such an insert must call only
//! immutable functions, or Citus 13 sends SQL that is not valid.

use std::fmt::Write;

use sqlx::postgres::{PgArguments, PgHasArrayType, PgRow};
use sqlx::{Arguments, AssertSqlSafe, Encode, FromRow, Postgres, Type};

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::Shard;

#[derive(Default)]
pub struct Statement {
    sql: String,
    placeholders: usize,
    arguments: PgArguments,
    failure: Option<sqlx::error::BoxDynError>,
    shard: Option<Shard>,
}

impl Statement {
    pub fn new(sql: &'static str) -> Self {
        let mut statement = Self::default();
        statement.sql(sql);
        statement
    }

    pub fn on(shard: &Shard, sql: &'static str) -> Self {
        Self::new(sql).about(shard)
    }

    /// For SQL that is put together from the names of tables, all of them quoted. Its parameters are written `$1`.
    pub fn composed(sql: String) -> Self {
        Self { sql, ..Self::default() }
    }

    pub fn about(self, shard: &Shard) -> Self {
        Self { shard: Some(shard.clone()), ..self }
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
        let Self { mut sql, arguments, failure, shard, .. } = std::mem::take(self);
        if let Some(failure) = failure {
            return Err(sqlx::Error::Encode(failure).into());
        }
        if let Some(shard) = &shard {
            connection.store.check_worker_of(shard)?;
            sql = shard.qualify(&sql);
        }
        let query = sqlx::query_with(AssertSqlSafe(sql), arguments);
        let rows = connection.run(async |connection| query.fetch_all(connection).await).await;
        if let (Some(shard), Err(Error::Away(_) | Error::Cancelled)) = (&shard, &rows) {
            // Its worker may have been found silent while the statement waited.
            connection.store.check_worker_of(shard)?;
        }
        rows.map_err(|error| error.in_shard(shard.map(|shard| shard.number)))
    }

    pub async fn fetch<T: for<'r> FromRow<'r, PgRow>>(&mut self, connection: &mut Connection) -> Result<Vec<T>> {
        self.rows(connection).await?.iter().map(|row| Ok(T::from_row(row)?)).collect()
    }

    /// For a statement that gives one row at most.
    pub async fn fetch_optional<T: for<'r> FromRow<'r, PgRow>>(
        &mut self,
        connection: &mut Connection,
    ) -> Result<Option<T>> {
        Ok(self.fetch(connection).await?.pop())
    }

    pub async fn finds_any(&mut self, connection: &mut Connection) -> Result<bool> {
        Ok(!self.rows(connection).await?.is_empty())
    }

    pub async fn execute(&mut self, connection: &mut Connection) -> Result<()> {
        self.rows(connection).await.map(drop)
    }
}
