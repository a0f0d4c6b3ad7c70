-- Who is signed in to the console. A row gives no rights: each replica's own settings say what its person may do.
create table sessions (
    -- Of the session's secret, which only the browser has.
    digest bytea primary key,
    name text collate "C" not null,
    -- For a key: shows that its secret has not changed since, and is of no use without the session's.
    key_proof bytea,
    -- For OpenID Connect: the provider, and those of the person's groups that had a role.
    issuer text not null,
    groups text[] not null,
    -- Real time, whatever the test clock says.
    expires_millis bigint not null
);
create index sessions_by_name on sessions (name, expires_millis);
