//! The one type that implements every service, and what its reads share.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::auth::{self, Access, Caller, Work};
use crate::engine::{Effort, Engine, Health};
use crate::messages::parse;
use crate::rules::{Draft, Player, Ruling};
use crate::v1;

pub(super) type Reply<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Api {
    pub engine: Arc<Engine>,
    pub access: Arc<Access>,
    pub test_clock: bool,
    /// Cancelled when the server begins to drain, which ends the streams.
    pub stopping: CancellationToken,
    /// Checking and publishing a catalog takes much memory, so one is done at a time.
    pub publishing: Arc<Mutex<()>>,
}

impl Api {
    /// Why the replica should be sent no calls, if it should not.
    pub(super) fn obstacle(&self) -> Option<&'static str> {
        match *self.engine.health().borrow() {
            _ if self.stopping.is_cancelled() => Some("the replica is stopping"),
            Health { answers: false, .. } => Some("the database is away"),
            Health { takes_writes: false, .. } => Some("the database takes no writes"),
            _ => None,
        }
    }

    /// Replies with what `question` makes of the state at one instant.
    pub(super) async fn answer<T>(&self, caller: &Caller, question: impl Fn(&Draft) -> Ruling<T>) -> Reply<T> {
        self.answer_listing(caller, 0, question).await
    }

    /// The same, for a question that also goes through a part of the catalog, of this weight.
    pub(super) async fn answer_listing<T>(
        &self,
        caller: &Caller,
        weight: usize,
        question: impl Fn(&Draft) -> Ruling<T>,
    ) -> Reply<T> {
        let _turn = caller.turn_to_read().await;
        let charge = |weight| caller.charge(Work::Read { weight });
        let effort = Effort { beyond_loads: weight, charge: caller.quota().map(|_| &charge as _) };
        let answer = self.engine.read_with(effort, |state, catalog| question(&Draft::new(state, catalog, None)));
        Ok(Response::new(answer.await?))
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
