//! The one handler behind every write. A single RPC is an `Execute` of one operation.

use prost::Message;
use tonic::{Request, Response, Status};

use super::auth::{self, Caller};
use super::parse::{self, Parsed};
use super::v1::{self, operation::Operation as Wire};
use super::{Api, Reply, operations, render, status};
use crate::engine::Error;
use crate::rules::decide::Verdict;
use crate::rules::journal::Fingerprint;
use crate::rules::operation::{self, Operation};
use crate::rules::{Mistake, RequestId};

/// The fields that every write request has.
#[derive(Default, PartialEq)]
pub struct Envelope {
    pub request_id: String,
    pub validate_only: bool,
    pub reason: String,
}

pub type Outcome = v1::ExecuteResponse;

pub trait WriteRpc {
    type Response;

    fn split(self) -> (Envelope, Wire);
    fn respond(outcome: Outcome) -> Self::Response;
}

/// Implements a service's write RPCs, in the form that `async_trait` expects.
macro_rules! write_rpcs {
    ($($method:ident($request:ident)),* $(,)?) => {$(
        fn $method<'api, 'future>(
            &'api self,
            request: tonic::Request<v1::$request>,
        ) -> futures_util::future::BoxFuture<'future, Reply<<v1::$request as $crate::grpc::write::WriteRpc>::Response>>
        where
            'api: 'future,
        {
            Box::pin(self.write_one(request))
        }
    )*};
}
pub(super) use write_rpcs;

/// The encoding of a message is stable, and fields added later are absent from it until they are used.
pub fn fingerprint(content: &[u8]) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    blake3::Hasher::new().update(content).finalize_xof().fill(&mut fingerprint);
    fingerprint
}

impl Api {
    pub(super) async fn write_one<W: WriteRpc>(&self, request: Request<W>) -> Reply<W::Response> {
        let (caller, request) = auth::split(request)?;
        let (envelope, mut wire) = request.split();
        let (operation, _) = operations::parse(&mut wire)?;
        let content = v1::Operation { operation: Some(wire) }.encode_length_delimited_to_vec();
        let outcome = self.write(&caller, envelope, vec![operation], Some(fingerprint(&content))).await?;
        Ok(Response::new(W::respond(outcome)))
    }

    pub(super) async fn write_all(
        &self,
        caller: &Caller,
        envelope: Envelope,
        wires: Vec<v1::Operation>,
    ) -> Result<Outcome, Status> {
        operation::check_count(wires.len())?;
        let (mut parsed, mut content) = (Vec::with_capacity(wires.len()), Vec::new());
        for (index, mut wire) in wires.into_iter().enumerate() {
            let place = || format!("operations[{index}]");
            let inner = wire
                .operation
                .as_mut()
                .ok_or_else(|| Mistake::invalid(&place(), "is empty, or of a kind that this server lacks"))?;
            let (operation, rpc) = operations::parse(inner).map_err(|mistake| parse::within(&place(), mistake))?;
            caller.must_be_granted(rpc)?;
            parsed.push(operation);
            content.extend(wire.encode_length_delimited_to_vec());
        }
        self.write(caller, envelope, parsed, Some(fingerprint(&content))).await
    }

    pub(super) async fn write(
        &self,
        caller: &Caller,
        envelope: Envelope,
        operations: Vec<Operation>,
        fingerprint: Option<Fingerprint>,
    ) -> Result<Outcome, Status> {
        let id = request_id(&envelope.request_id)?;
        let request =
            operation::Request::new(id.clone(), fingerprint, caller.name.clone(), envelope.reason, operations)?;
        let outcome = self.outcome(request, envelope.validate_only).await;
        let (request_id, caller) = (id.as_str(), caller.name.as_str());
        match &outcome {
            Ok(outcome) => tracing::debug!(request_id, caller, outcome.allowed, outcome.replayed, "write"),
            // One line for each request shed would only add to an overload.
            Err(error @ (Error::Overloaded | Error::Store(_))) => {
                tracing::debug!(request_id, caller, %error, "write failed")
            }
            Err(error) => tracing::info!(request_id, caller, %error, "write failed"),
        }
        outcome.map_err(|error| status::of(error, Some(&id)))
    }

    async fn outcome(&self, request: operation::Request, preview: bool) -> Result<Outcome, Error> {
        let mut outcome = Outcome { request_id: request.id.as_str().to_owned(), ..Outcome::default() };
        let verdict = if preview { self.engine.preview(&request).await? } else { self.engine.write(request).await? };
        outcome.replayed = matches!(verdict, Verdict::Replayed(_));
        match verdict {
            Verdict::Mistake(mistake) => return Err(mistake.into()),
            Verdict::Refused(refusals) => {
                outcome.refusals = refusals.iter().map(render::refusal).collect();
                for refusal in outcome.refusals.iter().filter(|_| !preview) {
                    metrics::counter!("tallykeep_refusals_total", "reason" => refusal.reason().as_str_name())
                        .increment(1);
                }
            }
            Verdict::Allowed(entries) | Verdict::Replayed(entries) => {
                let catalog =
                    self.engine.catalog(entries.first().map(|entry| entry.catalog).unwrap_or_default()).await?;
                outcome.allowed = true;
                outcome.results = render::results(&entries, &catalog, false);
                if outcome.replayed || !preview {
                    outcome.sequences = render::sequences(&entries);
                }
            }
        }
        Ok(outcome)
    }
}

fn request_id(given: &str) -> Parsed<RequestId> {
    Ok(parse::optional("request_id", given, RequestId::parse)?.unwrap_or_else(crate::engine::new_request_id))
}
