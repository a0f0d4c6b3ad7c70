-- How many shards hold the accounts. With one, their tables are in this schema.
alter table service add column shards integer not null default 1;
-- Random, and new whenever `reshard` begins. A replica serves only the layout that it started with.
alter table service add column layout_id bigint not null default 0;
-- Set while `reshard` is under way, to the number of shards that it is making.
alter table service add column resharding_to integer;
