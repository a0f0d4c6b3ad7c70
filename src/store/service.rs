//! The `service` row: the clock, and which catalog is live.

use super::connection::Connection;
use super::error::Result;
use super::session::Usage;
use super::statement::Statement;

/// Starts a statement with the table `clock (now_millis, catalog_id, broadcasts_stamp, finished_release)`.
/// It reads `clock_timestamp()`, because `now()` would be the time before the wait for locks.
pub(super) fn clock(connection: &Connection) -> Statement {
    let options = connection.store.options();
    let mut statement = Statement::new(
        "with clock as materialized (
             select case when ? then coalesce(clock_frozen_millis, real_millis + clock_offset_millis)
                         else real_millis end as now_millis,
                    catalog_id, ",
    );
    statement.sql(match options.usage {
        Usage::Serving => "broadcasts_stamp, finished_release",
        // A database that only the first release has used lacks the columns.
        Usage::Auditing => "0::bigint as broadcasts_stamp, coalesce((to_json(service) ->> 'finished_release')::integer, 1) as finished_release",
    });
    statement.sql(
        "    from service, cast(floor(date_part('epoch', clock_timestamp()) * 1000) as bigint) real_millis
             limit 1
         ) ",
    );
    statement.bind(options.test_clock);
    statement
}

#[derive(Clone, Copy)]
pub enum TestClock {
    RealTime,
    RunningFrom { unix_millis: i64 },
    FrozenAt { unix_millis: i64 },
}

impl Connection {
    /// Makes others who publish or broadcast wait for this transaction. Players' writes do not.
    pub async fn lock_service(&mut self) -> Result<()> {
        Statement::new("select from service for no key update").execute(self).await
    }

    pub async fn clock_is_frozen(&mut self) -> Result<bool> {
        let frozen = Statement::new("select from service where clock_frozen_millis is not null").rows(self).await?;
        Ok(!frozen.is_empty())
    }

    pub async fn set_clock(&mut self, clock: TestClock) -> Result<()> {
        let (frozen_millis, now_millis) = match clock {
            TestClock::RealTime => (None, None),
            TestClock::RunningFrom { unix_millis } => (None, Some(unix_millis)),
            TestClock::FrozenAt { unix_millis } => (Some(unix_millis), Some(unix_millis)),
        };
        self.check_commits_finish().await?;
        Statement::new(
            "update service
             set clock_frozen_millis = ?,
                 clock_offset_millis = coalesce(? - floor(date_part('epoch', clock_timestamp()) * 1000)::bigint, 0)",
        )
        .bind(frozen_millis)
        .bind(now_millis)
        .execute(self)
        .await
    }
}
