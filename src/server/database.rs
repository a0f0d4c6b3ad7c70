//! Getting the database ready at a start.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::time::{Instant, sleep};

use crate::Settings;
use crate::store::{self, Store, Usage};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

fn store(settings: &Settings, timeout: Duration, usage: Usage) -> anyhow::Result<Store> {
    ensure!(!settings.database_url.is_empty(), "no database is set; pass --database-url, or set database_url");
    let schema = Some(settings.database_schema.clone()).filter(|schema| !schema.is_empty());
    let options = store::Options { schema, timeout, test_clock: settings.test_clock, usage };
    Store::new(&settings.database_url, options).context("database_url is wrong")
}

pub(crate) fn store_to_audit(settings: &Settings) -> anyhow::Result<Store> {
    store(settings, store::SCAN_TIMEOUT, Usage::Auditing)
}

pub(crate) async fn store_to_reshard(settings: &Settings) -> anyhow::Result<Store> {
    // A database that does not answer is given up on as soon as a replica would.
    let impatient = store(settings, settings.database_timeout, Usage::Serving)?;
    migrate(&impatient, settings.database_wait).await.context("cannot use the database")?;
    store(settings, store::SCAN_TIMEOUT, Usage::Serving)
}

/// Waits for the database, brings its schema up to date, and warns of whatever is amiss with it.
pub(super) async fn migrated_store(settings: &Settings) -> anyhow::Result<Store> {
    let store = store(settings, settings.database_timeout, Usage::Serving)?;
    store.url_notices().iter().for_each(|notice| tracing::warn!("database_url: {notice}"));
    migrate(&store, settings.database_wait).await.context("cannot use the database")?;
    let store = store.find_layout().await.context("cannot use the database")?;
    let warnings = store.connection().warnings().await.context("cannot use the database")?;
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(store)
}

async fn migrate(store: &Store, wait: Duration) -> anyhow::Result<()> {
    let (deadline, mut told) = (Instant::now() + wait, false);
    loop {
        let why = match store.migrate().await {
            Err(store::Error::Away(why)) => why,
            Err(store::Error::Locked) => "another session is migrating it, or holds a lock on its tables".to_owned(),
            outcome => return Ok(outcome?),
        };
        if Instant::now() >= deadline {
            bail!("{why} (database_wait, {wait:?}, has passed)");
        }
        if !std::mem::replace(&mut told, true) {
            tracing::info!(why, "waiting up to {wait:?} for the database");
        }
        sleep(RETRY_PAUSE).await;
    }
}
