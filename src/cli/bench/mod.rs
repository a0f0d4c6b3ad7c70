//! `tallykeep bench`: prepare the accounts, count, apply load, and count again.

mod mix;
mod report;
mod watch;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::value_parser;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::output::progress;
use super::remote::Remote;
use crate::calling::Connection;
use report::{Answer, Measurements};
use workload::{Scenario, Workload};

/// How many calls are in flight while preparing and counting.
const SETUP_CONCURRENCY: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    scenario: Scenario,
    /// How many accounts to spread the calls over [default: 100000; 10000 for mix; 20 for wear; 1000 for watch, a stream each]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    accounts: Option<u32>,
    /// How many calls to keep in flight [default: 256; 8 for batch]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    concurrency: Option<u32>,
    /// How long to measure
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=86_400))]
    seconds: u32,
    /// How many connections the calls, or the streams, share [default: 1 for each 1000 calls or 100 streams]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    connections: Option<u32>,
    /// The limit to consume or check [default: the one with the most uses]
    #[arg(long)]
    tag: Option<String>,
    /// For wear: how many items each account holds
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = value_parser!(i32).range(1..=10_000))]
    items: i32,
    /// For watch: writes a second
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000))]
    rate: u32,
    /// For watch: the replica that holds the streams [default: the endpoint]
    #[arg(long, value_name = "URL")]
    watch_endpoint: Option<String>,
    /// Another replica. Each call goes to it or to the endpoint, at random
    #[arg(long, value_name = "URL")]
    second_endpoint: Option<String>,
    /// For mix: only the kinds of operation that the first release has
    #[arg(long)]
    first_release: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Args {
    fn accounts(&self) -> u32 {
        self.accounts.unwrap_or(match self.scenario {
            Scenario::Mix => 10_000,
            Scenario::Wear => 20,
            Scenario::Watch => 1000,
            _ => 100_000,
        })
    }

    fn concurrency(&self) -> u32 {
        self.concurrency.unwrap_or(if self.scenario == Scenario::Batch { 8 } else { 256 })
    }

    async fn connect(&self, endpoint: &str, default_count: u32) -> anyhow::Result<Vec<Connection>> {
        stream::iter(0..self.connections.unwrap_or(default_count))
            .then(|_| self.remote.connect_to(endpoint))
            .try_collect()
            .await
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let connection = args.remote.connect().await?;
    let workload = Workload::prepare(&args, &connection)
        .await
        .context("cannot prepare; all but consume, batch, check and watch need the sample catalog")?;
    let workload = Arc::new(workload);
    let counted = if args.scenario == Scenario::Health { 0 } else { args.accounts() };
    let mut before = count(&workload, &connection, (0..counted).collect()).await?;
    // The mix counts entries, which an account may have and still lack gold.
    let lacking = before.iter().filter(|(_, count)| **count == 0 || args.scenario == Scenario::Mix);
    let lacking = Vec::from_iter(lacking.map(|(account, _)| *account));
    workload.seed(&connection, &lacking).await?;
    before.extend(count(&workload, &connection, lacking).await?);
    let mut measurements = match args.scenario {
        Scenario::Watch => watch::run(&args, &workload, &connection).await?,
        _ => apply_load(&args, &workload).await?,
    };
    for (account, after) in count(&workload, &connection, measurements.expected.keys().copied().collect()).await? {
        measurements.check(account, after - before.get(&account).copied().unwrap_or(0));
    }
    measurements.report(&args)
}

/// What each of the accounts has stored of whatever the scenario changes.
async fn count(workload: &Workload, connection: &Connection, accounts: Vec<u32>) -> anyhow::Result<BTreeMap<u32, i64>> {
    let bar = progress("counting", Some(accounts.len() as u64));
    let counts =
        stream::iter(accounts).map(async |account| Ok((account, workload.stored(connection.clone(), account).await?)));
    counts.buffer_unordered(SETUP_CONCURRENCY).inspect(|_| bar.inc(1)).try_collect().await
}

async fn apply_load(args: &Args, workload: &Arc<Workload>) -> anyhow::Result<Measurements> {
    let mut replicas = Vec::new();
    for endpoint in std::iter::once(&args.remote.endpoint).chain(&args.second_endpoint) {
        replicas.push(args.connect(endpoint, args.concurrency().div_ceil(1000)).await?);
    }
    let one_to_each = |number: u32| replicas.iter().map(|all| all[number as usize % all.len()].clone()).collect();
    let callers = stream::iter(0..args.concurrency());
    let callers = callers.map(|number| workload.caller(one_to_each(number), number)).buffered(SETUP_CONCURRENCY);
    let callers: Vec<_> = callers.try_collect().await?;

    let (measurements, started) = (Arc::new(parking_lot::Mutex::new(Measurements::new()?)), Instant::now());
    let deadline = started + Duration::from_secs(args.seconds.into());
    let mut running = JoinSet::new();
    for mut caller in callers {
        let (workload, measurements) = (Arc::clone(workload), Arc::clone(&measurements));
        running.spawn(async move {
            while Instant::now() < deadline || caller.must_go_on() {
                let sent = Instant::now();
                let (calls, latency) = (workload.call(&mut caller).await, sent.elapsed());
                let failed = calls.iter().any(|call| matches!(call.answer, Answer::Failed(_)));
                calls.iter().for_each(|call| measurements.lock().record(call, latency));
                if failed {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        });
    }
    let bar = progress("seconds", Some(args.seconds.into()));
    let mut ticks = tokio::time::interval(Duration::from_millis(250));
    while !running.is_empty() {
        tokio::select! {
            Some(finished) = running.join_next() => finished?,
            _ = ticks.tick() => bar.set_position(started.elapsed().as_secs()),
        }
    }
    let mut measurements = std::mem::replace(&mut *measurements.lock(), Measurements::new()?);
    measurements.elapsed = started.elapsed();
    Ok(measurements)
}
