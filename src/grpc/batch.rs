//! `Batch`: many requests in one call. Each takes the one write path by itself.

use futures_util::{StreamExt, stream};
use prost::Message;
use tonic::{Request, Response};

use super::api::{Api, Reply};
use super::auth;
use super::write::Detail;
use crate::engine::Error;
use crate::messages::render::{REPLY_BYTES, Room};
use crate::proto::codes::as_message;
use crate::rules::Mistake;
use crate::v1;

const MAX_REQUESTS: usize = 1000;
/// How many of one call's requests are under way at once. Each counts as a call in its caller's share.
const MAX_UNDER_WAY: usize = 256;
/// Enough for an error, or for a response's ids and flags.
const LEAST_RESULT_BYTES: usize = 1500;
/// What a `Room` does not count of a result, but for its sequences.
const UNCOUNTED_BYTES: usize = 300;

/// The part of the reply that is kept for one request's result, however large the others are.
#[derive(Clone, Copy)]
struct Reserve {
    sequence_bytes: usize,
}

impl Reserve {
    /// A sequence takes at most twice the bytes with which a request names its account.
    fn of(request: &v1::ExecuteRequest) -> Self {
        Self { sequence_bytes: 2 * request.encoded_len() }
    }

    fn bytes(self) -> usize {
        LEAST_RESULT_BYTES + self.sequence_bytes
    }
}

impl Api {
    pub(super) async fn write_batch(&self, request: Request<v1::BatchRequest>) -> Reply<v1::BatchResponse> {
        let (caller, v1::BatchRequest { requests, brief }) = auth::split(request)?;
        if !(1..=MAX_REQUESTS).contains(&requests.len()) {
            let problem = format!("must hold 1 to {MAX_REQUESTS} requests, not {}", requests.len());
            return Err(Mistake::invalid("requests", problem).into());
        }
        let calls = &self.access.share_of(&caller).calls;
        let under_way = requests.len().min(MAX_UNDER_WAY).min(calls.limit().div_ceil(4));
        let _further_calls = calls.take(under_way - 1).ok_or(Error::Overloaded)?;

        let reserves = Vec::from_iter(requests.iter().map(Reserve::of));
        let mut spare_bytes = REPLY_BYTES.saturating_sub(reserves.iter().map(|it| it.bytes()).sum());
        let mut results = vec![v1::BatchResult::default(); requests.len()];
        let (caller, detail) = (&caller, if brief { Detail::Brief } else { Detail::Full });
        let decide = |(index, request)| async move { (index, self.decide_execute(caller, request).await) };
        // In any order, so that a request which waits for a lock holds up no other.
        let mut decisions = stream::iter(requests.into_iter().enumerate()).map(decide).buffer_unordered(under_way);
        while let Some((index, decision)) = decisions.next().await {
            let (reserve, result) = (reserves[index], &mut results[index]);
            let available_bytes = spare_bytes + reserve.bytes();
            match decision {
                Ok(decided) => {
                    let room = Room::new(available_bytes - reserve.sequence_bytes - UNCOUNTED_BYTES);
                    let response = decided.response(caller.audience(), detail, room).await;
                    result.response = Some(cut_to(available_bytes, response));
                }
                Err(error) => result.error = Some(as_message(&error)),
            }
            spare_bytes = available_bytes.saturating_sub(result.encoded_len());
        }
        Ok(Response::new(v1::BatchResponse { results }))
    }
}

/// A `Room` always takes its first thing and the outline of every result. Here even those may be too much.
fn cut_to(bytes: usize, mut response: v1::ExecuteResponse) -> v1::ExecuteResponse {
    if response.encoded_len() > bytes {
        let dropped = response.results.drain(..).len() + response.refusals.drain(..).len();
        let omitted = response.omitted.get_or_insert_default();
        omitted.count += dropped as i64;
        omitted.advice = "the batch's reply is full; send this request alone, with this request_id".to_owned();
    }
    response
}
