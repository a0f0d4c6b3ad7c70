//! The watch scenario: a stream for each account, and consumes at a steady rate.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, sleep};

use super::report::{Answer, Call, Measurements};
use super::workload::Workload;
use super::{Args, SETUP_CONCURRENCY};
use crate::calling::{Connection, Status, Streaming};
use crate::cli::output::progress;
use crate::client::new_request_id;
use crate::v1::{self, action_limit_service_client::ActionLimitServiceClient as Limits};

/// How long the last deltas get to arrive before they count as missing.
const GRACE: Duration = Duration::from_secs(10);

/// When each request's delta arrived.
type Arrivals = Arc<Mutex<HashMap<String, Instant>>>;

struct Write {
    request_id: String,
    call: Call,
    replied: Instant,
}

pub async fn run(args: &Args, workload: &Workload, writer: &Connection) -> anyhow::Result<Measurements> {
    let accounts = args.accounts();
    let connections =
        args.connect(args.watch_endpoint.as_ref().unwrap_or(&args.remote.endpoint), accounts.div_ceil(100)).await?;
    let bar = progress("opening streams", Some(accounts.into()));
    let opening = stream::iter((0..accounts).zip(connections.iter().cycle())).map(async |(account, connection)| {
        let request = v1::WatchUsageRequest { player: workload.player(account), cursor: String::new() };
        let mut frames = Limits::new(connection.clone()).watch_usage(request).await?.into_inner();
        frames.message().await?;
        Ok::<_, Status>(frames)
    });
    let streams: Vec<_> = opening.buffer_unordered(SETUP_CONCURRENCY).inspect(|_| bar.inc(1)).try_collect().await?;
    drop(bar);
    let arrivals = Arrivals::default();
    let _listeners: JoinSet<_> = streams.into_iter().map(|frames| listen(frames, Arc::clone(&arrivals))).collect();

    let total = u64::from(args.rate) * u64::from(args.seconds);
    let (bar, started, mut writes) = (progress("writing", Some(total)), Instant::now(), JoinSet::new());
    let mut pace = interval(Duration::from_secs(1) / args.rate);
    for _ in 0..total {
        pace.tick().await;
        bar.inc(1);
        let (account, id) = (rand::random_range(0..accounts), new_request_id());
        let (mut client, request) = (Limits::new(writer.clone()), workload.consume(account, id.clone()));
        writes.spawn(async move {
            let allowed = client.try_consume_action(request).await.map(|it| it.get_ref().allowed);
            Write { request_id: id, call: Call::on_one_account(account, 1, allowed), replied: Instant::now() }
        });
    }
    let (replies, mut measurements) = (writes.join_all().await, Measurements::new()?);
    measurements.elapsed = started.elapsed();

    let allowed = replies.iter().filter(|write| matches!(write.call.answer, Answer::Allowed)).count();
    while arrivals.lock().len() < allowed && started.elapsed() < measurements.elapsed + GRACE {
        sleep(Duration::from_millis(10)).await;
    }
    for Write { request_id, call, replied } in replies {
        let arrived = arrivals.lock().get(&request_id).copied();
        if matches!((&call.answer, arrived), (Answer::Allowed, None) | (Answer::Refused, Some(_))) {
            measurements.mismatches += 1;
        }
        measurements.record(&call, arrived.map_or(GRACE, |arrived| arrived.saturating_duration_since(replied)));
    }
    Ok(measurements)
}

async fn listen(mut frames: Streaming<v1::WatchUsageResponse>, arrivals: Arrivals) {
    while let Ok(Some(frame)) = frames.message().await {
        if frame.cause() == v1::FrameCause::Transaction {
            arrivals.lock().insert(frame.request_id, Instant::now());
        }
    }
}
