//! Running the tests on several shards. `TEST_SHARDS` says how many, and `TEST_CITUS=1` puts them on Citus.

use std::process::Child;

use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};
use tokio::sync::OnceCell;

use super::database::{SHARED, janitor_for, new_name};
use super::{Citus, Cluster, Database, run};

const TEMPLATE: &str = "sharded";

pub fn shard_count() -> usize {
    std::env::var("TEST_SHARDS").map_or(if is_on_citus() { 3 } else { 1 }, |count| count.parse().unwrap())
}

pub fn is_on_citus() -> bool {
    std::env::var_os("TEST_CITUS").is_some()
}

/// The product's hash, written a second time.
pub fn shard_of(account: &str, shards: usize) -> usize {
    u32::from_be_bytes(*blake3::hash(account.as_bytes()).as_bytes().first_chunk().unwrap()) as usize % shards
}

/// The id of an account that is in this shard.
pub fn account_in(shard: usize, shards: usize) -> String {
    (0..).map(|number| format!("player-{number}")).find(|id| shard_of(id, shards) == shard).unwrap()
}

/// An id like `name` in the same shard as `account`, for a test of what holds only within a shard.
pub fn beside(account: &str, name: &str) -> String {
    let shard = |id: &str| shard_of(id, shard_count());
    (0..).map(|dashes| name.to_owned() + &"-".repeat(dashes)).find(|id| shard(id) == shard(account)).unwrap()
}

async fn shared_citus() -> &'static Citus {
    static CITUS: OnceCell<(Citus, Vec<Child>)> = OnceCell::const_new();
    // Each database would have a process of its own for these, long after its test.
    let quiet =
        ["citus.recover_2pc_interval=-1", "citus.distributed_deadlock_detection_factor=-1", "timezone=Asia/Tokyo"];
    let start = async || {
        let citus = Citus::nodes(&quiet).await;
        let janitors = citus.all().map(janitor_for).collect();
        (citus, janitors)
    };
    &CITUS.get_or_init(start).await.0
}

/// The servers that have the template, the coordinator first.
async fn servers_with_template() -> Vec<&'static Cluster> {
    let servers = if is_on_citus() { shared_citus().await.all().collect() } else { vec![&SHARED.0] };
    for server in &servers {
        server.database().execute(&format!("create database {TEMPLATE}")).await;
    }
    if is_on_citus() {
        shared_citus().await.join(TEMPLATE).await;
    }
    servers[0].named(TEMPLATE).reshard(shard_count()).await;
    for server in &servers {
        server.database().execute(&format!("alter database {TEMPLATE} allow_connections false")).await;
        let sql = format!("select pg_terminate_backend(pid, 10000) from pg_stat_activity where datname = '{TEMPLATE}'");
        server.database().execute(&sql).await;
    }
    servers
}

impl Database {
    /// Has our tables, in as many shards as the run is for. They are copied from a template, which is quick.
    pub async fn in_shards() -> Self {
        static SERVERS: OnceCell<Vec<&Cluster>> = OnceCell::const_new();
        let (servers, name) = (SERVERS.get_or_init(servers_with_template).await, new_name());
        for server in servers {
            server.database().execute(&format!("create database {name} template {TEMPLATE}")).await;
        }
        servers[0].named(&name)
    }

    /// The same, but never on Citus: for a test of what Citus lacks, or that looks into the one server.
    pub async fn in_plain_shards() -> Self {
        if !is_on_citus() {
            return Self::in_shards().await;
        }
        let database = Self::create().await;
        database.reshard(shard_count()).await;
        database
    }

    /// Returns what the command printed.
    pub async fn reshard(&self, shards: usize) -> String {
        run(&["reshard", "--database-url", &self.url, "--shards", &shards.to_string()], &[]).await.ok()
    }

    pub async fn shard_schemas(&self) -> Vec<String> {
        shard_schemas(&mut self.connect().await).await
    }

    pub async fn schema_of(&self, account: &str) -> String {
        let mut schemas = self.shard_schemas().await;
        schemas.swap_remove(shard_of(account, schemas.len()))
    }

    /// Runs statements in each shard, and returns the connection, which may be within a transaction.
    pub async fn in_each_shard(&self, sql: &str) -> PgConnection {
        let mut connection = self.connect().await;
        for schema in shard_schemas(&mut connection).await {
            enter(&mut connection, &schema).await;
            connection.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.unwrap();
        }
        connection
    }

    /// The same, in the account's shard alone.
    pub async fn in_shard_of(&self, account: &str, sql: &str) -> PgConnection {
        let mut connection = self.connect().await;
        enter(&mut connection, &self.schema_of(account).await).await;
        connection.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.unwrap();
        connection
    }

    /// The sum of what a query gives in each shard.
    pub async fn total(&self, sql: &str) -> i64 {
        let (mut connection, mut total) = (self.connect().await, 0);
        for schema in shard_schemas(&mut connection).await {
            enter(&mut connection, &schema).await;
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
            total += rows.iter().filter_map(|row| row.get::<Option<i64>, _>(0)).sum::<i64>();
        }
        total
    }
}

/// From then on, a table's bare name means this shard's. Citus passes on a change to a table only if that comes in a message
/// of its own, so this is not sent along with other statements.
pub async fn enter(connection: &mut PgConnection, schema: &str) {
    let sql = format!("set search_path = {schema}, public");
    connection.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.unwrap();
}

async fn shard_schemas(connection: &mut PgConnection) -> Vec<String> {
    let sql =
        "select nspname::text from pg_namespace where nspname ~ '^public_shard_' order by length(nspname), nspname";
    let schemas = sqlx::query_scalar(sql).fetch_all(connection).await.unwrap();
    if schemas.is_empty() { vec!["public".to_owned()] } else { schemas }
}
