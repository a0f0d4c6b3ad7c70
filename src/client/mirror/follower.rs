//! Keeps a watch open, and hands its updates to the state.

use std::convert::Infallible;
use std::mem::take;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::sleep;
use tonic::Code;

use super::{Event, MirrorStatus, PlayerState};
use crate::client::calls::{Caller, Route, within};
use crate::client::retries::Retries;
use crate::client::{Error, Reason};
use crate::proto::metadata::HEARTBEAT_AT_ONCE;
use crate::v1::{self, transaction_service_client::TransactionServiceClient};

pub type OnEvent = Box<dyn FnMut(&Event, &PlayerState) + Send>;

pub fn stopped() -> Error {
    let message = "the mirror has stopped, because its callback panicked or its runtime has ended".to_owned();
    Error { reason: Reason::Other, code: Code::Aborted, message }
}

pub struct Follower {
    caller: Arc<Caller>,
    state: watch::Sender<Arc<PlayerState>>,
    on_event: OnEvent,
    cursor: String,
    retries: Retries,
}

impl Follower {
    pub fn new(caller: Arc<Caller>, state: watch::Sender<Arc<PlayerState>>, on_event: OnEvent) -> Self {
        Self { caller, state, on_event, cursor: String::new(), retries: Retries::of_mirror() }
    }

    pub async fn run(mut self) {
        loop {
            let error = self.follow_once().await;
            let Some(pause) = self.retries.pause_after(&error, &self.caller.credentials) else {
                return self.set_status(MirrorStatus::Failed(error));
            };
            self.set_status(MirrorStatus::Reconnecting(error));
            sleep(pause).await;
        }
    }

    /// Returns what ended the stream.
    async fn follow_once(&mut self) -> Error {
        let route = match self.caller.route().await {
            Ok(route) => route,
            Err(error) => return error,
        };
        let Err(error) = self.follow(&route).await;
        self.caller.learn_from(&error, &route).await;
        error
    }

    async fn follow(&mut self, route: &Route) -> Result<Infallible, Error> {
        let timing = self.caller.timing;
        let players = vec![self.state.borrow().player().clone()];
        let mut request = route.request(v1::WatchPlayersRequest { players, cursor: self.cursor.clone() });
        HEARTBEAT_AT_ONCE.add_to(&mut request);
        let connection = self.caller.endpoints.connections(route.endpoint).for_mirror();
        let mut stub = TransactionServiceClient::new(connection.as_ref().clone());
        let mut stream = within(timing.attempt_timeout, stub.watch_players(request)).await?.into_inner();

        // The frames of an update that is not yet whole. They are lost with the stream, and sent again on the next.
        let mut frames = Vec::new();
        loop {
            let frame = within(timing.heartbeat * 2 + timing.attempt_timeout, stream.message()).await?;
            let frame = frame.ok_or_else(|| Error::no_answer("the stream has ended"))?;
            let is_last = !frame.more;
            if is_last && !frame.cursor.is_empty() {
                self.cursor.clone_from(&frame.cursor);
            }
            frames.push(frame);
            if is_last {
                self.apply(take(&mut frames));
            }
        }
    }

    fn apply(&mut self, frames: Vec<v1::WatchPlayersResponse>) {
        let mut update = None;
        self.state.send_modify(|state| update = Arc::make_mut(state).apply(frames));
        if let Some(update) = update {
            self.tell(&Event::Update(update));
        }
        self.retries = Retries::of_mirror();
        self.set_status(MirrorStatus::Live);
    }

    fn set_status(&mut self, status: MirrorStatus) {
        let is_news = match (self.state.borrow().status(), &status) {
            (MirrorStatus::Reconnecting(last), MirrorStatus::Reconnecting(error)) => last.reason != error.reason,
            (last, status) => last != status,
        };
        if is_news {
            self.state.send_modify(|state| Arc::make_mut(state).status = status.clone());
            self.tell(&Event::Status(status));
        }
    }

    fn tell(&mut self, event: &Event) {
        let state = Arc::clone(&self.state.borrow());
        (self.on_event)(event, &state);
    }
}

impl Drop for Follower {
    /// A mirror that nobody keeps up must not look live.
    fn drop(&mut self) {
        if !matches!(self.state.borrow().status(), MirrorStatus::Failed(_)) {
            self.state.send_modify(|state| Arc::make_mut(state).status = MirrorStatus::Failed(stopped()));
        }
    }
}
