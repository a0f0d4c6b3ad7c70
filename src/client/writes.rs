//! A write, from its request id to the end of any doubt about it.

use super::calls::{Caller, Tried};
use super::{Error, Outcome, Reason, Write, WriteError, new_request_id};
use crate::v1;

pub async fn write<W: Write>(caller: &Caller, mut request: W) -> Result<W::Reply, WriteError> {
    let made_the_id = request.request_id().is_empty();
    if made_the_id {
        *request.request_id() = new_request_id();
    }
    let request_id = request.request_id().clone();
    let failure = |outcome, error| WriteError { outcome, request_id: request_id.clone(), error };

    let tried = caller.call(&request, caller.timing.give_up_after).await;
    if must_be_settled(&request, &tried) {
        match is_committed(caller, &request, &request_id).await {
            Ok(false) => {}
            Ok(true) => {
                // Settling does not give the reply, but a replay does.
                let replay = caller.call(&request, caller.timing.settle_within).await;
                return replay.result.map_err(|error| failure(outcome_of_failed_replay(&error, made_the_id), error));
            }
            Err(error) => return Err(failure(Outcome::Unknown, error)),
        }
    }
    tried.result.map_err(|error| {
        failure(if error.reason == Reason::ResultPruned { Outcome::Applied } else { Outcome::NotApplied }, error)
    })
}

fn outcome_of_failed_replay(error: &Error, made_the_id: bool) -> Outcome {
    match error.reason {
        Reason::RequestIdReused => Outcome::NotApplied,
        Reason::ResultPruned => Outcome::Applied,
        _ if made_the_id => Outcome::Applied,
        // What was committed under the caller's id may have been other operations.
        _ => Outcome::Unknown,
    }
}

fn must_be_settled<W: Write>(request: &W, tried: &Tried<W::Reply>) -> bool {
    if request.is_preview() {
        return false;
    }
    match &tried.result {
        // A refusal is not remembered, so an earlier attempt that is still on its way could yet succeed.
        Ok(reply) => !W::is_allowed(reply) && tried.is_in_doubt,
        Err(error) if matches!(error.reason, Reason::ResultPruned | Reason::RequestIdReused) => false,
        // Even if no attempt of this call got through, the caller may have sent the id before.
        Err(error) => error.is_passing() || tried.is_in_doubt,
    }
}

/// Settles the request through the first of its accounts that is not erased.
async fn is_committed<W: Write>(caller: &Caller, request: &W, request_id: &str) -> Result<bool, Error> {
    let mut erased = None;
    for player in request.players() {
        match settle(caller, player, request_id).await {
            Ok(settled) => return Ok(settled.committed),
            // The write had the same player and id, so no replica can have taken it.
            Err(error) if error.reason == Reason::InvalidField => return Ok(false),
            Err(error) if error.reason == Reason::AccountErased => erased = Some(error),
            Err(error) => return Err(error),
        }
    }
    match erased {
        Some(error) => Err(error),
        // It names nobody, so it is no valid request.
        None => Ok(false),
    }
}

pub async fn settle(
    caller: &Caller,
    player: &v1::Player,
    request_id: &str,
) -> Result<v1::SettleRequestResponse, Error> {
    let request = v1::SettleRequestRequest { player: Some(player.clone()), request_id: request_id.to_owned() };
    caller.call(&request, caller.timing.settle_within).await.result
}
