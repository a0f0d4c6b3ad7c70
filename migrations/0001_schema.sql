-- account_id leads every key of player data, and nothing here uses triggers or global sequences,
-- so that the tables can be sharded by account. An empty character_id means the account scope.
-- Ids collate as "C": they are compared as bytes, which is faster and never changes with the OS.

-- One row, which every load reads.
create table service (
    only_row boolean primary key default true constraint service_has_one_row check (only_row),
    -- The live catalog, or 0 before the first.
    catalog_id bigint not null default 0,
    -- The test clock. Only replicas run with --test-clock look at it.
    clock_frozen_millis bigint,
    clock_offset_millis bigint not null default 0
);
insert into service default values;

create table catalogs (
    version bigint primary key,
    catalog_id bigint not null constraint catalog_ids_differ unique,
    time_millis bigint not null,
    caller text not null,
    reason text not null,
    -- Set where a replica published its --catalog files.
    files_digest bytea,
    body json not null
);

-- The row that a write locks. It names the account's newest journal entry, so that a read does not
-- touch the journal, and the newest that retention has removed.
create table accounts (
    sequence bigint not null default 0,
    pruned_sequence bigint not null default 0,
    stamp integer not null default 0,
    pruned_stamp integer not null default 0,
    erased boolean not null default false,
    account_id text collate "C" primary key
) with (fillfactor = 80);

create table usages (
    account_id text collate "C" not null,
    character_id text collate "C" not null,
    -- In lower case.
    action_tag text collate "C" not null,
    used_count bigint not null constraint used_count_is_not_negative check (used_count >= 0),
    reset_key bigint not null,
    window_end_millis bigint not null,
    last_used_millis bigint not null,
    epoch bigint not null,
    count_id bigint not null,
    override_max_uses bigint,
    override_until_millis bigint,
    primary key (account_id, character_id, action_tag)
) with (fillfactor = 80);

-- Single numbers: kind is balance, cooldown, capacity, claim or reversal.
create table tallies (
    account_id text collate "C" not null,
    character_id text collate "C" not null,
    kind text collate "C" not null,
    name text collate "C" not null,
    value bigint not null constraint tally_is_not_negative check (value >= 0),
    primary key (account_id, character_id, kind, name)
) with (fillfactor = 80);

create table items (
    account_id text collate "C" not null,
    item_id uuid not null,
    character_id text collate "C" not null,
    -- Empty, with no slot, while a vendor holds the item for buyback.
    container_id text collate "C" not null,
    slot integer,
    definition_id text collate "C" not null,
    count bigint not null constraint stack_is_not_empty check (count > 0),
    version bigint not null,
    -- The earliest deadline among the pieces.
    due_millis bigint,
    pieces jsonb not null,
    primary key (account_id, item_id),
    constraint held_item_has_a_slot check ((container_id = '') = (slot is null) and slot > 0),
    -- Deferrable, so that it is checked after the statement and two items can swap.
    constraint one_item_per_slot unique (account_id, character_id, container_id, slot) deferrable
) with (fillfactor = 85);
create index items_by_definition on items (account_id, definition_id);
create index items_due_by_account on items (account_id, due_millis) where due_millis is not null;
create index items_due on items (due_millis) where due_millis is not null;

create table journal (
    sequence bigint not null,
    time_millis bigint not null,
    stamp integer not null,
    account_id text collate "C" not null,
    request_id text collate "C" not null,
    -- See src/store/encoding.rs.
    body bytea not null,
    primary key (account_id, sequence),
    constraint request_takes_effect_once unique (account_id, request_id)
);
