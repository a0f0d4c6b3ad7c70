//! The `broadcasts` and `broadcast_claims` tables.

use std::collections::BTreeMap;

use sqlx::types::{Json, JsonRawValue};
use uuid::Uuid;

use super::connection::Connection;
use super::error::Result;
use super::json;
use super::load_statement::{Load, LoadedRow};
use super::statement::Statement;
use super::table::AccountChange;
use super::write_statement::Write;
use crate::rules::RequestId;
use crate::rules::kinds::Part;
use crate::rules::kinds::mail::MailCause;
use crate::rules::mail::broadcasts::Broadcast;
use crate::rules::mail::{LetterKind, MailId};
use crate::rules::request::Fingerprint;
use crate::rules::state::State;

/// The body of a broadcast that is not closed.
#[derive(sqlx::Type)]
#[sqlx(transparent)]
struct OpenBroadcast(Json<Box<JsonRawValue>>);

impl LoadedRow for OpenBroadcast {
    fn put_into(self, state: &mut State) -> Result<()> {
        let broadcast: Broadcast = json::from_json(self.0.get(), &"a broadcast")?;
        state.broadcasts.insert(broadcast.letter.id, broadcast);
        Ok(())
    }
}

pub(super) fn load(load: &mut Load) {
    let wanted = load.take_just(Part::Broadcasts);
    load.query::<OpenBroadcast>("select body from broadcasts where ? and not closed").bind(!wanted.is_empty());
}

/// In order of id, so that two batches that chose one bucket cannot deadlock.
pub(super) fn count_claims(changes: &[AccountChange], write: &mut Write) {
    let mut claims = BTreeMap::<Uuid, i64>::new();
    for change in changes.iter().filter_map(|it| it.change.mail()) {
        if change.letter.kind == LetterKind::DoneMark && change.cause == MailCause::Claimed {
            *claims.entry(change.letter.id.0).or_default() += 1;
        }
    }
    let (ids, counts): (Vec<_>, Vec<_>) = claims.into_iter().unzip();
    write
        .query(
            "counted_claims",
            "insert into shard.broadcast_claims (bucket, mail_id, claims) select ?, * from unnest(?::uuid[], ?::bigint[])
             where exists (table may_write)
             on conflict (mail_id, bucket) do update set claims = broadcast_claims.claims + excluded.claims",
        )
        .bind(i16::from(rand::random::<u8>()))
        .bind(ids)
        .bind(counts);
}

/// Who did something to a broadcast, and why.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub caller: &'a str,
    pub reason: &'a str,
}

#[derive(sqlx::FromRow)]
pub struct EarlierBroadcast {
    pub mail_id: Uuid,
    pub fingerprint: Fingerprint,
}

#[derive(sqlx::FromRow)]
pub struct BroadcastRecord {
    pub number: i64,
    #[sqlx(json, rename = "body")]
    pub broadcast: Broadcast,
    pub closed: bool,
    #[sqlx(skip)]
    pub claims: i64,
    pub caller: String,
    pub reason: String,
    pub cancelled_millis: Option<i64>,
    pub cancelled_by: String,
    pub cancel_reason: String,
}

/// Those that change a broadcast need [the service row's lock](Connection::lock_service).
impl Connection {
    pub async fn broadcast_of_request(&mut self, id: &RequestId) -> Result<Option<EarlierBroadcast>> {
        let sql = "select mail_id, fingerprint from broadcasts where request_id = ?";
        Statement::new(sql).bind(id.as_str()).fetch_optional(self).await
    }

    pub async fn broadcast_number(&mut self, id: MailId) -> Result<Option<i64>> {
        let rows = Statement::new("select number from broadcasts where mail_id = ?").bind(id.0).fetch(self).await?;
        Ok(rows.into_iter().next().map(|(number,)| number))
    }

    /// Up to `limit`, from the number `newest` down.
    pub async fn broadcast_records(&mut self, newest: i64, limit: usize) -> Result<Vec<BroadcastRecord>> {
        let mut statement = Statement::new("select * from broadcasts where number <= ? order by number desc limit ?");
        let mut records: Vec<BroadcastRecord> = statement.bind(newest).bind(limit as i64).fetch(self).await?;
        for shard in self.layout().shards() {
            let sql = "select mail_id, sum(claims)::bigint from shard.broadcast_claims where mail_id = any(?) group by mail_id";
            let rows = Statement::on(shard, sql).column(&records, |it| it.broadcast.letter.id.0).fetch(self).await?;
            let claims = BTreeMap::<Uuid, i64>::from_iter(rows);
            for record in &mut records {
                record.claims += claims.get(&record.broadcast.letter.id.0).unwrap_or(&0);
            }
        }
        Ok(records)
    }

    pub async fn count_open_broadcasts(&mut self, now_millis: i64) -> Result<OpenBroadcasts> {
        let mut statement = Statement::new(
            "select count(*) filter (where expires_millis > $1) as running,
                    count(*) filter (where expires_millis <= $1) as ended
             from broadcasts where not closed",
        );
        Ok(statement.bind(now_millis).fetch_optional(self).await?.unwrap_or_default())
    }

    pub async fn save_broadcast(
        &mut self,
        broadcast: &Broadcast,
        request: &RequestId,
        fingerprint: Fingerprint,
        signature: Signature<'_>,
    ) -> Result<()> {
        Statement::new(
            "insert into broadcasts (number, mail_id, request_id, fingerprint, caller, reason, expires_millis, body)
             select coalesce(max(number), 0) + 1, ?, ?, ?, ?, ?, ?, ?::text::jsonb from broadcasts",
        )
        .bind(broadcast.letter.id.0)
        .bind(request.as_str())
        .bind(fingerprint)
        .bind(signature.caller)
        .bind(signature.reason)
        .bind(broadcast.letter.expires_millis)
        .bind(json::to_json(broadcast)?)
        .execute(self)
        .await
    }

    /// Returns whether it was still running.
    pub async fn cancel_broadcast(&mut self, id: MailId, now_millis: i64, signature: Signature<'_>) -> Result<bool> {
        let mut statement = Statement::new(
            "update broadcasts set closed = true, cancelled_millis = $2, cancelled_by = $3, cancel_reason = $4
             where mail_id = $1 and not closed and expires_millis > $2 returning number",
        );
        statement.bind(id.0).bind(now_millis).bind(signature.caller).bind(signature.reason);
        statement.finds_any(self).await
    }

    /// Closes those that have passed their deadline, and tells watches that the open ones have changed.
    pub async fn refresh_open_broadcasts(&mut self, now_millis: i64) -> Result<()> {
        Statement::new(
            "with ended as (update broadcasts set closed = true where not closed and expires_millis <= ?)
             update service set broadcasts_stamp = ?",
        )
        .bind(now_millis)
        .bind(rand::random_range(1..=i64::MAX))
        .execute(self)
        .await
    }
}

/// How many are not closed.
#[derive(Default, sqlx::FromRow)]
pub struct OpenBroadcasts {
    pub running: i64,
    pub ended: i64,
}
