//! `ActionLimitService`

use tonic::Request;

use super::{about, narrow};
use crate::engine::watch::Topics;
use crate::grpc::generated::action_limit_service_server::ActionLimitService;
use crate::grpc::paging::Page;
use crate::grpc::streams::Frames;
use crate::grpc::write::write_rpcs;
use crate::grpc::{Api, Reply, parse, render, v1};
use crate::rules::state::Part;
use crate::rules::{Amount, Tag, limits};

#[tonic::async_trait]
impl ActionLimitService for Api {
    type WatchUsageStream = Frames<v1::WatchUsageResponse>;

    write_rpcs!(try_consume_action(TryConsumeActionRequest));

    async fn can_use_action(&self, request: Request<v1::CanUseActionRequest>) -> Reply<v1::CanUseActionResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let (tag, amount) = (parse::tag(&request.action_tag)?, Amount::parse("amount", request.amount)?);
        self.answer(|draft| {
            let standing = limits::standing(draft, &player, &tag)?;
            let refusal = limits::shortfall(&standing, amount).map(|refusal| refusal.blaming(&player));
            Ok(v1::CanUseActionResponse {
                allowed: refusal.is_none(),
                usage: Some(render::usage(&standing)),
                remaining_after: standing.remaining() - if refusal.is_none() { amount.get() } else { 0 },
                refusals: refusal.iter().map(render::refusal).collect(),
                sequence: draft.sequence(&player.account)?,
            })
        })
        .await
    }

    async fn get_usage(&self, request: Request<v1::GetUsageRequest>) -> Reply<v1::GetUsageResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let tag = parse::tag(&request.action_tag)?;
        self.answer(|draft| {
            let usage = Some(render::usage(&limits::standing(draft, &player, &tag)?));
            Ok(v1::GetUsageResponse { usage, sequence: draft.sequence(&player.account)? })
        })
        .await
    }

    async fn list_usage(&self, request: Request<v1::ListUsageRequest>) -> Reply<v1::ListUsageResponse> {
        let (_, player, request) = about(request, |it| &it.player)?;
        let prefix = parse::optional("tag_prefix", &request.tag_prefix, Tag::parse)?.unwrap_or_default().key();
        let page = Page::parse("usage", request.page_size, &request.page_token)?;
        self.answer(|draft| {
            let account = draft.require(&player.account, [Part::Usages(player.character.clone())])?;
            let all = limits::standings(account, &player, draft.catalog, draft.now_millis);
            let matching = all.filter(|it| it.tag.key().as_str().starts_with(prefix.as_str()));
            let (standings, next_page_token) =
                page.cut(matching, |it| format!("{}\n{}", it.tag.key(), it.owner.character));
            Ok(v1::ListUsageResponse {
                usages: standings.iter().map(render::usage).collect(),
                next_page_token,
                sequence: account.head.sequence,
            })
        })
        .await
    }

    async fn watch_usage(&self, request: Request<v1::WatchUsageRequest>) -> Reply<Self::WatchUsageStream> {
        let (caller, player, request) = about(request, |it| &it.player)?;
        let topics = Topics { limits: true, inventory: false };
        self.watch(caller, vec![player], topics, &request.cursor, narrow!(WatchUsageResponse: usages)).await
    }
}
