//! A watch as a response stream. It is pulled by the connection, so a slow reader just leaves it idle.

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Response, Status};

use super::api::{Api, Reply};
use super::auth::{Caller, StreamPermit};
use super::proto::v1;
use super::{render, status};
use crate::engine::Error;
use crate::engine::watch::{Topics, Watch};
use crate::rules::Player;

pub type Frames<T> = BoxStream<'static, Result<T, Status>>;

struct OpenWatch {
    watch: Watch,
    caller: Caller,
    stopping: CancellationToken,
    _permit: Option<StreamPermit>,
}

impl OpenWatch {
    /// The frames of the next update, or the status that ends the stream.
    async fn next_frames(&mut self) -> Result<Vec<v1::WatchPlayersResponse>, Status> {
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => Err(Error::Stopping.into()),
            () = self.caller.expired() => {
                let message = "the player token has expired; resume with a new one";
                Err(status::status(Code::Unauthenticated, "TOKEN_EXPIRED", message))
            }
            update = self.watch.next() => Ok(render::frames(update?, self.caller.audience())),
        }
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
        let _permit = self.access.admit_stream(&caller)?;
        let watch = Watch::open(self.engine.clone(), players, topics, cursor).await?;
        let open = OpenWatch { watch, caller, stopping: self.stopping.clone(), _permit };
        let updates = stream::try_unfold(open, async |mut open| {
            let frames = open.next_frames().await?.into_iter().map(|frame| Ok(T::from(frame)));
            Ok::<_, Status>(Some((stream::iter(frames), open)))
        });
        Ok(Response::new(updates.try_flatten().boxed()))
    }
}
