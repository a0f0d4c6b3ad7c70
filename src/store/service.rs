//! The `service` row: the clock, and which catalog is live.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::circumstances::Circumstances;
use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::{Layout, LayoutId};
use super::session::Duty;
use super::statement::Statement;
use super::upgrade::{self, RELEASE};
use crate::rules::catalog::CatalogId;
use crate::rules::mail::broadcasts::BroadcastsStamp;

/// Defines the table `clock`, whose one row is [`Circumstances`]. It reads `clock_timestamp()`, because `now()` would be
/// the time before the wait for locks.
pub(super) fn clock(connection: &Connection) -> Statement {
    let options = connection.store.options();
    let mut statement = Statement::new(
        "with clock as materialized (
             select case when ? then coalesce(clock_frozen_millis, real_micros / 1000 + clock_offset_millis)
                         else real_micros / 1000 end as now_millis,
                    real_micros, clock_frozen_millis, clock_offset_millis, catalog_id, ",
    );
    statement.sql(match options.duty {
        Duty::Serving => "broadcasts_stamp, finished_release, layout_id",
        // A database that only the first release has used lacks the columns.
        Duty::Auditing => {
            "0::bigint as broadcasts_stamp,
             coalesce((to_json(service) ->> 'finished_release')::integer, 1) as finished_release,
             coalesce((to_json(service) ->> 'layout_id')::bigint, 0) as layout_id"
        }
    });
    statement.sql(
        "    from service, cast(date_part('epoch', clock_timestamp()) * 1000000 as bigint) real_micros
             limit 1
         ) ",
    );
    statement.bind(options.test_clock);
    statement
}

/// From a row that has the columns of [`clock`].
pub(super) fn read_circumstances(row: &PgRow, layout: &Layout) -> Result<Circumstances> {
    let finished_release = row.try_get("finished_release")?;
    upgrade::check_release(finished_release)?;
    if LayoutId(row.try_get("layout_id")?) != layout.id {
        return Err(Error::Denied(
            "the database is being resharded, or has been; start again once that is done".into(),
        ));
    }
    Ok(Circumstances {
        now_millis: row.try_get("now_millis")?,
        real_micros: row.try_get("real_micros")?,
        clock_frozen_millis: row.try_get("clock_frozen_millis")?,
        clock_offset_millis: row.try_get("clock_offset_millis")?,
        catalog: CatalogId(row.try_get("catalog_id")?),
        broadcasts_stamp: BroadcastsStamp(row.try_get("broadcasts_stamp")?),
        finished_release,
        upgrade_is_finished: finished_release == RELEASE,
    })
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
        Statement::new("select from service where clock_frozen_millis is not null").finds_any(self).await
    }

    pub async fn set_clock(&mut self, clock: TestClock) -> Result<()> {
        let (frozen_millis, now_millis) = match clock {
            TestClock::RealTime => (None, None),
            TestClock::RunningFrom { unix_millis } => (None, Some(unix_millis)),
            TestClock::FrozenAt { unix_millis } => (Some(unix_millis), Some(unix_millis)),
        };
        let mut statement = Statement::new("update service set clock_frozen_millis = ?, clock_offset_millis = ");
        statement.bind(frozen_millis);
        // Citus allows no look at the time within `coalesce` or `case`.
        match now_millis {
            None => statement.sql("0"),
            Some(now_millis) => {
                statement.sql("? - floor(date_part('epoch', statement_timestamp()) * 1000)::bigint").bind(now_millis)
            }
        };
        self.check_commits_finish().await?;
        statement.execute(self).await
    }
}
