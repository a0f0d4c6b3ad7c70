-- The newest release whose upgrade was finished. No older release may use the database.
alter table service add column finished_release integer not null default 1;

-- The files from which a version was published. The first release kept none.
create table catalog_files (
    version bigint not null,
    name text collate "C" not null,
    content bytea not null,
    primary key (version, name)
);

-- Digests of the files that replicas have been started with. The first release keeps its own in
-- catalogs.files_digest, and publishes again if the last of those is not its own. So this release never writes that column.
create table startup_digests (
    digest bytea primary key,
    is_latest boolean not null
);

-- The reply to each accepted publish that had a request id.
create table publish_requests (
    request_id text collate "C" primary key,
    fingerprint bytea not null,
    version bigint not null,
    changes text[] not null
);

-- Erased accounts whose journal is still being deleted.
create table purges (
    account_id text collate "C" primary key
);
