//! The import's calls. Any of them may be repeated: a part that is in already is refused as such.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::future::try_join_all;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::signal::ctrl_c;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::plan::{Plan, PlannedPart};
use super::problems::{InputFiles, Problems};
use crate::calling::{CatalogJson, Code, Connection, Status, join_catalog};
use crate::cli::output::Steps;
use crate::client::is_passing;
use crate::rules::catalog::Catalog;
use crate::rules::{AccountId, ItemId};
use crate::v1::admin_service_client::AdminServiceClient;
use crate::v1::import_service_client::ImportServiceClient;
use crate::v1::transaction_service_client::TransactionServiceClient;
use crate::v1::{self, RefusalReason, operation::Operation};

const CALLS_AT_ONCE: usize = 4;
/// Of one call.
const MAX_ENTRIES: usize = 4000;
const MAX_BYTES: usize = 512 << 10;
const MAX_REQUESTS: usize = 200;
/// How long a server may be away or too busy before the import gives up.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Importer {
    connection: Connection,
    reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Preview,
    Write,
}

/// What stands in the way of a run of plans.
struct Survey<'p> {
    run: &'p [Plan],
    refused: Vec<RefusedPart>,
    /// Those whose accounts have had an import of other rows.
    imported_otherwise: Vec<&'p Plan>,
}

/// A refusal of this part of this plan of a run.
struct RefusedPart {
    plan: usize,
    part: usize,
    refusal: v1::Refusal,
}

/// What came of one part.
enum Answer {
    /// It is in, or in a preview would go in. A preview has no id.
    Allowed {
        first_item: Option<ItemId>,
    },
    ImportedBefore {
        first_item: ItemId,
    },
    Refused(Vec<v1::Refusal>),
    Failed(v1::Error),
}

impl Answer {
    fn of(result: v1::BatchResult) -> Self {
        let Some(response) = result.response else { return Self::Failed(result.error.unwrap_or_default()) };
        let id = |text: &str| ItemId::parse("item_id", text).ok();
        if response.allowed {
            return Self::Allowed { first_item: response.results.first().and_then(|it| id(&it.first_item_id)) };
        }
        let earlier = response.refusals.iter().find(|it| it.reason() == RefusalReason::AlreadyImported);
        match earlier.and_then(|refusal| id(&refusal.item_id)) {
            Some(first_item) => Self::ImportedBefore { first_item },
            None => Self::Refused(response.refusals),
        }
    }

    fn passing_error(&self) -> Option<&v1::Error> {
        match self {
            Self::Failed(error) if is_passing(error.code.into()) => Some(error),
            _ => None,
        }
    }
}

/// Waits longer before each retry.
struct Backoff {
    pause: Duration,
    deadline: Instant,
}

impl Backoff {
    fn new() -> Self {
        Self { pause: Duration::from_millis(50), deadline: Instant::now() + PATIENCE }
    }

    /// Says whether to try again.
    async fn wait_after(&mut self, status: &Status) -> bool {
        if !is_passing(status.code()) || Instant::now() > self.deadline {
            return false;
        }
        sleep(self.pause.mul_f64(rand::random_range(0.5..1.5))).await;
        self.pause = (self.pause * 2).min(Duration::from_secs(2));
        true
    }
}

/// Cuts the plans into runs, each of which makes calls of a good size.
fn in_runs(mut plans: &mut [Plan]) -> Vec<&mut [Plan]> {
    let mut runs = Vec::new();
    while !plans.is_empty() {
        let (mut entries, mut bytes) = (0, 0);
        let fits = |plan: &&Plan| {
            entries += plan.parts.iter().map(PlannedPart::entries).sum::<usize>();
            bytes += plan.parts.iter().map(PlannedPart::bytes).sum::<usize>();
            entries <= MAX_ENTRIES && bytes <= MAX_BYTES
        };
        let length = plans.iter().take(MAX_REQUESTS).take_while(fits).count().max(1);
        let (run, rest) = plans.split_at_mut(length);
        runs.push(run);
        plans = rest;
    }
    runs
}

impl Importer {
    pub fn new(connection: Connection, reason: &str) -> Self {
        Self { connection, reason: reason.to_owned() }
    }

    /// The live catalog, and the game's time.
    pub async fn catalog_and_time(&self) -> anyhow::Result<(Catalog, i64)> {
        let parts = match AdminServiceClient::new(self.connection.clone()).get_catalog(v1::GetCatalogRequest {}).await {
            Err(status) if status.code() == Code::Unimplemented => {
                bail!("this server is of a release that cannot import")
            }
            reply => reply?.into_inner(),
        };
        let CatalogJson { version, json } = join_catalog(parts).await?;
        ensure!(version > 0, "the server has no catalog; publish one first");
        let catalog =
            serde_json::from_slice(&json).context("the server's catalog needs a newer build of this program")?;
        Ok((catalog, self.totals(&AccountId::trusted("nobody")).await?.server_time_unix_millis))
    }

    pub async fn totals(&self, account: &AccountId) -> Result<v1::GetAccountTotalsResponse, Status> {
        let mut backoff = Backoff::new();
        loop {
            let request = v1::GetAccountTotalsRequest { account_id: account.to_string() };
            match ImportServiceClient::new(self.connection.clone()).get_account_totals(request).await {
                Err(status) if backoff.wait_after(&status).await => {}
                reply => return Ok(reply?.into_inner()),
            }
        }
    }

    /// Learns which parts are in already, and what would refuse the others. It writes nothing.
    pub async fn survey(
        &self,
        plans: &mut [Plan],
        source: &dyn InputFiles,
        problems: &mut Problems,
    ) -> anyhow::Result<()> {
        let steps = Steps::begin("Checking accounts with the server", plans.len());
        let mut surveys = stream::iter(in_runs(plans)).map(|run| self.survey_run(run)).buffered(CALLS_AT_ONCE);
        while let Some(Survey { run, refused, imported_otherwise }) = surveys.try_next().await? {
            for RefusedPart { plan, part, refusal } in refused {
                problems.of_refusal(source, &run[plan].parts[part], &refusal);
            }
            imported_otherwise.into_iter().for_each(|plan| problems.of_other_import(source, plan));
            steps.advance(run.len());
        }
        Ok(())
    }

    async fn survey_run<'p>(&self, run: &'p mut [Plan]) -> anyhow::Result<Survey<'p>> {
        let mut refused = Vec::new();
        for part in 0..run.iter().map(|plan| plan.parts.len()).max().unwrap_or(0) {
            let plans = Vec::from_iter((0..run.len()).filter(|plan| part < run[*plan].parts.len()));
            let answers = self.batch(&plans, |plan| run[plan].preview(part), Mode::Preview).await?;
            for (plan, answer) in plans.into_iter().zip(answers) {
                match answer {
                    Answer::Allowed { .. } => {}
                    Answer::ImportedBefore { first_item } => run[plan].parts[part].first_item = Some(first_item),
                    Answer::Refused(all) => {
                        refused.extend(all.into_iter().map(|refusal| RefusedPart { plan, part, refusal }))
                    }
                    Answer::Failed(error) => bail!(error.message),
                }
            }
        }
        let run = &*run;
        let unfinished = Vec::from_iter(run.iter().filter(|plan| !plan.is_whole()));
        let totals = try_join_all(unfinished.iter().map(|plan| self.totals(&plan.account))).await?;
        let mut imported_otherwise = Vec::new();
        for (plan, totals) in unfinished.into_iter().zip(totals) {
            // Its own parts may have gone in meanwhile, if it is being imported from elsewhere too.
            if totals.import_ids.iter().any(|id| !plan.parts.iter().any(|part| part.import_id == *id)) {
                imported_otherwise.push(plan);
            }
        }
        Ok(Survey { run, refused, imported_otherwise })
    }

    /// Sends every part that is not in. After an interrupt or an outage it finishes the accounts under way, and begins no more.
    pub async fn send(&self, plans: &mut [Plan]) -> anyhow::Result<()> {
        let steps = Steps::begin("Importing accounts", plans.len());
        let stop = CancellationToken::new();
        let runs = stream::iter(in_runs(plans)).take_until(stop.cancelled());
        let mut sending = pin!(runs.map(|run| self.send_run(run)).buffer_unordered(CALLS_AT_ONCE));
        let mut interrupt = pin!(ctrl_c().fuse());
        let mut outcome = Ok(());
        loop {
            let sent = tokio::select! {
                sent = sending.next() => sent,
                Ok(()) = &mut interrupt => Some(Err(anyhow!("interrupted"))),
            };
            match sent {
                Some(Ok(accounts)) => steps.advance(accounts),
                Some(Err(error)) => {
                    stop.cancel();
                    outcome = outcome.and(Err(error));
                }
                None => return outcome,
            }
        }
    }

    /// Each call has the next part of every account that has one. Returns how many accounts the run has.
    async fn send_run(&self, run: &mut [Plan]) -> anyhow::Result<usize> {
        for part in 0..run.iter().map(|plan| plan.parts.len()).max().unwrap_or(0) {
            let is_due = |plan: &Plan| plan.failure.is_none() && plan.parts.get(part).is_some_and(|it| !it.is_in());
            let plans = Vec::from_iter((0..run.len()).filter(|plan| is_due(&run[*plan])));
            let answers = self.batch(&plans, |plan| run[plan].parts[part].request(), Mode::Write).await?;
            for (plan, answer) in plans.into_iter().zip(answers) {
                let Plan { parts, failure, .. } = &mut run[plan];
                match answer {
                    Answer::Allowed { first_item } => {
                        parts[part].first_item = Some(first_item.context("the reply has no id")?)
                    }
                    Answer::ImportedBefore { first_item } => parts[part].first_item = Some(first_item),
                    Answer::Refused(all) => *failure = Some(all.first().map_or("refused", |it| &it.message).to_owned()),
                    Answer::Failed(error) => *failure = Some(error.message),
                }
            }
        }
        Ok(run.len())
    }

    /// The answer to the request of each of `plans`. Those that fail for a passing reason are sent again.
    async fn batch(
        &self,
        plans: &[usize],
        request_of: impl Fn(usize) -> anyhow::Result<v1::ImportAccountRequest>,
        mode: Mode,
    ) -> anyhow::Result<Vec<Answer>> {
        let mut answers = BTreeMap::new();
        let mut pending = plans.to_vec();
        let mut backoff = Backoff::new();
        while !pending.is_empty() {
            let requests =
                pending.iter().map(|plan| Ok(self.execute(request_of(*plan)?, mode))).collect::<anyhow::Result<_>>()?;
            let mut client = TransactionServiceClient::new(self.connection.clone());
            let results = match client.batch(v1::BatchRequest { requests, brief: true }).await {
                Err(status) if backoff.wait_after(&status).await => continue,
                reply => reply?.into_inner().results,
            };
            ensure!(results.len() == pending.len(), "the reply lacks some results");
            answers.extend(pending.iter().copied().zip(results.into_iter().map(Answer::of)));
            pending.retain(|plan| answers[plan].passing_error().is_some());
            let Some(error) = pending.first().and_then(|plan| answers[plan].passing_error()) else { break };
            if !backoff.wait_after(&Status::new(error.code.into(), &error.message)).await {
                // A busy account concerns nobody else. Anything else would meet the next accounts too.
                ensure!(error.reason == "ACCOUNT_BUSY", "{}", error.message);
                break;
            }
        }
        Ok(answers.into_values().collect())
    }

    fn execute(&self, import: v1::ImportAccountRequest, mode: Mode) -> v1::ExecuteRequest {
        v1::ExecuteRequest {
            operations: vec![v1::Operation { operation: Some(Operation::ImportAccount(import)) }],
            validate_only: mode == Mode::Preview,
            reason: self.reason.clone(),
            ..Default::default()
        }
    }
}
