-- How many shards hold the accounts. With one, their tables are in this schema. See src/store/layout.rs.
alter table service add column shards integer not null default 1;
-- Random, and new whenever `reshard` begins. A replica serves only the layout that it started with.
alter table service add column layout_id bigint not null default 0;
-- Set while `reshard` is under way, to the number of shards that it is making.
alter table service add column resharding_to integer;

-- What a shard has got from the others, and given them, is in its `totals`, under the granularity and operation
-- `between_shards`. Only the audit reads those rows.
