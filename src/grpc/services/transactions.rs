//! `TransactionService`

use prost::Message;
use tonic::{Request, Response};

use crate::engine::aside;
use crate::engine::watch::Topics;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::auth::Work;
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::transaction_service_server::TransactionService;
use crate::grpc::streams::Frames;
use crate::grpc::{auth, status};
use crate::messages::render::Room;
use crate::messages::write_rpcs::Envelope;
use crate::messages::{parse, render};
use crate::rules::catalog::Catalog;
use crate::rules::kinds::{Kind, Part};
use crate::rules::loot::pity;
use crate::rules::offers::Offer;
use crate::rules::request::{Operation, Purpose};
use crate::rules::verb::Verb;
use crate::rules::weight::HEAVY;
use crate::rules::{Mistake, Name, RequestId, offers};
use crate::v1::{self, operation::Operation as Wire};

const MAX_WATCHED_PLAYERS: usize = 1000;
/// Trying an offer is about as much work as loading this many rows.
const OFFER_WEIGHT: usize = 2;
const ODDS_BYTES_PER_WEIGHT: usize = 128;

/// What `GetOdds` is asked about.
enum OddsOf {
    Table(Name),
    Item(Name),
}

impl OddsOf {
    fn parse(request: &v1::GetOddsRequest) -> Result<Self, Mistake> {
        match (&*request.loot_id, &*request.definition_id) {
            (id, "") if !id.is_empty() => Ok(Self::Table(Name::parse("loot_id", id)?)),
            ("", id) if !id.is_empty() => Ok(Self::Item(Name::parse("definition_id", id)?)),
            _ => Err(Mistake::invalid("loot_id", "or definition_id must be set, and not both")),
        }
    }

    fn work_out(&self, catalog: &Catalog) -> Result<v1::GetOddsResponse, Mistake> {
        match self {
            Self::Table(id) => render::odds_of_table(id, catalog),
            Self::Item(id) => render::odds_of_item(id, catalog),
        }
    }
}

#[tonic::async_trait]
impl TransactionService for Api {
    type WatchPlayersStream = Frames<v1::WatchPlayersResponse>;

    async fn redeem_offer(&self, request: Request<v1::RedeemOfferRequest>) -> Reply<v1::RedeemOfferResponse> {
        self.write_one(request.map(Wire::RedeemOffer)).await
    }

    async fn draw_loot(&self, request: Request<v1::DrawLootRequest>) -> Reply<v1::DrawLootResponse> {
        self.write_one(request.map(Wire::DrawLoot)).await
    }

    async fn get_odds(&self, request: Request<v1::GetOddsRequest>) -> Reply<v1::GetOddsResponse> {
        let (caller, request) = auth::split(request)?;
        let subject = OddsOf::parse(&request)?;
        let _turn = caller.turn_to_read().await;
        let catalog_id = match parse::up_to("catalog_version", request.catalog_version, i64::MAX)? {
            Some(version) => self.engine.published_version(version).await?.id,
            None => self.engine.read(|state, _| Ok(state.catalog)).await?,
        };
        let catalog = self.engine.catalog(catalog_id).await?;
        // Only the first call for a catalog works the odds out, but no call can tell that it is not the first.
        let odds = aside::compute(HEAVY + 1, || subject.work_out(&catalog)).await?;
        let of_past_catalog =
            if catalog.version == self.engine.latest_catalog().version { 0 } else { catalog.items.len() };
        caller.charge(Work::Read { weight: of_past_catalog + odds.encoded_len() / ODDS_BYTES_PER_WEIGHT });
        Ok(Response::new(odds))
    }

    async fn list_pity(&self, request: Request<v1::ListPityRequest>) -> Reply<v1::ListPityResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let page = Page::parse("pity", request.page_size, &request.page_token)?;
        self.answer_listing(&caller, self.engine.latest_catalog().pity.len(), |draft| {
            let account = draft.require(&player.account, [Part::All(Kind::Tallies, player.viewer())])?;
            let all = pity::all(&account.rows, &player.viewer(), draft.catalog);
            let Paged { entries: pity, next_page_token } = page.of_numbers(&player, all, render::pity);
            Ok(v1::ListPityResponse { pity, next_page_token, sequence: account.head.sequence })
        })
        .await
    }

    async fn require(&self, request: Request<v1::RequireRequest>) -> Reply<v1::RequireResponse> {
        self.write_one(request.map(Wire::Require)).await
    }

    async fn refund(&self, request: Request<v1::RefundRequest>) -> Reply<v1::RefundResponse> {
        self.write_one(request.map(Wire::Refund)).await
    }

    async fn execute(&self, request: Request<v1::ExecuteRequest>) -> Reply<v1::ExecuteResponse> {
        self.write_many(request).await
    }

    async fn batch(&self, request: Request<v1::BatchRequest>) -> Reply<v1::BatchResponse> {
        self.write_batch(request).await
    }

    async fn list_offers(&self, request: Request<v1::ListOffersRequest>) -> Reply<v1::ListOffersResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let group = parse::optional("group_id", &request.group_id, Name::parse)?;
        let page = Page::parse("offers", request.page_size, &request.page_token)?;
        let weight = page.size.min(self.engine.latest_catalog().offers.len()) * OFFER_WEIGHT;
        self.answer_listing(&caller, weight, |draft| {
            let matches = |offer: &Offer| group.is_none() || offer.group == group;
            if let Some(group) = group.as_ref().filter(|_| !draft.catalog.offers.values().any(matches)) {
                return Err(Mistake::unknown("offer group", group).into());
            }
            let key = |(id, _): &(&Name, &Offer)| id.to_string();
            let found = page.cut(page.rest_of(&draft.catalog.offers).filter(|(_, offer)| matches(offer)), key);
            let availability =
                offers::availability(draft, &player, &Vec::from_iter(found.entries.iter().map(|(id, _)| *id)))?;
            let tried = Vec::from_iter(found.entries.iter().zip(availability));
            let mut offers = Vec::new();
            Room::of_page().fill(&mut offers, &tried, |((id, offer), availability)| {
                render::offer(id, offer, availability, draft.now_millis)
            });
            let next_page_token = page.token_after(offers.len(), found, key);
            Ok(v1::ListOffersResponse { offers, next_page_token, sequence: draft.sequence(&player.account)? })
        })
        .await
    }

    /// Tries to write an empty entry under the id. The request in doubt needs the same lock and the
    /// same id, so exactly one of the two ever commits.
    async fn settle_request(&self, request: Request<v1::SettleRequestRequest>) -> Reply<v1::SettleRequestResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let id = RequestId::parse("request_id", &request.request_id)?;
        let void = Operation { name: "settle_request", player: player.clone(), claim: None, verb: Verb::Void };
        let outcome = self
            .write(
                &caller,
                Envelope { request_id: request.request_id, ..Envelope::default() },
                vec![void],
                Purpose::Void,
            )
            .await?;
        if let Some(refusal) = outcome.refusals.first() {
            return Err(status::status(tonic::Code::FailedPrecondition, "ACCOUNT_ERASED", &refusal.message));
        }
        let transaction = Some(self.transaction(&player.account, &id, &mut Room::of_reply()).await?)
            .filter(|transaction| !transaction.voided);
        Ok(Response::new(v1::SettleRequestResponse { committed: transaction.is_some(), transaction }))
    }

    async fn watch_players(&self, request: Request<v1::WatchPlayersRequest>) -> Reply<Self::WatchPlayersStream> {
        let (caller, request) = auth::split(request)?;
        if !(1..=MAX_WATCHED_PLAYERS).contains(&request.players.len()) {
            let problem = format!("must hold 1 to {MAX_WATCHED_PLAYERS} players, not {}", request.players.len());
            return Err(Mistake::invalid("players", problem).into());
        }
        let players =
            request.players.iter().map(|player| parse::player_in("players", Some(player))).collect::<Result<_, _>>()?;
        self.watch(caller, players, Topics::All, &request.cursor).await
    }
}
