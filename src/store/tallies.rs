//! The `tallies` table: balances, cooldowns, capacities, claims and marks of reversal.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Result;
use super::load::{Load, account};
use super::statement::Statement;
use crate::rules::state::{Part, State, Tally};
use crate::rules::{CharacterId, Name};

const SELECT: &str = "select (t.account_id, t.character_id, t.kind, t.name, t.value)";

/// A tally's stored kind and name.
pub fn columns(tally: &Tally) -> (&'static str, &str) {
    match tally {
        Tally::Balance(name) => ("balance", name.as_str()),
        Tally::Cooldown(name) => ("cooldown", name.as_str()),
        Tally::Capacity(name) => ("capacity", name.as_str()),
        Tally::Claim => ("claim", ""),
        Tally::Reversal(name) => ("reversal", name.as_str()),
    }
}

/// `None` for a kind that only a newer build knows.
pub fn from_columns(kind: &str, name: &str) -> Option<Tally> {
    let name = Name::trusted(name);
    Some(match kind {
        "balance" => Tally::Balance(name),
        "cooldown" => Tally::Cooldown(name),
        "capacity" => Tally::Capacity(name),
        "claim" => Tally::Claim,
        "reversal" => Tally::Reversal(name),
        _ => return None,
    })
}

pub fn load(load: &mut Load) {
    let keys = load
        .wanted(|part| if let Part::Tally(character, tally) = part { Some((character, columns(tally))) } else { None });
    let by_key =
        " from unnest(?::text[], ?::text[], ?::text[], ?::text[]) w (account_id, character_id, kind, name), lateral (
        select * from tallies
        where account_id = w.account_id and character_id = w.character_id and kind = w.kind and name = w.name offset 0
    ) t";
    if let Some(statement) = load.section(&keys, [SELECT, by_key], absorb) {
        statement
            .column(&keys, |(_, (character, _))| character.as_str())
            .column(&keys, |(_, (_, (kind, _)))| *kind)
            .column(&keys, |(_, (_, (_, name)))| *name);
    }

    let viewers = load.wanted(|part| if let Part::Tallies(viewer) = part { Some(viewer) } else { None });
    let by_viewer = " from unnest(?::text[], ?::text[]) w (account_id, viewer), lateral (
        select * from tallies where account_id = w.account_id and (viewer = '' or character_id in ('', viewer)) offset 0
    ) t";
    if let Some(statement) = load.section(&viewers, [SELECT, by_viewer], absorb) {
        statement.column(&viewers, |(_, viewer)| viewer.as_str());
    }
}

fn absorb(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    for (id, character, kind, name, value) in row.try_get::<Vec<(String, String, String, String, i64)>, _>(column)? {
        if let Some(tally) = from_columns(&kind, &name) {
            account(state, &id).tallies.entry((CharacterId::trusted(&character), tally)).or_insert(value);
        }
    }
    Ok(())
}

pub fn write(statement: &mut Statement, rows: &[((&str, &str, &Tally), i64)]) {
    if rows.is_empty() {
        return;
    }
    statement
        .sql(
            "saved_tallies as (
                 insert into tallies (account_id, character_id, kind, name, value)
                 select * from unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::bigint[])
                 on conflict (account_id, character_id, kind, name) do update set value = excluded.value
             ), ",
        )
        .column(rows, |(key, _)| key.0)
        .column(rows, |(key, _)| key.1)
        .column(rows, |(key, _)| columns(key.2).0)
        .column(rows, |(key, _)| columns(key.2).1)
        .column(rows, |(_, value)| *value);
}
