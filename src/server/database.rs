//! Getting the database ready at a start.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::time::{Instant, sleep};

use crate::Settings;
use crate::store::{self, Duty, Store};

const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// Each try at a lock holds up the running replicas for a moment. So the pause after one doubles, up to this.
const LONGEST_PAUSE_FOR_A_LOCK: Duration = Duration::from_secs(5);

fn store(settings: &Settings, timeout: Duration, duty: Duty) -> anyhow::Result<Store> {
    ensure!(!settings.database_url.is_empty(), "no database is set; pass --database-url, or set database_url");
    let schema = Some(settings.database_schema.clone()).filter(|schema| !schema.is_empty());
    let options = store::Options { schema, timeout, test_clock: settings.test_clock, duty };
    Store::new(&settings.database_url, options).context("database_url is wrong")
}

pub(crate) fn store_to_audit(settings: &Settings) -> anyhow::Result<Store> {
    store(settings, store::SCAN_TIMEOUT, Duty::Auditing)
}

pub(crate) async fn store_to_reshard(settings: &Settings) -> anyhow::Result<Store> {
    // A database that does not answer is given up on as soon as a replica would.
    let impatient = store(settings, settings.database_timeout, Duty::Serving)?;
    migrate(&impatient, settings.database_wait).await.context("cannot use the database")?;
    store(settings, store::SCAN_TIMEOUT, Duty::Serving)
}

/// Waits for the database, brings its schema up to date, and warns of whatever is amiss with it.
pub(super) async fn migrated_store(settings: &Settings) -> anyhow::Result<Store> {
    let store = store(settings, settings.database_timeout, Duty::Serving)?;
    store.url_notices().iter().for_each(|notice| tracing::warn!("database_url: {notice}"));
    migrate(&store, settings.database_wait).await.context("cannot use the database")?;
    let store = store.find_layout().await.context("cannot use the database")?;
    let warnings = store.connection().warnings().await.context("cannot use the database")?;
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(store)
}

async fn migrate(store: &Store, wait: Duration) -> anyhow::Result<()> {
    let (deadline, mut told) = (Instant::now() + wait, false);
    let mut pause = RETRY_PAUSE;
    loop {
        let why = match store.migrate().await {
            Err(store::Error::Away(why)) => {
                pause = RETRY_PAUSE;
                why
            }
            Err(store::Error::Locked) => {
                pause = LONGEST_PAUSE_FOR_A_LOCK.min(pause * 2);
                "another session is migrating it, or holds a lock on its tables".to_owned()
            }
            outcome => return Ok(outcome?),
        };
        if Instant::now() >= deadline {
            bail!("{why} (database_wait, {wait:?}, has passed)");
        }
        if !std::mem::replace(&mut told, true) {
            tracing::info!(why, "waiting up to {wait:?} for the database");
        }
        sleep(pause).await;
    }
}
