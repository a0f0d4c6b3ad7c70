//! `SupportService`

use std::sync::Arc;

use futures_util::stream::{self, StreamExt};
use tonic::{Request, Response, Status};

use crate::engine::history::{Filter, HistoryPage};
use crate::engine::trail::Trail;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::support_service_server::SupportService;
use crate::grpc::proto::v1::{self, operation::Operation as Wire};
use crate::grpc::render::{Audience, EXPORT_CHUNK, Presenter};
use crate::grpc::streams::Frames;
use crate::grpc::write::fingerprint;
use crate::grpc::write_rpcs::{Envelope, Written};
use crate::grpc::{auth, parse, render};
use crate::rules::journal::Entry;
use crate::rules::kinds::{Kind, Part};
use crate::rules::request::{Operation, Purpose};
use crate::rules::verb::Verb;
use crate::rules::view::{Context, View};
use crate::rules::{AccountId, Draft, ItemId, Name, Player, RequestId, Ruling, Tag, Viewer};

impl Api {
    pub(super) async fn transaction(
        &self,
        account: &AccountId,
        request: &RequestId,
    ) -> Result<v1::Transaction, Status> {
        let transaction = self.shown(&self.engine.transaction(account, request).await?).await?;
        // The entry of a discovered account has another id, and may come first.
        Ok(v1::Transaction { request_id: request.to_string(), ..transaction })
    }

    async fn shown(&self, entries: &[Arc<Entry>]) -> Result<v1::Transaction, Status> {
        let catalog = self.engine.catalog(entries.first().map(|entry| entry.catalog).unwrap_or_default()).await?;
        Ok(render::transaction(entries, &catalog))
    }

    async fn each_shown(&self, entries: &[Arc<Entry>]) -> Result<Vec<v1::Transaction>, Status> {
        let mut transactions = Vec::with_capacity(entries.len());
        for entry in entries.chunks(1) {
            transactions.push(self.shown(entry).await?);
        }
        Ok(transactions)
    }
}

/// An account's state at one instant.
struct ExportedState {
    messages: Vec<v1::ExportAccountResponse>,
    /// The fields that every message of the export repeats.
    blank: v1::ExportAccountResponse,
}

fn exported_state(draft: &Draft, id: &AccountId) -> Ruling<ExportedState> {
    let account = draft.require(id, Part::all_seen_by(Viewer::WholeAccount))?;
    let context = Context { account: id, catalog: draft.catalog, time_millis: draft.now_millis };
    let mut view = View::default();
    view.add_all(Kind::all(), &account.rows, &[Viewer::WholeAccount], &context);
    let blank =
        v1::ExportAccountResponse { sequence: account.head.sequence, erased: account.erased, ..Default::default() };
    let messages = render::export(Presenter { catalog: draft.catalog, audience: Audience::Studio }, &view, &blank);
    Ok(ExportedState { messages, blank })
}

/// The history that an export has still to send.
struct ExportedHistory {
    api: Api,
    filter: Filter,
    blank: v1::ExportAccountResponse,
    /// `None` at the end.
    before: Option<i64>,
}

impl ExportedHistory {
    async fn next(mut self) -> Result<Option<(v1::ExportAccountResponse, Self)>, Status> {
        let Some(before) = self.before else { return Ok(None) };
        let page = self.api.engine.history(&self.filter, before, EXPORT_CHUNK).await?;
        self.before = page.next_before;
        let transactions = self.api.each_shown(&page.entries).await?;
        Ok(Some((v1::ExportAccountResponse { transactions, ..self.blank.clone() }, self)))
    }
}

#[tonic::async_trait]
impl SupportService for Api {
    type ExportAccountStream = Frames<v1::ExportAccountResponse>;

    async fn restore_item(&self, request: Request<v1::RestoreItemRequest>) -> Reply<v1::RestoreItemResponse> {
        self.write_one(request.map(Wire::RestoreItem)).await
    }

    async fn reset_usage(&self, request: Request<v1::ResetUsageRequest>) -> Reply<v1::ResetUsageResponse> {
        self.write_one(request.map(Wire::ResetUsage)).await
    }

    async fn set_limit_override(
        &self,
        request: Request<v1::SetLimitOverrideRequest>,
    ) -> Reply<v1::SetLimitOverrideResponse> {
        self.write_one(request.map(Wire::SetLimitOverride)).await
    }

    async fn delete_character(
        &self,
        request: Request<v1::DeleteCharacterRequest>,
    ) -> Reply<v1::DeleteCharacterResponse> {
        self.write_one(request.map(Wire::DeleteCharacter)).await
    }

    async fn get_transaction(&self, request: Request<v1::GetTransactionRequest>) -> Reply<v1::GetTransactionResponse> {
        let About { player, request, .. } = about(request, |it| &it.player)?;
        let transaction =
            self.transaction(&player.account, &RequestId::parse("request_id", &request.request_id)?).await?;
        Ok(Response::new(v1::GetTransactionResponse { transaction: Some(transaction) }))
    }

    async fn list_history(&self, request: Request<v1::ListHistoryRequest>) -> Reply<v1::ListHistoryResponse> {
        let About { player, request, .. } = about(request, |it| &it.player)?;
        let page = Page::parse("history", request.page_size, &request.page_token)?;
        let from_millis = parse::instant("from_unix_millis", request.from_unix_millis)?.unwrap_or(0);
        let filter = Filter {
            player,
            times_millis: from_millis
                ..parse::instant("until_unix_millis", request.until_unix_millis)?.unwrap_or(i64::MAX),
            tag: parse::optional("action_tag", &request.action_tag, Tag::parse)?.map(|tag| tag.key()),
            definition: parse::optional("definition_id", &request.definition_id, Name::parse)?,
        };
        let HistoryPage { entries, next_before } =
            self.engine.history(&filter, page.after()?.unwrap_or(i64::MAX), page.size).await?;
        let next_page_token = next_before.map(|sequence| page.token(sequence)).unwrap_or_default();
        let whole = Paged { entries: self.each_shown(&entries).await?, next_page_token };
        let Paged { entries: transactions, next_page_token } =
            page.fit(whole, |index, _| entries[index].position.sequence.to_string());
        Ok(Response::new(v1::ListHistoryResponse { transactions, next_page_token }))
    }

    async fn list_item_history(
        &self,
        request: Request<v1::ListItemHistoryRequest>,
    ) -> Reply<v1::ListItemHistoryResponse> {
        let About { player, request, .. } = about(request, |it| &it.player)?;
        let page = Page::parse("trail", request.page_size, &request.page_token)?;
        let Trail { entries, truncated } =
            self.engine.item_history(&player.account, ItemId::parse("item_id", &request.item_id)?).await?;
        let start = page.after::<usize>()?.unwrap_or(0).min(entries.len());
        let end = entries.len().min(start + page.size);
        let next_page_token = if end < entries.len() { page.token(end) } else { String::new() };
        let whole = Paged { entries: self.each_shown(&entries[start..end]).await?, next_page_token };
        let Paged { entries: transactions, next_page_token } =
            page.fit(whole, |index, _| (start + index + 1).to_string());
        Ok(Response::new(v1::ListItemHistoryResponse { transactions, next_page_token, truncated }))
    }

    async fn export_account(&self, request: Request<v1::ExportAccountRequest>) -> Reply<Self::ExportAccountStream> {
        let account = AccountId::parse("account_id", &request.get_ref().account_id)?;
        let ExportedState { messages, blank } =
            self.answer(|draft| exported_state(draft, &account)).await?.into_inner();
        let player = Player::without_character(&account);
        let filter = Filter { player, times_millis: 0..i64::MAX, tag: None, definition: None };
        let history = ExportedHistory { api: self.clone(), filter, before: Some(blank.sequence + 1), blank };
        let history = stream::try_unfold(history, ExportedHistory::next);
        Ok(Response::new(stream::iter(messages).map(Ok).chain(history).boxed()))
    }

    async fn erase_account(&self, request: Request<v1::EraseAccountRequest>) -> Reply<v1::EraseAccountResponse> {
        let (caller, v1::EraseAccountRequest { account_id, request_id, validate_only, reason }) = auth::split(request)?;
        let player = Player::without_character(&AccountId::parse("account_id", &account_id)?);
        let erase = Operation { name: "erase_account", player, claim: None, verb: Verb::Erase };
        let purpose = Purpose::Write(fingerprint(erase.name.as_bytes()));
        let response =
            self.write(&caller, Envelope { request_id, validate_only, reason }, vec![erase], purpose).await?;
        let Written { allowed, refusals, request_id, replayed, sequence, .. } = response.into();
        Ok(Response::new(v1::EraseAccountResponse { allowed, refusals, request_id, replayed, sequence }))
    }
}
