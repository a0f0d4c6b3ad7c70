//! `TransactionService`

use tonic::{Request, Response};

use crate::engine::watch::Topics;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::paging::Page;
use crate::grpc::proto::generated::transaction_service_server::TransactionService;
use crate::grpc::proto::v1::{self, operation::Operation as Wire};
use crate::grpc::render::Room;
use crate::grpc::streams::Frames;
use crate::grpc::write_rpcs::Envelope;
use crate::grpc::{auth, parse, render, status};
use crate::rules::offers::Offer;
use crate::rules::request::{Operation, Purpose};
use crate::rules::verb::Verb;
use crate::rules::{Mistake, Name, RequestId, offers};

const MAX_WATCHED_PLAYERS: usize = 1000;
/// Trying an offer is about as much work as loading this many rows.
const OFFER_WEIGHT: usize = 2;

#[tonic::async_trait]
impl TransactionService for Api {
    type WatchPlayersStream = Frames<v1::WatchPlayersResponse>;

    async fn redeem_offer(&self, request: Request<v1::RedeemOfferRequest>) -> Reply<v1::RedeemOfferResponse> {
        self.write_one(request.map(Wire::RedeemOffer)).await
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
