//! Takes a database to another number of shards, with no replica running.
//!
//! It may stop anywhere and run again. The accounts go on from where they had got to, and the rest starts over.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::upkeep::opening;
use crate::rules::economy::StaffAction;
pub use crate::store::MAX_SHARDS;
use crate::store::reshard::{Resharding, Situation};
use crate::store::{self, Store};

/// How long the sessions of a replica or a `reshard` that has just been stopped are given to end.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another `tallykeep reshard` is at work on this database")]
    AlreadyRunning,
    #[error("a replica is connected to this database, so nothing was changed; stop every replica first")]
    ReplicasRunning,
    #[error(
        "the copy differs from the original in {}, so nothing was dropped; see \"If it stops\" in docs/shards.md",
        .0.join(", ")
    )]
    CopyDiffers(Vec<&'static str>),
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub struct Request {
    pub shards: usize,
    /// Whether to go on though replicas are connected.
    pub ignores_replicas: bool,
}

pub enum Event {
    /// A part of the work begins, which has so many steps.
    Began {
        what: &'static str,
        steps: usize,
    },
    Advanced {
        steps: usize,
    },
}

pub struct Outcome {
    /// `None` if the database was already as asked.
    pub accounts_moved: Option<usize>,
    pub is_on_citus: bool,
}

/// `store` must have been migrated.
pub async fn run(store: &Store, request: Request, mut report: impl FnMut(Event)) -> Result<Outcome, Error> {
    let mut situation = wait_for_quiet(store, &request).await?;
    situation.drop_leftovers().await?;
    let is_on_citus = situation.would_distribute(request.shards);
    if situation.is_already(request.shards) {
        return Ok(Outcome { accounts_moved: None, is_on_citus });
    }
    if !situation.is_half_moved() {
        finish_upgrade(store).await?;
    }
    let mut resharding = situation.begin(request.shards).await?;
    close_books(&resharding.former).await?;

    let accounts = resharding.count_accounts().await?;
    report(Event::Began { what: "accounts copied", steps: accounts });
    for former in resharding.former.layout().shards().to_vec() {
        resharding.copy_accounts(&former, |steps| report(Event::Advanced { steps })).await?;
    }
    copy_summaries(&mut resharding, &mut report).await?;

    report(Event::Began { what: "tables verified", steps: Resharding::TABLES_COMPARED });
    let different = resharding.tables_that_differ(|| report(Event::Advanced { steps: 1 })).await?;
    if !different.is_empty() {
        return Err(Error::CopyDiffers(different));
    }
    resharding.finish().await?;
    Ok(Outcome { accounts_moved: Some(accounts), is_on_citus })
}

async fn wait_for_quiet(store: &Store, request: &Request) -> Result<Situation, Error> {
    let deadline = Instant::now() + GRACE;
    loop {
        let obstacle = match Situation::of(store).await {
            Err(store::Error::Locked) => Error::AlreadyRunning,
            situation => {
                let mut situation = situation?;
                // The replicas of a database that is half moved have been locked out already.
                let harms_none = situation.is_half_moved() || situation.is_already(request.shards);
                if request.ignores_replicas || harms_none || !situation.has_replicas().await? {
                    return Ok(situation);
                }
                Error::ReplicasRunning
            }
        };
        if Instant::now() >= deadline {
            return Err(obstacle);
        }
        sleep(POLL).await;
    }
}

/// An older release knows nothing of shards, so it must be locked out first.
async fn finish_upgrade(store: &Store) -> store::Result<()> {
    let mut connection = store.find_layout().await?.connection();
    let action = StaffAction::of_game(connection.now_millis().await?, "reshard", "finish_upgrade", String::new(), "");
    connection.finish_upgrade(action).await.map(drop)
}

/// Does what upkeep has left undone, so that there is no outbox and no opening to move.
async fn close_books(former: &Store) -> store::Result<()> {
    let mut connection = former.connection();
    for shard in former.layout().shards() {
        while connection.backlog(shard).await?.oldest_written_micros.is_some() {
            connection.number_outbox(shard).await?;
        }
        if !connection.feed_ends(shard).await?.has_opening {
            opening::record(former, shard).await?;
        }
    }
    Ok(())
}

async fn copy_summaries(resharding: &mut Resharding, report: &mut impl FnMut(Event)) -> store::Result<()> {
    report(Event::Began { what: "totals, top lists and feed copied", steps: 3 });
    resharding.clear_summaries().await?;
    resharding.copy_sums().await?;
    resharding.balance_shards().await?;
    report(Event::Advanced { steps: 1 });
    resharding.copy_top_lists().await?;
    report(Event::Advanced { steps: 1 });
    resharding.copy_feed().await?;
    report(Event::Advanced { steps: 1 });
    Ok(())
}
