//! The services: reads in full, and writes by name, since `write` handles them all alike.

mod action_limits;
mod admin;
mod inventory;
mod support;
mod transactions;

use tonic::{Request, Response, Status};

use super::auth::{self, Caller};
use super::{Api, Reply, parse, v1};
use crate::rules::{Draft, Player, Ruling};

/// Opens a request about one player, whom the caller must be allowed to see.
fn about<R>(request: Request<R>, player: fn(&R) -> &Option<v1::Player>) -> Result<(Caller, Player, R), Status> {
    let (caller, request) = auth::split(request)?;
    let player = parse::player(player(&request))?;
    caller.must_see(&player)?;
    Ok((caller, player, request))
}

impl Api {
    /// Replies with what `question` makes of the state at one instant.
    async fn answer<T>(&self, question: impl Fn(&Draft) -> Ruling<T>) -> Reply<T> {
        Ok(Response::new(self.engine.read(|state, catalog| question(&Draft::new(state, catalog, None))).await?))
    }
}

/// A watch's response, from the fields that all frames have and the lists named.
macro_rules! narrow {
    ($response:ident: $($list:ident),*) => {
        narrow!(@ $response: cursor, sequence, snapshot, more, cause, request_id, operations, server_time_unix_millis, $($list),*)
    };
    (@ $response:ident: $($field:ident),*) => {
        |frame: v1::WatchPlayersResponse| v1::$response { $($field: frame.$field),* }
    };
}
use narrow;
