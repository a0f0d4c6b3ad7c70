//! `ActionLimitService`

use tonic::Request;

use crate::engine::watch::Topics;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::action_limit_service_server::ActionLimitService;
use crate::grpc::streams::Frames;
use crate::messages::{parse, render};
use crate::rules::kinds::{Kind, Part, Topic};
use crate::rules::view::Context;
use crate::rules::{Amount, Refusal, Tag, TagKey, limits};
use crate::v1::{self, operation::Operation as Wire};

const LIMITS_PER_WEIGHT: usize = 4;

#[tonic::async_trait]
impl ActionLimitService for Api {
    type WatchUsageStream = Frames<v1::WatchUsageResponse>;

    async fn try_consume_action(
        &self,
        request: Request<v1::TryConsumeActionRequest>,
    ) -> Reply<v1::TryConsumeActionResponse> {
        self.write_one(request.map(Wire::TryConsumeAction)).await
    }

    async fn grant_uses(&self, request: Request<v1::GrantUsesRequest>) -> Reply<v1::GrantUsesResponse> {
        self.write_one(request.map(Wire::GrantUses)).await
    }

    async fn can_use_action(&self, request: Request<v1::CanUseActionRequest>) -> Reply<v1::CanUseActionResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let (tag, amount) = (parse::tag(&request.action_tag)?, Amount::parse("amount", request.amount)?);
        self.answer(&caller, |draft| {
            let (standing, obstacle) = limits::check(draft, &player, &tag, amount.get())?;
            let refusal = if draft.account(&player.account)?.erased {
                Some(Refusal::account_erased(&player.account))
            } else {
                obstacle.map(|refusal| refusal.blaming(&player))
            };
            Ok(v1::CanUseActionResponse {
                allowed: refusal.is_none(),
                usage: Some(render::usage(&standing)),
                remaining_after: standing.remaining - if refusal.is_none() { amount.get() } else { 0 },
                refusals: refusal.iter().map(render::refusal).collect(),
                sequence: draft.sequence(&player.account)?,
            })
        })
        .await
    }

    async fn get_usage(&self, request: Request<v1::GetUsageRequest>) -> Reply<v1::GetUsageResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let tag = parse::tag(&request.action_tag)?;
        self.answer(&caller, |draft| {
            let usage = Some(render::usage(&limits::standing(draft, &player, &tag)?));
            Ok(v1::GetUsageResponse { usage, sequence: draft.sequence(&player.account)? })
        })
        .await
    }

    async fn list_usage(&self, request: Request<v1::ListUsageRequest>) -> Reply<v1::ListUsageResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let prefix = parse::optional("tag_prefix", &request.tag_prefix, Tag::parse)?.map(|prefix| prefix.key());
        let prefix = prefix.as_ref().map_or("", TagKey::as_str);
        let page = Page::parse("usage", request.page_size, &request.page_token)?;
        let viewer = player.viewer();
        self.answer_listing(&caller, self.engine.latest_catalog().limits.len() / LIMITS_PER_WEIGHT, |draft| {
            let account = draft.require(&player.account, [Part::All(Kind::Usages, viewer.clone())])?;
            let context = Context { account: &player.account, catalog: draft.catalog, time_millis: draft.now_millis };
            let all = limits::standings(&account.rows, &viewer, &context);
            let matching = all.filter(|it| it.tag.key().as_str().starts_with(prefix));
            let Paged { entries: standings, next_page_token } =
                page.cut(matching, |it| format!("{}\n{}", it.tag.key(), it.owner.holder.character_id()));
            Ok(v1::ListUsageResponse {
                usages: standings.iter().map(render::usage).collect(),
                next_page_token,
                sequence: account.head.sequence,
            })
        })
        .await
    }

    async fn watch_usage(&self, request: Request<v1::WatchUsageRequest>) -> Reply<Self::WatchUsageStream> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        self.watch(caller, vec![player], Topics::Only(Topic::Limits), &request.cursor).await
    }
}
