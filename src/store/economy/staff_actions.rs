//! The `staff_actions` table.

use itertools::Itertools;
use uuid::Uuid;

use crate::rules::economy::StaffAction;
use crate::rules::journal::Entry;
use crate::rules::{AccountId, CharacterId, Name, RequestId};
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::statement::Statement;
use crate::store::table::Write;

pub(super) fn save(actions: &[StaffAction], write: &mut Write) {
    write
        .query(
            "saved_staff_actions",
            "insert into staff_actions (time_millis, action_id, caller, account_id, character_id, request_id,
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
pub(super) fn erase(erasure: &Entry, write: &mut Write) {
    write
        .query(
            "erased_staff_actions",
            "update staff_actions set account_id = '', character_id = '', request_id = '', reason = '', erased = true
             where account_id = ? and 'erase_account' <> all(operations)",
        )
        .bind(erasure.account.as_str());
    // A request with several accounts has the same words in each one's row.
    write
        .query(
            "erased_reasons",
            "update staff_actions other set request_id = '', reason = '' from staff_actions own
             where own.account_id = ? and 'erase_account' <> all(own.operations) and other.account_id <> own.account_id
               and other.time_millis = own.time_millis and other.caller = own.caller and other.request_id = own.request_id",
        )
        .bind(erasure.account.as_str());
}

/// The order of the log.
#[derive(Clone, Copy, sqlx::FromRow)]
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
        let mut write = Write::unconditional();
        save(&[action], &mut write);
        write.run(self).await.map(drop)
    }

    /// Newest first. Each filter has a text of its own, since a statement keeps one plan and so one index.
    pub async fn staff_actions(&mut self, query: &StaffQuery) -> Result<Vec<LoggedAction>> {
        let mut statement = Statement::new(match (&query.account, &query.caller) {
            (Some(_), _) => "select * from staff_actions where account_id = $1 and coalesce(caller = $2, true) and ",
            (None, Some(_)) => "select * from staff_actions where caller = $2 and ",
            (None, None) => "select * from staff_actions where ",
        });
        statement.sql(
            "time_millis >= $3 and (time_millis, action_id) < ($4, $5) order by time_millis desc, action_id desc limit $6",
        );
        statement.bind(query.account.as_ref().map(AccountId::as_str)).bind(query.caller.as_ref().map(Name::as_str));
        statement.bind(query.from_millis).bind(query.before.time_millis).bind(query.before.action_id);
        statement.bind(query.limit as i64).fetch(self).await
    }
}
