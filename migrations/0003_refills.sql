-- What grants, refills and banks add to a count. Null for most rows.
-- It comes last, where the first release does not look when it reads a row.
alter table usages add column extras jsonb;
