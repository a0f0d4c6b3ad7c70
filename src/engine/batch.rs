//! The one write path: lock, load, decide, write, commit, reply, once for a whole batch.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Error, Result, Shared};
use crate::rules::decide::{Verdict, decide};
use crate::rules::journal::Entry;
use crate::rules::operation::Request;
use crate::rules::state::{Need, Part, State};
use crate::rules::{AccountId, Dice};
use crate::store::{self, Connection};

/// Rules ask for what they need as they find out. After this many rounds they get whole tables of
/// their accounts, which ends the asking.
const NARROW_ROUNDS: usize = 6;
pub(super) const MAX_ROUNDS: usize = 12;
/// Once a batch has made this many changes, its other requests wait for the next.
const MAX_CHANGES: usize = 20_000;

pub(super) struct Job {
    pub request: Request,
    pub reply: oneshot::Sender<Result<Verdict>>,
    pub queued: Instant,
}

impl Job {
    pub fn fail(self, error: impl Into<Error>) {
        let _caller_may_be_gone = self.reply.send(Err(error.into()));
    }
}

pub(super) fn accounts_of(jobs: &[Job]) -> Vec<&AccountId> {
    let mut accounts: Vec<_> = jobs.iter().flat_map(|job| &job.request.accounts).collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts
}

/// `needs`, and after the narrow rounds all of the accounts' state as well.
pub(super) fn widened(mut needs: Vec<Need>, accounts: &[AccountId], round: usize) -> Vec<Need> {
    let accounts = accounts.iter().filter(|_| round >= NARROW_ROUNDS);
    needs.extend(accounts.flat_map(|account| Part::everything().map(|part| Need::new(account, part))));
    needs
}

pub(super) fn endless() -> store::Error {
    store::Error::Failed(format!("the rules still wanted more loaded after {MAX_ROUNDS} rounds"))
}

/// A lane's means of committing.
pub(super) struct Committer {
    pub shared: Arc<Shared>,
    pub connection: Connection,
    dice: Dice,
}

impl Committer {
    pub fn new(shared: &Arc<Shared>, lane: usize) -> Self {
        Self { shared: Arc::clone(shared), connection: shared.store.connection(), dice: shared.dice(lane) }
    }

    /// Commits the jobs and answers them. On an error, `jobs` keeps those that are unanswered.
    pub async fn run(&mut self, jobs: &mut Vec<Job>, lock_timeout: Duration) -> store::Result<()> {
        // Nobody waits for these any more, and under overload they are the work to drop.
        jobs.retain(|job| !job.reply.is_closed());
        while !jobs.is_empty() {
            metrics::histogram!("tallykeep_batch_size").record(jobs.len() as f64);
            let verdicts = self.commit(jobs, lock_timeout).await.inspect_err(|_| self.connection.abandon())?;
            for (job, verdict) in std::mem::take(jobs).into_iter().zip(verdicts) {
                match verdict {
                    Some(verdict) => drop(job.reply.send(Ok(verdict))),
                    None => jobs.push(job),
                }
            }
        }
        Ok(())
    }

    async fn commit(&mut self, jobs: &[Job], lock_timeout: Duration) -> store::Result<Vec<Option<Verdict>>> {
        // A connection that sat idle may have died unnoticed, and nothing is at stake yet.
        let was_open = self.connection.is_open();
        match self.connection.begin(lock_timeout).await {
            Err(store::Error::Away(_)) if was_open => self.connection.begin(lock_timeout).await?,
            begun => begun?,
        }
        self.connection.lock(&accounts_of(jobs)).await?;
        let (verdicts, entries) = self.decide_all(jobs).await?;
        self.connection.write(&entries).await?;
        self.connection.commit().await?;
        self.shared.hub.committed(entries.iter().map(|entry| &entry.account));
        Ok(verdicts)
    }

    /// Decides each job on the state that those before it left. One that needs more loaded falls
    /// behind the others, which is fair: they were all in flight together.
    async fn decide_all(&mut self, jobs: &[Job]) -> store::Result<(Vec<Option<Verdict>>, Vec<Arc<Entry>>)> {
        // The first round runs on nothing, to learn what to load, so any catalog will do for it.
        let (mut state, mut catalog) = (State::default(), self.shared.catalogs.latest());
        let (mut verdicts, mut entries, mut changes) = (vec![None; jobs.len()], Vec::new(), 0);
        for round in 0..MAX_ROUNDS {
            let mut needs = Vec::new();
            for (job, verdict) in jobs.iter().zip(&mut verdicts).filter(|(_, verdict)| verdict.is_none()) {
                match decide(&job.request, &state, &catalog, Some(&mut self.dice)) {
                    Ok(decided) => *verdict = Some(decided),
                    Err(more) => needs.extend(widened(more, &job.request.accounts, round)),
                }
                if let Some(Verdict::Allowed(made)) = verdict {
                    made.iter().for_each(|entry| state.apply(entry));
                    changes += made.iter().map(|entry| entry.changes().count()).sum::<usize>();
                    entries.extend(made.iter().cloned());
                }
                if changes >= MAX_CHANGES {
                    return Ok((verdicts, entries));
                }
            }
            if needs.is_empty() {
                return Ok((verdicts, entries));
            }
            self.connection.load(&mut state, needs).await?;
            catalog = self.shared.catalogs.live(state.catalog, &mut self.connection).await?;
        }
        Err(endless())
    }
}
