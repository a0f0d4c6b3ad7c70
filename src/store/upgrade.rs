//! Finishing an upgrade, which locks older releases out of the database.
//!
//! Every load reads `service.finished_release`, and a release refuses a number above its own. The
//! first release does not read it, so it is locked out by taking away two things that it needs.

use std::time::Duration;

use sqlx::PgConnection;

use super::connection::Connection;
use super::error::{Error, Result};
use crate::rules::economy::StaffAction;

/// This build's number in `service.finished_release`.
pub const RELEASE: i32 = 2;

pub(super) const FIRST_MIGRATION: i64 = 1;
/// In place of the first migration's checksum, this stops the first release from starting.
pub(super) const LOCKED_OUT_CHECKSUM: &[u8] = b"the upgrade from the first release is finished";

/// Every call waits behind this wait, so it is short.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

/// Within a transaction. Returns whether there was anything to do.
pub(super) async fn finish(session: &mut PgConnection) -> sqlx::Result<bool> {
    // Every write reads this table, so no older replica is in the middle of one from here on.
    sqlx::raw_sql("lock table service").execute(&mut *session).await?;
    let before: i32 = sqlx::query_scalar("select finished_release from service").fetch_one(&mut *session).await?;
    if before >= RELEASE {
        return Ok(false);
    }
    // Each load of a running first release names this column, and so fails.
    sqlx::raw_sql("alter table service rename only_row to is_the_one_row").execute(&mut *session).await?;
    let lock_out = sqlx::query("update _sqlx_migrations set checksum = $1 where version = $2");
    lock_out.bind(LOCKED_OUT_CHECKSUM).bind(FIRST_MIGRATION).execute(&mut *session).await?;
    // Otherwise upkeep counts what the older release left, which is too slow to do under this lock.
    sqlx::raw_sql("update feed_ends set has_opening = not exists (select from accounts)")
        .execute(&mut *session)
        .await?;
    sqlx::query("update service set finished_release = $1").bind(RELEASE).execute(session).await?;
    Ok(true)
}

impl Connection {
    /// Returns whether there was anything to do, in which case it logs `action`.
    pub async fn finish_upgrade(&mut self, action: StaffAction) -> Result<bool> {
        let mut transaction = self.begin(Some(LOCK_TIMEOUT)).await?;
        let mut finished = transaction.run(finish).await;
        if matches!(finished, Ok(true)) {
            finished = transaction.log_staff_action(action).await.and(finished);
        }
        transaction.end(finished).await
    }
}

pub(super) fn check_release(finished_release: i32) -> Result<()> {
    if finished_release > RELEASE {
        return Err(Error::Denied(format!(
            "the upgrade of this database to release {finished_release} is finished, and this is release {RELEASE}; run a newer build"
        )));
    }
    Ok(())
}
