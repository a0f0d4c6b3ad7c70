//! A proxy in front of Postgres, which breaks connections at a chosen statement.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use super::{Database, PATIENCE};

/// The statement that checks, writes and commits in one round trip, or on Citus the `commit` after the check.
/// A trap for `commit` catches it too.
pub const COMMIT_WITHOUT_LOCKS: &str = "commit without locks";

/// What happens to the connection that next sends the statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trap {
    /// It closes, and Postgres never gets the statement.
    CutBefore,
    /// It closes as soon as the statement has been passed on.
    CutDuring,
    /// It closes when Postgres has answered, and the answer is lost.
    CutAfter,
    /// The statement waits until it is released.
    HoldBefore,
    /// The answer waits until it is released.
    HoldAfter,
}

/// A sprung trap. Dropping it releases what it holds.
pub struct Sprung {
    cut: oneshot::Sender<()>,
}

impl Sprung {
    /// Closes the connection instead, so that what was held never arrives.
    pub fn cut(self) {
        self.cut.send(()).expect("this trap holds nothing");
    }
}

struct Shared {
    target: Mutex<PathBuf>,
    connections: AtomicUsize,
    lane_round_trips: AtomicUsize,
    trap: Mutex<Option<(&'static str, Trap, oneshot::Sender<Sprung>)>>,
    /// While this is set, connections that are there to listen for hints hear nothing.
    deaf: AtomicBool,
    /// While this is set, no connection passes anything on.
    silent: watch::Sender<bool>,
    /// Two digits to report in place of the major version.
    version: Mutex<Option<&'static str>>,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    pub async fn start(database: &Database) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url =
            database.url.split_once('?').unwrap().0.replace("localhost", &listener.local_addr().unwrap().to_string());
        let shared = Arc::new(Shared {
            target: Mutex::new(database.socket()),
            connections: AtomicUsize::new(0),
            lane_round_trips: AtomicUsize::new(0),
            trap: Mutex::default(),
            deaf: AtomicBool::new(false),
            silent: watch::Sender::new(false),
            version: Mutex::default(),
        });
        let (mut accepting, state) = (JoinSet::new(), Arc::clone(&shared));
        accepting.spawn(async move {
            loop {
                tokio::spawn(relay(listener.accept().await.unwrap().0, Arc::clone(&state)));
            }
        });
        Self { url: url + "?sslmode=disable", shared, _accepting: accepting }
    }

    /// How many connections have come.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Relaxed)
    }

    /// How often a connection has sent something, since it first made ready to commit without locks.
    pub fn lane_round_trips(&self) -> usize {
        self.shared.lane_round_trips.load(Relaxed)
    }

    /// Sends new connections elsewhere.
    pub fn point_at(&self, database: &Database) {
        *self.shared.target.lock().unwrap() = database.socket();
    }

    /// Sets a trap for `begin` or `commit` at once. The future waits for it to spring.
    pub fn trap(&self, statement: &'static str, trap: Trap) -> impl Future<Output = Sprung> + use<> {
        let (sender, sprung) = oneshot::channel();
        *self.shared.trap.lock().unwrap() = Some((statement, trap, sender));
        tokio::time::timeout(PATIENCE, sprung).map(|sprung| sprung.expect("the trap did not spring").unwrap())
    }

    pub fn claim_version(&self, major: &'static str) {
        *self.shared.version.lock().unwrap() = Some(major);
    }

    pub fn lose_hints(&self, lose: bool) {
        self.shared.deaf.store(lose, Relaxed);
    }

    pub fn silence(&self, silent: bool) {
        self.shared.silent.send_replace(silent);
    }
}

async fn relay(mut client: TcpStream, shared: Arc<Shared>) -> std::io::Result<()> {
    shared.connections.fetch_add(1, Relaxed);
    client.set_nodelay(true)?;
    let target = shared.target.lock().unwrap().clone();
    let mut server = UnixStream::connect(target).await?;
    let (mut up, mut down, mut silent) = (vec![0; 1 << 16], vec![0; 1 << 16], shared.silent.subscribe());
    let mut held_reply = None::<(Trap, oneshot::Sender<Sprung>)>;
    let mut statements = Statements::default();
    loop {
        let (from_client, length) = tokio::select! {
            length = client.read(&mut up) => (true, length?),
            length = server.read(&mut down) => (false, length?),
        };
        drop(silent.wait_for(|silent| !silent).await);
        if length == 0 {
            return Ok(());
        }
        if !from_client {
            if let Some((trap, sprung)) = held_reply.take()
                && !spring(trap, sprung).await
            {
                return Ok(());
            }
            if let Some(major) = *shared.version.lock().unwrap() {
                replace_version(&mut down[..length], major);
            }
            // A NotificationResponse starts with an A.
            if !(down[0] == b'A' && shared.deaf.load(Relaxed) && is_hint(&down[..length])) {
                client.write_all(&down[..length]).await?;
            }
            continue;
        }
        let query = statements.text_of(&up[..length]);
        if !statements.checks.is_empty() {
            shared.lane_round_trips.fetch_add(1, Relaxed);
        }
        let trap = shared.trap.lock().unwrap().take_if(|(statement, ..)| query.starts_with(statement.as_bytes()));
        match trap {
            Some((_, trap @ (Trap::CutAfter | Trap::HoldAfter), sprung)) => held_reply = Some((trap, sprung)),
            Some((_, trap, sprung)) => {
                if trap == Trap::CutDuring {
                    server.write_all(&up[..length]).await?;
                }
                if !spring(trap, sprung).await {
                    return Ok(());
                }
            }
            None => {}
        }
        server.write_all(&up[..length]).await?;
    }
}

/// What a connection has prepared and begun.
#[derive(Default)]
struct Statements {
    /// The names of those that check premises.
    checks: Vec<Vec<u8>>,
    is_in_transaction: bool,
    transaction_has_checked: bool,
}

impl Statements {
    /// What the message runs, as a trap names it. A message is a letter, four bytes of length, and strings that end in 0.
    fn text_of<'a>(&mut self, message: &'a [u8]) -> &'a [u8] {
        let mut strings = message.get(5..).unwrap_or_default().split(|byte| *byte == 0);
        let (first, second) = (strings.next().unwrap_or_default(), strings.next().unwrap_or_default());
        match message[0] {
            // A simple query: its text.
            b'Q' => {
                self.is_in_transaction = first.starts_with(b"begin") || first.starts_with(b"set local");
                let follows_check = std::mem::take(&mut self.transaction_has_checked);
                return if follows_check && first == b"commit" { COMMIT_WITHOUT_LOCKS.as_bytes() } else { first };
            }
            // Parse: a name, and its text.
            b'P' if String::from_utf8_lossy(second).contains("may_write as materialized") => {
                self.checks.push(first.to_vec());
            }
            // Bind: a portal, and a name.
            b'B' if self.checks.iter().any(|name| name == second) => {
                if !self.is_in_transaction {
                    return COMMIT_WITHOUT_LOCKS.as_bytes();
                }
                self.transaction_has_checked = true;
            }
            _ => {}
        }
        &[]
    }
}

fn replace_version(messages: &mut [u8], major: &str) {
    let name = b"server_version\0";
    if let Some(start) = messages.windows(name.len()).position(|window| window == name) {
        messages[start + name.len()..][..2].copy_from_slice(major.as_bytes());
    }
}

/// After its length and a process id, a notification names its channel.
fn is_hint(message: &[u8]) -> bool {
    message.get(9..).is_some_and(|rest| rest.starts_with(b"tallykeep\0"))
}

/// Tells the test, and says whether the connection goes on, which it does once a hold is released.
async fn spring(trap: Trap, sprung: oneshot::Sender<Sprung>) -> bool {
    let (cut, was_cut) = oneshot::channel();
    drop(sprung.send(Sprung { cut }));
    match trap {
        Trap::HoldBefore | Trap::HoldAfter => was_cut.await.is_err(),
        Trap::CutBefore | Trap::CutDuring | Trap::CutAfter => false,
    }
}
