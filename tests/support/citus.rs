//! A Citus cluster for tests. It needs the extension to be installed beside Postgres.

use nix::sys::signal::Signal;

use super::{Cluster, Database};

const SETTINGS: [&str; 5] = [
    "shared_preload_libraries=citus",
    "citus.node_conninfo=sslmode=disable",
    // Some tests make a shard fail with a trigger.
    "citus.enable_unsafe_triggers=on",
    "wal_level=logical",
    "max_connections=600",
];

pub struct Citus {
    pub coordinator: Cluster,
    pub workers: Vec<Cluster>,
}

/// The folder of its socket, which is its name to the other nodes.
fn host_of(node: &Cluster) -> String {
    node.database().socket().parent().unwrap().display().to_string()
}

pub async fn start_node(more_settings: &[&str]) -> Cluster {
    let node = Cluster::start(&[&SETTINGS, more_settings].concat());
    node.set("citus.local_hostname", &host_of(&node)).await;
    node.set("citus.recover_2pc_interval", "1s").await;
    node
}

/// Makes it a worker for the coordinator's database of this name, which both must have.
pub async fn add_worker(coordinator: &Cluster, worker: &Cluster, database: &str) {
    worker.named(database).execute("create extension citus").await;
    coordinator.named(database).execute(&format!("select citus_add_node('{}', 5432)", host_of(worker))).await;
}

impl Citus {
    /// A coordinator and two workers, which do not know each other yet.
    pub async fn nodes(more_settings: &[&str]) -> Self {
        let coordinator = start_node(more_settings).await;
        Self { coordinator, workers: vec![start_node(more_settings).await, start_node(more_settings).await] }
    }

    /// A coordinator and two workers, with nothing in their database.
    pub async fn start() -> Self {
        let citus = Self::nodes(&[]).await;
        citus.join("postgres").await;
        citus
    }

    pub async fn join(&self, database: &str) {
        let sql = format!("select citus_set_coordinator_host('{}', 5432)", host_of(&self.coordinator));
        self.coordinator.named(database).execute("create extension citus").await;
        self.coordinator.named(database).execute(&sql).await;
        for worker in &self.workers {
            add_worker(&self.coordinator, worker, database).await;
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Cluster> {
        std::iter::once(&self.coordinator).chain(&self.workers)
    }
}

impl Cluster {
    /// From now on a commit or a prepare here is on disk, and then waits, until [`Cluster::release_commits`].
    pub async fn hold_commits(&self) {
        self.set("synchronous_standby_names", "nobody").await;
    }

    pub async fn release_commits(&self) {
        self.set("synchronous_standby_names", "").await;
    }

    /// Whether a write of journal entries that the coordinator leads is between the two phases of its commit here.
    pub async fn has_prepared_write(&self) -> bool {
        let sql = "select count(*) from pg_prepared_xacts
                   join pg_locks own on own.transactionid = transaction and own.mode = 'ExclusiveLock'
                   join pg_locks held using (virtualtransaction)
                   where gid like 'citus\\_0\\_%'
                     and held.mode = 'RowExclusiveLock' and held.relation::regclass::text ~ '\\.journal_\\d+$'";
        self.database().number(sql).await > 0
    }

    /// Whether this worker holds the account's shard.
    pub async fn holds(&self, database: &Database, account: &str) -> bool {
        let sql = format!(
            "select count(*) from pg_dist_shard join pg_dist_placement using (shardid) join pg_dist_node using (groupid)
             where logicalrelid = '{}.accounts'::regclass and nodename = '{}'",
            database.schema_of(account).await,
            host_of(self)
        );
        database.number(&sql).await > 0
    }

    /// Signals the server and each of its processes.
    pub fn signal_all(&self, signal: Signal) {
        let server = super::database::postmaster(&self.postgres.cluster());
        nix::sys::signal::kill(server, signal).unwrap();
        for child in
            std::fs::read_to_string(format!("/proc/{server}/task/{server}/children")).unwrap().split_whitespace()
        {
            let _may_have_ended = nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.parse().unwrap()), signal);
        }
    }
}
