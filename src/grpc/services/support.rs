//! `SupportService`

use std::sync::Arc;

use futures_util::stream::{self, StreamExt, TryStreamExt};
use tonic::{Request, Response, Status};

use super::about;
use crate::engine::history::Filter;
use crate::grpc::generated::support_service_server::SupportService;
use crate::grpc::operations::envelope;
use crate::grpc::paging::Page;
use crate::grpc::render::Lens;
use crate::grpc::streams::Frames;
use crate::grpc::write::{Envelope, fingerprint, write_rpcs};
use crate::grpc::{Api, Reply, auth, parse, render, v1};
use crate::rules::journal::Entry;
use crate::rules::operation::{Operation, Verb};
use crate::rules::state::Part;
use crate::rules::view::View;
use crate::rules::{AccountId, CharacterId, Draft, ItemId, Name, Player, RequestId, Ruling, Tag};

/// How many items, limits or transactions one message of an export holds.
const EXPORT_CHUNK: usize = 100;

impl Api {
    pub(super) async fn transaction(
        &self,
        account: &AccountId,
        request: &RequestId,
    ) -> Result<v1::Transaction, Status> {
        self.shown(&self.engine.transaction(account, request).await?).await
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

fn exported_state(draft: &Draft, id: &AccountId) -> Ruling<Vec<v1::ExportAccountResponse>> {
    let all = [CharacterId::default()];
    let account = draft.require(id, Part::everything())?;
    let mut view = View::default();
    view.add_limits(id, account, &all, draft.catalog, draft.now_millis);
    view.add_inventory(id, account, &all, draft.catalog, draft.now_millis);
    let v1::OperationResult { usages, mut items, sold_items, balances, cooldowns, containers, .. } =
        Lens { catalog: draft.catalog, hidden: true }.view(&view);
    items.extend(sold_items);
    let blank =
        || v1::ExportAccountResponse { sequence: account.head.sequence, erased: account.erased, ..Default::default() };
    let mut messages = vec![v1::ExportAccountResponse { balances, cooldowns, containers, ..blank() }];
    messages.extend(
        usages.chunks(EXPORT_CHUNK).map(|usages| v1::ExportAccountResponse { usages: usages.to_vec(), ..blank() }),
    );
    messages
        .extend(items.chunks(EXPORT_CHUNK).map(|items| v1::ExportAccountResponse { items: items.to_vec(), ..blank() }));
    Ok(messages)
}

#[tonic::async_trait]
impl SupportService for Api {
    type ExportAccountStream = Frames<v1::ExportAccountResponse>;

    write_rpcs!(
        restore_item(RestoreItemRequest),
        reset_usage(ResetUsageRequest),
        set_limit_override(SetLimitOverrideRequest),
        delete_character(DeleteCharacterRequest),
    );

    async fn get_transaction(&self, request: Request<v1::GetTransactionRequest>) -> Reply<v1::GetTransactionResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let transaction =
            self.transaction(&player.account, &RequestId::parse("request_id", &request.request_id)?).await?;
        Ok(Response::new(v1::GetTransactionResponse { transaction: Some(transaction) }))
    }

    async fn list_history(&self, request: Request<v1::ListHistoryRequest>) -> Reply<v1::ListHistoryResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let page = Page::parse("history", request.page_size, &request.page_token)?;
        let from_millis = parse::instant("from_unix_millis", request.from_unix_millis)?.unwrap_or(0);
        let filter = Filter {
            player,
            times_millis: from_millis
                ..parse::instant("until_unix_millis", request.until_unix_millis)?.unwrap_or(i64::MAX),
            tag: parse::optional("action_tag", &request.action_tag, Tag::parse)?.map(|tag| tag.key()),
            definition: parse::optional("definition_id", &request.definition_id, Name::parse)?,
        };
        let (entries, next) = self.engine.history(&filter, page.after()?.unwrap_or(i64::MAX), page.size).await?;
        let whole = (self.each_shown(&entries).await?, next.map(|sequence| page.token(sequence)).unwrap_or_default());
        let (transactions, next_page_token) = page.fit(whole, |index, _| entries[index].position.sequence.to_string());
        Ok(Response::new(v1::ListHistoryResponse { transactions, next_page_token }))
    }

    async fn list_item_history(
        &self,
        request: Request<v1::ListItemHistoryRequest>,
    ) -> Reply<v1::ListItemHistoryResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let page = Page::parse("trail", request.page_size, &request.page_token)?;
        let (entries, truncated) =
            self.engine.item_history(&player.account, ItemId::parse("item_id", &request.item_id)?).await?;
        let start = page.after::<usize>()?.unwrap_or(0).min(entries.len());
        let end = entries.len().min(start + page.size);
        let whole = (
            self.each_shown(&entries[start..end]).await?,
            if end < entries.len() { page.token(end) } else { String::new() },
        );
        let (transactions, next_page_token) = page.fit(whole, |index, _| (start + index + 1).to_string());
        Ok(Response::new(v1::ListItemHistoryResponse { transactions, next_page_token, truncated }))
    }

    async fn export_account(&self, request: Request<v1::ExportAccountRequest>) -> Reply<Self::ExportAccountStream> {
        let account = AccountId::parse("account_id", &request.get_ref().account_id)?;
        let state = self.answer(|draft| exported_state(draft, &account)).await?.into_inner();
        let (sequence, erased) = state.first().map(|it| (it.sequence, it.erased)).unwrap_or_default();
        let filter = Filter {
            player: Player::new(&account, &CharacterId::default()),
            times_millis: 0..i64::MAX,
            tag: None,
            definition: None,
        };
        let history =
            stream::try_unfold((self.clone(), filter, Some(sequence + 1)), move |(api, filter, before)| async move {
                let Some(before) = before else { return Ok::<_, Status>(None) };
                let (entries, next) = api.engine.history(&filter, before, EXPORT_CHUNK).await?;
                let message = v1::ExportAccountResponse {
                    sequence,
                    erased,
                    transactions: api.each_shown(&entries).await?,
                    ..Default::default()
                };
                Ok(Some((message, (api, filter, next))))
            });
        Ok(Response::new(stream::iter(state).map(Ok).chain(history.into_stream()).boxed()))
    }

    async fn erase_account(&self, request: Request<v1::EraseAccountRequest>) -> Reply<v1::EraseAccountResponse> {
        let (caller, mut request) = auth::split(request)?;
        let player = Player::new(&AccountId::parse("account_id", &request.account_id)?, &CharacterId::default());
        let erase = Operation { name: "erase_account", player, claim: 0, verb: Verb::Erase };
        let content = fingerprint(erase.name.as_bytes());
        let v1::ExecuteResponse { allowed, refusals, request_id, replayed, sequences, .. } =
            self.write(&caller, envelope!(request), vec![erase], Some(content)).await?;
        let sequence = sequences.first().map_or(0, |it| it.sequence);
        Ok(Response::new(v1::EraseAccountResponse { allowed, refusals, request_id, replayed, sequence }))
    }
}
