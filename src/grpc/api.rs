//! The one type that implements every service, and what its reads share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::auth::{self, Access, Caller};
use super::parse;
use super::proto::v1;
use crate::engine::Engine;
use crate::rules::{Draft, Player, Ruling};

pub(super) type Reply<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Api {
    pub engine: Arc<Engine>,
    pub access: Arc<Access>,
    pub test_clock: bool,
    /// Cancelled when the server begins to drain, which ends the streams.
    pub stopping: CancellationToken,
}

impl Api {
    /// Replies with what `question` makes of the state at one instant.
    pub(super) async fn answer<T>(&self, question: impl Fn(&Draft) -> Ruling<T>) -> Reply<T> {
        Ok(Response::new(self.engine.read(|state, catalog| question(&Draft::new(state, catalog, None))).await?))
    }
}

/// A request about one player, whom the caller is allowed to see.
pub(super) struct About<R> {
    pub caller: Caller,
    pub player: Player,
    pub request: R,
}

/// `player` picks the request's field.
pub(super) fn about<R>(request: Request<R>, player: fn(&R) -> &Option<v1::Player>) -> Result<About<R>, Status> {
    let (caller, request) = auth::split(request)?;
    let player = parse::player(player(&request))?;
    caller.must_see(&player)?;
    Ok(About { caller, player, request })
}
