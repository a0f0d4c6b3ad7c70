//! A proxy between a client and a replica, which loses and cuts what the test says.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::support::Replica;

/// The reason of the writes that can be lost. Settling one does not repeat it.
pub const MARK: &str = "marked for the wire";
/// How a message names Ada's account, as every reply to her writes does.
const ADA: &[u8] = b"\x0a\x03ada";

/// Either closes the connection.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Request,
    /// The replica has answered.
    Reply,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Open,
    /// It passes nothing on, and does not close.
    Silent,
    Cut,
}

struct Shared {
    /// With none, every connection is closed at once.
    target: Option<String>,
    /// What becomes of marked requests, while there are losses left.
    loss: Loss,
    losses_left: usize,
    marked_requests: usize,
    /// The request id that cannot be settled.
    unsettled: Option<&'static str>,
    /// How much more the replica may send before its connection is cut.
    bytes_left: Option<usize>,
    connections: Vec<watch::Sender<Fate>>,
}

pub struct Wire {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _accepting: JoinSet<()>,
}

impl Wire {
    pub async fn to(replica: &Replica) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Mutex::new(Shared {
            target: Some(replica.address.clone()),
            loss: Loss::Request,
            losses_left: 0,
            marked_requests: 0,
            unsettled: None,
            bytes_left: None,
            connections: Vec::new(),
        }));
        let (mut accepting, state) = (JoinSet::new(), Arc::clone(&shared));
        accepting.spawn(async move {
            loop {
                tokio::spawn(relay(listener.accept().await.unwrap().0, Arc::clone(&state)));
            }
        });
        Self { url, shared, _accepting: accepting }
    }

    pub fn lose(&self, loss: Loss, times: usize) {
        let mut shared = self.shared.lock().unwrap();
        shared.loss = loss;
        shared.losses_left = times;
    }

    /// Loses every attempt to settle this request id.
    pub fn keep_unsettled(&self, request_id: Option<&'static str>) {
        self.shared.lock().unwrap().unsettled = request_id;
    }

    /// How many have come.
    pub fn connections(&self) -> usize {
        self.shared.lock().unwrap().connections.len()
    }

    /// How many have come, lost ones included.
    pub fn marked_requests(&self) -> usize {
        self.shared.lock().unwrap().marked_requests
    }

    pub fn cut_after(&self, bytes: usize) {
        self.shared.lock().unwrap().bytes_left = Some(bytes);
    }

    pub fn cut(&self) {
        self.befall(Fate::Cut);
    }

    /// The connections that are open go silent, as when a network drops them. New ones work.
    pub fn silence(&self) {
        self.befall(Fate::Silent);
    }

    pub fn unplug(&self) {
        self.shared.lock().unwrap().target = None;
        self.cut();
    }

    pub fn plug_into(&self, replica: &Replica) {
        self.shared.lock().unwrap().target = Some(replica.address.clone());
    }

    fn befall(&self, fate: Fate) {
        for connection in &self.shared.lock().unwrap().connections {
            connection.send_replace(fate);
        }
    }
}

impl Shared {
    fn loss_of(&mut self, request: &[u8]) -> Option<Loss> {
        if !holds(request, MARK.as_bytes()) {
            return self.unsettled.is_some_and(|id| holds(request, id.as_bytes())).then_some(Loss::Request);
        }
        self.marked_requests += 1;
        self.losses_left = self.losses_left.checked_sub(1)?;
        Some(self.loss)
    }

    /// How many of these bytes from the replica get through.
    fn allowance_for(&mut self, bytes: usize) -> usize {
        let Some(left) = self.bytes_left else { return bytes };
        self.bytes_left = left.checked_sub(bytes);
        bytes.min(left)
    }
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

async fn relay(mut client: TcpStream, shared: Arc<Mutex<Shared>>) -> std::io::Result<()> {
    let (sender, mut fate) = watch::channel(Fate::Open);
    let target = {
        let mut shared = shared.lock().unwrap();
        shared.connections.push(sender);
        shared.target.clone()
    };
    let Some(target) = target else { return Ok(()) };
    let mut server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut up, mut down, mut loses_reply) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let now = *fate.borrow_and_update();
        if now == Fate::Cut {
            return Ok(());
        }
        tokio::select! {
            biased;
            _ = fate.changed() => {}
            length = client.read(&mut up), if now == Fate::Open => {
                let request = &up[..length?];
                let loss = shared.lock().unwrap().loss_of(request);
                if request.is_empty() || loss == Some(Loss::Request) {
                    return Ok(());
                }
                loses_reply |= loss == Some(Loss::Reply);
                server.write_all(request).await?;
            }
            length = server.read(&mut down), if now == Fate::Open => {
                let reply = &down[..length?];
                if reply.is_empty() || (loses_reply && holds(reply, ADA)) {
                    return Ok(());
                }
                let allowed = shared.lock().unwrap().allowance_for(reply.len());
                client.write_all(&reply[..allowed]).await?;
                if allowed < reply.len() {
                    return Ok(());
                }
            }
        }
    }
}
