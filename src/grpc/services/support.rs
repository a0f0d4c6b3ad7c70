//! `SupportService`

use std::sync::Arc;

use futures_util::stream;
use tonic::{Request, Response, Status};

use crate::engine::aside;
use crate::engine::history::{Filter, HistoryPage};
use crate::engine::trail::Trail;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::auth;
use crate::grpc::export::Export;
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::support_service_server::SupportService;
use crate::grpc::streams::{Frames, streamed};
use crate::grpc::write::fingerprint;
use crate::messages::render::Room;
use crate::messages::write_rpcs::{Envelope, Written};
use crate::messages::{parse, render};
use crate::rules::journal::Entry;
use crate::rules::request::{Operation, Purpose};
use crate::rules::verb::Verb;
use crate::rules::{AccountId, ItemId, Mistake, Name, Player, RequestId, Tag};
use crate::v1::{self, operation::Operation as Wire};

impl Api {
    pub(super) async fn transaction(
        &self,
        account: &AccountId,
        request: &RequestId,
        room: &mut Room,
    ) -> Result<v1::Transaction, Status> {
        let transaction = self.shown(&self.engine.transaction(account, request).await?, room).await?;
        // The entry of a discovered account has another id, and may come first.
        Ok(v1::Transaction { request_id: request.to_string(), ..transaction })
    }

    async fn shown(&self, entries: &[Arc<Entry>], room: &mut Room) -> Result<v1::Transaction, Status> {
        let catalog = self.engine.catalog(entries.first().map(|entry| entry.catalog).unwrap_or_default()).await?;
        let weight = entries.iter().map(|entry| entry.weight()).sum();
        Ok(aside::compute(weight, || render::transaction(entries, &catalog, room, render::ASK_FOR_THE_REST)).await)
    }

    /// A transaction for each of the first entries, as many as fit a page.
    async fn page_of(&self, entries: &[Arc<Entry>]) -> Result<Vec<v1::Transaction>, Status> {
        let (mut transactions, mut page) = (Vec::new(), Room::of_page());
        for entry in entries.chunks(1) {
            let transaction = self.shown(entry, &mut Room::of_reply()).await?;
            if !page.admits(&transaction) {
                break;
            }
            transactions.push(transaction);
        }
        Ok(transactions)
    }

    /// Definitions are never removed. A limit may be, so its tag is unknown only if the history has nothing of it either.
    async fn check_filter(&self, filter: &Filter, found_nothing: bool) -> Result<(), Status> {
        let checked = self.engine.read(|_, catalog| {
            if let Some(definition) = &filter.definition {
                catalog.definition(definition)?;
            }
            match &filter.tag {
                Some(tag) if found_nothing && !catalog.limits.contains_key(tag) => {
                    Err(Mistake::unknown("action tag", tag).into())
                }
                _ => Ok(()),
            }
        });
        Ok(checked.await?)
    }
}

#[tonic::async_trait]
impl SupportService for Api {
    type ExportAccountStream = Frames<v1::ExportAccountResponse>;

    async fn restore_item(&self, request: Request<v1::RestoreItemRequest>) -> Reply<v1::RestoreItemResponse> {
        self.write_one(request.map(Wire::RestoreItem)).await
    }

    async fn reverse_purchase(
        &self,
        request: Request<v1::ReversePurchaseRequest>,
    ) -> Reply<v1::ReversePurchaseResponse> {
        self.write_one(request.map(Wire::ReversePurchase)).await
    }

    async fn restore_character(
        &self,
        request: Request<v1::RestoreCharacterRequest>,
    ) -> Reply<v1::RestoreCharacterResponse> {
        self.write_one(request.map(Wire::RestoreCharacter)).await
    }

    async fn freeze_account(&self, request: Request<v1::FreezeAccountRequest>) -> Reply<v1::FreezeAccountResponse> {
        self.write_one(request.map(Wire::FreezeAccount)).await
    }

    async fn unfreeze_account(
        &self,
        request: Request<v1::UnfreezeAccountRequest>,
    ) -> Reply<v1::UnfreezeAccountResponse> {
        self.write_one(request.map(Wire::UnfreezeAccount)).await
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
        let id = RequestId::parse("request_id", &request.request_id)?;
        let page = Page::parse("transaction", 0, &request.page_token)?;
        let mut room = Room::of_reply().resuming_at(page.after()?.unwrap_or(0));
        let transaction = Some(self.transaction(&player.account, &id, &mut room).await?);
        let next_page_token = if room.left_out > 0 { page.token(room.reached) } else { String::new() };
        Ok(Response::new(v1::GetTransactionResponse { transaction, next_page_token }))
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
        if entries.is_empty() {
            let is_whole_history =
                request.page_token.is_empty() && next_before.is_none() && filter.times_millis == (0..i64::MAX);
            self.check_filter(&filter, is_whole_history).await?;
        }
        let transactions = self.page_of(&entries).await?;
        let found =
            Paged { entries, next_page_token: next_before.map(|sequence| page.token(sequence)).unwrap_or_default() };
        let next_page_token = page.token_after(transactions.len(), found, |entry| entry.position.sequence.to_string());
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
        let transactions = self.page_of(&entries[start..entries.len().min(start + page.size)]).await?;
        let end = start + transactions.len();
        let next_page_token = if end < entries.len() { page.token(end) } else { String::new() };
        Ok(Response::new(v1::ListItemHistoryResponse { transactions, next_page_token, truncated }))
    }

    async fn export_account(&self, request: Request<v1::ExportAccountRequest>) -> Reply<Self::ExportAccountStream> {
        let (caller, request) = auth::split(request)?;
        let account = AccountId::parse("account_id", &request.account_id)?;
        let place = self.access.admit_large_stream(&caller)?;
        let export = Export::begin(Arc::clone(&self.engine), &account, caller.audience(), place).await?;
        streamed(stream::try_unfold(export, Export::next))
    }

    async fn erase_account(&self, request: Request<v1::EraseAccountRequest>) -> Reply<v1::EraseAccountResponse> {
        let (caller, v1::EraseAccountRequest { account_id, request_id, validate_only, reason }) = auth::split(request)?;
        let player = Player::without_character(&AccountId::parse("account_id", &account_id)?);
        let erase = Operation { name: "erase_account", player, claim: None, verb: Verb::Erase };
        let purpose = Purpose::Write(fingerprint(erase.name.as_bytes()));
        let response =
            self.write(&caller, Envelope { request_id, validate_only, reason }, vec![erase], purpose).await?;
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = response.into();
        Ok(Response::new(v1::EraseAccountResponse { allowed, refusals, request_id, replayed, sequence, omitted }))
    }
}
