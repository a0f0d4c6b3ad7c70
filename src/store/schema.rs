//! Making the tables and bringing them up to date, without touching another program's.

use std::time::Duration;

use sqlx::migrate::{Migrate, MigrateError, Migrator};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};

use super::error::{Error, Result, has_code};
use super::layout::quoted;
use super::session::{Store, within};
use super::upgrade::{self, FIRST_MIGRATION, LOCKED_OUT_CHECKSUM};

const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);
/// A migration that waits for a table holds up every running replica behind it. So it gives up soon,
/// and the start tries again.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const DUPLICATE_TABLE: &str = "42P07";

/// What the database has of ours.
enum Installed {
    Nothing,
    /// Our tables, which lack these migrations.
    Tables {
        pending: Migrator,
    },
}

impl Store {
    /// Brings the schema up to date. [`Error::Locked`] means that somebody else is in the way, perhaps migrating too.
    pub async fn migrate(&self) -> Result<()> {
        let mut session = self.open(MIGRATION_TIMEOUT, None).await?;
        let found = within(self.options().timeout, inspect(&mut session)).await?;
        if !matches!(found, Installed::Tables { pending } if pending.migrations.is_empty()) {
            self.connection().check_commits_finish().await?;
            within(MIGRATION_TIMEOUT, self.migrate_under_lock(&mut session)).await?;
        }
        within(self.options().timeout, session.close()).await
    }

    async fn migrate_under_lock(&self, session: &mut PgConnection) -> Result<()> {
        // The lock belongs to the session, so Postgres must end the session of a replica that freezes.
        let timeouts = format!(
            "set lock_timeout = {}; set idle_session_timeout = {}",
            LOCK_TIMEOUT.as_millis(),
            self.options().timeout.as_millis()
        );
        sqlx::raw_sql(AssertSqlSafe(timeouts)).execute(&mut *session).await?;
        session.lock().await.map_err(explain)?;
        match inspect(session).await? {
            Installed::Tables { pending } => apply(pending, session).await,
            Installed::Nothing => self.create(session).await,
        }
    }

    /// All in one transaction, so that a clash changes nothing.
    async fn create(&self, session: &mut PgConnection) -> Result<()> {
        if is_citus_worker(session).await? {
            return Err(Error::Denied(
                "this is one of Citus's workers, and it has none of our tables; run `tallykeep reshard` on the coordinator first"
                    .to_owned(),
            ));
        }
        let mut transaction = session.begin().await?;
        if let Some(schema) = &self.options().schema {
            // Even `if not exists` needs the right to make schemas.
            let exists: bool =
                sqlx::query_scalar("select current_schema() is not null").fetch_one(&mut *transaction).await?;
            if !exists {
                let sql = format!("create schema {}", quoted(schema));
                sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *transaction).await?;
            }
        }
        apply(sqlx::migrate!(), &mut transaction).await?;
        upgrade::finish(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }
}

/// Tables that are made on a worker would be a second game, which no other node sees.
pub(super) async fn is_citus_worker(session: &mut PgConnection) -> sqlx::Result<bool> {
    let has_citus = sqlx::query_scalar("select exists (select from pg_extension where extname = 'citus')");
    let is_worker = sqlx::query_scalar("select groupid <> 0 from pg_dist_local_group");
    Ok(has_citus.fetch_one(&mut *session).await? && is_worker.fetch_one(session).await?)
}

async fn inspect(session: &mut PgConnection) -> Result<Installed> {
    let has_history = sqlx::query_scalar("select to_regclass('_sqlx_migrations') is not null");
    if !has_history.fetch_one(&mut *session).await? {
        return Ok(Installed::Nothing);
    }
    let applied = session.list_applied_migrations("_sqlx_migrations").await.map_err(explain)?;
    let mut pending = sqlx::migrate!();
    let mut lacking = Vec::new();
    for migration in pending.iter() {
        let is_first = migration.version == FIRST_MIGRATION;
        match applied.iter().find(|applied| applied.version == migration.version) {
            Some(applied) if applied.checksum == migration.checksum => {}
            Some(applied) if is_first && applied.checksum == LOCKED_OUT_CHECKSUM => {}
            None if !is_first => lacking.push(migration.clone()),
            _ => return Err(clash(&format!("_sqlx_migrations does not have our migration {}", migration.version))),
        }
    }
    pending.migrations = lacking.into();
    Ok(Installed::Tables { pending })
}

async fn apply(mut migrator: Migrator, session: &mut PgConnection) -> Result<()> {
    // The history has what was applied before, and perhaps a newer release's migrations.
    migrator.set_ignore_missing(true).set_locking(false);
    migrator.run_direct(None, session, false).await.map_err(explain)
}

fn explain(error: MigrateError) -> Error {
    match error {
        MigrateError::ExecuteMigration(error, _) if has_code(&error, &[DUPLICATE_TABLE]) => clash(&Error::from(error)),
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
        other => Error::Failed(other.to_string()),
    }
}

fn clash(evidence: &dyn std::fmt::Display) -> Error {
    Error::Denied(format!(
        "another program seems to have its tables here ({evidence}), so nothing was changed; \
         give Tallykeep a schema of its own with the setting database_schema"
    ))
}
