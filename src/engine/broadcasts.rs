//! Sending, cancelling and closing broadcasts. They belong to no account, so they do not take the write path.

use super::{Engine, Error, Result};
use crate::rules::economy::{StaffAction, describe_reward};
use crate::rules::mail::broadcasts::Broadcast;
use crate::rules::mail::{Gift, MailId};
use crate::rules::request::Fingerprint;
use crate::rules::state::State;
use crate::rules::{Draft, Mistake, Refusal, RequestId, Stop};
use crate::store::Connection;
pub use crate::store::broadcasts::{BroadcastRecord, Signature};

/// A broadcast, as a caller asks for it.
pub struct Announcement<'a> {
    pub request_id: &'a RequestId,
    pub fingerprint: Fingerprint,
    pub signature: Signature<'a>,
    pub gift: Gift,
    pub existed_by_millis: Option<i64>,
    pub validate_only: bool,
}

pub enum Announced {
    Sent(MailId),
    Replayed(MailId),
    WouldBeSent,
    Refused(Box<Refusal>),
}

impl Engine {
    pub async fn broadcast(&self, announcement: &Announcement<'_>) -> Result<Announced> {
        let mut connection = self.pool.get().await?;
        let mut transaction = connection.begin(None).await?;
        let announced = self.announce(&mut transaction, announcement).await;
        transaction.end(announced).await
    }

    async fn announce(&self, transaction: &mut Connection, announcement: &Announcement<'_>) -> Result<Announced> {
        let Announcement { request_id, fingerprint, signature, ref gift, existed_by_millis, validate_only } =
            *announcement;
        transaction.lock_service().await?;
        match transaction.broadcast_of_request(request_id).await? {
            Some(earlier) if earlier.fingerprint == fingerprint => {
                return Ok(Announced::Replayed(MailId(earlier.mail_id)));
            }
            Some(_) => return Err(Mistake::RequestIdReused(request_id.clone()).into()),
            None => {}
        }
        let mut state = State::default();
        transaction.load(&mut state, Vec::new()).await?;
        let catalog = self.shared.catalogs.live(state.catalog, transaction).await?;
        let open = transaction.count_open_broadcasts(state.now_millis).await?.running;

        let seed = self.draw_seed();
        let written = Broadcast::new(&mut Draft::new(&state, &catalog, Some(&seed)), gift, existed_by_millis, open);
        let broadcast = match written {
            Ok(_) if validate_only => return Ok(Announced::WouldBeSent),
            Ok(broadcast) => broadcast,
            Err(Stop::Refused(refusal)) => return Ok(Announced::Refused(refusal)),
            Err(Stop::Mistake(mistake)) => return Err(mistake.into()),
            Err(Stop::Needs(_)) => return Err(Error::Bug("a broadcast asked for an account's state".to_owned())),
        };
        transaction.save_broadcast(&broadcast, request_id, fingerprint, signature).await?;
        transaction.refresh_open_broadcasts(state.now_millis).await?;
        let details = format!("{} to everybody: {}", broadcast.letter.id, describe_reward(&gift.reward));
        let action = StaffAction::of_game(state.now_millis, signature.caller, "broadcast", details, signature.reason);
        transaction.log_staff_action(StaffAction { request_id: Some(request_id.clone()), ..action }).await?;
        Ok(Announced::Sent(broadcast.letter.id))
    }

    /// Returns it as it then stands.
    pub async fn cancel_broadcast(&self, id: MailId, signature: Signature<'_>) -> Result<BroadcastRecord> {
        let mut connection = self.pool.get().await?;
        let mut transaction = connection.begin(None).await?;
        let cancelled = cancel(&mut transaction, id, signature).await;
        transaction.end(cancelled).await
    }

    /// Up to `limit`, from the number `newest` down.
    pub async fn broadcasts(&self, newest: i64, limit: usize) -> Result<Vec<BroadcastRecord>> {
        Ok(self.pool.get().await?.broadcast_records(newest, limit).await?)
    }

    /// Closes those that have passed their deadline, so that watchers hear of it.
    pub(super) async fn close_ended_broadcasts(&self) -> Result<()> {
        let now_millis = self.now_millis().await?;
        let mut connection = self.pool.get().await?;
        if connection.count_open_broadcasts(now_millis).await?.ended == 0 {
            return Ok(());
        }
        let mut transaction = connection.begin(None).await?;
        let closed = close_ended(&mut transaction, now_millis).await;
        transaction.end(closed).await
    }
}

async fn close_ended(transaction: &mut Connection, now_millis: i64) -> Result<()> {
    transaction.lock_service().await?;
    Ok(transaction.refresh_open_broadcasts(now_millis).await?)
}

async fn cancel(transaction: &mut Connection, id: MailId, signature: Signature<'_>) -> Result<BroadcastRecord> {
    let unknown = || Mistake::unknown("broadcast", &id);
    transaction.lock_service().await?;
    let number = transaction.broadcast_number(id).await?.ok_or_else(unknown)?;
    let now_millis = transaction.now_millis().await?;
    if transaction.cancel_broadcast(id, now_millis, signature).await? {
        transaction.refresh_open_broadcasts(now_millis).await?;
        let Signature { caller, reason } = signature;
        let action = StaffAction::of_game(now_millis, caller, "cancel_broadcast", id.to_string(), reason);
        transaction.log_staff_action(action).await?;
    }
    Ok(transaction.broadcast_records(number, 1).await?.pop().ok_or_else(unknown)?)
}
