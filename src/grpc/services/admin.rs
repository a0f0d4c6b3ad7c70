//! `AdminService`

use tonic::{Code, Request, Response, Status};

use crate::catalog::{self, Severity, Source};
use crate::engine::TestClock;
use crate::engine::publishing::{Judgement, Mode, Proposal, Published};
use crate::grpc::api::{Api, Reply};
use crate::grpc::paging::Page;
use crate::grpc::proto::generated::admin_service_server::AdminService;
use crate::grpc::proto::v1;
use crate::grpc::{auth, parse, status};
use crate::rules::Tag;
use crate::rules::request::check_reason;
use crate::rules::succession::IfMissing;

/// The most errors, warnings or changes in one reply.
const MAX_LINES: usize = 1000;

fn capped(mut lines: Vec<String>) -> Vec<String> {
    if let Some(rest) = lines.len().checked_sub(MAX_LINES).filter(|rest| *rest > 0) {
        lines.truncate(MAX_LINES);
        lines.push(format!("and {rest} more"));
    }
    lines
}

fn mode(validate_only: bool) -> Mode {
    if validate_only { Mode::Preview } else { Mode::Publish }
}

impl Api {
    async fn propose(&self, proposal: Proposal<'_>) -> Result<v1::PublishCatalogResponse, Status> {
        check_reason(proposal.reason)?;
        let Published { version, judgement } = self.engine.publish(proposal).await?;
        let blank = v1::PublishCatalogResponse { version, ..Default::default() };
        Ok(match judgement {
            Judgement::Accepted { changes } => {
                v1::PublishCatalogResponse { accepted: true, changes: capped(changes), ..blank }
            }
            Judgement::Rejected { problems } => v1::PublishCatalogResponse { errors: capped(problems), ..blank },
        })
    }
}

#[tonic::async_trait]
impl AdminService for Api {
    async fn publish_catalog(&self, request: Request<v1::PublishCatalogRequest>) -> Reply<v1::PublishCatalogResponse> {
        let (caller, request) = auth::split(request)?;
        let resets = request
            .reset_action_tags
            .iter()
            .map(|tag| Tag::parse("reset_action_tags", tag))
            .collect::<Result<Vec<_>, _>>()?;
        if request.files.is_empty() {
            return Err(crate::rules::Mistake::invalid("files", "must not be empty").into());
        }
        let sources: Vec<_> =
            request.files.into_iter().map(|file| Source { name: file.name, bytes: file.content }).collect();
        let report = tokio::task::spawn_blocking(move || catalog::check(&sources))
            .await
            .map_err(|_| crate::engine::Error::Stopping)?;
        let (errors, others): (Vec<_>, Vec<_>) = report.findings.iter().partition(|it| it.severity == Severity::Error);
        let errors = capped(errors.iter().map(ToString::to_string).collect());
        let warnings = capped(others.iter().map(ToString::to_string).collect());
        let response = match report.catalog {
            Some(catalog) => {
                let (caller, reason, mode) =
                    (caller.name.as_str(), request.reason.as_str(), mode(request.validate_only));
                self.propose(Proposal { catalog, missing: IfMissing::Refuse, resets: &resets, caller, reason, mode })
                    .await?
            }
            None => {
                let version = self.engine.live_version().await?.unwrap_or(0);
                v1::PublishCatalogResponse { version, errors, ..Default::default() }
            }
        };
        Ok(Response::new(v1::PublishCatalogResponse { warnings, ..response }))
    }

    async fn rollback_catalog(
        &self,
        request: Request<v1::RollbackCatalogRequest>,
    ) -> Reply<v1::RollbackCatalogResponse> {
        let (caller, request) = auth::split(request)?;
        let catalog = (*self.engine.catalog_of_version(request.version).await?).clone();
        let reason =
            if request.reason.is_empty() { format!("rollback to version {}", request.version) } else { request.reason };
        let (caller, mode) = (caller.name.as_str(), mode(request.validate_only));
        let v1::PublishCatalogResponse { accepted, version, errors, changes, .. } = self
            .propose(Proposal { catalog, missing: IfMissing::Retire, resets: &[], caller, reason: &reason, mode })
            .await?;
        Ok(Response::new(v1::RollbackCatalogResponse { accepted, version, errors, changes }))
    }

    async fn list_catalog_versions(
        &self,
        request: Request<v1::ListCatalogVersionsRequest>,
    ) -> Reply<v1::ListCatalogVersionsResponse> {
        let page = Page::parse("catalogs", request.get_ref().page_size, &request.get_ref().page_token)?;
        let mut found =
            self.engine.catalog_versions(page.after()?.unwrap_or(i64::MAX), page.size + 1).await?.into_iter();
        let versions = found.by_ref().take(page.size).map(|it| v1::CatalogVersion {
            version: it.version,
            time_unix_millis: it.time_millis,
            caller: it.caller,
            reason: it.reason,
        });
        let versions = versions.collect();
        let next_page_token = found.next().map(|next| page.token(next.version)).unwrap_or_default();
        Ok(Response::new(v1::ListCatalogVersionsResponse { versions, next_page_token }))
    }

    async fn set_clock(&self, request: Request<v1::SetClockRequest>) -> Reply<v1::SetClockResponse> {
        if !self.test_clock {
            return Err(status::status(
                Code::FailedPrecondition,
                "NO_TEST_CLOCK",
                "SetClock needs a server started with --test-clock",
            ));
        }
        let v1::SetClockRequest { unix_millis, frozen } = request.into_inner();
        let clock = match parse::instant("unix_millis", unix_millis)? {
            None => TestClock::RealTime,
            Some(unix_millis) if frozen => TestClock::FrozenAt { unix_millis },
            Some(unix_millis) => TestClock::RunningFrom { unix_millis },
        };
        let unix_millis = self.engine.set_clock(clock).await?;
        Ok(Response::new(v1::SetClockResponse { unix_millis }))
    }
}
