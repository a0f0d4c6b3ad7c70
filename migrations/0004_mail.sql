-- When the account's first journal entry was written. It is 0 for those of the first release.
alter table accounts add column created_millis bigint not null default 0;

-- Letters, and each account's marks on broadcasts.
create table mail (
    account_id text collate "C" not null,
    mail_id uuid not null,
    -- Both ends of a letter have a row, and they may be in one account.
    is_senders boolean not null,
    character_id text collate "C" not null,
    kind text collate "C" not null,
    -- When the sweeper should return or remove it.
    due_millis bigint,
    letter jsonb not null,
    primary key (account_id, mail_id, is_senders)
);
create index mail_due on mail (due_millis) where due_millis is not null;

create table broadcasts (
    number bigint primary key,
    mail_id uuid not null constraint broadcast_ids_differ unique,
    request_id text collate "C" not null constraint broadcast_is_sent_once unique,
    fingerprint bytea not null,
    caller text not null,
    reason text not null,
    expires_millis bigint not null,
    -- Set for good once it is cancelled, or found past its deadline.
    closed boolean not null default false,
    cancelled_millis bigint,
    cancelled_by text not null default '',
    cancel_reason text not null default '',
    body jsonb not null
);
create index broadcasts_open on broadcasts (expires_millis) where not closed;

-- A broadcast's claims are the sum of its rows. Each batch adds to a random one, so that few wait for another.
create table broadcast_claims (
    mail_id uuid not null,
    bucket smallint not null,
    claims bigint not null,
    primary key (mail_id, bucket)
) with (fillfactor = 50);

-- Random, and new whenever a broadcast is sent or closed. It tells watches to look.
alter table service add column broadcasts_stamp bigint not null default 0;
