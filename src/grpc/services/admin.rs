//! `AdminService`

use prost::Message;
use tonic::{Code, Request, Response, Status};

use crate::catalog::{self, Source};
use crate::engine::publishing::{Conditions, Direction, Judgement, Mode, Proposal, Published};
use crate::engine::{Error, TestClock, aside};
use crate::grpc::api::{Api, Reply};
use crate::grpc::paging::Page;
use crate::grpc::proto::generated::admin_service_server::AdminService;
use crate::grpc::streams::{Frames, streamed_under};
use crate::grpc::write::fingerprint;
use crate::grpc::{auth, status};
use crate::messages::parse;
use crate::rules::catalog_diff::{Excerpt, Repeats};
use crate::rules::request::check_reason;
use crate::rules::succession::IfMissing;
use crate::rules::{Mistake, RequestId, Tag, shorten};
use crate::v1;

const FILE_CHUNK_BYTES: usize = 1 << 20;

/// Of errors, and of warnings.
const MAX_FINDINGS: usize = 1000;

/// The lines that fit a reply, and then how many more there were.
fn shortened(mut lines: Vec<String>) -> Vec<String> {
    let rest = lines.len().saturating_sub(MAX_FINDINGS);
    lines.truncate(MAX_FINDINGS);
    lines.iter_mut().for_each(shorten);
    if rest > 0 {
        lines.push(format!("and {rest} more"));
    }
    lines
}

fn mode_of(request: &v1::PublishCatalogRequest) -> Result<Mode, Mistake> {
    if !request.validate_only {
        return Ok(Mode::Publish);
    }
    let repeats = if request.ungrouped { Repeats::Listed } else { Repeats::Grouped };
    Ok(Mode::Preview { repeats, first_line: first_line(&request.page_token)? })
}

/// The page token of a list of changes is the number of a line.
fn first_line(page_token: &str) -> Result<usize, Mistake> {
    if page_token.is_empty() {
        return Ok(0);
    }
    page_token.parse().map_err(|_| Mistake::invalid("page_token", "is not a next_page_token"))
}

fn page_token(next_line: Option<usize>) -> String {
    next_line.map(|line| line.to_string()).unwrap_or_default()
}

impl Api {
    /// `content` is what a retry must repeat.
    async fn conditions(&self, request_id: &str, expected_version: i64, content: &[u8]) -> Result<Conditions, Status> {
        let id = parse::optional("request_id", request_id, RequestId::parse)?;
        let expected_version = parse::up_to("expected_version", expected_version, i64::MAX)?;
        if id.is_some() || expected_version.is_some() {
            let what = "a publish's request_id and expected_version";
            self.engine.require_finished_upgrade(what).await?;
        }
        Ok(Conditions { expected_version, request: id.map(|id| (id, fingerprint(content))) })
    }

    /// A request's `version`, of which 0 means the live one.
    async fn existing_version(&self, given: i64) -> Result<i64, Status> {
        Ok(match parse::up_to("version", given, i64::MAX)? {
            Some(version) => self.engine.published_version(version).await?.version,
            None => self.engine.live_version().await?.ok_or_else(|| Mistake::unknown("catalog version", &1))?,
        })
    }

    async fn propose(&self, proposal: Proposal<'_>) -> Result<v1::PublishCatalogResponse, Status> {
        check_reason(proposal.reason)?;
        let Published { version, judgement } = self.engine.publish(proposal).await?;
        let accepted = v1::PublishCatalogResponse { version, accepted: true, ..Default::default() };
        Ok(match judgement {
            Judgement::Accepted { changes } => v1::PublishCatalogResponse { changes, ..accepted },
            Judgement::Previewed(Excerpt { lines: changes, next_line }) => {
                v1::PublishCatalogResponse { changes, next_page_token: page_token(next_line), ..accepted }
            }
            Judgement::Replayed { changes } => v1::PublishCatalogResponse { changes, replayed: true, ..accepted },
            Judgement::Unchanged | Judgement::Superseded => accepted,
            Judgement::Rejected { problems } => {
                v1::PublishCatalogResponse { version, errors: shortened(problems), ..Default::default() }
            }
        })
    }
}

/// The files' bytes and the resets. A retry may come from another folder, and list the files in another order.
fn content_of(request: &v1::PublishCatalogRequest) -> Vec<u8> {
    let mut digests = Vec::from_iter(request.files.iter().map(|file| fingerprint(&file.content)));
    digests.sort_unstable();
    [digests.as_flattened(), request.reset_action_tags.join("\n").as_bytes()].concat()
}

#[tonic::async_trait]
impl AdminService for Api {
    type GetCatalogFilesStream = Frames<v1::GetCatalogFilesResponse>;
    type GetCatalogStream = Frames<v1::GetCatalogResponse>;

    async fn publish_catalog(&self, request: Request<v1::PublishCatalogRequest>) -> Reply<v1::PublishCatalogResponse> {
        let (caller, request) = auth::split(request)?;
        let resets = request.reset_action_tags.iter().map(|tag| Tag::parse("reset_action_tags", tag));
        let resets = resets.collect::<Result<Vec<_>, _>>()?;
        if request.files.is_empty() {
            return Err(Mistake::invalid("files", "must not be empty").into());
        }
        let mode = mode_of(&request)?;
        let conditions = self.conditions(&request.request_id, request.expected_version, &content_of(&request)).await?;
        let files: Vec<_> =
            request.files.into_iter().map(|file| Source { name: file.name, bytes: file.content }).collect();

        // The turn goes with the check, which runs to its end even if the caller leaves.
        let turn = self.publishing.clone().lock_owned().await;
        let check = move || (catalog::check(&files), catalog::with_portable_names(files), turn);
        let (report, files, _turn) =
            tokio::task::spawn_blocking(check).await.map_err(|error| Error::Bug(error.to_string()))?;
        let (errors, warnings) = (shortened(report.errors_by_cause()), shortened(report.warnings_by_cause()));
        let response = match report.catalog {
            Some(catalog) => {
                let (caller, reason) = (caller.name.as_str(), request.reason.as_str());
                let (missing, resets, direction) = (IfMissing::Refuse, &resets[..], Direction::Forward);
                let proposal =
                    Proposal { catalog, files, missing, resets, caller, reason, direction, mode, conditions };
                self.propose(proposal).await?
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
        let content = v1::RollbackCatalogRequest { version: request.version, ..Default::default() }.encode_to_vec();
        let conditions = self.conditions(&request.request_id, request.expected_version, &content).await?;
        let _turn = self.publishing.lock().await;
        let id = self.engine.published_version(request.version).await?.id;
        let catalog = (*self.engine.catalog(id).await?).clone();
        let files = self.engine.catalog_files(request.version).await?;
        let reason = if request.reason.is_empty() {
            &format!("rollback to version {}", request.version)
        } else {
            &request.reason
        };
        let preview = Mode::Preview { repeats: Repeats::Grouped, first_line: 0 };
        let mode = if request.validate_only { preview } else { Mode::Publish };
        let (caller, missing, direction) = (caller.name.as_str(), IfMissing::Retire, Direction::Rollback);
        let proposal = Proposal { catalog, files, missing, resets: &[], caller, reason, direction, mode, conditions };
        let v1::PublishCatalogResponse { accepted, version, errors, changes, replayed, .. } =
            self.propose(proposal).await?;
        Ok(Response::new(v1::RollbackCatalogResponse { accepted, version, errors, changes, replayed }))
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

    async fn get_catalog_changes(
        &self,
        request: Request<v1::GetCatalogChangesRequest>,
    ) -> Reply<v1::GetCatalogChangesResponse> {
        let first_line = first_line(&request.get_ref().page_token)?;
        let version = self.existing_version(request.get_ref().version).await?;
        let _turn = self.publishing.lock().await;
        let Excerpt { lines, next_line } = Excerpt::of(self.engine.catalog_changes(version).await?, first_line);
        Ok(Response::new(v1::GetCatalogChangesResponse {
            version,
            changes: lines,
            next_page_token: page_token(next_line),
        }))
    }

    async fn get_catalog_files(
        &self,
        request: Request<v1::GetCatalogFilesRequest>,
    ) -> Reply<Self::GetCatalogFilesStream> {
        let (caller, request) = auth::split(request)?;
        let place = self.access.share_of(&caller).catalogs.take(1).ok_or(Error::Overloaded)?;
        let version = self.existing_version(request.version).await?;
        let files = self.engine.catalog_files(version).await?;
        if files.is_empty() {
            let message = format!(
                "version {version} comes from the first release, which kept no files; publish them again to store them"
            );
            return Err(status::status(Code::FailedPrecondition, "NO_FILES", message));
        }
        let mut messages = Vec::new();
        for Source { name, bytes } in files {
            // An empty file has one message too.
            for start in (0..bytes.len().max(1)).step_by(FILE_CHUNK_BYTES) {
                let content = bytes[start..bytes.len().min(start + FILE_CHUNK_BYTES)].to_vec();
                messages.push(v1::GetCatalogFilesResponse { version, name: name.clone(), content });
            }
        }
        streamed_under(place, messages)
    }

    async fn get_catalog(&self, request: Request<v1::GetCatalogRequest>) -> Reply<Self::GetCatalogStream> {
        let (caller, _) = auth::split(request)?;
        let place = self.access.share_of(&caller).catalogs.take(1).ok_or(Error::Overloaded)?;
        let catalog = self.engine.catalog(self.engine.read(|state, _| Ok(state.catalog)).await?).await?;
        let json = aside::compute(catalog.items.len(), || serde_json::to_vec(&*catalog)).await;
        let json = json.map_err(|error| Error::Bug(error.to_string()))?;
        let message = |part: &[u8]| v1::GetCatalogResponse { version: catalog.version, json: part.to_vec() };
        streamed_under(place, json.chunks(FILE_CHUNK_BYTES).map(message).collect())
    }

    async fn get_game_status(&self, _: Request<v1::GetGameStatusRequest>) -> Reply<v1::GetGameStatusResponse> {
        let (now_millis, version) = self.engine.read(|state, catalog| Ok((state.now_millis, catalog.version))).await?;
        Ok(Response::new(v1::GetGameStatusResponse {
            server_time_unix_millis: now_millis,
            catalog_version: version,
            test_clock: self.test_clock,
            clock_frozen: self.test_clock && self.engine.clock_is_frozen().await?,
        }))
    }

    async fn get_upgrade_status(&self, _: Request<v1::GetUpgradeStatusRequest>) -> Reply<v1::GetUpgradeStatusResponse> {
        Ok(Response::new(v1::GetUpgradeStatusResponse { finished: self.engine.upgrade_is_finished().await? }))
    }

    async fn finish_upgrade(&self, request: Request<v1::FinishUpgradeRequest>) -> Reply<v1::FinishUpgradeResponse> {
        let (caller, request) = auth::split(request)?;
        check_reason(&request.reason)?;
        let changed = self.engine.finish_upgrade(caller.name.as_str(), &request.reason).await?;
        if changed {
            tracing::info!(caller = caller.name.as_str(), "the upgrade is finished");
        }
        Ok(Response::new(v1::FinishUpgradeResponse { already_finished: !changed }))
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
