//! The one handler behind every write. A single RPC is an `Execute` of one operation.

use heck::ToUpperCamelCase;
use prost::Message;
use tonic::{Request, Response, Status};

use super::api::{Api, Reply};
use super::auth::{self, Caller};
use super::parse::{self, Parsed};
use super::proto::v1::{self, operation::Operation as Wire};
use super::render::{Audience, Presenter, Room};
use super::write_rpcs::{self, Envelope, Written};
use super::{render, status};
use crate::engine::{Error, aside, new_request_id};
use crate::rules::decide::Verdict;
use crate::rules::request::{self, Fingerprint, Operation, Purpose};
use crate::rules::{Mistake, RequestId};

/// The encoding of a message is stable, and fields added later are absent from it until they are used.
pub fn fingerprint(content: &[u8]) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    blake3::Hasher::new().update(content).finalize_xof().fill(&mut fingerprint);
    fingerprint
}

impl Api {
    /// Any write RPC but `Execute`.
    pub(super) async fn write_one<R: From<Written>>(&self, request: Request<Wire>) -> Reply<R> {
        let (caller, mut wire) = auth::split(request)?;
        let (operation, envelope) = write_rpcs::parse(&mut wire)?;
        let content = v1::Operation { operation: Some(wire) }.encode_length_delimited_to_vec();
        let response = self.write(&caller, envelope, vec![operation], Purpose::Write(fingerprint(&content))).await?;
        Ok(Response::new(Written::from(response).into()))
    }

    pub(super) async fn write_many(&self, request: Request<v1::ExecuteRequest>) -> Reply<v1::ExecuteResponse> {
        let (caller, v1::ExecuteRequest { operations: wires, request_id, validate_only, reason }) =
            auth::split(request)?;
        request::check_count(wires.len())?;
        let mut operations = Vec::with_capacity(wires.len());
        let mut content = Vec::new();
        for (index, mut wire) in wires.into_iter().enumerate() {
            let operation = parse_within_execute(index, &mut wire)?;
            // An operation is named after its RPC.
            caller.must_be_granted(&operation.name.to_upper_camel_case())?;
            operations.push(operation);
            content.extend(wire.encode_length_delimited_to_vec());
        }
        let envelope = Envelope { request_id, validate_only, reason };
        Ok(Response::new(self.write(&caller, envelope, operations, Purpose::Write(fingerprint(&content))).await?))
    }

    pub(super) async fn write(
        &self,
        caller: &Caller,
        envelope: Envelope,
        operations: Vec<Operation>,
        purpose: Purpose,
    ) -> Result<v1::ExecuteResponse, Status> {
        let id = parse::optional("request_id", &envelope.request_id, RequestId::parse)?.unwrap_or_else(new_request_id);
        let request = request::Request::new(id.clone(), purpose, caller.name.clone(), envelope.reason, operations)?;
        let answer = if envelope.validate_only {
            self.preview(request, caller.audience()).await
        } else {
            self.commit(request, caller.audience()).await
        };
        log(&answer, id.as_str(), caller.name.as_str());
        match answer {
            Ok(response) => Ok(v1::ExecuteResponse { request_id: id.as_str().into(), ..response }),
            Err(error) => Err(status::of(error, Some(&id))),
        }
    }

    async fn preview(&self, request: request::Request, audience: Audience) -> Result<v1::ExecuteResponse, Error> {
        let mut response = self.respond(self.engine.preview(&request).await?, audience).await?;
        if !response.replayed {
            // Nothing was written, so there is no entry to name.
            response.sequences.clear();
            if let Some(omitted) = &mut response.omitted {
                omitted.advice = "nothing was written; validate fewer operations at once to see the rest".to_owned();
            }
        }
        Ok(response)
    }

    async fn commit(&self, request: request::Request, audience: Audience) -> Result<v1::ExecuteResponse, Error> {
        let response = self.respond(self.engine.write(request).await?, audience).await?;
        for refusal in &response.refusals {
            metrics::counter!("tallykeep_refusals_total", "reason" => refusal.reason().as_str_name()).increment(1);
        }
        Ok(response)
    }

    /// All of the response but its request id.
    async fn respond(&self, verdict: Verdict, audience: Audience) -> Result<v1::ExecuteResponse, Error> {
        let replayed = matches!(verdict, Verdict::Replayed(_));
        let mut room = Room::of_reply();
        match verdict {
            Verdict::Mistake(mistake) => Err(mistake.into()),
            Verdict::Bug(bug) => Err(Error::Bug(bug)),
            Verdict::Refused(all) => {
                let mut refusals = Vec::new();
                room.fill(&mut refusals, &all, render::refusal);
                let omitted = room.omitted("nothing was written; these are the first of the refusals");
                Ok(v1::ExecuteResponse { refusals, omitted, ..Default::default() })
            }
            Verdict::Allowed(entries) | Verdict::Replayed(entries) => {
                let catalog =
                    self.engine.catalog(entries.first().map(|entry| entry.catalog).unwrap_or_default()).await?;
                let weight = entries.iter().map(|entry| entry.weight()).sum();
                let presenter = Presenter { catalog: &catalog, audience };
                let results = aside::compute(weight, || render::results(&entries, presenter, &mut room)).await;
                let omitted = room.omitted(render::ASK_FOR_THE_REST);
                let sequences = render::sequences(&entries);
                Ok(v1::ExecuteResponse { allowed: true, replayed, results, sequences, omitted, ..Default::default() })
            }
        }
    }
}

fn parse_within_execute(index: usize, wire: &mut v1::Operation) -> Parsed<Operation> {
    let place = || format!("operations[{index}]");
    let Some(inner) = &mut wire.operation else {
        return Err(Mistake::invalid(&place(), "is empty, or of a kind that this server lacks"));
    };
    let (operation, envelope) = write_rpcs::parse(inner).map_err(|mistake| parse::within(&place(), mistake))?;
    if envelope != Envelope::default() {
        let misplaced =
            Mistake::invalid("request_id", "belongs on the Execute request, as do validate_only and reason");
        return Err(parse::within(&place(), misplaced));
    }
    Ok(operation)
}

fn log(answer: &Result<v1::ExecuteResponse, Error>, request_id: &str, caller: &str) {
    match answer {
        Ok(outcome) => tracing::debug!(request_id, caller, outcome.allowed, outcome.replayed, "write"),
        // One line for each request shed would only add to an overload.
        Err(error @ (Error::Overloaded | Error::Store(_))) => {
            tracing::debug!(request_id, caller, %error, "write failed")
        }
        Err(error) => tracing::info!(request_id, caller, %error, "write failed"),
    }
}
