//! A private Postgres for `dev` and for the tests: the installed binaries, durable, on a Unix socket
//! alone. The tests include this file by path, so it uses nothing else of the crate.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use nix::unistd::{User, geteuid};

/// Runs Postgres until our end of its standard input closes, which happens even if we are killed.
const WATCHDOG: &str = r#"
sockets=$1; shift
exec 3<&0
"$@" & postgres=$!
(read -r _ <&3; kill -INT $postgres) >/dev/null 2>&1 & reader=$!
wait $postgres
kill $reader 2>/dev/null
rm -rf "$sockets"
"#;
const POLL: Duration = Duration::from_millis(20);
const POLLS: usize = 6000;

pub struct Postgres {
    binaries: PathBuf,
    directory: PathBuf,
    /// Short, because a socket's path may not pass about 100 bytes.
    sockets: PathBuf,
    settings: Vec<String>,
    /// Who runs it when we are root, whom Postgres refuses.
    user: Option<User>,
    watchdog: Option<Child>,
    claim: File,
}

impl Postgres {
    /// Starts the cluster in `directory`, making it first if need be. `settings` are like `name=value`.
    pub fn start(directory: &Path, binaries: Option<&Path>, settings: &[&str]) -> anyhow::Result<Self> {
        let binaries = find_binaries(binaries)?;
        fs::create_dir_all(directory).with_context(|| format!("cannot make {}", directory.display()))?;
        let directory = directory.canonicalize()?;
        let claim = File::create(directory.join("tallykeep.lock"))
            .with_context(|| format!("cannot write in {}", directory.display()))?;
        ensure!(
            claim.try_lock().is_ok(),
            "another `tallykeep dev` is using {}; stop it, or pass another --data-dir",
            directory.display()
        );
        let unprivileged = || ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
        let user = geteuid()
            .is_root()
            .then(|| unprivileged().context("Postgres refuses root, and there is no user postgres or nobody"));
        let mut postgres = Self {
            binaries,
            directory,
            sockets: format!("/tmp/tallykeep-{:016x}", rand::random::<u64>()).into(),
            settings: settings.iter().map(|setting| format!("--{setting}")).collect(),
            user: user.transpose()?,
            watchdog: None,
            claim,
        };
        if !postgres.cluster().exists() {
            postgres.make_cluster()?;
        }
        postgres.restart()?;
        Ok(postgres)
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://tallykeep@localhost/{database}?host={}", self.sockets.display())
    }

    pub fn cluster(&self) -> PathBuf {
        self.directory.join("postgres")
    }

    pub fn has_exited(&mut self) -> bool {
        self.watchdog.as_mut().is_none_or(|watchdog| !matches!(watchdog.try_wait(), Ok(None)))
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        // In a process group of its own, it outlives a Ctrl-C for as long as the server drains.
        command.current_dir("/").env_remove("PGPORT").env("LC_ALL", "C").process_group(0);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    fn make_private_folder(&self, path: &Path) -> std::io::Result<()> {
        DirBuilder::new().mode(0o700).create(path)?;
        self.user.iter().try_for_each(|user| chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw())))
    }

    /// Makes it under another name first, so that an interrupted run leaves no half of a cluster.
    fn make_cluster(&self) -> anyhow::Result<()> {
        if let Some(user) = &self.user {
            let mode = self.directory.metadata()?.permissions().mode();
            fs::set_permissions(&self.directory, fs::Permissions::from_mode(mode | 0o011))?;
            ensure!(
                self.command("test").arg("-x").arg(&self.directory).status()?.success(),
                "Postgres refuses root, so it runs as {}, who cannot reach {}; pass a --data-dir whose parent folders are open to others",
                user.name,
                self.directory.display()
            );
        }
        let unfinished = self.directory.join("postgres.unfinished");
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        self.make_private_folder(&unfinished)?;
        let mut initdb = self.command(self.binaries.join("initdb"));
        initdb
            .args(["--username=tallykeep", "--auth=trust", "--encoding=UTF8", "--locale=C", "--pgdata"])
            .arg(&unfinished);
        let output = initdb.output().with_context(|| format!("cannot run initdb from {}", self.binaries.display()))?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(fs::rename(unfinished, self.cluster())?)
    }

    /// Stops Postgres if it runs, starts it, and waits until it takes connections.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.stop();
        // Every Postgres process inherits the log, and with it this lock. Once we have the lock,
        // none is left from an earlier run, and a pid file can only be stale.
        let log_path = self.directory.join("postgres.log");
        let log = File::options().create(true).append(true).open(&log_path)?;
        ensure!(
            wait_for(|| Ok(log.try_lock().is_ok()))?,
            "an earlier Postgres still runs in {}",
            self.cluster().display()
        );
        let (pid_file, log_start) = (self.cluster().join("postmaster.pid"), log.metadata()?.len() as usize);
        if pid_file.exists() {
            fs::remove_file(&pid_file)?;
        }
        self.make_private_folder(&self.sockets).with_context(|| format!("cannot make {}", self.sockets.display()))?;

        let mut watchdog = self.command("sh");
        watchdog.args(["-c", WATCHDOG, "sh"]).arg(&self.sockets).arg(self.binaries.join("postgres"));
        watchdog.arg("-D").arg(self.cluster()).arg("-k").arg(&self.sockets).arg("--listen_addresses=");
        self.watchdog =
            Some(watchdog.args(&self.settings).stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?);
        let ready = wait_for(|| {
            if self.has_exited() {
                bail!(
                    "Postgres did not start:\n{}",
                    String::from_utf8_lossy(fs::read(&log_path)?.get(log_start..).unwrap_or_default())
                );
            }
            let status = fs::read_to_string(&pid_file).unwrap_or_default();
            Ok(status.lines().nth(7).is_some_and(|status| ["ready", "standby"].contains(&status.trim())))
        })?;
        ensure!(ready, "Postgres is taking too long to start; see {}", log_path.display());
        Ok(())
    }

    pub fn stop(&mut self) {
        // Waiting closes its standard input first.
        self.watchdog.take().into_iter().for_each(|mut watchdog| drop(watchdog.wait()));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
        // Closing it is not enough while a process that is just being started has a copy.
        let _ends_with_the_file = self.claim.unlock();
    }
}

fn wait_for(mut condition: impl FnMut() -> anyhow::Result<bool>) -> anyhow::Result<bool> {
    for _ in 0..POLLS {
        if condition()? {
            return Ok(true);
        }
        sleep(POLL);
    }
    Ok(false)
}

/// The folder with Postgres's server programs: the one chosen, `PATH`, `pg_config`'s, and then
/// where Debian and Homebrew put them, newest first.
pub fn find_binaries(chosen: Option<&Path>) -> anyhow::Result<PathBuf> {
    let has_server = |folder: &PathBuf| ["initdb", "postgres"].iter().all(|program| folder.join(program).is_file());
    if let Some(chosen) = chosen {
        return Some(std::path::absolute(chosen)?)
            .filter(has_server)
            .with_context(|| format!("{} holds no initdb and postgres", chosen.display()));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let configured = Command::new("pg_config").arg("--bindir").output().ok();
    let configured = configured.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    let packaged = (15..40).rev().flat_map(|version| {
        ["/usr/lib/postgresql/", "/usr/pgsql-", "/opt/homebrew/opt/postgresql@", "/usr/local/opt/postgresql@"]
            .map(|prefix| PathBuf::from(format!("{prefix}{version}/bin")))
    });
    let mut folders =
        std::env::split_paths(&path).chain(configured).chain(packaged).filter(|folder| folder.is_absolute());
    folders
        .find(has_server)
        .context("Postgres is not installed. Install version 15 or later, or pass --postgres-bin-dir")
}
