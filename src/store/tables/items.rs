//! The `items` table, and items in the journal.

use std::collections::BTreeMap;

use prost::Message;
use serde::Deserialize;
use sqlx::types::{Json, JsonRawValue};
use uuid::Uuid;

use crate::rules::items::{Item, Location};
use crate::rules::kinds::items::{ContainerKey, ItemCause, ItemChange, KnownItem, TakenSlot, Whereabouts};
use crate::rules::kinds::{Kind, Part};
use crate::rules::state::State;
use crate::rules::{AccountId, CharacterId, Holder, ItemId, Name, Owner};
use crate::store::codes::{case_of, code_of};
use crate::store::connection::Connection;
use crate::store::error::{Error, Result};
use crate::store::layout::Shard;
use crate::store::load_statement::{Load, LoadedRow};
use crate::store::statement::Statement;
use crate::store::table::{AccountChange, Table};
use crate::store::write_statement::Write;
use crate::store::{accounts, json};

/// The `container_id` of an item that a vendor holds.
const AT_VENDOR: &str = "";

const LOAD_BY_ID: &str = "
    select found.items from unnest(?::text[], ?::uuid[]) wanted (account_id, item_id), lateral (
        select items from shard.items
        where account_id = wanted.account_id and item_id = wanted.item_id order by item_id limit 1
    ) found";

const LOAD_ALL: &str = "
    select found.items from unnest(?::text[], ?::text[]) wanted (account_id, viewer), lateral (
        select items from shard.items
        where account_id = wanted.account_id and (viewer is null or character_id in ('', viewer)) offset 0
    ) found";

const LOAD_BY_DEFINITION: &str = "
    select found.items from unnest(?::text[], ?::text[]) wanted (account_id, definition_id), lateral (
        select items from shard.items where account_id = wanted.account_id and definition_id = wanted.definition_id offset 0
    ) found";

const LOAD_DUE: &str = "
    select found.items from unnest(?::text[]) wanted (account_id), lateral (
        select items from shard.items where account_id = wanted.account_id and due_millis <= now_millis offset 0
    ) found";

/// This is no table's row, so it travels as JSON.
const LOAD_NEXT_DUE: &str = "
    select json_build_object('account_id', account_id, 'due_millis', due_millis)
    from unnest(?::text[]) wanted (account_id), lateral (
        select due_millis from shard.items where account_id = wanted.account_id and due_millis > now_millis
        order by account_id, due_millis limit 1
    ) next";

/// A filter that is null lets all through, except that sold items must be asked for.
const LOAD_PAGE: &str = "
    select found.items
    from unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::uuid[], ?::bigint[])
        wanted (account_id, viewer, container_id, definition_id, after, size),
    lateral (
        select items from shard.items
        where account_id = wanted.account_id and item_id > after and (viewer is null or character_id in ('', viewer))
          and coalesce(container_id = wanted.container_id, container_id <> '')
          and coalesce(definition_id = wanted.definition_id, true)
          and coalesce(due_millis > now_millis, true)
        order by item_id limit size
    ) found";

/// This is no table's row, so it travels as JSON.
const LOAD_SLOTS: &str = "
    select json_build_object('account_id', account_id, 'character_id', character_id, 'container_id', container_id,
                             'slots', slots, 'item_ids', item_ids)
    from unnest(?::text[], ?::text[], ?::text[]) wanted (account_id, character_id, container_id), lateral (
        select array_agg(slot) as slots, array_agg(item_id) as item_ids from shard.items
        where account_id = wanted.account_id and character_id = wanted.character_id
          and container_id = wanted.container_id
    ) taken
    where slots is not null";

const REMOVE: &str = "
    delete from shard.items using unnest(?::text[], ?::uuid[]) gone (account_id, item_id)
    where items.account_id = gone.account_id and items.item_id = gone.item_id and exists (table may_write)";

const SAVE: &str = "
    insert into shard.items (account_id, item_id, character_id, container_id, slot, definition_id,
                       count, version, due_millis, pieces)
    select * from unnest(?::text[], ?::uuid[], ?::text[], ?::text[], ?::integer[], ?::text[],
                         ?::bigint[], ?::bigint[], ?::bigint[], ?::text[]::jsonb[])
    where exists (table may_write)
    on conflict (account_id, item_id) do update
    set character_id = excluded.character_id, container_id = excluded.container_id, slot = excluded.slot,
        count = excluded.count, version = excluded.version, due_millis = excluded.due_millis, pieces = excluded.pieces";

pub struct Items;

impl Table for Items {
    fn load(&self, load: &mut Load) {
        let wanted = load.take(|part| if let Part::Item(id) = part { Some(id) } else { None });
        load.query::<ItemRow>(LOAD_BY_ID).column(&wanted, |it| it.account).column(&wanted, |it| it.part.0);

        load.query_all::<ItemRow>(Kind::Items, LOAD_ALL);

        let wanted = load.take(|part| if let Part::Stacks(definition) = part { Some(definition) } else { None });
        load.query::<ItemRow>(LOAD_BY_DEFINITION)
            .column(&wanted, |it| it.account)
            .column(&wanted, |it| it.part.as_str());

        let wanted = load.take_just(Part::DueItems);
        load.query::<ItemRow>(LOAD_DUE).column(&wanted, |it| it.account);
        load.query::<Json<NextDue>>(LOAD_NEXT_DUE).column(&wanted, |it| it.account);

        let wanted = load.take(|part| if let Part::ItemPage(page) = part { Some(page) } else { None });
        load.query::<ItemRow>(LOAD_PAGE)
            .column(&wanted, |it| it.account)
            .column(&wanted, |it| it.part.viewer.character().map(CharacterId::as_str))
            .column(&wanted, |it| container_filter(&it.part.whereabouts))
            .column(&wanted, |it| it.part.definition.as_ref().map(Name::as_str))
            .column(&wanted, |it| it.part.after.map_or(Uuid::nil(), |id| id.0))
            .column(&wanted, |it| it.part.size as i64);

        let wanted = load.take(|part| if let Part::Slots(key) = part { Some(key) } else { None });
        load.query::<Json<ContainerSlots>>(LOAD_SLOTS)
            .column(&wanted, |it| it.account)
            .column(&wanted, |it| it.part.holder.character_id())
            .column(&wanted, |it| it.part.container.as_str());
    }

    fn save(&self, changes: &[AccountChange], write: &mut Write) -> Result<()> {
        let mut last = BTreeMap::new();
        for AccountChange { account, change } in changes {
            if let Some(change) = change.item() {
                last.insert((*account, change.item.id), change);
            }
        }
        let removed: Vec<_> = last.values().filter(|it| it.removed).map(|it| &it.item).collect();
        write
            .query("removed_items", REMOVE)
            .column(&removed, |item| item.owner.account.as_str())
            .column(&removed, |item| item.id.0);

        let saved: Vec<_> = last.values().filter(|it| !it.removed).map(|it| &it.item).collect();
        write
            .query("saved_items", SAVE)
            .column(&saved, |item| item.owner.account.as_str())
            .column(&saved, |item| item.id.0)
            .column(&saved, |item| item.owner.holder.character_id())
            .column(&saved, |item| container_id(&item.location))
            .column(&saved, |item| item.location.slot())
            .column(&saved, |item| item.definition.as_str())
            .column(&saved, |item| item.count)
            .column(&saved, |item| item.version)
            .column(&saved, |item| item.pieces.due_millis())
            .bind(saved.iter().map(|item| json::to_json(&item.pieces)).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn erase(&self, account: &AccountId, write: &mut Write) {
        write.query("erased_items", "delete from shard.items where account_id = ?").bind(account.as_str());
    }
}

fn container_filter(whereabouts: &Whereabouts) -> Option<&str> {
    match whereabouts {
        Whereabouts::AnyContainer => None,
        Whereabouts::Container(id) => Some(id.as_str()),
        Whereabouts::AnyVendor => Some(AT_VENDOR),
    }
}

fn container_id(location: &Location) -> &str {
    location.container().map_or(AT_VENDOR, Name::as_str)
}

fn location(container_id: &str, slot: Option<i32>) -> Location {
    let container = Name::trusted(container_id);
    match slot {
        _ if container_id == AT_VENDOR => Location::Outside,
        Some(slot) => Location::Slot { container, slot },
        None => Location::AwaitingSlot { container },
    }
}

#[derive(sqlx::Type)]
struct ItemRow {
    account_id: String,
    item_id: Uuid,
    character_id: String,
    container_id: String,
    slot: Option<i32>,
    definition_id: String,
    count: i64,
    version: i64,
    due_millis: Option<i64>,
    pieces: Json<Box<JsonRawValue>>,
}

impl LoadedRow for ItemRow {
    fn put_into(self, state: &mut State) -> Result<()> {
        let account = AccountId::trusted(&self.account_id);
        let item = Item {
            id: ItemId(self.item_id),
            definition: Name::trusted(&self.definition_id),
            count: self.count,
            version: self.version,
            owner: Owner::new(&account, &Holder::from_character_id(&self.character_id)),
            location: location(&self.container_id, self.slot),
            pieces: json::from_json(self.pieces.get(), &format_args!("item {}", self.item_id))?,
        };
        state.account_mut(&account).rows.items.entry(item.id).or_insert(KnownItem::Present(item.into()));
        Ok(())
    }
}

#[derive(Deserialize)]
struct ContainerSlots {
    account_id: AccountId,
    character_id: Holder,
    container_id: Name,
    slots: Vec<i32>,
    item_ids: Vec<Uuid>,
}

impl LoadedRow for Json<ContainerSlots> {
    fn put_into(self, state: &mut State) -> Result<()> {
        let ContainerSlots { account_id, character_id, container_id, slots, item_ids } = self.0;
        let key = ContainerKey { holder: character_id, container: container_id };
        let taken = slots.into_iter().zip(item_ids).map(|(slot, id)| TakenSlot { slot, item: ItemId(id) });
        state.account_mut(&account_id).rows.slots.insert(key, taken.collect());
        Ok(())
    }
}

#[derive(Deserialize)]
struct NextDue {
    account_id: AccountId,
    due_millis: i64,
}

impl LoadedRow for Json<NextDue> {
    fn put_into(self, state: &mut State) -> Result<()> {
        state.account_mut(&self.account_id).next_due_millis = Some(self.due_millis);
        Ok(())
    }
}

impl Connection {
    /// The owners of the `limit` items whose deadlines passed longest ago, among those of other accounts than `except`.
    pub async fn accounts_due(
        &mut self,
        shard: &Shard,
        now_millis: i64,
        except: &[&AccountId],
        limit: i64,
    ) -> Result<Vec<AccountId>> {
        let mut statement = Statement::on(shard,
            "select distinct account_id from (
                 select account_id from shard.items where due_millis <= ? and account_id <> all(?) order by due_millis limit ?
             ) due",
        );
        statement.bind(now_millis).column(except, |account| account.as_str()).bind(limit);
        Ok(accounts::ids(statement.fetch(self).await?))
    }
}

/// A cause's code is its place here.
const CAUSES: [ItemCause; 24] = [
    ItemCause::Updated,
    ItemCause::Created,
    ItemCause::Split,
    ItemCause::Merged,
    ItemCause::Moved,
    ItemCause::Transferred,
    ItemCause::Sold,
    ItemCause::BoughtBack,
    ItemCause::Used,
    ItemCause::Taken,
    ItemCause::Spent,
    ItemCause::Destroyed,
    ItemCause::Expired,
    ItemCause::Shattered,
    ItemCause::BuybackLapsed,
    ItemCause::Restored,
    ItemCause::Refunded,
    ItemCause::CharacterDeleted,
    ItemCause::Socketed,
    ItemCause::Unsocketed,
    ItemCause::Mailed,
    ItemCause::Claimed,
    ItemCause::Reversed,
    ItemCause::GrantedAgain,
];

#[derive(Message)]
pub struct StoredItem {
    #[prost(bytes, tag = 1)]
    id: Vec<u8>,
    #[prost(string, tag = 2)]
    definition: String,
    #[prost(int64, tag = 3)]
    count: i64,
    #[prost(int64, tag = 4)]
    version: i64,
    #[prost(string, tag = 5)]
    container: String,
    /// 0 for none.
    #[prost(int32, tag = 6)]
    slot: i32,
    /// The same JSON as in the item's row.
    #[prost(string, tag = 7)]
    pieces: String,
    #[prost(bool, tag = 8)]
    removed: bool,
    #[prost(uint64, tag = 9)]
    cause: u64,
    #[prost(bytes, tag = 10)]
    related: Vec<u8>,
    #[prost(bool, tag = 11)]
    only_hidden: bool,
    /// The ids of its gems, which `pieces` has as text. They are here for searches by an item's id.
    #[prost(bytes, repeated, tag = 12)]
    gems: Vec<Vec<u8>>,
}

pub fn encode(change: &ItemChange) -> Result<StoredItem> {
    let item = &change.item;
    Ok(StoredItem {
        id: item.id.0.into(),
        definition: item.definition.as_str().into(),
        count: item.count,
        version: item.version,
        container: container_id(&item.location).into(),
        slot: item.location.slot().unwrap_or(0),
        pieces: json::to_json(&item.pieces)?,
        removed: change.removed,
        cause: code_of(&CAUSES, &change.cause)?,
        related: change.related.map(|id| id.0.into()).unwrap_or_default(),
        only_hidden: change.only_hidden,
        gems: item.pieces.sockets.values().map(|gem| gem.id.0.into()).collect(),
    })
}

pub fn decode(stored: StoredItem, owner: Owner, delta: i64) -> Result<ItemChange> {
    let item = Item {
        id: ItemId(Uuid::from_slice(&stored.id).map_err(|error| Error::Failed(error.to_string()))?),
        definition: Name::trusted(&stored.definition),
        count: stored.count,
        version: stored.version,
        owner,
        location: location(&stored.container, Some(stored.slot).filter(|slot| *slot != 0)),
        pieces: json::from_json(&stored.pieces, &"an item")?,
    };
    let related = Uuid::from_slice(&stored.related).ok().map(ItemId);
    let StoredItem { removed, only_hidden, .. } = stored;
    Ok(ItemChange { item, removed, delta, cause: case_of(&CAUSES, stored.cause), related, only_hidden })
}
