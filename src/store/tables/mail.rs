//! The `mail` table, and letters in the journal.

use std::collections::BTreeMap;

use prost::Message;
use serde::Deserialize;
use sqlx::types::{Json, JsonRawValue};
use uuid::Uuid;

use crate::rules::AccountId;
use crate::rules::kinds::mail::{KnownLetter, MailCause, MailChange};
use crate::rules::kinds::{Kind, Part};
use crate::rules::mail::{End, Letter, Outline};
use crate::rules::state::State;
use crate::store::codes::{case_of, code_of};
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::load_statement::{Load, LoadedRow};
use crate::store::statement::Statement;
use crate::store::table::{AccountChange, Table};
use crate::store::write_statement::Write;
use crate::store::{accounts, broadcasts, json};

const LOAD_BY_ID: &str = "
    select found.mail from unnest(?::text[], ?::uuid[]) wanted (account_id, mail_id), lateral (
        select mail from shard.mail where account_id = wanted.account_id and mail_id = wanted.mail_id offset 0
    ) found";

const LOAD_ALL: &str = "
    select found.mail from unnest(?::text[], ?::text[]) wanted (account_id, viewer), lateral (
        select mail from shard.mail
        where account_id = wanted.account_id and (viewer is null or character_id in ('', viewer)) offset 0
    ) found";

/// The inner query keeps the planner on the account's rows, and off the index of everybody's deadlines.
const LOAD_DUE: &str = "
    select found.mail from unnest(?::text[]) wanted (account_id), lateral (
        select mail, due_millis from shard.mail where account_id = wanted.account_id offset 0
    ) found
    where due_millis <= now_millis";

/// This is no table's row, so it travels as JSON.
const LOAD_OUTLINES: &str = "
    select json_build_object('account_id', account_id, 'outlines', outlines)
    from unnest(?::text[]) wanted (account_id), lateral (
        select json_agg(json_build_object('id', mail_id, 'kind', kind, 'holder', character_id, 'due_millis', due_millis))
               as outlines
        from shard.mail where account_id = wanted.account_id
    ) found
    where outlines is not null";

const REMOVE: &str = "
    delete from shard.mail using unnest(?::text[], ?::uuid[], ?::boolean[]) gone (account_id, mail_id, is_senders)
    where mail.account_id = gone.account_id and mail.mail_id = gone.mail_id and mail.is_senders = gone.is_senders
      and exists (table may_write)";

const SAVE: &str = "
    insert into shard.mail (account_id, mail_id, is_senders, character_id, kind, due_millis, letter)
    select * from unnest(?::text[], ?::uuid[], ?::boolean[], ?::text[], ?::text[], ?::bigint[], ?::text[]::jsonb[])
    where exists (table may_write)
    on conflict (account_id, mail_id, is_senders) do update
    set character_id = excluded.character_id, kind = excluded.kind, due_millis = excluded.due_millis,
        letter = excluded.letter";

pub struct Mail;

impl Table for Mail {
    fn load(&self, load: &mut Load) {
        let wanted = load.take(|part| if let Part::Letter(id) = part { Some(id) } else { None });
        load.query::<MailRow>(LOAD_BY_ID).column(&wanted, |it| it.account).column(&wanted, |it| it.part.0);

        load.query_all::<MailRow>(Kind::Mail, LOAD_ALL);

        let wanted = load.take_just(Part::DueLetters);
        load.query::<MailRow>(LOAD_DUE).column(&wanted, |it| it.account);

        let wanted = load.take_just(Part::Outlines);
        load.query::<Json<AccountOutlines>>(LOAD_OUTLINES).column(&wanted, |it| it.account);

        broadcasts::load(load);
    }

    fn save(&self, changes: &[AccountChange], write: &mut Write) -> Result<()> {
        let mut last = BTreeMap::new();
        for AccountChange { account, change } in changes {
            if let Some(change) = change.mail() {
                last.insert((*account, change.letter.key()), change);
            }
        }
        let (removed, saved): (Vec<_>, Vec<_>) = last.into_iter().partition(|(_, change)| change.removed);
        write
            .query("removed_mail", REMOVE)
            .column(&removed, |((account, _), _)| *account)
            .column(&removed, |((_, key), _)| key.id.0)
            .column(&removed, |((_, key), _)| key.end == End::Sender);

        let (keys, letters): (Vec<_>, Vec<_>) = saved.into_iter().map(|(key, change)| (key, &change.letter)).unzip();
        write
            .query("saved_mail", SAVE)
            .column(&keys, |(account, _)| *account)
            .column(&keys, |(_, key)| key.id.0)
            .column(&keys, |(_, key)| key.end == End::Sender)
            .column(&letters, |letter| letter.holder.character_id())
            .column(&letters, |letter| <&str>::from(letter.kind))
            .column(&letters, |letter| letter.due_millis())
            .bind(letters.iter().map(json::to_json).collect::<Result<Vec<_>>>()?);

        broadcasts::count_claims(changes, write);
        Ok(())
    }

    fn erase(&self, account: &AccountId, write: &mut Write) {
        write.query("erased_mail", "delete from shard.mail where account_id = ?").bind(account.as_str());
    }
}

#[derive(sqlx::Type)]
struct MailRow {
    account_id: String,
    mail_id: Uuid,
    is_senders: bool,
    character_id: String,
    kind: String,
    due_millis: Option<i64>,
    letter: Json<Box<JsonRawValue>>,
}

impl LoadedRow for MailRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        let letter: Letter = json::from_json(self.letter.get(), &format_args!("letter {}", self.mail_id))?;
        let letters = &mut state.account_mut(&AccountId::trusted(&self.account_id)).rows.letters;
        letters.entry(letter.key()).or_insert(KnownLetter::Present(letter.into()));
        Ok(())
    }
}

#[derive(Deserialize)]
struct AccountOutlines {
    account_id: AccountId,
    outlines: Vec<Outline>,
}

impl LoadedRow for Json<AccountOutlines> {
    fn put_into(self, state: &mut State) -> Result<()> {
        let AccountOutlines { account_id, outlines } = self.0;
        state.account_mut(&account_id).rows.outlines = outlines.into_iter().map(|it| (it.key(), it)).collect();
        Ok(())
    }
}

impl Connection {
    /// The holders of the `limit` letters whose deadlines passed longest ago, among other accounts than `except`.
    pub async fn mailboxes_due(
        &mut self,
        shard: &Shard,
        now_millis: i64,
        except: &[&AccountId],
        limit: i64,
    ) -> Result<Vec<AccountId>> {
        let mut statement = Statement::on(shard,
            "select distinct account_id from (
                 select account_id from shard.mail where due_millis <= ? and account_id <> all(?) order by due_millis limit ?
             ) due",
        );
        statement.bind(now_millis).column(except, |account| account.as_str()).bind(limit);
        Ok(accounts::ids(statement.fetch(self).await?))
    }
}

/// A cause's code is its place here.
const CAUSES: [MailCause; 9] = [
    MailCause::Read,
    MailCause::Sent,
    MailCause::Claimed,
    MailCause::Returned,
    MailCause::Deleted,
    MailCause::Expired,
    MailCause::Destroyed,
    MailCause::CharacterDeleted,
    MailCause::Restored,
];

#[derive(Message)]
pub struct StoredLetter {
    /// The same JSON as in the letter's row.
    #[prost(string, tag = 1)]
    letter: String,
    #[prost(bool, tag = 2)]
    removed: bool,
    #[prost(uint64, tag = 3)]
    cause: u64,
    /// The ids of its items and their definitions, as they are. They are here for searches.
    #[prost(bytes, repeated, tag = 4)]
    mentions: Vec<Vec<u8>>,
}

pub fn encode(change: &MailChange) -> Result<StoredLetter> {
    let MailChange { letter, removed, cause, delta: _ } = change;
    let mut mentions = Vec::from_iter(letter.stacks_and_gems().map(|it| it.id.0.into()));
    mentions.extend(letter.definitions().map(|definition| definition.as_str().into()));
    Ok(StoredLetter { letter: json::to_json(letter)?, removed: *removed, cause: code_of(&CAUSES, cause)?, mentions })
}

pub fn decode(stored: StoredLetter, delta: i64) -> Result<MailChange> {
    let letter = json::from_json(&stored.letter, &"a letter")?;
    Ok(MailChange { letter, removed: stored.removed, delta, cause: case_of(&CAUSES, stored.cause) })
}
