-- The turn of the batch that last wrote the account. See outbox.
alter table accounts add column turn bigint not null default 0;

-- A row for each batch, until upkeep moves it to the feed and adds it to the totals.
create table outbox (
    -- Higher than that of every earlier batch with which it shares an account.
    turn bigint not null,
    outbox_id uuid not null,
    -- The game's time.
    time_millis bigint not null,
    written_at timestamptz not null default clock_timestamp(),
    -- Its journal entries.
    account_ids text[] not null,
    sequences bigint[] not null,
    -- Whether anybody gained or lost currency or items, if only by a transfer.
    moves_goods boolean not null,
    -- Its part of the totals, a row of them at each index.
    kinds text[] not null,
    things text[] not null,
    operations text[] not null,
    offers text[] not null,
    loot_tables text[] not null,
    sources numeric[] not null,
    sinks numeric[] not null,
    primary key (turn, outbox_id)
);

create table feed (
    -- From 1, with no gaps.
    number bigint primary key,
    -- Random. Tells this row from another that took its number after a restore from backup.
    stamp bigint not null,
    time_millis bigint not null,
    entries integer not null,
    account_ids text[] not null,
    sequences bigint[] not null
);
create index feed_by_time on feed (time_millis, number);

-- One row, whose lock is the right to number and to prune.
create table feed_ends (
    only_row boolean primary key default true constraint feed_ends_has_one_row check (only_row),
    newest_number bigint not null default 0,
    -- The newest row that retention has removed.
    pruned_number bigint not null default 0,
    pruned_stamp bigint not null default 0,
    -- Whether what was held before the feed began is in totals and characters.
    has_opening boolean not null default false
) with (fillfactor = 10);
insert into feed_ends default values;

-- Sources and sinks. They name no player, and are never removed.
create table totals (
    -- hour, day or all_time, which starts at 0. Or between_shards, which is then the operation too: what a shard has
    -- got from the others and given them. Only the audit reads those rows.
    granularity text collate "C" not null,
    start_millis bigint not null,
    -- currency, item or uses.
    kind text collate "C" not null,
    thing text collate "C" not null,
    operation text collate "C" not null,
    offer text collate "C" not null,
    loot_table text collate "C" not null,
    sources numeric not null,
    sinks numeric not null,
    primary key (granularity, kind, thing, start_millis, operation, offer, loot_table)
) with (fillfactor = 80);
create index totals_by_time on totals (granularity, kind, start_millis, thing);

-- What an account gained and lost of a currency or an item in one batch, transfers included. Rows are kept only until
-- their day has been ranked. They are added and never updated, which costs a write a third as much.
create table gains (
    hour_millis bigint not null,
    account_id text collate "C" not null,
    kind text collate "C" not null,
    thing text collate "C" not null,
    gained numeric not null,
    lost numeric not null
);
-- The hour leads, so that ranking and retention read only the hours that they are about.
create index gains_by_hour on gains (hour_millis, account_id);
-- Logical replication, by which Citus also moves a shard, must be able to name each row. These have no key.
alter table gains replica identity full;

-- How fresh the top lists of an hour or a day are. Those of all time are the top holders.
create table rankings (
    granularity text collate "C" not null,
    start_millis bigint not null,
    -- The lists are stale while these two differ.
    changes bigint not null default 1,
    ranked_changes bigint not null default 0,
    as_of_millis bigint not null default 0,
    -- Until then a replica is at work on them, or they have only just been made.
    resting_until timestamptz not null default '-infinity',
    primary key (granularity, start_millis)
) with (fillfactor = 50);
insert into rankings (granularity, start_millis) values ('all_time', 0);

create table top_lists (
    granularity text collate "C" not null,
    start_millis bigint not null,
    kind text collate "C" not null,
    thing text collate "C" not null,
    -- held, net, gained or lost.
    measure text collate "C" not null,
    account_ids text[] not null,
    -- What each holds is what it has gained.
    gained numeric[] not null,
    lost numeric[] not null,
    primary key (granularity, start_millis, kind, thing, measure)
);

create table characters (
    account_id text collate "C" not null,
    character_id text collate "C" not null,
    -- When it was first written to, or 0 if that was before the feed began.
    created_millis bigint not null,
    primary key (account_id, character_id)
);
create index characters_by_id on characters (character_id, account_id);

-- Never removed. An erasure blanks what could tell whose account it was.
create table staff_actions (
    time_millis bigint not null,
    action_id uuid not null,
    caller text collate "C" not null,
    -- Empty for what concerns the whole game.
    account_id text collate "C" not null,
    character_id text not null,
    request_id text not null,
    operations text[] not null,
    details text not null,
    reason text not null,
    erased boolean not null default false,
    primary key (time_millis, action_id)
);
create index staff_actions_by_account on staff_actions (account_id, time_millis, action_id);
create index staff_actions_by_caller on staff_actions (caller, time_millis, action_id);
