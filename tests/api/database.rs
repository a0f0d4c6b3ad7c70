//! The database is checked, not assumed: its role, version, durability and schema.

use crate::support::*;

fn consume() -> Value {
    json!({"action_tag": MARKET, "amount": 1})
}

/// What a start on this URL fails with. It may wait far longer than a test does, so only a lasting refusal ends it.
pub async fn refusal(url: &str, settings: Settings<'_>) -> String {
    let usual = [("database_url", url), ("listen", "127.0.0.1:0"), ("database_wait", "1h")];
    run(&["serve"], &[&usual, settings].concat()).await.error()
}

async fn until_ready(replica: &Replica, is_ready: bool) {
    until(&format!("readiness is {is_ready}"), async || {
        let status = send(&replica.address, "GET", "/readyz", &[], "").await.status;
        status == if is_ready { 200 } else { 503 } && replica.cli(&["health"]).await.succeeded == is_ready
    })
    .await;
    assert_eq!(send(&replica.address, "GET", "/healthz", &[], "").await.status, 200);
}

#[tokio::test]
async fn an_address_that_leads_to_a_standby_for_a_moment_gives_no_stale_read() {
    let primary = Cluster::start(&[]);
    let app = App::on(primary.database(), "", &[]).await;
    app.player("ada").consume(MARKET, 1).await;
    let standby = Cluster::start_in(primary.back_up(true), &["recovery_min_apply_delay=1h"]);
    let proxy = Proxy::start(&primary.database()).await;
    let replica = Replica::serve(&proxy.url, &[]).await;
    let ada = replica.player("ada");

    proxy.point_at(&standby.database());
    primary.database().end_replicas_sessions().await;
    ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "GetUsage", json!({"action_tag": MARKET})).await;
    until_ready(&replica, false).await;
    until("the cause is logged", async || replica.log().contains("it is a standby")).await;
    proxy.point_at(&primary.database());
    ada.consume(MARKET, 3).await;
    assert_eq!(ada.used(MARKET).await, 4);
    run(&["audit", "--database-url", &standby.database().url], &[]).await.ok();

    let hosts = [standby.database(), primary.database()].map(|it| it.socket().parent().unwrap().display().to_string());
    let url =
        format!("postgres://tallykeep@/postgres?host=/nowhere,{}&target_session_attrs=read-write", hosts.join(","));
    like!(Replica::serve(&url, &[]).await.player("ada").consume(MARKET, 1).await, {"usage": {"used_count": 5}});
}

#[tokio::test]
async fn an_absent_synchronous_standby_strands_few_sessions_and_shows_no_write_that_it_lacks() {
    // `local` would not wait at all, so this also shows that it is raised.
    let primary = Cluster::start(&["synchronous_standby_names=*", "synchronous_commit=local"]);
    let mut standby = Cluster::start_in(primary.back_up(true), &[]);
    let (database, settings) = (primary.database(), [("lanes", "1"), ("database_timeout", "1s")]);
    let mut app = App::on(database.clone(), "", &settings).await;
    app.player("ada").consume(MARKET, 1).await;
    database.counted().await;

    standby.postgres.stop();
    until_ready(&app, false).await;
    let mut in_doubt = consume();
    in_doubt["request_id"] = "in-doubt".into();
    app.player("ada").fails_for(Code::Unavailable, "DATABASE_AWAY", "TryConsumeAction", in_doubt.clone()).await;
    for round in 0..20 {
        if round == 10 {
            app.first.restart().await;
        }
        app.player(&round.to_string())
            .fails_for(Code::Unavailable, "DATABASE_AWAY", "TryConsumeAction", consume())
            .await;
    }
    // The lane's, and the health probe's.
    assert_eq!(database.sessions("wait_event = 'SyncRep'").await, 2);
    assert_eq!(app.player("ada").used(MARKET).await, 1);

    standby.postgres.restart().unwrap();
    until_ready(&app, true).await;
    like!(app.player("ada").must("TryConsumeAction", in_doubt).await, {"replayed": true, "usage": {"used_count": 2}});
}

#[tokio::test]
async fn a_database_that_is_read_only_or_full_is_not_serving() {
    let cluster = Cluster::start(&[]);
    let app = App::on(cluster.database(), "", &[]).await;
    let (ada, mut admin) = (app.player("ada"), app.database.connect().await);
    let read_only = |is| format!("alter database postgres set default_transaction_read_only = {is}");
    let full = "create function no_room() returns trigger language plpgsql as 'begin raise disk_full; end';
                create trigger no_room before insert on journal execute function no_room()";
    for (trouble, remedy) in
        [(read_only(true), read_only(false)), (full.to_owned(), "drop trigger no_room on journal".to_owned())]
    {
        sqlx::raw_sql(sqlx::AssertSqlSafe(trouble)).execute(&mut admin).await.unwrap();
        app.database.end_replicas_sessions().await;
        ada.fails_for(Code::Unavailable, "DATABASE_AWAY", "TryConsumeAction", consume()).await;
        until_ready(&app, false).await;
        ada.used(MARKET).await;
        sqlx::raw_sql(sqlx::AssertSqlSafe(remedy)).execute(&mut admin).await.unwrap();
        app.database.end_replicas_sessions().await;
        until_ready(&app, true).await;
        ada.must("TryConsumeAction", consume()).await;
    }
    assert_eq!(app.database.total("select count(*) from journal").await, 2);
}

#[tokio::test]
async fn a_lock_timeout_costs_no_connection() {
    let app = App::start().await;
    app.player("stuck").earn(1).await;
    let proxy = Proxy::start(&app.database).await;
    let replica = Replica::serve(&proxy.url, &[&NO_TIMEOUTS[..], &[("lanes", "1")]].concat()).await;
    replica.player("bob").earn(1).await;
    let holder = app.database.in_each_shard("begin; select from accounts where account_id = 'stuck' for update").await;
    // From here on no new connection reaches Postgres, as when `max_connections` is used up.
    proxy.point_at(&Database { url: app.database.url.clone() + "/full" });
    let stuck = replica.player("stuck");
    let call = tokio::spawn(async move { stuck.earn(1).await });
    until("the lane has given up on the lock", async || app.database.sessions("query = 'rollback'").await > 0).await;
    replica.player("bob").earn(1).await;
    drop(holder);
    call.await.unwrap();
}

#[tokio::test]
async fn another_programs_tables_are_left_alone_and_a_schema_of_our_own_avoids_them() {
    let history = "create table _sqlx_migrations (version bigint primary key, description text not null,
                   installed_on timestamptz not null default now(), success boolean not null, checksum bytea not null,
                   execution_time bigint not null)";
    let with_a_row = format!("{history}; insert into _sqlx_migrations values (20240101, 'theirs', now(), true, '', 0)");
    for theirs in ["create table accounts (id int)", history, &with_a_row] {
        let database = Database::create().await;
        database.execute(theirs).await;
        let before = database.dump();
        says!(refusal(&database.url, &[]).await, "database_schema");
        assert_eq!(database.dump(), before);

        let (catalog, schema) = (sample_catalog(), ("database_schema", "Tally \"keep\"; --"));
        let replica = Replica::serve(&database.url, &[schema, ("catalog", catalog.to_str().unwrap())]).await;
        replica.player("ada").earn(1).await;
        assert_eq!(database.number("select count(*) from pg_tables where schemaname = 'public'").await, 1);
        says!(run(&["audit", "--database-url", &database.url], &[schema]).await.ok(), "1 accounts");
    }
}

#[tokio::test]
async fn a_start_warns_of_what_weakens_the_guarantees() {
    let cluster = Cluster::start(&["fsync=off"]);
    cluster.database().execute("create role anon; alter default privileges grant all on tables to anon").await;
    let mut app = App::on(cluster.database(), "", &[]).await;
    app.database.in_each_shard("alter table items set unlogged").await;
    app.first.restart().await;
    says!(app.log(), "fsync is off", "the role anon may use the tables", "items is unlogged");
}

#[tokio::test]
async fn an_old_postgres_is_refused() {
    let proxy = Proxy::start(&Database::create().await).await;
    proxy.claim_version("14");
    says!(refusal(&proxy.url, &[]).await, "this is Postgres 14", "15 or later");
}

#[tokio::test]
async fn a_replica_that_freezes_while_it_migrates_holds_up_other_starts_only_for_a_while() {
    let database = Database::create().await;
    let proxy = Proxy::start(&database).await;
    let frozen = proxy.trap("COMMIT", Trap::HoldBefore);
    let settings = [("database_url", &*proxy.url), ("listen", "127.0.0.1:0"), ("database_timeout", "10s")];
    let _first = command(&["serve"], &settings).stderr(std::process::Stdio::null()).spawn().unwrap();
    let _frozen = frozen.await;
    says!(refusal(&database.url, &[("database_wait", "0s")]).await, "another session is migrating", "database_wait");
    Replica::serve(&database.url, &[]).await;
}

#[tokio::test]
async fn a_snapshot_that_stays_open_shows_in_a_metric() {
    let app = App::with("", &[("metrics_listen", "127.0.0.1:0")]).await;
    let _open = app.database.in_each_shard("begin isolation level repeatable read; select from accounts").await;
    app.database.execute(&"select pg_current_xact_id(); commit;".repeat(2000)).await;
    until("it shows", async || app.metric("tallykeep_oldest_snapshot_transactions").await >= 2000.0).await;
}

#[tokio::test]
async fn it_runs_behind_pgbouncer_and_a_lasting_refusal_ends_a_start_at_once() {
    let pgbouncer = Program::pgbouncer(&Database::create().await).await;
    let url = format!("postgres://tallykeep@{}/game", pgbouncer.address);
    let replica = Replica::serve(&url, &[("catalog", sample_catalog().to_str().unwrap())]).await;
    let mut watch = replica.player("ada").watch("WatchUsage", json!({})).await;
    watch.next().await;
    replica.player("ada").consume(APPLE, 1).await;
    like!(watch.next().await, {"usages": [{"used_count": 1}]});
    says!(refusal(&url.replace("/game", "/other"), &[]).await, "no such database");
}

#[tokio::test]
async fn a_password_and_parameters_mean_what_they_do_to_psql() {
    let cluster = Cluster::start(&[]);
    cluster.database().execute("create role studio login superuser password 'pear#tr?e+e'").await;
    let rules = "local all studio scram-sha-256\nlocal all all trust\n";
    std::fs::write(cluster.postgres.cluster().join("pg_hba.conf"), rules).unwrap();
    let cluster = cluster.restart_with(&[]);
    let url = |password: &str| cluster.database().url.replacen("tallykeep@", &format!("studio:{password}@"), 1);
    says!(refusal(&url("pear"), &[]).await, "password authentication failed");
    let replica =
        Replica::serve(&format!("{}&application_name=ledger&keepalives=1\r\n", url("pear#tr?e+e")), &[]).await;
    says!(replica.log(), "\"keepalives\" has no effect");
    assert!(cluster.database().sessions("application_name = 'ledger'").await > 0);
}

#[tokio::test]
async fn an_erasure_works_in_a_database_whose_tables_are_all_published() {
    let app = App::without_citus("", &[]).await;
    app.database.execute("create publication warehouse for all tables").await;
    app.player("ada").earn(1).await;
    app.must("EraseAccount", json!({"account_id": "ada"})).await;
    assert_eq!(app.database.total("select count(*) from gains").await, 0);
}
