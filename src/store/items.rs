//! The `items` table.

use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use super::load::{Load, account};
use super::statement::Statement;
use super::{Connection, Result, accounts, encoding};
use crate::rules::items::Item;
use crate::rules::journal::ItemChange;
use crate::rules::state::{Part, State};
use crate::rules::{AccountId, CharacterId, ItemId, Name, Player};

const SELECT: &str = "select (i.account_id, i.item_id, i.character_id, i.container_id, coalesce(slot, 0), i.definition_id, count, version, pieces::text)";

type Record = (String, Uuid, String, String, i32, String, i64, i64, String);

pub fn load(load: &mut Load) {
    let ids = load.wanted(|part| if let Part::Item(id) = part { Some(id.0) } else { None });
    let by_id = " from unnest(?::text[], ?::uuid[]) w (account_id, item_id), lateral (
        select * from items where account_id = w.account_id and item_id = w.item_id order by item_id limit 1
    ) i";
    if let Some(statement) = load.section(&ids, [SELECT, by_id], absorb) {
        statement.column(&ids, |(_, id)| *id);
    }

    let viewers = load.wanted(|part| if let Part::Items(viewer) = part { Some(viewer) } else { None });
    let by_viewer = " from unnest(?::text[], ?::text[]) w (account_id, viewer), lateral (
        select * from items where account_id = w.account_id and (viewer = '' or character_id in ('', viewer)) offset 0
    ) i";
    if let Some(statement) = load.section(&viewers, [SELECT, by_viewer], absorb) {
        statement.column(&viewers, |(_, viewer)| viewer.as_str());
    }

    let definitions = load.wanted(|part| if let Part::Stacks(definition) = part { Some(definition) } else { None });
    let by_definition = " from unnest(?::text[], ?::text[]) w (account_id, definition_id), lateral (
        select * from items where account_id = w.account_id and definition_id = w.definition_id offset 0
    ) i";
    if let Some(statement) = load.section(&definitions, [SELECT, by_definition], absorb) {
        statement.column(&definitions, |(_, definition)| definition.as_str());
    }

    let due = " from unnest(?::text[]) w (account_id), lateral (
        select * from items where account_id = w.account_id and due_millis <= now_millis offset 0
    ) i";
    load.section(&load.wanted(|part| (*part == Part::Due).then_some(())), [SELECT, due], absorb);
    load_pages(load);
    load_slots(load);
}

fn load_pages(load: &mut Load) {
    let pages = load.wanted(|part| if let Part::Page(page) = part { Some(page) } else { None });
    let by_page = " from unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::uuid[], ?::bigint[])
        w (account_id, viewer, container_id, definition_id, after, size), lateral (
            select * from items
            where account_id = w.account_id and item_id > after and (viewer = '' or character_id in ('', viewer))
              and coalesce(container_id = w.container_id, container_id <> '')
              and coalesce(definition_id = w.definition_id, true)
              and coalesce(due_millis > now_millis, true)
            order by item_id limit size
        ) i";
    if let Some(statement) = load.section(&pages, [SELECT, by_page], absorb) {
        statement
            .column(&pages, |(_, page)| page.viewer.as_str())
            .column(&pages, |(_, page)| page.container.as_ref().map(Name::as_str))
            .column(&pages, |(_, page)| page.definition.as_ref().map(Name::as_str))
            .column(&pages, |(_, page)| page.after.map_or(Uuid::nil(), |id| id.0))
            .column(&pages, |(_, page)| page.size as i64);
    }
}

fn load_slots(load: &mut Load) {
    let containers =
        load.wanted(|part| if let Part::Slots(character, id) = part { Some((character, id)) } else { None });
    let sql = [
        "select (account_id, character_id, container_id, slots, item_ids)",
        " from unnest(?::text[], ?::text[], ?::text[]) w (account_id, character_id, container_id), lateral (
              select array_agg(slot) as slots, array_agg(item_id) as item_ids from items
              where account_id = w.account_id and character_id = w.character_id and container_id = w.container_id
          ) taken
          where slots is not null",
    ];
    if let Some(statement) = load.section(&containers, sql, absorb_slots) {
        statement.column(&containers, |(_, key)| key.0.as_str()).column(&containers, |(_, key)| key.1.as_str());
    }
}

fn absorb_slots(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    type Slots = (String, String, String, Vec<i32>, Vec<Uuid>);
    for (id, character, container, slots, items) in row.try_get::<Vec<Slots>, _>(column)? {
        let key = (CharacterId::trusted(&character), Name::trusted(&container));
        account(state, &id).slots.insert(key, slots.into_iter().zip(items.into_iter().map(ItemId)).collect());
    }
    Ok(())
}

fn absorb(row: &PgRow, column: usize, state: &mut State) -> Result<()> {
    for (owner, id, character, container, slot, definition, count, version, pieces) in
        row.try_get::<Vec<Record>, _>(column)?
    {
        let item = Item {
            id: ItemId(id),
            definition: Name::trusted(&definition),
            count,
            version,
            owner: Player { account: AccountId::trusted(&owner), character: CharacterId::trusted(&character) },
            container: Name::trusted(&container),
            slot,
            pieces: encoding::from_json(&pieces, &format_args!("item {id}"))?,
        };
        account(state, &owner).items.entry(item.id).or_insert(Some(item));
    }
    Ok(())
}

pub fn write<'a>(statement: &mut Statement, changes: impl Iterator<Item = &'a ItemChange>) -> Result<()> {
    let (removed, saved): (Vec<_>, Vec<_>) = changes.partition(|change| change.removed);
    if !removed.is_empty() {
        statement
            .sql(
                "removed_items as (
                     delete from items i using unnest(?::text[], ?::uuid[]) w (account_id, item_id)
                     where i.account_id = w.account_id and i.item_id = w.item_id
                 ), ",
            )
            .column(&removed, |it| it.item.owner.account.as_str())
            .column(&removed, |it| it.item.id.0);
    }
    if !saved.is_empty() {
        statement
            .sql(
                "saved_items as (
                     insert into items (account_id, item_id, character_id, container_id, slot, definition_id,
                                        count, version, due_millis, pieces)
                     select * from unnest(?::text[], ?::uuid[], ?::text[], ?::text[], ?::integer[], ?::text[],
                                          ?::bigint[], ?::bigint[], ?::bigint[], ?::text[]::jsonb[])
                     on conflict (account_id, item_id) do update
                     set character_id = excluded.character_id, container_id = excluded.container_id, slot = excluded.slot,
                         count = excluded.count, version = excluded.version, due_millis = excluded.due_millis,
                         pieces = excluded.pieces
                 ), ",
            )
            .column(&saved, |it| it.item.owner.account.as_str())
            .column(&saved, |it| it.item.id.0)
            .column(&saved, |it| it.item.owner.character.as_str())
            .column(&saved, |it| it.item.container.as_str())
            .column(&saved, |it| (!it.item.is_sold()).then_some(it.item.slot))
            .column(&saved, |it| it.item.definition.as_str())
            .column(&saved, |it| it.item.count)
            .column(&saved, |it| it.item.version)
            .column(&saved, |it| it.item.pieces.due_millis())
            .bind(saved.iter().map(|it| encoding::to_json(&it.item.pieces)).collect::<Result<Vec<_>>>()?);
    }
    Ok(())
}

impl Connection {
    /// The owners of the `limit` items whose deadlines passed longest ago.
    pub async fn accounts_due(&mut self, now_millis: i64, limit: i64) -> Result<Vec<AccountId>> {
        let mut statement = Statement::new(
            "select distinct account_id from (select account_id from items where due_millis <= ? order by due_millis limit ?) due",
        );
        Ok(accounts::ids(statement.bind(now_millis).bind(limit).fetch(self).await?))
    }

    /// The items that more than one account holds, with those accounts. It reads the whole table.
    pub async fn items_held_twice(&mut self) -> Result<Vec<(Uuid, Vec<String>)>> {
        Statement::new("select item_id, array_agg(account_id) from items group by item_id having count(*) > 1")
            .fetch(self)
            .await
    }
}
