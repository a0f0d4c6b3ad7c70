//! A watch as a response stream. It is pulled by the connection, so a slow reader just leaves it idle.

use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::{Code, Response, Status};

use super::auth::Caller;
use super::{Api, Reply, render, status, v1};
use crate::engine::Error;
use crate::engine::watch::{Topics, Watch};
use crate::rules::Player;

pub type Frames<T> = BoxStream<'static, Result<T, Status>>;

impl Api {
    /// Every watch is a `WatchPlayers`, whose frames `narrow` cuts down to the RPC's own.
    pub(super) async fn watch<T: Send + 'static>(
        &self,
        caller: Caller,
        players: Vec<Player>,
        topics: Topics,
        cursor: &str,
        narrow: fn(v1::WatchPlayersResponse) -> T,
    ) -> Reply<Frames<T>> {
        players.iter().try_for_each(|player| caller.must_see(player))?;
        let seat = self.access.admit_stream(&caller)?;
        let watch = Watch::open(self.engine.clone(), players, topics, cursor).await?;
        let frames = stream::unfold(Some((watch, caller, self.stopping.clone(), seat)), move |open| async move {
            let (mut watch, caller, stopping, seat) = open?;
            let ended = tokio::select! {
                biased;
                () = stopping.cancelled() => Error::Stopping.into(),
                () = caller.expired() => status::status(Code::Unauthenticated, "TOKEN_EXPIRED", "the player token has expired; resume with a new one"),
                update = watch.next() => match update {
                    Ok(update) => {
                        let frames = render::frames(update, caller.sees_hidden()).into_iter().map(|frame| Ok(narrow(frame)));
                        return Some((frames.collect::<Vec<_>>(), Some((watch, caller, stopping, seat))));
                    }
                    Err(error) => error.into(),
                },
            };
            Some((vec![Err(ended)], None))
        });
        Ok(Response::new(frames.flat_map(stream::iter).boxed()))
    }
}
