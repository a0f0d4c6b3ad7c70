//! The `usages` table, and usages in the journal.

use std::collections::BTreeMap;

use prost::Message;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::PgRecordDecoder;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::types::Json;
use sqlx::{Decode, Postgres, Type};

use crate::rules::kinds::usages::{UsageChange, UsageKey};
use crate::rules::kinds::{Effect, Kind, Part};
use crate::rules::limits::{Extras, Override, Usage};
use crate::rules::state::State;
use crate::rules::{AccountId, TagKey};
use crate::store::error::Result;
use crate::store::json;
use crate::store::load_statement::{Load, LoadedRow, has_columns_beyond};
use crate::store::table::{AccountChange, Table};
use crate::store::write_statement::Write;

const LOAD_BY_KEY: &str = "
    select found.usages from unnest(?::text[], ?::text[], ?::text[]) wanted (account_id, character_id, action_tag),
    lateral (
        select usages from shard.usages
        where account_id = wanted.account_id and character_id = wanted.character_id and action_tag = wanted.action_tag
        offset 0
    ) found";

const LOAD_ALL: &str = "
    select found.usages from unnest(?::text[], ?::text[]) wanted (account_id, viewer), lateral (
        select usages from shard.usages
        where account_id = wanted.account_id and (viewer is null or character_id in ('', viewer)) offset 0
    ) found";

const SAVE: &str = "
    insert into shard.usages (account_id, character_id, action_tag, used_count, reset_key, window_end_millis,
                        last_used_millis, epoch, count_id, override_max_uses, override_until_millis, extras)
    select * from unnest(?::text[], ?::text[], ?::text[], ?::bigint[], ?::bigint[], ?::bigint[],
                         ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[], ?::text[]::jsonb[])
    where exists (table may_write)
    on conflict (account_id, character_id, action_tag) do update
    set used_count = excluded.used_count, reset_key = excluded.reset_key,
        window_end_millis = excluded.window_end_millis, last_used_millis = excluded.last_used_millis,
        epoch = excluded.epoch, count_id = excluded.count_id, extras = excluded.extras,
        override_max_uses = excluded.override_max_uses, override_until_millis = excluded.override_until_millis";

pub struct Usages;

impl Table for Usages {
    fn load(&self, load: &mut Load) {
        let wanted = load.take(|part| if let Part::Usage(key) = part { Some(key) } else { None });
        load.query::<UsageRow>(LOAD_BY_KEY)
            .column(&wanted, |it| it.account)
            .column(&wanted, |it| it.part.holder.character_id())
            .column(&wanted, |it| it.part.tag.as_str());
        load.query_all::<UsageRow>(Kind::Usages, LOAD_ALL);
    }

    fn save(&self, changes: &[AccountChange], write: &mut Write) -> Result<()> {
        let mut last = BTreeMap::new();
        for AccountChange { account, change } in changes {
            if let Effect::Usage(UsageChange { tag, usage, .. }) = &change.effect {
                last.insert((*account, change.holder.character_id(), tag.as_str()), usage);
            }
        }
        let (keys, usages): (Vec<_>, Vec<&Usage>) = last.into_iter().unzip();
        write
            .query("saved_usages", SAVE)
            .column(&keys, |(account, _, _)| *account)
            .column(&keys, |(_, character, _)| *character)
            .column(&keys, |(_, _, tag)| *tag)
            .column(&usages, |usage| usage.used)
            .column(&usages, |usage| usage.reset_key)
            .column(&usages, |usage| usage.window_end_millis)
            .column(&usages, |usage| usage.last_used_millis)
            .column(&usages, |usage| usage.epoch)
            .column(&usages, |usage| usage.count_id)
            .column(&usages, |usage| usage.own_max.map(|it| it.max_uses))
            .column(&usages, |usage| usage.own_max.map(|it| it.until_millis))
            .bind(usages.iter().map(|usage| stored_extras(usage)).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn erase(&self, account: &AccountId, write: &mut Write) {
        write.query("erased_usages", "delete from shard.usages where account_id = ?").bind(account.as_str());
    }
}

/// `None` for a row that has none.
fn stored_extras(usage: &Usage) -> Result<Option<String>> {
    (usage.extras != Extras::default()).then(|| json::to_json(&usage.extras)).transpose()
}

const COLUMNS_OF_THE_FIRST_RELEASE: u32 = 11;

struct UsageRow {
    account: AccountId,
    key: UsageKey,
    usage: Usage,
}

impl Type<Postgres> for UsageRow {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_name("usages")
    }
}

impl<'r> Decode<'r, Postgres> for UsageRow {
    /// Takes the columns in the table's order.
    fn decode(value: PgValueRef<'r>) -> std::result::Result<Self, BoxDynError> {
        let has_extras = has_columns_beyond(&value, COLUMNS_OF_THE_FIRST_RELEASE)?;
        let mut row = PgRecordDecoder::new(value)?;
        let account = row.try_decode()?;
        let key = UsageKey { holder: row.try_decode()?, tag: row.try_decode()? };
        let mut usage = Usage {
            used: row.try_decode()?,
            reset_key: row.try_decode()?,
            window_end_millis: row.try_decode()?,
            last_used_millis: row.try_decode()?,
            epoch: row.try_decode()?,
            count_id: row.try_decode()?,
            ..Usage::default()
        };
        let own_max = Option::zip(row.try_decode()?, row.try_decode()?);
        usage.own_max = own_max.map(|(max_uses, until_millis)| Override { max_uses, until_millis });
        if has_extras {
            usage.extras = row.try_decode::<Option<Json<Extras>>>()?.map(|json| json.0).unwrap_or_default();
        }
        Ok(Self { account, key, usage })
    }
}

impl LoadedRow for UsageRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        state.account_mut(&self.account).rows.usages.entry(self.key).or_insert(self.usage);
        Ok(())
    }
}

#[derive(Message)]
pub struct StoredUsage {
    #[prost(string, tag = 1)]
    tag: String,
    #[prost(int64, tag = 2)]
    used: i64,
    #[prost(int64, tag = 3)]
    reset_key: i64,
    #[prost(int64, tag = 4)]
    window_end_millis: i64,
    #[prost(int64, tag = 5)]
    last_used_millis: i64,
    #[prost(int64, tag = 6)]
    epoch: i64,
    #[prost(int64, tag = 7)]
    count_id: i64,
    #[prost(int64, optional, tag = 8)]
    override_max_uses: Option<i64>,
    #[prost(int64, tag = 9)]
    override_until_millis: i64,
    #[prost(string, optional, tag = 10)]
    extras: Option<String>,
}

pub fn encode(change: &UsageChange) -> Result<StoredUsage> {
    let Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, own_max, extras: _ } =
        change.usage;
    Ok(StoredUsage {
        tag: change.tag.as_str().into(),
        used,
        reset_key,
        window_end_millis,
        last_used_millis,
        epoch,
        count_id,
        override_max_uses: own_max.map(|it| it.max_uses),
        override_until_millis: own_max.map_or(0, |it| it.until_millis),
        extras: stored_extras(&change.usage)?,
    })
}

pub fn decode(stored: StoredUsage, delta: i64) -> Result<UsageChange> {
    let StoredUsage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, .. } = stored;
    let until_millis = stored.override_until_millis;
    let own_max = stored.override_max_uses.map(|max_uses| Override { max_uses, until_millis });
    let extras = stored.extras.map(|extras| json::from_json(&extras, &"a count")).transpose()?.unwrap_or_default();
    let usage = Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, own_max, extras };
    Ok(UsageChange { tag: TagKey::trusted(&stored.tag), usage, delta })
}
