//! The `usages` table.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Result;
use super::load::{Load, account};
use super::statement::Statement;
use crate::rules::limits::{Override, Usage};
use crate::rules::state::{Part, State};
use crate::rules::{CharacterId, TagKey};

const SELECT: &str = "select (u.account_id, u.character_id, u.action_tag,
    (used_count, reset_key, window_end_millis, last_used_millis, epoch, count_id, override_max_uses, override_until_millis))";

type Record = (String, String, String, (i64, i64, i64, i64, i64, i64, Option<i64>, Option<i64>));

pub fn load(load: &mut Load) {
    let keys = load.wanted(|part| if let Part::Usage(character, tag) = part { Some((character, tag)) } else { None });
    let by_key = " from unnest(?::text[], ?::text[], ?::text[]) w (account_id, character_id, action_tag), lateral (
        select * from usages
        where account_id = w.account_id and character_id = w.character_id and action_tag = w.action_tag offset 0
    ) u";
    if let Some(statement) = load.section(&keys, [SELECT, by_key], absorb) {
        statement.column(&keys, |(_, key)| key.0.as_str()).column(&keys, |(_, key)| key.1.as_str());
    }

    let viewers = load.wanted(|part| if let Part::Usages(viewer) = part { Some(viewer) } else { None });
    let by_viewer = " from unnest(?::text[], ?::text[]) w (account_id, viewer), lateral (
        select * from usages where account_id = w.account_id and (viewer = '' or character_id in ('', viewer)) offset 0
    ) u";
    if let Some(statement) = load.section(&viewers, [SELECT, by_viewer], absorb) {
        statement.column(&viewers, |(_, viewer)| viewer.as_str());
    }
}

fn absorb(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    for (id, character, tag, values) in row.try_get::<Vec<Record>, _>(column)? {
        let (used, reset_key, window_end_millis, last_used_millis, epoch, count_id, max_uses, until_millis) = values;
        let exception = max_uses.zip(until_millis).map(|(max_uses, until_millis)| Override { max_uses, until_millis });
        let usage = Usage { used, reset_key, window_end_millis, last_used_millis, epoch, count_id, exception };
        account(state, &id).usages.entry((CharacterId::trusted(&character), TagKey::trusted(&tag))).or_insert(usage);
    }
    Ok(())
}

pub fn write(statement: &mut Statement, rows: &[((&str, &str, &str), &Usage)]) {
    if rows.is_empty() {
        return;
    }
    statement
        .sql(
            "saved_usages as (
                 insert into usages (account_id, character_id, action_tag, used_count, reset_key, window_end_millis,
                                     last_used_millis, epoch, count_id, override_max_uses, override_until_millis)
                 select * from unnest(?::text[], ?::text[], ?::text[], ?::bigint[], ?::bigint[], ?::bigint[],
                                      ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bigint[])
                 on conflict (account_id, character_id, action_tag) do update
                 set used_count = excluded.used_count, reset_key = excluded.reset_key,
                     window_end_millis = excluded.window_end_millis, last_used_millis = excluded.last_used_millis,
                     epoch = excluded.epoch, count_id = excluded.count_id,
                     override_max_uses = excluded.override_max_uses, override_until_millis = excluded.override_until_millis
             ), ",
        )
        .column(rows, |(key, _)| key.0)
        .column(rows, |(key, _)| key.1)
        .column(rows, |(key, _)| key.2)
        .column(rows, |(_, usage)| usage.used)
        .column(rows, |(_, usage)| usage.reset_key)
        .column(rows, |(_, usage)| usage.window_end_millis)
        .column(rows, |(_, usage)| usage.last_used_millis)
        .column(rows, |(_, usage)| usage.epoch)
        .column(rows, |(_, usage)| usage.count_id)
        .column(rows, |(_, usage)| usage.exception.map(|it| it.max_uses))
        .column(rows, |(_, usage)| usage.exception.map(|it| it.until_millis));
}
