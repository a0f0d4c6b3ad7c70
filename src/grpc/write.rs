//! The one handler behind every write. A single RPC is an `Execute` of one operation.

use std::sync::Arc;

use heck::ToUpperCamelCase;
use itertools::Itertools;
use prost::Message;
use tonic::{Request, Response, Status};

use super::api::{Api, Reply};
use super::auth::{self, Caller};
use super::status;
use crate::engine::{Error, aside, new_request_id};
use crate::messages::parse::{self, Parsed};
use crate::messages::render;
use crate::messages::render::{Audience, Presenter, Room};
use crate::messages::write_rpcs::{self, Envelope, Written};
use crate::rules::catalog::Catalog;
use crate::rules::decide::Verdict;
use crate::rules::groups::Group;
use crate::rules::journal::Entry;
use crate::rules::request::{self, Fingerprint, Operation, Purpose};
use crate::rules::{Mistake, Refusal, RequestId};
use crate::v1::{self, operation::Operation as Wire};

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
        let (caller, request) = auth::split(request)?;
        let decided = self.decide_execute(&caller, request).await?;
        Ok(Response::new(decided.response(caller.audience(), Detail::Full, Room::of_reply()).await))
    }

    pub(super) async fn write(
        &self,
        caller: &Caller,
        envelope: Envelope,
        operations: Vec<Operation>,
        purpose: Purpose,
    ) -> Result<v1::ExecuteResponse, Status> {
        let decided = self.decide(caller, envelope, operations, Vec::new(), purpose).await?;
        Ok(decided.response(caller.audience(), Detail::Full, Room::of_reply()).await)
    }

    pub(super) async fn decide_execute(&self, caller: &Caller, request: v1::ExecuteRequest) -> Result<Decided, Status> {
        let v1::ExecuteRequest { operations: wires, optional_groups, request_id, validate_only, reason } = request;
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
        let groups = parse::groups(&optional_groups)?;
        for group in optional_groups.iter().sorted_by_key(|group| group.first_index) {
            // No operation is empty, so none begins with this.
            content.push(0);
            content.extend(group.encode_length_delimited_to_vec());
        }
        let envelope = Envelope { request_id, validate_only, reason };
        self.decide(caller, envelope, operations, groups, Purpose::Write(fingerprint(&content))).await
    }

    async fn decide(
        &self,
        caller: &Caller,
        envelope: Envelope,
        operations: Vec<Operation>,
        groups: Vec<Group>,
        purpose: Purpose,
    ) -> Result<Decided, Status> {
        let Envelope { request_id, validate_only, reason } = envelope;
        let id = parse::optional("request_id", &request_id, RequestId::parse)?.unwrap_or_else(new_request_id);
        let request = request::Request::new(id.clone(), purpose, caller.name.clone(), reason, operations, groups)?;
        let is_staff_action = caller.acts_as_staff(&request.operations);
        let request = request::Request { authority: caller.authority(), is_staff_action, ..request };
        let outcome = self.outcome(request, validate_only).await;
        log(&outcome, id.as_str(), caller.name.as_str());
        match outcome {
            Ok(outcome) => Ok(Decided { id, outcome, is_preview: validate_only }),
            Err(error) => Err(status::of(error, Some(&id))),
        }
    }

    async fn outcome(&self, request: request::Request, is_preview: bool) -> Result<Outcome, Error> {
        let verdict =
            if is_preview { self.engine.preview(&request).await? } else { self.engine.write(request).await? };
        let replayed = matches!(verdict, Verdict::Replayed(_));
        match verdict {
            Verdict::Mistake(mistake) => Err(mistake.into()),
            Verdict::Bug(bug) => Err(Error::Bug(bug)),
            Verdict::Refused(refusals) => {
                for refusal in refusals.iter().filter(|_| !is_preview) {
                    let reason = render::reason(refusal.reason).as_str_name();
                    metrics::counter!("tallykeep_refusals_total", "reason" => reason).increment(1);
                }
                Ok(Outcome::Refused(refusals))
            }
            Verdict::Allowed(entries) | Verdict::Replayed(entries) => {
                let catalog = entries.first().map(|entry| entry.catalog).unwrap_or_default();
                Ok(Outcome::Allowed { entries, catalog: self.engine.catalog(catalog).await?, replayed })
            }
        }
    }
}

/// A request that has its answer, yet to be put into a message.
pub(super) struct Decided {
    id: RequestId,
    outcome: Outcome,
    is_preview: bool,
}

enum Outcome {
    Allowed { entries: Vec<Arc<Entry>>, catalog: Arc<Catalog>, replayed: bool },
    Refused(Vec<Refusal>),
}

#[derive(Clone, Copy)]
pub(super) enum Detail {
    Full,
    /// Results have no lists.
    Brief,
}

impl Decided {
    pub async fn response(self, audience: Audience, detail: Detail, mut room: Room) -> v1::ExecuteResponse {
        let mut response = v1::ExecuteResponse { request_id: self.id.as_str().into(), ..Default::default() };
        let (entries, catalog, replayed) = match self.outcome {
            Outcome::Allowed { entries, catalog, replayed } => (entries, catalog, replayed),
            Outcome::Refused(refusals) => {
                room.fill(&mut response.refusals, &refusals, render::refusal);
                response.omitted = room.omitted("nothing was written; these are the first of the refusals");
                return response;
            }
        };
        (response.allowed, response.replayed) = (true, replayed);
        response.results = match detail {
            Detail::Brief => render::brief_results(&entries, &catalog),
            Detail::Full => {
                let weight = entries.iter().map(|entry| entry.weight()).sum();
                let presenter = Presenter { catalog: &catalog, audience };
                aside::compute(weight, || render::results(&entries, presenter, &mut room)).await
            }
        };
        if self.is_preview && !replayed {
            response.omitted = room.omitted("nothing was written; validate fewer operations at once to see the rest");
        } else {
            response.omitted = room.omitted(render::ASK_FOR_THE_REST);
            response.sequences = render::sequences(entries.iter().filter(|entry| entry.request_id == self.id));
        }
        response
    }
}

fn parse_within_execute(index: usize, wire: &mut v1::Operation) -> Parsed<Operation> {
    let place = || format!("operations[{index}]");
    let Some(inner) = &mut wire.operation else {
        return Err(Mistake::invalid(&place(), "is empty, or of a kind that this server lacks"));
    };
    let (operation, envelope) = write_rpcs::parse(inner).map_err(|mistake| mistake.within(&place()))?;
    if envelope != Envelope::default() {
        let misplaced =
            Mistake::invalid("request_id", "belongs on the Execute request, as do validate_only and reason");
        return Err(misplaced.within(&place()));
    }
    Ok(operation)
}

fn log(outcome: &Result<Outcome, Error>, request_id: &str, caller: &str) {
    match outcome {
        Ok(outcome) => {
            let allowed = matches!(outcome, Outcome::Allowed { .. });
            let replayed = matches!(outcome, Outcome::Allowed { replayed: true, .. });
            tracing::debug!(request_id, caller, outcome.allowed = allowed, outcome.replayed = replayed, "write");
        }
        // One line for each request shed would only add to an overload.
        Err(error @ (Error::Overloaded | Error::Store(_))) => {
            tracing::debug!(request_id, caller, %error, "write failed")
        }
        Err(error) => tracing::info!(request_id, caller, %error, "write failed"),
    }
}
