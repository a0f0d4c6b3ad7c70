//! `tallykeep` processes, and the app that most tests start with.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use base64::prelude::*;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use super::{Client, Database, PATIENCE, T0, open_folder};

/// Settings by name, as their variables would give them.
pub type Settings<'a> = &'a [(&'a str, &'a str)];

fn variables(settings: Settings<'_>) -> impl Iterator<Item = (String, &str)> {
    settings.iter().map(|(name, value)| (format!("TALLYKEEP_{}", name.to_uppercase().replace('.', "__")), *value))
}

pub fn command(arguments: &[&str], settings: Settings) -> Command {
    command_of(Path::new(env!("CARGO_BIN_EXE_tallykeep")), arguments, settings)
}

/// Likewise for another program, such as an earlier release.
pub fn command_of(program: &Path, arguments: &[&str], settings: Settings) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TALLYKEEP_")) {
        command.env_remove(name);
    }
    command.envs(variables(settings)).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// What a finished command printed, on both of its outputs.
pub struct Output {
    pub succeeded: bool,
    pub text: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.succeeded, "{}", self.text);
        self.text
    }

    #[track_caller]
    pub fn error(self) -> String {
        assert!(!self.succeeded && !self.text.contains("panicked"), "{}", self.text);
        self.text
    }
}

pub async fn run(arguments: &[&str], settings: Settings<'_>) -> Output {
    finish(&mut command(arguments, settings)).await
}

async fn finish(command: &mut Command) -> Output {
    let output = timeout(PATIENCE * 5, command.output()).await.unwrap().unwrap();
    Output {
        succeeded: output.status.success(),
        text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

pub struct Replica {
    pub address: String,
    /// What it printed before it listened.
    pub greeting: String,
    pub stdout: Lines<BufReader<ChildStdout>>,
    command: Command,
    child: Child,
    client: Client,
    log: NamedTempFile,
}

impl Replica {
    pub async fn serve(url: &str, settings: Settings<'_>) -> Self {
        let usual = [("database_url", url), ("listen", "127.0.0.1:0"), ("test_clock", "true")];
        Self::start(command(&["serve"], &[&usual, settings].concat())).await
    }

    pub async fn start(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let stderr = File::options().append(true).open(log.path()).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let (mut stdout, mut greeting) = (BufReader::new(child.stdout.take().unwrap()).lines(), String::new());
        loop {
            let line = timeout(PATIENCE, stdout.next_line()).await.ok().and_then(Result::unwrap);
            let line = line.unwrap_or_else(|| panic!("it did not start:\n{}", fs::read_to_string(&log).unwrap()));
            if let Some(address) = line.strip_prefix("Tallykeep is listening on ") {
                let address = address.replace("0.0.0.0", "127.0.0.1");
                return Self { client: Client::to(&address), address, greeting, stdout, command, child, log };
            }
            greeting += &(line + "\n");
        }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// A figure of its memory in KiB, as Linux names it: `VmRSS` now, or `VmHWM` at its peak.
    #[cfg(target_os = "linux")]
    pub fn kib(&self, figure: &str) -> i64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        status.split(figure).nth(1).unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    /// A metric with its labels, or 0 if it has not been recorded. It needs the setting `metrics_listen`.
    pub async fn metric(&self, name: &str) -> f64 {
        let address = self.greeting.split_once("Metrics are at http://").unwrap().1.split_once('/').unwrap().0;
        let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
        socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await.unwrap();
        let mut page = String::new();
        socket.read_to_string(&mut page).await.unwrap();
        page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0.0)
    }

    /// How many batches it has committed by `memory` alone, by `loading` what that lacked, or by `locking`.
    pub async fn batches_by(&self, means: &str) -> f64 {
        self.metric(&format!("tallykeep_batches_total{{by=\"{means}\"}}")).await
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().try_into().unwrap()), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// `kill -9`
    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }

    /// Sends SIGTERM, and says whether the exit was clean.
    pub async fn stop(&mut self) -> bool {
        self.signal(Signal::SIGTERM);
        timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().success()
    }

    /// Kills it if it runs, and starts the same command again, on a new port.
    pub async fn restart(&mut self) {
        if self.is_running() {
            self.kill().await;
        }
        *self = Self::start(std::mem::replace(&mut self.command, Command::new(""))).await;
    }

    /// Runs a client subcommand against this replica.
    pub async fn cli(&self, arguments: &[&str]) -> Output {
        run(arguments, &[("endpoint", &self.address)]).await
    }

    /// The same in a folder, with the arguments in one line.
    pub async fn cli_in(&self, folder: &Path, line: &str) -> Output {
        finish(&mut self.command_in(folder, line)).await
    }

    pub fn command_in(&self, folder: &Path, line: &str) -> Command {
        let mut command = command(&Vec::from_iter(line.split(' ')), &[("endpoint", &self.address)]);
        command.current_dir(folder);
        command
    }
}

impl Deref for Replica {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines = Vec::from_iter(log.lines());
            let (earlier, last) = lines.split_at(lines.len().saturating_sub(20));
            let errors = Vec::from_iter(earlier.iter().copied().filter(|line| line.contains(" ERROR ")));
            eprintln!(
                "the errors and last lines in the log of {}:\n{}",
                self.address,
                [&errors, last].concat().join("\n")
            );
        }
    }
}

pub fn sample_catalog() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("config/catalog")
}

/// One replica on its own database, with the sample catalog and the clock frozen at [`T0`].
pub struct App {
    pub database: Database,
    /// The catalog's files.
    pub folder: TempDir,
    pub first: Replica,
}

impl App {
    pub async fn start() -> Self {
        Self::with("", &[]).await
    }

    /// With `extra` added to the catalog, as the file extra.toml.
    pub async fn with(extra: &str, settings: Settings<'_>) -> Self {
        Self::on(Database::in_shards().await, extra, settings).await
    }

    /// See [`Database::in_plain_shards`].
    pub async fn without_citus(extra: &str, settings: Settings<'_>) -> Self {
        Self::on(Database::in_plain_shards().await, extra, settings).await
    }

    pub async fn on(database: Database, extra: &str, settings: Settings<'_>) -> Self {
        let folder = open_folder();
        for file in sample_catalog().read_dir().unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
        }
        fs::write(folder.path().join("extra.toml"), extra).unwrap();
        let catalog = [("catalog", folder.path().to_str().unwrap())];
        let first = Replica::serve(&database.url, &[&catalog, settings].concat()).await;
        database.execute(&format!("update service set clock_frozen_millis = {T0}")).await;
        Self { database, folder, first }
    }

    pub async fn replica(&self, settings: Settings<'_>) -> Replica {
        Replica::serve(&self.database.url, settings).await
    }

    /// Another replica, under one or more of the shell's `ulimit` commands.
    pub async fn replica_under(&self, ulimit: &str, settings: Settings<'_>) -> Replica {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{ulimit} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_tallykeep"), "serve"]);
        shell
            .args(["--listen", "127.0.0.1:0", "--test-clock", "--database-url", &self.database.url])
            .kill_on_drop(true);
        shell.envs(variables(settings));
        Replica::start(shell).await
    }

    /// Replaces text in one of the catalog's files.
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let path = self.folder.path().join(file);
        let before = fs::read_to_string(&path).unwrap();
        assert!(before.contains(from), "{file} lacks {from:?}");
        fs::write(path, before.replacen(from, to, 1)).unwrap();
    }

    /// The catalog's files, for a `PublishCatalog`.
    pub fn files(&self) -> Value {
        let files = self.folder.path().read_dir().unwrap().map(Result::unwrap).map(|file| {
            json!({"name": file.file_name().to_str(), "content": BASE64_STANDARD.encode(fs::read(file.path()).unwrap())})
        });
        files.collect()
    }

    /// Edits the catalog, and publishes it.
    pub async fn publish(&self, file: &str, from: &str, to: &str) {
        self.edit(file, from, to);
        let reply = self.call("PublishCatalog", json!({"files": self.files()})).await;
        assert_eq!(reply["accepted"], true, "{reply}");
    }

    pub async fn audit(&self) -> Output {
        run(&["audit", "--database-url", &self.database.url], &[]).await
    }
}

/// A folder with these files, by name.
pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = open_folder();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

impl Deref for App {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        &self.first
    }
}
