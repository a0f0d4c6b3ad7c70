//! `TransactionService`

use tonic::{Request, Response};

use crate::engine::watch::Topics;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::transaction_service_server::TransactionService;
use crate::grpc::proto::v1::{self, operation::Operation as Wire};
use crate::grpc::streams::Frames;
use crate::grpc::write_rpcs::Envelope;
use crate::grpc::{auth, parse, render, status};
use crate::rules::request::{Operation, Purpose};
use crate::rules::verb::Verb;
use crate::rules::{Mistake, Name, RequestId, offers};

const MAX_WATCHED_PLAYERS: usize = 1000;

#[tonic::async_trait]
impl TransactionService for Api {
    type WatchPlayersStream = Frames<v1::WatchPlayersResponse>;

    async fn redeem_offer(&self, request: Request<v1::RedeemOfferRequest>) -> Reply<v1::RedeemOfferResponse> {
        self.write_one(request.map(Wire::RedeemOffer)).await
    }

    async fn refund(&self, request: Request<v1::RefundRequest>) -> Reply<v1::RefundResponse> {
        self.write_one(request.map(Wire::Refund)).await
    }

    async fn execute(&self, request: Request<v1::ExecuteRequest>) -> Reply<v1::ExecuteResponse> {
        self.write_many(request).await
    }

    async fn list_offers(&self, request: Request<v1::ListOffersRequest>) -> Reply<v1::ListOffersResponse> {
        let About { player, request, .. } = about(request, |it| &it.player)?;
        let group = parse::optional("group_id", &request.group_id, Name::parse)?;
        let page = Page::parse("offers", request.page_size, &request.page_token)?;
        self.answer(|draft| {
            let matching = draft.catalog.offers.iter().filter(|(_, offer)| group.is_none() || offer.group == group);
            if let Some(group) = group.as_ref().filter(|_| matching.clone().next().is_none()) {
                return Err(Mistake::unknown("offer group", group).into());
            }
            let Paged { entries: found, next_page_token } = page.cut(matching, |(id, _)| id.to_string());
            let availability = offers::availability(draft, &player, &Vec::from_iter(found.iter().map(|(id, _)| *id)))?;
            let offers = found.into_iter().zip(availability).map(|((id, offer), availability)| v1::Offer {
                offer_id: id.to_string(),
                group_id: offer.group.as_ref().map(Name::to_string).unwrap_or_default(),
                cost: render::quantities(&offer.cost),
                grants: render::quantities(&offer.grants),
                usages: availability.usages.iter().map(render::usage).collect(),
                available: availability.refusals.is_empty(),
                refusals: availability.refusals.iter().map(render::refusal).collect(),
            });
            let whole = Paged { entries: offers.collect(), next_page_token };
            let Paged { entries: offers, next_page_token } = page.fit(whole, |_, it| it.offer_id.clone());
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
        let transaction = Some(self.transaction(&player.account, &id).await?).filter(|transaction| !transaction.voided);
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
