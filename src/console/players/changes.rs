//! Tells an open page when its account changes. The events carry nothing: the browser fetches the page again.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use futures_util::StreamExt;

use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::v1::{self, FrameCause};

/// The browser then connects again, which checks that its session still stands.
const LIFETIME: Duration = Duration::from_secs(600);

pub async fn events(visit: Visit) -> Result<impl IntoResponse, Problem> {
    let request = v1::WatchPlayersRequest { players: vec![visit.query().player()?], ..Default::default() };
    let frames = visit.api.transactions().watch_players(request).await?.into_inner();
    let events = frames
        .take_while(|frame| std::future::ready(frame.is_ok()))
        .filter_map(|frame| std::future::ready(frame.ok().filter(|frame| !frame.more)))
        .map(|frame| Ok::<_, Infallible>(event(frame.cause())))
        .take_until(tokio::time::sleep(LIFETIME));
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(events)))
}

/// The first snapshot counts as a change, since there may have been one after the page was made.
fn event(cause: FrameCause) -> Event {
    match cause {
        FrameCause::Heartbeat => Event::default().comment("heartbeat"),
        _ => Event::default().data("changed"),
    }
}
