//! The `staff_actions` table.

use std::cmp::Reverse;

use itertools::Itertools;
use uuid::Uuid;

use crate::rules::economy::StaffAction;
use crate::rules::{AccountId, CharacterId, Name, RequestId};
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;
use crate::store::write_statement::Write;

pub(super) fn save(actions: &[StaffAction], write: &mut Write) {
    write
        .query(
            "saved_staff_actions",
            "insert into shard.staff_actions (time_millis, action_id, caller, account_id, character_id, request_id,
                                        operations, details, reason)
             select time_millis, action_id, caller, account_id, character_id, request_id,
                    string_to_array(operations, ' '), details, reason
             from unnest(?::bigint[], ?::uuid[], ?::text[], ?::text[], ?::text[], ?::text[], ?::text[], ?::text[], ?::text[])
                 action (time_millis, action_id, caller, account_id, character_id, request_id, operations, details, reason)
             where exists (table may_write)",
        )
        .column(actions, |it| it.time_millis)
        .column(actions, |_| Uuid::now_v7())
        .column(actions, |it| it.caller.as_str())
        .column(actions, |it| it.player.as_ref().map_or("", |player| player.account.as_str()))
        .column(actions, |it| it.player.as_ref().and_then(|it| it.character.as_ref()).map_or("", CharacterId::as_str))
        .column(actions, |it| it.request_id.as_ref().map_or("", RequestId::as_str))
        .column(actions, |it| it.operations.iter().join(" "))
        .column(actions, |it| it.details.as_str())
        .column(actions, |it| it.reason.as_str());
}

/// Who did what stays, or erasing an account would hide what staff had given it. The erasure's own row stays whole.
pub(super) fn erase(account: &AccountId, write: &mut Write) {
    write
        .query(
            "erased_staff_actions",
            "update shard.staff_actions set account_id = '', character_id = '', request_id = '', reason = '', erased = true
             where account_id = ? and 'erase_account' <> all(operations)",
        )
        .bind(account.as_str());
}

/// What the rows of one request have in common.
#[derive(sqlx::FromRow)]
struct RequestKey {
    time_millis: i64,
    caller: String,
    request_id: String,
}

/// The order of the log.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub struct ActionKey {
    pub time_millis: i64,
    pub action_id: Uuid,
}

pub struct StaffQuery {
    pub caller: Option<Name>,
    pub account: Option<AccountId>,
    pub from_millis: i64,
    pub before: ActionKey,
    pub limit: usize,
}

#[derive(sqlx::FromRow)]
pub struct LoggedAction {
    #[sqlx(flatten)]
    pub key: ActionKey,
    pub caller: String,
    pub account_id: String,
    pub character_id: String,
    pub request_id: String,
    pub operations: Vec<String>,
    pub details: String,
    pub reason: String,
    pub erased: bool,
}

impl Connection {
    /// For what is not on the write path. It belongs in the transaction that does it.
    pub async fn log_staff_action(&mut self, action: StaffAction) -> Result<()> {
        self.check_commits_finish().await?;
        let mut write = Write::unconditional(self.layout().first_shard());
        save(&[action], &mut write);
        write.run(self).await.map(drop)
    }

    /// A request with several accounts has the same words in each one's row, in whichever shard that is.
    pub(super) async fn erase_reasons_shared_with(&mut self, own: &Shard, account: &AccountId) -> Result<()> {
        let sql = "select time_millis, caller, request_id from shard.staff_actions
                   where account_id = ? and 'erase_account' <> all(operations)";
        let requests: Vec<RequestKey> = Statement::on(own, sql).bind(account.as_str()).fetch(self).await?;
        if requests.is_empty() {
            return Ok(());
        }
        for shard in self.layout().shards() {
            Statement::on(
                shard,
                "update shard.staff_actions other set request_id = '', reason = ''
                 from unnest(?::bigint[], ?::text[], ?::text[]) own (time_millis, caller, request_id)
                 where other.time_millis = own.time_millis and other.caller = own.caller
                   and other.request_id = own.request_id and other.account_id <> ?",
            )
            .column(&requests, |it| it.time_millis)
            .column(&requests, |it| it.caller.as_str())
            .column(&requests, |it| it.request_id.as_str())
            .bind(account.as_str())
            .execute(self)
            .await?;
        }
        Ok(())
    }

    /// Newest first.
    pub async fn staff_actions(&mut self, query: &StaffQuery) -> Result<Vec<LoggedAction>> {
        let layout = self.layout();
        if let Some(account) = &query.account {
            return self.staff_actions_in(layout.shard_of(account), query).await;
        }
        let mut found = Vec::new();
        for shard in layout.shards() {
            found.extend(self.staff_actions_in(shard, query).await?);
            found.sort_by_key(|action| Reverse(action.key));
            found.truncate(query.limit);
        }
        Ok(found)
    }

    /// Each filter has a text of its own, since a statement keeps one plan and so one index.
    async fn staff_actions_in(&mut self, shard: &Shard, query: &StaffQuery) -> Result<Vec<LoggedAction>> {
        let mut statement = Statement::on(
            shard,
            match (&query.account, &query.caller) {
                (Some(_), _) => {
                    "select * from shard.staff_actions where account_id = $1 and coalesce(caller = $2, true) and "
                }
                (None, Some(_)) => "select * from shard.staff_actions where caller = $2 and ",
                (None, None) => "select * from shard.staff_actions where ",
            },
        );
        statement.sql(
            "time_millis >= $3 and (time_millis, action_id) < ($4, $5) order by time_millis desc, action_id desc limit $6",
        );
        statement.bind(query.account.as_ref().map(AccountId::as_str)).bind(query.caller.as_ref().map(Name::as_str));
        statement.bind(query.from_millis).bind(query.before.time_millis).bind(query.before.action_id);
        statement.bind(query.limit as i64).fetch(self).await
    }
}
