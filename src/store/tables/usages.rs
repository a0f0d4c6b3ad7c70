//! The `usages` table, and usages in the journal.

use std::collections::BTreeMap;

use prost::Message;

use crate::rules::kinds::usages::{UsageChange, UsageKey};
use crate::rules::kinds::{Effect, Kind, Part};
use crate::rules::limits::{Override, Usage};
use crate::rules::state::State;
use crate::rules::{AccountId, Holder, TagKey};
use crate::store::error::Result;
use crate::store::table::{AccountChange, Load, LoadedRow, Table, Write};

const LOAD_BY_KEY: &str = "
    select found.usages from unnest(?::text[], ?::text[], ?::text[]) wanted (account_id, character_id, action_tag),
    lateral (
        select usages from usages
        where account_id = wanted.account_id and character_id = wanted.character_id and action_tag = wanted.action_tag
        offset 0
    ) found";

const LOAD_ALL: &str = "
    select found.usages from unnest(?::text[], ?::text[]) wanted (account_id, viewer), lateral (
        select usages from usages
        where account_id = wanted.account_id and (viewer is null or character_id in ('', viewer)) offset 0
    ) found";

const SAVE: &str = "
    insert into usages (account_id, character_id, action_tag, used_count, reset_key, window_end_millis,
                        last_used_millis, epoch, count_id, override_max_uses, override_until_millis)
    select * from unnest(?::text[], ?::text[], ?::text[], ?::bigint[], ?::bigint[], ?::bigint[],
                         ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[])
    on conflict (account_id, character_id, action_tag) do update
    set used_count = excluded.used_count, reset_key = excluded.reset_key,
        window_end_millis = excluded.window_end_millis, last_used_millis = excluded.last_used_millis,
        epoch = excluded.epoch, count_id = excluded.count_id,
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
            .column(&usages, |usage| usage.own_max.map(|it| it.until_millis));
        Ok(())
    }

    fn erase(&self, account: &AccountId, write: &mut Write) {
        write.query("erased_usages", "delete from usages where account_id = ?").bind(account.as_str());
    }
}

#[derive(sqlx::Type)]
struct UsageRow {
    account_id: String,
    character_id: String,
    action_tag: String,
    used_count: i64,
    reset_key: i64,
    window_end_millis: i64,
    last_used_millis: i64,
    epoch: i64,
    count_id: i64,
    override_max_uses: Option<i64>,
    override_until_millis: Option<i64>,
}

impl LoadedRow for UsageRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        let key =
            UsageKey { holder: Holder::from_character_id(&self.character_id), tag: TagKey::trusted(&self.action_tag) };
        let own_max = self.override_max_uses.zip(self.override_until_millis);
        let usage = Usage {
            used: self.used_count,
            reset_key: self.reset_key,
            window_end_millis: self.window_end_millis,
            last_used_millis: self.last_used_millis,
            epoch: self.epoch,
            count_id: self.count_id,
            own_max: own_max.map(|(max_uses, until_millis)| Override { max_uses, until_millis }),
        };
        state.account_mut(&AccountId::trusted(&self.account_id)).rows.usages.entry(key).or_insert(usage);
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
}

pub fn encode(change: &UsageChange) -> StoredUsage {
    let Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, own_max } = change.usage;
    StoredUsage {
        tag: change.tag.as_str().into(),
        used,
        reset_key,
        window_end_millis,
        last_used_millis,
        epoch,
        count_id,
        override_max_uses: own_max.map(|it| it.max_uses),
        override_until_millis: own_max.map_or(0, |it| it.until_millis),
    }
}

pub fn decode(stored: StoredUsage, delta: i64) -> UsageChange {
    let StoredUsage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, .. } = stored;
    let until_millis = stored.override_until_millis;
    let own_max = stored.override_max_uses.map(|max_uses| Override { max_uses, until_millis });
    let usage = Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, own_max };
    UsageChange { tag: TagKey::trusted(&stored.tag), usage, delta }
}
