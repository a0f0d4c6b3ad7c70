//! Deciding a batch: its jobs in turn, each on the state that those before it left, with loads as their rules ask.

use std::sync::Arc;

use super::Shared;
use super::job::{Job, accounts_of};
use super::rounds::{MAX_ROUNDS, extra_needs, too_many_rounds};
use crate::rules::AccountId;
use crate::rules::catalog::{Catalog, CatalogId};
use crate::rules::decide::{Verdict, decide};
use crate::rules::journal::Entry;
use crate::rules::kinds::Part;
use crate::rules::state::{Need, State};
use crate::rules::weight::HEAVY;
use crate::store::{self, Circumstances, Commit, Connection};

/// Once a batch has made this many changes, its other requests wait for the next.
const MAX_CHANGES: usize = 20_000;

/// How far one batch got with a job.
#[derive(Clone)]
pub(super) enum Progress {
    Undecided,
    Decided(Verdict),
    /// Its rules asked for these accounts, which are not the job's. Locking them now would be out of
    /// order and could deadlock, so the job starts again in the next batch.
    WantsAccounts(Vec<AccountId>),
    /// It would hold up the rest of the batch, and goes to the slow lane.
    TooHeavy,
}

pub(super) struct Batch<'a> {
    jobs: &'a [Job],
    shared: &'a Shared,
    takes_heavy_jobs: bool,
    state: State,
    /// For each job, in order.
    progress: Vec<Progress>,
    commit: Commit,
    has_loaded: bool,
    missing_catalog: Option<CatalogId>,
}

/// A batch that is ready to be written. None of it counts until then.
pub(super) struct Decided {
    /// For each job, in order.
    pub progress: Vec<Progress>,
    pub commit: Arc<Commit>,
    /// The accounts as the commit will leave them.
    pub state: State,
    pub has_loaded: bool,
    /// A live catalog that this replica has yet to fetch, which it does not do while it holds locks. No job is decided.
    pub missing_catalog: Option<CatalogId>,
}

impl<'a> Batch<'a> {
    /// `state` holds what is remembered of the jobs' accounts.
    pub fn new(jobs: &'a [Job], shared: &'a Shared, state: State, takes_heavy_jobs: bool) -> Self {
        let (progress, commit) = (vec![Progress::Undecided; jobs.len()], Commit::default());
        Self { jobs, shared, takes_heavy_jobs, state, progress, commit, has_loaded: false, missing_catalog: None }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Spares the remembered accounts a look at their journals, and leaves the check to the write. A retry mostly repeats an
    /// account's newest request, so that one is looked up, and does not make the whole batch start again.
    pub fn assume_request_ids_unused(&mut self) {
        for Job { request, .. } in self.jobs {
            for id in &request.accounts {
                if let Some(account) = self.state.accounts.get_mut(id)
                    && account.newest_request.as_ref() != Some(&request.id)
                {
                    account.loaded.insert(Part::Entry(request.id.clone()));
                }
            }
        }
    }

    /// Loads the accounts that are not remembered, and fixes the batch's instant. That comes last, so that it is not before
    /// any entry that the batch builds on.
    pub async fn open(&mut self, connection: &mut Connection) -> store::Result<Circumstances> {
        // This round runs on nothing, to learn what to load, so any catalog will do for it.
        let (nothing, catalog) = (State::default(), self.shared.catalogs.latest());
        let mut needs = Vec::new();
        for (index, job) in self.jobs.iter().enumerate() {
            if job.accounts.iter().all(|account| self.state.accounts.contains_key(account)) {
                continue;
            }
            self.progress[index] = self.try_job(job, &nothing, &catalog, 0, &mut needs);
            if matches!(self.progress[index], Progress::Undecided) {
                needs.extend(job.accounts.iter().map(|account| Need::new(account, Part::Head)));
            }
        }
        needs.retain(|need| !self.state.has(need));
        // A batch that locks remembers nothing, so it loads unless it has nothing left to decide.
        let circumstances = match self.shared.store.forecast() {
            Some(forecast) if needs.is_empty() => forecast,
            _ => self.load(connection, needs).await?,
        };
        circumstances.put_into(&mut self.state);
        Ok(circumstances)
    }

    /// A job that needs more loaded falls behind the others, which is fair: they were all in flight together.
    pub async fn decide_all(&mut self, connection: &mut Connection) -> store::Result<()> {
        let Some(catalog) = self.shared.catalogs.cached_live(self.state.catalog) else {
            self.missing_catalog = Some(self.state.catalog);
            return Ok(());
        };
        let mut changes = 0;
        for round in 1..MAX_ROUNDS {
            let mut needs = Vec::new();
            for (index, job) in self.jobs.iter().enumerate() {
                if matches!(self.progress[index], Progress::Undecided) && changes < MAX_CHANGES {
                    let progress = self.try_job(job, &self.state, &catalog, round, &mut needs);
                    if let Progress::Decided(Verdict::Allowed(entries)) = &progress {
                        self.add_to_commit(job, entries);
                        changes += entries.iter().map(|entry| entry.changes().count()).sum::<usize>();
                    }
                    self.progress[index] = progress;
                }
            }
            if needs.is_empty() || changes >= MAX_CHANGES {
                return Ok(());
            }
            self.load(connection, needs).await?;
        }
        Err(too_many_rounds())
    }

    pub fn finish(mut self) -> Decided {
        self.commit.turn = next_turn(&self.state);
        for entry in &self.commit.entries {
            self.state.account_mut(&entry.account).turn = self.commit.turn;
        }
        let Self { progress, commit, state, has_loaded, missing_catalog, .. } = self;
        Decided { progress, commit: Arc::new(commit), state, has_loaded, missing_catalog }
    }

    async fn load(&mut self, connection: &mut Connection, needs: Vec<Need>) -> store::Result<Circumstances> {
        let found = connection.load_more(&mut self.state, needs).await?;
        self.has_loaded = true;
        self.set_heavy_jobs_aside();
        Ok(found)
    }

    /// If the job stays undecided, what it waits for is added to `needs`.
    fn try_job(&self, job: &Job, state: &State, catalog: &Catalog, round: usize, needs: &mut Vec<Need>) -> Progress {
        let mut wanted = match decide(&job.request, state, catalog, Some(&job.seed)) {
            Ok(verdict) if !self.takes_heavy_jobs && writes_much(&verdict, catalog) => return Progress::TooHeavy,
            Ok(verdict) => return Progress::Decided(verdict),
            Err(wanted) => wanted,
        };
        // The state only ever holds accounts that are locked or will be checked, so no rule can write to another.
        let others = beyond_accounts_of(job, &wanted);
        if !others.is_empty() {
            return Progress::WantsAccounts(others);
        }
        wanted.extend(extra_needs(&job.accounts, round));
        if !self.takes_heavy_jobs && self.shared.large_accounts.would_be_heavy(&wanted) {
            return Progress::TooHeavy;
        }
        needs.extend(wanted);
        Progress::Undecided
    }

    fn add_to_commit(&mut self, job: &Job, entries: &[Arc<Entry>]) {
        if self.state.upgrade_is_finished {
            self.commit.books.get_or_insert_default().add(&job.request, entries, &self.state);
        }
        for entry in entries {
            self.state.apply(entry);
            self.commit.entries.push(Arc::clone(entry));
        }
    }

    fn set_heavy_jobs_aside(&mut self) {
        let mut heavy = accounts_of(self.jobs);
        heavy.retain(|account| self.shared.large_accounts.weigh([*account], &self.state) > HEAVY);
        if heavy.is_empty() || self.takes_heavy_jobs {
            return;
        }
        for (job, progress) in self.jobs.iter().zip(&mut self.progress) {
            if matches!(progress, Progress::Undecided) && job.accounts.iter().any(|account| heavy.contains(&account)) {
                *progress = Progress::TooHeavy;
            }
        }
    }
}

/// A batch's turn is above that of every earlier batch of its accounts. So the feed keeps each account's order, with no
/// counter that all batches share. Otherwise it follows the clock, which only has to be roughly right.
#[expect(clippy::disallowed_methods, reason = "no rule sees this time")]
fn next_turn(state: &State) -> i64 {
    let after_earlier = state.accounts.values().map(|account| account.turn.saturating_add(1));
    after_earlier.fold(jiff::Timestamp::now().as_microsecond(), i64::max)
}

/// A small request on a small account may still do so, by changing one large item again and again.
fn writes_much(verdict: &Verdict, catalog: &Catalog) -> bool {
    let Verdict::Allowed(entries) = verdict else { return false };
    entries.iter().map(|entry| entry.weight_whatever_dropped(catalog)).fold(0, usize::saturating_add) > HEAVY
}

fn beyond_accounts_of(job: &Job, needs: &[Need]) -> Vec<AccountId> {
    let accounts = needs.iter().map(|need| &need.account);
    accounts.filter(|account| job.accounts.binary_search(account).is_err()).cloned().collect()
}
