//! Postgres for tests: a database each in one shared cluster, or a cluster of a test's own to break.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tempfile::TempDir;

use super::postgres::{Postgres, find_binaries};

/// A temporary folder that the user who runs Postgres can enter.
pub fn open_folder() -> TempDir {
    let folder = tempfile::Builder::new().prefix("tallykeep-test-").tempdir_in("/tmp").unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

/// Where the server really is, and so the tools of its own version.
fn binaries() -> PathBuf {
    let found = find_binaries(std::env::var_os("PG_BINDIR").as_deref().map(Path::new)).unwrap();
    found.join("postgres").canonicalize().unwrap().parent().unwrap().to_owned()
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The Postgres that runs in a data folder.
pub fn postmaster(data: &Path) -> Pid {
    let pid_file = fs::read_to_string(data.join("postmaster.pid")).unwrap();
    Pid::from_raw(pid_file.lines().next().unwrap().parse().unwrap())
}

pub fn kill_postgres(data: &Path, signal: Signal) {
    kill(postmaster(data), signal).unwrap();
}

pub struct Cluster {
    pub postgres: Postgres,
    folder: TempDir,
}

impl Cluster {
    pub fn start(settings: &[&str]) -> Self {
        Self::start_in(open_folder(), settings)
    }

    pub fn start_in(folder: TempDir, settings: &[&str]) -> Self {
        Self { postgres: Postgres::start(folder.path(), Some(&binaries()), settings).unwrap(), folder }
    }

    pub fn restart_with(self, settings: &[&str]) -> Self {
        Self::start_in(self.stop(), settings)
    }

    /// Returns the folder that holds its data.
    pub fn stop(self) -> TempDir {
        drop(self.postgres);
        self.folder
    }

    pub fn database(&self) -> Database {
        self.named("postgres")
    }

    pub fn named(&self, database: &str) -> Database {
        Database { url: self.postgres.url(database) }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("postgres.log")).unwrap()
    }

    /// Changes a setting of the running server.
    pub async fn set(&self, name: &str, value: &str) {
        self.database().execute(&format!("alter system set {name} = '{value}'")).await;
        self.database().execute("select pg_reload_conf()").await;
    }

    /// Hands a path to the user who runs this cluster.
    pub fn own(&self, path: &Path) {
        let owner = self.postgres.cluster().metadata().unwrap();
        succeed(Command::new("chown").arg("-R").arg(format!("{}:{}", owner.uid(), owner.gid())).arg(path));
    }

    /// A base backup to start another cluster in, which will follow this one if it is a `standby`.
    pub fn back_up(&self, standby: bool) -> TempDir {
        let folder = open_folder();
        let data = folder.path().join("postgres");
        let mut backup = Command::new(binaries().join("pg_basebackup"));
        backup.args(["--checkpoint=fast", "--no-sync", "--username=tallykeep", "--host"]);
        backup.arg(self.database().socket().parent().unwrap()).arg("--pgdata").arg(&data);
        succeed(backup.args(standby.then_some("--write-recovery-conf")));
        self.own(&data);
        folder
    }

    /// Ends Postgres with no checkpoint, so that it must recover.
    pub fn crash(&mut self, signal: Signal) {
        kill_postgres(&self.postgres.cluster(), signal);
        self.postgres.stop();
    }
}

pub static SHARED: LazyLock<(Cluster, Child)> = LazyLock::new(|| {
    let cluster = Cluster::start(&["max_connections=1000", "timezone=Asia/Tokyo"]);
    let janitor = janitor_for(&cluster);
    (cluster, janitor)
});

/// A static is never dropped, so a shell outlives the tests to remove its folder.
pub fn janitor_for(cluster: &Cluster) -> Child {
    let script = r#"read -r _; while [ -e "$1/postgres/postmaster.pid" ]; do sleep 0.1; done; rm -rf "$1""#;
    let mut janitor = Command::new("sh");
    janitor.args(["-c", script, "sh"]).arg(cluster.folder.path());
    janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// For a database.
pub fn new_name() -> String {
    static CREATED: AtomicUsize = AtomicUsize::new(0);
    format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed))
}

#[derive(Clone)]
pub struct Database {
    pub url: String,
}

impl Database {
    /// An empty one, on plain Postgres.
    pub async fn create() -> Self {
        let name = new_name();
        SHARED.0.database().execute(&format!("create database {name}")).await;
        SHARED.0.named(&name)
    }

    pub fn socket(&self) -> PathBuf {
        Path::new(self.url.split_once("?host=").unwrap().1).join(".s.PGSQL.5432")
    }

    /// The schema and the data, as statements alone.
    pub fn dump(&self) -> String {
        let dump = succeed(Command::new(binaries().join("pg_dump")).args(["--inserts", "--no-owner", &self.url]));
        dump.split_inclusive('\n').filter(|line| !line.starts_with(['-', '\\', '\n'])).collect()
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    /// Runs statements, and returns the connection, which may be within a transaction.
    pub async fn execute(&self, sql: &str) -> PgConnection {
        let mut connection = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
        connection
    }

    pub async fn number(&self, sql: &str) -> i64 {
        sqlx::raw_sql(AssertSqlSafe(sql)).fetch_one(&mut self.connect().await).await.unwrap().get(0)
    }

    /// Returns once they have ended.
    pub async fn end_replicas_sessions(&self) {
        let sql = "select pg_terminate_backend(pid, 10000) from pg_stat_activity
                   where datname = current_database() and application_name like 'tallykeep%'";
        self.execute(sql).await;
    }

    /// How many of this database's sessions meet a condition.
    pub async fn sessions(&self, condition: &str) -> i64 {
        let sql = format!("select count(*) from pg_stat_activity where datname = current_database() and {condition}");
        self.number(&sql).await
    }
}
