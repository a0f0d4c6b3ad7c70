//! The `tallies` table, and tallies in the journal.

use std::collections::BTreeMap;

use prost::Message;
use strum::{EnumString, IntoStaticStr};

use crate::rules::kinds::tallies::{Tally, TallyChange, TallyKey};
use crate::rules::kinds::{Effect, Kind, Part};
use crate::rules::state::State;
use crate::rules::{AccountId, Holder, Name};
use crate::store::error::Result;
use crate::store::load_statement::{Load, LoadedRow};
use crate::store::table::{AccountChange, Table};
use crate::store::write_statement::Write;

const LOAD_BY_KEY: &str = "
    select found.tallies
    from unnest(?::text[], ?::text[], ?::text[], ?::text[]) wanted (account_id, character_id, kind, name), lateral (
        select tallies from shard.tallies
        where account_id = wanted.account_id and character_id = wanted.character_id
          and kind = wanted.kind and name = wanted.name
        offset 0
    ) found";

const LOAD_ALL: &str = "
    select found.tallies from unnest(?::text[], ?::text[]) wanted (account_id, viewer), lateral (
        select tallies from shard.tallies
        where account_id = wanted.account_id and (viewer is null or character_id in ('', viewer)) offset 0
    ) found";

const SAVE: &str = "
    insert into shard.tallies (account_id, character_id, kind, name, value)
    select * from unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::bigint[]) where exists (table may_write)
    on conflict (account_id, character_id, kind, name) do update set value = excluded.value";

pub struct Tallies;

impl Table for Tallies {
    fn load(&self, load: &mut Load) {
        let wanted = load.take(|part| if let Part::Tally(key) = part { Some(key) } else { None });
        load.query::<TallyRow>(LOAD_BY_KEY)
            .column(&wanted, |it| it.account)
            .column(&wanted, |it| it.part.holder.character_id())
            .column(&wanted, |it| StoredName::of(&it.part.tally).kind)
            .column(&wanted, |it| StoredName::of(&it.part.tally).name);
        load.query_all::<TallyRow>(Kind::Tallies, LOAD_ALL);
    }

    fn save(&self, changes: &[AccountChange], write: &mut Write) -> Result<()> {
        let mut last = BTreeMap::new();
        for AccountChange { account, change } in changes {
            if let Effect::Tally(TallyChange { tally, value, .. }) = &change.effect {
                last.insert((*account, change.holder.character_id(), tally), *value);
            }
        }
        let (keys, values): (Vec<_>, Vec<_>) = last.into_iter().unzip();
        write
            .query("saved_tallies", SAVE)
            .column(&keys, |(account, _, _)| *account)
            .column(&keys, |(_, character, _)| *character)
            .column(&keys, |(_, _, tally)| StoredName::of(tally).kind)
            .column(&keys, |(_, _, tally)| StoredName::of(tally).name)
            .bind(values);
        Ok(())
    }

    fn erase(&self, account: &AccountId, write: &mut Write) {
        write.query("erased_tallies", "delete from shard.tallies where account_id = ?").bind(account.as_str());
    }
}

/// The column `kind`, whose text is each case's name in snake case. With an enum between that text
/// and [`Tally`], a new tally that can be written but not read does not compile.
#[derive(EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum StoredKind {
    Balance,
    Cooldown,
    Capacity,
    Claim,
    Reversal,
    Import,
    Pity,
    Frozen,
    Granted,
    GrantDay,
}

/// How the table and the journal say which tally they mean.
struct StoredName<'a> {
    kind: &'a str,
    name: &'a str,
}

impl<'a> StoredName<'a> {
    fn of(tally: &'a Tally) -> Self {
        let (kind, name) = match tally {
            Tally::Balance(name) => (StoredKind::Balance, name.as_str()),
            Tally::Cooldown(name) => (StoredKind::Cooldown, name.as_str()),
            Tally::Capacity(name) => (StoredKind::Capacity, name.as_str()),
            Tally::Claim => (StoredKind::Claim, ""),
            Tally::Reversal(name) => (StoredKind::Reversal, name.as_str()),
            Tally::Import(name) => (StoredKind::Import, name.as_str()),
            Tally::Pity(name) => (StoredKind::Pity, name.as_str()),
            Tally::Frozen => (StoredKind::Frozen, ""),
            Tally::Granted(name) => (StoredKind::Granted, name.as_str()),
            Tally::GrantDay => (StoredKind::GrantDay, ""),
        };
        Self { kind: kind.into(), name }
    }

    /// `None` for a kind that only a newer build knows.
    fn tally(self) -> Option<Tally> {
        let name = Name::trusted(self.name);
        Some(match self.kind.parse().ok()? {
            StoredKind::Balance => Tally::Balance(name),
            StoredKind::Cooldown => Tally::Cooldown(name),
            StoredKind::Capacity => Tally::Capacity(name),
            StoredKind::Claim => Tally::Claim,
            StoredKind::Reversal => Tally::Reversal(name),
            StoredKind::Import => Tally::Import(name),
            StoredKind::Pity => Tally::Pity(name),
            StoredKind::Frozen => Tally::Frozen,
            StoredKind::Granted => Tally::Granted(name),
            StoredKind::GrantDay => Tally::GrantDay,
        })
    }
}

#[derive(sqlx::Type)]
struct TallyRow {
    account_id: String,
    character_id: String,
    kind: String,
    name: String,
    value: i64,
}

impl LoadedRow for TallyRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        let Some(tally) = StoredName { kind: &self.kind, name: &self.name }.tally() else { return Ok(()) };
        let key = TallyKey { holder: Holder::from_character_id(&self.character_id), tally };
        state.account_mut(&AccountId::trusted(&self.account_id)).rows.tallies.entry(key).or_insert(self.value);
        Ok(())
    }
}

#[derive(Message)]
pub struct StoredTally {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(int64, tag = 3)]
    value: i64,
}

pub fn encode(change: &TallyChange) -> StoredTally {
    let StoredName { kind, name } = StoredName::of(&change.tally);
    StoredTally { kind: kind.into(), name: name.into(), value: change.value }
}

pub fn decode(stored: StoredTally, delta: i64) -> Option<TallyChange> {
    let tally = StoredName { kind: &stored.kind, name: &stored.name }.tally()?;
    Some(TallyChange { tally, value: stored.value, delta })
}
