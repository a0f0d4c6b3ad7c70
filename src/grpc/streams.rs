//! A watch as a response stream. It is pulled by the connection, so a slow reader just leaves it idle.

use futures_util::Stream;
use futures_util::stream::{self, BoxStream, StreamExt};
use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Response, Status};

use super::api::{Api, Reply};
use super::auth::{Caller, StreamPermit, Taken, Work};
use super::frames::FrameCutter;
use super::status;
use crate::engine::Error;
use crate::engine::watch::{Topics, Watch};
use crate::rules::Player;
use crate::rules::weight::HEAVY;
use crate::v1;

pub type Frames<T> = BoxStream<'static, Result<T, Status>>;

/// Marks a response as a stream, for the middleware.
#[derive(Clone)]
pub struct IsStream;

pub fn streamed<T>(messages: impl Stream<Item = Result<T, Status>> + Send + 'static) -> Reply<Frames<T>> {
    let mut response = Response::new(messages.boxed());
    response.extensions_mut().insert(IsStream);
    Ok(response)
}

/// A stream of messages that are all in memory. It keeps its place in a budget until they have been read.
pub fn streamed_under<T: Send + 'static>(place: Taken, messages: Vec<T>) -> Reply<Frames<T>> {
    streamed(stream::iter(messages).map(move |message| {
        let _held = &place;
        Ok(message)
    }))
}

struct OpenWatch {
    watch: Watch,
    /// An update that has more frames to come.
    under_way: Option<Box<FrameCutter>>,
    caller: Caller,
    stopping: CancellationToken,
    _permit: StreamPermit,
}

impl OpenWatch {
    /// The next frame, or the status that ends the stream.
    async fn next_frame(&mut self) -> Result<v1::WatchPlayersResponse, Status> {
        let mut cutter = match self.under_way.take() {
            Some(cutter) => {
                self.pace().await?;
                cutter
            }
            None => self.next_update().await?,
        };
        let frame = cutter.next_frame();
        self.caller.charge(Work::Read { weight: cutter.take_weight() });
        if frame.more {
            self.under_way = Some(cutter);
        }
        Ok(frame)
    }

    async fn next_update(&mut self) -> Result<Box<FrameCutter>, Status> {
        loop {
            let update = tokio::select! {
                biased;
                ending = ending(&self.stopping, &self.caller) => return Err(ending),
                update = self.watch.next() => update?,
            };
            let weight = self.watch.take_weight();
            self.caller.charge(Work::Read { weight });
            if weight > HEAVY {
                self.pace().await?;
            }
            if let Some(cutter) = FrameCutter::new(update, self.caller.audience()) {
                return Ok(Box::new(cutter));
            }
        }
    }

    /// After heavy work, lets other tasks run, and holds a player to their rate.
    async fn pace(&self) -> Result<(), Status> {
        tokio::task::yield_now().await;
        let Some(player) = self.caller.quota() else { return Ok(()) };
        tokio::select! {
            biased;
            () = player.catch_up() => Ok(()),
            ending = ending(&self.stopping, &self.caller) => Err(ending),
        }
    }
}

/// Completes when the stream must end.
async fn ending(stopping: &CancellationToken, caller: &Caller) -> Status {
    match stopping.run_until_cancelled(caller.expired()).await {
        None => Error::Stopping.into(),
        Some(()) => status::status(
            Code::Unauthenticated,
            "TOKEN_EXPIRED",
            "the player token has expired; resume with a new one",
        ),
    }
}

impl Api {
    /// Every watch is a `WatchPlayers`, whose frames are cut down to the RPC's own.
    pub(super) async fn watch<T: From<v1::WatchPlayersResponse> + Send + 'static>(
        &self,
        caller: Caller,
        players: Vec<Player>,
        topics: Topics,
        cursor: &str,
    ) -> Reply<Frames<T>> {
        players.iter().try_for_each(|player| caller.must_see(player))?;
        let _permit =
            self.access.admit_stream(&caller, players.iter().map(|player| &player.account).unique().count())?;
        let turn = caller.turn_to_read().await;
        let mut watch = Watch::open(self.engine.clone(), players, topics, cursor).await?;
        if caller.options.wants_heartbeat_at_once {
            watch.hasten_next_heartbeat();
        }
        caller.charge(Work::Read { weight: watch.take_weight() });
        drop(turn);
        let open = OpenWatch { watch, under_way: None, caller, stopping: self.stopping.clone(), _permit };
        streamed(stream::try_unfold(open, async |mut open| Ok(Some((T::from(open.next_frame().await?), open)))))
    }
}
