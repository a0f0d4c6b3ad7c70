//! The `service` row: the clock, and which catalog is live.

use super::statement::Statement;
use super::{Connection, Result};

/// Starts a statement with the table `clock (now_millis, catalog_id)`. It reads `clock_timestamp()`,
/// because `now()` would be the time before the wait for locks.
pub fn clock(connection: &Connection) -> Statement {
    let mut statement = Statement::new(
        "with clock as materialized (
             select case when ? then coalesce(clock_frozen_millis, real_millis + clock_offset_millis)
                         else real_millis end as now_millis,
                    catalog_id
             from service, cast(floor(date_part('epoch', clock_timestamp()) * 1000) as bigint) real_millis
             where only_row
         ) ",
    );
    statement.bind(connection.store.0.test_clock);
    statement
}

impl Connection {
    /// Sets the test clock, or with no time returns it to real time.
    pub async fn set_clock(&mut self, unix_millis: Option<i64>, frozen: bool) -> Result<()> {
        Statement::new(
            "update service
             set clock_frozen_millis = ?,
                 clock_offset_millis = coalesce(? - floor(date_part('epoch', clock_timestamp()) * 1000)::bigint, 0)",
        )
        .bind(unix_millis.filter(|_| frozen))
        .bind(unix_millis)
        .execute(self)
        .await
    }
}
