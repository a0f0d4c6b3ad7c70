//! `EconomyService`

use std::ops::Range;

use futures_util::stream;
use tonic::{Request, Response, Status};
use uuid::Uuid;

use crate::engine::economy::{
    AccountSearch, ActionKey, AsOf, LoggedAction, Split, StaffQuery, Total, TotalKey, TotalsQuery,
};
use crate::grpc::api::{Api, Reply};
use crate::grpc::auth;
use crate::grpc::feed::FeedStream;
use crate::grpc::paging::{Page, Paged};
use crate::grpc::parse_economy::{self, Things};
use crate::grpc::proto::generated::economy_service_server::EconomyService;
use crate::grpc::render_economy as render;
use crate::grpc::streams::{Frames, streamed};
use crate::messages::parse;
use crate::rules::economy::ranking::{ListKey, Measure};
use crate::rules::economy::{Bucket, Granularity, ThingKind};
use crate::rules::loot::Thing;
use crate::rules::{AccountId, Mistake, Name, Tag};
use crate::v1;

/// Which totals a request asks for.
struct Selection {
    things: Things,
    granularity: Granularity,
    times_millis: Range<i64>,
    split: Split,
}

struct TotalsPage {
    totals: Vec<Total>,
    next_page_token: String,
    as_of_unix_millis: i64,
}

impl Api {
    /// Currencies and definitions are never removed, so one that the live catalog lacks is a mistake.
    async fn check_declared(&self, thing: &Thing) -> Result<(), Status> {
        let checked = self.engine.read(|_, catalog| match thing {
            Thing::Currency(id) => Ok(catalog.currency(id).map(drop)?),
            Thing::Item(id) => Ok(catalog.definition(id).map(drop)?),
            Thing::Uses(tag) if catalog.limits.contains_key(tag) => Ok(()),
            Thing::Uses(tag) => Err(Mistake::unknown("action tag", tag).into()),
        });
        Ok(checked.await?)
    }

    async fn page_of_totals(&self, selection: Selection, page: Page) -> Result<TotalsPage, Status> {
        let Selection { things: Things { kind, only: thing }, granularity, times_millis, split } = selection;
        let start_millis = Bucket::at(granularity, times_millis.start).start_millis;
        let after = parse_economy::last_total(&page)?.unwrap_or(TotalKey { start_millis, ..TotalKey::default() });
        let (until_millis, limit) = (times_millis.end, page.size + 1);
        let query = TotalsQuery { granularity, kind, thing, split, after, until_millis, limit };
        let AsOf { millis: as_of_unix_millis, rows } = self.engine.totals(&query).await?;
        // A limit that has been removed still has its totals.
        if let Some(thing) = query.thing.filter(|_| rows.is_empty()) {
            self.check_declared(&thing).await?;
        }
        let Paged { entries: totals, next_page_token } = page.of_found(rows, |it| parse_economy::total_token(&it.key));
        Ok(TotalsPage { totals, next_page_token, as_of_unix_millis })
    }
}

#[tonic::async_trait]
impl EconomyService for Api {
    type WatchFeedStream = Frames<v1::WatchFeedResponse>;

    async fn watch_feed(&self, request: Request<v1::WatchFeedRequest>) -> Reply<Self::WatchFeedStream> {
        let (caller, request) = auth::split(request)?;
        streamed(stream::try_unfold(FeedStream::open(self, &caller, &request.cursor).await?, FeedStream::next))
    }

    async fn list_supply(&self, request: Request<v1::ListSupplyRequest>) -> Reply<v1::ListSupplyResponse> {
        let request = request.into_inner();
        let things = parse_economy::things(&request.currency_id, &request.definition_id, request.every_item)?;
        let kind = things.kind;
        let selection =
            Selection { things, granularity: Granularity::AllTime, times_millis: 0..i64::MAX, split: Split::None };
        let page = Page::parse("supply", request.page_size, &request.page_token)?;
        let TotalsPage { totals, next_page_token, as_of_unix_millis } = self.page_of_totals(selection, page).await?;
        let supplies = totals.iter().map(|total| render::supply(total, kind)).collect();
        Ok(Response::new(v1::ListSupplyResponse { supplies, next_page_token, as_of_unix_millis }))
    }

    async fn list_flows(&self, request: Request<v1::ListFlowsRequest>) -> Reply<v1::ListFlowsResponse> {
        let request = request.into_inner();
        let selection = Selection {
            things: parse_economy::things(&request.currency_id, &request.definition_id, request.every_item)?,
            granularity: parse_economy::granularity(request.granularity)?,
            times_millis: parse_economy::times_millis(request.from_unix_millis, request.until_unix_millis)?,
            split: parse_economy::split(request.split)?,
        };
        let (kind, split) = (selection.things.kind, selection.split);
        let page = Page::parse("flows", request.page_size, &request.page_token)?;
        let TotalsPage { totals, next_page_token, as_of_unix_millis } = self.page_of_totals(selection, page).await?;
        let flows = totals.iter().map(|total| render::flow(total, kind, split)).collect();
        Ok(Response::new(v1::ListFlowsResponse { flows, next_page_token, as_of_unix_millis }))
    }

    async fn list_limit_uses(&self, request: Request<v1::ListLimitUsesRequest>) -> Reply<v1::ListLimitUsesResponse> {
        let request = request.into_inner();
        let tag = parse::optional("action_tag", &request.action_tag, Tag::parse)?;
        let selection = Selection {
            things: Things { kind: ThingKind::Uses, only: tag.map(|tag| Thing::Uses(tag.key())) },
            granularity: parse_economy::granularity(request.granularity)?,
            times_millis: parse_economy::times_millis(request.from_unix_millis, request.until_unix_millis)?,
            split: parse_economy::split(request.split)?,
        };
        let split = selection.split;
        let page = Page::parse("uses", request.page_size, &request.page_token)?;
        let TotalsPage { totals, next_page_token, as_of_unix_millis } = self.page_of_totals(selection, page).await?;
        let shown =
            self.engine.read(|_, catalog| Ok(totals.iter().map(|it| render::limit_uses(it, split, catalog)).collect()));
        Ok(Response::new(v1::ListLimitUsesResponse { uses: shown.await?, next_page_token, as_of_unix_millis }))
    }

    async fn list_top_holders(&self, request: Request<v1::ListTopHoldersRequest>) -> Reply<v1::ListTopHoldersResponse> {
        let request = request.into_inner();
        let thing = parse_economy::thing(&request.currency_id, &request.definition_id)?;
        let places = parse_economy::places(request.count)?;
        self.check_declared(&thing).await?;
        let list = self.engine.top_list(Bucket::ALL_TIME, &ListKey { thing, measure: Measure::Held }).await?;
        let holders = list.rows.iter().take(places).map(render::holding).collect();
        Ok(Response::new(v1::ListTopHoldersResponse { holders, as_of_unix_millis: list.millis }))
    }

    async fn list_top_gainers(&self, request: Request<v1::ListTopGainersRequest>) -> Reply<v1::ListTopGainersResponse> {
        let request = request.into_inner();
        let thing = parse_economy::thing(&request.currency_id, &request.definition_id)?;
        let (places, measure) = (parse_economy::places(request.count)?, parse_economy::measure(request.order)?);
        let at_millis = match parse::instant("at_unix_millis", request.at_unix_millis)? {
            Some(at_millis) => at_millis,
            None => self.engine.now_millis().await?,
        };
        let bucket = Bucket::at(parse_economy::granularity(request.granularity)?, at_millis);
        self.check_declared(&thing).await?;
        let list = self.engine.top_list(bucket, &ListKey { thing, measure }).await?;
        Ok(Response::new(v1::ListTopGainersResponse {
            gainers: list.rows.iter().take(places).map(render::gainer).collect(),
            as_of_unix_millis: list.millis,
            start_unix_millis: bucket.start_millis,
        }))
    }

    async fn list_accounts(&self, request: Request<v1::ListAccountsRequest>) -> Reply<v1::ListAccountsResponse> {
        let request = request.into_inner();
        parse::optional("prefix", &request.prefix, AccountId::parse)?;
        let page = Page::parse("accounts", request.page_size, &request.page_token)?;
        let after = page.after_ids()?;
        let search = AccountSearch { prefix: &request.prefix, after: after.as_ref(), limit: page.size + 1 };
        let found = self.engine.find_accounts(search).await?;
        let Paged { entries, next_page_token } =
            page.of_found(found, |it| format!("{}\n{}", it.matched_id, it.characters_account_id));
        let accounts = entries.into_iter().map(render::account_match).collect();
        Ok(Response::new(v1::ListAccountsResponse { accounts, next_page_token }))
    }

    async fn list_characters(&self, request: Request<v1::ListCharactersRequest>) -> Reply<v1::ListCharactersResponse> {
        let request = request.into_inner();
        let account = AccountId::parse("account_id", &request.account_id)?;
        let page = Page::parse("characters", request.page_size, &request.page_token)?;
        let [after] = page.after_ids()?.unwrap_or_default();
        let found = self.engine.characters(&account, &after, page.size + 1).await?;
        let Paged { entries, next_page_token } = page.of_found(found, |it| it.character_id.clone());
        let characters = entries.into_iter().map(render::character).collect();
        Ok(Response::new(v1::ListCharactersResponse { characters, next_page_token }))
    }

    async fn list_staff_actions(
        &self,
        request: Request<v1::ListStaffActionsRequest>,
    ) -> Reply<v1::ListStaffActionsResponse> {
        let request = request.into_inner();
        let page = Page::parse("staff", request.page_size, &request.page_token)?;
        let times_millis = parse_economy::times_millis(request.from_unix_millis, request.until_unix_millis)?;
        let end = ActionKey { time_millis: times_millis.end, action_id: Uuid::nil() };
        let query = StaffQuery {
            caller: parse::optional("caller", &request.caller, Name::parse)?,
            account: parse::optional("account_id", &request.account_id, AccountId::parse)?,
            from_millis: times_millis.start,
            before: parse_economy::last_action(&page)?.unwrap_or(end),
            limit: page.size + 1,
        };
        let key = |action: &LoggedAction| parse_economy::action_token(action.key);
        let found = page.of_found(self.engine.staff_actions(&query).await?, key);
        let Paged { entries: actions, next_page_token } = page.fit(found, key, render::staff_action);
        Ok(Response::new(v1::ListStaffActionsResponse { actions, next_page_token }))
    }
}
