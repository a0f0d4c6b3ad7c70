//! `MailService`

use std::mem::take;

use prost::Message;
use tonic::{Request, Response};

use crate::engine::broadcasts::{Announced, Announcement, BroadcastRecord, Signature};
use crate::engine::new_request_id;
use crate::grpc::api::{About, Api, Reply, about};
use crate::grpc::paging::{Page, Paged};
use crate::grpc::proto::generated::mail_service_server::MailService;
use crate::grpc::write::fingerprint;
use crate::grpc::{auth, status};
use crate::messages::render::Presenter;
use crate::messages::{parse, render, write_rpcs};
use crate::rules::Mistake;
use crate::rules::RequestId;
use crate::rules::mail::{self, Gift, Letter, MailId};
use crate::rules::request::check_reason;
use crate::v1::{self, operation::Operation as Wire};

#[tonic::async_trait]
impl MailService for Api {
    async fn send_mail(&self, request: Request<v1::SendMailRequest>) -> Reply<v1::SendMailResponse> {
        self.write_one(request.map(Wire::SendMail)).await
    }

    async fn grant_by_mail(&self, request: Request<v1::GrantByMailRequest>) -> Reply<v1::GrantByMailResponse> {
        self.write_one(request.map(Wire::GrantByMail)).await
    }

    async fn read_mail(&self, request: Request<v1::ReadMailRequest>) -> Reply<v1::ReadMailResponse> {
        self.write_one(request.map(Wire::ReadMail)).await
    }

    async fn claim_mail(&self, request: Request<v1::ClaimMailRequest>) -> Reply<v1::ClaimMailResponse> {
        self.write_one(request.map(Wire::ClaimMail)).await
    }

    async fn return_mail(&self, request: Request<v1::ReturnMailRequest>) -> Reply<v1::ReturnMailResponse> {
        self.write_one(request.map(Wire::ReturnMail)).await
    }

    async fn delete_mail(&self, request: Request<v1::DeleteMailRequest>) -> Reply<v1::DeleteMailResponse> {
        self.write_one(request.map(Wire::DeleteMail)).await
    }

    async fn list_mail(&self, request: Request<v1::ListMailRequest>) -> Reply<v1::ListMailResponse> {
        let About { caller, player, request } = about(request, |it| &it.player)?;
        let page = Page::parse("mail", request.page_size, &request.page_token)?;
        self.answer(&caller, |draft| {
            let letters =
                if request.sent { mail::sent_by(draft, &player)? } else { mail::waiting_for(draft, &player)? };
            let presenter = Presenter { catalog: draft.catalog, audience: caller.audience() };
            let key = |letter: &Letter| letter.id.to_string();
            let Paged { entries: mail, next_page_token } =
                page.fit(page.cut(letters, key), key, |letter| presenter.letter(&player.account, letter));
            Ok(v1::ListMailResponse { mail, next_page_token, sequence: draft.sequence(&player.account)? })
        })
        .await
    }

    async fn broadcast(&self, request: Request<v1::BroadcastRequest>) -> Reply<v1::BroadcastResponse> {
        let (caller, mut request) = auth::split(request)?;
        // These three are no part of the fingerprint.
        let (id, validate_only) = (take(&mut request.request_id), take(&mut request.validate_only));
        let reason = take(&mut request.reason);
        let id = parse::optional("request_id", &id, RequestId::parse)?.unwrap_or_else(new_request_id);
        check_reason(&reason)?;
        let announcement = Announcement {
            request_id: &id,
            fingerprint: fingerprint(&request.encode_to_vec()),
            signature: Signature { caller: caller.name.as_str(), reason: &reason },
            gift: Gift {
                cover: write_rpcs::cover(&request.subject, &request.text, request.expires_unix_millis)?,
                reward: write_rpcs::reward(&request.grants, &request.granted_uses, &request.loot_id)?,
            },
            existed_by_millis: existed_by_millis(request.existed_by_unix_millis)?,
            validate_only,
        };
        let announced = self.engine.broadcast(&announcement).await.map_err(|error| status::of(error, Some(&id)))?;
        let allowed = v1::BroadcastResponse { allowed: true, request_id: id.to_string(), ..Default::default() };
        Ok(Response::new(match announced {
            Announced::Sent(id) => v1::BroadcastResponse { mail_id: id.to_string(), ..allowed },
            Announced::Replayed(id) => v1::BroadcastResponse { mail_id: id.to_string(), replayed: true, ..allowed },
            Announced::WouldBeSent => allowed,
            Announced::Refused(refusal) => {
                v1::BroadcastResponse { allowed: false, refusals: vec![render::refusal(&refusal)], ..allowed }
            }
        }))
    }

    async fn cancel_broadcast(
        &self,
        request: Request<v1::CancelBroadcastRequest>,
    ) -> Reply<v1::CancelBroadcastResponse> {
        let (caller, request) = auth::split(request)?;
        let id = MailId::parse("mail_id", &request.mail_id)?;
        check_reason(&request.reason)?;
        let signature = Signature { caller: caller.name.as_str(), reason: &request.reason };
        let record = self.engine.cancel_broadcast(id, signature).await?;
        let broadcast = Some(broadcast_status(&record, self.engine.now_millis().await?));
        Ok(Response::new(v1::CancelBroadcastResponse { broadcast }))
    }

    async fn list_broadcasts(&self, request: Request<v1::ListBroadcastsRequest>) -> Reply<v1::ListBroadcastsResponse> {
        let (_, request) = auth::split(request)?;
        let page = Page::parse("broadcasts", request.page_size, &request.page_token)?;
        let newest = page.after::<i64>()?.map_or(i64::MAX, |number| number.saturating_sub(1));
        let entries = self.engine.broadcasts(newest, page.size).await?;
        let now_millis = self.engine.now_millis().await?;
        // Numbers start at 1, and have no gaps.
        let next_page_token = entries.last().filter(|last| last.number > 1).map(|last| page.token(last.number));
        let found = Paged { entries, next_page_token: next_page_token.unwrap_or_default() };
        let key = |record: &BroadcastRecord| record.number.to_string();
        let Paged { entries: broadcasts, next_page_token } =
            page.fit(found, key, |it| broadcast_status(it, now_millis));
        Ok(Response::new(v1::ListBroadcastsResponse { broadcasts, next_page_token }))
    }
}

/// Any past instant makes sense, so one that was given in seconds would pass unnoticed, and reach nobody.
fn existed_by_millis(given: i64) -> Result<Option<i64>, Mistake> {
    if (1_000_000_000..10_000_000_000).contains(&given) {
        return Err(Mistake::invalid(
            "existed_by_unix_millis",
            format!("is {given}, which is in 1970; it looks like seconds"),
        ));
    }
    parse::instant("existed_by_unix_millis", given)
}

fn broadcast_status(record: &BroadcastRecord, now_millis: i64) -> v1::BroadcastStatus {
    let letter = &record.broadcast.letter;
    v1::BroadcastStatus {
        mail: Some(render::without_owner(letter)),
        existed_by_unix_millis: record.broadcast.existed_by_millis.unwrap_or(0),
        open: !record.closed && !letter.has_expired(now_millis),
        claimed_count: record.claims,
        caller: record.caller.clone(),
        reason: record.reason.clone(),
        cancelled_unix_millis: record.cancelled_millis.unwrap_or(0),
        cancelled_by: record.cancelled_by.clone(),
        cancel_reason: record.cancel_reason.clone(),
    }
}
